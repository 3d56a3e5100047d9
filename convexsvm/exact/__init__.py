"""Solutions as fractions, with a duality gap of exactly 0."""

"""Problems, their programs and their solutions, and the way from a statement to a solver."""

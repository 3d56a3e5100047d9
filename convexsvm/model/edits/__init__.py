"""A user's own constraints and terms, and the solving of a program that has them."""

"""Deriving the dual of a convex program. `backward.py` has the method."""

"""Certificates for any convex program, from feasible points of it and of its dual."""

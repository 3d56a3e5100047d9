"""Proofs that a point of any convex program is feasible, and bounds on its objective there."""

"""Solving any convex program through its conic form. `solvers.py` is the face of this."""

from convexsvm.solvers.conic.solvers import ConicSolver, Polish

__all__ = ["ConicSolver", "Polish"]

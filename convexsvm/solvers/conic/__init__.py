"""Solving any convex program through its conic form. The plan calls `solvers.py`."""

from convexsvm.solvers.conic.solvers import ConicSolver, Polish

__all__ = ["ConicSolver", "Polish"]

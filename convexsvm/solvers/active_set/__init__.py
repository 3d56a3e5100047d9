"""Active-set methods, which take an approximate answer to the exact one.

The plan calls `solver.py`. `method.py` works in float64, and `pivoting.py` in balls or rationals.
"""

from convexsvm.solvers.active_set.solver import ActiveSetSolver, PivotingSolver, RaySearch

__all__ = ["ActiveSetSolver", "PivotingSolver", "RaySearch"]

"""The interior-point method (IPM), for explicit features.

`solver.py` is its face. `method.py` is the method, and the place to start reading.
"""

from convexsvm.solvers.interior_point.solver import InteriorPoint

__all__ = ["InteriorPoint"]

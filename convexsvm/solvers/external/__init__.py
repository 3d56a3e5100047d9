"""Calling CVXPY's solvers and SciPy's, within a time limit. The plan calls `solver.py`."""

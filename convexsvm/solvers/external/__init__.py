"""Calling CVXPY's solvers and SciPy's, within a time limit. `solver.py` is the face of CVXPY's."""

"""CVXPY's solvers, and the active-set method that makes their answers exact."""

"""The models that solvers read, their terms, and statements in CVXPY and in print."""

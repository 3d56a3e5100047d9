"""A convex program as a graph of plain arrays, which can be evaluated with its rounding errors.

Only `expressions` and `constraints`, which read a CVXPY problem into one, import CVXPY.
"""

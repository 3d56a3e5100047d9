"""The textbook's problems at C = 1 in plain CVXPY. Each gives its answer as `verify` takes it."""

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

# What convexsvm asks of Clarabel.
TIGHT = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)


def primal(X, y, **options):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    objective = cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi))
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    cp.Problem(objective, [margin, xi >= 0]).solve("CLARABEL", **options)
    return {"alpha": margin.dual_value, "w": w.value, "b": b.value}


def rbf_dual(X, y, **options):
    """With γ = 1/d."""
    alpha, Q = cp.Variable(len(y)), rbf_kernel(X) * np.outer(y, y)
    objective = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2)
    cp.Problem(objective, [alpha >= 0, alpha <= 1, y @ alpha == 0]).solve("CLARABEL", **options)
    return {"alpha": alpha.value}

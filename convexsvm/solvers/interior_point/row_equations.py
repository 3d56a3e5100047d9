"""A Newton step from equations with a row for each term, where those are fewer than the features.

In the notation of `explicit_qp.py`, with K = ΦΦᵀ and the stationarity residual (ρ_w, ρ_b),

    (K + Θ⁻¹)Δβ + GᵀΔb = side − Φρ_w,    GΔβ = −ρ_b,    Δw = ΦᵀΔβ + ρ_w.

K is formed once, so that a step costs only a Cholesky factorisation.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from convexsvm.numerics.arrays import Floats
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP

_FEWEST_FEATURES = 100  # below which the normal equations cost next to nothing
_TERMS_PER_FEATURE = 1.75  # at about which the two ways cost the same
_INACCURATE_PIVOT = 1e-11  # relative to its diagonal entry


def has_few_terms(qp: ExplicitQP) -> bool:
    """Whether these equations apply, and are quicker than the normal equations."""
    is_wide = qp.n_features >= max(_FEWEST_FEATURES, len(qp.t) / _TERMS_PER_FEATURE)
    has_sums = not qp.has_overlapping_groups and bool(qp.groups.any(axis=1).all())
    return is_wide and qp.has_ridge and isinstance(qp.features, np.ndarray) and has_sums


class RowEquations:
    """They may be solved only if the factor `is_accurate`, which badly scaled features prevent."""

    def __init__(self, qp: ExplicitQP, theta: Floats) -> None:
        self._qp, matrix = qp, qp.gram.copy()
        diagonal = matrix.diagonal() + 1 / theta
        np.fill_diagonal(matrix, diagonal)
        self._factor, failed = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        pivots = self._factor.diagonal() ** 2
        self.is_accurate = not failed and bool((pivots > _INACCURATE_PIVOT * diagonal).all())
        if self.is_accurate:
            self._of_sums = np.reshape([self._solve(row) for row in qp.groups], qp.groups.shape)

    def step(self, side: Floats, stationarity: Floats) -> tuple[Floats, Floats, Floats]:
        """Δv, AΔv and Δβ = Θ(side − AΔv)."""
        qp = self._qp
        of_w, of_b = stationarity[: qp.n_features], stationarity[qp.n_features :]
        d_beta = self._solve(side - qp.features @ of_w)
        db = np.linalg.solve(self._of_sums @ qp.groups.T, qp.groups @ d_beta + of_b)
        d_beta -= db @ self._of_sums
        dv = np.append(d_beta @ qp.features + of_w, db)
        return dv, qp.times(dv), d_beta

    def _solve(self, side: Floats) -> Floats:
        return np.asarray(dpotrs(self._factor, side, lower=True)[0])

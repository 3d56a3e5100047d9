"""The linear system of every Newton step here: (E + AᵀΘA)Δv = ρ, for a diagonal Θ ≥ 0.

`explicit_qp.py` defines E, A and v.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.linalg.lapack import dpotrf, dpotrs

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, row_blocks
from convexsvm.solvers.box_dual import independent_rows
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP
from convexsvm.solvers.interior_point.products import (
    BLOCK_ENTRIES,
    product,
    scaled_rows,
    updated_product,
)

_RIDGES = 4 * ROUNDOFF * 100.0 ** np.arange(8)  # relative to the diagonal, and tried in turn
_INACCURATE_PIVOT = 1e-13  # a pivot this small, relative to its diagonal entry, has few digits
_PROXIMAL = 1e-12  # relative to the diagonal. Without a ridge, the features may be dependent.
_WORTH_UPDATING = 2e7  # multiplications in AᵀΘA
# For a product that has been updated: the least pivot, relative to the peak of its diagonal entry.
_LEAST_PIVOT: dict[type, float] = {np.float32: 4e-6, np.float64: 1e-10}


class NormalEquations:
    """Factors E + AᵀΘA, where Θ is `theta` on the chosen rows, by default all, and 0 elsewhere.

    With `is_rough`, a solution needs only a digit or two.
    """

    def __init__(
        self,
        qp: ExplicitQP,
        theta: Floats,
        chosen: Indices | None = None,
        *,
        is_rough: bool = False,
    ) -> None:
        self._qp, self._theta, self._chosen = qp, theta, chosen
        factor = None
        if chosen is not None and len(chosen) * qp.n_unknowns**2 >= _WORTH_UPDATING:
            can_narrow = is_rough and isinstance(qp.features, np.ndarray)
            factor = self._factorise_quickly(chosen, np.float32 if can_narrow else np.float64)
        self._lower_factor = self._factorise() if factor is None else factor

    def solve(self, side: Floats) -> Floats:
        """Δv for the right side ρ."""
        return np.asarray(dpotrs(self._lower_factor, side, lower=True)[0])

    def step(self, side: Floats, stationarity: Floats) -> tuple[Floats, Floats, Floats]:
        """Δv, AΔv and Δβ = Θ(side − AΔv), where all the rows are chosen."""
        dv = self.solve(self._qp.transposed_times(self._theta * side) + stationarity)
        df = self._qp.times(dv)
        return dv, df, self._theta * (side - df)

    def _factorise_quickly(self, chosen: Indices, dtype: type) -> Floats | None:
        """From the last product in this type. None if that has too few digits, now or earlier."""
        products = self._qp.last_products
        if dtype in products and products[dtype] is None:
            return None
        with np.errstate(all="ignore"):  # float32 may overflow, and then the pivots fail
            found = updated_product(self._qp, self._theta, chosen, dtype, products.get(dtype))
            matrix = found.matrix.copy()
            penalty = self._penalty(matrix.diagonal())
            np.fill_diagonal(matrix, matrix.diagonal() + penalty)
            potrf = get_lapack_funcs("potrf", (matrix,))
            factor, failed = potrf(matrix.T, lower=True, clean=False, overwrite_a=True)
            is_large = factor.diagonal() ** 2 > _LEAST_PIVOT[dtype] * (found.peak + penalty)
        products[dtype] = found if is_large.all() and not failed else None
        return None if products[dtype] is None else np.asarray(factor, float)

    def _factorise(self) -> Floats:
        """By Cholesky or, if that loses its digits, by QR. Sparse features get a larger ridge."""
        qp = self._qp
        is_dense = isinstance(qp.features, np.ndarray)
        matrix = product(qp, self._theta, self._chosen)
        penalty = self._penalty(matrix.diagonal())
        diagonal = matrix.diagonal() + penalty
        for ridge in _RIDGES:
            np.fill_diagonal(matrix, diagonal * (1 + ridge))
            factor, failed = dpotrf(matrix.T, lower=True, clean=False)
            is_inaccurate = failed or (factor.diagonal() ** 2 < _INACCURATE_PIVOT * diagonal).any()
            if is_inaccurate and is_dense:
                return self._factor_by_qr(penalty).T
            if not failed:
                break
        return np.asarray(factor)

    def _penalty(self, diagonal: Floats) -> Floats:
        """E, with a weight too on what the chosen rows may leave undetermined."""
        qp = self._qp
        penalty = np.where(diagonal + qp.penalty == 0, 1, qp.penalty)  # a group that has no row
        if not qp.has_ridge:
            return np.asarray(penalty + _PROXIMAL * diagonal)
        if self._chosen is not None and len(self._chosen) and qp.has_overlapping_groups:
            determined = independent_rows(qp.groups[:, self._chosen])
            others = qp.n_features + np.delete(np.arange(len(qp.groups)), determined)
            penalty[others] += diagonal[others]
        return penalty

    def _factor_by_qr(self, penalty: Floats) -> Floats:
        """The upper factor without forming AᵀΘA, which squares the condition number."""
        factor, size = np.diag(np.sqrt(penalty)), len(penalty)
        for block in row_blocks(len(self._theta), size, max(BLOCK_ENTRIES, 4 * size**2)):
            rows = block if self._chosen is None else self._chosen[block]
            scaled = scaled_rows(self._qp, self._theta[block], rows)
            factor = np.asarray(np.linalg.qr(np.vstack([scaled, factor]), "r"))
        return factor

"""The inverse of a low-rank approximation of the Hessian H = K + diag(d), to precondition with.

A wide kernel has a few large eigenvalues, which a sample of its columns finds. Nyström's
approximation from those is UUᵀ. With the rest of H's diagonal, E, Woodbury's identity gives

    H⁻¹ ≈ (E + UUᵀ)⁻¹ = E⁻¹ − E⁻¹U(I + UᵀE⁻¹U)⁻¹UᵀE⁻¹.
"""

import numpy as np
from scipy.linalg import blas, lapack, lu_factor, lu_solve

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Mask, row_blocks
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.solvers.smo.kernel_qp import KernelQP

_MAX_RANK = 320
# If the sample leaves this much of the diagonal unexplained, only a few columns repay their cost.
_FLAT, _RANK_IF_FLAT = 0.5, 32
_MAX_ENTRIES = CACHE_BYTES // 64  # of U, which then takes an eighth of the cache
_NEGLIGIBLE = 1e-5  # relative to the diagonal, and well above the rounding of float32


class LowRankInverse:
    """Call `restrict` before `times`."""

    def __init__(self, qp: KernelQP, tiles: Tiles) -> None:
        size, diagonal = len(qp.t), tiles.diagonal[qp.sites]
        count = max(min(_MAX_RANK, size // 4, _MAX_ENTRIES // size), 1)
        sample = np.random.default_rng(0).choice(size, count, replace=False)
        square = tiles.block(qp.sites[sample], qp.sites[sample]).astype(float)
        factor, pivots, rank, _ = lapack.dpstrf(square, _NEGLIGIBLE * square.max(), lower=True)
        if factor[rank - 1, rank - 1] ** 2 > _FLAT * square.max():
            rank = min(rank, _RANK_IF_FLAT)
        sample = sample[pivots[:rank] - 1]
        columns = tiles.block(qp.sites[sample], qp.sites).astype(float, copy=False)
        U = blas.dtrsm(1.0, factor[:rank, :rank], columns.T, 1, 1, 1, overwrite_b=True)
        rest = np.maximum(diagonal - np.einsum("ij,ij->i", U, U), _NEGLIGIBLE * diagonal)
        rest[sample] = np.median(rest)  # theirs is 0, which would leave H⁻¹ few digits
        self._scales = (rest + qp.d) ** -0.5
        U *= self._scales[:, None]
        self._scaled, self._members, self._inner = U, np.zeros(size, bool), np.eye(rank)

    def restrict(self, members: Mask) -> None:
        """Approximate the inverse of H on only these terms."""
        for sign, changed in ((1, members & ~self._members), (-1, self._members & ~members)):
            terms = np.flatnonzero(changed)
            for block in row_blocks(len(terms), len(self._inner), 1_000_000):
                rows = self._scaled[terms[block]]
                self._inner += sign * (rows.T @ rows)
        self._members, self._factors = members, lu_factor(self._inner, check_finite=False)

    def times(self, vector: Floats) -> Floats:
        """The approximate inverse times the vector. It is 0 outside the members."""
        scales = np.where(self._members, self._scales, 0)
        scaled = scales * vector
        weights = lu_solve(self._factors, scaled @ self._scaled, check_finite=False)
        return np.asarray(scales * (scaled - self._scaled @ weights))

"""Tiles of a radial kernel in `np.longdouble`, for a certificate that float64 just fails.

They take far longer, and so serve only the last passes of a solve.
"""

import numpy as np

from convexsvm.arithmetic import ROUNDOFF, exact_product
from convexsvm.arrays import Floats, Matrix, dense
from convexsvm.kernels.base import Kernel
from convexsvm.tiles.general import KernelTiles

_ROUNDOFF = float(np.finfo(np.longdouble).eps) / 2
_MOST_ENTRIES = 20_000_000


def extended_tiles(kernel: Kernel, X: Matrix) -> "ExtendedTiles | None":
    """None for another kernel, for very wide rows, and where `np.longdouble` is float64."""
    suits = kernel.decay is not None and X.shape[0] * X.shape[1] <= _MOST_ENTRIES
    return ExtendedTiles(kernel, X) if suits and _ROUNDOFF < ROUNDOFF else None


class ExtendedTiles(KernelTiles):
    precision = "long double"

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        super().__init__(kernel, dense(X))
        self.X = dense(X).astype(np.longdouble)
        self.rounding = self.rounding * (_ROUNDOFF / ROUNDOFF)
        self.largest = 1.0

    def _add_tile(
        self, tile: Floats, weights: Floats, rounding: tuple[Floats, Floats], sums: Floats
    ) -> None:
        """Each product is split into a float64, which is added as a term, and the small rest."""
        heads = tile.astype(float)
        terms, lost = exact_product(heads, weights[:, None])
        super()._add_tile(terms, np.ones(len(terms)), rounding, sums)
        sums[1] += lost.sum(axis=0) + weights @ (tile - heads).astype(float)

"""The quickest tiles for a kernel and its points. Making any of them loads Numba."""

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.features.kernels.empty_columns import columns_to_keep
from convexsvm.features.tiles.base import Tiles
from convexsvm.features.tiles.duplicates import distinct_rows
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, entries, on_columns

# Sparse rows are made dense up to this many entries in all, and this many for each nonzero.
_DENSE_ENTRIES, _ENTRIES_PER_NONZERO = 20_000_000, 40


def tiles_for(kernel: Kernel, X: Matrix, known: int | None = None) -> Tiles:
    """Tiles on the rows of X. They are most accurate near the first `known`, by default all."""
    from convexsvm.features.tiles.general import KernelTiles, LinearTiles, PolynomialTiles
    from convexsvm.features.tiles.radial import radial_tiles

    if (kept := columns_to_keep(kernel, X)) is not None:
        X = on_columns(X, kept)
    if kernel.keeps_inputs:
        return LinearTiles(kernel, X)
    if type(kernel) is Polynomial:  # a subclass may have another formula
        return PolynomialTiles(kernel, X)
    radial = radial_tiles(kernel, kernel.decay, X, known or X.shape[0]) if kernel.decay else None
    # Unless they are very sparse, BLAS multiplies rows far quicker than SciPy does.
    max_entries = min(_DENSE_ENTRIES, _ENTRIES_PER_NONZERO * entries(X).size)
    is_nearly_dense = X.shape[0] * X.shape[1] <= max_entries
    return radial or KernelTiles(kernel, dense(X) if is_nearly_dense else X)


def distinct_tiles(kernel: Kernel, X: Matrix) -> tuple[Tiles, Indices]:
    """Tiles on the distinct rows of X, and the place of each row among those."""
    points, sites = distinct_rows(X)
    return tiles_for(kernel, points), sites


def matrix_tiles(
    matrix: Floats, rounding: float, shared: float = 0.0, bound: float | None = None
) -> tuple[Tiles, Indices]:
    """As `distinct_tiles`, for a Gram matrix whose entries err by `rounding` roundoffs.

    Of those, `shared` may be the same in many entries. `bound` is the largest entry's size.
    """
    from convexsvm.features.tiles.stored import StoredTiles

    tiles = StoredTiles(matrix, np.full(len(matrix), (rounding + 1) / 2), bound)
    tiles.shared_rounding = shared
    return tiles, np.arange(len(matrix))

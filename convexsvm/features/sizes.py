"""Which of Φ and K suits a kernel on data of a given size."""

from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arrays import Matrix, entries
from convexsvm.numerics.limits import (
    DENSE_ENTRIES,
    PRECISE_ENTRIES,
    PRECISE_GRAM_ROWS,
    SMALL_ROWS,
)

# Features that outnumber the points are still worth forming while they are cheap: they keep
# digits that the Gram matrix, which squares their range, has lost.
_CHEAP_FEATURES = 20_000
_CHEAP_ENTRIES = 2_000_000
# Past this many, a kernel's own formula is quicker than its features.
FEW_FEATURES, _COSTLY_ENTRIES = 300, 20_000_000
_SMALL_ENTRIES = 100_000
_ROWS_IN_CACHE, _CHEAP_WIDTH = 2_000, 80

PRECISE_LIMITS = (
    f"{PRECISE_ENTRIES:,} entries in X and in its features, and {PRECISE_GRAM_ROWS:,} rows where "
    "a Gram matrix is needed"
)


def has_low_rank(kernel: Kernel, X: Matrix) -> bool:
    """Whether Φ serves better than K = ΦΦᵀ: it is X itself, or is tall and not too large."""
    dimension = kernel.dimension(X.shape[1])
    rows = X.shape[0]
    most = min(rows - 1, max(FEW_FEATURES, _COSTLY_ENTRIES // rows), DENSE_ENTRIES // rows)
    return kernel.keeps_inputs or (dimension is not None and dimension <= most)


def has_explicit_features(kernel: Kernel, X: Matrix) -> bool:
    """Whether Φ is formed: it has low rank, or is cheap all the same."""
    dimension = kernel.dimension(X.shape[1])
    cheap = min(_CHEAP_FEATURES, _CHEAP_ENTRIES // X.shape[0])
    return has_low_rank(kernel, X) or (dimension is not None and dimension <= cheap)


def is_small(kernel: Kernel, X: Matrix) -> bool:
    """Whether CVXPY and plain NumPy are quick enough, so that nothing need be compiled."""
    if kernel.keeps_inputs and entries(X).size > _SMALL_ENTRIES:
        return False
    return bool(X.shape[0] <= SMALL_ROWS)


def repays_keeping(kernel: Kernel, X: Matrix) -> bool:
    """Whether a series of solves should keep the kernel's values, and not compute them again.

    A radial kernel on few features is computed about as quickly as a large matrix is read.
    """
    is_cheap = kernel.decay is not None and entries(X).size < _CHEAP_WIDTH * X.shape[0]
    return bool(X.shape[0] <= _ROWS_IN_CACHE or not is_cheap)


def fits_precisely(kernel: Kernel, X: Matrix, *, rational: bool = False) -> bool:
    """Whether balls, or rationals, are within the `PRECISE_LIMITS`."""
    rows, width = X.shape
    if rows * width > PRECISE_ENTRIES:
        return False
    return rows <= PRECISE_GRAM_ROWS or has_precise_features(kernel, X, rational=rational)


def has_precise_features(kernel: Kernel, X: Matrix, *, rational: bool) -> bool:
    """Whether Φ, and not K, is what balls or rationals should evaluate."""
    if kernel.keeps_inputs or rational:  # a polynomial's features have square roots in them
        return kernel.keeps_inputs
    size = X.shape[0] * (kernel.dimension(X.shape[1]) or 0)
    return has_low_rank(kernel, X) and size <= PRECISE_ENTRIES

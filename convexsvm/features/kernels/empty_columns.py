"""Columns of sparse rows that hold no entry, as most do after feature hashing."""

from scipy import sparse

from convexsvm.features.kernels.algebra import Constant, Product, Sum
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.numerics.arrays import Indices, Matrix, used_columns

_FEW_COLUMNS = 1_000  # which cost nothing to keep


def columns_to_keep(kernel: Kernel, *matrices: Matrix) -> Indices | None:
    """The columns that have an entry in any of the matrices, or None if all should be kept.

    Columns are dropped only where most are empty, and the kernel's values do not depend on them.
    At least one is kept.
    """
    width = matrices[0].shape[1]
    are_sparse = all(map(sparse.issparse, matrices))
    if not (are_sparse and width > _FEW_COLUMNS and _ignores_empty_columns(kernel)):
        return None
    used = used_columns(*matrices, enough=width / 2)
    return used if 2 * len(used) < width else None


def _ignores_empty_columns(kernel: Kernel) -> bool:
    if isinstance(kernel, Sum | Product):
        return _ignores_empty_columns(kernel.left) and _ignores_empty_columns(kernel.right)
    return type(kernel) in (Constant, Linear, Polynomial, Sigmoid) or kernel.decay is not None

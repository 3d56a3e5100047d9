"""Questions about the dense or sparse value of a constant, each in at most one pass over it."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def equal(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    if sp.issparse(first) or sp.issparse(second):
        return bool(
            (sp.coo_array(first).reshape(1, -1) != sp.coo_array(second).reshape(1, -1)).nnz == 0
        )
    if first.size > 1 and not np.array_equal(first.flat[:8], second.flat[:8]):
        return False
    return bool(np.array_equal(first, second))


def only_value(array: Any) -> float | None:
    """The real number that all of its entries are, if there is one."""
    if np.iscomplexobj(array):
        return None
    if sp.issparse(array):
        return None if array.count_nonzero() else 0.0
    if array.size == 0:
        return 0.0
    first = array.flat[0]
    return float(first) if (array.flat[:8] == first).all() and (array == first).all() else None


def is_identity(array: Any) -> bool:
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not (array.diagonal() == 1).all():
        return False
    nonzeros = array.count_nonzero() if sp.issparse(array) else np.count_nonzero(array)
    return bool(nonzeros == array.shape[0])


def dense(array: Any) -> Any:
    return array.toarray() if sp.issparse(array) else np.asarray(array)


def entry_at(array: Any, position: tuple[int, ...]) -> float:
    return float((array.tocsr() if sp.issparse(array) else array)[position])

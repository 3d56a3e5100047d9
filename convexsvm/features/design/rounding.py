"""What rounding to float64 can have done to a matrix of data, and to a fit of it."""

import numpy as np

from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Mask,
    Matrix,
    column_maxima,
    entries,
    power_above,
    with_entries,
)

_LARGEST_WHOLE = 2.0**53  # beyond which every float is a whole number, rounded or not
_SOLVER_ROUNDOFFS = 32  # that a backward stable solver leaves in the fitted values


def whole_columns(matrix: Matrix) -> Mask:
    """The columns of whole numbers, which floats hold without rounding."""
    values = entries(matrix)
    is_rounded = (values != np.round(values)) | (np.abs(values) > _LARGEST_WHOLE)
    if isinstance(matrix, np.ndarray):
        return np.asarray(~is_rounded.any(axis=0))
    return np.asarray(column_maxima(with_entries(matrix, is_rounded.astype(float))) == 0)


def has_clear_drop(singular: Floats, noise: float) -> bool:
    """Whether these falling singular values, relative to the data's size, end well above noise.

    Columns that are dependent up to rounding, as x and 3x are, leave a clear drop. Powers of a
    narrow range fade gradually, and are not dependent at all. The drop is clear if one more step,
    as steep as the steepest so far, would still show.
    """
    steepest = np.min(singular / np.append(1.0, singular[:-1]), initial=1.0)
    return bool(len(singular) and singular[-1] * steepest > noise)


def equilibrating_scales(matrix: Floats) -> tuple[Floats, Floats]:
    """Powers of two to divide the rows and the columns by, so that no outlier hides the rest.

    A column's typical entry comes to about 1, and then no row has a larger one.
    """
    sizes = np.abs(matrix)
    columns = power_above(np.array([typical_size(column) for column in sizes.T]))
    rows = power_above(np.maximum((sizes / columns).max(axis=1), 0.5))
    return rows, columns


def typical_size(sizes: Floats) -> float:
    """The lower quartile of the distinct values but 0. A huge code for "missing" counts once."""
    return float(np.quantile(np.unique(sizes[sizes > 0]), 0.25)) if sizes.any() else 0.0


def fit_rounding(features: Floats, t: Floats, w: Floats, intercept: bool) -> Floats:
    """For each row, how far rounding can move w·φᵢ + b − tᵢ.

    That is the last bits of w, b and t, and what a stable solver loses: in the sums that give the
    features' means, and on the centred features.
    """
    mean = features.mean(axis=0) if intercept else np.zeros(len(w))
    sizes = 2 * np.abs(features) + _SOLVER_ROUNDOFFS * np.abs(features - mean)
    sizes += np.sqrt(len(t)) / 2 * np.abs(mean)
    terms = sizes @ np.abs(w) + 4 * np.abs(t)
    return np.asarray(ROUNDOFF * np.maximum(terms, np.median(terms)))

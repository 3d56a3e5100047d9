"""Better scaled data for a CVXPY solver to work on.

Dividing the kernel by s and multiplying C by s multiplies β by s and changes no decision value.
With an intercept, moving the origin changes none either. Dividing the targets and C by one number
divides β and f by it. Where the targets are 0 the box is fixed, and f scales with the kernel.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.form import Form
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.kernels.gram import doubly_centred, gram_factor
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, largest, squared_row_norms
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import factor_in_time

_LARGEST_EASY_FEATURE = 1e3
_LARGEST_BOX = 1e130


class Scaling(NamedTuple):
    """Data for the `rows` that count, whose kernel is the problem's over `scale`.

    The targets are to be divided by `unit`. β then comes out `factor` times as large. `notes`
    says so if the kernel is only near that.
    """

    X: Matrix
    kernel: Kernel
    rows: Indices
    scale: float
    unit: float
    factor: float
    notes: tuple[str, ...] = ()


class _CheckedGram(Precomputed):
    """A Gram matrix that has been tested already."""

    is_psd = True


def scaling_for(form: Form, deadline: Deadline, *, gram: bool) -> Scaling:
    """An equivalent of the form's data, as a `gram` matrix or as features."""
    rows = np.flatnonzero(form.movable[: form.space.X.shape[0]])
    unit, widths = _power_of_4(form.target_size or 1.0), _box_widths(form, rows)
    box = float(np.median(widths))
    has_fixed_box = form.sums.any() and not form.target_size
    if gram:
        matrix = _gram_of(form, rows)
        widest, size = largest(widths[np.isfinite(widths)]) or 1.0, _typical(np.diag(matrix))
        best = size * box if has_fixed_box else min(max(size, 1 / box), _LARGEST_BOX / widest)
        scale = _power_of_4(best)
        X, kernel = matrix / scale, _CheckedGram()
    else:
        if form.space.is_explicit:
            features = form.space.matrix[rows]
        else:
            features = factor_in_time(gram_factor, _gram_of(form, rows), deadline)
        # Solvers rescale the columns of a matrix by themselves, but not a box against the targets.
        size = _typical(squared_row_norms(features))
        if has_fixed_box:
            scale = _power_of_4(size * box)
        else:
            scale = _power_of_4(1 / box if np.isfinite(box) else size)
        X, kernel = features / np.sqrt(scale), Linear()  # type: ignore[assignment]
    return Scaling(X, kernel, rows, scale, unit, 1.0 if has_fixed_box else scale / unit)


def with_smaller_features(form: Form, scaling: Scaling) -> Scaling | None:
    """An easier neighbour, or None if no feature is huge.

    The weight of a huge feature is all but free, and stays so when the feature is merely large.
    """
    sizes = np.sqrt(squared_row_norms(scaling.X.T) / len(scaling.rows))
    has_box = np.isfinite(np.median(_box_widths(form, scaling.rows)))
    if not (has_box and largest(sizes) > _LARGEST_EASY_FEATURE):
        return None
    shrink = sparse.diags_array(1 / np.maximum(sizes / _LARGEST_EASY_FEATURE, 1))
    note = "The refinement started from its answer to a problem with smaller features."
    return scaling._replace(X=scaling.X @ shrink, notes=(note,))


def _box_widths(form: Form, rows: Indices) -> Floats:
    """In units of the targets. For a squared loss 1/d, which is like 2C, stands in."""
    widths = (form.hi - form.lo) / _power_of_4(form.target_size or 1.0)
    return np.asarray(np.divide(1, form.d, out=widths, where=form.d > 0)[rows])


def _gram_of(form: Form, rows: Indices) -> Floats:
    """The Gram matrix of these points, with the origin moved where the intercept allows."""
    if form.space.is_explicit:
        features = form.space.matrix[rows]
        return dense(features @ features.T)
    matrix = dense(form.space.matrix)[np.ix_(rows, rows)]
    return doubly_centred(matrix) if form.has_free_origin else matrix


def _typical(squared_lengths: Floats) -> float:
    size = float(np.median(squared_lengths))
    return size if size > 0 else largest(squared_lengths) or 1.0


def _power_of_4(scale: float) -> float:
    """The nearest one, so that dividing by it or by its root is exact."""
    return float(4.0 ** np.clip(np.round(np.log2(scale) / 2), -500, 500))

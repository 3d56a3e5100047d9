"""Better scaled data for a CVXPY solver to work on.

Dividing the kernel by s and multiplying C by s multiplies β by s and changes no decision value.
With an intercept, moving the origin changes none either. Dividing the targets and C by one number
divides β and f by it. Where the targets are 0 the box is fixed, and f scales with the kernel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.kernels.gram import doubly_centred, gram_factor
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, largest, squared_row_norms
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import factor_in_time

_LARGEST_EASY_FEATURE = 1e3
_LARGEST_BOX = 1e130


class StandIn(NamedTuple):
    """Data whose kernel is the problem's over `scale`. `notes` says so if it is only near that.

    The targets are to be divided by `unit`. β then comes out `factor` times as large.
    """

    X: Matrix
    kernel: Kernel
    scale: float
    unit: float
    factor: float
    notes: tuple[str, ...] = ()


class _CheckedGram(Precomputed):
    """A Gram matrix that has been tested already."""

    is_psd = True


def stand_ins(
    embedding: Features, form: Form, rows: Indices, deadline: Deadline, *, gram: bool
) -> Iterator[StandIn]:
    """An equivalent of these rows and then, should the solver fail on that, an easier neighbour."""
    unit = _exact(form.target_size or 1.0)
    widths = np.divide(1, form.d, out=(form.hi - form.lo) / unit, where=form.d > 0)[rows]  # or 2C
    box = float(np.median(widths))

    def stand_in(X: Matrix, kernel: Kernel, scale: float, *notes: str) -> StandIn:
        return StandIn(X, kernel, scale, unit, 1.0 if has_fixed_box else scale / unit, notes)

    has_fixed_box = form.sums.any() and not form.target_size
    if gram:
        matrix = _gram_of(embedding, form, rows)
        widest, size = largest(widths[np.isfinite(widths)]) or 1.0, _typical(np.diag(matrix))
        scale = size * box if has_fixed_box else min(max(size, 1 / box), _LARGEST_BOX / widest)
        yield stand_in(matrix / _exact(scale), _CheckedGram(), _exact(scale))
        return

    # Solvers rescale the columns of a matrix by themselves, but not a box against the targets.
    if not embedding.is_explicit:
        features = factor_in_time(gram_factor, _gram_of(embedding, form, rows), deadline)
    else:
        features = embedding.matrix[rows]
    size = _typical(squared_row_norms(features))
    scale = _exact(size * box if has_fixed_box else 1 / box if np.isfinite(box) else size)
    features = features / np.sqrt(scale)
    yield stand_in(features, Linear(), scale)

    # The weight of a huge feature is all but free, and stays so when the feature is merely large.
    sizes = np.sqrt(squared_row_norms(features.T) / len(rows))
    if np.isfinite(box) and largest(sizes) > _LARGEST_EASY_FEATURE:
        shrink = sparse.diags_array(1 / np.maximum(sizes / _LARGEST_EASY_FEATURE, 1))
        note = "The refinement started from its answer to a problem with smaller features."
        yield stand_in(features @ shrink, Linear(), scale, note)


def _gram_of(features: Features, form: Form, rows: Indices) -> Floats:
    """The Gram matrix of these points, with the origin moved where the intercept allows."""
    if features.is_explicit:
        chosen = features.matrix[rows]
        return dense(chosen @ chosen.T)
    matrix = dense(features.matrix)[np.ix_(rows, rows)]
    return doubly_centred(matrix) if form.has_free_origin else matrix


def _typical(squared_lengths: Floats) -> float:
    size = float(np.median(squared_lengths))
    return size if size > 0 else largest(squared_lengths) or 1.0


def _exact(scale: float) -> float:
    """The nearest power of 4, so that dividing by it or by its root is exact."""
    return float(4.0 ** np.clip(np.round(np.log2(scale) / 2), -500, 500))

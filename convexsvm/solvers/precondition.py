"""Better scaled data for a CVXPY solver to work on.

Dividing the kernel by s and multiplying C by s multiplies β by s and changes no decision value.
With an intercept, moving the origin changes none either.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.arrays import Floats, Indices, Matrix, largest, squared_row_norms
from convexsvm.duality.embedding import HeldEmbedding
from convexsvm.duality.form import Form
from convexsvm.kernels.base import Kernel
from convexsvm.kernels.dot_product import Linear
from convexsvm.kernels.supplied import Precomputed

_LARGEST_EASY_FEATURE = 1e3
_LARGEST_BOX = 1e130


class StandIn(NamedTuple):
    """Data whose kernel is the problem's over `scale`. `notes` says so if it is only near that."""

    X: Matrix
    kernel: Kernel
    scale: float
    notes: tuple[str, ...] = ()


class _CheckedGram(Precomputed):
    """A Gram matrix that has been tested already."""

    is_psd = True


def stand_ins(
    embedding: HeldEmbedding, form: Form, rows: Indices, *, gram: bool
) -> Iterator[StandIn]:
    """An equivalent of these rows and then, should the solver fail on that, an easier neighbour."""
    widths = np.divide(1, form.d, out=form.hi - form.lo, where=form.d > 0)[rows]  # or 2C
    box = float(np.median(widths))
    if gram:
        matrix = embedding.gram_of(rows)
        widest = largest(widths[np.isfinite(widths)]) or 1.0
        scale = _exact(min(max(_typical(np.diag(matrix)), 1 / box), _LARGEST_BOX / widest))
        yield StandIn(matrix / scale, _CheckedGram(), scale)
        return

    # Solvers rescale the columns of a matrix by themselves, but not a box against the targets.
    features = embedding.features_of(rows)
    scale = _exact(1 / box if np.isfinite(box) else _typical(squared_row_norms(features)))
    features = features / np.sqrt(scale)
    yield StandIn(features, Linear(), scale)

    # The weight of a huge feature is all but free, and stays so when the feature is merely large.
    sizes = np.sqrt(squared_row_norms(features.T) / len(rows))
    if np.isfinite(box) and largest(sizes) > _LARGEST_EASY_FEATURE:
        shrink = sparse.diags_array(1 / np.maximum(sizes / _LARGEST_EASY_FEATURE, 1))
        note = "The refinement started from its answer to a problem with smaller features."
        yield StandIn(features @ shrink, Linear(), scale, (note,))


def _typical(squared_lengths: Floats) -> float:
    size = float(np.median(squared_lengths))
    return size if size > 0 else largest(squared_lengths) or 1.0


def _exact(scale: float) -> float:
    """The nearest power of 4, so that dividing by it or by its root is exact."""
    return float(4.0 ** np.clip(np.round(np.log2(scale) / 2), -500, 500))

"""The proof that a hard margin does not exist: a direction p with Σ pⱼφⱼ = 0.

Such a p, with the labels' signs and Σp = 0, weighs the two classes to the same point.
"""

import numpy as np
from scipy.linalg import eigvalsh, svdvals

from convexsvm.duality.form import Form
from convexsvm.features.kernels.gram import doubly_centred
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Matrix,
    column_maxima,
    dense,
    row_keys,
    row_marks,
)


def is_unbounded_ray(form: Form, ray: Floats) -> bool:
    """Whether D grows without bound along the ray, to within the rounding of the points."""
    rows = np.flatnonzero(ray)
    noise = (16 + form.space.rounding) * np.sqrt(len(rows)) * ROUNDOFF
    size = np.abs(ray).sum()
    unbounded = np.isinf(np.where(ray > 0, form.hi, form.lo)) & (form.d == 0)
    balanced = np.abs(COMPENSATED.times(form.groups, ray).value) <= noise * size
    if not (unbounded[rows].all() and balanced.all() and form.t @ ray > noise * size):
        return False

    space = form.space
    if space.is_explicit:
        scales = column_maxima(space.magnitudes[rows])
        if (np.abs(space.combine(ray).value) > noise * size * scales).any():
            return False
        if space.rounding == 0:
            return True
        if len(rows) > 1 and not scales.any():  # the features have underflowed
            return False
        points = dense(space.matrix[rows])[:, scales > 0] / scales[scales > 0]
        spectrum = svdvals(points - points.mean(axis=0) if len(form.sums) else points)
    else:
        gram = dense(space.matrix)[np.ix_(rows, rows)]
        scale = np.abs(gram).max() or 1.0
        if ray[rows] @ COMPENSATED.times(gram, ray[rows]).value > noise * size**2 * scale:
            return False
        spectrum = eigvalsh((doubly_centred(gram) if len(form.sums) else gram) / scale)[::-1]
    return _has_clear_rank(spectrum, len(rows) - 1 - len(form.sums), noise)


def _has_clear_rank(spectrum: Floats, rank: int, noise: float) -> bool:
    """Whether this many of the falling singular values stand well above the noise.

    Rounded points can look dependent when they are only close to it, as high powers of a narrow
    range do. Their singular values then fade gradually. A true dependence stands alone.
    """
    return rank <= 0 or (rank <= len(spectrum) and bool(spectrum[rank - 1] > np.sqrt(noise)))


def conflicting_rows(X: Matrix, y: Floats, rows: Indices) -> tuple[int, int] | None:
    """Two of these rows that are equal but have opposite labels, if there are any."""
    if X.dtype == float:  # only rows whose mark turns up in both classes can be such
        marks = row_marks(X)[rows]
        rows = rows[np.isin(marks, np.intersect1d(marks[y[rows] > 0], marks[y[rows] < 0]))]
    first: dict[object, int] = {}
    for row, key in zip(rows, row_keys(X[rows]), strict=True):
        other = first.setdefault(key, int(row))
        if y[other] != y[row]:
            return other, int(row)
    return None

"""Telling the geometry of a Gram matrix from the rounding of its entries.

Rounding gives a matrix of low rank small eigenvalues in every other direction, and with those
any classes are separable.
"""

import numpy as np
from scipy.linalg import eigh, eigvalsh, norm

from convexsvm.certificate.shared_point import Points
from convexsvm.errors import NotCertifiedError
from convexsvm.features.base import Features
from convexsvm.features.design.rounding import has_clear_drop, whole_columns
from convexsvm.features.kernels.digits import COARSEST, storage_of
from convexsvm.features.kernels.gram import UNRESOLVED
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, dense, largest


def is_rounded_gram(data: TrainingSet, space: Features) -> bool:
    """Whether the points are known only by a Gram matrix that has fewer digits than float64."""
    if not _is_supplied(data, space):
        return False
    gram = _given_gram(data)
    return storage_of(gram).error > 0 and not _is_exactly_singular(gram)


def is_rounding(data: TrainingSet, space: Features, beta: Floats, squared_norm: float) -> bool:
    """Whether the rounding of a supplied matrix explains ‖Σ βⱼφⱼ‖², which is `squared_norm`."""
    if not (_is_supplied(data, space) and 0 < largest(beta) < np.inf):
        return False
    total = np.abs(beta).sum()
    beta, squared_norm = beta / total, squared_norm / total / total
    if squared_norm > 2 * COARSEST * space.largest_product:
        return False
    gram = _given_gram(data)
    if not (error := storage_of(gram).error):
        return False
    # Equal rows are rounded alike. Independent errors in m rows give eigenvalues of √m times each.
    merged = np.bincount(first_equal_rows(gram), beta, len(beta))
    expected = 2 * error * np.sqrt(np.count_nonzero(merged)) * (merged**2 @ _sizes(gram))
    # A matrix that was computed in float32 errs by more, as the repair of its eigenvalues shows.
    given = beta @ gram @ beta
    is_small = given <= expected + 2 * abs(squared_norm - given)
    return bool(is_small and not _is_exactly_singular(gram))


def clear_factor(data: TrainingSet) -> Floats | None:
    """Coordinates without the directions that are rounding, if the others stand clear of them."""
    gram = _given_gram(data)
    roots = np.sqrt(_sizes(gram))
    roots[roots == 0] = 1
    scaled = gram / np.outer(roots, roots)  # so that one far point does not hide the rest
    error = max(storage_of(gram).error, UNRESOLVED, data.kernel.rounding * ROUNDOFF)
    values, vectors = eigh((scaled + scaled.T) / 2, driver="evd")
    noise = max(error * norm(scaled), -4 * values[0])
    kept = np.flatnonzero(values > noise)[::-1]
    if not (len(kept) and has_clear_drop(values[kept] / values[-1], 10 * noise / values[-1])):
        return None
    return np.asarray(roots[:, None] * vectors[:, kept] * np.sqrt(values[kept]))


def whole_gram_points(data: TrainingSet) -> Points | None:
    """The rows of a Gram matrix of whole numbers, which is exact. Kβ = 0 only if Σ βⱼφⱼ = 0."""
    if data.kernel.is_psd:
        return None
    gram = _given_gram(data)
    if not whole_columns(gram).all() or storage_of(gram).error:
        return None
    return Points.of_inputs(gram, gram, data.centre)


def margin_within_rounding(mend: str) -> NotCertifiedError:
    return NotCertifiedError(
        "The margin, if there is one, is no wider than the rounding of the Gram matrix, whose "
        f"entries have fewer digits than float64. Compute and store it in float64, or use {mend}."
    )


def _is_supplied(data: TrainingSet, space: Features) -> bool:
    return not (space.is_explicit or space.is_precise) and not data.kernel.is_psd


def _given_gram(data: TrainingSet) -> Floats:
    return dense(data.kernel.gram(data.X))


def _sizes(gram: Floats) -> Floats:
    """What the errors in each row are relative to. A fixed number of decimals spares none."""
    diagonal = np.abs(np.diag(gram))
    return np.asarray(np.maximum(diagonal, np.median(diagonal)))


def _is_exactly_singular(gram: Floats) -> bool:
    """Then its entries are short but exact, as 1.1² is: rounding would have left no such 0."""
    rows = np.unique(first_equal_rows(gram))
    rows = rows[np.diag(gram)[rows] != 0]
    distinct = gram[np.ix_(rows, rows)]
    return not len(rows) or abs(eigvalsh(distinct)[0]) <= UNRESOLVED * norm(distinct)

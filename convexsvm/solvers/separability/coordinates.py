"""Coordinates with the same linear dependences as the φ(xᵢ), in which to look for an overlap."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.certificate.shared_point import Points
from convexsvm.duality.form import Form
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.sizes import has_explicit_features
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, Matrix, dense, rounded_columns, row_keys
from convexsvm.numerics.limits import PRECISE_GRAM_ROWS
from convexsvm.numerics.number_systems import RATIONALS, Exactness
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers.active_set.independent import dependences
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time
from convexsvm.solvers.separability.gram_rounding import clear_factor, whole_gram_points

_SMALL_ANGLE = 1e-6
_FACTOR_ROUNDOFFS = 10_000
# Rationals take some seconds at these sizes.
_EXACT_RANK, _EXACT_ENTRIES, _EXACT_GRAM_ROWS = 60, 100_000, 1_000
_QUICK_ROWS, _QUICK_RANK = 300, 10


class Coordinates(NamedTuple):
    """An overlap is sought in `space` and confirmed on `points`.

    There are no points where rounding may have hidden a direction. The space can then show only
    that there is no overlap.
    """

    space: ExplicitFeatures
    points: Points | None


def coordinates(data: TrainingSet, deadline: Deadline) -> Iterator[Coordinates]:
    """From the cheapest on."""
    kernel, X, intercept = data.kernel, data.X, data.centre
    if kernel.separates_distinct_points:
        yield _equal_rows(data)
        return
    if kernel.keeps_inputs:
        points = Points.of_inputs(X, data.given, intercept)
        yield Coordinates(points.space, points)
    elif has_explicit_features(kernel, X):
        features = dense(kernel.checked_features(X))
        space = ExplicitFeatures(features, kernel.rounding, centre=intercept)
        is_faithful = _hides_nothing(data, features)
        yield Coordinates(space, _rounded(space, intercept) if is_faithful else None)
    elif X.shape[0] <= PRECISE_GRAM_ROWS and (factor := clear_factor(data)) is not None:
        space = ExplicitFeatures(factor, _FACTOR_ROUNDOFFS, centre=False)
        space.magnitudes = np.ones_like(factor) * np.linalg.norm(factor, axis=1, keepdims=True)
        yield Coordinates(space, whole_gram_points(data) or _rounded(space, intercept))

    rows, rank = X.shape[0], min(kernel.dimension(X.shape[1]) or np.inf, X.shape[0])
    is_small = rank <= _EXACT_RANK and rows * max(rank, X.shape[1]) <= _EXACT_ENTRIES
    is_small = is_small and (kernel.keeps_inputs or rows <= _EXACT_GRAM_ROWS)
    if kernel.exactness == Exactness.RATIONALS and is_small:
        is_quick = rows <= _QUICK_ROWS and rank <= _QUICK_RANK
        shares, remainders = call_in_time(partial(_shares, data), deadline, is_quick=is_quick)
        yield _exact(shares, intercept, remainders)
    yield _equal_rows(data)


def _rounded(space: ExplicitFeatures, intercept: bool) -> Points:
    return Points(space, np.zeros(space.matrix.shape[1], dtype=bool), intercept)


def _exact(matrix: Matrix, intercept: bool, remainders: Floats | None = None) -> Coordinates:
    space, exact = ExplicitFeatures(matrix, 0, centre=False), np.ones(matrix.shape[1], dtype=bool)
    return Coordinates(space, Points(space, exact, intercept, remainders))


def _equal_rows(data: TrainingSet) -> Coordinates:
    """A column for each distinct point. Equal rows are one point with any kernel."""
    firsts = first_equal_rows(data.X)
    if data.given.dtype == object:
        seen: dict[object, int] = {}
        firsts = np.array([seen.setdefault(key, len(seen)) for key in row_keys(data.given)])
    matrix = sparse.csr_array((np.ones(len(firsts)), (np.arange(len(firsts)), firsts)))
    return _exact(matrix, data.centre)


def _hides_nothing(data: TrainingSet, features: Floats) -> bool:
    """Whether the rounded features span what the true ones do, as least squares judges it."""
    ones = np.ones(len(features))
    design = Design(
        features,
        0 * ones,
        ones,
        0.0,
        intercept=data.centre,
        remainders=None,
        rounding=data.kernel.rounding,
        trusts_drop=True,
    )
    if rounded_columns(data.given, data.X).any() and data.has_more_digits:
        return False
    return design.has_clear_rank and design.angle < _SMALL_ANGLE


def _shares(data: TrainingSet) -> tuple[Floats, Floats]:
    """In rationals, each point's shares of some that span them all, as floats and remainders."""
    rows = data.X.shape[0]

    space = data.precise_features(RATIONALS)
    form = Form.of(space, np.zeros(rows), 0, 0, sums=[0] if data.centre else [])
    # Neighbours, as sorted data begin with, would be a badly conditioned basis.
    basis, outside, shares = dependences(form, space, np.random.default_rng(0).permutation(rows))
    matrix, remainders = np.zeros((2, rows, len(basis)))
    matrix[basis], matrix[outside] = np.eye(len(basis)), floats(shares).T
    remainders[outside] = floats(shares.T - fractions(matrix[outside]))
    return matrix, remainders

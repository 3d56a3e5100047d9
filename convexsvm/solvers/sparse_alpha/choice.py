"""Among the optimal α, a solve returns a vertex. It is certified afresh, or it is not taken."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.composite.assessment import assess_composite
from convexsvm.certificate.duality_gap import assess
from convexsvm.certificate.repair import corrected
from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.model import Model
from convexsvm.features.base import Features
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.deferred import Deferred
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.results import AnyResult, DualResult
from convexsvm.solvers.sparse_alpha.dependence import are_independent, entangled, repeats
from convexsvm.solvers.sparse_alpha.multipliers import (
    CompositeMultipliers,
    FormMultipliers,
    Multipliers,
)
from convexsvm.solvers.sparse_alpha.uniqueness import CHANGED, is_accurate, is_unique
from convexsvm.solvers.sparse_alpha.vertex import vertex, with_repeats_merged
from convexsvm.stored import stored

_ALWAYS_TESTED = 200  # points, whose Gram matrix takes a fraction of a millisecond to factor
_MOST_ENTRIES = 20_000_000


@stored
class AlphaChoice(NamedTuple):
    """What is known of the α in a solution. `is_unique` gives None where that is not known."""

    is_unique: Deferred[bool | None]
    is_vertex: bool


def sparse_dual(
    model: Model, result: DualResult, deadline: Deadline
) -> tuple[DualResult, AlphaChoice | None]:
    """The result of a form with a sparse α, and what is known of that."""
    form, given = result.answer.form, result.assessment
    if result.provenance.raw or form.space.is_precise or not given.certificate.optimal:
        return result, None
    (_, w, b), space = given.point, form.space
    multipliers = FormMultipliers.of(form, given)
    free = multipliers.free
    if not space.is_explicit and space.kernel.separates_distinct_points:
        is_vertex = np.array_equal(repeats(space, free), np.arange(len(free)))
    else:
        is_vertex = not len(free)
    if is_vertex or form.l1:  # the simplex method ends at a vertex
        return result, _choice(multipliers, model.data, is_vertex=is_vertex and not form.l1)

    def certified(beta: Floats) -> AnyResult | None:
        # An expansion's coefficients are β itself, unless w is exactly 0.
        weights = w if space.is_explicit or not w.any() else beta
        new = assess(form, beta, weights, b, given.certificate.tol)
        if not new.certificate.optimal and space.is_explicit:
            new = assess(form, corrected(form, beta, w), w, b, given.certificate.tol)
        if not new.certificate.optimal:
            return None
        answer = replace(result.answer, beta=new.feasible)
        return replace(result, answer=answer, assessment=new._replace(intervals=given.intervals))

    return _at_a_vertex(result, multipliers, space, model.data, certified, deadline)


def sparse_composite(
    model: CompositeModel, result: AnyResult, n_rows: int, deadline: Deadline
) -> tuple[AnyResult, AlphaChoice | None]:
    """As `sparse_dual`. The first `n_rows` points are the training rows."""
    terms, space, given = model.terms, result.answer.space, result.assessment
    if space.is_precise or not given.certificate.optimal:
        return result, None
    multipliers = CompositeMultipliers.of(terms, given, n_rows)

    def certified(u: Floats) -> AnyResult | None:
        point = given.point._replace(u=u)
        if not space.is_explicit:
            beta = terms.residuals.A.T @ u + terms.affine_part.A.T @ np.ones(1)
            point = point._replace(w=beta.reshape(point.w.shape))
        new = assess_composite(terms, space, point, given.certificate.tol)
        if not new.certificate.optimal:
            return None
        return replace(result, answer=replace(result.answer, point=new.point), assessment=new)

    return _at_a_vertex(result, multipliers, space, model.data, certified, deadline)


def _at_a_vertex(
    result: AnyResult,
    multipliers: Multipliers,
    space: Features,
    data: TrainingSet,
    certified: Callable[[Floats], AnyResult | None],
    deadline: Deadline,
) -> tuple[AnyResult, AlphaChoice]:
    with np.errstate(all="ignore"):
        u, is_vertex = _reduced(multipliers, space, deadline)
        moved = np.flatnonzero(u != multipliers.u)
        if not len(moved):
            return result, _choice(multipliers, data, is_vertex=is_vertex)
        change = largest((u - multipliers.u)[moved] @ multipliers.to_alpha(moved))
        if (sparser := certified(u) if change else None) is None:
            return result, _choice(multipliers, data, is_vertex=False)
    if change > CHANGED * largest(u[multipliers.free]) and is_accurate(multipliers):
        return sparser, AlphaChoice(Deferred(lambda: False), is_vertex)
    return sparser, _choice(replace(multipliers, u=u), data, is_vertex=is_vertex)


def _choice(multipliers: Multipliers, data: TrainingSet, *, is_vertex: bool) -> AlphaChoice:
    without_features = replace(data, shared=None)
    test = partial(is_unique, multipliers, without_features, is_vertex=is_vertex)
    return AlphaChoice(Deferred(test), is_vertex)


def _reduced(multipliers: Multipliers, space: Features, deadline: Deadline) -> tuple[Floats, bool]:
    """u after as much of the reduction as is worth its time, and whether that is a vertex."""
    u, lo, hi, free = multipliers.u.copy(), multipliers.lo, multipliers.hi, multipliers.free
    if not len(free):
        return u, True
    # A solver has met each pair of a term and a free term. Factoring this many costs far less.
    most = max(_ALWAYS_TESTED, int((20 * len(u) * len(free)) ** (1 / 3)))
    points, is_complete = multipliers.points(space, free, most)
    kept, points = entangled(points)
    free = free[kept]
    if len(free) <= most and are_independent(points):
        return u, is_complete
    u[free] = with_repeats_merged(first_equal_rows(points), u[free], lo[free], hi[free])
    left = np.flatnonzero((lo[free] < u[free]) & (u[free] < hi[free]) & (u[free] != 0))
    kept, points = entangled(points[left])
    free, (count, width) = free[left[kept]], points.shape
    if count <= width and are_independent(points[:most]):
        return u, is_complete and count <= most
    if min(count, width) > 2 * most or min(count, 2 * width) * width > _MOST_ENTRIES:
        return u, False
    if (found := vertex(points, u[free], lo[free], hi[free], deadline)) is None:
        return u, False
    u[free] = found
    return u, is_complete

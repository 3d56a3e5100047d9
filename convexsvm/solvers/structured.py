"""Running a structured solver, which reads the form and needs no CVXPY statement."""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.certificate.repair import corrected
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, folded, largest
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.solvers.active_set.start import filled
from convexsvm.solvers.auto import IPM, suits_ipm
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.finish import Finish, assess_answer, extended_form, finish
from convexsvm.solvers.smo.merged_terms import Merger

_CANCELLING = 100  # how many times α its two parts may be


class WarmStart(NamedTuple):
    """An earlier answer, and the factor that brings it to the scale of this problem's box."""

    beta: Floats
    factor: float = 1.0

    @property
    def scaled(self) -> Floats:
        return self.factor * self.beta


@all_cores()
def solve_structured(
    solver: str,
    form: Form,
    embedding: Features,
    start: WarmStart | None,
    tol: float,
    budget: Budget,
) -> Finish:
    if solver == IPM:
        assessment = _by_ipm(form, None if start is None else start.beta, tol, budget)
    else:
        first = filled(form, np.zeros(len(form.t)) if start is None else start.scaled)
        tiles = embedding.tiles()
        assessment = _by_smo(form, tiles, first, tol, budget)
        if not budget.exhausted and (finer := extended_form(form, embedding, assessment)):
            assessment = _by_smo(finer, tiles, assessment.feasible, tol, budget)
    return Finish(assessment, None, not budget.exhausted, budget.steps_taken)


def resume(form: Form, start: Floats, tol: float, operations: float) -> Assessment:
    """Go on from this β, with whichever method suits the form's space and size."""
    space, budget = form.space, Budget.for_terms(len(start), operations=operations)
    with all_cores():
        if space.is_large and not space.is_explicit:
            return _by_smo(form, space.tiles(), start, tol, budget)
        if space.is_large and suits_ipm(*space.matrix.shape):
            done = _by_ipm(form, start, tol, budget)
            if done.certificate.optimal:
                return done
    return finish(form, start, tol, Deadline(), operations).assessment


@np.errstate(all="ignore")
def _by_smo(
    form: Form, tiles: tuple[Tiles, Indices], start: Floats, tol: float, budget: Budget
) -> Assessment:
    from convexsvm.solvers.smo.decomposition import decompose  # which loads Numba

    beta = decompose(form, *tiles, start, tol, budget)
    return assess_answer(form, beta, form.space.combine(beta).value, tol)


@np.errstate(all="ignore")
def _by_ipm(form: Form, start: Floats | None, tol: float, budget: Budget) -> Assessment:
    from convexsvm.solvers.interior_point.method import interior_point

    guess = None if start is None else _primal_point(form, start)
    beta, w = interior_point(form, guess, budget)
    return assess_answer(form, _without_cancelling(form, beta, w), w, tol)


def _without_cancelling(form: Form, beta: Floats, w: Floats) -> Floats:
    """In a tube of width 0, α⁺ and α⁻ may both end near C/2, which leaves α few digits."""
    copies = form.space.copies
    if len(form.sums) > 1 or not largest(beta) > _CANCELLING * largest(folded(beta, copies)):
        return beta
    merger = Merger(form, form.space.sites)
    beta = merger.split(merger.terms.cancelled(merger.merged(beta)))
    return corrected(form, beta, w)


def _primal_point(form: Form, beta: Floats) -> Floats:
    w = beta @ form.space.matrix
    return np.append(w, middles(intercept_intervals(form, form.space.matrix @ w)))

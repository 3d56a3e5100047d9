"""The second road: any composite, on the structured solvers."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.composite.failures import with_failures
from convexsvm.certificate.composite.remarks import has_negligible_w, has_no_minimiser
from convexsvm.duality.composite import Composite, CompositeModel
from convexsvm.duality.terms.maximum import MaximumLoss
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.errors import FloatRangeError
from convexsvm.features.base import Features
from convexsvm.features.predictor import Predictor
from convexsvm.features.training_set import SharedFeatures
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.roads.base import Road
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.model.roads.warm_start import read_composite_start
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.building import stated_solution
from convexsvm.model.solutions.remarks import NO_MINIMISER
from convexsvm.model.solutions.stated import ColumnPredictors, StatedSolution
from convexsvm.model.subclasses.primal import require_decision_values
from convexsvm.numerics.arrays import Floats, Matrix, on_columns
from convexsvm.numerics.rationals import floats, fraction, fractions
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.refusal import likely_cause, refusal
from convexsvm.solvers.results import AnyResult
from convexsvm.solvers.run import run_plan
from convexsvm.solvers.sparse_alpha.choice import sparse_composite
from convexsvm.solvers.steps import Plan
from convexsvm.verification.composite import verify_composite
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem


class CompositeRoad(Road):
    """A `reason` for this road is given where the statement itself has a plain form."""

    def __init__(self, primal: ReadPrimal, reason: str = "") -> None:
        self.primal, self._reason = primal, reason

    @cached_property
    def words(self) -> str:
        why = self._reason or _what_is_not_plain(self.primal.terms, self.primal.problem.n_samples)
        return f"the structured solvers, since {why}"

    @property
    def has_b_as_intercept(self) -> bool:
        """False for the one-class SVM, whose intercept is minus its variable ρ."""
        return self.primal.terms.has_intercept or not self.primal.problem.intercept

    @cached_property
    def _narrowing(self) -> Narrowing | None:
        primal = self.primal
        return Narrowing.for_composite(primal.problem, primal.terms, primal.further_points)

    def model(
        self, shared: SharedFeatures | None = None, *, is_whole: bool = False
    ) -> CompositeModel:
        """Unless it `is_whole`, it is without the empty columns of a sparse X."""
        problem, terms, points = self.primal.problem, self.primal.terms, self.primal.further_points
        if not is_whole and (narrowing := self._narrowing):
            problem, terms = narrowing.narrow_copy(), narrowing.narrow_terms(terms)
            points = [on_columns(each, narrowing.kept) for each in points]
            shared = None  # another statement may keep other columns
        if points:  # only the training rows are sure to be the same all through a series
            shared = None
        data = problem.training_set(points, centre=terms.has_free_origin, shared=shared)
        return CompositeModel(data, terms)

    def plan(self, options: Options) -> Plan:
        model, given = self.model(options.shared), options.warm_start
        start = None if given is None else read_composite_start(model, self.primal, given)
        return replace(plan(model, options), start=start)

    def solve(self, options: Options) -> Solution:
        run = run_plan(self.plan(options))
        best, choice = run.best, None
        if best is not None and hasattr(self.primal.problem, "signs"):  # or it has no α
            assert isinstance(run.model, CompositeModel)
            n_rows = self.primal.problem.n_samples
            best, choice = sparse_composite(run.model, best, n_rows, options.deadline)
        solution = None if best is None else self._solution(best)
        if best is None or solution is None or not run.is_certified:
            advice = self.primal.problem.lowering().scaling_advice()
            raise refusal(options, solution, likely_cause(run), advice)
        require_decision_values(self.primal, solution)
        solution = replace(solution, alpha_choice=choice)
        return self.primal.completed(solution, _coefficients(best), options)

    def start(self, options: Options) -> Solution | None:
        """Only from the first solver of the plan."""
        whole = self.plan(options)
        try:
            best = run_plan(replace(whole, steps=whole.steps[:1])).best
        except FloatRangeError:  # which more bits may get past
            return None
        return None if best is None else self._solution(best)

    def verify(self, alpha: Any, b: ArrayLike | None, w: Any, tol: float) -> Verification:
        """The verdict on someone else's answer."""
        problem, primal = self.primal.problem, self.primal
        road = (
            CompositeRoad(ReadPrimal.of(primal.program, may_shift=False)) if primal.level else self
        )
        subject = _Verified(road.model(is_whole=True), repr(problem), self.primal.signs, problem)
        return verify_composite(subject, alpha, b, w, tol)

    def _solution(self, result: AnyResult) -> StatedSolution:
        primal, terms, assessment = self.primal, self.primal.terms, result.assessment
        space, (u, w, z) = result.answer.space, assessment.point
        outputs, F = terms.outputs, floats(assessment.f)
        b, stated_z = np.zeros(outputs), floats(z).copy()
        if terms.has_intercept:
            b = z[:outputs]
            stated_z[:outputs] = [at - space.offset(each) for at, each in zip(b, w.T, strict=True)]
        coordinates = [space.explicit_weights(np.ascontiguousarray(each)) for each in w.T]
        known = None if coordinates[0] is None else floats(np.array(coordinates).T)
        if narrowing := self._narrowing:
            known = narrowing.widened_w(known)
        named = primal.by_name(F, known, stated_z, floats(u))
        if not self.has_b_as_intercept:
            b = np.array([-named["variables"]["rho"]])
            F = F + b
        if primal.level:
            b, F = fractions(b) + fraction(primal.level), F + primal.level
        problem: Any = narrowing.narrow_copy() if narrowing else primal.problem
        certificate = assessment.certificate
        remarks, is_flat = result.notes, not w.any()
        if isinstance(assessment, CompositeAssessment):  # and not one in more bits
            certificate = with_failures(assessment, primal.signs)
            is_flat = has_negligible_w(terms, space, assessment)
            if certificate.optimal and has_no_minimiser(terms, assessment):
                remarks = (NO_MINIMISER, *remarks)
        solution = stated_solution(
            problem,
            space,
            w,
            b,
            objective=float(assessment.objective),
            certificate=certificate,
            provenance=result.provenance,
            beta=floats(assessment.beta) if hasattr(problem, "signs") else None,
            values=F,
            road=self.words,
            remarks=remarks,
            is_edited=bool(primal.program.edits),
            **named,
        )
        if narrowing:
            title = solution.title.replace(repr(problem), repr(primal.problem))
            solution = replace(narrowing.widened(solution), title=title)
        return replace(solution, restart=(floats(u), floats(w), stated_z), w_is_zero=is_flat)


class _Verified(NamedTuple):
    """What `verify_composite` asks of a problem."""

    model: CompositeModel
    title: str
    signs: Floats
    problem: "AnyProblem"

    @property
    def stated_features(self) -> Matrix:
        return self.problem.features

    def predictor(self, space: Features, w: Floats, b: Floats) -> Predictor:
        pairs = zip(np.ascontiguousarray(w.T), b, strict=True)
        parts = [space.predictor(self.problem.columns, *pair) for pair in pairs]
        return ColumnPredictors.of(parts) if len(parts) > 1 else parts[0]


def _coefficients(result: AnyResult) -> Floats:
    """The c of w = Σ cᵢφᵢ."""
    assessment = result.assessment
    return floats(assessment.beta if result.answer.space.is_explicit else assessment.point.w)


def _what_is_not_plain(terms: Composite, n_rows: int) -> str:
    """The first part of the statement that a plain form has no place for."""
    rows = terms.residuals
    for name, _, loss in terms.blocks:
        if isinstance(loss, MaximumLoss):
            return f"{name} is a maximum of several pieces"
        if not isinstance(loss, PiecewiseLoss):
            return f"{name} is a smooth loss"
    if terms.outputs > 1:
        return f"f has {terms.outputs} outputs"
    for name, places, _ in terms.blocks:
        A = rows.A[places]
        findings = {
            "uses w directly": rows.D[places].nnz,
            "uses f at points outside the training data": (A.indices >= n_rows).any(),
            "combines the values of f at several rows": (np.diff(A.indptr) > 1).any(),
            "depends on unknowns other than the values of f": rows.B[places].nnz,
        }
        for finding, is_so in findings.items():
            if is_so:
                return f"{name} {finding}"
    if terms.factor < 0:
        return "the objective is maximised"
    if not terms.has_ridge:
        return "the objective has no term ‖w‖²"
    names = " and ".join(dict.fromkeys(each.name for each in terms.blocks))
    return f"the objective with {names} is not one that the built-in solvers take"

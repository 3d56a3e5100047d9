"""The first road: a statement whose dual is a plain `Form` is solved as a built-in one is."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from convexsvm.duality.lowering import PlainForm, plain_form
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.errors import NotCertifiedError
from convexsvm.model import pipeline
from convexsvm.model.arguments import in_fractions, shallow_copy
from convexsvm.model.derived.exact_data import is_typed
from convexsvm.model.roads.base import Road
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.building import predicted_classes
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.solutions.stated import EditedSolution, StatedSolution
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.rationals import decimals
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import AUTO, Options
from convexsvm.solvers.refusal import refusal
from convexsvm.solvers.steps import Plan

ROUNDED_WEIGHTS = (
    "The factors that multiply the losses were computed in float64, so they may be rounded."
)
_ROUNDED_TARGETS = (
    "The constants in the program lose digits to rounding when they are added up. Loosen tol."
)


def usable_form(primal: ReadPrimal) -> PlainForm | None:
    """The primal's plain form, if it has one that means to its task what a built-in one does."""
    problem, signs = primal.problem, primal.signs
    if not hasattr(problem, "learning_task"):  # least squares has another model
        return None
    form = plain_form(primal.terms, problem.n_samples, signs)
    if form is None or (form.copies > 1 and not hasattr(problem, "t")):
        return None
    has_usual_margin = (signs == 1).all() or np.array_equal(form.t, signs)
    is_bounded = all(form.loss.lo.sum() <= total <= form.loss.hi.sum() for total in form.sums)
    # The form's solvers are quick to show that classes overlap, but not that targets cannot be met.
    has_hard_targets = form.loss.has_hard_constraints and (signs == 1).all()
    may_be_infeasible = has_hard_targets and problem.has_explicit_features
    if may_be_infeasible or not (has_usual_margin and is_bounded):
        return None
    return replace(form, level=form.level + primal.level)


class PlainRoad(Road):
    """`problem` is the primal's, with this `form` in place of any that it has.

    The answer from a `first` road is the start, which the form's solvers only refine.
    """

    def __init__(self, primal: ReadPrimal, form: PlainForm, first: Road | None = None) -> None:
        self.primal, self.form, self.first = primal, form, first
        self.problem: Any = shallow_copy(primal.problem, plain_form=form)

    @property
    def words(self) -> str:
        names = " and ".join(dict.fromkeys(each.name for each in self.primal.terms.blocks))
        return f"the built-in solvers, since {names} can be handled by bounds on each row's α"

    @property
    def gives_kernel_solution(self) -> bool:
        return self.problem.keeps_kernel_solution and not self.primal.program.edits

    def plan(self, options: Options) -> Plan:
        if self.first is None:
            return pipeline.plan(self.problem, self._with_usable_start(options))
        rest = pipeline.plan(self.problem, _from(np.zeros(self.problem.n_samples), options))
        refinement, *later = [each for each in rest.steps if each.solver.name != "analytic"]
        first = replace(self.first.plan(options).steps[0], finisher=refinement.solver)
        return replace(rest, steps=[first, *later])

    def _with_usable_start(self, options: Options) -> Options:
        """The solution from another road may have no α."""
        start = options.warm_start
        is_unusable = isinstance(start, StatedSolution) and start.alpha is None
        return replace(options, warm_start=None) if is_unusable else options

    def _found(self, options: Options) -> Solution:
        if self.first is None:
            return pipeline.solve(self.problem, self._with_usable_start(options))
        rough = self.first.start(options)
        if rough is None:
            return pipeline.solve(self.problem, _from(None, options))
        found = pipeline.solve(self.problem, _from(self._alpha_of(rough), options))
        status = rough.provenance.status or "unfinished"  # which prints as "then refined"
        return replace(found, provenance=replace(rough.provenance, status=status))

    def _alpha_of(self, rough: Solution) -> object:
        """Without an α of its own, an answer has that of the losses' slopes at its f."""
        if getattr(rough, "alpha", None) is not None:
            return rough
        form = self.form
        residuals = form.t - np.tile(rough.sample.values - form.level, form.copies)
        slopes = np.nan_to_num(form.loss.slopes(residuals), posinf=0, neginf=0)
        return self.problem.lowering().model.alpha_of(slopes)

    def solve(self, options: Options) -> Solution:
        try:
            found = self._found(options)
        except NotCertifiedError as error:
            error.solution = error.solution and self._named(error.solution)
            raise
        assert isinstance(found, KernelSolution)
        if found.certificate.precision != "float64":
            found = self._allowing_for_floats(found)
        solution = self._named(found)
        if not solution.certificate.optimal:
            raise refusal(options, solution, _ROUNDED_TARGETS)
        return self.primal.completed(solution, self.primal.signs * found.alpha, options)

    def solve_exact(self, deadline: Deadline) -> ExactSolution | None:
        """By the form, if its numbers are short decimals. A longer one may have been rounded."""
        form = self.form
        loss, scalars = form.loss, np.array([form.factor, form.level])
        parts = form.t, loss.lo, loss.hi, loss.d, form.sums, scalars
        numbers = np.unique(np.concatenate(parts))
        if form.has_l1_penalty or not (self.gives_kernel_solution and all(map(is_typed, numbers))):
            return None
        t, lo, hi, d, sums, (factor, level) = map(decimals, parts)
        loss = PiecewiseLoss(lo, hi, d)
        exact = replace(form, t=t, loss=loss, sums=sums, factor=factor, level=level, t_rounding=0)
        problem = shallow_copy(in_fractions(self.primal.problem), plain_form=exact)
        return problem.lowering().solve_exact(deadline)

    def _allowing_for_floats(self, found: KernelSolution) -> KernelSolution:
        """Higher precision takes the form's numbers as exact, but they were read in float64."""
        form, certificate = self.form, found.certificate
        sizes = np.abs(form.t).reshape(form.copies, -1).max(axis=0)
        worth = form.factor * form.t_rounding * ROUNDOFF * float(np.abs(found.alpha) @ sizes)
        gap = certificate.relative_gap + 2 * worth / (abs(found.objective) or 1.0)
        certificate = replace(
            certificate,
            lower=certificate.lower - worth,
            upper=certificate.upper + worth,
            relative_gap=gap,
            verdict=certificate.verdict if gap <= certificate.tol else "not certified",
        )
        remarks = (*found.remarks, ROUNDED_WEIGHTS)
        return replace(found, certificate=certificate, remarks=remarks)

    def _named(self, found: KernelSolution) -> Solution:
        """With the statement's variables and multipliers, in the class that its problem has."""
        problem, beta = self.problem, self.problem.lowering().model.beta_of(found.alpha)
        level = self.primal.level
        u, z = self.form.point(beta, np.array([found.b - level]))
        if self.form.has_l1_penalty:
            self._complete_for_l1(u, found)
        named = self.primal.by_name(found.decision_values - level, found.w, z, u)
        if self.gives_kernel_solution:
            return replace(found, road=self.words, **named)
        is_edited = bool(self.primal.program.edits)
        named |= {each.name: getattr(found, each.name) for each in fields(Solution)}
        named |= predicted_classes(problem, np.array([found.b]), found.decision_values)
        named |= {"road": self.words, "alpha": found.alpha, "kernel": found.kernel}
        if is_edited:
            named["title"] = f"{found.title}, edited"
        finished: Solution = problem.finished(
            EditedSolution(**named) if is_edited else StatedSolution(**named)
        )
        return finished

    def _complete_for_l1(self, u: Floats, found: KernelSolution) -> None:
        """The rows of ‖w‖₁ have the multipliers that make Φᵀβ + Dᵀu vanish."""
        D = self.primal.terms.residuals.D
        combined = found.dual_coef @ found.kernel.feature_matrix(found.support_vectors)
        u[np.diff(D.indptr) > 0] = -combined[D.indices] / D.data


def _from(start: object, options: Options) -> Options:
    """For the form's own solvers, whichever one has found this start."""
    return replace(options, solver=AUTO, cvxpy_settings={}, warm_start=start)

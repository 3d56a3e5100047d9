"""Bounds on the optimum of any convex program, by weak duality.

The objective at a feasible point of the primal is one bound, and that at a feasible point of the
derived dual is the other. `feasible_bound` makes each point feasible, and allows for rounding.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.conic_kkt import ESTIMATES, KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import DEFAULT_TOL, judge
from convexsvm.duality.cone_form import finite_rows
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.deriving.shares import gap_shares, with_gradients
from convexsvm.duality.statement import Statement
from convexsvm.errors import InputError
from convexsvm.model.edits.conic_solve import ConicOutcome, solve_conic
from convexsvm.numerics.arrays import Numbers, largest
from convexsvm.numerics.machine.silence import silenced
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.verification.programs.feasible import FeasibleBound, feasible_bound

Values: TypeAlias = Mapping[int, ArrayLike | None]  # by the id of each variable

_RESTS_ON = (
    "The bounds are the objectives at a feasible point of the primal and at one of its derived dual"
)
_NEAR_ZERO = "The optimum may be 0, so the gap is an absolute one."


class Certifier:
    """For a `problem` whose `constraints` have these names. It is not changed."""

    def __init__(self, problem: cp.Problem, constraints: Mapping[str, cp.Constraint]) -> None:
        self._problem, self._constraints = problem, constraints
        # A dual of its own, since its variables get values, and one with nothing rounded in it.
        self._derived = LagrangianDual(problem, constraints, may_round=False)

    def certify(
        self,
        values: Values,
        multipliers: Mapping[str, object],
        options: Options,
        *,
        rigorous: bool = False,
        judges_multipliers: bool = False,
    ) -> ProgramCertificate | KKTCheck:
        """The verdict on the `values`. Those that are missing are the best that go with the rest.

        The `multipliers` are by the name of their constraint or term. Unless it
        `judges_multipliers` too, better ones are sought where they leave a gap.
        """
        if unset := [each.name() for each in self._problem.parameters() if each.value is None]:
            raise InputError(f"The parameter {unset[0]} has no value. Give it one.")

        def bound(problem: cp.Problem, point: Values) -> FeasibleBound:
            deadline = options.deadline
            return feasible_bound(
                problem, point, tol=options.tol, exact=rigorous, deadline=deadline
            )

        with silenced():  # of solves that only supply a point
            primal, dual, is_best = bound(self._problem, values), None, False
            given = self._by_id(multipliers)
            if not judges_multipliers:
                given = self._with_gradients(given, primal)
            for point, is_best in self._dual_points(given, options, judges_multipliers):  # noqa: B007
                found = bound(self._derived.cvxpy, point)
                if dual is None or self._rank(found) > self._rank(dual):
                    dual = found
                if relative_gap(primal.bound, dual.bound, can_be_zero=False) <= options.tol:
                    break
        assert dual is not None
        residuals = {"feasibility": primal.violation}
        if judges_multipliers:
            residuals["multipliers"] = dual.violation
        if np.isfinite(primal.bound) and np.isfinite(dual.bound):
            return self._certificate(
                values, primal, dual, residuals, options.tol, rigorous, is_best
            )
        return self._kkt_check(primal, dual, options.tol, is_best)

    def completed(self, multipliers: Mapping[str, object]) -> dict[str, object]:
        """Those of the constraints, with the best of the terms' that go with them."""
        found = feasible_bound(self._derived.cvxpy, self._by_id(multipliers), tol=DEFAULT_TOL)
        named = self._derived.multipliers.items()
        return {**multipliers, **{name: found.values[each.id] for name, each in named}}

    def _rank(self, dual: FeasibleBound) -> tuple[float, float]:
        return self._derived.sense * dual.bound, -dual.violation

    def _dual_points(
        self, given: Values, options: Options, are_judged: bool
    ) -> Iterator[tuple[Values, bool]]:
        """The given multipliers, and then those from a solve of the dual.

        With each comes whether there are no better, so that a gap is the answer's own fault.
        """
        dual = self._derived.cvxpy
        if are_judged or not dual.variables():
            yield given, True
            return
        if given:
            yield given, False
        settings = replace(options, raw=False, cvxpy_settings={}, solver="auto")
        solved = solve_conic(
            Statement(dual.objective, self._derived.constraints), "dual", settings, None
        )
        if isinstance(solved, ConicOutcome):
            yield (
                {each.id: each.value for each in dual.variables()},
                solved.check.relative_gap <= options.tol,
            )
        elif not given:
            yield {each.id: np.zeros(each.shape) for each in dual.variables()}, False

    def _with_gradients(
        self, given: Mapping[int, Numbers], primal: FeasibleBound
    ) -> dict[int, Numbers]:
        known = {key: floats(each) for key, each in {**primal.values, **given}.items()}
        found = with_gradients(self._derived, known)
        return {key: found[key] for key in found.keys() - known.keys()} | dict(given)

    def _by_id(self, multipliers: Mapping[str, object]) -> dict[int, Numbers]:
        by_id: dict[int, Numbers] = {}
        for name, variable in self._derived.multipliers.items():
            value = multipliers.get(name)
            if isinstance(value, np.ndarray) and value.shape == variable.shape:
                by_id[variable.id] = value
        for part in self._derived.parts:
            reported = multipliers.get(part.name) if part.given is not None else None
            arrays = reported if isinstance(reported, list) else [reported]  # a cone has several
            if len(arrays) == len(part.variables) and not any(each is None for each in arrays):
                rows = finite_rows(part.given)
                for (variable, _), array in zip(
                    part.variables, map(np.asarray, arrays), strict=True
                ):
                    kept = array if rows is None else array[rows]
                    if kept.size == variable.size and np.isfinite(floats(kept)).all():
                        by_id[variable.id] = kept.reshape(variable.shape)
        return by_id

    # The reports.

    def _certificate(
        self,
        given: Values,
        primal: FeasibleBound,
        dual: FeasibleBound,
        residuals: dict[str, float],
        tol: float,
        rigorous: bool,
        is_best: bool,
    ) -> ProgramCertificate:
        sense = self._derived.sense
        lower, upper = (dual.bound, primal.bound)[::sense]
        gap = relative_gap(lower, upper)
        scale = (upper - lower) / gap if gap else 1.0
        rounding = (primal.error + dual.error) / scale
        # An answer that is infeasible by a hair may have an objective beyond the bounds.
        outside = max(lower - primal.value, primal.value - upper, 0) / scale
        if gap + outside <= tol:
            # Where a row's terms are all but 0, as in x = 0, a solver's noise is all of them.
            residuals["feasibility"] = min(primal.violation, _largest_move(given, primal.values))
        excess = sense * (primal.value - dual.value) / scale - rounding
        verdict = judge(
            gap + outside,
            residuals,
            tol,
            infeasibility=max(residuals.values()),
            proved_excess=excess if is_best else 0,
        )
        values = {key: floats(each) for key, each in (primal.values | dual.values).items()}
        how = ", in exact arithmetic." if rigorous else ", with rounding allowed for."
        sentences = [*self._broken(primal, residuals["feasibility"] > tol), _RESTS_ON + how]
        return ProgramCertificate(
            lower=lower,
            upper=upper,
            relative_gap=gap,
            residuals=residuals,
            tol=tol,
            verdict=verdict,
            rounding=rounding,
            repair=primal.moved,
            precision="exact rationals" if rigorous else "float64",
            point={each.name(): values[each.id] for each in self._problem.variables()},
            gaps=gap_shares(self._derived, values, upper - lower),
            checks=" ".join([*sentences, _NEAR_ZERO] if lower <= 0 <= upper else sentences),
        )

    def _kkt_check(
        self, primal: FeasibleBound, dual: FeasibleBound, tol: float, is_best: bool
    ) -> KKTCheck:
        lower, upper = sorted([dual.value, primal.value])
        gap = relative_gap(lower, upper)
        residuals = {"feasibility": primal.violation, "multipliers": dual.violation}
        side, failed = ("dual", dual) if np.isfinite(primal.bound) else ("primal", primal)
        is_short = is_best and self._derived.sense * (primal.value - dual.value) > 0
        sentences = [
            *self._broken(primal, primal.violation > tol),
            f"This is a KKT check, since no point of the {side} could be made feasible.",
            failed.reason,
            ESTIMATES,
        ]
        return KKTCheck(
            lower=lower,
            upper=upper,
            relative_gap=gap,
            residuals=residuals,
            tol=tol,
            verdict=judge(
                gap,
                residuals,
                tol,
                infeasibility=primal.violation,
                proved_excess=gap if is_short else 0,
            ),
            rounding=0.0,
            checks=" ".join(sentences),
        )

    def _broken(self, primal: FeasibleBound, is_broken: bool) -> list[str]:
        """A sentence on the constraint that the answer breaks the most, if it breaks any."""
        if not is_broken:
            return []
        culprit = primal.violated
        names = [name for name, each in self._constraints.items() if each is culprit]
        if names:
            return [f"The answer breaks the constraint {names[0]!r}."]
        if isinstance(culprit, cp.Variable):
            return [f"The answer breaks what is declared of the variable {culprit.name()}."]
        if isinstance(culprit, cp.Expression):
            return [f"The answer is outside the domain of {atom_name(culprit)}."]
        return ["The answer breaks a constraint."]


def _largest_move(given: Values, repaired: Mapping[int, Numbers]) -> float:
    moves = (
        floats(repaired[key]) - floats(np.asarray(each))
        for key, each in given.items()
        if each is not None
    )
    return max((largest(np.atleast_1d(each)) for each in moves), default=0.0)


def relative_gap(first: float, second: float, *, can_be_zero: bool = True) -> float:
    """Their distance over the larger size. Where 0 lies between them, that would always be 1."""
    if not (np.isfinite(first) and np.isfinite(second)):
        return np.inf
    size = max(abs(first), abs(second))
    if can_be_zero and min(first, second) <= 0 <= max(first, second):
        size = max(size, 1.0)
    return abs(first - second) / size if size else 0.0

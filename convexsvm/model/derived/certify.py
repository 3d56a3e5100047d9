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

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.duality.cone_form import finite_rows
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.shares import with_gradients
from convexsvm.duality.statement import Statement
from convexsvm.model.derived.as_given import at_present_values, require_convex_forms
from convexsvm.model.derived.verdicts import Points
from convexsvm.model.edits.conic_solve import ConicOutcome, solve_conic
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.machine.silence import silenced
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.verification.programs.feasible import FeasibleBound, feasible_bound

Values: TypeAlias = Mapping[int, ArrayLike | None]  # by the id of each variable


class Certifier:
    """For a `problem` whose `constraints` have these names. It is not changed."""

    def __init__(self, problem: cp.Problem, constraints: Mapping[str, cp.Constraint]) -> None:
        problem, constraints = at_present_values(problem, constraints)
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
        require_convex_forms(self._problem, exactly=rigorous)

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
                if abs(primal.bound - dual.bound) <= options.tol * abs(dual.bound) < np.inf:
                    break
        assert dual is not None
        points = Points(self._derived, self._constraints, primal, dual, is_best, judges_multipliers)
        if np.isfinite(primal.bound) and np.isfinite(dual.bound):
            return points.certificate(options.tol, rigorous=rigorous)
        return points.kkt_check(options.tol)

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

"""Holding points of one program against its certificate, and against a certified solve."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.comparison.programs.points import Point, predictor_variables
from convexsvm.comparison.subject import scale_of
from convexsvm.duality.deriving.dual import LagrangianDual, constraint_names
from convexsvm.errors import InputError
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.program import AnyProgram
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_solvers import solve_tightly
from convexsvm.solvers.options import Options
from convexsvm.verification.programs.feasible import feasible_bound

_TILT = 1e-5  # relative to the objective, over the scale of f
_REAL_SHIFT = 1e-3  # relative to the scale of f. A smooth loss gives way to the tilt by less.


class Judge(Certifier):
    """A program's certificate, which takes the multipliers of its terms too."""

    def __init__(self, program: AnyProgram) -> None:
        super().__init__(program.cvxpy, program.constraints)
        self.program = program

    def report(self, point: Point, tol: float) -> ProgramCertificate | KKTCheck:
        """The multipliers are judged with the variables, as α is with w and b."""
        values = {each.id: value for each, value in point.by_variable(self.program).items()}
        return self.certify(
            values, point.multipliers, Options(tol=tol), judges_multipliers=bool(point.multipliers)
        )

    def completed(self, multipliers: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the constraints, with the best of the terms' that go with them."""
        found = feasible_bound(self._derived.cvxpy, self._by_id(multipliers), tol=DEFAULT_TOL)
        named = self._derived.multipliers.items()
        return {**multipliers, **{name: found.values[each.id] for name, each in named}}

    def _by_id(self, multipliers: Mapping[str, object]) -> dict[int, Numbers]:
        by_id: dict[int, Numbers] = {}
        for name, variable in self._derived.multipliers.items():
            value = multipliers.get(name)
            if isinstance(value, np.ndarray) and value.shape == variable.shape:
                by_id[variable.id] = value
        return by_id | super()._by_id(multipliers)


def decision_values(program: AnyProgram, point: Point, b: float | None = None) -> Floats | None:
    """f on the rows, if the point has a predictor. A dual's has this `b` in place of its own."""
    given, lowering = point.by_variable(program), program.problem.lowering()
    if not {each.id for each in predictor_variables(program)} <= {each.id for each in given}:
        return None
    for variable, value in given.items():
        variable.save_value(np.asarray(value, float))
    if program.is_primal:
        intercept = np.sum(lowering.intercept_in(program).value)
        return np.asarray(program.problem.features @ program.variables["w"].value + intercept)
    for name, constraint in program.constraints.items():
        if len(constraint.dual_variables) == 1 and name in point.multipliers:
            constraint.dual_variables[0].save_value(point.multipliers[name])
    with suppress(InputError):  # far from the optimum, the edits may leave b without a meaning
        read = lowering.edited_predictor(program, RowsInW(sparse.csr_array((0, 0)), np.zeros(0)))
        values = read.predictor(program.problem.X)
        return values if b is None else values - read.b + b
    return None


def optimal_shifts(program: AnyProgram, values: Floats) -> tuple[float, float]:
    """How far the b of a solved primal can move and stay optimal. `values` is its f.

    With w held, a slight tilt of the objective in b sends b to one end of its interval.
    """
    if not program.is_primal:
        return 0.0, 0.0
    w, b = program.variables["w"], program.problem.lowering().intercept_in(program)
    if not b.variables():
        return 0.0, 0.0
    objective, held = program.cvxpy.objective, [*program.cvxpy.constraints, w == w.value]
    solved, scale = float(np.sum(b.value)), scale_of(values)
    slope = _TILT * (abs(float(objective.value)) or 1.0) / scale
    shifts = []
    for side in (-1, 1):
        tilted = cp.Problem(type(objective)(objective.expr + side * slope * cp.sum(b)), held)
        outcome = solve_tightly(tilted)
        shift = float(np.sum(b.value)) - solved if outcome.status == cp.OPTIMAL else 0.0
        if outcome.status == cp.UNBOUNDED:
            shift = side * np.inf if isinstance(objective, cp.Maximize) else -side * np.inf
        shifts.append(shift if abs(shift) > _REAL_SHIFT * scale else 0.0)
    return min(0.0, *shifts), max(0.0, *shifts)


def has_no_optimum(program: AnyProgram, deadline: Deadline) -> bool:
    """Whether the program or its dual is proved to have no feasible point."""
    dual = LagrangianDual(program.cvxpy, program.constraints, may_round=False).cvxpy
    return any(_is_infeasible(each.constraints, deadline) for each in (program.cvxpy, dual))


def _is_infeasible(constraints: list[cp.Constraint], deadline: Deadline) -> bool:
    """Where they can be met, the least of 0 is 0. So a dual objective over 0 shows they cannot."""
    if not constraints:
        return False
    problem = cp.Problem(cp.Minimize(0), constraints)
    dual = LagrangianDual(problem, constraint_names(problem), may_round=False).cvxpy
    capped = cp.Problem(cp.Maximize(cp.minimum(dual.objective.expr, 1)), dual.constraints)
    return feasible_bound(capped, {}, tol=0.5, deadline=deadline).bound > 0

"""Holding points of one program against its certificate, and against a certified solve."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.comparison.programs.points import Point, predictor_variables
from convexsvm.comparison.subject import scale_of
from convexsvm.duality.deriving.dual import LagrangianDual, constraint_names
from convexsvm.duality.statement import Statement
from convexsvm.errors import InputError
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.program import AnyProgram
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_solvers import solve_tightly
from convexsvm.verification.programs.feasible import feasible_bound

_TILT = 1e-5  # relative to the objective, over the scale of f
_REAL_SHIFT = 1e-3  # relative to the scale of f. A smooth loss gives way to the tilt by less.


def decision_values(program: AnyProgram, point: Point, b: float | None = None) -> Floats | None:
    """f on the rows, if the point has a predictor. A dual's has this `b` in place of its own."""
    given, lowering = point.by_variable(program), program.problem.lowering()
    if not {each.id for each in predictor_variables(program)} <= {each.id for each in given}:
        return None
    for variable, value in given.items():
        variable.save_value(np.asarray(value, float))
    if program.is_primal:
        intercept = np.ravel(lowering.intercept_in(program).value)
        return np.asarray(program.problem.features @ program.variables["w"].value + intercept)
    for name, constraint in program.constraints.items():
        if len(constraint.dual_variables) == 1 and name in point.multipliers:
            constraint.dual_variables[0].save_value(point.multipliers[name])
    with suppress(InputError):  # far from the optimum, the edits may leave b without a meaning
        read = lowering.edited_predictor(program, RowsInW(sparse.csr_array((0, 0)), np.zeros(0)))
        values = read.predictor(program.problem.X)
        return values if b is None else values - read.b + b
    return None


def without_noise(program: AnyProgram, values: Floats) -> Floats:
    """Where w = 0, the range of f is only rounding, and errors cannot be measured by it."""
    noise = DEFAULT_TOL * (program.problem.lowering().target_size or 1.0)
    if np.ptp(values) > noise:
        return values
    return np.full_like(values, values.mean() if largest(values) > noise else 0.0)


def optimal_shifts(program: AnyProgram, values: Floats) -> tuple[float, float]:
    """How far the b of a solved program can move and stay optimal. `values` is its f."""
    if not program.problem.intercept:
        return 0.0, 0.0
    size, scale = abs(float(program.cvxpy.objective.value)) or 1.0, scale_of(values)
    if program.is_primal:
        w, b = program.variables["w"], cp.sum(program.problem.lowering().intercept_in(program))
        problem = cp.Problem(program.cvxpy.objective, [*program.cvxpy.constraints, w == w.value])
        solved = float(b.value)
    else:  # b is the multiplier of Σ αᵢyᵢ = 0, and so a variable of this dual's dual
        derived = program.derive()
        if "balance" not in derived.multipliers:
            return 0.0, 0.0
        problem, b = derived.dual, cp.sum(derived.multipliers["balance"])
        solved = float(np.sum(program.constraints["balance"].dual_value))
    ends = (_end(problem, b, side * _TILT * size / scale) - solved for side in (-1, 1))
    shifts = [0.0, *(each for each in ends if abs(each) > _REAL_SHIFT * scale)]
    return min(shifts), max(shifts)


def _end(problem: cp.Problem, b: cp.Expression, slope: float) -> float:
    """A slight reward for b sends it to one end of its optimal interval. NaN if that fails."""
    cost = problem.objective if isinstance(problem.objective, cp.Minimize) else -problem.objective
    outcome = solve_tightly(cp.Problem(cp.Minimize(cost.expr - slope * b), problem.constraints))
    if outcome.status == cp.UNBOUNDED:
        return float(np.copysign(np.inf, slope))
    return float(b.value) if outcome.status == cp.OPTIMAL else np.nan


def has_no_optimum(program: Statement, deadline: Deadline) -> bool:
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

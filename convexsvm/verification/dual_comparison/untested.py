"""Which constraints of a dual its data test: those without which the optimum would be another."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp

from convexsvm.duality.printing import Printer, with_names
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.external.cvxpy_solvers import solve_tightly
from convexsvm.verification.dual_comparison.numbers import is_near

_SIGNS = ("nonneg", "nonpos", "bounds")
_MOST_CONSTRAINTS = 30  # since each takes a solve


def private_copy(problem: cp.Problem, *, with_signs_as_constraints: bool = False) -> cp.Problem:
    """A copy that can be solved without touching the user's variables."""
    dropped, constraints, new = _SIGNS if with_signs_as_constraints else (), [], {}
    for each in problem.variables():
        attributes = {name: value for name, value in each.attributes.items() if name not in dropped}
        # A deep copy would keep what CVXPY has cached about the old variables.
        new[id(each)] = cp.Variable(each.shape, name=each.name(), **attributes)
        constraints += _declared_signs(each) if with_signs_as_constraints else []
    constraints = [each.tree_copy(new) for each in (*constraints, *problem.constraints)]
    return cp.Problem(problem.objective.tree_copy(new), constraints)


def _declared_signs(variable: cp.Variable) -> list[cp.Constraint]:
    return list(variable.domain) if any(variable.attributes[name] for name in _SIGNS) else []


def tested_constraints(
    dual: cp.Problem, optimum: float, tol: float, names: Mapping[str, Any]
) -> dict[str, bool]:
    """For each constraint as text, whether leaving it out changes the optimum by more than `tol`.

    Constants that equal one of the `names` are printed by it.
    """
    written = [sign for each in dual.variables() for sign in _declared_signs(each)]
    written += dual.constraints
    copy, tested = private_copy(dual, with_signs_as_constraints=True), dict[str, bool]()
    printer = Printer(meanings={name: None for name, each in names.items() if each.shape})
    printer.reserve(*dual.variables(), *names.values())
    for place, constraint in enumerate(written[:_MOST_CONSTRAINTS]):
        others = copy.constraints[:place] + copy.constraints[place + 1 :]
        text = printer.constraint(with_names(constraint, names, strict=False)).text
        tested[text] = not _keeps_optimum(cp.Problem(copy.objective, others), optimum, tol)
    if len(copy.variables()) == 1:
        return tested
    # Holding a multiplier at 0 leaves its constraint out of the primal.
    privates = {each.name(): each for each in copy.variables()}
    for variable in dual.variables()[:_MOST_CONSTRAINTS]:
        held = cp.Problem(copy.objective, [*copy.constraints, privates[variable.name()] == 0])
        text = f"the primal's constraint whose multiplier is {printer.whole(variable).text}"
        tested[text] = not _keeps_optimum(held, optimum, tol)
    return tested


def _keeps_optimum(changed: cp.Problem, optimum: float, tol: float) -> bool:
    with silenced():
        is_solved = changed.is_dcp() and solve_tightly(changed).has_values
    return bool(is_solved) and is_near(float(changed.value), optimum, tol)

"""The solves that a repair may need. They run on new variables, and leave the problem as it is."""

from collections.abc import Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cvxpy_internals import nonneg_wrap, nonpos_wrap, nsd_wrap, symmetric_wrap
from convexsvm.duality.graph.constraints import ReadProblem, Rows
from convexsvm.duality.statement import Statement
from convexsvm.numerics.arrays import Floats, Mask
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_solvers import DEFAULT_SOLVER, own_options, run

_MORE_EASE = 1.001  # than the least, which would leave a solver no room

# The DCP rules may need what an attribute says. The attribute itself is among the inequalities.
_SIGNS = {"nonneg": nonneg_wrap, "pos": nonneg_wrap, "nonpos": nonpos_wrap, "neg": nonpos_wrap}
_MATRIX_KINDS = {
    "symmetric": symmetric_wrap,
    "diag": symmetric_wrap,
    "PSD": cp.psd_wrap,
    "NSD": nsd_wrap,
}


def inner_point(
    read: ReadProblem, margins: Floats, deadline: Deadline, zeros: Mask | None = None
) -> Floats | None:
    """The best point at which each inequality holds by its margin, and the `zeros` are 0."""
    constraints = _tightened(read.equalities, read.inequalities, cp.Constant(margins))
    return _solve(read, read.objective, constraints, deadline, zeros=zeros)


def possible_margins(
    read: ReadProblem, wanted: Floats, deadline: Deadline, zeros: Mask | None
) -> Floats | None:
    """The share of each wanted margin, at a point that has as much of them all as it can."""
    if not wanted.size:
        return None
    shares = cp.Variable(len(wanted))
    margins = cp.multiply(wanted, shares)
    constraints = _tightened(read.equalities, read.inequalities, margins)
    # A little of each margin counts for more than all of a few.
    reward = cp.sum(cp.minimum(shares, 1e-2 + shares / 1e3))
    if (
        _solve(read, -reward, [*constraints, shares >= 0, shares <= 1], deadline, zeros=zeros)
        is None
    ):
        return None
    return np.asarray(shares.value)


def completed(read: ReadProblem, x: Floats, is_given: Mask, deadline: Deadline) -> Floats | None:
    """x with the best values for the variables that are not given, such as those of cone forms."""
    missing = {
        key for key, each in read.program.places.items() if not is_given[each[each >= 0]].all()
    }

    def is_open(rows: Rows) -> bool:
        parts = rows.tightened(cp.Constant(np.zeros(rows.node.size)))
        return any(each.id in missing for part in parts for each in part.variables())

    # The given constraints may be a little broken, and are then eased by as little as will do.
    equalities = list(filter(is_open, read.equalities))
    inequalities = list(filter(is_open, read.inequalities))
    are_given = [isinstance(each.source, cp.Constraint) for each in inequalities]
    is_eased = np.repeat(np.array(are_given, bool), [each.node.size for each in inequalities])
    fixed = {key: value for key, value in read.program.values(x).items() if key not in missing}

    def solved(objective: cp.Expression, ease: cp.Expression) -> Floats | None:
        constraints = _tightened(equalities, inequalities, -cp.multiply(is_eased, ease))
        return _solve(read, objective, constraints, deadline, fixed=fixed)

    found = solved(read.objective, cp.Constant(0 * is_eased))
    if found is None and is_eased.any():
        ease = cp.Variable(len(is_eased), nonneg=True)
        if (nearest := solved(cp.sum(ease), ease)) is not None:
            best = solved(read.objective, cp.Constant(_MORE_EASE * ease.value))
            found = nearest if best is None else best
    if found is None:
        found = inner_point(read, np.zeros(read.program.inequalities.size), deadline)
    return None if found is None else np.where(is_given, x, found)


def _tightened(
    equalities: Sequence[Rows], inequalities: Sequence[Rows], margins: Any
) -> list[cp.Constraint]:
    constraints, start = [each for rows in equalities for each in rows.tightened(margins)], 0
    for rows in inequalities:
        constraints += rows.tightened(margins[start : start + rows.node.size])
        start += rows.node.size
    return constraints


def _solve(
    read: ReadProblem,
    objective: cp.Expression,
    constraints: Sequence[cp.Constraint],
    deadline: Deadline,
    *,
    fixed: dict[int, Floats] | None = None,
    zeros: Mask | None = None,
) -> Floats | None:
    # The last entry stands for those that must be 0.
    x = cp.Variable(read.program.size + 1)
    replace = _Replacement(dict(_stand_ins(read, x, fixed or {})))
    goal = cp.Minimize(replace(objective))
    held = [-1] if zeros is None else np.append(np.flatnonzero(zeros), -1)
    statement = Statement(goal, {}, [x[held] == 0, *map(replace, constraints)])
    for tolerance in (1e-12, 1e-8):
        options = {"ignore_dpp": True, **own_options(DEFAULT_SOLVER, tolerance)}
        outcome = run(statement, DEFAULT_SOLVER, deadline, options, raw=False, bounded=False)
        if outcome.claims_no_optimum:
            break
        if outcome.has_values:
            return np.asarray(x.value[:-1])
    return None


def _stand_ins(
    read: ReadProblem, x: cp.Variable, fixed: dict[int, Floats]
) -> Iterator[tuple[int, cp.Expression]]:
    for variable in read.variables:
        if variable.id in fixed:
            stand_in = cp.Constant(fixed[variable.id])
        else:
            places = read.program.places[variable.id]
            stand_in = cp.reshape(x[places.ravel()], variable.shape, order="C")
        for attribute, wrap in (_SIGNS | (_MATRIX_KINDS if variable.ndim == 2 else {})).items():
            if variable.attributes[attribute]:
                stand_in = wrap(stand_in)
        yield variable.id, stand_in


class _Replacement:
    """Copies an expression or a constraint, with other expressions in place of variables."""

    def __init__(self, stand_ins: dict[int, cp.Expression]) -> None:
        self._stand_ins = stand_ins
        self._done: dict[int, tuple[Any, Any]] = {}

    def __call__(self, part: Any) -> Any:
        if isinstance(part, cp.Variable):
            return self._stand_ins.get(part.id, part)
        if isinstance(part, cp.Expression) and part.is_constant():
            return part
        if id(part) not in self._done:
            new = internals.rebuilt(part, list(map(self, part.args)))
            if isinstance(new, cp.QuadForm) and new.is_constant():  # CVXPY may fail on that
                new = cp.Constant(np.reshape(new.value, new.shape))
            self._done[id(part)] = part, new
        return self._done[id(part)][1]

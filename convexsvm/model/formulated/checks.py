"""What a statement must be, with errors that name the part at fault."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import BroadcastTo, Elementwise, Equality, Inequality
from convexsvm.duality.deriving.checks import require_derivable
from convexsvm.duality.trees import addends, nodes
from convexsvm.errors import InputError
from convexsvm.model.lowering.stated_features import Placeholder
from convexsvm.model.program_text import quoted
from convexsvm.numerics.arrays import Floats, dense, entries

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram

_LARGEST_SCANNED = 1_000_000  # entries of a constant. The features are larger, and are finite.
_BY_ENTRIES = cp.AddExpression, cp.multiply, Elementwise, Equality, Inequality


def require_statement(
    name: str,
    objective: object,
    constraints: Mapping[str, object],
    w: cp.Variable,
    b: cp.Expression,
) -> None:
    """Raise unless these are one number and some constraints, in w, b and other names."""
    if not isinstance(objective, cp.Expression):
        raise InputError(
            f"The objective of {name} is of type {type(objective).__name__}. Give a CVXPY "
            "expression, as in m.minimize(cp.sum_squares(m.w) / 2 + ...)."
        )
    if not objective.is_scalar():
        raise InputError(
            f"The objective of {name} has shape {objective.shape}, but must be one number. Add up "
            "the rows' losses with cp.sum."
        )
    variables = {id(each): each for each in objective.variables()}
    for key, each in constraints.items():
        if not isinstance(each, cp.Constraint):
            raise InputError(
                f"The constraint {key!r} of {name} is of type {type(each).__name__}. Give a "
                "comparison of CVXPY expressions, as in margin=cp.multiply(m.y, m.f) >= 1."
            )
        variables |= {id(one): one for one in each.variables()}
    ours = {id(each): each for each in (w, *b.variables())}
    [(common, count)] = Counter(each.name() for each in (variables | ours).values()).most_common(1)
    if count > 1:
        advice = f"Use m.{common}, or rename yours." if common in ("w", "b") else "Rename one."
        raise InputError(f"{name} has two variables named {common!r}. {advice}")
    if id(w) not in variables:
        raise InputError(f"{name} uses neither m.f nor m.w, so there is nothing to learn.")
    if not ours.keys() <= variables.keys():
        raise InputError(f"{name} uses neither m.f nor m.b. Use one, or give intercept=False.")


def require_convex(program: "AnyProgram") -> None:
    """Raise unless it is real, continuous and convex, with no missing number or mismatched rows."""
    problem, text = program.cvxpy, partial(quoted, program)
    for each in problem.parameters():
        if each.value is None and not isinstance(each, Placeholder):
            raise InputError(
                f"The parameter {each.name()} has no value. Give it one, or make it an argument "
                "of the formulation."
            )
    for term in addends(problem.objective.expr):
        if not all(np.isfinite(values).all() for values in _numbers(term)):
            raise InputError(
                f"The term {text(term)} has an infinity or a NaN. For a loss that must be 0, "
                "write a constraint."
            )
    for name, each in program.constraints.items():
        if any(np.isnan(values).any() for values in _numbers(each)):
            raise InputError(f"The constraint {name!r} has a NaN.")
    require_derivable(problem, program.constraints, text)
    _require_matching_rows(program)


def _require_matching_rows(program: "AnyProgram") -> None:
    """Raise where y or t is broadcast across f, so that each row meets every other row's label."""
    symbol, words = ("t", "targets") if hasattr(program.problem, "t") else ("y", "labels")
    data, n = getattr(program.problem, symbol, None), program.problem.n_samples
    if n == 1 or not (isinstance(data, np.ndarray) and data.shape == (n,)):
        return
    for node in nodes([program.cvxpy.objective, *program.cvxpy.constraints]):
        if not isinstance(node, _BY_ENTRIES) or node.shape != (n, n):
            continue
        parts = [_before_broadcast(each) for each in node.args]
        unknowns = [each for each in parts if each.variables() and each.size > 1]
        for known in (each for each in parts if _is_multiple(each, data)):
            across = {(n,), (1, n)} if known.shape == (n, 1) else {(n, 1)}
            if unknowns and all(each.shape in across for each in unknowns):
                raise InputError(
                    f"{type(program.problem).__name__} combines {words} of shape {known.shape} "
                    f"with values of shape {unknowns[0].shape}. That gives a {n} × {n} table, in "
                    f"which each row is paired with the {words} of all the rows. Give both the "
                    f"shape ({n},), as m.{symbol} and m.f have. If you mean the table, use "
                    "np.tile."
                )


def _before_broadcast(part: cp.Expression) -> cp.Expression:
    """CVXPY repeats a row or a column with an atom, or as a product with ones."""
    if isinstance(part, BroadcastTo):
        return part.args[0]
    if type(part) is cp.MulExpression and part.args[0].shape[1:] == (1,):
        for ones, repeated in (part.args, part.args[::-1]):
            if isinstance(ones, cp.Constant) and (dense(ones.value) == 1).all():
                return repeated
    return part


def _is_multiple(part: cp.Expression, data: Floats) -> bool:
    if part.size != len(data) or part.variables() or part.value is None:
        return False
    values, k = np.ravel(dense(part.value)), np.abs(data).argmax()
    return bool(values[k] and data[k]) and np.allclose(values / values[k], data / data[k])


def _numbers(part: cp.Expression | cp.Constraint) -> list[np.ndarray]:
    return [entries(each.value) for each in part.constants() if each.size <= _LARGEST_SCANNED]

"""A dual is derived for a problem that is continuous, real and convex by the DCP rules."""

from collections.abc import Callable, Mapping

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.cvxpy_internals import Leaf
from convexsvm.duality.statement import named, require_continuous
from convexsvm.duality.trees import addends, children, nodes
from convexsvm.errors import InputError

_LONGEST = 70  # characters of CVXPY's text for a part


def require_derivable(
    problem: cp.Problem,
    constraints: Mapping[str, cp.Constraint],
    text: Callable[[cp.Expression], str] | None = None,
) -> None:
    """Raise an `InputError` that names the part at fault, in CVXPY's words or else in `text`'s."""
    require_continuous(problem)
    parts = {"The objective": problem.objective}
    parts |= {f"The constraint {name!r}": each for name, each in constraints.items()}
    for words, part in parts.items():
        for leaf in (*part.variables(), *part.parameters(), *part.constants()):
            if leaf.is_complex():
                name = "a constant" if isinstance(leaf, cp.Constant) else leaf.name()
                raise InputError(
                    f"{words} has complex numbers, in {name}. Write the problem in terms of the "
                    "real and the imaginary parts."
                )
        if not part.is_dcp():
            fault = _fault(part, text or _text)
            raise InputError(
                f"{words} is not convex by CVXPY's DCP rules (disciplined convex programming): "
                f"{fault}."
            )


def require_finite(constant: cp.Expression) -> None:
    """The dual objective has each constant times a multiplier, which infinity would spoil."""
    if constant.parameters():
        return
    value = constant.value
    if not np.isfinite(value.data if sparse.issparse(value) else value).all():
        raise InputError(
            f"The problem has an infinity or a NaN, in the constant {_text(constant)}. Only a "
            "whole side of an inequality may be infinite."
        )


def _fault(part: cp.Objective | cp.Constraint, text: Callable[[cp.Expression], str]) -> str:
    if isinstance(part, cp.Objective):
        sense = "minimises" if isinstance(part, cp.Minimize) else "maximises"
        part = next(each for each in map(type(part), addends(part.expr)) if not each.is_dcp())
        if part.expr.is_dcp():
            return f"it {sense} {text(part.expr)}, which is {part.expr.curvature.lower()}"
    if (culprit := _smallest_non_dcp(part)) is not None:
        return f"they cannot tell whether {text(culprit)} is convex or concave{_advice(culprit)}"
    curved = [each for each in part.args if not each.is_affine()]
    return " and ".join(f"{text(each)} is {each.curvature.lower()}" for each in curved) + (
        ", but an inequality must have the shape convex ≤ concave, and an equality or a cone must "
        "be affine"
    )


def _advice(culprit: cp.Expression) -> str:
    """The atom to write, where this looks like a convex function that the rules cannot follow."""
    first, last = culprit.args[0], culprit.args[-1]
    if isinstance(culprit, cp.QuadForm) and first.is_affine():
        return ". If the matrix is semidefinite, put it in cp.psd_wrap"
    if isinstance(culprit, cp.MulExpression) and named(first).keys() == named(last).keys():
        return ". Write cp.sum_squares(x) for x @ x, and cp.square(x) for the square of each entry"
    if isinstance(culprit, cp.log) and any(isinstance(each, cp.exp) for each in nodes([first])):
        return ". Write cp.logistic(z) for log(1 + exp(z)), and cp.log_sum_exp(z) for log Σ exp(zⱼ)"
    return ""


def _smallest_non_dcp(part: object) -> cp.Expression | None:
    for child in children(part):
        if not isinstance(child, Leaf) and (culprit := _smallest_non_dcp(child)) is not None:
            return culprit
    return part if isinstance(part, cp.Expression) and not part.is_dcp() else None


def _text(expression: cp.Expression) -> str:
    text = " ".join(str(expression).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 4]} ..."

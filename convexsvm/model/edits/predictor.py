"""The predictor that is in the variables of a solved program, which has no model to vouch for it.

The program may rest on a mere factor of K. So the predictor's values, on the kernel itself, are
held against the program's.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.gram import GramFeatures
from convexsvm.features.predictor import Predictor
from convexsvm.model.edits.expansion import RowsInW, expand
from convexsvm.model.edits.intercept import slopes, without_shift
from convexsvm.model.solutions.stated import ColumnPredictors
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, folded, largest
from convexsvm.solvers.external.solver import Reader

if TYPE_CHECKING:
    from convexsvm.model.lowering.kernel import KernelLowering
    from convexsvm.model.program import AnyProgram


class EditedPredictor(NamedTuple):
    """What the solution of a program takes from its problem. With k outputs, w and b have k too.

    `value_error` is how far f may be from the program's own values, relative to them, and
    `objective_error` what that is worth.
    """

    predictor: Predictor
    w: Floats | None
    b: float | Floats
    alpha: Floats | None = None
    half_width: float | None = None
    remarks: tuple[str, ...] = ()
    value_error: float = 0.0
    objective_error: float = 0.0


class _Stated(NamedTuple):
    """One output of a program: its w, as a vector of the features, and its b.

    `values` are the program's own w·φ(xᵢ), `sizes` those of the terms in them, and `slopes` the
    objective's slope in each. `unknown` is the worth of what the program's features have lost.
    """

    w: Floats
    b: float
    values: Floats
    sizes: Floats
    slopes: Floats
    unknown: float = 0.0


def kernel_predictor(
    lowering: "KernelLowering", reader: Reader, program: "AnyProgram", rows: RowsInW
) -> EditedPredictor:
    if program.is_primal:
        space = _space_of_primal(lowering)
        stated = _of_primal(lowering, program, space, rows)
    else:
        form = lowering.model.with_data(centre=False, shared=None).held_form()
        space, stated = form.space, [_of_dual(lowering, reader, program, form)]
    outputs = [_checked(lowering, space, each) for each in stated]
    if program.is_primal and program.variables["w"].ndim > 1:
        return _side_by_side(outputs)
    alpha = None
    with suppress(KeyError, ValueError):  # a user's primal need have no constraint for α
        alpha = lowering.model.alpha_of(reader.point().beta)
    predictor = outputs[0]._replace(alpha=alpha, half_width=half_width_in(lowering, program))
    return lowering.task.completed(predictor, program)


def _checked(lowering: "KernelLowering", space: Features, stated: _Stated) -> EditedPredictor:
    n, w, b = len(stated.values), stated.w, stated.b
    values, errors = (each[:n] for each in space.values(w))
    misses, sizes = np.abs(values - stated.values) + errors, np.abs(values + b)
    sizes = np.maximum(sizes, lowering.target_size or max(float(np.median(sizes)), abs(b)) or 1.0)
    return EditedPredictor(
        space.predictor(lowering.problem.columns, w, b),
        space.explicit_weights(w),
        b,
        value_error=largest(np.maximum(misses, ROUNDOFF * stated.sizes[:n]) / sizes),
        objective_error=float(np.abs(stated.slopes) @ misses) + stated.unknown,
    )


def _side_by_side(outputs: list[EditedPredictor]) -> EditedPredictor:
    columns = [each.w for each in outputs if each.w is not None]
    return EditedPredictor(
        ColumnPredictors.of([each.predictor for each in outputs]),
        np.column_stack(columns) if columns else None,
        np.array([each.b for each in outputs]),
        value_error=max(each.value_error for each in outputs),
        objective_error=sum(each.objective_error for each in outputs),
    )


def _space_of_primal(lowering: "KernelLowering") -> Features:
    """The training rows, and with a factor of K any further points that it has."""
    stated = lowering.problem.stated_features
    kind = ExplicitFeatures.of_kernel if stated.is_explicit else GramFeatures
    return kind(lowering.kernel, stated.all_points, 1, centre=False)


def _of_primal(
    lowering: "KernelLowering", primal: "AnyProgram", space: Features, rows: RowsInW
) -> list[_Stated]:
    features, factor = lowering.problem.features, lowering.problem.stated_features.factor
    if factor is not None:
        features = factor.matrix
    columns = np.reshape(primal.variables["w"].value, (features.shape[1], -1)).T
    intercepts = np.broadcast_to(np.ravel(lowering.intercept_in(primal).value), len(columns))
    outputs = []
    for stated_w, b, own_rows in zip(
        columns, intercepts, rows.by_output(len(columns)), strict=True
    ):
        w, gradient, unknown = stated_w.copy(), np.zeros(features.shape[0]), 0.0
        if not space.is_explicit:
            w, gradient, unknown = expand(features, stated_w, own_rows)
        elif not lowering.kernel.keeps_inputs:
            unknown = own_rows.worth_of_rounding(stated_w, lowering.kernel.rounding)
        sizes = space.sizes(np.abs(w))
        outputs.append(_Stated(w, float(b), features @ stated_w, sizes, gradient, unknown))
    return outputs


def _of_dual(lowering: "KernelLowering", reader: Reader, dual: "AnyProgram", form: Form) -> _Stated:
    point, space = reader.point(), form.space
    if point.w is None:
        w, sizes = space.combine(point.beta).value, space.sizes(space.combined_size(point.beta))
    else:
        w = space.from_stated(reader.features, point.w)
        sizes = space.sizes(np.abs(w))
    if (np.abs(space.values(w).value) <= 8 * ROUNDOFF * sizes).all():
        w = np.zeros_like(w)  # it is only the last bits of α
    b = float(point.b.sum()) - _shift_of_intercept(lowering, dual, form)
    gradient = form.factor * folded(point.beta, space.copies)
    return _Stated(w, b, reader.values(point), sizes, gradient)


def _shift_of_intercept(lowering: "KernelLowering", dual: "AnyProgram", form: Form) -> float:
    """What the edits have added to the multiplier that stands for b."""
    if not len(form.sums):
        return 0.0
    names = ("alpha",) if form.space.copies == 1 else ("alpha_plus", "alpha_minus")
    variables, sides = [dual.variables[name] for name in names], lowering.model.sides
    in_alpha = slopes(dual.cvxpy, dual.added.values(), variables)
    in_beta = [each._replace(gradient=sides * each.gradient) for each in in_alpha]
    shift, others = without_shift(form, in_beta)
    lowering.task.check_term_slopes(dual, [each.gradient for each in others if each.is_term])
    return float(shift / form.factor)


def half_width_in(lowering: "KernelLowering", program: "AnyProgram") -> float | None:
    """That of the margin or the tube, for the values that the program's variables have."""
    if len(lowering.model.bare_form.sums) < 2:  # the problem fixes it
        return lowering.task.half_width(np.zeros(0))
    width = program.variables.get("rho", program.variables.get("epsilon"))
    return None if width is None or width.value is None else float(width.value)

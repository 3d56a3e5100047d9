"""From plain arrays to the solution of a statement, whichever solver found them."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.features.base import Features
from convexsvm.model.solutions.base import sample_of
from convexsvm.model.solutions.kernel import ON_BOUNDARY
from convexsvm.model.solutions.stated import (
    ColumnPredictors,
    EditedSolution,
    MulticlassSolution,
    StatedSolution,
)
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.rationals import floats, fraction, nearest
from convexsvm.solvers.results import Provenance

if TYPE_CHECKING:
    from convexsvm.model.kernel_problem import KernelProblem
    from convexsvm.model.problem import AnyProblem

_TINY = 1e-300


def stated_solution(
    problem: "KernelProblem[Any, Any]",
    space: Features,
    w: Numbers,
    b: Numbers,
    *,
    objective: float,
    certificate: Certificate,
    provenance: Provenance,
    variables: Mapping[str, Floats],
    multipliers: Mapping[str, Floats],
    beta: Floats | None = None,
    alpha: Floats | None = None,
    values: Floats | None = None,
    road: str | None = None,
    remarks: tuple[str, ...] = (),
    is_edited: bool = False,
) -> StatedSolution:
    """The solution whose k outputs are `space.values(w[:, j]) + b[j]`.

    Parameters
    ----------
    space : Features
        The N points: the training rows, and then any others at which the statement evaluates f.
    w : array of shape (p, k) or (N, k)
        A vector of the `space` in each column.
    b : array of shape (k,)
        Zeros if there is no intercept. It goes with the `space`, whose origin may have been moved.
    beta : array of shape (N, k), optional
        The weight of each point in w = Φᵀβ + ..., from which α and the support follow.
    alpha : array of shape (n,), optional
        α itself, where the statement has a constraint whose multiplier that is.
    values : array of shape (N, k), optional
        The decision values, if they are at hand.
    """
    n, columns = problem.n_samples, [np.ascontiguousarray(each) for each in w.T]
    targets = getattr(problem, "y", getattr(problem, "t", None))
    is_multiclass = targets is not None and targets.ndim == 2

    def as_outputs(array: Any) -> Any:
        """Without the axis of the outputs, if there is only one."""
        return array if is_multiclass else array[..., 0]

    pairs = list(zip(columns, b, strict=True))
    predictors = [space.predictor(problem.columns, *pair) for pair in pairs]
    intercepts = [fraction(level) - Fraction(space.offset(each)) for each, level in pairs]
    weights = [space.explicit_weights(each) for each in columns]
    exact_w = None if weights[0] is None else as_outputs(np.column_stack(weights))  # type: ignore[arg-type]
    if values is None:
        values = floats(np.column_stack([space.values(each).value + at for each, at in pairs]))
    if alpha is None and beta is not None:
        alpha = as_outputs(problem.signs[:, None] * beta[:n]) + 0.0
    intercept = np.array([nearest(each) for each in intercepts])
    fields: dict[str, Any] = {
        "objective": objective,
        "w": None if exact_w is None else floats(exact_w),
        "b": intercept if is_multiclass else float(intercept[0]),
        "certificate": certificate,
        "provenance": provenance,
        "predictor": ColumnPredictors.of(predictors) if is_multiclass else predictors[0],
        "sample": sample_of(problem, as_outputs(values[:n])),
        "unrounded": {"w": exact_w, "b": np.array(intercepts) if is_multiclass else intercepts[0]},
        "remarks": remarks,
        "road": road,
        "variables": variables,
        "multipliers": multipliers,
        "alpha": alpha,
    }
    return solution_with(problem, fields, is_edited=is_edited)


def solution_with(
    problem: "AnyProblem", fields: dict[str, Any], *, is_edited: bool
) -> StatedSolution:
    """The solution of the class that suits these `fields`, with what turns f into predictions."""
    values = fields["sample"].values
    fields = fields | predicted_classes(problem, np.ravel(fields["b"]), values)
    fields["title"] = f"{problem!r}, edited" if is_edited else repr(problem)
    fields["kernel"] = getattr(problem, "kernel", fields["predictor"].kernel)
    if values.ndim > 1:
        return problem.finished(MulticlassSolution(**fields))
    return problem.finished(EditedSolution(**fields) if is_edited else StatedSolution(**fields))


def predicted_classes(problem: object, b: Floats, values: Floats) -> dict[str, Any]:
    """The `classes` and the `threshold` of a solution with these intercepts and decision values."""
    if hasattr(problem, "y") or hasattr(problem, "t"):
        return {"classes": getattr(problem, "classes", None), "threshold": 0.0}
    # A point on the boundary is inside, though rounding may have moved it.
    size = max(largest(b), largest(values))
    return {"classes": np.array([-1, 1]), "threshold": -ON_BOUNDARY * size or -_TINY}

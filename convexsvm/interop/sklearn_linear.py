"""The problems that scikit-learn's linear models answer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.formulations.lasso import Lasso
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.interop.pairwise import Part, class_positions
from convexsvm.numerics.arrays import Floats, Matrix, dense
from convexsvm.numerics.validation import as_matrix, as_weights

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def linear_svc_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    from sklearn.utils.class_weight import compute_class_weight

    if model.penalty != "l2" or model.multi_class != "ovr":
        raise InputError("A LinearSVC can be audited with penalty='l2' and multi_class='ovr' only.")
    classes, coefficients = model.classes_, dense(model.coef_)
    row_classes = class_positions(y, classes, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    by_class = compute_class_weight(
        model.class_weight, classes=classes, y=classes[row_classes], sample_weight=weights
    )
    kind = SoftMargin if model.loss == "hinge" else SquaredHinge
    note = f"LinearSVC minimises the {model.loss.replace('_', ' ')} loss"
    if model.fit_intercept:
        constant = np.full((X.shape[0], 1), float(model.intercept_scaling))
        X = sparse.hstack([X, constant]) if sparse.issparse(X) else np.hstack([X, constant])
        coefficients = np.column_stack([coefficients, model.intercept_ / model.intercept_scaling])
        note += ", and penalises its intercept as the weight of one more, constant feature"

    binary = len(classes) == 2
    for position, w in zip([1] if binary else range(len(classes)), coefficients, strict=True):
        inside = row_classes == position
        # One against the rest, LIBLINEAR weighs only the one.
        shares = by_class[row_classes] if binary else np.where(inside, by_class[position], 1)
        problem = kind(X, inside, model.C, sample_weight=weights * shares, intercept=False)
        notes = (f"{note}. It is judged against that problem.",)
        yield Part(classes.tolist()[position], problem, {"w": w}, None, notes)


def regression_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    for target, t, ridge, options, answer in _fits(model, X, y, sample_weight):
        yield Part(target, LeastSquares(X, t, ridge=ridge, **options), answer)


def lasso_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    """scikit-learn divides the squared error by 2n."""
    for target, t, alpha, options, answer in _fits(model, X, y, sample_weight):
        penalty = 2 * alpha * float(options["sample_weight"].sum())
        problem = Lasso(X, t, penalty, **options) if alpha else LeastSquares(X, t, **options)
        yield Part(target, problem, answer, None, ("The penalty is 2n times the model's alpha.",))


def _fits(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[tuple[int, Floats, float, dict[str, Any], dict[str, Any]]]:
    """For each target: its number, its values, the model's alpha, options, and the answer."""
    if model.positive:
        raise InputError("With positive=True the model solves a constrained problem, not this one.")
    coefficients = np.atleast_2d(model.coef_)
    weights = row_weights(sample_weight, X.shape[0])
    options = {"sample_weight": weights, "intercept": bool(model.fit_intercept)}
    intercepts = np.broadcast_to(model.intercept_, len(coefficients))
    for target, (t, alpha) in enumerate(each_target(model, y, len(coefficients))):
        yield target, t, alpha, options, {"w": coefficients[target], "b": intercepts[target]}


def row_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    return as_weights(
        np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight, rows
    )


def each_target(
    model: "BaseEstimator", y: ArrayLike | None, count: int
) -> Iterator[tuple[Floats, float]]:
    """Its values, and the model's alpha for it."""
    targets = dense(as_matrix(y, "y"))
    if targets.shape[1] != count:
        raise InputError(
            f"y has {targets.shape[1]} column(s), but the model has {count} target(s)."
        )
    alphas = np.broadcast_to(getattr(model, "alpha", 0.0), count).tolist()
    return zip(targets.T, alphas, strict=True)

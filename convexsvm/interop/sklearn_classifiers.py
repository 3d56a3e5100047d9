"""The problems that scikit-learn's linear classifiers answer."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.interop.liblinear_parts import classifier_parts
from convexsvm.interop.linear_problems import LinearObjective
from convexsvm.interop.pairwise import Part, class_positions
from convexsvm.interop.sklearn_linear import regression_parts
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense
from convexsvm.numerics.validation import as_weights

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def linear_svc_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    objective = LinearObjective(model.loss, model.C, model.fit_intercept, model.intercept_scaling)
    w, b = _coefficients(model)
    if model.multi_class == "crammer_singer":  # which ignores the loss and the penalty
        objective = replace(objective, loss="crammer_singer")
        if len(b) == 1:  # f₁ − f₀ is kept, and their sum is 0
            w, b = w * [-0.5, 0.5], b * [-0.5, 0.5]
    elif model.penalty == "l1":
        objective = replace(objective, l1_ratio=1.0)
    return classifier_parts(objective, X, model.classes_, *_rows(model, X, y, sample_weight), w, b)


def logistic_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    """For LogisticRegression and LogisticRegressionCV."""
    if not getattr(model, "refit", True):
        raise InputError(
            "With refit=False the coefficients are averaged over the folds, so they are not the "
            "solution of any single problem. Fit it with refit=True."
        )
    classes, (w, b) = model.classes_, _coefficients(model)
    row_classes, weights, by_class = _rows(model, X, y, sample_weight)
    objective, is_search = _logistic_objective(model, 0), hasattr(model, "C_")
    # Up to scikit-learn 1.7, `multi_class` could ask for either scheme.
    scheme = getattr(model, "multi_class", "auto")
    if scheme == "multinomial" and len(b) == 1:
        # f₁ is kept, and f₀ is its negative. In f₁ − f₀ the term ½‖w‖² has half its weight.
        share = (1 + objective.l1_ratio) / 2
        objective = replace(objective, C=objective.C / share, l1_ratio=objective.l1_ratio / share)
        w, b = 2 * w, 2 * b
    elif len(b) > 1 and scheme != "ovr" and model.solver != "liblinear":
        objective = replace(objective, loss="softmax")
    elif len(b) > 1 and (model.solver != "liblinear" or is_search):
        for k, label in enumerate(classes.tolist()):
            inside, shares = row_classes == k, by_class[row_classes]
            if model.class_weight == "balanced" and not is_search:
                shares = weights.sum() / (2 * np.bincount(inside, weights)[inside.astype(int)])
            objective = _logistic_objective(model, k)
            yield objective.part(label, X, inside, weights * shares, w[:, k], b[k])
        return
    yield from classifier_parts(objective, X, classes, row_classes, weights, by_class, w, b)


def _logistic_objective(model: "BaseEstimator", column: int) -> LinearObjective:
    """Up to scikit-learn 1.7 `penalty` names it, and from 1.8 `l1_ratio` and C may."""
    if hasattr(model, "C_"):
        # The last fit of a search is not given intercept_scaling.
        C, ratio, bias = np.ravel(model.C_)[column], np.ravel(model.l1_ratio_)[column], 1.0
    else:
        C, ratio, bias = model.C, model.l1_ratio, model.intercept_scaling
    penalty = getattr(model, "penalty", "elasticnet")
    return LinearObjective(
        "logistic",
        C=np.inf if penalty is None else float(C),
        intercept=model.fit_intercept,
        bias=bias if model.solver == "liblinear" else None,
        l1_ratio={"l1": 1.0, "l2": 0.0}.get(penalty, float(ratio or 0)),
    )


def ridge_classifier_parts(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> Iterator[Part]:
    """Ridge regression on ±1 for each class. Here "balanced" counts rows, and not their weights."""
    from sklearn.utils.class_weight import compute_sample_weight

    row_classes, labels = class_positions(y, model.classes_, X.shape[0]), model.classes_.tolist()
    weights = as_weights(sample_weight, X.shape[0])
    weights = weights * compute_sample_weight(model.class_weight, model.classes_[row_classes])
    columns = [1] if len(labels) == 2 else range(len(labels))
    targets = np.where(row_classes[:, None] == columns, 1.0, -1.0)
    for k, part in zip(columns, regression_parts(model, X, targets, weights), strict=True):
        yield part._replace(key=labels[k])


def _coefficients(model: "BaseEstimator") -> tuple[Floats, Floats]:
    """w and b, with a column for each f."""
    w = np.asarray(dense(model.coef_), float).T
    return w, np.broadcast_to(model.intercept_, w.shape[1]).astype(float)


def _rows(
    model: "BaseEstimator", X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> tuple[Indices, Floats, Floats]:
    """The position of each row's class, each row's weight, and each class's."""
    from sklearn.utils.class_weight import compute_class_weight

    classes = model.classes_
    row_classes = class_positions(y, classes, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    by_class = compute_class_weight(
        model.class_weight, classes=classes, y=classes[row_classes], sample_weight=weights
    )
    return row_classes, weights, by_class

"""The problems that a fitted scikit-learn model answers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.arrays import Floats, Indices, Matrix, dense
from convexsvm.data import Columns, as_matrix, as_weights
from convexsvm.errors import InputError
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.interop.pairwise import PairwiseModel, Part, class_positions, named_kernel
from convexsvm.interop.support_rows import find_rows
from convexsvm.kernels.supplied import Precomputed

TRANSFORMED_OTHERWISE = (
    "A step such as TargetEncoder or a randomised PCA gives other rows in fit than in transform. "
    "With one of those, audit the last step on the rows that it was fitted on."
)
_KNOWN = "a fitted SVC, LinearSVC, LinearRegression or Ridge, or the path of a LIBSVM model file"


def sklearn_parts(model: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Part]:
    from sklearn import linear_model, pipeline, svm  # slow to import

    model = getattr(model, "best_estimator_", model)
    if isinstance(model, pipeline.Pipeline):
        _require_fitted(model[-1])
        X = _transformed(model, X, y, sample_weight) if len(model) > 1 else X
        return sklearn_parts(model[-1], X, y, sample_weight)

    readers = {
        svm.SVC: _svc_parts,
        svm.LinearSVC: _linear_svc_parts,
        linear_model.LinearRegression: _regression_parts,
        linear_model.Ridge: _regression_parts,
    }
    for kind, reader in readers.items():
        if isinstance(model, kind):
            _require_fitted(model)
            names = tuple(getattr(model, "feature_names_in_", ())) or None
            if not callable(getattr(model, "kernel", None)):
                X = Columns(model.n_features_in_, names).read(X, "X", "the model's X")
            return reader(model, X, y, sample_weight)
    raise InputError(f"audit takes {_KNOWN}. This is a {type(model).__name__}.")


def _transformed(pipeline: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """The rows that the last step was fitted on, which only an SVC gives a way to check."""
    from sklearn.base import clone

    steps, last = pipeline[:-1], pipeline[-1]
    rows = steps.transform(X)
    if not getattr(last, "support_vectors_", np.zeros(0)).size or sample_weight is not None:
        return rows
    if rows.shape[0] != last.shape_fit_[0] or _holds_vectors(last, as_matrix(rows), last.support_):
        return rows
    again = clone(steps).fit_transform(X, y)
    if _holds_vectors(last, as_matrix(again), last.support_):
        return again
    try:
        vectors = as_matrix(last.support_vectors_)
        find_rows(vectors, 0 * last.support_, as_matrix(rows), np.zeros(rows.shape[0], np.intp))
    except InputError as error:
        raise InputError(f"{error} {TRANSFORMED_OTHERWISE}") from None
    return rows


def _holds_vectors(model: Any, X: Matrix, rows: Indices) -> bool:
    """Whether these rows are the model's support vectors, but for a transformer's rounding."""
    vectors = as_matrix(model.support_vectors_, allow_empty=True)
    if vectors.shape[1] != X.shape[1]:
        return False
    differences = abs(X[rows] - vectors).sum(axis=0)
    return bool((differences <= 1e-11 * abs(vectors).sum(axis=0)).all())


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.") from None


def _svc_parts(model: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Part]:
    if callable(model.kernel):
        X, kernel = as_matrix(model.kernel(X, X)), named_kernel("precomputed", 0, 0, 0)
    else:
        kernel = named_kernel(model.kernel, model.degree, model.gamma, model.coef0)
    if X.shape[0] != model.shape_fit_[0]:
        raise InputError(
            f"X has {X.shape[0]} rows, but the model was fitted on {model.shape_fit_[0]}. "
            "Give the data that it was fitted on."
        )
    # A binary SVC has its signs turned, so that the second class is the positive one.
    turn = -1 if len(model.classes_) == 2 else 1
    coefficients, rho = turn * dense(model.dual_coef_), -turn * model.intercept_
    pairs = PairwiseModel(model.classes_, model.n_support_, coefficients, rho, kernel.fitted(X))
    row_classes = class_positions(y, model.classes_, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    if not np.bincount(row_classes, weights).all():
        raise InputError("sample_weight is 0 on a whole class. Fit again without those rows.")
    support, notes = _support_rows(model, pairs, X, row_classes, weights)
    weights = weights * model.class_weight_[row_classes]
    for part in pairs.parts(X, row_classes, support, model.C, weights):
        yield part._replace(notes=notes)


def _support_rows(
    model: Any, pairs: PairwiseModel, X: Matrix, row_classes: Indices, weights: Floats
) -> tuple[Indices, tuple[str, ...]]:
    """`support_` counts only the rows of positive weight."""
    counted, listed = np.flatnonzero(weights), model.support_
    if isinstance(pairs.kernel, Precomputed):
        # Here the model does predict from the columns that it lists.
        shifted = listed.max(initial=0) >= len(counted) or (counted[listed] != listed).any()
        note = (
            "With a precomputed or callable kernel, rows of weight 0 make scikit-learn read the "
            "wrong columns of the Gram matrix. Drop those rows, and their columns, and fit again."
        )
        return listed, (note,) * bool(shifted)

    if listed.max(initial=0) < len(counted):
        rows = counted[listed]
        if np.array_equal(row_classes[rows], pairs.vector_classes) and _holds_vectors(
            model, X, rows
        ):
            return rows, ()
    note = (
        "The support vectors are not where support_ says. Either the rows are in another order, or "
        "the model was fitted with another sample_weight, which it does not store."
    )
    vectors = as_matrix(model.support_vectors_, allow_empty=True)
    return find_rows(vectors, pairs.vector_classes, X, row_classes), (note,)


def _linear_svc_parts(model: Any, X: Matrix, y: Any, sample_weight: Any) -> Iterator[Part]:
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


def _regression_parts(model: Any, X: Matrix, y: Any, sample_weight: Any) -> Iterator[Part]:
    if model.positive:
        raise InputError("With positive=True the model solves a constrained problem, not this one.")
    targets, coefficients = dense(as_matrix(y, "y")), np.atleast_2d(model.coef_)
    count = len(coefficients)
    if targets.shape[1] != count:
        raise InputError(
            f"y has {targets.shape[1]} column(s), but the model has {count} target(s)."
        )
    if np.isscalar(sample_weight):
        sample_weight = np.full(X.shape[0], sample_weight)
    ridges = np.broadcast_to(getattr(model, "alpha", 0.0), count).tolist()
    for target, b in enumerate(np.broadcast_to(model.intercept_, count)):
        problem = LeastSquares(
            X,
            targets[:, target],
            ridge=ridges[target],
            sample_weight=sample_weight,
            intercept=bool(model.fit_intercept),
        )
        yield Part(target, problem, {"w": coefficients[target], "b": b})

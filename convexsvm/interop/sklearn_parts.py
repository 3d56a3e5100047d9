"""The problems that a fitted scikit-learn model answers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.interop.pairwise import Part
from convexsvm.interop.single import EPSILON_SVR, NU_SVR, ONE_CLASS
from convexsvm.interop.sklearn_kernels import (
    holds_vectors,
    kernel_ridge_parts,
    single_parts,
    svc_parts,
)
from convexsvm.interop.sklearn_linear import lasso_parts, linear_svc_parts, regression_parts
from convexsvm.interop.support_rows import find_rows
from convexsvm.numerics.arrays import Matrix
from convexsvm.numerics.validation import Columns, as_matrix

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

TRANSFORMED_OTHERWISE = (
    "A step such as TargetEncoder or a randomised PCA gives other rows in fit than in transform. "
    "With one of those, audit the last step on the rows that it was fitted on."
)


def sklearn_parts(
    model: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Iterator[Part]:
    """One part for each pair of classes, each class against the rest, or each target."""
    from sklearn import kernel_ridge, linear_model, pipeline, svm  # slow to import

    model = getattr(model, "best_estimator_", model)
    if isinstance(model, pipeline.Pipeline):
        _require_fitted(model[-1])
        X = _transformed(model, X, y, sample_weight) if len(model) > 1 else X
        return sklearn_parts(model[-1], X, y, sample_weight)

    readers: dict[type[BaseEstimator], Callable[..., Iterator[Part]]] = {
        svm.SVC: svc_parts,
        svm.NuSVC: svc_parts,
        svm.LinearSVC: linear_svc_parts,
        svm.SVR: partial(single_parts, EPSILON_SVR),
        svm.NuSVR: partial(single_parts, NU_SVR),
        svm.OneClassSVM: partial(single_parts, ONE_CLASS),
        kernel_ridge.KernelRidge: kernel_ridge_parts,
        linear_model.LinearRegression: regression_parts,
        linear_model.Ridge: regression_parts,
        linear_model.Lasso: lasso_parts,
    }
    for kind, reader in readers.items():
        if isinstance(model, kind) and not isinstance(model, linear_model.MultiTaskLasso):
            _require_fitted(model)
            names = tuple(getattr(model, "feature_names_in_", ())) or None
            if not callable(getattr(model, "kernel", None)):
                X = Columns(model.n_features_in_, names).read(X, "X", "the model's X")
            return reader(model, X, y, sample_weight)
    if hasattr(type(model), "certificate_"):
        raise InputError(f"{type(model).__name__} certifies its own fit. See its certificate_.")
    raise InputError(
        f"audit takes the path of a LIBSVM model file, or a fitted "
        f"{', '.join(kind.__name__ for kind in readers)}. This is a {type(model).__name__}."
    )


def _transformed(
    pipeline: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> ArrayLike | Matrix:
    """The rows that the last step was fitted on, which only support vectors give a way to check."""
    from sklearn.base import clone

    steps, last = pipeline[:-1], pipeline[-1]
    rows = steps.transform(X)
    if not getattr(last, "support_vectors_", np.zeros(0)).size or sample_weight is not None:
        return rows
    if rows.shape[0] != last.shape_fit_[0] or holds_vectors(last, as_matrix(rows), last.support_):
        return rows
    again = clone(steps).fit_transform(X, y)
    if holds_vectors(last, as_matrix(again), last.support_):
        return again
    try:
        vectors = as_matrix(last.support_vectors_)
        find_rows(
            vectors, np.zeros_like(last.support_), as_matrix(rows), np.zeros(rows.shape[0], np.intp)
        )
    except InputError as error:
        raise InputError(f"{error} {TRANSFORMED_OTHERWISE}") from None
    return rows


def _require_fitted(model: "BaseEstimator") -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.") from None

"""The problems that a fitted scikit-learn model answers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.interop.pairwise import Part, class_positions
from convexsvm.interop.single import EPSILON_SVR, NU_SVR, ONE_CLASS
from convexsvm.interop.sklearn_classifiers import (
    linear_svc_parts,
    logistic_parts,
    ridge_classifier_parts,
)
from convexsvm.interop.sklearn_kernels import (
    holds_vectors,
    kernel_ridge_parts,
    single_parts,
    svc_parts,
)
from convexsvm.interop.sklearn_linear import elastic_net_parts, linear_svr_parts, regression_parts
from convexsvm.interop.support_rows import find_rows
from convexsvm.numerics.arrays import Matrix, dense
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.validation import as_matrix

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
    from sklearn import linear_model, multiclass, pipeline  # slow to import

    if hasattr(model, "best_estimator_"):
        return sklearn_parts(model.best_estimator_, X, y, sample_weight)
    if hasattr(model, "cv") and hasattr(model, "refit") and hasattr(model, "estimator"):
        raise InputError(f"This {type(model).__name__} has no best model. Fit it with refit=True.")
    if isinstance(model, pipeline.Pipeline):
        _require_fitted(model[-1])
        X = _transformed(model, X, y, sample_weight) if len(model) > 1 else X
        return sklearn_parts(model[-1], X, y, sample_weight)
    if isinstance(model, multiclass.OneVsRestClassifier):
        _require_fitted(model)
        return _one_against_the_rest(model, X, y, sample_weight)

    for kind, reader in _readers().items():
        if isinstance(model, kind) and not isinstance(model, linear_model.MultiTaskElasticNet):
            _require_fitted(model)
            names = tuple(getattr(model, "feature_names_in_", ())) or None
            if not callable(getattr(model, "kernel", None)):
                X = Columns(model.n_features_in_, names).read(X, "X", "the model's X")
            return reader(model, X, y, sample_weight)
    if hasattr(type(model), "certificate_"):
        raise InputError(f"{type(model).__name__} certifies its own fit. See its certificate_.")
    raise InputError(_refusal(model))


def _readers() -> dict["type[BaseEstimator]", Callable[..., Iterator[Part]]]:
    from sklearn import kernel_ridge, linear_model, svm

    return {
        svm.SVC: svc_parts,
        svm.NuSVC: svc_parts,
        svm.LinearSVC: linear_svc_parts,
        svm.SVR: partial(single_parts, EPSILON_SVR),
        svm.NuSVR: partial(single_parts, NU_SVR),
        svm.LinearSVR: linear_svr_parts,
        svm.OneClassSVM: partial(single_parts, ONE_CLASS),
        kernel_ridge.KernelRidge: kernel_ridge_parts,
        linear_model.LogisticRegression: logistic_parts,
        linear_model.LogisticRegressionCV: logistic_parts,
        linear_model.LinearRegression: regression_parts,
        linear_model.Ridge: regression_parts,
        linear_model.RidgeCV: regression_parts,
        linear_model.RidgeClassifier: ridge_classifier_parts,
        linear_model.RidgeClassifierCV: ridge_classifier_parts,
        linear_model.Lasso: elastic_net_parts,
        linear_model.LassoCV: elastic_net_parts,
        linear_model.LassoLars: elastic_net_parts,
        linear_model.LassoLarsCV: elastic_net_parts,
        linear_model.ElasticNet: elastic_net_parts,
        linear_model.ElasticNetCV: elastic_net_parts,
    }


def _refusal(model: object) -> str:
    """What can be audited, and the call that verifies this model's coefficients instead."""
    shape = np.shape(getattr(model, "coef_", 0))
    w, b = "model.coef_", "model.intercept_"
    if len(shape) == 2:
        w = "model.coef_[0]" if shape[0] == 1 else "model.coef_.T"
    if np.shape(getattr(model, "intercept_", 0)) == (1,):
        b = "model.intercept_[0]"
    return (
        "audit takes a model of LIBSVM, a model file of LIBLINEAR, or a fitted "
        f"{', '.join(kind.__name__ for kind in _readers())}. This is a {type(model).__name__}. "
        "State the problem that it solves, from the catalogue or with cs.formulation, and call\n"
        f"  problem.verify(w={w}, b={b})"
    )


def _one_against_the_rest(
    model: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Iterator[Part]:
    """Each estimator was fitted to a column of 0 and 1. A row may have several labels."""
    labels, count = model.classes_.tolist(), len(model.estimators_)
    if len(labels) < 2:
        raise InputError("The model has only one class.")
    if model.multilabel_:
        columns = dense(as_matrix(y, "y"))
        if columns.shape[1] != count:
            raise InputError(f"y has {columns.shape[1]} column(s), but the model has {count}.")
    else:
        positions = class_positions(y, model.classes_, np.shape(X)[0])
        columns = positions[:, None] == np.arange(len(labels))
    # Of two classes, only the second has an estimator.
    for label, column, each in zip(
        labels[-count:], columns.T[-count:], model.estimators_, strict=True
    ):
        if column.any() and not column.all():  # or else it is a constant, and solves nothing
            for part in sklearn_parts(each, X, column.astype(int), sample_weight):
                yield part._replace(key=label)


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

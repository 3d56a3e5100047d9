"""The problems that scikit-learn's kernel models answer."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.radial import Laplacian
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.interop.pairwise import PairwiseModel, Part, class_positions, named_kernel
from convexsvm.interop.single import among_equal_rows, read_targets, single_part
from convexsvm.interop.sklearn_linear import each_target, row_weights
from convexsvm.interop.support_rows import find_rows
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense
from convexsvm.numerics.validation import as_matrix, as_weights

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def holds_vectors(model: "BaseEstimator", X: Matrix, rows: Indices) -> bool:
    """Whether these rows are the model's support vectors, but for a transformer's rounding."""
    vectors = as_matrix(model.support_vectors_, allow_empty=True)
    if vectors.shape[1] != X.shape[1]:
        return False
    differences = abs(X[rows] - vectors).sum(axis=0)
    return bool((differences <= 1e-11 * abs(vectors).sum(axis=0)).all())


def _with_kernel(model: "BaseEstimator", X: ArrayLike | Matrix) -> tuple[Matrix, Kernel]:
    """X as the problem takes it, and the kernel. A callable one becomes its Gram matrix."""
    kernel: Kernel
    if callable(model.kernel):
        X, kernel = as_matrix(model.kernel(X, X)), Precomputed()
    else:
        kernel = named_kernel(model.kernel, model.degree, model.gamma, model.coef0)
    _require_rows(X, model.shape_fit_[0])
    return X, kernel.fitted(X)


def _require_rows(X: Matrix, rows: int) -> None:
    if X.shape[0] != rows:
        raise InputError(
            f"X has {X.shape[0]} rows, but the model was fitted on {rows}. "
            "Give the data that it was fitted on."
        )


def svc_parts(
    model: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Iterator[Part]:
    X, kernel = _with_kernel(model, X)
    # A binary SVC has its signs turned, so that the second class is the positive one.
    sign = -1 if len(model.classes_) == 2 else 1
    coefficients, rho = sign * dense(model.dual_coef_), -sign * model.intercept_
    pairs = PairwiseModel(model.classes_, model.n_support_, coefficients, rho, kernel)
    row_classes = class_positions(y, model.classes_, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    if not np.bincount(row_classes, weights).all():
        raise InputError("sample_weight is 0 on a whole class. Fit again without those rows.")
    support, notes = _support_rows(model, kernel, pairs.vector_classes, X, row_classes, weights)
    parameter = {"nu": model.nu} if "nu" in model.get_params() else {"C": model.C}
    if "C" in parameter:  # LIBSVM's ν-SVM ignores them
        weights = weights * model.class_weight_[row_classes]
    for part in pairs.parts(X, row_classes, support, weights, **parameter):
        yield part._replace(notes=notes)


def single_parts(
    kind: str,
    model: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Iterator[Part]:
    X, kernel = _with_kernel(model, X)
    t, weights = read_targets(kind, y, X.shape[0]), as_weights(sample_weight, X.shape[0])
    one_class = np.zeros(len(t), np.intp)
    support, notes = _support_rows(
        model, kernel, np.zeros_like(model.support_), X, one_class, weights
    )
    alpha = np.bincount(support, dense(model.dual_coef_).ravel(), len(t)).astype(float)
    if notes and not isinstance(kernel, Precomputed):
        alpha = among_equal_rows(alpha, X, t, weights)
    own = {
        name: each for name, each in model.get_params().items() if name in ("C", "nu", "epsilon")
    }
    b = float(model.intercept_[0])
    part = single_part(kind, X, t, alpha, b, **own, kernel=kernel, sample_weight=weights)
    yield part._replace(notes=notes)


def _ridge_kernel(model: "BaseEstimator", X: Matrix) -> tuple[Matrix, Kernel]:
    """Ours, whose default γ is 1/d. Where we have none like it, scikit-learn's Gram matrix."""
    from sklearn.metrics import pairwise_kernels

    gamma = "auto" if model.gamma is None else model.gamma
    with suppress(InputError):  # which another name raises, and so does a degree such as 2.5
        if model.kernel == "laplacian":
            return X, Laplacian(gamma)
        return X, named_kernel(model.kernel, model.degree, gamma, model.coef0)
    if callable(model.kernel):
        options = model.kernel_params or {}
    else:
        options = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    try:
        # The χ² kernels take no array that is read-only.
        gram = pairwise_kernels(X.copy(), metric=model.kernel, filter_params=True, **options)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model's kernel fails on X: {error} Give the data that it was fitted on."
        ) from error
    return gram, Precomputed()


def kernel_ridge_parts(
    model: "BaseEstimator",
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Iterator[Part]:
    X = as_matrix(X)
    _require_rows(X, model.X_fit_.shape[0])
    X, kernel = _ridge_kernel(model, X)
    coefficients = np.reshape(model.dual_coef_, (X.shape[0], -1)).T
    weights = row_weights(sample_weight, X.shape[0])
    for target, (t, ridge) in enumerate(each_target(model, y, len(coefficients))):
        problem = KernelRidge(X, t, ridge, kernel=kernel, sample_weight=weights, intercept=False)
        yield Part(target, problem, {"alpha": coefficients[target]})


def _support_rows(
    model: "BaseEstimator",
    kernel: Kernel,
    vector_classes: Indices,
    X: Matrix,
    row_classes: Indices,
    weights: Floats,
) -> tuple[Indices, tuple[str, ...]]:
    """The row of each support vector, and notes. `support_` skips the rows of weight 0."""
    counted, listed = np.flatnonzero(weights), model.support_
    if isinstance(kernel, Precomputed):
        # Here the model does predict from the columns that it lists.
        shifted = listed.max(initial=0) >= len(counted) or (counted[listed] != listed).any()
        note = (
            "With a precomputed or callable kernel, rows of weight 0 make scikit-learn read the "
            "wrong columns of the Gram matrix. Drop those rows, and their columns, and fit again."
        )
        return listed, (note,) if shifted else ()

    if listed.max(initial=0) < len(counted):
        rows = counted[listed]
        if np.array_equal(row_classes[rows], vector_classes) and holds_vectors(model, X, rows):
            return rows, ()
    note = (
        "The support vectors are not where support_ says. Either the rows are in another order, or "
        "the model was fitted with another sample_weight, which it does not store."
    )
    vectors = as_matrix(model.support_vectors_, allow_empty=True)
    return find_rows(vectors, vector_classes, X, row_classes), (note,)

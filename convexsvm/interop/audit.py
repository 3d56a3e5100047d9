"""`verify` for another library's fitted model."""

import dataclasses
import os
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.interop.libsvm_model import LibsvmModel, load_libsvm
from convexsvm.interop.libsvm_parts import libsvm_parts
from convexsvm.interop.sklearn_parts import TRANSFORMED_OTHERWISE, sklearn_parts
from convexsvm.interop.weight_evidence import is_far_off, suggests_weights
from convexsvm.numerics.arrays import Matrix
from convexsvm.verification.report import VERIFY_TOL, JointVerification, Verification

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_SAMPLE_WEIGHTS = Phrase(
    "a sample_weight, give that: it is not stored", "weights on its rows, use convexsvm.audit"
)
_SAMPLE_OR_CLASS_WEIGHTS = Phrase(
    "a sample_weight or class_weight, give that: it is not stored",
    "class weights, give --class-weight: it is not stored",
)


def audit(
    model: "BaseEstimator | LibsvmModel | str | os.PathLike[str]",
    X: ArrayLike | Matrix,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: Mapping[Any, float | Fraction] | str | None = None,
    tol: float = VERIFY_TOL,
    rigorous: bool = False,
) -> Verification | JointVerification:
    """Verify a model against the problem that it was meant to solve, on the data of its fit.

    The model's coefficients are put into this library's conventions, and bound the optimum from
    both sides, as in a problem's `verify`.

    Parameters
    ----------
    model : scikit-learn estimator, path, or what `load_libsvm` returns
        A fitted `SVC`, `NuSVC`, `LinearSVC`, `SVR`, `NuSVR`, `OneClassSVM`, `KernelRidge`,
        `LinearRegression`, `Ridge` or `Lasso`, alone or at the end of a `Pipeline`, or a LIBSVM
        model file.
    X : array, data frame or sparse matrix of shape (n, d)
        The points that it was fitted on. With a precomputed kernel, their (n, n) Gram matrix.
    y : array of shape (n,) or (n, n_targets), optional
        Their labels or targets. A one-class model needs none.
    sample_weight : array of shape (n,), optional
        The weights of the fit, which no model stores.
    C, nu, epsilon : float, optional
        For a model file, which does not store them. By default they are read off its coefficients.
    class_weight : dict or "balanced", optional
        For a model file of the type c_svc: the factor on C for each label.
    tol : float
        The tolerance of the verdict.
    rigorous : bool
        Whether to evaluate the data in ball arithmetic, which makes the bounds a proof.

    Returns
    -------
    Verification or JointVerification
        The second if there are several pairs of classes or several targets, with a verification
        for each in its `parts`.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> cs.audit(SVC(kernel="linear").fit(X, y), X, y).optimal
    True
    """
    model = load_libsvm(model) if isinstance(model, str | os.PathLike) else model
    given = {"C": C, "nu": nu, "epsilon": epsilon, "class_weight": class_weight}
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(model, LibsvmModel):
        parts = libsvm_parts(model, X, y, sample_weight, given)
    elif given:
        raise InputError(f"{next(iter(given))} is for a model file. This model has its own.")
    else:
        parts = sklearn_parts(model, X, y, sample_weight)

    verified = [
        (part, part.problem.verify(**part.answer, tol=tol, rigorous=rigorous)) for part in parts
    ]
    lacks_weights = sample_weight is None and suggests_weights(model, X, y, verified)
    is_c_svc = isinstance(model, LibsvmModel) and model.kind == "c_svc"
    weights = _SAMPLE_OR_CLASS_WEIGHTS if is_c_svc else _SAMPLE_WEIGHTS
    is_pipeline = hasattr(model, "steps")

    results = {}
    for part, result in verified:
        notes = list(part.notes)
        if lacks_weights and is_far_off(result):
            notes.append(Message("If the model was fitted with ", weights, "."))
        if is_pipeline and not result.optimal and "alpha" not in part.answer:
            notes.append(TRANSFORMED_OTHERWISE)
        notes += result.notes
        results[part.key] = dataclasses.replace(result, rows=part.rows, notes=tuple(notes))
    return JointVerification.of(results) if len(results) > 1 else next(iter(results.values()))

"""`verify` for another library's fitted model."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.interop.liblinear_model import LiblinearModel, is_liblinear, parse_liblinear
from convexsvm.interop.liblinear_parts import liblinear_parts
from convexsvm.interop.libsvm_memory import from_memory, is_in_memory, known_parameters
from convexsvm.interop.libsvm_model import LibsvmModel, parse_libsvm
from convexsvm.interop.libsvm_parts import libsvm_parts
from convexsvm.interop.pairwise import Part
from convexsvm.interop.reading.files import reading
from convexsvm.interop.sklearn_parts import TRANSFORMED_OTHERWISE, sklearn_parts
from convexsvm.interop.weight_evidence import Verified, is_far_closer, is_far_off, suggests_weights
from convexsvm.numerics.arrays import Indices, Matrix
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.validation import row_names
from convexsvm.verification.joint import JointVerification
from convexsvm.verification.report import VERIFY_TOL, Slip, Verification
from convexsvm.verification.slip_texts import OUT_OF_STEPS, stopped_early

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_SAMPLE_WEIGHTS = Phrase(
    "a sample_weight, give that too, since the model does not store it",
    "weights on its rows, use convexsvm.audit",
)
_SAMPLE_OR_CLASS_WEIGHTS = Phrase(
    "a sample_weight or class_weight, give that too, since the model does not store it",
    "class weights, give --class-weight too, since the model does not store it",
)
_CLASS_WEIGHTS = Phrase(
    "class weights, give class_weight too, since the model does not store it",
    _SAMPLE_OR_CLASS_WEIGHTS.command,
)
_SHARE_LEFT = 0.01  # of the fall in the objective from w = 0, after a solver has stopped


def audit(
    model: "BaseEstimator | LibsvmModel | LiblinearModel | str | os.PathLike[str]",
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
    model : scikit-learn estimator, LIBSVM model, or path
        A fitted `SVC`, `NuSVC`, `LinearSVC`, `SVR`, `NuSVR`, `LinearSVR`, `OneClassSVM`,
        `KernelRidge`, `LogisticRegression`, `LinearRegression`, `Ridge`, `RidgeClassifier`,
        `Lasso`, `LassoLars` or `ElasticNet`, or the `...CV` of one. It may be inside a `Pipeline`,
        a search or a `OneVsRestClassifier`. Or the path of a LIBSVM or LIBLINEAR model file, or
        what `load_libsvm` or LIBSVM's own `svm_train` returns.
    X : array, data frame or sparse matrix of shape (n, d)
        The points that it was fitted on. With a precomputed kernel, their (n, n) Gram matrix.
    y : array of shape (n,) or (n, n_targets), optional
        Their labels or targets. A one-class model needs none.
    sample_weight : array of shape (n,), optional
        The weights of the fit, which no model stores.
    C, nu, epsilon : float, optional
        For a model file, which does not store them. By default they are read off LIBSVM's
        coefficients, and for LIBLINEAR they are its defaults.
    class_weight : dict or "balanced", optional
        For a classifier of LIBSVM or LIBLINEAR that has a C: the factor on it for each label.
    tol : float
        The tolerance of the verdict.
    rigorous : bool
        Whether to compute in high precision with guaranteed error bounds, which makes the bounds a
        proof. This is not available for a logistic loss.

    Returns
    -------
    Verification or JointVerification
        A `JointVerification` if there are several pairs of classes or several targets, with a
        verification for each in its `parts`.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> cs.audit(SVC(kernel="linear").fit(X, y), X, y).optimal
    True
    """
    given = {"C": C, "nu": nu, "epsilon": epsilon, "class_weight": class_weight}
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    elif is_in_memory(model):
        given = known_parameters(model, class_weight is not None) | given
        model = from_memory(model)

    def verify(parts: Iterable[Part]) -> Verified:
        return [
            (part, part.problem.verify(**part.answer, tol=tol, rigorous=rigorous)) for part in parts
        ]

    if isinstance(model, LiblinearModel):
        verified = verify(liblinear_parts(model, X, y, sample_weight, given))
        if model.may_have_free_bias and not _are_optimal(verified):
            free = verify(liblinear_parts(model, X, y, sample_weight, given, has_free_bias=True))
            verified = free if _are_optimal(free) or is_far_closer(free, verified) else verified
        # w alone shows nothing of the weights, and there is no model to fit again.
        lacks_weights = model.labels is not None and class_weight is None
    else:
        if isinstance(model, LibsvmModel):
            verified = verify(libsvm_parts(model, X, y, sample_weight, given))
        elif given:
            raise InputError(
                f"{next(iter(given))} is for a model file only. This model stores its own "
                "parameters, so leave it out."
            )
        else:
            verified = verify(sklearn_parts(model, X, y, sample_weight))
        lacks_weights = sample_weight is None and suggests_weights(model, X, y, verified)
    is_pipeline = hasattr(model, "steps")

    results = {}
    for part, result in verified:
        notes = list(part.notes)
        if lacks_weights and is_far_off(result):
            notes.append(Message("If the model was fitted with ", _unstored_weights(model), "."))
        if is_pipeline and not result.optimal and "alpha" not in part.answer:
            notes.append(TRANSFORMED_OTHERWISE)
        notes += result.notes
        diagnosis = Deferred(partial(_slips_of_model, part, result, _ran_out_of_steps(model)))
        sample = result.sample and result.sample._replace(row_names=_row_names(X, part.rows))
        results[part.key] = dataclasses.replace(
            result, rows=part.rows, notes=tuple(notes), sample=sample, diagnosis=diagnosis
        )
    return JointVerification.of(results) if len(results) > 1 else next(iter(results.values()))


def _ran_out_of_steps(model: Any) -> bool:
    """Whether a scikit-learn model says that its solver reached `max_iter`."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    limit, steps = getattr(last, "max_iter", None), getattr(last, "n_iter_", None)
    return bool(limit is not None and steps is not None and 0 < limit <= np.max(steps))


def _slips_of_model(part: Part, result: Verification, ran_out_of_steps: bool) -> tuple[Slip, ...]:
    """A real solver has worked on this answer, so less evidence shows that it stopped early."""
    if result.optimal or result.slips:
        return result.slips
    if ran_out_of_steps:
        return (OUT_OF_STEPS,)
    if part.answer.get("w") is None or result.verdict != "suboptimal":
        return ()
    # Solvers for w start from 0, and stop once they gain little beside what they gained at first.
    start = part.problem.verify(w=0 * np.asarray(part.answer["w"]))
    is_near = result.upper - result.lower <= _SHARE_LEFT * (start.upper - result.lower)
    return (stopped_early("w"),) if is_near else ()


def _row_names(X: object, rows: Indices | None) -> Any:
    """What the table of a part that has these rows of X is indexed by."""
    names = row_names(X)
    if rows is None:
        return names
    return rows if names is None else names[rows]


def _are_optimal(verified: Verified) -> bool:
    return all(result.optimal for _, result in verified)


def _unstored_weights(model: object) -> Phrase:
    if isinstance(model, LiblinearModel):
        return _CLASS_WEIGHTS
    is_c_svc = isinstance(model, LibsvmModel) and model.kind == "c_svc"
    return _SAMPLE_OR_CLASS_WEIGHTS if is_c_svc else _SAMPLE_WEIGHTS


def load_model(path: str | os.PathLike[str]) -> LibsvmModel | LiblinearModel:
    """A model file of either library."""
    with reading(Path(path)) as text:
        return parse_liblinear(text) if is_liblinear(text) else parse_libsvm(text)

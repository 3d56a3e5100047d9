"""`verify` for another library's fitted model."""

import dataclasses
import os
from typing import Any

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.interop.libsvm_model import LibsvmModel, load_libsvm
from convexsvm.interop.libsvm_parts import libsvm_parts
from convexsvm.interop.sklearn_parts import TRANSFORMED_OTHERWISE, sklearn_parts
from convexsvm.interop.weight_evidence import is_far_off, suggests_weights
from convexsvm.verification.report import VERIFY_TOL, JointVerification, Verification

_SAMPLE_WEIGHTS = Phrase(
    "a sample_weight, give that: it is not stored", "weights on its rows, use convexsvm.audit"
)
_SAMPLE_OR_CLASS_WEIGHTS = Phrase(
    "a sample_weight or class_weight, give that: it is not stored",
    "class weights, give --class-weight: it is not stored",
)


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: Any = None,
    tol: float = VERIFY_TOL,
    rigorous: bool = False,
) -> Verification | JointVerification:
    """Verify a model against the problem that it was meant to solve, on the data of its fit.

    `model` is a fitted `SVC`, `NuSVC`, `LinearSVC`, `SVR`, `NuSVR`, `OneClassSVM`, `KernelRidge`,
    `LinearRegression`, `Ridge` or `Lasso`, alone or at the end of a `Pipeline`, or the path of a
    LIBSVM model file. No model stores its `sample_weight`. A file stores none of `C`, `nu`,
    `epsilon` and `class_weight`, which are read off its coefficients unless given.

    With several classes or targets the result has one verification for each in its `parts`.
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

    judged = [
        (part, part.problem.verify(**part.answer, tol=tol, rigorous=rigorous)) for part in parts
    ]
    hint: tuple[str, ...] = ()
    if sample_weight is None and suggests_weights(model, X, y, judged):
        is_c_svc = getattr(model, "kind", "") == "c_svc"
        weights = _SAMPLE_OR_CLASS_WEIGHTS if is_c_svc else _SAMPLE_WEIGHTS
        hint = (Message("If the model was fitted with ", weights, "."),)

    results = {}
    for (key, _, answer, rows, notes), result in judged:
        notes += hint * is_far_off(result)
        if not result.optimal and hasattr(model, "steps") and "alpha" not in answer:
            notes += (TRANSFORMED_OTHERWISE,)
        results[key] = dataclasses.replace(result, rows=rows, notes=notes + result.notes)
    return JointVerification.of(results) if len(results) > 1 else next(iter(results.values()))

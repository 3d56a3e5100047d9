"""LIBLINEAR's model files: a header of keys and values, the line w, and a line for each feature."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from convexsvm.errors import InputError
from convexsvm.interop.libsvm_model import Lines, header_field, split_header
from convexsvm.interop.linear_problems import Loss
from convexsvm.numerics.arrays import Floats

# Each solver_type's loss, and the share of ‖w‖₁ in its penalty. The dual solvers have the objective
# of the primal ones.
_SOLVERS: dict[str, tuple[Loss | Literal["one_class"], float]] = {
    "L2R_LR": ("logistic", 0),
    "L2R_LR_DUAL": ("logistic", 0),
    "L1R_LR": ("logistic", 1),
    "L2R_L1LOSS_SVC_DUAL": ("hinge", 0),
    "L2R_L2LOSS_SVC": ("squared_hinge", 0),
    "L2R_L2LOSS_SVC_DUAL": ("squared_hinge", 0),
    "L1R_L2LOSS_SVC": ("squared_hinge", 1),
    "MCSVM_CS": ("crammer_singer", 0),
    "L2R_L1LOSS_SVR_DUAL": ("epsilon_insensitive", 0),
    "L2R_L2LOSS_SVR": ("squared_epsilon_insensitive", 0),
    "L2R_L2LOSS_SVR_DUAL": ("squared_epsilon_insensitive", 0),
    "ONECLASS_SVM": ("one_class", 0),
}
_WITHOUT_LABELS = ("epsilon_insensitive", "squared_epsilon_insensitive", "one_class")


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    """A model file. Its first feature has the index 1.

    Attributes
    ----------
    solver : str
        Its solver_type.
    labels : array of shape (k,), or None
        The classes, in the order of the columns of w. A single column is positive for the first.
    w : array of shape (features, 1) or (features, k)
        With a `bias`, it has one more row.
    bias : float or None
        The value of the constant feature that -B adds.
    rho : float
        The threshold of a one-class model.
    """

    solver: str
    labels: NDArray[Any] | None
    w: Floats
    bias: float | None
    rho: float

    @property
    def loss(self) -> Loss | Literal["one_class"]:
        return _SOLVERS[self.solver][0]

    @property
    def l1_ratio(self) -> float:
        return _SOLVERS[self.solver][1]

    @property
    def may_have_free_bias(self) -> bool:
        """Whether -R may have taken the penalty off the bias. The file does not say."""
        is_primal = not self.solver.endswith("_DUAL") and self.loss != "crammer_singer"
        return is_primal and self.bias == 1


def is_liblinear(text: str) -> bool:
    return re.search(r"^[ \t]*solver_type\s", text, re.MULTILINE) is not None


def parse_liblinear(text: str) -> LiblinearModel:
    header, rows = split_header(text, "w")
    solver = " ".join(header.get("solver_type", []))
    if solver not in _SOLVERS:
        raise InputError(f"The solver_type {solver!r:.40} is none of {', '.join(_SOLVERS)}.")
    if rows is None:
        raise InputError('This LIBLINEAR model lacks the line "w". Was the file cut short?')
    loss, classes = _SOLVERS[solver][0], int(header_field(header, "nr_class", int)[0])
    if classes < 2:
        raise InputError("The model has only one class.")
    labels = None if loss in _WITHOUT_LABELS else header_field(header, "label", int, classes)
    if labels is not None and len(set(labels)) < classes:
        raise InputError('The line "label" names a class twice.')
    bias = float(header_field(header, "bias", float)[0])
    features = int(header_field(header, "nr_feature", int)[0])
    expected = features + 1 if bias >= 0 else features
    if len(rows) != expected or features < 0:
        raise InputError(
            f"It has {len(rows)} lines of weights, but nr_feature and bias call for {expected}. "
            "Was the file cut short?"
        )
    has_one_column = labels is None or (classes == 2 and loss != "crammer_singer")
    w = _weights(rows, 1 if has_one_column else classes)
    rho = float(header_field(header, "rho", float)[0]) if loss == "one_class" else 0.0
    return LiblinearModel(solver, labels, w, bias if bias >= 0 else None, rho)


def _weights(rows: Lines, columns: int) -> Floats:
    weights = []
    for number, words in rows:
        try:
            weights.append([float(word) for word in words])
            if len(words) != columns or not np.isfinite(weights[-1]).all():
                raise ValueError
        except ValueError:
            raise InputError(
                f"Line {number} needs {columns} finite weight(s), and nothing else."
            ) from None
    return np.reshape(weights, (len(rows), columns))

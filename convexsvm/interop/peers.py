"""The scikit-learn model that solves exactly a given problem, with LIBSVM or LIBLINEAR."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.features.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.features.kernels.radial import RBF
from convexsvm.features.sizes import has_explicit_features
from convexsvm.formulations.crammer_singer import CrammerSinger
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.formulations.logistic import Logistic
from convexsvm.formulations.nu_svm import NuSVM
from convexsvm.formulations.nu_svr import NuSVR
from convexsvm.formulations.one_class import OneClass
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.interop.sklearn_parts import sklearn_parts
from convexsvm.model.arguments import numeric_arguments
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.problem import AnyProblem
from convexsvm.numerics.arrays import Floats, Indices, Matrix

_LIBSVM: dict[type, str] = {
    HardMargin: "SVC",
    SoftMargin: "SVC",
    NuSVM: "NuSVC",
    EpsilonSVR: "SVR",
    NuSVR: "NuSVR",
    OneClass: "OneClassSVM",
}
_LIBLINEAR: dict[type, tuple[str, dict[str, str]]] = {
    SoftMargin: ("LinearSVC", {"loss": "hinge"}),
    SquaredHinge: ("LinearSVC", {"loss": "squared_hinge"}),
    CrammerSinger: ("LinearSVC", {"multi_class": "crammer_singer"}),
    Logistic: ("LogisticRegression", {"solver": "liblinear"}),
    EpsilonSVR: ("LinearSVR", {"loss": "epsilon_insensitive"}),
}
_KERNELS: dict[type, str] = {Linear: "linear", Polynomial: "poly", RBF: "rbf", Sigmoid: "sigmoid"}


class Peer(NamedTuple):
    """An unfitted model, and its data: the `rows` of positive weight, out of `size`."""

    model: Any
    X: Matrix
    y: Floats | Indices | None
    weights: Floats
    rows: Indices
    size: int

    def fit(self) -> None:
        self.model.fit(self.X, self.y, sample_weight=self.weights)

    def answer(self) -> dict[str, Any]:
        """The arguments for `verify`."""
        found, alpha = next(sklearn_parts(self.model, *self[1:4])).answer, np.zeros(self.size)
        if "alpha" not in found:
            return found
        alpha[self.rows] = found["alpha"]
        return {"alpha": alpha, "b": found["b"]}

    @property
    def has_converged(self) -> bool:
        if hasattr(self.model, "fit_status_"):
            return not self.model.fit_status_
        return bool(np.max(self.model.n_iter_) < self.model.max_iter)


def libsvm_peer(problem: AnyProblem, **options: object) -> Peer:
    """A kernel that LIBSVM lacks is given to it as a Gram matrix."""
    if type(problem) not in _LIBSVM or not isinstance(problem, KernelProblem):
        raise InputError(f"LIBSVM has no {type(problem).__name__}.")
    if not problem.intercept:
        raise InputError("LIBSVM always has an intercept.")
    kernel, rows = problem.kernel, np.flatnonzero(problem.weights)
    options |= (
        {"C": np.inf}
        if isinstance(problem, HardMargin)
        else numeric_arguments(problem.constructor_arguments)
    )
    if type(kernel) in _KERNELS:
        X, options = problem.X[rows], options | vars(kernel) | {"kernel": _KERNELS[type(kernel)]}
    else:
        X, options = problem.gram[np.ix_(rows, rows)], options | {"kernel": "precomputed"}
    return _peer(problem, _LIBSVM[type(problem)], options, X, rows)


def liblinear_peer(problem: AnyProblem, **options: object) -> Peer:
    is_known = type(problem) in _LIBLINEAR
    if not (is_known and isinstance(problem, KernelProblem) and np.isfinite(problem.C)):
        raise InputError(
            "LIBLINEAR solves the soft margin, the squared hinge, Crammer-Singer, logistic "
            "regression and ε-SVR only."
        )
    if isinstance(problem, Logistic) and len(problem.classes) > 2:
        raise InputError(
            "LIBLINEAR has no softmax. It trains one classifier for each class against the rest."
        )
    if not has_explicit_features(problem.kernel, problem.X):
        raise InputError("LIBLINEAR needs explicit features.")
    if problem.intercept:
        raise InputError("LIBLINEAR penalises the intercept, so it needs intercept=False.")
    (name, own), rows = _LIBLINEAR[type(problem)], np.flatnonzero(problem.weights)
    options |= numeric_arguments(problem.constructor_arguments) | {
        **own,
        "fit_intercept": False,
        "random_state": 0,
    }
    return _peer(problem, name, options, problem.features[rows], rows)


def _peer(
    problem: AnyProblem, name: str, options: dict[str, object], X: Matrix, rows: Indices
) -> Peer:
    from sklearn import linear_model, svm  # slow to import

    if not isinstance(X, np.ndarray):  # both take 32-bit indices only
        X = sparse.csr_array(
            (X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape
        )
    y = problem.labels.positions if isinstance(problem, Multiclass) else problem.lowering().targets
    data = X, None if y is None else y[rows], problem.weights[rows]
    kind = getattr(svm, name, None) or getattr(linear_model, name)
    return Peer(kind(**options), *data, rows, problem.n_samples)

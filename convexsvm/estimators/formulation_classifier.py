"""Any formulation with labels as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from convexsvm.estimators.classifier import KernelClassifier
from convexsvm.estimators.formulated import OPTIONS, FormulationEstimator
from convexsvm.formulations.logistic import Logistic
from convexsvm.model.signatures import Signature, signature_of
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.numerics.arrays import Floats, MatrixLike

_FOR_BINARY_PROBLEMS = {"multiclass": "ovo", "decision_function_shape": "ovr", "break_ties": False}


class FormulationClassifier(FormulationEstimator, KernelClassifier):
    """A binary or a multiclass formulation as a scikit-learn classifier, for any k classes.

    `formulation.estimator(**parameters)` makes one. A binary formulation is solved for each pair of
    classes, and a multiclass one for all at once.

    Parameters
    ----------
    formulation : class
        A function under `@cs.formulation`, or a class of problems such as `Logistic`.
    **parameters
        The formulation's own parameters, and those of `SVMClassifier` except C. The default kernel
        is "linear". If the formulation has a `gamma` of its own, the kernel's is `kernel_gamma`,
        and likewise for `degree` and `coef0`.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
    kernel_ : Kernel
    coef_ : ndarray of shape (n_outputs, d)
    intercept_ : ndarray of shape (n_outputs,)
        Two classes have one output. More have one for each problem, or for each class.
    solutions_ : tuple of Solution
    certificate_ : Certificate

    Examples
    --------
    >>> model = cs.Logistic.estimator(C=10, kernel="rbf")
    >>> model
    FormulationClassifier(Logistic, C=10, kernel='rbf')
    >>> model.fit([[0], [1], [2]], ["a", "b", "c"]).predict([[0.9]]).tolist()
    ['b']
    """

    _kinds = ("binary", "multiclass")
    _options: ClassVar[Mapping[str, object]] = {
        **OPTIONS,
        "class_weight": None,
        **_FOR_BINARY_PROBLEMS,
    }

    _unlisted_options = ("class_weight",)

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **arguments: Any
    ) -> Self:
        """Solve and certify each problem, or raise the error that says why that could not be done.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The training points. With a precomputed kernel, their Gram matrix of shape (n, n).
        y : array-like of shape (n,)
            The labels, of two or more classes.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.
        **arguments
            Further arguments of the formulation, such as an array with an entry for each row.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, self._own_arguments(arguments))

    def _has_probabilities(self) -> bool:
        """A pipeline or a search asks this before there is a solution."""
        if self.__sklearn_is_fitted__():
            return len(self.solutions_) == 1 and hasattr(self.solutions_[0], "predict_proba")
        return isinstance(self.formulation, type) and issubclass(self.formulation, Logistic)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: MatrixLike) -> Floats:
        """The probability of each class at each point, if the formulation has probabilities.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points.

        Returns
        -------
        ndarray of shape (m, k)
        """
        points = self._inputs(self._new_points(X), 0)
        probabilities: Floats = self.solutions_[0].predict_proba(points)
        return probabilities

    @property
    def _takes_all_classes(self) -> bool:
        return signature_of(self.formulation).kind == "multiclass"

    def _applicable_options(self, signature: Signature) -> dict[str, object]:
        options = super()._applicable_options(signature)
        if not is_ours(self.formulation):  # only a call can show whether it reads any weights
            del options["class_weight"]
        if signature.kind == "binary":
            return options
        return {name: each for name, each in options.items() if name not in _FOR_BINARY_PROBLEMS}

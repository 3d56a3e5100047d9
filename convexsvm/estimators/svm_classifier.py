"""The soft margin as a scikit-learn classifier, for any number of classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.estimators.base import EditFunction
from convexsvm.estimators.classifier import KernelClassifier
from convexsvm.estimators.kernel_machine import KernelLike
from convexsvm.estimators.multiclass import Coefficients, Subproblem
from convexsvm.estimators.side_by_side import JointFit, fit_side_by_side
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Indices, Matrix, MatrixLike
from convexsvm.numerics.labels import ClassWeight


class SVMClassifier(KernelClassifier):
    """Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0, as `SVC` does.

    It is a scikit-learn classifier for any number k of classes, and certifies each SVM of its fit.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. Infinity gives the hard margin.
    kernel : str, Kernel or callable, default="rbf"
        "linear", "rbf", "poly", "sigmoid", "laplacian" or "precomputed", a kernel of this
        library, or a function of two arrays that gives their Gram matrix.
    degree : int, default=3
        The degree of "poly".
    gamma : float, "scale" or "auto", default="scale"
        γ in "rbf", "poly", "sigmoid" and "laplacian". "scale" is 1/(d·var X), and "auto" is 1/d.
    coef0 : float, default=0.0
        The constant in "poly" and "sigmoid".
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    multiclass : {"ovo", "ovr"}, default="ovo"
        One SVM for each pair of classes, or one for each class against the rest.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default=False
        Whether the decision values settle a tie in the votes. Otherwise the first class wins.
    fit_intercept : bool, default=True
        False holds b at 0.
    subject_to : callable, optional
        More constraints on the primal, as a function of its variables, such as
        `lambda v: v["w"] >= 0`. See `Program.subject_to`.
    plus : callable, optional
        A convex term to add to the objective, given in the same way. See `Program.plus`.
    solver : str, default="fast"
        As in `Problem.solve`.
    tol : float, default=1e-9
        The relative duality gap to certify.
    time_limit : float, optional
        Seconds for each solve.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted labels, without any class whose sample weights are all 0.
    class_weight_ : ndarray of shape (k,)
    kernel_ : Kernel
        The kernel of the fit, with γ as a number.
    support_ : ndarray of shape (n_SV,)
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, d)
    n_support_ : ndarray of shape (k,)
    dual_coef_ : ndarray of shape (k − 1, n_SV)
        In `SVC`'s layout. With `multiclass="ovr"` it has a row for each SVM.
    coef_ : ndarray of shape (n_SVMs, d)
    intercept_ : ndarray of shape (n_SVMs,)
    solutions_ : tuple of Solution
        One for each SVM. Pairs come in the order (0, 1), (0, 2), …, (1, 2), …
    certificates_ : tuple of Certificate
    certificate_ : Certificate
        The one with the largest gap.

    Examples
    --------
    >>> X, y = [[0], [1], [3], [4]], ["lean", "lean", "obese", "obese"]
    >>> model = cs.estimators.SVMClassifier(kernel="linear").fit(X, y)
    >>> model.predict([[1.5], [2.5]]).tolist()
    ['lean', 'obese']
    >>> model.support_.tolist(), model.certificate_.optimal
    ([1, 2], True)
    """

    _joint: JointFit | None = None
    _has_one_problem_for_all = False

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        fit_intercept: bool = True,
        subject_to: EditFunction | None = None,
        plus: EditFunction | None = None,
        solver: str = "fast",
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.multiclass = multiclass
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.fit_intercept = fit_intercept
        self.subject_to = subject_to
        self.plus = plus
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve and certify each SVM, or raise the error that says why that could not be done.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The training points. With a precomputed kernel, their Gram matrix of shape (n, n).
        y : array-like of shape (n,)
            The labels, of two or more classes.
        sample_weight : array-like of shape (n,), optional
            The weight sᵢ ≥ 0 of each row.

        Returns
        -------
        self
        """
        self._joint = None
        return self._fit(X, y, sample_weight, {})

    def _solution(
        self,
        X: Matrix,
        targets: ArrayLike | None,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> Solution:
        assert targets is not None
        return self._solve(self._problem(X, targets, weights))

    def _problem(self, X: Matrix, labels: ArrayLike, weights: Floats | None) -> SoftMargin:
        options = {"kernel": self.kernel_, "intercept": self.fit_intercept}
        return SoftMargin(X, labels, self.C, sample_weight=weights, **options)  # type: ignore[arg-type]

    # Where the SVMs are solved side by side, the fit has no solutions until they are read.

    @cached_property
    def solutions_(self) -> tuple[Any, ...]:  # type: ignore[override]
        """The solution of each SVM."""
        if self._joint is None:
            raise AttributeError("There are no solutions_ before a fit.")
        return self._joint.solutions.value

    @property
    def intercept_(self) -> Floats:
        """The intercept b of each SVM."""
        if self._joint is None:
            return super().intercept_
        return self._by_output(self._joint.intercepts)

    def __sklearn_is_fitted__(self) -> bool:
        return self._joint is not None or super().__sklearn_is_fitted__()

    def _solve_parts(
        self,
        parts: Sequence[Subproblem],
        X: Matrix,
        row_classes: Indices,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> list[Coefficients | None]:
        if self.subject_to is None and self.plus is None and not self._is_precomputed:
            whole = self._problem(X, row_classes == 0, weights)
            settings = self.solver, self.tol, self.time_limit
            if found := fit_side_by_side(whole, parts, row_classes, self.classes_, *settings):
                self._joint, coefficients = found
                return coefficients
        return super()._solve_parts(parts, X, row_classes, weights, arguments)

    def _weights_by_part(self) -> list[Floats]:
        return super()._weights_by_part() if self._joint is None else self._joint.weights

    def _values_by_part(self, points: Matrix) -> list[Floats] | Floats:
        if self._joint is None:
            return super()._values_by_part(points)
        return self._joint.values(points)

"""What the estimators with a kernel share: `SVC`'s parameters for it, and the support vectors."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from convexsvm.errors import InputError
from convexsvm.estimators.base import CertifiedEstimator
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.gamma import scale_gamma
from convexsvm.features.kernels.radial import Laplacian
from convexsvm.features.kernels.supplied import Precomputed, as_kernel
from convexsvm.interop.pairwise import named_kernel
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.arrays import Floats, Indices, Matrix
from convexsvm.numerics.validation import as_matrix
from convexsvm.stored import stored

KernelLike: TypeAlias = str | Kernel | Basis | Callable[[Matrix, Matrix], ArrayLike]

KERNEL_PARAMETERS = ("degree", "gamma", "coef0")
_WITH_GAMMA = ("rbf", "poly", "sigmoid", "laplacian")
_NAMES = ("linear", *_WITH_GAMMA, "precomputed")

NO_VECTORS = np.empty((0, 0))  # as `SVC` has with a precomputed kernel


@stored
class Expansion(NamedTuple):
    """The support vectors of all of a fit's solutions, in `SVC`'s layout."""

    rows: Indices
    vectors: Matrix
    counts: Indices
    coefficients: Floats


class KernelMachine(CertifiedEstimator):
    """An estimator whose f(x) is a sum of kernel values at its support vectors."""

    kernel: KernelLike
    degree: int
    gamma: float | str
    coef0: float
    fit_intercept: bool
    kernel_: Kernel
    _expansion: Expansion | None  # None unless f is a sum over the training rows alone
    _has_repeated_rows = False  # in which case a solution's rows are not those of X

    @property
    def support_(self) -> Indices:
        """The rows whose α is not 0, of shape (n_SV,). A classifier lists them class by class."""
        return self._fitted_expansion.rows

    @property
    def support_vectors_(self) -> Matrix:
        """Those rows of X, of shape (n_SV, d). It is empty with a precomputed kernel."""
        return self._fitted_expansion.vectors

    @property
    def n_support_(self) -> Indices:
        """The number of support vectors, in a classifier for each class."""
        return self._fitted_expansion.counts

    @property
    def dual_coef_(self) -> Floats:
        """The coefficients in f, with a column for each support vector: yα, or in a regressor α."""
        return self._fitted_expansion.coefficients

    @property
    def intercept_(self) -> Floats:
        """The intercept b of each output."""
        return self._by_output([np.asarray(solution.b) for solution in self._solutions])

    @property
    def coef_(self) -> Floats:
        """The weights w, in a row for each output. Only the linear kernel has them."""
        check_is_fitted(self)
        if not self.kernel_.keeps_inputs:
            raise AttributeError("coef_ needs the linear kernel. See solutions_[0].w.")
        return self._by_output(self._weights_by_part()).T

    def _weights_by_part(self) -> list[Floats]:
        return [np.asarray(each.w) for each in self.solutions_]

    def _by_output(self, parts: list[Floats] | Floats) -> Floats:
        """The f, w or b of each solution, in one array whose last axis runs over the outputs."""
        return np.moveaxis(np.asarray(parts), 0, -1)

    @property
    def _fitted_expansion(self) -> Expansion:
        check_is_fitted(self)
        if self._expansion is None:
            raise AttributeError(
                "The decision function of this fit may not be a sum over support vectors. Its "
                "multipliers are in solutions_[0].alpha."
            )
        return self._expansion

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, Precomputed) or (
            isinstance(self.kernel, str) and self.kernel == "precomputed"
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        return tags

    def _keep(self, solution: Solution) -> None:
        """End a fit that has one solution."""
        self._expansion = None
        if isinstance(solution, KernelSolution) and not self._has_repeated_rows:
            rows, coefficients = solution.support, solution.dual_coef[None, :]
            vectors = NO_VECTORS if self._is_precomputed else solution.support_vectors.copy()
            self._expansion = Expansion(rows, vectors, np.array([len(rows)]), coefficients)
        self.solutions_ = (solution,)

    def _name_of(self, option: str) -> str:
        """That of the parameter which has the kernel's degree, gamma or coef0."""
        return option

    def _fitted_kernel(self, X: Matrix, weights: Floats | None) -> Kernel:
        """The kernel with γ as a number, found on all rows and not for each pair of classes."""
        names = [self._name_of(each) for each in KERNEL_PARAMETERS]
        if not isinstance(self.kernel, str):
            self._refuse_unused("kernel", *names)
            return as_kernel(self.kernel).fitted(as_matrix(X))
        if self.kernel not in _NAMES:
            raise InputError(
                f"kernel is {self.kernel!r}. Give one of {', '.join(_NAMES)}, a function of two "
                "arrays, or a kernel such as convexsvm.RBF(0.5)."
            )
        degree, gamma, coef0 = (getattr(self, name) for name in names)
        if self.kernel in _WITH_GAMMA and isinstance(gamma, str) and gamma == "scale":
            gamma = scale_gamma(X if isinstance(X, np.ndarray) else as_matrix(X), weights)
        if self.kernel == "laplacian":
            return Laplacian(gamma).fitted(X)
        return named_kernel(self.kernel, degree, gamma, coef0).fitted(X)

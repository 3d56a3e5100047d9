"""The matrix Φ on which a problem's statements are written."""

from convexsvm.features.gram_factor import GramFactor
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gram import checked_gram
from convexsvm.features.sizes import has_explicit_features
from convexsvm.numerics.arrays import Matrix, frozen
from convexsvm.numerics.limits import require_gram_fits
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import factor_in_time


class StatedFeatures:
    """The kernel's explicit features or else a `factor` of K, computed when first asked for."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self._kernel, self._X = kernel, X
        self._matrix: Matrix | None = None
        self.factor: GramFactor | None = None

    def matrix(self, deadline: Deadline | None = None) -> Matrix:
        if self._matrix is None:
            self._matrix = frozen(self._computed(deadline or Deadline()))
        return self._matrix

    def _computed(self, deadline: Deadline) -> Matrix:
        if has_explicit_features(self._kernel, self._X):
            return self._kernel.checked_features(self._X)
        require_gram_fits(self._X.shape[0])
        gram = checked_gram(self._kernel, self._X).matrix
        self.factor = factor_in_time(GramFactor.of, gram, deadline)
        return self.factor.matrix

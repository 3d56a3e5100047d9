"""Least squares on basis features."""

from typing import TypeAlias

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.duality.notation import Symbols
from convexsvm.errors import InputError
from convexsvm.features.kernels.function_basis import BasisLike
from convexsvm.features.training_set import SharedFeatures
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.model.arguments import rebuild
from convexsvm.model.lowering.least_squares import LeastSquaresLowering
from convexsvm.model.named_data import NamedData
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.model.regressor import RegressorProgram
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.least_squares import LeastSquaresSolution
from convexsvm.model.subclasses.overrides import require_form
from convexsvm.numerics.arrays import Floats, MatrixLike

LeastSquaresProgram: TypeAlias = Program[LeastSquaresSolution]


class LeastSquares(Problem[LeastSquaresSolution, ExactSolution]):
    """Least squares and ridge regression: minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖².

    Where many w fit equally well, the one with the smallest ‖w‖ is returned. Solving gives a
    `LeastSquaresSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    basis : Basis or callable, optional
        The functions φ. The default is the inputs themselves.
    ridge : float, default=0.0
        The penalty λ ≥ 0, which does not apply to b.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> solution = cs.LeastSquares([0, 1, 2, 3], [1, 4, 9, 16], basis=cs.PolynomialBasis(2)).solve()
    >>> solution.w.round(6), round(solution.b, 6)
    (array([2., 1.]), 1.0)
    """

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        *,
        basis: BasisLike = None,
        ridge: float = 0.0,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, intercept)
        self._data = data = LeastSquaresModel.read(
            self.X, self._given_X, t, sample_weight, basis, ridge, self.intercept
        )
        self.t, self.weights, self.basis, self.ridge = data.t, data.weights, data.basis, data.ridge
        weights = None if sample_weight is None else data.given[2]
        self._freeze(t=data.given[1], basis=basis, ridge=self.ridge, sample_weight=weights)

    @property
    def features(self) -> Floats:
        """The design matrix Φ, without the constant column."""
        return self._data.features

    def primal(self) -> LeastSquaresProgram:
        """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖²."""
        data = NamedData(self)
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        errors = data.features @ w + b - data.t
        objective = cp.sum_squares(
            errors if data.s is None else cp.multiply(cp.sqrt(data.s), errors)
        )
        if self.ridge:
            objective += data.parameter("ridge") * cp.sum_squares(w)
        return self.program("Least squares", cp.Minimize(objective))

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """The dual of `as_kernel_ridge()`, which needs a ridge.

        Maximise λ(2 Σ tᵢαᵢ − λ Σ αᵢ²/sᵢ − αᵀKα) subject to Σ αᵢ = 0.

        Parameters
        ----------
        factored : bool, optional
            True writes the quadratic term through the features, and False through the Gram matrix.
            The default is True where the kernel has low rank, as the linear one has.

        Returns
        -------
        Program
        """
        return self.as_kernel_ridge().dual(factored)

    def as_kernel_ridge(self) -> KernelRidge:
        """The same problem as a `KernelRidge`, with k(x, z) = φ(x)·φ(z). It needs a ridge."""
        if not self.ridge:
            raise InputError("The dual of least squares needs a ridge. Use replace(ridge=...).")
        require_form(self, "The dual")
        arguments = {
            name: value for name, value in self.constructor_arguments.items() if name != "basis"
        }
        return rebuild(
            KernelRidge, arguments | {"kernel": self.constructor_arguments["basis"]}, self.columns
        )

    def lowering(self, shared: SharedFeatures | None = None) -> LeastSquaresLowering:
        return LeastSquaresLowering(self, self._data, self.as_kernel_ridge)

    def _settings(self) -> list[str]:
        settings = [] if self._data.is_linear else [repr(self.basis)]
        if self.ridge:
            settings.append(f"ridge = {self.ridge:g}")
        return [*settings, "weighted"] if self.has_row_weights else settings

    def notation_symbols(self, statement: str) -> Symbols:
        fields, lines = {"point": "xᵢ", "ridge": "", "weight": ""}, []
        meanings = {"X": "", "t": ""}
        if not self._data.is_linear:
            fields["point"] = "φ(xᵢ)"
            meanings["Phi"] = f"φ = {self._data.functions} basis functions"
            lines.append(meanings["Phi"])
        if self.ridge:
            fields["ridge"] = " + λ‖w‖²"
            lines.append(f"λ = {self.ridge:g}")
        if self.has_row_weights:
            fields["weight"] = "sᵢ"
            meanings["s"] = "sᵢ = weight of row i"
            lines.append(meanings["s"])
        return Symbols(fields, lines, meanings)

    @property
    def features_symbol(self) -> str:
        return "X" if self._data.is_linear else "Phi"

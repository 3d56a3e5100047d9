"""Support vector data description: a small ball that holds most of the points."""

from functools import cached_property

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.duality.notation import Symbols
from convexsvm.duality.statement import PRIMAL
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.features.predictor import Predictor
from convexsvm.model.classifier import ROUNDED_LIMIT
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.named_data import NamedData
from convexsvm.model.program import Program
from convexsvm.model.solutions.ball import BallPredictor, BallSolution, squared_lengths
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.unlabelled import Unlabelled
from convexsvm.numerics.arrays import Floats, MatrixLike, exact_origin
from convexsvm.numerics.validation import as_share

_FAR = 30  # times the spread of the points


class SVDD(Unlabelled):
    """Support vector data description: the smallest ball around most points in feature space.

    Minimise R² + Σ sᵢξᵢ/(νn) subject to ‖φ(xᵢ) − w‖² ≤ R² + ξᵢ and ξ ≥ 0, where n is Σ sᵢ. With
    R² = ‖w‖² + 2b the constraint is linear: k(xᵢ, xᵢ) − 2(w·φ(xᵢ) + b) ≤ ξᵢ. Solving gives a
    `BallSolution`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    nu : float, default=0.5
        At most this share of the points are outside, and at least this share are support vectors.
        0 < ν ≤ 1. Tax and Duin's C is 1/(νn), and any ν below 1/n puts every point inside.
    kernel : Kernel, Basis or callable, optional
        The kernel k. The default is linear.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.

    Examples
    --------
    >>> solution = cs.SVDD([[0, 0], [8, 6], [4, 4]], nu=0.1).solve()
    >>> solution.center.round(6), round(solution.radius, 6), solution.predict([[1, 1], [9, 9]])
    (array([4., 3.]), 5.0, array([ 1, -1]))
    """

    nu: float
    why_not_exact = "the statement of SVDD has k(xᵢ, xᵢ) rounded to floats"

    def __init__(
        self,
        X: MatrixLike,
        nu: float = 0.5,
        *,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        super().__init__(X, nu=as_share(nu, "nu"), kernel=kernel, sample_weight=sample_weight)

    def primal(self) -> Program[StatedSolution]:
        """Minimise ‖w‖² + 2b + Σ sᵢξᵢ/(νn) subject to k(xᵢ, xᵢ) − 2f(xᵢ) ≤ ξᵢ and ξ ≥ 0."""
        m, xi = PrimalParts(self, "SVDD, primal"), cp.Variable(self.n_samples, name="xi")
        lengths = squared_lengths(self.kernel, self.X, self._origin)
        level = m.b if self._origin is None else m.f_at([self._origin])[0]
        cost = m.weighted_sum(xi) / (m.parameter("nu") * NamedData(self).n)
        return m.minimize(
            cp.sum_squares(m.w) + 2 * level + cost,
            inside=cp.Constant(lengths, name="kappa") - 2 * m.f <= xi,
            slack=xi >= 0,
            # At ν = 1 every low enough b is optimal, and rounded costs would let it fall for ever.
            floor=level >= -lengths.max() if self.nu > 1 - ROUNDED_LIMIT else None,
        )

    def dual(self, factored: bool | None = None) -> Program[StatedSolution]:
        """Maximise Σ αᵢk(xᵢ, xᵢ) − ΣΣ αᵢαⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢ/(νn) and Σ αᵢ = 1."""
        data, statement = NamedData(self), self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        lengths = cp.Constant(squared_lengths(self.kernel, self.X), name="kappa")
        return self.program(
            "SVDD, dual",
            cp.Maximize(lengths @ alpha - self.quadratic(alpha, statement)),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= data.costs(over=data.parameter("nu") * data.n).each,
            total=cp.sum(alpha) == 1,
        )

    def finished(self, solution: StatedSolution) -> BallSolution:
        return BallSolution.of(solution, self.X, self.weights > 0, self._origin)

    def finished_function(self, f: Predictor, values: Floats) -> tuple[Predictor, Floats]:
        lengths = squared_lengths(self.kernel, self.X, self._origin)
        return BallPredictor.of(f, lengths, self._origin), 2 * values - lengths

    def notation_symbols(self, statement: str) -> Symbols:
        symbols = super().notation_symbols(statement)
        meaning = "k(xᵢ, xᵢ)" if self._origin is None or statement != PRIMAL else "‖xᵢ − z‖²"
        return symbols._replace(meanings={**symbols.meanings, "kappa": f"κᵢ = {meaning}"})

    @cached_property
    def _origin(self) -> Floats | None:
        """A point to measure from, where ‖x‖² is so large that its rounding would change R²."""
        if not self.kernel.keeps_inputs:
            return None
        origin = exact_origin(self.X)
        spread = squared_lengths(self.kernel, self.X, origin).max()
        return origin if origin @ origin > _FAR**2 * spread else None

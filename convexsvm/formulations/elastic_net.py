"""Least squares with the penalties of both the lasso and ridge regression."""

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.features.kernels.function_basis import BasisLike, as_basis
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.regressor import Regressor, RegressorProgram
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.numerics.validation import as_positive


class ElasticNet(Regressor):
    """The elastic net: minimise Σ sᵢ(tᵢ − f(xᵢ))² + λ₁‖w‖₁ + λ₂‖w‖².

    It selects features as the lasso does, but shares the weight among those that are alike.
    scikit-learn's `alpha` and `l1_ratio` give λ₁ = 2n·alpha·l1_ratio and
    λ₂ = n·alpha·(1 − l1_ratio).

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The points, one in each row.
    t : array-like of shape (n,)
        The targets.
    penalty : float, default=1.0
        λ₁ ≥ 0. With 0, this is ridge regression.
    ridge : float, default=1.0
        λ₂ ≥ 0. With 0, this is the lasso.
    basis : Basis or callable, optional
        The functions φ. The default is the inputs themselves.
    sample_weight : array-like of shape (n,), optional
        The weights sᵢ ≥ 0 of the rows. The default is 1.
    intercept : bool, default=True
        Whether to fit the intercept b. If False, b is 0.

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> cs.ElasticNet(X, [0, 1, 4, 5], penalty=8, ridge=4).solve().w.round(6)
    array([0.5, 0. ])
    """

    penalty: float
    ridge: float
    w_follows_from_alpha = False

    def __init__(
        self,
        X: MatrixLike,
        t: ArrayLike,
        penalty: float = 1.0,
        ridge: float = 1.0,
        *,
        basis: BasisLike = None,
        sample_weight: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        penalty = as_positive(penalty, "penalty", zero=True)
        ridge = as_positive(ridge, "ridge", zero=True)
        if not (penalty or ridge):
            instead = Phrase("LeastSquares", "--formulation least-squares")
            raise InputError(Message("The penalty and the ridge are both 0. Use ", instead, "."))
        super().__init__(
            X,
            t,
            penalty=penalty,
            ridge=ridge,
            basis=basis,
            kernel=None if basis is None else as_basis(basis),
            sample_weight=sample_weight,
            intercept=intercept,
        )

    def primal(self) -> RegressorProgram:
        """Minimise Σ sᵢ(tᵢ − f(xᵢ))² + λ₁‖w‖₁ + λ₂‖w‖²."""
        m = PrimalParts(self, "Elastic net, primal")
        squares = m.weighted_sum(cp.square(m.t - m.f))
        return m.minimize(penalised(squares, m.w, self.penalty, self.ridge))


def penalised(loss: cp.Expression, w: cp.Variable, penalty: float, ridge: float) -> cp.Expression:
    """loss + λ₁‖w‖₁ + λ₂‖w‖², without a term whose λ is 0."""
    if penalty:
        size = cp.norm1(w) if w.ndim == 1 else cp.sum(cp.abs(w))
        loss = loss + cp.Constant(penalty, name="lambda_1") * size
    if ridge:
        loss = loss + cp.Constant(ridge, name="lambda_2") * cp.sum_squares(w)
    return loss

"""The two terms of least squares: Σ sᵢrᵢ² + λ‖w‖²."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from convexsvm.duality.terms.base import INFINITE_TERM, Evaluation, Repair, Term
from convexsvm.numerics.arithmetic import Arithmetic, Enclosure, sum_of_positives
from convexsvm.numerics.arrays import Number, Numbers


@dataclass(frozen=True, eq=False)
class _WeightedSquares(Term[Enclosure, Numbers]):
    """Σ sᵢxᵢ², with `weights` s ≥ 0. Its conjugate is Σ uᵢ²/(4sᵢ), and uᵢ must be 0 where sᵢ is."""

    weights: Numbers | Number

    @abstractmethod
    def _sum_of_squares(self, x: Numbers, arithmetic: Arithmetic) -> tuple[Number, Number]:
        """Σ sᵢxᵢ², and the error of the summation."""

    def value(self, x: Enclosure, arithmetic: Arithmetic) -> Evaluation:
        worst = np.abs(x.value) + x.error if x.error.any() else x.value
        total, error = self._sum_of_squares(worst, arithmetic)
        return Evaluation(total, error, total)

    def conjugate(self, u: Numbers, arithmetic: Arithmetic, scale: Number = 1) -> Evaluation:
        has_row_weights = self.weights > 0
        if np.where(has_row_weights, 0, u).any():
            return INFINITE_TERM
        total, error = arithmetic.total(u * u / (4 * np.where(has_row_weights, self.weights, 1)))
        return Evaluation(scale * scale * total, error, total)

    def repair(self, u: Numbers, arithmetic: Arithmetic) -> Repair[Numbers]:
        return Repair(np.where(self.weights > 0, u, 0 * u))


class SquaredLoss(_WeightedSquares):
    """Σ sᵢrᵢ² at the residuals r, with one of the `weights` for each row."""

    def _sum_of_squares(self, x: Numbers, arithmetic: Arithmetic) -> tuple[Number, Number]:
        squares = self.weights * x * x
        # There may be millions of rows, and floats have a quicker sum where nothing cancels.
        return sum_of_positives(squares) if arithmetic.roundoff else arithmetic.total(squares)


class Ridge(_WeightedSquares):
    """λ‖w‖² for explicit weights w, with the single number λ as its `weights`."""

    def _sum_of_squares(self, x: Numbers, arithmetic: Arithmetic) -> tuple[Number, Number]:
        return arithmetic.inner(self.weights * x, x)

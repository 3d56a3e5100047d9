"""The solution of least squares, with its residuals and the rank of its design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.deferred import Deferred


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeastSquaresSolution(Solution):
    """The solution of `LeastSquares`: f(x) = w·φ(x) + b.

    Attributes
    ----------
    residuals : ndarray of shape (n,)
        f(xᵢ) − tᵢ.
    rmse : float
        Their weighted root mean square.
    rank, n_parameters : int
        The rank of the design, and the number of coefficients. Both count the intercept.
    condition_number : float
        That of the centred design, with its ridge and with columns of unit size.
    analytic : LeastSquaresSolution or None
        The solution by QR or SVD. None if this is that solution.
    difference : float or None
        How far CVXPY's (w, b) lay from it before any refinement, relative to the largest
        coefficient. None where `analytic` is.

    Examples
    --------
    >>> solution = cs.LeastSquares([0, 1, 2], [0, 2, 1]).solve()
    >>> solution.residuals.round(6), round(solution.rmse, 4), solution.rank
    (array([ 0.5, -1. ,  0.5]), 0.7071, 2)
    """

    w: Floats
    residuals: Floats
    rmse: float
    rank: int
    n_parameters: int
    condition: Deferred[float]
    analytic: "LeastSquaresSolution | None" = None
    difference: float | None = None

    @cached_property
    def condition_number(self) -> float:
        """That of the centred design. On a large one it takes longer than the fit."""
        return self.condition.value

    def summary(self) -> dict[str, Any]:
        names = ("rmse", "rank", "condition_number", "difference")
        return super().summary() | {name: getattr(self, name) for name in names}

    def _report_rows(self) -> list[tuple[str, str]]:
        rows = [
            ("RMSE", f"{self.rmse:.6g}"),
            *self._weight_rows(),
            ("b", f"{self.b + 0.0:.10g}"),
            *self._function_rows(),
            ("rank", f"{self.rank} of {self.n_parameters}"),
            ("condition number", f"{self.condition_number:.3g}"),
        ]
        if self.analytic is not None:
            versus = f"RMSE {self.analytic.rmse:.6g}; difference from CVXPY {self.difference:.1e}"
            rows.append(("analytic solution", versus))
        return rows

"""Comparing a numerical solution with an analytic one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.display import Table
from convexsvm.errors import InputError
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, largest

CHECK_TOL = 1e-7


@dataclass(frozen=True)
class Check:
    """The result of comparing a solution with a formula. It is true if the two agree.

    Attributes
    ----------
    name : str
        What was compared.
    errors : mapping from str to float
        The relative error in each quantity.
    tol : float
        The largest error that counts as agreement.

    Examples
    --------
    >>> X, y = [0, 2], [-1, 1]
    >>> check = cs.analytic.two_points(X, y).check(cs.HardMargin(X, y).solve())
    >>> bool(check), list(check.errors)
    (True, ['objective', 'alpha', 'w', 'b', 'b_interval', 'margin'])
    """

    name: str
    errors: Mapping[str, float]
    tol: float

    def __bool__(self) -> bool:
        return all(error <= self.tol for error in self.errors.values())

    def __repr__(self) -> str:
        title = f"{self.name}: {'agrees' if self else 'DISAGREES'} at tolerance {self.tol:g}"
        return str(Table(title, [(name, f"{error:.1e}") for name, error in self.errors.items()]))


@dataclass(frozen=True, eq=False)
class AnalyticSolution:
    """A solution from a formula. A quantity is None if it is not given, or is not unique.

    Attributes
    ----------
    name : str
        The name of the formula.
    objective : float
        The optimal value.
    b : float, ndarray of shape (k,), or None
        The intercept. With k classes, adding a constant to all k intercepts changes nothing, so
        they are chosen to sum to 0.
    alpha : ndarray of shape (n,) or (n, k), or None
        The multipliers.
    w : ndarray of shape (n_features,) or (n_features, k), or None
        The weights.
    b_interval : (float, float) or None
        The least and the greatest optimal intercept.
    margin : float or None
        The distance from the boundary to the margin.
    threshold : float or None
        The point at which f = 0, for data with one feature.
    rmse : float or None
        The root mean squared error of a regression.
    radius : float or None
        The radius of the ball around the points.
    sizes : mapping from str to float, or None
        `check` divides each error by the size of its quantity. These are lower limits on those
        sizes, for quantities that may be 0.

    Examples
    --------
    >>> exact = cs.analytic.two_points([0, 2], [-1, 1])
    >>> exact.alpha, exact.w, exact.b
    (array([0.5, 0.5]), array([1.]), -1.0)
    """

    name: str
    objective: float
    b: float | Floats | None
    alpha: Floats | None = None
    w: Floats | None = None
    b_interval: tuple[float, float] | None = None
    margin: float | None = None
    threshold: float | None = None
    rmse: float | None = None
    sizes: Mapping[str, float] | None = None
    radius: float | None = None

    def check(self, solution: Solution, tol: float = CHECK_TOL) -> Check:
        """Compare each quantity that both solutions have, relative to its largest entry.

        Parameters
        ----------
        solution : Solution
            What `solve()` gave for the same problem.
        tol : float, default=1e-7
            The largest relative error that counts as agreement.

        Returns
        -------
        Check
        """
        if not isinstance(solution, Solution):
            raise InputError(f"check takes the result of solve(), not a {type(solution).__name__}.")
        sizes = {"b": 1.0, "b_interval": 1.0, **(self.sizes or {})}
        errors = {}
        for name in ("objective", "alpha", "w", "b", "b_interval", "margin", "rmse", "radius"):
            exact, found = getattr(self, name), getattr(solution, name, None)
            if exact is not None and found is not None:
                if name == "b" and np.ndim(found):
                    found = found - np.mean(found)
                errors[name] = relative_error(found, exact, sizes.get(name, 0.0))
        return Check(self.name, errors, tol)


def relative_error(found: ArrayLike, exact: ArrayLike, size: float = 0.0) -> float:
    """The largest error, over the largest exact entry or over `size` if that is greater."""
    if np.shape(found) != np.shape(exact):
        return np.inf
    if np.array_equal(found, exact):  # infinite margins too
        return 0.0
    if not np.isfinite(exact).all():
        return np.inf
    return largest(np.subtract(found, exact)) / (max(largest(exact), size) or 1.0)

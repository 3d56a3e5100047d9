"""Comparing a numerical solution with an analytic one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from convexsvm.display import Table
from convexsvm.errors import InputError
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, largest

CHECK_TOL = 1e-7


@dataclass(frozen=True)
class Check:
    """The relative error in each quantity. It is true if none exceeds `tol`."""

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
    """The quantities that a formula gives. The rest, and any that are not unique, are None."""

    name: str
    objective: float
    b: float
    alpha: Floats | None = None
    w: Floats | None = None
    b_interval: tuple[float, float] | None = None
    margin: float | None = None
    threshold: float | None = None
    rmse: float | None = None
    # The size below which a quantity counts as 0, where it has one: b is compared with f, say.
    sizes: Mapping[str, float] | None = None

    def check(self, solution: Solution, tol: float = CHECK_TOL) -> Check:
        """Compare each quantity that both have, relative to its largest entry."""
        if not isinstance(solution, Solution):
            raise InputError(f"check takes the result of solve(), not a {type(solution).__name__}.")
        sizes = {"b": 1.0, "b_interval": 1.0, **(self.sizes or {})}
        errors = {}
        for name in ("objective", "alpha", "w", "b", "b_interval", "margin", "rmse"):
            exact, found = getattr(self, name), getattr(solution, name, None)
            if exact is not None and found is not None:
                errors[name] = relative_error(found, exact, sizes.get(name, 0.0))
        return Check(self.name, errors, tol)


def relative_error(found: Any, exact: Any, size: float = 0.0) -> float:
    if np.shape(found) != np.shape(exact):
        return np.inf
    if np.array_equal(found, exact):  # infinite margins too
        return 0.0
    if not np.isfinite(exact).all():
        return np.inf
    return largest(np.subtract(found, exact)) / (max(largest(exact), size) or 1.0)

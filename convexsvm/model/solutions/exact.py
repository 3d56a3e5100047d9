"""What `solve_exact` returns. Every number is a `Fraction`."""

import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.certificate.report import Certificate
from convexsvm.display import Report, Reported, Table
from convexsvm.features.predictor import PrecisePredictor
from convexsvm.model.solutions.base import Predicting, Sample
from convexsvm.model.solutions.kernel import classes_row
from convexsvm.numerics.arrays import Indices, Numbers, frozen
from convexsvm.numerics.rationals import decimal, decimals, nearest
from convexsvm.numerics.validation import as_given, as_positive, as_vector
from convexsvm.stored import stored

_SHOWN = 12
_LONGEST_SHOWN = 10**15


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactSolution(Predicting, Reported):
    """f(x) = w·φ(x) + b. Every b in `b_interval` is optimal, and `b` is its midpoint."""

    title: str
    objective: Fraction
    w: Numbers | None
    b: Fraction
    b_interval: tuple[Fraction, Fraction]
    certificate: Certificate
    predictor: PrecisePredictor
    sample: Sample

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def predict(self, Z: Any) -> NDArray[Any]:
        """For each row of Z its class, or in a regression f as a fraction."""
        return self.predictor.exactly(Z)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: objective {_shown(self.objective)}>"

    def _report(self) -> Report:
        return [Table(self.title, self._rows())]

    def _rows(self) -> list[tuple[str, str]]:
        low, high = map(_shown, self.b_interval)
        b = _shown(self.b)
        if self.b_interval[0] != self.b_interval[1]:
            b += f" (any b from {low} to {high} is as good)"
        w = "irrational, or too long: solve() has floats" if self.w is None else _listed(self.w)
        return [("objective", f"{_shown(self.objective)}, exactly optimal"), ("w", w), ("b", b)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactKernelSolution(ExactSolution):
    """`alpha` is one optimal α.

    `w` is None where the kernel's features make it irrational, as the √2 in those of (xz + 1)²
    can. `squared_norm`, which is ‖w‖², is always there.
    """

    alpha: Numbers
    squared_norm: Fraction
    decision_values: Numbers
    slack: Numbers

    @property
    def support(self) -> Indices:
        """The rows whose α is not 0."""
        return np.flatnonzero(self.alpha)

    def decision_function(self, Z: Any) -> Numbers:
        """f for each row of Z, as fractions."""
        return self.predictor.exactly(Z)

    def _rows(self) -> list[tuple[str, str]]:
        return [*super()._rows(), ("‖w‖²", _shown(self.squared_norm)), *self._alpha_rows()]

    def _alpha_rows(self) -> list[tuple[str, str]]:
        return [("α", _listed(self.alpha))]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactOneClassSolution(ExactKernelSolution):
    def predict(self, Z: Any) -> NDArray[Any]:
        return np.where(self.decision_function(Z) < 0, -1, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactClassifierSolution(ExactKernelSolution):
    """`alpha` is a vertex of the set of optimal α."""

    classes: NDArray[Any]
    signs: Numbers
    optimal_set: OptimalSet

    @cached_property
    def alpha_is_unique(self) -> bool:
        """Whether no other α is optimal."""
        return copy.deepcopy(self.optimal_set).is_one_point()

    @cached_property
    def alpha_ranges(self) -> Numbers:
        """For each row, the least and the greatest αᵢ of any optimal α."""
        return frozen(np.sort(copy.deepcopy(self.optimal_set).ranges() * self.signs[:, None]))

    def accepts(self, alpha: Any, tol: float = 1e-12) -> bool:
        """Whether this α is optimal. Each αᵢ lying in its range is not enough for that.

        Each entry may be off by `tol` times the largest, which by default lets floats through.
        """
        given = as_given(alpha, as_vector(alpha, "alpha", len(self.alpha)))
        slack = decimal(as_positive(tol, "tol", zero=True)) * np.abs(self.alpha).max()
        return self.optimal_set.contains(decimals(given) * self.signs, slack)

    @property
    def margin(self) -> float:
        """ρ/‖w‖, as a float, since that root is seldom rational. `squared_norm` is exact."""
        squared = nearest(self.squared_norm)
        return float((self.sample.edge or 0) / np.sqrt(squared)) if squared else np.inf

    @property
    def roles(self) -> NDArray[np.str_]:
        """For each row: "outside", "on margin", "inside" or "misclassified"."""
        return np.asarray(self.certificate.roles)

    def predict(self, Z: Any) -> NDArray[Any]:
        return self.classes.take(self.decision_function(Z) > 0)

    def _rows(self) -> list[tuple[str, str]]:
        return [*super()._rows(), classes_row(self.classes)]

    def _alpha_rows(self) -> list[tuple[str, str]]:
        if self.alpha_is_unique:
            return [("α", f"{_listed(self.alpha)}, the only optimal one")]
        ranges = [
            (f"α[{row}]", f"from {_shown(low)} to {_shown(high)}")
            for row, (low, high) in enumerate(self.alpha_ranges)
            if low != high
        ]
        more = [("...", f"{len(ranges)} ranges in all")] * (len(ranges) > _SHOWN)
        return [("α", f"{_listed(self.alpha)}, one of many"), *ranges[:_SHOWN], *more]


def _shown(number: Fraction) -> str:
    """Real data give fractions of hundreds of digits, which tell a reader nothing."""
    short = max(abs(number.numerator), number.denominator) < _LONGEST_SHOWN
    return str(number) if short else f"≈{nearest(number):.12g}"


def _listed(numbers: Numbers) -> str:
    more = [f"... {len(numbers):,} in all"] * (len(numbers) > _SHOWN)
    return f"({', '.join([*map(_shown, numbers[:_SHOWN]), *more])})"

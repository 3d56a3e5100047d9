"""What `solve_exact` returns. Every number but the margin is a `Fraction`."""

import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.certificate.report import Certificate
from convexsvm.certificate.table import Sample, kkt_table
from convexsvm.display import Report, Reported, Table
from convexsvm.features.predictor import PrecisePredictor
from convexsvm.model.solutions.base import Predicting
from convexsvm.model.solutions.function_text import exact_function_rows, rational_root
from convexsvm.model.solutions.kernel import classes_row
from convexsvm.model.solutions.remarks import zero_weights_remark
from convexsvm.numerics.arrays import Indices, MatrixLike, Numbers, Targets, frozen
from convexsvm.numerics.rationals import decimal, decimals, floats, nearest
from convexsvm.numerics.validation import as_given, as_positive, as_vector
from convexsvm.stored import stored

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 12
_LONGEST_SHOWN, _LONGEST_ROOT = 10**15, 10**9
_NO_EXACT_W = "not shown: its entries have square roots, or are too many. Try solve().w."


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactSolution(Predicting, Reported):
    """What `solve_exact` returns: the optimal f(x) = w·φ(x) + b, with every number a `Fraction`.

    Attributes
    ----------
    objective : Fraction
        The optimal value.
    w : ndarray of Fraction, of shape (n_features,), or None
        The weights. None if they are not fractions, or are too many to list.
    b_interval : (Fraction, Fraction)
        The least and the greatest optimal intercept.
    b : Fraction
        The midpoint of that interval.
    decision_values : ndarray of Fraction, of shape (n,)
        f(xᵢ) on the training rows.
    certificate : Certificate
        Its gap is exactly 0.
    leave_one_out_bound : Fraction or None
        As in a `Solution`: the share of the rows that are support vectors.

    Examples
    --------
    >>> exact = cs.LeastSquares([0, 1, 3], [0, 1, 1]).solve_exact()
    >>> exact.w[0], exact.b
    (Fraction(2, 7), Fraction(2, 7))
    """

    title: str
    objective: Fraction
    w: Numbers | None
    b: Fraction
    b_interval: tuple[Fraction, Fraction]
    certificate: Certificate
    predictor: PrecisePredictor
    sample: Sample
    decision_values: Numbers
    leave_one_out_bound: Fraction | None = None
    _other_intercepts: ClassVar[str] = "any b from {} to {} is as good"

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def predict(self, Z: MatrixLike) -> Targets:
        """Predict the class of new points, or in a regression the value of f as a fraction.

        Parameters
        ----------
        Z : array-like of shape (m, d)
            The new points. Floats are read as the decimals that they print as.

        Returns
        -------
        ndarray of shape (m,)
        """
        return self._predictions(self.predictor.exactly(Z))

    def _predictions(self, values: Numbers) -> Targets:
        """What is predicted where f has these values."""
        return values

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what a reader of this result should know."""
        if not self._w_is_zero:
            return ()
        predicted = self._predictions(self._values)
        are_classes = self._labels is not None
        shown = predicted if are_classes else floats(predicted)
        return (zero_weights_remark(shown, are_classes=are_classes, is_exact=True),)

    @property
    def _w_is_zero(self) -> bool:
        weights = self.predictor.weights if self.w is None else self.w
        return len(weights) > 0 and not weights.any()

    @property
    def _values(self) -> Numbers:
        # The least-squares fit in a pickle of release 0.1.0 has them only as floats.
        return getattr(self, "decision_values", self.sample.values)

    @property
    def frame(self) -> "pd.DataFrame":
        """The KKT table, with a row for each point. Its f, alpha and slack are fractions."""
        return kkt_table(self, self.certificate, self._values, self._edge)

    @property
    def _edge(self) -> float | Fraction | None:
        return self.sample.edge

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: objective {shown(self.objective)}>"

    def _report(self) -> Report:
        return [exact_headline(self.objective), *self.notes, Table(self.title, self._rows())]

    def _rows(self) -> list[tuple[str, str]]:
        low, high = map(shown, self.b_interval)
        b = shown(self.b)
        if self.b_interval[0] != self.b_interval[1]:
            b += f" ({self._other_intercepts.format(low, high)})"
        w = _NO_EXACT_W if self.w is None else listed(self.w)
        rows = [("objective", f"{shown(self.objective)}, exactly optimal"), ("w", w), ("b", b)]
        return rows + exact_function_rows(self.predictor, self.w, self.b, shown)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactKernelSolution(ExactSolution):
    """The exact solution of a problem that has a multiplier α for each row.

    `w` is None where the kernel's features make it irrational, as the √2 in those of (xz + 1)² can.

    Attributes
    ----------
    alpha : ndarray of Fraction, of shape (n,)
        One optimal α.
    squared_norm : Fraction
        ‖w‖², which is there even where `w` is not.
    slack : ndarray of Fraction, of shape (n,)
        ξᵢ on the training rows.

    Examples
    --------
    >>> exact = cs.KernelRidge([0, 1], [0, 1], ridge=1).solve_exact()
    >>> exact.alpha.tolist(), exact.squared_norm
    ([Fraction(-1, 3), Fraction(1, 3)], Fraction(1, 9))
    """

    alpha: Numbers
    squared_norm: Fraction
    slack: Numbers

    @property
    def support(self) -> Indices:
        """The rows whose α is not 0."""
        return np.flatnonzero(self.alpha)

    def decision_function(self, Z: MatrixLike) -> Numbers:
        """Evaluate f at new points, exactly.

        Parameters
        ----------
        Z : array-like of shape (m, d)
            The new points. Floats are read as the decimals that they print as.

        Returns
        -------
        ndarray of Fraction, of shape (m,)
        """
        return self.predictor.exactly(Z)

    @property
    def _w_is_zero(self) -> bool:
        return not self.squared_norm

    def _rows(self) -> list[tuple[str, str]]:
        return [*super()._rows(), ("‖w‖²", shown(self.squared_norm)), *self._alpha_rows()]

    def _alpha_rows(self) -> list[tuple[str, str]]:
        return [("α", listed(self.alpha))]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactOneClassSolution(ExactKernelSolution):
    """The exact solution of `OneClass`. It predicts −1 where f < 0, and 1 elsewhere."""

    @property
    def _labels(self) -> Targets:
        return np.array([-1, 1])

    def _predictions(self, values: Numbers) -> Targets:
        return np.where(values < 0, -1, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactClassifierSolution(ExactKernelSolution):
    """The exact solution of a classifier, which also knows the whole set of optimal α.

    `alpha` is a vertex of that set.

    Attributes
    ----------
    classes : ndarray of shape (2,)
        The labels, of which the second is predicted where f > 0.

    Examples
    --------
    >>> exact = cs.HardMargin([0, 0, 2], [-1, -1, 1]).solve_exact()
    >>> exact.alpha_is_unique, exact.alpha_ranges[0].tolist()
    (False, [Fraction(0, 1), Fraction(1, 2)])
    >>> exact.accepts([0.25, 0.25, 0.5])
    True
    """

    classes: Targets
    signs: Numbers
    optimal_set: OptimalSet

    @cached_property
    def alpha_is_unique(self) -> bool:
        """Whether no other α is optimal."""
        return copy.deepcopy(self.optimal_set).is_one_point()

    @cached_property
    def alpha_ranges(self) -> Numbers:
        """For each row, the least and the greatest αᵢ of any optimal α, with shape (n, 2)."""
        return frozen(np.sort(copy.deepcopy(self.optimal_set).ranges() * self.signs[:, None]))

    def accepts(self, alpha: ArrayLike, tol: float = 1e-12) -> bool:
        """Whether this α is optimal. It is not enough that each αᵢ lies in its range.

        Parameters
        ----------
        alpha : array-like of shape (n,)
            The multipliers to test.
        tol : float, default=1e-12
            Each entry may be off by this times the largest. The default lets floats through.

        Returns
        -------
        bool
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

    def _predictions(self, values: Numbers) -> Targets:
        return self.classes.take(values > 0)

    def _rows(self) -> list[tuple[str, str]]:
        return [*super()._rows(), *self._margin_rows(), classes_row(self.classes)]

    def _margin_rows(self) -> list[tuple[str, str]]:
        if not self.squared_norm:
            return []
        if self.sample.edge == 1:
            half, whole = (_root(k / self.squared_norm) for k in (1, 4))
            return [("margin", f"1/‖w‖ {half}"), ("width", f"2/‖w‖ {whole}")]
        return [
            ("margin", f"ρ/‖w‖ ≈ {self.margin:.6g}"),
            ("width", f"2ρ/‖w‖ ≈ {2 * self.margin:.6g}"),
        ]

    def _alpha_rows(self) -> list[tuple[str, str]]:
        if self.alpha_is_unique:
            return [("α", f"{listed(self.alpha)}, the only optimal one")]
        ranges = [
            (f"α[{row}]", f"from {shown(low)} to {shown(high)}")
            for row, (low, high) in enumerate(self.alpha_ranges)
            if low != high
        ]
        rows = [("α", f"{listed(self.alpha)}, one of many that are optimal"), *ranges[:_SHOWN]]
        if len(ranges) > _SHOWN:
            rows.append(("...", f"{len(ranges)} rows have a range of α"))
        return rows


def exact_headline(objective: Fraction) -> str:
    """The sentence with which the report of an exact solution opens."""
    text = shown(objective)
    if text.startswith("≈"):
        return f"The optimal objective was found as a long fraction, and is about {text[1:]}."
    return f"The optimal objective is exactly {text}."


def shown(number: Fraction | float) -> str:
    """The fraction as text, rounded if it is long. Real data give hundreds of digits."""
    if isinstance(number, float):  # an infinite end of an interval
        return "∞" if number > 0 else "−∞"
    short = max(abs(number.numerator), number.denominator) < _LONGEST_SHOWN
    return str(number) if short else f"≈{nearest(number):.12g}"


def _root(square: Fraction) -> str:
    """What the square root equals: as it is written by hand, such as 1/√8, and as a decimal."""
    about = f"≈ {nearest(square) ** 0.5:.6g}"
    if max(square.as_integer_ratio()) >= _LONGEST_ROOT:
        return about
    top, bottom = (rational_root(Fraction(k)) for k in square.as_integer_ratio())
    if top and bottom:
        return f"= {top / bottom}"
    if not (top or bottom):
        return f"= √({square}) {about}"
    divisor = "" if bottom == 1 else f"/{bottom or f'√{square.denominator}'}"
    return f"= {top or f'√{square.numerator}'}{divisor} {about}"


def listed(numbers: Numbers) -> str:
    texts = [shown(number) for number in numbers[:_SHOWN]]
    if len(numbers) > _SHOWN:
        texts.append(f"... {len(numbers):,} in all")
    return f"({', '.join(texts)})"

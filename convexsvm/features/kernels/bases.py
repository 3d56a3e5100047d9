"""Bases: fixed functions φ₁, ..., φₘ of the inputs. The constant is left to the intercept b."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import comb, prod
from typing import Any, ClassVar, Self

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Inputs, input_names, require_finite
from convexsvm.features.kernels.monomials import (
    monomial_name,
    monomial_remainders,
    monomial_values,
    monomials,
)
from convexsvm.features.kernels.splines import spline_values
from convexsvm.numerics.arrays import Floats, Matrix, dense, frozen
from convexsvm.numerics.limits import DEGREE, require_dense_fits
from convexsvm.numerics.number_systems import Exactness, is_precise, like, pi_like
from convexsvm.numerics.validation import as_count, as_matrix, as_positive
from convexsvm.stored import stored

_MOST_FUNCTIONS = 1_000_000


@stored
class Basis(ABC):
    """φ(x) = (φ₁(x), ..., φₘ(x)). A new basis defines `evaluate`, `dimension` and `names`."""

    # Whether `evaluate` also runs on arrays of balls, or of rationals.
    exactness: ClassVar[Exactness] = Exactness.FLOATS
    # Whether its functions flatten out, so that in floats distinct ones look alike.
    saturates: ClassVar[bool] = False
    # Whether it divides, which gives its rationals thousands of digits.
    divides: ClassVar[bool] = False

    def features(self, X: Any) -> Floats:
        """The design matrix Φᵢⱼ = φⱼ(xᵢ). Calling the basis gives the same."""
        return np.array(self.design(as_matrix(X)))

    __call__ = features

    def feature_names(self, inputs: Inputs = 1) -> list[str]:
        """A name for each column of `features`, from the inputs' names or their number."""
        return self.names(input_names(inputs))

    def design(self, X: Matrix) -> Floats:
        """`features` of validated points."""
        columns = max(X.shape[1], self.dimension(X.shape[1]))
        require_dense_fits("The design matrix", X.shape[0], columns)
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.evaluate(dense(X))
        return values if values is X else dense(require_finite(values, self))

    def remainders(self, X: Matrix) -> Floats | None:
        """What `design` loses to rounding, if anything is lost and known."""
        return None

    def rounding(self, design: Floats) -> float:
        """The relative error of the `design` and any `remainders`, in units of the roundoff."""
        return 2.0 if self.exactness == Exactness.BALLS else 0.0

    @abstractmethod
    def evaluate(self, X: Floats) -> Floats: ...

    @abstractmethod
    def dimension(self, width: int) -> int:
        """The number of functions on `width` inputs."""

    @abstractmethod
    def names(self, inputs: list[str]) -> list[str]: ...


@dataclass(frozen=True)
class PolynomialBasis(Basis):
    """All monomials of degree 1 to `degree`: x, x², ..., or x1, x2, x1², x1·x2, x2², ..."""

    degree: int
    exactness = Exactness.RATIONALS

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", as_count(self.degree, "degree", 0, DEGREE))

    def evaluate(self, X: Floats) -> Floats:
        return X if self.degree == 1 else monomial_values(X, range(1, self.degree + 1))

    def remainders(self, X: Matrix) -> Floats | None:
        if self.degree < 2:
            return None
        lost = monomial_remainders(dense(X), range(1, self.degree + 1))
        return lost if lost.any() else None

    def dimension(self, width: int) -> int:
        return comb(width + self.degree, self.degree) - 1

    def names(self, inputs: list[str]) -> list[str]:
        return [monomial_name(a, inputs) for a in monomials(len(inputs), range(1, self.degree + 1))]


@dataclass(frozen=True, eq=False, init=False)
class _CentredBasis(Basis):
    """Copies of one shape, placed at `centers` (a row each) and stretched by `width`."""

    centers: Floats
    width: Floats
    exactness = Exactness.BALLS
    saturates = True

    def __init__(self, centers: Any, width: Any) -> None:
        places = dense(as_matrix(centers, "centers"))
        widths = [as_positive(each, "width") for each in np.ravel(width).tolist()]
        if len(widths) not in (1, places.shape[1]):
            raise InputError(
                f"width has {len(widths)} values. Give one, or one for each of the "
                f"{places.shape[1]} column(s) of centers."
            )
        object.__setattr__(self, "centers", places)
        object.__setattr__(self, "width", frozen(np.array(widths)))

    def __repr__(self) -> str:
        width = ", ".join(f"{each:.4g}" for each in self.width)
        return f"{type(self).__name__}({len(self.centers)} centers, width {width})"

    def resized(self, count: Any) -> Self:
        """`count` evenly spaced centres over the same range, as wide for their spacing as these."""
        low, high = self.centers.min(axis=0), self.centers.max(axis=0)
        if (low == high).any():
            raise InputError(
                f"{self!r} spans no range to spread centres over. Give it two or more."
            )
        counts = [len(np.unique(column)) for column in self.centers.T]
        spread = type(self).evenly_spaced(low, high, count)  # type: ignore[attr-defined]
        return type(self)(
            spread.centers, spread.width * self.width / _even_axes(low, high, counts)[1]
        )

    def rounding(self, design: Floats) -> float:
        """Far out in a tail, the rounding of the exponent is a large relative error."""
        peaks = design.max(axis=0)
        return float(2 - 4 * np.log(np.min(peaks[peaks > 0], initial=1.0)))

    def _offsets(self, X: Floats, column: int) -> Floats:
        """(x − μ)/s in one column, for each point and centre."""
        width = like(X, self.width[column % len(self.width)])
        centers = like(X, self.centers[:, column % self.centers.shape[1]])
        return np.asarray((X[:, [column]] - centers) / width)


class GaussianBasis(_CentredBasis):
    """φⱼ(x) = exp(−‖x − μⱼ‖²/2s²), with μⱼ = `centers[j]` and s = `width`.

    `width` is one number, or one for each input.
    """

    @classmethod
    def evenly_spaced(cls, low: Any, high: Any, count: Any, width: Any = None) -> Self:
        """`count` centres from `low` to `high`, as wide as their spacing unless told otherwise.

        Sequences, with a value for each input, give a grid.
        """
        axes, spacings = _even_axes(low, high, count)
        as_count(prod(map(len, axes)), "The number of centers in the grid", 1, _MOST_FUNCTIONS)
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        return cls(grid, spacings if width is None else width)

    def evaluate(self, X: Floats) -> Floats:
        squared = sum(np.square(self._offsets(X, column)) for column in range(X.shape[1]))
        return np.asarray(np.exp(-squared / 2))

    def dimension(self, width: int) -> int:
        if width != self.centers.shape[1]:
            raise InputError(
                f"X has {width} column(s) but the centers have {self.centers.shape[1]}. "
                "Give each centre one coordinate for each column of X."
            )
        return len(self.centers)

    def names(self, inputs: list[str]) -> list[str]:
        return [f"gaussian({', '.join(f'{mu:g}' for mu in centre)})" for centre in self.centers]


class SigmoidBasis(_CentredBasis):
    """φⱼ(x) = 1/(1 + exp(−(x − μⱼ)/s)), applied to each input in turn.

    `centers` is one list for all inputs, or has a column for each.
    """

    @classmethod
    def evenly_spaced(cls, low: Any, high: Any, count: int, width: Any = None) -> Self:
        """`count` centres from `low` to `high`, as wide as their spacing unless told otherwise."""
        axes, spacings = _even_axes(low, high, as_count(count, "count", 1, _MOST_FUNCTIONS))
        return cls(np.column_stack(axes), spacings if width is None else width)

    def evaluate(self, X: Floats) -> Floats:
        offsets = np.hstack([self._offsets(X, column) for column in range(X.shape[1])])
        return np.asarray(1 / (1 + np.exp(-offsets)))

    def dimension(self, width: int) -> int:
        return _for_each_input(self.centers, width, "centers").size

    def names(self, inputs: list[str]) -> list[str]:
        centres = _for_each_input(self.centers, len(inputs), "centers")
        return [
            f"sigmoid({x}, {mu:g})" for x, mus in zip(inputs, centres, strict=True) for mu in mus
        ]


@dataclass(frozen=True)
class FourierBasis(Basis):
    """cos(2πkx/T) and sin(2πkx/T) for k = 1 to `order` and T = `period`, on each input in turn."""

    order: int
    period: float = 2 * np.pi
    exactness = Exactness.BALLS

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", as_count(self.order, "order", 1, _MOST_FUNCTIONS))
        object.__setattr__(self, "period", as_positive(self.period, "period"))

    def evaluate(self, X: Floats) -> Floats:
        # Whole turns are removed before π comes in, so a large x keeps its phase, and
        # the sine of a half turn is 0 and not a column of rounding errors.
        phases = X if is_precise(X) else np.fmod(X, self.period)
        turns = phases[:, :, None] * like(X, np.arange(1, self.order + 1)) / like(X, self.period)
        angles = turns * (2 * pi_like(X))
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        if not is_precise(X):
            waves[np.abs(waves) < 1e-15 * (1 + np.abs(turns[..., None]))] = 0
        return waves.reshape(len(X), self.dimension(X.shape[1]))

    def dimension(self, width: int) -> int:
        return 2 * self.order * width

    def names(self, inputs: list[str]) -> list[str]:
        return [
            f"{wave}({2 * k}π·{x}/{self.period:g})"
            for x in inputs
            for k in range(1, self.order + 1)
            for wave in ("cos", "sin")
        ]


@dataclass(frozen=True, eq=False, init=False)
class SplineBasis(Basis):
    """B-splines of this `degree` between increasing `knots`, on each input in turn.

    `knots` is one list for all inputs, or has a column for each. All the B-splines sum to 1, so
    the first is left out: the intercept restores it. Beyond the outer knots the end pieces
    continue as polynomials.
    """

    knots: Floats
    degree: int
    exactness = Exactness.RATIONALS
    divides = True

    def __init__(self, knots: Any, degree: int = 3) -> None:
        places = dense(as_matrix(knots, "knots"))
        if len(places) < 2 or (np.diff(places, axis=0) <= 0).any():
            raise InputError("knots must be two or more increasing numbers, the ends included.")
        object.__setattr__(self, "knots", places)
        object.__setattr__(self, "degree", as_count(degree, "degree", 0, DEGREE))

    def __repr__(self) -> str:
        return f"SplineBasis({len(self.knots)} knots, degree {self.degree})"

    @classmethod
    def evenly_spaced(cls, low: Any, high: Any, count: int, degree: int = 3) -> Self:
        """`count` knots from `low` to `high`, which may have a value for each input."""
        axes, _ = _even_axes(low, high, as_count(count, "count", 2, _MOST_FUNCTIONS))
        return cls(np.column_stack(axes), degree)

    def resized(self, count: int) -> Self:
        """`count` evenly spaced knots over the same range."""
        return self.evenly_spaced(self.knots[0], self.knots[-1], count, self.degree)

    def evaluate(self, X: Floats) -> Floats:
        pairs = zip(X.T, _for_each_input(self.knots, X.shape[1], "knots"), strict=True)
        return np.hstack([spline_values(x, knots, self.degree)[:, 1:] for x, knots in pairs])

    def rounding(self, design: Floats) -> float:
        return 2.0 * self.degree

    def dimension(self, width: int) -> int:
        return len(_for_each_input(self.knots, width, "knots")) * (
            len(self.knots) + self.degree - 2
        )

    def names(self, inputs: list[str]) -> list[str]:
        count = self.dimension(len(inputs)) // len(inputs)
        return [f"B{j + 1}({x})" for x in inputs for j in range(count)]


def as_basis(value: Any) -> Basis:
    """The basis that a `basis=` argument stands for. None is the inputs themselves."""
    if value is None:
        return PolynomialBasis(1)
    if isinstance(value, Basis):
        return value
    raise InputError(
        f"basis is {value!r:.60}. Give a basis such as PolynomialBasis(3), or compute your own "
        "features and pass them as X."
    )


def _for_each_input(places: Floats, width: int, name: str) -> Floats:
    """A row of places for each input, from one column for all or a column for each."""
    if places.shape[1] not in (1, width):
        raise InputError(
            f"X has {width} column(s) but the {name} have {places.shape[1]}. "
            "Give one list for all columns of X, or a column for each."
        )
    return np.broadcast_to(places, (len(places), width)).T


def _even_axes(low: Any, high: Any, count: Any) -> tuple[list[Floats], list[float]]:
    """Evenly spaced places along each input, and their spacings. One place lies in the middle."""
    ends = [dense(as_matrix(end, name)).ravel() for end, name in ((low, "low"), (high, "high"))]
    counts = [as_count(each, "count", 1, _MOST_FUNCTIONS) for each in np.ravel(count).tolist()]
    if len({*map(len, ends), len(counts)} - {1}) > 1:
        raise InputError("low, high and count must each be one number, or one for each input.")
    axes, spacings = [], []
    for start, stop, places in zip(*np.broadcast_arrays(*ends, counts), strict=True):
        if start >= stop:
            raise InputError(f"low must be below high, but they are {start:g} and {stop:g}.")
        axes.append(
            np.linspace(start, stop, places) if places > 1 else np.array([start + stop]) / 2
        )
        spacings.append(float((stop - start) / max(1, places - 1)))
    return axes, spacings

"""Bases whose functions sit at given places: bumps, steps and splines."""

from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import MOST_FUNCTIONS, Basis
from convexsvm.features.kernels.splines import spline_values
from convexsvm.numerics.arrays import Floats, dense, frozen
from convexsvm.numerics.limits import DEGREE
from convexsvm.numerics.number_systems import Exactness, like
from convexsvm.numerics.validation import as_count, as_matrix, as_positive


@dataclass(frozen=True, eq=False, init=False)
class _CentredBasis(Basis):
    """Copies of one shape, placed at `centers` (a row each) and stretched by `width`."""

    centers: Floats
    width: Floats
    exactness = Exactness.BALLS
    saturates = True

    def __init__(self, centers: ArrayLike, width: ArrayLike) -> None:
        points = dense(as_matrix(centers, "centers"))
        widths = [as_positive(each, "width") for each in np.ravel(width).tolist()]
        if len(widths) not in (1, points.shape[1]):
            raise InputError(
                f"width has {len(widths)} values. Give one, or one for each of the "
                f"{points.shape[1]} column(s) of centers."
            )
        object.__setattr__(self, "centers", points)
        object.__setattr__(self, "width", frozen(np.array(widths)))

    def __repr__(self) -> str:
        width = ", ".join(f"{each:.4g}" for each in self.width)
        return f"{type(self).__name__}({len(self.centers)} centers, width {width})"

    def resized(self, count: ArrayLike) -> Self:
        """A basis of this kind with evenly spaced centres over the same range.

        The ratio of the width to the spacing stays the same.

        Parameters
        ----------
        count : int
            The number of centres along each input.

        Returns
        -------
        Basis
        """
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
        # Far out in a tail, the rounding of the exponent is a large relative error.
        peaks = design.max(axis=0)
        return float(2 - 4 * np.log(np.min(peaks[peaks > 0], initial=1.0)))

    def _offsets(self, X: Floats, column: int) -> Floats:
        """(x − μ)/s in one column, for each point and centre."""
        width = like(X, self.width[column % len(self.width)])
        centers = like(X, self.centers[:, column % self.centers.shape[1]])
        return np.asarray((X[:, [column]] - centers) / width)


class GaussianBasis(_CentredBasis):
    """Gaussian bumps, φⱼ(x) = exp(−‖x − μⱼ‖²/2s²).

    Parameters
    ----------
    centers : array-like of shape (n_functions, d)
        The centres μⱼ, one in each row.
    width : float or array-like of shape (d,)
        The width s, for all inputs or for each.

    Examples
    --------
    >>> cs.GaussianBasis([0, 1], width=1)([0]).round(4)
    array([[1.    , 0.6065]])
    >>> cs.GaussianBasis.evenly_spaced(0, 10, 5)
    GaussianBasis(5 centers, width 2.5)
    """

    @classmethod
    def evenly_spaced(
        cls, low: ArrayLike, high: ArrayLike, count: ArrayLike, width: ArrayLike | None = None
    ) -> Self:
        """A basis whose centres are evenly spaced, on a line or on a grid.

        Parameters
        ----------
        low, high : float or array-like of shape (d,)
            The first and the last centre along each input.
        count : int or array-like of shape (d,)
            The number of centres along each input.
        width : float or array-like of shape (d,), optional
            The default is the spacing of the centres.

        Returns
        -------
        GaussianBasis
        """
        axes, spacings = _even_axes(low, high, count)
        as_count(prod(map(len, axes)), "The number of centers in the grid", 1, MOST_FUNCTIONS)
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
    """Smooth steps, φⱼ(x) = 1/(1 + exp(−(x − μⱼ)/s)), applied to each input in turn.

    Parameters
    ----------
    centers : array-like of shape (k,) or (k, d)
        The centres μⱼ: one list for all inputs, or a column for each.
    width : float or array-like of shape (d,)
        The width s: one number, or one for each column of `centers`.

    Examples
    --------
    >>> cs.SigmoidBasis([0, 1], width=1)([0]).round(4)
    array([[0.5   , 0.2689]])
    """

    @classmethod
    def evenly_spaced(
        cls, low: ArrayLike, high: ArrayLike, count: int, width: ArrayLike | None = None
    ) -> Self:
        """A basis whose centres are evenly spaced along each input.

        Parameters
        ----------
        low, high : float or array-like of shape (d,)
            The first and the last centre.
        count : int
            The number of centres for each input.
        width : float or array-like of shape (d,), optional
            The default is the spacing of the centres.

        Returns
        -------
        SigmoidBasis
        """
        axes, spacings = _even_axes(low, high, as_count(count, "count", 1, MOST_FUNCTIONS))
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


@dataclass(frozen=True, eq=False, init=False)
class SplineBasis(Basis):
    """B-splines: polynomial pieces that join smoothly at the knots, for each input in turn.

    All the B-splines sum to 1, so the first is left out: the intercept restores it. Beyond the
    outer knots the end pieces continue as polynomials.

    Parameters
    ----------
    knots : array-like of shape (k,) or (k, d)
        Two or more increasing numbers, ends included: one list, or a column for each input.
    degree : int, default=3
        The degree of the pieces. Each input gets k + degree − 2 functions.

    Examples
    --------
    >>> cs.SplineBasis([0, 1, 2], degree=1)([0.5, 2])
    array([[0.5, 0. ],
           [0. , 1. ]])
    """

    knots: Floats
    degree: int
    exactness = Exactness.RATIONALS
    divides = True

    def __init__(self, knots: ArrayLike, degree: int = 3) -> None:
        positions = dense(as_matrix(knots, "knots"))
        if len(positions) < 2 or (np.diff(positions, axis=0) <= 0).any():
            raise InputError("knots must be two or more increasing numbers, the ends included.")
        object.__setattr__(self, "knots", positions)
        object.__setattr__(self, "degree", as_count(degree, "degree", 0, DEGREE))

    def __repr__(self) -> str:
        return f"SplineBasis({len(self.knots)} knots, degree {self.degree})"

    @classmethod
    def evenly_spaced(cls, low: ArrayLike, high: ArrayLike, count: int, degree: int = 3) -> Self:
        """A basis whose knots are evenly spaced along each input.

        Parameters
        ----------
        low, high : float or array-like of shape (d,)
            The first and the last knot.
        count : int
            The number of knots for each input, at least 2.
        degree : int, default=3
            The degree of the pieces.

        Returns
        -------
        SplineBasis
        """
        axes, _ = _even_axes(low, high, as_count(count, "count", 2, MOST_FUNCTIONS))
        return cls(np.column_stack(axes), degree)

    def resized(self, count: int) -> Self:
        """A basis of the same degree, with evenly spaced knots over the same range.

        Parameters
        ----------
        count : int
            The number of knots for each input.

        Returns
        -------
        SplineBasis
        """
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


def _for_each_input(positions: Floats, width: int, name: str) -> Floats:
    """The centres or knots with a row for each input, from one column for all or one for each."""
    if positions.shape[1] not in (1, width):
        raise InputError(
            f"X has {width} column(s) but the {name} have {positions.shape[1]}. "
            "Give one list for all columns of X, or a column for each."
        )
    return np.broadcast_to(positions, (len(positions), width)).T


def _even_axes(
    low: ArrayLike, high: ArrayLike, count: ArrayLike
) -> tuple[list[Floats], list[float]]:
    """Evenly spaced positions along each input, and their spacings. A single one is central."""
    ends = [dense(as_matrix(end, name)).ravel() for end, name in ((low, "low"), (high, "high"))]
    counts = [as_count(each, "count", 1, MOST_FUNCTIONS) for each in np.ravel(count).tolist()]
    if len({*map(len, ends), len(counts)} - {1}) > 1:
        raise InputError("low, high and count must each be one number, or one for each input.")
    axes, spacings = [], []
    for start, stop, size in zip(*np.broadcast_arrays(*ends, counts), strict=True):
        if start >= stop:
            raise InputError(f"low must be below high, but they are {start:g} and {stop:g}.")
        axes.append(np.linspace(start, stop, size) if size > 1 else np.array([start + stop]) / 2)
        spacings.append(float((stop - start) / max(1, size - 1)))
    return axes, spacings

"""A basis that a plain function computes, and what a `basis=` argument may be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.bases import Basis, PolynomialBasis
from convexsvm.numerics.arrays import Floats, Matrix, dense
from convexsvm.numerics.validation import as_array, as_flag, as_matrix

_SAME = 1e-6  # relative to a column, which lets a function compute in float32
_FIRST_ROWS = 5
_OF_ONE_POINT = "If it takes a single point, write FunctionBasis(function, by_row=True)."


@dataclass(frozen=True)
class FunctionBasis(Basis):
    """The features φ(x) that your own function computes. `basis=function` is short for it.

    Parameters
    ----------
    function : callable
        It takes an array of shape (n, d), and returns the (n, m) array with φ(xᵢ) in row i. Shape
        (n,) is one feature. No row of the result may depend on the other points.
    by_row : bool, default=False
        If True, the function takes a single point of shape (d,), and returns its m features.

    Examples
    --------
    >>> cs.FunctionBasis(lambda X: np.column_stack([X, X**2]))([2, 3])
    array([[2., 4.],
           [3., 9.]])
    >>> cs.FunctionBasis(lambda x: [x[0], x[0] * x[1]], by_row=True)([[2, 3]])
    array([[2., 6.]])
    """

    function: Callable[[Floats], Any]
    by_row: bool = False
    # The number of features that it has given, for each number of columns.
    _counts: dict[int, int] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"FunctionBasis takes a function, not {self.function!r:.60}.")
        object.__setattr__(self, "by_row", as_flag(self.by_row, "by_row"))

    def __repr__(self) -> str:
        return f"FunctionBasis({getattr(self.function, '__name__', self.function)})"

    def evaluate(self, X: Floats) -> Floats:
        if not len(X):
            return np.zeros((0, self.dimension(X.shape[1])))
        design = dense(as_matrix(self._table(X), f"The result of {self!r}")).copy()
        if self._counts.setdefault(X.shape[1], design.shape[1]) != design.shape[1]:
            raise InputError(
                f"{self!r} gave {self._counts[X.shape[1]]} feature(s) before, and "
                f"{design.shape[1]} for these points. It must always give the same. {_OF_ONE_POINT}"
            )
        if len(X) > 1 and not self.by_row:
            self._require_separate_rows(X, design)
        return design

    def dimension(self, width: int) -> int:
        if width not in self._counts:
            points = np.linspace(0.1, 0.9, _FIRST_ROWS * width).reshape(-1, width)
            return int(self._table(points).shape[1])
        return self._counts[width]

    def design(self, X: Matrix) -> Floats:
        self.meet(X)
        return super().design(X)

    def meet(self, X: Matrix) -> None:
        # Its size is learnt on real points, since it may be undefined on others.
        if X.shape[1] not in self._counts:
            self.evaluate(dense(X[:_FIRST_ROWS]))

    def names(self, inputs: list[str]) -> list[str]:
        return [f"φ{j + 1}" for j in range(self.dimension(len(inputs)))]

    def _table(self, X: Floats) -> Any:
        """What the function gives, with a row for each point."""
        if self.by_row:
            rows = [np.atleast_1d(self._call(x).squeeze()) for x in X]
            if rows[0].ndim > 1 or len({row.shape for row in rows}) > 1:
                raise InputError(
                    f"{self!r} must return the same number of features for each point, as a flat "
                    f"list. For the first point it returned shape {rows[0].shape}."
                )
            return np.array(rows)
        values = self._call(X)
        if values.ndim < 2 and len(X) in (1, values.size):
            return values.reshape(len(X), -1)
        if values.ndim != 2 or len(values) != len(X):
            raise InputError(
                f"{self!r} returned shape {values.shape} for points of shape {X.shape}. It must "
                "return a row for each point and a column for each feature, as "
                f"np.column_stack([X, X**2]) does. {_OF_ONE_POINT}"
            )
        return values

    def _call(self, points: Floats) -> Any:
        try:
            with np.errstate(all="ignore"):  # a result that is not finite is refused later
                values = self.function(points.copy())  # which the function may write to
            return dense(values) if sparse.issparse(values) else as_array(values)
        except (TypeError, ValueError, IndexError) as error:
            hint = "" if self.by_row else f" It gets all the points at once. {_OF_ONE_POINT}"
            raise InputError(
                f"{self!r} failed on an array of shape {points.shape}: {error}.{hint}"
            ) from error

    def _require_separate_rows(self, X: Floats, design: Floats) -> None:
        """A function of one point may take a matrix without complaint, and mix its rows."""
        allowed = _SAME * np.abs(design).max(axis=0)
        for row in (0, len(X) - 1):
            alone = self._table(X[row : row + 1])[0]
            if alone.shape != allowed.shape or not (np.abs(alone - design[row]) <= allowed).all():
                raise InputError(
                    f"{self!r} gives row {row} other features alone than together with the other "
                    "rows, so a prediction would depend on which points are asked for. Compute any "
                    f"mean or scale beforehand. {_OF_ONE_POINT}"
                )


# What a `basis=` argument may be. None is the inputs themselves.
BasisLike: TypeAlias = Basis | Callable[[Floats], Any] | None


def as_basis(value: object) -> Basis:
    """The basis that a `basis=` argument stands for."""
    if value is None:
        return PolynomialBasis(1)
    if isinstance(value, Basis):
        return value
    if callable(value) and not isinstance(value, type | Kernel):
        return FunctionBasis(value)
    raise InputError(
        f"basis is {value!r:.60}. Give a basis such as PolynomialBasis(3), or a function that "
        "turns the points into their features."
    )

"""The parameter γ, which may be given as a rule on the training data."""

import dataclasses
from fractions import Fraction
from typing import Self

import numpy as np

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    Number,
    entries,
    nonzeros_by_row,
    row_blocks,
    squared_row_norms,
    with_entries,
)
from convexsvm.numerics.validation import as_positive


class GammaKernel(Kernel):
    """The base of the kernels that have a γ. Each of them is a frozen dataclass.

    As in scikit-learn, "scale" is 1/(d·var X), with all entries pooled, and "auto" is 1/d.
    """

    gamma: float | str

    def __post_init__(self) -> None:
        if not (isinstance(self.gamma, str) and self.gamma in ("scale", "auto")):
            name = Message(Argument("gamma"), " (unless 'scale' or 'auto')")
            object.__setattr__(self, "gamma", as_positive(self.gamma, name))

    def fitted(self, X: Matrix) -> Self:
        if not isinstance(self.gamma, str):
            return self
        gamma = scale_gamma(X) if self.gamma == "scale" else Fraction(1, X.shape[1])
        # Every subclass is a dataclass, which the type checker cannot know.
        return dataclasses.replace(self, gamma=gamma)  # type: ignore[type-var]

    @property
    def _gamma(self) -> float:
        if isinstance(self.gamma, str):
            raise InputError(
                f"gamma={self.gamma!r} depends on the training data. Give a number, or use "
                "problem.kernel, where gamma has been computed from the data."
            )
        return self.gamma

    @property
    def _gamma_factor(self) -> str:
        """γ as a factor in a formula."""
        if isinstance(self.gamma, str):
            return "γ "
        return "" if self.gamma == 1 else f"{self.gamma:g} "


def scale_gamma(X: Matrix, weights: Floats | None = None) -> Number:
    """1/(d·var X), in which a row counts as often as its weight says."""
    variance = _pooled_variance(X) if weights is None else _weighted_variance(X, weights)
    return 1 / (X.shape[1] * variance) if variance else 1.0


def _weighted_variance(X: Matrix, weights: Floats) -> float:
    width, stored = X.shape[1], entries(X)
    mean = np.average(X @ np.ones(width), weights=weights) / width
    if isinstance(X, np.ndarray):
        squares = squared_row_norms(X - mean)
    else:
        zeros = width - nonzeros_by_row(X)
        squares = squared_row_norms(with_entries(X, stored - mean)) + zeros * mean**2
    return float(np.average(squares, weights=weights) / width)


def _pooled_variance(X: Matrix) -> Number:
    stored, count = entries(X), X.shape[0] * X.shape[1]
    mean = stored.sum() / count
    flat = stored.reshape(-1)
    squares = sum(np.sum((flat[block] - mean) ** 2) for block in row_blocks(len(flat), 1, 64_000))
    return (squares + (count - stored.size) * mean**2) / count

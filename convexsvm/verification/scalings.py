"""The factors that slip into a penalty or an answer, for every kind of problem."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats


class Factor(NamedTuple):
    """A `value`. A usual one has a `name`, such as "2n", and any other was read off the answer."""

    value: float
    name: str | None = None

    @property
    def is_fitted(self) -> bool:
        return self.name is None

    @property
    def inverse(self) -> "Factor":
        return Factor(1 / self.value, self.name)

    def on(self, symbol: str) -> str:
        """The symbol with this factor, as in "n·C" or "C/2"."""
        if self.name is None:
            return f"{self.value:.4g}·{symbol}"
        name = f"({self.name})" if "/" in self.name else self.name
        if self.value > 1:
            return f"{name}·{symbol}"
        return f"{symbol}/(2n)" if name == "2n" else f"{symbol}/{name}"


def factors(n: int, fitted: Iterable[float] = ()) -> Iterator[Factor]:
    """Those that a ½ or a mean over n rows brings, and then the `fitted` ones. None repeats."""
    sizes = [Factor(2, "2"), Factor(n, "n"), Factor(2 * n, "2n"), Factor(n / 2, "n/2")]
    usual = [each for size in sizes if size.value > 1 for each in (size, size.inverse)]
    seen = [1.0]
    for factor in [*usual, *(Factor(float(each)) for each in fitted)]:
        if 1e-12 < factor.value < np.inf and all(abs(factor.value / k - 1) > 1e-3 for k in seen):
            seen.append(factor.value)
            yield factor


def ratio(values: Floats, optimal: Floats) -> float:
    """The k for which the values are nearest to k times the optimal ones, but for a shift."""
    values, optimal = values - values.mean(axis=0), optimal - optimal.mean(axis=0)
    return float(np.sum(values * optimal) / np.sum(optimal * optimal))


def stray_factors(n: int, fitted: float, error: float) -> Iterator[Factor]:
    """The usual factors that are within a relative `error` of the `fitted` one, and then that."""
    return (k for k in factors(n, [fitted]) if abs(fitted / k.value - 1) <= error)

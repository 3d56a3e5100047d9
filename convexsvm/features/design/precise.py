"""The least-squares problem in balls or in rationals.

With digits to spare, the normal equations do no harm. With φ̄ the weighted mean of the rows and
N = (Φ − φ̄)ᵀS(Φ − φ̄) + λI, the objective exceeds its optimum by gᵀN⁺g + (Σ sᵢrᵢ)²/Σ sᵢ, where r is
the residual and g = (Φ − φ̄)ᵀSr + λw.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Number, Numbers
from convexsvm.numerics.number_systems import RATIONALS, NumberSystem, inner_products


class PreciseMeasure(NamedTuple):
    """`step` leads from an optimal w to this one, and `fit_step` does so for the fitted values."""

    residual: Enclosure
    objective: Enclosure
    excess: Enclosure
    step: Enclosure
    fit_step: Numbers


class PreciseDesign:
    """The normal equations of the `arrays` Φ, t and s. Methods take and give fractions.

    The arrays hold these `numbers`, which must be active while this is built.
    In balls the rank must be the largest that `distinct`, the rows that differ and count, allow.
    Methods raise ZeroDivisionError where that is not proved.
    """

    def __init__(
        self,
        arrays: tuple[Numbers, Numbers, Numbers],
        ridge: Number,
        intercept: bool,
        distinct: Numbers,
        numbers: NumberSystem,
    ) -> None:
        self._features, self._t, self._weights = arrays
        self._ridge, self.numbers = numbers.number(ridge), numbers
        intercepts = 1 if intercept else 0
        # Each row's share in the mean that is taken off. Without an intercept, none is.
        self._shares = self._weights * intercepts / self._weights.sum()
        self._mean = numbers.times(self._features.T, self._shares)
        self._centred = self._features - self._mean
        columns = self._centred.T
        normal = inner_products(columns * self._weights, columns)
        normal[np.diag_indices_from(normal)] += self._ridge

        # The shortest w lies in the span of the rows.
        self._span: Numbers | None = None
        if numbers.bits is None:
            if len(kept := RATIONALS.independent_columns(normal)) < len(normal):
                self._span = normal[kept]
        elif not ridge and len(distinct) - intercepts < len(normal):
            self._span = self._centred[distinct[intercepts:]]
        if self._span is not None:
            normal = inner_products(inner_products(self._span, normal), self._span)
        self._normal = normal
        self.rank = len(normal) + intercepts

    def fit(self) -> tuple[Enclosure, Fraction]:
        """The shortest optimal w, and the b that goes with its midpoint."""
        numbers = self.numbers
        with numbers.active():
            mean = self._shares @ self._t
            gradient = numbers.times(self._centred.T, self._weights * (self._t - mean))
            value, error = numbers.enclose(self._solve(gradient))
            value[np.abs(value) <= error] = Fraction(0)
            b = mean - numbers.times(self._mean[None, :], numbers.array(value))
            return Enclosure(value, error), numbers.nearest(b)[0]

    def measure(self, w: Numbers, b: Number | None) -> tuple[PreciseMeasure, Fraction]:
        """How far a fit is from the optimum, and its b, which unless given is the best for w."""
        numbers, weights = self.numbers, self._weights
        with numbers.active():
            w = numbers.array(w)
            residual = numbers.times(self._features, w) - self._t
            b = numbers.nearest(-np.array([self._shares @ residual]))[0] if b is None else b
            residual = residual + numbers.number(b)
            gradient = numbers.times(self._centred.T, weights * residual) + w * self._ridge
            step, shift = self._solve(gradient), self._shares @ residual
            objective = weights @ (residual * residual) + self._ridge * (w @ w)
            excess = gradient @ step + shift * shift * weights.sum()
            parts = residual, np.array([objective]), np.array([excess]), step
            fit_step = numbers.nearest(numbers.times(self._centred, step) + shift)
            return PreciseMeasure._make([*map(numbers.enclose, parts), fit_step]), b

    def _solve(self, gradient: Numbers) -> Numbers:
        """N⁺ gradient."""
        numbers, span = self.numbers, self._span
        if span is None:
            return numbers.solve(self._normal, gradient[:, None])[:, 0]
        within = numbers.solve(self._normal, numbers.times(span, gradient)[:, None])[:, 0]
        return numbers.times(span.T, within)

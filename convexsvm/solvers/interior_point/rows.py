"""Some terms of a form in explicit features, with the others held where they are.

With v = (w, b) and the rows aⱼ = (φⱼ, group of j), the residuals are r = t − Av. The optimum has
Ev = Aᵀβ + c, where E is 1 on w and 0 on b, and c is what the held terms and the sums contribute.
Every Newton step here solves the normal equations (E + AᵀΘA)Δv = ρ for some diagonal Θ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, Matrix, row_blocks, squared_row_norms
from convexsvm.numerics.machine.cores import share

_BLOCK = 250_000
_LOST = 1e-13  # a pivot this small, beside its diagonal entry, has few correct digits
_WORTH_SHARING = 2e7  # multiplications


class Iterate(NamedTuple):
    """`drift` is Aᵀβ + c − Ev.

    It and r are carried along. Computed anew, their rounding would change at every step, and a
    large Θ or a large β would make much of that.
    """

    beta: Floats
    v: Floats
    r: Floats
    drift: Floats


@dataclass(frozen=True, eq=False)
class Rows:
    features: Matrix
    groups: Floats
    t: Floats
    lo: Floats
    hi: Floats
    d: Floats
    constant: Floats
    target_size: float

    @classmethod
    def of(cls, form: Form) -> Self:
        features = form.space.matrix
        constant = np.append(np.zeros(features.shape[1]), -form.sums)
        arrays = form.groups, form.t, form.lo, form.hi, form.d
        return cls(features, *arrays, constant, form.target_size)

    def part(self, chosen: Indices, beta: Floats) -> "Rows":
        """The chosen terms, with the others held at this β."""
        held = beta.copy()
        held[chosen] = 0
        arrays = self.groups[:, chosen], self.t[chosen], self.lo[chosen], self.hi[chosen]
        constant = self.combined(held)
        return Rows(self.features[chosen], *arrays, self.d[chosen], constant, self.target_size)

    def scale(self, r: Floats) -> float:
        """Of the targets or, if those are 0, of these residuals. At first they are 0 too."""
        if self.target_size or r.any():
            return self.target_size or float(np.abs(r).mean())
        sums = np.abs(self.constant[self.width :]).sum()
        return float(sums * squared_row_norms(self.features[:1000]).mean() / self.width) or 1.0

    @property
    def width(self) -> int:
        return int(self.features.shape[1])

    @cached_property
    def is_boxed(self) -> bool:
        """Whether every box is finite and no term is damped."""
        return not self.d.any() and bool(np.isfinite(self.hi - self.lo).all())

    @property
    def can_balance(self) -> bool:
        """Whether each group's sum lies strictly within what the boxes allow."""
        return len(self.t) > 0 and all(
            self.lo[members > 0].sum() < -held < self.hi[members > 0].sum()
            for members, held in zip(self.groups, self.constant[self.width :], strict=True)
        )

    @cached_property
    def penalty(self) -> Floats:
        """The diagonal of E."""
        return (np.arange(len(self.constant)) < self.width).astype(float)

    @cached_property
    def _transposed(self) -> Matrix:
        return self.features.T

    def times(self, v: Floats) -> Floats:
        """Av."""
        values = self.features @ v[: self.width]
        values += v[self.width] if len(self.groups) == 1 else v[self.width :] @ self.groups
        return np.asarray(values)

    def transposed_times(self, beta: Floats) -> Floats:
        """Aᵀβ."""
        return np.concatenate([self._transposed @ beta, self.groups @ beta])

    def combined(self, beta: Floats) -> Floats:
        """Aᵀβ + c."""
        return self.transposed_times(beta) + self.constant

    def at(self, beta: Floats, v: Floats) -> Iterate:
        return Iterate(beta, v, self.t - self.times(v), self.combined(beta) - self.penalty * v)

    def moved(self, point: Iterate, beta: Floats, dv: Floats, df: Floats) -> Iterate:
        """To this β, with v + dv. `df` is A·dv."""
        drift = point.drift + self.transposed_times(beta - point.beta) - self.penalty * dv
        return Iterate(beta, point.v + dv, point.r - df, drift)

    def solver(self, theta: Floats, chosen: Indices | None = None) -> Callable[[Floats], Floats]:
        """ρ ↦ Δv, with Θ = `theta` on the chosen rows and 0 on the others."""
        matrix = self._normal_matrix(theta, chosen)
        diagonal = matrix.diagonal() + self.penalty
        is_idle = diagonal == 0  # a group with no row has nothing to fix its intercept
        diagonal[is_idle] = 1
        for ridge in 4 * ROUNDOFF * 100.0 ** np.arange(8):
            np.fill_diagonal(matrix, diagonal * (1 + ridge))
            factor, failed = dpotrf(matrix.T, lower=True, clean=False)
            is_lost = failed or (factor.diagonal() ** 2 < _LOST * diagonal).any()
            if is_lost and isinstance(self.features, np.ndarray):
                factor = self._factor_by_qr(theta, chosen, np.where(is_idle, 1, self.penalty)).T
                break
            if not failed:
                break
        return lambda side: np.asarray(dpotrs(factor, side, lower=True)[0])

    def _factor_by_qr(self, theta: Floats, chosen: Indices | None, extra: Floats) -> Floats:
        """The Cholesky factor without forming AᵀΘA, which squares the condition number."""
        factor = np.diag(extra)
        for block in row_blocks(len(theta), len(extra), max(_BLOCK, 4 * len(extra) ** 2)):
            stack = np.vstack([self._scaled(theta, chosen, block), factor])
            factor = np.asarray(np.linalg.qr(stack, "r"))
        return factor

    def _scaled(self, theta: Floats, chosen: Indices | None, block: slice) -> Floats:
        """Some rows of √Θ·A."""
        taken = block if chosen is None else chosen[block]
        scaled = np.concatenate([self.features[taken], self.groups[:, taken].T], axis=1)
        scaled *= np.sqrt(theta[block, None])
        return scaled

    def _normal_matrix(self, theta: Floats, chosen: Indices | None) -> Floats:
        """At least the upper triangle of AᵀΘA."""
        size, features, width = len(self.constant), self.features, self.width
        rows = np.arange(len(theta)) if chosen is None else chosen
        if not isinstance(features, np.ndarray):
            from convexsvm.numerics.machine.sparse_loops import add_outer_products

            matrix, weights = np.zeros((size, size)), np.zeros(len(self.t))
            add_outer_products(
                features.indptr, features.indices, features.data, rows, theta, matrix
            )
            weights[rows] = theta
            for column, members in enumerate(self.groups, width):
                matrix[:, column] = self.transposed_times(members * weights)
            return matrix

        def product(block: slice) -> Floats:
            scaled = self._scaled(theta, chosen, block)
            return scaled.T @ scaled

        if len(rows) * size * size < _WORTH_SHARING:
            return product(slice(None))
        halves = [np.zeros((size, size)), np.zeros((size, size))]
        blocks = list(
            row_blocks(len(rows), size, min(max(_BLOCK, size * size), (len(rows) + 1) // 2 * size))
        )

        def add(half: int) -> None:
            for block in blocks[half::2]:
                halves[half] += product(block)

        share(add, range(2), 1.0)
        return halves[0] + halves[1]

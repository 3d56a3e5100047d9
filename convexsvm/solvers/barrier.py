"""A primal-dual barrier method in many bits, for the composites that float64 cannot certify.

Each finite bound on a multiplier uⱼ has a slack s and a price p, and the iterates follow s·p = μ
down to 0 by Mehrotra's predictor and corrector. With Θ = 1/(ℓ*″ + Σ p/s), a Newton step solves

    (R + backwardᵀ Θ forward) Δx = a right side,    R = 1 in the ridge's places.

In a group, Θ is projected so that the multipliers keep their sum. With digits to spare the method
needs no scaling, no refinement and no crossover, and so it shares little with the one in floats.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexsvm.duality.composite import CompositeModel, CompositePoint
from convexsvm.duality.composite_in_balls import CompositeInBalls
from convexsvm.features.sizes import has_precise_features
from convexsvm.numerics.arrays import Number, Numbers, largest
from convexsvm.numerics.limits import BARRIER_ENTRIES, BARRIER_PRODUCTS, MOST_BITS
from convexsvm.numerics.number_systems import (
    MORE_BITS,
    Balls,
    inner_products,
    midpoints,
    radii,
)
from convexsvm.solvers.base import CompositeAnswer, Solver, SolverFailed
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.options import Options

_MAX_STEPS = 600
_OPERATIONS = 2e9  # products of two numbers of 512 bits, which is some minutes
_NEGLIGIBLE = 2.0**-70  # a relative change that floats cannot show
_CLEARANCE = 2.0**-90
_SHORT_STEP, _MAX_SHORT_STEPS = 1e-3, 20


class Barrier(Solver[CompositeModel, CompositeAnswer]):
    """In ball arithmetic, with enough bits for the range of the kernel and of the multipliers."""

    name = "barrier method"
    can_be_named = False
    model_type = CompositeModel

    def supports(self, model: CompositeModel) -> bool:
        data, terms = model.data, model.terms
        is_explicit = has_precise_features(data.kernel, data.X, rational=False)
        width = terms.n_points
        if is_explicit or terms.needs_coordinates:
            width = data.dimension or 0
        rows, unknowns = len(terms.residuals.t), width * terms.outputs + terms.residuals.B.shape[1]
        fits = rows * unknowns <= BARRIER_ENTRIES
        return (
            data.has_more_digits and fits and max(rows, unknowns) * unknowns**2 <= BARRIER_PRODUCTS
        )

    def solve(
        self, model: CompositeModel, start: CompositeAnswer | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        terms, explicit = model.terms, model.terms.needs_coordinates
        rough = model.data.precise_features(Balls(64), explicit=explicit)
        with rough.numbers.active():
            bits = _bits_needed(CompositeInBalls(terms, rough))
        if bits > MOST_BITS:
            raise SolverFailed(
                f"Even a precision of {MOST_BITS:,} bits is too low for this problem. Lower C, or "
                "the degree if you use a polynomial."
            )
        space = model.data.precise_features(Balls(bits), explicit=explicit)
        budget = Budget(_MAX_STEPS, _OPERATIONS, options.deadline)
        with space.numbers.active():
            try:
                point = _Path(CompositeInBalls(terms, space)).follow(budget)
            except ZeroDivisionError:
                raise SolverFailed(
                    f"The solve in higher precision ({bits} bits) met a singular system of "
                    "equations."
                ) from None
        steps = budget.steps_taken
        yield CompositeAnswer(space, point, steps=steps, notes=(MORE_BITS,), only_if_certified=True)

    def __str__(self) -> str:
        return "barrier method in higher precision"


def _typical_multiplier(rows: CompositeInBalls) -> float:
    """The largest weight of a loss."""
    losses = rows.losses
    unit = largest(rows.terms.residuals.t) or 1.0
    sizes = np.concatenate([losses.lo, losses.hi, losses.c, unit / losses.d[losses.d > 0]])
    return largest(sizes[np.isfinite(sizes)]) or 1.0


def _bits_needed(rows: CompositeInBalls) -> int:
    """μ falls from the multipliers' size to below 1/K, and the Newton system spans twice that."""
    size, typical = rows.space.size or 1, _typical_multiplier(rows)
    span = abs(math.log2(size.numerator) - math.log2(size.denominator)) + abs(math.log2(typical))
    return 64 * math.ceil(3 * (span - 2 * math.log2(_NEGLIGIBLE)) / 64)


class _Step(NamedTuple):
    x: Numbers
    u: Numbers
    slacks: Numbers
    prices: Numbers


class _Path:
    """The iterates. All their numbers are the midpoints of balls."""

    def __init__(self, rows: CompositeInBalls) -> None:
        assert isinstance(rows.numbers, Balls)
        self._rows, self._numbers = rows, rows.numbers
        self._losses = losses = rows.losses
        self._forward, self._backward = midpoints(rows.forward[:-1]), midpoints(rows.backward[:-1])
        self._slope_of_affine_part = midpoints(rows.backward[-1])
        self._is_fixed = losses.lo == losses.hi
        lower, upper = (
            np.flatnonzero(np.isfinite(end) & ~self._is_fixed) for end in (losses.lo, losses.hi)
        )
        self._bounded = np.concatenate([lower, upper])  # the row of each bound
        self._bounds = self._numbers.array(np.concatenate([losses.lo[lower], losses.hi[upper]]))
        self._signs = self._numbers.array(np.repeat([1.0, -1.0], [len(lower), len(upper)]))
        # A one-sided row is solved as if it were a little worse, so that rounding cannot break it.
        self._sides = np.where(losses.lo == 0, 2, np.where(losses.hi == 0, -2, 0))
        self._sides[(self._forward == 0).all(axis=1)] = 0
        self._one = self._numbers.number(1)
        self._tiny = self._one / 2 ** (self._numbers.bits // 2)
        self._unit = self._numbers.number(largest(rows.terms.residuals.t) or 1.0)
        lengths = midpoints(rows.squared_lengths)
        self._longest = max(lengths)
        shares = np.sqrt(lengths / self._longest) if self._longest > 0 else lengths
        self._clearance = _CLEARANCE * self._unit * np.where(lengths > 0, shares, self._one)
        self._start()

    def follow(self, budget: Budget) -> CompositePoint:
        """Step until μ moves neither the objective nor a decision value, or no further."""
        count, unknowns = self._forward.shape
        cost = ((count + unknowns) * unknowns + 500 * count) * unknowns * self._numbers.bits / 512
        short_steps = 0
        while short_steps < _MAX_SHORT_STEPS and budget.spend(cost):
            before = self._r
            length = self._step()
            short_steps += length < _SHORT_STEP
            if self._has_converged(length, before):
                break
        w, z = np.split(self._numbers.nearest(self._x), [self._rows.weights])
        u = self._numbers.nearest(self._on_bounds())
        if not u[self._losses.has_entropy].all():  # as when separable classes have no penalty
            raise SolverFailed("The loss keeps falling as w grows, so there may be no optimum.")
        return CompositePoint(u, w.reshape(-1, self._rows.terms.outputs), z)

    def _start(self) -> None:
        """Fitting every row by least squares shows the size that the multipliers will have."""
        losses, numbers = self._losses, self._numbers
        typical = numbers.number(_typical_multiplier(self._rows))
        self._x = numbers.array(np.zeros(self._forward.shape[1]))
        t = midpoints(self._rows.t[:-1])
        self._factor(np.full(len(t), typical / self._unit))
        self._x, fitted = self._solve(t, self._slope_of_affine_part)
        size = max(midpoints(np.abs(fitted)))
        size = size if size > self._tiny else typical

        widths = np.minimum(losses.hi - losses.lo, np.finfo(float).max)
        room = np.minimum(numbers.array(widths / 2), size)
        lo, hi = (numbers.array(np.clip(end, -1e300, 1e300)) for end in (losses.lo, losses.hi))
        self._u = midpoints(
            np.minimum(np.maximum(midpoints(lo + room), 0 * room), midpoints(hi - room))
        )
        self._r = self._residuals()
        lengths = midpoints(self._rows.squared_lengths)
        for rows in losses.groups:  # the row that moves w least takes what the others leave
            weights, top = numbers.array(losses.c[rows]), lengths[rows].argmin(axis=1)
            self._u[rows] = np.minimum(midpoints(weights / rows.shape[1]), size)
            at_top = rows[np.arange(len(rows)), top]
            self._u[at_top] += weights[:, 0] - self._u[rows].sum(axis=1)
        self._u = midpoints(self._u)
        self._prices = midpoints(size * max(self._unit, *np.abs(self._r)) / self._slacks())

    def _residuals(self) -> Numbers:
        r = self._rows.residuals(self._x)[:-1]
        return midpoints(r + self._sides * (radii(r) + self._clearance))

    def _slacks(self) -> Numbers:
        return midpoints(self._signs * (self._u[self._bounded] - self._bounds))

    def _by_row(self, of_bounds: Numbers) -> Numbers:
        totals = np.full(len(self._u), 0 * self._one)
        np.add.at(totals, self._bounded, of_bounds)
        return totals

    def _step(self) -> Number:
        """Take one predictor-corrector step, and return its length."""
        slacks, prices = self._slacks(), self._prices
        slopes, curvatures = self._losses.derivatives(self._u)
        curvatures = curvatures + self._by_row(prices / slacks)
        # The multiplier of an equality has no curvature, and so is given a little.
        curvatures[self._losses.is_equality | self._is_fixed] = self._tiny
        self._factor(np.where(self._is_fixed, 0 * self._one, 1 / curvatures))
        imbalance = self._numbers.times(self._backward.T, self._u) + self._slope_of_affine_part
        imbalance[self._rows.in_ridge] -= self._x[self._rows.in_ridge]

        def direction(products: Numbers) -> _Step:
            """Toward these products of slack and price."""
            side = self._r - slopes + self._by_row(self._signs * products / slacks)
            dx, du = self._solve(side, imbalance)
            ds = self._signs * du[self._bounded]
            return _Step(dx, du, ds, midpoints((products - prices * ds) / slacks - prices))

        def longest(step: _Step) -> Number:
            shrinking = midpoints(np.concatenate([-step.slacks / slacks, -step.prices / prices]))
            return (1 / max([self._one, *shrinking])).mid()

        step, length = direction(0 * slacks), self._one
        if len(slacks):
            reach, gap = longest(step), slacks @ prices
            left = ((slacks + reach * step.slacks) @ (prices + reach * step.prices) / gap).mid()
            # A better predictor may go nearer to the boundary, which makes convergence quadratic.
            caution = max(min(left, self._one / 100), self._one * _NEGLIGIBLE)
            target = max(left, caution) ** 2 * max(left, self._one / 100) * gap / len(slacks)
            step = direction(target - reach * step.slacks * step.prices)
            length = ((1 - caution) * longest(step)).mid()
        self._x, self._u = (
            midpoints(self._x + length * step.x),
            midpoints(self._u + length * step.u),
        )
        self._prices, self._r = midpoints(prices + length * step.prices), self._residuals()
        return length

    def _factor(self, theta: Numbers) -> None:
        self._theta = midpoints(theta)
        self._weighted = self._times_theta(self._forward)
        system = midpoints(inner_products(self._backward.T, self._weighted.T))
        # An unknown that no row depends on, as b in a ranking, stays where it is.
        damping = np.where(
            self._rows.in_ridge, self._one, self._tiny * (np.diag(system) + self._tiny)
        )
        self._system = midpoints(system + np.diag(damping))

    def _times_theta(self, columns: Numbers) -> Numbers:
        theta = self._theta[:, None]
        result = theta * columns
        for rows in self._losses.groups:
            means = result[rows].sum(axis=1) / theta[rows].sum(axis=1)
            result[rows] -= theta[rows] * means[:, None]
        return np.asarray(result)

    def _solve(self, side: Numbers, imbalance: Numbers) -> tuple[Numbers, Numbers]:
        """Δx, and Δu = Θ(side − forward·Δx)."""
        numbers, free = self._numbers, self._times_theta(midpoints(side)[:, None])[:, 0]
        dx = numbers.solve_roughly(self._system, numbers.times(self._backward.T, free) + imbalance)
        moved = self._times_theta(numbers.times(self._forward, dx)[:, None])[:, 0]
        return dx, midpoints(free - moved)

    def _has_converged(self, length: Number, before: Numbers) -> bool:
        """‖w − w*‖² is at most twice the gap, which bounds the error of each decision value."""
        gap = (self._slacks() @ self._prices + 0 * self._one).mid()
        w = self._x[: self._rows.weights]
        size = np.abs(self._u) @ np.abs(midpoints(self._rows.t[:-1])) + self._rows.squared_norm(w)
        small = _NEGLIGIBLE**2
        if gap > small * size.mid() and gap > self._tiny:
            return False
        is_settled = max(np.abs(self._r - before)) <= _NEGLIGIBLE * max(self._unit, *np.abs(before))
        return bool(
            gap * self._longest <= small * self._unit**2 and (is_settled or length > 1 - 1e-9)
        )

    def _on_bounds(self) -> Numbers:
        """u, with each multiplier on its bound if that moves nothing."""
        u, slacks = self._u.copy(), self._slacks()
        is_small = slacks <= _NEGLIGIBLE * max(np.abs(u))
        is_idle = midpoints(slacks * self._longest) <= _NEGLIGIBLE * self._unit
        reached = is_small & is_idle & ~self._losses.has_entropy[self._bounded]
        u[self._bounded[reached]] = self._bounds[reached]
        return u

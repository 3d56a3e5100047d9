"""The method of multipliers, with semismooth Newton steps on each of its subproblems.

A subproblem is the primal with its kinks rounded off about a centre ū: see `smoothing.py`. Once
that is nearly solved, the gradient u of its losses is the next centre, and the kinks may narrow.
When the rows on the kinks no longer change, each round is one Newton step on that face.

The residuals are updated along with x, and are not computed from it. Those on a narrow kink are
tiny, and so keep the digits that their multipliers need.
"""

from functools import partial

import numpy as np

from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.newton.line_search import Line, Trial, line_search
from convexsvm.solvers.newton.no_optimum import NoOptimum
from convexsvm.solvers.newton.scales import Scales
from convexsvm.solvers.newton.smoothing import Derivatives, Smoothing
from convexsvm.solvers.newton.steps import Steps, System

# Relative to the stiffness of each unknown that has no ridge.
_MOST_DAMPING, _FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-6, 1e-12
_NEARLY_SOLVED = 0.1  # what is left of a subproblem, relative to the move of its multipliers
_ROUGHEST, _FINEST = 0.1, 1e-4  # the accuracy of an iterative step
_MOST_IDLE_ROUNDS, _MOST_IDLE_STEPS = 20, 3
_RUNAWAY = 1e20  # the growth of the residuals past which nothing of t is left in them
_NO_FORCE = 1e-6  # multipliers, relative to their first size, that count as 0 until the last try
_NO_GAIN = 1e-16  # relative to the objective
_LONGEST_STEP = 1e3  # times the Newton step
# Relative changes of the residuals and the multipliers. Steps that are small should fall quickly.
# A residual that is tiny is on its kink, and a step that is noise is not worth another.
_SMALL, _TINY, _NOISE = 1e-6, 1e-12, 1e-14


class MultiplierMethod:
    """The iterate `x`, and its multipliers `u`. Both start at 0, or as `start` has them."""

    def __init__(self, steps: Steps, scales: Scales, start: tuple[Floats, Floats] | None) -> None:
        unknowns = steps.unknowns
        self._steps, self._unknowns, self._scales = steps, unknowns, scales
        t = unknowns.terms.residuals.t
        x, centre = start or (np.zeros(unknowns.size), scales.rest)
        self.x: Floats = x
        self._r = t - unknowns.move(self.x).rows if start else t.copy()
        self._smoothing = Smoothing(unknowns.terms, centre, self._scales.softness)
        self._smoothing.level(self._r)
        self._derivatives = self._smoothing.at(self._r)
        self._predicted: Derivatives | None = None
        self._damping = _FIRST_DAMPING * scales.curvature
        # In units of the residuals: the last step, and how far the last round left them off a kink.
        self._step_size, self._last_miss = np.inf, 0.0
        self._kept_its_face = self._was_iterative = self._is_slight = False

    @property
    def u(self) -> Floats:
        return self._derivatives.u

    def point(self) -> Floats:
        """x, with each unknown that a row of its own holds at a kink put exactly there."""
        x, (rows, places, slopes) = self.x.copy(), self._unknowns.own_rows
        if len(rows):
            is_near = np.abs(self._r[rows]) <= _TINY * self._unit() * self._scales.lengths[rows]
            is_held = is_near & self._smoothing.has_kink_at_0[rows]
            x[places[is_held]] = (self._unknowns.terms.residuals.t[rows] / slopes)[is_held] + 0.0
        return x

    def converge(self, tol: float, budget: Budget, no_optimum: NoOptimum | None) -> bool:
        """Go on until the gap seems within `tol`, or only noise is left. False if cut short."""
        smoothing, steps, rounds = self._smoothing, 0, _Stall(_MOST_IDLE_ROUNDS)
        in_round = _Stall(_MOST_IDLE_STEPS)
        while budget.spend(0):
            leftover, steps, unit = self._step(_NO_FORCE if tol else 0.0), steps + 1, self._unit()
            if no_optimum is not None:
                no_optimum.watch(self.x, self.u, unit)
            if not unit < _RUNAWAY * self._scales.unit:
                break
            change = self.u - smoothing.centre
            misses = smoothing.softness * np.abs(change) / (unit * self._scales.lengths)
            miss, moved = largest(misses), float(smoothing.softness @ change**2)
            # A step that takes rows on or off their kinks makes headway, and so counts for less.
            is_noise = self._step_size < _NOISE or (
                self._is_slight
                and in_round.is_reached(self._step_size, 1 if self._kept_its_face else 0.05)
            )
            budget.progress.objective = unit * float(np.abs(self.u) @ self._scales.lengths)
            budget.progress.show(partial(float, leftover + moved))
            budget.progress.report()
            if miss <= max(tol / 1000, _NOISE / 10) or self._last_miss / 2 < miss < _TINY:
                if is_noise or self._is_stationary(tol, leftover, unit):
                    return True
            elif is_noise or leftover <= _NEARLY_SOLVED * moved:
                softness = self._narrowed(misses, steps)
                if (softness == smoothing.softness).all() and rounds.is_reached(miss):
                    return True
                self._recentre(softness)
                self._last_miss, steps, in_round = miss, 0, _Stall(_MOST_IDLE_STEPS)
        return False

    def refresh(self, r: Floats) -> None:
        """Go on from the true residuals, without the errors that their updates have gathered."""
        self._r = r
        # A sharp kink would turn the new errors into large changes of its multiplier.
        self._recentre(np.minimum(1e5 * self._smoothing.softness, self._scales.softness))
        self._last_miss = np.inf

    def _unit(self) -> float:
        """A typical residual."""
        scales = self._scales
        return max(float(np.mean(np.abs(self._r) / scales.lengths)), 1e-3 * scales.unit)

    def _is_stationary(self, tol: float, leftover: float, unit: float) -> bool:
        unknowns = self._unknowns
        if self._step_size <= tol / 1000:
            return True
        if self._step_size > 1e-3 or not unknowns.terms.has_ridge:
            return False
        if leftover > tol / 1000 * unit * (np.abs(self.u) @ self._scales.lengths):
            return False
        return unknowns.reach(unknowns.descent(self.x, self.u)) <= 10 * tol * unit

    def _narrowed(self, misses: Floats, steps: int) -> Floats:
        """The next softness. The blocks that lag are narrowed, and by more after an easy round."""
        softness, miss = self._smoothing.softness.copy(), largest(misses)
        if miss > self._last_miss / 300:
            factor = 12 if steps <= 1 else 4 if steps <= 6 else 1.7
            if self._was_iterative:  # whose iterations grow with the curvature
                factor = min(factor, 3)
            for block in self._unknowns.terms.blocks:
                if largest(misses[block.rows]) >= miss / 100:
                    softness[block.rows] /= factor
        return np.where(softness > 0, np.maximum(softness, self._scales.least_softness), 0)

    def _recentre(self, softness: Floats) -> None:
        self._predicted = self._smoothing.recentre(self._r, self._derivatives, softness)

    def _step(self, no_force: float) -> float:
        """Take one Newton step, and estimate how much the subproblem has left to gain.

        Multipliers below `no_force` times their first size count as 0.
        """
        unknowns, scales, unit = self._unknowns, self._scales, self._unit()
        u, curvature = self._predicted or self._derivatives
        forces = np.abs(u) * scales.lengths
        total_force = float(forces.sum())
        # Where nothing depends on an unknown, the rounding of the gradient must not move it far.
        self._damping = max(self._damping, _LEAST_DAMPING * total_force / unit, 1e-100)
        damping, side = self._damping * scales.stiffness, unknowns.descent(self.x, u)
        wanted = float(np.clip(self._step_size, _FINEST, _ROUGHEST))
        system = System(unknowns.ridge + damping, curvature, side, wanted)
        move, accuracy = self._steps.solve(system)

        change, self._was_iterative = curvature.times(move.rows), accuracy > 0
        bend = max(float(unknowns.ridge * move.x @ move.image), 0.0)
        damped = float(damping @ move.x**2)
        decrement = bend + damped + float(change @ move.rows)
        self._step_size = max(
            largest(move.rows / scales.lengths) / unit,
            largest(change * scales.lengths) / (largest(forces) or 1.0),
        )
        # A long step may gain nothing: along a flat direction, or where a loss only tends to 0.
        objective = (total_force + no_force * scales.curvature * scales.unit) * unit
        self._is_slight = self._step_size < _SMALL or decrement <= _NO_GAIN * objective

        line = Line(self._r, move.rows, u, -decrement, bend)
        length, self._r, self._derivatives = self._along(line)
        self.x, self._predicted = self.x + length * move.x, None
        self._kept_its_face = np.array_equal(curvature.h > 0, self._derivatives.curvature.h > 0)
        if length >= 0.5:
            self._damping /= 10
        elif damped > decrement / 10:
            self._damping = min(self._damping / max(length, 0.01), _MOST_DAMPING * scales.curvature)

        # What is left is where u missed its prediction, and what the step itself left undone.
        surprise, softness = np.abs(self.u - (u - length * change)), self._smoothing.softness
        distances = np.where(softness > 0, softness * surprise, length * np.abs(move.rows))
        return float(surprise @ distances + damped + ((1 - length) ** 2 + accuracy**2) * decrement)

    def _along(self, line: Line) -> Trial:
        smoothing = self._smoothing
        if self._step_size <= _NOISE:
            return Trial(1.0, r := line.r - line.rows, smoothing.at(r))
        if self._predicted is not None:
            true = smoothing.at(line.r)
            slope = line.first_slope - float(line.rows @ (true.u - line.u))
            if not slope < 0:
                return Trial(0.0, line.r, true)
            line = line._replace(u=true.u, first_slope=slope)
        is_fine = self._predicted is not None or self._is_slight
        return line_search(smoothing, line, 1.0 if is_fine else _LONGEST_STEP)


class _Stall:
    """Sees when an error has not halved in more than `patience` tries."""

    def __init__(self, patience: int) -> None:
        self._patience, self._least, self._tries = patience, np.inf, 0.0

    def is_reached(self, error: float, tries: float = 1) -> bool:
        self._tries += tries
        if error < self._least / 2:
            self._least, self._tries = error, 0
        return self._tries > self._patience

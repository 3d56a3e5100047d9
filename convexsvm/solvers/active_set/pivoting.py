"""An active-set method for numbers that have digits to spare: rationals, and floats of many bits.

The float64 method spends its length on living with rounding. This one only pivots, and keeps the
moving terms independent.
"""

from collections import Counter

import numpy as np

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.features.precise import PreciseFeatures
from convexsvm.numerics.arrays import Indices, Mask, Number, Numbers, infinite
from convexsvm.numerics.rationals import ONE, floats, fractions
from convexsvm.solvers.active_set.independent import independent_terms
from convexsvm.solvers.budget import Budget

_MANY_FREE = 100


class Pivoting:
    """Maximises D from `start`. After `run`, read `beta`, or `ray` if D looks unbounded."""

    def __init__(self, form: Form, space: PreciseFeatures, start: Numbers, budget: Budget) -> None:
        self._form, self._space, self._numbers, self._budget = form, space, space.numbers, budget
        self.beta = repair(form, start)
        self.ray: Numbers | None = None
        self._batch = 1
        self._size = space.size or ONE
        self._priced = fractions(np.zeros(len(start)))  # the β that `_values` belong to
        with self._numbers.active():
            self._values = self._numbers.array(self._priced)
            self._moving = independent_terms(form, space)

    def run(self) -> bool:
        """Whether it came to an end: no term violates its KKT condition, or there is a ray."""
        form, moving = self._form, self._moving
        visits: Counter[int] = Counter()
        with self._numbers.active():
            room = floats(form.room(self.beta))
            if np.count_nonzero(room) > _MANY_FREE and self._is_far_off(room > 0):
                self.beta = repair(form, np.where(room > 0, 0 * self.beta, self.beta))
                room = floats(form.room(self.beta))
            moving.admit(np.argsort(-room)[: np.count_nonzero(room > 0)], self._spend)
            while self.ray is None and self._spend(pricing=True):
                pull = self._pull()
                violated = np.abs(pull) > self.noise
                unsettled = violated[moving.terms].any()
                if unsettled:
                    self._maximise(pull)
                at_bounds = np.packbits([self.beta == form.lo, self.beta == form.hi]).tobytes()
                state = hash((at_bounds, frozenset(moving.terms)))
                visits[state] += 1
                repeats = visits[state]
                if repeats > 4:  # going round, for want of bits
                    return False
                if unsettled:
                    continue
                violated &= form.room_toward(self.beta, pull) > 0
                if not violated.any():
                    self._polish(pull)
                    return True
                self._enter(np.flatnonzero(violated), pull, alone=repeats > 2)
        return self.ray is not None

    def has_vanishing_w(self) -> bool:
        """Whether w is not 0, though all its values are below what the numbers resolve."""
        w = self._space.combine(self.beta).value
        return bool(w.any() and np.abs(self._space.values(w).value).max() <= self.noise)

    def _is_far_off(self, free: Mask) -> bool:
        """Whether the free terms miss their targets. Then dropping each would cost too much."""
        pull = floats(self._gradient()[free])
        return not _spread(pull, self._form.groups[:, free]) < 0.1 * (
            self._form.target_size or np.inf
        )

    def pull(self) -> Numbers:
        with self._numbers.active():
            return self._pull()

    def _gradient(self) -> Numbers:
        """t − Kβ − dβ. Only the terms that have moved since the last call cost anything."""
        form = self._form
        self._values = self._values + self._space.kernel_values(self.beta - self._priced)
        self._priced = self.beta.copy()
        gradient = form.t - self._numbers.nearest(self._values)
        if form.d.any():
            gradient -= form.d * self.beta
        return gradient

    def _pull(self) -> Numbers:
        """t − f − dβ, with the b that makes it 0 on one moving term of each group."""
        form, moving, pull = self._form, self._moving, self._gradient()
        for members in form.groups > 0:
            if not members[moving.terms].any():
                moving.admit(np.flatnonzero(members & form.movable)[:1])
            pull[members] -= pull[moving.terms[members[moving.terms]][0]]
        return pull

    @property
    def noise(self) -> Number:
        """A difference in decision values that the numbers do not resolve."""
        return self._size * self._negligible

    @property
    def _negligible(self) -> Number:
        """A change in one βⱼ that the numbers do not resolve."""
        return self._moving.resolution * np.abs(self.beta[self.beta != 0]).sum()

    def _enter(self, violators: Indices, pull: Numbers, *, alone: bool) -> None:
        """Let the worst violators move. Those that depend on the moving terms slide instead."""
        urgency = np.abs(floats(pull[violators]))
        free = self._form.room(self.beta)[violators] > 0
        violators = violators[np.lexsort((-urgency, ~free))]
        if self._moving.admit(violators[:1], self._spend):
            entering = violators[: 1 if alone else self._batch]
            self._moving.admit(entering, self._spend)
            self._maximise(pull)
            # A term that is dropped again at once was not worth its two updates.
            kept = int(np.isin(entering, self._moving.terms).sum())
            self._batch = (
                len(entering) + 1 + kept // 4 if 4 * kept >= 3 * len(entering) else kept or 1
            )
            return
        for term in violators.tolist():
            if not self._spend():
                return
            if self._moving.admit(np.array([term])):
                self._maximise(pull)
                return
            if not self._slide(term, 1 if pull[term] > 0 else -1):
                return

    def _maximise(self, pull: Numbers) -> None:
        """Go to the maximum over the moving terms, dropping those that meet a bound on the way."""
        moving, left = self._moving, ONE
        while left > 0 and self._spend():
            terms, groups = moving.terms, self._form.groups[:, moving.terms]
            steps = moving.solve(self._numbers.array(np.vstack([pull[terms], groups]).T))
            for members in groups > 0:  # one column after another is spent on keeping a sum
                sums = steps[members].sum(axis=0)
                spent = 1 + int(np.argmax(np.abs(floats(self._numbers.nearest(sums[1:])))))
                steps = np.delete(steps - np.outer(steps[:, spent], sums / sums[spent]), spent, 1)
            direction = self._numbers.nearest(steps[:, 0])
            for members in groups > 0:
                if members.sum() == 1:
                    direction[members] = 0
            length, blocked = self._advance(terms, direction, left)
            left -= length
            for term in blocked:
                fellows = self._form.groups[:, term] @ self._form.groups[:, moving.terms]
                if fellows.sum() != 1:  # a group keeps one moving term
                    moving.drop(term)

    def _slide(self, term: int, sign: int) -> bool:
        """Move a dependent term, which changes no decision value. True if no other was stopped."""
        moving = self._moving
        shares = moving.solve(moving.block(moving.terms, np.array([term])))[:, 0]
        direction = sign * np.append(-self._numbers.nearest(shares), ONE)
        direction[np.abs(direction) <= moving.resolution] = 0
        terms = np.append(moving.terms, term)
        length, blocked = self._advance(terms, direction, np.inf)
        if length == np.inf:
            self.ray = fractions(np.zeros(len(self.beta)))
            self.ray[terms] = direction
        elif term not in blocked:
            moving.drop(blocked[0])
            moving.admit(terms[-1:])
        return term in blocked

    def _advance(self, terms: Indices, direction: Numbers, limit: Number) -> tuple[Number, Indices]:
        """Move these terms up to `limit` along the direction. Gives how far, and who stopped."""
        terms, direction = terms[direction != 0], direction[direction != 0]
        bounds = np.where(direction > 0, self._form.hi[terms], self._form.lo[terms])
        finite = ~infinite(bounds)
        reaches = np.full(len(terms), np.inf, dtype=object)
        reaches[finite] = (bounds[finite] - self.beta[terms[finite]]) / direction[finite]
        length = min([limit, *reaches])
        if length == np.inf:
            return length, terms[:0]
        blocked = reaches == length
        if length:
            length = self._numbers.shortened(np.array([length]))[0] if length < limit else length
            moved = self._numbers.shortened(self.beta[terms] + length * direction)
            moved = np.clip(moved, self._form.lo[terms], self._form.hi[terms])
            self.beta[terms] = np.where(blocked, bounds, moved)
        return length, terms[blocked]

    def _polish(self, pull: Numbers) -> None:
        """Take the last digits, and put on their bounds the terms that only rounding keeps off."""
        if pull[self._moving.terms].any():
            self._maximise(pull)
        for sign, bound in ((-1, self._form.lo), (1, self._form.hi)):
            near = self._form.room_toward(self.beta, sign) <= self._negligible
            self.beta[near] = bound[near]
        self.beta = repair(self._form, self.beta)

    def _spend(self, *, pricing: bool = False) -> bool:
        """The unit is about one product of two numbers. A fraction costs a hundred."""
        count, rows = len(self._moving.terms), len(self.beta) if pricing else 0
        words = max(1.0, (self._numbers.bits or 0) / 512)
        return self._budget.spend(words * (3 * count**2 + 400 * count + rows * (count + 100)))


def _spread(values: Numbers, groups: Numbers) -> float:
    """The greatest within any one group."""
    parts = [values[members > 0] for members in groups] or [values]
    return float(max(np.ptp(part) for part in parts if len(part)))

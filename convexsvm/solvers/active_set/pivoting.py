"""An active-set method for numbers that have digits to spare: rationals, and floats of many bits.

Most of the float64 method deals with rounding. This one only pivots. It keeps a basis, a linearly
independent set of terms that may move (`independent.py`), and maximises D over it. A term that
meets a bound leaves the basis, and those that violate their KKT conditions enter it.
"""

import numpy as np

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.features.precise import PreciseFeatures
from convexsvm.numerics.arrays import Floats, Indices, Mask, Number, Numbers
from convexsvm.numerics.rationals import ONE, floats, fractions
from convexsvm.solvers.active_set.independent import empty_basis
from convexsvm.solvers.box import RatioTest
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.stalling import CycleDetector

_MANY_FREE = 100  # terms, which would cost too much to drop one at a time
_FAR_FROM_OPTIMAL = 0.1  # the range of the free terms' gradient, relative to the targets
# After these visits to one active set, terms enter singly, and then the method gives up.
_VISITS_IN_BATCHES, _MAX_VISITS = 2, 4


class Pivoting:
    """Maximises D from `start`. After `run`, read `beta`, or `ray` if D looks unbounded."""

    def __init__(self, form: Form, space: PreciseFeatures, start: Numbers, budget: Budget) -> None:
        self._form, self._space, self._numbers, self._budget = form, space, space.numbers, budget
        self.beta = repair(form, start)
        self.ray: Numbers | None = None
        self._batch = 1  # the number of terms that enter at once
        self._priced_beta = fractions(np.zeros(len(start)))  # `_values` is K times this
        with self._numbers.active():
            self._values = self._numbers.array(self._priced_beta)
            self._basis = empty_basis(form, space)

    def run(self) -> bool:
        """Iterate, and say whether it ended with no KKT condition violated, or with a ray."""
        form, basis, cycles = self._form, self._basis, CycleDetector()
        with self._numbers.active():
            self._choose_first_basis()
            while self.ray is None and self._spend(pricing=True):
                gradient = self._reduced_gradient()
                is_nonzero = np.abs(gradient) > self.noise
                was_at_maximum = not is_nonzero[basis.terms].any()
                if not was_at_maximum:
                    self._maximise(gradient)
                at_bounds = [self.beta == form.lo, self.beta == form.hi]
                visits = cycles.visit(at_bounds, frozenset(basis.terms))
                if visits > _MAX_VISITS:  # there are too few bits
                    return False
                if not was_at_maximum:
                    continue
                violators = np.flatnonzero(is_nonzero & (form.room_toward(self.beta, gradient) > 0))
                if not len(violators):
                    self._polish(gradient)
                    return True
                self._enter(violators, gradient, singly=visits > _VISITS_IN_BATCHES)
        return self.ray is not None

    def has_vanishing_w(self) -> bool:
        """Whether w is not 0, though all its values are below what the numbers resolve."""
        w = self._space.combine(self.beta).value
        return bool(w.any() and np.abs(self._space.values(w).value).max() <= self.noise)

    def reduced_gradient(self) -> Numbers:
        """t − f − dβ at `beta`, which is 0 on the terms that lie on their targets."""
        with self._numbers.active():
            return self._reduced_gradient()

    @property
    def noise(self) -> Number:
        """A difference in decision values that the numbers do not resolve."""
        return (self._space.size or ONE) * self._negligible

    @property
    def _negligible(self) -> Number:
        """A change in one βⱼ that the numbers do not resolve."""
        return self._basis.resolution * np.abs(self.beta[self.beta != 0]).sum()

    def _choose_first_basis(self) -> None:
        """From the free terms, the most room first. Many that are far from optimal are set to 0."""
        form = self._form
        room = floats(form.room(self.beta))
        if np.count_nonzero(room) > _MANY_FREE and self._is_far_from_optimal(room > 0):
            self.beta = repair(form, np.where(room > 0, 0 * self.beta, self.beta))
            room = floats(form.room(self.beta))
        self._basis.add(np.argsort(-room)[: np.count_nonzero(room > 0)], self._spend)

    def _is_far_from_optimal(self, free: Mask) -> bool:
        """At the optimum, the gradient is the same on all the free terms of a group."""
        spread = _largest_range(floats(self._gradient()[free]), self._form.groups[:, free])
        return not spread < _FAR_FROM_OPTIMAL * (self._form.target_size or np.inf)

    def _gradient(self) -> Numbers:
        """t − Kβ − dβ. Only the terms that have moved since the last call cost anything."""
        form = self._form
        self._values = self._values + self._space.kernel_values(self.beta - self._priced_beta)
        self._priced_beta = self.beta.copy()
        gradient = form.t - self._numbers.nearest(self._values)
        if form.d.any():
            gradient -= form.d * self.beta
        return gradient

    def _reduced_gradient(self) -> Numbers:
        """t − f − dβ, with the b that makes it 0 on the first basic term of each group."""
        form, basis, gradient = self._form, self._basis, self._gradient()
        for members in form.groups > 0:
            if not members[basis.terms].any():
                basis.add(np.flatnonzero(members & form.movable)[:1])
            gradient[members] -= gradient[basis.terms[members[basis.terms]][0]]
        return gradient

    def _enter(self, violators: Indices, gradient: Numbers, *, singly: bool) -> None:
        """Let the worst violators move, the free ones first."""
        violations = np.abs(floats(gradient[violators]))
        free = self._form.room(self.beta)[violators] > 0
        violators = violators[np.lexsort((-violations, ~free))]
        if self._basis.add(violators[:1], self._spend):
            self._enter_batch(violators[: 1 if singly else self._batch], gradient)
            return
        for term in violators.tolist():  # the worst depends on the basis, and more may
            if not self._spend():
                return
            if self._basis.add(np.array([term])):
                self._maximise(gradient)
                return
            if not self._follow_flat_direction(term, 1 if gradient[term] > 0 else -1):
                return

    def _enter_batch(self, entering: Indices, gradient: Numbers) -> None:
        """The next batch is larger if most of this one stays. A term that leaves wasted work."""
        self._basis.add(entering, self._spend)
        self._maximise(gradient)
        stayed = int(np.isin(entering, self._basis.terms).sum())
        if 4 * stayed >= 3 * len(entering):
            self._batch = len(entering) + 1 + stayed // 4
        else:
            self._batch = max(stayed, 1)

    def _maximise(self, gradient: Numbers) -> None:
        """Go to the maximum over the basis, dropping the terms that meet a bound on the way.

        After a step of length s the gradient on the basis is 1 − s times what it was, so the same
        gradient serves for every step, with less of the way left.
        """
        basis, groups, way_left = self._basis, self._form.groups, ONE
        while way_left > 0 and self._spend():
            length, blocking = self._advance(basis.terms, self._newton_step(gradient), way_left)
            way_left -= length
            for term in blocking:
                is_last_of_its_group = (groups[:, term] @ groups[:, basis.terms]).sum() == 1
                if not is_last_of_its_group:
                    basis.remove(term)

    def _newton_step(self, gradient: Numbers) -> Numbers:
        """M⁻¹(∇D − Gᵀb) on the basis, with the b for which each group's sum does not change."""
        numbers, terms = self._numbers, self._basis.terms
        groups = self._form.groups[:, terms]
        steps = self._basis.solve(numbers.array(np.vstack([gradient[terms], groups]).T))
        for members in groups > 0:  # Gaussian elimination of one column of M⁻¹Gᵀ for each group
            sums = steps[members].sum(axis=0)
            pivot = 1 + int(np.argmax(np.abs(floats(numbers.nearest(sums[1:])))))
            steps = np.delete(steps - np.outer(steps[:, pivot], sums / sums[pivot]), pivot, 1)
        step = numbers.nearest(steps[:, 0])
        for members in groups > 0:
            if members.sum() == 1:
                step[members] = 0
        return step

    def _follow_flat_direction(self, term: int, sign: int) -> bool:
        """Move a term that depends on the basis, which changes no decision value, up to a bound.

        True if that is its own bound. If it is a basic term's, the two change places, and if
        there is none the direction is the ray.
        """
        basis = self._basis
        coefficients = basis.solve(basis.block(basis.terms, np.array([term])))[:, 0]
        direction = sign * np.append(-self._numbers.nearest(coefficients), ONE)
        direction[np.abs(direction) <= basis.resolution] = 0
        terms = np.append(basis.terms, term)
        length, blocking = self._advance(terms, direction, np.inf)
        if length == np.inf:
            self.ray = fractions(np.zeros(len(self.beta)))
            self.ray[terms] = direction
        elif term not in blocking:
            basis.remove(blocking[0])
            basis.add(terms[-1:])
        return term in blocking

    def _advance(self, terms: Indices, direction: Numbers, limit: Number) -> tuple[Number, Indices]:
        """Move these terms up to `limit` or a bound. Returns the length, and the blocking terms."""
        terms, direction = terms[direction != 0], direction[direction != 0]
        test = RatioTest(self.beta[terms], direction, self._form.lo[terms], self._form.hi[terms])
        length = min([limit, *test.lengths])
        if length == np.inf:
            return length, terms[:0]
        blocking = test.blocking(length)
        if length:
            if length < limit:
                length = self._numbers.shortened(np.array([length]))[0]
            moved = self._numbers.shortened(self.beta[terms] + length * direction)
            self.beta[terms] = test.projected(moved, blocking)
        return length, terms[blocking]

    def _polish(self, gradient: Numbers) -> None:
        """Take the last digits, and put on their bounds the terms that only rounding keeps off."""
        if gradient[self._basis.terms].any():
            self._maximise(gradient)
        for sign, bound in ((-1, self._form.lo), (1, self._form.hi)):
            near = self._form.room_toward(self.beta, sign) <= self._negligible
            self.beta[near] = bound[near]
        self.beta = repair(self._form, self.beta)

    def _spend(self, *, pricing: bool = False) -> bool:
        """Pay for one update of the basis and, if `pricing`, for the gradient of every term.

        The unit is about one product of two numbers of 512 bits. A fraction costs a hundred.
        """
        count = len(self._basis.terms)
        operations = 3 * count**2 + 400 * count
        if pricing:
            operations += len(self.beta) * (count + 100)
        return self._budget.spend(max(1.0, (self._numbers.bits or 0) / 512) * operations)


def _largest_range(values: Floats, groups: Numbers) -> float:
    """The largest difference between two values in one group."""
    parts = [values[members > 0] for members in groups] or [values]
    return float(max(np.ptp(part) for part in parts if len(part)))

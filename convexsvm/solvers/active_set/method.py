"""A primal active-set method for the dual of a form, in float64.

It turns a solver's approximate answer into the exact one: each βⱼ ends on a bound, or solves a
linear system. From a good start that takes a step or two. It mends a bad start too, one bound at
a time, and on a hard margin that does not exist it finds the ray that proves so.

The working set is the terms that may move. Each iteration maximises D over them (`face.py`). A
term that meets a bound leaves the set, and at the maximum those that violate their KKT conditions
join it. The reduced gradient is ∇D − b = t − f − dβ.
"""

import numpy as np

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import COMPENSATED, FLOAT64, ROUNDOFF, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Mask, entries, largest
from convexsvm.solvers.active_set.face import Face, face_class
from convexsvm.solvers.box import NEGLIGIBLE, RatioTest, snapped
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.stalling import CycleDetector

_MAX_NEWTON_STEPS = 5  # on one face, of which all but the first are iterative refinement
_SHORT_STEP = 1e-3  # relative to w
_MAX_VISITS = 3  # to one working set, after which the method is cycling in rounding noise


def rounded_to_bounds(form: Form, beta: Floats, f: Floats) -> Floats:
    """β, with βⱼ put on a bound where it is relatively nearer to that than fⱼ is to its target."""
    gradient = form.t - f - form.d * beta
    beta_scale = np.minimum(form.hi - form.lo, largest(beta))
    f_scale = min(form.target_size or np.inf, float(np.ptp(f))) or 1.0
    trial = beta + beta_scale * gradient / f_scale
    return snapped(beta, form.lo, form.hi, trial <= form.lo, trial >= form.hi)


class ActiveSet:
    """Maximises D from `start`. After `run`, read `beta` and `w`, or `ray` if D is unbounded."""

    def __init__(self, form: Form, start: Floats, budget: Budget) -> None:
        self._form, self._budget = form, budget
        self._face_class = face_class(form)
        self.beta = repair(form, start)
        self.w = form.space.combine(self.beta).value
        self.ray: Floats | None = None
        self._working: Mask = form.room(self.beta) > 0
        self._was_snapped = np.zeros_like(self._working)

    def run(self) -> bool:
        """Iterate, and say whether it ended with no KKT condition violated, or with a ray."""
        with np.errstate(over="ignore", invalid="ignore"):
            # Plain arithmetic does the many cheap steps, and leaves those below its noise.
            self._iterate(FLOAT64)
            return self._iterate(COMPENSATED)

    def _iterate(self, arithmetic: Arithmetic) -> bool:
        form, cycles = self._form, CycleDetector()
        while self.ray is None:
            if not (np.isfinite(self.w).all() and self._budget.spend(self._step_cost())):
                return False
            face = self._face(np.flatnonzero(self._working))
            self._working[face.anchors] = True
            batch = 1 + len(face.basis) // 4
            gradient = self._maximise_on(face, arithmetic)
            self._budget.progress.report(self.beta, self.w)
            if gradient is None:
                self._working[face.dependent[batch:]] = False
                continue

            free = form.room(self.beta) > 0
            if cycles.visit([self._working, free, self.beta == 0]) > _MAX_VISITS:
                return False

            # What is left of the gradient is that of the terms that violate their conditions.
            self._working[face.dependent] = False
            gradient[(form.room_toward(self.beta, gradient) <= 0) | self._working] = 0
            if gradient[face.dependent].any():
                self._follow_flat_directions(face, gradient[face.dependent])
            elif gradient.any():
                self._add_violators(np.abs(gradient), free, batch)
            elif not self._snap_to_bounds(face):
                break
        return True

    def _add_violators(self, violations: Floats, free: Mask, batch: int) -> None:
        """Add the worst to the working set. Free terms come first, or the others would zigzag."""
        if violations[free].any():
            violations = np.where(free, violations, 0)
        count = min(int(np.count_nonzero(violations)), batch)
        self._working[np.argpartition(-violations, count - 1)[:count]] = True

    def _face(self, terms: Indices) -> Face:
        """The face on which these terms move.

        A group's anchor is the one of them with the most room, or else any term that can move.
        """
        form = self._form
        preference = np.where(form.movable, -1.0, -2.0)
        preference[terms] = form.room(self.beta)[terms]
        anchors = np.argmax(np.where(form.groups > 0, preference, -np.inf), axis=1)
        return self._face_class(form, anchors, np.setdiff1d(terms, anchors))

    def _maximise_on(self, face: Face, arithmetic: Arithmetic) -> Floats | None:
        """Take Newton steps to the maximum on the face.

        Returns the reduced gradient there, with 0 for what is only rounding, or None if a bound
        was met on the way.
        """
        self._restore_sums(face)
        gradient, noise = self._reduced_gradient(face, arithmetic)
        last_residual = np.inf
        for _ in range(_MAX_NEWTON_STEPS):
            step = face.newton_step(self.beta, self.w, gradient, arithmetic)
            length = self._advance(step.beta, 1.0)
            self.w = face.matching_w(self.beta, self.w + length * step.w)
            if length < 1:
                return None
            gradient, noise = self._reduced_gradient(face, arithmetic)
            residual = largest(gradient[face.basis])
            # Another step removes this one's error, which is in proportion to its length.
            is_short = largest(step.w) <= _SHORT_STEP * largest(self.w) or arithmetic is FLOAT64
            has_converged = is_short and (np.abs(gradient) <= noise)[face.basis].all()
            if has_converged or residual > last_residual / 2:
                break
            last_residual = residual
        if step.noise.any():
            noise = noise + 2 * (self._form.space.magnitudes @ step.noise)
        return np.where(np.abs(gradient) > 2 * noise + 4 * residual, gradient, 0)

    def _restore_sums(self, face: Face) -> None:
        """Let each anchor that has the room take up the rounding in its group's sum."""
        imbalance = self._form.imbalance(self.beta).value
        has_room = self._form.room(self.beta)[face.anchors] > np.abs(imbalance)
        self.beta[face.anchors[has_room]] -= imbalance[has_room]
        self.w = face.matching_w(self.beta, self.w)

    def _reduced_gradient(self, face: Face, arithmetic: Arithmetic) -> tuple[Floats, Floats]:
        """t − f − dβ, with the b that makes it 0 on the anchors, and its rounding noise."""
        form, space = self._form, self._form.space
        size = space.magnitudes @ np.abs(self.w)
        largest_value = largest(self.beta) * space.largest_product
        floor = ROUNDOFF * min(largest(form.t) or np.inf, largest_value)
        if largest(size) <= floor:  # w = 0, which Newton steps only ever approach
            self.w = face.matching_w(self.beta, np.zeros_like(self.w))
        values, error = arithmetic.product(space.matrix, self.w, size)
        values = values + form.d * self.beta
        error = error + ROUNDOFF * ((1 + space.rounding) * size + np.abs(form.d * self.beta))

        # Targets are subtracted first: at a tiny C, t − f would round the values away.
        gradient = (form.t - face.at_anchors(form.t)) - (values - face.at_anchors(values))
        return gradient, error + face.at_anchors(error) + floor

    def _advance(self, direction: Floats, limit: float) -> float:
        """Move β along the direction, up to `limit` or a bound, and return the length.

        Terms that cut the step short leave the working set.
        """
        form, moving = self._form, np.flatnonzero(direction)
        test = RatioTest(self.beta[moving], direction[moving], form.lo[moving], form.hi[moving])
        length = float(np.min(test.lengths, initial=limit))
        if np.isfinite(length):
            blocking = test.blocking(length)
            self.beta = self.beta + length * direction
            self.beta[moving] = test.projected(self.beta[moving], blocking)
            if length < limit:
                self._working[moving[blocking]] = False
        return length

    def _follow_flat_directions(self, face: Face, slopes: Floats) -> None:
        """Move each dependent term uphill, which changes no decision value, until a bound is met.

        This stops once the basis changes. A direction that meets no bound is the ray.
        """
        for position in np.argsort(-np.abs(slopes))[: np.count_nonzero(slopes)]:
            direction = np.sign(slopes[position]) * face.flat_direction(position)
            cleaned = np.where(np.abs(direction) > NEGLIGIBLE * largest(direction), direction, 0)
            bounds = np.where(cleaned > 0, self._form.hi, self._form.lo)
            if np.isinf(bounds[cleaned != 0]).all():
                self.ray = self._refined_ray(cleaned)
                return
            self._working[face.dependent[position]] = True
            self._advance(direction, np.inf)
            self.w = face.matching_w(self.beta, self.w)
            if not (self._working[face.basis].all() and self._working[face.anchors].all()):
                return

    def _refined_ray(self, ray: Floats) -> Floats:
        """The same ray, solved for again on only the terms that it needs."""
        face = self._face(np.flatnonzero(ray))
        if len(face.dependent) != 1:
            return ray
        return np.asarray(np.sign(ray[face.dependent[0]]) * face.flat_direction(0))

    def _snap_to_bounds(self, face: Face) -> bool:
        """Put on their bounds the terms that only rounding keeps off, and say if there were any.

        A term that was off for a reason comes back as a violator, and is not snapped again.
        """
        form, room = self._form, self._form.room(self.beta)
        near = NEGLIGIBLE * largest(self.beta[room > 0]) + 4 * ROUNDOFF * np.abs(self.beta).sum()
        chosen = (room > 0) & (room <= near) & ~self._was_snapped
        is_lower = self.beta - form.lo <= form.hi - self.beta
        self.beta = snapped(self.beta, form.lo, form.hi, chosen & is_lower, chosen & ~is_lower)
        self.w = face.matching_w(self.beta, self.w)
        self._was_snapped |= chosen
        self._working &= ~chosen
        return bool(chosen.any())

    def _step_cost(self) -> float:
        """The operations in the products with the matrix, and in the factor of the face."""
        matrix, terms = self._form.space.matrix, int(self._working.sum())
        return 100.0 * entries(matrix).size + terms * min(terms, matrix.shape[1]) ** 2

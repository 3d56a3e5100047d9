"""An active-set method on the structured form.

It turns a solver's approximate answer into the exact one: each βⱼ ends on a bound, or solves a
linear system. From a good start that takes a step or two. It mends a bad start too, one bound at
a time, and on a hard margin that does not exist it finds the ray that proves so.
"""

from collections import Counter

import numpy as np

from convexsvm.certificate.repair import repair
from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import COMPENSATED, FLOAT64, ROUNDOFF, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Mask, entries, largest
from convexsvm.solvers.active_set.face import Face, face_kind
from convexsvm.solvers.budget import Budget

_NEWTON_STEPS = 5
_NEGLIGIBLE = 1e-11  # relative to its neighbours, a coefficient this small may be a rounded zero


def rounded_to_bounds(form: Form, beta: Floats, f: Floats) -> Floats:
    """Put βⱼ on a bound where it is nearer to that than fⱼ is to its target."""
    pull = form.t - f - form.d * beta
    scale = np.minimum(form.hi - form.lo, largest(beta))
    trial = beta + scale * pull / (min(form.target_size or np.inf, float(np.ptp(f))) or 1.0)
    return np.where(trial >= form.hi, form.hi, np.where(trial <= form.lo, form.lo, beta))


class ActiveSet:
    """Maximises D from `start`. After `run`, read `beta` and `w`, or `ray` if D is unbounded."""

    def __init__(self, form: Form, start: Floats, budget: Budget) -> None:
        self._form, self._budget = form, budget
        self._face_kind = face_kind(form)
        self.beta = repair(form, start)
        self.w = form.space.combine(self.beta).value
        self.ray: Floats | None = None
        self._working: Mask = form.room(self.beta) > 0
        self._snapped = np.zeros_like(self._working)

    def run(self) -> bool:
        """Whether it came to an end: no term violates its KKT condition, or there is a ray."""
        with np.errstate(over="ignore", invalid="ignore"):
            # Plain arithmetic does the many cheap steps, and leaves those below its noise.
            self._ascend(FLOAT64)
            return self._ascend(COMPENSATED)

    def _ascend(self, arithmetic: Arithmetic) -> bool:
        form = self._form
        visits: Counter[int] = Counter()
        while self.ray is None:
            if not (np.isfinite(self.w).all() and self._budget.spend(self._step_cost())):
                return False
            face = self._face(np.flatnonzero(self._working))
            self._working[face.anchors] = True
            batch = 1 + len(face.basis) // 4
            pull = self._reach_maximum(face, arithmetic)
            free = form.room(self.beta) > 0
            if pull is None:
                self._working[face.dependent[batch:]] = False
                continue

            state = hash(np.packbits([self._working, free, self.beta == 0]).tobytes())
            visits[state] += 1
            if visits[state] > 3:  # going round in rounding noise
                return False

            self._working[face.dependent] = False
            pull[(form.room_toward(self.beta, pull) <= 0) | self._working] = 0
            if pull[face.dependent].any():
                self._slide(face, pull[face.dependent])
            elif pull.any():
                # Free terms come first. Left idle, they would make the others zigzag.
                urgency = np.abs(pull * free if pull[free].any() else pull)
                count = min(int(np.count_nonzero(urgency)), batch)
                self._working[np.argpartition(-urgency, count - 1)[:count]] = True
            elif not self._snap(face):
                break
        return True

    def _face(self, terms: Indices) -> Face:
        """Each group's anchor is its term with the most room. An idle group gets one too."""
        form = self._form
        rank = np.where(form.movable, -1.0, -2.0)
        rank[terms] = form.room(self.beta)[terms]
        anchors = np.argmax(np.where(form.groups > 0, rank, -3.0), axis=1)
        return self._face_kind(form, anchors, np.setdiff1d(terms, anchors))

    def _reach_maximum(self, face: Face, arithmetic: Arithmetic) -> Floats | None:
        """Newton steps. Gives each term's pull, 0 if it is noise, or None if a bound was met."""
        form = self._form
        imbalance = form.imbalance(self.beta).value
        roomy = form.room(self.beta)[face.anchors] > np.abs(imbalance)
        self.beta[face.anchors[roomy]] -= imbalance[roomy]
        self.w = face.follow(self.beta, self.w)

        pull, noise = self._pull(face, arithmetic)
        previous = np.inf
        for _ in range(_NEWTON_STEPS):
            step = face.newton(self.beta, self.w, pull, arithmetic)
            length = self._advance(step.beta, 1.0)
            self.w = face.follow(self.beta, self.w + length * step.w)
            if length < 1:
                return None
            pull, noise = self._pull(face, arithmetic)
            miss = largest(pull[face.basis])
            # Another step removes this one's error, which is in proportion to its length.
            short = largest(step.w) <= 1e-3 * largest(self.w) or arithmetic is FLOAT64
            if miss > previous / 2 or (short and (np.abs(pull) <= noise)[face.basis].all()):
                break
            previous = miss
        if step.noise.any():
            noise = noise + 2 * (form.space.magnitudes @ step.noise)
        return np.where(np.abs(pull) > 2 * noise + 4 * miss, pull, 0)

    def _pull(self, face: Face, arithmetic: Arithmetic) -> tuple[Floats, Floats]:
        """t − f − dβ, with the b that makes it 0 on the anchors, and its rounding noise."""
        form, space = self._form, self._form.space
        size = space.magnitudes @ np.abs(self.w)
        floor = ROUNDOFF * min(
            largest(form.t) or np.inf, largest(self.beta) * space.largest_product
        )
        if largest(size) <= floor:  # w = 0, which Newton steps only ever approach
            self.w = face.follow(self.beta, np.zeros_like(self.w))
        values, error = arithmetic.product(space.matrix, self.w, size)
        values = values + form.d * self.beta
        error = error + ROUNDOFF * ((1 + space.rounding) * size + np.abs(form.d * self.beta))

        # Targets are subtracted first: at a tiny C, t − f would round the values away.
        pull = (form.t - face.at_anchors(form.t)) - (values - face.at_anchors(values))
        return pull, error + face.at_anchors(error) + floor

    def _advance(self, direction: Floats, limit: float) -> float:
        """Move β up to `limit` along the direction. Terms that meet a bound stop working."""
        form, moving = self._form, np.flatnonzero(direction)
        bounds = np.where(direction > 0, form.hi, form.lo)[moving]
        reaches = (bounds - self.beta[moving]) / direction[moving]
        length = float(np.min(reaches, initial=limit))
        if np.isfinite(length):
            self.beta = np.clip(self.beta + length * direction, form.lo, form.hi)
            blocked = reaches <= length
            self.beta[moving[blocked]] = bounds[blocked]
            if length < limit:
                self._working[moving[blocked]] = False
        return length

    def _slide(self, face: Face, pulls: Floats) -> None:
        """Move dependent terms uphill, which changes no decision value, until the basis changes."""
        for position in np.argsort(-np.abs(pulls))[: np.count_nonzero(pulls)]:
            term = face.dependent[position]
            direction = np.sign(pulls[position]) * face.flat_direction(position)
            cleaned = np.where(np.abs(direction) > _NEGLIGIBLE * largest(direction), direction, 0)
            ends = np.where(cleaned > 0, self._form.hi, self._form.lo)
            if np.isinf(ends[cleaned != 0]).all():
                self.ray = self._sharpened(cleaned)
                return
            self._working[term] = True
            self._advance(direction, np.inf)
            self.w = face.follow(self.beta, self.w)
            if not (self._working[face.basis].all() and self._working[face.anchors].all()):
                return

    def _sharpened(self, ray: Floats) -> Floats:
        """The same ray, solved again on only the terms that it needs."""
        face = self._face(np.flatnonzero(ray))
        if len(face.dependent) != 1:
            return ray
        return np.asarray(np.sign(ray[face.dependent[0]]) * face.flat_direction(0))

    def _snap(self, face: Face) -> bool:
        """Put on their bounds the terms that only rounding keeps off, and say if there were any.

        A term that was off for a reason is pulled back in, and is then left alone.
        """
        form, room = self._form, self._form.room(self.beta)
        near = _NEGLIGIBLE * largest(self.beta[room > 0]) + 4 * ROUNDOFF * np.abs(self.beta).sum()
        chosen = (room > 0) & (room <= near) & ~self._snapped
        nearer = np.where(self.beta - form.lo <= form.hi - self.beta, form.lo, form.hi)
        self.beta = np.where(chosen, nearer, self.beta)
        self.w = face.follow(self.beta, self.w)
        self._snapped |= chosen
        self._working &= ~chosen
        return bool(chosen.any())

    def _step_cost(self) -> float:
        matrix, terms = self._form.space.matrix, int(self._working.sum())
        return 100.0 * entries(matrix).size + terms * min(terms, matrix.shape[1]) ** 2

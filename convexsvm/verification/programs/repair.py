"""Moving a point that is nearly feasible until it is proved to be."""

from collections.abc import Iterator

import numpy as np

from convexsvm.certificate.programs.equalities import Elimination
from convexsvm.certificate.programs.proof import Feasible, Prover
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Mask, Numbers, largest
from convexsvm.numerics.enclosures import exactly
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.programs.structure import Structure

_REACHES = 2.0**26, 2.0**46  # how far an unknown near a bound counts as free in a proof
_SCALING = 2.0**-10  # the most by which a point is scaled
_MOST_STEPS = 8
_CUSHIONS = ROUNDOFF * np.array([0.5, 4, 32])  # by which a row is overshot, relative to its terms


class Repair:
    """Ways to a feasible point near `x`. Each yields what it proves, or None where it fails.

    The unknowns in `zeros` are held at 0. With `exact`, a point counts only once it has passed in
    fractions too.
    """

    def __init__(
        self, prover: Prover, x: Floats, deadline: Deadline, zeros: Mask | None, *, exact: bool
    ) -> None:
        self.prover, self.structure = prover, Structure(prover, x, zeros)
        self._x, self._deadline, self._exact = x, deadline, exact
        self._start = self._restored(self.structure.clipped(x))
        self.has_box = False  # whether the equalities were ever proved to have a solution
        self.has_inner_point = False  # whether a point given to `towards` was proved feasible

    def unchanged(self, given: Numbers) -> Feasible | None:
        """In fractions, and with no change but what the equalities need."""
        return self.prover.exactly_feasible(given, self.structure.weights(self._x, _REACHES[0]))

    def without_solving(self) -> Iterator[Feasible | None]:
        """Clip, restore the equalities and raise slacks. Then scale, or push tight rows inward."""
        yield self._attempt(self._start)
        if self._weights(self._start) is None:
            yield from self._off_the_bounds()
        for sign in (1, -1):
            yield self._scaled(1 + sign * _SCALING)
        yield from self._pushed()

    def rounded(self) -> Feasible | None:
        """Where a program has no interior, only round numbers may satisfy it, such as x² ≤ 0."""
        grid = np.ldexp(1.0, np.frexp(np.maximum(self.structure.scales, 1))[1] - 12)
        return self._attempt(self.structure.clipped(np.round(self._x / grid) * grid))

    def towards(self, inner: Floats) -> Feasible | None:
        """The first point that passes on the way to one that is well inside the inequalities.

        Each g is convex, so a share θ of the way takes it to at most (1 − θ)g(x) + θg(inner).
        """
        inner = self._restored(self.structure.clipped(inner))
        if (found := self._attempt(inner)) is None:
            return None
        self.has_inner_point, least = True, found.bound
        start = self._start if self._is_restored(self._start) else self._x
        before, after = self._excess(start), self.prover.excess(exactly(inner))
        counts = (before > 0) & (before < np.inf) & (after < 0)
        share = max(1.01 * largest(before[counts] / (before - after)[counts]), 64 * ROUNDOFF)
        if start is self._x:  # only the inner point is known to satisfy the equalities
            share = max(share, largest(self._misses(start)))
        last = None
        while share < 1 and not self._deadline.passed:
            here = self._attempt(self._between(start, inner, share))
            # At the edge of a domain the objective may be huge, and fall steeply from there.
            if last is not None and not (
                here and 0 < here.bound - least < (last.bound - least) / 2
            ):
                return last
            last, share = here, 4 * share
        return last or found

    def _off_the_bounds(self) -> Iterator[Feasible | None]:
        """The equalities can be proved only with enough unknowns that are free to move."""
        margin = max(64 * ROUNDOFF, largest(self._misses(self._start)) / 16)
        while margin < _SCALING and not self._deadline.passed:
            x = self._restored(self.structure.clipped(self._start, margin))
            if self._weights(x) is not None:
                self._start = x
                yield self._attempt(x)
                return
            margin *= 16

    def _scaled(self, factor: float) -> Feasible | None:
        """By as little of the way to this factor as mends the rows that scaling can mend."""
        start, target = self._start, factor * self._start
        before = self._excess(start)
        gain = self.prover.excess(exactly(start)) - self.prover.excess(exactly(target))
        noise = 2.0**10 * ROUNDOFF * self.structure.inequality_sizes
        counts = (before > 0) & (gain > np.maximum(before, noise))
        if not counts.any():
            return None
        least = largest(before[counts] / gain[counts]) + 2 * ROUNDOFF / _SCALING
        best = None
        for share in least * np.array([1.01, 2, 8, 64]):
            x = self._between(start, target, share)
            found = self._attempt(x)
            if best is not None and (found is None or found.bound >= best.bound):
                break
            best = found
            if found is not None and not self._exact and (found.box.value == x).all():
                break
        return best

    def _pushed(self) -> Iterator[Feasible | None]:
        """The least change that keeps the equalities, and takes the tight affine rows inside."""
        structure, equalities = self.structure, self.prover.equalities
        x, sizes = self._start, structure.inequality_sizes
        is_plain = ~(structure.is_nonlinear | structure.is_bound | self.prover.forced)
        for cushion in _CUSHIONS:
            excess = self._excess(x)
            worst = largest(np.where(is_plain & (excess > 0), excess / sizes, 0))
            if not 0 < worst < _SCALING or self._deadline.passed:
                return
            is_tight = is_plain & (excess > -16 * (worst + cushion) * sizes)
            rows = structure.inequalities.matrix
            matrix = equalities.matrix.above(rows.only(is_tight[rows.rows]))
            misses = np.where(is_tight, np.maximum(excess + cushion * sizes, 0), 0)
            residual = np.append(equalities.at(x).value, misses)
            x = structure.clipped(x + Elimination(matrix, structure.weights(x)).step(residual))
            yield self._attempt(x)

    def _between(self, start: Floats, end: Floats, share: float) -> Floats:
        return self._restored(self.structure.clipped(start + share * (end - start)))

    def _attempt(self, x: Floats) -> Feasible | None:
        if (weights := self._weights(x)) is None:
            return None
        for cushion in (0, *_CUSHIONS, None):
            found, excess = self.prover.feasible(x, weights)
            if found is not None and found.bound < np.inf:
                return self.prover.exactly_feasible(x, weights) if self._exact else found
            if found is not None or excess is None or cushion is None:
                break
            if cushion:  # the rounding errors have come out larger than before
                excess = np.where(excess > 0, excess + cushion * self.structure.inequality_sizes, 0)
            if (raised := self.structure.with_slacks_raised(x, excess)) is None:
                break
            x = raised
        return None

    def _weights(self, x: Floats) -> Floats | None:
        """Ones for which the box around x is proved, and lies within the bounds."""
        room = self.structure.weights(x)
        for reach in _REACHES:
            weights = self.structure.weights(x, reach)
            box = self.prover.box(x, weights)
            if box is not None and (box.error <= room).all():
                self.has_box = True
                return weights
        return None

    def _excess(self, x: Floats) -> Floats:
        weights = self._weights(x)
        box = None if weights is None else self.prover.box(x, weights)
        return self.prover.excess(exactly(x) if box is None else box)

    def _restored(self, x: Floats) -> Floats:
        """With the equalities mended by the unknowns that have room."""
        equalities = self.prover.equalities
        if not equalities.matrix.shape[0]:
            return x
        last = np.inf
        for _ in range(_MOST_STEPS):
            residual = equalities.at(x).value
            worst = largest(self._misses(x, residual))
            if not ROUNDOFF < worst < 0.9 * last:
                break
            step = Elimination(equalities.matrix, self.structure.weights(x)).step(residual)
            if not np.isfinite(step).all():
                break
            x, last = self.structure.clipped(x + step), worst
        return x

    def _misses(self, x: Floats, residual: Floats | None = None) -> Floats:
        """The residuals of the equalities, relative to their terms."""
        equalities = self.prover.equalities
        residual = equalities.at(x).value if residual is None else residual
        sizes = self.structure.sizes(equalities, x)
        return np.abs(residual) / np.where(sizes > 0, sizes, 1)

    def _is_restored(self, x: Floats) -> bool:
        return largest(self._misses(x)) < 2.0**10 * ROUNDOFF

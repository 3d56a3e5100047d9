"""The order in which repairs are tried: the cheap ones, and then those that take a solve."""

from collections.abc import Iterator

import numpy as np

from convexsvm.certificate.programs.proof import Feasible, Prover
from convexsvm.duality.graph.constraints import ReadProblem
from convexsvm.numerics.arrays import Floats, Mask, Numbers, largest
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.programs import solves
from convexsvm.verification.programs.repair import Repair
from convexsvm.verification.programs.structure import NOISE

_MARGIN = 1e-6  # by which a solve keeps inside each inequality, relative to its terms
_WIDE_MARGIN = 1e-4  # that is asked for in finding out which rows have room
_NO_ROOM = 1e-3  # the share of it under which a row is taken to have none


class Search:
    """For a feasible point near the `given` one, which may be in fractions if it is `exact`.

    With `strictly`, it looks for a point as in Slater's condition.
    """

    def __init__(
        self,
        read: ReadProblem,
        given: Numbers,
        deadline: Deadline,
        *,
        exact: bool = False,
        strictly: bool = False,
    ) -> None:
        self._read, self._given, self._x = read, given, floats(given)
        self._deadline, self._exact, self._strictly = deadline, exact, strictly
        self._best: Feasible | None = None
        self._repairs: list[Repair] = []
        self.prover = Prover(read.program, strictly=strictly)
        self.structure = self._repair().structure

    def best(self, good_enough: float) -> Feasible | None:
        """The point of the least bound among those that are tried until one is good enough."""
        for found in self._attempts():
            if found is not None and (self._best is None or found.bound < self._best.bound):
                self._best = found
            if self._deadline.passed or (self._best and self._best.bound <= good_enough):
                break
        return self._best

    @property
    def obstacle(self) -> str:
        """Why nothing was found."""
        if self._deadline.passed:
            return "The time ran out before a feasible point was found."
        if not any(each.has_box for each in self._repairs):
            return (
                "No exact solution of the equalities could be proved within the bounds. They may "
                "contradict each other, if only by rounding."
            )
        return (
            "No point could be proved to satisfy the constraints with a finite objective. There "
            "may be none, or none that satisfies the nonlinear constraints strictly."
        )

    def _attempts(self) -> Iterator[Feasible | None]:
        plain, x = self._repairs[0], self._x
        if self._exact:
            yield plain.unchanged(self._given)
        yield from plain.without_solving()
        if x[zeros := _seems_zero(x)].any():
            yield from self._repair(zeros=zeros).without_solving()
        yield self._from_inside(plain, self._margins(plain))
        if plain.has_inner_point:
            return
        if (room := self._room(plain, None)) is not None:
            yield from self._without_interior(room)
        yield plain.rounded()

    def _without_interior(self, room: Floats) -> Iterator[Feasible | None]:
        """Some rows have little `room` or none, as when two inequalities make an equality."""
        structure, g = self.structure, self._read.program.inequalities
        is_flat = structure.is_nonlinear & (structure.changing_sizes > 0) & (room == 0)
        if not is_flat.any():
            yield from self._within(self._repairs[0], room, None)
        if self._strictly or any(each.has_inner_point for each in self._repairs):
            return
        # A cone or a domain with no interior, as from a weight of 0, needs its zeros to be exact.
        optimum = solves.inner_point(self._read, np.zeros(g.size), self._deadline)
        zeros = _seems_zero(self._x if optimum is None else optimum)
        # A cone that has room and is not at its tip needs all its unknowns, to keep that room.
        is_open = structure.is_nonlinear & ~is_flat
        is_open &= self._repair(zeros=zeros).structure.changing_sizes > 0
        in_flat, in_open = (self.prover.floats.unknowns_in(g, rows) for rows in (is_flat, is_open))
        zeros = zeros & (in_flat | ~in_open)
        repair = self._repair(zeros=zeros)
        yield from repair.without_solving()
        if (left := self._room(repair, zeros)) is not None:
            yield from self._within(repair, left, zeros)

    def _room(self, repair: Repair, zeros: Mask | None) -> Floats | None:
        """Margins that the rows can all have at once, with 0 for those that can have none."""
        sizes = repair.structure.changing_sizes
        wanted = np.where(sizes > 0, _WIDE_MARGIN * np.maximum(sizes, 1), 0)
        shares = solves.possible_margins(self._read, wanted, self._deadline, zeros)
        return None if shares is None else np.where(shares > _NO_ROOM, wanted * shares / 2, 0)

    def _within(
        self, repair: Repair, room: Floats, zeros: Mask | None
    ) -> Iterator[Feasible | None]:
        """The affine rows that have no room are held as equalities."""
        forced = (repair.structure.changing_sizes > 0) & (room == 0) & ~self.structure.is_nonlinear
        if forced.any():
            repair = self._repair(zeros=zeros, forced=forced)
            yield from repair.without_solving()
        for margins in (np.minimum(room, self._margins(repair)), room):
            if not repair.has_inner_point:
                yield self._from_inside(repair, margins, zeros)

    def _from_inside(
        self, repair: Repair, margins: Floats, zeros: Mask | None = None
    ) -> Feasible | None:
        inner = solves.inner_point(self._read, margins, self._deadline, zeros)
        return None if inner is None else repair.towards(inner)

    def _margins(self, repair: Repair) -> Floats:
        """A row that is broken gets more, so that a small share of the way mends it."""
        sizes = repair.structure.changing_sizes
        excess = np.maximum(repair.prover.excess(exactly(self._x)), 0)
        extra = np.minimum(1e3 * excess, 10 * _MARGIN * np.maximum(sizes, largest(self._x)))
        floor = 1e-2 * min(largest(sizes), largest(self._x))
        needs_room = (sizes > 0) & ~repair.structure.needs_no_room
        return np.where(needs_room, _MARGIN * np.maximum(sizes, floor) + extra, 0)

    def _repair(self, *, zeros: Mask | None = None, forced: Mask | None = None) -> Repair:
        prover = self.prover
        if forced is not None:
            prover = Prover(self._read.program, strictly=self._strictly, forced=forced)
        self._repairs.append(Repair(prover, self._x, self._deadline, zeros, exact=self._exact))
        return self._repairs[-1]


def _seems_zero(x: Floats) -> Mask:
    return np.abs(x) <= NOISE * (largest(x) if largest(x) > NOISE else 1)

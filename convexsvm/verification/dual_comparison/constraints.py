"""Which constraints of two programs differ, as sets.

Rows that are multiples of each other are matched. A row that is left over may still be redundant,
so it is a fault only if a point is found that one program allows and this row excludes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.verification.dual_comparison.numbers import SAME, parallel_rows, random_points
from convexsvm.verification.dual_comparison.points import Points
from convexsvm.verification.dual_comparison.views import SPLIT, View

_CLEARLY = 1e-5  # a point breaks a row if it misses by so much, relatively
_MOST_SEARCHES = 6  # for each constraint
_BISECTIONS = 20


@dataclass(frozen=True)
class ConstraintFault:
    """The source `their` should be `our`. If one is None, the other is missing or is too much.

    It `is_partial` if they have some rows of ours. If they lack just one, that is its `entry`.
    """

    their: int | None
    our: int | None
    is_partial: bool = False
    entry: int | None = None


class Constraints:
    """A view's linear rows, and after those one row for each nonlinear constraint."""

    def __init__(self, view: View, points: Points) -> None:
        self.view, self._points, program = view, points, view.program
        curved = np.array([source for source, _ in program.curved], dtype=np.intp)
        self.linear = len(view.rows.source)
        self.source = np.append(view.rows.source, curved)
        self.is_equality = np.append(view.rows.is_equality, np.zeros(len(curved), dtype=bool))
        # The last entries are for the source SPLIT.
        self.family = np.append(program.family, SPLIT)[self.source]
        is_implicit = [each.is_implicit for each in program.sources]
        self.is_stated = ~np.array([*is_implicit, False])[self.source]
        self.values, sizes = self.excess(points.feasible)
        self.vanishes = (abs(self.values) <= SAME * sizes).all(axis=1)

    def excess(self, points: Floats) -> tuple[Floats, Floats]:
        """By how much each point breaks each row, and the size against which to measure that."""
        matrix, offset = self.view.rows.excess
        reach = abs(matrix) @ (abs(points) + self._points.scale / 100)
        pairs = [(self.view.rows.excess.at(points), reach + abs(offset)[:, None])]
        program, lifted = self.view.program, self.view.lift.at(points)
        pairs += [program.curved_excess(each, lifted) for _, each in program.curved]
        excesses, sizes = zip(*pairs, strict=True)
        return np.vstack(excesses), np.vstack(sizes)

    def misses(self, z: Floats) -> Floats:
        """By how much the point breaks each row, relatively."""
        excess, size = (each[:, 0] for each in self.excess(z[:, None]))
        excess = np.where(self.is_equality, abs(excess), excess)
        return np.asarray(excess / np.where(size > 0, size, 1))

    @cached_property
    def normals(self) -> Floats:
        """Rows that differ only in their bounds are parallel in these."""
        probes = random_points(self.view.size) * self._points.scale
        values = self.excess(np.c_[probes, np.zeros(len(probes))])[0]
        return values[:, :-1] - values[:, -1:]

    def count(self, chosen: Mask) -> int:
        return len(np.unique(self.family[chosen]))

    def families(self, chosen: Mask) -> list[Indices]:
        return [np.flatnonzero(chosen & (self.family == k)) for k in np.unique(self.family[chosen])]

    def farthest(self, direction: Floats, kept: Mask) -> Floats | None:
        """A point far out in this direction among those that the `kept` rows allow."""
        points, rows = self._points, self.view.rows
        unit = max(points.scale, float(largest(points.both)))
        matrix, offset = rows.excess
        lengths = np.maximum(abs(matrix).max(axis=1).toarray().ravel(), np.finfo(float).tiny)
        matrix, bound = sparse.diags_array(1 / lengths) @ matrix, -offset / lengths / unit
        equal, below = (
            np.flatnonzero(kept[: self.linear] & (rows.is_equality == k)) for k in (1, 0)
        )
        cost = -direction / (largest(direction) or 1)
        result = linprog(cost, matrix[below], bound[below], matrix[equal], bound[equal], (-10, 10))
        return None if result.x is None else self._drawn_in(result.x * unit, kept)

    def allows(self, z: Floats, kept: Mask) -> bool:
        return bool((self.misses(z)[kept] <= SAME).all())

    def _drawn_in(self, z: Floats, kept: Mask) -> Floats:
        """Toward a point that the nonlinear constraints allow too, until they allow this one."""
        if not kept[self.linear :].any() or self.allows(z, kept):
            return z
        anchors = (np.zeros(len(z)), *self._points.feasible.T[::-1])
        inside = next((each for each in anchors if self.allows(each, kept)), z)
        for _ in range(_BISECTIONS):
            middle = (inside + z) / 2
            inside, z = (middle, z) if self.allows(middle, kept) else (inside, middle)
        return inside


class ConstraintComparison:
    """Their constraints against ours, both in our coordinates.

    Attributes
    ----------
    count, agreed : int
        How many constraints have no match, though they may be redundant, and how many have one.
    tightened : list of (int, int)
        Each equality of theirs with our inequality for it, where that is tight at the optimum.
    """

    def __init__(self, theirs: Constraints, ours: Constraints, points: Points) -> None:
        self.theirs, self.ours, self._points = theirs, ours, points
        self.their_left = ~theirs.vanishes & (
            theirs.is_equality | (parallel_rows(theirs.values, ours.values) < 0)
        )
        self.our_left = ~ours.vanishes & (parallel_rows(ours.values, theirs.values) < 0)
        self.our_left[ours.is_equality] = self._outside_their_equalities()
        self.tightened: list[tuple[int, int]] = []
        self._accept_tight_equalities()
        self.their_left &= theirs.is_stated
        self.our_left &= ours.is_stated
        self.count = max(theirs.count(self.their_left), ours.count(self.our_left))
        self.agreed = ours.count(ours.is_stated) - ours.count(self.our_left)

    def faults(self, their_optimum: Floats | None) -> list[ConstraintFault]:
        theirs, ours = self.theirs, self.ours
        everything = np.ones(len(ours.source), dtype=bool)
        kept, too_much = np.ones(len(theirs.source), dtype=bool), []
        for rows in theirs.families(self.their_left):
            row = self._broken(theirs, rows, ours, everything, self._points.optimum)
            if row is not None:
                too_much.append(row)
                kept[rows] = False
        # What is too much may hide what is missing, as α ≤ 1 hides α ≤ 2.
        missing = [
            row
            for rows in ours.families(self.our_left)
            if (row := self._broken(ours, rows, theirs, kept, their_optimum)) is not None
        ]
        return self._paired(too_much, missing, kept)

    def only_suspect(self) -> list[ConstraintFault]:
        """Where theirs is known to allow too much: our constraint, if just one has no match."""
        if self.ours.count(self.our_left) != 1:
            return []
        return [self._fault(None, int(np.argmax(self.our_left)))]

    def _outside_their_equalities(self) -> Mask:
        """For each of our equalities, whether it is no combination of their right ones."""
        theirs, ours = self.theirs, self.ours
        wanted = ours.view.rows.excess.matrix[np.flatnonzero(ours.is_equality)].toarray().T
        right = np.flatnonzero(theirs.is_equality & theirs.vanishes)
        given = theirs.view.rows.excess.matrix[right].toarray().T
        given = given / np.maximum(np.linalg.norm(given, axis=0), np.finfo(float).tiny)
        rest = wanted - given @ np.linalg.lstsq(given, wanted, rcond=1e-12)[0]
        return np.asarray(np.linalg.norm(rest, axis=0) > SAME * np.linalg.norm(wanted, axis=0))

    def _accept_tight_equalities(self) -> None:
        """The ν-SVM's Σαᵢ ≥ ν is often written as an equality, and that is no fault."""
        theirs, ours, optimum = self.theirs, self.ours, self._points.optimum
        for rows in theirs.families(self.their_left & theirs.is_equality):
            values = theirs.values[rows]
            found = np.maximum(*(parallel_rows(each, ours.values) for each in (values, -values)))
            if optimum is None or (found < 0).any() or len(rows) > 1:
                continue
            if theirs.misses(optimum)[rows].max() < _CLEARLY:
                self.their_left[rows] = self.our_left[found] = False
                self.tightened.append((theirs.source[rows[0]], ours.source[found[0]]))

    def _broken(
        self,
        owner: Constraints,
        rows: Indices,
        other: Constraints,
        kept: Mask,
        known: Floats | None,
    ) -> int | None:
        """One of the `owner`'s rows that excludes a point which the `other`'s kept rows allow."""

        def broken_by(z: Floats | None) -> int | None:
            if z is None or not other.allows(z := self._points.netted(z), kept):
                return None
            broken = rows[owner.misses(z)[rows] > _CLEARLY]
            return int(broken[0]) if len(broken) else None

        if (row := broken_by(known)) is not None:
            return row
        for direction in self._directions(owner, rows):
            if (row := broken_by(other.farthest(direction, kept))) is not None:
                return row
        return None

    @staticmethod
    def _directions(owner: Constraints, rows: Indices) -> list[Floats]:
        """Those in which the rows are broken soonest, or for a nonlinear one any."""
        if rows[-1] >= owner.linear:
            return list(random_points(owner.view.size, _MOST_SEARCHES).T)
        spread = np.unique(np.linspace(0, len(rows) - 1, _MOST_SEARCHES).astype(int))
        normals = owner.view.rows.excess.matrix[rows[spread]].toarray()
        return [*normals, *-normals[owner.is_equality[rows[spread]]]]

    def _paired(self, too_much: list[int], missing: list[int], kept: Mask) -> list[ConstraintFault]:
        """Each missing constraint with the one of theirs that seems meant for it."""
        theirs = self.theirs
        faults, unpaired, paired = [], [], set()
        for row in missing:
            if (meant := self._meant_for(row, too_much, kept)) is None:
                unpaired.append(row)
            else:
                faults.append(self._fault(meant, row))
                paired.add(theirs.family[meant])
        extra = [row for row in too_much if theirs.family[row] not in paired]
        if len(extra) == 1 and unpaired:
            return faults + [self._fault(extra[0], row) for row in unpaired]
        faults += [ConstraintFault(theirs.source[row], None) for row in extra]
        return faults + [self._fault(None, row) for row in unpaired]

    def _fault(self, their_row: int | None, our_row: int) -> ConstraintFault:
        ours, source = self.ours, self.ours.source[our_row]
        rows = np.flatnonzero(ours.source == source)
        is_partial = not (self.our_left | ours.vanishes)[rows].all()
        entry = None
        if is_partial and source != SPLIT and self.our_left[rows].sum() == 1:
            constraint = ours.view.program.sources[source].constraint
            entry = int(our_row - rows[0]) if constraint.shape == rows.shape else None
        their = None if their_row is None else self.theirs.source[their_row]
        return ConstraintFault(their, source, is_partial, entry)

    def _meant_for(self, row: int, too_much: list[int], kept: Mask) -> int | None:
        """A row of theirs that differs from this one only in its bound, and is not redundant."""
        theirs, ours = self.theirs, self.ours
        wanted = ours.normals[self.our_left & (ours.family == ours.family[row])]
        is_alike = parallel_rows(theirs.normals, wanted) >= 0
        is_opposite = parallel_rows(-theirs.normals, wanted) >= 0
        for candidates in (is_alike, is_opposite):
            for each in too_much:
                if candidates[theirs.family == theirs.family[each]].any():
                    return each
        for rows in theirs.families(self.their_left & is_alike & kept):
            others = kept & (theirs.family != theirs.family[rows[0]])
            if (loose := self._broken(theirs, rows, theirs, others, None)) is not None:
                return loose
        return None

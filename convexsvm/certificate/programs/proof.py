"""The proof that a feasible point lies in a small box, and the bound on the objective there.

The box is proved to hold a solution of the equalities, and all of it to satisfy the inequalities.
Whoever proposes its centre, and the weights that say which unknowns may move, need not be trusted.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.programs.dependence import cancelling, vanishing
from convexsvm.certificate.programs.equalities import Elimination
from convexsvm.certificate.programs.exact_step import exact_step
from convexsvm.duality.graph.evaluation import Evaluator
from convexsvm.duality.graph.nodes import Gather, stacked
from convexsvm.duality.graph.program import GraphProgram
from convexsvm.errors import InputError
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers
from convexsvm.numerics.enclosures import exactly, in_floats, is_zero, magnitude, upper
from convexsvm.numerics.rationals import float_above, fractions
from convexsvm.numerics.sparse_enclosures import Affine, SparseEnclosure, total

# Equalities that floats cannot settle are solved in fractions, up to these sizes.
_FEW_ROWS, _FEW_ENTRIES = 60, 100_000
_FEW_IRREGULAR = 5  # dependent rows whose weights must be found in fractions


class Feasible(NamedTuple):
    """The `box` holds a feasible point, whose objective is at most `bound`."""

    box: Enclosure
    bound: float


class Prover:
    """With `strictly`, the curved rows must hold strictly, as in Slater's condition.

    The affine inequalities that are `forced` are held as equalities, and so need no room.
    """

    def __init__(
        self, program: GraphProgram, *, strictly: bool = False, forced: Mask | None = None
    ) -> None:
        self.program, self.floats = program, Evaluator(program.size)
        self.forced = np.zeros(program.inequalities.size, bool) if forced is None else forced
        self.is_strict = program.is_curved & strictly
        self._h = program.equalities
        if self.forced.any():
            self._h = stacked([self._h, Gather(np.flatnonzero(self.forced), program.inequalities)])
        self.equalities, is_nonlinear = self.floats.affine(self._h)
        self._is_sound = not (is_nonlinear.any() or (self.forced & self.is_strict).any())
        self._used = np.unique(self.equalities.matrix.columns)
        self._last: tuple[Floats, Floats, Floats | None] | None = None

    @cached_property
    def inequalities(self) -> tuple[Affine, Mask]:
        """The affine part of g, and which rows have more than that."""
        return self.floats.affine(self.program.inequalities)

    def box(self, x: Floats, weights: Floats) -> Enclosure | None:
        """One around x that holds a solution of the equalities, if that can be proved."""
        if not (self._is_sound and np.isfinite(x).all()):
            return None
        # Unknowns that are in no equality make no difference.
        key = x[self._used], weights[self._used]
        if self._last is None or not all(map(np.array_equal, key, self._last[:2])):
            self._last = *key, self._radius(x, weights)
        return None if self._last[2] is None else Enclosure(x, self._last[2])

    def excess(self, box: Enclosure) -> Floats:
        """Upper bounds on g over the box. A row is proved to hold where this is ≤ 0."""
        return self._excess(upper(self.floats.enclose(self.program.inequalities, box)))

    def feasible(self, x: Floats, weights: Floats) -> tuple[Feasible | None, Floats | None]:
        """The proof, if there is one, and the `excess`, if there is at least a box."""
        if (box := self.box(x, weights)) is None:
            return None, None
        excess = self.excess(box)
        if not (excess <= 0).all():
            return None, excess
        bound = float(upper(self.floats.enclose(self.program.objective, box))[0])
        return Feasible(box, np.inf if np.isnan(bound) else bound), excess

    def exactly_feasible(self, x: Numbers, weights: Floats) -> Feasible | None:
        """The same proof in fractions, for a single point near x."""
        x, equalities = fractions(x), self._exact_equalities
        if equalities.offset.error.any() or equalities.matrix.entries.error.any():
            raise InputError(
                "Exact arithmetic cannot solve an equality with an irrational constant, such as a "
                "square root."
            )
        step = exact_step(equalities, x, weights)
        if step is None or not self._is_sound:
            return None
        point = exactly(x + step)
        highest = upper(self._fractions.enclose(self.program.inequalities, point))
        signs = np.where(highest < 0, -1.0, np.where(highest == 0, 0.0, 1.0))
        if not (self._excess(signs) <= 0).all():
            return None
        bound = float_above(upper(self._fractions.enclose(self.program.objective, point))[0])
        return Feasible(point, np.inf if np.isnan(bound) else bound)

    def _excess(self, highest: Floats) -> Floats:
        highest = np.where(self.is_strict, np.nextafter(highest, np.inf), highest)
        return np.where(self.forced, 0, np.where(np.isnan(highest), np.inf, highest))

    def _radius(self, x: Floats, weights: Floats) -> Floats | None:
        matrix = self.equalities.matrix
        if not matrix.shape[0] or is_zero(residual := self.equalities.at(x)).all():
            return np.zeros(len(x))
        order = Elimination(matrix, weights)
        radius = order.radius(residual, partial(self._are_implied, x, order.weights > 0))
        if radius is not None or order.core.sum() > _FEW_ROWS or len(matrix.rows) > _FEW_ENTRIES:
            return radius
        step = exact_step(self._exact_equalities, fractions(x), order.weights)
        return None if step is None else magnitude(in_floats(exactly(step)))

    def _are_implied(
        self, x: Floats, moves: Mask, rows: Indices, combinations: SparseEnclosure
    ) -> bool:
        """Whether each row's combination of the equalities is 0 wherever the unknowns move."""
        if not np.isfinite(combinations.entries.value).all():
            return False
        is_proved, is_refuted = vanishing(combinations, self.equalities, x, moves)
        if is_proved[rows].all():
            return True
        # Whole weights that fail are taken to be right, and the rows to disagree.
        weights = combinations.entries.value
        is_whole = combinations.row_sums(np.abs(weights - np.round(weights))) == 0
        irregular = rows[~is_whole[rows]]
        if (is_whole & is_refuted)[rows].any() or len(irregular) > _FEW_IRREGULAR:
            return False
        exact = self._exact_equalities
        whole = combinations.only((is_whole & ~is_proved)[combinations.rows])
        parts = [replace(whole, entries=exactly(fractions(whole.entries.value)))]
        for row in irregular:
            involved = combinations.columns[combinations.rows == row]
            if (found := cancelling(exact.matrix, row, involved, moves)) is None:
                return False
            parts.append(found)
        return bool(vanishing(total(parts), exact, fractions(x), moves)[0][rows].all())

    @cached_property
    def _fractions(self) -> Evaluator:
        return Evaluator(self.program.size, fractions)

    @cached_property
    def _exact_equalities(self) -> Affine:
        return self._fractions.affine(self._h)[0]

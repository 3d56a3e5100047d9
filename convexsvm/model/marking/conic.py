"""The optimal answers of any convex program.

Some optimum lies within given ranges if the program keeps its optimal value when those are added as
constraints, and their multipliers are 0. The value alone would not do: it changes only with the
square of a small error.
"""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.statement import Statement
from convexsvm.errors import InputError
from convexsvm.model.edits.conic_solve import ConicOutcome, solve_conic
from convexsvm.model.edits.verifying import read_parts
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.verification.optima.polytope import STACKED, Optima, Parts, Range

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram

_SAME_VALUE = 1e-8  # relative to the optimal value
_NO_PRICE = 1e-7  # a multiplier times the size of its variable, relative to the optimal value


class ConicOptima(Optima):
    """Its parts are α, w and b, and the program's other variables by name."""

    def __init__(self, program: "AnyProgram") -> None:
        self._program = copy.copy(program)
        solution: Any = self._program.solve()
        self._value = float(solution.objective)
        parts = {name: each.value for name, each in self._program.variables.items()}
        parts |= {name: getattr(solution, name, None) for name in ("alpha", "b")}
        parts.setdefault("w", solution.w)
        self.own = {name: np.array(each, float) for name, each in parts.items() if each is not None}
        if "alpha" in self.own and hasattr(program.problem, "pair"):
            self.own[STACKED] = np.maximum([self.own["alpha"], -self.own["alpha"]], 0).ravel()

    def nearest(self, ranges: Mapping[str, Range]) -> Parts:
        found = dict(self.own)
        of_dual = {name for name in ranges if name in ("alpha", STACKED)}
        for names in (of_dual, ranges.keys() - of_dual):
            side = {name: ranges[name] for name in names}
            if not all(each.holds(self.own[name]) for name, each in side.items()):
                found |= self._within(side)
        return found

    def _within(self, ranges: Mapping[str, Range]) -> Parts:
        """These parts of an optimum, if one has them in their ranges."""
        program = self._program
        if not program.is_primal and not ranges.keys() <= {"alpha", STACKED, *program.variables}:
            return {}  # a dual's w and b are no variables of it
        ends = [
            {"alpha" if name == STACKED else name: each[end] for name, each in ranges.items()}
            for end in (0, 1)
        ]
        try:
            (low, low_multipliers), (high, high_multipliers) = (
                read_parts(program, e) for e in ends
            )
        except InputError:  # no variable and no multiplier stands for this part
            return {}
        stated, variables = program.cvxpy, dict(program.variables)
        if low_multipliers:
            derivation = program.derive()
            stated, variables = derivation.dual, dict(derivation.derived.multipliers)
            low, high = dict(low_multipliers), dict(high_multipliers)  # type: ignore[arg-type]
        elif program.is_primal and not low.keys().isdisjoint({"w"} - ranges.keys()):
            return {}  # α was read as the w that it gives
        boxes = [(variables[name], floats(low[name]), floats(high[name])) for name in low]
        if not boxes or not self._has_optimum_in(stated, boxes):
            return {}
        # That optimum is within the ranges, and the middle of each stands for it.
        return {name: (each.low + each.high) / 2 for name, each in ranges.items()}

    def _has_optimum_in(
        self, stated: cp.Problem, boxes: list[tuple[cp.Variable, Floats, Floats]]
    ) -> bool:
        limits = [
            (limit, max(largest(one), largest(other)))
            for variable, one, other in boxes
            for limit in (variable >= np.minimum(one, other), variable <= np.maximum(one, other))
        ]
        boxed = Statement(stated.objective, {}, [*stated.constraints, *(c for c, _ in limits)])
        found = solve_conic(boxed, "program", Options(), None)
        if not isinstance(found, ConicOutcome) or found.check.largest_residual > 1e-6:
            return False
        scale = abs(self._value) or 1.0
        price = max(largest(limit.dual_value) * size for limit, size in limits)
        is_same = abs(boxed.cvxpy.value - self._value) <= _SAME_VALUE * scale
        return bool(is_same and price <= _NO_PRICE * scale)

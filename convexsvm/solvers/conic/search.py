"""The best point of a conic program that a solver and the polish can find."""

import dataclasses
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.conic_kkt import KKTCheck, check_kkt, is_to_last_digits
from convexsvm.duality.conic import Conic, ConicPoint
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats
from convexsvm.solvers.conic.canonical import ConicStatement
from convexsvm.solvers.conic.polish import can_polish, polished
from convexsvm.solvers.external.cvxpy_solvers import Outcome, tightest
from convexsvm.solvers.request import Request


class Found(NamedTuple):
    """`point` is one of the equilibrated program, and `outcome` what the solver said of its own."""

    point: ConicPoint
    check: KKTCheck
    outcome: Outcome

    @property
    def error(self) -> float:
        return max(self.check.relative_gap, self.check.largest_residual)


class Search:
    """The given program's x is `columns` times the equilibrated one's, and its z `rows` times."""

    def __init__(self, request: Request, given: Conic, *, maximising: bool) -> None:
        self._request, self._given, self._maximising = request, given, maximising
        self._scaled, self.columns, self.rows = given.equilibrated()

    @np.errstate(all="ignore")  # a point that overflows fails its check
    def best(self) -> Found | Outcome:
        """Or else the last thing that the solver said."""
        request, found = self._request, []
        for outcome, start in self._solver_points():
            for point in () if start is None else self._improved(start):
                check = self._check(self._scaled, point)
                found.append(Found(point, check, outcome))
                if check.optimal and is_to_last_digits(check.residuals, request.tol):
                    return found[-1]
            if any(each.check.optimal for each in found) or request.deadline.passed:
                break
        return min(found, key=lambda each: (not each.check.optimal, each.error), default=outcome)

    def slope_rounding(self, point: ConicPoint) -> Floats:
        """The last bit of the terms in each column's stationarity, in the given program's units."""
        return np.asarray(ROUNDOFF * (np.abs(point.z) @ abs(self._scaled.A)) / self.columns)

    @np.errstate(all="ignore")
    def drifts(self, point: ConicPoint, push: Floats) -> list[Floats]:
        """How far the given program's x moves when this is added to its q, and when taken off.

        The list is empty if the polish cannot tell.
        """
        scaled, deadline, moves = self._scaled, self._request.deadline, []
        for sign in (1, -1) if can_polish(scaled, point.s) else ():
            pushed = dataclasses.replace(scaled, q=scaled.q + sign * self.columns * push)
            for moved in polished(pushed, point, deadline):  # whose last steps may diverge
                if self._check(pushed, moved).optimal:
                    moves.append(self.columns * (moved.x - point.x))
        return [] if deadline.passed else moves

    def _check(self, conic: Conic, point: ConicPoint) -> KKTCheck:
        tol, raw = self._request.tol, self._request.raw
        return check_kkt(conic, point, tol, maximising=self._maximising, raw=raw)

    def _improved(self, start: ConicPoint) -> Iterator[ConicPoint]:
        if not self._request.raw and can_polish(self._scaled, start.s):
            yield from polished(self._scaled, start, self._request.deadline)
        yield start

    def _solver_points(self) -> Iterator[tuple[Outcome, ConicPoint | None]]:
        """Points of the equilibrated program, each computed only if those before it failed."""
        request, given, scaled = self._request, self._given, self._scaled
        attempts = [(request, given)] if request.raw else [(request, scaled), (request, given)]
        if given.cones and not request.raw:  # the polish needs a close start, or cannot take them
            options = {**tightest(request.solver), **request.options}
            tight = dataclasses.replace(request, options=options)
            attempts = [(tight, scaled), (tight, given), *attempts]
        # Solvers do badly with a huge bound, which seldom binds. The check has every row.
        far, infinite = given.far_rows(1e8), given.far_rows(1e150)
        omissions = [infinite] if request.raw or (far == infinite).all() else [far, infinite]
        for omitted, (attempt, conic) in product(omissions, attempts):
            statement = ConicStatement(conic, omitted)
            outcome = attempt.run(statement, bounded=False)
            if not outcome.has_values or outcome.claims_no_optimum:
                yield outcome, None
                continue
            x, s, z = point = statement.point
            if conic is given:
                point = ConicPoint(x / self.columns, s * self.rows, z / self.rows)
            yield outcome, point

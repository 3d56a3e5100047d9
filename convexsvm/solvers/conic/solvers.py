"""The solvers of a conic program: one of CVXPY's, and the polish of its answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from convexsvm.certificate.conic_kkt import KKTCheck, check_kkt
from convexsvm.duality.conic import Conic, ConicModel, ConicPoint
from convexsvm.numerics.arrays import Mask
from convexsvm.solvers.base import Answer, Solver
from convexsvm.solvers.conic.canonical import ConicStatement
from convexsvm.solvers.conic.polish import can_polish, polished
from convexsvm.solvers.external.calls import failure, solve_statement
from convexsvm.solvers.external.cvxpy_solvers import tightest
from convexsvm.solvers.options import Options


@dataclass(frozen=True, eq=False)
class ConicAnswer(Answer):
    """A `point` of the model's equilibrated program."""

    point: ConicPoint


class ConicAssessment(NamedTuple):
    certificate: KKTCheck


def assess_conic(
    model: ConicModel, conic: Conic, point: ConicPoint, options: Options
) -> ConicAssessment:
    """The KKT check of a point of `conic`, which is the model's scaled program or one near it."""
    maximising, raw = model.maximising, options.raw
    return ConicAssessment(check_kkt(conic, point, options.tol, maximising=maximising, raw=raw))


class ConicSolver(Solver[ConicModel, ConicAnswer]):
    """The CVXPY solver `name` on the program without its `omitted` rows."""

    can_be_named = False
    model_type = ConicModel

    def __init__(self, name: str, omitted: Mask, *, equilibrates: bool, is_tight: bool) -> None:
        self.name, self._omitted = name, omitted
        self._equilibrates, self._is_tight = equilibrates, is_tight

    def supports(self, model: ConicModel) -> bool:
        return True

    def solve(
        self, model: ConicModel, start: ConicAnswer | None, options: Options
    ) -> Iterator[ConicAnswer]:
        if self._is_tight:
            settings = {**tightest(self.name), **options.cvxpy_settings}
            options = replace(options, cvxpy_settings=settings)
        program = ConicStatement(model.scaled if self._equilibrates else model.given, self._omitted)
        outcome = solve_statement(program, options, is_bounded=False)
        if not outcome.has_values or outcome.claims_no_optimum:
            raise failure(options, model.statement, outcome)
        x, s, z = point = program.point
        if not self._equilibrates:
            point = ConicPoint(x / model.columns, s * model.rows, z / model.rows)
        yield ConicAnswer(point, statement=model.statement, status=outcome.status)

    def __str__(self) -> str:
        words = (
            f"{self.name} on the {'rescaled' if self._equilibrates else 'unscaled'} conic program"
        )
        if self._omitted.any():
            words += f" without {self._omitted.sum():,} very loose bounds"
        return f"{words} at its tightest tolerance" if self._is_tight else words


class Polish(Solver[ConicModel, ConicAnswer]):
    """Newton's method on the KKT conditions. Its last answer is its start, as that was."""

    name = "polish"
    can_be_named = False
    model_type = ConicModel

    def supports(self, model: ConicModel) -> bool:
        return True

    def solve(
        self, model: ConicModel, start: ConicAnswer | None, options: Options
    ) -> Iterator[ConicAnswer]:
        assert start is not None
        if can_polish(model.scaled, start.point.s):
            yield from map(ConicAnswer, polished(model.scaled, start.point, options.deadline))
        yield ConicAnswer(start.point)

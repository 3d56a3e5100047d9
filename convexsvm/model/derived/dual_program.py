"""The derived dual of one of our programs, as a statement that prints and solves."""

import copy
import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

import cvxpy as cp

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.duality.printing import Block, expanded
from convexsvm.duality.statement import Statement, named
from convexsvm.model import program_text
from convexsvm.model.edits.conic_solve import ConicOutcome, solve_conic
from convexsvm.model.edits.solve import values_in
from convexsvm.model.solutions.base import Solution
from convexsvm.solvers.refusal import refusal
from convexsvm.solvers.registry import read_options
from convexsvm.solvers.results import Provenance
from convexsvm.stored import reduced_to

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram

_FROM_THE_PRIMAL = (
    "The predictor and the certificate come from the original program, not from this dual."
)


class DerivedDual(Statement):
    """The Lagrangian dual of a program, as `program.dual()` gives it. It prints as mathematics.

    Attributes
    ----------
    cvxpy : cvxpy.Problem
        The dual itself.
    variables, constraints : mapping
        Its parts by name. A constraint is named after the part of the program that it comes from.
    program : Program
        The program that it is the dual of.

    Examples
    --------
    >>> primal = cs.HardMargin([[0, 1], [2, 0]], [0, 1]).primal()
    >>> dual = primal.subject_to(lambda v: {"positive": v["w"] >= 0}).dual()
    >>> list(dual.variables), round(dual.solve().objective, 6)
    (['alpha', 'mu'], 0.5)
    """

    statement = "derived dual"

    def __init__(self, program: "AnyProgram") -> None:
        self.program, self._derivation = program, program.derive()

    # These three need a kernel's factor of K. Printing does not.

    @property
    def cvxpy(self) -> cp.Problem:
        return self._derivation.dual

    @property
    def variables(self) -> Mapping[str, cp.Variable]:  # type: ignore[override]
        return MappingProxyType(named(self.cvxpy))

    @property
    def constraints(self) -> Mapping[str, cp.Constraint]:  # type: ignore[override]
        return MappingProxyType(self._derivation.derived.constraints)

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        **options: object,
    ) -> Solution:
        """Solve this dual, and leave the answer in `cvxpy`. Its program is solved too.

        Parameters
        ----------
        solver, tol, time_limit, **options
            As in `Program.solve`.

        Returns
        -------
        Solution
            The solution of the original program. If it has `variables` and `multipliers`, they are
            those of this dual.
        """
        read = read_options(solver, tol, time_limit, for_a_program=True)
        read = dataclasses.replace(read, cvxpy_settings=options)
        solution: Solution = copy.copy(self.program).solve(tol=tol, time_limit=time_limit)
        found = solve_conic(self, self.statement, read, None)
        if not isinstance(found, ConicOutcome):
            raise refusal(read, None, found.reason)
        value, certificate = (found.check.lower + found.check.upper) / 2, solution.certificate
        scale = getattr(certificate, "scale", abs(solution.objective) or 1.0)
        distance = abs(value - solution.objective) / scale
        if not (found.check.optimal and distance <= 2 * tol):
            reason = f"The derived dual came only within {distance:.1e} of the optimum. Loosen tol."
            raise refusal(read, None, reason)
        if getattr(solution, "variables", None) is not None:
            solution = dataclasses.replace(solution, **values_in(self))
        provenance = Provenance(read.cvxpy_solver, self.statement, found.status)
        remarks = (*solution.remarks, _FROM_THE_PRIMAL)
        return dataclasses.replace(solution, provenance=provenance, remarks=remarks)

    def expanded(self) -> Block:
        """This dual with its numbers written out, as `Program.expanded` does."""
        return expanded(self.cvxpy, self._title, self.constraints)

    def latex(self) -> str:
        """The printed mathematics, as a string of LaTeX."""
        return self._block().latex()

    @property
    def _title(self) -> str:
        return program_text.title_of(self.program).replace(", primal", "") + ", derived dual"

    def _block(self) -> Block:
        return self._derivation.dual_block(self._title)

    def __repr__(self) -> str:
        return self._block().text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def __reduce__(self) -> tuple[object, ...]:
        return reduced_to(DerivedDual, self.program)

    @staticmethod
    def __restore__(program: "AnyProgram") -> "DerivedDual":
        return DerivedDual(program)

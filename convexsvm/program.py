"""A CVXPY problem with named variables and constraints, tied to the problem that it states."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Generic, TypeVar

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.notation import Notation

SolutionT = TypeVar("SolutionT")


class Program(Generic[SolutionT]):
    """One statement of a problem. `print` shows it as mathematics, and a notebook as LaTeX.

    `cvxpy` is a plain `cvxpy.Problem`. `variables` and `constraints` give its parts by name.
    `statement` says which it is: "primal", "Gram dual" or "factored dual".
    """

    def __init__(
        self,
        statement: str,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        notation: Notation,
        solve: Callable[..., SolutionT],
    ) -> None:
        self.statement = statement
        self.cvxpy = cp.Problem(objective, list(constraints.values()))
        self.variables = MappingProxyType({each.name(): each for each in self.cvxpy.variables()})
        self.constraints = MappingProxyType(dict(constraints))
        self.notation = notation
        self._solve = solve

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        raw: bool = False,
        **options: Any,
    ) -> SolutionT:
        """Solve this statement on a CVXPY solver, to which `options` are passed.

        By default the solver gets an equivalent, better scaled copy. Its answer is refined and
        certified to `tol`, and left in `cvxpy` as if that had been solved exactly.

        With `raw=True` the solver gets `cvxpy` itself, at CVXPY's default tolerances. Its answer
        comes back untouched, right or wrong, and `solution.certificate` says which.
        """
        return self._solve(self, solver, tol, time_limit, raw, options)

    def assign(self, values: Mapping[str, Any]) -> None:
        """Leave a certified answer in `cvxpy`, given its variables and multipliers by name.

        Any that are not given keep what a solver left in them.
        """

        def by_id(parts: Mapping[str, Any]) -> dict[int, Any]:
            known = {name: part for name, part in parts.items() if name in values}
            return {part.id: np.reshape(values[name], part.shape) for name, part in known.items()}

        # CVXPY evaluates the objective itself, from the variables.
        primal = {each.id: each.value for each in self.variables.values()} | by_id(self.variables)
        answer = Solution(cp.OPTIMAL, None, primal, by_id(self.constraints), {})
        self.cvxpy.unpack(answer)

    def latex(self) -> str:
        return self.notation.latex()

    def __repr__(self) -> str:
        return self.notation.text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

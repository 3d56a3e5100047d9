"""A primal as the arrays of a composite, and the way from an answer back to its names."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeVar, cast

import cvxpy as cp
import numpy as np

from convexsvm.duality.composite import Composite
from convexsvm.duality.lowering import Reading, read_composite
from convexsvm.model.lowering.stated_features import feature_blocks
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.stated import EditedSolution
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.numerics.arrays import Floats, Matrix, exact_origin, stacked
from convexsvm.numerics.limits import SMALL_ROWS
from convexsvm.solvers.options import Options

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram

_Solution = TypeVar("_Solution", bound=Solution)


@dataclass(frozen=True, eq=False)
class ReadPrimal:
    """The `reading` of a `program`, which evaluates f on X and at the `further_points`.

    Its f and its b are the program's less the `level`, which is 0 unless the targets are far off.
    """

    program: "AnyProgram"
    reading: Reading
    further_points: list[Matrix]
    level: float

    @classmethod
    def of(cls, program: "AnyProgram", *, may_shift: bool = True) -> "ReadPrimal":
        """Read it without computing any features, or raise `NotLowered`."""
        written, problem = program.as_written, program.problem
        blocks = feature_blocks(written.cvxpy, written.problem.features, problem.X)
        intercept = problem.intercept_in(written.variables)
        level = _level(problem) if may_shift else 0.0
        reading = read_composite(
            written.cvxpy.objective,
            written.constraints,
            written.variables["w"],
            intercept if isinstance(intercept, cp.Variable) else None,
            [each.features for each in blocks],
            explicit=problem.has_explicit_features,
            level=level,
        )
        if level and not reading.terms.has_free_origin:
            return cls.of(program, may_shift=False)
        return cls(program, reading, [each.points for each in blocks[1:]], level)

    @property
    def problem(self) -> "AnyProblem":
        return self.program.problem

    @property
    def terms(self) -> Composite:
        return self.reading.terms

    @cached_property
    def signs(self) -> Floats:
        """A row's coefficient in f is its sign times α."""
        return np.asarray(getattr(self.problem, "signs", np.ones(self.problem.n_samples)))

    def by_name(self, F: Floats, w: Floats | None, z: Floats, u: Floats) -> dict[str, Any]:
        """The `variables` and `multipliers` at a point of the terms. `w` has any coordinates."""
        known = w if self.problem.has_explicit_features else None
        variables = self.reading.variables(F, known, z)
        if self.level:
            variables["b"] = variables["b"] + self.level
        parts = {"variables": variables, "multipliers": self.reading.multipliers(u)}
        return {
            kind: {name: (each + 0.0)[()] for name, each in values.items()}
            for kind, values in parts.items()
        }

    def stated_w(self, coefficients: Floats) -> Floats:
        """Σ cᵢφᵢ over all the points, in the coordinates of the program's features."""
        problem: Any = self.problem
        rows = [problem.features, *map(problem.features_at, self.further_points)]
        return np.asarray(reduce(stacked, rows).T @ coefficients)

    def completed(self, solution: _Solution, coefficients: Floats, options: Options) -> _Solution:
        """The solution as the user gets it. It is also left in the program.

        A w without coordinates is Σ cᵢφᵢ. It gets them once the program has a factor of K, and an
        edit on few rows gets them at once.
        """
        problem, named = self.problem, cast(Any, solution)
        variables = dict(named.variables)

        def all_variables() -> dict[str, Floats]:
            if "w" in variables:
                return variables
            return {"w": self.stated_w(coefficients), **variables}

        if isinstance(solution, EditedSolution):
            if problem.n_samples <= SMALL_ROWS:
                variables = all_variables()
                named = replace(solution, variables=variables)
            if has_built_in_form(problem):
                named = problem.lowering().with_own_parts(named)
        if options.leaves_values:
            self.program.assign_when_needed(all_variables, named.multipliers)
        return cast(_Solution, named)


def _level(problem: "AnyProblem") -> float:
    t = getattr(problem, "t", None)
    if not (problem.intercept and isinstance(t, np.ndarray)):
        return 0.0
    return float(exact_origin(t[problem.weights > 0, None])[0])

"""Solving one problem for many values of its parameters."""

import math
from dataclasses import replace
from typing import Any, cast

from numpy.typing import ArrayLike

from convexsvm.errors import NotCertifiedError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.training_set import SharedFeatures
from convexsvm.model import solving
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.problem import AnyProblem
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.numerics.arrays import Floats, Matrix, are_equal
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.budget import Deadline, deadline_for
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import solver_for_a_series
from convexsvm.stored import stored
from convexsvm.studies.parameters import (
    Subject,
    Values,
    keeps_features,
    problem_of,
    restated,
    with_values,
)

# The parameters that regularise more as they grow. A series starts from the most regular problem.
_DESCENDING = ("ridge", "penalty", "nu", "epsilon")


def rank_in_series(values: Values) -> list[float]:
    """A sort key that puts the most strongly regularised problem first."""
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return [-value if name in _DESCENDING else value for name, value in numbers.items()]


@stored
class Series:
    """Solves of one subject for one set of values after another.

    While the kernel stays the same they share its matrix, and each starts from the last answer.
    """

    _inputs: tuple[Matrix, Kernel] | None = None  # those of the last solve

    def __init__(self, subject: Subject, tol: float) -> None:
        self.subject, self.tol = subject, as_tolerance(tol)
        self.shared: SharedFeatures = {}
        self._features: Values = {}
        self._last: Solution | None = None

    def problem(self, values: Values) -> AnyProblem:
        return with_values(problem_of(self.subject), values)

    def solve(
        self,
        values: Values,
        start: Solution | Floats | None = None,
        deadline: Deadline | None = None,
    ) -> Solution:
        """Solve for these values, from `start` if given. Several solves may share a `deadline`."""
        if deadline is None or deadline.seconds == math.inf:
            return self._solve(values, start, None)
        # Some solves are one step, and never look at the time.
        best = None
        if (seconds := deadline.remaining) > 0:
            try:
                return self._solve(values, start, seconds)
            except NotCertifiedError as error:
                if not deadline.passed:
                    raise
                best = error.solution
        raise NotCertifiedError(deadline.message, best)

    def _solve(
        self, values: Values, start: Solution | Floats | None, time_limit: float | None
    ) -> Solution:
        problem = self.problem(values)
        if not isinstance(problem, KernelProblem):
            subject = restated(self.subject, problem)
            return cast(Solution, subject.solve(tol=self.tol, time_limit=time_limit))
        features = {
            name: each for name, each in values.items() if not keeps_features(problem, name)
        }
        if features != self._features or self._has_other_inputs(problem):
            self.shared, self._features, self._last, start = {}, features, None, None
        if start is None or getattr(start, "alpha", start) is None:
            start = self._last
        self._inputs = problem.X, problem.kernel  # a solve that fails leaves its features too
        solution = self._solve_next(problem, start, time_limit)
        self._last = None if getattr(solution, "alpha", None) is None else solution
        return solution

    def _has_other_inputs(self, problem: KernelProblem[Any, Any]) -> bool:
        """A user's constructor may make its points or its kernel from any of its parameters."""
        if is_ours(type(problem).__init__):
            return False
        if self._inputs is None:
            return True
        X, kernel = self._inputs
        return kernel != problem.kernel or not are_equal(X, problem.X)

    def _solve_next(
        self, problem: AnyProblem, start: Solution | ArrayLike | None, time_limit: float | None
    ) -> Solution:
        solver = solver_for_a_series(problem.n_samples)
        program = self.subject.on(problem) if isinstance(self.subject, Program) else None
        if program is None and not is_ours(type(problem).solve):  # which cannot share features
            solution: Solution = problem.solve(
                solver, tol=self.tol, time_limit=time_limit, warm_start=start, progress=False
            )
            return solution
        if program is not None and not (program.edits and program.is_primal):
            return cast(Solution, program.solve(tol=self.tol, time_limit=time_limit))
        options = Options(solver, self.tol, deadline_for(time_limit), progress=False)
        options = replace(options, warm_start=start, shared=self.shared)
        return solving.solve(problem, options, program)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"shared": {}, "_last": None, "_inputs": None}

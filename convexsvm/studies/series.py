"""Solving one problem for many values of its parameters."""

from dataclasses import replace

from numpy.typing import ArrayLike

from convexsvm.errors import NotCertifiedError
from convexsvm.features.training_set import SharedFeatures
from convexsvm.model import solving
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.problem import AnyProblem
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.subclasses.overrides import acts_as_built_in, is_ours
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.budget import Deadline, deadline_for
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import solver_for_a_series
from convexsvm.stored import stored
from convexsvm.studies.parameters import Subject, Values, keeps_features, problem_of, with_values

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
        """Solve for these values, from `start` if given. The `deadline` is the whole series'."""
        if deadline is None:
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
        if isinstance(self.subject, Program):
            edited: Solution = self.subject.on(problem).solve(tol=self.tol, time_limit=time_limit)
            return edited
        features = {
            name: each for name, each in values.items() if not keeps_features(problem, name)
        }
        if features != self._features:
            self.shared, self._features, self._last, start = {}, features, None, None
        start = self._last if start is None else start
        self._last = self._solve_next(problem, start, time_limit)
        return self._last

    def _solve_next(
        self, problem: AnyProblem, start: Solution | ArrayLike | None, time_limit: float | None
    ) -> Solution:
        """Work is shared only where the parameters are known to leave the features alone."""
        solution: Solution
        solver = solver_for_a_series(problem.n_samples)
        if not (acts_as_built_in(problem) and isinstance(problem, KernelProblem)):
            solution = problem.solve(tol=self.tol, time_limit=time_limit)
        elif not is_ours(type(problem).solve):  # a user's, which has no argument for the features
            solution = problem.solve(
                solver, tol=self.tol, time_limit=time_limit, warm_start=start, progress=False
            )
        else:
            options = Options(solver, self.tol, deadline_for(time_limit), progress=False)
            solution = solving.solve(
                problem, replace(options, warm_start=start, shared=self.shared)
            )
        return solution

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"shared": {}, "_last": None}

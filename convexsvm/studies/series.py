"""Solving one problem for many values of its parameters."""

from collections.abc import Mapping
from typing import Any

from convexsvm.errors import NotCertifiedError
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.budget import Deadline
from convexsvm.studies.parameters import Subject, changed, keeps_features, problem_of

# The parameters that regularise more as they grow. A series starts from the most regular problem.
_DESCENDING = ("ridge", "penalty", "nu", "epsilon")


def rank_in_series(values: Mapping[str, Any]) -> list[float]:
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return [-value if name in _DESCENDING else value for name, value in numbers.items()]


class Series:
    """While the kernel stays the same, a solve has its matrix, and starts from the last answer."""

    def __init__(self, subject: Subject, tol: float) -> None:
        self.subject, self.tol = subject, as_tolerance(tol)
        self.shared: dict[Any, Any] = {}
        self._features: dict[str, Any] = {}
        self._last: Any = None

    def problem(self, values: Mapping[str, Any]) -> Problem[Any, Any]:
        return changed(problem_of(self.subject), values)

    def solve(
        self, values: Mapping[str, Any], start: Any = None, deadline: Deadline | None = None
    ) -> Any:
        """The `deadline` is that of the whole series."""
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

    def _solve(self, values: Mapping[str, Any], start: Any, time_limit: float | None) -> Any:
        problem = self.problem(values)
        if isinstance(self.subject, Program):
            return self.subject.on(problem).solve(tol=self.tol, time_limit=time_limit)
        features = {
            name: each for name, each in values.items() if not keeps_features(problem, name)
        }
        if features != self._features:
            self.shared, self._features, self._last, start = {}, features, None, None
        start = self._last if start is None else start
        self._last = problem._solve_in_series(self.shared, start, self.tol, time_limit)
        return self._last

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": {}, "_last": None}

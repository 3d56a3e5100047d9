"""A problem whose sparse X is mostly empty columns is solved and verified without them."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Self

import numpy as np

from convexsvm.errors import NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.kernels.empty_columns import columns_to_keep
from convexsvm.features.sizes import has_explicit_features
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.problem import SolutionT
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import LeastSquaresSolution
from convexsvm.model.solutions.kernel import HullsSolution, KernelSolution
from convexsvm.numerics.arrays import Indices, Numbers, frozen, on_columns, widened
from convexsvm.numerics.number_systems import is_precise
from convexsvm.solvers.request import Request
from convexsvm.verification.candidate import read_numbers
from convexsvm.verification.report import Verification

_EACH_COLUMN = "one for each column of X"


@dataclasses.dataclass(frozen=True)
class Narrowing(Generic[SolutionT]):
    """`kept` lists the columns of the `problem` that its narrow twin has.

    `remarks` rewrites those of the twin's solution, given the problem's own w.
    """

    problem: KernelProblem[SolutionT, Any]
    kept: Indices
    remarks: Callable[[Any, Any], Any] | None = None

    @classmethod
    def for_solving(
        cls, problem: KernelProblem[SolutionT, Any], request: Request, program: Any
    ) -> Self | None:
        """A program is given its w afterward, which takes the linear kernel. A raw one is not."""
        if program is not None and (request.raw or not problem.kernel.keeps_inputs):
            return None
        kept = _columns_to_keep(problem)
        return None if kept is None else cls(problem, kept)

    @classmethod
    def for_verifying(cls, problem: KernelProblem[SolutionT, Any], w: Any) -> Self | None:
        kept = _columns_to_keep(problem)
        if kept is None or (w is not None and not problem.kernel.keeps_inputs):
            return None
        weights = read_numbers(w, "w", problem.n_features, _EACH_COLUMN)
        kept = _with_weighted(kept, weights, problem.n_features)
        return None if kept is None else cls(problem, kept)

    def solve(self, request: Request, program: Program[SolutionT] | None) -> SolutionT:
        twin, start = self._twin(), request.warm_start
        if start is not None and not twin.w_follows_from_alpha:
            w = self._read_w(getattr(start, "w", start), "warm_start", "a solution, or its w")
            request = dataclasses.replace(request, warm_start=None if w is None else w[self.kept])
        with self._widened_errors():
            found = twin._solve(request, program and twin.state(program.statement))
        solution: SolutionT = self._widened(found)
        if program is not None:
            program.assign(self.problem._named_values(solution) | {"w": solution.w})
        return solution

    def verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        w = self._read_w(w, "w", _EACH_COLUMN)
        w = None if w is None else w[self.kept]
        report: Verification = self._twin()._verify(alpha, b, w, tol, rigorous)
        return dataclasses.replace(report, title=repr(self.problem))

    def _twin(self) -> Any:
        """It has the fitted kernel, since γ may depend on the number of columns."""
        problem = self.problem
        kernel = {} if problem.kernel.keeps_inputs else {"kernel": problem.kernel}
        twin = problem.replace(X=on_columns(problem.X, self.kept), **kernel)
        vars(twin)["_shared"] = problem._shared
        return twin

    def _read_w(self, w: Any, name: str, wanted: str) -> Numbers | None:
        return read_numbers(w, name, self.problem.n_features, wanted)

    def _features(self, values: Numbers | None) -> Numbers | None:
        """A vector in the features. The twin may have them where the problem has too many."""
        if values is None or not self.problem.kernel.keeps_inputs:
            return None
        return np.asarray(widened(values, self.kept, self.problem.n_features))

    def _widened(self, solution: KernelSolution) -> Any:
        problem, w, unrounded = self.problem, self._features(solution.w), solution.unrounded["w"]
        has_more_digits = unrounded is not None and is_precise(unrounded)
        changes: dict[str, Any] = {
            "title": repr(problem),
            "w": w,
            "unrounded": {
                **solution.unrounded,
                "w": self._features(unrounded) if has_more_digits else w,
            },
            "predictor": solution.predictor.widened(problem.columns, self.kept),
            "sample": solution.sample._replace(points=None),
            "support_vectors": frozen(problem.X[solution.support]),
        }
        if isinstance(solution, HullsSolution):
            changes["points"] = self._features(solution.points)
        if self.remarks is not None:
            changes["remarks"] = self.remarks(solution.remarks, w)
        return dataclasses.replace(solution, **changes)

    @contextmanager
    def _widened_errors(self) -> Iterator[None]:
        try:
            yield
        except NotCertifiedError as error:
            error.solution = error.solution and self._widened(error.solution)
            raise
        except NotSeparableError as error:
            error.point = self._features(error.point)
            raise


def narrow_fit(problem: Any, w: Numbers | None = None) -> tuple[Any, Indices] | None:
    """Linear least squares without the empty columns on which w is 0, and the columns kept."""
    if not (problem._acts_as_built_in and problem._is_linear):
        return None
    if (kept := columns_to_keep(Linear(), problem.X)) is None:
        return None
    if (kept := _with_weighted(kept, w, problem.n_features)) is None:
        return None
    return problem.replace(X=on_columns(problem.X, kept)), kept


def widened_fit(problem: Any, fit: LeastSquaresSolution, kept: Indices) -> LeastSquaresSolution:
    """The `problem`'s solution, from that of its `narrow_fit`."""
    width, exact_w = problem.n_features, fit.unrounded["w"]
    w = widened(fit.w, kept, width)
    return dataclasses.replace(
        fit,
        title=repr(problem),
        w=w,
        unrounded={
            **fit.unrounded,
            "w": widened(exact_w, kept, width) if is_precise(exact_w) else w,
        },
        predictor=fit.predictor.widened(problem.columns, kept),
        sample=fit.sample._replace(points=None),
        remarks=(
            f"{width - len(kept):,} empty columns were left out, and have w = 0.",
            *fit.remarks,
        ),
        analytic=fit.analytic and widened_fit(problem, fit.analytic, kept),
    )


def _with_weighted(kept: Indices, w: Numbers | None, width: int) -> Indices | None:
    """An empty column that has a weight is kept, since that weight pays its penalty.

    None if half of the columns or more would then be kept.
    """
    if w is not None:
        kept = np.union1d(kept, np.flatnonzero(w))
    return kept if 2 * len(kept) < width else None


def _columns_to_keep(problem: KernelProblem[Any, Any]) -> Indices | None:
    """A user's own class may know its columns by their numbers, and a kernel's features do."""
    kernel, X = problem.kernel, problem.X
    kept = columns_to_keep(kernel, X) if problem._acts_as_built_in else None
    if kept is None or (has_explicit_features(kernel, X) and not kernel.keeps_inputs):
        return None
    return kept

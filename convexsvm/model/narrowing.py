"""A problem whose sparse X is mostly empty columns is solved and verified without them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from scipy import sparse

from convexsvm.duality.composite import Composite, Residuals
from convexsvm.errors import NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.empty_columns import columns_to_keep
from convexsvm.features.sizes import has_explicit_features
from convexsvm.model.arguments import shallow_copy
from convexsvm.model.lowering.base import Lowering
from convexsvm.model.lowering.selection import selection_remark
from convexsvm.model.lowering.stated_features import StatedFeatures
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import HullsSolution, KernelSolution
from convexsvm.model.solutions.least_squares import LeastSquaresSolution
from convexsvm.model.subclasses.overrides import acts_as_built_in
from convexsvm.numerics.arrays import (
    Indices,
    Matrix,
    Numbers,
    on_columns,
    used_columns,
    widened,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import is_precise
from convexsvm.solvers.options import Options
from convexsvm.verification.candidate import read_numbers

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram

_Solution = TypeVar("_Solution", bound=Solution)


@dataclass(frozen=True)
class Narrowing:
    """`kept` lists the columns of the lowering's problem that the narrow problem has."""

    lowering: Lowering
    kept: Indices

    @classmethod
    def for_solving(
        cls, lowering: Lowering, options: Options, program: "AnyProgram | None" = None
    ) -> Self | None:
        """A program is given its w afterward, which takes the linear kernel. A raw one is not."""
        if program is not None and (options.raw or not lowering.kernel.keeps_inputs):
            return None
        kept = _columns_to_keep(lowering)
        return None if kept is None else cls(lowering, kept)

    @classmethod
    def for_verifying(cls, lowering: Lowering, w: object) -> Self | None:
        """An empty column that has a weight is kept, since that weight pays its penalty."""
        kept, width = _columns_to_keep(lowering), lowering.problem.n_features
        if kept is None or (w is not None and not lowering.kernel.keeps_inputs):
            return None
        if (weights := read_numbers(w, "w", width, "one for each column of X")) is not None:
            kept = np.union1d(kept, np.flatnonzero(weights))
        return cls(lowering, kept) if 2 * len(kept) < width else None

    @classmethod
    def for_composite(
        cls, problem: "AnyProblem", terms: Composite, further_points: list[Matrix]
    ) -> Self | None:
        """With the linear kernel. An empty column is kept if the statement uses its weight."""
        kernel = problem.feature_kernel
        kept = columns_to_keep(kernel, problem.X) if kernel.keeps_inputs else None
        if kept is None:
            return None
        used = [used_columns(sparse.csr_array(each)) for each in further_points]
        for rows in (terms.residuals, terms.affine_part):
            used += [each.D.indices // terms.outputs for each in (rows, rows.error) if each]
        kept = np.unique(np.concatenate([kept, *used]))
        return cls(problem.lowering(), kept) if 2 * len(kept) < problem.n_features else None

    # There.

    def narrow_terms(self, terms: Composite) -> Composite:
        entries = (self.kept[:, None] * terms.outputs + np.arange(terms.outputs)).ravel()

        def narrow(rows: Residuals) -> Residuals:
            return replace(
                rows, D=on_columns(rows.D, entries), error=rows.error and narrow(rows.error)
            )

        return replace(
            terms, residuals=narrow(terms.residuals), affine_part=narrow(terms.affine_part)
        )

    def narrow_problem(self) -> "AnyProblem":
        """It has the fitted kernel, since γ may depend on the number of columns."""
        problem, kernel = self.lowering.problem, self.lowering.kernel
        if _has_read_form(problem):
            return self.narrow_copy()
        changes = {} if kernel.keeps_inputs else {"kernel": kernel}
        return problem.replace(X=on_columns(problem.X, self.kept), **changes)

    def narrow_copy(self) -> "AnyProblem":
        """For a problem whose primal has been read, and is not stated again."""
        problem = self.lowering.problem
        X, columns = on_columns(problem.X, self.kept), Columns(len(self.kept))
        stated = StatedFeatures(self.lowering.kernel, X)
        narrow = shallow_copy(problem, X=X, _given_X=X, columns=columns, stated_features=stated)
        vars(narrow).pop("has_explicit_features", None)
        return narrow

    def arguments(
        self, options: Options, program: "AnyProgram | None"
    ) -> "tuple[AnyProblem, Options, AnyProgram | None]":
        """Those of a solve, for the narrow problem."""
        narrow, start = self.narrow_problem(), options.warm_start
        if start is not None and self.lowering.has_l1_penalty:
            w = self.kept_w(getattr(start, "w", start), "warm_start")
            options = replace(options, warm_start=w)
        return narrow, options, program and narrow.state(program.statement)

    def kept_w(self, w: object, name: str = "w") -> Numbers | None:
        wanted = "one for each column of X" if name == "w" else "a solution, or its w"
        weights = read_numbers(w, name, self.lowering.problem.n_features, wanted)
        return None if weights is None else weights[self.kept]

    # And back.

    def widened(self, solution: _Solution) -> _Solution:
        """The problem's solution, from that of the narrow one."""
        problem, w = self.lowering.problem, self.widened_w(solution.w)
        exact_w = solution.unrounded["w"]
        has_more_digits = exact_w is not None and is_precise(exact_w)
        changes: dict[str, Any] = {
            "title": repr(problem),
            "w": w,
            "unrounded": {
                **solution.unrounded,
                "w": self.widened_w(exact_w) if has_more_digits else w,
            },
            "predictor": solution.predictor.widened(problem.columns, self.kept),
            "sample": solution.sample._replace(points=None, row_names=problem.row_names),
        }
        if isinstance(solution, KernelSolution):
            changes["_support_vectors"] = Deferred(lambda: problem.X[solution.support])
        if isinstance(solution, HullsSolution):
            changes["points"] = self._widened_vector(solution.points)
        if isinstance(solution, LeastSquaresSolution):
            left_out = problem.n_features - len(self.kept)
            remark = f"{left_out:,} empty columns were left out, and have w = 0."
            changes["remarks"] = (remark, *solution.remarks)
            changes["analytic"] = solution.analytic and self.widened(solution.analytic)
        if self.lowering.has_l1_penalty and w is not None:
            remark_on_w = selection_remark(self.lowering.kernel, problem.columns, w)
            changes["remarks"] = (*solution.remarks[:-1], remark_on_w)
        return replace(solution, **changes)

    @contextmanager
    def widened_errors(self) -> Iterator[None]:
        try:
            yield
        except NotCertifiedError as error:
            error.solution = error.solution and self.widened(error.solution)
            raise
        except NotSeparableError as error:
            error.point = self._widened_vector(error.point)
            raise

    def widened_w(self, w: Numbers | None) -> Numbers | None:
        """It may have a column for each output."""
        wide = self._widened_vector(None if w is None else w.T)
        return None if wide is None else wide.T

    def _widened_vector(self, values: Numbers | None) -> Numbers | None:
        """A vector in the features. The narrow problem may have them where this has too many."""
        if values is None or not self.lowering.kernel.keeps_inputs:
            return None
        return np.asarray(widened(values, self.kept, self.lowering.problem.n_features))


def _columns_to_keep(lowering: Lowering) -> Indices | None:
    """A user's own class may know its columns by their numbers, and a kernel's features do.

    A form that has been read from a primal knows none.
    """
    problem, kernel = lowering.problem, lowering.kernel
    kept = columns_to_keep(kernel, problem.X)
    if kept is None or not (acts_as_built_in(problem) or _has_read_form(problem)):
        return None
    return kept if kernel.keeps_inputs or not has_explicit_features(kernel, problem.X) else None


def _has_read_form(problem: "AnyProblem") -> bool:
    return getattr(problem, "plain_form", None) is not None

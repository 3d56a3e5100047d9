"""The lowering of a problem with a kernel, whose model is the dual form."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.sizes import PRECISE_LIMITS, fits_precisely
from convexsvm.model import pipeline
from convexsvm.model.arguments import in_decimals
from convexsvm.model.edits.admissible import require_kernel_meaning
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.predictor import EditedPredictor, kernel_predictor
from convexsvm.model.lowering.base import Lowering, Staged
from convexsvm.model.lowering.kernel_solution import exact_solution, kernel_solution
from convexsvm.model.lowering.stated_features import StatedFeatures
from convexsvm.model.lowering.statements import ProblemStatements
from convexsvm.model.lowering.warm_start import read_warm_start
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.tasks.base import Task
from convexsvm.numerics.arrays import Matrix, Numbers, folded
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.active_set.exact import exact_optimum
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan, usual_statements
from convexsvm.solvers.results import AnyResult, Run
from convexsvm.solvers.steps import Plan
from convexsvm.verification.forms import verify_form
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexsvm.model.kernel_problem import KernelProblem
    from convexsvm.model.program import AnyProgram


class KernelLowering(Lowering):
    problem: "KernelProblem[Any, Any]"
    has_alpha = True

    def __init__(
        self,
        problem: "KernelProblem[Any, Any]",
        model: Model,
        task: Task,
        given_kernel: Kernel,
    ) -> None:
        """`given_kernel` is the kernel before it was fitted to X, as for gamma="scale"."""
        self._given_kernel = given_kernel
        self.problem, self.model, self.task = problem, model, task
        self.kernel, self.targets = problem.kernel, task.targets
        plain = problem.plain_form
        self.has_l1_penalty = plain.has_l1_penalty if plain else not problem.w_follows_from_alpha

    @property
    def _stated(self) -> StatedFeatures:
        return self.problem.stated_features

    def plan(self, options: Options, program: "AnyProgram | None") -> Plan:
        start = read_warm_start(self.model, options.warm_start)
        # Only a built-in statement is known to have α and b under the names that are read.
        statements = None if self.problem.plain_form else ProblemStatements(self, program)
        if program is not None:
            options = replace(options, program=program)
        return plan(self.model, options, statements, start)

    def solution(self, run: Run) -> KernelSolution | None:
        return None if run.best is None else kernel_solution(self, run.best, run.options.deadline)

    def values_by_name(
        self, solution: Solution, program: "AnyProgram", result: AnyResult | None
    ) -> Mapping[str, object]:
        assert isinstance(solution, KernelSolution)
        values, w = self.task.values_by_name(solution), solution.w
        if w is None and program.is_primal and result is not None:
            coefficients = folded(floats(result.assessment.point.w), self.task.copies)
            w = coefficients @ self.problem.features
        if self.has_l1_penalty and w is not None:  # the multipliers of the dual's bounds on Φᵀβ
            values |= {"upper": np.maximum(w, 0), "lower": np.maximum(-w, 0)}
        return values | {"w": w}

    # What `verify_form` asks of its subject.

    def verify(
        self, alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
    ) -> Verification:
        return verify_form(self, alpha, b, w, tol, rigorous)

    @property
    def title(self) -> str:
        return repr(self.problem)

    @property
    def stated_features(self) -> Matrix:
        return self.problem.features

    @property
    def columns(self) -> Columns:
        return self.problem.columns

    def half_width(self, b: Numbers) -> float | None:
        return self.task.half_width(b)

    def own_answer(self) -> Mapping[str, Any]:
        unrounded: Mapping[str, Any] = pipeline.solve(self.problem, Options()).unrounded
        return unrounded

    def roles(self, form: Form, assessment: Assessment) -> "NDArray[np.str_] | None":
        return self.task.roles(form, assessment)

    # Exact answers.

    def require_rational(self) -> None:
        if reason := self.problem.why_not_exact:
            raise InputError(f"solve_exact() does not apply: {reason}. Use solve().")
        if self.kernel.exactness < Exactness.RATIONALS:
            raise InputError(
                f"solve_exact() needs a linear or polynomial kernel, and this is {self.kernel!r}. "
                "Use solve(), and verify(..., rigorous=True) for a proof."
            )
        if not fits_precisely(self.kernel, self.problem.X, rational=True):
            raise InputError(f"solve_exact() is limited to {PRECISE_LIMITS}. Use solve().")

    def rational_inputs(self) -> tuple[Numbers, Kernel]:
        X = in_decimals(self.model.data.given)
        return X, in_decimals(self._given_kernel).fitted(X)

    def solve_exact(self, deadline: Deadline) -> ExactSolution:
        problem, start = self.problem, self.model.zeros()
        with suppress(NotCertifiedError, NotSeparableError):  # the exact method has the last word
            rough = pipeline.solve(problem, Options(deadline=deadline))
            assert isinstance(rough, KernelSolution)
            start = self.model.beta_of(rough.alpha)
        _, kernel = self.rational_inputs()
        return exact_solution(self, exact_optimum(self.model, kernel, start, deadline))

    # For comparing solvers.

    def usual_statements(self) -> list[str]:
        return usual_statements(self.model)

    def staged(self, statement: str, *, is_scaled: bool) -> Staged:
        statements = ProblemStatements(self, None)
        if not is_scaled:
            reader = statements.as_stated(statement)
            return Staged(reader.program, reader.untouched_answer)
        if not statements.can_scale:
            raise InputError("This formulation has no rescaled (preconditioned) version.")
        return Staged(*statements.scaled_with_answer(statement))

    # For a program that is solved without the model.

    @property
    def target_size(self) -> float:
        return self.model.bare_form.target_size

    def prepare_features(self, deadline: Deadline) -> None:
        if not self.model.data.has_explicit_features:
            self._stated.matrix(deadline)

    def require_kernel_meaning(self, parts: Mapping[str, object], w: cp.Variable | None) -> None:
        if self._stated.factor is not None:  # or the program has no factor of K in it
            require_kernel_meaning(parts, w, self._stated.factor, self.kernel)

    def edited_predictor(self, program: "AnyProgram", rows: RowsInW) -> EditedPredictor:
        reader = ProblemStatements(self, program).as_stated(program.statement)
        return kernel_predictor(self, reader, program, rows)

    def with_own_parts(self, solution: StatedSolution) -> StatedSolution:
        with suppress(KeyError):  # the lasso's primal has no constraint for α
            solution = replace(solution, alpha=self.task.alpha_among(solution.multipliers))
        if len(self.model.bare_form.sums) < 2:  # the problem fixes the width
            width = self.task.half_width(np.zeros(0))
        else:
            width = float(solution.variables.get("rho", solution.variables.get("epsilon", 0.0)))
        return replace(solution, sample=solution.sample._replace(edge=width))

"""A problem that has a structured form, whose answers `problem.verify` judges."""

from collections.abc import Callable
from functools import partial

import numpy as np

from convexsvm.certificate.residuals import CONSTRAINTS
from convexsvm.comparison.fingerprints import problem_fingerprint
from convexsvm.comparison.rows import Row
from convexsvm.comparison.subject import (
    DERIVED_DUAL,
    Answer,
    AnyProblem,
    Optimum,
    Subject,
    cvxpy_solvers,
    verdict_of,
)
from convexsvm.duality.model import Model
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.interop.closed_forms import ROUTES
from convexsvm.model import pipeline, solving
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.lowering.base import Staged
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.limits import INTERIOR_POINT_FEATURES
from convexsvm.solvers.external.cvxpy_solvers import quadratic_solvers
from convexsvm.solvers.options import AUTO, Options
from convexsvm.solvers.registry import named_solver, own_solver_names
from convexsvm.verification.answer import answer_parts

STATEMENTS = (PRIMAL, GRAM_DUAL, FACTORED_DUAL)
_ALL_FORMS_ROWS = 300  # beyond which the default is only the forms that suit the problem


class ProblemSubject(Subject):
    """A problem, or one of its own statements with no edits. An answer has any of α, w and b."""

    def fingerprint(self) -> str:
        return problem_fingerprint(self.problem) + (self.statement or "")

    def default_forms(self) -> list[str]:
        if self.statement:
            return [self.statement]
        problem = self.problem
        has_all = isinstance(problem, KernelProblem) and problem.w_follows_from_alpha
        is_small = problem.n_samples <= _ALL_FORMS_ROWS
        return list(STATEMENTS if has_all and is_small else problem.lowering().usual_statements())

    def default_solvers(self) -> list[str]:
        problem = self.problem
        if not isinstance(problem, KernelProblem):
            return [*quadratic_solvers(), *ROUTES, "analytic"]
        others = ["libsvm", "liblinear", *own_solver_names(Model), "analytic"]
        if problem.w_follows_from_alpha or problem.lowering().model.bare_form.d.any():
            return [*quadratic_solvers(), *others]
        # What is left is a linear program, which all of CVXPY's solvers take.
        return [*cvxpy_solvers(), *others, "auto"]

    def standard_problem(self) -> AnyProblem:
        return self.problem

    def own_solver(self, name: str) -> Callable[[Options], Solution]:
        problem = self.problem
        if name == AUTO:
            program = problem.state(self.statement) if self.statement else None
            return lambda options: solving.solve(problem, options, program)
        try:
            named_solver(name, problem.lowering().model)
        except InputError:
            has_dual_form = isinstance(problem, KernelProblem) and problem.w_follows_from_alpha
            if name == "IPM" and has_dual_form:
                most = f"{INTERIOR_POINT_FEATURES:,}"
                raise InputError(f"IPM needs explicit features, and at most {most}.") from None
            raise InputError(f"{name} does not solve this formulation.") from None
        return partial(pipeline.solve, problem)

    def staged(self, form: str, *, is_scaled: bool) -> Staged:
        if form == DERIVED_DUAL:
            raise InputError(
                "The problem has duals of its own. For the derived one, compare "
                "problem.primal().dual()."
            )
        return self.problem.lowering().staged(form, is_scaled=is_scaled)

    def read_solution(self, solution: Solution) -> Answer:
        return dict(solution.unrounded)

    def read_result(self, result: object) -> Answer:
        parts = answer_parts(result, self.problem).items()
        return {name: np.asarray(part) for name, part in parts if part is not None}

    def _optimum(self, seconds: float) -> Optimum:
        solution = self.problem.solve(time_limit=seconds)
        if isinstance(solution, KernelSolution):
            low, high = solution.b_interval
            values, b_shifts = solution.decision_values, (low - solution.b, high - solution.b)
        else:
            assert isinstance(self.problem, LeastSquares)
            values, b_shifts = solution.residuals + self.problem.t, (0.0, 0.0)
        answer = {"alpha": solution.unrounded.get("alpha")}
        return Optimum(solution.objective, answer, values, b_shifts)

    def judge(self, answer: Answer, optimum: Optimum | None, tol: float) -> Row:
        alpha = answer.get("alpha")
        if alpha is None and optimum is not None:
            alpha = optimum.answer["alpha"]
        report = self.problem.verify(alpha, answer.get("b"), answer.get("w"), tol=tol)
        row = verdict_of(report, CONSTRAINTS)
        if optimum is not None:
            row |= optimum.errors(report.upper, report.decision_values)
        return row

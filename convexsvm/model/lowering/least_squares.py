"""The lowering of least squares, whose model is its design matrix."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.certificate.orthogonality import Fit, assess_precise_fit
from convexsvm.duality.least_squares import PRECISE_FIT_LIMITS, LeastSquaresModel
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.kernels.supplied import BasisKernel
from convexsvm.features.predictor import FeaturePredictor, PrecisePredictor, Predictor
from convexsvm.model.arguments import in_decimals
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.predictor import EditedPredictor
from convexsvm.model.lowering.base import Lowering, Staged
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.least_squares import LeastSquaresSolution
from convexsvm.numerics.arrays import Numbers, largest
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.number_systems import MORE_BITS, RATIONALS, Exactness
from convexsvm.numerics.rationals import floats, fractions, nearest
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time
from convexsvm.solvers.least_squares import WhitenedFit, is_quick_in_more_bits
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.results import AnyResult, Run
from convexsvm.solvers.steps import Plan
from convexsvm.verification.candidate import read_numbers
from convexsvm.verification.fits import verify_fit
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


class LeastSquaresLowering(Lowering):
    has_alpha = False

    def __init__(
        self, problem: "AnyProblem", model: LeastSquaresModel, dual: "Callable[[], AnyProblem]"
    ) -> None:
        """`dual` gives the same problem as kernel ridge regression."""
        self.problem, self.model, self.targets, self._dual = problem, model, model.t, dual
        self._basis_kernel = BasisKernel(model.basis)
        self.kernel = Linear() if model.is_linear else self._basis_kernel

    def plan(self, options: Options, program: "AnyProgram | None") -> Plan:
        return plan(self.model, replace(options, program=program))

    def solution(self, run: Run) -> LeastSquaresSolution | None:
        """The analytic solution or, where CVXPY had its turn, that answer held against it."""
        last = run.results[-1]
        if last.parent is None or last.provenance.statement is None:
            if run.options.raw and run.failures:
                return None
            analytic = self._solution(run.best or last)
            failures = (failure.reason for failure in run.failures)
            return replace(analytic, remarks=(*analytic.remarks, *failures))

        analytic = self._solution(last.parent)
        # A fit in more bits has no use for a start, so CVXPY's answer would end at the same one.
        if run.options.raw or (last.is_certified and last.parent.assessment.numbers is None):
            solution = self._solution(last)
        else:
            solution = replace(analytic, provenance=last.provenance)
        reference = np.append(analytic.w, analytic.b)
        difference = largest(last.answer.stated - reference) / (largest(reference) or 1.0)
        return replace(solution, analytic=analytic, difference=difference)

    def _solution(self, result: AnyResult) -> LeastSquaresSolution:
        design: Design = result.answer.design
        fit: Fit = result.assessment
        columns, kernel, residuals = self.problem.columns, self._basis_kernel, floats(fit.residual)
        predictor: Predictor
        if fit.numbers is None:
            predictor = FeaturePredictor(columns, kernel, fit.w, fit.b, design.space.origin)
        else:
            predictor = PrecisePredictor(columns, kernel, fit.w, fit.b, None, fit.numbers)
        return LeastSquaresSolution(
            title=repr(self.problem),
            objective=nearest(fit.objective),
            w=floats(fit.w),
            w_is_zero=len(fit.w) > 0 and not fit.w.any(),
            b=nearest(fit.intercept),
            certificate=fit.certificate,
            provenance=result.provenance,
            predictor=predictor,
            sample=self.sample(self.model.t + residuals),
            unrounded={"w": fit.w, "b": fit.intercept},
            remarks=_remarks(design, fit, is_raw=result.provenance.raw),
            residuals=residuals,
            rmse=self.model.rmse(residuals),
            rank=fit.rank,
            n_parameters=design.parameters,
            condition=design.condition_number
            if fit.rank == design.rank
            else Deferred(lambda: np.inf),
        )

    def values_by_name(
        self, solution: Solution, program: "AnyProgram", result: AnyResult | None
    ) -> Mapping[str, object]:
        return {"w": solution.w, "b": solution.b}

    def verify(
        self, alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
    ) -> Verification:
        if alpha is not None:
            raise InputError("Least squares has no alpha. Give w, and b if there is one.")
        wanted = "one for each basis function, without the intercept b"
        weights = read_numbers(w, "w", self.model.functions, wanted)
        if weights is None:
            weights = self.problem.solve().unrounded["w"]
        report = verify_fit(self.model, repr(self.problem), weights, b, tol, rigorous)
        judged, columns = floats(weights), self.problem.columns
        f = FeaturePredictor(columns, self._basis_kernel, judged, float(report.b), 0 * judged)
        return replace(report, w=judged, predictor=f)

    def require_rational(self) -> None:
        if (basis := self.model.basis).exactness < Exactness.RATIONALS:
            raise InputError(
                f"solve_exact() needs a polynomial basis or splines, and this is {basis!r}. "
                "Use solve(), and verify(..., rigorous=True) for a proof."
            )
        if not self.model.fits_precisely:
            raise InputError(f"solve_exact() is limited to {PRECISE_FIT_LIMITS}. Use solve().")

    def rational_inputs(self) -> tuple[Numbers, Kernel]:
        return in_decimals(self.model.given[0]), self.kernel

    def solve_exact(self, deadline: Deadline) -> ExactSolution:
        is_quick = is_quick_in_more_bits(self.model, deadline)
        return call_in_time(self._exact_fit, deadline, is_quick=is_quick)

    def _exact_fit(self) -> ExactSolution:
        design, columns = self.model.precise_design(RATIONALS), self.problem.columns
        (w, _), b = design.fit()
        fit = assess_precise_fit(self.model, design, w, b, tol=0.0)
        if not fit.certificate.optimal:
            raise NotCertifiedError(f"The exact solve ended with a gap:\n{fit.certificate}")
        return ExactSolution(
            title=repr(self.problem),
            objective=fit.objective,
            w=w,
            b=b,
            b_interval=(b, b),
            sample=self.sample(self.model.t + floats(fit.residual)),
            decision_values=fractions(self.model.given[1]) + fit.residual,
            certificate=fit.certificate,
            predictor=PrecisePredictor(columns, self._basis_kernel, w, b, None, RATIONALS),
        )

    def usual_statements(self) -> list[str]:
        return [PRIMAL]

    def staged(self, statement: str, *, is_scaled: bool) -> Staged:
        if statement != PRIMAL:
            dual, read = self._dual().lowering().staged(statement, is_scaled=is_scaled)

            def from_alpha() -> dict[str, Any]:
                answer = read()
                return {"w": answer["alpha"] @ self.problem.features, "b": answer["b"]}

            return Staged(dual, from_alpha)
        if not is_scaled:
            primal = self.problem.primal()
            w, b = primal.variables["w"], self.intercept_in(primal)
            return Staged(primal, lambda: {"w": w.value, "b": b.value})
        design = self.model.design()
        whitened = WhitenedFit(design)

        def uncentred() -> dict[str, Any]:
            w, b = whitened.coefficients()
            return {"w": w, "b": b - float(design.offset(w))}

        return Staged(whitened, uncentred)

    def edited_predictor(self, program: "AnyProgram", rows: RowsInW) -> EditedPredictor:
        w, b = (
            np.ravel(program.variables["w"].value),
            float(np.sum(self.intercept_in(program).value)),
        )
        predictor = FeaturePredictor(self.problem.columns, self._basis_kernel, w, b, 0 * w)
        roundoffs = 0 if self.model.is_linear else self.model.basis.rounding(self.problem.features)
        return EditedPredictor(
            predictor, w, b, objective_error=rows.worth_of_rounding(w, roundoffs)
        )


def _remarks(design: Design, fit: Fit, *, is_raw: bool) -> tuple[str, ...]:
    remarks = () if fit.numbers is None else (MORE_BITS,)
    if fit.rank == design.parameters or (fit.numbers is None and not design.has_clear_rank):
        return remarks
    rank = f"rank {fit.rank} of {design.parameters}"
    finding = f"({rank}), so that"
    if fit.numbers is None:
        finding = (
            f"to within rounding ({rank}). The bounds assume that this rank is exact, in which case"
        )
    choice = (
        "" if is_raw else (" This is the minimum-norm solution, the one with the smallest ‖w‖.")
    )
    return (
        *remarks,
        f"The design matrix is rank-deficient {finding} many w fit equally well.{choice}",
    )

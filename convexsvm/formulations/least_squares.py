"""Least squares on basis features."""

import dataclasses
from functools import partial
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from convexsvm.advice import Argument, Message
from convexsvm.certificate.orthogonality import Fit, assess_fit, assess_precise_fit
from convexsvm.certificate.report import TOLERANCE_TOO_TIGHT
from convexsvm.duality.least_squares import PRECISE_FIT_LIMITS, Regression
from convexsvm.duality.notation import Notation
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.features.design.orthonormal import Design
from convexsvm.features.kernels.bases import Basis, PolynomialBasis
from convexsvm.features.kernels.supplied import BasisKernel
from convexsvm.features.predictor import FeaturePredictor, PrecisePredictor, Predictor
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.solve import EditedModel
from convexsvm.model.narrowing import narrow_fit, widened_fit
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.model.regressor import RegressorProgram
from convexsvm.model.solutions.base import MORE_BITS, LeastSquaresSolution, Provenance
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.staging import Staged, stage_fit
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.number_systems import RATIONALS, Exactness
from convexsvm.numerics.rationals import floats, nearest
from convexsvm.solvers.auto import FAST, STRUCTURED_SOLVERS
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time
from convexsvm.solvers.least_squares import best_fit, float_fit, needs_more_bits, refined_fit
from convexsvm.solvers.request import Request
from convexsvm.verification.candidate import read_numbers
from convexsvm.verification.fits import verify_fit
from convexsvm.verification.report import Verification

LeastSquaresProgram: TypeAlias = Program[LeastSquaresSolution]

_PRIMAL = Notation("Least squares", "minimise", "Σᵢ {weight}(w·{point}{b} − tᵢ)²{ridge}")

# An automatic solve leaves out the CVXPY statement past this many entries in the design.
_CVXPY_ENTRIES = 100_000
# What takes under a second: the operations of a factorisation, and a design in more bits.
_QUICK_OPERATIONS, _QUICK_ENTRIES, _QUICK_FUNCTIONS = 2e9, 10_000, 15
_FEW_FUNCTIONS = 40  # with which no single step in more bits keeps Ctrl-C waiting long


class LeastSquares(Problem[LeastSquaresSolution, ExactSolution]):
    """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖², with λ = `ridge` and sᵢ = `sample_weight`.

    φ is the `basis`, by default the inputs themselves. The ridge does not touch b, and with
    `intercept=False` b is 0. Where many w fit equally well, the shortest is returned.
    """

    def __init__(
        self,
        X: Any,
        t: Any,
        *,
        basis: Basis | None = None,
        ridge: float = 0.0,
        sample_weight: Any = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, intercept)
        self._data = data = Regression.read(
            self.X, self._given_X, t, sample_weight, basis, ridge, self.intercept
        )
        self.t, self.weights, self.basis, self.ridge = data.t, data.weights, data.basis, data.ridge
        weights = None if sample_weight is None else data.given[2]
        self._freeze(t=data.given[1], basis=basis, ridge=self.ridge, sample_weight=weights)

    @property
    def features(self) -> Floats:
        """The design matrix Φ, without the constant column."""
        return self._data.features

    def primal(self) -> LeastSquaresProgram:
        """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖²."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        error = cp.sum_squares(cp.multiply(np.sqrt(self.weights), self.features @ w + b - self.t))
        penalty = self.ridge * cp.sum_squares(w) if self.ridge else 0
        return self.program(_PRIMAL, cp.Minimize(error + penalty))

    def dual(self, factored: bool | None = None) -> RegressorProgram:
        """Maximise λ(2 Σ tᵢαᵢ − λ Σ αᵢ²/sᵢ − αᵀKα) subject to Σ αᵢ = 0: kernel ridge regression."""
        return self.as_kernel_ridge().dual(factored)

    def as_kernel_ridge(self) -> KernelRidge:
        """The same problem, with k(x, z) = φ(x)·φ(z). It needs a ridge."""
        if not self.ridge:
            raise InputError("The dual of least squares needs a ridge. Use replace(ridge=...).")
        self._require_form("The dual")
        arguments = {name: value for name, value in self._arguments.items() if name != "basis"}
        return self._converted(KernelRidge, **arguments, kernel=self._arguments["basis"])

    def _solve(self, request: Request, program: LeastSquaresProgram | None) -> LeastSquaresSolution:
        if request.named in STRUCTURED_SOLVERS or request.warm_start is not None:
            raise InputError(
                "Least squares is solved in one factorisation, so SMO, IPM and warm_start do not "
                "apply. Use solve()."
            )
        if program is None and (narrow := narrow_fit(self)):
            twin, kept = narrow
            try:
                return widened_fit(self, twin._solve(request, None), kept)
            except NotCertifiedError as error:
                error.solution = error.solution and widened_fit(self, error.solution, kept)
                raise
        design, solution = self._analytic_in_time(request)
        wanted = program is not None or not request.automatic
        if wanted or (request.named != FAST and self.features.size <= _CVXPY_ENTRIES):
            solution = self._through_cvxpy(design, request, program, solution)
        if request.raw:
            return solution
        if not solution.certificate.optimal:
            raise request.refusal(solution, self._cause(design))
        if program is not None:
            program.assign({"w": solution.w, "b": solution.b})
        return solution

    def _analytic_in_time(self, request: Request) -> tuple[Design, LeastSquaresSolution]:
        """Neither LAPACK nor FLINT looks at the clock, so long work goes to a worker process."""
        data, tol = self._data, request.tol
        sides = self.n_samples, self.basis.dimension(self.n_features)
        is_quick = sides[0] * sides[1] * min(sides) <= _QUICK_OPERATIONS
        if is_quick or request.deadline.seconds == np.inf:
            design = data.design()
            fit = float_fit(data, design, tol)
            if not needs_more_bits(data, design, fit):
                return design, self._solution(design, fit, Provenance("analytic"))
        task = partial(self._analytic, tol)
        return call_in_time(task, request.deadline, is_quick=self._is_quick(request.deadline))

    def _analytic(self, tol: float) -> tuple[Design, LeastSquaresSolution]:
        design = self._data.design()
        fit = best_fit(self._data, design, tol)
        design = fit.design if isinstance(fit.design, Design) else design
        return design, self._solution(design, fit, Provenance("analytic"))

    def _is_quick(self, deadline: Deadline) -> bool:
        """In more bits. Many rows take time too, but in loops that Ctrl-C can stop."""
        functions = self.basis.dimension(self.n_features)
        if deadline.seconds == np.inf:
            return functions <= _FEW_FUNCTIONS
        return functions <= _QUICK_FUNCTIONS and functions * self.n_samples <= _QUICK_ENTRIES

    def _through_cvxpy(
        self,
        design: Design,
        request: Request,
        program: LeastSquaresProgram | None,
        analytic: LeastSquaresSolution,
    ) -> LeastSquaresSolution:
        if not design.rank:
            return analytic
        # A solver squares the condition number, so it gets the same fit in an orthonormal basis.
        size = largest(design.target) or 1.0
        if program is None or not request.raw:
            program = _whitened(design, size)
        outcome = request.run(program)
        if not outcome.has_values:
            failure = request.failure(PRIMAL, outcome)
            if request.raw:
                raise request.refusal(None, failure)
            return dataclasses.replace(analytic, remarks=(*analytic.remarks, failure))

        w = np.array(program.variables["w"].value).reshape(-1)
        if request.raw:
            b = float(program.variables["b"].value) if self.intercept else 0.0
            b += float(design.offset(w))
        else:
            w, b = design.coefficients(size * w)
        reference = np.append(analytic.w, analytic.b)
        difference = largest(np.append(w, b - float(design.offset(w))) - reference)
        provenance = Provenance(request.solver, PRIMAL, outcome.status, raw=request.raw)
        solution = dataclasses.replace(analytic, provenance=provenance)
        # Refinement in more bits has no use for a start, so it ends at the analytic solution.
        if request.raw or isinstance(analytic.predictor, FeaturePredictor):
            w, b = (w, b) if request.raw else refined_fit(design, (w, b))
            fit = assess_fit(self._data, design, w, b, request.tol)
            if request.raw or fit.certificate.optimal:
                solution = self._solution(design, fit, provenance)
        difference /= largest(reference) or 1.0
        return dataclasses.replace(solution, analytic=analytic, difference=difference)

    def _solution(self, design: Design, fit: Fit, provenance: Provenance) -> LeastSquaresSolution:
        rank, parameters, kernel = fit.design.rank, design.parameters, BasisKernel(self.basis)
        predictor: Predictor
        if isinstance(fit.design, Design):
            predictor = FeaturePredictor(self.columns, kernel, fit.w, fit.b, design.space.origin)
            remarks = []
            finding = "to within rounding ({}). The bounds take that as exact, so that"
        else:
            numbers = fit.design.numbers
            predictor = PrecisePredictor(self.columns, kernel, fit.w, fit.b, None, numbers)
            remarks, finding = [MORE_BITS], "({}), so that"
        if rank < parameters and (design.has_clear_rank or remarks):
            choice = "" if provenance.raw else " This is the minimum-norm solution: least ‖w‖."
            finding = finding.format(f"rank {rank} of {parameters}")
            remarks.append(
                f"The design is rank-deficient {finding} many w fit equally well.{choice}"
            )
        return LeastSquaresSolution(
            title=repr(self),
            objective=nearest(fit.objective),
            w=floats(fit.w),
            b=nearest(fit.intercept),
            certificate=fit.certificate,
            provenance=provenance,
            predictor=predictor,
            sample=self._sample(self.t + floats(fit.residual)),
            unrounded={"w": fit.w, "b": fit.intercept},
            remarks=tuple(remarks),
            residuals=floats(fit.residual),
            rmse=self._data.rmse(floats(fit.residual)),
            rank=rank,
            n_parameters=parameters,
            condition_number=design.condition_number if rank == design.rank else np.inf,
        )

    def _statements(self) -> list[str]:
        return [PRIMAL]

    def _staged(self, statement: str, precondition: bool) -> Staged:
        if statement == PRIMAL and precondition:
            design = self._data.design()
            size = largest(design.target) or 1.0
            return stage_fit(_whitened(design, size), design, size)
        if statement == PRIMAL:
            return stage_fit(self.primal())
        program, answer = self.as_kernel_ridge()._staged(statement, precondition)

        def with_weights() -> dict[str, Any]:
            dual = answer()
            return {"w": dual["alpha"] @ self.features, "b": dual["b"]}

        return Staged(program, with_weights)

    def _edited_model(self, program: LeastSquaresProgram, rows: RowsInW) -> EditedModel:
        w = np.ravel(program.variables["w"].value)
        b = float(np.sum(self._intercept_in(program).value))
        return EditedModel(
            FeaturePredictor(self.columns, BasisKernel(self.basis), w, b, 0 * w), w, b
        )

    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        if alpha is not None:
            raise InputError("Least squares has no alpha. Give w, and b if there is one.")
        width = self.basis.dimension(self.n_features)
        w = read_numbers(w, "w", width, "one for each basis function, without the intercept b")
        w = self.solve().unrounded["w"] if w is None else w
        twin, kept = narrow_fit(self, w) or (self, slice(None))
        return verify_fit(twin._data, repr(self), w[kept], b, tol, rigorous)

    def _require_rational(self) -> None:
        if self.basis.exactness < Exactness.RATIONALS:
            raise InputError(
                f"solve_exact() needs a polynomial basis or splines, and this is {self.basis!r}. "
                "Use solve(), and verify(..., rigorous=True) for a proof."
            )
        if not self._data.fits_precisely:
            raise InputError(f"solve_exact() is limited to {PRECISE_FIT_LIMITS}. Use solve().")

    def _solve_exactly(self, deadline: Deadline) -> ExactSolution:
        return call_in_time(self._exact_fit, deadline, is_quick=self._is_quick(deadline))

    def _exact_fit(self) -> ExactSolution:
        design = self._data.precise_design(RATIONALS)
        (w, _), b = design.fit()
        fit = assess_precise_fit(self._data, design, w, b, tol=0.0)
        if not fit.certificate.optimal:
            raise NotCertifiedError(f"The exact solve ended with a gap:\n{fit.certificate}")
        return ExactSolution(
            title=repr(self),
            objective=fit.objective,
            w=w,
            b=b,
            b_interval=(b, b),
            sample=self._sample(self.t + floats(fit.residual)),
            certificate=fit.certificate,
            predictor=PrecisePredictor(
                self.columns, BasisKernel(self.basis), w, b, None, RATIONALS
            ),
        )

    def _cause(self, design: Design) -> str:
        if design.condition_number < 1e6 and design.has_clear_rank:
            return TOLERANCE_TOO_TIGHT
        finding, loosen = "lost rank to rounding", ""
        if design.has_clear_rank:
            finding, loosen = f"a condition number of {design.condition_number:.0e}", "loosen tol, "
        ridge = "a larger ridge" if self.ridge else "a ridge"
        limit = f" Higher precision is limited to {PRECISE_FIT_LIMITS}."
        return Message(
            f"The features are too close to dependent for float64: the design has {finding}. "
            "Fit the basis (its centres, knots or period) to the range of ",
            Argument("X"),
            f", use fewer functions, {loosen}or use {ridge}.",
            "" if self._data.fits_precisely else limit,
        )

    @property
    def _is_linear(self) -> bool:
        return self.basis == PolynomialBasis(1)

    @property
    def _weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def _settings(self) -> list[str]:
        settings = {
            repr(self.basis): not self._is_linear,
            f"ridge = {self.ridge:g}": self.ridge > 0,
            "weighted": self._weighted,
        }
        return [text for text, applies in settings.items() if applies]

    def _fields(self, statement: str) -> dict[str, str]:
        return {
            "weight": "sᵢ" * self._weighted,
            "point": "xᵢ" if self._is_linear else "φ(xᵢ)",
            "ridge": " + λ‖w‖²" if self.ridge else "",
        }

    def _definitions(self, statement: str) -> list[str]:
        definitions = {
            f"φ = {self.features.shape[1]} basis functions": not self._is_linear,
            f"λ = {self.ridge:g}": self.ridge > 0,
            "sᵢ = weight of row i": self._weighted,
        }
        return [text for text, applies in definitions.items() if applies]


def _whitened(design: Design, size: float) -> LeastSquaresProgram:
    return LeastSquares(design.basis, design.target / size, intercept=False).primal()

"""Least squares on basis features."""

import dataclasses
from functools import cached_property
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from convexsvm.analytic.regression import refined_fit
from convexsvm.arrays import Floats, frozen, largest
from convexsvm.certificate.orthogonality import assess_fit
from convexsvm.certificate.report import TOLERANCE_TOO_TIGHT
from convexsvm.data import as_positive, as_vector, as_weights
from convexsvm.duality.design import Design
from convexsvm.duality.predictor import FeaturePredictor
from convexsvm.kernels.bases import Basis, PolynomialBasis, as_basis
from convexsvm.kernels.supplied import BasisKernel
from convexsvm.notation import Notation
from convexsvm.problem import PRIMAL, Problem, Request
from convexsvm.program import Program
from convexsvm.solution import LeastSquaresSolution, Provenance

LeastSquaresProgram: TypeAlias = Program[LeastSquaresSolution]

_PRIMAL = Notation("Least squares", "minimise", "Σᵢ {weight}(w·{point}{b} − tᵢ)²{ridge}")

# An automatic solve leaves out the CVXPY statement past this many entries in the design.
_CVXPY_ENTRIES = 100_000


class LeastSquares(Problem[LeastSquaresSolution]):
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
        self.t = as_vector(t, "t", self.n_samples)
        self.basis = as_basis(basis)
        self.basis.dimension(self.n_features)  # refuses a basis made for other inputs
        self.ridge = as_positive(ridge, "ridge", zero=True)
        self.weights = as_weights(sample_weight, self.n_samples)
        weights = None if sample_weight is None else self.weights
        self._freeze(t=self.t, basis=basis, ridge=self.ridge, sample_weight=weights)

    @cached_property
    def features(self) -> Floats:
        """The design matrix Φ, without the constant column."""
        return frozen(self.basis.design(self.X))

    def primal(self) -> LeastSquaresProgram:
        """Minimise Σ sᵢ(w·φ(xᵢ) + b − tᵢ)² + λ‖w‖²."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        error = cp.sum_squares(cp.multiply(np.sqrt(self.weights), self.features @ w + b - self.t))
        penalty = self.ridge * cp.sum_squares(w) if self.ridge else 0
        return self.program(_PRIMAL, cp.Minimize(error + penalty))

    def _solve(self, request: Request, program: LeastSquaresProgram | None) -> LeastSquaresSolution:
        design = Design(self.features, self.t, self.weights, self.ridge, intercept=self.intercept)
        solution = self._solution(design, request, *refined_fit(design), Provenance("analytic"))
        wanted = program is not None or not request.automatic
        if wanted or self.features.size <= _CVXPY_ENTRIES:
            solution = self._through_cvxpy(design, request, program, solution)
        if request.raw:
            return solution
        if not solution.certificate.optimal:
            raise request.refusal(solution, self._cause(design))
        if program is not None:
            program.assign({"w": solution.w, "b": solution.b})
        return solution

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
            program = LeastSquares(design.basis, design.target / size, intercept=False).primal()
        outcome = request.run(program)
        if not outcome.has_values:
            failure = request.failure(PRIMAL, outcome)
            if request.raw:
                raise request.refusal(None, failure)
            return dataclasses.replace(analytic, remarks=(*analytic.remarks, failure))

        w = np.array(program.variables["w"].value).reshape(-1)
        if request.raw:
            b = float(program.variables["b"].value) if self.intercept else 0.0
            b += design.space.offset(w)
        else:
            w, b = design.coefficients(size * w)
        reference = np.append(analytic.w, analytic.b)
        difference = largest(np.append(w, b - design.space.offset(w)) - reference)
        if not request.raw:
            w, b = refined_fit(design, (w, b))
        provenance = Provenance(request.solver, PRIMAL, outcome.status, raw=request.raw)
        return dataclasses.replace(
            self._solution(design, request, w, b, provenance),
            analytic=analytic,
            difference=difference / (largest(reference) or 1.0),
        )

    def _solution(
        self, design: Design, request: Request, w: Floats, b: float, provenance: Provenance
    ) -> LeastSquaresSolution:
        fit = assess_fit(design, w, b, request.tol)
        remarks = []
        if design.rank < design.parameters and design.has_clear_rank:
            choice = "" if provenance.raw else " This is the minimum-norm solution: least ‖w‖."
            remarks.append(
                f"The design is rank-deficient to within rounding (rank {design.rank} of "
                f"{design.parameters}). The bounds take that as exact, so that many w fit equally "
                f"well.{choice}"
            )
        origin = design.space.origin
        return LeastSquaresSolution(
            title=repr(self),
            objective=fit.objective,
            w=w,
            b=b - design.space.offset(w),
            certificate=fit.certificate,
            provenance=provenance,
            predictor=FeaturePredictor(self.columns, BasisKernel(self.basis), w, b, origin),
            remarks=tuple(remarks),
            residuals=fit.residual,
            rmse=float(np.sqrt(np.average(fit.residual**2, weights=self.weights))),
            rank=design.rank,
            n_parameters=design.parameters,
            condition_number=design.condition_number,
        )

    def _cause(self, design: Design) -> str:
        if design.condition_number < 1e6 and design.has_clear_rank:
            return TOLERANCE_TOO_TIGHT
        finding, loosen = "lost rank to rounding", ""
        if design.has_clear_rank:
            finding, loosen = f"a condition number of {design.condition_number:.0e}", "loosen tol, "
        return (
            f"The features are too close to dependent for float64: the design has {finding}. "
            "Centre and scale X, fit the basis (its centres, knots or period) to the range of X, "
            f"use fewer functions, {loosen}or use a {'larger ' * bool(self.ridge)}ridge."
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

"""What the regressors with a structured form share: targets, and reading results."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from convexsvm.certificate.duality_gap import assess
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.model.formulation import Formulation
from convexsvm.model.kernel_problem import Answer, Result
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Provenance
from convexsvm.model.solutions.exact import ExactKernelSolution
from convexsvm.model.solutions.kernel import RegressorSolution
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Numbers, exact_origin, frozen, largest
from convexsvm.numerics.limits import require_moderate
from convexsvm.numerics.rationals import fraction, fractions
from convexsvm.numerics.validation import as_given, as_vector
from convexsvm.solvers.external.scaling import StandIn
from convexsvm.solvers.request import Request

RegressorProgram: TypeAlias = Program[RegressorSolution]


class Regressor(Formulation[RegressorSolution, ExactKernelSolution]):
    """The base of a regressor: f(x) = Σ αᵢk(xᵢ, x) + b, where α may have either sign.

    Any further keyword becomes an attribute, and an argument of `replace`. A primal names its
    variables w and b, and the constraint t − f == e, whose multiplier is α, "fit". A dual names its
    variable alpha, and the constraint whose multiplier is b "balance".
    """

    def __init__(
        self,
        X: Any,
        t: Any,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
        intercept: bool = True,
        **parameters: Any,
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept)
        self.t: Floats = as_vector(t, "t", self.n_samples)
        require_moderate(self.t, "targets")
        self._given_t, self.signs = as_given(t, self.t), frozen(np.ones(self.n_samples))
        self._finish(parameters, t=self._given_t)

    def terms(self, space: Features, lo: Any, hi: Any, d: Any = 0, **others: Any) -> Form:
        """The form with these targets and lo ≤ α ≤ hi."""
        t, box = self._targets(space.arithmetic), self._box(space.arithmetic, lo, hi)
        return Form.of(
            space, t, *box, self._damping(d), sums=[0] * self.intercept, level=self._level, **others
        )

    @cached_property
    def _level(self) -> float:
        """What is taken off targets such as years, which loses no bit, and given back in b."""
        return float(exact_origin(self.t[self.weights > 0, None])[0]) if self.intercept else 0.0

    def _targets(self, arithmetic: Arithmetic) -> Numbers:
        if self._given_t.dtype == object:  # whose last digits may be all that the level leaves
            return arithmetic.read(fractions(self._given_t) - fraction(self._level))
        return np.asarray(arithmetic.read(self._given_t) - arithmetic.read(self._level))

    def _solve(self, request: Request, program: RegressorProgram | None) -> RegressorSolution:
        """A constant that fits without loss has the objective 0, which only α = 0 can certify."""
        if narrowing := Narrowing.for_solving(self, request, program):
            return narrowing.solve(request, program)
        if self._fits_a_constant and not request.raw:
            embedding = self._instance.data.features()
            form = self.form(embedding)
            assessment = assess(form, self._zeros, None, None, request.tol)
            if assessment.certificate.optimal:
                result = Result(
                    form, embedding, assessment, Provenance("analytic"), embedding.notes
                )
                return self._delivered(result, program)
        return super()._solve(request, program)

    @cached_property
    def _fits_a_constant(self) -> bool:
        return largest(self.t[self.weights > 0] - self._level) == 0

    def _scaled_parameters(self, scale: float, unit: float) -> dict[str, float] | None:
        """Those for the kernel over `scale` and the targets over `unit`, if they are known."""
        return None

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any] | None:
        parameters = self._scaled_parameters(stand_in.scale, stand_in.unit)
        return parameters and {"t": (self.t[rows] - self._level) / stand_in.unit, **parameters}

    def _stated_alpha(self, program: RegressorProgram) -> Floats:
        if "alpha" in program.variables:
            return np.asarray(program.variables["alpha"].value)
        return np.asarray(program.constraints["fit"].dual_value / self._multiplier_factor)

    def _read(self, program: RegressorProgram) -> Answer:
        variables, beta = program.variables, self._terms(self._stated_alpha(program))
        if "w" in variables:
            b = [variables["b"].value] if self.intercept else []
            return Answer(beta, variables["w"].value, np.ravel(b))
        b = [program.constraints["balance"].dual_value] if self.intercept else []
        return Answer(beta, None, np.ravel(b) / self._multiplier_factor)

    def _named_values(self, solution: RegressorSolution) -> dict[str, Any]:
        factor = self._multiplier_factor
        return {
            "alpha": solution.alpha,
            "fit": factor * solution.alpha,
            "b": solution.b,
            "balance": factor * solution.b,
            "e": -solution.residuals,
            "left_out": -factor * solution.residuals[self.weights == 0],
        }

    def _solution(self, result: Result) -> RegressorSolution:
        fields = self._solution_fields(result)
        residuals = fields["decision_values"] - self.t
        return RegressorSolution(
            **fields,
            residuals=residuals,
            rmse=float(np.sqrt(np.average(residuals**2, weights=self.weights))),
            epsilon=fields["sample"].edge,
        )

    def _exact_solution(self, optimal_set: OptimalSet, **fields: Any) -> ExactKernelSolution:
        return ExactKernelSolution(**fields)

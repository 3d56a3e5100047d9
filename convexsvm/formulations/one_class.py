"""The one-class SVM, which separates most of the points from the origin of feature space."""

from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from convexsvm.advice import SEE_WEIGHTS, Message
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.notation import Notation
from convexsvm.errors import InputError, NotSeparableError
from convexsvm.features.base import Features
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.solve import EditedModel
from convexsvm.model.formulation import Formulation
from convexsvm.model.kernel_problem import Answer, Result
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactOneClassSolution
from convexsvm.model.solutions.kernel import ON_BOUNDARY, OneClassSolution
from convexsvm.numerics.arithmetic import ROUNDOFF, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Numbers, frozen, largest
from convexsvm.numerics.validation import as_share
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.scaling import StandIn
from convexsvm.solvers.separability.overlap import find_overlap

OneClassProgram: TypeAlias = Program[OneClassSolution]

_PRIMAL = Notation(
    "One-class SVM, primal",
    "minimise",
    "½‖w‖² − ρ + Σᵢ {weight}ξᵢ/(νn)",
    {"margin": "w·{point} ≥ ρ − ξᵢ", "slack": "ξᵢ ≥ 0"},
)
_DUAL = Notation(
    "One-class SVM, dual",
    "maximise",
    "−½{quadratic}",
    {"nonnegative": "αᵢ ≥ 0", "cap": "αᵢ ≤ {one}/(νn)", "total": "Σᵢ αᵢ = 1"},
)


class OneClass(Formulation[OneClassSolution, ExactOneClassSolution]):
    """Minimise ½‖w‖² − ρ + Σ sᵢξᵢ/(νn) subject to w·φ(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0.

    n is Σ sᵢ. At most a share ν of the points are outliers, and at least that share are support
    vectors. The kernel is linear by default, as everywhere, but RBF is the usual choice. Solving
    raises `NotSeparableError` if the origin lies so deep among the points that w = 0.
    """

    nu: float

    def __init__(
        self, X: Any, nu: float = 0.5, *, kernel: Any = None, sample_weight: Any = None
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept=True)
        self.signs = frozen(np.ones(self.n_samples))
        self._finish({"nu": as_share(nu, "nu")})

    def primal(self) -> OneClassProgram:
        """Minimise ½‖w‖² − ρ + Σ sᵢξᵢ/(νn) subject to w·φ(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0."""
        w = cp.Variable(self.features.shape[1], name="w")
        rho = cp.Variable(name="rho")
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 - rho + self.costs @ xi),
            margin=self.features @ w >= rho - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> OneClassProgram:
        """Maximise −½ ΣΣ αᵢαⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢ/(νn) and Σ αᵢ = 1."""
        statement = self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(-self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= self.costs,
            total=cp.sum(alpha) == 1,
        )

    def form(self, space: Features) -> Form:
        """t = 0, and the one intercept is −ρ."""
        return Form.of(space, 0, 0, self._costs(space.arithmetic), sums=[1])

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        weights = self._weights(arithmetic)
        return np.asarray(weights / (arithmetic.read(self.nu)[()] * weights.sum()))

    @property
    def _instance(self) -> Model:
        return super()._instance.with_data(centre=False)  # the origin matters here

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any]:
        return {}

    def _read(self, program: OneClassProgram) -> Answer:
        variables, constraints = program.variables, program.constraints
        if "alpha" in variables:
            return Answer(variables["alpha"].value, None, np.ravel(constraints["total"].dual_value))
        b = -np.ravel(variables["rho"].value)
        return Answer(constraints["margin"].dual_value, variables["w"].value, b)

    def _named_values(self, solution: OneClassSolution) -> dict[str, Any]:
        return {
            **dict.fromkeys(("alpha", "margin"), solution.alpha),
            **dict.fromkeys(("xi", "cap"), solution.slack),
            "rho": solution.rho,
            "total": solution.b,
            "slack": self.costs - solution.alpha,
            "nonnegative": np.maximum(solution.decision_values, 0) * (solution.alpha == 0),
        }

    def _solution(self, result: Result) -> OneClassSolution:
        return OneClassSolution(**self._solution_fields(result))

    def _edited_model(self, program: OneClassProgram, rows: RowsInW) -> EditedModel:
        model = super()._edited_model(program, rows)
        if not program.is_primal and any(edit.is_term for edit in program.edits):
            remark = (
                "The threshold ρ is the multiplier of Σα = 1, less any slope that a term has on "
                "every row. With any other term, ν does not limit the share of outliers."
            )
            model = model._replace(remarks=(remark,))
        return model._replace(classes=np.array([-1, 1]), threshold=-ON_BOUNDARY * abs(model.b))

    def _intercept_in(self, primal: OneClassProgram) -> cp.Expression:
        return -primal.variables["rho"]

    def _check_term_slopes(self, dual: OneClassProgram, gradients: list[Floats]) -> None:
        """A new point has α = 0, so a term's slope on such rows is part of its threshold."""
        unused = (dual.variables["alpha"].value <= 0) & (self.weights > 0)
        if any(largest(each[unused]) > ROUNDOFF * largest(each) for each in gradients):
            raise InputError(
                "This term gives each row a threshold of its own, and a new point has none. Its "
                "slope must be 0 where α is 0, or be the same on every row. To get α alone, use "
                "program.cvxpy.solve()."
            )

    def _exact_solution(self, optimal_set: OptimalSet, **fields: Any) -> ExactOneClassSolution:
        return ExactOneClassSolution(**fields)

    def _raise_if_trivial(self, form: Form, assessment: Assessment, deadline: Deadline) -> None:
        if overlap := find_overlap(self._instance, form, assessment, deadline):
            least = overlap.reach * self.nu
            larger = f", or nu in the range {least:.6g} < nu ≤ 1" * (least < 1 - 1e-9)
            raise NotSeparableError(
                Message(
                    f"With {self.kernel!r} the origin is an average of the points, to within "
                    "rounding",
                    SEE_WEIGHTS,
                    f", so that the optimum is w = 0. Use an RBF kernel{larger}.",
                ),
                *overlap[1:],
            )

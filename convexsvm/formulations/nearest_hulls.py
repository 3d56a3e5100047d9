"""The nearest points of the two classes' convex hulls, or of their reduced hulls."""

from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.advice import SEE_WEIGHTS, Argument, Message
from convexsvm.duality.notation import Notation
from convexsvm.errors import InfeasibleError
from convexsvm.model.classifier import ClassifierProgram
from convexsvm.model.free_margin import ROUNDED_LIMIT, FreeMarginClassifier
from convexsvm.model.kernel_problem import Answer, Result
from convexsvm.model.solutions.kernel import ClassifierSolution, HullsSolution
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import Number, Numbers, dense
from convexsvm.numerics.rationals import nearest
from convexsvm.numerics.validation import as_real

_PRIMAL = Notation(
    "Nearest points of the hulls, primal",
    "minimise",
    "½‖w‖² − 2ρ{price}",
    {"margin": "yᵢ(w·{point} + b) ≥ ρ{slack}", "slack": "ξᵢ ≥ 0"},
)
_DUAL = Notation(
    "Nearest points of the hulls, dual",
    "maximise",
    "−½{quadratic}",
    {
        "nonnegative": "αᵢ ≥ 0",
        "cap": "αᵢ ≤ {weight}μ",
        "positive": "Σᵢ αᵢ = 1 where yᵢ = 1",
        "negative": "Σᵢ αᵢ = 1 where yᵢ = −1",
    },
)


class NearestHulls(FreeMarginClassifier):
    """Minimise ½‖Σ₊ αᵢφ(xᵢ) − Σ₋ αᵢφ(xᵢ)‖², where 0 ≤ αᵢ ≤ sᵢμ sums to 1 on each class.

    That is the dual, so the objective is −½ distance². μ = 1 gives the convex hulls. A smaller μ
    shrinks them toward the class means, and may be as small as 1 over the smaller class's size.
    Solving raises `NotSeparableError` if the hulls meet.
    """

    mu: float

    def __init__(
        self, X: Any, y: Any, mu: float = 1.0, *, kernel: Any = None, sample_weight: Any = None
    ) -> None:
        super().__init__(X, y, mu=as_real(mu, "mu"), kernel=kernel, sample_weight=sample_weight)
        if self.mu * self._smaller_class < 1 - ROUNDED_LIMIT:
            raise InfeasibleError(
                Message(
                    Argument("mu"),
                    f" is {self.mu:g}, but the feasible range is mu ≥ "
                    f"{1 / self._smaller_class:.15g}, which is 1 over the size of the smaller "
                    "class. From 1 up, the hulls are whole.",
                )
            )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² − 2ρ + μ Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ and ξ ≥ 0."""
        w = cp.Variable(self.features.shape[1], name="w")
        b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
        xi = cp.Variable(self.n_samples, name="xi") if self._is_reduced else np.zeros(len(self.y))
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 - 2 * rho + self.costs @ xi),
            margin=cp.multiply(self.y, self.features @ w + b) >= rho - xi,
            slack=xi >= 0 if self._is_reduced else None,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise −½‖Σ αᵢyᵢφ(xᵢ)‖² subject to 0 ≤ αᵢ ≤ sᵢμ and Σ αᵢ = 1 on each class."""
        statement = self.dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(-self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= self.costs if self._is_reduced else None,
            positive=cp.sum(alpha[self.y > 0]) == 1,
            negative=cp.sum(alpha[self.y < 0]) == 1,
        )

    @property
    def _is_reduced(self) -> bool:
        return bool((self.mu * self.weights < 1).any())

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        """A cap of 1 limits no α, but would leave b free to move where one α reaches it."""
        costs = arithmetic.read(self.mu) * self._weights(arithmetic)
        return np.asarray(costs if self._is_reduced else arithmetic.read(np.full(len(costs), 2)))

    def _class_sum(self, arithmetic: Arithmetic) -> Number:
        return arithmetic.read(1)[()]

    def _read(self, program: ClassifierProgram) -> Answer:
        if "alpha" not in program.variables:
            return super()._read(program)
        up, down = (program.constraints[name].dual_value for name in ("positive", "negative"))
        return Answer(self.y * program.variables["alpha"].value, None, np.ravel(up - down) / 2)

    def _named_values(self, solution: ClassifierSolution) -> dict[str, Any]:
        b, rho = solution.b, solution.rho
        ours = {"rho": rho, "positive": b - rho, "negative": -b - rho}
        return super()._named_values(solution) | ours

    def _solution(self, result: Result) -> HullsSolution:
        fields, points = self._solution_fields(result), None
        if fields["w"] is not None:
            rows, sides = fields["support"], np.array([self.y < 0, self.y > 0])
            features = self.kernel.feature_matrix(self.X[rows])
            points = dense((sides * fields["alpha"])[:, rows] @ features)
        distance = nearest(result.assessment.squared_norm) ** 0.5
        return HullsSolution(**fields, distance=distance, points=points, caps=self.costs)

    def _fields(self, statement: str) -> dict[str, str]:
        fields = super()._fields(statement)
        reduced = {"price": f" + μ Σᵢ {fields['weight']}ξᵢ", "slack": " − ξᵢ"}
        return fields | {name: text * self._is_reduced for name, text in reduced.items()}

    def _overlap_message(self, reach: float) -> str:
        least, most = 1 / self._smaller_class, (self.mu if self._is_reduced else 2) / reach
        mend = f"They are apart for {least:.6g} ≤ mu < {most:.6g}."
        if most <= least * (1 + 1e-9) or (self._weighted and not self._is_reduced):
            mend = "Use a richer kernel" + ", or a smaller mu" * self._weighted + "."
        return Message(
            f"At mu = {self.mu:g} the hulls of the classes meet with {self.kernel!r}, to within "
            "rounding",
            SEE_WEIGHTS,
            f": their distance is 0. {mend}",
        )

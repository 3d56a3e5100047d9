"""Telling two classes apart, by the sign of f."""

from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.certificate.roles import MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.duality.form import Form
from convexsvm.duality.statement import Statement
from convexsvm.model.solutions.exact import ExactClassifierSolution
from convexsvm.model.solutions.kernel import ClassifierSolution, HullsSolution
from convexsvm.model.tasks.base import Task
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Number, Numbers, dense, frozen
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats, fractions, nearest
from convexsvm.solvers.external.solver import StatedPoint
from convexsvm.solvers.results import DualResult
from convexsvm.solvers.separability.hard_margin import Separability

if TYPE_CHECKING:
    from convexsvm.model.classifier import Classifier


class Classification(Task):
    """α is a dual's "alpha", or the multiplier of a primal's "margin"."""

    problem: "Classifier"
    printed_coefficients: ClassVar[tuple[str, str]] = "αᵢyᵢ", "αᵢαⱼyᵢyⱼ"

    @property
    def targets(self) -> Floats:
        return self.problem.y

    def read(self, program: Statement) -> StatedPoint:
        variables, y = program.variables, self.problem.y
        if "alpha" in variables:
            return StatedPoint(y * variables["alpha"].value, None, self._intercept_of_dual(program))
        b = [variables["b"].value] if self.problem.intercept else []
        alpha = program.constraints["margin"].dual_value
        return StatedPoint(y * alpha, variables["w"].value, np.ravel(b))

    def _intercept_of_dual(self, dual: Statement) -> Floats:
        return np.ravel([dual.constraints["balance"].dual_value] if self.problem.intercept else [])

    def values_by_name(self, solution: ClassifierSolution) -> dict[str, object]:
        problem, b, rho = self.problem, solution.b, solution.rho
        excess = problem.y * solution.decision_values - rho
        return {
            **dict.fromkeys(("alpha", "margin"), solution.alpha),
            **dict.fromkeys(("b", "balance"), b),
            **dict.fromkeys(("xi", "cap"), solution.slack),
            "slack": problem.costs - solution.alpha,
            "nonnegative": np.where(solution.roles == ON_MARGIN, 0, np.maximum(excess, 0)),
            "left_out": -excess[problem.weights == 0],
            # Where the margin ρ is a variable.
            **dict.fromkeys(("rho", "total"), rho),
            "width": 0,
            "positive": b - rho,
            "negative": -b - rho,
        }

    def solution(self, fields: dict[str, Any], result: DualResult) -> ClassifierSolution:
        return ClassifierSolution(**self._with_own_fields(fields, result))

    def _with_own_fields(self, fields: dict[str, Any], result: DualResult) -> dict[str, Any]:
        assessment, remarks = result.assessment, fields["remarks"]
        capped, roles = fields["at_bound"], fields["certificate"].roles
        if not result.provenance.raw:
            alpha, form = fields["alpha"], self.model.bare_form
            costs = np.where(self.problem.y > 0, form.hi, -form.lo)  # more bits may round otherwise
            on_cap = capped[np.abs(alpha[capped] - costs[capped]) <= 1e-15 * alpha[capped]]
            alpha[on_cap] = costs[on_cap]
            fields["slack"][roles == ON_MARGIN] = 0
        wrong = capped[roles[capped] == MISCLASSIFIED]
        if len(wrong) and assessment.certificate.optimal and result.answer.form.is_margin:
            separability = Separability(self.model.with_data())  # which keeps no features alive
            remarks += (Deferred(partial(separability.explain, wrong)),)
        rho, squared_norm = self.half_width(assessment.point.b), nearest(assessment.squared_norm)
        margin = rho * squared_norm**-0.5 if squared_norm else np.inf
        own = {"remarks": remarks, "classes": self.problem.classes, "rho": rho, "margin": margin}
        bound = self._leave_one_out_bound(fields["alpha"], squared_norm)
        if bound is not None and not result.provenance.raw:
            own["leave_one_out_bound"] = float(bound)
        return fields | own

    def _leave_one_out_bound(self, alpha: Numbers, squared_norm: Number) -> Fraction | None:
        """Without a row whose α is 0, the same α is optimal, and so that row is still right.

        With ‖w‖₁ another w may be found. With a variable margin ρ, the row may be what fixes b.
        """
        form = self.model.bare_form
        if form.l1 or not form.target_size:
            return None
        is_counted, y = form.movable, self.problem.y
        is_spare = is_counted & (alpha == 0)
        # At w = 0, one such row may be all that keeps the middle of the optimal b off 0.
        if not squared_norm and np.count_nonzero(is_spare & (y > 0)) == 1:
            is_spare &= y < 0
        return Fraction(int(np.sum(is_counted & ~is_spare)), int(np.sum(is_counted)))

    def exact_solution(
        self, fields: dict[str, Any], optimal_set: OptimalSet
    ) -> ExactClassifierSolution:
        return ExactClassifierSolution(
            **fields,
            classes=self.problem.classes,
            signs=fractions(self.problem.y),
            optimal_set=optimal_set,
            leave_one_out_bound=self._leave_one_out_bound(fields["alpha"], fields["squared_norm"]),
        )

    def half_width(self, b: Numbers) -> float:
        """The value of y·f on the margin: ρ where that is a variable, and otherwise 1."""
        return nearest((b[1] - b[0]) / 2) if len(b) == 2 else 1.0

    def roles(self, form: Form, assessment: Assessment) -> NDArray[np.str_]:
        rho = abs(self.half_width(assessment.point.b)) or 1.0
        values, errors = floats(assessment.predictions(form, 1)), floats(assessment.f.error)
        free = (form.room(assessment.point.beta) > 0) & (form.d == 0)
        residual = assessment.certificate.residuals["complementarity"]
        f = Enclosure(values / rho, errors / rho)
        return frozen(margin_roles(self.problem.y, f, free, residual))


class HullDistance(Classification):
    """The dual's α sums to 1 on the "positive" class and on the "negative" one."""

    def _intercept_of_dual(self, dual: Statement) -> Floats:
        up, down = (dual.constraints[name].dual_value for name in ("positive", "negative"))
        return np.ravel(up - down) / 2

    def solution(self, fields: dict[str, Any], result: DualResult) -> HullsSolution:
        problem, fields, points = self.problem, self._with_own_fields(fields, result), None
        if fields["w"] is not None:
            rows, classes = fields["support"], np.array([problem.y < 0, problem.y > 0])
            features = problem.kernel.feature_matrix(problem.X[rows])
            points = dense(np.where(classes, fields["alpha"], 0)[:, rows] @ features)
        distance = nearest(result.assessment.squared_norm) ** 0.5
        return HullsSolution(**fields, distance=distance, points=points, caps=problem.costs)

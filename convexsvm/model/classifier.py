"""What the classifiers share: labels, the structured form, and reading results."""

from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.certificate.roles import MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.duality.form import Form
from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.solve import EditedModel
from convexsvm.model.formulation import Formulation
from convexsvm.model.kernel_problem import Answer, Result
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactClassifierSolution
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.numerics.arithmetic import FLOAT64, Arithmetic, Enclosure
from convexsvm.numerics.arrays import Floats, Numbers, frozen
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.labels import ClassWeight, Labels
from convexsvm.numerics.rationals import floats, fractions, nearest
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.separability.hard_margin import Separability
from convexsvm.solvers.structured import WarmStart

ClassifierProgram: TypeAlias = Program[ClassifierSolution]


class Classifier(Formulation[ClassifierSolution, ExactClassifierSolution]):
    """The base of a classifier. `y` holds the labels as ±1, and `classes` what they stand for.

    Any further keyword becomes an attribute, and an argument of `replace`. A primal names its
    variables w and b, and the constraint whose multiplier is α "margin". A dual names its variable
    alpha, and the constraint whose multiplier is b "balance".
    """

    _coefficient, _coefficients = "αᵢyᵢ", "αᵢαⱼyᵢyⱼ"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
        intercept: bool = True,
        **parameters: Any,
    ) -> None:
        super().__init__(X, kernel, sample_weight, intercept)
        self.labels = Labels.read(y, self.n_samples)
        self.y: Floats = self.labels.signs
        self.classes: NDArray[Any] = self.labels.classes
        self.signs, self._class_weights = self.y, self.labels.weights(class_weight)
        self.weights = frozen(self._weights(FLOAT64))
        for label, sign in zip(self.classes.tolist(), (-1, 1), strict=True):
            if not self.weights[self.y == sign].any():
                raise InputError(
                    f"sample_weight is 0 on every row of class {label!r}. "
                    "Give some of them a positive weight."
                )
        by_class = class_weight if isinstance(class_weight, str | None) else {**class_weight}
        self._finish({**parameters}, y=self.labels.values, class_weight=by_class)

    def terms(self, space: Features, lo: Any, hi: Any, d: Any = 0, **others: Any) -> Form:
        """The form with t = y and lo ≤ α ≤ hi."""
        box = self._box(space.arithmetic, lo, hi)
        return Form.of(space, self.y, *box, self._damping(d), sums=[0] * self.intercept, **others)

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        by_class = arithmetic.read(self._class_weights).take(self.y > 0)
        return np.asarray(super()._weights(arithmetic) * by_class)

    def _read(self, program: ClassifierProgram) -> Answer:
        variables, constraints = program.variables, program.constraints
        if "alpha" in variables:
            b = [constraints["balance"].dual_value] if self.intercept else []
            return Answer(self.y * variables["alpha"].value, None, np.ravel(b))
        b = [variables["b"].value] if self.intercept else []
        return Answer(self.y * constraints["margin"].dual_value, variables["w"].value, np.ravel(b))

    def _named_values(self, solution: ClassifierSolution) -> dict[str, Any]:
        excess = self.y * solution.decision_values - solution.rho
        return {
            **dict.fromkeys(("alpha", "margin"), solution.alpha),
            **dict.fromkeys(("b", "balance"), solution.b),
            **dict.fromkeys(("xi", "cap"), solution.slack),
            "slack": self.costs - solution.alpha,
            "nonnegative": np.where(solution.roles == ON_MARGIN, 0, np.maximum(excess, 0)),
            "left_out": -excess[self.weights == 0],
        }

    def _edge(self, b: Numbers) -> float:
        """ρ."""
        return nearest((b[1] - b[0]) / 2) if len(b) == 2 else 1.0

    def _roles(self, form: Form, assessment: Assessment) -> NDArray[np.str_]:
        rho = abs(self._edge(assessment.point.b)) or 1.0
        values, errors = floats(assessment.predictions(form, 1)), floats(assessment.f.error)
        free = (form.room(assessment.point.beta) > 0) & (form.d == 0)
        residual = assessment.certificate.residuals["complementarity"]
        return frozen(margin_roles(self.y, Enclosure(values / rho, errors / rho), free, residual))

    def _solution_fields(self, result: Result) -> dict[str, Any]:
        fields, assessment = super()._solution_fields(result), result.assessment
        capped, roles = fields["at_bound"], fields["certificate"].roles
        if not result.provenance.raw:
            alpha, costs = fields["alpha"], self.costs  # which more bits may have rounded otherwise
            on_cap = capped[np.abs(alpha[capped] - costs[capped]) <= 1e-15 * alpha[capped]]
            alpha[on_cap] = costs[on_cap]
            fields["slack"][roles == ON_MARGIN] = 0
        wrong = capped[roles[capped] == MISCLASSIFIED]
        if len(wrong) and assessment.certificate.optimal and result.form.is_margin:
            fields["remarks"] += (Deferred(partial(self._separability.explain, wrong)),)
        rho, squared_norm = self._edge(assessment.point.b), nearest(assessment.squared_norm)
        margin = rho * squared_norm**-0.5 if squared_norm else np.inf
        return fields | {"classes": self.classes, "rho": rho, "margin": margin}

    def _solution(self, result: Result) -> ClassifierSolution:
        return ClassifierSolution(**self._solution_fields(result))

    def _edited_model(self, program: ClassifierProgram, rows: RowsInW) -> EditedModel:
        return super()._edited_model(program, rows)._replace(classes=self.classes)

    def _exact_solution(self, optimal_set: OptimalSet, **fields: Any) -> ExactClassifierSolution:
        return ExactClassifierSolution(
            **fields, classes=self.classes, signs=fractions(self.y), optimal_set=optimal_set
        )

    def _warm_start(self, given: Any) -> WarmStart:
        start = super()._warm_start(given)
        is_negative = (self.y * start.beta < 0) & (not hasattr(given, "alpha"))
        if is_negative.any() and not self._is_signed(self._bare_form):
            raise InputError(
                f"warm_start is negative at row {np.argmax(is_negative)}. Give α ≥ 0, not y·α."
            )
        return start

    @property
    def _separability(self) -> Separability:
        return Separability(self._instance, self.y, self.weights > 0)

    def _raise_if_unbounded(self, form: Form, ray: Numbers | None, deadline: Deadline) -> None:
        if form.may_be_unbounded:
            self._separability.raise_if_disproved(form, ray, deadline)

    def _raise_if_trivial(self, form: Form, assessment: Assessment, deadline: Deadline) -> None:
        if form.may_be_unbounded:
            self._separability.raise_if_rounding(form, assessment, deadline)

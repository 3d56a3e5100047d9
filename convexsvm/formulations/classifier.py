"""What the hard and the soft margin share: labels, the structured form, and reading results."""

import dataclasses
from abc import abstractmethod
from functools import partial
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats, frozen
from convexsvm.certificate.roles import MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.duality.form import Form
from convexsvm.duality.space import Space
from convexsvm.formulations.separability import Separability, hinge_form
from convexsvm.kernel_problem import Answer, KernelProblem, Result
from convexsvm.labels import Labels
from convexsvm.problem import FACTORED_DUAL, GRAM_DUAL
from convexsvm.program import Program
from convexsvm.solution import ClassifierSolution, Deferred

ClassifierProgram: TypeAlias = Program[ClassifierSolution]


class Classifier(KernelProblem[ClassifierSolution]):
    """`y` holds the labels as ±1, and `classes` the two that they stand for."""

    def __init__(self, X: Any, y: Any, kernel: Any, intercept: bool) -> None:
        super().__init__(X, kernel, intercept)
        self.labels = Labels.read(y, self.n_samples)
        self.y: Floats = self.labels.signs
        self.classes: NDArray[Any] = self.labels.classes

    @property
    @abstractmethod
    def costs(self) -> Floats:
        """The price of a unit of slack on each row, which is also the cap on its α."""

    def quadratic(self, alpha: cp.Variable, statement: str) -> cp.Expression:
        """ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ), which factors as ‖Σ αᵢyᵢφ(xᵢ)‖²."""
        if statement == FACTORED_DUAL:
            return cp.sum_squares(self.features.T @ cp.multiply(self.y, alpha))
        # `gram` is tested already. CVXPY's own test is absolute, and refuses sound matrices.
        return cp.quad_form(alpha, self.gram * np.outer(self.y, self.y), assume_PSD=True)

    def form(self, space: Space) -> Form:
        return hinge_form(space, self.y, self.costs, intercept=self.intercept)

    def _read(self, program: ClassifierProgram) -> Answer:
        """α is the multiplier of the primal's margin, and b that of the dual's balance."""
        variables, constraints = program.variables, program.constraints
        if "alpha" in variables:
            b = [constraints["balance"].dual_value] if self.intercept else []
            return Answer(self.y * variables["alpha"].value, None, np.ravel(b))
        b = [variables["b"].value] if self.intercept else []
        return Answer(self.y * constraints["margin"].dual_value, variables["w"].value, np.ravel(b))

    def _named_values(self, solution: ClassifierSolution) -> dict[str, Any]:
        excess = np.maximum(self.y * solution.decision_values - 1, 0)
        return {
            **dict.fromkeys(("alpha", "margin"), solution.alpha),
            **dict.fromkeys(("b", "balance"), solution.b),
            **dict.fromkeys(("xi", "cap"), solution.slack),
            "slack": self.costs - solution.alpha,
            "nonnegative": np.where(solution.roles == ON_MARGIN, 0, excess),
        }

    def _solution(self, result: Result) -> ClassifierSolution:
        embedding, assessment = result.embedding, result.assessment
        (beta, w, b), f, costs = assessment.point, assessment.f, self.costs
        alpha = self.y * beta + 0.0
        residual = assessment.certificate.residuals["complementarity"]
        roles = margin_roles(self.y, f, (alpha > 0) & (alpha < costs), residual)
        slack = np.maximum(1 - self.y * f.value, 0)
        if not result.provenance.raw:
            slack[roles == ON_MARGIN] = 0

        remarks: tuple[str | Deferred, ...] = embedding.notes + result.notes
        wrong = np.flatnonzero((roles == MISCLASSIFIED) & (costs > 0))
        if len(wrong) and assessment.certificate.optimal:
            remarks += (Deferred(partial(self._separability.explain, wrong, self._embed)),)

        offset = embedding.space.offset(w)
        low, high = result.intervals[0] - offset if self.intercept else (0, 0)
        return ClassifierSolution(
            title=repr(self),
            objective=result.objective,
            w=embedding.explicit(w),
            b=float(b.sum() - offset),
            certificate=dataclasses.replace(assessment.certificate, roles=frozen(roles)),
            provenance=result.provenance,
            predictor=embedding.predictor(self.columns, w, float(b.sum())),
            remarks=remarks,
            kernel=self.kernel,
            classes=self.classes,
            alpha=alpha,
            b_interval=(float(low), float(high)),
            slack=slack,
            margin=assessment.squared_norm**-0.5 if assessment.squared_norm else np.inf,
            decision_values=f.value,
            at_bound=np.flatnonzero((alpha >= costs) & (costs > 0)),
        )

    @property
    def _separability(self) -> Separability:
        return Separability(self.X, self.y, self.costs > 0, self.kernel, self.intercept)

    def _raise_if_unbounded(self, form: Form, ray: Floats | None) -> None:
        if form.may_be_unbounded:
            self._separability.raise_if_disproved(form, ray)

    def _settings(self) -> list[str]:
        return [repr(self.kernel)]

    def _fields(self, statement: str) -> dict[str, str]:
        point = "xᵢ" if self.kernel.keeps_inputs else "φ(xᵢ)"
        gram, factored = " Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)", f"‖Σᵢ αᵢyᵢ{point}‖²"
        return {"point": point, "quadratic": gram if statement == GRAM_DUAL else factored}

    def _definitions(self, statement: str) -> list[str]:
        if statement == GRAM_DUAL:
            return [f"k(x, z) = {self.kernel.formula}"]
        return [] if self.kernel.keeps_inputs else [f"φ(x)·φ(z) = {self.kernel.formula}"]

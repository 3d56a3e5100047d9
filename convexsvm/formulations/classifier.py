"""What the hard and the soft margin share: labels, the structured form, and reading results."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from convexsvm.arithmetic import FLOAT64, Arithmetic, Enclosure
from convexsvm.arrays import Floats, Numbers, dense, frozen
from convexsvm.certificate.roles import MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.data import as_vector
from convexsvm.deferred import Deferred
from convexsvm.duality.form import Form
from convexsvm.duality.precise_space import PRECISE_LIMITS, fits_precisely
from convexsvm.duality.space import Space
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.exact.optimum import ExactOptimum, exact_optimum
from convexsvm.exact.solution import ExactClassifierSolution
from convexsvm.formulations.separability import Separability, hinge_form
from convexsvm.kernel_problem import Answer, KernelProblem, Result
from convexsvm.labels import Labels
from convexsvm.number_systems import Exactness
from convexsvm.problem import FACTORED_DUAL, GRAM_DUAL
from convexsvm.program import Program
from convexsvm.rationals import ZERO, floats, fraction, fractions, nearest
from convexsvm.solution import ClassifierSolution
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.structured import WarmStart
from convexsvm.verification.classifiers import verify_classifier
from convexsvm.verification.report import Verification

ClassifierProgram: TypeAlias = Program[ClassifierSolution]


class Classifier(KernelProblem[ClassifierSolution, ExactClassifierSolution]):
    """`y` holds the labels as ±1, and `classes` the two that they stand for."""

    def __init__(self, X: Any, y: Any, kernel: Any, intercept: bool) -> None:
        super().__init__(X, kernel, intercept)
        self.labels = Labels.read(y, self.n_samples)
        self.y: Floats = self.labels.signs
        self.classes: NDArray[Any] = self.labels.classes

    @property
    def costs(self) -> Floats:
        """The price of slack on each row."""
        return self._costs(FLOAT64)

    @abstractmethod
    def _costs(self, arithmetic: Arithmetic) -> Numbers: ...

    def quadratic(self, alpha: cp.Variable, statement: str) -> cp.Expression:
        """ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ), which factors as ‖Σ αᵢyᵢφ(xᵢ)‖²."""
        if statement == FACTORED_DUAL:
            return cp.sum_squares(self.features.T @ cp.multiply(self.y, alpha))
        # `gram` is tested already. CVXPY's own test is absolute, and refuses sound matrices.
        return cp.quad_form(alpha, self.gram * np.outer(self.y, self.y), assume_PSD=True)

    def form(self, space: Space) -> Form:
        return hinge_form(space, self.y, self._costs(space.arithmetic), intercept=self.intercept)

    def _read(self, program: ClassifierProgram) -> Answer:
        """α is the multiplier of the primal's margin, and b that of the dual's balance."""
        variables, constraints = program.variables, program.constraints
        if "alpha" in variables:
            b = [constraints["balance"].dual_value] if self.intercept else []
            return Answer(self.y * variables["alpha"].value, None, np.ravel(b))
        b = [variables["b"].value] if self.intercept else []
        return Answer(self.y * constraints["margin"].dual_value, variables["w"].value, np.ravel(b))

    def _warm_start(self, given: Any) -> WarmStart:
        """A solution's α are scaled so that those at their caps come to these caps."""
        alpha = as_vector(getattr(given, "alpha", given), "warm_start", self.n_samples)
        if (alpha < 0).any():
            raise InputError(
                f"warm_start is negative at row {np.argmax(alpha < 0)}. Give α ≥ 0, not y·α."
            )
        capped = getattr(given, "at_bound", [])
        factor = float(np.median(self.costs[capped] / alpha[capped])) if len(capped) else 1.0
        return WarmStart(self.y * alpha, factor if 0 < factor < np.inf else 1.0)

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
        beta, w, b = assessment.point
        form, f = self.form(result.space), Enclosure(*map(floats, assessment.f))
        signs = np.sign(form.t)
        at_bound = (signs * beta >= form.hi - form.lo) & form.movable
        alpha = floats(signs * beta) + 0.0
        if not result.provenance.raw:
            alpha[at_bound] = self.costs[at_bound]
        residual = assessment.certificate.residuals["complementarity"]
        roles = margin_roles(self.y, f, (alpha > 0) & ~at_bound & (form.d == 0), residual)
        slack = np.maximum(1 - self.y * f.value, 0)
        if not result.provenance.raw:
            slack[roles == ON_MARGIN] = 0

        remarks: tuple[str | Deferred[str], ...] = result.notes
        wrong = np.flatnonzero((roles == MISCLASSIFIED) & at_bound)
        if len(wrong) and assessment.certificate.optimal:
            remarks += (Deferred(partial(self._separability.explain, wrong)),)

        offset, explicit = result.space.offset(w), embedding.explicit(w)
        intercept = fraction(b.sum()) - offset
        low, high = floats(fractions(assessment.intervals[0]) - offset) if len(b) else (0, 0)
        squared_norm, support = nearest(assessment.squared_norm), np.flatnonzero(alpha > 0)
        return ClassifierSolution(
            title=repr(self),
            objective=nearest(result.objective),
            w=None if explicit is None else floats(explicit),
            b=nearest(intercept),
            certificate=dataclasses.replace(assessment.certificate, roles=frozen(roles)),
            provenance=result.provenance,
            predictor=embedding.predictor(self.columns, w, b.sum()),
            unrounded={"alpha": frozen(signs * beta), "w": explicit, "b": intercept},
            remarks=remarks,
            kernel=self.kernel,
            classes=self.classes,
            alpha=alpha,
            b_interval=(float(low), float(high)),
            slack=slack,
            margin=squared_norm**-0.5 if squared_norm else np.inf,
            decision_values=f.value,
            at_bound=np.flatnonzero(at_bound),
            support_vectors=self.X[support],
            dual_coef=(self.y * alpha)[support],
        )

    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        return verify_classifier(self._instance, self, alpha, b, w, tol, rigorous)

    def _alpha_verifier(self) -> Callable[..., Verification]:
        return self.verify

    def _require_rational(self) -> None:
        if self.kernel.exactness < Exactness.RATIONALS:
            raise InputError(
                f"solve_exact() needs a linear or polynomial kernel, and this is {self.kernel!r}. "
                "Use solve(), and verify(..., rigorous=True) for a proof."
            )
        if not fits_precisely(self.kernel, self.X, rational=True):
            raise InputError(f"solve_exact() is limited to {PRECISE_LIMITS}. Use solve().")

    def _solve_exactly(self, deadline: Deadline) -> ExactClassifierSolution:
        start = np.zeros(self.n_samples)
        with suppress(NotCertifiedError, NotSeparableError):  # the exact method has the last word
            start = self.y * self.solve(time_limit=max(deadline.remaining, 1e-9)).alpha
        kernel = self._given_kernel.fitted(dense(self._given_X))
        found = exact_optimum(dataclasses.replace(self._instance, kernel=kernel), start, deadline)
        if not isinstance(found, ExactOptimum):
            raise self._separability.error(found)

        space, assessment, optimal_set = found
        (beta, w, b), signs, f = assessment.point, fractions(self.y), assessment.f.value
        low, high = assessment.intervals[0] if len(b) else (0, 0)
        return ExactClassifierSolution(
            title=repr(self),
            objective=assessment.dual_value,
            w=space.explicit(w),
            b=Fraction(b.sum()),
            b_interval=(Fraction(low), Fraction(high)),
            certificate=assessment.certificate,
            predictor=space.predictor(self.columns, w, b.sum()),
            alpha=signs * beta,
            squared_norm=Fraction(assessment.squared_norm),
            decision_values=f,
            slack=np.maximum(1 - signs * f, ZERO),
            classes=self.classes,
            signs=signs,
            optimal_set=optimal_set,
        )

    @property
    def _separability(self) -> Separability:
        return Separability(self._instance, self.y, self.costs > 0)

    def _raise_if_unbounded(self, form: Form, ray: Numbers | None) -> None:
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

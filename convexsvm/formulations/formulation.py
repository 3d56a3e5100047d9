"""Between a formulation's own terms and the structured form: arguments, answers and reports."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from fractions import Fraction
from typing import Any, Self, TypeVar

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from convexsvm.arithmetic import FLOAT64, Arithmetic
from convexsvm.arrays import Floats, Indices, Mask, Numbers, dense, folded, frozen
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.data import as_given, as_positive, as_vector, as_weights
from convexsvm.duality.form import Form
from convexsvm.duality.precise_space import PRECISE_LIMITS, fits_precisely
from convexsvm.duality.space import FeatureSpace
from convexsvm.edited.solve import EditedModel
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.exact.optimal_set import OptimalSet
from convexsvm.exact.optimum import ExactOptimum, exact_optimum
from convexsvm.exact.solution import ExactKernelSolution
from convexsvm.formulations.staging import Staged, stage_as_stated, stage_preconditioned
from convexsvm.kernel_problem import KernelProblem, Result
from convexsvm.kernel_solutions import KernelSolution
from convexsvm.number_systems import Exactness
from convexsvm.problem import FACTORED_DUAL, GRAM_DUAL
from convexsvm.program import Program
from convexsvm.rationals import floats, fraction, fractions, nearest
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.precondition import StandIn
from convexsvm.solvers.structured import WarmStart
from convexsvm.verification.forms import verify_form
from convexsvm.verification.report import Verification

KernelSolutionT = TypeVar("KernelSolutionT", bound=KernelSolution)
ExactKernelT = TypeVar("ExactKernelT", bound=ExactKernelSolution)

_OPTIONS = ("kernel", "sample_weight", "class_weight", "intercept")
_SYMBOLS = {"nu": "ν", "mu": "μ", "epsilon": "ε", "ridge": "λ", "penalty": "λ"}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def reciprocal(values: Numbers) -> Numbers:
    """1/values, and 1 on the rows of weight 0, where it has no effect."""
    return np.asarray(1 / (values + (values == 0)))


class Formulation(KernelProblem[KernelSolutionT, ExactKernelT]):
    """A row's coefficient in f is `signs`·α. `weights` holds sᵢ."""

    C: float
    signs: Floats
    w_follows_from_alpha = True
    # The coefficients, as a printed dual has them: alone, and in a product of two.
    _coefficient, _coefficients = "αᵢ", "αᵢαⱼ"

    def __init__(self, X: Any, kernel: Any, sample_weight: Any, intercept: bool) -> None:
        super().__init__(X, kernel, intercept)
        self.weights = as_weights(sample_weight, self.n_samples)
        self._given_weights = as_given(sample_weight, self.weights)
        self._is_given_weights = sample_weight is not None

    def _finish(self, parameters: dict[str, Any], **data: Any) -> None:
        """End the constructor, with the formulation's own `parameters` as attributes."""
        for name in parameters.keys() - _SYMBOLS.keys() - {"C"}:
            if meant := get_close_matches(name, _OPTIONS, 1, 0.8):
                raise InputError(f"There is no option {name!r}. Did you mean {meant[0]!r}?")
        if "C" in parameters:
            parameters = parameters | {"C": as_positive(parameters["C"], "C", infinite=True)}
        vars(self).update(parameters)
        weights = self._given_weights if self._is_given_weights else None
        self._freeze(**parameters, kernel=self._given_kernel, sample_weight=weights, **data)

    # For the statements.

    @property
    def costs(self) -> Floats:
        """The price of slack on each row."""
        return self._costs(FLOAT64)

    def quadratic(self, alpha: cp.Expression, statement: str) -> cp.Expression:
        """ΣΣ cᵢcⱼk(xᵢ, xⱼ), which factors as ‖Σ cᵢφ(xᵢ)‖², for the coefficients c = signs·α."""
        if statement == FACTORED_DUAL:
            return cp.sum_squares(self.features.T @ cp.multiply(self.signs, alpha))
        # `gram` is tested already. CVXPY's own test is absolute, and refuses sound matrices.
        return cp.quad_form(alpha, self.gram * np.outer(self.signs, self.signs), assume_PSD=True)

    def left_out(self, alpha: cp.Expression) -> cp.Constraint | None:
        """α = 0 on the rows of weight 0, if there are any, for a dual that has no cap."""
        rows = np.flatnonzero(self.weights == 0)
        return alpha[rows] == 0 if len(rows) else None

    # For the form.

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.read(self._given_weights)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        if "C" not in vars(self):
            raise InputError(f"{type(self).__name__} has costs only if it is given a C.")
        weights = self._weights(arithmetic)
        return np.asarray(np.where(weights > 0, arithmetic.read(self.C), 0) * weights)

    def _box(self, arithmetic: Arithmetic, lo: Any, hi: Any) -> tuple[Numbers, Numbers]:
        """The bounds on β for these on α. A row of weight 0 is held at 0."""
        zero, counted, kept = arithmetic.read(0), self.weights > 0, self.signs > 0
        lo, hi = (np.where(counted, arithmetic.read(bound), zero) for bound in (lo, hi))
        return np.where(kept, lo, zero - hi), np.where(kept, hi, zero - lo)

    def _damping(self, d: Any) -> Any:
        """A row of weight 0 may have been given 1/0, and any number will do there."""
        return np.where(self.weights > 0, d, 1) if np.ndim(d) else d

    def _is_signed(self, form: Form) -> bool:
        """Whether α may be negative."""
        return self.copies > 1 or bool(np.where(self.signs > 0, form.lo < 0, form.hi > 0).any())

    @property
    def _bare_form(self) -> Form:
        """The terms, without their points."""
        return self.form(FeatureSpace(np.zeros((1, 1)), 0, centre=False))

    def _terms(self, alpha: Numbers) -> Numbers:
        """β for this α."""
        return np.asarray(self.signs.astype(int) * alpha)

    def _alpha(self, beta: Numbers) -> Numbers:
        return np.asarray(self.signs.astype(int) * folded(beta, self.copies))

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any] | None:
        """The data and the parameters that go with a stand-in, if they are known."""
        return None

    def _restated(self, stand_in: StandIn, rows: Indices) -> Self | None:
        if (changes := self._rescaled(stand_in, rows)) is None:
            return None
        others = {"sample_weight": self.weights[rows], "class_weight": None}
        changes |= {name: value for name, value in others.items() if name in self._arguments}
        return self.replace(X=stand_in.X, kernel=stand_in.kernel, **changes)

    # Answers.

    def _warm_start(self, given: Any) -> WarmStart:
        """A solution's α are scaled so that those at their caps come to these caps."""
        alpha = as_vector(getattr(given, "alpha", given), "warm_start", self.n_samples)
        factor, capped = 1.0, getattr(given, "at_bound", [])
        if len(capped):
            form, coefficients = self._bare_form, (self.signs * alpha)[capped]
            lo, hi = (folded(bound, self.copies)[capped] for bound in (form.lo, form.hi))
            factor = float(np.median(np.where(coefficients > 0, hi, lo) / coefficients))
        factor = factor if 0 < factor < np.inf else 1.0
        return WarmStart(self._terms(factor * alpha) / factor, factor)

    def _roles(self, form: Form, assessment: Assessment) -> NDArray[np.str_] | None:
        return None

    def _slack(self, form: Form, assessment: Assessment, *, exact: bool) -> Numbers:
        """How far each row is on the side of its target that has a loss.

        An `exact` answer has none where α says so.
        """
        r, beta = form.t - assessment.f.value, assessment.point.beta
        slack = self._sides * r
        if self.copies > 1 or not self._is_signed(form):
            slack = np.maximum(slack, 0 * r)
        if exact:
            slack = np.where((form.room(beta) > 0) & (form.d == 0), 0 * slack, slack)
        return folded(slack, self.copies)

    @property
    def _sides(self) -> Indices:
        """The sign of each term's β, where it has one."""
        return self.signs.astype(np.intp)

    def _solution_fields(self, result: Result) -> dict[str, Any]:
        """Those of a `KernelSolution`."""
        form, embedding, assessment, provenance, notes, claimed = result
        (beta, w, b), is_exact = assessment.point, not provenance.raw
        unrounded, at_bound = self._alpha(beta), self._at_bound(form, beta)
        alpha = floats(unrounded) + 0.0
        support = np.flatnonzero(alpha if self._is_signed(form) else alpha > 0)

        offset, explicit, mean = form.offset(w), embedding.explicit(w), mean_intercept(b)
        intercept = fraction(mean) - offset
        ends = mean_intercept(assessment.intervals)
        low, high = floats(fractions(ends) - offset) if len(b) else (0, 0)
        roles = self._roles(form, assessment)
        return {
            "title": repr(self),
            "objective": nearest(
                form.factor * assessment.dual_value if claimed is None else claimed
            ),
            "w": None if explicit is None else floats(explicit),
            "b": nearest(intercept),
            "certificate": dataclasses.replace(assessment.certificate, roles=roles),
            "provenance": provenance,
            "predictor": embedding.predictor(
                self.columns, w, fraction(mean) + fraction(form.level)
            ),
            "unrounded": {"alpha": frozen(unrounded), "w": explicit, "b": intercept},
            "remarks": notes,
            "kernel": self.kernel,
            "alpha": alpha,
            "b_interval": (float(low), float(high)),
            "slack": floats(self._slack(form, assessment, exact=is_exact)) + 0.0,
            "decision_values": floats(assessment.predictions(form, self.copies)),
            "support": support,
            "at_bound": np.flatnonzero(at_bound),
            "support_vectors": self.X if len(support) == self.n_samples else self.X[support],
            "dual_coef": (self.signs * alpha)[support],
        }

    def _at_bound(self, form: Form, beta: Numbers) -> Mask:
        whole = np.tile(folded(beta, self.copies), self.copies)
        capped = ((whole >= form.hi) & (form.hi > 0)) | ((whole <= form.lo) & (form.lo < 0))
        return np.asarray(capped.reshape(self.copies, -1).any(axis=0))

    def _staged(self, statement: str, precondition: bool) -> Staged:
        if not precondition:
            return stage_as_stated(self, statement, self.signs)
        if (staged := stage_preconditioned(self, statement, self.signs)) is None:
            raise InputError("This formulation has no preconditioning.")
        return staged

    def _edited_model(self, program: Program[KernelSolutionT]) -> EditedModel:
        return super()._edited_model(program)._replace(alpha=self._alpha(self._read(program).beta))

    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        follows = self.w_follows_from_alpha
        return verify_form(
            self._instance, self, alpha, b, w, tol, rigorous, w_follows_from_alpha=follows
        )

    def _alpha_verifier(self) -> Callable[..., Verification]:
        return self.verify

    # Exact answers.

    def _require_rational(self) -> None:
        if self.kernel.exactness < Exactness.RATIONALS:
            raise InputError(
                f"solve_exact() needs a linear or polynomial kernel, and this is {self.kernel!r}. "
                "Use solve(), and verify(..., rigorous=True) for a proof."
            )
        if not fits_precisely(self.kernel, self.X, rational=True):
            raise InputError(f"solve_exact() is limited to {PRECISE_LIMITS}. Use solve().")

    @abstractmethod
    def _exact_solution(self, optimal_set: OptimalSet, **fields: Any) -> ExactKernelT: ...

    def _solve_exactly(self, deadline: Deadline) -> ExactKernelT:
        start = self._zeros
        with suppress(NotCertifiedError, NotSeparableError):  # the exact method has the last word
            start = self._terms(self.solve(time_limit=max(deadline.remaining, 1e-9)).alpha)
        kernel = self._given_kernel.fitted(dense(self._given_X))
        found = exact_optimum(dataclasses.replace(self._instance, kernel=kernel), start, deadline)
        if not isinstance(found, ExactOptimum):
            self._raise_if_unbounded(found.form, found.ray)
            raise NotCertifiedError("The dual is unbounded, so the primal has no feasible point.")

        form, space, assessment, optimal_set = found
        self._raise_if_trivial(assessment)
        (beta, w, b), level = assessment.point, fraction(form.level)
        low, high = mean_intercept(assessment.intervals) if len(b) else (0, 0)
        return self._exact_solution(
            optimal_set,
            title=repr(self),
            objective=form.factor * assessment.dual_value,
            w=space.explicit(w),
            b=mean_intercept(b) + level,
            b_interval=(low + level, high + level),
            certificate=assessment.certificate,
            predictor=space.predictor(self.columns, w, mean_intercept(b) + level),
            alpha=self._alpha(beta),
            squared_norm=Fraction(assessment.squared_norm),
            decision_values=assessment.predictions(form, self.copies),
            slack=self._slack(form, assessment, exact=True),
        )

    # Text.

    @property
    def _weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def _parameters(self) -> dict[str, float]:
        return {name: each for name, each in self._arguments.items() if _is_number(each)}

    def _settings(self) -> list[str]:
        parameters = [f"{name} = {value:g}" for name, value in self._parameters.items()]
        return [repr(self.kernel), *parameters, *["weighted"] * self._weighted]

    def _fields(self, statement: str) -> dict[str, str]:
        point = "xᵢ" if self.kernel.keeps_inputs else "φ(xᵢ)"
        gram, factored = f" Σᵢⱼ {self._coefficients} k(xᵢ, xⱼ)", f"‖Σᵢ {self._coefficient}{point}‖²"
        return {
            "point": point,
            "quadratic": gram if statement == GRAM_DUAL else factored,
            "weight": "sᵢ" * self._weighted,
            "over_weight": "/sᵢ" * self._weighted,
            "one": "sᵢ" if self._weighted else "1",
        }

    def _definitions(self, statement: str) -> list[str]:
        lines = [
            f"{_SYMBOLS.get(name, name)} = {value:g}"
            for name, value in self._parameters.items()
            if np.isfinite(value)
        ]
        lines += ["sᵢ = weight of row i"] * self._weighted
        if "nu" in self._parameters:
            lines.append(f"n = {'Σᵢ sᵢ = ' * self._weighted}{self.weights.sum():g}")
        if statement == GRAM_DUAL:
            return [*lines, f"k(x, z) = {self.kernel.formula}"]
        return lines + [f"φ(x)·φ(z) = {self.kernel.formula}"] * (not self.kernel.keeps_inputs)

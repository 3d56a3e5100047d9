"""From a point of the structured form to a formulation's own answer, and back."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.duality.form import Form
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.features.sizes import PRECISE_LIMITS, fits_precisely
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.intercept import slopes, without_shift
from convexsvm.model.edits.solve import EditedModel
from convexsvm.model.kernel_problem import Result
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.program import Program
from convexsvm.model.solutions.exact import ExactKernelSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.staging import Staged, stage_as_stated, stage_preconditioned
from convexsvm.model.stating import Stating
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers, dense, folded, frozen
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import floats, fraction, fractions, nearest
from convexsvm.numerics.validation import as_vector
from convexsvm.solvers.active_set.exact import ExactOptimum, exact_optimum
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.structured import WarmStart
from convexsvm.verification.forms import verify_form
from convexsvm.verification.report import Verification

KernelSolutionT = TypeVar("KernelSolutionT", bound=KernelSolution)
ExactKernelT = TypeVar("ExactKernelT", bound=ExactKernelSolution)


class Formulation(Stating[KernelSolutionT, ExactKernelT]):
    """The base of every formulation that has a structured form."""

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

    def _edge(self, b: Numbers) -> float | None:
        """Half the width of any margin or tube, in f, given the form's intercepts."""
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

        offset, explicit, mean = form.offset(w), embedding.explicit_weights(w), mean_intercept(b)
        intercept = fraction(mean) - offset
        ends = mean_intercept(assessment.intervals)
        low, high = floats(fractions(ends) - offset) if len(b) else (0, 0)
        roles = self._roles(form, assessment)
        values = floats(assessment.predictions(form, self.copies))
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
            "decision_values": values,
            "sample": self._sample(values, self._edge(b)),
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

    def _edited_model(self, program: Program[KernelSolutionT], rows: RowsInW) -> EditedModel:
        if len(self._bare_form.sums) < 2:  # the problem fixes the width
            edge = self._edge(np.zeros(0))
        else:
            width = program.variables.get("rho", program.variables.get("epsilon"))
            edge = None if width is None else float(width.value)
        alpha = None
        with suppress(KeyError, ValueError):  # a user's primal need have no constraint for α
            alpha = self._alpha(self._read(program).beta)
        return super()._edited_model(program, rows)._replace(alpha=alpha, edge=edge)

    def _edited_intercept(self, dual: Program[KernelSolutionT], form: Form) -> float:
        b = float(self._read(dual).b.sum())
        if not len(form.sums):
            return b
        names = ("alpha",) if self.copies == 1 else ("alpha_plus", "alpha_minus")
        in_alpha = slopes(
            dual.cvxpy, dual._added.values(), [dual.variables[name] for name in names]
        )
        in_beta = [each._replace(gradient=self._sides * each.gradient) for each in in_alpha]
        shift, others = without_shift(form, in_beta)
        self._check_term_slopes(dual, [each.gradient for each in others if each.is_term])
        return b - shift / self._multiplier_factor

    def _check_term_slopes(self, dual: Program[KernelSolutionT], gradients: list[Floats]) -> None:
        """Raise if terms with these slopes in β leave no b for new points."""

    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification:
        if narrowing := Narrowing.for_verifying(self, w):
            return narrowing.verify(alpha, b, w, tol, rigorous)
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
        found = exact_optimum(self._instance.with_data(kernel=kernel), start, deadline)
        if not isinstance(found, ExactOptimum):
            self._raise_if_unbounded(found.form, found.ray, deadline)
            raise NotCertifiedError("The dual is unbounded, so the primal has no feasible point.")

        form, space, assessment, optimal_set = found
        self._raise_if_trivial(form, assessment, deadline)
        (beta, w, b), level = assessment.point, fraction(form.level)
        low, high = mean_intercept(assessment.intervals) if len(b) else (0, 0)
        values = assessment.predictions(form, self.copies)
        return self._exact_solution(
            optimal_set,
            title=repr(self),
            objective=form.factor * assessment.dual_value,
            w=space.explicit_weights(w),
            b=mean_intercept(b) + level,
            b_interval=(low + level, high + level),
            certificate=dataclasses.replace(
                assessment.certificate, roles=self._roles(form, assessment)
            ),
            predictor=space.predictor(self.columns, w, mean_intercept(b) + level),
            alpha=self._alpha(beta),
            squared_norm=Fraction(assessment.squared_norm),
            decision_values=values,
            sample=self._sample(floats(values), self._edge(b)),
            slack=self._slack(form, assessment, exact=True),
        )

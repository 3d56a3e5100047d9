"""From a point of the dual form to the solution that a user gets."""

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.form_failures import with_failures
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.model.lowering.selection import selection_remark
from convexsvm.model.solutions.exact import ExactKernelSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.arrays import Mask, Numbers, folded, frozen
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats, fraction, fractions, nearest
from convexsvm.solvers.active_set.exact import ExactOptimum
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.results import DualResult
from convexsvm.solvers.sparse_alpha.choice import sparse_dual

if TYPE_CHECKING:
    from convexsvm.model.lowering.kernel import KernelLowering


def kernel_solution(
    lowering: "KernelLowering", result: DualResult, deadline: Deadline
) -> KernelSolution:
    """The fields that every `KernelSolution` has. The task adds its own, and picks the class."""
    problem, model, task = lowering.problem, lowering.model, lowering.task
    result, alpha_choice = sparse_dual(model, result, deadline)
    form, assessment, claimed = result.answer.form, result.assessment, result.answer.claimed
    (beta, w, b), is_refined = assessment.point, not result.provenance.raw

    exact_alpha = model.alpha_of(beta)
    alpha = floats(exact_alpha) + 0.0  # which turns −0 into 0
    support = np.flatnonzero(alpha if model.alpha_may_be_negative(form) else alpha > 0)
    offset, exact_w, mean = form.offset(w), form.space.explicit_weights(w), mean_intercept(b)
    exact_b = fraction(mean) - offset
    ends = floats(fractions(mean_intercept(assessment.intervals)) - offset) if len(b) else (0, 0)
    values = floats(assessment.predictions(form, task.copies))

    certificate = replace(assessment.certificate, roles=task.roles(form, assessment))
    X, has_targets = problem.X, task.targets is not None
    fields: dict[str, Any] = {
        "title": repr(problem),
        "objective": nearest(form.factor * assessment.dual_value if claimed is None else claimed),
        "w": None if exact_w is None else floats(exact_w),
        "w_is_zero": not w.any(),
        "b": nearest(exact_b),
        "certificate": with_failures(certificate, model, form, assessment, has_targets=has_targets),
        "provenance": result.provenance,
        "predictor": form.space.predictor(
            problem.columns, w, fraction(mean) + fraction(form.level)
        ),
        "unrounded": {"alpha": frozen(exact_alpha), "w": exact_w, "b": exact_b},
        "remarks": result.notes,
        "kernel": problem.kernel,
        "alpha": alpha,
        "alpha_choice": alpha_choice,
        "b_interval": (float(ends[0]), float(ends[1])),
        "slack": floats(_slack(model, form, assessment, is_refined=is_refined)) + 0.0,
        "decision_values": values,
        "sample": lowering.sample(values, task.half_width(b)),
        "support": support,
        "at_bound": np.flatnonzero(_is_at_bound(form, beta, task.copies)),
        "_has_cap": _has_cap(form),
        "_support_vectors": Deferred(lambda: X if len(support) == X.shape[0] else X[support]),
        "dual_coef": (model.signs * alpha)[support],
    }
    solution = task.solution(fields, result)
    if not (lowering.has_l1_penalty and is_refined):
        return solution
    remark = selection_remark(problem.kernel, problem.columns, fields["w"])
    return replace(solution, remarks=(*solution.remarks, remark))


def exact_solution(lowering: "KernelLowering", optimum: ExactOptimum) -> ExactKernelSolution:
    """As `kernel_solution`, in fractions."""
    problem, model, task = lowering.problem, lowering.model, lowering.task
    form, space, assessment, optimal_set = optimum
    (beta, w, b), level = assessment.point, fraction(form.level)
    low, high = mean_intercept(assessment.intervals) if len(b) else (0, 0)
    values, intercept = assessment.predictions(form, task.copies), mean_intercept(b) + level
    fields = {
        "title": repr(problem),
        "objective": form.factor * assessment.dual_value,
        "w": space.explicit_weights(w),
        "b": intercept,
        "b_interval": (low + level, high + level),
        "certificate": replace(assessment.certificate, roles=task.roles(form, assessment)),
        "predictor": space.predictor(problem.columns, w, intercept),
        "alpha": model.alpha_of(beta),
        "squared_norm": Fraction(assessment.squared_norm),
        "decision_values": values,
        "sample": lowering.sample(floats(values), task.half_width(b)),
        "slack": _slack(model, form, assessment, is_refined=True),
    }
    return task.exact_solution(fields, optimal_set)


def _slack(model: Model, form: Form, assessment: Assessment, *, is_refined: bool) -> Numbers:
    """How far each row is on the side of its target that has a loss.

    A refined answer has none where α is off its bounds, whatever rounding has left there.
    """
    slack, beta = model.slack_of(form, form.t - assessment.f.value), assessment.point.beta
    if is_refined:
        slack = np.where((form.room(beta) > 0) & (form.d == 0), 0 * slack, slack)
    return folded(slack, model.data.copies)


def _has_cap(form: Form) -> bool:
    ends = np.abs(floats(np.append(form.lo, form.hi)))
    return bool(((ends > 0) & (ends < np.inf)).any())


def _is_at_bound(form: Form, beta: Numbers, copies: int) -> Mask:
    """For each row, whether its α has reached a cap."""
    whole = np.tile(folded(beta, copies), copies)
    capped = ((whole >= form.hi) & (form.hi > 0)) | ((whole <= form.lo) & (form.lo < 0))
    return np.asarray(capped.reshape(copies, -1).any(axis=0))

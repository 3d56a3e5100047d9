"""From a floating-point β to the exact optimum of the dual form, in rationals."""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.optimal_set import OptimalSet
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model, carried_over
from convexsvm.errors import NotCertifiedError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.precise import PreciseFeatures
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.solvers.active_set.independent import dependences
from convexsvm.solvers.active_set.pivoting import Pivoting
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.separability import raise_if_unbounded, raise_if_zero_margin

_OPERATIONS = 2e9


class ExactOptimum(NamedTuple):
    form: Form
    space: PreciseFeatures
    assessment: Assessment
    optimal_set: OptimalSet


def exact_optimum(model: Model, kernel: Kernel, start: Floats, deadline: Deadline) -> ExactOptimum:
    """With a gap of exactly 0. `kernel` is the model's, with any γ from the data as a fraction."""
    form, space = model.with_data(kernel=kernel).precise_form(RATIONALS)
    method = Pivoting(form, space, carried_over(start, form), Budget(10**9, _OPERATIONS, deadline))
    if not method.run():
        limit = f"the time limit of {deadline.seconds:g} s" if deadline.passed else "its steps"
        raise NotCertifiedError(f"The exact solve ran out of {limit}. Use solve(), or fewer rows.")
    if method.ray is not None:
        raise_if_unbounded(model, form, method.ray, deadline)
        raise NotCertifiedError("The dual is unbounded, so the primal has no feasible point.")

    on_target = np.flatnonzero((method.reduced_gradient() == 0) & form.movable)
    optimal_set = OptimalSet(method.beta, (form.lo, form.hi), *dependences(form, space, on_target))

    # The proof owes nothing to the pivoting.
    assessment = assess(form, optimal_set.beta, None, None, tol=0.0)
    if assessment.gap != 0 or not assessment.certificate.optimal:
        raise NotCertifiedError(f"The exact solve ended with a gap:\n{assessment.certificate}")
    raise_if_zero_margin(model, form, assessment, deadline)
    return ExactOptimum(form, space, assessment, optimal_set)

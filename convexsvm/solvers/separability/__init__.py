"""Proving that a problem has no optimum of use, because its classes overlap."""

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import NotSeparableError
from convexsvm.numerics.arrays import Numbers
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.separability.hard_margin import Separability
from convexsvm.solvers.separability.overlap import find_overlap


def raise_if_unbounded(model: Model, form: Form, ray: Numbers | None, deadline: Deadline) -> None:
    """Raise if the data, or this ray, prove that there is no hard margin.

    A ray of fractions has been proved already.
    """
    if model.is_classifier and form.may_be_unbounded:
        Separability(model).raise_if_disproved(form, ray, deadline)


def raise_if_zero_margin(
    model: Model, form: Form, assessment: Assessment, deadline: Deadline
) -> None:
    """Raise if the optimum is a w = 0 that is of no use, or a margin that is only rounding."""
    if model.overlap_message is not None:
        if overlap := find_overlap(model, form, assessment, deadline):
            message = model.overlap_message(overlap.reach)
            raise NotSeparableError(message, overlap.weights, overlap.point)
    elif model.is_classifier and form.may_be_unbounded:
        Separability(model).raise_if_rounding(form, assessment, deadline)

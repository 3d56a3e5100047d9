"""Two things that a certified answer of a composite may show: w = 0, and that no w is the best."""

import numpy as np

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.duality.composite import Composite
from convexsvm.duality.terms.smooth import ExponentialLoss, LogisticLoss, SoftmaxLoss
from convexsvm.features.base import Features
from convexsvm.numerics.arrays import largest

_ROUNDING = 1e-12  # relative to the terms of a sum


def has_negligible_w(terms: Composite, space: Features, assessment: CompositeAssessment) -> bool:
    """Whether w·φ is only rounding, beside the targets and beside the terms that add up to w."""
    _, w, z = assessment.point
    b = z[: terms.outputs] if terms.has_intercept else np.zeros(terms.outputs)
    reach = largest(assessment.f - b)
    if reach > _ROUNDING * (largest(terms.residuals.t) or 1.0):
        return False
    if space.is_explicit:  # w may have a part that no row shows
        reach = largest(w) * space.largest_product**0.5
    if not terms.has_ridge:
        return bool(reach <= _ROUNDING * (largest(terms.residuals.t) or 1.0))
    return bool(reach <= _ROUNDING * np.abs(assessment.beta).sum() * space.largest_product)


def has_no_minimiser(terms: Composite, assessment: CompositeAssessment) -> bool:
    """Whether the objective falls for ever along the answer's own direction, from any point.

    So it does without a penalty, if all the losses are of the logistic kind and f separates.
    """
    smooth = LogisticLoss | ExponentialLoss | SoftmaxLoss
    if terms.has_ridge or not all(isinstance(each.loss, smooth) for each in terms.blocks):
        return False
    slopes = assessment.primal.r.value - np.append(terms.residuals.t, terms.affine_part.t)
    rate, size, falls = slopes[-1], abs(slopes[-1]), False  # the last row is the affine part
    for _, rows, loss in terms.blocks:
        if isinstance(loss, SoftmaxLoss):
            groups = loss.by_group(slopes[rows])
            rate += loss.weights @ groups.max(axis=0)
            size += loss.weights @ np.abs(groups).max(axis=0)
            falls |= bool(np.ptp(groups, axis=0).max() > _ROUNDING * largest(groups))
        elif (slopes[rows] > 0).any():
            return False
        else:
            falls |= bool(slopes[rows].any())
    return falls and bool(rate <= _ROUNDING * size)

"""The duality gaps of many soft margins at once, for a classifier with an SVM for each pair.

At w = Σ βⱼφⱼ, and with the residuals r = t − Kβ − b, the gap falls apart by terms:

    P(w, b) − D(β) = Σⱼ (ℓⱼ(rⱼ) − βⱼrⱼ) − b Σⱼ βⱼ

So one pass over the terms of all the problems bounds the gap of each. This only says which answers
are optimal. `duality_gap.py` makes the `Certificate` of one, and its bounds are tighter.
"""

from math import fsum

import numpy as np

from convexsvm.certificate.report import RESIDUAL_TO_GAP
from convexsvm.certificate.zero_weights import CANCELLED
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.numerics.arithmetic import ROUNDOFF, Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask

_SPARE = 2  # of the tolerance, for the rounding of the sums of positive terms and of D


def are_optimal(
    loss: PiecewiseLoss,
    t: Floats,
    beta: Floats,
    values: Enclosure,
    starts: Indices,
    b: Floats | None,
    largest_product: float,
    tol: float,
) -> Mask:
    """For each problem, whether its gap and its KKT residuals are within the tolerance.

    Problem p has the terms from starts[p] on, and the intercept b[p] if there is a `b`. The labels
    `t` are ±1, the `loss` is a hinge, and `values` encloses Kβ.
    """

    def totals(terms: Floats) -> Floats:
        return np.add.reduceat(terms, starts)

    def maxima(terms: Floats) -> Floats:
        return np.maximum.reduceat(terms, starts)

    counts, sizes = np.diff(starts, append=len(t)), np.abs(beta)
    slopes = t - values.value  # of D
    r = slopes if b is None else slopes - np.repeat(b, counts)
    error = values.error + ROUNDOFF * (np.abs(slopes) + np.abs(r))
    # Each share is convex in r, so it is largest at one end of the interval.
    above, below = loss.hi - beta, beta - loss.lo
    shares = np.maximum(above * (r + error), below * (error - r))
    gaps, imbalance = totals(shares), np.zeros(len(starts))
    if b is not None:  # the lower bound is at a β that is shrunk until its sum is 0
        # The error bound of a plain sum would be over the tolerance, from 3,000 terms on.
        imbalance = np.abs([fsum(own[own != 0].tolist()) for own in np.split(beta, starts[1:])])
        gaps += imbalance * (
            np.abs(b) + maxima(np.abs(slopes) + error) + imbalance * largest_product
        )
    dual = totals(beta * (t + slopes) - sizes * error) / 2

    misses = np.where(np.where(r > 0, above, below) > 0, np.abs(r) + error, 0)
    is_feasible = (maxima(-loss.room(beta)) <= 0) & (imbalance <= tol * maxima(sizes))
    has_small_residuals = maxima(misses) <= RESIDUAL_TO_GAP * tol
    # An optimum at w = 0 is left to `zero_weights.py`, or its rounding errors would pick the class.
    has_weights = totals(beta * values.value) > largest_product * (CANCELLED * totals(sizes)) ** 2
    has_small_gap = _SPARE * gaps <= tol * dual
    return np.asarray(is_feasible & has_small_residuals & has_weights & has_small_gap)

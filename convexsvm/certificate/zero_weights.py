"""Where the optimum is w = 0, the solvers end with rounding errors in its place.

A truly small w looks the same, so 0 is taken only if its own KKT conditions hold to the last bits:
some β is a slope of every loss at a constant f, and Σ βⱼφⱼ = 0.
"""

import numpy as np

from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.certificate.repair import corrected
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.certificate.residuals import LAST_BITS
from convexsvm.duality.form import Form
from convexsvm.numerics.arrays import Floats

CANCELLED = 1e-6  # ‖w‖ over the size of its terms, below which it may be noise


def without_noise(form: Form, assessment: Assessment) -> Assessment:
    """The assessment of w = 0 if that is the optimum, and otherwise the one that was given."""
    beta, w, _ = assessment.point
    with np.errstate(all="ignore"):
        size = np.abs(beta).sum() * np.sqrt(form.space.largest_product)
        has_cancelled = np.sqrt(assessment.squared_norm) <= CANCELLED * size
        if not (has_cancelled and form.target_size and w.any()):
            return assessment
        b = middles(intercept_intervals(form, np.zeros(len(beta))))
        r = form.t - b @ form.groups
        if not form.loss(r).sum() + b @ form.sums <= assessment.primal_at_most * (1 + DEFAULT_TOL):
            return assessment
        slopes = _slopes(form, r, beta)
        if not _cancels(form, slopes):
            if not form.space.is_explicit:
                return assessment
            slopes = corrected(form, slopes, 0 * w)
            if not _cancels(form, slopes):
                return assessment
        flat = assess(form, slopes, np.zeros_like(w), None, assessment.certificate.tol)
    return flat if flat.certificate.optimal else assessment


def _slopes(form: Form, r: Floats, beta: Floats) -> Floats:
    """β as these residuals fix it. At a kink any slope will do, and the given one is kept."""
    at_kink = (np.abs(r) <= LAST_BITS * form.t_rounding * np.abs(form.t)) & (form.d == 0)
    beta = np.where(at_kink, beta, form.response(r))
    rates = np.divide(1, form.d, out=np.zeros(len(r)), where=(form.d > 0) & (form.room(beta) > 0))
    for members, excess in zip(form.groups, form.imbalance(beta).value, strict=True):
        if members @ rates:  # the last digits of the constant
            beta = beta - excess * members * rates / (members @ rates)
    return beta


def _cancels(form: Form, beta: Floats) -> bool:
    """Whether the sums are right and Σ βⱼφⱼ is 0, as far as the last bits of β and t allow."""
    space, is_smooth = form.space, (form.d > 0) & (beta != 0)
    sizes = np.abs(beta) + np.divide(np.abs(form.t), form.d, out=0 * beta, where=is_smooth)
    if (np.abs(form.imbalance(beta).value) > LAST_BITS * (form.groups @ sizes)).any():
        return False
    if space.is_explicit:
        value, error = space.combine(beta)
        return bool((np.abs(value) <= error + LAST_BITS * space.combined_size(sizes)).all())
    if space.kernel.separates_distinct_points:  # only the terms at one point can cancel
        totals = np.bincount(space.sites, beta)
        return bool((np.abs(totals) <= LAST_BITS * np.bincount(space.sites, sizes)).all())
    value, error = space.values(beta)
    noise = error + LAST_BITS * space.sizes(sizes)
    return bool((np.abs(value) <= noise + noise.mean()).all())  # a solver spreads it over the rows

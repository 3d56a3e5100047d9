"""Whether reduced hulls share a point, in which case the optimum is w = 0.

With t = 0 the dual looks for the shortest Σ βⱼφⱼ in a box with given sums. A linear program finds
the largest multiple of those sums at which it can be 0. Its answer is then confirmed.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.shared_point import balanced_weights
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import NotCertifiedError
from convexsvm.features.design.rounding import equilibrating_scales
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.sizes import has_explicit_features
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, column_maxima, entries, largest
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time, out_of_time
from convexsvm.solvers.external.linear_program import solve_linear_program
from convexsvm.solvers.separability.coordinates import coordinates
from convexsvm.solvers.separability.gram_rounding import is_rounding, margin_within_rounding

_ROUNDING = 1e-12
_DUST = 1e-13  # a weight that the linear program has not brought quite to 0
_FEW_ROWS = 100
_QUICK_ENTRIES = 400_000


class Overlap(NamedTuple):
    """The hulls meet while the sums are at most `reach` times what they are.

    `weights` sum to 1 in each group, and give the shared `point`, if the features are explicit.
    """

    reach: float
    weights: Floats
    point: Floats | None


def find_overlap(
    model: Model, form: Form, assessment: Assessment, deadline: Deadline
) -> Overlap | None:
    """None leaves the solve to go on. It raises where w is 0 for all that can be measured."""
    beta, certificate = floats(assessment.feasible), assessment.certificate
    is_noise = is_rounding(model.data, form.space, beta, assessment.squared_norm)
    if certificate.optimal and assessment.dual_value < 0 and not is_noise:
        return None
    if overlap := _search_in_time(model, deadline):
        return overlap
    if certificate.precision == str(RATIONALS) and assessment.squared_norm == 0:
        return _overlap(model, form, beta, 1.0)
    if deadline.passed:
        if certificate.optimal:  # any other answer is refused by the caller, who attaches it
            raise out_of_time(deadline)
        return None
    if is_noise:
        raise margin_within_rounding("a larger nu or a smaller mu")
    _require_measurable(form, assessment)
    return None


def _require_measurable(form: Form, assessment: Assessment) -> None:
    """A kernel may part the hulls by less than its rounding. More bits would then take minutes."""
    if not (form.space.is_explicit or form.space.is_precise) and len(form.t) > _FEW_ROWS:
        size = np.abs(form.sums).sum() ** 2 * form.space.largest_product
        if assessment.certificate.relative_gap > 0.5 and assessment.squared_norm < ROUNDOFF * size:
            raise NotCertifiedError(
                "The optimum is w = 0 to within the rounding of the kernel: the convex hulls of "
                "the classes almost meet. Use a larger nu or a smaller mu, or a narrower kernel."
            )


def _search_in_time(model: Model, deadline: Deadline) -> Overlap | None:
    if deadline.passed:
        return None
    kernel, X = model.data.kernel, model.data.X
    size = entries(X).size
    if not (kernel.keeps_inputs or kernel.separates_distinct_points):
        size = X.shape[0] * min(kernel.dimension(X.shape[1]) or np.inf, X.shape[0])
    is_quick = size <= _QUICK_ENTRIES or deadline.seconds == np.inf
    search = partial(_search, model, deadline)
    try:
        return call_in_time(search, deadline, is_quick=is_quick)
    except NotCertifiedError:
        if not deadline.passed:
            raise
        return None


def _search(model: Model, deadline: Deadline) -> Overlap | None:
    found, best = None, 0.0
    for space, points in coordinates(model.data, deadline):
        form = model.form(space)
        for attempt, divisors in enumerate(_scalings(space)):
            beta = _farthest_weights(form, divisors, deadline)
            reach = 0.0 if beta is None else _reach(form, beta)
            if deadline.passed or (attempt == 0 and beta is not None and reach < 1 - _ROUNDING):
                return found
            if points is None:
                break
            if beta is None or (confirmed := balanced_weights(points, beta)) is None:
                continue
            if (confirmed_reach := _reach(form, confirmed)) >= max(1 - _ROUNDING, best):
                found, best = _overlap(model, form, confirmed, max(reach, 1.0)), confirmed_reach
                if confirmed_reach >= reach * (1 - 1e-6):  # or else the next may tell it better
                    return found
    return found


def _scalings(space: ExplicitFeatures) -> Iterator[tuple[Floats, Floats]]:
    """Divisors for the rows and the columns: by the largest entries, then by typical ones.

    With the first, the program's tolerance hides how the rows differ beside an outlier.
    """
    yield np.ones(space.matrix.shape[0]), column_maxima(space.magnitudes)
    if isinstance(space.matrix, np.ndarray):
        yield equilibrating_scales(space.matrix)


def _overlap(model: Model, form: Form, beta: Floats, reach: float) -> Overlap:
    first, point = floats(form.groups[0]), None
    weights = np.abs(beta) / (np.abs(beta) @ first)
    if has_explicit_features(model.data.kernel, model.data.X):
        point = (weights * first) @ model.data.kernel.checked_features(model.data.X)
    return Overlap(reach, weights, point)


def _farthest_weights(
    form: Form, divisors: tuple[Floats, Floats], deadline: Deadline
) -> Floats | None:
    """The β in the box with the largest sums for which Σ βⱼφⱼ seems to be 0."""
    rows, sizes = divisors
    points, sizes = form.space.matrix[:, np.flatnonzero(sizes)], sizes[sizes > 0]
    columns = sparse.diags_array(1 / sizes) @ sparse.csr_array(points.T)
    equations = sparse.vstack([columns, form.groups])
    totals = np.append(0 * sizes, -np.sign(form.sums))
    matrix = sparse.hstack([equations @ sparse.diags_array(1 / rows), totals[:, None]])
    scales = rows / (form.hi - form.lo).max()
    lo, hi = np.append(form.lo * scales, 0), np.append(form.hi * scales, np.inf)
    found = solve_linear_program(np.append(0 * form.t, 1), matrix, 0 * totals, (lo, hi), deadline)
    if found is None:
        return None
    values = np.clip(found.values, lo, hi)[:-1]
    return np.where(np.abs(values) > _DUST, values / scales, 0)


def _reach(form: Form, beta: Floats) -> float:
    """The multiple of its sums that β has, once it is scaled to just fit the box."""
    used = beta != 0
    if not used.any():
        return 0.0
    fullest = largest(beta[used] / (form.hi - form.lo)[used])
    return float(np.min(form.groups @ beta / form.sums)) / fullest

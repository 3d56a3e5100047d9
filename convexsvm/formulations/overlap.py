"""Whether reduced hulls share a point, in which case the optimum is w = 0.

With t = 0 the dual looks for the shortest Σ βⱼφⱼ in a box with given sums. A linear program finds
the largest multiple of those sums at which it can be 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Matrix, column_maxima
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.embedding import has_explicit_features
from convexsvm.duality.form import Form
from convexsvm.duality.instance import Instance
from convexsvm.duality.space import FeatureSpace, KernelSpace
from convexsvm.errors import NotCertifiedError
from convexsvm.kernels.gram import checked_gram, gram_factor
from convexsvm.limits import PRECISE_GRAM_ROWS
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.linear_program import solve_linear_program
from convexsvm.tiles.duplicates import first_equal_rows

_ROUNDING = 1e-12
_FEW_ROWS = 100


class Overlap(NamedTuple):
    """The hulls meet while the sums are at most `reach` times what they are.

    `weights` sum to 1 in each group, and give the shared `point`, if the features are explicit.
    """

    reach: float
    weights: Floats
    point: Floats | None


def find_overlap(instance: Instance, assessment: Assessment, deadline: Deadline) -> Overlap | None:
    """An answer that is certified with a w other than 0 shows at once that there is none."""
    if assessment.certificate.optimal and assessment.dual_value < 0:
        return None
    if deadline.passed or (points := _coordinates(instance)) is None:
        return None
    space = FeatureSpace(points, 0, centre=instance.intercept)
    form, sizes = instance.form(space), column_maxima(space.magnitudes)
    used, width = np.flatnonzero(sizes), float((form.hi - form.lo).max())
    columns = sparse.diags_array(1 / sizes[used]) @ sparse.csr_array(space.matrix[:, used].T)
    matrix = sparse.block_array([[columns, None], [form.groups, -np.sign(form.sums)[:, None]]])
    bounds = np.append(form.lo / width, 0), np.append(form.hi / width, np.inf)
    found = solve_linear_program(
        np.append(0 * form.t, 1), matrix, np.zeros(matrix.shape[0]), bounds, deadline
    )
    if found is None:
        return None
    beta, total = found.values[:-1], found.values[-1]
    reach = width * total / abs(form.sums[0])
    missed = columns @ beta
    if reach < 1 - _ROUNDING or (np.abs(missed) > _ROUNDING * total).any():
        return None
    weights, point = np.abs(beta) / total, None
    if has_explicit_features(instance.kernel, instance.X):
        point = (weights * form.groups[0]) @ instance.kernel.checked_features(instance.X)
    return Overlap(max(float(reach), 1.0), weights, point)


def require_measurable(form: Form, assessment: Assessment, deadline: Deadline) -> None:
    """A kernel may part the hulls by less than its rounding. More bits would then take minutes."""
    if deadline.passed:  # an answer that is not certified is refused by the caller
        if assessment.certificate.optimal and assessment.dual_value >= 0:
            raise NotCertifiedError(
                f"The time limit of {deadline.seconds:g} s ran out. Allow more time."
            )
        return
    if isinstance(form.space, KernelSpace) and len(form.t) > _FEW_ROWS:
        size = np.abs(form.sums).sum() ** 2 * form.space.largest_product
        if assessment.certificate.relative_gap > 0.5 and assessment.squared_norm < ROUNDOFF * size:
            raise NotCertifiedError(
                "The optimum is w = 0 to within the rounding of the kernel: the hulls all but "
                "meet. Use a larger nu or a smaller mu, or a narrower kernel."
            )


def _coordinates(instance: Instance) -> Matrix | None:
    """Points with the same linear dependences as the φ(xᵢ), if they can be had."""
    kernel, X = instance.kernel, instance.X
    if kernel.separates_distinct_points:
        firsts = first_equal_rows(X)
        return sparse.csr_array((np.ones(len(firsts)), (np.arange(len(firsts)), firsts)))
    if has_explicit_features(kernel, X):
        return kernel.checked_features(X)
    return gram_factor(checked_gram(kernel, X).matrix) if X.shape[0] <= PRECISE_GRAM_ROWS else None

"""Carathéodory's reduction: the same Σ uⱼψⱼ, from a u whose free points ψⱼ are independent.

While the free points are dependent, u moves along a dependence until one more entry meets a bound.
0 counts as a bound, so no entry changes sign and none that is 0 comes back. Many entries move as
one cluster, so that a round of a few steps removes a good share of them.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import qr, solve_triangular
from scipy.linalg.blas import dger

from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, squared_row_norms
from convexsvm.solvers.box import NEGLIGIBLE
from convexsvm.solvers.budget import Deadline

_DEPENDENT = 1e-13  # what is left of a unit vector once the others are taken from it
_ARRIVED = 1e-13  # the share of the way to a bound that rounding may leave
_SPARE_CLUSTERS = 16


def with_repeats_merged(firsts: Indices, u: Floats, lo: Floats, hi: Floats) -> Floats:
    """Among equal points, the first ones take all that their boxes allow, and the others get 0.

    Points are equal if they have the same number in `firsts`.
    """
    repeated = np.flatnonzero(np.bincount(firsts)[firsts] > 1)
    if not len(repeated):
        return u
    order = repeated[np.argsort(firsts[repeated], stable=True)]
    _, starts, counts = np.unique(firsts[order], return_index=True, return_counts=True)
    totals = np.add.reduceat(u[order], starts)
    rounding = _ARRIVED * np.add.reduceat(np.abs(u[order]), starts)
    u, left = u.copy(), totals.copy()
    u[order], active = 0, np.arange(len(starts))
    for place in range(counts.max()):
        active = active[(counts[active] > place) & (np.abs(left[active]) > rounding[active])]
        if not len(active):
            break
        terms = order[starts[active] + place]
        bounds = np.where(totals[active] > 0, hi[terms], lo[terms])
        is_full = np.abs(left[active]) >= np.abs(bounds) - rounding[active]
        u[terms] = np.where(is_full, bounds, left[active])
        left[active] -= u[terms]
    return u


def vertex(points: Matrix, u: Floats, lo: Floats, hi: Floats, deadline: Deadline) -> Floats | None:
    """A u in the box with the same `points.T @ u`, or None if the time runs out."""
    lo, hi = np.where(u > 0, 0, lo), np.where(u > 0, hi, 0)
    u, lengths, rank = u.copy(), np.sqrt(squared_row_norms(points)), points.shape[1]
    while len(free := np.flatnonzero((lo < u) & (u < hi))):
        is_lower = u[free] - lo[free] <= hi[free] - u[free]
        near, far = np.where(is_lower, [lo[free], hi[free]], [hi[free], lo[free]])
        # An entry is near + s·gap. Its s starts at 1, and is at the far bound when it is `reach`.
        gaps = u[free] - near
        reach = (far - near) / gaps
        order = np.argsort(reach, stable=True)  # so that those of a cluster arrive together
        count = min(len(free), 2 * rank + _SPARE_CLUSTERS)
        starts = np.arange(count + 1) * len(free) // count
        members = sparse.csr_array((gaps[order], free[order], starts), (count, len(u)))
        sizes = abs(members) @ lengths
        sizes[sizes == 0] = 1
        clusters = dense(members @ points) / sizes[:, None]
        by_cluster, rank = _reduced(clusters, sizes, reach[order[starts[:-1]]])
        if deadline.passed:
            return None
        shares = np.empty(len(free))
        shares[order] = np.repeat(by_cluster, np.diff(starts))
        moved = np.where(shares >= reach * (1 - _ARRIVED), far, near + shares * gaps)
        u[free] = np.where(shares <= _ARRIVED, near, np.where(shares == 1, u[free], moved))
        if count == len(free):
            break
    return u


def _reduced(points: Floats, sizes: Floats, reach: Floats) -> tuple[Floats, int]:
    """Shares s in [0, reach] with Σ sⱼ·sizeⱼ·pointⱼ as it is at s = 1, and the points' rank."""
    basis, outside, tableau = _tableau(points)
    x, caps = sizes.copy(), sizes * reach
    for position, entering in enumerate(outside):
        # Lowering the entering x by 1 raises those of the basis by its column.
        column = tableau[:, position].copy()
        room = np.where(column > 0, caps[basis] - x[basis], x[basis])
        steps = np.full(len(basis) + 1, np.inf)
        np.divide(room, np.abs(column), out=steps[1:], where=np.abs(column) > NEGLIGIBLE)
        steps[0] = x[entering]
        row = int(np.argmin(steps)) - 1
        x[basis] = np.clip(x[basis] + steps[row + 1] * column, 0, caps[basis])
        x[entering] -= steps[row + 1]
        if row < 0:
            continue
        x[basis[row]] = caps[basis[row]] if column[row] > 0 else 0
        basis[row], rest = entering, tableau[:, position + 1 :]
        if rest.size:
            pivot_row = rest[row] / column[row]
            dger(-1.0, column, pivot_row, a=rest, overwrite_a=True)
            rest[row] = pivot_row
    return x / sizes, len(basis)


def _tableau(points: Floats) -> tuple[Indices, Indices, Floats]:
    """A basis among the rows, the others, and for each of those a column of its coefficients."""
    if not points.any():
        return np.zeros(0, np.intp), np.arange(len(points)), np.zeros((0, len(points)))
    _, factor, order = qr(points.T, mode="raw", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(factor.diagonal()) > _DEPENDENT)
    tableau = solve_triangular(factor[:rank, :rank], factor[:rank, rank:], check_finite=False)
    return order[:rank], order[rank:], np.asfortranarray(tableau)

"""The penalty λ‖w‖₁ with piecewise linear losses, which is a linear program. Its dual is

    maximise  t·β   subject to  lo ≤ β ≤ hi,  Gβ = 0,  |Φᵀβ| ≤ λ,

where G has a row for each group. The multipliers of the last two are b and w. It has a column for
each term but a row only for each feature, which suits the dual simplex method.

Given a guess at w, only a working set of the terms near their kinks goes to the solver. The others
are held at their bounds, and join the set if they then violate their conditions.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import lstsq

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.form import Form, Point
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.numerics.arithmetic import COMPENSATED
from convexsvm.numerics.arrays import Floats, Mask, column_maxima, dense
from convexsvm.solvers.box import snapped
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.linear_program import solve_linear_program

_AT_KINK = 1e-10  # a residual that is taken as 0
_TIGHT = 1e-6  # the relative slack up to which a constraint |Φᵀβ| ≤ λ is active
_ZERO_WEIGHT = 1e-13  # for a column scaled to 1
_SAMPLING = 6  # a first guess at w comes from one term in this many
_MIN_SAMPLE = 2_000  # terms
_MIN_WORKING_SET = 100  # terms
_MAX_UNIT = 1e4  # of β in the program, relative to the β at which one term alone reaches λ
_REFINEMENTS = 3


def by_simplex(
    form: Form, start: Floats, budget: Budget, deadline: Deadline
) -> Iterator[tuple[Floats, Floats]]:
    """β and w at the optimal vertex: after each step of refinement, and then as HiGHS gave them."""
    terms = len(form.t)
    first_size = max(4 * int(np.count_nonzero(start)), _MIN_WORKING_SET) if start.any() else terms
    if terms > _SAMPLING * max(_MIN_SAMPLE, 4 * len(start)):
        first_size = terms // 16
        if not start.any():
            start = _from_a_sample(form, budget, deadline)
    vertex = _optimal_vertex(form, start, first_size, budget, deadline)
    if vertex is None:
        yield np.zeros(terms), start
        return
    point = vertex
    for _ in range(_REFINEMENTS):
        point = _refined(form, point)
        yield point.beta, point.w
    yield vertex.beta, vertex.w


def _from_a_sample(form: Form, budget: Budget, deadline: Deadline) -> Floats:
    """The optimal w for a random sample of the terms, with λ scaled to match."""
    terms = len(form.t)
    rows = np.random.default_rng(0).choice(terms, terms // _SAMPLING, replace=False)
    sample = replace(
        form.on_terms(rows),
        space=ExplicitFeatures(form.space.matrix[rows], 0, centre=False),
        l1=form.l1 / _SAMPLING,
    )
    zeros = np.zeros(form.space.matrix.shape[1])
    return next(by_simplex(sample, zeros, budget, deadline))[1] if sample.movable.any() else zeros


def _optimal_vertex(
    form: Form, start: Floats, first_size: int, budget: Budget, deadline: Deadline
) -> Point | None:
    """Grow the working set until no held term violates its condition. None if HiGHS fails.

    If the set is infeasible or leaves many violators, it is doubled, by the residuals `r` of the
    guess. If it leaves few, those are added with a few more, and the guess is updated.
    """
    features = form.space.matrix
    values = features @ start
    r = form.t - values - middles(intercept_intervals(form, values)) @ form.groups
    working, to_add = np.zeros(len(r), bool), first_size
    while True:
        working[np.argsort(np.where(working, np.inf, np.abs(r)))[:to_add]] = True
        to_add = size = int(np.count_nonzero(working))
        vertex = _solve(form, working & form.movable, np.where(r > 0, form.hi, form.lo), deadline)
        if vertex is None:
            if working.all() or deadline.passed:
                return None
            continue
        budget.spend(0)
        new_r = form.t - features @ vertex.w - vertex.b @ form.groups
        can_follow = form.room_toward(vertex.beta, new_r) > 0
        violators = ~working & (np.abs(new_r) > _AT_KINK) & can_follow
        if not violators.any():
            return vertex
        if np.count_nonzero(violators) <= size:
            r = np.where(working, r, new_r)
            working, to_add = working | violators, size // 4


def _solve(form: Form, working: Mask, held: Floats, deadline: Deadline) -> Point | None:
    """The optimal vertex with the terms outside the working set at `held`, if HiGHS finds one.

    The program's variables are the working terms and then Φᵀβ, all scaled to about 1.
    """
    features, rows = form.space.matrix, np.flatnonzero(working)
    beta, lo, hi = np.where(working, 0, held), form.lo[rows], form.hi[rows]
    sizes = column_maxima(form.space.magnitudes)
    used = np.flatnonzero(sizes)
    sizes = sizes[used]
    unit = min(float(np.median(hi - lo)), _MAX_UNIT * form.l1 / sizes.max(initial=1e-300))

    columns = sparse.diags_array(1 / sizes) @ sparse.csr_array(features[rows][:, used].T)
    matrix = sparse.block_array(
        [[columns, -sparse.eye_array(len(used))], [sparse.csr_array(form.groups[:, rows]), None]]
    )
    sides = -np.append((beta @ features)[used] / sizes, form.groups @ beta) / unit
    limits = form.l1 / sizes
    bounds = np.append(lo, -limits) / unit, np.append(hi, limits) / unit
    objective = np.append(form.t[rows], np.zeros(len(used)))
    found = solve_linear_program(objective, matrix, sides, bounds, deadline)
    if found is None:
        return None

    scaled_beta, correlations = np.split(found.values, [len(rows)])
    at_lower, at_upper = scaled_beta <= lo / unit, scaled_beta >= hi / unit
    beta[rows] = snapped(unit * scaled_beta, lo, hi, at_lower, at_upper)
    scaled_w, b = np.split(found.multipliers, [len(used)])
    is_tight = np.sign(scaled_w) * correlations * unit >= limits * (1 - _TIGHT)
    w = np.zeros(features.shape[1])
    w[used] = np.where(is_tight & (np.abs(scaled_w) > _ZERO_WEIGHT), scaled_w / sizes, 0)
    return Point(beta, w, b)


def _refined(form: Form, point: Point) -> Point:
    """One step of iterative refinement on the equations of the vertex.

    Those are f = t on the terms at their kinks, for w and b, and for β they are the sums and
    Φᵀβ = λ·sign w on the features in use.
    """
    beta, w, b = point
    space, used = form.space, np.flatnonzero(w)
    r = form.t - space.values(w).value - b @ form.groups
    free = form.room(beta) > 0
    rows = np.flatnonzero(free | ((np.abs(r) <= _AT_KINK) & form.movable))
    if not (len(rows) and len(used) + len(b)):
        return point
    matrix = np.hstack([dense(space.matrix[rows][:, used]), form.groups[:, rows].T])
    sizes = np.where(matrix.any(axis=0), np.abs(matrix).max(axis=0), 1)
    change = lstsq(matrix / sizes, r[rows])[0] / sizes
    w, beta = w.copy(), beta.copy()
    residuals = form.l1 * np.sign(w[used]) - space.combine(beta).value[used]
    residuals = np.append(residuals, -form.imbalance(beta, COMPENSATED).value)
    if free.any():
        beta[free] += lstsq((matrix[free[rows]] / sizes).T, residuals / sizes)[0]
    w[used] += change[: len(used)]
    return Point(np.clip(beta, form.lo, form.hi), w, b + change[len(used) :])

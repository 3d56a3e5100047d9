"""The penalty λ‖w‖₁ with piecewise linear losses: a linear program.

Its dual has a column for each term but a row only for each feature, which suits the dual simplex
method. Given a guess at w, the terms far from their kinks are held at their bounds, and checked.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import lstsq

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.form import Form
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.numerics.arithmetic import COMPENSATED
from convexsvm.numerics.arrays import Floats, Mask, column_maxima, dense
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.linear_program import solve_linear_program

_NOISE = 1e-10
_THINNING, _FEW_TERMS = 6, 2_000


def by_simplex(
    form: Form, start: Floats, budget: Budget, deadline: Deadline
) -> Iterator[tuple[Floats, Floats]]:
    """β and w at a vertex, with their last digits corrected and then as HiGHS gave them."""
    features, terms = form.space.matrix, len(form.t)
    count = max(4 * np.count_nonzero(start), 100) if start.any() else terms
    if terms > _THINNING * max(_FEW_TERMS, 4 * len(start)):
        start, count = start if start.any() else _from_a_sample(form, budget, deadline), terms // 16
    values = features @ start
    r = form.t - values - middles(intercept_intervals(form, values)) @ form.groups
    near = np.zeros(terms, bool)
    while True:
        near[np.argsort(np.where(near, np.inf, np.abs(r)))[:count]] = True
        found = _vertex(form, near & form.movable, np.where(r > 0, form.hi, form.lo), deadline)
        if found is None and (near.all() or deadline.passed):
            yield np.zeros(terms), start
            return
        count = int(np.count_nonzero(near))
        if found is not None:
            beta, w, b = found
            budget.spend(0)
            pull = form.t - features @ w - b @ form.groups
            wrong = ~near & (np.abs(pull) > _NOISE) & (form.room_toward(beta, pull) > 0)
            if not wrong.any():
                break
            if np.count_nonzero(wrong) <= count:
                near, count, r = near | wrong, count // 4, np.where(near, r, pull)
    point = beta, w, b
    for _ in range(3):
        point = _corrected(form, *point)
        yield point[:2]
    yield beta, w


def _from_a_sample(form: Form, budget: Budget, deadline: Deadline) -> Floats:
    terms = len(form.t)
    rows = np.random.default_rng(0).choice(terms, terms // _THINNING, replace=False)
    sample = dataclasses.replace(
        form.on_terms(rows),
        space=ExplicitFeatures(form.space.matrix[rows], 0, centre=False),
        l1=form.l1 / _THINNING,
    )
    zeros = np.zeros(form.space.matrix.shape[1])
    return next(by_simplex(sample, zeros, budget, deadline))[1] if sample.movable.any() else zeros


def _vertex(
    form: Form, near: Mask, held: Floats, deadline: Deadline
) -> tuple[Floats, Floats, Floats] | None:
    """β, w and b. The variables are the near terms, and Φᵀβ, both scaled to about 1."""
    beta, rows = np.where(near, 0, held), np.flatnonzero(near)
    sizes = column_maxima(form.space.magnitudes)
    used = np.flatnonzero(sizes)
    sizes, widths = sizes[used], (form.hi - form.lo)[rows]
    unit = min(float(np.median(widths)), 1e4 * form.l1 / sizes.max(initial=1e-300))
    columns = sparse.diags_array(1 / sizes) @ sparse.csr_array(form.space.matrix[rows][:, used].T)
    matrix = sparse.block_array(
        [[columns, -sparse.eye_array(len(used))], [sparse.csr_array(form.groups[:, rows]), None]]
    )
    sides = -np.append((beta @ form.space.matrix)[used] / sizes, form.groups @ beta) / unit
    ends = form.l1 / sizes
    bounds = np.append(form.lo[rows], -ends) / unit, np.append(form.hi[rows], ends) / unit
    found = solve_linear_program(np.append(form.t[rows], 0 * ends), matrix, sides, bounds, deadline)
    if found is None:
        return None
    values = found.values[: len(rows)]
    on_bounds = [values <= bounds[0][: len(rows)], values >= bounds[1][: len(rows)]]
    beta[rows] = np.select(on_bounds, [form.lo[rows], form.hi[rows]], unit * values)
    scaled, w = found.multipliers[: len(used)], np.zeros(form.space.matrix.shape[1])
    is_tight = np.sign(scaled) * found.values[len(rows) :] * unit >= ends * (1 - 1e-6)
    w[used] = np.where(is_tight & (np.abs(scaled) > 1e-13), scaled / sizes, 0)
    return beta, w, found.multipliers[len(used) :]


def _corrected(form: Form, beta: Floats, w: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """So that f = t on the terms at their kinks, and Φᵀβ = λ·sign w on the features in use."""
    space, used = form.space, np.flatnonzero(w)
    r = form.t - space.values(w).value - b @ form.groups
    free = form.room(beta) > 0
    rows = np.flatnonzero(free | ((np.abs(r) <= _NOISE) & form.movable))
    if not (len(rows) and len(used) + len(b)):
        return beta, w, b
    matrix = np.hstack([dense(space.matrix[rows][:, used]), form.groups[:, rows].T])
    sizes = np.abs(matrix).max(axis=0) + ~matrix.any(axis=0)
    change = lstsq(matrix / sizes, r[rows])[0] / sizes
    w, beta = w.copy(), beta.copy()
    misses = form.l1 * np.sign(w[used]) - space.combine(beta).value[used]
    misses = np.append(misses, -form.imbalance(beta, COMPENSATED).value)
    if free.any():
        beta[free] += lstsq((matrix[free[rows]] / sizes).T, misses / sizes)[0]
    w[used] += change[: len(used)]
    return np.clip(beta, form.lo, form.hi), w, b + change[len(used) :]

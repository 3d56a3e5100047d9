"""The table for the cubic kernel, and for a kernel matrix that the user has computed."""

from functools import partial

from comparisons import solve, svc_kinds
from data import clusters, sets, surface
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from squares import counts
from timing import heading, race, row

import convexsvm as cs

SETS = [(counts, 4_600, 57), (surface, 4_600, 57), (clusters, 4_600, 57), (clusters, 9_000, 20)]


def ratio(call, X, y, **settings):
    ours, *peers = race(
        call, *(partial(kind(**settings).fit, X, y) for kind in svc_kinds()), rounds=3
    )
    return min(peer.seconds for peer in peers) / ours.seconds


def solve_a_new_one(matrices, y):
    """A matrix is tested for convexity once, so a first solve needs one with new numbers."""
    return solve(matrices.pop(), y, kernel=cs.Precomputed())


def other_kernels(quick):
    yield heading("Data, standardised", "Cubic", "Precomputed, first", "Later", "By `replace`")
    for title, X, y in sets(SETS, quick):
        X, gamma = scale(X), 1 / X.shape[1]
        cubic = partial(solve, X, y, kernel=cs.Polynomial(3, gamma=gamma, coef0=1))
        K = rbf_kernel(X, gamma=gamma)
        first = partial(solve_a_new_one, [K * (1 + k / 1e6) for k in range(1, 4)], y)
        later = partial(solve, K, y, kernel=cs.Precomputed())
        problem = cs.SoftMargin(K, y, kernel=cs.Precomputed())
        calls = first, later, lambda problem=problem: problem.replace(C=1.0).solve()
        cubic(), later(), problem.solve()
        yield row(
            title,
            ratio(cubic, X, y, kernel="poly", gamma=gamma, coef0=1),
            *(ratio(call, K, y, kernel="precomputed") for call in calls),
        )

"""The tables that hold convexsvm against a peer. Each is a generator of lines of Markdown.

The solvers' constants were chosen on other data than these, except for a9a and w8a in `linear`, and
for those of conjugate gradients, which were chosen on sets of `radial` and `mostly_free`.
"""

import importlib.util
from functools import partial

import numpy as np
import plain
from data import blobs, clusters, grades, sets, surface, unscaled, words
from scipy import sparse
from sklearn.svm import SVC, LinearSVC
from timing import geometric_mean, heading, race, row

import convexsvm as cs
from convexsvm.features.training_set import TrainingSet

RADIAL = [
    (clusters, 3_000, 4),
    "abalone, over 9 rings",
    "white wine, scaled",
    (surface, 5_000, 784),
    (clusters, 6_000, 200),
    "pendigits, odd",
    (words, 8_000, 50_000),
    (surface, 12_000, 100),
    "a9a.t",
    (clusters, 25_000, 24),
    "w8a",
    (clusters, 50_000, 8),
]
MOSTLY_FREE = [(clusters, 12_000, 16), (grades, 12_000, 16), (grades, 50_000, 16)]
LINEAR = [
    "abalone, over 9 rings",
    "white wine, over 5",
    "white wine, scaled",
    "pendigits, odd",
    "pendigits, scaled",
    (surface, 10_000, 200),
    (clusters, 30_000, 30),
    (unscaled, 30_000, 30),
    (clusters, 200_000, 20),
    "a9a",
    "w8a",
    (words, 30_000, 50_000),
]


def svc_kinds():
    if importlib.util.find_spec("sklearnex") is None:
        return [SVC]
    from sklearnex.svm import SVC as IntelSVC

    return [SVC, IntelSVC]


def solve(X, y, C=1.0, kernel=None):
    return cs.SoftMargin(X, y, C, kernel=kernel).solve()


def gap(certificate):
    return f"{certificate.relative_gap:.0e}"


def answer_of(model, rows):
    alpha = np.zeros(rows)
    alpha[model.support_] = np.abs(sparse.csr_array(model.dual_coef_).toarray()[0])
    return {"alpha": alpha, "b": model.intercept_[0]}


def floor(problem, solution):
    """The seconds for one float64 pass over the distinct rows and support vectors."""
    data = TrainingSet(problem.kernel, problem.X, problem.X, centre=True)
    spaces = [data.large_features() for _ in range(3)]
    return race(lambda: spaces.pop().values(problem.y * solution.alpha), rounds=3)[0].seconds


def against_svcs(X, y, C, kernel, kinds):
    """Our timed solve, each peer's seconds over ours, and the gap of the fastest peer."""
    models = [kind(C=C, gamma=kernel.gamma, cache_size=2000) for kind in kinds]
    ours, *peers = race(partial(solve, X, y, C, kernel), *(partial(m.fit, X, y) for m in models))
    best = min(peers, key=lambda peer: peer.seconds)
    theirs = cs.SoftMargin(X, y, C, kernel=kernel).verify(**answer_of(best.result, len(y)))
    return ours, [peer.seconds / ours.seconds for peer in peers], gap(theirs)


def radial(quick):
    yield heading("Data", "C", "Seconds", "× floor", "Our gap", "`SVC`", "intelex", "Peer's gap")
    ratios = []
    for title, X, y in sets(RADIAL, quick):
        kernel = cs.SoftMargin(X, y, kernel=cs.RBF()).kernel
        for C in (1, 100):
            problem = cs.SoftMargin(X, y, C, kernel=kernel)
            problem.solve()
            is_too_slow = title.startswith("w8a") and C == 100  # intelex may take many minutes
            kinds = svc_kinds()[:1] if is_too_slow else svc_kinds()
            ours, each, theirs = against_svcs(X, y, C, kernel, kinds)
            ratios.append(min(each))
            floors = ours.seconds / floor(problem, ours.result)
            cells = (
                ours.seconds,
                floors,
                gap(ours.result.certificate),
                *[*each, "not run"][:2],
            )
            yield row(title, str(C), *cells, theirs)
    mean, least = geometric_mean(ratios), min(ratios)
    yield f"\nOver the faster peer: {mean:.1f} in geometric mean, and {least:.1f} at the least."


def mostly_free(quick):
    """At γ = 1 and C = 10. Past 20,000 rows `SVC` is slow, and is left out if intelex is there."""
    yield heading("Data", "Free", "Seconds", "Our gap", "Faster peer", "Its gap")
    for number, (title, X, y) in enumerate(sets(MOSTLY_FREE, quick)):
        if number == 0:
            solve(X, y, 10, cs.RBF(1))
        kinds = svc_kinds()[-1:] if len(y) > 20_000 else svc_kinds()
        ours, each, theirs = against_svcs(X, y, 10, cs.RBF(1), kinds)
        free = len(ours.result.support) - len(ours.result.at_bound)
        yield row(title, f"{free:,}", ours.seconds, gap(ours.result.certificate), min(each), theirs)


def using(quick):
    yield heading("Data", "`verify`", "`audit`", "`predict`")
    ratios = []
    for title, X, y in sets([(clusters, 1_000, 10), *RADIAL[:9]], quick):
        problem = cs.SoftMargin(X, y, kernel=cs.RBF())
        solution = problem.solve()
        models = [
            kind(gamma=problem.kernel.gamma, cache_size=2000).fit(X, y) for kind in svc_kinds()
        ]
        verify, audit, predict, values, *peers = race(
            partial(problem.verify, solution.alpha, solution.b),
            partial(cs.audit, models[0], X, y),
            partial(solution.predict, X),
            partial(models[0].decision_function, X),
            *(partial(model.predict, X) for model in models),
        )
        fastest = min(peer.seconds for peer in peers)
        ratios.append(
            [
                values.seconds / verify.seconds,
                values.seconds / audit.seconds,
                fastest / predict.seconds,
            ]
        )
        yield row(title, *ratios[-1])
    yield row("Geometric mean", *map(geometric_mean, zip(*ratios, strict=True)))


def linear(quick):
    yield heading("Data", "Seconds", "Our gap", "`LinearSVC`", "Its gap", "Plain CVXPY", "Its gap")
    ratios = []
    for title, X, y in sets(LINEAR, quick):
        solve(X, y)
        calls = [partial(solve, X, y), partial(LinearSVC(loss="hinge", random_state=0).fit, X, y)]
        ours, peer, *stated = race(
            *calls, *[partial(plain.primal, X, y)] * (not sparse.issparse(X))
        )
        cells = [peer.seconds / ours.seconds, gap(cs.audit(peer.result, X, y)), "", ""]
        for each in stated:
            cells[2:] = each.seconds / ours.seconds, gap(cs.SoftMargin(X, y).verify(**each.result))
            ratios.append(cells[::2])
        yield row(title, ours.seconds, gap(ours.result.certificate), *cells)
    means = list(map(geometric_mean, zip(*ratios, strict=True)))
    yield row("Geometric mean, dense", "", "", means[0], "", means[1], "")


def stated(X, y, kernel):
    problem = cs.SoftMargin(X, y, kernel=kernel)
    return (problem.dual() if kernel else problem.primal()).solve("CLARABEL")


def fit(X, t):
    return cs.LeastSquares(X, t).solve()


def lstsq(X, t):
    *w, b = np.linalg.lstsq(np.column_stack([X, np.ones(len(t))]), t)[0]
    return {"w": w, "b": b}


def others(quick):
    yield heading("Our call", "Seconds", "Our gap", "Peer", "Ratio", "Its gap")
    rbf, tight = cs.RBF("auto"), "plain CVXPY, as tight"
    work = [
        (
            "RBF",
            [(100, 10), (500, 10), (2_000, 10)],
            partial(solve, kernel=rbf),
            "plain CVXPY",
            plain.rbf_dual,
            rbf,
        ),
        (
            "RBF dual on Clarabel",
            [(500, 10), (2_000, 10)],
            partial(stated, kernel=rbf),
            tight,
            partial(plain.rbf_dual, **plain.TIGHT),
            rbf,
        ),
        (
            "Linear primal on Clarabel",
            [(500, 10), (500, 50), (2_000, 10), (20_000, 10)],
            partial(stated, kernel=None),
            tight,
            partial(plain.primal, **plain.TIGHT),
            None,
        ),
        (
            "Least squares",
            [(100, 10), (20_000, 20), (200_000, 10), (1_000_000, 50)],
            fit,
            "`lstsq`",
            lstsq,
            None,
        ),
    ]
    for name, sizes, call, peer_name, peer, kernel in work:
        for n, d in [(60, 3)] if quick else sizes:
            X, y = blobs(n, d)
            call(X, y)
            ours, theirs = race(partial(call, X, y), partial(peer, X, y))
            problem = cs.LeastSquares(X, y) if call is fit else cs.SoftMargin(X, y, kernel=kernel)
            gaps = gap(ours.result.certificate), gap(problem.verify(**theirs.result))
            ratio = theirs.seconds / ours.seconds
            yield row(f"{name}, {n:,} x {d}", ours.seconds, gaps[0], peer_name, ratio, gaps[1])

"""Time a certified solve beside its peers, and print the table of docs/performance.md."""

import argparse
import time
from functools import partial

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import convexsvm as cs


def blobs(n, d):
    random = np.random.default_rng(n + d)
    y = random.choice([-1.0, 1.0], n)
    return random.normal(size=(n, d)) + y[:, None] / np.sqrt(d), y


def plain_primal(X, y):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    objective = cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi))
    cp.Problem(objective, [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0]).solve("CLARABEL")


def plain_dual(X, y):
    alpha, Q = cp.Variable(len(y)), rbf_kernel(X) * np.outer(y, y)
    objective = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2)
    cp.Problem(objective, [alpha >= 0, alpha <= 1, y @ alpha == 0]).solve("CLARABEL")


def plain_least_squares(X, t):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cp.Problem(cp.Minimize(cp.sum_squares(X @ w + b - t))).solve("CLARABEL")


# The sizes, then ours, the same problem in plain CVXPY, and a specialised peer.
WORK = {
    "Linear SVM": (
        [(100, 10), (2_000, 10), (20_000, 10)],
        lambda X, y: cs.SoftMargin(X, y).solve(),
        plain_primal,
        lambda X, y: SVC(kernel="linear").fit(X, y),
    ),
    "RBF SVM": (
        [(100, 10), (500, 10), (2_000, 10)],
        lambda X, y: cs.SoftMargin(X, y, kernel=cs.RBF("auto")).solve(),
        plain_dual,
        lambda X, y: SVC(gamma="auto").fit(X, y),
    ),
    "Least squares": (
        [(100, 10), (20_000, 20), (200_000, 10), (1_000_000, 10)],
        lambda X, t: cs.LeastSquares(X, t).solve(),
        plain_least_squares,
        lambda X, t: np.linalg.lstsq(np.column_stack([X, np.ones(len(t))]), t),
    ),
}


def seconds(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the smallest sizes, once")
    quick = parser.parse_args().quick
    print("| Problem | Size | Seconds | ÷ plain CVXPY | ÷ specialised peer | Certified gap |")
    print("|---|---|--:|--:|--:|--:|")
    for name, (sizes, *contestants) in WORK.items():
        for n, d in sizes[:1] if quick else sizes:
            data = blobs(n, d)
            gap = contestants[0](*data).certificate.relative_gap  # and a warm-up
            ours, plain, peer = (seconds(partial(c, *data), 1 if quick else 3) for c in contestants)
            figures = f"{ours:.2g} | {ours / plain:.2f} | {ours / peer:.1f} | {gap:.0e}"
            print(f"| {name} | {n:,} x {d} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

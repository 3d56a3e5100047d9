"""Time proofs, exact solutions and higher precision, beside a plain solve."""

import argparse

import numpy as np
from data import blobs
from sklearn.datasets import load_breast_cancer
from timing import race

import convexsvm as cs


def rows(n):
    """What is timed, its call, and what it is held against."""
    X, y = blobs(n, 10)
    radial = cs.SoftMargin(X, y, kernel=cs.RBF())
    answer = radial.solve().unrounded
    proof = f"`verify(rigorous=True)`, RBF, {n:,} x 10"
    yield proof, lambda: radial.verify(**answer, rigorous=True), "`solve`", radial.solve

    linear = cs.SoftMargin(np.round(X, 6), y)
    yield f"`solve_exact`, linear, {n:,} x 10", linear.solve_exact, "`solve`", linear.solve

    X, y = (part[:n] for part in load_breast_cancer(return_X_y=True))
    cubic = cs.SoftMargin(X, y, kernel=cs.Polynomial(3))
    scaled = cubic.replace(X=(X - X.mean(axis=0)) / X.std(axis=0))
    name = f"cubic, unscaled breast cancer, {len(y)} x 30"
    yield f"`solve` in balls, {name}", cubic.solve, "the same, standardised", scaled.solve
    precise, plain = cubic.solve(), scaled.solve()
    yield (
        "Its `predict` on those rows",
        lambda: precise.predict(X),
        "the same, standardised",
        lambda: plain.predict(scaled.X),
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="small sizes, once")
quick = parser.parse_args().quick
print("| Call | Seconds | Held against | Ratio |\n|---|--:|---|--:|")
for name, call, peer_name, peer in rows(60 if quick else 1000):
    ours, theirs = (each.seconds for each in race(call, peer, rounds=1 if quick else 3))
    print(f"| {name} | {ours:.2g} | {peer_name} | {ours / theirs:.1f} |", flush=True)

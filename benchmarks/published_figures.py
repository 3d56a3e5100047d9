"""Do the figures published for three public data sets come out?

The data are not shipped. Set CONVEXSVM_REFERENCE_DATA as docs/contributing.md describes.
"""

import os
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

import convexsvm as cs


def compare(name, computed, published, tolerance=0.0):
    print(f"  {name:42}{computed:16.9g}{published:16.9g}")
    assert abs(computed - published) <= tolerance


def heart_scale(folder):
    print("heart_scale, RBF, γ = 1/13, C = 1 (LIBSVM, which stops at a tolerance of 1e-3)")
    X, y = load_svmlight_file(folder / "libsvm/heart_scale")
    solution = cs.SoftMargin(X, y, kernel=cs.RBF(1 / 13)).solve()
    compare("objective", solution.objective, 100.877286, 1e-5)
    compare("−b", -solution.b, 0.424632, 1e-3)
    compare("support vectors", len(solution.support), 132)
    compare("at the bound", len(solution.at_bound), 107)


def esl_mixture(folder):
    print("The mixture of The Elements of Statistical Learning")
    table = np.loadtxt(folder / "books/esl_mixture.csv", delimiter=",", skiprows=1)
    X, y = table[:, :2], table[:, 2]
    print("  (At C = 0.01 the certified answer has 168 support points, two short of 85%.)")
    for C, percent, leeway, error in ((10_000, 62, 0, 0.270), (0.01, 85, 1, 0.260)):
        solution = cs.SoftMargin(X, y, C).solve()
        compare(f"linear, C = {C}: % support points", len(solution.support) / 2, percent, leeway)
        compare(f"linear, C = {C}: training error", np.mean(solution.predict(X) != y), error)
    solution = cs.SoftMargin(X, y, kernel=cs.RBF(1)).solve()
    compare("RBF, γ = 1, C = 1: training error", np.mean(solution.predict(X) != y), 0.160)


def prml_table(folder):
    print("Table 1.1 of Pattern Recognition and Machine Learning")
    _, t = np.loadtxt(folder / "books/prml_curvefitting.txt")
    ninth = [0.35, 232.37, -5321.83, 48568.31, -231639.30]
    ninth += [640042.26, -1061800.52, 1042400.18, -557682.99, 125201.43]
    for published in ([0.19], [0.82, -1.27], [0.31, 7.99, -25.43, 17.37], ninth):
        degree = len(published) - 1
        fit = cs.LeastSquares(np.arange(10) / 9, t, basis=cs.PolynomialBasis(degree)).solve()
        for k, (ours, theirs) in enumerate(zip([fit.b, *fit.w], published, strict=True)):
            compare(f"M = {degree}: w{k}", ours, theirs, 0.005 + 1e-6 * abs(theirs))


if data := os.environ.get("CONVEXSVM_REFERENCE_DATA"):
    print(f"{'':44}{'computed':>16}{'published':>16}")
    for figures in (heart_scale, esl_mixture, prml_table):
        figures(Path(data))
else:
    print(__doc__)

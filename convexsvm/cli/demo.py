"""Solve a few worked examples, and show each figure beside its analytic value."""

import argparse
from collections.abc import Iterator
from math import exp, hypot, isclose
from typing import NamedTuple

import numpy as np

import convexsvm as cs
from convexsvm import analytic


class _Figure(NamedTuple):
    """A number that the library computed, and the same by a formula."""

    name: str
    computed: float
    analytic: float

    @property
    def agrees(self) -> bool:
        return isclose(self.computed, self.analytic, rel_tol=1e-8)


def configure(parser: argparse.ArgumentParser) -> None:
    """The demo has no options."""


def run(options: argparse.Namespace) -> int:
    print(f"{'':52}{'computed':>14}{'analytic':>14}")
    agreed = True
    for example in (_heights, _mice, _dosages, _kernels):
        print(example.__doc__)  # its heading
        for figure in example():
            verdict = "ok" if figure.agrees else "DIFFERS"
            print(f"  {figure.name:50}{figure.computed:14.8g}{figure.analytic:14.8g}  {verdict}")
            agreed = agreed and figure.agrees
    _breast_cancer()
    return 0 if agreed else 1


def _heights() -> Iterator[_Figure]:
    """Height against age, by least squares"""
    four, fourteen = (cs.GaussianBasis.evenly_spaced(5, 30, count) for count in (4, 14))
    for span, name, basis in (
        (25, "4 Gaussians", four),
        (25, "a line", None),
        (24, "4 Gaussians", four),
        (24, "a line", None),
        (24, "14 Gaussians", fourteen),
    ):
        random = np.random.RandomState(1)
        age = 5 + span * random.rand(16)
        height = 170 - 108 * np.exp(-0.2 * age) + 4 * random.randn(16)
        fit = cs.LeastSquares(age, height, basis=basis).solve()
        exact = analytic.least_squares(age, height, basis=basis)
        yield _Figure(f"ages 5 to {5 + span}, {name}: RMSE", fit.rmse, exact.rmse or 0)
        if basis is four and span == 25 and exact.w is not None and isinstance(exact.b, float):
            names = (f"  w{index + 1}" for index in range(4))
            yield from map(_Figure, names, fit.w, exact.w)
            yield _Figure("  b", fit.b, exact.b)


def _mice() -> Iterator[_Figure]:
    """Mouse weights: the threshold between lean and obese"""
    grams, obese = [14, 16, 17, 19, 20, 30, 31, 33, 35, 36], [False] * 5 + [True] * 5
    stray = [*grams, 29], [*obese, False]
    for name, problem, reference in (
        ("hard margin: the midpoint", cs.HardMargin(grams, obese), (grams, obese)),
        ("hard margin, dragged by a lean mouse of 29 g", cs.HardMargin(*stray), stray),
        # With the outlier capped, 20 and 31 hold the margin.
        ("soft margin, which lets that mouse go", cs.SoftMargin(*stray, 0.05), ([20, 31], [0, 1])),
    ):
        at_zero, at_one = problem.solve().decision_function([0, 1])
        exact = analytic.midpoint_threshold(*reference).threshold
        yield _Figure(name, at_zero / (at_zero - at_one), exact or 0)


def _dosages() -> Iterator[_Figure]:
    """Drug dosage 1, 2, 3, effective only in the middle"""
    dose, effective = np.array([1.0, 2.0, 3.0]), [False, True, False]
    shared = np.nan
    try:
        cs.HardMargin(dose, effective).solve()
    except cs.NotSeparableError as error:
        shared = error.weights[[0, 2]] @ dose[[0, 2]]
    yield _Figure("no threshold: a point in both hulls", shared, (1 + 3) / 2)

    # All three points are on the margin, so f = −2x² + 8x − 7 and ½‖w‖² = ½(8² + 2²).
    lifted = cs.HardMargin(np.column_stack([dose, dose**2]), effective).solve()
    yield _Figure("lifted to (x, x²): objective", lifted.objective, (8**2 + 2**2) / 2)
    quadratic = cs.HardMargin(dose, effective, kernel=cs.Polynomial(2, coef0=0.5)).solve()
    yield _Figure("kernel (ab + ½)²: objective", quadratic.objective, (8**2 + 2**2) / 2)
    # By symmetry the hulls are nearest between φ(2) and the mean of φ(1) and φ(3).
    radial = cs.HardMargin(dose, effective, kernel=cs.RBF(1)).solve()
    squared_distance = 1 - 2 * exp(-1) + (1 + exp(-4)) / 2
    yield _Figure("RBF kernel: objective", radial.objective, 2 / squared_distance)


def _kernels() -> Iterator[_Figure]:
    """Kernels"""
    quadratic = cs.Polynomial(2, coef0=0.5)
    nine, fourteen = quadratic.features([9, 14])
    names = ", ".join(quadratic.feature_names(["a"]))
    yield _Figure(f"(9·14 + ½)² from the features ({names})", nine @ fourteen, (9 * 14 + 0.5) ** 2)
    distance = quadratic.distance(9, 14)
    yield _Figure("their distance in feature space", distance, hypot(14 - 9, 14**2 - 9**2))
    for gamma in (1, 2):
        yield _Figure(f"RBF(2.5, 4) at γ = {gamma}", cs.RBF(gamma)(2.5, 4), exp(-gamma * 1.5**2))
    left, right = cs.RBF(0.5).features([2.5, 4], order=40)
    yield _Figure("RBF(2.5, 4) at γ = ½, from 41 Taylor features", left @ right, exp(-(1.5**2) / 2))


def _breast_cancer() -> None:
    from sklearn.datasets import load_breast_cancer  # slow to import

    data = load_breast_cancer()
    X = (data.data - data.data.mean(axis=0)) / data.data.std(axis=0)
    problem = cs.SoftMargin(X, data.target_names[data.target], C=1, kernel=cs.RBF())
    print("\nThe Wisconsin breast cancer data (UCI, bundled with scikit-learn), standardised\n")
    # Left to itself, a solve of this many rows would first compile its solver.
    print(problem.dual(), problem.solve("CLARABEL"), sep="\n\n")

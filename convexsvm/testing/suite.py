"""Generated problems to compare solvers on."""

from collections.abc import Callable

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.features.kernels.radial import RBF
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.formulations.l1_svm import L1SVM
from convexsvm.formulations.lasso import Lasso
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.formulations.nu_svm import NuSVM
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.model.problem import AnyProblem
from convexsvm.numerics.arrays import Floats

Problems = dict[str, AnyProblem]


def _classes(rows: int, distance: float = 2.0) -> tuple[Floats, Floats]:
    """Two normal clouds in five dimensions."""
    y = np.resize([-1.0, 1.0], rows)
    return np.random.default_rng(rows).normal(size=(rows, 5)) + y[:, None] * distance / 20**0.5, y


def _easy() -> Problems:
    X, y = _classes(100)
    t = np.sin(X[:, 0]) + X[:, 1] + 0.1 * np.cos(np.arange(100))
    return {
        **{f"linear, {n} rows": SoftMargin(*_classes(n)) for n in (30, 100, 300, 1000)},
        **{f"RBF, {n} rows": SoftMargin(*_classes(n), kernel=RBF()) for n in (30, 100, 300, 1000)},
        "no intercept": SoftMargin(X, y, intercept=False),
        "ν-SVM": NuSVM(X, y, kernel=RBF()),
        "ε-SVR": EpsilonSVR(X, t, kernel=RBF()),
        "L1 SVM": L1SVM(X, y),
        "lasso": Lasso(X, t, 10),
    }


def _hard() -> Problems:
    X, y = _classes(100)
    thin = np.column_stack([y * (1e-4 + np.abs(X[:, 0] * X[:, 1] ** 4)), X[:, 1:]])
    return {
        "C = 1e-4": SoftMargin(X, y, 1e-4, kernel=RBF()),
        "C = 1e6": SoftMargin(X, y, 1e6),
        "unequal scales": SoftMargin(X * np.logspace(-2, 4, 5), y),
        "timestamps": SoftMargin(X + np.array([1.7e9, 0, 0, 0, 0]), y),
        "repeated rows": SoftMargin(np.round(X[:, :2]), y, 100, kernel=RBF(1)),
        "wide RBF": SoftMargin(X, y, 1e5, kernel=RBF(1e-4)),
        "degree 5": SoftMargin(X + 2, y, kernel=Polynomial(5)),
        "thin hard margin": HardMargin(thin, y),
        "no hard margin": HardMargin(X, y),
    }


def _least_squares() -> Problems:
    """The design's singular values fall evenly in logarithm, from 1 to 1/condition."""
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(rows, 12)))[0] for rows in (100, 12))
    t = left @ random.normal(size=12) + 0.01 * random.normal(size=100)
    return {
        f"condition 1e{power}": LeastSquares(
            left * np.logspace(0, -power, 12) @ right, t, intercept=False
        )
        for power in (2, 4, 6, 8, 10, 12)
    }


SUITES: dict[str, Callable[[], Problems]] = {
    "easy": _easy,
    "hard": _hard,
    "least-squares": _least_squares,
}


def suite(*parts: str) -> Problems:
    """Generated problems on which to `compare` solvers.

    Parameters
    ----------
    *parts : {"easy", "hard", "least-squares"}
        The parts of the suite to give. With none named, all of them.

    Returns
    -------
    dict from str to Problem
        The problems by name.

    Examples
    --------
    >>> list(cs.testing.suite("least-squares"))[:2]
    ['condition 1e2', 'condition 1e4']
    """
    if unknown := [part for part in parts if part not in SUITES]:
        raise InputError(f"The suite has no part {unknown[0]!r}. It has {', '.join(SUITES)}.")
    return {name: each for part in parts or SUITES for name, each in SUITES[part]().items()}

"""Small problems of the kinds that solvers get wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.features.kernels.dot_product import Polynomial
from convexsvm.features.kernels.radial import RBF
from convexsvm.features.kernels.supplied import KernelLike
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.numerics.validation import as_flag

NOT_SEPARABLE = "not separable"


class Case(NamedTuple):
    """One of the problems that `check_solver` tries.

    Attributes
    ----------
    kind : str
        The difficulty that it shows, such as "thin margin".
    name : str
        What tells it from the others of its kind.
    problem : SoftMargin
        For a hard margin its C is infinite.

    Examples
    --------
    >>> case = cs.testing.cases()[0]
    >>> case.kind, case.name, case.problem.C
    ('hard margin', 'two points', inf)
    """

    kind: str
    name: str
    problem: SoftMargin


def cases(*, intercept: bool = True) -> list[Case]:
    """Small soft-margin and hard-margin problems, of the kinds that solvers get wrong.

    Parameters
    ----------
    intercept : bool, default=True
        If False, the problems have no b, and so their duals have no constraint Σ αᵢyᵢ = 0.

    Returns
    -------
    list of Case
        From the easiest kind to the hardest.

    Examples
    --------
    >>> [case.name for case in cs.testing.cases() if case.kind == "extreme C"]
    ['C = 1e-6', 'C = 1e5']
    """
    y = np.tile([-1, 1], 15)
    noise = np.random.default_rng(0).normal(size=(30, 2))
    mixed, apart = noise + 0.7 * y[:, None], noise + 3 * y[:, None]
    corners, xor = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
    thin = np.column_stack([y * (1e-3 + np.arange(30) // 10), noise[:, 1]])
    rare = np.append(np.full(29, -1), 1)

    def hard(X: ArrayLike, labels: ArrayLike, kernel: KernelLike = None) -> SoftMargin:
        return SoftMargin(X, labels, np.inf, kernel=kernel)

    kinds = {
        "hard margin": {
            "two points": hard([-1, 1], [-1, 1]),
            "three points": hard([[3, 3], [4, 3], [1, 1]], [1, 1, -1]),
            "two clouds": hard(apart, y),
        },
        "soft margin": {
            "two points": SoftMargin([0, 2], [-1, 1], 10),
            "two clouds, C = 1": SoftMargin(mixed, y, 1),
            "two clouds, C = 10": SoftMargin(mixed + 1, y, 10),
        },
        "kernels": {
            "XOR, quadratic": SoftMargin(corners, xor, 1, kernel=Polynomial(2)),
            "a band, quadratic": SoftMargin(
                [1, 2, 3], [-1, 1, -1], 100, kernel=Polynomial(2, 1, 0.5)
            ),
            "two clouds, RBF": SoftMargin(mixed, y, 2, kernel=RBF(0.5)),
            "an identity Gram matrix": SoftMargin(np.arange(5), y[:5], 5, kernel=RBF(1e3)),
        },
        "no free support vector": {
            "b is an interval": SoftMargin([1, 3], [-1, 1], 0.25),
            "unbalanced classes": SoftMargin(np.arange(5), [-1, -1, -1, 1, 1], 0.01),
            "two clouds, C = 0.005": SoftMargin(mixed + 3, y, 0.005),
        },
        "α is not unique": {
            "a square": SoftMargin(corners, [-1, -1, 1, 1], 10),
            "points on a line": SoftMargin(np.outer(mixed[:, 0], [1, 2, -1]), y, 1),
        },
        "w = 0": {
            "XOR, linear": SoftMargin(corners, xor, 1),
            "one point inside the other class": SoftMargin([*noise[:29], [0, 0]], rare, 10),
        },
        "repeated points": {
            "each point twice": SoftMargin(np.vstack([mixed, mixed]), np.tile(y, 2), 1),
            "some points with both labels": SoftMargin(
                np.vstack([mixed, mixed[:4]]), np.append(y, -y[:4]), 1, kernel=RBF(0.5)
            ),
        },
        "weights": {
            "a weight for each class": SoftMargin(
                [0, 11, 10], [-1, -1, 1], 100, class_weight={-1: 0.5}
            ),
            "some weights are 0": SoftMargin(mixed, y, 1, sample_weight=np.tile([0, 1, 3], 10)),
        },
        "extreme C": {
            "C = 1e-6": SoftMargin(mixed[1:], y[1:], 1e-6),
            "C = 1e5": SoftMargin(mixed, y, 1e5),
        },
        "thin margin": {"a margin of 1e-3": hard(thin, y)},
        "badly scaled": {
            "features of size 1e-4": hard(apart * 1e-4, y),
            "features of size 1 and 300": SoftMargin(mixed * [1, 300], y, 1),
            "years as a feature": SoftMargin(mixed + np.array([2000, 0]), y, 1),
            "timestamps, RBF": SoftMargin(mixed + np.array([1.7e9, 0]), y, 1, kernel=RBF(0.5)),
        },
        NOT_SEPARABLE: {
            "XOR, linear": hard(corners, xor),
            "a point with both labels": hard([0, 1, 1], [-1, -1, 1], kernel=RBF(1)),
        },
    }
    if not as_flag(intercept, "intercept"):
        # These three points need b to be separated, and without b there is no interval of it.
        kinds["hard margin"]["three points"] = hard([[3, 3], [4, 3], [-1, 1]], [1, 1, -1])
        bounded = kinds["no free support vector"]
        bounded["two points"] = bounded.pop("b is an interval")
        for problems in kinds.values():
            problems |= {name: each.replace(intercept=False) for name, each in problems.items()}
    return [Case(kind, *entry) for kind, problems in kinds.items() for entry in problems.items()]

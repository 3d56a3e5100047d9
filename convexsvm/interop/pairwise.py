"""LIBSVM's layout of a classifier, which scikit-learn's SVC shares: one SVM for each pair."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.advice import Argument, Message, Rows
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.features.kernels.radial import RBF
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.nu_svm import NuSVM
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.model.problem import Problem
from convexsvm.numerics.arrays import Floats, Indices, Matrix
from convexsvm.numerics.validation import require_one_per_row


class Part(NamedTuple):
    """One problem that a model solves, on these `rows` of X, and its answer in our conventions."""

    key: Hashable  # the pair of classes, the class or the target's number, if there are several
    problem: Problem[Any, Any]
    answer: dict[str, Any]  # the arguments for `verify`
    rows: Indices | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class PairwiseModel:
    """The support vectors come class by class, `counts` of each.

    For the classes i < j, f > 0 is a vote for i, and f = Σ coefficient·k − rho. The coefficients of
    class i are in row j − 1, and those of class j in row i.
    """

    classes: NDArray[Any]
    counts: Indices
    coefficients: Floats
    rho: Floats
    kernel: Kernel

    @property
    def vector_classes(self) -> Indices:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def class_pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.counts)), 2))

    def signed_coefficients(self) -> Floats:
        """A row for each support vector, and a column for each of the `class_pairs`."""
        owners = self.vector_classes
        columns = [
            np.select([owners == i, owners == j], [self.coefficients[j - 1], self.coefficients[i]])
            for i, j in self.class_pairs
        ]
        return np.column_stack(columns)

    def pair_alphas(
        self, row_classes: Indices, support: Indices
    ) -> Iterator[tuple[Indices, Floats, float]]:
        """Each pair's rows, α and b. `support` is the row of X for each support vector."""
        labels, columns = self.classes.tolist(), self.signed_coefficients().T
        for (i, j), column, rho in zip(self.class_pairs, columns, self.rho, strict=True):
            rows = np.flatnonzero((row_classes == i) | (row_classes == j))
            signed = np.bincount(support, column, len(row_classes)).astype(float)
            alpha = (signed * np.where(row_classes == i, 1, -1))[rows]
            yield rows, alpha, -rho if labels[i] > labels[j] else rho

    def parts(
        self, X: Matrix, row_classes: Indices, support: Indices, weights: Floats, **parameter: float
    ) -> Iterator[Part]:
        """The `parameter` is C, or nu."""
        for rows, alpha, b in self.pair_alphas(row_classes, support):
            problem = (NuSVM if "nu" in parameter else SoftMargin)(
                X[rows][:, rows] if isinstance(self.kernel, Precomputed) else X[rows],
                self.classes[row_classes[rows]],
                *parameter.values(),
                kernel=self.kernel,
                sample_weight=weights[rows],
            )
            # LIBSVM divides a ν-SVM's answer by ρ.
            scale = parameter["nu"] / (alpha.sum() or 1.0) if "nu" in parameter else 1.0
            answer = {"alpha": scale * alpha, "b": scale * b}
            yield Part(tuple(problem.classes.tolist()), problem, answer, rows)


def votes(values: Floats, count: int) -> Floats:
    """Each class's wins, given a column for each pair that is positive for the first of it."""
    first, second = _members(count)
    return np.asarray((values > 0) @ (first - second) + second.sum(axis=0))


def scores(values: Floats, count: int) -> Floats:
    """The votes, plus each class's summed f squeezed into (−⅓, ⅓), which only breaks ties."""
    first, second = _members(count)
    leads = values @ (first - second)
    return np.asarray(votes(values, count) + leads / (3 * (np.abs(leads) + 1)))


def _members(count: int) -> tuple[Floats, Floats]:
    """For each pair, a row that marks its first class, and one that marks its second."""
    first, second = np.triu_indices(count, 1)
    return np.eye(count)[first], np.eye(count)[second]


def named_kernel(name: str, degree: Any, gamma: Any, coef0: Any) -> Kernel:
    """By LIBSVM's name for it, or scikit-learn's."""
    if name in ("poly", "polynomial"):
        return Polynomial(degree, gamma, coef0)
    if name == "rbf":
        return RBF(gamma)
    if name == "sigmoid":
        return Sigmoid(gamma, coef0)
    if name == "linear":
        return Linear()
    if name == "precomputed":
        return Precomputed()
    raise InputError(f"The model's kernel {name!r} is none of LIBSVM's.")


def class_positions(y: ArrayLike | None, classes: NDArray[Any], length: int) -> Indices:
    """Where each row's label stands in the model's classes."""
    labels = np.asarray(y)
    require_one_per_row("y", labels.shape, length)
    places = {label: position for position, label in enumerate(classes.tolist())}
    positions = np.array([places.get(label, -1) for label in labels.ravel().tolist()])
    mend = f"The model's classes are {list(places)}: give the data that it was fitted on."
    if (positions < 0).any():
        row = int(np.argmin(positions))
        label = labels.ravel().tolist()[row]
        raise InputError(
            Message(Argument("y"), f" has the label {label!r} at ", Rows([row]), f". {mend}")
        )
    if len(np.unique(positions)) < len(places):
        raise InputError(Message(Argument("y"), f" lacks a class. {mend}"))
    return positions

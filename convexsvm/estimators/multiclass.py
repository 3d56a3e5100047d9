"""From several classes to binary problems, and their support vectors as `SVC` stores them.

A class is known here by its index in `classes_`. `row_classes` holds that index for each row of X,
or −1 for a row to leave out.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convexsvm.errors import ConvexSVMError
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.arrays import Floats, Indices, Matrix


class Subproblem(NamedTuple):
    """On these rows, one class against another, or against the rest if `negative` is None.

    With no `positive` either, it has all the classes at once.
    """

    rows: Indices
    negative: int | None
    positive: int | None

    def data(
        self, X: Matrix, row_classes: Indices, classes: NDArray[Any], weights: Floats | None
    ) -> tuple[Matrix, NDArray[Any], Floats | None]:
        """Its rows of X, their labels and their weights."""
        if len(self.rows) < len(row_classes):
            X, weights = X[self.rows], None if weights is None else weights[self.rows]
        own = row_classes[self.rows]
        is_against_the_rest = self.negative is None and self.positive is not None
        return X, own == self.positive if is_against_the_rest else classes[own], weights

    def coefficients(self, solution: object) -> "Coefficients | None":
        """Those of its solution, if that is a sum over support vectors."""
        if isinstance(solution, KernelSolution):
            return Coefficients(self.rows[solution.support], solution.dual_coef)
        return None

    @contextmanager
    def named_in_errors(self, classes: NDArray[Any]) -> Iterator[None]:
        """Add its classes to an error, if there are more than two."""
        try:
            yield
        except ConvexSVMError as error:
            if len(names := classes.tolist()) > 2 and self.positive is not None:
                other = "the rest" if self.negative is None else repr(names[self.negative])
                error.add_note(f"That was for the class {names[self.positive]!r} against {other}.")
            raise


class Coefficients(NamedTuple):
    """The support vectors of one problem, as `rows` of the whole X, and their yα."""

    rows: Indices
    values: Floats


def binary_problems(row_classes: Indices, n_classes: int, *, by_pairs: bool) -> list[Subproblem]:
    """One for each pair of classes, or one for each class against the rest."""
    if by_pairs or n_classes == 2:
        return [
            Subproblem(np.flatnonzero((row_classes == i) | (row_classes == j)), i, j)
            for i, j in combinations(range(n_classes), 2)
        ]
    rows = np.flatnonzero(row_classes >= 0)
    return [Subproblem(rows, None, positive) for positive in range(n_classes)]


def dual_coefficients(
    problems: Sequence[Subproblem],
    solved: Sequence[Coefficients],
    row_classes: Indices,
    *,
    by_pairs: bool,
) -> tuple[Indices, Floats]:
    """The rows that are support vectors of any problem, class by class, and their coefficients.

    The coefficients have a column for each of those rows, and a row for each problem. With
    `by_pairs` they have LIBSVM's layout instead, which `PairwiseModel` describes.
    """
    supports = [each.rows for each in solved]
    rows = supports[0] if len(problems) == 1 else np.unique(np.concatenate(supports))
    rows = rows[np.argsort(row_classes[rows], stable=True)]
    column_of_row = np.empty(len(row_classes), np.intp)
    column_of_row[rows] = np.arange(len(rows))

    coefficients = np.zeros((row_classes.max() if by_pairs else len(problems), len(rows)))
    for k, (problem, (support, values)) in enumerate(zip(problems, solved, strict=True)):
        columns = column_of_row[support]
        if by_pairs:
            assert problem.positive is not None
            # A support vector has a row for each other class, so later classes move up by one.
            other = np.where(values < 0, problem.positive - 1, problem.negative or 0)
            coefficients[other, columns] = -values
        else:
            coefficients[k, columns] = values
    return rows, coefficients

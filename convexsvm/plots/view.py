"""Any kind of solution, as the pictures read it, and its training rows as marks."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.certificate.roles import INSIDE, MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.display import RowLabels
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import input_names
from convexsvm.features.predictor import PrecisePredictor
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers, largest, row_blocks
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import SMALL_ROWS
from convexsvm.numerics.rationals import floats
from convexsvm.plots.labels import row_texts
from convexsvm.plots.legends import Entry
from convexsvm.plots.marks import (
    dot_size,
    mark_classes,
    mark_misclassified,
    mark_several_classes,
    ring,
    sample_of_rows,
)
from convexsvm.plots.picture import Picture, padded_range

Plottable: TypeAlias = Problem[Any, Any] | Program[Any] | Solution | ExactSolution

_FEW_POINTS = 10
_NEARLY_ALL = 0.95
# What counts as 0 where the solution does not say, relative to the margin or to the largest α.
_NEGLIGIBLE = 1e-7
_ON_MARGIN = Entry("support vector on the margin", "on the margin")
_INSIDE = Entry("support vector inside it", "inside it")


class SolutionView:
    """What a picture needs of a solution, in floats. A problem is solved first.

    Attributes
    ----------
    points : ndarray of shape (n, 1) or (n, 2), or None
        The training rows, unless they have more features.
    targets : ndarray of shape (n,) or None
        y = ±1, or the t of a regression. A one-class SVM has none. With an output for each of k
        classes, they are n × k, and 1 in the column of each row's class.
    values : ndarray of shape (n,) or (n, k)
        f at the training rows.
    half_width : float or None
        Half the width of the margin or of the tube, in units of f.
    rows : ndarray of int
        The rows that are drawn: all of them, or a sample of very many.
    """

    def __init__(self, subject: Plottable) -> None:
        solution = subject.solve() if isinstance(subject, Problem | Program) else subject
        if not isinstance(solution, Solution | ExactSolution):
            raise InputError(f"Give a problem or its solution, not a {type(subject).__name__}.")
        self.solution = solution
        self.points, self.targets, self.values, self.half_width = solution.sample[:4]
        self.predictor = solution.predictor
        self.axis_names = axis_names(self.predictor.columns)
        if self.half_width is None and self._has_rows_on_the_usual_margin():
            self.half_width = 1.0
        self.rows, self.title = sample_of_rows(len(self.values), solution.title)
        if not solution.certificate.optimal:
            self.title = f"{solution.certificate.verdict.upper()}: {self.title}"

    def _has_rows_on_the_usual_margin(self) -> bool:
        """A statement does not say where its margin is, but a kink of its loss holds rows there."""
        is_binary = self.is_classifier and not self.has_several_outputs
        if not (is_binary and isinstance(self.solution, StatedSolution)):
            return False
        return bool((np.abs(np.asarray(self.targets) * self.values - 1) < _NEGLIGIBLE).any())

    @property
    def classes(self) -> list[object]:
        """The sorted labels. It is empty unless this is a classifier."""
        classes = getattr(self.solution, "classes", None)
        return [] if classes is None or self.targets is None else classes.tolist()

    @property
    def is_classifier(self) -> bool:
        return bool(self.classes)

    @property
    def has_several_outputs(self) -> bool:
        return self.values.ndim > 1

    @property
    def b(self) -> float:
        """The intercept, if there is one output."""
        return float(self.solution.b)

    @property
    def w(self) -> Floats | None:
        return None if self.solution.w is None else floats(self.solution.w)

    @property
    def alpha(self) -> Floats | None:
        alpha = getattr(self.solution, "alpha", None)
        return None if alpha is None else floats(alpha)

    def texts(self, labels: RowLabels) -> dict[int, str]:
        """The label of each row that has one."""
        alpha = getattr(self.solution, "alpha", None)
        if alpha is not None:
            alpha = np.where(self.has_alpha, self.by_row(alpha), 0)
        return row_texts(labels, len(self.values), alpha)

    def by_row(self, alpha: Numbers) -> Numbers:
        """One α for each row. With several outputs, it is that of the row's own class."""
        return alpha[np.asarray(self.targets) > 0] if alpha.ndim > 1 else alpha

    @property
    def has_alpha(self) -> Mask:
        """For each row, whether its α is not 0."""
        if (alpha := self.alpha) is None:
            return np.zeros(len(self.values), bool)
        # A raw answer, or that of a statement, may have a solver's tiny numbers where α is 0.
        has_exact_zeros = isinstance(self.solution, ExactSolution) or (
            isinstance(self.solution, KernelSolution) and not self.solution.provenance.raw
        )
        sizes = np.abs(alpha).reshape(len(alpha), -1).max(axis=1)
        return np.asarray(sizes > (0 if has_exact_zeros else _NEGLIGIBLE * largest(alpha)))

    @property
    def is_support(self) -> Mask:
        found = self.has_alpha
        # Under a smooth loss every row is one, and rings would only hide the rows.
        is_stated = isinstance(self.solution, StatedSolution)
        if is_stated and len(found) > _FEW_POINTS and found.mean() > _NEARLY_ALL:
            return np.zeros(len(found), bool)
        return found

    def leads(self, f: Floats) -> Floats:
        """With several outputs, by how much each row's own f exceeds the greatest other."""
        is_own = np.asarray(self.targets) > 0
        return np.asarray(f[is_own] - np.where(is_own, -np.inf, f).max(axis=1))

    @property
    def roles(self) -> NDArray[np.str_]:
        """Where each row of a classifier lies: on the margin, inside it, and so on."""
        if (roles := getattr(self.solution, "roles", None)) is not None:
            return np.asarray(roles)
        errors = np.full(len(self.values), _NEGLIGIBLE)
        f = Enclosure(self.values / (self.half_width or 1.0), errors)
        return margin_roles(np.asarray(self.targets), f, self.is_support, 0.0)

    @property
    def is_slow_to_evaluate(self) -> bool:
        """Whether f is summed in more digits than float64 has."""
        return isinstance(self.predictor, PrecisePredictor)

    def f(self, points: Floats) -> Floats:
        return self.in_blocks(self.predictor, points)

    def in_blocks(self, f: Callable[[Floats], Floats], points: Floats) -> Floats:
        """f at the points. A small problem takes a few at a time, so that nothing is compiled."""
        row_length = len(self.predictor.weights) if len(self.values) <= SMALL_ROWS else 0
        blocks = row_blocks(len(points), row_length, SMALL_ROWS**2)
        return np.concatenate([f(points[block]) for block in blocks])

    def grid(self, picture: Picture, padding: float, also: ArrayLike = ()) -> Floats:
        """Values of the one feature to draw f at, from one limit of the picture to the other.

        They include the rows' own values, so that no spike is lost. Unless the user set the
        limits, those take in the rows and the values in `also`.
        """
        x = np.asarray(self.points)[:, 0]
        ends = picture.limits("x", padded_range(np.append(x, also), padding))
        even = np.linspace(*ends, 200 if self.is_slow_to_evaluate else 1000)
        return np.asarray(np.union1d(even, np.clip(x[self.rows[:1000]], *ends)))

    @property
    def resolution(self) -> int:
        """The points along each side of a grid in the plane."""
        return 50 if self.is_slow_to_evaluate else 220

    def drawn_rows(self, chosen: Mask) -> Indices:
        """Those of the chosen rows that are drawn."""
        return np.asarray(self.rows[chosen[self.rows]])

    def mark_rows(self, picture: Picture, places: Floats, *, rings: bool = True) -> None:
        """Draw each row at its place (x, y), and ring the support vectors."""
        picture.place_rows(places, self.rows)
        shown, size = places[self.rows], dot_size(len(self.rows))
        first, second = picture.palette.markers(2)
        if self.targets is None:
            is_outlier = self.values < -_NEGLIGIBLE * (abs(self.b) or largest(self.values))
            picture.dots("inlier", places[self.drawn_rows(~is_outlier)], size, **first)
            picture.dots("outlier", places[self.drawn_rows(is_outlier)], size, **second)
        elif self.has_several_outputs:
            own = self.targets.argmax(axis=1)
            mark_several_classes(picture, shown, own[self.rows], self.classes)
        elif self.is_classifier:
            mark_classes(picture, shown, self.targets[self.rows], self.classes)
        else:
            picture.dots("data", shown, size, **first)
        if rings:
            self._ring_rows(picture, places, size)

    def _ring_rows(self, picture: Picture, places: Floats, size: float) -> None:
        def at(chosen: Mask) -> Floats:
            return np.asarray(places[self.drawn_rows(chosen)])

        is_support = self.is_support
        if not self.is_classifier:
            if self.targets is None or self.half_width is not None:
                ring(picture, "support vector", at(is_support), size)
            return
        if self.has_several_outputs:
            is_wrong = self.values.argmax(axis=1) != np.asarray(self.targets).argmax(axis=1)
            ring(picture, "support vector", at(is_support), size)
        else:
            roles = self.roles
            is_wrong = roles == MISCLASSIFIED
            if self.half_width:
                ring(picture, _ON_MARGIN, at(is_support & (roles == ON_MARGIN)), size)
                ring(picture, _INSIDE, at(is_support & (roles == INSIDE)), size, marker="s")
            else:  # without a margin, there is one kind of support vector
                ring(picture, "support vector", at(is_support & ~is_wrong), size)
        mark_misclassified(picture, at(is_wrong), size)


def axis_names(columns: Columns) -> list[str]:
    return input_names(columns.names or columns.width)

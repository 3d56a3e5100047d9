"""Any kind of solution, as the pictures read it, and its training rows as marks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.roles import INSIDE, MISCLASSIFIED, ON_MARGIN, margin_roles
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
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest, row_blocks
from convexsvm.numerics.limits import SMALL_ROWS
from convexsvm.numerics.rationals import floats
from convexsvm.numerics.validation import Columns
from convexsvm.plots.style import (
    CLASS_STYLES,
    MOST_NAMED,
    RING,
    Picture,
    Style,
    class_styles,
    padded_range,
)

Plottable: TypeAlias = Problem[Any, Any] | Program[Any] | Solution | ExactSolution

_FEW_POINTS, _MOST_POINTS = 10, 3_000
_NEARLY_ALL = 0.95
# What counts as 0 where the solution does not say, relative to the margin or to the largest α.
_NEGLIGIBLE = 1e-7
_ROLE_MARKS: dict[str, tuple[str, Style]] = {
    ON_MARGIN: ("support vector on the margin", RING),
    INSIDE: ("support vector inside it", RING | {"marker": "s"}),
    MISCLASSIFIED: ("misclassified", {"marker": "x", "color": "black"}),
}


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
        if self.half_width is None and self._has_rows_on_the_usual_margin():
            self.half_width = 1.0
        count = len(self.values)
        self.rows: Indices = np.arange(count)
        self.title = solution.title
        if count > _MOST_POINTS:
            self.rows = np.sort(np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False))
            self.title += f"; {_MOST_POINTS:,} drawn"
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
    def axis_names(self) -> list[str]:
        return axis_names(self.predictor.columns)

    @property
    def w(self) -> Floats | None:
        return None if self.solution.w is None else floats(self.solution.w)

    @property
    def alpha(self) -> Floats | None:
        alpha = getattr(self.solution, "alpha", None)
        return None if alpha is None else floats(alpha)

    @property
    def is_support(self) -> Mask:
        if (alpha := self.alpha) is None:
            return np.zeros(len(self.values), bool)
        # A raw answer, or that of a statement, may have a solver's tiny numbers where α is 0.
        has_exact_zeros = isinstance(self.solution, ExactSolution) or (
            isinstance(self.solution, KernelSolution) and not self.solution.provenance.raw
        )
        sizes = np.abs(alpha).reshape(len(alpha), -1).max(axis=1)
        found = sizes > (0 if has_exact_zeros else _NEGLIGIBLE * largest(alpha))
        # Under a smooth loss every row is one, and rings would only hide the rows.
        is_stated = isinstance(self.solution, StatedSolution)
        if is_stated and len(found) > _FEW_POINTS and found.mean() > _NEARLY_ALL:
            return np.zeros(len(found), bool)
        return np.asarray(found)

    @property
    def leads(self) -> Floats:
        """With several outputs, by how much each row's own f exceeds the greatest other."""
        is_own = np.asarray(self.targets) > 0
        return np.asarray(self.values[is_own] - np.where(is_own, -np.inf, self.values).max(axis=1))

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
        """f at the points. A small problem takes a few at a time, so that nothing is compiled."""
        row_length = len(self.predictor.weights) if len(self.values) <= SMALL_ROWS else 0
        blocks = row_blocks(len(points), row_length, SMALL_ROWS**2)
        return np.concatenate([self.predictor(points[block]) for block in blocks])

    def grid(self, padding: float) -> Floats:
        """Values of the one feature to draw f at. They include the rows', lest a spike be lost."""
        x = np.asarray(self.points)[:, 0]
        even = np.linspace(*padded_range(x, padding), 200 if self.is_slow_to_evaluate else 1000)
        return np.asarray(np.union1d(even, x[self.rows[:1000]]))

    def drawn_rows(self, chosen: Mask) -> Indices:
        """Those of the chosen rows that are drawn."""
        return np.asarray(self.rows[chosen[self.rows]])

    def mark_rows(self, picture: Picture, places: Floats) -> None:
        """Draw each row at its place (x, y), and ring the support vectors."""
        if self.targets is None:
            is_outlier = self.values < -_NEGLIGIBLE * (abs(self.b) or largest(self.values))
            self._mark(picture, "inlier", places, ~is_outlier, CLASS_STYLES[0])
            self._mark(picture, "outlier", places, is_outlier, CLASS_STYLES[1])
            self._ring(picture, "support vector", places, self.is_support, RING)
        elif self.has_several_outputs:
            is_named = len(self.classes) <= MOST_NAMED
            styles = zip(self.classes, class_styles(len(self.classes)), strict=True)
            for (label, style), is_own in zip(styles, self.targets.T > 0, strict=True):
                self._mark(picture, f"class {label}" if is_named else None, places, is_own, style)
            self._ring(picture, "support vector", places, self.is_support, RING)
            is_wrong = self.values.argmax(axis=1) != self.targets.argmax(axis=1)
            self._ring(picture, "misclassified", places, is_wrong, _ROLE_MARKS[MISCLASSIFIED][1])
        elif self.is_classifier:
            mark_classes(picture, places[self.rows], self.targets[self.rows], self.classes)
            self._ring_by_role(picture, places)
        else:
            self._mark(picture, "data", places, np.ones(len(places), bool), CLASS_STYLES[0])
            if self.half_width is not None:
                self._ring(picture, "support vector", places, self.is_support, RING)

    def _ring_by_role(self, picture: Picture, places: Floats) -> None:
        roles, is_support = self.roles, self.is_support
        if not self.half_width:  # without a margin, there is one kind of support vector
            roles = np.where(roles == MISCLASSIFIED, roles, ON_MARGIN)
        for role, (label, style) in _ROLE_MARKS.items():
            if role == MISCLASSIFIED:
                self._ring(picture, label, places, roles == role, style)
            else:
                name = label if self.half_width else "support vector"
                self._ring(picture, name, places, (roles == role) & is_support, style)

    def _mark(
        self, picture: Picture, label: str | None, places: Floats, chosen: Mask, style: Style
    ) -> None:
        picture.dots(label, places[self.drawn_rows(chosen)], dot_size(len(self.rows)), **style)

    def _ring(
        self, picture: Picture, label: str, places: Floats, chosen: Mask, style: Style
    ) -> None:
        size = dot_size(len(self.rows))
        outline = min(0.9, size / 24)  # fainter in a crowd, which would otherwise be black
        picture.dots(
            label, places[self.drawn_rows(chosen)], 3.2 * size, linewidths=outline, **style
        )


def axis_names(columns: Columns) -> list[str]:
    return input_names(columns.names or columns.width)


def dot_size(count: int) -> float:
    """The area of a marker, which is smaller the more there are."""
    return float(np.clip(300 / np.sqrt(count), 3, 36))


def class_name(sign: int) -> str:
    return "y = +1" if sign > 0 else "y = −1"


def mark_classes(picture: Picture, places: Floats, signs: Floats, classes: list[object]) -> None:
    """Draw a marker at each place (x, y), in the style of its class."""
    for label, sign, style in zip(classes, (-1, 1), CLASS_STYLES, strict=True):
        name = class_name(sign) if classes == [-1, 1] else f"{label} ({class_name(sign)})"
        size = dot_size(len(places)) * (1.25 if sign > 0 else 1)  # a triangle looks smaller
        picture.dots(name, places[signs == sign], size, **style)

"""Any kind of solution, as the pictures read it, and its training rows as marks."""

from typing import Any, cast

import numpy as np

from convexsvm.arithmetic import Enclosure
from convexsvm.arrays import Floats, Indices, Mask, largest, row_blocks
from convexsvm.certificate.roles import INSIDE, MISCLASSIFIED, ON_MARGIN, margin_roles
from convexsvm.data import Columns
from convexsvm.duality.predictor import PrecisePredictor
from convexsvm.errors import InputError
from convexsvm.kernels.base import input_names
from convexsvm.limits import SMALL_ROWS
from convexsvm.plots.style import RING, SIDES, Picture, span
from convexsvm.problem import Problem
from convexsvm.program import Program
from convexsvm.rationals import floats
from convexsvm.solution import Predicting

_MOST_POINTS = 3_000
_NEAR = 1e-7  # relative to the margin or the largest α, where the answer does not say
_ROLE_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    ON_MARGIN: ("support vector on the margin", RING),
    INSIDE: ("support vector inside it", RING | {"marker": "s"}),
    MISCLASSIFIED: ("misclassified", {"marker": "x", "color": "black"}),
}


class Fitted:
    """`rows` are those that are drawn: all, or of very many a sample."""

    def __init__(self, subject: Any) -> None:
        solution = subject.solve() if isinstance(subject, Problem | Program) else subject
        if not isinstance(solution, Predicting):
            raise InputError(f"Give a problem or its solution, not a {type(subject).__name__}.")
        self.solution: Any = cast(Any, solution)
        self.points, self.targets, self.values, self.edge = solution.sample
        self.predictor = self.solution.predictor
        self.is_classifier = self.targets is not None and self._own("classes") is not None
        count = len(self.values)
        self.rows: Indices = np.arange(count)
        self.title: str = self.solution.title
        if count > _MOST_POINTS:
            self.rows = np.sort(np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False))
            self.title += f"; {_MOST_POINTS:,} drawn"
        if not self.solution.certificate.optimal:
            self.title = f"{self.solution.certificate.verdict.upper()}: {self.title}"
        self.size = dot_size(len(self.rows))

    def _own(self, name: str) -> Any:
        return getattr(self.solution, name, None)

    @property
    def names(self) -> list[str]:
        return axis_names(self.predictor.columns)

    @property
    def w(self) -> Floats | None:
        return None if self._own("w") is None else floats(self.solution.w)

    @property
    def alpha(self) -> Floats | None:
        return None if self._own("alpha") is None else floats(self.solution.alpha)

    @property
    def is_support(self) -> Mask:
        if (alpha := self.alpha) is None:
            return np.zeros(len(self.values), bool)
        is_exact = self._own("support") is not None and not getattr(
            self._own("provenance"), "raw", 0
        )
        return np.asarray(np.abs(alpha) > (0 if is_exact else _NEAR * largest(alpha)))

    @property
    def roles(self) -> Any:
        if (roles := self._own("roles")) is not None:
            return roles
        f = Enclosure(self.values / (self.edge or 1.0), np.full(len(self.values), _NEAR))
        return margin_roles(np.asarray(self.targets), f, self.is_support, 0.0)

    @property
    def is_slow(self) -> bool:
        return isinstance(self.predictor, PrecisePredictor)

    def f(self, points: Floats) -> Floats:
        """A few at a time for a small problem, so that it compiles nothing."""
        terms = len(self.predictor.weights)
        blocks = row_blocks(
            len(points), terms if len(self.values) <= SMALL_ROWS else 0, SMALL_ROWS**2
        )
        return np.concatenate([self.predictor(points[block]) for block in blocks])

    def line(self, spare: float) -> Floats:
        """Places along the one feature. The rows' own are among them, lest a spike be missed."""
        x = np.asarray(self.points)[:, 0]
        even = np.linspace(*span(x, spare), 200 if self.is_slow else 1000)
        return np.asarray(np.union1d(even, x[self.rows[:1000]]))

    def among(self, chosen: Mask) -> Indices:
        return np.asarray(self.rows[chosen[self.rows]])

    def mark(self, picture: Picture, places: Floats) -> None:
        """Each row at its place, by its class or as an outlier, with the support vectors ringed."""
        support = self.is_support
        if self.is_classifier:
            signs = np.asarray(self.targets)[self.rows]
            mark_classes(picture, places[self.rows], signs, self.solution.classes)
            roles = self.roles
            if not self.edge:
                roles = np.where(roles == INSIDE, ON_MARGIN, roles)
            for role, (label, style) in _ROLE_MARKS.items():
                rows = self.among((roles == role) & (support | (role == MISCLASSIFIED)))
                label = label if self.edge or role == MISCLASSIFIED else "support vector"
                picture.dots(label, places[rows], 3.2 * self.size, **self._outlined(style))
            return
        is_outlier = (self.values < -_NEAR * abs(self.solution.b)) & (self.targets is None)
        names = ("inlier", "outlier") if self.targets is None else ("data", "")
        for name, chosen, style in zip(names, (~is_outlier, is_outlier), SIDES, strict=True):
            picture.dots(name, places[self.among(chosen)], self.size, **style)
        if self.targets is None or self.edge is not None:
            rows = self.among(support)
            picture.dots("support vector", places[rows], 3.2 * self.size, **self._outlined(RING))

    def _outlined(self, style: dict[str, Any]) -> dict[str, Any]:
        """Fainter in a crowd, which would otherwise be black."""
        return style | {"linewidths": min(0.9, self.size / 24)}


def axis_names(columns: Columns) -> list[str]:
    return input_names(columns.names or columns.width)


def dot_size(count: int) -> float:
    return float(np.clip(300 / np.sqrt(count), 3, 36))


def side_name(sign: int) -> str:
    return "y = +1" if sign > 0 else "y = −1"


def mark_classes(picture: Picture, places: Floats, signs: Floats, classes: Any) -> None:
    for label, sign, style in zip(classes.tolist(), (-1, 1), SIDES, strict=True):
        name = side_name(sign) if classes.tolist() == [-1, 1] else f"{label} ({side_name(sign)})"
        size = dot_size(len(places)) * (1.25 if sign > 0 else 1)  # a triangle looks smaller
        picture.dots(name, places[signs == sign], size, **style)

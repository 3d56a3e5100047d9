"""`verification.plot()`: someone's answer beside the optimum, and the rows at which it fails."""

import numpy as np
from matplotlib.axes import Axes

from convexsvm.display import RowLabels
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats
from convexsvm.plots.decisions import contour, crossings, on_the_plane, tint_sides
from convexsvm.plots.labels import row_texts
from convexsvm.plots.legends import Entry
from convexsvm.plots.marks import dot_size, mark_failures
from convexsvm.plots.palette import Style
from convexsvm.plots.picture import Picture, padded_range
from convexsvm.plots.regions import changes_of_class, leads, shade_intervals, shade_regions
from convexsvm.plots.view import SolutionView
from convexsvm.verification.report import Verification

_OPTIMUM, _ANSWER = "optimum", "answer"
_FURTHEST = 2  # a boundary is brought into view from this many times the extent of the data


def verification(
    report: Verification, *, ax: Axes | None = None, legend: bool = True, labels: RowLabels = None
) -> Axes:
    """Draw an answer beside the optimum. It is what `verification.plot()` calls.

    A classifier shows both boundaries with their margins, and a regression on one feature both
    curves. With more features, the answer's f is drawn against the optimal f, so that a right
    answer lies on the diagonal. The rows that fail a Karush–Kuhn–Tucker (KKT) condition are marked.

    Parameters
    ----------
    report : Verification
        The result of `problem.verify(...)`. The problem is solved, for the optimum.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.
    labels : {"row", "alpha"}, sequence or dict, optional
        What to write beside the points, as in `plots.solution`. "alpha" is the answer's own α.
        By default, the worst rows are numbered.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> problem = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])
    >>> ax = cs.plots.verification(problem.verify(w=[0.5, -0.5], b=-0.5))
    >>> sorted(text.get_text() for text in ax.texts)
    ['row 0', 'row 1', 'row 2']
    """
    if not isinstance(report, Verification):
        raise InputError(f"Give the result of problem.verify(...), not a {type(report).__name__}.")
    view = SolutionView(report.optimum)
    failing = report.failing_rows
    # Of very many rows a sample is drawn, and the worst must be in it.
    worst = report.worst_rows
    if report.rows is not None:  # they are numbered as in a larger model's data
        worst = np.flatnonzero(np.isin(report.rows, worst))
    view.rows = np.union1d(view.rows, worst)
    if labels is None:
        numbers = np.arange(len(view.values)) if report.rows is None else report.rows
        texts = {int(row): f"row {numbers[row]}" for row in np.intersect1d(worst, failing)}
    else:
        alpha = report.alpha if "alpha" in report.given else None
        texts = row_texts(labels, len(view.values), None if alpha is None else view.by_row(alpha))
    drawing = _Drawing(Picture(ax, legend, texts), view, report)

    n_features = None if view.points is None else view.points.shape[1]  # None is more than two
    is_regression = view.targets is not None and not view.is_classifier
    if is_regression and n_features == 1:
        return drawing.curves()
    if is_regression or n_features is None:
        return drawing.values()
    return drawing.thresholds() if n_features == 1 else drawing.boundaries()


class _Drawing:
    """The pictures of one answer. `view` is the optimum."""

    def __init__(self, picture: Picture, view: SolutionView, report: Verification) -> None:
        self.picture, self.view, self.report = picture, view, report
        palette = picture.palette
        # It is wider and lies beneath, so that both show where the two coincide.
        self.style: Style = palette.stroke(palette.alarm, 3.2, "-.")
        self.edge_style: Style = palette.stroke(palette.alarm, 1.8, ":")

    def boundaries(self) -> Axes:
        """Both boundaries and their margins, in the plane of the two features."""
        picture, view, palette = self.picture, self.view, self.picture.palette
        points, (x1, x2) = np.asarray(view.points), view.axis_names
        limits = picture.plane(np.vstack([points, self._nearest_on_boundary()]))
        self._mark_rows(points)
        ours, theirs = (on_the_plane(f, limits, view.resolution) for f in (view.f, self._f))
        if view.has_several_outputs:
            drawn = [contour(picture, _ANSWER, each, 0, self.style) for each in leads(theirs)]
            shade_regions(picture, ours, view.classes, _OPTIMUM)
            return self._finish(x1, x2, self._no_boundary(np.concatenate(drawn)))
        tint_sides(picture, view, ours)
        drawn = [contour(picture, _ANSWER, theirs, 0, self.style)]
        for level in _either_side(self.report.edge):
            contour(picture, _edges(_ANSWER, "margins"), theirs, level, self.edge_style)
        contour(picture, _OPTIMUM, ours, 0, palette.solid)
        for level in _either_side(view.half_width):
            contour(picture, _edges(_OPTIMUM, "margins"), ours, level, palette.dashed)
        return self._finish(x1, x2, self._no_boundary(drawn[0]))

    def thresholds(self) -> Axes:
        """Both functions f over the one feature, and the thresholds at which they cross 0."""
        picture, view, palette = self.picture, self.view, self.picture.palette
        ax, x = picture.ax, np.asarray(view.points)[:, 0]
        grid = view.grid(picture, 0.08, self._nearest_on_boundary().ravel())
        ours, theirs = view.f(grid[:, None]), self._f(grid[:, None])
        self._mark_rows(np.column_stack([x, np.zeros_like(x)]))
        ax.axhline(0, **palette.stroke(palette.grey, 0.6))
        if view.has_several_outputs:
            places = changes_of_class(grid, theirs)[0]
            for place in places:
                picture.key(_ANSWER, ax.axvline(place, **self.style, gid=_ANSWER))
            shade_intervals(picture, grid, ours, _OPTIMUM)
            ax.set_yticks([])
            picture.limits("y", (-1, 1))
            return self._finish(view.axis_names[0], "", self._no_boundary(places))
        for name, f, style in ((_ANSWER, theirs, self.style), (_OPTIMUM, ours, palette.solid)):
            picture.line(name, grid, f, **style)
            for place in crossings(grid, f):
                line = ax.axvline(place, **palette.stroke(style["color"], 1, style["linestyle"]))
                line.set_gid(f"threshold of the {name}")
        for level in _either_side(view.half_width):
            picture.key(
                Entry(f"margins, f = ±{abs(level):.3g}", "margins"),
                ax.axhline(level, **palette.stroke(palette.grey, 0.8, "--")),
            )
        if view.half_width:
            highest = np.clip(np.abs([ours, theirs]).max(), view.half_width, 6 * view.half_width)
            picture.limits("y", padded_range(np.array([-highest, highest])))
        return self._finish(view.axis_names[0], "f(x)", self._no_boundary(crossings(grid, theirs)))

    def curves(self) -> Axes:
        """Both fits of a regression over the one feature, with their tubes."""
        picture, view, palette = self.picture, self.view, self.picture.palette
        t, grid = np.asarray(view.targets), view.grid(picture, 0.04)
        ours, theirs = view.f(grid[:, None]), self._f(grid[:, None])
        self._mark_rows(np.column_stack([np.asarray(view.points), t]))
        picture.line(_ANSWER, grid, theirs, **self.style)
        for side in _either_side(self.report.edge):
            picture.line(_edges(_ANSWER, "tube"), grid, theirs + side, **self.edge_style)
        picture.line(_OPTIMUM, grid, ours, **palette.solid)
        for side in _either_side(view.half_width):
            picture.line(_edges(_OPTIMUM, "tube"), grid, ours + side, **palette.dashed)
        shown = np.append(t, np.clip([ours, theirs], *padded_range(t, _FURTHEST)))
        tube = view.half_width or 0
        low, high = picture.limits("y", padded_range(np.append(shown - tube, shown + tube)))
        is_hidden = theirs.max() < low or high < theirs.min()
        return self._finish(
            view.axis_names[0], "t", "Its curve is out of view. " if is_hidden else ""
        )

    def values(self) -> Axes:
        """The answer's f against the optimal f, at each row."""
        view, name = self.view, "f(x)"
        places = np.stack([view.values, self.report.decision_values], axis=-1)
        if view.has_several_outputs:
            both = view.values, self.report.decision_values
            places, name = (
                np.column_stack([view.leads(f) for f in both]),
                "own f − greatest other f",
            )
        self._mark_rows(places)
        ends = self.picture.limits("x", padded_range(places[:, 0]))
        self.picture.line(_OPTIMUM, ends, ends, **self.picture.palette.solid)
        return self._finish(f"optimum: {name}", f"answer: {name}", "")

    def _f(self, points: Floats) -> Floats:
        return self.view.in_blocks(self.report.decision_function, points)

    def _nearest_on_boundary(self) -> Floats:
        """A point that brings a straight boundary into view, if it passes near the data.

        It is the one row of the result. Otherwise there is no row.
        """
        points, w = np.asarray(self.view.points), self.report.w
        if w is None or w.ndim > 1 or not w.any() or not self.view.predictor.kernel.keeps_inputs:
            return points[:0]
        f = self.report.decision_values
        row = np.argmin(np.abs(f))
        step = -f[row] * w / (w @ w)
        is_far = (np.abs(step) > _FURTHEST * np.ptp(points, axis=0).max()).any()
        return points[:0] if is_far or f.min() < 0 < f.max() else (points[row] + step)[None, :]

    def _no_boundary(self, drawn: Floats) -> str:
        """A sentence on why the answer's boundary is missing, if nothing of it was `drawn`."""
        if len(drawn):
            return ""
        if not np.ptp(self.report.decision_values, axis=0).any():
            return "Its f is constant, so it has no boundary. "
        return "Its boundary is out of view. "

    def _mark_rows(self, places: Floats) -> None:
        view, failing = self.view, self.report.failing_rows
        view.mark_rows(self.picture, places, rings=False)
        label = Entry(f"rows that fail: {len(failing):,} of {len(places):,}", "rows that fail")
        shown = places[np.intersect1d(failing, view.rows)]
        mark_failures(self.picture, label, shown, dot_size(len(view.rows)))

    def _finish(self, x: str, y: str, remark: str) -> Axes:
        title = f"The answer is {self.report.verdict}. {remark}{self.view.title}"
        return self.picture.finish(title, x, y)


def _either_side(half_width: float | None) -> list[float]:
    return [-half_width, half_width] if half_width else []


def _edges(owner: str, kind: str) -> Entry:
    return Entry(f"{kind} of the {owner}", f"its {kind}")  # it follows the owner's entry

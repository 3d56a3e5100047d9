"""A classifier, or a one-class SVM: on a line, in a plane, or by its decision values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.plots.legends import Entry
from convexsvm.plots.palette import Style
from convexsvm.plots.picture import Picture, Range, name_of, padded_range
from convexsvm.plots.text import name_ticks
from convexsvm.plots.view import SolutionView

_MOST_SLACKS = 400  # more would hide the points
_BOUNDARY, _SLACK = Entry("boundary, f = 0", "boundary"), "slack"


class Surface(NamedTuple):
    """The two coordinates of a grid in the plane, and f on it."""

    x1: Floats
    x2: Floats
    f: Floats


def thresholds(picture: Picture, view: SolutionView) -> Axes:
    """Draw f over the one feature, with the points on the axis, the thresholds and margins."""
    ax, palette, x = picture.ax, picture.palette, np.asarray(view.points)[:, 0]
    grid = view.grid(picture, 0.08)
    f = view.f(grid[:, None])
    view.mark_rows(picture, np.column_stack([x, np.zeros_like(x)]))
    ax.axhline(0, **palette.stroke(palette.grey, 0.6))
    picture.line("f(x)", grid, f, **palette.stroke(palette.colour(2), 1.6))
    found = crossings(grid, f)
    label = brief = "thresholds" if len(found) > 1 else "threshold"
    if len(found) <= 3:
        label += " " + ", ".join(f"{each:.4g}" for each in found)
    entry = label if len(found) == 1 else Entry(label, brief)
    for place in found:
        picture.key(entry, ax.axvline(place, **palette.solid, gid="threshold"))
    if view.half_width:
        for level in (-view.half_width, view.half_width):
            for place in crossings(grid, f - level):
                line = ax.axvline(place, **palette.dashed, gid="margin")
                picture.key(_margin_label(view.half_width), line)
        shade: Style = {"color": palette.foreground, "alpha": palette.opacity(0.06), "linewidth": 0}
        ax.fill_between(
            grid, 0, 1, np.abs(f) < view.half_width, transform=ax.get_xaxis_transform(), **shade
        )
        rows, y = _rows_with_slack(view), np.asarray(view.targets)
        ends = [np.column_stack([x, each])[rows] for each in (view.values, y * view.half_width)]
        picture.segments(_SLACK, *ends, **palette.stroke(palette.grey, 2), marker="_")
        highest = min(np.abs(f).max(), 4 * view.half_width)
        picture.limits("y", padded_range(np.array([-1, 1]) * max(highest, view.half_width)))
    return picture.finish(view.title, view.axis_names[0], "f(x)")


def boundary(picture: Picture, view: SolutionView) -> Axes:
    """Draw the boundary, the margins and the slacks in the plane of the two features."""
    palette, points = picture.palette, np.asarray(view.points)
    limits = picture.plane(points)
    view.mark_rows(picture, points)
    surface = on_the_plane(view.f, limits, view.resolution)
    tint_sides(picture, view, surface)
    contour(picture, _BOUNDARY, surface, 0, palette.solid)
    if view.half_width:
        with_slack, y = _rows_with_slack(view), np.asarray(view.targets)
        label = _margin_label(view.half_width)
        for sign in (-1, 1):
            margin = contour(picture, label, surface, sign * view.half_width, palette.dashed)
            rows = with_slack[y[with_slack] == sign]
            rows = rows[_is_within(points[rows], limits)]  # the others' margin may not be drawn
            if (ends := _nearest_on_margin(view, rows, margin, limits)) is not None:
                picture.segments(_SLACK, points[rows], ends)
    return picture.finish(view.title, *view.axis_names)


def by_class(picture: Picture, view: SolutionView) -> Axes:
    """Draw each class's decision values, scattered within a band of its own."""
    ax, f, axis = picture.ax, view.values, "decision value f(x)"
    bands = np.zeros(len(f)) if view.targets is None else (view.targets + 1) / 2
    lines = level_lines(picture, view.half_width)
    if view.has_several_outputs:
        f, bands = view.leads(f), bands.argmax(axis=1)
        axis = "f of own class − greatest other f"
        lines = [(Entry("boundary", "boundary"), 0, picture.palette.solid)]
    heights = bands + np.random.default_rng(0).uniform(-0.36, 0.36, len(f))
    view.mark_rows(picture, np.column_stack([f, heights]))
    for label, level, style in lines:
        picture.key(label, ax.axvline(level, **style))
    name_classes(picture, view.classes)
    return picture.finish(view.title, axis, "")


def name_classes(picture: Picture, classes: list[object]) -> None:
    """Name the classes on the y axis, where each has a band of height 1."""
    low, high = picture.limits("y", (-0.5, max(len(classes), 1) - 0.5))
    shown = [k for k in range(len(classes)) if low <= k <= high]  # ticks would widen the limits
    name_ticks(picture.ax.yaxis, shown, [str(classes[k]) for k in shown])


def on_the_plane(f: Callable[[Floats], Floats], limits: list[Range], resolution: int) -> Surface:
    """f on a grid that fills these limits."""
    x1, x2 = np.meshgrid(*(np.linspace(*ends, resolution) for ends in limits))
    values = f(np.column_stack([x1.ravel(), x2.ravel()]))
    return Surface(x1, x2, values.reshape(x1.shape + values.shape[1:]))


def tint_sides(picture: Picture, view: SolutionView, surface: Surface) -> None:
    """Tint each side of the boundary in the colour of the rows that belong there."""
    palette, top = picture.palette, 2 * np.abs(surface.f).max() or 1.0
    tints = [palette.colour(k) for k in ((0, 1) if view.is_classifier else (1, 0))]
    picture.ax.contourf(*surface, [-top, 0, top], colors=tints, alpha=palette.opacity(0.09))


def contour(
    picture: Picture, label: str | Entry, surface: Surface, level: float, style: Style
) -> Floats:
    """Draw the curve on which f has this level, and give its points."""
    if not surface.f.min() < level < surface.f.max():
        return np.zeros((0, 2))
    looks: Style = {f"{name}s": [style[name]] for name in ("color", "linewidth", "linestyle")}
    lines = picture.ax.contour(*surface, [level], **looks)
    lines.set_gid(name_of(label) or "")
    picture.key(label, Line2D([], [], **style))
    return np.concatenate(lines.allsegs[0])


def level_lines(picture: Picture, half_width: float | None) -> list[tuple[Entry, float, Style]]:
    """The label, the value of f and the style for the boundary, and for any margins."""
    lines = [(_BOUNDARY, 0.0, picture.palette.solid)]
    if half_width:
        label = _margin_label(half_width)
        lines += [(label, side * half_width, picture.palette.dashed) for side in (-1, 1)]
    return lines


def _margin_label(half_width: float) -> Entry:
    return Entry(f"margins, f = ±{half_width:.3g}", "margins")


def _rows_with_slack(view: SolutionView) -> Indices:
    """The drawn rows that fall short of their margin, or none if there are too many."""
    margins = np.asarray(view.targets) * view.values
    rows = view.drawn_rows(view.is_support & (margins < (1 - 1e-6) * (view.half_width or 0)))
    return rows if len(rows) <= _MOST_SLACKS else rows[:0]


def _nearest_on_margin(
    view: SolutionView, rows: Indices, margin: Floats, limits: list[Range]
) -> Floats | None:
    """The nearest point to each row on its own margin.

    For a linear kernel that lies along w. Otherwise it is one of the points of the drawn `margin`,
    with distances as they look within these `limits`.
    """
    points, w = np.asarray(view.points)[rows], view.w
    if view.predictor.kernel.keeps_inputs and w is not None and w.any():
        slack = (np.asarray(view.targets) * (view.half_width or 0) - view.values)[rows]
        return np.asarray(points + np.outer(slack, w / (w @ w)))
    if not len(margin):
        return None
    sizes = np.ptp(limits, axis=1)
    return np.asarray(margin[KDTree(margin / sizes).query(points / sizes)[1]])


def _is_within(points: Floats, limits: list[Range]) -> Mask:
    low, high = np.transpose(limits)
    return np.asarray(((low <= points) & (points <= high)).all(axis=1))


def crossings(x: Floats, f: Floats) -> Floats:
    """The x at which the broken line through the points (x, f) changes sign."""
    before = np.flatnonzero((f[:-1] > 0) != (f[1:] > 0))
    share = f[before] / (f[before] - f[before + 1])
    return np.asarray(x[before] + share * (x[before + 1] - x[before]))

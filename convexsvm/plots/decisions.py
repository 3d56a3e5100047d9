"""A classifier, or a one-class SVM: on a line, in a plane, or by its decision values."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from convexsvm.arrays import Floats, Indices
from convexsvm.plots.fitted import Fitted
from convexsvm.plots.style import COLOURS, DASHED, GREY, SOLID, Picture, name_ticks, span

_MOST_SLACKS = 400  # more would hide the points
_BOUNDARY, _SLACK = "boundary, f = 0", "slack"
_SHADE: dict[str, Any] = {"color": "black", "alpha": 0.06, "linewidth": 0}


def thresholds(picture: Picture, fit: Fitted) -> Any:
    """f over the one feature, with the points on the axis."""
    ax, x = picture.ax, np.asarray(fit.points)[:, 0]
    grid = fit.line(0.08)
    f = fit.f(grid[:, None])
    fit.mark(picture, np.column_stack([x, 0 * x]))
    ax.axhline(0, color=GREY, linewidth=0.6)
    picture.line("f(x)", grid, f, color=COLOURS[2], linewidth=1.6)
    found = _crossings(grid, f)
    label = "threshold" + "s" * (len(found) > 1)
    label += " " + ", ".join(f"{each:.4g}" for each in found) if len(found) <= 3 else ""
    for place in found:
        picture.key(label, ax.axvline(place, **SOLID, gid="threshold"))
    if fit.edge:
        for level in (-fit.edge, fit.edge):
            for place in _crossings(grid, f - level):
                picture.key(_margins(fit.edge), ax.axvline(place, **DASHED, gid="margin"))
        ax.fill_between(
            grid, 0, 1, np.abs(f) < fit.edge, transform=ax.get_xaxis_transform(), **_SHADE
        )
        rows, y = _short_rows(fit), np.asarray(fit.targets)
        ends = [np.column_stack([x, each])[rows] for each in (fit.values, y * fit.edge)]
        picture.segments(_SLACK, *ends, linewidth=2, marker="_")
        reach = min(np.abs(f).max(), 4 * fit.edge)
        ax.set_ylim(span(np.array([-1, 1]) * max(reach, fit.edge)))
    ax.set_xlim(grid[0], grid[-1])
    return picture.finish(fit.title, fit.names[0], "f(x)")


def boundary(picture: Picture, fit: Fitted) -> Any:
    ax, points = picture.ax, np.asarray(fit.points)
    fit.mark(picture, points)
    limits = frame(ax, points)
    side = 50 if fit.is_slow else 220
    across, up = np.meshgrid(*(np.linspace(*ends, side) for ends in limits))
    f = fit.f(np.column_stack([across.ravel(), up.ravel()])).reshape(side, side)
    tints = COLOURS[:2] if fit.is_classifier else COLOURS[1::-1]
    top = 2 * np.abs(f).max() or 1.0
    ax.contourf(across, up, f, [-top, 0, top], colors=tints, alpha=0.09)

    def contour(label: str, level: float, style: dict[str, Any]) -> Floats:
        if not f.min() < level < f.max():
            return np.zeros((0, 2))
        looks = {"linewidths": style["linewidth"], "linestyles": style.get("linestyle", "-")}
        lines = ax.contour(across, up, f, [level], colors="black", **looks)
        lines.set_gid(label)
        picture.key(label, Line2D([], [], **style))
        return np.concatenate(lines.allsegs[0])

    contour(_BOUNDARY, 0, SOLID)
    if fit.edge:
        short, y = _short_rows(fit), np.asarray(fit.targets)
        for sign in (-1, 1):
            margin = contour(_margins(fit.edge), sign * fit.edge, DASHED)
            rows = short[y[short] == sign]
            if (ends := _on_margin(fit, rows, margin, np.ptp(limits, axis=1))) is not None:
                picture.segments(_SLACK, points[rows], ends)
    ax.set(xlim=limits[0], ylim=limits[1])
    return picture.finish(fit.title, *fit.names)


def by_class(picture: Picture, fit: Fitted) -> Any:
    """Each class's decision values, scattered within a band of its own."""
    ax, f = picture.ax, fit.values
    bands = np.zeros(len(f)) if fit.targets is None else (fit.targets + 1) / 2
    heights = bands + np.random.default_rng(0).uniform(-0.36, 0.36, len(f))
    fit.mark(picture, np.column_stack([f, heights]))
    for label, level, style in levels(fit.edge):
        picture.key(label, ax.axvline(level, **style))
    names = list(map(str, fit.solution.classes.tolist())) if fit.is_classifier else []
    name_ticks(ax.yaxis, range(len(names)), names)
    return picture.finish(fit.title, "decision value f(x)", "")


def frame(ax: Any, points: Floats) -> list[tuple[float, float]]:
    """Limits around the points. Where their ranges are alike, right angles are kept."""
    limits = [span(column) for column in points.T]
    width, height = np.ptp(limits, axis=1)
    if 1 / 3 < width / height < 3:
        ax.set_aspect("equal")
    return limits


def levels(edge: float | None) -> list[tuple[str, float, dict[str, Any]]]:
    """The label, the f and the style of the boundary, and of any margins."""
    margins = [(_margins(edge), side * edge, DASHED) for side in (-1, 1)] if edge else []
    return [(_BOUNDARY, 0.0, SOLID), *margins]


def _margins(edge: float) -> str:
    return f"margins, f = ±{edge:.3g}"


def _short_rows(fit: Fitted) -> Indices:
    """Those that fall short of their margin, unless there are too many to draw."""
    reach = np.asarray(fit.targets) * fit.values
    rows = fit.among(fit.is_support & (reach < (1 - 1e-6) * (fit.edge or 0)))
    return rows if len(rows) <= _MOST_SLACKS else rows[:0]


def _on_margin(fit: Fitted, rows: Indices, margin: Floats, sizes: Floats) -> Floats | None:
    """The nearest point to each row on its own margin: along w, or of a curve as it is drawn."""
    points, w = np.asarray(fit.points)[rows], fit.w
    if fit.predictor.kernel.keeps_inputs and w is not None and w.any():
        lack = (np.asarray(fit.targets) * (fit.edge or 0) - fit.values)[rows]
        return np.asarray(points + np.outer(lack, w / (w @ w)))
    return margin[KDTree(margin / sizes).query(points / sizes)[1]] if len(margin) else None


def _crossings(x: Floats, f: Floats) -> Floats:
    """Where the line through these values changes sign."""
    before = np.flatnonzero((f[:-1] > 0) != (f[1:] > 0))
    share = f[before] / (f[before] - f[before + 1])
    return np.asarray(x[before] + share * (x[before + 1] - x[before]))

"""A regression: its curve over one feature, or its targets against its predictions."""

import numpy as np
from matplotlib.axes import Axes

from convexsvm.numerics.arrays import Floats, dense
from convexsvm.plots.legends import Entry
from convexsvm.plots.picture import Picture, padded_range
from convexsvm.plots.view import SolutionView

_MOST_TERMS = 30


def curve(picture: Picture, view: SolutionView) -> Axes:
    """Draw f over the one feature, with its tube or its weighted basis functions."""
    x, t = np.asarray(view.points)[:, 0], np.asarray(view.targets)
    grid = view.grid(picture, 0.02)
    f = view.f(grid[:, None])
    _fit_and_tube(picture, view, x, grid, f)
    shown = [t, np.clip(f, *padded_range(t, 0.6))]  # a curve that overfits may leave the picture
    if view.half_width is None and (terms := _weighted_functions(view, grid)) is not None:
        shown.append(_draw_terms(picture, grid, terms, view.b, np.concatenate(shown)))
    heights, tube = np.concatenate(shown), view.half_width or 0
    picture.limits("y", padded_range(np.append(heights - tube, heights + tube), 0.05))
    return picture.finish(view.title, view.axis_names[0], "t")


def _draw_terms(picture: Picture, grid: Floats, terms: Floats, b: float, shown: Floats) -> Floats:
    """Draw each column wⱼφⱼ of `terms`, and give the heights at which they were drawn.

    They start from b. If they would then dwarf the heights already `shown`, they are shrunk and
    drawn below those.
    """
    low, high = padded_range(shown, 2)
    base, base_label, label = b, "b", "b + wⱼφⱼ(x)"
    if not (low < b + terms.min() and b + terms.max() < high):
        height = np.ptp(padded_range(shown))
        factor = float(f"{max(2 * np.ptp(np.append(terms, 0)) / height, 1):.1g}")
        terms = terms / factor
        base = shown.min() - height / 12 - max(terms.max(), 0)
        divisor = f" / {factor:g}" if factor > 1 else ""
        base_label, label = "their zero", f"wⱼφⱼ(x){divisor}"
    palette, entry = picture.palette, Entry(f"{label}, for each j", label)
    for term, style in zip(terms.T, palette.strokes(terms.shape[1], 0.9), strict=True):
        picture.line(entry, grid, base + term, **style)
    picture.line(base_label, grid[[0, -1]], [base, base], **palette.thin | {"linestyle": ":"})
    return np.asarray(base + terms.ravel())


def targets(picture: Picture, view: SolutionView) -> Axes:
    """Draw each target against its prediction."""
    ends = np.array(picture.limits("x", padded_range(view.values, 0.05)))
    _fit_and_tube(picture, view, view.values, ends, ends)
    return picture.finish(view.title, "prediction f(x)", "target t")


def _fit_and_tube(picture: Picture, view: SolutionView, x: Floats, grid: Floats, f: Floats) -> None:
    """Draw the targets over x, and f with any tube over the grid."""
    palette = picture.palette
    view.mark_rows(picture, np.column_stack([x, np.asarray(view.targets)]))
    picture.line("f(x)", grid, f, **palette.solid, zorder=4)
    if view.half_width:
        edges = f - view.half_width, f + view.half_width
        picture.ax.fill_between(
            grid, *edges, color=palette.foreground, alpha=palette.opacity(0.07), linewidth=0
        )
        for edge in edges:
            picture.line(f"tube, ε = {view.half_width:.3g}", grid, edge, **palette.dashed)


def _weighted_functions(view: SolutionView, grid: Floats) -> Floats | None:
    """A column wⱼφⱼ for each weight that is not 0, if there are several and not too many."""
    if (w := view.w) is None or not 1 < np.count_nonzero(w) <= _MOST_TERMS:
        return None
    return np.asarray((dense(view.predictor.kernel.feature_matrix(grid[:, None])) * w)[:, w != 0])

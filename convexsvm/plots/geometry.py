"""The two classes' hulls, and their nearest points."""

import numpy as np
from matplotlib.axes import Axes

from convexsvm.display import RowLabels
from convexsvm.errors import InputError, NotSeparableError
from convexsvm.model.classifier import Classifier
from convexsvm.model.subclasses.overrides import require_form
from convexsvm.numerics.arrays import Floats, dense
from convexsvm.plots.decisions import level_lines
from convexsvm.plots.labels import row_texts
from convexsvm.plots.legends import Entry
from convexsvm.plots.marks import class_name, mark_classes
from convexsvm.plots.picture import Picture
from convexsvm.plots.view import SolutionView, axis_names

_MOST_CORNERS = 2_000


def hulls(
    problem: Classifier, *, ax: Axes | None = None, legend: bool = True, labels: RowLabels = None
) -> Axes:
    """Draw the convex hulls of a linear classifier's two classes, and their nearest points.

    The boundary is at right angles to the segment between those points. Where α has a cap, as in
    `SoftMargin`, `NuSVM` and `NearestHulls`, the hulls are the reduced ones that the cap allows.
    Where the hulls meet, a point in both is marked.

    Parameters
    ----------
    problem : Classifier
        A problem on two features, with the linear kernel and an intercept.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.
    labels : {"row", "alpha"}, sequence or dict, optional
        What to write beside the points: each row's number, each α that is not 0, or your own
        texts. Give one text for each row, or a dict from a row's number to its text.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X, y = [[0, 0], [0, 2], [3, 1], [4, 3]], ["a", "a", "b", "b"]
    >>> ax = cs.plots.hulls(cs.HardMargin(X, y))
    >>> ax.lines[0].get_gid()
    'distance 3'
    """
    is_plane = isinstance(problem, Classifier) and problem.n_features == 2
    if not (is_plane and problem.kernel.keeps_inputs and problem.intercept):
        raise InputError("hulls takes a linear classifier's problem on two features, with b.")
    require_form(problem, "hulls")
    form = problem.lowering().model.bare_form
    has_either_sign = ((form.lo < 0) & (form.hi > 0)).any()
    if form.d.any() or has_either_sign or not problem.w_follows_from_alpha:
        raise InputError(f"The dual of {type(problem).__name__} is no distance between hulls.")
    caps = form.hi - form.lo
    try:
        view = SolutionView(problem)
    except NotSeparableError as error:
        # No α is optimal here. Its place is taken by the weights that give the shared point.
        picture = Picture(ax, legend, row_texts(labels, problem.n_samples, error.weights))
        points, total = dense(problem.X), form.sums.max(initial=0) or 1.0
        picture.plane(points)
        picture.place_rows(points, np.arange(len(points)))
        mark_classes(picture, points, problem.y, problem.classes.tolist())
        _fill_hulls(picture, points, problem.y, caps / total)
        shared = (error.weights * (problem.y > 0)) @ points
        _star(picture, Entry("a point in both hulls", "in both"), shared[None, :], 220)
        return picture.finish(f"The hulls meet. {problem!r}", *axis_names(problem.columns))
    return draw_hulls(Picture(ax, legend, view.texts(labels)), view, caps)


def draw_hulls(picture: Picture, view: SolutionView, caps: Floats) -> Axes:
    """Draw the hulls of a solved problem. `caps` holds the upper bound on each α."""
    palette, points, y = picture.palette, np.asarray(view.points), np.asarray(view.targets)
    alpha, w = np.asarray(view.alpha), np.asarray(view.w)
    total = alpha.sum() / 2
    picture.plane(points)
    view.mark_rows(picture, points, rings=False)
    _fill_hulls(picture, points, y, caps / total)
    nearest = np.array([(alpha * (y == sign)) @ points / total for sign in (-1, 1)])
    _star(picture, "nearest points", nearest, 170)
    distance = np.linalg.norm(nearest[1] - nearest[0])
    picture.line(
        f"distance {distance:.4g}", *nearest.T, **palette.stroke(palette.alarm, 2.2), zorder=4
    )
    draw_planes(picture, w, view.b, view.half_width, nearest.mean(axis=0))
    return picture.finish(view.title, *view.axis_names)


def draw_planes(
    picture: Picture, w: Floats, b: float, half_width: float | None, near: Floats
) -> None:
    """Draw the lines on which w·x + b is 0 and ±`half_width`. `near` is a point in the picture."""
    if not w.any():
        return
    along = np.array([-w[1], w[0]]) / np.linalg.norm(w) * (1 + 1e-3 * np.abs(near).max())
    for label, level, style in level_lines(picture, half_width):
        foot = near + (level - b - w @ near) * w / (w @ w)
        line = picture.ax.axline(tuple(foot), tuple(foot + along), **style, gid=label.full)
        picture.key(label, line)


def _star(picture: Picture, label: str | Entry, places: Floats, size: float) -> None:
    looks = {"facecolors": picture.palette.background, "edgecolors": picture.palette.foreground}
    picture.dots(label, places, size, marker="*", zorder=5, **looks)


def _fill_hulls(picture: Picture, points: Floats, y: Floats, caps: Floats) -> None:
    """Shade each class's hull. `caps` bounds the weight of each point in an average."""
    is_reduced = bool(((caps > 0) & (caps < 1)).any())
    for k, (sign, hatch) in enumerate([(-1, None), (1, "/")]):
        own, colour = (y == sign) & (caps > 0), picture.palette.colour(k)
        corners = _corners(points[own], np.minimum(caps[own], 1))
        name = "reduced hull" if is_reduced else "convex hull"
        (patch,) = picture.ax.fill(
            *corners.T, facecolor=(colour, 0.18), edgecolor=colour, hatch=hatch, gid=name
        )
        picture.key(Entry(f"{name}, {class_name(sign)}", f"hull, {class_name(sign)}"), patch)


def _corners(points: Floats, caps: Floats) -> Floats:
    """The corners of {Σ λᵢxᵢ : 0 ≤ λ ≤ caps, Σ λ = 1}, anticlockwise.

    The furthest point in a direction fills the caps of the points in their order along it. Any
    corner between two known ones is the furthest at right angles to their chord.
    """
    origin, sizes = points.mean(axis=0), np.ptp(points, axis=0)
    sizes = np.where(sizes > 0, sizes, 1)
    scaled = (points - origin) / sizes

    def furthest(direction: Floats) -> Floats:
        order = np.argsort(-scaled @ direction)
        filled = np.minimum(np.cumsum(caps[order]), 1)
        return np.asarray(np.diff(filled, prepend=0) @ scaled[order])

    first = furthest(np.array([1, 0.618]))
    corners, ahead = [first], [first, furthest(np.array([-1, -0.618]))]
    while ahead and len(corners) < _MOST_CORNERS:
        chord = ahead[-1] - corners[-1]
        outward = np.array([chord[1], -chord[0]])
        between = furthest(outward)
        if outward @ (between - corners[-1]) > 1e-4 * np.linalg.norm(chord):
            ahead.append(between)
        else:
            corners.append(ahead.pop())
    return np.asarray(origin + sizes * np.array(corners))

"""A classifier with an output for each class: the regions in which each f is the greatest."""

import numpy as np
from matplotlib.axes import Axes

from convexsvm.numerics.arrays import Floats
from convexsvm.plots.decisions import Surface, contour, on_the_plane
from convexsvm.plots.picture import MOST_NAMED, Picture
from convexsvm.plots.view import SolutionView

_TINT = 0.13


def on_a_line(picture: Picture, view: SolutionView) -> Axes:
    """Draw each f over the one feature, with the points on the axis and the regions shaded."""
    palette, x = picture.palette, np.asarray(view.points)[:, 0]
    grid = view.grid(picture, 0.08)
    f, count = view.f(grid[:, None]), len(view.classes)
    view.mark_rows(picture, np.column_stack([x, np.zeros_like(x)]))
    picture.ax.axhline(0, **palette.stroke(palette.grey, 0.6))
    for label, own, style in zip(view.classes, f.T, palette.strokes(count, 1.6), strict=True):
        picture.line(f"f of class {label}" if 2 * count <= MOST_NAMED else None, grid, own, **style)
    shade_intervals(picture, grid, f)
    return picture.finish(view.title, view.axis_names[0], "f(x)")


def in_a_plane(picture: Picture, view: SolutionView) -> Axes:
    """Draw the region of each class, and its boundary, in the plane of the two features."""
    points = np.asarray(view.points)
    limits = picture.plane(points)
    view.mark_rows(picture, points)
    shade_regions(picture, on_the_plane(view.f, limits, view.resolution), view.classes)
    return picture.finish(view.title, *view.axis_names)


def shade_intervals(picture: Picture, grid: Floats, f: Floats, label: str = "thresholds") -> None:
    """Shade the intervals in which each column of f is the greatest, and draw their ends."""
    ax, palette = picture.ax, picture.palette
    places, winners = changes_of_class(grid, f)
    for place in places:
        picture.key(label, ax.axvline(place, **palette.solid, gid="threshold"))
    ends = [grid[0], *places, grid[-1]]
    for low, high, k in zip(ends, ends[1:], winners, strict=False):
        ax.axvspan(low, high, color=palette.colour(k), alpha=palette.opacity(_TINT), linewidth=0)


def changes_of_class(grid: Floats, f: Floats) -> tuple[Floats, list[int]]:
    """Where another column of f becomes the greatest, and that column in each interval."""
    winners = f.argmax(axis=1)
    before = np.flatnonzero(np.diff(winners))
    # Where the lead of one winner over the next, as a straight line, falls to 0.
    first, second = (
        f[at, winners[before]] - f[at, winners[before + 1]] for at in (before, before + 1)
    )
    places = grid[before] + np.diff(grid)[before] * first / (first - second)
    return places, [*winners[before], winners[-1]]


def shade_regions(
    picture: Picture, surface: Surface, classes: list[object], label: str = "boundary"
) -> None:
    """Shade the region in which each class's f is the greatest, and draw its boundary."""
    palette = picture.palette
    for k, lead in enumerate(leads(surface)):
        if (top := lead.f.max()) > 0:
            region = picture.ax.contourf(
                *lead, [0, 2 * top], colors=palette.colour(k), alpha=palette.opacity(_TINT)
            )
            region.set_gid(f"region of {classes[k]}")
        contour(picture, label, lead, 0, palette.stroke(palette.foreground, 1.2))


def leads(surface: Surface) -> list[Surface]:
    """For each class, its f less the greatest of the others."""
    ranked = np.sort(surface.f, axis=-1)
    second, greatest = ranked[..., -2:-1], ranked[..., -1:]
    differences = surface.f - np.where(surface.f == greatest, second, greatest)
    return [surface._replace(f=each) for each in np.moveaxis(differences, -1, 0)]

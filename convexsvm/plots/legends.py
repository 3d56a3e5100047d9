"""A legend that has the style's size where there is room, and never takes over a small panel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from convexsvm.display import plain
from convexsvm.numerics.arrays import Floats
from convexsvm.plots.palette import Palette, Style, is_default, stands_out
from convexsvm.plots.panel import Panel
from convexsvm.plots.text import AS_TEXT, points, shortened

_LEAST_SIZE = 4.5  # points
# The most that a legend takes: of the area of the axes, now and after a later `tight_layout`.
_ON_AXES, _ON_TIGHT_AXES = 0.3, 0.45
_BESIDE, _BELOW = 0.4, 0.27  # of the panel's width, and of its height
_COMPACT: Style = {
    "labelspacing": 0.25,
    "handlelength": 1.3,
    "handletextpad": 0.4,
    "columnspacing": 0.9,
    "borderpad": 0.3,
    "borderaxespad": 0.3,
}


class Entry(NamedTuple):
    """The words of a legend's entry, and fewer for where room is short."""

    full: str
    brief: str


def keyed(owner: Axes | Figure, keys: Sequence[tuple[str, Artist]], **options: Any) -> Legend:
    """A legend whose labels stay text. matplotlib would hide one that starts with an underscore."""
    legend = owner.legend([artist for _, artist in keys], ["x"] * len(keys), **options)
    for text, (label, _) in zip(legend.get_texts(), keys, strict=True):
        text.set(text=label, **AS_TEXT)
    return legend


def add_legend(ax: Axes, keys: Sequence[tuple[Entry, Artist]], palette: Palette) -> None:
    """Put a legend beside or below the axes, or on them if no layout engine would make room.

    One that is too large gets fewer words, and then smaller letters. If those could not be read,
    there is no legend.
    """
    panel, size = Panel(ax), points("legend.fontsize")
    place = _place(panel, palette)

    def measured(labels: list[str], size: float, **options: Any) -> Floats:
        """Make the legend, and give its width and height in inches."""
        pairs = [(label, artist) for label, (_, artist) in zip(labels, keys, strict=True)]
        # To measure it at the best place would be to search the data for that place.
        legend = keyed(ax, pairs, fontsize=size, **place | options | {"loc": "center"})
        inches: Floats = np.array(legend.get_window_extent().size) / ax.figure.dpi
        legend.set_loc(place["loc"])
        for handle in legend.legend_handles:
            if isinstance(handle, PathCollection):  # markers, whose sizes vary
                handle.set(sizes=[0.36 * size**2], linewidth=0.09 * size)
        return inches

    full = [shortened(plain(entry.full), 36) for entry, _ in keys]
    inches = measured(full, size)
    columns, factor = _best_columns(panel, inches, len(keys))
    if factor >= 1:
        if columns > 1:
            measured(full, size, ncols=columns, columnspacing=_COMPACT["columnspacing"])
        return
    brief = [shortened(plain(entry.brief), 24) for entry, _ in keys]
    columns, factor = _best_columns(panel, measured(brief, size, **_COMPACT), len(keys))
    size *= min(factor, 1)
    # Letters are fitted to pixels, so a legend is not quite proportional to their size.
    while size >= _LEAST_SIZE:
        if _room(panel, measured(brief, size, ncols=columns, **_COMPACT)) >= 1:
            return
        size *= 0.95
    if (legend := ax.get_legend()) is not None:
        legend.remove()


def _best_columns(panel: Panel, one_column: Floats, entries: int) -> tuple[int, float]:
    """The number of columns that leaves the most room, and the `_room` that it leaves."""
    counts = range(1, entries + 1 if panel.has_layout and not panel.is_alone else 2)
    rooms = [
        _room(panel, one_column * [count, np.ceil(entries / count) / entries]) for count in counts
    ]
    return counts[int(np.argmax(rooms))], max(rooms)


def _room(panel: Panel, inches: Floats) -> float:
    """The factor by which a legend of this width and height could grow. Below 1 it is too large."""
    if panel.has_layout:
        shares = (_BESIDE, 0.85) if panel.is_alone else (0.88, _BELOW)
        return float(np.min(shares * panel.cell / inches))
    area = min(_ON_AXES * panel.axes.prod(), _ON_TIGHT_AXES * panel.tight_axes.prod())
    return float(min(np.sqrt(area / inches.prod()), *(0.95 * panel.axes / inches)))


def _place(panel: Panel, palette: Palette) -> Style:
    """Where the legend goes, and the colours in which it can be read there."""
    ax = panel.ax
    looks: Style = {}
    if not stands_out(mpl.rcParams["text.color"], palette.background):  # axes of another style
        looks = {"facecolor": palette.background, "labelcolor": palette.foreground, "frameon": True}
    if not panel.has_layout:
        return {"loc": mpl.rcParams["legend.loc"]} | looks
    if is_default("legend.frameon") and stands_out(
        palette.foreground, ax.figure.figure.get_facecolor()
    ):
        looks["frameon"] = False
    if panel.is_alone:
        return {"loc": "upper left", "bbox_to_anchor": (1.01, 1)} | looks
    below = ax.transAxes + ScaledTranslation(0, -panel.below, ax.figure.dpi_scale_trans)
    return {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below} | looks

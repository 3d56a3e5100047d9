"""One picture while it is drawn: its axes, its limits, and what its legend and labels will say."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from convexsvm.display import plain
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.validation import as_flag
from convexsvm.plots.labels import write_beside
from convexsvm.plots.legends import Entry, add_legend
from convexsvm.plots.palette import Palette, is_default, relative
from convexsvm.plots.panel import Panel
from convexsvm.plots.text import AS_TEXT, LINE_HEIGHT, points, shortened, wrapped_title

Range: TypeAlias = tuple[float, float]

SIZE = 7.6, 4.6  # inches
MOST_NAMED = 14  # in a legend

# The limits and the scale that a picture gave an axis, to tell them from those that a user set.
_OUR_LIMITS: WeakKeyDictionary[Axis, tuple[Range, str]] = WeakKeyDictionary()
_OUR_TITLES: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()


class Picture:
    """Axes, new unless they are given, with the entries of their legend.

    `texts` has the label of each row of the data that is to get one.
    """

    def __init__(
        self, ax: Axes | None, legend: bool = True, texts: Mapping[int, str] | None = None
    ) -> None:
        self.has_legend = as_flag(legend, "legend")
        if ax is None:
            import matplotlib.pyplot as plt  # which chooses a backend

            # Larger letters need more room, but should still look larger.
            grown = np.array(SIZE) * max(relative("font.size"), 1) ** 0.6
            size = tuple(grown) if is_default("figure.figsize") else None
            ax = plt.subplots(figsize=size, layout="compressed")[1]
        elif not isinstance(ax, Axes):
            raise InputError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}.")
        self.ax, self.palette = ax, Palette.of(ax)
        self.texts = dict(texts or {})
        self._keys: dict[Entry, Artist] = {}
        self._rows: tuple[Floats, Indices] | None = None

    def key(self, label: str | Entry | None, artist: Artist) -> None:
        """Add an entry to the legend, unless the label is None or it has one with this label."""
        if label:
            self._keys.setdefault(Entry(label, label) if isinstance(label, str) else label, artist)

    def line(self, label: str | Entry | None, *data: ArrayLike, **style: Any) -> None:
        """Draw a line. Without a label it has no entry in the legend."""
        self.key(label, *self.ax.plot(*data, **style, gid=name_of(label)))

    def lines(self, names: Sequence[str], x: Floats, heights: Floats) -> None:
        """Draw a line for each row of `heights`, named in the legend unless they are too many."""
        for name, row, style in zip(names, heights, self.palette.strokes(len(names)), strict=True):
            self.line(name if len(names) <= MOST_NAMED else None, x, row, **style)

    def dots(self, label: str | Entry | None, places: Floats, size: float, **style: Any) -> None:
        """Draw a marker at each row (x, y) of `places`. Without a label they have no legend."""
        if len(places):
            style = {"linewidths": 0.9 if "edgecolors" in style else 0, "zorder": 3} | style
            style["linewidths"] *= relative("lines.linewidth")
            area = size * relative("lines.markersize") ** 2
            self.key(
                label,
                self.ax.scatter(places[:, 0], places[:, 1], area, gid=name_of(label), **style),
            )

    def segments(self, label: str, starts: Floats, ends: Floats, **style: Any) -> None:
        """Draw a straight segment from each row (x, y) of `starts` to that of `ends`."""
        if len(starts):
            path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
            self.line(label, *path.T, **self.palette.thin | style)

    def place_rows(self, places: Floats, drawn: Indices) -> None:
        """Say where each row of the data is, and which are drawn, for the sake of their labels."""
        self._rows = places, drawn

    def limits(self, name: Literal["x", "y"], wanted: Range) -> Range:
        """Give an axis the `wanted` limits, unless the user set some. Return those that it has.

        Those of an earlier picture on the same axis, or on one that is shared with it, are widened.
        """
        ax = self.ax
        axis, current = getattr(ax, f"{name}axis"), getattr(ax, f"get_{name}lim")()
        if not getattr(ax, f"get_autoscale{name}_on")():
            earlier, scale = _OUR_LIMITS.get(axis, (None, None))
            if scale in (None, axis.get_scale()):
                if earlier != current:
                    return min(current), max(current)
                wanted = min(*wanted, *current), max(*wanted, *current)
        limits = getattr(ax, f"set_{name}lim")(wanted[::-1] if axis.get_inverted() else wanted)
        for each in getattr(ax, f"get_shared_{name}_axes")().get_siblings(ax):
            _OUR_LIMITS[getattr(each, f"{name}axis")] = limits, axis.get_scale()
        return wanted

    def plane(self, places: Floats) -> list[Range]:
        """Set limits around these places. If the ranges are alike, both axes get the same scale."""
        x, y = (padded_range(column) for column in places.T)
        limits = [self.limits("x", x), self.limits("y", y)]
        width, height = np.ptp(limits, axis=1)
        if 1 / 3 < width / height < 3 and self.ax.get_aspect() == "auto":
            self.ax.set_aspect("equal")
        return limits

    def finish(self, title: str, x: str, y: str) -> Axes:
        """Add the title, the names of the axes, the legend and the labels, and give the axes."""
        ax = self.ax
        self._add_title(title)
        ax.set_xlabel(shortened(plain(x), 70), **AS_TEXT)
        ax.set_ylabel(shortened(plain(y), 50), **AS_TEXT)
        if is_default("axes.edgecolor") and not mpl.rcParams["xtick.top"]:
            ax.spines[["top", "right"]].set_visible(False)
        if self._keys and self.has_legend:
            add_legend(ax, list(self._keys.items()), self.palette)
        if self._rows is not None and self.texts:
            places, drawn = self._rows
            rows = [row for row in drawn.tolist() if row in self.texts]
            texts = [self.texts[row] for row in rows]
            write_beside(ax, places[rows], texts, places[drawn], self.palette.foreground)
        return ax

    def _add_title(self, title: str) -> None:
        """It has two lines, or three if there is room. A title that the user set stays."""
        ax, panel = self.ax, Panel(self.ax)
        titles = {ax.get_title(side) for side in ("left", "center", "right")}
        if titles - {"", _OUR_TITLES.get(ax)}:
            return
        inches = 0.85 * panel.cell[0]
        if panel.has_layout and panel.is_alone and self._keys and self.has_legend:
            inches = 0.68 * panel.cell[0]
        room = 72 * panel.cell[1] / 4 / (LINE_HEIGHT * points("axes.titlesize"))
        # A layout engine misjudges the room above axes whose shape is fixed.
        lines = int(np.clip(room, 2, 3 if panel.has_layout and ax.get_aspect() == "auto" else 2))
        _OUR_TITLES[ax] = wrapped_title(title, inches, lines)
        ax.set_title(_OUR_TITLES[ax], **AS_TEXT)


def name_of(label: str | Entry | None) -> str | None:
    """The name under which an artist with this label can be found: its `gid`."""
    return label.full if isinstance(label, Entry) else label


def padded_range(values: Floats, padding: float = 0.08) -> Range:
    """The range of the values, widened at each end by the share `padding` of its length."""
    low, high = float(np.min(values)), float(np.max(values))
    room = padding * (high - low) or max(1.0, 1e-6 * abs(low))
    return low - room, high + room


def scale_for(values: Floats) -> str:
    """The scale that suits an axis with these values."""
    return "log" if values.min() > 0 and values.max() >= 30 * values.min() else "linear"

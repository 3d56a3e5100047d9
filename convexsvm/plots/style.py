"""The look that all pictures share, and users' text in them."""

import re
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.transforms import ScaledTranslation

from convexsvm.arrays import Floats
from convexsvm.display import plain

# Okabe and Ito's colours, which colour-blind eyes tell apart. The first two also differ in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000", "#999999")
ALARM, GREY = "#D55E00", "#707070"
SIZE = 7.6, 4.6  # inches

SIDES: tuple[dict[str, Any], ...] = (
    {"marker": "o", "color": COLOURS[0]},
    {"marker": "^", "color": COLOURS[1]},
)
SOLID: dict[str, Any] = {"color": "black", "linewidth": 1.6}
DASHED: dict[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": "--"}
THIN: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
RING: dict[str, Any] = {"marker": "o", "facecolors": "none", "edgecolors": "black"}

_LINES = ("-", "--", ":", "-.")
_MOST_NAMED = 14
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


class Picture:
    """Axes, new unless they are given, and the keys for their legend."""

    def __init__(self, ax: Any) -> None:
        if ax is None:
            import matplotlib.pyplot as plt  # which chooses a backend

            ax = plt.subplots(figsize=SIZE, layout="compressed")[1]
        self.ax = ax
        self._keys: dict[str, Any] = {}

    def key(self, label: str, artist: Any) -> None:
        self._keys.setdefault(label, artist)

    def line(self, label: str | None, *data: Any, **style: Any) -> None:
        (artist,) = self.ax.plot(*data, **style, gid=label)
        if label:
            self.key(label, artist)

    def lines(self, names: Sequence[str], x: Floats, heights: Floats) -> None:
        """One for each row of `heights`, with keys unless they are too many."""
        for name, row, style in zip(names, heights, line_styles(len(names)), strict=True):
            self.line(name if len(names) <= _MOST_NAMED else None, x, row, **style)

    def dots(self, label: str, places: Floats, size: float, **style: Any) -> None:
        """`places` has a row (x, y) for each."""
        if len(places):
            style = {"linewidths": 0.9 if "edgecolors" in style else 0, "zorder": 3} | style
            self.key(label, self.ax.scatter(*places.T, s=size, gid=label, **style))

    def segments(self, label: str, starts: Floats, ends: Floats, **style: Any) -> None:
        if len(starts):
            path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
            self.line(label, *path.T, **THIN | style)

    def finish(self, title: str, x: str, y: str) -> Any:
        ax = self.ax
        # Four digits of a parameter are enough to read.
        title = re.sub(r"\d+\.\d{6,}(e[-+]\d+)?", lambda found: f"{float(found[0]):.4g}", title)
        inches = ax.get_position(original=True).width * ax.figure.get_figwidth()
        title = plain(title).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
        lines = textwrap.fill(title, max(int(13 * inches), 24), max_lines=3)
        ax.set_title(lines, size=9.5, loc="left", **_AS_TEXT)
        ax.set_xlabel(plain(x)[:70], **_AS_TEXT)
        ax.set_ylabel(plain(y)[:50], **_AS_TEXT)
        ax.spines[["top", "right"]].set_visible(False)
        if self._keys:
            keys = [(plain(label)[:36], artist) for label, artist in self._keys.items()]
            for handle in keyed(ax, keys, **self._legend_place(inches)).legend_handles:
                if hasattr(handle, "set_sizes"):
                    handle.set(sizes=[32], linewidth=0.9)
        return ax

    def _legend_place(self, inches: float) -> dict[str, Any]:
        """Off the data, unless the figure will make no room, and would cut it off."""
        figure = self.ax.figure
        if figure.get_layout_engine() is None:
            return {"loc": "best", "framealpha": 0.8, "fontsize": 7}
        if len(figure.axes) == 1:
            return {
                "loc": "upper left",
                "bbox_to_anchor": (1.01, 1),
                "frameon": False,
                "fontsize": 9,
            }
        below = self.ax.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        return place | {"ncols": max(int(inches / 1.7), 1), "frameon": False, "fontsize": 8}


def keyed(owner: Any, keys: Sequence[tuple[str, Any]], **options: Any) -> Any:
    """A legend whose labels stay text. matplotlib would hide one that starts with an underscore."""
    legend = owner.legend([artist for _, artist in keys], ["x"] * len(keys), **options)
    for text, (label, _) in zip(legend.get_texts(), keys, strict=True):
        text.set(text=label, **_AS_TEXT)
    return legend


def name_ticks(axis: Any, places: Any, labels: Sequence[str], **style: Any) -> None:
    axis.set_ticks(places, [plain(label)[:24] for label in labels], **_AS_TEXT, **style)


def line_styles(count: int) -> list[dict[str, Any]]:
    looks = zip(range(count), cycle(COLOURS), cycle(_LINES), strict=False)
    return [{"color": colour, "linestyle": line} for _, colour, line in looks]


def span(values: Floats, spare: float = 0.08) -> tuple[float, float]:
    """The range of the values, with a share of it to spare at each end."""
    low, high = float(np.min(values)), float(np.max(values))
    room = spare * (high - low) or max(1.0, 1e-6 * abs(low))
    return low - room, high + room

"""A text beside each row of the data: its number, its α, or the user's own words."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from convexsvm.display import RowLabels, plain
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.validation import as_choice
from convexsvm.plots.text import AS_TEXT, LETTER_WIDTH, LINE_HEIGHT, shortened

_SIZE = "small"  # relative to the style's font.size
_GAP = 5.0  # points between a row and its text
_MOST_ARRANGED = 200  # among more, no place is free
_LONGEST_FRACTION = 9
# Where a text may stand, in the order of preference: its side, and how many lines further out.
_SIDES = [(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)]
_PLACES = [(*side, 0) for side in _SIDES] + [(0, up, k) for k in (1, 2, 3) for up in (1, -1)]


def row_texts(labels: RowLabels, count: int, alpha: Numbers | None) -> dict[int, str]:
    """The text of each row that has one. `alpha` has one number for each of the `count` rows."""
    if labels is None:
        return {}
    if isinstance(labels, str):
        if as_choice(labels, "labels", ("row", "alpha")) == "row":
            return {row: str(row) for row in range(count)}
        if alpha is None:
            raise InputError("There is no α to label the rows with. Use labels='row'.")
        return {int(row): f"α = {_number(alpha[row])}" for row in np.flatnonzero(alpha)}
    texts: dict[Any, object]
    if isinstance(labels, Mapping):
        texts = dict(labels)
        for row in texts:
            if not (isinstance(row, Integral) and 0 <= int(row) < count):
                raise InputError(f"labels has the key {row!r:.40}. The rows are 0 to {count - 1}.")
    elif not np.iterable(labels):
        raise InputError(f"labels is {labels!r:.60}. Give 'row', 'alpha', or a text for each row.")
    elif len(texts := dict(enumerate(labels))) != count:
        raise InputError(f"labels has {len(texts):,} texts, but there are {count:,} rows.")
    shown = {row: "" if text is None else plain(str(text)) for row, text in texts.items()}
    return {row: shortened(text, 60) for row, text in shown.items() if text}


def _number(value: Fraction | float) -> str:
    is_short_fraction = isinstance(value, Fraction) and len(str(value)) <= _LONGEST_FRACTION
    return (str(value) if is_short_fraction else f"{float(value):.3g}").replace("-", "−")


def write_beside(ax: Axes, places: Floats, texts: Sequence[str], rows: Floats, colour: str) -> None:
    """Write each text beside its place (x, y), clear of the `rows` and of the other texts."""
    size, to_points = FontProperties(size=_SIZE).get_size_in_points(), 72 / ax.figure.dpi
    ax.autoscale_view()
    ax.apply_aspect()
    frame = ax.bbox.get_points() * to_points
    centres = ax.transData.transform(rows) * to_points
    taken = np.stack([centres - _GAP / 2, centres + _GAP / 2], axis=1)  # boxes, by two corners
    choices = np.array(_PLACES if len(texts) <= _MOST_ARRANGED else _PLACES[:1])
    sides = choices[:, :2]
    offsets = sides * (_GAP + np.outer(choices[:, 2], [0, LINE_HEIGHT * size]))
    offsets[~sides.all(axis=1)] += 2 * sides[~sides.all(axis=1)]  # as far out as at a corner
    for place, text in zip(places, texts, strict=True):
        best = 0
        if len(choices) > 1:
            extent = size * np.array([LETTER_WIDTH * len(text) + 0.3, LINE_HEIGHT])
            corners = ax.transData.transform(place) * to_points + offsets + (sides - 1) * extent / 2
            boxes = np.stack([corners, corners + extent], axis=1)
            outside = extent.prod() - _overlaps(boxes, frame[None])
            best = int(np.argmin((_overlaps(boxes, taken) + outside).round(3)))
            taken = np.concatenate([taken, boxes[best : best + 1]])
        across, up, further = choices[best]
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 4}
        ax.annotate(
            text,
            tuple(place),
            tuple(offsets[best]),
            textcoords="offset points",
            ha=("right", "center", "left")[across + 1],
            va=("top", "center", "bottom")[up + 1],
            arrowprops=line if further else None,
            size=size,
            color=colour,
            zorder=4.5,
            in_layout=False,
            **AS_TEXT,
        )


def _overlaps(boxes: Floats, others: Floats) -> Floats:
    """The area that each box shares with the others, summed over those."""
    low = np.maximum(boxes[:, None, 0], others[:, 0])
    high = np.minimum(boxes[:, None, 1], others[:, 1])
    return np.asarray(np.maximum(high - low, 0).prod(axis=-1).sum(axis=1))

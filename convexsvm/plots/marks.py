"""The rows of the data as markers, and the rings around some of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.plots.legends import Entry
from convexsvm.plots.picture import MOST_NAMED, Picture

_MOST_POINTS = 3_000


def sample_of_rows(count: int, title: str) -> tuple[Indices, str]:
    """The rows to draw. Of very many they are a fixed sample, and the title then says so."""
    if count <= _MOST_POINTS:
        return np.arange(count), title
    rows = np.random.default_rng(0).choice(count, _MOST_POINTS, replace=False)
    return np.sort(rows), f"{_MOST_POINTS:,} drawn. {title}"


def dot_size(count: int) -> float:
    """The area of a marker, which is smaller the more there are."""
    return float(np.clip(300 / np.sqrt(count), 3, 36))


def class_name(sign: int) -> str:
    return "y = +1" if sign > 0 else "y = −1"


def mark_classes(picture: Picture, places: Floats, signs: Floats, classes: list[object]) -> None:
    """Draw a marker at each place (x, y), in the style of its class."""
    for label, sign, style in zip(classes, (-1, 1), picture.palette.markers(2), strict=True):
        name = class_name(sign)
        entry = name if classes == [-1, 1] else f"{label} ({name})"
        size = dot_size(len(places)) * (1.25 if sign > 0 else 1)  # a triangle looks smaller
        picture.dots(entry, places[signs == sign], size, **style)


def mark_several_classes(
    picture: Picture, places: Floats, own: Indices, classes: Sequence[object]
) -> None:
    """The same for any number of classes. `own` has the position of each row's in `classes`."""
    for k, style in enumerate(picture.palette.markers(len(classes))):
        name = f"class {classes[k]}" if len(classes) <= MOST_NAMED else None
        picture.dots(name, places[own == k], dot_size(len(places)), **style)


def ring(picture: Picture, label: str | Entry, places: Floats, size: float, **style: Any) -> None:
    """Ring the markers of this `size` that are at these places."""
    picture.dots(
        label, places, 3.2 * size, linewidths=_outline(size), **picture.palette.ring | style
    )


def mark_misclassified(picture: Picture, places: Floats, size: float) -> None:
    cross = {"marker": "x", "color": picture.palette.foreground, "linewidths": _outline(size)}
    picture.dots("misclassified", places, 3.2 * size, **cross)


def mark_failures(picture: Picture, label: str | Entry, places: Floats, size: float) -> None:
    """Put a diamond around the rows at which a condition fails."""
    ring(picture, label, places, 1.4 * size, marker="D", edgecolors=picture.palette.alarm)


def _outline(size: float) -> float:
    """Fainter in a crowd, where the rings would otherwise hide everything."""
    return min(0.9, size / 24)

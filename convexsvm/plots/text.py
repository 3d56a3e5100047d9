"""Words in a picture. They have the sizes of the active style, and users' words stay text."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties

from convexsvm.display import plain
from convexsvm.plots.palette import Style

AS_TEXT: Style = {"parse_math": False, "usetex": False}
LETTER_WIDTH, LINE_HEIGHT = 0.56, 1.25  # on average, in units of the font's size
# What a picture shows anyway, in "SoftMargin: 4 points, 1 feature, Linear(), C = 1".
_SIZE_OF_DATA = re.compile(r"(: |, )[\d,]+ points, [\d,]+ features?(, Linear\(\))?")


def points(setting: Any) -> float:
    """A font size of the active style in points, also where it is a word such as "large"."""
    return FontProperties(size=mpl.rcParams[setting]).get_size_in_points()


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def wrapped_title(title: str, inches: float, lines: int) -> str:
    """The title on at most that many lines of this width. A long one loses `_SIZE_OF_DATA`."""
    # Four digits of a parameter are enough to read.
    title = re.sub(r"\d+\.\d{6,}(e[-+]\d+)?", lambda found: f"{float(found[0]):.4g}", title)
    title = plain(title).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    letters = int(72 * inches / (LETTER_WIDTH * points("axes.titlesize")))
    if len(textwrap.wrap(title, max(letters, 16))) > max(lines - 1, 1):
        title = _SIZE_OF_DATA.sub("", title)
    return textwrap.fill(title, max(letters, 16), max_lines=lines, placeholder=" …")


def name_ticks(axis: Axis, places: Sequence[float], labels: Sequence[str], **style: Any) -> None:
    """Put ticks at these places, with labels that are shown as plain text."""
    axis.set_ticks(places, [shortened(plain(each), 24) for each in labels], **AS_TEXT, **style)

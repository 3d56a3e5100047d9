"""The colours and strokes of a picture, read from its axes and from Matplotlib's active style."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self, TypeAlias

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.typing import ColorType

Style: TypeAlias = dict[str, Any]  # keyword arguments for matplotlib

# Okabe and Ito's colours, which colour-blind eyes tell apart. The first two also differ in grey.
_OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#882255", "#999999")
_ALARMS = ("#D55E00", "#C51BC5")  # the second is for a style whose classes look like the first
_LINES = ("-", "--", ":", "-.")
_MARKERS = "o^sDvP*X<>p"


def is_default(setting: Any) -> bool:
    """Whether the active style leaves this entry of `rcParams` as Matplotlib has it."""
    return bool(mpl.rcParams[setting] == mpl.rcParamsDefault[setting])


def relative(setting: Any) -> float:
    """A size in the active style, over Matplotlib's default for it."""
    return float(mpl.rcParams[setting] / mpl.rcParamsDefault[setting])


def brightness(colour: ColorType) -> float:
    """The luma of ITU-R BT.601: 0 for black and 1 for white."""
    return float(np.dot(to_rgb(colour), [0.299, 0.587, 0.114]))


def stands_out(colour: ColorType, background: ColorType) -> bool:
    return abs(brightness(colour) - brightness(background)) > 0.45


def black_or_white(background: ColorType) -> str:
    """Whichever can be read on this background."""
    return "#000000" if brightness(background) > 0.5 else "#ffffff"


@dataclass(frozen=True)
class Palette:
    """What to draw with, so that it suits the style and shows against the background.

    Attributes
    ----------
    background, foreground : str
        The colour of the axes, and that of boundaries and rings.
    colours : tuple of str
        For classes and curves: the style's own, or Okabe and Ito's if it has none.
    """

    background: str
    foreground: str
    colours: tuple[str, ...]

    @classmethod
    def of(cls, ax: Axes | None = None) -> Self:
        """The palette for these axes, or for any that are made in the active style."""
        text = mpl.rcParams["text.color"]
        layers = [mpl.rcParams["axes.facecolor"], mpl.rcParams["figure.facecolor"]]
        if ax is not None:
            layers = [ax.get_facecolor(), ax.figure.figure.get_facecolor()]
        # A transparent figure is meant for a slide on which the style's text can be read.
        background = next((each for each in layers if to_rgba(each)[3] > 0.5), black_or_white(text))
        foreground = text if stands_out(text, background) else black_or_white(background)
        colours = mpl.rcParams["axes.prop_cycle"].by_key().get("color")
        if not colours or is_default("axes.prop_cycle"):
            colours = _OKABE_ITO
        return cls(to_hex(background), to_hex(foreground), tuple(map(to_hex, colours)))

    @property
    def grey(self) -> str:
        """For what should not draw the eye."""
        mixed = np.average([to_rgb(self.foreground), to_rgb(self.background)], 0, [0.6, 0.4])
        return to_hex(tuple(mixed))

    @property
    def alarm(self) -> str:
        """For what is wrong. A style of greys gets no colour."""
        colours = np.array([to_rgb(each) for each in self.colours])
        if not np.ptp(colours, axis=1).any():
            return self.foreground
        is_taken = np.linalg.norm(colours[:2] - to_rgb(_ALARMS[0]), axis=1).min() < 0.25
        return _ALARMS[1] if is_taken else _ALARMS[0]

    @property
    def solid(self) -> Style:
        return self.stroke(self.foreground, 1.6)

    @property
    def dashed(self) -> Style:
        return self.stroke(self.foreground, 0.9, "--")

    @property
    def thin(self) -> Style:
        return self.stroke(self.grey, 0.8)

    @property
    def ring(self) -> Style:
        return {"marker": "o", "facecolors": "none", "edgecolors": self.foreground}

    def colour(self, number: int) -> str:
        return self.colours[number % len(self.colours)]

    def stroke(self, colour: str, width: float, dashes: str = "-") -> Style:
        """A line that is `width` points wide in the default style, and grows with the style's."""
        width *= relative("lines.linewidth")
        return {"color": colour, "linewidth": width, "linestyle": dashes}

    def opacity(self, on_white: float) -> float:
        """That of a tint. A dark background needs more for the tint to be seen."""
        return on_white if brightness(self.background) > 0.5 else 2 * on_white

    def markers(self, count: int) -> list[Style]:
        """That many markers, which differ in shape and colour. The first two are for y = ∓1."""
        shapes = zip(range(count), cycle(_MARKERS))
        return [{"marker": marker, "color": self.colour(k)} for k, marker in shapes]

    def strokes(self, count: int, width: float = 1.5) -> list[Style]:
        """That many lines, which differ in colour and dashes."""
        dashes = zip(range(count), cycle(_LINES))
        return [self.stroke(self.colour(k), width, each) for k, each in dashes]

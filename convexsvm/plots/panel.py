"""How much room there is in and around some axes, before the figure has been laid out."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine

from convexsvm.numerics.arrays import Floats
from convexsvm.plots.text import LINE_HEIGHT, points


class Panel:
    """The sizes of one panel of a figure, each a width and a height in inches.

    Attributes
    ----------
    axes : ndarray of shape (2,)
        The axes as they stand.
    cell : ndarray of shape (2,)
        Their share of the figure, which also has to hold their title, ticks and labels.
    has_layout : bool
        Whether a layout engine will move the axes to make room for a legend outside them.
    is_alone : bool
        Whether the figure has no other axes.
    """

    def __init__(self, ax: Axes) -> None:
        self.ax, figure = ax, ax.figure.figure
        inches = np.array(ax.figure.bbox.size) / figure.dpi
        self.axes: Floats = ax.get_position().size * inches
        self.cell: Floats = ax.get_position(original=True).size * inches
        if (spec := ax.get_subplotspec()) is not None:
            self.cell = inches * _shares(spec)
            if (outer := spec.get_topmost_subplotspec()) is not spec:  # a grid within a grid
                self.cell *= _shares(outer)
        engine = figure.get_layout_engine()
        self.has_layout = spec is not None and isinstance(
            engine, ConstrainedLayoutEngine | TightLayoutEngine
        )
        self.is_alone = len(figure.axes) == 1 and bool((self.cell == inches).all())

    @property
    def below(self) -> float:
        """The inches that the ticks and the name of the x axis take."""
        settings = mpl.rcParams
        gaps = (
            settings["xtick.major.size"] + settings["xtick.major.pad"] + settings["axes.labelpad"]
        )
        return float(1.1 * (points("xtick.labelsize") + points("axes.labelsize")) + gaps) / 72

    @property
    def tight_axes(self) -> Floats:
        """About what `tight_layout` would leave of the axes."""
        lines = self.ax.get_title(mpl.rcParams["axes.titlelocation"]).count("\n") + 1
        above = LINE_HEIGHT * lines * points("axes.titlesize") / 72
        left = self.below + 1.5 * points("ytick.labelsize") / 72
        padding = 1.6 * points("font.size") / 72
        inches = np.maximum(self.cell - [left, above + self.below] - padding, 0.3 * self.cell)
        if self.ax.get_aspect() != "auto":
            return np.asarray(self.axes * np.min(inches / self.axes))
        return np.asarray(inches)


def _shares(spec: SubplotSpec) -> Floats:
    """The shares of its grid's width and height that a cell has."""
    grid = spec.get_gridspec()
    widths, heights = np.array(grid.get_width_ratios()), np.array(grid.get_height_ratios())
    across, up = widths[list(spec.colspan)].sum(), heights[list(spec.rowspan)].sum()
    return np.array([across / widths.sum(), up / heights.sum()])

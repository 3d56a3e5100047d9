"""The pictures of a comparison. A solver has one colour and one marker in all of them."""

import math
import textwrap
from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import FillStyleType

from convexsvm.comparison.grid import FORMS, NATIVE
from convexsvm.comparison.subject import DERIVED_DUAL
from convexsvm.comparison.summary import TARGET_GAPS, fastest, timed
from convexsvm.display import plain
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.plots.legends import keyed
from convexsvm.plots.palette import Palette, Style
from convexsvm.plots.picture import Picture

_MARKERS = "osD^vP<>Xph"
_LINES = ("-", "--", ":")
_FILLS: dict[str, FillStyleType] = {
    NATIVE: "full",
    PRIMAL: "full",
    GRAM_DUAL: "none",
    FACTORED_DUAL: "left",
    DERIVED_DUAL: "bottom",
}
_FALSE_CLAIM: Style = {
    "marker": "o",
    "fillstyle": "none",
    "markersize": 14,
    "linestyle": "",
}
_LEAST_GAP = 1e-16  # a smaller gap is drawn as this
_PANELS_ACROSS, _MOST_PANELS, _MOST_FORMULATIONS = 3, 36, 4


class Charts:
    """Draws the rows of a comparison."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = timed(frame)
        self._palette = Palette.of()
        colours = self._palette.colours
        self._false_claim: Style = _FALSE_CLAIM | {"color": self._palette.alarm}
        looks = zip(cycle(colours), cycle(_MARKERS), cycle(np.repeat(_LINES, len(colours))))
        self._styles: dict[str, Style] = {
            solver: {"color": colour, "marker": marker, "linestyle": line}
            for solver, (colour, marker, line) in zip(
                self._frame["solver"].unique(), looks, strict=False
            )
        }

    def accuracy_against_time(self) -> Figure:
        """A panel for each problem, and a point for each answer."""
        judged = self._judged
        parts = list(judged.groupby("problem", sort=False))[:_MOST_PANELS]
        figure, panels = self._figure(len(parts))
        for (name, part), axes in zip(parts, panels, strict=False):
            self._draw_accuracy(axes, part)
            axes.set_title(textwrap.fill(plain(name), 44, max_lines=2), parse_math=False, size=10)
        self._legend(figure, self._accuracy_keys(judged), lines=False)
        return figure

    def accuracy_of(self, name: str | None, ax: Axes | None) -> Axes:
        """One such panel, with a legend of its own."""
        names = self._judged["problem"].unique().tolist()
        name = names[0] if name is None and len(names) == 1 else name
        if name not in names:
            raise InputError(f"Name one of the problems that have answers: {names}.")
        picture, part = Picture(ax), self._judged[self._judged["problem"] == name]
        self._draw_accuracy(picture.ax, part)
        for label, key in self._keys(self._accuracy_keys(part), lines=False):
            picture.key(label, key)
        return picture.finish(str(name), picture.ax.get_xlabel(), picture.ax.get_ylabel())

    @property
    def _judged(self) -> pd.DataFrame:
        """The rows that have an answer."""
        return self._frame[self._frame["relative_gap"].notna()]

    def _draw_accuracy(self, axes: Axes, part: pd.DataFrame) -> None:
        for row in part.itertuples():
            gap = np.clip(max(row.relative_gap, row.infeasibility), _LEAST_GAP, 10)
            style: Style = self._styles[row.solver] | {"fillstyle": _FILLS[row.form]}
            axes.plot(row.seconds, gap, **style, markersize=7)
            if row.false_claim:
                axes.plot(row.seconds, gap, **self._false_claim)
        axes.set(yscale="log", ylim=(_LEAST_GAP / 5, 50))
        axes.set_xlim(_decades(part["seconds"]))
        axes.set_xscale("log")
        _label(axes, "seconds", "gap or infeasibility")

    def _accuracy_keys(self, rows: pd.DataFrame) -> dict[str, Line2D]:
        keys = {
            form: Line2D(
                [], [], marker="o", color=self._palette.grey, fillstyle=_FILLS[form], linestyle=""
            )
            for form in FORMS
            if (rows["form"] == form).any()
        }
        return {**keys, "false claim": Line2D([], [], **self._false_claim)}

    def time_against_size(self) -> Figure:
        """A row of panels for each formulation that comes in several sizes, or one for all."""
        counts = self._frame.groupby("formulation", sort=False)["n_samples"].nunique()
        kinds = counts[counts > 1].nlargest(_MOST_FORMULATIONS).index
        parts = {kind: self._frame[self._frame["formulation"] == kind] for kind in kinds}
        cases = list(product((parts or {"all problems": self._frame}).items(), TARGET_GAPS))
        figure, panels = self._figure(len(cases))
        for ((kind, part), target), axes in zip(cases, panels, strict=True):
            sizes = part.groupby("problem")["n_samples"].first().astype(float)
            for solver, times in fastest(part, target).items():
                medians = times.groupby(sizes).median()
                axes.plot(medians.replace(np.inf, np.nan), **self._styles[solver], linewidth=1.2)
            axes.set_title(f"{plain(kind)}, to a gap of {target:g}", parse_math=False, size=10)
            axes.set(xlim=_decades(self._frame["n_samples"]), ylim=_decades(self._frame["seconds"]))
            axes.set(xscale="log", yscale="log")
            _label(axes, "rows", "seconds")
        self._legend(figure, {}, lines=True)
        return figure

    def performance_profiles(self) -> Figure:
        """The share of the problems that a solver gets to a target within a factor of the best."""
        figure, panels = self._figure(len(TARGET_GAPS))
        for target, axes in zip(TARGET_GAPS, panels, strict=True):
            times = fastest(self._frame, target)
            ratios = times.div(times.min(axis=1), axis=0)
            end = 2 * np.max(ratios.to_numpy()[np.isfinite(ratios.to_numpy())], initial=5)
            for solver, own in ratios.items():
                steps = np.sort(own[np.isfinite(own)])
                shares = np.arange(len(steps) + 1) / max(len(own), 1)
                x, y = np.r_[1, steps, end], np.r_[shares, shares[-1]]
                marks = list(range(1, len(x), 1 + len(x) // 6))
                axes.step(
                    x, y, where="post", **self._styles[solver], markevery=marks, linewidth=1.2
                )
            axes.set(xscale="log", xlim=(0.9, 1.1 * end), ylim=(-0.03, 1.03))
            axes.set_title(f"to a gap of {target:g}", size=10)
            _label(axes, "time over the fastest solver's", "share of the problems")
        self._legend(figure, {}, lines=True)
        return figure

    def _figure(self, count: int) -> tuple[Figure, list[Axes]]:
        """A figure with this many panels, and room for a legend above them."""
        columns = max(min(count, _PANELS_ACROSS), 1)
        rows = max(math.ceil(count / columns), 1)
        legend_inches = 0.3 * (1 + (len(self._styles) + 3) // 6)
        panel_inches = 3.1 if columns > 1 else 4.5
        figure = Figure((11, panel_inches * rows + legend_inches), layout="constrained")
        return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]

    def _legend(self, figure: Figure, more: dict[str, Line2D], *, lines: bool) -> None:
        keys = self._keys(more, lines=lines)
        keyed(figure, keys, loc="outside upper center", ncols=6, frameon=False)

    def _keys(self, more: dict[str, Line2D], *, lines: bool) -> list[tuple[str, Line2D]]:
        """The entries of a legend: the solvers, with or without their lines, and then `more`."""
        bare: Style = {} if lines else {"linestyle": ""}
        keys = [(name, Line2D([], [], **style | bare)) for name, style in self._styles.items()]
        return [(plain(name)[:22], key) for name, key in [*keys, *more.items()]]


def _decades(values: pd.Series) -> tuple[float, float]:
    """Limits for a logarithmic axis: the whole decades that hold the values, and a little more."""
    positive = values[values > 0].astype(float)
    exponents = np.floor(np.log10(positive)) if len(positive) else np.zeros(1)
    return 10 ** (exponents.min() - 0.1), 10 ** (exponents.max() + 1.1)


def _label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(color="#e5e5e5", linewidth=0.6)
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    axes.spines[["top", "right"]].set_visible(False)

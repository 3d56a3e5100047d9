"""The pictures of a comparison. A solver has one colour and one marker in all of them."""

import math
from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import FillStyleType, LineStyleType

from convexsvm.comparison.grid import FORMS, NATIVE
from convexsvm.comparison.rows import CURVE_KEY
from convexsvm.comparison.subject import DERIVED_DUAL
from convexsvm.comparison.summary import TARGET_GAPS, fastest, timed
from convexsvm.comparison.tables import form_name
from convexsvm.display import plain
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.plots.legends import keyed
from convexsvm.plots.palette import Palette, Style, relative
from convexsvm.plots.picture import Picture, scale_for
from convexsvm.plots.text import shortened

_MARKERS = "osD^vP<>Xph"
_LINES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (1, 3)))
_FILLS: dict[str, FillStyleType] = {
    NATIVE: "full",
    PRIMAL: "full",
    GRAM_DUAL: "none",
    FACTORED_DUAL: "left",
    DERIVED_DUAL: "bottom",
}
_LEAST_GAP, _LARGEST_GAP = 1e-16, 10  # a gap beyond these is drawn at them
_PANELS_ACROSS, _MOST_PANELS, _MOST_FORMULATIONS = 3, 36, 4
_MARKS_PER_LINE = 6

_Keys = dict[str, Line2D]  # the entries of a legend
_Draw = Callable[[Picture, pd.DataFrame], _Keys]


class Charts:
    """Draws the rows and the curves of a comparison. One problem's picture goes on `ax`."""

    def __init__(self, frame: pd.DataFrame, curves: pd.DataFrame, ax: Axes | None = None) -> None:
        self._frame, self._ax = timed(frame), ax
        self._judged = self._frame[self._frame["relative_gap"].notna()]
        self._curves = curves[curves["relative_gap"].notna()]
        self._palette = palette = Palette.of(ax if isinstance(ax, Axes) else None)
        solvers = dict.fromkeys([*self._frame["solver"], *curves["solver"]])
        self._styles: dict[str, Style] = {
            solver: palette.stroke(palette.colour(k), 1.3)
            | {"marker": marker, "linestyle": _LINES[k // len(palette.colours) % len(_LINES)]}
            for k, (solver, marker) in enumerate(zip(solvers, cycle(_MARKERS), strict=False))
        }
        forms = map(form_name, self._curves["form"], self._curves["preconditioned"])
        stated = [form for form in dict.fromkeys(forms) if form != NATIVE]
        self._dashes = dict(zip(stated, cycle(_LINES), strict=False)) if len(stated) > 1 else {}

    def accuracy_against_time(self) -> Figure:
        """A panel for each problem, and a point for each answer."""
        return self._each_problem(self._judged, self._draw_accuracy)

    def accuracy_of(self, name: str | None, *, legend: bool) -> Axes:
        """One such panel, with a legend of its own."""
        return self._one_problem(self._judged, self._draw_accuracy, name, legend=legend)

    def curves(self, x: str) -> Figure:
        """A panel for each problem, with the gap of each solver against this column."""
        return self._each_problem(self._curves, partial(self._draw_curves, x))

    def curves_of(self, name: str | None, x: str, *, legend: bool) -> Axes:
        """One such panel, with a legend of its own."""
        return self._one_problem(self._curves, partial(self._draw_curves, x), name, legend=legend)

    def _each_problem(self, rows: pd.DataFrame, draw: _Draw) -> Figure:
        parts = list(rows.groupby("problem", sort=False))[:_MOST_PANELS]
        figure, panels = self._figure(len(parts))
        keys: _Keys = {}
        for (name, part), picture in zip(parts, panels, strict=True):
            keys |= draw(picture, part)
            _finish(picture, name)
        _legend(figure, keys)
        return figure

    def _one_problem(
        self, rows: pd.DataFrame, draw: _Draw, name: str | None, *, legend: bool
    ) -> Axes:
        names = rows["problem"].unique().tolist()
        name = names[0] if name is None and len(names) == 1 else name
        if name not in names:
            raise InputError(f"Name one of the problems that have answers: {names}.")
        picture = Picture(self._ax, legend)
        for label, key in draw(picture, rows[rows["problem"] == name]).items():
            picture.key(label, key)
        return _finish(picture, str(name))

    def _draw_accuracy(self, picture: Picture, part: pd.DataFrame) -> _Keys:
        axes, size = picture.ax, 7 * relative("lines.markersize")
        ring: Style = {"marker": "o", "fillstyle": "none", "linestyle": "", "markersize": 2 * size}
        ring["color"] = self._palette.alarm
        for row in part.itertuples():
            gap = np.clip(max(row.relative_gap, row.infeasibility), _LEAST_GAP, _LARGEST_GAP)
            style: Style = self._styles[row.solver] | {"fillstyle": _FILLS[row.form]}
            axes.plot(row.seconds, gap, **style, markersize=size)
            if row.false_claim:
                axes.plot(row.seconds, gap, **ring)
        axes.set(xscale="log", yscale="log", xlabel="seconds", ylabel="gap or infeasibility")
        picture.limits("x", _decades(part["seconds"]))
        picture.limits("y", (_LEAST_GAP / 5, 5 * _LARGEST_GAP))

        dot: Style = {"marker": "o", "color": self._palette.grey, "linestyle": ""}
        forms = [form for form in FORMS if (part["form"] == form).any()]
        return {
            **self._solver_keys(part, linestyle=""),
            **{form: Line2D([], [], **dot, fillstyle=_FILLS[form]) for form in forms},
            **({"false claim": Line2D([], [], **ring)} if part["false_claim"].any() else {}),
        }

    def _draw_curves(self, x: str, picture: Picture, part: pd.DataFrame) -> _Keys:
        """Where CVXPY's solvers had several forms, the dashes tell those apart."""
        axes, form_keys = picture.ax, {}
        gaps = part["relative_gap"].clip(_LEAST_GAP, _LARGEST_GAP)
        curves = part.assign(gap=gaps).groupby(CURVE_KEY, sort=False, dropna=False)
        for (_, solver, form, _, preconditioned), points in curves:
            style: Style = {**self._styles[solver], "markersize": 5 * relative("lines.markersize")}
            if (name := form_name(form, preconditioned)) in self._dashes:
                style["linestyle"] = dashes = self._dashes[name]
                form_keys[name] = Line2D([], [], color=self._palette.grey, linestyle=dashes)
            marks = list(range(len(points) - 1, -1, -1 - len(points) // _MARKS_PER_LINE))
            axes.plot(points[x], points["gap"], **style, markevery=marks, gid=solver)
        places = part[x].to_numpy(float)
        axes.set(xscale=scale_for(places), yscale="log", xlabel=x, ylabel="relative gap")
        if axes.get_xscale() == "log":
            picture.limits("x", (places.min() / 1.5, places.max() * 1.5))
        else:
            picture.limits("x", (0, 1.05 * places.max()))
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=x == "iteration"))
        picture.limits("y", (gaps.min() / 5, 5 * max(gaps.max(), 1)))
        return self._solver_keys(part) | form_keys

    def time_against_size(self) -> Figure:
        """A row of panels for each formulation that comes in several sizes, or one for all."""
        counts = self._frame.groupby("formulation", sort=False)["n_samples"].nunique()
        kinds = counts[counts > 1].nlargest(_MOST_FORMULATIONS).index
        parts = {kind: self._frame[self._frame["formulation"] == kind] for kind in kinds}
        cases = list(product((parts or {"all problems": self._frame}).items(), TARGET_GAPS))
        figure, panels = self._figure(len(cases))
        for ((kind, part), target), picture in zip(cases, panels, strict=True):
            axes, sizes = picture.ax, part.groupby("problem")["n_samples"].first().astype(float)
            for solver, times in fastest(part, target).items():
                medians = times.groupby(sizes).median()
                axes.plot(medians.replace(np.inf, np.nan), **self._styles[solver])
            axes.set(xlim=_decades(self._frame["n_samples"]), ylim=_decades(self._frame["seconds"]))
            axes.set(xscale="log", yscale="log", xlabel="rows", ylabel="seconds")
            _finish(picture, f"{kind}, to a gap of {target:g}")
        _legend(figure, self._solver_keys(self._frame))
        return figure

    def performance_profiles(self) -> Figure:
        """The share of the problems that a solver gets to a target within a factor of the best."""
        figure, panels = self._figure(len(TARGET_GAPS))
        for target, picture in zip(TARGET_GAPS, panels, strict=True):
            axes, times = picture.ax, fastest(self._frame, target)
            ratios = times.div(times.min(axis=1), axis=0)
            end = 2 * np.max(ratios.to_numpy()[np.isfinite(ratios.to_numpy())], initial=5)
            for solver, own in ratios.items():
                steps = np.sort(own[np.isfinite(own)])
                shares = np.arange(len(steps) + 1) / max(len(own), 1)
                x, y = np.r_[1, steps, end], np.r_[shares, shares[-1]]
                marks = list(range(1, len(x), 1 + len(x) // _MARKS_PER_LINE))
                axes.step(x, y, where="post", **self._styles[solver], markevery=marks)
            axes.set(xscale="log", xlim=(0.9, 1.1 * end), ylim=(-0.03, 1.03))
            axes.set(xlabel="time over the fastest solver's", ylabel="share of the problems")
            _finish(picture, f"to a gap of {target:g}")
        _legend(figure, self._solver_keys(self._frame))
        return figure

    def _figure(self, count: int) -> tuple[Figure, list[Picture]]:
        """A figure with this many panels, and room for a legend above them. It grows with fonts."""
        columns = max(min(count, _PANELS_ACROSS), 1)
        rows = max(math.ceil(count / columns), 1)
        legend_inches = 0.3 * (1 + (len(self._styles) + 3) // 6)
        panel_inches = 3.1 if columns > 1 else 4.5
        inches = np.array([11, panel_inches * rows + legend_inches]) * relative("font.size")
        figure = Figure(tuple(inches), layout="constrained")
        return figure, [Picture(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]

    def _solver_keys(self, rows: pd.DataFrame, **changes: Any) -> _Keys:
        styles = {name: self._styles[name] | changes for name in rows["solver"].unique()}
        return {name: Line2D([], [], **style) for name, style in styles.items()}


def _legend(figure: Figure, keys: _Keys) -> None:
    if keys:
        named = [(shortened(plain(name), 24), key) for name, key in keys.items()]
        columns = 6 if max(len(name) for name, _ in named) <= 16 else 4
        keyed(figure, named, loc="outside upper center", ncols=columns, frameon=False)


def _decades(values: pd.Series) -> tuple[float, float]:
    """Limits for a logarithmic axis: the whole decades that hold the values, and a little more."""
    positive = values[values > 0].astype(float)
    exponents = np.floor(np.log10(positive)) if len(positive) else np.zeros(1)
    return 10 ** (exponents.min() - 0.1), 10 ** (exponents.max() + 1.1)


def _finish(picture: Picture, title: str) -> Axes:
    axes = picture.ax
    if not mpl.rcParams["axes.grid"]:  # a style that has a grid keeps its own
        axes.grid(alpha=0.3, linewidth=0.6)
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    return picture.finish(title, axes.get_xlabel(), axes.get_ylabel())

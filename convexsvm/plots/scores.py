"""The scores of a cross-validation."""

from collections.abc import Hashable
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats
from convexsvm.plots.legends import Entry
from convexsvm.plots.palette import Palette, black_or_white, is_default, relative
from convexsvm.plots.panel import Panel
from convexsvm.plots.picture import Picture, scale_for
from convexsvm.plots.text import AS_TEXT, LETTER_WIDTH, LINE_HEIGHT, name_ticks, points
from convexsvm.studies.scores import CrossValidation

_MOST_TICKS, _MOST_WRITTEN = 12, 12
_LEAST_WRITTEN = 5  # points


def cross_validation(
    search: CrossValidation, *, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """Draw the mean scores of a cross-validation. It is what `search.plot()` calls.

    One parameter gives a curve, and two a heat map. With more, the two with the most values are
    shown, each cell at its best over the others.

    Parameters
    ----------
    search : CrossValidation
        The result of `cross_validate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend, or a heat map's colour bar.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> problem = cs.SoftMargin(np.arange(8), ["a"] * 4 + ["b"] * 4)
    >>> search = cs.cross_validate(problem, C=[0.1, 1, 10], cv=2)
    >>> cs.plots.cross_validation(search).get_xlabel()
    'C'
    """
    if not isinstance(search, CrossValidation):
        raise InputError(f"Give the result of cross_validate, not a {type(search).__name__}.")
    names = dict.fromkeys(name for each in search.candidates for name in each)
    parameters = [_Parameter(search, name) for name in names]
    varying = sorted(
        (each for each in parameters if len(each.values) > 1), key=lambda each: -len(each.values)
    )
    if not parameters:
        raise InputError("This cross-validation varied no parameter. Its score is best_score.")
    picture, title = Picture(ax, legend), f"Cross-validation on {search.scores.shape[1]:,} folds"
    if len(varying) < 2:
        return _curve(picture, search, (varying or parameters)[0], title)
    if others := [each.name for each in varying[2:]]:
        title += f", at the best {' and '.join(others)}"
    return _heat_map(picture, search, varying[0], varying[1], title)


class _Parameter:
    """A parameter's distinct `values`, and each candidate's place among them."""

    def __init__(self, search: CrossValidation, name: str) -> None:
        given = [each.get(name, "as given") for each in search.candidates]
        self.name, self.is_numeric = name, all(isinstance(each, Real) for each in given)
        # Two bases may print alike, and still be two.
        keys = [each if isinstance(each, Hashable) else id(each) for each in given]
        distinct = dict(zip(keys, given, strict=True))
        order = sorted(distinct, key=float) if self.is_numeric else list(distinct)  # type: ignore[arg-type]
        shown_as = float if self.is_numeric else str
        self.values = [shown_as(distinct[key]) for key in order]
        places = {key: place for place, key in enumerate(order)}
        self.places = np.array([places[key] for key in keys])
        self.best = self.places[search.best_index]

    def label(self, axis: Axis, inches: float) -> None:
        """Name the values along an axis of this length, or as many of them as there is room for."""
        labels = [format(each, ".4g" if self.is_numeric else "") for each in self.values]
        need = LINE_HEIGHT * points("ytick.labelsize")
        if axis is axis.axes.xaxis:
            need = LETTER_WIDTH * points("xtick.labelsize") * (max(map(len, labels)) + 1)
        room = int(np.clip(72 * inches / need, 1, _MOST_TICKS))
        if not self.is_numeric and room < len(labels) <= _MOST_TICKS:  # a name cannot be inferred
            name_ticks(axis, range(len(labels)), labels, rotation=30, ha="right")
            return
        step = 1 + (len(labels) - 1) // room
        name_ticks(axis, range(0, len(labels), step), labels[::step])


def _curve(picture: Picture, search: CrossValidation, parameter: _Parameter, title: str) -> Axes:
    """Draw the mean score against one parameter, with its standard error."""
    ax, order = picture.ax, np.argsort(parameter.places)
    is_scaled = parameter.is_numeric and np.isfinite(parameter.values).all()
    x = (np.array(parameter.values) if is_scaled else np.arange(len(parameter.values)))[
        parameter.places[order]
    ]
    # scikit-learn negates an error, so that greater is better. Here it is shown as it is.
    name = search.scoring.removeprefix("neg_")
    sign = 1 if name == search.scoring else -1
    means, folds = sign * search.means[order], search.scores.shape[1]
    errors = search.deviations[order] / np.sqrt(max(folds - 1, 1))
    palette, size = picture.palette, 4 * relative("lines.markersize")
    colour, opacity = palette.colour(0), palette.opacity(0.15)
    picture.line(
        Entry("mean over the folds", "mean"), x, means, "o-", color=colour, markersize=size
    )
    band = ax.fill_between(x, means - errors, means + errors, color=colour, alpha=opacity, lw=0)
    picture.key(Entry("± its standard error", "± error"), band)
    best = [x[np.argmax(parameter.places[order] == parameter.best)], sign * search.best_score]
    picture.dots("best", np.array([best]), 170, **palette.ring)
    if is_scaled:
        ax.set_xscale(scale_for(x))
    else:
        parameter.label(ax.xaxis, Panel(ax).tight_axes[0])
    if scale_for(means[np.isfinite(means)]) == "log":
        ax.set_yscale("log")
        picture.limits("y", (np.nanmin(means) / 3, 3 * np.nanmax(means)))
    return picture.finish(title, parameter.name, name.replace("_", " "))


def _heat_map(
    picture: Picture, search: CrossValidation, across: _Parameter, up: _Parameter, title: str
) -> Axes:
    """Draw the mean score over two parameters, at its best over any others."""
    ax, means = picture.ax, np.full((len(up.values), len(across.values)), np.nan)
    np.fmax.at(means, (up.places, across.places), search.means)
    # The worst tenth would use up the range of colours, and it is the good ones that matter.
    least = np.nanquantile(means, 0.1, method="lower")
    colours = "cividis" if is_default("image.cmap") else None
    image = ax.imshow(means, origin="lower", aspect="auto", cmap=colours, vmin=least)
    ax.grid(visible=False)  # whose lines would strike through the numbers
    inches = Panel(ax).tight_axes
    if picture.has_legend:
        extend = "min" if least > np.nanmin(means) else "neither"
        ax.figure.colorbar(image, ax=ax, extend=extend).set_label(search.scoring, **AS_TEXT)
        inches = inches * [0.8, 1]
    _write_means(ax, image, means, inches)
    corner, box = (
        (across.best - 0.5, up.best - 0.5),
        picture.palette.stroke(picture.palette.alarm, 2.5),
    )
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, clip_on=False, gid="best", zorder=3, **box))
    across.label(ax.xaxis, inches[0])
    up.label(ax.yaxis, inches[1])
    return picture.finish(f"{title}, best boxed", across.name, up.name)


def _write_means(ax: Axes, image: AxesImage, means: Floats, inches: Floats) -> None:
    """Write each mean in its cell, unless it would be too small to read there."""
    texts = {at: "none" if np.isnan(mean) else f"{mean:.3g}" for at, mean in np.ndenumerate(means)}
    width, height = 72 * inches / means.shape[::-1]
    letters = max(map(len, texts.values())) + 1
    size = min(0.8 * points("font.size"), width / (LETTER_WIDTH * letters), height / LINE_HEIGHT)
    if size < _LEAST_WRITTEN or max(means.shape) > _MOST_WRITTEN:
        return
    for (row, column), text in texts.items():
        colour = Palette.of(ax).foreground
        if not np.isnan(means[row, column]):
            colour = black_or_white(tuple(image.to_rgba(means[row, column : column + 1])[0]))
        ax.text(column, row, text, ha="center", va="center", size=size, color=colour, clip_on=True)

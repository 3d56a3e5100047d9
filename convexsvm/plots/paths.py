"""The coefficients along a path."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from convexsvm.errors import InputError
from convexsvm.model.classifier import Classifier
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.problem import Problem
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.validation import as_choice
from convexsvm.plots.legends import Entry
from convexsvm.plots.picture import MOST_NAMED, Picture, scale_for
from convexsvm.studies.exact_path import ExactPath
from convexsvm.studies.path import GridPath, Path

_MOST_VALUES, _MOST_LINES = 400, 2_000


def path(
    traced: Path, of: str | None = None, *, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """Draw each row's α, or each weight, against the parameter. It is what `path.plot()` calls.

    Parameters
    ----------
    traced : Path
        The result of `problem.path(...)`.
    of : {"alpha", "w"}, optional
        What to draw. The default is α, unless the penalty is ‖w‖₁ or there is no α. Against C,
        α is shown as α/C.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> traced = cs.SoftMargin([0, 1, 2, 3], ["a", "b", "a", "b"]).path(C=(0.1, 10))
    >>> cs.plots.path(traced).get_ylabel()
    'αᵢ / C'
    """
    if not isinstance(traced, Path):
        raise InputError(f"Give the result of problem.path(...), not a {type(traced).__name__}.")
    problem = traced.problem
    has_alpha = getattr(problem, "w_follows_from_alpha", False)
    if isinstance(traced, GridPath):
        has_alpha &= all(getattr(each, "alpha", None) is not None for each in traced.solutions)
    of = as_choice(of or ("alpha" if has_alpha else "w"), "of", ("alpha", "w"))
    names = traced.at(traced.low).feature_names if of == "w" else []
    if names is None:
        raise InputError("These solutions have no w.")
    values, lines = _path_lines(traced, of)
    picture = Picture(ax, legend)
    if isinstance(problem, Multiclass) and problem.y.ndim > 1:
        if of == "w":
            names = [f"{name}, class {label}" for name in names for label in problem.classes]
        else:
            lines = lines[problem.y.ravel() > 0]  # the α of each row's own class
    if of == "w":
        used = np.flatnonzero(lines.any(axis=1))[:_MOST_LINES]
        picture.lines([names[k] for k in used], values, lines[used])
        label = "wⱼ"
    elif traced.parameter == "C":
        _draw_alphas(picture, problem, values, lines / values)
        label = "αᵢ / C"
    else:
        _draw_alphas(picture, problem, values, lines)
        label = "αᵢ"
    if traced.exact:
        rug = {
            "transform": picture.ax.get_xaxis_transform(),
            "color": picture.palette.foreground,
            "linewidths": 0.5,
        }
        places = np.column_stack([traced.breakpoints, np.full(len(traced.breakpoints), 0.015)])
        entry = Entry(f"{len(places):,} breakpoints", "breakpoints")
        picture.dots(entry, places, 40, marker="|", **rug)
    picture.ax.set_xscale(scale_for(values))
    title = f"The path in {traced.parameter} of {type(problem).__name__}"
    return picture.finish(title, traced.parameter, label)


def _path_lines(traced: Path, of: str) -> tuple[Floats, Floats]:
    """Values of the parameter, and the α or w at them, with a row for each entry."""
    columns: list[Any]
    if not isinstance(traced, ExactPath):
        values = traced.breakpoints
        columns = [getattr(each, of, None) for each in cast(GridPath, traced).solutions]
    else:
        corners = traced.breakpoints[:: 1 + len(traced.breakpoints) // _MOST_VALUES]
        values = np.union1d(corners, np.geomspace(traced.low, traced.high, 150))
        problem = cast(Classifier, traced.problem)  # no other has an exact path
        columns = [traced.alpha(value) for value in values]
        if of == "w":
            columns = _weights(problem, columns)
    if any(each is None for each in columns):
        raise InputError(f"These solutions have no {of}.")
    if len(set(map(len, columns))) > 1:
        raise InputError(f"The length of {of} changes along this path. Plot path.frame instead.")
    return values, np.column_stack([np.ravel(each) for each in columns])


def _weights(problem: Classifier, alphas: list[Floats]) -> list[Floats]:
    """Σ αᵢyᵢφ(xᵢ), in centred features, where the offset of a timestamp cannot swamp it."""
    features = problem.lowering().model.data.large_features().matrix
    return [(problem.y * alpha) @ features for alpha in alphas]


def _draw_alphas(
    picture: Picture, problem: Problem[Any, Any], values: Floats, lines: Floats
) -> None:
    """Draw a line for each row whose α is not always 0, in the style of its class."""
    used = np.flatnonzero(lines.any(axis=1))
    used = used[:: 1 + len(used) // _MOST_LINES]
    groups = [(Entry("a row", "a row"), used)]
    if isinstance(problem, Classifier | Multiclass) and len(problem.classes) <= MOST_NAMED:
        positions, labels = problem.labels.positions[used], enumerate(problem.classes.tolist())
        groups = [
            (Entry(f"a row of class {label}", f"class {label}"), used[positions == k])
            for k, label in labels
        ]
    opacity = float(np.clip(40 / max(len(used), 1), 0.25, 1))
    for (name, rows), style in zip(groups, picture.palette.strokes(len(groups), 1), strict=True):
        curves = [np.column_stack([values, lines[row]]) for row in rows]
        picture.ax.add_collection(LineCollection(curves, **style, alpha=opacity))
        picture.key(name, Line2D([], [], **style))
    picture.ax.autoscale_view()

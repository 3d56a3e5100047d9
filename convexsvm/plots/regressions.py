"""A regression: its curve over one feature, or its targets against its predictions."""

from typing import Any

import numpy as np

from convexsvm.arrays import Floats, dense
from convexsvm.plots.fitted import Fitted
from convexsvm.plots.style import DASHED, SOLID, THIN, Picture, line_styles, span

_MOST_TERMS = 30


def curve(picture: Picture, fit: Fitted) -> Any:
    x, t = np.asarray(fit.points)[:, 0], np.asarray(fit.targets)
    grid = fit.line(0.02)
    f = fit.f(grid[:, None])
    _fit_and_tube(picture, fit, x, grid, f)
    shown = [t, np.clip(f, *span(t, 0.6))]  # a curve that overfits may leave the picture
    if fit.edge is None and (terms := _weighted_functions(fit, grid)) is not None:
        shown.append(
            _draw_terms(picture, grid, terms, float(fit.solution.b), np.concatenate(shown))
        )
    room = np.concatenate(shown)
    picture.ax.set_ylim(span(np.append(room - (fit.edge or 0), room + (fit.edge or 0)), 0.05))
    return picture.finish(fit.title, fit.names[0], "t")


def _draw_terms(picture: Picture, grid: Floats, terms: Floats, b: float, fit: Floats) -> Floats:
    """From b, or if they would then dwarf the `fit`, shrunk and below it. Gives their heights."""
    (low, high), base, names = span(fit, 2), b, ("b", "b + wⱼφⱼ(x), for each j")
    if not (low < b + terms.min() and b + terms.max() < high):
        height = np.ptp(span(fit))
        factor = float(f"{max(2 * np.ptp(np.append(terms, 0)) / height, 1):.1g}")
        terms = terms / factor
        base = fit.min() - height / 12 - max(terms.max(), 0)
        names = "their zero", "wⱼφⱼ(x)" + f" / {factor:g}" * (factor > 1) + ", for each j"
    for term, style in zip(terms.T, line_styles(terms.shape[1]), strict=True):
        picture.line(names[1], grid, base + term, **style, linewidth=0.9)
    picture.line(names[0], grid[[0, -1]], [base, base], **THIN, linestyle=":")
    return np.asarray(base + terms.ravel())


def targets(picture: Picture, fit: Fitted) -> Any:
    ends = np.array(span(fit.values, 0.02))
    _fit_and_tube(picture, fit, fit.values, ends, ends)
    return picture.finish(fit.title, "prediction f(x)", "target t")


def _fit_and_tube(picture: Picture, fit: Fitted, x: Floats, grid: Floats, f: Floats) -> None:
    fit.mark(picture, np.column_stack([x, np.asarray(fit.targets)]))
    picture.line("f(x)", grid, f, **SOLID, zorder=4)
    if fit.edge:
        picture.ax.fill_between(grid, f - fit.edge, f + fit.edge, color="black", alpha=0.07, lw=0)
        for side in (-fit.edge, fit.edge):
            picture.line(f"tube, ε = {fit.edge:.3g}", grid, f + side, **DASHED)


def _weighted_functions(fit: Fitted, grid: Floats) -> Floats | None:
    """A column wⱼφⱼ for each weight that is not 0, if there are several and not too many."""
    if (w := fit.w) is None or not 1 < np.count_nonzero(w) <= _MOST_TERMS:
        return None
    return np.asarray((dense(fit.predictor.kernel.feature_matrix(grid[:, None])) * w)[:, w != 0])

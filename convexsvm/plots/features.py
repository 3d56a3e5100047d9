"""Feature maps: a line lifted into a plane, basis functions, and the RBF kernel's series."""

from typing import Any

import numpy as np

from convexsvm.arrays import Floats, dense, largest
from convexsvm.data import as_count, as_matrix, as_real
from convexsvm.errors import InputError
from convexsvm.kernels.bases import as_basis
from convexsvm.kernels.radial import RBF
from convexsvm.limits import DEGREE
from convexsvm.plots.fitted import Fitted, mark_classes
from convexsvm.plots.geometry import draw_planes
from convexsvm.plots.style import COLOURS, DASHED, THIN, Picture, span

_MOST_DRAWN = 500
_MOST_POINTS = 300


def lift(subject: Any, *, ax: Any = None) -> Any:
    """A classifier on one feature, in the plane of its kernel's two, where a line separates it.

    `subject` is a problem or its solution, with a kernel such as `Polynomial(2)`.
    """
    fit = Fitted(subject)
    kernel, w = fit.predictor.kernel, fit.w
    if not fit.is_classifier or fit.points is None or fit.points.shape[1] != 1 or w is None:
        raise InputError("lift takes a classifier on one feature, with kernel=Polynomial(2).")
    grid = np.linspace(*span(fit.points, 0.04), 300)[:, None]
    curve = dense(kernel.feature_matrix(grid))
    varies = np.ptp(curve, axis=0) > 0
    if varies.sum() != 2:
        raise InputError(
            f"{kernel!r} has {varies.sum()} feature(s) besides a constant, and a plane has two. "
            "Use Polynomial(2), or a basis of two functions."
        )
    picture, places = Picture(ax), dense(kernel.feature_matrix(fit.points))[:, varies]
    fit.mark(picture, places)
    picture.line("the lifted line φ(x)", *curve[:, varies].T, **THIN)
    b = float(fit.solution.b) + curve[0, ~varies] @ w[~varies]
    draw_planes(picture, w[varies], b, fit.edge, places.mean(axis=0))

    limits = [span(column, 0.1) for column in places.T]
    if len(places) <= _MOST_POINTS:  # where they were before the lift
        floor = np.column_stack([places[:, 0], np.full(len(places), span(places[:, 1], 0.06)[0])])
        picture.segments("the lift", floor, places, linestyle=":")
        mark_classes(picture, floor, np.asarray(fit.targets), fit.solution.classes)
    picture.ax.set(xlim=limits[0], ylim=limits[1])
    return picture.finish(fit.title, *np.array(kernel.feature_names(fit.names))[varies])


def basis(functions: Any, low: Any = None, high: Any = None, *, ax: Any = None) -> Any:
    """Each function of a basis on one input, by default over its centres, its knots or a period."""
    functions = as_basis(functions)
    names, ends = functions.feature_names(1), _natural_range(functions)
    low = ends[0] if low is None else as_real(low, "low")
    high = ends[1] if high is None else as_real(high, "high")
    if not low < high or len(names) > _MOST_DRAWN:
        raise InputError(f"Give low < high, and a basis of at most {_MOST_DRAWN} functions.")
    grid = np.linspace(low, high, 600)
    values, picture = functions(grid), Picture(ax)
    picture.lines(names, grid, values.T)
    return picture.finish(repr(functions), "x", "φⱼ(x)")


def _natural_range(functions: Any) -> tuple[float, float]:
    if hasattr(functions, "centers"):
        reach = 2 * functions.width.max()
        return functions.centers.min() - reach, functions.centers.max() + reach
    if hasattr(functions, "knots"):
        return functions.knots.min(), functions.knots.max()
    return (0, functions.period) if hasattr(functions, "period") else (-1, 1)


def taylor_error(kernel: Any, X: Any, Z: Any = None, order: int = 30, *, ax: Any = None) -> Any:
    """The largest |k(x, z) − φ(x)·φ(z)| of an `RBF` kernel cut off at each order, and its bound.

    The pairs are those of `kernel(X, Z)`.
    """
    if not isinstance(kernel, RBF):
        raise InputError(f"taylor_error takes an RBF kernel, not {kernel!r:.60}.")
    kernel, orders = kernel.fitted(as_matrix(X)), range(as_count(order, "order", 1, DEGREE) + 1)
    exact, series = kernel(X, Z), [kernel.taylor(each) for each in orders]
    errors: Floats = np.array([largest(each(X, Z) - exact) for each in series])
    bounds: Floats = np.array([largest(each.error_bound(X, Z)) for each in series])
    picture, floor = Picture(ax), 1e-18
    picture.line("largest error", orders, np.maximum(errors, floor), "o", color=COLOURS[0], ms=5)
    picture.line("its bound", orders, bounds, **DASHED)
    picture.ax.set(yscale="log", ylim=(max(min(errors.min(), bounds.min()), floor) / 3, 3))
    picture.ax.locator_params("x", integer=True)
    return picture.finish(f"The Taylor series of {kernel!r}", "order", "|k(x, z) − φ(x)·φ(z)|")

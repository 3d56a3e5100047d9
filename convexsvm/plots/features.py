"""Feature maps: a line lifted into a plane, basis functions, and the RBF kernel's series."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from convexsvm.display import RowLabels
from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.function_basis import as_basis
from convexsvm.features.kernels.radial import RBF
from convexsvm.numerics.arrays import Floats, dense, largest
from convexsvm.numerics.limits import DEGREE
from convexsvm.numerics.validation import as_count, as_matrix, as_real
from convexsvm.plots.geometry import draw_planes
from convexsvm.plots.legends import Entry
from convexsvm.plots.marks import mark_classes
from convexsvm.plots.palette import relative
from convexsvm.plots.picture import Picture, padded_range
from convexsvm.plots.view import Plottable, SolutionView

_MOST_DRAWN = 500
_MOST_POINTS = 300


def lift(
    subject: Plottable, *, ax: Axes | None = None, legend: bool = True, labels: RowLabels = None
) -> Axes:
    """Draw a classifier on one feature in the plane of φ(x), where a straight line separates it.

    Parameters
    ----------
    subject : Problem, Program or Solution
        A classifier on one feature, whose kernel has two features besides a constant, as
        `Polynomial(2)` has. A problem is solved first.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.
    labels : {"row", "alpha"}, sequence or dict, optional
        What to write beside the points: each row's number, each α that is not 0, or your own
        texts. Give one text for each row, or a dict from a row's number to its text.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> problem = cs.HardMargin([1, 2, 3], ["no", "yes", "no"], kernel=cs.Polynomial(2))
    >>> ax = cs.plots.lift(problem)
    """
    view = SolutionView(subject)
    kernel, w = view.predictor.kernel, view.w
    is_binary = view.is_classifier and not view.has_several_outputs
    if not is_binary or view.points is None or view.points.shape[1] != 1 or w is None:
        raise InputError(
            "lift takes a binary classifier on one feature, with kernel=Polynomial(2)."
        )
    grid = np.linspace(*padded_range(view.points, 0.04), 300)[:, None]
    curve = dense(kernel.feature_matrix(grid))
    varies = np.ptp(curve, axis=0) > 0
    if varies.sum() != 2:
        raise InputError(
            f"{kernel!r} has {varies.sum()} feature(s) besides a constant, and a plane has two. "
            "Use Polynomial(2), or a basis of two functions."
        )
    picture = Picture(ax, legend, view.texts(labels))
    places = dense(kernel.feature_matrix(view.points))[:, varies]
    picture.limits("x", padded_range(places[:, 0], 0.1))
    picture.limits("y", padded_range(places[:, 1], 0.1))
    view.mark_rows(picture, places)
    picture.line(Entry("the lifted line φ(x)", "φ(x)"), *curve[:, varies].T, **picture.palette.thin)
    b = view.b + curve[0, ~varies] @ w[~varies]
    draw_planes(picture, w[varies], b, view.half_width, places.mean(axis=0))

    if len(places) <= _MOST_POINTS:  # where they were before the lift
        floor = np.column_stack(
            [places[:, 0], np.full(len(places), padded_range(places[:, 1], 0.06)[0])]
        )
        picture.segments("the lift", floor, places, linestyle=":")
        mark_classes(picture, floor, np.asarray(view.targets), view.classes)
    return picture.finish(view.title, *np.array(kernel.feature_names(view.axis_names))[varies])


def basis(
    functions: Basis,
    low: float | None = None,
    high: float | None = None,
    *,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw each function φⱼ(x) of a basis on one input.

    Parameters
    ----------
    functions : Basis
        A basis of at most 500 functions.
    low, high : float, optional
        The range of x. The default is the limits that were set on `ax`. Without those it covers the
        centres, the knots or one period, and is otherwise from −1 to 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cs.plots.basis(cs.GaussianBasis.evenly_spaced(0, 10, 4))
    >>> len(ax.lines)
    4
    """
    functions = as_basis(functions)
    names, ends = functions.feature_names(1), _natural_range(functions)
    has_own_range = low is not None or high is not None
    low = ends[0] if low is None else as_real(low, "low")
    high = ends[1] if high is None else as_real(high, "high")
    if not low < high or len(names) > _MOST_DRAWN:
        raise InputError(f"Give low < high, and a basis of at most {_MOST_DRAWN} functions.")
    picture = Picture(ax, legend)
    limits = picture.limits("x", (low, high))
    grid = np.linspace(*((low, high) if has_own_range else limits), 600)
    picture.lines(names, grid, functions(grid).T)
    return picture.finish(repr(functions), "x", "φⱼ(x)")


def _natural_range(functions: Basis) -> tuple[float, float]:
    """The range of x that covers the centres, the knots or one period, of a user's basis too."""
    if hasattr(functions, "centers") and hasattr(functions, "width"):
        reach = 2 * functions.width.max()
        return functions.centers.min() - reach, functions.centers.max() + reach
    if hasattr(functions, "knots"):
        return functions.knots.min(), functions.knots.max()
    return (0, functions.period) if hasattr(functions, "period") else (-1, 1)


def taylor_error(
    kernel: RBF,
    X: ArrayLike,
    Z: ArrayLike | None = None,
    order: int = 30,
    *,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the largest |k(x, z) − φ(x)·φ(z)| against the order at which φ is cut off.

    φ holds the Taylor features of an RBF kernel. The bound on that error is drawn too.

    Parameters
    ----------
    kernel : RBF
    X : array-like of shape (n, d)
        The points x.
    Z : array-like of shape (m, d), optional
        The points z. The default is X.
    order : int, default=30
        The highest order.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cs.plots.taylor_error(cs.RBF(0.5), [2.5], [4], order=10)
    >>> ax.get_xlabel()
    'order'
    """
    if not isinstance(kernel, RBF):
        raise InputError(f"taylor_error takes an RBF kernel, not {kernel!r:.60}.")
    kernel, orders = kernel.fitted(as_matrix(X)), range(as_count(order, "order", 1, DEGREE) + 1)
    exact, series = kernel(X, Z), [kernel.taylor(each) for each in orders]
    errors: Floats = np.array([largest(each(X, Z) - exact) for each in series])
    bounds: Floats = np.array([largest(each.error_bound(X, Z)) for each in series])
    picture, floor = Picture(ax, legend), 1e-18
    dots = {"color": picture.palette.colour(0), "markersize": 5 * relative("lines.markersize")}
    picture.line("largest error", orders, np.maximum(errors, floor), "o", **dots)
    picture.line("its bound", orders, bounds, **picture.palette.dashed)
    picture.ax.set_yscale("log")
    picture.limits("y", (max(min(errors.min(), bounds.min()), floor) / 3, 3))
    picture.ax.locator_params("x", integer=True)
    return picture.finish(f"The Taylor series of {kernel!r}", "order", "|k(x, z) − φ(x)·φ(z)|")

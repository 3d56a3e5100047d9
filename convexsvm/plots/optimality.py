"""Complementary slackness as a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from convexsvm.certificate.intercept import with_best_width
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.display import RowLabels
from convexsvm.duality.form import Form
from convexsvm.errors import InputError
from convexsvm.model.classifier import Classifier
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.subclasses.overrides import require_form
from convexsvm.model.tasks.classification import Classification
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.numerics.validation import as_tolerance, as_vector
from convexsvm.plots.labels import row_texts
from convexsvm.plots.legends import Entry
from convexsvm.plots.marks import dot_size, mark_classes, mark_failures
from convexsvm.plots.picture import Picture, padded_range
from convexsvm.verification.report import VERIFY_TOL, Verification

_MOST_NUMBERED = 5


def slackness(
    problem: Classifier,
    answer: Solution | ExactSolution | ArrayLike | None = None,
    b: float | None = None,
    *,
    tol: float = RESIDUAL_TO_GAP * VERIFY_TOL,
    ax: Axes | None = None,
    legend: bool = True,
    labels: RowLabels = None,
) -> Axes:
    """Draw αᵢ against yᵢf(xᵢ), with the curve that the KKT conditions keep every point on.

    KKT stands for Karush–Kuhn–Tucker.
    For the soft margin, α is C inside the margin, 0 outside it, and anything between on it. Points
    that are off the curve are ringed, and the worst are numbered unless you give `labels`.

    Parameters
    ----------
    problem : Classifier
    answer : Solution or array-like of shape (n,), optional
        A solution, or an α from anywhere. By default the problem is solved.
    b : float, optional
        The intercept. The default is that of the solution, or the best one for α.
    tol : float, default=1e-4
        How far off the curve a point may be, relative to the margin and to the largest α.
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
    >>> problem = cs.SoftMargin([0, 1, 2, 3], ["a", "a", "b", "b"])
    >>> ax = cs.plots.slackness(problem, [0, 0.5, 0.5, 0])
    >>> sorted(text.get_text() for text in ax.texts)
    ['row 0', 'row 1']
    """
    if not isinstance(problem, Classifier) or isinstance(answer, Certificate):
        raise InputError("slackness takes a classifier's problem, and then a solution, or α and b.")
    require_form(problem, "slackness")
    form = problem.lowering().model.bare_form
    alpha, result = _verified(problem, problem.solve() if answer is None else answer, b)
    f, intercepts = result.decision_values, np.full(int(problem.intercept), result.b)
    margin_level = Classification(problem, problem.lowering().model).half_width(
        with_best_width(form, f - result.b, intercepts)
    )

    y, counted = problem.y, problem.weights > 0
    violators = _violates_kkt(
        form, y * alpha, y * margin_level - f, as_tolerance(tol), abs(margin_level) or 1.0
    )
    places = np.column_stack([y * f, alpha / np.where(counted, problem.weights, 1)])
    picture = Picture(ax, legend, row_texts(labels, len(y), alpha))
    picture.place_rows(places, np.flatnonzero(counted))
    mark_classes(picture, places[counted], y[counted], problem.classes.tolist())
    label = f"violators: {violators.sum():,} of {len(y):,}"
    mark_failures(picture, Entry(label, "violators"), places[violators], dot_size(len(y)))

    curve = _draw_conditions(picture, problem, form, places, margin_level)
    if labels is None:
        worst = _furthest_from(curve, picture.ax, places, np.flatnonzero(violators))
        picture.texts = {row: f"row {row}" for row in worst}
    verdict = result.verdict if violators.any() else f"{result.verdict}, no violators"
    title = f"α is {verdict}. {problem!r}"
    return picture.finish(title, "yᵢ f(xᵢ)", "αᵢ / sᵢ" if problem.has_row_weights else "αᵢ")


def _verified(
    problem: Classifier, answer: Solution | ExactSolution | ArrayLike, b: float | None
) -> tuple[Floats, Verification]:
    """The answer's α and its verification. A solution is judged anew, as it may be another's."""
    alpha = as_vector(getattr(answer, "alpha", answer), "alpha", problem.n_samples)
    given: dict[str, Any] = {"alpha": alpha, "b": getattr(answer, "b", None) if b is None else b}
    if isinstance(answer, Solution) and b is None:
        given |= {name: part for name, part in answer.unrounded.items() if name != "w"}
        if answer.predictor.kernel == problem.kernel:
            given["w"] = answer.unrounded["w"]
    return alpha, problem.verify(**given)


def _draw_conditions(
    picture: Picture, problem: Classifier, form: Form, places: Floats, margin_level: float
) -> Floats:
    """Draw the curve of the KKT conditions, set the limits of the axes, and give its points.

    α/s is the same function of y·f on every row, so the heaviest row with y = +1 stands for all.
    """
    row = int(np.argmax(problem.weights * problem.y))
    weight, palette = problem.weights[row], picture.palette
    x_limits = picture.limits("x", padded_range(np.append(places[:, 0], [0, margin_level])))
    cap = form.hi[row] / weight
    heights = np.append(places[:, 1], [0, cap if cap < 3 * largest(places[:, 1]) else 0])
    y_limits = picture.limits("y", padded_range(heights))
    margins = np.union1d(np.linspace(*x_limits, 400), margin_level * np.array([1 - 1e-9, 1 + 1e-9]))
    allowed = form.on_terms(np.full(len(margins), row)).response(margin_level - margins) / weight
    curve = np.column_stack([margins, np.clip(allowed, *padded_range(np.array(y_limits), 1))])
    picture.line(Entry("the KKT conditions", "KKT"), *curve.T, **palette.stroke(palette.grey, 1.2))
    return curve


def _furthest_from(curve: Floats, ax: Axes, places: Floats, rows: Indices) -> list[int]:
    """A few of the rows that are furthest from the curve, and not close to each other."""
    sizes = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    lengths = np.cumsum(np.linalg.norm(np.diff(curve / sizes, axis=0, prepend=0), axis=1))
    steps = np.linspace(lengths[0], lengths[-1], 2_000)
    even = np.column_stack([np.interp(steps, lengths, each) for each in (curve / sizes).T])
    rows = rows[np.argsort(-KDTree(even).query(places[rows] / sizes)[0])]
    worst: list[int] = []
    while len(rows) and len(worst) < _MOST_NUMBERED:
        worst.append(int(rows[0]))
        rows = rows[(np.abs(places[rows] - places[rows[0]]) > [0.14, 0.05] * sizes).any(axis=1)]
    return worst


def _violates_kkt(form: Form, beta: Floats, residuals: Floats, tol: float, unit: float) -> Mask:
    """For each row, whether β = yα is not what the KKT conditions allow at its residual.

    The residual may be off by `tol` times the `unit`, and β by `tol` times the largest |β|.
    """
    allowance = tol * (largest(beta) or 1.0)
    least, most = (form.response(residuals + side * tol * unit) for side in (-1, 1))
    return np.asarray((beta < least - allowance) | (beta > most + allowance))

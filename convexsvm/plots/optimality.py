"""Complementary slackness as a picture."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from convexsvm.arrays import Floats, Indices, Mask, largest
from convexsvm.certificate.intercept import with_best_width
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.data import as_tolerance, as_vector
from convexsvm.duality.form import Form
from convexsvm.errors import InputError
from convexsvm.formulations.classifier import Classifier
from convexsvm.plots.fitted import dot_size, mark_classes
from convexsvm.plots.style import ALARM, GREY, RING, Picture, span
from convexsvm.verification.report import VERIFY_TOL

_MOST_NUMBERED = 5


def slackness(
    problem: Any,
    answer: Any = None,
    b: Any = None,
    *,
    tol: float = RESIDUAL_TO_GAP * VERIFY_TOL,
    ax: Any = None,
) -> Any:
    """αᵢ against yᵢf(xᵢ), with the curve that the KKT conditions keep every point on.

    For the soft margin, α is C inside the margin, 0 outside it, and anything between on it. Points
    that are off the curve by more than `tol`, relatively, are ringed, and the worst are numbered.
    `answer` is a solution, or anyone's α with its `b`. By default the problem is solved.
    """
    if not isinstance(problem, Classifier) or isinstance(answer, Certificate):
        raise InputError("slackness takes a classifier's problem, and then a solution, or α and b.")
    problem._require_form("slackness")
    answer, form = problem.solve() if answer is None else answer, problem._bare_form
    alpha = as_vector(getattr(answer, "alpha", answer), "alpha", problem.n_samples)
    given: dict[str, Any] = {"alpha": alpha, "b": getattr(answer, "b", None) if b is None else b}
    if hasattr(answer, "unrounded") and b is None:  # judged anew, since it may be another problem's
        given |= {name: part for name, part in answer.unrounded.items() if name != "w"}
        if answer.predictor.kernel == problem.kernel:
            given["w"] = answer.unrounded["w"]
    result = problem.verify(**given)
    f, intercepts = result.decision_values, np.full(int(problem.intercept), result.b)
    edge = problem._edge(with_best_width(form, f - result.b, intercepts))

    y, counted = problem.y, problem.weights > 0
    broken = _is_off(form, y * alpha, y * edge - f, as_tolerance(tol), abs(edge) or 1.0)
    places = np.column_stack([y * f, alpha / np.where(counted, problem.weights, 1)])
    picture, size = Picture(ax), dot_size(len(y))
    mark_classes(picture, places[counted], y[counted], problem.classes)
    label = f"violators: {broken.sum():,} of {len(y):,}"
    picture.dots(label, places[broken], 4 * size, **RING | {"marker": "D", "edgecolors": ALARM})

    curve = _draw_conditions(picture, problem, form, places, edge)
    _number_the_worst(picture.ax, places, np.flatnonzero(broken), curve)
    title = f"{problem!r}: {result.verdict}" + ", no violators" * (not broken.any())
    return picture.finish(title, "yᵢ f(xᵢ)", "αᵢ / sᵢ" if problem._weighted else "αᵢ")


def _draw_conditions(
    picture: Picture, problem: Classifier, form: Form, places: Floats, edge: float
) -> Floats:
    """α/s is the same function of yf on every row. This sets the limits, and gives its graph."""
    row = int(np.argmax(problem.weights * problem.y))
    weight, across = problem.weights[row], span(np.append(places[:, 0], [0, edge]))
    cap = form.hi[row] / weight
    up = span(np.append(places[:, 1], [0, cap if cap < 3 * largest(places[:, 1]) else 0]))
    reach = np.union1d(np.linspace(*across, 400), edge * np.array([1 - 1e-9, 1 + 1e-9]))
    allowed = form.on_terms(np.full(len(reach), row)).response(edge - reach) / weight
    curve = np.column_stack([reach, np.clip(allowed, *span(np.array(up), 1))])
    picture.line("the KKT conditions", *curve.T, color=GREY, linewidth=1.2)
    picture.ax.set(xlim=across, ylim=up)
    return curve


def _number_the_worst(ax: Any, places: Floats, rows: Indices, curve: Floats) -> None:
    """Those furthest from the curve in the picture, as far as their numbers do not collide."""
    sizes = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    lengths = np.cumsum(np.linalg.norm(np.diff(curve / sizes, axis=0, prepend=0), axis=1))
    steps = np.linspace(lengths[0], lengths[-1], 2_000)
    even = np.column_stack([np.interp(steps, lengths, each) for each in (curve / sizes).T])
    rows = rows[np.argsort(-KDTree(even).query(places[rows] / sizes)[0])]
    for _ in range(_MOST_NUMBERED):
        if len(rows):
            place = places[rows[0]]
            looks = {"textcoords": "offset points", "size": 8, "arrowprops": {"arrowstyle": "-"}}
            ax.annotate(f"row {rows[0]}", place, (12, 16), **looks)
            rows = rows[(np.abs(places[rows] - place) > [0.14, 0.05] * sizes).any(axis=1)]


def _is_off(form: Form, beta: Floats, r: Floats, tol: float, unit: float) -> Mask:
    """Whether no residual within `tol` of r has a response within `tol` of β."""
    spare = tol * (largest(beta) or 1.0)
    least, most = (form.response(r + side * tol * unit) for side in (-1, 1))
    return np.asarray((beta < least - spare) | (beta > most + spare))

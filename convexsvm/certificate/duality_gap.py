"""The certificate of a point of the structured form."""

from typing import NamedTuple

import numpy as np

from convexsvm.certificate.bounds import (
    Vector,
    clearing_stretch,
    decision_values,
    dual_bound,
    l1_dual_bound,
    primal_bound,
)
from convexsvm.certificate.intercept import (
    intercept_intervals,
    mean_intercept,
    middles,
    with_best_width,
)
from convexsvm.certificate.interpolation import interpolated_bound
from convexsvm.certificate.repair import repair
from convexsvm.certificate.report import Certificate, judge
from convexsvm.certificate.residuals import CONSTRAINTS, kkt_residuals
from convexsvm.duality.form import Form, Point
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Number, Numbers, largest, or_infinite
from convexsvm.numerics.rationals import float_above, float_below, floats, fraction, nearest


class Assessment(NamedTuple):
    """A point, its certificate, and what was measured on the way, in the form's numbers.

    The lower bound is D(`feasible`), and the upper one P at `stretch` times (w, b), or at a w that
    is within `distance` of this one and meets its targets exactly.
    `primal_at_most` bounds P(w, b) with no stretch. `intervals` hold the best b for this w.
    Only the certificate has the form's `factor`.
    """

    point: Point
    certificate: Certificate
    f: Enclosure
    squared_norm: Number
    primal_at_most: Number
    dual_value: Number
    gap: Number
    feasible: Numbers
    stretch: Number
    intervals: Numbers
    distance: float = 0.0

    def predictions(self, form: Form, copies: int) -> Numbers:
        """The predictor's value on each row, for the targets as they were given."""
        b, rows = self.point.b, len(form.t) // copies
        values = self.f.value[:rows]
        if len(b) > 1:
            values = values + (mean_intercept(b) - b) @ form.groups[:, :rows]
        return np.asarray(values + form.arithmetic.read(form.level)[()] if form.level else values)


def assess(
    form: Form,
    beta: Numbers,
    w: Numbers | None,
    b: Numbers | None,
    tol: float,
    *,
    claimed: float | None = None,
    longest_stretch: float = np.inf,
) -> Assessment:
    """Bound the optimum by P(w, b) and D(β), and judge the point as it was given.

    w is Σ βⱼφⱼ unless it is given, and b the best for w. An objective that was `claimed` for the
    point must lie between the bounds. `longest_stretch` limits `clearing_stretch`. With two groups
    b may be the mean of their intercepts. With the penalty ‖w‖₁, w must be given.
    """
    space = form.space
    combined = space.combine(beta)
    feasible = repair(form, beta)
    unmoved = np.array_equal(feasible, beta)
    repaired, vector = combined if unmoved else space.combine(feasible), None
    if form.l1:
        dual = l1_dual_bound(form, feasible, repaired, tol)
    else:
        vector = Vector.measure(form, repaired)
        dual = dual_bound(form, feasible, vector)

    if w is None and b is None:  # the classifier is ours to choose
        combined = repaired
    w = combined.value if w is None else w
    if vector is None or repaired.error.any() or not np.array_equal(repaired.value, w):
        vector = Vector.measure(form, Enclosure(w, np.zeros_like(w)))
    intervals = intercept_intervals(form, vector.values.value)
    b = middles(intervals) if b is None else with_best_width(form, vector.values.value, b)
    point = Point(beta, w, b)

    primal = given = primal_bound(form, vector, point.b)
    stretch = clearing_stretch(form, vector, point.b, feasible)
    if 1 < stretch <= longest_stretch:
        primal = min(given, primal_bound(form, vector, point.b, stretch), key=lambda p: p.safe)
    if primal is given:
        stretch = 1
    distance = 0.0
    if not form.l1 and 0 < dual.safe < np.inf:
        wanted = dual.safe * form.arithmetic.read(1 + tol)[()]
        if primal.safe > wanted:
            through = interpolated_bound(form, vector, point.b, feasible, wanted)
            primal, distance = through or (primal, 0.0)

    # An overflow leaves NaN, and then nothing is known.
    lower = dual.safe if abs(dual.safe) < np.inf else -np.inf
    upper = primal.safe if abs(primal.safe) < np.inf else np.inf
    gap = relative_gap = rounding = np.inf
    excess = 0.0
    if -np.inf < lower and upper < np.inf:
        scale, gap = max(abs(upper), abs(lower)) or 1, upper - lower
        relative_gap = nearest(gap / scale)
        rounding = nearest((upper - primal.value + dual.value - lower) / scale)
        excess = nearest((primal.at_best - dual.at_best) / scale)

    f = decision_values(form, vector, point.b)
    with np.errstate(over="ignore", invalid="ignore"):
        residuals = kkt_residuals(form, point, f, combined)
    if form.factor != 1:
        lower, upper = (fraction(form.factor) * fraction(bound) for bound in (lower, upper))
    if claimed is not None:
        outside = max(lower - claimed, claimed - upper, 0.0)
        residuals["objective"] = float(outside / (max(abs(claimed), abs(lower)) or 1.0))
    residuals = {kind: float(or_infinite(size)) for kind, size in residuals.items()}
    infeasibility = max(residuals[kind] for kind in CONSTRAINTS)

    certificate = Certificate(
        lower=float_below(lower),
        upper=float_above(upper),
        relative_gap=relative_gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(
            relative_gap, residuals, tol, infeasibility=infeasibility, proved_excess=excess
        ),
        rounding=rounding,
        repair=largest(floats(feasible - beta)) / (largest(floats(beta)) or 1.0),
        stretch=nearest(stretch),
        precision=space.precision,
    )
    measured = max(vector.squared_norm, 0), given.safe, dual.value, gap, feasible, stretch
    return Assessment(point, certificate, f, *measured, intervals, distance)

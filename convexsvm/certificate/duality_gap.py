"""The certificate of a point of the structured form."""

from typing import NamedTuple

import numpy as np

from convexsvm.arithmetic import COMPENSATED, Arithmetic, Enclosure
from convexsvm.arrays import largest
from convexsvm.certificate.bounds import (
    Vector,
    clearing_stretch,
    decision_values,
    dual_bound,
    primal_bound,
)
from convexsvm.certificate.repair import repair
from convexsvm.certificate.report import Certificate, judge
from convexsvm.certificate.residuals import kkt_residuals
from convexsvm.duality.form import Form, Point


class Assessment(NamedTuple):
    """A point, its certificate, and what was measured on the way.

    `primal_at_most` bounds P(w, b) for the point as given, with no stretch.
    """

    point: Point
    certificate: Certificate
    f: Enclosure
    squared_norm: float
    primal_at_most: float
    dual_value: float


def assess(
    form: Form,
    point: Point,
    tol: float,
    *,
    claimed: float | None = None,
    rival: Certificate | None = None,
    arithmetic: Arithmetic = COMPENSATED,
) -> Assessment:
    """Bound the optimum by P(w, b) and D(β), and judge the point as it was given.

    An objective that was `claimed` for it must lie between the bounds.
    A `rival`, the certificate of another answer, can prove this one suboptimal.
    """
    space = form.space
    combined = space.combine(point.beta, arithmetic)
    feasible = repair(form, point.beta)
    unmoved = np.array_equal(feasible, point.beta)
    dual_w = Vector.measure(
        form, combined if unmoved else space.combine(feasible, arithmetic), arithmetic
    )
    dual = dual_bound(form, feasible, dual_w, arithmetic)

    w = dual_w
    if w.w.error.any() or not np.array_equal(w.w.value, point.w):
        w = Vector.measure(form, Enclosure(point.w, np.zeros_like(point.w)), arithmetic)
    stretch = clearing_stretch(form, w, point.b, feasible)
    given = primal_bound(form, w, point.b, arithmetic)
    primal = primal_bound(form, w, point.b, arithmetic, stretch)
    if given.safe <= primal.safe:
        primal, stretch = given, 1.0

    f = decision_values(form, w, point.b)
    residuals = kkt_residuals(form, point, f, combined, arithmetic)
    scale = max(abs(primal.safe), abs(dual.safe)) or 1.0
    relative_gap = rounding = np.inf
    if np.isfinite([primal.safe, dual.safe]).all():
        relative_gap = (primal.safe - dual.safe) / scale
        rounding = (primal.safe - primal.value + dual.value - dual.safe) / scale

    if claimed is not None:
        outside = max(dual.safe - claimed, claimed - primal.safe, 0.0)
        residuals["objective"] = outside / (max(abs(claimed), abs(dual.safe)) or 1.0)

    excess = 0.0
    if rival is not None and rival.optimal:
        primal_at_least, dual_at_most = 2 * primal.value - primal.safe, 2 * dual.value - dual.safe
        shortfalls = np.array([primal_at_least - rival.upper, rival.lower - dual_at_most])
        excess = largest(shortfalls[shortfalls > 0]) / (abs(rival.upper) or 1.0)
    infeasibility = max(residuals[kind] for kind in ("box", "balance", "margin"))

    certificate = Certificate(
        lower=dual.safe,
        upper=primal.safe,
        relative_gap=relative_gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(
            relative_gap, residuals, tol, infeasibility=infeasibility, proved_excess=excess
        ),
        rounding=rounding,
        repair=largest(feasible - point.beta) / (largest(point.beta) or 1.0),
        stretch=stretch,
    )
    return Assessment(point, certificate, f, max(w.squared_norm, 0.0), given.safe, dual.value)

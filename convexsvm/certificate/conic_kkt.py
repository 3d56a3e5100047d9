"""The check of an edited program: its KKT residuals, recomputed from its own matrices.

An edit leaves no way to repair a point, so nothing here is a proved bound. Small residuals say that
the answer is the optimum of a program whose data differ by that much.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from convexsvm.certificate.report import Certificate, judge
from convexsvm.display import Report
from convexsvm.duality.conic import Conic, ConicPoint, least_size
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, largest, or_infinite

_ROUNDING = 32 * ROUNDOFF

_NOT_APPLIED = (
    "The duality certificate of the unedited problem does not apply, so lower and upper are "
    "estimates, not proved bounds."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KKTCheck(Certificate):
    """`lower` and `upper` are the dual and the primal objective, each moved out by what the
    residuals are worth to first order. `checks` says what was checked and what was not.
    """

    checks: str
    _name: ClassVar[str] = "KKT check"

    def _report(self) -> Report:
        return [*super()._report(), self.checks]

    def _rows(self) -> list[tuple[str, str]]:
        return [(name.replace("bound", "estimate"), text) for name, text in super()._rows()]


@np.errstate(all="ignore")
def check_kkt(
    conic: Conic, point: ConicPoint, tol: float, *, maximising: bool, raw: bool = False
) -> KKTCheck:
    """`conic` should be equilibrated. Each residual is relative to the terms that make it up."""
    (x, s, z), signed = point, slice(conic.equalities, conic.linear_rows)
    curvature, sizes = conic.P @ x, abs(conic.A)
    terms = sizes @ np.abs(x)
    row_sizes = terms + np.abs(conic.b)
    slope_sizes = abs(conic.P) @ np.abs(x) + np.abs(conic.q) + np.abs(z) @ sizes
    misses = _beyond_rounding(conic.A @ x + s - conic.b, row_sizes)
    slopes = _beyond_rounding(curvature + conic.q + z @ conic.A, slope_sizes)

    outside = np.zeros((2, len(s)))
    outside[:, signed] = -s[signed], -z[signed]
    for cones in conic.cones:
        for side, vector in enumerate((s, z)):
            outside[side, cones.rows] = cones.excess(vector, dual=bool(side))[:, None]
    outside = np.maximum(outside, 0)
    total = float(np.abs(x) @ slope_sizes + np.abs(z) @ row_sizes + abs(conic.constant))
    # A row or a column with a constant of its own is not measured by larger neighbours.
    row_sizes = np.where(conic.b != 0, row_sizes, np.maximum(row_sizes, least_size(terms)))
    slope_sizes = np.where(conic.q != 0, slope_sizes, _floored(slope_sizes))
    multiplier_sizes = _floored(np.abs(z))
    residuals = {
        "feasibility": largest((misses + outside[0]) / row_sizes),
        "multipliers": largest(outside[1] / multiplier_sizes),
        "stationarity": largest(slopes / slope_sizes),
    }
    checks = "feasibility, the multipliers' signs, stationarity and complementarity"
    if conic.cones:
        checks += " (that only as a sum, in the gap, since the program is not quadratic)"
    else:
        overlap = np.minimum(np.abs(s) / row_sizes, np.abs(z) / (largest(z) or 1.0))
        residuals["complementarity"] = largest(overlap)

    value = float(x @ (curvature / 2 + conic.q) + conic.constant)
    above = float((misses + outside[0]) @ np.abs(z))
    below = abs(float(s @ z)) + float(2 * slopes @ np.abs(x) + outside[1] @ np.abs(s)) + above
    bends = conic.P.diagonal()  # a slope on a variable that is 0 is worth nothing to first order
    prices = np.abs(conic.q[conic.q != 0])
    is_steep = (bends > 0) & (slopes > (_ROUNDING * prices.min() if len(prices) else 0))
    below += float(np.sum(slopes[is_steep] ** 2 / bends[is_steep])) / 2
    gap = float(or_infinite((above + below) / (max(abs(value), abs(value - below)) or 1.0)))
    residuals = {kind: float(or_infinite(size)) for kind, size in residuals.items()}
    is_precise = bool(conic.cones) or raw or is_to_last_digits(residuals, tol)
    # An exact fit has the objective 0, and multipliers that are only the rounding of its targets.
    is_exact_fit = not conic.q.any() and largest(z) <= 30 * _ROUNDING * largest(conic.b[z != 0])
    rounding = (
        0.0 if is_exact_fit or not total else float(or_infinite(ROUNDOFF * total / np.abs(value)))
    )
    residuals["rounding"] = rounding
    ends = value - below - _ROUNDING * total, value + above + _ROUNDING * total
    lower, upper = (-ends[1], -ends[0]) if maximising else ends
    return KKTCheck(
        lower=lower,
        upper=upper,
        relative_gap=gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(gap, residuals, tol) if is_precise else "not certified",
        rounding=rounding,
        checks=f"Checked on the edited program: {checks}. {_NOT_APPLIED}",
    )


def is_to_last_digits(residuals: Mapping[str, float], tol: float) -> bool:
    """A direction that is nearly flat hides much of the objective behind a tiny slope. So a program
    that can be solved to its last digits must be.
    """
    return max(residuals["feasibility"], residuals["stationarity"]) <= tol / 1000


def _beyond_rounding(residuals: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.maximum(np.abs(residuals) - _ROUNDING * sizes, 0))


def _floored(sizes: Floats) -> Floats:
    return np.asarray(np.maximum(sizes, least_size(sizes)))

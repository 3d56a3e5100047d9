"""The KKT residuals of a conic program, recomputed from its own matrices.

No point is repaired here, so nothing is a proved bound. Small residuals say that the answer is the
optimum of a program whose data differ by that much.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from convexsvm.certificate.program_report import ProgramReport
from convexsvm.certificate.report import judge
from convexsvm.duality.conic import Conic, ConicPoint, least_size
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, largest, or_infinite

_ROUNDING = 32 * ROUNDOFF

ESTIMATES = "So the lower and upper values are estimates, not proved bounds."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KKTCheck(ProgramReport):
    """How nearly an answer meets the KKT (Karush–Kuhn–Tucker) conditions. It proves no bounds.

    It takes the place of a `ProgramCertificate` when no feasible point is found from which to prove
    bounds. It has the attributes of a `Certificate`, of which these differ or are new.

    Attributes
    ----------
    lower, upper : float
        Estimates of the optimum: the dual and the primal objective, each moved outward by a
        first-order estimate of the effect of the residuals.
    residuals : mapping of str to float
        "feasibility", "multipliers", "stationarity", "rounding" and, for a linear or quadratic
        program, "complementarity". Each is relative to the terms that make it up.
    checks : str
        What was checked, and why there are no bounds.
    kernel_allowance : float
        How far each estimate was moved to allow for rounding in a problem's features or kernel.

    Examples
    --------
    In floats 0.1 + 0.2 is not 0.3, so no point satisfies all three of these.

    >>> x = cp.Variable(2)
    >>> problem = cp.Problem(cp.Minimize(x[0]), [x == [0.1, 0.2], cp.sum(x) == 0.3])
    >>> x.value = [0.1, 0.2]
    >>> check = cs.derive(problem).verify()
    >>> type(check).__name__, check.verdict, round(check.upper, 6)
    ('KKTCheck', 'optimal', 0.1)
    """

    _name: ClassVar[str] = "KKT check"

    def _why_optimal(self) -> str:
        return "it meets the KKT conditions, though no bounds on the optimum are proved"

    def _rows(self) -> list[tuple[str, str]]:
        return [(name.replace("bound", "estimate"), text) for name, text in super()._rows()]


class _Violations(NamedTuple):
    """How far a point is from each KKT condition, beyond what rounding explains.

    `primal` is, for each row, its miss of Ax + s = b plus the distance of s from its cone.
    `multipliers` is the distance of z from the dual cone, and `gradient` is |Px + q + Aᵀz|.
    `products` is |A||x|. The two `sizes` add up the magnitudes of the terms in those equations.
    """

    primal: Floats
    multipliers: Floats
    gradient: Floats
    products: Floats
    row_sizes: Floats
    gradient_sizes: Floats


@np.errstate(all="ignore")
def check_kkt(
    conic: Conic, point: ConicPoint, tol: float, *, maximising: bool, raw: bool = False
) -> KKTCheck:
    """Judge a point of a program, which should be equilibrated.

    The program is a minimisation. If the user's was `maximising`, the estimates are negated.
    """
    x, _, z = point
    violations = _violations(conic, point)
    residuals = _relative_residuals(conic, point, violations)
    is_precise = bool(conic.cones) or raw or is_to_last_digits(residuals, tol)

    value = float(x @ (conic.P @ x / 2 + conic.q) + conic.constant)
    below, above = _objective_errors(conic, point, violations)
    gap = float(or_infinite((above + below) / (max(abs(value), abs(value - below)) or 1.0)))

    size = float(
        np.abs(x) @ violations.gradient_sizes
        + np.abs(z) @ violations.row_sizes
        + abs(conic.constant)
    )
    residuals["rounding"] = 0.0
    if size and not _is_exact_fit(conic, z):
        residuals["rounding"] = float(or_infinite(ROUNDOFF * size / np.abs(value)))
    lower, upper = value - below - _ROUNDING * size, value + above + _ROUNDING * size
    if maximising:
        lower, upper = -upper, -lower

    checks = "feasibility, the multipliers' signs, stationarity and complementarity"
    if conic.cones:
        checks += " (the last only as a total, through the gap, since the program is not quadratic)"
    return KKTCheck(
        lower=lower,
        upper=upper,
        relative_gap=gap,
        residuals=residuals,
        tol=tol,
        verdict=judge(gap, residuals, tol) if is_precise else "not certified",
        rounding=residuals["rounding"],
        checks=(
            "This is a KKT check: it tests the Karush–Kuhn–Tucker conditions, which are "
            f"{checks}. {ESTIMATES}"
        ),
    )


def _violations(conic: Conic, point: ConicPoint) -> _Violations:
    x, s, z = point
    magnitudes = abs(conic.A)
    products = magnitudes @ np.abs(x)
    row_sizes = products + np.abs(conic.b)
    gradient_sizes = abs(conic.P) @ np.abs(x) + np.abs(conic.q) + np.abs(z) @ magnitudes
    misses = _beyond_rounding(conic.A @ x + s - conic.b, row_sizes)
    return _Violations(
        primal=misses + _outside_cones(conic, s, dual=False),
        multipliers=_outside_cones(conic, z, dual=True),
        gradient=_beyond_rounding(conic.P @ x + conic.q + z @ conic.A, gradient_sizes),
        products=products,
        row_sizes=row_sizes,
        gradient_sizes=gradient_sizes,
    )


def _outside_cones(conic: Conic, vector: Floats, *, dual: bool) -> Floats:
    """For each row, how far the vector is outside that row's cone, or its dual cone."""
    outside, inequalities = np.zeros(len(vector)), slice(conic.equalities, conic.linear_rows)
    outside[inequalities] = -vector[inequalities]
    for cones in conic.cones:
        outside[cones.rows] = cones.excess(vector, dual=dual)[:, None]
    return np.maximum(outside, 0)


def _relative_residuals(
    conic: Conic, point: ConicPoint, violations: _Violations
) -> dict[str, float]:
    """The worst violation of each kind, relative to the terms that make it up."""
    _, s, z = point
    # A row or a column with a constant of its own is not measured by larger neighbours.
    rows, columns = violations.row_sizes, violations.gradient_sizes
    rows = np.where(conic.b != 0, rows, np.maximum(rows, least_size(violations.products)))
    columns = np.where(conic.q != 0, columns, _floored(columns))
    residuals = {
        "feasibility": largest(violations.primal / rows),
        "multipliers": largest(violations.multipliers / _floored(np.abs(z))),
        "stationarity": largest(violations.gradient / columns),
    }
    if not conic.cones:
        overlap = np.minimum(np.abs(s) / rows, np.abs(z) / (largest(z) or 1.0))
        residuals["complementarity"] = largest(overlap)
    return {kind: float(or_infinite(size)) for kind, size in residuals.items()}


def _objective_errors(
    conic: Conic, point: ConicPoint, violations: _Violations
) -> tuple[float, float]:
    """Estimate how far the optimum may lie below the point's objective, and how far above it."""
    (x, s, z), gradient = point, violations.gradient
    above = float(violations.primal @ np.abs(z))
    first_order = float(2 * gradient @ np.abs(x) + violations.multipliers @ np.abs(s))
    below = abs(float(s @ z)) + first_order + above

    # A slope on a variable that is 0 is worth nothing to first order, so add the second.
    curvatures, costs = conic.P.diagonal(), np.abs(conic.q[conic.q != 0])
    is_steep = (curvatures > 0) & (gradient > (_ROUNDING * costs.min() if len(costs) else 0))
    below += float(np.sum(gradient[is_steep] ** 2 / curvatures[is_steep])) / 2
    return below, above


def _is_exact_fit(conic: Conic, z: Floats) -> bool:
    """Whether the objective is 0, with multipliers that are only the rounding of the targets."""
    return not conic.q.any() and largest(z) <= 30 * _ROUNDING * largest(conic.b[z != 0])


def is_to_last_digits(residuals: Mapping[str, float], tol: float) -> bool:
    """Whether feasibility and stationarity hold far within `tol`.

    A direction that is nearly flat hides much of the objective behind a tiny slope. So a program
    that can be solved to its last digits must be.
    """
    return max(residuals["feasibility"], residuals["stationarity"]) <= tol / 1000


def _beyond_rounding(residuals: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.maximum(np.abs(residuals) - _ROUNDING * sizes, 0))


def _floored(sizes: Floats) -> Floats:
    return np.asarray(np.maximum(sizes, least_size(sizes)))

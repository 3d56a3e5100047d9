"""The proof that a point is the exact optimum of a quadratic program. It believes no solver."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.duality.quadratic import KKTPoint, QuadraticProgram, times
from convexsvm.errors import NotCertifiedError, NotConvexError
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.elimination import SparseVector, as_dense, transposed
from convexsvm.numerics.number_systems import RATIONALS, inner_products
from convexsvm.numerics.rationals import float_above, float_below, floats


def require_kkt(program: QuadraticProgram, point: KKTPoint) -> None:
    """Raise unless the KKT conditions hold exactly. With `require_semidefinite`, the gap is 0."""
    (x, z), equal = point, program.equalities
    slacks = program.slacks(x)
    gradient = times(program.P, x) + program.q + times(transposed(program.A, len(x)), z)
    conditions = {
        "feasibility": (slacks[:equal] == 0).all() and (slacks[equal:] >= 0).all(),
        "the signs of the multipliers": (z[equal:] >= 0).all(),
        "stationarity": (gradient == 0).all(),
        "complementarity": (z * slacks == 0).all(),
    }
    for name, holds in conditions.items():
        if not holds:
            raise NotCertifiedError(
                "The exact solve ended at a point that is not optimal: it fails the check of "
                f"{name}."
            )


def exact_certificate(optimum: Fraction) -> Certificate:
    """For an optimum that has been proved. Its bounds are the nearest floats on either side."""
    return Certificate(
        lower=float_below(optimum),
        upper=float_above(optimum),
        relative_gap=0.0,
        residuals=dict.fromkeys(("feasibility", "stationarity", "complementarity"), 0.0),
        tol=0.0,
        verdict="optimal",
        rounding=0.0,
        precision=str(RATIONALS),
    )


def require_semidefinite(P: Sequence[SparseVector]) -> None:
    """Raise unless this symmetric matrix is positive semidefinite.

    That is so just if its block on a largest set of independent columns is positive definite.
    """
    coupled = [place for place, row in enumerate(P) if row.keys() - {place}]
    matrix = as_dense([P[place] for place in coupled], coupled)
    kept = RATIONALS.independent_columns(matrix)
    diagonal = min((row.get(place, 0) for place, row in enumerate(P)), default=0)
    if diagonal < 0 or (kept and not _is_definite(matrix[np.ix_(kept, kept)])):
        least = min(float(diagonal), *np.linalg.eigvalsh(floats(matrix)).tolist(), -0.0)
        raise NotConvexError(
            "The matrix of the objective's quadratic form is not positive semidefinite when its "
            "entries are read as exact decimals. Rounding does that to a singular matrix that was "
            "computed in floats. For the matrix FᵀF, write cp.sum_squares(F @ x).",
            least,
        )


def _is_definite(matrix: Numbers) -> bool:
    """R·matrix·Rᵀ with a dominant positive diagonal proves it, for any R. Floats suggest one.

    Failing that, the eigenvalues are positive just if det(t + matrix) has positive coefficients.
    """
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        inverse = np.linalg.inv(np.linalg.cholesky(floats(matrix)))
        if np.isfinite(inverse).all():
            R = RATIONALS.array(inverse)
            near_identity = inner_products(inner_products(R, matrix), R)
            if (2 * np.diag(near_identity) > np.abs(near_identity).sum(axis=1)).all():
                return True
    return all(each > 0 for each in RATIONALS.characteristic_polynomial(-matrix))

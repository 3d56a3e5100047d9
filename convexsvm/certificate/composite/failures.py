"""Which KKT conditions a point of a `Composite` fails, and on which training rows."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.composite.dual import Dual
from convexsvm.certificate.composite.kkt import complementarity, infeasibility, units_at
from convexsvm.certificate.failures import Failure, apart, at_rows, missed_sum, number
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.numerics.arrays import Floats, Mask, largest
from convexsvm.numerics.deferred import Deferred

_MOST_POINTS = 2  # in a term that is laid to their account, as a pair is in a ranking


def with_failures(
    assessment: CompositeAssessment, signs: Floats, beta: Floats | None = None
) -> Certificate:
    """Its certificate, which finds its failures when they are first read.

    `signs` turn each training row's β into its α. `beta` is that of a candidate, if it had one.
    """
    if assessment.certificate.optimal:
        return assessment.certificate
    findings = Deferred(partial(_failures, assessment, signs, beta))
    return replace(assessment.certificate, findings=findings)


@np.errstate(all="ignore")
def _failures(
    assessment: CompositeAssessment, signs: Floats, beta: Floats | None
) -> tuple[Failure, ...]:
    """The constraints first, and the others after them."""
    primal, certificate = assessment.given, assessment.certificate
    rows, tol, residuals = primal.rows, certificate.tol, certificate.residuals
    dual = Dual(rows, rows.repaired(np.nan_to_num(assessment.given_u)))
    allowed = dual.beta.value[: len(signs)]
    beta = allowed if beta is None else beta
    found = []
    if residuals["box"] > tol:
        found += _bounds(signs[:, None] * beta, signs[:, None] * allowed, tol)
    if residuals["balance"] > tol:
        found += _equality(dual, beta, allowed, "αᵢyᵢ" if (signs < 0).any() else "αᵢ", tol)
    if residuals["stationarity"] > RESIDUAL_TO_GAP * tol:
        found.append(Failure("w is not the one that α gives", False))

    units, (gradient, error) = units_at(primal), dual.gradient(primal)
    is_broken = infeasibility(primal, dual, units) > tol
    is_off = complementarity(primal, dual, units, tol) > RESIDUAL_TO_GAP * tol
    is_off &= ~is_broken & (np.abs(gradient) > error)
    points = _points_of(rows.terms.residuals.A, rows.outputs, len(signs))
    for name, block, _ in rows.terms.blocks:
        misses = np.abs(gradient[block])
        found += _constraint(name, is_broken[block], misses, points[block])
        found += _multipliers(name, is_off[block], misses, points[block])
    return tuple(sorted(found, key=lambda each: not each.is_constraint))


def _bounds(alpha: Floats, allowed: Floats, tol: float) -> list[Failure]:
    """Both have a column for each output."""
    misses = np.abs(alpha - allowed).max(axis=1)

    def describe(row: int) -> str:
        if alpha.shape[1] > 1:
            return f"an α that is {number(misses[row])} from any that is allowed"
        return "α = {}, beyond its bound {}".format(*apart(alpha[row, 0], allowed[row, 0]))

    return at_rows(
        misses > tol * largest(alpha),
        misses,
        describe,
        finding="an α that the dual does not allow",
        condition="α is outside the bounds that the dual has for this row",
        is_constraint=True,
    )


def _equality(dual: Dual, beta: Floats, allowed: Floats, symbol: str, tol: float) -> list[Failure]:
    """That of b sums β. Those of other variables have no name."""
    terms, size = dual.rows.terms, largest(beta)
    if terms.has_intercept:
        wanted = allowed.sum(axis=0) - dual.imbalance.value[: terms.outputs]
        wanted[np.abs(wanted) <= tol * size] = 0
        totals = beta.sum(axis=0)
        worst = int(np.argmax(np.abs(totals - wanted)))
        if abs(totals[worst] - wanted[worst]) > tol * size:
            name = f"Σ {symbol}" if terms.outputs == 1 else f"the sum of column {worst} of α"
            return [missed_sum(name, totals[worst], wanted[worst])]
    if not np.allclose(beta, allowed, 0, tol * size):  # it is the repair of α that misses one
        return []
    return [Failure("α misses an equality constraint of the dual", True)]


def _points_of(A: sparse.csr_array, outputs: int, n: int) -> sparse.csr_array:
    """For each term, a 1 at the training rows that it is about. A sum over many is about none."""
    entries = sparse.coo_array(A)
    places = entries.row, entries.col // outputs
    used = sparse.csr_array((np.ones(entries.nnz), places), (A.shape[0], A.shape[1] // outputs))
    is_local = np.diff(used.indptr) <= _MOST_POINTS
    return sparse.csr_array(sparse.diags_array(is_local.astype(float)) @ used.sign()[:, :n])


def _by_point(failing: Mask, misses: Floats, points: sparse.csr_array) -> Floats:
    """For each training row, the largest miss among its failing terms."""
    spread = sparse.diags_array(np.where(failing, misses, 0)) @ points
    return np.asarray(spread.max(axis=0).toarray()).ravel()


def _constraint(
    name: str, failing: Mask, misses: Floats, points: sparse.csr_array
) -> list[Failure]:
    if not failing.any():
        return []
    by_point = _by_point(failing, misses, points)
    return at_rows(
        by_point > 0,
        by_point,
        lambda row: f"an f that misses {name!r} by {number(by_point[row])}",
        finding=f"an f that misses the constraint {name!r}",
        condition=f"the constraint {name!r} is not met",
        is_constraint=True,
    ) or [Failure(f"it misses the constraint {name!r} by {number(misses[failing].max())}", True)]


def _multipliers(
    name: str, failing: Mask, misses: Floats, points: sparse.csr_array
) -> list[Failure]:
    if not failing.any():
        return []
    by_point, finding = (
        _by_point(failing, misses, points),
        "an α that does not match f",
    )
    return at_rows(
        by_point > 0,
        by_point,
        lambda _: finding,
        finding=finding,
        condition=f"α does not match f: it must be a slope of the term {name!r}",
    ) or [Failure(f"the multiplier of {name!r} does not match w and b", False)]

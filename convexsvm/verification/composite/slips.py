"""The usual mistakes in an answer to a `Composite`, each recognised by undoing it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convexsvm.certificate.composite.assessment import CompositeAssessment
from convexsvm.certificate.composite.rows import Rows
from convexsvm.duality.composite import Composite, Residuals
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.rationals import floats
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.composite.completion import Completion
from convexsvm.verification.digits import is_rounding
from convexsvm.verification.report import Slip

_NEAR = 0.02  # a relative gap that a solver's default tolerance may leave
_CLEARLY = 20.0  # the factor by which a mend must shrink the gap


@np.errstate(all="ignore")
def diagnose(
    completion: Completion, candidate: Candidate, signs: Floats, decimals: int | None = None
) -> tuple[Slip, ...]:
    """The first slip whose mending leaves little of the gap."""
    given = completion.assess(candidate)
    if _is_rounded(completion, candidate):
        return (texts.ROUNDED,)
    needed = min(_NEAR, _distance(given) / _CLEARLY)
    for slip, judge, mended in _mends(completion, candidate, signs):
        assessment = judge.assess(mended)
        if assessment.certificate.optimal or _distance(assessment) <= needed:
            return (slip,)
    if given.certificate.verdict == "infeasible":
        return ()
    if candidate.w is None:
        is_near = candidate.b is None and _distance(given) <= _NEAR
        return (texts.early_alpha(completion.own.objective, False, False),) if is_near else ()
    # Solvers start from 0 and improve, so an answer that is worse than 0 is none of theirs.
    at_zero = completion.assess(Candidate(None, 0 * candidate.w, None))
    return (texts.EARLY_W,) if given.primal.bound.safe < at_zero.primal.bound.safe else ()


def _is_rounded(completion: Completion, candidate: Candidate) -> bool:
    own, (beta, w, b) = completion.own, candidate.in_floats()
    if w is not None and w.shape != own.point.w.shape:
        return False
    return (
        (beta is None or is_rounding(beta, own.beta[: len(beta)]))
        and (w is None or is_rounding(w, own.point.w))
        and (b is None or not len(b) or is_rounding(floats(b), completion.intercept(own), size=1.0))
    )


def _mends(
    completion: Completion, candidate: Candidate, signs: Floats
) -> Iterator[tuple[Slip, Completion, Candidate]]:
    """Each slip, with the problem and the answer that there would be without it."""
    beta, w, b = candidate
    if beta is not None:
        yield texts.NEGATED, completion, candidate._replace(beta=-beta)
        if (signs < 0).any():
            yield texts.SIGNED, completion, candidate._replace(beta=signs[:, None] * beta)
    if w is not None:
        yield texts.FLIPPED, completion, Candidate(beta, -w, None if b is None else -b)
        if b is not None:
            yield texts.SIGN_OF_W, completion, candidate._replace(w=-w)
        if beta is not None:
            yield texts.WRONG_W, completion, candidate._replace(w=None)
    if b is not None and len(b):
        without_b = candidate._replace(b=None)
        best = completion.intercept(completion.assess(without_b))
        yield texts.sign_of_b(-floats(b)), completion, candidate._replace(b=-b)
        yield texts.wrong_b(best, averaged=False), completion, without_b

    model, n = completion.model, len(signs)
    if model.terms.has_ridge:
        for name, changed, factor in (
            ("2", "2·C", 2),
            ("2", "C/2", 1 / 2),
            ("n", "n·C", n),
            ("n", "C/n", 1 / n),
        ):
            other = Completion(
                replace(model, terms=_reweighted(completion.rows, factor)), completion.tol
            )
            yield texts.factor_in_c(name, changed), other, candidate


def _reweighted(rows: Rows, factor: float) -> Composite:
    """The statement with this factor on all but the ridge."""
    terms, row = rows.terms, rows.terms.affine_part
    pairs = zip(terms.blocks, rows.losses(), strict=True)
    return replace(
        terms,
        blocks=tuple(block._replace(loss=loss.times(factor)) for block, (_, loss) in pairs),
        affine_part=Residuals(factor * row.t, factor * row.A, factor * row.D, factor * row.B),
    )


def _distance(assessment: CompositeAssessment) -> float:
    """How far an answer is from optimal: its relative gap, or a larger miss of a constraint."""
    certificate = assessment.certificate
    kinds = "box", "balance", "feasibility"
    return max(certificate.relative_gap, *(certificate.residuals[kind] for kind in kinds))

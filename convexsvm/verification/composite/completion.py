"""A whole point of a `Composite` from a part of one. The rest is the best that we can find."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from convexsvm.certificate.composite.assessment import (
    CompositeAssessment,
    assess_composite,
    tighter_features,
)
from convexsvm.certificate.composite.clearing import nominal_objective
from convexsvm.certificate.composite.dual import Dual
from convexsvm.certificate.composite.in_balls import PreciseAssessment
from convexsvm.certificate.composite.kkt import units_at
from convexsvm.certificate.composite.primal import Primal
from convexsvm.certificate.composite.rows import Rows
from convexsvm.certificate.report import DEFAULT_TOL, RESIDUAL_TO_GAP, judge
from convexsvm.duality.composite import Composite, CompositeModel, CompositePoint, Residuals
from convexsvm.duality.terms.maximum import MaximumLoss
from convexsvm.errors import InfeasibleError, UnboundedError
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.rationals import floats, fraction, nearest
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.run import run_plan
from convexsvm.verification.candidate import Candidate

_ROUNDS = 12


class Completion:
    """Assesses candidates whose β has shape (n, k), whose w (p, k), and whose b (k,)."""

    def __init__(self, model: CompositeModel, tol: float) -> None:
        self.model, self.tol = model, tol
        self.rows = Rows(model.terms, model.data.features())

    @cached_property
    def _found(self) -> CompositeAssessment | PreciseAssessment | None:
        return _solved(self.model, min(self.tol, DEFAULT_TOL))

    @property
    def is_solved(self) -> bool:
        """Whether our own solve is certified, if only in more bits than `own` has."""
        return self._found is not None and self._found.certificate.optimal

    @cached_property
    def own(self) -> CompositeAssessment:
        """The best that our own solve finds, or else the point 0. It is in floats."""
        rows, found = self.rows, self._found
        if isinstance(found, CompositeAssessment):
            return found
        u, z = np.zeros(rows.count), np.zeros(rows.of_z.stop - rows.of_z.start)
        w = np.zeros_like(Dual(rows, u).v.value)
        if found is not None:
            u, precise_w, z = (np.array(floats(each), float) for each in found.point)
            # A w with an entry for each point may be coordinates or coefficients, so u gives it.
            is_usable = not rows.terms.has_ridge or len(precise_w) == len(w) != len(found.f)
            w = precise_w.reshape(w.shape) if is_usable else Dual(rows, u).v.value
            z = self._with_mean(w, z, found.f)
        return assess_composite(rows.terms, rows.space, CompositePoint(u, w, z), self.tol)

    @np.errstate(all="ignore")
    def assess(self, candidate: Candidate) -> CompositeAssessment:
        beta, w, b = candidate.in_floats()
        u, stray = (self.own.point.u, 0.0) if beta is None else self._multipliers(beta)
        weights = self.weights_for(u, is_uncentred=b is not None) if w is None else w
        point = CompositePoint(u, weights, self._first_z(weights, b))
        assessment = self._assess(point)
        if not assessment.certificate.optimal and (z := self._best_z(point, b)) is not None:
            assessment = min(assessment, self._assess(point._replace(z=z)), key=_distance)
        assessment = self._rejudged(assessment, stray, has_predictor=w is not None or b is not None)
        return assessment if w is None else self._held_against_more_bits(assessment)

    def weights_for(self, u: Floats, *, is_uncentred: bool = False) -> Floats:
        """Φᵀβ + Dᵀu. Without a ridge u does not determine w, which is then our own."""
        if not self.rows.terms.has_ridge:
            return self.own.point.w
        dual = Dual(self.rows, u)
        if not is_uncentred:
            return dual.v.value
        pairs = zip(dual.v.value.T, dual.beta.value.sum(axis=0), strict=True)
        return np.column_stack([self.rows.space.uncentred(*pair) for pair in pairs])

    def intercept(self, assessment: CompositeAssessment) -> Floats:
        """Its b, for the features as they were given. Empty if there is none."""
        w, z = assessment.given.w.value, assessment.given.z.value
        if not self.rows.terms.has_intercept:
            return np.zeros(0)
        space = assessment.primal.rows.space
        return np.asarray(z[: w.shape[1]] - [nearest(space.offset(each)) for each in w.T])

    def _assess(self, point: CompositePoint) -> CompositeAssessment:
        terms = self.rows.terms
        assessment = assess_composite(terms, self.rows.space, point, self.tol, as_given=True)
        if finer := tighter_features(self.model, assessment):
            return assess_composite(terms, finer, point, self.tol, as_given=True)
        return assessment

    def _rejudged(
        self, assessment: CompositeAssessment, stray: float, *, has_predictor: bool
    ) -> CompositeAssessment:
        """A feasible α whose predictor breaks a constraint is not infeasible, only not optimal."""
        certificate = assessment.certificate
        residuals = {**certificate.residuals, "box": max(certificate.residuals["box"], stray)}
        kinds = ("box", "balance", "feasibility") if has_predictor else ("box", "balance")
        is_far = certificate.verdict == "suboptimal" or (
            certificate.verdict == "infeasible"
            and residuals["feasibility"] > RESIDUAL_TO_GAP * self.tol
        )
        verdict = judge(
            certificate.relative_gap,
            residuals,
            self.tol,
            infeasibility=max(residuals[kind] for kind in kinds),
            proved_excess=np.inf if is_far else 0.0,
        )
        if verdict == "suboptimal" and not self.own.certificate.optimal:
            verdict = "not certified"
        certificate = replace(certificate, residuals=residuals, verdict=verdict)
        return replace(assessment, certificate=certificate)

    def _held_against_more_bits(self, assessment: CompositeAssessment) -> CompositeAssessment:
        """Floats may not hold our own multipliers, but their bound can still show a w to be bad."""
        certificate, factor = assessment.certificate, self.rows.terms.factor
        if certificate.verdict != "not certified" or not isinstance(self._found, PreciseAssessment):
            return assessment
        exact = self._found.certificate
        low, high = (
            (exact.lower, certificate.upper) if factor > 0 else (certificate.lower, exact.upper)
        )
        nominal = factor * nominal_objective(assessment.given, assessment.dual)
        excess = nominal - low if factor > 0 else high - nominal
        scale = max(abs(low), abs(high))
        if not excess > self.tol * scale:
            return assessment
        bounds = replace(certificate, lower=low, upper=high, relative_gap=(high - low) / scale)
        return replace(assessment, certificate=replace(bounds, verdict="suboptimal"))

    def _multipliers(self, beta: Floats) -> tuple[Floats, float]:
        """A u with this Aᵀu on the training rows, and the share of β that no u can give.

        Where many will do, it is near our own, and differs from that mostly at the kinks. It is
        outside its bounds only if no change of the others was found to make up for that.
        """
        rows, own = self.rows, self.own
        transposed = rows.forward.matrix[:, : beta.size].T.tocsr()
        wanted = beta.ravel() - transposed[:, [-1]].toarray()[:, 0]
        transposed, u = transposed[:, :-1], own.point.u
        for _, places, loss in rows.terms.blocks:
            if isinstance(loss, MaximumLoss):  # whose multipliers share out a weight
                sums = sparse.kron(sparse.eye_array(len(loss.weights)), np.ones(loss.width))
                sums = sums @ sparse.eye_array(len(u), format="csr")[places]
                transposed = sparse.vstack([transposed, sums], format="csr")
                wanted = np.append(wanted, loss.weights)
        prices = np.abs(own.dual.gradient(own.primal).value) / units_at(own.primal).rows
        ease = np.where(prices > self.tol, 1e-3, 1.0)
        size = largest(beta) or largest(u) or 1.0
        for _ in range(_ROUNDS):
            start = u
            u = start + _least_change(transposed, ease, wanted - transposed @ start)
            repaired = rows.repaired(u)
            if largest(repaired - u) <= 1e-3 * self.tol * size:
                break
            ease = np.where(np.abs(repaired - u) > 1e-3 * self.tol * size, 1e-3 * ease, ease)
            last, u = u, repaired
        else:
            u = last
        return u, largest(wanted - transposed @ u) / size

    def _first_z(self, w: Floats, b: Numbers | None) -> Floats:
        """Our own z, with the given b or one that gives the decision values our own mean."""
        rows, z = self.rows, self.own.point.z.copy()
        if b is None or not rows.terms.has_intercept:
            return self._with_mean(w, z, self.own.f)
        pairs = zip(b, w.T, strict=True)
        z[: len(b)] = [nearest(fraction(own) + rows.space.offset(each)) for own, each in pairs]
        return z

    def _with_mean(self, w: Floats, z: Floats, f: Floats) -> Floats:
        """z, with the b under which each output has the mean that it has in f."""
        z = z.copy()
        if self.rows.terms.has_free_origin:
            z[: self.rows.outputs] += (f - Primal.at(self.rows, w, z).F).mean(axis=0)
        return z

    def _best_z(self, point: CompositePoint, b: Numbers | None) -> Floats | None:
        """The z that is best for this w, and for b if that is given."""
        rows, z = self.rows, point.z.copy()
        first = 0 if b is None else len(b)
        r = Primal.at(rows, point.w, z).r.value
        if first == len(z) or not np.isfinite(r).all():
            return None
        slopes = [
            rows.terms.whole_B(each) for each in (rows.terms.residuals, rows.terms.affine_part)
        ]
        residuals, affine = (
            Residuals(t, sparse.csr_array((len(t), 1)), sparse.csr_array((len(t), 1)), B[:, first:])
            for t, B in zip((r[:-1], r[-1:]), slopes, strict=True)
        )
        # With w fixed, what is left is a composite in the change of z, on one idle point.
        idle = np.zeros((1, 1))
        terms = Composite(residuals, rows.terms.blocks, affine, 1, True, False)
        model = CompositeModel(TrainingSet(Linear(), idle, idle, False), terms)
        try:
            found = _solved(model, DEFAULT_TOL)
        except (InfeasibleError, UnboundedError):  # no z makes up for this w
            return None
        if found is None:
            return None
        z[first:] += floats(found.point.z)
        return z


def _solved(model: CompositeModel, tol: float) -> CompositeAssessment | PreciseAssessment | None:
    best = run_plan(plan(model, Options(tol=tol, progress=False))).best
    return None if best is None else best.assessment


def _least_change(matrix: sparse.csr_array, ease: Floats, side: Floats) -> Floats:
    """The x with matrix @ x nearest to the side, and of those the least Σ xⱼ²/easeⱼ²."""
    scaled = matrix @ sparse.diags_array(ease)
    lengths = np.sqrt((scaled * scaled).sum(axis=1))
    units = 1 / np.where(lengths > 0, lengths, 1)
    scaled = sparse.diags_array(units) @ scaled
    return np.asarray(ease * lsqr(scaled, units * side, atol=1e-15, btol=1e-15, iter_lim=300)[0])


def _distance(assessment: CompositeAssessment) -> tuple[bool, float]:
    certificate = assessment.certificate
    return certificate.verdict == "infeasible", certificate.relative_gap

"""The usual mistakes in an answer, each recognised by undoing it.

Slips come in combinations, so they are undone in turn: the signs of α, then its rounding or the
problem that it solves, then w and b. What is left after that must be small, or must close when the
solve is continued. Otherwise nothing is reported.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import ConvexSVMError
from convexsvm.features.kernels.digits import last_place
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan_to_continue
from convexsvm.solvers.run import run_plan
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.appraisal import assess_candidate, float_form
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.digits import is_rounding
from convexsvm.verification.report import VERIFY_TOL, Slip
from convexsvm.verification.scalings import likely_scalings

_NEAR = 0.02  # a relative gap that a solver's default tolerance may leave
_LOOSE = 5e-3  # and a KKT residual that it may
_CLEARLY = 20.0  # the factor by which a mend must shrink the gap
_OPERATIONS = 3e11  # some seconds, for continuing a solve


def diagnose(
    model: Model,
    candidate: Candidate,
    optimal_beta: Floats | None,
    tol: float,
    decimals: int | None = None,
) -> tuple[Slip, ...]:
    """The slips that explain a candidate. If it has no β, the `optimal_beta` is used."""
    with np.errstate(all="ignore"), suppress(ConvexSVMError):  # floats cannot hold this problem
        return _Diagnosis(model, candidate, optimal_beta, tol).run()
    return ()


class _Diagnosis:
    """A candidate and its form. Each `_mend` step undoes one kind of slip, and notes it."""

    def __init__(
        self, model: Model, candidate: Candidate, optimal_beta: Floats | None, tol: float
    ) -> None:
        self._model, self._tol, self._form = model, tol, float_form(model)
        beta, self._w, b = candidate.in_floats()
        self._b = None if b is None else floats(b)
        self._beta_gives_w = self._form.penalty.is_strongly_convex
        self._has_beta = beta is not None and self._beta_gives_w
        self._beta: Floats = beta if beta is not None else np.asarray(optimal_beta)
        self._found: list[Slip] = []

    def run(self) -> tuple[Slip, ...]:
        form = self._form
        if self._has_beta and (form.is_margin or not form.target_size):
            self._mend_signs_of_alpha()
            self._mend_scale_of_sums()
        elif self._w is not None and not self._has_beta:
            self._mend_sign_of_w()
        core = self._assess_core(self._form, self._beta, self._w)
        # A nearby problem always fits a loose answer a little better, and explains nothing.
        if form.is_margin and self._beta_gives_w and not _is_loosely_optimal(core):
            self._mend_problem(_distance(core))
        self._mend_rounding()
        last = self._mend_predictor()
        if last.certificate.optimal:
            return tuple(self._found)
        if early := self._early_stop(last):
            return (*self._found, early)
        return tuple(self._found) if _distance(last) <= _NEAR else ()

    def _assess(self, w: Floats | None, b: Floats | None) -> Assessment:
        return assess_candidate(self._form, Candidate(self._beta, w, b), self._tol)

    def _assess_core(self, form: Form, beta: Floats, w: Floats | None) -> Assessment:
        """Assess only the part that all else follows from: α, or without it w."""
        core = Candidate(beta, None if self._has_beta else w, None)
        return assess_candidate(form, core, self._tol)

    def _intercept(self, assessment: Assessment) -> Floats:
        """Its b as a candidate has it: one number or none, for the features as they are."""
        _, w, b = assessment.point
        return np.full(min(len(b), 1), mean_intercept(b) - float(self._form.offset(w)))

    # Signs.

    def _mend_signs_of_alpha(self) -> None:
        y = np.sign(self._form.t if self._form.is_margin else self._form.lo + self._form.hi)
        alpha = y * self._beta
        mends = (1, None), (y, texts.SIGNED), (-y, texts.SIGNED_FLIPPED), (-1, texts.NEGATED)
        for signs, slip in mends:
            if (signs * alpha >= -1e-3 * largest(alpha)).all():
                self._beta = self._beta * signs
                if slip:
                    self._found.append(slip)
                return

    def _mend_scale_of_sums(self) -> None:
        wanted = np.abs(self._form.sums).sum()
        factor = np.abs(self._beta).sum() / wanted if wanted else 1.0
        if factor and abs(factor - 1) > _LOOSE:
            self._beta = self._beta / factor
            self._w, self._b = (
                None if each is None else each / factor for each in (self._w, self._b)
            )
            self._found.append(texts.scaled_sums(factor))

    def _mend_sign_of_w(self) -> None:
        w, b = np.asarray(self._w), self._b
        if not self._beta @ self._form.space.values(w).value < 0:  # w·w*
            return
        self._w, slip = -w, texts.FLIPPED
        if b is not None:
            best = self._intercept(self._assess(-w, None))
            self._b, slip = (b, texts.SIGN_OF_W) if b @ best > 0 else (-b, slip)
        self._found.append(slip)

    # Another problem.

    def _mend_problem(self, distance: float) -> None:
        """Seek a problem that the candidate solves, given its `distance` from solving this one."""
        best, needed = None, min(_NEAR, distance / _CLEARLY)
        for factor, form, slips in self._other_problems():
            w = None if self._w is None else self._w / factor
            beta = self._beta / factor if self._has_beta else self._dual_for(form, w)
            mended = self._assess_core(form, beta, w)
            # At a loose tolerance, many a nearby problem would pass.
            is_solved = mended.certificate.optimal and _distance(mended) <= VERIFY_TOL
            if is_solved or _distance(mended) <= needed:
                best = factor, form, slips, beta, w
                needed = _distance(mended) / _CLEARLY  # a later problem must fit far better
            if is_solved or (best and _is_loosely_optimal(mended)):
                break
        if best:
            factor, self._form, slips, self._beta, w = best
            self._found += slips
            if factor != 1 or not len(self._form.sums):  # the given w and b may be for either
                self._w = None if self._has_beta else w
                self._b = None

    def _other_problems(self) -> Iterator[tuple[float, Form, list[Slip]]]:
        """Each as a factor on the answer, a form, and the slips that would lead there."""
        for form, slips, may_be_scaled in self._other_forms():
            if slips:
                yield 1, form, slips
            if may_be_scaled:
                w = None if self._has_beta else self._w
                for factor, other, slip in likely_scalings(form, w, self._beta):
                    yield factor, other, [*slips, slip]

    def _other_forms(self) -> Iterator[tuple[Form, list[Slip], bool]]:
        """Each with the slips that it stands for, and whether to try it with other factors."""
        form, model = self._form, self._model
        yield form, [], True
        if self._has_beta:
            suspect = largest(form.imbalance(self._beta).value) > self._tol * largest(self._beta)
        else:
            suspect = self._b is None or not self._b.any()
        if len(form.sums) and suspect:
            free = float_form(model.with_data(centre=False))
            free = dataclasses.replace(free, groups=free.groups[:0], sums=free.sums[:0])
            yield free, [texts.NO_EQUALITY], self._has_beta
        kernel = model.data.kernel
        if self._w is None and dataclasses.is_dataclass(kernel) and hasattr(kernel, "gamma"):
            for factor in (2, 0.5):
                other = dataclasses.replace(kernel, gamma=kernel.gamma * factor)
                changed = model.with_data(kernel=other)
                yield float_form(changed), [texts.factor_in_gamma(factor)], False

    def _dual_for(self, form: Form, w: Floats | None) -> Floats:
        """The optimal β, sought from the one that this w suggests."""
        r = form.t - self._assess_core(form, 0 * self._beta, w).f.value
        start = np.nan_to_num(form.response(r), posinf=0, neginf=0)
        start = np.where(np.abs(r) < 1e-3, form.t * largest(self._beta) / 2, start)
        return _resume(form, start, self._tol).feasible

    # What is left.

    @cached_property
    def _continued(self) -> Assessment | None:
        """The optimum that a solver finds from this β, if it soon finds one."""
        if not self._beta_gives_w:
            return None
        done = _resume(self._form, self._beta, self._tol)
        return done if done.certificate.optimal else None

    def _mend_rounding(self) -> None:
        core = self._beta if self._has_beta else self._w
        if core is None or not last_place(core).any() or self._continued is None:
            return
        beta, w, _ = self._continued.point
        if not is_rounding(core, beta if self._has_beta else w):
            return
        was_rounded = not self._assess_core(self._form, self._beta, self._w).certificate.optimal
        self._beta = beta
        if self._w is not None and is_rounding(self._w, w):
            self._w = w
        b = self._intercept(self._continued)
        if self._b is not None and is_rounding(self._b, b, size=1.0):
            was_rounded, self._b = was_rounded or largest(self._b - b) > 1e-12, b
        if was_rounded:
            self._found.append(texts.ROUNDED)

    def _mend_predictor(self) -> Assessment:
        """Mend w and then b, and assess the candidate with every mend so far."""
        given = self._assess(self._w, self._b)
        if given.certificate.optimal or (self._w is None and self._b is None):
            return given
        core = self._assess_core(self._form, self._beta, self._w)
        # What α's own errors explain is no further slip.
        noise = 10 * core.certificate.residuals["complementarity"]
        found_before = len(self._found)
        self._mend_w(given, core, noise)
        self._mend_b(core, noise)
        return self._assess(self._w, self._b) if len(self._found) > found_before else given

    def _mend_w(self, given: Assessment, core: Assessment, noise: float) -> None:
        """Mend a w that is not the one that α gives."""
        w, b, miss = self._w, self._b, given.certificate.residuals["stationarity"]
        if w is None or not self._has_beta or not miss > noise:
            return
        if self._assess(-w, None).certificate.residuals["stationarity"] < miss / _CLEARLY:
            self._w = -w
            if b is None or b @ self._intercept(core) <= 0:
                self._b = None if b is None else -b
                self._found.append(texts.FLIPPED)
            else:
                self._found.append(texts.SIGN_OF_W)
        elif miss > self._tol:
            self._w = core.point.w
            self._found.append(texts.WRONG_W)

    def _mend_b(self, core: Assessment, noise: float) -> None:
        """Mend a b that is outside the interval of the best ones."""
        b, form = self._b, self._form
        if b is None or not len(b):
            return
        best, unit = self._intercept(core), form.unit(core.point.b)
        low, high = mean_intercept(core.intervals) + (best - mean_intercept(core.point.b))
        miss, flipped_miss = (float(abs(each - np.clip(each, low, high))) for each in (b[0], -b[0]))
        if flipped_miss < miss / _CLEARLY and miss > noise * unit:
            self._b = -b
            self._found.append(texts.sign_of_b(float(-b[0])))
        elif miss > max(noise, 1e-12) * unit:
            average = best[0] + np.mean((form.t - core.f.value)[self._beta != 0])
            averaged = form.is_margin and bool(abs(b[0] - average) < miss / _CLEARLY**2)
            self._b = best
            self._found.append(texts.wrong_b(float(best[0]), averaged=averaged))

    def _early_stop(self, last: Assessment) -> Slip | None:
        """The slip of stopping early, if that is likely.

        Solvers start from 0 and improve, so an answer that is worse than 0 is none of theirs.
        """
        certificate = last.certificate
        if not self._has_beta:
            at_zero = self._assess(0 * last.point.w, None).certificate.upper
            return texts.EARLY_W if self._w is not None and certificate.upper < at_zero else None
        broken = max(certificate.residuals["box"], certificate.residuals["balance"])
        has_gained = certificate.lower > 0 or self._form.sums.any()
        if broken > _LOOSE or not has_gained or self._continued is None:
            return None
        is_far = certificate.residuals["complementarity"] > _NEAR
        return texts.early_alpha(
            self._form.factor * self._continued.dual_value, broken > self._tol, is_far
        )


def _resume(form: Form, start: Floats, tol: float) -> Assessment:
    """Go on solving from this β, for some seconds at the most."""
    options = Options(tol=tol, progress=False, max_operations=_OPERATIONS)
    best = run_plan(plan_to_continue(form, start, options)).best
    assert best is not None
    assessment: Assessment = best.assessment
    return assessment


def _distance(assessment: Assessment) -> float:
    """How far an answer is from optimal: its relative gap, or a larger KKT residual."""
    certificate = assessment.certificate
    kinds = ("box", "balance", "stationarity", "margin")
    return max(certificate.relative_gap, *(certificate.residuals[kind] for kind in kinds))


def _is_loosely_optimal(assessment: Assessment) -> bool:
    return _distance(assessment) <= _NEAR and assessment.certificate.largest_residual <= _LOOSE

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
    model: Model, candidate: Candidate, optimal_beta: Floats | None, tol: float
) -> tuple[Slip, ...]:
    """`optimal_beta` stands in where the candidate has no β."""
    with np.errstate(all="ignore"), suppress(ConvexSVMError):  # floats cannot hold this problem
        return _Diagnosis(model, candidate, optimal_beta, tol).run()
    return ()


class _Diagnosis:
    def __init__(
        self, model: Model, candidate: Candidate, optimal_beta: Floats | None, tol: float
    ) -> None:
        self._model, self._tol, self._form = model, tol, float_form(model)
        beta, self._w, b = candidate.in_floats()
        self._b = None if b is None else floats(b)
        self._has_beta = beta is not None and not self._form.l1  # which leaves w to the primal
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
        if form.is_margin and not form.l1 and not _is_loosely_optimal(core):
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
        """The part that all else follows from: α, or without it w."""
        core = Candidate(beta, None if self._has_beta else w, None)
        return assess_candidate(form, core, self._tol)

    def _intercept(self, assessment: Assessment) -> Floats:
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
                self._found += [slip] if slip else []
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
        """Of the problems that the candidate solves, a later one must fit far better to win."""
        best, needed = None, min(_NEAR, distance / _CLEARLY)
        for factor, form, slips in self._other_problems():
            w = None if self._w is None else self._w / factor
            beta = self._beta / factor if self._has_beta else self._dual_for(form, w)
            mended = self._assess_core(form, beta, w)
            # At a loose tolerance, many a nearby problem would pass.
            is_solved = mended.certificate.optimal and _distance(mended) <= VERIFY_TOL
            if is_solved or _distance(mended) <= needed:
                best, needed = (factor, form, slips, beta, w), _distance(mended) / _CLEARLY
            if is_solved or (best and _is_loosely_optimal(mended)):
                break
        if best:
            factor, self._form, slips, self._beta, w = best
            self._found += slips
            if factor != 1 or not len(self._form.sums):  # who knows what became of w and b
                self._w, self._b = None if self._has_beta else w, None

    def _other_problems(self) -> Iterator[tuple[float, Form, list[Slip]]]:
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
        if self._w is None and dataclasses.is_dataclass(kernel := model.data.kernel):
            for factor in (2, 0.5) * hasattr(kernel, "gamma"):
                other = dataclasses.replace(kernel, gamma=vars(kernel)["gamma"] * factor)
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
        """The optimum that is reached from this β."""
        if self._form.l1:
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
        rounded = not self._assess_core(self._form, self._beta, self._w).certificate.optimal
        self._beta = beta
        if self._w is not None and is_rounding(self._w, w):
            self._w = w
        b = self._intercept(self._continued)
        if self._b is not None and is_rounding(self._b, b, size=1.0):
            rounded, self._b = rounded or largest(self._b - b) > 1e-12, b
        self._found += [texts.ROUNDED] * rounded

    def _mend_predictor(self) -> Assessment:
        """Gives the assessment of the candidate with every mend so far."""
        w, b = self._w, self._b
        given = self._assess(w, b)
        if given.certificate.optimal or (w is None and b is None):
            return given
        core = self._assess_core(self._form, self._beta, w)
        # What α's own errors explain is no further slip.
        noise, unit = (
            10 * core.certificate.residuals["complementarity"],
            self._form.unit(core.point.b),
        )
        slips, best = [], self._intercept(core)
        if w is not None and self._has_beta and given.certificate.residuals["stationarity"] > noise:
            flipped = self._assess(-w, None).certificate.residuals["stationarity"]
            if flipped < given.certificate.residuals["stationarity"] / _CLEARLY:
                turned = b is None or b @ best <= 0
                w, b = -w, -b if turned and b is not None else b
                slips.append(texts.FLIPPED if turned else texts.SIGN_OF_W)
            elif given.certificate.residuals["stationarity"] > self._tol:
                w, slips = core.point.w, [texts.WRONG_W]
        if b is not None and len(b):
            low, high = mean_intercept(core.intervals) + (best - mean_intercept(core.point.b))
            miss, other = (float(abs(each - np.clip(each, low, high))) for each in (b[0], -b[0]))
            if other < miss / _CLEARLY and miss > noise * unit:
                b, slips = -b, [*slips, texts.sign_of_b(float(-b[0]))]
            elif miss > max(noise, 1e-12) * unit:
                used = self._beta != 0
                average = best[0] + np.mean((self._form.t - core.f.value)[used])
                averaged = self._form.is_margin and bool(abs(b[0] - average) < miss / _CLEARLY**2)
                b, slips = best, [*slips, texts.wrong_b(float(best[0]), averaged=averaged)]
        self._found += slips
        return self._assess(w, b) if slips else given

    def _early_stop(self, last: Assessment) -> Slip | None:
        """Solvers start from 0 and improve, so an answer that is worse than 0 is none of theirs."""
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
    certificate = assessment.certificate
    kinds = ("box", "balance", "stationarity", "margin")
    return max(certificate.relative_gap, *(certificate.residuals[kind] for kind in kinds))


def _is_loosely_optimal(assessment: Assessment) -> bool:
    return _distance(assessment) <= _NEAR and assessment.certificate.largest_residual <= _LOOSE

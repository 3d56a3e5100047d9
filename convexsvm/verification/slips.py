"""The usual mistakes in a classifier's answer, each recognised by undoing it.

Slips come in combinations, so they are undone in turn: the signs of α, then the problem that was
solved, then the signs of w and b. What is left after that must be small, or must close when the
solve is continued. Otherwise nothing is reported.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from convexsvm.arrays import Floats, largest
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.form import Form
from convexsvm.duality.instance import Instance
from convexsvm.duality.space import StreamedSpace
from convexsvm.errors import FloatRangeError
from convexsvm.rationals import floats, nearest
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.finish import finish
from convexsvm.verification.appraisal import assess_candidate, float_form, sample_gaps
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.report import Slip

_NEAR = 0.02  # a relative gap that a solver's default tolerance may leave
_CLEARLY = 20.0  # the factor by which a mend must shrink the gap
_OPERATIONS = 3e11  # some seconds, for continuing a solve


class _Scaling(NamedTuple):
    """The answer is `factor` times that of the problem with `cost` times the C."""

    factor: float
    cost: float
    slip: Slip


def diagnose(
    instance: Instance, candidate: Candidate, optimal_beta: Floats | None, tol: float
) -> tuple[Slip, ...]:
    """`optimal_beta` stands in where the candidate has no β."""
    with np.errstate(all="ignore"), suppress(FloatRangeError):
        return _Diagnosis(instance, candidate, optimal_beta, tol).run()
    return ()


class _Diagnosis:
    def __init__(
        self, instance: Instance, candidate: Candidate, optimal_beta: Floats | None, tol: float
    ) -> None:
        self._instance, self._tol, self._form = instance, tol, float_form(instance)
        beta, self._w, b = candidate.in_floats()
        self._b = None if b is None else floats(b)
        self._has_beta = beta is not None
        self._beta: Floats = beta if beta is not None else np.asarray(optimal_beta)
        self._found: list[Slip] = []

    def run(self) -> tuple[Slip, ...]:
        if self._has_beta:
            self._mend_signs_of_alpha()
        elif self._w is not None:
            self._mend_sign_of_w()
        if self._has_beta or self._w is not None:
            core = self._assess_core(self._form, self._beta, self._w)
            if not core.certificate.optimal and not self._mend_scale(_distance(core)):
                self._mend_equality(_distance(core))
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

    def _mend_signs_of_alpha(self) -> None:
        y = np.sign(self._form.t)
        alpha = y * self._beta
        least = -1e-3 * largest(alpha)
        mends = (
            (1, None),
            (y, Slip("signed alpha", "These are the signed coefficients y·α, not α ≥ 0.")),
            (-y, Slip("signed alpha", "These are y·α for flipped labels, not α ≥ 0.")),
            (-1, Slip("negated alpha", "These are −α: the multipliers have the opposite sign.")),
        )
        for signs, slip in mends:
            if (signs * alpha >= least).all():
                self._beta = self._beta * signs
                self._found += [slip] if slip else []
                return

    def _mend_sign_of_w(self) -> None:
        assert self._w is not None
        agreement = self._beta @ self._form.space.values(self._w).value  # w·w*
        if agreement < 0:
            self._w, self._b = -self._w, None if self._b is None else -self._b
            self._found.append(_FLIPPED)

    def _mend_scale(self, distance: float) -> bool:
        form = self._form
        w = form.space.combine(self._beta).value if self._has_beta else self._w
        assert w is not None
        values = form.space.values(w).value
        squared_norm = float(self._beta @ values if self._has_beta else self._norm(w))
        ranked = []
        for scaling in _scalings(form, self._beta if self._has_beta else None):
            other = dataclasses.replace(
                form, lo=form.lo * scaling.cost, hi=form.hi * scaling.cost, d=form.d / scaling.cost
            )
            f = values / scaling.factor
            f = f + middles(intercept_intervals(other, f)) @ other.groups
            if self._has_beta:
                misfit = _misfit(other, self._beta / scaling.factor, f)
            else:
                misfit = _imbalance_of_scale(other, f, squared_norm / scaling.factor**2)
            if misfit < 5 * _NEAR:
                ranked.append((max(misfit, self._tol), scaling, other, f))

        for _, (factor, _, slip), other, f in sorted(ranked, key=lambda entry: entry[0])[:4]:
            beta = self._beta / factor if self._has_beta else self._dual_for(other, f)
            if _closes(self._assess_core(other, beta, w / factor), distance):
                self._form, self._beta = other, beta
                self._found.append(slip)
                if factor != 1:  # who knows what became of w and b
                    self._w, self._b = None if self._has_beta else w / factor, None
                return True
        return False

    def _norm(self, w: Floats) -> float:
        return float(self._assess(w, None).squared_norm)

    def _mend_equality(self, distance: float) -> None:
        form = self._form
        if self._has_beta:
            suspect = largest(form.imbalance(self._beta).value) > self._tol * largest(self._beta)
        else:
            suspect = self._b is None or not self._b.any()
        if not (len(form.sums) and suspect):
            return
        free = float_form(dataclasses.replace(self._instance, intercept=False))
        free = dataclasses.replace(free, groups=free.groups[:0], sums=free.sums[:0])
        beta = self._beta
        if not self._has_beta:
            beta = self._dual_for(free, free.space.values(np.asarray(self._w)).value)
        if _closes(self._assess_core(free, beta, self._w), distance):
            self._form, self._beta, self._b = free, beta, None
            self._found.append(_NO_EQUALITY)

    def _mend_predictor(self) -> Assessment:
        """Gives the assessment of the candidate with every mend so far."""
        w, b = self._w, self._b
        given = self._assess(w, b)
        if given.certificate.optimal or (w is None and b is None):
            return given
        for new_w, new_b, slips in self._predictor_mends():
            mended = self._assess(new_w, new_b)
            if _closes(mended, _distance(given)) or (
                slips[0] in (_SIGN_OF_B, _FLIPPED) and self._is_as_good_as_best_b(mended, given)
            ):
                best = nearest(mended.point.b.sum() - self._form.space.offset(mended.point.w))
                self._found += [Slip(kind, text.format(b=best)) for kind, text in slips]
                return mended
        return given

    def _is_as_good_as_best_b(self, mended: Assessment, given: Assessment) -> bool:
        """Where α is itself far off, a mend of b cannot close the gap but still shows."""
        best = self._assess(mended.point.w, None).primal_at_most
        return bool(mended.primal_at_most - best < (given.primal_at_most - best) / _CLEARLY**2)

    def _predictor_mends(self) -> Iterator[tuple[Floats | None, Floats | None, list[Slip]]]:
        w, b = self._w, self._b
        if b is not None:
            yield w, -b, [_SIGN_OF_B]
        if w is not None and self._has_beta:
            yield -w, None if b is None else -b, [_FLIPPED]
        if b is not None:
            yield self._assess(w, b).point.w, None, [_WRONG_B]
        if w is not None and self._has_beta:
            yield None, b, [_WRONG_W]
            yield None, None, [_WRONG_W, _WRONG_B]

    def _early_stop(self, last: Assessment) -> Slip | None:
        """Solvers start from 0 and improve, so an answer that is worse than 0 is none of theirs."""
        form, certificate = self._form, last.certificate
        ending = "as when a solver is stopped early or its tolerance is loose."
        if not self._has_beta:
            at_zero = self._assess(0 * last.point.w, None).certificate.upper
            if self._w is None or not certificate.upper < at_zero:
                return None
            return Slip("stopped early", f"w is part of the way to the optimum, {ending}")

        broken = max(certificate.residuals["box"], certificate.residuals["balance"])
        if broken > _NEAR or not certificate.lower > 0 or isinstance(form.space, StreamedSpace):
            return None
        done = finish(form, last.feasible, self._tol, Deadline(), _OPERATIONS).assessment
        if not done.certificate.optimal:
            return None
        return Slip(
            "stopped early",
            f"α is part of the way to the optimum, {ending} Continuing from it closes the gap, "
            f"at the objective {done.dual_value:.10g}.",
        )

    def _dual_for(self, form: Form, f: Floats) -> Floats:
        """The optimal β, sought from the one that these decision values suggest."""
        start = np.nan_to_num(form.response(form.t - f), posinf=0, neginf=0)
        start = np.where(np.abs(form.t - f) < 1e-3, form.t * largest(self._beta) / 2, start)
        return finish(form, start, self._tol, Deadline(), _OPERATIONS).assessment.feasible


_SIGN_OF_B = Slip(
    "sign of b",
    "The sign of b is flipped: it should be {b:.10g}. LIBSVM's rho is −b, and b changes sign "
    "if the labels are flipped. Here the greater label is +1, and f = w·φ(x) + b.",
)
_FLIPPED = Slip(
    "flipped labels",
    "The labels are flipped: w and b have the wrong sign. The greater label is +1.",
)
_NO_EQUALITY = Slip(
    "no equality constraint",
    "The equality constraint Σ αᵢyᵢ = 0 was left out: this solves the problem with b fixed at 0.",
)
_WRONG_B = Slip(
    "wrong b",
    "b is wrong: the best is {b:.10g}. Only a support vector with 0 < α < C has yf = 1, so an "
    "average over all of them misses it.",
)
_WRONG_W = Slip("wrong w", "α is right, but w is not Σ αᵢyᵢφ(xᵢ).")


def _scalings(form: Form, beta: Floats | None) -> Iterator[_Scaling]:
    """In order of likelihood, which decides between those that fit equally well."""
    n = int(np.count_nonzero(form.movable))
    caps = (form.hi - form.lo)[form.movable]
    factors = {"2": 2, "n": n, "2n": 2 * n, "(n/2)": n / 2}
    named = {f"{name}·{{}}": k for name, k in factors.items()}
    named |= {f"{{}}/{name}": 1 / k for name, k in factors.items()}

    def in_cost(name: str, k: float) -> Slip:
        origin = "‖w‖² without its ½, or ½ C" if k in (2, 0.5) else "a mean of the losses"
        return Slip(
            "factor in C",
            f"There is a factor of {name.replace('{}', '').strip('·/()')} in C, as from {origin}: "
            f"this solves the problem with {name.format('C')} in place of C.",
        )

    if not form.may_be_unbounded:
        yield from (_Scaling(1, k, in_cost(name, k)) for name, k in named.items())
    part = "w" if beta is None else "α"
    for name, k in named.items():
        message = f"There is a stray factor: this is {name.format(part)}, where {part} is optimal."
        yield _Scaling(k, 1, Slip("scaled", message))
    if beta is None or not np.isfinite(caps).all():
        return
    for name, k in named.items():  # the box is right, and the objective's two terms are not
        kind, message = in_cost(name, k)
        yield _Scaling(1 / k, k, Slip(kind, f"{message} α is divided by the same factor."))
    reached = largest(beta[form.movable] / caps)
    if reached > 0 and abs(np.log(reached)) > 0.01:
        message = f"This solves the problem with another C: {reached:.6g} times this one."
        yield _Scaling(1, reached, Slip("factor in C", message))
        message = f"There is a stray factor: this is {reached:.6g}·α, where α is optimal."
        yield _Scaling(reached, 1, Slip("scaled", message))


def _misfit(form: Form, beta: Floats, f: Floats) -> float:
    """An estimate of the relative gap that costs no pass over the kernel."""
    size = largest(beta) or 1.0
    form = _boxed(form, 2 * size)
    gap = sample_gaps(form, np.clip(beta, form.lo, form.hi), f).sum() / abs(form.t @ beta)
    return float(max(gap, largest(np.minimum(form.room(beta), 0)) / size))


def _imbalance_of_scale(form: Form, f: Floats, squared_norm: float) -> float:
    """At an optimum ‖w‖² = Σ βⱼfⱼ, with β the loss's slopes. This is the relative miss."""
    form = _boxed(form, squared_norm)
    ends = np.array([form.response(form.t - f + shift) * f for shift in (-0.01, 0.01)])
    low, high = ends.min(axis=0).sum(), ends.max(axis=0).sum()
    return float(max(low - squared_norm, squared_norm - high, 0) / (squared_norm or 1.0))


def _boxed(form: Form, cap: float) -> Form:
    """With a finite price on the hard constraints."""
    lo, hi = (
        np.where(np.isinf(end) & (form.d == 0), np.sign(end) * cap, end)
        for end in (form.lo, form.hi)
    )
    return dataclasses.replace(form, lo=lo, hi=hi)


def _distance(assessment: Assessment) -> float:
    certificate = assessment.certificate
    kinds = ("box", "balance", "stationarity")
    return max(certificate.relative_gap, *(certificate.residuals[kind] for kind in kinds))


def _closes(mended: Assessment, before: float) -> bool:
    return mended.certificate.optimal or _distance(mended) <= min(_NEAR, before / _CLEARLY)

"""The factors, on C or on the answer, that may explain a candidate. Screening takes one pass."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.form import Form
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.report import Slip

_PLAUSIBLE = 0.1  # the estimated gap up to which a scaling is worth a real check
_MOST_TRIED = 8
_REAL_SLACK = 0.01


class _Scaling(NamedTuple):
    """The answer is `factor` times that of the problem with `cost` times the C."""

    factor: float
    cost: float
    slip: Slip


def likely_scalings(
    form: Form, w: Floats | None, beta: Floats
) -> Iterator[tuple[float, Form, Slip]]:
    """The factor on the answer, the form that it would then solve, and the slip.

    The answer is β, unless there is a w. Then β is the form's optimal one.
    """
    space = form.space
    vector = space.combine(beta) if w is None else Enclosure(w, np.zeros_like(w))
    values = space.values(vector.value)
    squared_norm = float(space.squared_norm(vector, values)[0])
    # On a hard margin ‖w‖² = Σα at the optimum, and w·w* is Σ β*ⱼ w·φⱼ.
    stray = float(squared_norm / (form.t @ beta if w is None else beta @ values.value))

    ranked = []
    for factor, cost, slip in _scalings(form, beta if w is None else None, stray):
        other = dataclasses.replace(form, lo=form.lo * cost, hi=form.hi * cost, d=form.d / cost)
        f = values.value / factor
        f = f + middles(intercept_intervals(other, f)) @ other.groups
        # Where no point pays for slack, the answer says nothing of C.
        if cost != 1 and not (np.sign(form.t) * (form.t - f) > _REAL_SLACK)[form.movable].any():
            if cost < 1 or factor != 1:
                continue
            slip = texts.NO_CAP
        if w is None:
            misfit = _misfit(other, beta / factor, f)
        else:
            misfit = _imbalance_of_scale(other, f, squared_norm / factor**2)
        if misfit < _PLAUSIBLE:
            # Those that fit about equally well stay in their order of likelihood.
            ranked.append((np.ceil(np.log10(max(misfit, 1e-3))), factor, other, slip))
    for _, factor, other, slip in sorted(ranked, key=lambda entry: entry[0])[:_MOST_TRIED]:
        yield factor, other, slip


def _scalings(form: Form, beta: Floats | None, stray: float) -> Iterator[_Scaling]:
    """The scalings to try, in order of likelihood. `stray` is the factor that the data suggest."""
    n = int(np.count_nonzero(form.movable))
    usual = {"2": 2, "n": n, "2n": 2 * n, "(n/2)": n / 2}
    named = [(name, f"{name}·{{}}", k) for name, k in usual.items()]
    named += [(name, f"{{}}/{name}", 1 / k) for name, k in usual.items()]

    if not form.may_be_unbounded:
        for name, template, k in named:
            yield _Scaling(1, k, texts.factor_in_c(name.strip("()"), template.format("C")))
    caps = (form.hi - form.lo)[form.movable]
    is_capped = beta is not None and np.isfinite(caps).all()
    if beta is not None and is_capped:
        yield from (_Scaling(1 / 2, 2, texts.NO_HALF), _Scaling(2, 1 / 2, texts.EXTRA_HALF))
        stray = largest(beta[form.movable] / caps)
    known = [1, *(k for _, _, k in named)]
    is_new = 1e-12 < stray < np.inf and all(abs(stray / k - 1) > 1e-3 for k in known)
    if is_capped and is_new:
        yield _Scaling(1, stray, texts.another_c(stray))

    part = "w" if beta is None else "α"
    for _, template, k in named:
        yield _Scaling(k, 1, texts.scaled(template.format(part), part))
    if is_new:
        yield _Scaling(stray, 1, texts.scaled(f"{stray:.6g}·{part}", part))


def _misfit(form: Form, beta: Floats, f: Floats) -> float:
    """An estimate of the relative gap that costs no pass over the kernel."""
    size = largest(beta) or 1.0
    form = _boxed(form, 2 * size)
    gaps = form.loss_term.gaps(form.t - f, np.clip(beta, form.lo, form.hi))
    gap = gaps.sum() / abs(form.t @ beta)
    return float(max(gap, largest(np.minimum(form.room(beta), 0)) / size))


def _imbalance_of_scale(form: Form, f: Floats, squared_norm: float) -> float:
    """At an optimum ‖w‖² = Σ βⱼfⱼ, with β the loss's slopes. This is the relative miss."""
    form = _boxed(form, squared_norm)
    ends = np.array([form.response(form.t - f + shift) * f for shift in (-0.01, 0.01)])
    low, high = ends.min(axis=0).sum(), ends.max(axis=0).sum()
    return float(max(low - squared_norm, squared_norm - high, 0) / (squared_norm or 1.0))


def _boxed(form: Form, cap: float) -> Form:
    """The form with a finite price, `cap`, on its hard constraints."""
    lo, hi = (
        np.where(np.isinf(end) & (form.d == 0), np.sign(end) * cap, end)
        for end in (form.lo, form.hi)
    )
    return dataclasses.replace(form, lo=lo, hi=hi)

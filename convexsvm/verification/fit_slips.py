"""The usual mistakes in a least-squares fit."""

import dataclasses
from collections.abc import Callable, Iterator

from convexsvm.certificate.orthogonality import Fit
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.numerics.arrays import Numbers
from convexsvm.verification.report import Slip

_EARLY = Slip(
    "stopped early",
    "w is part of the way to the optimum, as when an iterative solver stops early or a direct one "
    "loses digits. The fit to other weights, or other data, would look the same.",
)


def diagnose(
    appraise: Callable[[LeastSquaresModel, Numbers, Numbers | None], Fit],
    model: LeastSquaresModel,
    w: Numbers,
    b: Numbers | None,
    decimals: int | None = None,
) -> tuple[Slip, ...]:
    for slip, other, other_b in _mends(model, b):
        if appraise(other, w, other_b).certificate.optimal:
            return (slip,)
    given, start = (appraise(model, *answer) for answer in ((w, b), (0 * w, None)))
    is_on_the_way = given.certificate.verdict == "suboptimal" and given.objective < start.objective
    return (_EARLY,) if is_on_the_way else ()


def _mends(
    model: LeastSquaresModel, b: Numbers | None
) -> Iterator[tuple[Slip, LeastSquaresModel, Numbers | None]]:
    """Each usual slip, with the problem and the b for which w would then be optimal."""
    if b is not None and len(b):
        yield Slip("sign of b", "The sign of b is flipped. Here f = w·φ(x) + b."), model, -b
        yield Slip("wrong b", "w is right, but b is wrong. Was X centred for the fit?"), model, None
    if model.intercept:
        slip = Slip("no intercept", "The intercept was left out: this is the fit with b = 0.")
        yield slip, dataclasses.replace(model, intercept=False), None
    if model.ridge:
        n = len(model.t)
        for name, k in {"2λ": 2, "λ/2": 1 / 2, "nλ": n, "λ/n": 1 / n, "0": 0}.items():
            slip = Slip("factor in ridge", f"This is the fit with {name} in place of the ridge λ.")
            yield slip, dataclasses.replace(model, ridge=model.ridge * k), b

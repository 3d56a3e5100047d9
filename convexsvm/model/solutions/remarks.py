"""The sentences in a solution's notes on w = 0, on an α that is not unique, and on no minimiser."""

import textwrap

import numpy as np

from convexsvm.numerics.arrays import Targets

_WIDTH = 96

NO_MINIMISER = textwrap.fill(
    "No w is optimal. Nothing penalises w, and f separates the classes, apart from any points on "
    "the boundary. So a longer w always has a smaller loss, and the length of this one means "
    "nothing. Add a penalty on w.",
    _WIDTH,
)


def zero_weights_remark(predicted: Targets, *, are_classes: bool, is_exact: bool) -> str:
    """`predicted` is what the solution gives on the training rows."""
    opening = "The optimum has w = 0" if is_exact else "The optimum has w = 0 to within rounding"
    first = predicted[:1].tolist()[0]
    if not are_classes:
        outcome = f"it always predicts the same value, {first + 0.0:.6g}"
    elif np.all(predicted == predicted[:1]):
        outcome = f"it always predicts one class, {first!r}"
    else:
        outcome = "f is constant, and only rounding decides which class it predicts"
    return textwrap.fill(f"{opening}, so {outcome}.", _WIDTH)


def many_alphas_remark(*, is_vertex: bool) -> str:
    text = "α is not unique: other α are optimal too, and may have other support vectors."
    if is_vertex:
        text += " This α is a sparse one, a vertex of the set of optimal α."
    return textwrap.fill(text, _WIDTH)

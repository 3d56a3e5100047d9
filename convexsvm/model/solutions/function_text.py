"""f(x) = w·φ(x) + b written out for a report, such as −x1·x2."""

from collections.abc import Callable
from fractions import Fraction
from math import isqrt
from typing import TypeVar

import numpy as np

from convexsvm.display import plain
from convexsvm.features.kernels.base import input_names
from convexsvm.features.kernels.monomials import Monomial, monomial_name
from convexsvm.features.predictor import PrecisePredictor, Predictor
from convexsvm.numerics.arrays import Floats, Matrix, Numbers, dense, largest
from convexsvm.numerics.rationals import decimals, nearest

_MOST_FEATURES, _MOST_TERMS = 100, 10
_NOISE = 1e-12  # a term this small beside f is rounding error
_CANCELLED = 1e4  # terms this much larger than f need more digits than a report has

_Number = TypeVar("_Number", float, Fraction)
_Rows = list[tuple[str, str]]


def function_rows(f: Predictor, w: Floats, b: float, points: Matrix | None, size: float) -> _Rows:
    """The line for f, if it has one. f reaches `size`, and the `points` show how large x gets."""
    if len(w) != f.kernel.dimension(f.columns.width):
        return []
    if points is not None and points.shape[0]:
        with np.errstate(all="ignore"):
            terms = np.abs(dense(f.kernel.feature_matrix(points))).max(axis=0) * np.abs(w)
        if not largest(terms) <= _CANCELLED * size:
            return []
        w = np.where((terms > 0) & (terms < _NOISE * size), 0, w)
    powers, b = f.kernel.scaled_monomials(f.columns.width), 0.0 if abs(b) < _NOISE * size else b
    if powers is None:
        return _rows(_by_feature(f, w, b), "{:.6g}".format)
    coefficients = [each * nearest(c) ** 0.5 for each, (_, c) in zip(w, powers, strict=True)]
    return _rows(_collected(f, powers, coefficients, b), "{:.6g}".format)


def exact_function_rows(
    f: PrecisePredictor, w: Numbers | None, b: Fraction, shown: Callable[[Fraction], str]
) -> _Rows:
    """The same in fractions, which the coefficients of a polynomial are even where w is not."""
    if not has_few_features(f):
        return []
    powers = f.kernel.scaled_monomials(f.columns.width)
    if w is not None and len(w) == f.kernel.dimension(f.columns.width):
        if powers is None:
            return _rows(_by_feature(f, w, b), shown)
        roots = [rational_root(each**2 * c) for each, (_, c) in zip(w, powers, strict=True)]
        if None in roots:
            return []
        coefficients = list(np.sign(w) * np.array(roots))
    elif powers is not None and f.points is not None:
        # k(x, z) = Σ c·xᵃzᵃ, so in Σ βⱼk(x, zⱼ) the coefficient of xᵃ is c Σ βⱼzⱼᵃ.
        z = decimals(dense(f.points))
        coefficients = [c * np.sum(f.weights * z[:, list(a)].prod(axis=1)) for a, c in powers]
    else:
        return []
    return _rows(_collected(f, powers, coefficients, b), shown)


def rational_root(square: Fraction) -> Fraction | None:
    """None if the root is irrational."""
    root = Fraction(isqrt(square.numerator), isqrt(square.denominator))
    return root if root**2 == square else None


def has_few_features(f: Predictor) -> bool:
    """Whether f may be short enough to write out."""
    return 0 < (f.kernel.dimension(f.columns.width) or 0) <= _MOST_FEATURES


def _inputs(f: Predictor) -> list[str]:
    return input_names(f.columns.names or f.columns.width)


def _by_feature(f: Predictor, w: Numbers, b: _Number) -> list[tuple[str, _Number]]:
    return [*zip(f.kernel.names(_inputs(f)), w, strict=True), ("", b)]


def _collected(
    f: Predictor, powers: list[tuple[Monomial, Fraction]], coefficients: list[_Number], b: _Number
) -> list[tuple[str, _Number]]:
    """One term for each monomial, with the highest degree first."""
    sums: dict[Monomial, _Number] = {a: 0 * b for a, _ in powers} | {(): b}
    for (a, _), coefficient in zip(powers, coefficients, strict=True):
        sums[a] += coefficient
    ordered, inputs = sorted(sums, key=lambda a: (-len(a), a)), _inputs(f)
    return [(monomial_name(a, inputs) if a else "", sums[a]) for a in ordered]


def _rows(terms: list[tuple[str, _Number]], shown: Callable[[_Number], str]) -> _Rows:
    """The constant is the term with no name."""
    terms = [(name, coefficient) for name, coefficient in terms if coefficient]
    if len(terms) > _MOST_TERMS:
        return []
    text = ""
    for name, coefficient in terms:
        factor = shown(abs(coefficient))
        if name:
            factor = "" if factor == "1" else f"({factor})·" if "/" in factor else f"{factor}·"
        signs = (" + ", " − ") if text else ("", "−")
        text += (signs[0] if coefficient > 0 else signs[1]) + factor + name
    return [("f(x)", plain(text) or "0")]

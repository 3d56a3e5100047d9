"""Changes to the data that must not change the answer."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import convexsvm as cs

KERNELS = cs.Linear(), cs.RBF(0.3), cs.Polynomial(2)
PROBES = np.array([[0.3, -1.2], [2.0, 2.5], [-3.0, 0.7]])


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    C: float
    kernel: cs.Kernel

    def solve(self, **changes):
        return cs.SoftMargin(**self._asdict() | changes).solve()


@st.composite
def cases(draw, kernels=KERNELS):
    # A coarse grid makes the duplicates, ties and contradictions that break solvers.
    n = draw(st.integers(2, 14))
    X = draw(arrays(float, (n, 2), elements=st.integers(-6, 6), fill=st.nothing())) / 2
    y = np.array([-1, 1, *draw(st.lists(st.sampled_from([-1, 1]), min_size=n - 2, max_size=n - 2))])
    return Case(X, y, draw(st.sampled_from([0.01, 0.3, 1, 100])), draw(st.sampled_from(kernels)))


def assert_same(one, other, probes=PROBES, sign=1):
    assert other.objective == pytest.approx(one.objective, rel=1e-10)
    assert sign * other.decision_function(probes) == pytest.approx(
        one.decision_function(PROBES), abs=1e-7
    )


@given(cases(), st.data())
def test_permuting_rows(case, data):
    order = data.draw(st.permutations(range(len(case.y))))
    one, other = case.solve(), case.solve(X=case.X[order], y=case.y[order])
    assert_same(one, other)
    assert other.slack == pytest.approx(one.slack[order], abs=1e-7)


@given(cases())
def test_swapping_labels(case):
    assert_same(case.solve(), case.solve(y=-case.y), sign=-1)


@given(cases((cs.Linear(), cs.RBF(0.3), cs.Laplacian(1))), st.sampled_from([1.0, -2000.0, 1e6]))
def test_shifting(case, shift):
    assert_same(case.solve(), case.solve(X=case.X + shift), PROBES + shift)


@given(cases(), st.floats(0, 6.3))
def test_rotating(case, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert_same(case.solve(), case.solve(X=case.X @ turn), PROBES @ turn)


@given(cases(), st.data())
def test_an_integer_weight_is_a_repeated_row(case, data):
    counts = data.draw(arrays(int, len(case.y), elements=st.integers(0, 3)))
    counts[:2] = np.maximum(counts[:2], 1)
    X, y = case.X.repeat(counts, axis=0), case.y.repeat(counts)
    assert_same(case.solve(sample_weight=counts), case.solve(X=X, y=y))

    options = {"basis": cs.PolynomialBasis(2), "ridge": data.draw(st.sampled_from([0, 0.5]))}
    weighted = cs.LeastSquares(case.X, case.y, sample_weight=counts, **options).solve()
    repeated = cs.LeastSquares(X, y, **options).solve()
    assert weighted.predict(PROBES) == pytest.approx(repeated.predict(PROBES), abs=1e-8)
    assert weighted.rmse == pytest.approx(repeated.rmse, abs=1e-10)

"""Answers as students hand them in: rounded, as text, and many in a table."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import convexsvm as cs

# w = (1, −1), b = −1 and α = (½, ½, 1, 0).
FOUR = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])
# w = 0.8, b = 0.2 and α = (−0.4, 0, 0.4).
TUBE = cs.EpsilonSVR([0, 1, 2], [0, 1, 2], C=10, epsilon=0.2)


def test_texts_are_read_as_numbers():
    assert FOUR.verify(["1/2", "0.5", 1, "0"], b="−1", w=np.array(["1", "−2/2"])).optimal
    assert FOUR.verify(pd.Series(["1/2", "0,5", "1", "0"]), rigorous=True).optimal
    assert not FOUR.verify(["1/3", "1/3", "2/3", "0"]).optimal
    with pytest.raises(cs.InputError, match="alpha has 'half', which is not a number"):
        FOUR.verify(["half", 0.5, 1, 0])


def test_a_cvxpy_expression_stands_for_its_value():
    w, b = cp.Variable(2), cp.Variable()
    with pytest.raises(cs.InputError, match="w is a CVXPY expression with no value"):
        FOUR.verify(w=w)
    w.value, b.value = np.array([1.0, -1.0]), 1.0
    for subject in (FOUR, FOUR.primal().subject_to(lambda v: v["w"] <= 5)):
        assert subject.verify(w=[w[0], w[1]], b=-b).optimal
        assert not subject.verify(w=w, b=b).optimal


def test_a_regression_takes_both_its_multipliers():
    plus, minus = np.array([0, 0, 0.4]), np.array([0.4, 0, 0])
    for subject in (TUBE, TUBE.primal().subject_to(lambda v: v["w"] <= 5)):
        assert subject.verify(np.concatenate([plus, minus])).optimal
        assert subject.verify((plus, minus), b=0.2).optimal
        # Their difference is right in both of these.
        assert not subject.verify((plus + 1, minus + 1)).optimal
        assert not subject.verify((plus - minus, 0 * minus)).optimal
    nu = cs.NuSVR([0, 1, 2], [0, 1, 2], C=10, nu=0.5)  # whose tube has no width
    assert nu.verify([0, 0, 0.5, 0.5, 0, 0]).optimal
    assert not nu.verify([5, 5, 5.5, 5.5, 5, 5]).optimal

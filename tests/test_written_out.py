"""Reports that write an answer as a student does: f as a formula, and the margin as a root."""

import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import convexsvm as cs

X, Y = [[1, 1], [2, 2], [2, 0], [0, 0], [1, 0], [0, 1]], [1, 1, 1, -1, -1, -1]
CORNERS, XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]


def row(solution, name):
    found = re.search(rf"^  {re.escape(name)}  +(.*)$", str(solution), re.MULTILINE)
    return found and found[1]


def evaluated(formula, x1, x2):
    code = formula.translate(str.maketrans({"−": "-", "·": "*", "²": "**2", "³": "**3"}))
    code = re.sub(r"(\d+)/(\d+)", r"Fraction(\1, \2)", code)
    return eval(code, {"x1": x1, "x2": x2, "Fraction": Fraction})


@pytest.mark.parametrize(
    ("problem", "in_floats", "exactly"),
    [
        (cs.HardMargin(CORNERS, XOR, kernel=cs.Polynomial(2)), "−x1·x2", "−x1·x2"),
        (cs.HardMargin(X, Y), "2·x1 + 2·x2 − 3", "2·x1 + 2·x2 − 3"),
        (
            cs.HardMargin(pd.DataFrame({"age": [1, 7]}), [0, 1]),
            "0.333333·age − 1.33333",
            "(1/3)·age − 4/3",
        ),
        (cs.LeastSquares([0, 1, 2, 3], [0, 1, 4, 9], basis=cs.PolynomialBasis(3)), "x²", "x²"),
        (cs.LeastSquares([0, 1e15], [0, 1]), "1e-15·x", "≈1e-15·x"),
    ],
)
def test_f_is_written_with_its_nonzero_terms(problem, in_floats, exactly):
    assert row(problem.solve(), "f(x)") == in_floats
    assert row(problem.solve_exact(), "f(x)") == exactly


@pytest.mark.parametrize(
    "problem",
    [
        cs.HardMargin(X, Y, kernel=cs.Polynomial(2, gamma=0.5, coef0=3) * cs.Linear() + 2),
        cs.HardMargin(X, Y, kernel=cs.Polynomial(2) + cs.Linear(), intercept=False),
        cs.EpsilonSVR(X, [101, 102, 103, 104, 105, 107], kernel=cs.Polynomial(2, coef0=0)),
        cs.NearestHulls(X, Y),
        cs.HardMargin(X, Y).primal().subject_to(lambda v: {"steep": v["w"][0] >= 3}),
    ],
)
def test_the_formula_is_the_decision_function(problem):
    exact, solution = problem.solve_exact(), problem.solve()
    value = exact.decision_function([[3, -7]])[0]
    assert evaluated(row(exact, "f(x)"), 3, -7) == value
    assert evaluated(row(solution, "f(x)"), 3, -7) == pytest.approx(float(value), rel=1e-4)


def test_no_formula_is_given_that_is_long_or_whose_terms_cancel():
    wide = np.random.default_rng(0).normal(size=(6, 11))
    years = cs.HardMargin([2001, 2002, 2003], [0, 1, 0], kernel=cs.Polynomial(2))
    for problem in (cs.HardMargin(wide, Y), cs.HardMargin(X, Y, kernel=cs.RBF(1)), years):
        assert row(problem.solve(), "f(x)") is None


@pytest.mark.parametrize(
    ("points", "margin", "width"),
    [
        ([[0, 0], [0.5, 0.5]], "= 1/√8 ≈ 0.353553", "= 1/√2 ≈ 0.707107"),
        ([[0, 0], [3, 4]], "= 5/2", "= 5"),
        ([[0, 0], [1, 2]], "= √5/2 ≈ 1.11803", "= √5 ≈ 2.23607"),
        ([[0, 0], [1, 3]], "= √(5/2) ≈ 1.58114", "= √10 ≈ 3.16228"),
    ],
)
def test_the_exact_margin_is_a_root(points, margin, width):
    exact = cs.HardMargin(points, [0, 1]).solve_exact()
    assert (row(exact, "margin"), row(exact, "width")) == (f"1/‖w‖ {margin}", f"2/‖w‖ {width}")


def test_only_a_problem_with_a_bound_counts_the_alphas_at_it():
    for problem in (cs.HardMargin([0, 2], [0, 1]), cs.SquaredHinge([0, 2], [0, 1])):
        assert row(problem.solve(), "support vectors") == "2"
    soft = cs.SoftMargin([0, 2], [0, 1]).solve()
    assert row(soft, "support vectors") == "2, 0 of them at the bound"

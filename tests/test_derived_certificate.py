"""`derivation.verify()` bounds the optimum of anyone's program, and says where the gap is."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from tests import convex_programs as programs
from tests.test_derive import cases, optimum


def certified(problem, **options):
    value, certificate = optimum(problem), cs.derive(problem).verify(**options)
    assert_holds(certificate, value)
    return certificate


def assert_holds(certificate, value):
    """`value` is a solver's, and so only about right."""
    slack = 2e-6 * (1 + abs(value))
    assert isinstance(certificate, cs.ProgramCertificate)
    assert certificate.lower <= certificate.upper
    assert certificate.lower - slack <= value <= certificate.upper + slack
    width = certificate.upper - certificate.lower
    assert sum(certificate.gaps.values()) == pytest.approx(width, rel=1e-6, abs=slack / 10)
    assert min(certificate.gaps.values()) >= -slack / 10


@pytest.mark.parametrize("make", cases(programs.of_the_literature()))
def test_formulations_of_the_literature(make):
    assert certified(make()).optimal


@pytest.mark.parametrize("make", cases(programs.of_cvxpy()))
def test_the_problems_of_cvxpy(make):
    problem = make()
    if np.isfinite(value := optimum(problem)):
        certificate = cs.derive(problem).verify(tol=1e-5)
        assert certificate.optimal
        assert (certificate.lower, certificate.upper) == pytest.approx((value, value), 1e-5, 1e-5)
    else:
        with pytest.raises(cs.InputError, match="has no value to verify"):
            cs.derive(problem).verify()


@pytest.mark.parametrize("seed", range(100, 120))
def test_the_bounds_hold_for_spoiled_points(seed):
    problem, random = programs.random_program(seed), np.random.default_rng(seed)
    value, derivation = optimum(problem), cs.derive(problem)
    assert derivation.verify().optimal
    for each in problem.variables():
        each.value = each.project(each.value + random.normal(size=each.shape) / 4)
    for each in (dual for constraint in problem.constraints for dual in constraint.dual_variables):
        each.save_value(random.normal(size=each.shape))
    certificate = derivation.verify()
    assert certificate.verdict in ("suboptimal", "infeasible")
    assert_holds(certificate, value)


def projection():
    """The point of x₁ + x₂ ≤ 1 nearest to (1, 1) is (½, ½), with a multiplier of 1."""
    x = cp.Variable(2, name="x")
    budget, floor = (cp.sum(x) <= 1).set_label("budget"), (x >= -5).set_label("floor")
    return x, cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [budget, floor])


def test_the_gap_is_split_by_constraint_and_term():
    x, problem = projection()
    x.value = [0.5, 0.25]
    certificate = cs.derive(problem).verify()
    assert certificate.verdict == "suboptimal"
    assert (certificate.lower, certificate.upper) == pytest.approx((0.5, 0.8125), abs=1e-12)
    expected = {"budget": 0.25, "floor": 0, "sum_squares": 0.0625}
    assert certificate.gaps == pytest.approx(expected, abs=1e-12)
    assert "Where the gap is\n  budget       0.25\n  sum_squares  0.0625\n" in str(certificate)
    assert pickle.loads(pickle.dumps(certificate)).gaps == certificate.gaps
    assert x.value.tolist() == [0.5, 0.25]
    assert problem.constraints[0].dual_value is None


def test_an_infeasible_answer_is_named_and_still_gives_bounds():
    x, problem = projection()
    x.value = [1, 1]
    certificate = cs.derive(problem).verify()
    assert certificate.verdict == "infeasible"
    assert "breaks the constraint 'budget'" in certificate.checks
    assert certificate.point["x"].sum() <= 1
    assert certificate.lower <= 0.5 <= certificate.upper


def test_a_solver_that_claims_too_much_is_caught():
    problem = cs.SoftMargin(programs.A * 100, [0, 1, 0, 1], C=10).primal().cvxpy
    problem.solve(cp.SCS, eps=1e-2)
    assert problem.status == "optimal"
    assert not cs.derive(problem).verify().optimal


def test_a_maximisation_has_its_bounds_the_right_way_round():
    x = cp.Variable(3)
    problem = cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1])
    x.value = [0.5, 0.25, 0.25]
    certificate = cs.derive(problem).verify()
    assert (certificate.lower, certificate.upper) == pytest.approx((1.5 * np.log(2), np.log(3)))


def test_rounding_is_allowed_for():
    """3x ≥ 1 has an optimum that is no float, and the nearest float breaks the constraint."""
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [3 * x >= 1])
    x.value = 1 / 3
    assert 3 * Fraction(1 / 3) < 1
    for rigorous in (False, True):
        certificate = cs.derive(problem).verify(tol=1e-14, rigorous=rigorous)
        assert certificate.optimal
        assert Fraction(certificate.lower) < Fraction(1, 3) < Fraction(certificate.upper)


def test_rigorous_needs_a_piecewise_linear_quadratic_program():
    x, problem = projection()
    assert certified(problem, rigorous=True).precision == "exact rationals"
    with pytest.raises(cs.InputError, match=r"linear and quadratic pieces.*exp"):
        cs.derive(cp.Problem(cp.Minimize(cp.sum(cp.exp(x) - x)))).verify(rigorous=True)


def test_an_optimum_of_0_has_an_absolute_gap():
    x = cp.Variable(4)
    problem = cp.Problem(cp.Minimize(cp.norm(programs.A.T @ x - 1)))
    certificate = certified(problem)
    assert certificate.optimal
    assert "absolute" in certificate.checks
    x.value = x.value + 1e-3
    assert not cs.derive(problem).verify().optimal


def test_without_a_feasible_point_it_is_a_kkt_check_and_says_so():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(x[0]), [x == [0.1, 0.2], cp.sum(x) == 0.3])
    optimum(problem)
    check = cs.derive(problem).verify()
    assert isinstance(check, cs.KKTCheck)
    assert check.optimal
    assert "since no feasible point of the primal" in check.checks
    x.value = [0.2, 0.1]
    assert cs.derive(problem).verify().verdict == "infeasible"


def test_a_parameter_counts_with_its_present_value():
    x, target = cp.Variable(), cp.Parameter(name="target")
    problem = cp.Problem(cp.Minimize(cp.abs(x - target) + 1))
    derivation, x.value = cs.derive(problem), 2
    with pytest.raises(cs.InputError, match="parameter target has no value"):
        derivation.verify()
    for target.value, verdict in ((2, "optimal"), (3, "suboptimal")):
        assert derivation.verify().verdict == verdict


def test_a_parameter_may_be_0_or_infinite():
    x, ridge = cp.Variable(2), cp.Parameter(nonneg=True, value=0)
    cap = cp.Parameter(2, value=[np.inf, 0.5])
    problem = cp.Problem(cp.Minimize(cp.norm1(x - 1) + ridge * cp.sum_squares(x)), [x <= cap])
    assert certified(problem).optimal


def test_a_row_is_measured_by_its_own_terms():
    x, t = cp.Variable(3, value=np.zeros(3)), cp.Variable(value=1)
    problem = cp.Problem(cp.Minimize(cp.square(t - 1) + 1), [1e8 * x >= 10])
    assert cs.derive(problem).verify().verdict == "infeasible"


def test_a_small_optimum_is_not_taken_for_0():
    x = cp.Variable(3, value=np.full(3, 5e-4))  # where the objective is positive
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x) - 2e-4 * cp.sum(x)))
    assert cs.derive(problem).verify().verdict == "suboptimal"


def test_a_matrix_in_psd_wrap_is_not_taken_on_trust():
    x = cp.Variable(2, value=np.zeros(2))

    def derived(P):
        return cs.derive(cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(P))), [cp.abs(x) <= 1]))

    with pytest.raises(cs.InputError, match="not semidefinite"):
        derived(np.diag([1.0, -1])).verify()
    rounded = derived(np.array([[1, 1], [1, 1 - 1e-15]]))
    assert rounded.verify().optimal
    with pytest.raises(cs.InputError, match="exactly semidefinite"):
        rounded.verify(rigorous=True)


@pytest.mark.parametrize("attribute", programs.ATTRIBUTES, ids=lambda each: next(iter(each)))
def test_each_attribute(attribute):
    assert certified(programs.with_attribute(attribute)).optimal


def test_a_norm_squared_is_piecewise_quadratic():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.norm(x) ** 2), [cp.sum(x) >= 1])
    assert certified(problem, rigorous=True).optimal

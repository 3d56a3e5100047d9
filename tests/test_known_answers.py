"""Problems whose answers were found in rational or very high precision arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import nnls

import convexsvm as cs
from tests.support import STATEMENTS, assert_in_both_hulls, case_problem, floats, load_cases


def routes(name):
    """Each case through each statement, and through each structured solver that applies."""
    for case in load_cases(name):
        is_linear = case.values[0]["kernel"]["name"] == "linear"
        for route in [*STATEMENTS, "SMO", *["IPM"] * is_linear]:
            yield pytest.param(*case.values, route, id=f"{case.id}-{route}")


def solve(problem, route):
    return STATEMENTS[route](problem).solve() if route in STATEMENTS else problem.solve(route)


def assert_not_separable(problem, route):
    with pytest.raises(cs.NotSeparableError) as caught:
        solve(problem, route)
    assert_in_both_hulls(caught.value.weights, problem.kernel(problem.X), problem.y)


@pytest.mark.parametrize(("case", "route"), list(routes("textbook")))
def test_textbook_case(case, route):
    problem, exact = case_problem(case), case["exact"]
    if not exact.get("feasible", True):
        assert_not_separable(problem, route)
        return

    def near(name):
        return pytest.approx(floats(exact[name]), abs=1e-11)

    solution = solve(problem, route)
    assert solution.solver == ("CLARABEL" if route in STATEMENTS else route)
    assert solution.certificate.lower <= Fraction(exact["objective"]) <= solution.certificate.upper
    assert solution.objective == near("objective")
    assert solution.b_interval == near("b_interval")
    assert solution.decision_function(case["X"]) == near("decision_values_at_mid_b")
    assert solution.slack == near("slack_at_mid_b")
    assert solution.margin**-2 == near("w_norm_squared")
    if exact["w"] is not None:
        assert solution.w == near("w")
    if exact["alpha_unique"]:
        assert solution.alpha == near("alpha")
        assert solution.support.tolist() == np.flatnonzero(floats(exact["alpha"])).tolist()
    else:
        shares, distance = nnls(floats(exact["alpha_vertices"]).T, solution.alpha)
        assert (shares.sum(), distance) == pytest.approx((1, 0), abs=1e-11)


@pytest.mark.parametrize(("case", "route"), list(routes("hard")))
def test_hard_case(case, route):
    problem, answer = case_problem(case), case["answer"]
    if answer["status"] == "infeasible":
        assert_not_separable(problem, route)
    elif answer["status"] == "not convex":
        with pytest.raises(cs.NotConvexError) as caught:
            solve(problem, route)
        smallest = np.linalg.eigvalsh(problem.kernel(case["X"]))[0]
        assert caught.value.eigenvalue == pytest.approx(smallest)
        assert f"{answer['smallest_eigenvalue_of_centred_K']:.6g}" in str(caught.value)
    else:
        solution = solve(problem, route)
        optimum = Fraction(answer["objective_30_digits"])
        assert solution.certificate.lower <= optimum <= solution.certificate.upper
        assert solution.objective == pytest.approx(answer["objective"], rel=1e-9, abs=0)
        values = solution.decision_function(case["X"])
        assert values == pytest.approx(answer["decision_values"], abs=1e-7)
        assert solution.b_interval == pytest.approx(answer["b_interval"], abs=1e-6)
        if "w" in answer:
            assert solution.w == pytest.approx(answer["w"], abs=1e-9 * max(np.abs(answer["w"])))


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "SCS", "HIGHS"])
@pytest.mark.parametrize(
    "case", [c for c in load_cases("hard") if "objective" in c[0][0]["answer"]]
)
def test_a_raw_answer_is_never_certified_wrongly(case, solver):
    problem, optimum = case_problem(case), case["answer"]["objective"]
    if case["id"] == "poly5_wine60":
        programs = [problem.dual()]  # its primal has 8,568 variables, and is slow on some solvers
    else:
        programs = [problem.primal(), problem.dual()]
    for program in programs:
        try:
            solution = program.solve(solver, raw=True, tol=1e-6, time_limit=2)
        except cs.NotCertifiedError:
            continue
        assert solution.certificate.lower <= optimum <= solution.certificate.upper
        if solution.certificate.optimal:
            answer = case["answer"]
            # Where b is an interval, a raw answer may lie anywhere in it.
            low, high = answer["b_interval"]
            shift = np.clip(solution.b, low, high) - answer["b"]
            values = solution.decision_function(case["X"]) - shift
            assert values == pytest.approx(answer["decision_values"], abs=1e-3, rel=1e-6)

"""The plan that a user can print is the one that a solve runs."""

import gc
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from tests.support import FAMILY, blobs, build, targets

SMALL, LARGE = ((X + 3, y) for X, y in (blobs(40, 3, gap=1.5), blobs(700, 3, gap=1.5)))


@pytest.mark.parametrize("data", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("solver", ["auto", "fast", "CLARABEL"])
@pytest.mark.parametrize("name", FAMILY)
def test_the_first_solver_of_the_plan_gives_the_answer(name, solver, data):
    problem = build(name, *data)
    assert problem.plan(solver).solver == problem.solve(solver).solver


@pytest.mark.parametrize(
    ("rows", "width", "kernel", "expected"),
    [
        (500, 3, None, "CLARABEL"),
        (501, 3, None, "IPM"),
        (600, 1_001, None, "SMO"),
        (600, 3, cs.Polynomial(2), "IPM"),
        (600, 30, cs.Polynomial(2), "SMO"),
        (600, 3, cs.RBF(1), "SMO"),
    ],
)
def test_the_choices_that_the_manual_lists(rows, width, kernel, expected):
    assert cs.SoftMargin(*blobs(rows, width), kernel=kernel).plan().solver == expected


def test_a_plan_prints_its_steps_and_their_conditions():
    assert str(cs.SoftMargin(*LARGE, kernel=cs.RBF(1)).plan()) == (
        "Plan for SoftMargin: 700 points, 3 features, RBF(gamma=1.0), C = 1\n"
        "  1.  SMO\n"
        "  2.  SMO in double-double precision, if only rounding errors prevent a certificate\n"
        "  3.  active set, if that falls short\n"
        "  4.  active set starting from 0, if nothing has converged yet\n"
        "  5.  active set in higher precision, if float64 has too few digits"
    )


def test_planning_evaluates_no_kernel():
    def never(X, Z):
        pytest.fail("The kernel was evaluated.")

    assert cs.SoftMargin(*LARGE, kernel=never).plan().solver == "SMO"


def test_the_plans_of_other_routes():
    problem = cs.SoftMargin(*LARGE)
    assert "CLARABEL on the Gram dual" in str(problem.dual(factored=False).plan())
    assert len(problem.primal().plan("OSQP", raw=True).steps) == 1
    assert "conic program" in str(problem.primal().plus(lambda v: cp.norm2(v["w"])).plan())
    small = cs.SoftMargin(*SMALL)
    assert small.plan(warm_start=small.solve()).solver == "active set"
    assert cs.LeastSquares(SMALL[0], targets(SMALL[0])).plan().solver == "analytic"

    class Positive(cs.SoftMargin):
        def primal(self):
            return super().primal().subject_to(lambda v: v["w"] >= 0)

    assert "structured solvers" in str(Positive(*SMALL).plan())
    assert "conic program" in str(Positive(*SMALL).plan("CLARABEL"))


def test_empty_columns_do_not_count():
    X, y = LARGE
    wide = cs.SoftMargin(sparse.hstack([X, sparse.csr_array((len(y), 100_000))], format="csr"), y)
    assert wide.plan().solver == wide.solve().solver == "IPM"


def test_a_plan_refuses_what_a_solve_would():
    with pytest.raises(cs.InputError, match="explicit features"):
        cs.SoftMargin(*SMALL, kernel=cs.RBF()).plan("IPM")
    with pytest.raises(cs.InputError, match="takes no warm_start"):
        cs.SoftMargin(*SMALL).plan("SCS", warm_start=np.zeros(40))


@pytest.mark.parametrize("third", [Fraction(1, 3), Decimal("0.33333333333333333333")])
def test_the_penalty_l1_takes_inputs_with_more_digits_than_floats(third):
    # The margin from 2/3 to 2 takes w = 3/2.
    assert cs.L1SVM(
        [third, 2 * third, 2, 3], [0, 0, 1, 1], C=10
    ).solve().objective == pytest.approx(1.5)
    assert cs.Lasso([third, 1], [0, 2], 1e-9).solve().w == pytest.approx([3])


def test_a_wrong_guess_that_a_tube_has_no_width_leaves_the_others_their_turn():
    t = [0, 1, 0, 2, 1, 3, 0, 1, 2, 0, 3, 1]
    solution = cs.NuSVR(np.arange(12.0), t, C=1e16, kernel=cs.RBF(1e-3)).solve()
    assert solution.certificate.optimal
    assert solution.epsilon > 0.5


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (cs.SoftMargin([1e200, 3e200], [0, 1]), "largest of the features"),
        (
            cs.NearestHulls([1e70, 2e70], [0, 1], kernel=cs.Polynomial(3)),
            "beyond the range of floats",
        ),
    ],
)
def test_an_overflow_is_named_as_the_cause(problem, message):
    with pytest.raises(cs.ConvexSVMError, match=message):
        problem.solve()


@pytest.mark.parametrize("kind", [cs.EpsilonSVR, cs.NuSVR])
def test_no_result_keeps_the_gram_matrix(kind):
    X = blobs(300, 3)[0]
    problem = kind(X, targets(X), kernel=cs.RBF(1))
    problem.verify(alpha=np.full(300, 0.1))  # so that what it imports is not counted
    tracemalloc.start()
    kept = problem.verify(alpha=np.full(300, 0.1))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert not kept.optimal
    assert held < 8 * 300**2

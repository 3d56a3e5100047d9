"""Bounds on any convex program, held against fractions, mpmath and weak duality."""

import operator
import warnings
from fractions import Fraction

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.duality.graph import functions
from convexsvm.duality.graph.constraints import read_problem
from convexsvm.duality.graph.evaluation import Evaluator
from convexsvm.numerics import enclosures
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.rationals import decimals, fractions
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.programs import solves
from convexsvm.verification.programs.feasible import feasible_bound, has_slater_point
from tests import convex_programs as programs
from tests.cases import formulations


def solved(problem, tol=1e-10):
    with warnings.catch_warnings():  # that it is inaccurate, or approximates a power
        warnings.simplefilter("ignore")
        problem.solve(cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
        return {each.id: each.value for each in problem.variables()}


def spoiled(values):
    noise = np.random.default_rng(0).normal
    return {key: each + 0.03 * noise(size=each.shape) for key, each in values.items()}


def bound(problem, *values, **options):
    by_id = {each.id: value for each, value in zip(problem.variables(), values, strict=True)}
    return feasible_bound(problem, by_id, **{"tol": 1e-9} | options)


@pytest.fixture
def no_solves(monkeypatch):
    monkeypatch.setattr(solves, "run", lambda *_, **__: pytest.fail("A solver was called."))


# The arithmetic.


def random_box(random, size=300):
    """With zeros, exact entries, and exponents near both ends of the range of a product."""
    value = random.normal(size=size) * 10.0 ** random.choice([-170, -150, -9, 0, 0, 9, 99], size)
    value[random.random(size) < 0.1] = 0
    error = np.abs(random.permutation(value)) * random.choice([0, 0, 1e-16, 1e-140], size)
    return Enclosure(value, error)


def corner(box, random):
    return fractions(box.value) + fractions(box.error) * random.choice([-1, 1], box.value.shape)


def contains(box, exact):
    return (np.abs(fractions(box.value) - exact) <= fractions(box.error)).all()


@pytest.mark.parametrize(
    ("ours", "exact"),
    [
        (enclosures.add, operator.add),
        (enclosures.multiply, operator.mul),
        (enclosures.divide, operator.truediv),
        (functions.maximum, np.maximum),
    ],
)
def test_elementwise_operations_enclose_the_exact_result(ours, exact):
    random = np.random.default_rng(0)
    left, right = random_box(random), random_box(random)
    kept = np.abs(right.value) > 2 * right.error
    left, right = (enclosures.taken(each, kept) for each in (left, right))
    for _ in range(4):
        assert contains(ours(left, right), exact(corner(left, random), corner(right, random)))


def test_sums_of_products_are_enclosed_and_exact_where_they_can_be():
    random = np.random.default_rng(1)
    left, right, groups = random_box(random), random_box(random), random.integers(60, size=300)
    products = corner(left, random) * corner(right, random)
    exact = np.array([products[groups == each].sum() for each in range(60)])
    assert contains(enclosures.sums_of_products(left, right, groups, 60), exact)
    thirds = enclosures.exactly(np.array([0.1, 0.1, 0.1, 0.3, -0.1, -0.3]))
    factors = enclosures.exactly(np.array([1, 1, 1, 1e9, 3, 1e9]))
    assert enclosures.is_zero(enclosures.sums_of_products(thirds, factors, np.zeros(6, int), 1))


def eigenvalues(M):
    return mpmath.eigsy((M + M.T) / 2, eigvals_only=True)


# Each atom on a 2 x 2 matrix M, and the same in mpmath, whose matrices iterate over their entries.
ATOMS = {
    "exp": (cp.exp, lambda M: map(mpmath.exp, M)),
    "log": (cp.log, lambda M: map(mpmath.log, M)),
    "log1p": (cp.log1p, lambda M: map(mpmath.log1p, M)),
    "entr": (cp.entr, lambda M: (-m * mpmath.log(m) for m in M)),
    "logistic": (cp.logistic, lambda M: (mpmath.log1p(mpmath.exp(m)) for m in M)),
    "kl_div": (lambda M: cp.kl_div(M, 2), lambda M: (m * mpmath.log(m / 2) - m + 2 for m in M)),
    "cube root": (lambda M: M ** (1 / 3), lambda M: map(mpmath.cbrt, M)),
    "inverse square": (lambda M: M**-2, lambda M: (m**-2 for m in M)),
    "huber": (cp.huber, lambda M: (m**2 if m < 1 else 2 * m - 1 for m in M)),
    "log_sum_exp": (cp.log_sum_exp, lambda M: [mpmath.log(sum(map(mpmath.exp, M)))]),
    "pnorm": (lambda M: cp.pnorm(M, 3), lambda M: [mpmath.cbrt(sum(m**3 for m in M))]),
    "harmonic": (lambda M: cp.pnorm(M, -1), lambda M: [1 / sum(1 / m for m in M)]),
    "norm2": (lambda M: cp.norm(M, axis=0), lambda M: (mpmath.norm(M[:, j]) for j in (0, 1))),
    "geo_mean": (cp.geo_mean, lambda M: [mpmath.root(mpmath.fprod(M), 4)]),
    "sum_largest": (lambda M: cp.sum_largest(M, 1.5), lambda M: [max(M) + sorted(M)[-2] / 2]),
    "quad_form": (
        lambda M: cp.quad_form(M[0], np.array([[1, -3], [-3, 9]])),
        lambda M: [(M[0, 0] - 3 * M[0, 1]) ** 2],
    ),
    "lambda_max": (cp.lambda_max, lambda M: [max(eigenvalues(M))]),
    "log_det": (
        lambda M: cp.log_det(M + 99 * np.eye(2)),
        lambda M: [sum(mpmath.log(each + 99) for each in eigenvalues(M))],
    ),
    "sigma_max": (cp.sigma_max, lambda M: [max(mpmath.svd_r(M, compute_uv=False))]),
    "normNuc": (cp.normNuc, lambda M: [sum(mpmath.svd_r(M, compute_uv=False))]),
}


def encloses_atom(name):
    ours, theirs = ATOMS[name]
    atom, random = ours(cp.Variable((2, 2))), np.random.default_rng(2)
    graph = read_problem(cp.Problem(cp.Minimize(0), [(atom if atom.is_convex() else -atom) <= 0]))
    node, sign = graph.inequalities[0].node, 1 if atom.is_convex() else -1
    for share in [0, 1e-15, 1e-3] * 6:
        x = 10 ** random.uniform(-4, 1.5, 4)
        value, error = Evaluator(4).enclose(node, box := Enclosure(x, share * x))
        assert share or (error < 1e-13 * (1 + np.abs(value))).all()
        with mpmath.workprec(300):
            entries = [mpmath.mpf(m.numerator) / m.denominator for m in corner(box, random)]
            exact = theirs(mpmath.matrix([entries[:2], entries[2:]]))
            if any(abs(sign * e - v) > r for e, v, r in zip(exact, value, error, strict=True)):
                return False
    return True


@pytest.mark.parametrize("name", ATOMS)
def test_each_atom_is_enclosed_tightly(name):
    assert encloses_atom(name)


@pytest.mark.parametrize(("allowance", "name"), [("LIBM", "log"), ("LAPACK", "sigma_max")])
def test_a_missing_allowance_for_a_library_is_caught(monkeypatch, allowance, name):
    monkeypatch.setattr(functions, allowance, 0)
    assert not encloses_atom(name)


@pytest.mark.parametrize("name", programs.AFFINE)
def test_affine_atoms_have_the_values_of_cvxpy_and_jacobians_to_match(name):
    problem = programs.with_atom(programs.AFFINE[name], "constraint")
    program = read_problem(problem).program
    x = np.random.default_rng(3).normal(size=program.size)
    for variable in problem.variables():
        variable.value = program.values(x)[variable.id]
    in_floats = Evaluator(program.size).enclose(program.inequalities, enclosures.exactly(x))
    exact = Evaluator(program.size, fractions).affine(program.inequalities)[0].at(fractions(x))
    assert contains(in_floats, exact.value)
    assert contains(Evaluator(program.size).affine(program.inequalities)[0].at(x), exact.value)
    if name != "upper_tri":  # whose value in CVXPY lacks an axis, and so is broadcast wrongly
        assert in_floats.value == pytest.approx(np.ravel(problem.constraints[0].expr.value))


def test_a_jacobian_can_read_floats_as_decimals():
    x = cp.Variable(2)
    program = read_problem(cp.Problem(cp.Minimize(0), [[0.1, 0.2] @ x / 3 == 0.7])).program
    affine, _ = Evaluator(2, decimals).affine(program.equalities)
    assert list(affine.matrix.entries.value) == [Fraction(1, 30), Fraction(1, 15)]
    assert list(affine.offset.value) == [Fraction(-7, 10)]


def test_products_of_large_matrices_are_enclosed():
    random, x = np.random.default_rng(4), cp.Variable(150)
    A, B = random.integers(-(2**20), 2**20, size=(2, 150, 150)).astype(float)
    at = random.integers(-(2**30), 2**30, size=150).astype(float)
    program = read_problem(cp.Problem(cp.Minimize(0), [A @ (x @ B) == 0])).program
    exact = fractions(A) @ (fractions(at) @ fractions(B))
    assert contains(Evaluator(150).enclose(program.equalities, enclosures.exactly(at)), exact)
    assert contains(Evaluator(150).affine(program.equalities)[0].at(at), exact)


# Support vector machines.


def holds_on_cancelling_data(seed):
    """Features near 1e9, with each bound checked in fractions at the point that it names."""
    X, y = formulations.sample("binary", 16, d=2, seed=seed)
    solution = cs.SoftMargin(X, y, C=0.3).solve(tol=1e-13)
    problem = cs.SoftMargin(X + 1e9, y, C=0.3)
    X, signs, C = fractions(X + 1e9), fractions(y), Fraction(0.3)

    primal = problem.primal()
    given = {"w": solution.w, "b": solution.b - 1e9 * solution.w.sum(), "xi": solution.slack}
    ids = [primal.variables[name].id for name in given]
    upper = feasible_bound(primal.cvxpy, dict(zip(ids, given.values(), strict=True)), tol=1e-4)
    w, b, xi = (fractions(upper.values[each]) for each in ids)
    holds = (signs * (X @ w + b) >= 1 - xi).all() and (xi >= 0).all()
    holds &= w @ w / 2 + C * xi.sum() <= upper.bound

    lower = bound(problem.dual(factored=True).cvxpy, solution.alpha, tol=1e-4)
    (alpha,), (radii,) = (map(fractions, each.values()) for each in (lower.values, lower.radii))
    if miss := signs @ alpha:
        holds &= abs(miss) <= radii.sum()
        alpha = alpha - signs * radii * miss / max(radii.sum(), abs(miss))
    w = (signs * alpha) @ X
    holds &= ((alpha >= 0) & (alpha <= C)).all() and alpha.sum() - w @ w / 2 >= lower.bound
    assert upper.bound - lower.bound < 1e-4 * solution.objective
    return holds


def test_bounds_hold_in_fractions_on_cancelling_data():
    assert all(map(holds_on_cancelling_data, range(5)))


def test_a_missing_allowance_for_sums_is_caught(monkeypatch):
    monkeypatch.setattr(enclosures, "exact_sum", lambda a, b: (a + b, np.zeros_like(a + b)))
    assert not all(map(holds_on_cancelling_data, range(5)))


@pytest.mark.parametrize("C", [0.01, 1e4])
@pytest.mark.parametrize("kind", [cs.SoftMargin, cs.EpsilonSVR, cs.L1SVM])
def test_accurate_points_lose_only_their_last_digits(kind, C, no_solves):
    X, y = formulations.sample("regression" if kind is cs.EpsilonSVR else "binary", 40)
    weights = np.arange(40) % 4 / 3
    problem = kind(X * [1, 1e3, 1e-2, 30, 1] + 5, y, C=C, sample_weight=weights)
    bounds = []
    for program in (problem.primal(), problem.dual()):
        program.solve(tol=1e-12)
        values = [each.value for each in program.cvxpy.variables()]
        bounds.append(bound(program.cvxpy, *values, tol=1e-11).bound)
    assert 0 <= bounds[0] - bounds[1] < 1e-11 * bounds[0]


def test_a_point_on_its_bounds_needs_no_change(no_solves):
    alpha, C, y = cp.Variable(4), 0.1, np.array([1, -1, 1, -1])
    problem = cp.Problem(cp.Maximize(alpha[0]), [alpha >= 0, alpha <= C, y @ alpha == 0])
    found = bound(problem, [C, C, 0, 0])
    assert (found.bound, found.moved, found.violation, found.violated) == (C, 0, 0, None)


# Any program.


def check_against_its_dual(problem, gap):
    sign, sides = 1 if isinstance(problem.objective, cp.Minimize) else -1, []
    for each in (problem, cs.derive(problem).dual):
        values = solved(each)
        sides.append(
            [sign * feasible_bound(each, v, tol=gap).bound for v in (values, spoiled(values))]
        )
    above, below = sides
    assert np.isfinite(sides).all()
    assert min(above) >= max(below)
    assert above[0] - below[0] < gap * max(1, abs(above[0]))


LITERATURE = {name: make for name, make in programs.of_the_literature() if "linear" in name}
# The first has equalities that are dependent only up to rounding. The others have no optimum.
UNPROVED = ("lp_5", "lp_3", "lp_4", "lp_6")
OF_CVXPY = {name: make for name, make in programs.of_cvxpy() if not name.startswith(UNPROVED)}


@pytest.mark.parametrize("name", LITERATURE | OF_CVXPY)
def test_known_problems_and_their_duals_bound_each_other(name):
    check_against_its_dual((LITERATURE | OF_CVXPY)[name](), 1e-6)


@pytest.mark.parametrize("seed", range(7))
def test_random_programs_and_their_duals_bound_each_other(seed):
    check_against_its_dual(programs.random_program(seed), 1e-6)


@pytest.mark.parametrize("name", ["dotsort", "matrix_frac", "power", "neg squared", "indicator"])
def test_cone_forms_and_weights_of_zero(name):
    check_against_its_dual(programs.with_atom(programs.NONLINEAR[name], "constraint"), 1e-6)


@pytest.mark.parametrize("name", ["SOC", "RSOC", "PSD", "ExpCone", "PowConeND", "infinite bound"])
def test_cones(name):
    check_against_its_dual(programs.with_cone(programs.CONES[name]), 1e-6)


@pytest.mark.parametrize("attribute", programs.ATTRIBUTES, ids=lambda each: next(iter(each)))
def test_attributes_count_as_constraints(attribute):
    problem = programs.with_attribute(attribute)
    solved(problem)
    found = bound(problem, programs.SQUARE)
    assert problem.value - 1e-8 <= found.bound < np.inf
    assert found.violation > 0.01
    assert found.violated is problem.variables()[0]


def test_dependent_equalities_are_dropped_only_if_they_agree(no_solves):
    plan, amounts = cp.Variable((40, 40), nonneg=True), np.arange(1, 41) / 10
    start = np.outer(amounts, amounts) / amounts.sum()

    def transport(demands):
        rows = [plan.sum(axis=0) == demands, plan.sum(axis=1) == amounts, 0 * plan[0] == 0]
        return cp.Problem(cp.Minimize(plan[0, 0]), rows)

    assert bound(transport(amounts), start).bound == pytest.approx(start[0, 0], rel=1e-9)
    expired = Deadline(0)  # so that only the first repair is tried
    assert bound(transport(np.nextafter(amounts, 9)), start, deadline=expired).bound == np.inf


def test_weighted_rows_that_depend_on_each_other(no_solves):
    random, shares = np.random.default_rng(5), cp.Variable((99, 3), nonneg=True)
    weights, labels = random.uniform(0.1, 2, (99, 1)), np.eye(3)[np.arange(99) % 3]
    rows = [shares.sum(axis=1) == 1, cp.multiply(weights, labels - shares).sum(axis=0) == 0]
    start = 0.7 * labels + 0.3 * (weights * labels).sum(axis=0) / weights.sum()
    found = bound(cp.Problem(cp.Maximize(cp.entr(shares).sum()), rows), start)
    assert 0 < found.value - found.bound < 1e-12 * found.value


def test_equalities_that_contradict_by_rounding_give_a_reason():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0]), [x[0] == 0.1, x[1] == 0.2, cp.sum(x) == 0.3])
    found = bound(problem, [0.1, 0.2])
    assert (found.bound, found.value) == (-np.inf, 0.1)
    assert "equalities" in found.reason


def test_two_inequalities_may_make_an_equality():
    x, a = cp.Variable(2), np.array([0.1, 0.7])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [a @ x <= 0.3, 2 * a @ x >= 0.6])
    optimum = Fraction(0.3) ** 2 / (fractions(a) @ fractions(a))
    assert optimum <= bound(problem, 0.6 * a).bound < optimum + 1e-14


def test_a_large_sparse_matrix_stays_sparse(no_solves):
    x, A = cp.Variable(60_000), cp.Constant(sparse.eye_array(60_000, format="csr"))
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [(-A.T / 3) @ x <= -1])
    assert 180_000 <= bound(problem, np.full(60_000, 3)).bound < 180_000 + 1e-8


def test_the_problem_is_left_as_it_was():
    x, radius = cp.Variable(2), cp.Parameter(value=2.0)
    ball = cp.norm(x - 5) <= radius
    problem = cp.Problem(cp.Minimize(x[0]), [x[1] >= 0, ball])
    (before,), multiplier = solved(problem).values(), ball.dual_value
    radius.value = 1.0
    found = bound(problem, before)
    assert 4 <= found.bound < 4.001
    assert found.violated is ball
    assert found.moved > 0.1
    assert x.value is before
    assert ball.dual_value is multiplier
    assert 4 <= feasible_bound(problem, {}, tol=1e-9).bound < 4 + 1e-8


@pytest.mark.parametrize(
    ("constraints", "has_one"),
    [
        (lambda x: [cp.norm(x) <= 1, x[0] == 0.1, x[1] <= 0.3, x[1] >= 0.3], True),
        (lambda x: [cp.diag(x) >> 0, cp.sum(cp.log(x)) >= 3], True),
        (lambda x: [cp.sum_squares(x) <= 0], False),
        (lambda x: [cp.abs(x) <= 0], False),
        (lambda x: [cp.norm(x) <= 1, x[0] >= 1], False),
        (lambda x: [cp.sqrt(x) >= -1, x <= 0], False),
        (lambda x: [x >= 1, x <= 0], False),
    ],
)
def test_slater_points(constraints, has_one):
    assert has_slater_point(cp.Problem(cp.Minimize(0), constraints(cp.Variable(2)))) is has_one


# In fractions.


def test_exact_equalities_are_solved_and_the_bound_is_rounded_outward():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.norm1(x)), [3 * x[0] + x[1] == 1, x[0] == x[1] * 2])
    found = bound(problem, [2 / 7, 1 / 7], exact=True)
    assert list(found.values[x.id]) == [Fraction(2, 7), Fraction(1, 7)]
    assert np.nextafter(found.bound, 0) < Fraction(3, 7) <= found.bound
    assert bound(problem, [Fraction(2, 7), Fraction(1, 7)], exact=True).moved == 0


@pytest.mark.parametrize("name", ["slacks", "huber_hinge", "worst_rows", "fair", "crammer_singer"])
def test_exact_bounds_of_a_primal_and_its_dual(name):
    primal = LITERATURE[f"{name} linear"]()
    found = [
        feasible_bound(each, solved(each, 1e-12), tol=1e-9, exact=True)
        for each in (primal, cs.derive(primal).dual)
    ]
    assert 0 <= found[0].bound - found[1].bound < 1e-9 * abs(found[0].bound)
    entries = [entry for each in found for array in each.values.values() for entry in array.flat]
    assert all(isinstance(each, Fraction) for each in entries)


@pytest.mark.parametrize(
    ("make", "value", "words"),
    [
        (lambda x: [cp.exp(x) <= 3], [0, 0], "the atom exp"),
        (lambda x: [x == cp.sqrt(2)], [0, 0], "irrational"),
        (lambda x: [cp.SOC(1, x)], [0, 0], "the cone SOC"),
        (lambda x: [np.ones((1_000_001, 2)) @ x <= 1], [0, 0], "limit"),
        (lambda x: [cp.square(x) >= 1], [0, 0], "DCP"),
        (lambda x: [x <= cp.Parameter(name="C")], [0, 0], "C has no value"),
        (lambda x: [], [0, 0, 0], "shape"),
        (lambda x: [], [0, np.nan], "finite"),
    ],
)
def test_what_cannot_be_checked_is_named(make, value, words):
    x = cp.Variable(2)
    with pytest.raises(cs.InputError, match=words):
        bound(cp.Problem(cp.Minimize(cp.sum(x)), make(x)), value, exact=True)

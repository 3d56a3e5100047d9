"""The derived dual has the primal's optimum, and the variables that a textbook's has."""

import copy
import warnings
from functools import reduce

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.atoms.atom import Atom

import convexsvm as cs
from convexsvm.duality.deriving import conjugates
from tests import convex_programs as programs
from tests.cases import formulations
from tests.support import blobs

X, Y = blobs(20)
EXPRESSIONS = programs.NONLINEAR | programs.AFFINE


def optimum(problem):
    """The solver's own value: for a few atoms, CVXPY evaluates something else than it solves."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # As a bound, the objective goes through CVXPY's cones alone.
        sign, bound = 1 if isinstance(problem.objective, cp.Minimize) else -1, cp.Variable()
        if any(each.__name__ == "PartialProblem" for each in _kinds(problem)):
            constraints = [*problem.constraints, sign * problem.objective.expr <= bound]
            return sign * cp.Problem(cp.Minimize(bound), constraints).solve(cp.CLARABEL)
        problem.solve(cp.CLARABEL)
    return problem.solution.opt_val


def _kinds(node):
    children = node if isinstance(node, list) else getattr(node, "args", ())
    return {type(node)}.union(*map(_kinds, children))


def assert_same_optimum(primal, tol=2e-6):
    dual = cs.derive(primal).dual
    assert not {each.id for each in dual.variables()} & {each.id for each in primal.variables()}
    assert type(dual.objective) is not type(primal.objective)
    assert optimum(dual) == pytest.approx(optimum(primal), rel=tol, abs=tol)


def sizes(problem):
    return sorted(each.size for each in problem.variables())


def cases(named):
    return [pytest.param(each, id=name) for name, each in named]


# The optimum.


@pytest.mark.parametrize("make", cases(programs.of_the_literature()))
def test_formulations_of_the_literature(make):
    assert_same_optimum(make())


@pytest.mark.parametrize("make", cases(programs.of_cvxpy()))
def test_the_problems_of_cvxpy(make):
    assert_same_optimum(make(), 1e-5)


@pytest.mark.parametrize("place", ["objective", "constraint"])
@pytest.mark.parametrize("function", cases(EXPRESSIONS.items()))
def test_each_atom(function, place):
    assert_same_optimum(programs.with_atom(function, place))


@pytest.mark.parametrize("function", cases(programs.CONES.items()))
def test_each_cone(function):
    assert_same_optimum(programs.with_cone(function))


@pytest.mark.parametrize("attribute", programs.ATTRIBUTES, ids=lambda each: next(iter(each)))
def test_each_attribute(attribute):
    assert_same_optimum(programs.with_attribute(attribute))


@pytest.mark.parametrize("seed", range(60))
def test_random_programs(seed):
    assert_same_optimum(programs.random_program(seed), 1e-5)


def test_a_wrong_conjugate_is_caught(monkeypatch):
    def doubled(term):
        right = conjugates.SQUARE.conjugate(term)
        return conjugates.Conjugate(right.cost * 2, right.constraints)

    monkeypatch.setitem(conjugates._RULES, cp.HuberAtom, conjugates.Rule(doubled, even=True))
    with pytest.raises(AssertionError):
        assert_same_optimum(programs.with_atom(programs.NONLINEAR["huber"], "objective"))


def _subclasses(kind):
    return {each for child in kind.__subclasses__() for each in (child, *_subclasses(child))}


def test_the_cases_have_every_atom_cone_and_attribute_of_cvxpy():
    """A new release that brings one more fails here, until it has a case or a reason."""
    problems = [programs.with_atom(each, "constraint") for each in EXPRESSIONS.values()]
    problems += [programs.with_cone(each) for each in programs.CONES.values()]
    problems += [programs.random_program(seed) for seed in range(5)]
    met = {kind.__name__ for each in problems for kind in _kinds(each)}
    reasons = {
        "a base class": "AffAtom AxisAtom BinaryOperator Cone Elementwise LogicExpression "
        "_NaryLogicExpression UnaryOperator Wrap",
        "only inside CVXPY's reductions": "SymbolicQuadForm SvecPSD",
        "inside quantum_rel_entr": "OpRelEntrConeQuad",
        "integer": "And Not Or Xor FiniteSet",
        "complex": "real imag",
        "not DCP": "Prod asinh atan atan2 atanh ceil condition_number cos cumprod dist_ratio "
        "eye_minus_inv floor gen_lambda_max gmatmul length normcdf one_minus_pos pf_eigenvalue "
        "sign sin sinh tan tanh",
    }
    every = _subclasses(Atom) | _subclasses(cp.Constraint)
    assert {each.__name__ for each in every} - met == set(" ".join(reasons.values()).split())

    covered = {name for each in programs.ATTRIBUTES for name in each}
    refused = {"complex", "imag", "hermitian", "boolean", "integer"}
    assert set(cp.Variable().attributes) == covered | refused


x3, MASK = cp.Variable(3, name="x"), np.array([1, 2, 0])
PRICE, NEAR = cp.Parameter(nonneg=True, value=1), cp.sum_squares(x3 - programs.ROW)
CORNERS = {
    "one entry of a kept sum": cp.sum_squares(x3) + cp.sum(x3 - 1, keepdims=True)[0],
    "a parameter on a weight of 0": NEAR + PRICE * (MASK @ cp.square(cp.pos(1 - x3))),
    "the same on an entropy": NEAR + PRICE * (MASK @ cp.logistic(x3)),
    "a parameter that may give 0": NEAR + cp.pos(PRICE + 2 - MASK) @ cp.square(x3),
    "a domain under a weight of 0": cp.sum_squares(x3 + 1) - 0 * cp.sum(cp.log(x3)),
    "a parameter on a quadratic form": NEAR + PRICE * cp.quad_form(x3, programs.DEFINITE),
    "a fine p": NEAR + cp.pnorm(x3 - 1, 2000, max_denom=4096),
    "many denominators": NEAR + sum(cp.sum(x3) / k for k in range(1, 800)),
    "a long product": NEAR + cp.sum(reduce(lambda e, _: e / 1024 + x3, range(110), x3)),
    "squares that share a variable": NEAR + 2 * cp.norm(1 - x3) ** 2 + cp.sum(cp.square(x3)),
    "squares far from 0": cp.sum_squares(x3 - 1e4) + cp.sum_squares(x3 - 1e4 - programs.ROW),
    "a new axis": NEAR + cp.norm1(x3[:, None] - programs.SQUARE),
}


@pytest.mark.parametrize("objective", cases(CORNERS.items()))
@pytest.mark.filterwarnings("ignore:Objective contains too many subexpressions")
def test_corners(objective):
    primal = cp.Problem(cp.Minimize(objective))
    assert_same_optimum(primal, 1e-5)
    assert cs.derive(primal).verify(tol=1e-5).optimal


# As a textbook has it.


def plain(function):
    kind, _ = formulations.CASES[function]
    return formulations.plain(function, kind, *formulations.sample(kind, 20))[0]


@pytest.mark.parametrize("function", [formulations.slacks, formulations.hinge])
def test_the_soft_margin_has_one_alpha_a_row_in_a_box(function):
    X, y = formulations.sample("binary", 20)
    derivation = cs.derive(plain(function))
    ((alpha,),) = {tuple(derivation.multipliers.values()), tuple(derivation.dual.variables())}
    assert (alpha.name(), alpha.shape) == ("alpha", (20,))
    alpha.value = a = np.random.default_rng(0).normal(size=20)
    assert derivation.dual.objective.value == pytest.approx(a.sum() - np.sum((a * y @ X) ** 2) / 2)
    floor, cap, balance = (each.expr.value for each in derivation.dual.constraints)
    assert np.hstack([floor, cap, balance]) == pytest.approx(np.hstack([-a, a - 2, a @ y]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (name, [20])
            for name in ("huber_hinge", "pinball", "logistic", "ranking", "group_lasso")
        ),
        ("universum", [5, 20]),
        ("elastic_net", [5, 20]),
        ("crammer_singer", [60]),
        ("softmax", [60]),
    ],
)
def test_a_row_has_one_multiplier(name, expected):
    assert sizes(cs.derive(plain(getattr(formulations, name))).dual) == expected


def test_other_spellings_of_the_svm_have_the_same_dual():
    w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(20, nonneg=True)
    margins = cp.multiply(Y, X @ w + b)
    spellings = [
        (cp.norm(w) ** 2 / 2 + cp.sum_squares(cp.pos(1 - margins)), []),
        (0.5 * cp.sum(cp.square(w)) + cp.sum(cp.square(cp.neg(margins - 1))), []),
        (cp.quad_form(w, np.eye(2)) / 2 + cp.sum_squares(xi), [margins >= 1 - xi]),
    ]
    expected = cs.SquaredHinge(X, Y, C=1).solve().objective
    for objective, constraints in spellings:
        dual = cs.derive(cp.Problem(cp.Minimize(objective), constraints)).dual
        assert sizes(dual) == [20]
        assert optimum(dual) == pytest.approx(expected)


@pytest.mark.parametrize(
    "distances",
    [
        lambda c: cp.sum(cp.square(X - c), axis=1),
        lambda c: cp.norm(cp.reshape(c, (1, 2), order="C") - X, axis=1) ** 2,
        lambda c: cp.hstack([cp.sum_squares(point - c) for point in X]),
    ],
)
def test_the_smallest_ball_has_one_multiplier_a_point(distances):
    centre, radius = cp.Variable(2), cp.Variable()
    primal = cp.Problem(cp.Minimize(radius), [distances(centre) <= radius])
    dual = cs.derive(primal).dual
    (alpha,) = dual.variables()
    alpha.value = a = np.random.default_rng(0).dirichlet(np.ones(20))
    assert dual.objective.value == pytest.approx(a @ np.sum(X**2, axis=1) - np.sum((a @ X) ** 2))
    assert_same_optimum(primal)


def test_the_multipliers_are_those_that_a_solver_reports():
    x = cp.Variable(3)
    constraints = [(cp.sum(x) == 1).set_label("total"), programs.A @ x <= 0.6]
    primal = cp.Problem(cp.Maximize(-cp.sum_squares(x - programs.ROW)), constraints)
    derivation = cs.derive(primal)
    assert optimum(derivation.dual) == pytest.approx(optimum(primal))
    assert constraints[1].dual_value.max() > 0.1
    assert list(derivation.multipliers) == ["total", "constraints[1]"]
    for ours, theirs in zip(derivation.multipliers.values(), constraints, strict=True):
        assert ours.value == pytest.approx(theirs.dual_value, abs=1e-6)


def test_rows_in_a_loop():
    w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(20)
    rows = [Y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(20)] + [each >= 0 for each in xi]
    dual = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), rows)).dual
    assert sizes(dual) == [1] * 20
    assert optimum(dual) == pytest.approx(cs.SoftMargin(X, Y).solve().objective)


# Parameters, and the user's problem.


def test_parameters_stay_parameters():
    x, M = cp.Variable(3), cp.Variable((2, 2))
    shapes = {"C": (), "cap": 3, "ridge": (), "weights": 4, "kernel": 2, "block": (2, 2)}
    given = {name: cp.Parameter(shape, pos=True, name=name) for name, shape in shapes.items()}
    A, P = cp.Parameter((4, 3)), cp.Parameter((3, 3), PSD=True)
    z = cp.Variable(3, bounds=[-given["cap"], given["cap"]])
    objective = (
        given["ridge"] * cp.sum_squares(x)
        + given["weights"] @ cp.huber(A @ x - 1, given["C"])
        + cp.norm1(cp.convolve(given["kernel"], z) - 1)
        + cp.sum_squares(cp.kron(given["block"], M) - 1)
        + cp.quad_form(z - x, P)
    )
    primal = cp.Problem(cp.Minimize(objective), [cp.quad_form(x, P) <= given["C"]])
    dual = cs.derive(primal).dual  # before any has a value
    assert {each.id for each in dual.parameters()} == {each.id for each in primal.parameters()}
    random = np.random.default_rng(0)
    for _ in range(2):
        for each in (*given.values(), A):
            each.value = random.uniform(0.1, 2, each.shape)
        P.value = programs.DEFINITE + random.random() * np.eye(3)
        assert optimum(dual) == pytest.approx(optimum(primal), rel=1e-6)


def test_the_problem_is_left_as_it_was():
    primal = plain(formulations.distance_weighted)
    optimum(primal)

    def state():
        multipliers = [each.dual_value for each in primal.constraints]
        return str(primal), primal.value, [each.value for each in primal.variables()], multipliers

    before = copy.deepcopy(state())
    optimum(cs.derive(primal).dual)
    np.testing.assert_equal(state(), before)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: [x >= cp.Variable(name="k", integer=True)], "variable k is an integer"),
        (lambda x: [cp.maximum(x, -np.inf) <= 1], "an infinity"),
        (lambda x: [cp.FiniteSet(x, [1, 2])], "FiniteSet"),
        (lambda x: [cp.abs(cp.Variable(name="c", complex=True)) <= x], "has complex numbers, in c"),
        (lambda x: [x >= 0, cp.abs(x - 1j) <= 2], r"constraints\[1\]' has complex numbers"),
        (
            lambda x: [cp.sqrt(cp.square(x) + 1) <= 2],
            r"constraints\[0\]' is not convex.*cannot tell whether",
        ),
        (lambda x: [(cp.abs(x) >= 1).set_label("far")], "'far' is not convex.*is convex, but"),
    ],
)
def test_a_problem_without_a_derivation_names_its_part(make, words):
    x = cp.Variable(name="x")
    with pytest.raises(cs.InputError, match=words):
        cs.derive(cp.Problem(cp.Minimize(x), make(x)))


def test_an_objective_of_the_wrong_curvature_and_what_is_no_problem():
    with pytest.raises(cs.InputError, match=r"objective is not convex.*maximises.*convex"):
        cs.derive(cp.Problem(cp.Maximize(cp.abs(cp.Variable()))))
    with pytest.raises(cs.InputError, match=r"cvxpy\.Problem, not a list"):
        cs.derive([])

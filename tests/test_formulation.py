"""A function of m as a problem: its answers, its errors, its text and its pickles."""

import io
import pickle
import pickletools
from fractions import Fraction

import cloudpickle
import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import convexsvm as cs
from convexsvm.errors import InfeasibleError, UnboundedError
from tests.cases import formulations as cases
from tests.cases.formulations import CASES, half_norm, own_score, plain, sample, shortfall

ROWS, GAMMA = 24, 0.2
RBF = cs.RBF(GAMMA)
X, Y = sample("binary", ROWS)
WITH_KERNELS = [(each, None) for each in CASES] + [(e, GAMMA) for e in CASES if CASES[e][1]]
binary, multiclass = cs.formulation("binary"), cs.formulation("multiclass")


def problem_of(function, n=ROWS, **options):
    kind = CASES[function][0]
    return cs.formulation(kind)(function)(*sample(kind, n), **options)


def hinge(m):
    return half_norm(m) + cp.sum(cp.pos(shortfall(m)))


def assert_certified(solution, optimum):
    certificate = solution.certificate
    assert not isinstance(certificate, cs.KKTCheck)
    assert certificate.optimal
    assert certificate.upper - certificate.lower <= 1e-9 * abs(optimum)
    assert solution.objective == pytest.approx(optimum, rel=1e-7)


@cs.formulation("binary")
def weighted(m, C=1.0, loss="hinge"):
    """A docstring of its own."""
    losses = cp.pos(shortfall(m))
    return m.minimize(half_norm(m) + C * m.weights @ (losses if loss == "hinge" else losses**2))


# Answers.


@pytest.mark.parametrize(
    ("function", "gamma"), WITH_KERNELS, ids=lambda each: getattr(each, "__name__", each)
)
def test_each_case_has_the_optimum_of_plain_cvxpy(function, gamma):
    kind = CASES[function][0]
    reference, _ = plain(function, kind, *sample(kind, ROWS), gamma)
    problem = problem_of(function, kernel=gamma and RBF)
    solution = problem.solve()
    assert_certified(solution, reference.solve("CLARABEL"))
    values = solution.decision_function(problem.X)
    np.testing.assert_allclose(values, solution.decision_values, atol=1e-8)


@pytest.mark.parametrize("function", [cases.universum, cases.monotone, cases.weston_watkins])
@pytest.mark.parametrize("intercept", [True, False])
def test_general_cones_give_the_predictor_of_the_fast_solvers(function, intercept):
    problem = problem_of(function, kernel=RBF, intercept=intercept)
    fast, general = problem.solve(), problem.solve("CLARABEL")
    assert general.road.startswith("a general solver")
    assert_certified(general, fast.objective)
    new = sample("binary", 5, seed=1)[0]
    first, second = (each.decision_function(new) - each.b for each in (fast, general))
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_a_norm_of_each_class_keeps_alpha_as_the_weights_of_the_rows():
    @multiclass
    def by_class(m):
        losses = cp.max(m.f + 1 - m.y, axis=1) - own_score(m)
        return m.minimize(cp.sum(cp.norm(m.w, axis=0)) + cp.sum(losses))

    points, positions = sample("multiclass", ROWS)
    problem = by_class(points, np.array(["c", "a", "b"])[positions], kernel=RBF)
    solution = problem.solve()
    assert "norm2" in solution.road
    values = solution.decision_function(points)
    np.testing.assert_allclose(values, RBF(points) @ solution.alpha + solution.b, atol=1e-7)
    assert solution.predict(points).tolist() == ["abc"[k] for k in values.argmax(axis=1)]
    assert problem.verify(alpha=solution.alpha, b=solution.b).optimal
    assert not problem.verify(alpha=2 * solution.alpha, b=solution.b).optimal


@pytest.mark.parametrize(
    "penalty",
    [
        lambda w: cp.sum_squares(w[:, 0] - w[:, 1]),
        lambda w: cp.sum_squares(w[:, 1:] - w[:, :-1]),
        lambda w: cp.norm(w.T[-1]) + cp.sum_squares(w[:, [0, 2]]),
    ],
)
def test_a_penalty_on_columns_of_w_is_that_on_a_factor_of_the_kernel(penalty):
    tied = multiclass(lambda m: m.minimize(penalty(m.w) + half_norm(m) + cp.sum_squares(m.f - m.y)))
    points, labels = sample("multiclass", ROWS)
    on_factor = tied(np.linalg.cholesky(RBF(points)), labels).solve()
    solution = tied(points, labels, kernel=RBF).solve()
    assert_certified(solution, on_factor.objective)
    values = solution.decision_function(points)
    np.testing.assert_allclose(values, on_factor.decision_values, atol=1e-8)


@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
def test_an_unlabelled_maximisation_is_the_one_class_svm(solver):
    @cs.formulation("unlabelled")
    def one_class(m, nu=0.3):
        return m.maximize(-half_norm(m) - m.b - cp.sum(cp.pos(-m.f)) / (nu * m.n))

    ours, built_in = one_class(X, kernel=RBF).solve(solver), cs.OneClass(X, 0.3, kernel=RBF).solve()
    assert_certified(ours, -built_in.objective)
    points = np.vstack([X, 3 * X])
    np.testing.assert_array_equal(ours.predict(points), built_in.predict(points))


@pytest.mark.parametrize("function", [cases.robust, cases.distance_weighted, cases.group_lasso])
def test_general_cones_prove_bounds_on_unscaled_data(function):
    points, labels = load_breast_cancer(return_X_y=True)
    problem = binary(function)(points[::2], labels[::2], C=1e4)
    solution = problem.solve()
    assert solution.road.startswith("a general solver, since norm2")
    assert_certified(solution, solution.certificate.upper)
    assert problem.verify(w=solution.w, b=solution.b).optimal


def test_the_derived_dual_is_solved_where_it_is_smaller():
    """The primal has Φ twice, in the cone for 1/x."""
    problem = problem_of(cases.distance_weighted, 230, kernel=RBF)
    solution = problem.solve()
    assert solution.provenance.statement == "derived dual"
    assert "derived dual" in str(problem.plan())
    # The objective and the constraints, from the predictor alone.
    xi, c = solution.variables["xi"], problem.y * solution.alpha
    distances = problem.y * solution.decision_function(problem.X) + xi
    assert_certified(solution, np.sum(1 / distances) + 2 * xi.sum())
    assert c @ RBF(problem.X) @ c == pytest.approx(1)
    np.testing.assert_allclose(solution.multipliers["slack"], 2 - distances**-2, atol=1e-7)


def test_general_cones_certify_an_exact_fit():
    @cs.formulation("regression")
    def interpolating(m):
        return m.minimize(cp.norm(m.t - m.f), ball=cp.norm(m.w) <= 100)

    points, targets = sample("regression", ROWS)
    solution = interpolating(points, targets, kernel=RBF).solve()
    assert solution.certificate.lower <= 0 <= solution.certificate.upper <= 1e-9
    np.testing.assert_allclose(solution.predict(points), targets, atol=1e-9)


# Arguments and data.


def test_it_takes_the_arguments_of_a_built_in():
    options = {"sample_weight": 1 + np.arange(ROWS) % 3, "class_weight": "balanced", "kernel": RBF}
    problem = weighted(X, Y, 3, **options)
    assert (
        repr(problem)
        == "weighted: 24 points, 5 features, RBF(gamma=0.2), C = 3, loss = 'hinge', weighted"
    )
    assert weighted.__doc__ == "A docstring of its own."
    assert_certified(problem.solve(), cs.SoftMargin(X, Y, 3, **options).solve().objective)
    changed = problem.replace(loss="square", intercept=False)
    expected = cs.SquaredHinge(X, Y, 3, intercept=False, **options).solve().objective
    assert_certified(changed.solve(), expected)


@pytest.mark.parametrize("function", [cases.fair, cases.robust])
def test_any_kind_of_input_gives_the_same_answer(function):
    made, frame = binary(function), pd.DataFrame(X, columns=list("abcde"))
    expected = made(X, Y).solve()
    for problem in (made(sparse.csr_array(X), Y), made(frame, pd.Series(Y))):
        np.testing.assert_allclose(problem.solve().w, expected.w, atol=1e-6)
    assert problem.solve().feature_names == list("abcde")
    basis = cs.PolynomialBasis(1)
    assert made(X, Y, basis=basis).solve().objective == pytest.approx(expected.objective)


@pytest.mark.parametrize("function", [cases.pinball, cases.robust])
def test_a_precomputed_kernel(function):
    named = binary(function)(X, Y, kernel=RBF).solve()
    given = binary(function)(RBF(X), Y, kernel=cs.Precomputed()).solve()
    np.testing.assert_allclose(given.decision_function(RBF(X)), named.decision_values, atol=1e-6)


def test_a_number_prints_by_name_unless_python_needs_its_value():
    @binary
    def mixed(m, C=2.0, width=0.25, share=0.5, tau=0.1):
        losses = C * cp.sum(cp.huber(shortfall(m), width))
        losses += cp.sum_largest(shortfall(m), int(share * m.n))
        return m.minimize(half_norm(m) + losses + (tau * cp.abs(m.b) if tau > 0 else 0))

    text = str(mixed(X, Y).primal())
    assert all(each in text for each in ("C = 2", "width = 0.25", ", 12)", "0.1 |b|"))
    assert "|b|" not in str(mixed(X, Y, tau=0).primal())


def test_exact_answers_and_proofs():
    problem = binary(cases.nonnegative)([[0, 1], [2, 0]], ["no", "yes"], C=Fraction(1, 3))
    exact = problem.solve_exact()
    assert (exact.objective, exact.w.tolist()) == (Fraction(4, 9), [Fraction(2, 3), 0])
    several = problem_of(cases.crammer_singer, 9)
    solution = several.solve()
    assert several.verify(w=solution.w, b=solution.b, rigorous=True).optimal
    assert float(several.derive().solve_exact().objective) == pytest.approx(solution.objective)
    with pytest.raises(cs.InputError, match=r"derive\(\)\.solve_exact"):
        several.solve_exact()
    with pytest.raises(cs.InputError, match="logistic"):
        problem_of(cases.logistic).solve_exact()


# Errors.


def unnamed(**attributes):
    return cp.sum(cp.abs(cp.Variable(2, **attributes)))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda m: m.minimize(hinge(m) - cp.norm1(m.w)), "minimises −‖w‖₁, which is concave"),
        (lambda m: m.minimize(cp.sum(cp.minimum(1, cp.pos(shortfall(m))))), r"whether min\(1, max"),
        (lambda m: m.maximize(hinge(m)), "maximises ½‖w‖², which is convex"),
        (lambda m: m.minimize(hinge(m), far=cp.norm(m.w) >= 1), "'far' is not convex"),
        (lambda m: m.minimize(hinge(m) + np.inf * cp.abs(m.b)), r"term ∞ \|b\| has an infinity"),
        (lambda m: m.minimize(hinge(m) + unnamed(integer=True)), "is an integer"),
        (lambda m: m.minimize(hinge(m) + unnamed(name="b")), "two variables named 'b'. Use m.b"),
        (lambda m: m.minimize(hinge(m) + cp.Parameter(name="p") * m.b), "p has no value"),
        (lambda m: m.minimize(cp.pos(shortfall(m))), r"has shape \(24,\)"),
        (lambda m: m.minimize(hinge(m), short=m.f >= np.ones(3)), r"m\.f has shape \(24,\)"),
        (lambda m: m.minimize(hinge(m), always=True), "'always' of <lambda> is of type bool"),
        (lambda m: m.minimize(cp.sum(cp.pos(1 - m.y * m.f))), "Write cp.multiply"),
        (lambda m: m.minimize(hinge(m) + 0.5 * m.w @ m.w), "Write cp.sum_squares"),
        (lambda m: m.minimize(cp.sum(cp.log(1 + cp.exp(m.f)))), "Write cp.logistic"),
        (lambda m: m.minimize(cp.sum(cp.log1p(cp.exp(m.f)))), "Write cp.logistic"),
        (lambda m: m.minimize(cp.sum(cp.pos(cp.multiply(m.y[:, None], m.f)))), "24 × 24 table"),
        (lambda m: m.minimize(cp.sum_squares(m.f[:, None] - m.y)), "24 × 24 table"),
        (lambda m: m.minimize(cp.sum_squares(m.f[None] - m.y[:, None])), "24 × 24 table"),
        (lambda m: m.minimize(hinge(m), above=m.f >= 2 * m.y[:, None]), "24 × 24 table"),
        (lambda m: m.minimize(cp.sum_squares(m.t - m.f)), "no targets m.t"),
        (lambda m: m.minimize(cp.square(m.b)), "neither m.f nor m.w"),
        (lambda m: m.minimize(half_norm(m)), "give intercept=False"),
        (lambda m: cp.Problem(cp.Minimize(hinge(m))), "must end with return m.minimize"),
    ],
)
def test_a_bad_statement_is_named(function, words):
    with pytest.raises(cs.InputError, match=words):
        binary(function)(X, Y).solve()


@pytest.mark.parametrize("rows", [ROWS, 8_000])
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (cases.nonnegative, "constraint 'positive' uses single entries of w"),
        (cases.elastic_net, "term penalty·‖w‖₁ uses single entries of w"),
        (lambda m: m.minimize(hinge(m) + cp.sum(m.X @ m.w)), "w may enter only through m.f"),
    ],
)
def test_a_use_of_w_that_the_kernel_cannot_mean(function, words, rows):
    with pytest.raises(cs.InputError, match=words):
        binary(function)(*sample("binary", rows), kernel=RBF).solve()


def test_general_cones_name_the_cause_of_no_optimum():
    def clash(m):
        return m.minimize(hinge(m), unit=cp.norm(m.w) <= 1, idle=m.b <= 9, big=m.w[0] >= 2)

    def slope(m):
        return m.minimize(cp.norm(m.w) + cp.sum(cp.pos(shortfall(m))) + 100 * m.b)

    with pytest.raises(InfeasibleError, match="constraints 'unit' and 'big' seem"):
        binary(clash)(X, Y).solve()
    with pytest.raises(UnboundedError, match="how far 100b can fall"):
        binary(slope)(X, Y).solve()


def test_an_unnamed_variable_has_one_name_in_a_message():
    def widest(m):
        margin = cp.Variable()
        return m.maximize(margin - cp.norm(m.w), wide=m.f >= margin)

    with pytest.raises(UnboundedError, match=r"how far (\w) can rise.* holds back \1 and b"):
        binary(widest)(X, Y).solve()


@pytest.mark.parametrize("side", [1, -1])
def test_a_one_class_statement_around_the_origin_gets_the_error_of_the_built_in(side):
    @cs.formulation("unlabelled")
    def one_class(m):
        return m.minimize(half_norm(m) + side * m.b + cp.sum(cp.neg(side * m.f)) / (0.2 * m.n))

    centred = X - X.mean(axis=0)
    with pytest.raises(cs.NotSeparableError, match="origin is an average") as caught:
        one_class(centred).solve()
    np.testing.assert_allclose(caught.value.weights @ centred, 0, atol=1e-12)


def test_pairwise_differences_are_not_taken_for_a_slip():
    @cs.formulation("regression")
    def pairwise(m):
        misses = m.f[:, None] - m.f[None, :] - m.t[:, None] + m.t[None, :]
        return m.minimize(half_norm(m) + cp.sum_squares(misses) / (4 * m.n) + cp.square(m.b))

    points, t = sample("regression", 8)
    centred = points - points.mean(axis=0)
    w = np.linalg.solve(centred.T @ centred + np.eye(points.shape[1]), centred.T @ t)
    np.testing.assert_allclose(pairwise(points, t).solve().w, w, atol=1e-8)


def test_the_road_says_what_a_term_is():
    assert problem_of(cases.logistic).solve().road.endswith("logistic is a smooth loss")
    spectral = multiclass(lambda m: m.minimize(cp.norm(m.w, 2) ** 2 + cp.sum_squares(m.f - m.y)))
    assert "the spectral norm" in str(spectral(*sample("multiclass", ROWS)).plan())
    with pytest.raises(cs.InputError, match=r'too large .* spectral norm.*"fro"'):
        spectral(*sample("multiclass", 400), kernel=RBF).solve()


def test_too_many_rows_for_general_cones_are_refused_with_the_term():
    problem = problem_of(cases.robust, 8_000, kernel=RBF)
    for call in (problem.solve, problem.plan, lambda: problem.verify(b=0)):
        with pytest.raises(cs.InputError, match=r"since norm2 is .* limit is 7,000 points"):
            call()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: cs.formulation(hinge), "kind of the formulation is missing"),
        (lambda: cs.formulation("ternary"), "is 'ternary'"),
        (lambda: binary(lambda: None), "must take m first"),
        (lambda: binary(lambda m, kernel=None: None), "every formulation takes already"),
        (lambda: weighted(X, Y, C="large"), "C must be a number"),
        (lambda: weighted(X, Y, kernel=RBF, basis=cs.PolynomialBasis(2)), "a kernel and a basis"),
        (
            lambda: multiclass(cases.softmax)(X, X[:, 0]),
            "targets of a regression and not like class labels",
        ),
        (lambda: problem_of(cases.hinge, class_weight={1: 2}).solve(), "never reads m.weights"),
    ],
)
def test_bad_arguments(make, words):
    with pytest.raises(cs.InputError, match=words):
        make()


# Duals.


@pytest.mark.parametrize(
    ("function", "kernel", "objective"),
    [
        (cases.hinge, RBF, "Σᵢ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)"),
        (cases.ranking, None, "Σᵢ αᵢ − ½‖Σᵢ αᵢx[Iᵢ] − Σᵢ αᵢx[Jᵢ]‖²"),
        (cases.fused, None, "Σᵢ tᵢuᵢ − ½‖(0, v) − (v, 0) − Σᵢ uᵢxᵢ‖² − ¼‖u‖²"),
        (cases.weston_watkins, RBF, "Σᵢⱼ αᵢⱼ − ½ Σⱼ ‖Σᵢ (αᵢⱼ − yᵢⱼ Σₖ αᵢₖ)φ(xᵢ)‖²"),
    ],
)
def test_a_dual_prints_as_in_the_books_at_any_size(function, kernel, objective):
    for rows in (ROWS, 8_000):
        lines = str(problem_of(function, rows, kernel=kernel).dual()).splitlines()
        assert lines[1].split(None, 1) == ["maximise", objective]


def test_a_large_derivation_prints_and_then_gives_its_dual():
    derivation = problem_of(cases.slacks, 501, kernel=RBF).derive()
    assert "w = Σᵢ αᵢyᵢφ(xᵢ)" in str(derivation)
    assert not derivation.dual.parameters()
    assert derivation.multipliers["margin"] is derivation.dual.variables()[0]


def test_a_dual_is_solved_and_checked():
    problem = problem_of(cases.logistic)
    assert problem.dual().solve().objective == pytest.approx(problem.solve().objective)
    alpha = cp.Variable(ROWS, nonneg=True)
    gain = cp.Maximize(cp.sum(alpha) - cp.sum_squares(cp.multiply(Y, alpha) @ X) / 2)
    problem = weighted(X, Y, C=2)
    assert problem.check_dual(cp.Problem(gain, [alpha <= 2, Y @ alpha == 0]))
    assert not problem.check_dual(cp.Problem(gain, [alpha <= 1, Y @ alpha == 0]))


# Pickles.


@pytest.mark.parametrize("made", [weighted, binary(cases.robust), multiclass(cases.softmax)])
def test_a_problem_pickles_by_name_and_its_solution_without_it(made):
    problem = made(X, Y, C=3, kernel=RBF)
    copy = pickle.loads(pickle.dumps(problem))
    assert (type(copy), repr(copy)) == (made, repr(problem))
    solution = copy.solve()
    stored, listing = pickle.dumps(solution), io.StringIO()
    pickletools.dis(stored, listing)
    assert "tests." not in listing.getvalue()
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), solution.predict(X))


def test_a_function_that_has_no_module_travels_whole():
    """As one from a notebook does, on its way to a worker process."""
    local = binary(lambda m, C=1.0: m.minimize(C * hinge(m)))
    copy = pickle.loads(cloudpickle.dumps(local(X, Y, C=2)))
    assert copy.replace(C=3).solve().objective == pytest.approx(3 * local(X, Y).solve().objective)

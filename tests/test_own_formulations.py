"""Formulations that are written outside the package."""

import copy
import pickle

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(90, 3)
TEXT = cs.Notation("Pinball SVM", "optimise", "the objective")


class Pinball(cs.Classifier):
    """A point beyond the margin pays too, at τ times the rate."""

    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        objective = cp.sum_squares(w) / 2 + self.costs @ cp.maximum(xi, -self.tau * xi)
        margin = 1 - xi == cp.multiply(self.y, self.features @ w + b)
        return self.program(TEXT, cp.Minimize(objective), margin=margin)

    def dual(self, factored=None):
        statement, alpha = self.dual_statement(factored), cp.Variable(self.n_samples, name="alpha")
        gain = cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2)
        box = {"floor": alpha >= -self.tau * self.costs, "cap": alpha <= self.costs}
        return self.program(TEXT, gain, statement, **box, balance=self.y @ alpha == 0)

    def form(self, space):
        return self.terms(space, -self.tau * self.costs, self.costs)


def test_a_classifier_whose_alpha_has_both_signs():
    problem = Pinball(X, Y, C=2, tau=0.3, kernel=cs.RBF(0.2), sample_weight=np.arange(90) % 3)
    solution = problem.solve()
    for program in (problem.primal(), problem.dual()):
        assert program.solve().objective == pytest.approx(program.cvxpy.solve("CLARABEL"))
    assert solution.alpha.min() == pytest.approx(-0.3 * 4)
    expansion = problem.kernel(X, solution.support_vectors) @ solution.dual_coef + solution.b
    assert expansion == pytest.approx(solution.decision_values)
    assert problem.verify(solution.alpha).optimal
    assert problem.solve("SMO").objective == pytest.approx(solution.objective)
    assert not cs.cross_validate(problem, C=[0.1, 1, 10], tau=[0, 0.5]).errors


class Mistaken(Pinball):
    def form(self, space):
        return self.terms(space, 0, self.costs)


@pytest.mark.parametrize("rows", [90, 800])
def test_a_form_of_the_users_is_not_read(rows):
    problem = Mistaken(*blobs(rows, 3), C=1, tau=0.3)
    expected = problem.primal().cvxpy.solve("CLARABEL")
    for solve in (problem.solve, problem.primal().solve, problem.dual().solve):
        assert solve().objective == pytest.approx(expected)
    assert not problem.verify(cs.SoftMargin(problem.X, problem.y).solve().alpha).optimal


class WrongDual(Pinball):
    def dual(self, factored=None):
        right = super().dual(factored)
        kept = {name: each for name, each in right.constraints.items() if name != "balance"}
        return self.program(TEXT, right.cvxpy.objective, right.statement, **kept)


@pytest.mark.parametrize("rows", [30, 8000])
def test_a_dual_of_the_users_is_held_against_the_primal(rows):
    points, labels = blobs(rows, 3)
    problem = WrongDual(points + 1, labels, C=1, tau=0.3, kernel=cs.RBF(0.2))
    with pytest.raises(cs.InputError, match="do not state the same problem"):
        problem.solve()
    if rows == 30:
        for dual in (problem.dual(), problem.dual().subject_to(lambda v: v["alpha"] <= 5)):
            with pytest.raises(cs.InputError, match="do not state the same problem"):
                dual.solve()


class Robust(cs.SoftMargin):
    """Each point may move by 0.3."""

    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        shortfall = 1 - cp.multiply(self.y, self.features @ w + b) + 0.3 * cp.norm(w)
        return self.program(
            TEXT, cp.Minimize(cp.sum_squares(w) / 2 + self.costs @ cp.pos(shortfall))
        )


# The objective is ½w² + 2C·max(0, 1 − 0.7w), which is least at w = min(1.4C, 10/7).
ROBUST = Robust([0, 1, 3, 4], [0, 0, 1, 1])


def test_a_subclass_is_solved_as_its_own_primal_says():
    for solution in (ROBUST.solve(), ROBUST.solve("fast"), ROBUST.primal().solve("SCS")):
        assert [solution.objective, *solution.w] == pytest.approx([1.02, 1.4], 1e-12)
    assert ROBUST.primal().solve(raw=True).objective == pytest.approx(1.02)
    assert ROBUST.path(C=(2, 5), points=2).at(3).objective == pytest.approx(50 / 49)
    assert list(pickle.loads(pickle.dumps(ROBUST)).solve().predict([1.9, 2.1])) == [0, 1]


@pytest.mark.parametrize(("rows", "kernel"), [(900, None), (70, cs.RBF(0.2))])
def test_at_any_size_and_with_any_kernel(rows, kernel):
    problem = Robust(*blobs(rows, 3), kernel=kernel)
    solution, plain = problem.solve(), problem.primal()
    assert solution.objective == pytest.approx(plain.cvxpy.solve("CLARABEL"), 1e-7)
    values = problem.features @ plain.variables["w"].value + plain.variables["b"].value
    assert solution.decision_function(problem.X) == pytest.approx(values, abs=1e-3)


def test_a_subclass_is_judged_by_its_own_primal():
    parent = cs.SoftMargin(ROBUST.X, ROBUST.y)
    assert ROBUST.verify(w=[1.4], b=-2.8).optimal
    theirs = ROBUST.verify(w=parent.solve().w, b=parent.solve().b)
    assert (theirs.verdict, theirs.upper) == ("suboptimal", pytest.approx(0.5 + 2 * 0.3))
    assert "suboptimal" in str(theirs)
    assert not ROBUST.check_dual(parent.dual().cvxpy)
    assert ROBUST.dual().solve().objective == pytest.approx(1.02)  # and not its parent's
    assert not ROBUST.verify(parent.solve().alpha).optimal
    with pytest.raises(cs.InputError, match="needs a dual like that of the built-in SVMs"):
        cs.plots.slackness(ROBUST)
    with pytest.raises(cs.InputError, match="not a Robust"):
        cs.equivalences.soft_margin_to_nu(ROBUST)


class Positive(cs.HardMargin):
    def primal(self):
        return super().primal().subject_to(positive=lambda v: v["w"] >= 0)


def test_a_subclass_may_edit_its_parents_primal():
    problem = Positive([[0, 1], [2, 0]], [0, 1])
    assert problem.solve().w == pytest.approx([1, 0], abs=1e-12)
    assert problem.verify(w=[1 - 1e-9, 0], b=-1).optimal
    assert "infeasible" in str(problem.verify(w=[0.8, -0.4], b=-0.6))
    program = problem.primal().plus(lambda v: v["w"][0])
    for each in (program, program.replace(X=[[0, 3], [2, 0]]), copy.deepcopy(program)):
        assert list(each.constraints) == ["margin", "positive"]
        assert each.solve().objective == pytest.approx(1.5)
    with pytest.raises(cs.InputError, match=r"infeasible.*positive"):
        Positive([2, 0], [0, 1]).solve()


def test_leaving_one_out_refits_a_subclass():
    class Rising(cs.LeastSquares):
        def primal(self):
            return super().primal().subject_to(lambda v: v["w"] >= 0)

    t = np.array([3.0, 2, 1, 0])  # so that each fit is the mean of the other three
    search = cs.cross_validate(Rising(np.arange(4), t), ridge=[0], cv="loo", n_jobs=1)
    assert search.best_score == pytest.approx(-np.mean((t - (6 - t) / 3) ** 2))
    with pytest.raises(cs.InputError, match="The dual needs"):
        Rising(np.arange(4), t, ridge=1).dual()


def test_a_search_in_which_some_fits_have_no_weight():
    search = cs.cross_validate(Robust(*blobs(40), kernel=cs.RBF()), gamma=[0.1, 50], cv=2, n_jobs=1)
    assert search.best == {"gamma": 0.1}
    assert not search.errors


def test_any_part_of_the_statement_may_be_overridden():
    class Dearer(cs.SoftMargin):
        costs = property(lambda self: 5 * self.weights)

    assert Dearer(X, Y).solve().objective == pytest.approx(cs.SoftMargin(X, Y, 5).solve().objective)


def test_a_subclass_that_leaves_the_statement_alone_is_its_parent():
    class Named(cs.SoftMargin):
        def describe(self):
            return "mine"

    assert Named(*blobs(600)).solve().solver == "IPM"


def test_the_form_keeps_its_answer_where_b_is_not_unique():
    class Same(cs.SoftMargin):
        def primal(self):
            return super().primal()

    class Raised(cs.SoftMargin):
        def primal(self):
            return super().primal().subject_to(lambda v: v["b"] >= 0.5)

    data = [0, 1, 3], [0, 1, 1]
    assert Same([0, 1], [0, 1], 0.1, kernel=cs.RBF(1)).solve().b_interval[0] < 0
    assert Same(*data, 0.1).solve().certificate.roles is not None
    bounded = Raised([0, 1], [0, 1], 0.1).solve()  # the parent's b is −0.05, and any to 0.9 does
    assert bounded.b >= 0.5
    assert bounded.objective == pytest.approx(0.195)


def test_an_optimum_of_the_form_need_not_be_one_of_the_primal():
    class Centred(cs.SoftMargin):
        def primal(self):
            return super().primal().plus(lambda v: 10 * cp.square(v["b"]))

    class Unsigned(cs.LeastSquares):
        def primal(self):
            return super().primal().subject_to(lambda v: v["w"] >= 0)

    class Second(cs.L1SVM):
        def primal(self):
            return super().primal().subject_to(lambda v: v["w"][1] == 0)

    centred = Centred([-1, 1], [0, 1], 0.05)  # its parent may have any b from −0.9 to 0.9
    assert not hasattr(centred.solve(), "b_interval")
    assert centred.verify(w=[0.1], b=0).optimal
    assert centred.verify(w=[0.1], b=0.8).upper == pytest.approx(0.095 + 6.4)
    assert Unsigned(np.eye(3), [1, 2, 3]).solve().w.min() >= 0
    twins = Second([[-1, -1], [1, 1]], [0, 1], 5)
    assert twins.solve().w == pytest.approx([1, 0])
    assert twins.verify(w=[0, 1], b=0).verdict == "infeasible"


class Bounded(cs.SoftMargin):
    def __init__(self, X, y, most=1e3, **options):
        super().__init__(2 * np.asarray(X), y, **options)
        self.most = most

    def primal(self):
        return super().primal().subject_to(lambda v: v["w"] <= self.most)


def test_a_constructor_keeps_its_own_arguments():
    problem = Bounded([-1, -1, 1, 1], [0, 0, 1, 1], most=0.25)  # ½w² + 4(1 − 2w) at w = ¼
    search = cs.cross_validate(problem, most=[0.25], cv=2, n_jobs=1)
    for same in (problem, problem.replace(C=1), pickle.loads(pickle.dumps(problem))):
        assert same.solve().objective == pytest.approx(2.03125) == search.solution.objective
    assert problem.replace(most=1).solve().w == pytest.approx([0.5])
    with pytest.raises(AttributeError, match="immutable"):
        problem.other = 1


def test_a_constructor_with_its_own_names_for_the_data():
    class Scaled(cs.SoftMargin):
        def __init__(self, points, labels, scale=1.0, **options):
            super().__init__(scale * points, labels, **options)

    expected = cs.SoftMargin(3 * X, Y, 2).solve().objective
    assert Scaled(X, Y).replace(scale=3, C=2).solve().objective == expected


def test_an_argument_that_changes_the_kernel_shares_no_work():
    class Gaussian(cs.SoftMargin):
        def __init__(self, X, y, width=1.0):
            super().__init__(X, y, kernel=cs.RBF(width**-2))

    ours = Gaussian(X, Y).path(width=[0.5, 1, 2]).solutions
    expected = [cs.SoftMargin(X, Y, kernel=cs.RBF(gamma)).solve() for gamma in (4, 1, 0.25)]
    assert [each.objective for each in ours] == pytest.approx([each.objective for each in expected])


@pytest.mark.parametrize(
    "values",
    [lambda p, w, b: p.features @ w - b, lambda p, w, b: (p.X - p.X.mean(axis=0)) @ w + b],
    ids=["minus b", "centred"],
)
def test_a_primal_with_other_decision_values_is_refused(values):
    class Other(cs.SoftMargin):
        def primal(self):
            w, b = cp.Variable(3, name="w"), cp.Variable(1, name="b")
            loss = cp.sum(cp.pos(1 - cp.multiply(self.y, values(self, w, b))))
            return self.program(TEXT, cp.Minimize(cp.sum_squares(w) / 2 + loss))

    with pytest.raises(cs.InputError, match="predictions would be wrong"):
        Other(X + 3, Y).solve()


def test_a_primal_that_is_another_problems_or_is_assigned_later():
    class Late(cs.SoftMargin):
        pass

    words, expected = np.where(Y > 0, "yes", "no"), cs.SquaredHinge(X, Y).solve()
    assert Late(X, words).solve().certificate.optimal
    Late.primal = lambda self: cs.SquaredHinge(self.X, self.y).primal()
    solution = Late(X, words).solve()
    assert solution.objective == pytest.approx(expected.objective)
    assert list(solution.predict(X) == "yes") == list(expected.predict(X) > 0)


@pytest.mark.parametrize("t", [np.full(90, 3.0), X[:, 0] + np.sin(X[:, 1]) + 1e9])
def test_the_form_has_the_digits_that_the_primal_lacks(t):
    class Same(cs.EpsilonSVR):
        def primal(self):
            return super().primal()

    solution, expected = Same(X, t, epsilon=0).solve(), cs.EpsilonSVR(X, t, epsilon=0).solve()
    assert solution.certificate.optimal
    assert solution.objective == pytest.approx(expected.objective)


def test_a_primal_that_gives_no_predictor_is_refused():
    def stating(w_name="w", b_name="b", term=cp.sum_squares):
        class Own(cs.SoftMargin):
            def primal(self):
                w, b = cp.Variable(self.features.shape[1], name=w_name), cp.Variable(name=b_name)
                loss = cp.sum(cp.pos(1 - cp.multiply(self.y, self.features @ w + b)))
                return self.program(TEXT, cp.Minimize(term(w) + loss))

        return Own(X[:20], Y[:20], kernel=cs.RBF(1))

    for problem, message in (
        (stating(w_name="u"), 'name="w"'),
        (stating(b_name="bias"), "no variable 'b'"),
        (
            type("Plain", (cs.SoftMargin,), {"primal": lambda _: ROBUST.primal().cvxpy})(X, Y),
            "Return",
        ),
        (stating(term=cp.norm1), "single entries"),
        (stating(term=lambda w: -cp.norm(w)), "not convex.*−‖w‖"),
    ):
        with pytest.raises(cs.InputError, match=message):
            problem.solve()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 1, "tau": 0.3, "kernal": cs.RBF()}, "Did you mean 'kernel'"),
        ({"C": -1, "tau": 0.3}, "C must be greater than 0"),
        ({"tau": 0.3}, "given a C"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        Pinball(X, Y, **arguments).solve()


class Tagged(cs.SoftMargin):
    """With the everyday names that a user's class may well have for its own ends."""

    __slots__ = ("tag",)

    def __init__(self, X, y, tag="a"):
        super().__init__(X, y)
        self.tag, self.arguments, self.is_weighted, self._model, self._sums = tag, [], 0, 0, 0

    def correlations(self):
        return np.corrcoef(self.X.T)

    def __getstate__(self):
        return vars(self)


def test_a_subclass_keeps_names_of_its_own_and_is_built_anew_in_a_copy():
    expected, problem = cs.SoftMargin(X, Y).solve().objective, Tagged(X, Y, "b")
    for same in (problem, copy.deepcopy(problem), pickle.loads(pickle.dumps(problem))):
        assert same.tag == "b"
        assert same.dual().solve().objective == pytest.approx(expected)


def test_a_subclass_with_its_own_solve_gets_the_warm_starts_of_a_path():
    starts = []

    class Logged(cs.SoftMargin):
        def solve(self, *arguments, **options):
            starts.append(options["warm_start"])
            return super().solve(*arguments, **options)

    path = Logged(X, Y).path(C=[1, 2, 3])
    assert starts == [None, *path.solutions[:2]]

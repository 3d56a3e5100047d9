"""Verifying someone else's answer: bounds, verdicts, consequences and slips."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from sklearn.svm import SVC

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(40, 3)
X = X + 1  # so that b is far from 0
APART = blobs(40, 3, gap=2.5)[0] + 1
PROBLEMS = {
    "linear": cs.SoftMargin(X, Y, 3),
    "RBF": cs.SoftMargin(X[1:], Y[1:], 3, kernel=cs.RBF(0.1)),
    "weighted": cs.SoftMargin(X, Y, 2, kernel=cs.Polynomial(2), sample_weight=np.arange(40) % 3),
    "hard": cs.HardMargin(APART, Y),
    "squared": cs.SquaredHinge(X, Y, 3),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS.keys())
each_soft = pytest.mark.parametrize("name", ["linear", "RBF", "weighted"])


def kinds(verification):
    return [slip.kind for slip in verification.slips]


@each_problem
@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize("parts", ["alpha", "alpha b", "w", "w b", "alpha w b", "b"])
def test_any_part_of_a_right_answer_is_optimal(problem, parts, rigorous):
    solution = problem.solve()
    answer = {name: getattr(solution, name) for name in parts.split()}
    if solution.w is None and "w" in answer:
        program = problem.primal()
        program.solve()
        answer["w"] = program.variables["w"].value
    result = problem.verify(**answer, rigorous=rigorous)
    assert isinstance(result, cs.Certificate)
    assert (result.verdict, result.slips, result.rigorous) == ("optimal", (), rigorous)
    assert [result.lower, result.upper] == pytest.approx([solution.objective] * 2, rel=1e-10)
    assert result.b == pytest.approx(solution.b)
    assert result.decision_values == pytest.approx(solution.decision_values)
    assert result.decision_distance < 1e-3


@each_problem
@pytest.mark.parametrize("rigorous", [False, True])
@pytest.mark.parametrize("size", [0, 1e-300, -1, 1e8, 1e200, -1e308])
def test_bounds_hold_for_absurd_candidates(problem, size, rigorous):
    solution = problem.solve()
    noise = np.random.default_rng(0).random
    alpha = size * noise(problem.n_samples)
    w = None if solution.w is None else size * noise(len(solution.w))
    for answer in ({"alpha": alpha}, {"alpha": alpha, "b": size, "w": w}, {"w": w, "b": size}):
        result = problem.verify(**answer, rigorous=rigorous)
        assert result.lower <= solution.certificate.upper
        assert result.upper >= solution.certificate.lower
        assert not result.optimal
        assert "nan" not in str(result)


def test_the_gap_is_split_by_sample():
    # f(x) = x/4: the inner points have slack 3/4 with α = 1/8 where C = 1 is due.
    problem = cs.SoftMargin([-5, -1, 1, 6], [0, 0, 1, 1], 1)
    result = problem.verify(alpha=[0, 1 / 8, 1 / 8, 0], b=0)
    assert result.sample_gaps == pytest.approx([0, 21 / 32, 21 / 32, 0])
    assert result.upper - result.lower == pytest.approx(21 / 16)
    assert result.worst_rows.tolist() == [1, 2]
    assert result.verdict == "suboptimal"
    assert "1 (gap 0.66), 2 (gap 0.66)" in str(result)

    apart = problem.verify(alpha=[0, 1 / 2, 1 / 2, 0], w=[3], b=0)
    assert apart.weight_gap == pytest.approx(2)  # ½(3 − 1)²
    assert apart.weight_gap + apart.sample_gaps.sum() == pytest.approx(apart.upper - apart.lower)


def test_residuals_name_the_broken_condition():
    problem = cs.SoftMargin([-1, 1], [0, 1], 1)
    assert problem.verify([2, 2]).residuals["box"] == pytest.approx(0.5)
    assert problem.verify([0.5, 0.25]).residuals["balance"] == pytest.approx(0.5)
    assert problem.verify([0.5, 0.5], 0, [1.5]).residuals["stationarity"] == pytest.approx(0.5)
    assert problem.verify([0.5, 0.5], 0.1).residuals["complementarity"] == pytest.approx(0.1)
    assert problem.verify([2, 2]).verdict == "infeasible"
    hard = cs.HardMargin([-1, 1], [0, 1])
    assert hard.verify(w=[0.9], b=0).residuals["margin"] == pytest.approx(0.1)
    assert hard.verify(w=[0.9], b=0).verdict == "infeasible"
    assert hard.verify(alpha=[0.1, 0.1]).verdict == "suboptimal"


def test_a_given_predictor_pays_for_the_margins_that_it_misses():
    problem = cs.SoftMargin([-1, 1], [0, 1], 1e10)
    result = problem.verify(w=[1 - 1e-9], b=0)
    assert result.upper == pytest.approx(20.5, rel=1e-4)
    assert result.verdict == "suboptimal"
    far = cs.SoftMargin([0, 1000, 2000, 1e7], [0, 1, 1, 1], 1e6)
    assert not far.verify(w=[0.002 * (1 - 1e-9)], b=-(1 - 1e-9)).optimal


def test_distances_are_from_the_alpha_as_given():
    problem = cs.SoftMargin([[3, 3], [4, 3], [1, 1]], [1, 1, -1], 10)
    assert problem.verify([0.25, -5, 0.25]).w_distance >= 25  # 5·‖(4, 3)‖


@each_problem
def test_signed_coefficients(problem):
    solution = problem.solve()
    signed = problem.y * solution.alpha
    assert kinds(problem.verify(signed, solution.b)) == ["signed alpha"]
    assert kinds(problem.verify(-signed, -solution.b)) == ["signed alpha", "sign of b"]
    assert kinds(problem.verify(-solution.alpha)) == ["negated alpha"]
    assert "y·α" in str(problem.verify(signed))


@each_problem
def test_flipped_signs(problem):
    solution = problem.solve()
    assert kinds(problem.verify(solution.alpha, -solution.b)) == ["sign of b"]
    assert kinds(problem.verify(solution.alpha, solution.b + 0.1)) == ["wrong b"]
    if solution.w is not None:
        flipped = problem.replace(y=-problem.y).solve()
        assert kinds(problem.verify(w=flipped.w, b=flipped.b)) == ["flipped labels"]
        assert kinds(problem.verify(flipped.alpha, flipped.b, flipped.w)) == ["flipped labels"]
        assert kinds(problem.verify(w=solution.w, b=-solution.b)) == ["sign of b"]
        assert kinds(problem.verify(solution.alpha, solution.b, solution.w * 1.1)) == ["wrong w"]


@each_problem
def test_the_equality_constraint_left_out(problem):
    other = problem.replace(intercept=False).solve()
    assert kinds(problem.verify(other.alpha)) == ["no equality constraint"]
    if other.w is not None:
        assert kinds(problem.verify(w=other.w, b=0)) == ["no equality constraint"]


@pytest.mark.parametrize("name", ["linear", "RBF", "squared"])
@pytest.mark.parametrize("text", ["2·C", "C/2", "n·C", "C/n"])
def test_a_factor_in_c(name, text):
    problem = PROBLEMS[name]
    n = problem.n_samples
    factor = {"2·C": 2, "C/2": 1 / 2, "n·C": n, "C/n": 1 / n}[text]
    other = problem.replace(C=problem.C * factor).solve()
    answers = [{"alpha": other.alpha}, {"alpha": other.alpha, "b": other.b}]
    for answer in answers + [{"w": other.w, "b": other.b}] * (other.w is not None):
        (slip,) = problem.verify(**answer).slips
        assert slip.kind == "factor in C"
        assert f"with {text} in place of C" in slip.message


def test_other_factors():
    problem = PROBLEMS["linear"]
    without_half = problem.replace(C=6).solve().alpha / 2  # maximises Σα − αᵀQα
    assert "2·C in place of C" in str(problem.verify(without_half))
    assert "2.5 times" in problem.verify(problem.replace(C=7.5).solve().alpha).slips[0].message
    hard = PROBLEMS["hard"]
    assert "this is α/2" in str(hard.verify(hard.solve().alpha / 2))


@each_soft
def test_stopping_early(name):
    problem = PROBLEMS[name]
    early = problem.dual().solve("CLARABEL", raw=True, max_iter=5)
    assert kinds(problem.verify(early.alpha)) == ["stopped early"]
    assert kinds(problem.verify(problem.y * early.alpha)) == ["signed alpha", "stopped early"]


@each_problem
def test_a_slip_is_not_named_unless_its_mend_closes_the_gap(problem):
    alpha = np.random.default_rng(1).uniform(0, 6, problem.n_samples)
    for candidate in (alpha, problem.y * alpha):
        result = problem.verify(candidate, 1.0)
        assert result.slips == ()
        assert "No known slip explains this answer." in str(result)


def test_no_answer_is_optimal_where_there_is_no_hard_margin():
    problem = cs.HardMargin(X, Y)
    result = problem.verify(w=[1, 1, 1], b=0)
    assert (result.verdict, result.upper) == ("infeasible", np.inf)
    assert "No hard margin exists" in result.notes[0]
    assert not problem.verify(np.ones(40)).optimal


def test_a_kernel_problem_past_the_gram_limit_is_verified_in_blocks():
    small = cs.SoftMargin(APART, Y, 100, kernel=cs.RBF(0.01))
    solution = small.solve()
    copies = np.resize(np.flatnonzero(solution.alpha == 0), 8000)
    large = small.replace(X=np.vstack([APART, APART[copies]]), y=np.append(Y, Y[copies]))
    alpha = np.pad(solution.alpha, (0, 8000))
    assert large.verify(alpha, solution.b).optimal
    assert kinds(large.verify(alpha, solution.b + 0.1)) == ["wrong b"]


def test_shapes_and_fractions_are_accepted():
    problem = cs.SoftMargin([0, 11, 10], [-1, -1, 1], 100, class_weight={-1: 0.5})
    alpha = [Fraction(251, 50), 50, Fraction(2751, 50)]
    assert problem.verify([alpha], [-1], [[Fraction(1, 5)]]).optimal
    assert problem.verify(np.array(alpha, dtype=float)[:, None], np.float32(-1)).optimal
    assert problem.verify(alpha, -1, rigorous=True).relative_gap < 1e-30


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({}, "nothing to verify"),
        ({"alpha": [1, 2]}, "alpha has 2 value.*needs 40.*audit"),
        ({"alpha": np.full(40, np.nan)}, "alpha has NaN at row 0"),
        ({"w": [1, 2]}, "w has 2 value.*needs 3"),
        ({"b": [1, 2]}, "b has 2 value"),
        ({"b": 0, "tol": 2}, "below 1"),
    ],
)
def test_bad_candidates(answer, message):
    with pytest.raises(cs.InputError, match=message):
        PROBLEMS["linear"].verify(**answer)


def test_b_needs_an_intercept():
    with pytest.raises(cs.InputError, match="intercept=False"):
        cs.SoftMargin(X, Y, intercept=False).verify(w=[1, 1, 1], b=1)


def test_a_verification_pickles_with_its_diagnosis():
    problem = PROBLEMS["RBF"]
    result = pickle.loads(pickle.dumps(problem.verify(problem.y * problem.solve().alpha)))
    assert result.summary()["slips"][0]["kind"] == "signed alpha"


@pytest.mark.parametrize("rigorous", [False, True])
def test_least_squares(rigorous):
    # The best line through these points is t = 2x + 1/3, with a sum of squares of 2/3.
    problem = cs.LeastSquares([0, 1, 2], [0, 3, 4])
    assert problem.verify(w=[2], b=1 / 3, rigorous=rigorous).optimal
    assert problem.verify(w=[2], rigorous=rigorous).b == pytest.approx(1 / 3)
    off = problem.verify(w=[3], b=-2 / 3, rigorous=rigorous)
    assert [off.lower, off.upper] == pytest.approx([2 / 3, 8 / 3])
    assert off.sample_gaps == pytest.approx([1, 0, 1])
    assert (off.verdict, off.w_distance) == ("suboptimal", pytest.approx(1))
    assert 1 <= off.decision_distance < 2
    assert kinds(problem.verify(w=[2], b=-1 / 3)) == ["sign of b"]
    assert kinds(problem.verify(w=[11 / 5], b=0)) == ["no intercept"]
    halved = problem.replace(ridge=1).solve()
    assert kinds(problem.replace(ridge=2).verify(w=halved.w, b=halved.b)) == ["factor in ridge"]
    with pytest.raises(cs.InputError, match="no alpha"):
        problem.verify([1, 2, 3])


@pytest.mark.parametrize("C", [1e-3, 1e-2, 0.1, 1, 100, 1e4])
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize("rows", [X, APART], ids=["mixed", "apart"])
def test_a_loose_solver_is_accused_of_nothing_else(C, tol, rows):
    for kernel in ("linear", "rbf"):
        model = SVC(C=C, kernel=kernel, tol=tol).fit(rows[1:], Y[1:])
        assert kinds(cs.audit(model, rows[1:], Y[1:], tol=1e-9)) in ([], ["stopped early"])
        if abs(model.intercept_[0]) > 0.1 and C < 1e4:
            model.intercept_ *= -1
            assert kinds(cs.audit(model, rows[1:], Y[1:]))[0] == "sign of b"


def test_rounding_is_told_from_a_slip():
    pair = cs.HardMargin([0, 3], [0, 1])
    assert kinds(pair.verify([0.222, 0.222], -1)) == ["rounded"]
    assert kinds(pair.verify([0.222, 0.222], 1)) == ["rounded", "sign of b"]
    assert kinds(pair.verify(w=[0.667], b=-1)) == ["rounded"]
    problem = PROBLEMS["RBF"]
    solution = problem.solve()
    assert kinds(problem.verify(solution.alpha.round(4), round(solution.b, 4))) == ["rounded"]


def test_further_slips():
    soft, radial, hard = (PROBLEMS[name] for name in ("linear", "RBF", "hard"))
    both = soft.replace(C=6, intercept=False).solve().alpha
    assert kinds(soft.verify(both)) == ["no equality constraint", "factor in C"]
    assert kinds(radial.verify(radial.replace(C=np.inf).solve().alpha)) == ["no cap"]
    wider = radial.replace(kernel=cs.RBF(0.05)).solve()
    assert kinds(radial.verify(wider.alpha, wider.b)) == ["factor in gamma"]

    solution = hard.solve()
    unit = hard.verify(w=solution.w * solution.margin, b=solution.b * solution.margin)
    assert kinds(unit) == ["scaled"]
    assert kinds(hard.verify(w=-solution.w, b=solution.b)) == ["sign of w"]

    solution = soft.solve()
    average = np.mean((Y - X @ solution.w)[solution.support])
    assert (
        "average over all support vectors" in soft.verify(solution.alpha, average).slips[0].message
    )


def test_a_loose_tolerance_invents_no_factor():
    problem = cs.SoftMargin(range(5), [0, 0, 0, 1, 1], C=0.01)
    result = problem.verify([0.01, 0, 0.01, 0.01, 0.01], -0.5, tol=1e-2)  # row 0 in place of row 1
    assert [slip.kind for slip in result.slips] == ["wrong b", "stopped early"]

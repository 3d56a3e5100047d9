"""What each picture draws, read back from its axes and held against known answers."""

import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial import ConvexHull

import convexsvm as cs
from convexsvm import plots
from tests.support import FAMILY, blobs, build, heights

X, Y = blobs(30, 2, gap=1.0)
APART = X + np.outer(Y, [2, 2])
DOSE, CURED = [1, 2, 3], ["no", "yes", "no"]


@pytest.fixture
def ax():
    return Figure((4, 3), 40).add_subplot()


def drawn(ax, name):
    """The points of each artist whose name starts so."""
    found = [each for each in ax.get_children() if (each.get_gid() or "").startswith(name)]
    for method in ("get_xydata", "get_xy", "get_offsets"):
        if found and hasattr(found[0], method):
            return [np.asarray(getattr(each, method)()) for each in found]
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="raw")


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation_shows_every_row(ax, name, width):
    points, y = blobs(30, width, gap=1.2)
    solution = pickle.loads(pickle.dumps(build(name, points + 3, y).solve()))
    assert solution.plot(ax=ax) is ax
    marks = [each for start in ("y =", "data", "inlier", "outlier") for each in drawn(ax, start)]
    assert sum(map(len, marks)) == 30


def test_new_axes_are_made_and_not_shown(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", pytest.fail)
    ax = cs.SoftMargin(X, Y).solve().plot()
    render(ax)
    assert plt.get_fignums() == [ax.figure.number]
    plt.close("all")


def test_a_threshold_and_its_margins(ax):
    cs.HardMargin([14, 20, 30, 36], [0, 0, 1, 1]).solve().plot(ax=ax)
    assert [line[0, 0] for line in drawn(ax, "threshold")] == pytest.approx([25])
    assert [line[0, 0] for line in drawn(ax, "margin")] == pytest.approx([20, 30])
    assert drawn(ax, "support vector on")[0].tolist() == [[20, 0], [30, 0]]


@pytest.mark.parametrize(
    "solve",
    [
        lambda problem: problem.solve(),
        lambda problem: problem.solve_exact(),
        lambda problem: problem.replace(X=sparse.csr_array(problem.X)).solve(),
        lambda problem: problem.primal().subject_to(lambda v: v["w"] >= 0).solve(),
    ],
)
def test_roles_and_slacks_in_the_plane(ax, solve):
    problem = cs.SoftMargin(X.round(2), Y)
    solve(problem).plot(ax=ax)
    solution = problem.solve()
    for role, name in (
        ("on margin", "support vector on"),
        ("inside", "support vector inside"),
        ("misclassified", "misclassified"),
    ):
        assert drawn(ax, name)[0].tolist() == problem.X[solution.roles == role].tolist()
    segments = np.concatenate(drawn(ax, "slack")).reshape(-1, 3, 2)
    lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
    slack = solution.slack[solution.slack > 0]
    assert np.sort(lengths) == pytest.approx(np.sort(slack) * solution.margin)


def test_a_curved_boundary_is_where_f_is_zero(ax):
    solution = cs.SoftMargin(X, Y, kernel=cs.RBF(0.5)).solve()
    (contour,) = [
        each for each in solution.plot(ax=ax).collections if each.get_gid() == "boundary, f = 0"
    ]
    assert solution.decision_function(contour.allsegs[0][0]) == pytest.approx(0, abs=1e-3)


def test_a_large_solution_keeps_no_copy_of_wide_data_and_draws_a_sample(ax):
    solution = cs.SoftMargin(*blobs(4_000, 60, gap=0.5)).solve()
    assert len(pickle.dumps(solution)) < 4_000 * 60 * 8 / 2
    assert sum(map(len, drawn(solution.plot(ax=ax), "y ="))) == 3_000
    assert "3,000 drawn" in ax.get_title().replace("\n", " ")


def test_weighted_basis_functions_add_up_to_the_fit(ax):
    fit = cs.LeastSquares(*heights(25), basis=cs.GaussianBasis.evenly_spaced(5, 30, 4)).solve()
    (curve,), terms = drawn(fit.plot(ax=ax), "f(x)"), drawn(ax, "b + w")
    assert curve[:, 1] == pytest.approx(fit.predict(curve[:, 0]))
    assert curve[:, 1] == pytest.approx(fit.b + sum(term[:, 1] - fit.b for term in terms))


def test_a_tube(ax):
    fit = cs.NuSVR(*heights(25), C=100, kernel=cs.RBF()).solve()
    low, high = drawn(fit.plot(ax=ax), "tube")
    assert high[:, 1] - low[:, 1] == pytest.approx(2 * fit.epsilon)


def test_the_lift(ax):
    plots.lift(cs.HardMargin(DOSE, CURED, kernel=cs.Polynomial(2, coef0=0.5)), ax=ax)
    assert drawn(ax, "support vector")[0].tolist() == [[1, 1], [2, 4], [3, 9]]
    (line,) = [each for each in ax.lines if each.get_gid() == "boundary, f = 0"]
    for x, square in (line.get_xy1(), line.get_xy2()):
        assert 8 * x - 2 * square - 7 == pytest.approx(0, abs=1e-9)


def test_hulls_and_their_nearest_points(ax):
    problem = cs.HardMargin(APART, Y)
    plots.hulls(problem, ax=ax)
    for polygon, sign in zip(drawn(ax, "convex hull"), (-1, 1), strict=True):
        assert ConvexHull(polygon).volume == pytest.approx(ConvexHull(APART[sign == Y]).volume)
    assert drawn(ax, "nearest")[0] == pytest.approx(cs.NearestHulls(APART, Y).solve().points)


def test_a_reduced_hull_is_that_of_the_midpoints_of_pairs(ax):
    cs.NearestHulls(APART, Y, 0.5).solve().plot(ax=ax)
    own = APART[Y < 0]
    middles = [(a + b) / 2 for k, a in enumerate(own) for b in own[:k]]
    area = ConvexHull(drawn(ax, "reduced hull")[0]).volume
    assert area == pytest.approx(ConvexHull(middles).volume, rel=1e-3)


def test_hulls_that_meet(ax):
    plots.hulls(cs.HardMargin([[0, 0], [2, 2], [0, 2], [2, 0]], [0, 0, 1, 1]), ax=ax)
    assert drawn(ax, "a point in both")[0] == pytest.approx(np.ones((1, 2)))


@pytest.mark.parametrize("name", ["SoftMargin", "SquaredHinge", "LSSVM", "NuSVM", "NearestHulls"])
def test_an_optimal_alpha_has_no_violators(ax, name):
    problem = build(name, X, Y, sample_weight=np.arange(30) % 3)
    plots.slackness(problem, problem.solve().alpha, ax=ax)
    assert not drawn(ax, "violators")


def test_the_one_violator_is_marked(ax):
    problem = cs.HardMargin([-1, 1, 0.5, 4], [0, 1, 1, 1])
    plots.slackness(problem, [0.5, 0.5, 0, 0], b=0, ax=ax)  # as if row 2 were not there
    assert drawn(ax, "violators")[0].tolist() == [[0.5, 0]]
    assert [text.get_text() for text in ax.texts] == ["row 2"]


def test_basis_functions_and_the_taylor_error(ax):
    plots.basis(cs.PolynomialBasis(3), 0, 2, ax=ax)
    assert legend(ax) == ["x", "x²", "x³"]
    assert drawn(ax, "x³")[0][-1].tolist() == [2, 8]
    errors = drawn(plots.taylor_error(cs.RBF(0.5), 1, 1, order=2, ax=ax), "largest")[0]
    assert errors[:, 1] == pytest.approx(1 - np.array([1, 2, 2.5]) / np.e)


def test_paths(ax):
    cs.SoftMargin([-1, 1], [-1, 1]).path(C=(0.1, 10)).plot(ax=ax)
    C, share = ax.collections[0].get_segments()[0].T
    assert share == pytest.approx(np.minimum(1, 0.5 / C))
    frame = pd.DataFrame({"up": [-1, 1, 0, 0], "down": [0, 0, 1, -1]})
    cs.Lasso(frame, [-3, 3, -1, 1]).path(penalty=[1, 4, 8]).plot(ax=ax)
    assert drawn(ax, "down")[0][:, 1] == pytest.approx([-0.75, 0, 0])


def test_cross_validation(ax):
    problem = cs.SoftMargin(X, Y, kernel=cs.RBF())
    search = cs.cross_validate(problem, C=[10, 0.1, 1], gamma=[30, 0.1], cv=3)
    expected = search.frame.pivot(index="gamma", columns="C", values="mean_score")
    assert search.plot(ax=ax).images[0].get_array().tolist() == expected.to_numpy().tolist()
    column, row = drawn(ax, "best")[0] + 0.5
    assert {"C": expected.columns[int(column)], "gamma": expected.index[int(row)]} == search.best
    search = cs.cross_validate(cs.LeastSquares(*heights(25)), ridge=[1, 100], cv="loo")
    assert drawn(search.plot(ax=ax), "mean")[0][:, 1] == pytest.approx(-search.means)


@pytest.mark.parametrize("width", [2, 3])
def test_users_words_stay_text(ax, width):
    frame = pd.DataFrame(blobs(30, width)[0], columns=["$a_{$", "b", "c"][:width])
    cs.SoftMargin(frame, np.where(Y > 0, "_$x^$", "$\\no$")).solve().plot(ax=ax)
    render(ax)
    assert legend(ax)[:2] == ["$\\no$ (y = −1)", "_$x^$ (y = +1)"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.solution(X), "a problem or its solution"),
        (lambda: plots.lift(cs.SoftMargin(DOSE, CURED, kernel=cs.Polynomial(3))), "has 3 feature"),
        (lambda: plots.lift(cs.SoftMargin(X, Y)), "on one feature"),
        (lambda: plots.hulls(cs.SoftMargin(X, Y, kernel=cs.RBF())), "linear classifier"),
        (lambda: plots.hulls(cs.LSSVM(X, Y)), "no distance between hulls"),
        (lambda: plots.slackness(cs.EpsilonSVR(X, Y)), "a classifier's problem"),
        (lambda: plots.taylor_error(cs.Linear(), X), "an RBF kernel"),
        (lambda: cs.SoftMargin(X, Y, kernel=cs.RBF()).path(C=(1, 2)).plot("w"), "have no w"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises(cs.InputError, match=message):
        draw()
    assert not plt.get_fignums()


def test_another_problems_solution_is_judged_anew(ax):
    plots.slackness(cs.SoftMargin(X, Y), cs.SoftMargin(X, Y, kernel=cs.RBF(1)).solve(), ax=ax)
    assert "suboptimal" in ax.get_title()
    assert drawn(ax, "violators")


def test_the_path_of_w_on_timestamps(ax):
    path = cs.SoftMargin(X + np.array([1.7e12, 0]), Y).path(C=(0.01, 1e4))
    assert drawn(path.plot("w", ax=ax), "x1")[0][-1, 1] == pytest.approx(path.at(1e4).w[0])


def test_candidates_that_print_alike_stay_apart(ax):
    bases = [cs.GaussianBasis([5, 10], 5), cs.GaussianBasis([20, 25], 5)]
    search = cs.cross_validate(cs.LeastSquares(*heights(25)), basis=bases, ridge=[1, 2, 3])
    assert search.plot(ax=ax).images[0].get_array().shape == (2, 3)


def test_the_axes_may_be_in_a_subfigure():
    ax = Figure(layout="constrained").subfigures(1, 2)[0].add_subplot()
    assert plots.solution(cs.SoftMargin(*blobs(12)), ax=ax).get_legend() is not None

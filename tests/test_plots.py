"""What each picture draws, read back from its axes and held against known answers."""

import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial import ConvexHull

import convexsvm as cs
from convexsvm import plots
from tests.support import FAMILY, blobs, build, heights

X, Y = blobs(30, 2, gap=1.0)
APART = X + np.outer(Y, [2, 2])
DOSE, CURED = [1, 2, 3], ["no", "yes", "no"]
FOUR = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])  # x₁ − x₂ = 1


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
        (lambda: plots.verification(FOUR), "result of problem.verify"),
        (lambda: plots.solution(FOUR, labels="rows"), "one of 'row', 'alpha'"),
        (lambda: plots.solution(FOUR, labels=["a"]), "1 texts, but there are 4 rows"),
        (lambda: plots.solution(FOUR, labels={4: "a"}), "rows are 0 to 3"),
        (lambda: plots.solution(FOUR, legend="no"), "True or False"),
        (lambda: FOUR.verify(w=[1, 1], b=0).plot(labels="alpha"), "no α"),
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


def curve(ax, name):
    """The points of the one contour of this name."""
    (found,) = [each for each in ax.collections if each.get_gid() == name]
    return np.concatenate(found.allsegs[0])


def texts(ax):
    return {tuple(text.xy): text.get_text() for text in ax.texts}


def test_a_dark_style_with_large_letters():
    with plt.style.context(["dark_background", {"font.size": 18}]):
        ax = FOUR.solve().plot(ax=Figure((9, 6), layout="constrained").add_subplot(), labels="row")
    (boundary,) = [each for each in ax.collections if each.get_gid() == "boundary, f = 0"]
    assert to_hex(boundary.get_edgecolor()[0]) == "#ffffff"
    assert ax.title.get_fontsize() == pytest.approx(18 * 1.2)
    assert {text.get_fontsize() for text in ax.get_legend().get_texts()} == {18}
    assert ax.texts[0].get_fontsize() == pytest.approx(15, abs=0.01)


def test_a_grey_style_has_no_colour():
    with plt.style.context("grayscale"):
        figure = Figure((4, 3), 40)
        FOUR.verify(w=[1, 0], b=-1).plot(ax=figure.add_subplot())
        figure.savefig(pixels := io.BytesIO(), format="raw")
    assert not np.ptp(np.frombuffer(pixels.getvalue(), np.uint8).reshape(-1, 4)[:, :3], 1).any()


@pytest.mark.parametrize("size", [10, 18])
@pytest.mark.parametrize("tighten", [False, True])
def test_a_legend_leaves_most_of_a_small_panel_free(size, tighten):
    with plt.rc_context({"font.size": size}):
        figure = Figure((9, 6), 60)
        ax = cs.SoftMargin(X, Y).solve().plot(ax=figure.add_subplot(2, 3, 1))
        if tighten:
            figure.tight_layout()
        render(ax)
    assert np.prod(ax.get_legend().get_window_extent().size) < np.prod(ax.bbox.size) / 2


def test_limits_and_a_title_that_were_set_are_kept_and_filled(ax):
    ax.set(xlim=(-10, 10), ylim=(12, -12), title="Mine")
    FOUR.solve().plot(ax=ax, legend=False)
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_title()) == ((-10, 10), (12, -12), "Mine")
    assert np.ptp(curve(ax, "boundary, f = 0")[:, 0]) == pytest.approx(20)
    assert ax.get_legend() is None


def test_shared_axes_show_the_rows_of_both_panels():
    left, right = Figure().subplots(1, 2, sharex=True)
    plots.solution(cs.HardMargin([0, 1], [0, 1]), ax=left)
    plots.solution(cs.HardMargin([10, 11], [0, 1]), ax=right)
    assert left.get_xlim() == pytest.approx((-0.08, 11.08))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("row", {(0, 0): "0", (2, 2): "1", (2, 0): "2", (3, 0): "3"}),
        ("alpha", {(0, 0): "α = 1/2", (2, 2): "α = 1/2", (2, 0): "α = 1"}),
        (["$a^$", None, "", "_d"], {(0, 0): "$a^$", (3, 0): "_d"}),
        ({1: "B"}, {(2, 2): "B"}),
    ],
)
def test_labels(ax, labels, expected):
    render(FOUR.solve_exact().plot(ax=ax, labels=labels))
    assert texts(ax) == expected


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_the_regions_of_a_classifier_of_several_svms(ax, scheme):
    frame, y = pd.DataFrame(X, columns=["u", "v"]), np.digitize(X[:, 0] - X[:, 1], [-0.6, 0.6])
    model = cs.estimators.SVMClassifier(kernel="linear", multiclass=scheme).fit(frame, y)
    regions = {each.get_gid(): each for each in model.plot(ax=ax, labels="row").collections}
    for label in np.unique(predicted := model.predict(frame)):
        inside = regions[f"region of {label}"].get_paths()[0].contains_points(X)
        assert inside.tolist() == (predicted == label).tolist()
    assert texts(ax) == {tuple(point): str(row) for row, point in enumerate(X)}
    assert drawn(ax, "support vector")[0].tolist() == X[np.sort(model.support_)].tolist()
    assert ax.get_xlabel() == "u"


def test_an_answer_beside_the_optimum(ax):
    FOUR.verify(w=[0.5, -0.5], b=-0.25).plot(ax=ax)
    assert curve(ax, "answer") @ [1, -1] == pytest.approx(0.5)
    assert curve(ax, "optimum") @ [1, -1] == pytest.approx(1)
    assert drawn(ax, "rows that fail")[0].tolist() == [[0, 0], [2, 2], [2, 0]]


def test_a_boundary_near_the_data_is_brought_into_view(ax):
    assert curve(FOUR.verify(w=[2, -2], b=7).plot(ax=ax), "answer") @ [1, -1] == pytest.approx(-3.5)


@pytest.mark.parametrize(("w", "words"), [([0, 0], "no boundary"), ([1, 1], "out of view")])
def test_the_title_says_why_an_answer_has_no_line(w, words):
    ax = FOUR.verify(w=w, b=700).plot(ax=Figure((9, 6)).add_subplot())
    assert words in ax.get_title().replace("\n", " ")
    assert not drawn(ax, "answer")


@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation_draws_a_right_answer_on_the_optimum(ax, name):
    points, y = blobs(30, 1, gap=1.2)
    problem = build(name, points + 3, y)
    problem.verify(**problem.solve().unrounded).plot(ax=ax, legend=False)
    assert drawn(ax, "answer")[0] == pytest.approx(drawn(ax, "optimum")[0], rel=1e-6, abs=1e-6)
    assert not drawn(ax, "rows that fail")

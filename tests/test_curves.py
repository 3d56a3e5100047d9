"""Convergence curves. A comparison starts a process, so the tests share one."""

import itertools
import time

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import sparse

import convexsvm as cs
from convexsvm.model import solving
from convexsvm.solvers.options import Options
from convexsvm.solvers.progress import Listener, Sampler
from tests.support import blobs

X, Y = blobs(30, 3)
RADIAL = cs.SoftMargin(X, Y, 5, kernel=cs.RBF(0.5))
PAIR = cs.HardMargin([-1, 1], [-1, 1])  # α = (½, ½), w = 1, b = 0, and the optimum is ½


def from_above(problem, steps=200):
    """w = 1 + 1/k has the objective w²/2, and so the relative gap 1 − 1/w². It reuses one array."""
    w = np.zeros(1)
    for k in range(1, steps + 1):
        w[0] = 1 + 1 / k
        yield {"w": w, "b": 0.0}
    w[0] = 77
    return "converged"


def endless(problem):
    for k in itertools.count(1):
        yield {"w": [1 + 1 / k], "b": 0.0}


def breaks(problem):
    yield from itertools.islice(endless(problem), 3)
    raise RuntimeError("diverged")


def solvers():
    return {
        "finite": from_above,
        "short": (from_above, {"steps": 3}),
        "endless": endless,
        "breaks": breaks,
        "silent": lambda problem: {"w": [2.0], "b": 0.0},
    }


def projection():
    """The point of x ≥ 1 nearest to 0 is (1, 1), where the objective is 2."""
    x = cp.Variable(2, name="x")
    return cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1])


def shrinking(problem):
    (x,) = problem.variables()
    for k in range(1, 4):
        x.value = np.full(2, 1 + 1 / k)
        yield


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("curves") / "rows.csv"


def own(file, **options):
    return cs.compare({"pair": PAIR}, solvers(), repeats=1, time_limit=0.3, output=file, **options)


@pytest.fixture(scope="module")
def generators(file):
    return own(file, curves=True)


@pytest.fixture(scope="module")
def named():
    problems = {"radial": RADIAL, "plain": projection()}
    chosen = ["CLARABEL", ("OSQP", {"max_iter": 6}), "libsvm", "SMO", shrinking]
    return cs.compare(problems, chosen, "primal", repeats=1, curves=True)


def curve(result, solver, problem=None):
    curves = result.curves
    return curves[(curves["solver"] == solver) & ((curves["problem"] == problem) | (not problem))]


def test_a_generator_is_sampled_geometrically_up_to_its_last_iterate(generators):
    assert list(generators.curves)[:5] == [
        "problem",
        "solver",
        "iteration",
        "seconds",
        "relative_gap",
    ]
    found = curve(generators, "finite")
    k = found["iteration"].to_numpy()
    assert k[:12].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18]
    assert (k[-1], len(k)) == (200, 24)
    np.testing.assert_allclose(found["relative_gap"], 1 - 1 / (1 + 1 / k) ** 2)
    assert found["seconds"].is_monotonic_increasing
    assert curve(generators, "short")["iteration"].tolist() == [1, 2, 3]


def test_what_each_kind_of_function_claims(generators):
    frame = generators.frame.set_index("solver")
    assert frame["claimed"].tolist() == ["optimal", "optimal", "time limit", "error", "no claim"]
    assert frame["false_claim"].tolist() == [True, True, False, False, False]
    k = frame.loc["endless", "iterations"]
    assert frame.loc["endless", "relative_gap"] == pytest.approx(1 - 1 / (1 + 1 / k) ** 2)
    assert curve(generators, "endless")["iteration"].max() > 1
    assert curve(generators, "breaks")["iteration"].tolist() == [1, 2, 3]
    assert curve(generators, "silent")["relative_gap"].tolist() == pytest.approx([0.75])


def test_the_time_to_judge_is_left_out(monkeypatch):
    from convexsvm.comparison.stopwatch import Stopwatch

    now, seen = [0.0], []
    for clock in ("perf_counter", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: now[0])

    def slow_look(iterate, iteration, seconds):
        seen.append(seconds)
        now[0] += 100

    watch = Stopwatch(5, slow_look)
    for _ in range(3):
        now[0] += 1
        watch.sampler.count(1, lambda: None)
    assert (seen, watch.seconds, watch.deadline.remaining) == ([1, 2, 3], 3, 2)


def test_curves_resume_and_a_broken_one_is_run_again(generators, file, no_workers):
    again = own(file, curves=True)
    assert not again.interrupted
    assert again.curves.equals(generators.curves)
    assert own(file).curves.empty
    beside = file.with_name("rows.curves.csv")
    whole = beside.read_bytes()
    beside.write_bytes(whole[: whole.index(b"pair,endless,3,") + 20])
    cut = own(file, curves=True)
    assert (cut.interrupted, cut.resumed) == (True, 5)
    assert set(cut.curves["solver"]) == {"finite", "short"}
    beside.write_bytes(whole)


def test_a_point_is_what_the_solver_gives_at_that_limit(named):
    from sklearn.svm import SVC

    points = curve(named, "CLARABEL", "radial").set_index("iteration")["relative_gap"]
    raw = RADIAL.primal().solve("CLARABEL", raw=True, max_iter=3)
    assert points[3] == pytest.approx(raw.certificate.relative_gap, rel=1e-3)
    with pytest.warns(UserWarning, match="terminated early"):
        model = SVC(C=5, gamma=0.5, max_iter=5).fit(X, Y)
    alpha = np.bincount(model.support_, np.abs(model.dual_coef_[0]), 30)
    points = curve(named, "libsvm").set_index("iteration")["relative_gap"]
    assert points[5] == pytest.approx(RADIAL.verify(alpha, model.intercept_[0]).relative_gap)
    assert curve(named, "OSQP(max_iter=6)", "radial")["iteration"].max() == 6


def test_each_curve_ends_at_its_row(named):
    last = named.curves.groupby(["problem", "solver"]).last()
    rows = named.frame.set_index(["problem", "solver"]).loc[last.index]
    assert len(last) == 7
    assert last["iteration"].tolist() == rows["iterations"].tolist()
    np.testing.assert_allclose(last["relative_gap"], rows["relative_gap"], atol=1e-15)
    assert len(curve(named, "SMO")) > 3


def test_a_plain_cvxpy_problem(named):
    gaps = curve(named, "shrinking", "plain")["relative_gap"]
    np.testing.assert_allclose(gaps, 1 - 1 / (1 + 1 / np.arange(1, 4)) ** 2, rtol=1e-6)
    rows = named.frame[named.frame["problem"] == "plain"].set_index("solver")
    assert rows.loc["CLARABEL", "verdict"] == "optimal"
    assert "only to CVXPY's solvers" in rows.loc["SMO", "note"]


MANY_X, MANY_Y = blobs(1100, 3)


@pytest.mark.parametrize(
    ("problem", "solver"),
    [
        (RADIAL, "SMO"),
        (cs.NuSVM(X, Y), "SMO"),
        (cs.SoftMargin(MANY_X, MANY_Y, kernel=cs.RBF(0.5)), "SMO"),
        (cs.SoftMargin(sparse.csr_array(X), Y), "SMO"),
        (cs.SoftMargin(MANY_X, MANY_Y), "IPM"),
        (cs.Logistic(X, Y), "NEWTON"),
        (cs.QuantileRegression(X, X[:, 0] + Y), "IPM"),
        (cs.WestonWatkins(X, np.arange(30) % 3), "SMO"),
    ],
    ids=str,
)
def test_our_iterates_bound_the_optimum_and_listening_changes_nothing(problem, solver):
    seen = []
    listener = Listener(Sampler(lambda iterate: seen.append(iterate())))
    heard = solving.solve(problem, Options(solver, listener=listener))
    usual = problem.solve(solver)
    assert (heard.objective, heard.provenance.solver) == (usual.objective, usual.provenance.solver)
    assert len(seen) > 3
    assert seen[-1].relative_gap < seen[0].relative_gap / 10
    rounding = 1e-9 * abs(usual.objective)
    assert all(each.lower - rounding <= usual.objective <= each.upper + rounding for each in seen)


def test_the_picture_has_the_points_and_follows_the_style(generators):
    points = curve(generators, "finite")
    for x in ("seconds", "iteration"):
        ax = generators.plot("curves", x=x, ax=Figure().add_subplot())
        assert (ax.get_xlabel(), ax.get_yscale()) == (x, "log")
        np.testing.assert_allclose(ax.lines[0].get_xydata(), points[[x, "relative_gap"]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(solvers())
    assert len(generators.plot(of="answers", ax=Figure().add_subplot()).lines) == 4 + 2
    with plt.style.context(["dark_background", {"font.size": 20}]):
        ax = generators.plot(ax=Figure().add_subplot(), legend=False)
    assert ax.get_legend() is None
    assert ax.xaxis.label.get_size() == 20
    assert all(sum(to_rgb(line.get_color())) > 1 for line in ax.lines)
    with pytest.raises(cs.InputError, match="curves=True"):
        cs.Comparison(generators.frame).plot("curves")


def test_the_reports(generators):
    first_paragraph = " ".join(str(generators).partition("\n\n")[0].split())
    assert first_paragraph.endswith("2 of 5 runs made a false claim (finite, short).")
    assert "Convergence" in generators.to_markdown()


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        (("OSQP", {"rhoo": 1}), "OSQP refused .*rhoo"),
        (("CLARABEL", {"max_iter": "many"}), "CLARABEL refused .*max_iter"),
        (("SCS", {"verbose": True}), "argument of CVXPY's"),
        (("HIGHS", {"limit": 1}), "HIGHS refused .*limit"),
        (("libsvm", {"C": 1}), "no option 'C'. Its options are tol"),
        (("libsvm", {"tol": -1}), "refused .*'tol'"),
        (("SMO", {"rho": 1}), "no option 'rho'"),
        (("QR", {"tol": 1}), "takes none"),
        ((from_above, {"step": 1}), "Its options are steps"),
        ([{"rho": 1}], "in a pair"),
    ],
)
def test_a_wrong_option_is_refused_before_any_run(solver, message, no_workers):
    with pytest.raises(cs.InputError, match=message):
        cs.compare(PAIR, solver)

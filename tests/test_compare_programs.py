"""Comparing solvers on programs. A run starts a process, so the tests share one."""

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure

import convexsvm as cs
from tests.cases import formulations as cases
from tests.support import blobs

X, Y = blobs(20, 3)
PROBLEM = cs.SoftMargin(X, Y, 2)
RADIAL = PROBLEM.replace(kernel=cs.RBF(0.5))
FLAT = PROBLEM.replace(C=1e-3)  # b has an interval
LINE = cs.HardMargin([[0, 1], [2, 0]], [0, 1])


class Logistic(cs.SoftMargin):
    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        loss = cp.sum(cp.logistic(-cp.multiply(self.y, self.features @ w + b)))
        return self.program("Logistic", cp.Minimize(cp.sum_squares(w) / 2 + self.C * loss))


def capped(limit):
    def edit(v):
        size = cp.Variable()  # which CVXPY names anew each time
        return [v["w"] <= size, size <= np.array([limit])]

    return PROBLEM.primal().subject_to(edit)


def own(tau, loss=lambda r: r):
    @cs.formulation("binary")
    def same_name(m, loss):
        r = loss(cases.shortfall(m))
        return m.minimize(cp.sum_squares(m.w) / 2 + cp.sum(cp.maximum(r, -tau * r)))

    return same_name(X, Y, loss)


def programs():
    return {
        "capped": capped(0.1),
        "ball": PROBLEM.primal().subject_to(lambda v: cp.SOC(cp.Constant(0.3), v["w"])),
        "kernel": RADIAL.primal().subject_to(lambda v: v["b"] >= 1),
        "dual": RADIAL.dual().plus(lambda v: -cp.sum_squares(v["alpha"])),
        "flat dual": FLAT.dual().plus(lambda v: -cp.sum_squares(v["alpha"])),
        "flat": FLAT.primal().subject_to(lambda v: v["w"] >= 0),
        "subclass": Logistic(X, Y),
        "classes": cs.CrammerSinger(X, np.arange(20) % 3, kernel=cs.RBF(0.5)),
        "grid": cs.formulation("regression")(cases.monotone)(X, X[:, 0], kernel=cs.RBF(0.5)),
        "ball around": cs.SVDD(X),
        "function": own(0.5),
        "unedited": PROBLEM.state("Gram dual"),
        "problem": PROBLEM,
        "infeasible": PROBLEM.primal().subject_to(lambda v: [v["w"] >= 1, cp.sum(v["w"]) <= 0]),
        "unbounded": PROBLEM.primal().plus(lambda v: -1000 * v["b"]),
    }


SOLVERS = ["CLARABEL", "OSQP", "auto", "libsvm", "SMO", "analytic"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("rows") / "rows.csv"


@pytest.fixture(scope="module")
def result(file):
    return cs.compare(programs(), SOLVERS, repeats=1, tol=1e-4, output=file)


def rows(result, problem, solver):
    return result.frame.query("problem == @problem and solver == @solver")


@pytest.mark.parametrize(
    "name",
    [
        "capped",
        "ball",
        "kernel",
        "dual",
        "flat dual",
        "flat",
        "subclass",
        "classes",
        "grid",
        "ball around",
        "function",
    ],
)
def test_the_program_and_its_derived_dual_give_the_certified_predictor(result, name):
    found = result.frame.query("problem == @name and solver in ['CLARABEL', 'auto']")
    assert found["form"].tolist()[1:] == ["derived dual", "native"]
    assert (found["verdict"] == "optimal").all()
    assert (found[["objective_error", "decision_error"]] < 1e-3).all(axis=None)


def test_the_verdict_is_that_of_the_untouched_answer(result):
    raw = programs()["kernel"].solve("CLARABEL", raw=True, tol=1e-4).certificate
    assert raw.relative_gap > 1e-12
    found = rows(result, "kernel", "CLARABEL")["relative_gap"].iloc[0]
    assert raw.relative_gap / 100 < found < raw.relative_gap * 100


def test_solvers_that_do_not_apply_say_why(result):
    assert rows(result, "subclass", "OSQP")["note"].str.contains("lacks a cone").all()
    for solver in ("libsvm", "analytic"):
        (row,) = rows(result, "capped", solver).itertuples()
        assert (row.verdict, "edited program" in row.note) == ("did not run", True)
    assert "SMO cannot solve this" in rows(result, "ball", "SMO")["note"].item()
    assert "error" not in set(result.frame["claimed"])


def test_an_unedited_program_is_its_problem_in_that_statement(result):
    (row,) = rows(result, "unedited", "CLARABEL").itertuples()
    usual = rows(result, "problem", "CLARABEL").set_index("form")
    assert row.relative_gap == usual.loc["Gram dual", "relative_gap"]
    assert rows(result, "unedited", "SMO")["verdict"].tolist() == ["optimal"]


def test_programs_with_no_optimum(result):
    for name, other in (("infeasible", "unbounded"), ("unbounded", "infeasible")):
        found = rows(result, name, "CLARABEL")
        assert found["claimed"].tolist() == [name, other]
        assert (found["verdict"] == "no optimum").all()
        assert not found["false_claim"].any()


def test_the_reports(result):
    capped = cs.Comparison(rows(result, "capped", "CLARABEL"))
    assert "derived dual" in capped.to_html()
    legend = capped.plot(ax=Figure().add_subplot()).get_legend()
    assert "derived dual" in [text.get_text() for text in legend.get_texts()]


def test_only_a_changed_edit_is_run_again(result, file, no_workers):
    def again(problems):
        return cs.compare(problems, SOLVERS, repeats=1, tol=1e-4, output=file)

    assert again(programs()).frame.equals(result.frame)
    for changed in (capped(0.1 + 1e-12), capped(0.1).plus(lambda v: cp.norm1(v["w"]))):
        assert again({"capped": changed}).resumed == 0
    for other in (own(0.6), own(0.5, lambda r: 2 * r)):
        assert again({"function": other}).resumed == 0


def test_our_solvers_take_what_they_can(result):
    for name in ("function", "ball around", "capped"):
        assert rows(result, name, "SMO")["verdict"].tolist() == ["optimal"]


def test_functions_against_an_optimum_that_is_known():
    """With w₂ ≥ c the optimum is w = (1 + c/2, c) and b = −1 − c. For c = 0, α = (½, ½)."""
    solvers = {
        "right": lambda program: {"w": [1, 0], "b": -1, "alpha": [0.5, 0.5]},
        "doubled": lambda program: {"w": [2, 0], "b": -2},
        "unedited": lambda program: program.problem.solve(),
        "low alpha": lambda program: [0.25, 0.25],
        "by name": lambda program: {"w": [1, 0], "b": -1, "t": 3},
        "CLARABEL": "CLARABEL",
    }
    # Each function finds the last c if it is called again.
    edited = [
        LINE.primal().subject_to(lambda v: [v["w"][1] >= c, cp.Variable(name="t") == v["w"][0]])  # noqa: B023
        for c in (0, 1)
    ]
    frame = cs.compare(edited, solvers, "primal", repeats=1, precondition=True).frame
    found = frame[:6].set_index("solver")
    verdicts = ["optimal", "suboptimal", "infeasible", "suboptimal", "infeasible", "did not run"]
    assert found["verdict"].tolist() == verdicts
    errors = found.loc["doubled", ["relative_gap", "objective_error", "decision_error"]]
    assert errors.tolist() == pytest.approx([0.75, 3, 1])
    assert found.loc["low alpha", "objective_error"] == pytest.approx(0.25)
    assert "no predictor" in found.loc["low alpha", "note"]
    assert "no preconditioning" in found.loc["CLARABEL", "note"]
    assert frame["verdict"][6] == "infeasible"


def test_a_function_is_judged_on_several_classes():
    def halved(problem):
        solution = problem.solve()
        return {"w": solution.w / 2, "b": solution.b}

    solvers = {"right": lambda problem: problem.solve(), "halved": halved, "ours": "Newton"}
    frame = cs.compare(cs.Logistic(X, np.arange(20) % 3), solvers, repeats=1).frame
    assert frame["verdict"].tolist() == ["optimal", "suboptimal", "optimal"]
    assert frame["decision_error"][0] < 1e-9 < 0.1 < frame["decision_error"][1]


def test_the_default_solvers_have_the_cones_and_a_kkt_check_says_so():
    touching = LINE.primal().subject_to(lambda v: [cp.exp(v["w"][1]) <= 1, cp.exp(-v["w"][1]) <= 1])
    frame = cs.compare(touching, forms="primal", repeats=1).frame.set_index("solver")
    assert {"CLARABEL", "SCS", "auto"} <= set(frame.index)
    assert not {"OSQP", "HIGHS", "libsvm", "SMO"} & set(frame.index)
    assert "only on a KKT check" in frame.loc["CLARABEL", "note"]

"""Comparing solvers. A run starts a process, which takes seconds, so tests share a few runs."""

import base64
import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import joblib
import numpy as np
import pytest
from matplotlib.figure import Figure

import convexsvm as cs
from convexsvm.cli import main
from tests.support import FAMILY, blobs, build

X, Y = blobs(30, 3)
PROBLEM = cs.SoftMargin(X, Y, 2)
ODD_NAME = "=1+1 <script>alert(1)</script> $x_1$ | 50% \\input{a}\n\x1b[2J"
posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


@pytest.fixture(scope="module")
def usual():
    problems = {
        "plain": cs.SoftMargin(X, Y, 2, intercept=False),
        "small C": cs.SoftMargin(X, Y, 1e-4, kernel=cs.RBF()),
        # With an intercept LIBSVM would take it too, and run until it was killed.
        "overlap": cs.HardMargin(X[:, 0], Y, intercept=False),
        "not convex": cs.SoftMargin(X, Y, kernel=cs.Sigmoid(2, 1)),
        "fit": cs.testing.suite("least-squares")["condition 1e10"],
    }
    return cs.compare(problems, repeats=2)


def rows(result, **values):
    frame = result.frame
    return frame[np.all([frame[name] == value for name, value in values.items()], axis=0)]


def one(result, **values):
    (row,) = rows(result, **values).itertuples()
    return row


def test_the_default_grid(usual):
    plain = rows(usual, problem="plain")
    assert {"CLARABEL", "OSQP", "SCS", "HIGHS", "libsvm", "liblinear", "SMO", "IPM"} < {
        *plain["solver"]
    }
    assert rows(usual, problem="plain", solver="OSQP")["form"].tolist() == [
        "primal",
        "Gram dual",
        "factored dual",
    ]
    ran = plain[plain["verdict"] != "did not run"]
    assert (ran["relative_gap"] < 0.02).all()
    assert (ran["decision_error"] < 0.02).all()
    assert (ran[["compile_seconds", "solve_seconds", "iterations", "threads"]] > 0).all(axis=None)
    assert (ran["repeats"] == 2).all()
    assert "clarabel" in usual.environment[-1]


def test_a_solver_that_does_not_fit_gives_the_reason(usual):
    assert "always has an intercept" in one(usual, problem="plain", solver="libsvm").note
    assert "explicit features" in one(usual, problem="small C", solver="liblinear").note
    assert rows(usual, problem="not convex")["note"].str.contains("eigenvalue").all()
    assert one(usual, problem="small C", solver="analytic").verdict == "optimal"


def test_the_answers_are_raw_and_the_judge_is_verify(usual):
    problem = cs.SoftMargin(X, Y, 1e-4, kernel=cs.RBF())
    raw = problem.dual().solve("SCS", raw=True)
    row = one(usual, problem="small C", solver="SCS", form="Gram dual")
    expected = problem.verify(raw.alpha, raw.b)
    assert (row.claimed, row.verdict) == ("optimal", expected.verdict)
    assert row.relative_gap > 1e-12
    assert row.relative_gap == pytest.approx(expected.relative_gap)


def test_claims_where_there_is_no_optimum(usual):
    overlap = rows(usual, problem="overlap", solver="CLARABEL")
    assert overlap["claimed"].tolist() == ["infeasible", "unbounded", "unbounded"]
    assert (overlap["verdict"] == "no optimum").all()
    assert not overlap["false_claim"].any()


def test_the_normal_equations_lose_where_qr_does_not(usual):
    assert one(usual, problem="fit", solver="normal equations").false_claim
    for solver in ("QR", "SVD", "analytic"):
        assert one(usual, problem="fit", solver=solver).verdict == "optimal"


def test_every_formulation_with_and_without_preconditioning():
    points, y = blobs(24, 3, gap=1.5)
    problems = {
        name: build(name, 8 * points + 100, y, sample_weight=np.arange(24) % 5) for name in FAMILY
    }
    problems["RBF"] = cs.NuSVR(points, 50 * y + points[:, 0], 9, kernel=cs.RBF(0.02))
    problems["Laplacian"] = cs.HardMargin(points, y, kernel=cs.Laplacian())
    problems["ridge"] = cs.LeastSquares(points + 100, y, ridge=2)
    forms, solvers = ["primal", "gram", "factored"], ["clarabel", "libsvm", "smo", "auto"]
    result = cs.compare(problems, solvers, forms, 1e-8, 1, 2, precondition=[False, True], tol=1e-4)
    ran = result.frame[result.frame["verdict"] != "did not run"]
    assert len(rows(result, preconditioned=True, verdict="optimal")) == 3 * (len(problems) - 2)
    assert (ran["relative_gap"] < 0.02).all()
    assert len(ran[ran["solver"] == "libsvm"]) == 7
    assert (rows(result, solver="auto")["relative_gap"] < 1e-8).all()


def scaled_problems(scale):
    return {
        "same": PROBLEM,
        "data": PROBLEM.replace(X=X + 1e-9 * scale),
        "kernel": PROBLEM.replace(kernel=lambda A, B: scale * A @ B.T),
    }


def scaled_solvers(scale):
    def own(problem, by, tol=0.5):
        alpha = by * problem.solve().alpha * (1 - tol)
        return {"alpha": alpha, "iterations": 7, "status": "Converged"}

    bound = partial(own, by=scale)
    return {
        "SCS": "SCS",
        "libsvm": "libsvm",
        "own": bound,
        "closure": lambda problem: bound(problem),
        "options": (own, {"by": scale, "tol": 0}),
    }


def at_two_tolerances(scale, file):
    problems, solvers = scaled_problems(scale), scaled_solvers(scale)
    return cs.compare(problems, solvers, "primal", [1e-1, 1e-7], 1, tol=1e-4, output=file)


@pytest.fixture(scope="module")
def tolerant(tmp_path_factory):
    file = tmp_path_factory.mktemp("rows") / "rows.csv"
    return at_two_tolerances(1, file), file


def test_tolerances_reach_the_solvers(tolerant):
    result = cs.Comparison(rows(tolerant[0], problem="same"))
    for solver in ("SCS", "libsvm", "own"):
        assert rows(result, solver=solver)["false_claim"].tolist() == [True, False]
    assert rows(result, solver="own")["iterations"].tolist() == [7, 7]
    assert one(result, solver="options").verdict == "optimal"


def test_no_stale_row_is_resumed(tolerant, no_workers):
    result, file = tolerant
    assert at_two_tolerances(1, file).frame.equals(result.frame)
    kept = at_two_tolerances(0.5, file).frame
    assert {*zip(kept["problem"], kept["solver"], strict=True)} == {
        ("same", "SCS"),
        ("same", "libsvm"),
    }


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_dask_cluster():
    from distributed import Client, LocalCluster, get_task_stream

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        LocalCluster(n_workers=1, **local) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
        get_task_stream() as stream,
    ):
        result = cs.compare(PROBLEM, "CLARABEL", "primal", repeats=1, n_jobs=2)
    assert stream.data
    assert result.frame["verdict"].tolist() == ["optimal"]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    def compiles(problem):
        import numba

        if not hasattr(numba, "slow_loop"):
            numba.slow_loop = numba.njit(lambda x: np.sort(x).sum())
        numba.slow_loop(problem.y)
        return {"alpha": np.zeros(30), "status": "optimal"}

    def hungry(problem):
        print("noise on standard output")
        return np.ones(10_000_000)[:30] * 0

    solvers = {
        "hangs": lambda problem: time.sleep(600),
        "crashes": lambda problem: os.abort(),
        "too large": lambda problem: np.ones(10**15),
        "raises": lambda problem: sys.exit(ODD_NAME),
        "malformed": lambda problem: {
            "alpha": [1, 2],
            "b": 0,
            "iterations": 10**30,
            "status": "solved",
        },
        "misnamed": lambda problem: {"alphas": -7 * problem.y, "w": problem.solve().w},
        "denies": lambda problem: {"status": "INFEASIBLE"},
        "hungry": hungry,
        "compiles": compiles,
        "_" + ODD_NAME: "SMO",
    }
    file = tmp_path_factory.mktemp("rows") / "rows.csv"
    arguments = {ODD_NAME: PROBLEM}, solvers, None, None, 1, 0.2
    return cs.compare(*arguments, output=file), file, arguments


def test_nothing_stops_a_run(troubled):
    result = troubled[0]
    claims = result.frame["claimed"].tolist()
    assert claims[:4] == ["time limit", "crashed", "out of memory", "error"]
    assert "alpha has 2 value(s)" in one(result, solver="malformed").note
    misnamed = one(result, solver="misnamed")
    assert (misnamed.verdict, "'alphas', which is not read" in misnamed.note) == ("no answer", True)
    assert result.false_claims["solver"].tolist() == ["malformed", "denies", "compiles"]
    assert one(result, solver="hungry")[5:8] == ("no claim", "suboptimal", False)
    assert one(result, solver="compiles").verdict == "suboptimal"  # its compiling is past the limit
    assert result.frame["verdict"].iloc[-1] == "optimal"
    if sys.platform == "linux":
        assert one(result, solver="hungry").peak_megabytes == pytest.approx(80, abs=8)


def test_a_run_resumes_from_its_file(troubled, monkeypatch):
    result, file, arguments = troubled
    whole = file.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert cs.compare(*arguments, output=file).frame.equals(result.frame)
    kept = whole + b"a remark\r\n" + whole.splitlines()[1][:20]  # and a run that was killed
    file.write_bytes(kept)
    more = arguments[1] | {"new": "SMO"}
    resumed = cs.compare(arguments[0], more, *arguments[2:], output=file, n_jobs=2)
    assert (resumed.resumed, len(resumed.frame)) == (10, 11)
    alone, through_joblib = resumed.frame[-2:].itertuples()
    assert through_joblib.relative_gap == pytest.approx(alone.relative_gap)
    assert through_joblib.threads == 1
    assert file.read_bytes().startswith(kept)
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert cs.compare(arguments[0], more, *arguments[2:], output=file).resumed == 11


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_every_report(troubled):
    result = troubled[0]
    assert "\x1b" not in str(result)
    cells = [cell for row in csv.reader(io.StringIO(result.to_csv(), newline="")) for cell in row]
    assert f"'{ODD_NAME}" in cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert r"\textless{}script\textgreater{}" in result.to_latex()
    assert r"\$x\_1\$ \textbar{} 50\% \textbackslash{}input\{a\}" in result.to_latex()
    assert r"&lt;script&gt;alert(1)&lt;/script&gt; \$x\_1\$ \| 50%" in result.to_markdown()
    for page in map(Page, (result._repr_html_(), result.to_html())):
        assert "<script>alert(1)</script> $x_1$" in page.text
        assert "script" not in dict(page.tags)
    sources = [found["src"] for tag, found in page.tags if "src" in found or "href" in found]
    assert len(sources) == 3
    for source in sources:
        picture = ElementTree.fromstring(
            base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        )
        assert "_=1+1 <script>alert(1)" in "".join(picture.itertext())


def test_a_single_problem_names_its_quickest_solver_and_has_a_picture(usual):
    rows = usual.frame[usual.frame["problem"] == usual.frame["problem"].iloc[0]]
    single = cs.Comparison(rows)
    reached = rows[rows[["relative_gap", "infeasibility"]].max(axis=1, skipna=False) <= 1e-6]
    best = reached.loc[(reached["compile_seconds"] + reached["solve_seconds"]).idxmin(), "solver"]
    assert str(single).startswith(f"{best} was the quickest to reach a verified gap of 1e-06, and")
    assert f"Quickest to a verified gap of 1e-06: {best} " in " ".join(str(single).split())
    ax = single.plot(ax=Figure().add_subplot())
    assert len(ax.lines) == rows["relative_gap"].count() + rows["false_claim"].sum()


def test_the_reports_mark_false_claims(usual, tmp_path):
    count = len(usual.false_claims)
    assert len(re.findall(r"(?m)^! ", str(usual))) == count > 0
    for ending in ("md", "tex", "html"):
        usual.save(tmp_path / f"report.{ending}")
        text = (tmp_path / f"report.{ending}").read_text("utf-8")
        assert len(re.findall("FALSE (optimal|infeasible|unbounded)", text)) == count
        assert "By solver" in text
    assert usual.to_markdown().count("| **FALSE ") == count
    assert usual.to_latex().count(r"\textbf{FALSE ") == count
    page = (tmp_path / "report.html").read_text("utf-8")
    claims = re.findall(r'<td id="(\w+)"[^>]*>(FALSE)?', page)
    bold = re.findall(r"#(\w+)", " ".join(re.findall(r"\n(#.*)\{[^}]*font-weight: bold", page)))
    assert {cell for cell, is_false in claims if is_false} < set(bold) < {*dict(claims)}
    for part in (
        usual.frame[:0],
        rows(usual, problem="not convex"),
        rows(usual, problem="overlap"),
    ):
        assert "0 of" in cs.Comparison(part[~part["false_claim"]]).to_html()


SCRIPT = """
    import os, sys, time, pathlib
    import convexsvm as cs

    mark = pathlib.Path(sys.argv[1])

    def stuck(problem):
        mark.write_text(str(os.getpid()))
        time.sleep(600) if sys.platform != "linux" else sum(range(10**12))  # which holds the GIL

    print("started", flush=True)
    result = cs.compare(cs.HardMargin([0, 1], [0, 1]), ["analytic", stuck, "SMO"], time_limit=100)
    print(len(result.frame), result.unfinished, result.interrupted)
"""


def is_running(pid):
    states = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(states.strip()) and not states.strip().startswith("Z")


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_ctrl_c_keeps_the_rows_and_no_worker_outlives_a_run(tmp_path, name):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    mark, settings = (
        tmp_path / "pid",
        os.environ | {"PYTHONPATH": str(Path(cs.__file__).parent.parent)},
    )
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py", mark],
        stdout=subprocess.PIPE,
        text=True,
        env=settings,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not (mark.exists() and mark.read_text()):
            time.sleep(0.05)
        assert is_running(mark.read_text())
        run.send_signal(getattr(signal, name))
        output = run.communicate()[0]
    assert output == "started\n" + "1 2 True\n" * (name == "SIGINT")
    for _ in range(100):
        time.sleep(0.05 * is_running(mark.read_text()))
    assert not is_running(mark.read_text())


def test_the_command(tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for file, rows_in_it in zip(files, (30, 20), strict=True):
        np.savetxt(file, np.column_stack([X, Y])[:rows_in_it], delimiter=",")
    words = ["compare", *files, "--kernel", "rbf", "--forms", "gram", "--curves"]
    words += ["--solvers", "brief=OSQP:max_iter=2:polishing=false,libsvm:max_iter=3"]
    words += ["--tolerances", "default", "1e-3", "--output", str(tmp_path / "rows.csv")]
    assert main([*words, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    found, ends = printed["rows"], {each["solver"]: each["iteration"] for each in printed["curves"]}
    assert ends == {"brief": 2, "libsvm:max_iter=3": 3}
    assert [row["n_samples"] for row in found] == [30] * 4 + [20] * 4
    assert [row["tolerance"] for row in found] == [None, 1e-3] * 4
    assert main([*words, "--output", str(tmp_path / "page.html")]) == 0
    assert "By solver" in capsys.readouterr().out
    page = (tmp_path / "page.html").read_text("utf-8")
    sources = re.findall(r'alt="Convergence[^"]*" src="[^,]*,([^"]*)"', page)
    assert [b"relative gap" in base64.b64decode(each) for each in sources] == [True, True]
    assert main(["compare", files[0], "--solvers", "OSQP:rho"]) == 2
    before = Path(files[0]).read_bytes()
    assert main(["compare", files[0], "--output", files[0]]) == 2
    assert Path(files[0]).read_bytes() == before
    assert main(["compare"]) == main(["compare", "--suite", "-C", "3"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": X}, "takes a problem"),
        ({"problems": []}, "no problem"),
        ({"solvers": ["clarable"]}, "none of .*CLARABEL"),
        ({"solvers": []}, "solvers is empty"),
        ({"forms": "duel"}, "none of 'primal'"),
        ({"tolerances": [0]}, "greater than 0"),
        ({"repeats": 0}, "repeats must be"),
        ({"output": "rows.xlsx"}, "must end in"),
        ({"output": "no/such/folder.csv"}, "cannot be written"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        cs.compare(**{"problems": PROBLEM} | arguments)

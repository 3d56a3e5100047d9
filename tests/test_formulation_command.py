"""The command on formulations from a user's file, and on files with more than two classes."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import convexsvm as cs
from tests.cases import formulations as cases

X, CLASS = cases.sample("multiclass", 36, 2)
X, T = X.round(3), cases.sample("regression", 36, 2)[1].round(3)
WORDS = np.array(["low", "mid", "high"])[CLASS]
FRAME = pd.DataFrame(X, columns=["a", "b"])
THREE, TWO, NUMBERS = (FRAME.assign(label=each) for each in (WORDS, T > 0, T))

VARIANTS = """\
import cvxpy as cp
import convexsvm as cs
from neighbour import shortfall

@cs.formulation("binary")
def pinball(m, C=1.0, tau=0.5, squared=False, gamma=1.0):
    print("stating")
    r = shortfall(m)
    losses = cp.square(r) if squared else cp.maximum(r, -tau * r)
    return m.minimize(gamma * cp.sum_squares(m.w) / 2 + C * cp.sum(losses))

@cs.formulation("binary")
def faulty(m, size):
    return m.minimize(cp.sum_squares(m.w) + cp.sum(shortfal(m)))

class Ridge(cs.Regressor):
    def primal(self):
        m = cs.PrimalParts(self)
        return m.minimize(cp.sum_squares(m.w) + self.C * cp.sum_squares(m.t - m.f))

if __name__ == "__main__":
    raise SystemExit
"""
NEIGHBOUR = "import cvxpy as cp\ndef shortfall(m): return 1 - cp.multiply(m.y, m.f)\n"
FILES = {"variants.py": VARIANTS, "neighbour.py": NEIGHBOUR, "two": TWO, "numbers": NUMBERS}


@pytest.fixture(autouse=True)
def _restore_the_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("two --formulation variants.py:pinball -C 2 --set tau=0", cs.SoftMargin(X, T > 0, 2)),
        (
            "two --formulation variants.py:pinball --set tau=0 --set C=1/2 --kernel rbf --gamma 2",
            cs.SoftMargin(X, T > 0, 0.5, kernel=cs.RBF(2)),
        ),
        ("two --formulation variants.py:pinball --set squared=true", cs.LSSVM(X, T > 0, 2)),
        ("numbers --formulation variants.py:Ridge -C 1", cs.LeastSquares(X, T, ridge=1)),
        ("three --formulation logistic -C 3", cs.Logistic(X, WORDS, 3)),
        ("three --formulation crammer-singer", cs.CrammerSinger(X, WORDS)),
        (
            "three --formulation weston-watkins --class-weight mid=3",
            cs.WestonWatkins(X, WORDS, class_weight={"mid": 3}),
        ),
        ("three --formulation svdd --label label --nu 0.2", cs.SVDD(X, 0.2)),
        ("numbers --formulation huber-regression --delta 0.2", cs.HuberRegression(X, T, 1, 0.2)),
        (
            "numbers --formulation quantile-regression --quantile 0.8",
            cs.QuantileRegression(X, T, 1, 0.8),
        ),
        ("numbers --formulation elastic-net --penalty 2 --ridge 3", cs.ElasticNet(X, T, 2, 3)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_command_solves_what_the_library_does(run, words, problem):
    result = run(f"solve {words} --json", three=THREE, **FILES)
    assert result["optimal"]
    assert result["objective"] == pytest.approx(problem.solve().objective)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.py:pinball", "cannot read missing.py: No such file"),
        ("variants.py:pinbal", "no formulation named 'pinbal'. It has pinball, faulty, Ridge."),
        ("variants.py", "Name the formulation"),
        ("variants.py:shortfall", "is not a formulation. Put @cs.formulation"),
        ("variants.py:faulty", "size has no default. Give --set size=VALUE."),
        ("variants.py:faulty --set size=2", "variants.py, line 14: faulty raised NameError"),
        ("syntax.py:f", "syntax.py, line 2: SyntaxError"),
        ("imports.py:f", "imports.py, line 1: ModuleNotFoundError"),
        ("exits.py:f", "exits.py exits when it is loaded"),
        ("variants.py:pinball --set tua=1", "no parameter 'tua' for --set. It has C, tau,"),
        ("variants.py:pinball --set tau", "Give NAME=VALUE"),
        ("variants.py:pinball --set tau=0,5", "Give a number"),
        ("variants.py:pinball --set squared=no", "Give true or false"),
        ("variants.py:pinball --set C=1 -C 2", "C is given twice"),
        ("variants.py:pinball --gamma 2", "For its own gamma, give --set gamma=VALUE"),
        ("variants.py:pinball --nu 0.5", "--nu does not apply"),
        ("variants.py:pinball --predictions variants.py", "would overwrite variants.py"),
        ("logistic --output model", "no LIBSVM model for Logistic. Name a .pickle"),
    ],
)
def test_faults(run, words, message):
    broken = {
        "syntax.py": "\ndef f(:",
        "imports.py": "import absent",
        "exits.py": "raise SystemExit",
    }
    assert message in run(f"solve two --formulation {words}", 2, **FILES, **broken)


def test_a_parameter_given_as_a_flag(run, capsys):
    with pytest.raises(SystemExit):
        run("solve two --formulation variants.py:pinball --tau 0.3")
    assert "--set NAME=VALUE" in capsys.readouterr().err


def test_testing_and_saving_several_classes(run):
    flags = "--test test --predictions out.csv --output out.pickle --plot out.png"
    result = run(f"solve data --formulation logistic {flags} --json", data=THREE, test=THREE[:9])
    solution = cs.Logistic(X, WORDS).solve()
    assert result["test"]["correct"] == np.sum(solution.predict(X[:9]) == WORDS[:9])
    saved = pd.read_csv("out.csv")
    assert saved["line"].tolist() == list(range(2, 11))
    assert saved["prediction"].tolist() == solution.predict(X[:9]).tolist()
    assert saved["probability of low"].to_numpy() == pytest.approx(
        solution.predict_proba(X[:9])[:, 1]
    )
    assert pickle.loads(Path("out.pickle").read_bytes()).w == pytest.approx(solution.w)


@pytest.mark.parametrize("kernel", ["linear", "rbf --gamma 1", "laplacian --gamma 1"])
def test_features_that_only_the_test_file_has(run, kernel):
    """They count as they would if the training file had them as zeros."""
    wide = np.column_stack([X, X[::-1]])
    dump_svmlight_file(X, CLASS, "narrow", zero_based=False)
    dump_svmlight_file(wide, CLASS, "test", zero_based=False)
    Path("zeros").write_text(Path("narrow").read_text().replace("\n", " 4:0\n"))
    for name in ("logistic", "svdd"):
        for file in ("narrow", "zeros"):
            flags = f"--kernel {kernel} --test test --predictions {file}.csv"
            run(f"solve {file} --formulation {name} {flags}")
        assert pd.read_csv("narrow.csv").values == pytest.approx(pd.read_csv("zeros.csv").values)


def test_verifying_a_table_of_alpha(run):
    solution = cs.CrammerSinger(X, WORDS).solve()
    table, b = pd.DataFrame(solution.alpha), ",".join(map(repr, solution.b.tolist()))
    command = "verify data --formulation crammer-singer --alpha alpha"
    for alpha in (table.to_csv(), table.to_csv(index=False), str(solution.alpha.tolist())):
        assert run(f"{command} --b {b} --json", data=THREE, alpha=alpha)["optimal"]
    run(command, 1, alpha=table / 2)
    assert "36 rows and 3 classes" in run(command, 2, alpha=table[[0, 1]])


def test_choosing_among_several_classes(run):
    typo = THREE.assign(label=[WORDS[0].upper(), *WORDS[1:]])
    command = "solve data --formulation crammer-singer"
    assert "--classes" in run(command, 2, data=typo)
    sides = " ".join(f"{each},{each.upper()}" if each == WORDS[0] else each for each in set(WORDS))
    expected = cs.CrammerSinger(X, WORDS).solve().objective
    assert run(f"{command} --classes {sides} --json")["objective"] == pytest.approx(expected)
    assert "do not look like classes" in run(command, 2, data=NUMBERS)
    assert run(command, 2, data=THREE[["label", "a", "b"]]).endswith("add: --label label\n")
    assert "crammer-singer or logistic" in run("solve data", 2, data=THREE)


@pytest.mark.parametrize("labels", ["two", "three", "targets", "none"])
def test_verifying_a_liblinear_model(run, labels):
    files = json.loads((Path(__file__).parent / "cases" / "liblinear.json").read_text("utf-8"))
    case = next(each for each in files["cases"] if each["y"] == labels)
    dump_svmlight_file(files["X"], files["y"][labels], "data", zero_based=False)
    flags = " ".join(f"--{name} {value}" for name, value in case["given"].items())
    command = f"verify data --model model {flags.replace('--C', '-C')} --json"
    assert run(command, model=case["file"])["optimal"]

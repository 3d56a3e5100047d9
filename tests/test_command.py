import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import convexsvm as cs
from convexsvm.cli import main
from tests.support import FAMILY, blobs, build, reference

X, Y = blobs(12)
X = X.round(4)
FRAME = pd.DataFrame(X, columns=["length", "mass"]).assign(kind=np.where(Y > 0, "obèse", "lean"))
CSV = FRAME.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def solve(tmp_path, capsys):
    """Runs `convexsvm solve` on this content, and gives the status, the output and the errors."""

    def run(content, *options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return main(["solve", str(path), *options]), *capsys.readouterr()

    return run


def test_heart_scale_from_the_shell():
    arguments = ["--kernel", "rbf", "--gamma", "0.07692307692307693", "-C", "1"]
    command = [sys.executable, "-m", "convexsvm", "solve", reference("libsvm/heart_scale")]
    report = subprocess.check_output(command + arguments, encoding="utf-8")
    assert "100.8772915569, certified optimal" in report
    assert "132, 107 of them at the bound" in report


def test_the_demo_is_right_and_compiles_nothing():
    code = "import sys, convexsvm.cli as cli; print(cli.main(['demo']), 'numba' in sys.modules)"
    report = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")
    assert report.splitlines()[-1] == "0 False"
    for figure in ("3.9782694", "2.0077104", "16002.25", "115.1", "certified optimal"):
        assert figure in report


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV, []),
        (CSV.replace("\n", "\r\n").encode("utf-8-sig"), []),
        (CSV.replace("\n", "\r").encode("cp1252"), []),
        (CSV.replace(",", ", ").replace("\n", ",\n\n"), []),
        ("Mice, 2026\n\n" + FRAME.assign(zero=0).to_csv(), ["--label", "kind"]),
        ("Mice\n" + CSV, []),
        (FRAME.to_csv(), []),
        (FRAME.set_axis(range(1, 13)).to_csv(sep=" ", index_label=False), []),
        ("# length mass kind\n" + FRAME.to_csv(sep=" ", index=False, header=False), []),
        ("Exported 12:30\n" + CSV, []),
        (FRAME.to_csv(index=False, header=False), []),
        (FRAME.to_csv(index=False, sep="\t"), []),
        (FRAME.to_csv(index=False, sep=";", decimal=","), []),
        (FRAME.iloc[:, ::-1].to_csv(index=False), ["--label", "Kind"]),
        (FRAME.iloc[:, ::-1].to_csv(index=False, header=False), ["--label", "1"]),
        (pd.DataFrame(np.column_stack([X, Y])).to_csv(index=False), ["--header"]),
    ],
    ids=range(16),
)
def test_every_spelling_of_a_table_gives_the_same_answer(solve, content, options):
    status, out, _ = solve(content, "--json", *options)
    result, expected = json.loads(out), cs.SoftMargin(X, Y).solve()
    assert (status, result["optimal"], result["n_samples"]) == (0, True, 12)
    assert (result["objective"], result["b"]) == pytest.approx((expected.objective, expected.b))
    assert result["relative_gap"] < 1e-9


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("-C 5 --no-intercept", cs.SoftMargin(X, Y, 5, intercept=False)),
        ("--kernel rbf --solver osqp", cs.SoftMargin(X, Y, kernel=cs.RBF())),
        ("--kernel poly --degree 2 --coef0 3", cs.SoftMargin(X, Y, kernel=cs.Polynomial(2, 1, 3))),
        ("--kernel laplacian --gamma 2 -C inf", cs.HardMargin(X, Y, kernel=cs.Laplacian(2))),
        ("--formulation hard-margin --kernel rbf", cs.HardMargin(X, Y, kernel=cs.RBF())),
        (
            "--formulation least-squares --degree 2 --ridge 0.1",
            cs.LeastSquares(X, Y, basis=cs.PolynomialBasis(2), ridge=0.1),
        ),
    ],
)
def test_options_on_a_libsvm_file(solve, tmp_path, options, problem):
    dump_svmlight_file(X, Y, str(tmp_path / "source"), zero_based=False, comment="a: b")
    _, out, _ = solve((tmp_path / "source").read_bytes(), "--json", *options.split())
    assert json.loads(out)["objective"] == pytest.approx(problem.solve().objective)
    assert json.loads(out)["n_features"] == 2


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", "", "no data"),
        ("x,y\n,a\n2,a\n3,b\n", "", "1 missing cell in column 1 ('x'), on line 2"),
        ("a,b\n", "", "no data"),
        (CSV.encode("utf-16"), "", "not UTF-8"),
        ("x,y\n1,a\n?,b\n", "", "missing cell in column 1 ('x'), on line 3"),
        ("?,a\n1,a\n2,b\n", "", "missing cell in column 1, on line 1"),
        ("1,a\n2,NA\n", "", "missing cell in column 2, on line 2"),
        ("1,2,a\n2,b\n3,4,b\n", "", "Too few cells on line 2"),
        ("0,1\n0.5,0\n2.5,1\n", "", "--header or --no-header"),
        ("income,y\n12,500,0\n48,200,1\n", "", "Line 2 has 3"),
        ("5kg,yes\n2,no\n3,yes\n", "", "'5kg' is not a number"),
        ("a,1\nb,2\n", "", "--label"),
        ("1,200;a\n2,500;b\n", "", "thousands"),
        ("0,1,2\n5,6,1\n7,8,0\n", "", "--header or --no-header"),
        ("1,a\n2,b\n3,c\n", "", "3 classes"),
        (CSV, "--label weight", "'length', 'mass', 'kind'"),
        (CSV, "--label 0", "from 1 to 3"),
        (CSV, "--formulation least-squares", "'lean' is not a number"),
        (CSV, "--gamma 2", "--gamma does not apply"),
        (CSV, "--formulation hard-margin -C 2", "-C does not apply"),
        (CSV, "-C 0", "C must be greater than 0"),
        ("1 1:2\n-1 1:3\n1 2:1 1:5\n", "", "Line 3 is not in LIBSVM format"),
        ("1 1:2\n-1 1:nan\n", "", "Line 2 is not in LIBSVM format"),
        ("1 1:2\n-1 999999999:1\n", "", "the limit is"),
    ],
    ids=range(24),
)
def test_bad_input_exits_with_2_and_the_cause(solve, content, options, message):
    status, _, errors = solve(content, *options.split())
    assert status == 2
    assert message in errors


def test_a_missing_file(tmp_path, capsys):
    assert main(["solve", str(tmp_path / "absent.csv")]) == 2
    assert "absent.csv: No such file" in capsys.readouterr().err


def test_a_problem_without_an_answer_exits_with_1(solve):
    status, out, errors = solve("1,a\n2,b\n3,a\n", "-C", "inf", "--json")
    assert (status, json.loads(out)["error"]) == (1, "NotSeparableError")
    assert "hulls" in errors


def test_an_infinite_margin_is_valid_json(solve):
    assert json.loads(solve("1,a\n1,b\n", "--json")[1])["margin"] is None


@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation(solve, name):
    points, y = blobs(30, 3, gap=1.2)
    problem = build(name, points + 3, y)
    columns = [problem.X, *(getattr(problem, key) for key in "yt" if hasattr(problem, key))]
    content = pd.DataFrame(np.column_stack(columns)).to_csv(index=False, header=False)
    dashed = re.sub("(?<=[a-z1])(?=[A-Z])|(?<=LS)", "-", name).lower()
    flags = [f"{'-' if key == 'C' else '--'}{key}={value}" for key, value in FAMILY[name].items()]
    status, output, _ = solve(content, "--formulation", dashed, *flags, "--json")
    result = json.loads(output)
    assert (status, result["n_features"]) == (0, 3)
    assert result["objective"] == pytest.approx(problem.solve().objective)
    assert "certified optimal" in solve(content, "--formulation", dashed, *flags)[1]


def test_options_of_other_formulations_are_refused(solve):
    assert "--nu does not apply" in solve(CSV, "--nu", "0.3")[2]
    assert "--no-intercept does not" in solve(CSV, "--formulation", "nu-svm", "--no-intercept")[2]
    assert "give --label" in solve(CSV, "--formulation", "one-class")[2]
    assert solve(CSV, "--formulation", "one-class", "--kernel", "rbf", "--label", "kind")[0] == 0


def test_a_picture_has_the_files_headings(solve, tmp_path):
    path = tmp_path / "picture.svg"
    status, out, _ = solve(CSV, "--standardize", "--plot", str(path), "--json")
    assert (status, json.loads(out)["plot"]) == (0, str(path))
    assert all(words in path.read_text("utf-8") for words in ("length", "obèse", "standardize"))
    for name, message in (("picture.doc", "must end in"), ("absent/picture.png", "cannot write")):
        status, out, errors = solve(CSV, "--plot", str(tmp_path / name))
        assert (status, out) == (2, "")
        assert message in errors


@pytest.mark.parametrize(
    ("content", "doubt", "flag", "objective"),
    [
        ("pay;y\n800;0\n1.100;0\n1.300;1\n", "'1.100' may have", "--decimal=comma", 2 / 200**2),
        ("pay\ty\n800\t0\n1.000\t1\n", "'1.000' may have", "--decimal=comma", 2 / 200**2),
        ("0,1,0\n" + "0.5,0.5,0\n2.5,0.5,1\n" * 4, "reads 0, 1, 0", "--header", 0.5),
        ("400,410,420\n" + "0.5,0.5,0\n2.5,0.5,1\n" * 4, "reads 400,", "--header", 0.5),
        ("Größe,y\n0,a\n2,b\n".encode("utf-16"), "--encoding utf-16", "--encoding=utf-16", 0.5),
    ],
    ids=range(5),
)
def test_a_doubt_is_named_and_its_flag_settles_it(solve, content, doubt, flag, objective):
    status, _, errors = solve(content)
    assert (status, doubt in errors, flag.partition("=")[0] in errors) == (2, True, True)
    assert json.loads(solve(content, flag, "--json")[1])["objective"] == pytest.approx(objective)


def test_a_file_from_windows_says_how_to_get_its_letters(solve):
    content = "Größe,Käufer\n0,a\n2,b\n".encode("cp1252")
    assert "--encoding cp1252" in solve(content)[1]
    assert "--encoding cp1252" in solve(content, "--label", "Käufer")[2]
    assert "'Käufer'" in solve(content, "--label", "Käufer", "--encoding", "cp1252")[1]


@pytest.mark.parametrize("flags", [[], ["--header"]])
def test_a_first_heading_that_looks_like_a_comment(solve, flags):
    content = "# of rooms,area,price\n0,5,1\n2,5,7\n"
    result = json.loads(solve(content, "--label", "# of rooms", "--json", *flags)[1])
    assert (result["n_samples"], result["data"]["features"]) == (2, ["area", "price"])


def test_two_levels_of_row_names_are_no_features_in_silence(solve):
    frame = FRAME.set_axis(pd.MultiIndex.from_product([range(3), range(4)]))
    assert "--drop 1 2" in solve(frame.to_csv())[2]


def test_a_test_file_is_read_as_the_training_file_was(solve, tmp_path):
    test = tmp_path / "test"
    test.write_text("x;y\n1.200;1\n")
    assert "give --decimal comma" in solve("x;y\n0,5;0\n900;1\n", "--test", str(test))[2]
    test.write_text("a,x,p\nb,y,n\nc,y,n\n")
    content = "a,x,p\nb,y,n\na,x,p\nc,y,n\n"
    assert "3/3" in solve(content, "--encode", "1", "2", "--test", str(test))[1]


def test_the_advice_on_a_column_of_remarks_works(solve):
    content = FRAME.assign(remarks="checked").to_csv(index=False)
    flags = solve(content)[2].partition("To go on, add:")[2].split()
    assert solve(content, *flags, "--json")[0] == 0
    assert flags == ["--drop", "remarks", "--label", "kind"]


EXERCISE = [
    str(Path(__file__).parents[1] / "examples/exercise.csv"),
    "--kernel",
    "poly",
    "--degree",
    "2",
    "-C",
    "100",
]


def test_exact_prints_fractions(capsys):
    assert main(["solve", *EXERCISE, "--exact"]) == 0
    assert "22/3" in capsys.readouterr().out
    assert main(["solve", *EXERCISE, "--exact", "--json", "--test", EXERCISE[0]]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["alpha"], result["b"]) == (["0", "5/2", "0", "22/3", "29/6"], "9")
    assert result["test"]["correct"] == 5
    assert main(["solve", *EXERCISE, "--exact", "--solver", "SMO"]) == 2


def test_verify_takes_w(tmp_path):
    (tmp_path / "data").write_text("0,0,-1\n2,2,-1\n2,0,1\n3,0,1\n")
    (tmp_path / "w").write_text("w\n1\n-1\n")
    command = ["verify", str(tmp_path / "data"), "--formulation", "hard-margin"]
    for w, status in [("1,-2/2", 0), (str(tmp_path / "w"), 0), ("-1,1", 1), ("1", 2), ("one", 2)]:
        assert main([*command, "--w", w, "--b", "-1"]) == status
    assert main([*command, "--w", "1.0004,-1", "--decimals", "3"]) == 0
    assert main(command) == 2


def test_mark_reads_a_spreadsheets_file_and_keeps_text_as_text(tmp_path, capsys):
    answers, output = tmp_path / "answers.csv", tmp_path / "marks.csv"
    content = (
        "\ufeffFind w and b\r\n\r\nID;=Name;Alpha 1;Alpha 2;ALPHA3;alpha_4;α5; B \r\n"
        '007;"=1+1; é";0;2,5;0;7,333;4,833;9\r\n'
        "1e3;NA;0;2,5;0;7,333;4,833;-9\r\n"
        "009;@x;0;2;5;0;7,333;4,833;9\r\n"
        "010;-\r\n;;;\r\n"
    ).encode()
    answers.write_bytes(content)
    command = ["mark", *EXERCISE, str(answers), "--decimals", "3", "--output"]
    assert main([*command, str(output)]) == 0
    printed = capsys.readouterr().out
    assert "Correct: 1 of 4" in printed
    assert "Marking against SoftMargin: 5 points" in printed
    marks = pd.read_csv(output, dtype=str, keep_default_na=False)
    assert list(marks) == ["ID", "'=Name", "correct", "alpha", "b", "diagnosis"]
    assert marks.to_numpy()[:, :5].tolist() == [
        ["007", "'=1+1; é", "True", "True", "True"],
        ["1e3", "NA", "False", "True", "False"],
        ["009", "'@x", "False", "False", "False"],
        ["010", "'-", "False", "False", "False"],
    ]
    assert "more cells than the header" in marks.diagnosis[2]
    assert main([*command, str(answers)]) == 2
    assert answers.read_bytes() == content
    answers.write_text("id,b\n\x1b[8m007,9\n")  # which would hide all that a terminal shows next
    assert main([*command, str(output)]) == 0
    assert "\x1b" not in capsys.readouterr().out
    answers.write_text('id,b\n"007,9\n008,9\n')
    assert main([*command, str(output)]) == 2
    assert "Line 2 opens a quote" in capsys.readouterr().err

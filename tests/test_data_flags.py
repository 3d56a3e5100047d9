"""The command on files as people save them, against pandas, scikit-learn and LIBSVM."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil
from sklearn.datasets import dump_svmlight_file, load_svmlight_files
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import convexsvm as cs
from tests.support import blobs, reference, targets

X, Y = blobs(24, 3)
X = X * [1, 30, 0.01] + [0, 500, 0]
NEW, NEW_Y = blobs(60, 3, seed=1)
NEW = NEW * [1, 30, 0.01] + [0, 500, 0]
NAMES = ["length", "mass, in g", "fat share"]
FRAME = pd.DataFrame(X, columns=NAMES).assign(kind=np.where(Y > 0, "well", "ill"))
TEST = pd.DataFrame(NEW, columns=NAMES).assign(kind=np.where(NEW_Y > 0, "well", "ill"))
COLOURS = np.resize(["red", "green", "blue"], 24)
SMALL = "1.5,2,a\n2.5,1,b\n0.5,3,a\n3.5,1,b\n"

# LIBSVM's Python interface leaves its C library's file open.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def advice(error):
    return error.split("To go on, add: ")[1]


def assert_solves(result, X, y):
    expected = cs.SoftMargin(X, y).solve()
    assert result["n_samples"] == len(y)
    assert [*result["w"], result["b"]] == pytest.approx([*expected.w, expected.b], abs=1e-8)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("Mice\nExported by,Ann\nRows,4\n\nx,z,y\n" + SMALL, ""),
        ("Mice in May\n\nx z y\n" + SMALL.replace(",", " "), ""),
        ("```csv\nx,z,y\n" + SMALL + ",,\n```\n", ""),
        ("x,z,y\ncm,kg,\n" + SMALL + "Total,7,\n", "--skip 2,7-9"),
        (SMALL.replace(",", " ").replace(".", ","), ""),
        (SMALL.replace(",", "\t").replace("a", "class 1").replace("b", "class 2"), ""),
        (SMALL.replace(",", " ; ").replace("a", "class 1").replace("b", "class 2"), ""),
        (SMALL.replace("a", "False").replace("b", "True"), ""),
        (SMALL.replace("a", "None").replace("b", "inf"), ""),
        (SMALL.replace(",", " ", 1).replace(",", "\t"), "--delimiter space"),
        ('"1,5",2,a\n"2,5",1,b\n"0,5",3,a\n"3,5",1,b\n', ""),
        ("1,500;2;a\n2,500;1;b\n0,500;3;a\n3,500;1;b\n", "--decimal comma"),
        ("x,x,y\n" + SMALL, ""),
        ("x,z,y,\n1.5,2,a,1\n2.5,1,b,2\n0.5,3,a,4\n3.5,1,b,5\n", ""),
        ("Row.Names,x,z,y\n7,1.5,2,a\n3,2.5,1,b\n9,0.5,3,a\n1,3.5,1,b\n", ""),
        ('"x" "z" "y"\n"7" 1.5 2 a\n"3" 2.5 1 b\n"9" 0.5 3 a\n"1" 3.5 1 b\n', ""),
        (",Unnamed: 0,x,z,y\n0,0,1.5,2,a\n1,1,2.5,1,b\n2,2,0.5,3,a\n3,3,3.5,1,b\n", ""),
        ('x,z,y,n\n1.5,2,a,"two\n\nlines\n"\n2.5,1,b,5"\n0.5,3,a,\n3.5,1,b,\n', "--drop n"),
        ("x,z,y\n1,b\n" + SMALL + "1,n/A,a\n2,2,?\n", "--drop-missing"),
    ],
    ids=range(19),
)
def test_more_spellings_of_a_table(run, content, flags):
    result = run(f"solve data --json {flags}", data=content)
    assert_solves(result, [[1.5, 2], [2.5, 1], [0.5, 3], [3.5, 1]], [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("x,z,y\ncm,kg,\n" + SMALL, "", "--skip 1 or --skip 2"),
        ("x,z,y\n" + SMALL * 40 + "1,2,3,b\n", "", "Line 162 has 4 cells"),
        ('x,y,n\n1,a,"two\nlines"\n\n?,b,\n3,b,\n', "--drop n", "column 1 ('x'), on line 5"),
        ('x,z,y\n1,2,"a\n' + SMALL, "", "Line 2 opens a quote"),
        *(
            (f"{SMALL}{cell},1,a\n", "", f"Line 5, column 1: '{cell}' is not")
            for cell in ("inf", "1e999", "None", "True", "1_0", "0x10")
        ),
        ("x,y\nTrue,a\nFalse,b\n", "", "--encode x"),
        ("x;z;y\n1,5;1.200;a\n2,5;900;b\n", "", "--decimal comma"),
        ("x,z,y\n1,,a\n2,,b\n3,1,a\n", "", "add: --drop z"),
        ("x,z,y\n1,,a\n2,,b\n3,odd,a\n", "", "add: --drop z"),
        ("x,z,y\n1,,a\n2,,b\n", "--drop-missing", "No row is left"),
        ("x,y\n1,a\n2,a\n?,b\n", "--drop-missing", "only one class"),
        (",x,y\n0,1,a\n0,2,b\n", "", "add: --drop 1"),
        ("2019,2020,kind\n" + SMALL, "", "give --header"),
        (SMALL + "2,2,A\n", "", "add: --classes A,a b"),
        ("1,0\n2,1\n3,2\n4,2\n", "", "0 (1), 1 (1), 2 (2)"),
        ("1,0\n2,1\n3,2\n4,2\n", "", "--formulation least-squares"),
        (SMALL, "--classes a c", "'c', which is not one of the labels"),
        (SMALL, "--classes a a,b", "different labels on each side"),
        (SMALL, "--classes a,b rest", "different labels on each side"),
        (SMALL, "--classes a", "two sides"),
        ("1,0\n2,1\n", "--classes 0 1 --formulation lasso", "only to a classifier"),
        (SMALL, "--drop 1 2", "No column is left"),
        (SMALL, "--drop 1 --label 1", "cannot also be given to --drop or --encode"),
        (SMALL, "--encode 3", "holds the labels"),
        (SMALL, "--skip 0", "counted from 1"),
        ("1 1:2\n-1 1:3\n", "--encode 1", "is for tables"),
        ("1 1:2\n-1 1:3\n", "--drop 2", "from 1 to 1"),
        ("yes 1:2\nno 1:3\n", "", "a numeric label"),
        ("1 1:2\n-1 9000000:3\n" * 12, "--standardize", "svm-scale -l 0"),
        (SMALL, "--output nowhere/model", "--output cannot write"),
        (SMALL, "--output .", "--output cannot write"),
        (SMALL, "--output model --kernel laplacian", "change --kernel"),
        (SMALL, "--test m.range --output ./m.range", "would overwrite m.range"),
        (SMALL, "--test m.range --output m --scale", "would overwrite m.range"),
    ],
    ids=lambda value: value[:12],
)
def test_a_refusal_names_the_cause(run, content, flags, message):
    assert message in run(f"solve data {flags}", 2, **{"data": content, "m.range": SMALL})
    assert sorted(path.name for path in Path().iterdir()) == ["data", "m.range"]


def test_numbers_are_correctly_rounded(run):
    digits = np.random.default_rng(0).integers(10**17, 10**18, 200)
    cells = [f"0.{each}e{power % 40 - 20}" for power, each in enumerate(digits)]
    cells += ["9007199254740993", "18446744073709551615", "9" * 30]
    run("solve data --output model", data=f"{','.join(cells)},b\n{'0,' * len(cells)}a\n")
    assert cs.load_libsvm("model").vectors.toarray()[0, 1:].tolist() == list(map(float, cells))


def test_thousands_separators(run):
    for content, mark in ('"1,200.5",a\n900,b\n', "point"), ("1.200,5;a\n900;b\n", "comma"):
        flags = advice(run("solve data", 2, data=content))
        assert flags.split() == ["--decimal", mark]
        assert_solves(run(f"solve data --json {flags}"), [1200.5, 900], [0, 1])


def test_one_retry_mends_every_fault(run):
    table = FRAME.astype(object)
    table.insert(0, "pet's name", [f"mouse {k}" for k in range(24)])
    table.insert(2, "colour", COLOURS)
    table.loc[[3, 5, 8, 20], ["length", "colour"]] = [
        ["?", "red"],
        [1, "NA"],
        ["1.2.3", "red"],
        [1, "red"],
    ]
    table.loc[20, "kind"] = "unsure"
    error = run("solve data", 2, data=table)
    assert "column 2 ('length'), on line 5" in error
    assert "column 3 ('colour'), on line 7" in error
    result = run(f"solve data --json {advice(error)}")

    clean = table.drop(index=[3, 5, 8, 20])
    levels = pd.get_dummies(clean["colour"], prefix="colour", prefix_sep="=")
    expected = pd.concat([clean[NAMES[:1]], levels, clean[NAMES[1:]]], axis=1).astype(float)
    assert_solves(result, expected, clean["kind"])
    assert result["lines"] == list(clean.index + 2)
    data = result["data"]
    assert data["features"] == list(expected.columns)
    assert data["class_counts"] == clean["kind"].value_counts().to_dict()
    assert (data["dropped_lines"], data["skipped_lines"], data["rows_left_out"]) == (
        [5, 7],
        [10],
        1,
    )
    assert (data["dropped_columns"], data["label"]) == (["pet's name"], "kind")
    report = run(f"solve data {advice(error)}")
    for said in ("20 rows, 6 features", "on lines 5, 7", "'blue', 'green', 'red'", "'unsure' (1)"):
        assert said in report


@pytest.mark.parametrize(
    "words",
    [
        "data --drop length 'mass, in g'",
        "data --drop 1,2",
        "--drop 2 --drop LENGTH data",
        "--drop 1 data --drop 2",
    ],
)
def test_ways_to_list_columns(run, words):
    assert_solves(run(f"solve --json {words}", data=FRAME), X[:, 2], Y)


def test_spellings_of_a_word_are_encoded_as_one_but_codes_are_not(run):
    table = FRAME.assign(colour=["RED", "green.", *COLOURS[2:]], gene=np.resize(["Aa", "aa"], 24))
    data = run("solve data --label kind --encode colour gene --json", data=table)["data"]
    assert data["encoded"] == {"colour": ["blue", "green", "red"], "gene": ["Aa", "aa"]}
    assert "'RED' in column 5 ('colour') is taken for 'red'" in data["notes"]


def test_headings_reach_the_problem_and_an_id_is_pointed_out(run):
    assert "looks like an ID" not in run("solve data", data=FRAME)
    report = run("solve data --formulation l1-svm", data=FRAME.reset_index(names="no"))
    assert "--drop no leaves it out" in report
    assert "length" in report.partition("certified optimal")[2]


@pytest.mark.parametrize(
    ("words", "lesser", "greater"),
    [
        ("+9 -1.0", [-1], [9]),
        ("-1,9", [-1], [9]),
        ("10,11 -1,9", [-1, 9], [10, 11]),
        ("9 10,11", [9], [10, 11]),
        ("rest 10", [10], [-1, 9, 11]),
    ],
)
def test_classes(run, words, lesser, greater):
    y = np.resize([-1, 9, 10, 11], 24)
    dump_svmlight_file(X, y, "sparse", zero_based=False)
    kept = np.isin(y, lesser + greater)
    for file in ("data", "sparse"):
        result = run(f"solve --json --classes {words} {file}", data=FRAME.assign(kind=y))
        assert_solves(result, X[kept], np.isin(y[kept], greater))
        assert result["data"].get("rows_left_out", 0) == np.sum(~kept)
        assert result["data"]["positive_class"] == result["classes"][1]


def test_a_class_weight_follows_a_label_to_its_side(run):
    flags = "--classes red rest --class-weight green=3"
    result = run(f"solve data --json {flags}", data=FRAME.assign(kind=COLOURS))
    expected = cs.SoftMargin(X, COLOURS != "red", class_weight={True: 3}).solve()
    assert result["objective"] == pytest.approx(expected.objective)


@pytest.mark.parametrize(
    ("flag", "scaler"), [("--standardize", StandardScaler()), ("--scale", MinMaxScaler((-1, 1)))]
)
def test_scaling_a_test_file_and_a_saved_model(run, flag, scaler):
    constants = {"same": 7.0, "nearly": np.resize([0.3, 0.1 + 0.2], 24)}
    train, test = FRAME.assign(**constants), TEST.assign(same=7, nearly=0.3).iloc[:, ::-1]
    flags = f"data --label kind {flag}"
    result = run(
        f"solve {flags} --kernel rbf --gamma 0.5 --test new --output m --json", data=train, new=test
    )
    peer = SVC(gamma=0.5, tol=1e-10).fit(scaler.fit_transform(X), Y)
    assert result["b"] == pytest.approx(peer.intercept_[0], abs=1e-6)
    assert result["test"]["correct"] == np.sum(peer.predict(scaler.transform(NEW)) == NEW_Y)
    assert result["output"]["labels"] == {"ill": -1, "well": 1}

    # As svm-scale -r and svm-predict would.
    assert Path("m.range").read_text().startswith("x\n-1 1\n")
    raw, scaled = test[[*NAMES, *constants]].to_numpy(), np.zeros((60, 5))
    for index, low, high in np.loadtxt("m.range", skiprows=2):
        scaled[:, int(index) - 1] = -1 + 2 * (raw[:, int(index) - 1] - low) / (high - low)
    values = svmutil.svm_predict([], scaled, svmutil.svm_load_model("m"), "-q")[2]
    assert np.ravel(values) == pytest.approx(
        peer.decision_function(scaler.transform(NEW)), abs=1e-6
    )

    assert run(f"verify {flags} --model m --json")["optimal"]
    assert flag in run("verify data --label kind --model m", 2)


def test_a_test_file_takes_the_training_levels(run):
    colours = np.resize(["red", "pink", "green"], 60)
    train, test = FRAME.assign(colour=COLOURS), TEST.assign(colour=colours)
    flags = "--label length --drop kind --encode colour --formulation least-squares"
    result = run(f"solve data {flags} --test new --json", data=train, new=test.drop(columns="kind"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(COLOURS[:, None])
    errors = np.c_[NEW[:, 1:], encoder.transform(colours[:, None])] @ result["w"] - NEW[:, 0]
    assert result["test"]["rmse"] == pytest.approx(np.sqrt(np.mean((errors + result["b"]) ** 2)))
    assert "'pink'" in result["test"]["data"]["notes"][0]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (TEST.rename(columns={"length": "height"}), "lacks column 1 ('height')"),
        (TEST.drop(columns="kind"), "column 4 ('kind')"),
        (
            TEST.iloc[:, 1:].to_csv(index=False, header=False),
            "3 columns, but the training file has 4",
        ),
        (TEST.assign(kind=["unsure", *TEST["kind"][1:]]), "'unsure', on line 2"),
        ("1 1:2\n", "of the same kind"),
    ],
    ids=range(5),
)
def test_a_test_file_that_does_not_fit(run, test, message):
    assert message in run("solve data --test new", 2, data=FRAME, new=test)


def test_regression_and_one_class_on_a_test_file(run):
    (x, _), (z, _) = blobs(24, 3), blobs(60, 3, seed=1)
    files = {
        "data": pd.DataFrame(x, columns=NAMES).assign(t=targets(x)),
        "new": pd.DataFrame(z, columns=NAMES).assign(t=targets(z)),
    }
    line = "solve data --test new --kernel rbf --json --formulation"
    errors = SVR(tol=1e-10).fit(x, targets(x)).predict(z) - targets(z)
    rmse = run(f"{line} epsilon-svr", **files)["test"]["rmse"]
    assert rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    outliers = np.flatnonzero(OneClassSVM(tol=1e-10).fit(x).predict(z) < 0)
    assert run(f"{line} one-class --drop t")["test"]["outlier_lines"] == list(outliers + 2)


@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize("first", [0, 1])
def test_a_libsvm_test_file_of_another_width(run, width, first):
    (x, _), (z, _) = blobs(24, 3), blobs(60, width, seed=1)
    z[:, 0] *= width == 5  # so that the index 0 may be in one file alone
    dump_svmlight_file(x, targets(x), "data", zero_based=not first)
    dump_svmlight_file(z, targets(z), "new", zero_based=not first)
    result = run("solve data --test new --formulation epsilon-svr --kernel rbf --gamma 0.2 --json")
    model = svmutil.svm_train(*svmutil.svm_read_problem("data"), "-q -s 3 -g 0.2 -e 1e-10")
    squared = svmutil.svm_predict(*svmutil.svm_read_problem("new"), model, "-q")[1][1]
    assert (result["n_features"], result["test"]["rmse"]) == (3, pytest.approx(squared**0.5))


@pytest.mark.parametrize("rows", ["1,-1\n3,-1\n2,1\n4,1\n", "-1 1:1\n-1 1:3\n1 1:2\n1 1:4\n"])
def test_a_test_file_skips_only_the_lines_above_the_data(run, rows):
    result = run("solve data --test data --skip 1,3 --json", data="1 2:3:4\n" + rows)
    assert (result["lines"], result["data"]["skipped_lines"]) == ([2, 4, 5], [1, 3])
    assert (result["test"]["total"], result["test"]["data"]["skipped_lines"]) == (4, [1])


def test_a_skipped_line_does_not_decide_the_format(run):
    result = run("solve data --skip 1 --json", data="2026 Start:noon\n" + SMALL)
    assert_solves(result, [[1.5, 2], [2.5, 1], [0.5, 3], [3.5, 1]], [0, 1, 0, 1])


def test_libsvm_files_whose_indices_start_differently(run):
    dump_svmlight_file(X, Y, "data", zero_based=False)
    dump_svmlight_file(NEW, NEW_Y, "new", zero_based=True)
    assert "the same first index" in run("solve data --test new", 2)
    assert_solves(run("solve data --drop 2 --json"), X[:, [0, 2]], Y)


def test_messages_name_lines_and_flags(run):
    error = run("solve data -C inf", 1, data="x,y\n1,a\n\n2,b\n3,a\n")
    assert "lines 2, 5 is also an average of line 4" in error
    assert "--formulation soft-margin" in error
    assert ".weights" not in error
    assert "misclassified (line 4)" in run("solve data")


@pytest.mark.parametrize(
    ("name", "flags", "rows", "features"),
    [
        ("iris.data", "", 100, 4),
        ("islr_Auto.csv", "--label mpg --formulation least-squares", 392, 7),
        ("islr_Heart.csv", "", 297, 18),
        ("processed.cleveland.data", "--classes 0 1,2,3,4", 297, 13),
        ("saheart_cr_endings.csv", "", 462, 10),
        ("wdbc.data", "--drop 1", 569, 30),
        ("winequality-red.csv", "", 681 + 638, 11),
        ("winequality-white.csv", "", 2198 + 1457, 11),
        ("svmguide3.train.csv", "", 1243, 21),
        ("svmguide3.test.csv", "--drop 1 --formulation one-class --kernel rbf", 41, 21),
    ],
)
def test_public_tables_are_solved_with_the_advice_given(run, name, flags, rows, features):
    line = f"solve {shlex.quote(str(reference(f'csv/{name}')))} {flags} --standardize --json "
    result = run(line if "one-class" in flags else line + advice(run(line, 2)))
    assert (result["optimal"], result["n_samples"], result["n_features"]) == (True, rows, features)


GUIDE_1 = "libsvm/svmguide1", "libsvm/svmguide1.t", ""
GUIDE_3 = "csv/svmguide3.train.csv", "csv/svmguide3.test.csv", "--label 1"


@pytest.mark.parametrize(
    ("files", "flags", "published"),
    [
        (GUIDE_1, "--gamma auto", "2677/4000 (66.925%)"),
        (GUIDE_1, "--gamma 2 -C 2 --scale", "3875/4000 (96.875%)"),
        (GUIDE_3, "--gamma auto", "1/41 (2.43902%)"),
        (GUIDE_3, "--gamma auto --scale", "5/41 (12.1951%)"),
        (GUIDE_3, "--gamma 0.125 -C 128 --scale", "36/41 (87.8049%)"),
    ],
)
def test_the_accuracies_in_the_practical_guide(run, files, flags, published):
    train, test = (shlex.quote(str(reference(name))) for name in files[:2])
    report = run(f"solve {train} --test {test} {files[2]} --kernel rbf {flags}")
    assert f"Test accuracy: {published}" in report


def test_the_guides_96_15_percent_owes_one_point_to_libsvms_tolerance(run):
    train, test = map(reference, GUIDE_1[:2])
    x, y, z, expected = load_svmlight_files([train, test])
    scaler = MinMaxScaler((-1, 1)).fit(x.toarray())
    x, z = scaler.transform(x.toarray()), scaler.transform(z.toarray())
    loose, tight = (
        np.sum(SVC(gamma=0.25, tol=tol).fit(x, y).predict(z) == expected) for tol in (1e-3, 1e-8)
    )
    files = shlex.join([str(train), "--test", str(test)])
    result = run(f"solve {files} --kernel rbf --gamma auto --scale --json")
    assert loose / 4000 == 0.9615
    assert result["test"]["correct"] == tight == loose - 1

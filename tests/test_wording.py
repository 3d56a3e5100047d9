"""Each message in the library's terms and in the command's."""

import json
import pickle

import numpy as np
import pytest

import convexsvm as cs
from convexsvm.cli import main

X = np.array([[0.0], [1.0], [2.0], [3.0]])
APART, MIXED = ["a", "a", "b", "b"], ["a", "b", "a", "b"]


def table(labels):
    """With a heading and an empty line, so that row i is on line i + 3."""
    return "x,y\n\n" + "".join(f"{x:g},{y}\n" for x, y in zip(X[:, 0], labels, strict=True))


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Runs the command on a file with these labels, and gives all it said with single spaces."""
    monkeypatch.chdir(tmp_path)

    def run(words, labels=APART):
        (tmp_path / "data.csv").write_text(table(labels), encoding="utf-8")
        name, *options = words.split()
        main([name, "data.csv", *options])
        return " ".join("".join(capsys.readouterr()).split())

    return run


@pytest.mark.parametrize(
    ("call", "in_python", "words", "in_the_command"),
    [
        (
            lambda: cs.SoftMargin(X, APART, 0),
            "C must be greater than 0, but is 0. Try C=1, or C=inf for a hard margin.",
            "-C 0",
            "-C must be greater than 0, but is 0. Try -C 1, or -C inf for a hard margin.",
        ),
        (
            lambda: cs.SquaredHinge(X, APART, np.inf),
            "C must be finite for the squared hinge. For an infinite C, use HardMargin.",
            "--formulation squared-hinge -C inf",
            "-C must be finite for the squared hinge. For an infinite C, use "
            "--formulation hard-margin.",
        ),
        (
            lambda: cs.NuSVM(X, APART, 2),
            "nu is 2, but the feasible range is 0 < nu ≤ 1",
            "--formulation nu-svm --nu 2",
            "--nu is 2, but the feasible range is 0 < nu ≤ 1",
        ),
        (
            lambda: cs.RBF(-1),
            "gamma (unless 'scale' or 'auto') must be greater than 0",
            "--kernel rbf --gamma -1",
            "--gamma (unless 'scale' or 'auto') must be greater than 0",
        ),
        (
            lambda: cs.SoftMargin(X, APART, class_weight={"a": -1}),
            "class_weight['a'] must be greater than 0",
            "--class-weight a=-1",
            "--class-weight['a'] must be greater than 0",
        ),
        (
            lambda: cs.SoftMargin(X, APART).solve(time_limit=1e-9),
            "The time limit of 1e-09 s ran out. Allow more time.",
            "--time-limit 1e-9",
            "The time limit of 1e-09 s ran out. Raise --time-limit.",
        ),
        (
            lambda: cs.SoftMargin(X, MIXED).solve(time_limit=1e-9),
            "certified to tol=1e-09: the best, which is this error's .solution, has a relative",
            "--time-limit 1e-9",
            "certified to --tol 1e-09: the best has a relative",
        ),
        (
            lambda: cs.SoftMargin(X, APART, kernel=cs.Sigmoid(1, -1)).solve(),
            "Choose another kernel, or solve a nearby problem",
            "--kernel sigmoid --gamma 1 --coef0 -1",
            "Choose another kernel.",
        ),
    ],
    ids=range(8),
)
def test_an_error_names_arguments_in_python_and_flags_in_the_command(
    command, call, in_python, words, in_the_command
):
    with pytest.raises(cs.ConvexSVMError) as caught:
        call()
    assert in_python in str(caught.value)
    assert in_the_command in command(f"solve {words}")


def test_an_error_names_rows_in_python_and_lines_in_the_command(command):
    labels = ["a", "b", "a", "a"]
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(X, labels).solve()
    assert str(caught.value).endswith(
        "is also an average of row 1, to within rounding (the weights are in this error's "
        ".weights). Use SoftMargin with a finite C, or a more flexible kernel."
    )
    assert command("solve --formulation hard-margin", labels).endswith(
        "is also an average of line 4, to within rounding. Use --formulation soft-margin with a "
        "finite -C, or a more flexible kernel."
    )


def test_a_note_names_rows_in_python_and_lines_in_the_command(command):
    labels = ["a", "b", "a", "a"]
    assert "misclassified (row 1)" in str(cs.SoftMargin(X, labels).solve())
    assert "misclassified (line 4)" in command("solve", labels)


def test_the_worst_rows_are_lines_in_the_command(command, tmp_path):
    (tmp_path / "alpha").write_text("0\n0.5\n0.5\n0\n")
    result = cs.SoftMargin(X, APART).verify([0, 0.5, 0.5, 0], -0.75)
    assert "1 (gap 0.38), 2 (gap 0.38)" in str(result)
    assert "worst rows line 4 (gap 0.38), line 5 (gap 0.38)" in command(
        "verify --alpha alpha --b -0.75"
    )


def test_a_note_on_a_model_names_flags_in_the_command(command):
    command("solve --output model")
    assert "If that is wrong, give C." in cs.audit("model", X, APART).notes[0]
    assert "If that is wrong, give -C." in command("verify --model model")
    notes = json.loads(command("verify --model model --json"))["notes"]
    assert notes[0].endswith("give -C.")


@pytest.mark.parametrize("label", ["{0} {rows}", "time_limit", "C=1", "at row 1", "X has"])
def test_a_label_is_never_reworded(command, tmp_path, label):
    (tmp_path / "model").write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
        "nr_sv 1 1\nSV\n1 1:2\n-1 1:1\n"
    )
    said = command("verify --model model", ["a", "a", "b", label])
    assert "the file has 3 classes" in said
    assert f"the third to appear is {label!r} at line 6." in said


def test_an_error_from_another_process_is_still_reworded(command, monkeypatch):
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(X, MIXED).solve()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.weights.tolist()) == (str(caught.value), caught.value.weights.tolist())

    def fail(*_, **__):
        raise copy

    expected = command("solve --formulation hard-margin", MIXED).partition("convexsvm:")[2]
    monkeypatch.setattr(cs.SoftMargin, "solve", fail)
    assert "--formulation soft-margin" in expected
    assert command("solve", MIXED).endswith(expected)


def test_results_hold_plain_text_once_pickled(command):
    command("solve --output model")
    for result in (cs.SoftMargin(X, MIXED).solve(), cs.audit("model", X, APART)):
        stored = pickle.dumps(result)
        assert b"advice" not in stored
        assert pickle.loads(stored).notes == result.notes
        assert {type(note) for note in result.summary()["notes"]} == {str}

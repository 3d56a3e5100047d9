"""Index 0 of LIBSVM's files: a feature, or the serial number before precomputed kernel values."""

from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from scipy import sparse
from sklearn.datasets import load_digits

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(24, 3)
NEW, NEW_Y = blobs(40, 3, seed=1)
KERNEL = cs.RBF(0.3)
ORDER = np.random.default_rng(0).permutation(24)

# LIBSVM's Python interface leaves its C library's file open.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(points, first=0):
    return [{k: x for k, x in enumerate(row, first) if x} for row in np.asarray(points).tolist()]


def text(points, y, first=0):
    pairs = (" ".join(f"{k}:{x!r}" for k, x in row.items()) for row in rows(points, first))
    return "".join(f"{label:g} {row}\n" for label, row in zip(y, pairs, strict=True))


def numbered(K):
    return np.c_[1 + np.arange(len(K)), K]


def train(points, y, options, first=0):
    problem = svmutil.svm_problem(y, rows(points, first), isKernel="-t 4" in options)
    svmutil.svm_save_model("model", svmutil.svm_train(problem, f"-q -e 1e-10 {options}"))


def libsvm_values(points, first=0):
    model = svmutil.svm_load_model("model")
    return np.ravel(svmutil.svm_predict([], rows(points, first), model, "-q")[2])


@pytest.mark.parametrize(
    "kept", [np.arange(24), ORDER, ORDER[:15], np.r_[ORDER, ORDER[:4]]], ids=range(4)
)
def test_kernel_values_are_solved_as_libsvm_takes_them(run, kept):
    data, new = numbered(KERNEL(X))[kept], numbered(KERNEL(NEW, X))
    files = {"data": text(data, Y[kept]), "new": text(new, NEW_Y).replace(" 0:1.0 ", " 0:? ")}
    result = run("solve data --test new --output model --json", **files)
    expected = cs.SoftMargin(X[kept], Y[kept], kernel=KERNEL).solve()
    assert result["objective"] == pytest.approx(expected.objective)
    assert result["test"]["correct"] == np.sum(expected.predict(NEW) == NEW_Y)
    values = expected.decision_function(NEW)
    assert libsvm_values(new) == pytest.approx(values)
    for Z in (new, new[:, 1:], sparse.csr_array(new)):
        assert cs.load_libsvm("model").decision_function(Z) == pytest.approx(values)
    assert run("verify data --model model -C 1 --json")["optimal"]
    np.savetxt("alpha", expected.alpha)
    assert run("verify data --alpha alpha --json")["optimal"]


def test_kernel_values_with_other_flags(run):
    line = np.array([1, 3, 2, 4, 9, 0])  # the last point's zeros are left out of the file
    data = text(numbered(np.outer(line, line)), [-1, -1, 1, 1, 7, 7])
    assert run("solve data --classes -1 1 --json", data=data)["objective"] == pytest.approx(26 / 9)
    ridge = run("solve data --formulation kernel-ridge --json")["objective"]
    assert ridge == pytest.approx(cs.KernelRidge(line, [-1, -1, 1, 1, 7, 7]).solve().objective)
    for flags in ("--kernel linear", "--formulation lasso", "--scale", "--drop 0"):
        assert "precomputed" in run(f"solve data --formulation kernel-ridge {flags}", 2)
    assert run("solve data --classes -1 1 --no-precomputed --json")["n_features"] == 6


def test_a_bare_gram_matrix_is_one_when_the_flag_says_so(run):
    expected = cs.SoftMargin(X, Y, kernel=KERNEL).solve().decision_function(NEW)
    np.savetxt("table", np.c_[KERNEL(X), Y])
    for name in ("table", "sparse"):
        run(f"solve {name} --kernel precomputed --output model", sparse=text(KERNEL(X), Y))
        assert libsvm_values(numbered(KERNEL(NEW, X))) == pytest.approx(expected)


def test_what_only_resembles_kernel_values(run):
    files = {"gram": text(numbered(KERNEL(X)), Y), "points": text(X, Y, 1)}
    assert "for every training row" in run("solve gram --test points", 2, **files)
    assert "precomputed" in run("solve points --test gram", 2)
    run("solve points --output model")
    assert "precomputed" in run("verify gram --model model", 2)
    wide = text(numbered(KERNEL(X, NEW)), Y)
    assert "give --drop 0" in run("solve wide", 2, wide=wide)
    assert run("solve wide --drop 0 --json")["n_features"] == 40
    assert "Line 1 is not" in run("solve data", 2, data="1 0:? 1:2\n-1 0:3 1:1\n")
    for first in (np.ones(24), 1 + np.arange(24) % 2, 1 + np.arange(24)):
        assert run("solve data --json", data=text(np.c_[first, X], Y))["n_features"] == 4


def test_libsvms_own_precomputed_model():
    train(numbered(KERNEL(X)), Y, "-t 4 -c 100")
    model, new = cs.load_libsvm("model"), numbered(KERNEL(NEW, X))
    values = libsvm_values(new)
    assert model.decision_function(new) == pytest.approx(values)
    assert model.decision_function(new[:, 1:]) == pytest.approx(values)
    new[:, 0] = 7  # a test row may have any number there
    with pytest.raises(cs.InputError, match="zero_based=True"):
        model.predict(new)
    assert cs.load_libsvm("model", zero_based=True).decision_function(new) == pytest.approx(values)


@pytest.mark.parametrize("first", [0, 1])
def test_digits_whose_first_and_last_pixels_are_never_set(first):
    images, digits = load_digits(return_X_y=True)
    images, digits = images[np.isin(digits, (3, 8))], digits[np.isin(digits, (3, 8))]
    train(images[:60], digits[:60], "-g 0.001", first)
    values = libsvm_values(images[60:], first)
    for Z in (images[60:], sparse.csr_array(images[60:])):
        assert cs.load_libsvm("model").decision_function(Z) == pytest.approx(values)
    assert cs.audit("model", images[:60], digits[:60], tol=1e-5).optimal


def test_points_that_do_not_show_the_first_index():
    head = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    Path("model").write_text(head + "nr_sv 1 1\nSV\n0.25 1:1 2:-1\n-0.25 1:-1 2:1\n")
    points, y = np.array([[0, 1, -1], [0, -1, 1], [1, 5, -5]]), [1, -1, 1]
    assert cs.audit("model", points, y, C=1).optimal
    with pytest.raises(cs.InputError, match=r"zero_based=True.*zero_based=False"):
        cs.load_libsvm("model").predict(points)
    assert list(cs.load_libsvm("model", zero_based=True).predict(points)) == y
    assert list(cs.load_libsvm("model", zero_based=False).predict(points)) == [-1, 1, -1]
    assert list(cs.load_libsvm("model").predict(points[:, 1:])) == y


@pytest.mark.parametrize("first", [0, 1])
def test_our_own_file_shows_its_first_index(first):
    points, new = np.pad(X, [(0, 0), (1, 1)]), np.pad(NEW, [(0, 0), (1, 1)], constant_values=0.5)
    solution = cs.SoftMargin(points, Y, kernel=KERNEL).solve()
    cs.save_libsvm(solution, "model", zero_based=first == 0)
    values = solution.decision_function(new)
    assert libsvm_values(new, first) == pytest.approx(values)
    assert cs.load_libsvm("model").decision_function(new[:1]) == pytest.approx(values[:1])
    assert cs.audit("model", points, Y, C=1).optimal


def test_the_command_keeps_the_indices_of_a_zero_based_file(run):
    run("solve data --kernel rbf --gamma 0.3 --output model", data=text(X, Y))
    solution = cs.SoftMargin(X, Y, kernel=KERNEL).solve()
    assert libsvm_values(NEW) == pytest.approx(solution.decision_function(NEW))
    assert run("verify data --model model --json")["data"]["notes"] == []
    cs.save_libsvm(solution, "model")
    assert "wrong columns" in run("verify data --model model")
    run("solve data --scale --output model")
    ranges = np.loadtxt("model.range", skiprows=2)
    assert ranges == pytest.approx(np.c_[range(3), X.min(axis=0), X.max(axis=0)])

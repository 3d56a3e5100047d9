"""Model files, to and from the real LIBSVM, in the library and from the shell."""

import json

import numpy as np
import pytest
from libsvm import svmutil
from sklearn.datasets import dump_svmlight_file, load_iris

import convexsvm as cs
from convexsvm.cli import main
from tests.support import FAMILY, QUADRATIC, blobs, build, reference, reference_libsvm, targets

X, Y = blobs(60, 3)
X = X + 1
NEW = blobs(200, 3, seed=1)[0] + 1
LIBSVM_GAP = 1e-5  # it rounds the kernel to float32

# LIBSVM's Python interface leaves its C library's file open.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def trained(path, X, y, options):
    svmutil.svm_save_model(str(path), svmutil.svm_train(y, X, f"-q -e 1e-10 {options}"))
    return path


def predicted(path, Z):
    labels, _, values = svmutil.svm_predict([], Z, svmutil.svm_load_model(str(path)), "-q")
    return np.array(labels), np.ravel(values)


def numbered(K):
    return [dict(enumerate([row + 1, *values])) for row, values in enumerate(K.tolist())]


@pytest.mark.parametrize("labels", [(-1, 1), (7, 2), (0.0, 1.0)])
@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(), cs.Polynomial(3, 0.3, 2)], ids=repr)
def test_libsvm_predicts_the_same_from_our_file(tmp_path, kernel, labels):
    y = np.where(Y > 0, *labels)
    solution = cs.SoftMargin(X, y, 5, kernel=kernel).solve()
    cs.save_libsvm(solution, tmp_path / "model")
    classes, values = predicted(tmp_path / "model", NEW)
    assert classes.tolist() == solution.predict(NEW).tolist()
    assert values == pytest.approx(solution.decision_function(NEW), abs=1e-10)
    assert cs.audit(tmp_path / "model", X, y, C=5, tol=1e-9).optimal


def test_words_and_a_precomputed_kernel(tmp_path):
    kernel = cs.Laplacian(0.3)
    solution = cs.SoftMargin(kernel(X), np.where(Y > 0, "b", "a"), kernel=cs.Precomputed()).solve()
    cs.save_libsvm(solution, tmp_path / "model")
    classes, values = predicted(tmp_path / "model", numbered(kernel(NEW, X)))
    assert values == pytest.approx(solution.decision_function(kernel(NEW, X)), abs=1e-10)
    assert set(classes) == {-1, 1}


def test_what_float64_would_cancel_is_saved_as_w_or_refused(tmp_path):
    solution = cs.SoftMargin(X + 1e6, Y).solve()
    cs.save_libsvm(solution, tmp_path / "model")
    values = predicted(tmp_path / "model", NEW + 1e6)[1]
    assert values == pytest.approx(solution.decision_function(NEW + 1e6), abs=1e-8)
    with pytest.raises(cs.InputError, match="LIBSVM would get"):
        cs.save_libsvm(cs.SoftMargin(X + 1e6, Y, kernel=cs.Polynomial(2)).solve(), tmp_path / "m")
    with pytest.raises(cs.InputError, match="no kernel like Laplacian"):
        cs.save_libsvm(cs.SoftMargin(X, Y, kernel=cs.Laplacian()).solve(), tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("labels", [(1, -1), (0, 1), (5, 3)])
@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ("-t 0", cs.Linear()),
        ("-g 0.25", cs.RBF(0.25)),
        ("-t 1 -d 2 -g 0.5", cs.Polynomial(2, 0.5, 0)),
    ],
)
def test_a_libsvm_model_is_audited(tmp_path, options, kernel, labels):
    rows, y = np.vstack([X, X[:9]]), np.where(np.append(Y, Y[:9]) > 0, *labels)
    path = trained(tmp_path / "model", rows, y, f"-c 2 {options}")
    result = cs.audit(str(path), rows, y, tol=LIBSVM_GAP)
    assert result.optimal
    assert (
        result.lower <= cs.SoftMargin(rows, y, 2, kernel=kernel).solve().objective <= result.upper
    )
    assert "was taken for it: 2." in result.notes[-1]
    assert cs.audit(path, rows, y, C=4, tol=LIBSVM_GAP).slips[0].kind == "factor in C"


def test_multiclass_with_class_weights(tmp_path):
    X, y = load_iris(return_X_y=True)
    y = np.array([3, 1, 2])[y]
    path = trained(tmp_path / "model", X, y, "-c 0.5 -w2 3 -g 0.2")
    assert cs.audit(path, X, y, C=0.5, class_weight={2: 3}, tol=LIBSVM_GAP).optimal
    assert not cs.audit(path, X, y, C=0.5, tol=LIBSVM_GAP).optimal
    inferred = cs.audit(path, X, y, tol=LIBSVM_GAP)
    assert inferred.optimal
    assert "1.5 for class 2" in inferred.notes[-1]


def test_a_class_with_one_row_at_its_cap(tmp_path):
    """Class 0 has the lower cap, 0.5, and only the row at 4 reaches it."""
    points, y = np.array([[-1.0], [0], [4], [3], [5]]), np.array([0, 0, 0, 1, 1])
    path = trained(tmp_path / "model", points, y, "-t 0 -c 0.5 -w1 8")
    audit = cs.audit(path, points, y, tol=LIBSVM_GAP)
    assert audit.optimal
    assert "0.5 for class 0" in audit.notes[0]
    assert not cs.audit(path, points, y, C=4, tol=LIBSVM_GAP).optimal


def test_a_precomputed_model(tmp_path):
    K = cs.RBF(0.3)(X)
    problem = svmutil.svm_problem(Y, numbered(K), isKernel=True)
    model = svmutil.svm_train(problem, "-q -t 4 -e 1e-10")
    svmutil.svm_save_model(str(tmp_path / "model"), model)
    for data in (K, np.c_[np.arange(1, 61), K]):
        assert cs.audit(tmp_path / "model", data, Y, tol=LIBSVM_GAP).optimal


def test_the_svmguide1_model_is_read_as_libsvm_reads_it():
    X, y = reference_libsvm("svmguide1")
    path = reference("libsvm/svmguide1.model")
    result = cs.audit(path, X, y)
    assert result.lower == pytest.approx(1061.528918, abs=1e-3)  # the published objective
    assert result.b == 0.49526608854956916
    assert result.decision_values == pytest.approx(predicted(path, X)[1], abs=1e-6)
    expected = np.loadtxt(reference("libsvm/svmguide1.predict"))
    assert (
        cs.load_libsvm(path).predict(reference_libsvm("svmguide1.t")[0]).tolist()
        == expected.tolist()
    )


def test_a_loaded_model_votes_as_libsvm_does(tmp_path):
    X, y = load_iris(return_X_y=True)
    path = trained(tmp_path / "model", X, np.array([3, 1, 2])[y], "-g 0.2")
    Z = np.random.default_rng(0).uniform(0, 7, (300, 4))
    model, (classes, values) = cs.load_libsvm(path), predicted(path, Z)
    assert model.predict(Z).tolist() == classes.tolist()
    assert np.ravel(model.decision_function(Z)) == pytest.approx(values)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "ranking", "is none of c_svc"),
        ("SV\n", "", "not a LIBSVM model"),
        ("rho ", "rho x", "line rho"),
        ("total_sv ", "total_sv " + "9" * 30, "line total_sv"),
        ("gamma", "gama", "line gamma"),
        ("total_sv ", "total_sv 1", "cut short"),
        (" 2:", " 2;", "Line 10 is not a support vector"),
        (" 3:", " 4:", "uses 4 features"),
        (" 1:", " 1:9", "not among the rows|not a support vector"),
    ],
)
def test_a_damaged_model(tmp_path, old, new, message):
    path = trained(tmp_path / "model", X, Y, "")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(cs.InputError, match=message):
        cs.audit(path, X, Y)


@pytest.fixture
def data(tmp_path):
    dump_svmlight_file(X, Y, str(tmp_path / "data"), zero_based=False)
    return str(tmp_path / "data")


def test_the_command_on_models(tmp_path, data, capsys):
    ours, theirs = str(tmp_path / "ours"), str(trained(tmp_path / "theirs", X, Y, "-c 100 -e 0.1"))
    assert main(["solve", data, "--kernel", "rbf", "--output", ours]) == 0
    assert main(["verify", data, "--model", ours, "--rigorous"]) == 0
    capsys.readouterr()
    assert main(["verify", data, "--model", theirs, "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["optimal"], result["n_samples"]) == (False, 60)
    assert result["slips"][0]["kind"] == "stopped early"
    assert main(["verify", data, "--model", data]) == 2
    assert main(["verify", data, "--model", ours, "--kernel", "rbf"]) == 2
    assert main(["solve", data, "--output", data]) == 2


@pytest.mark.parametrize(
    "text",
    [
        "0.25\n0\n0.25\n",
        "\ufeffalpha\r\n2.5e-01\r\n0\r\n0.25\r\n\r\n",
        "1/4, 0, 1/4",
        "[0.25 0.   0.25]",
        "array([0.25, 0.  ,\n       0.25])",
        "0,25\n0\n0,25\n",
        ",0\n0,0.25\n1,0.0\n2,0.25\n",
        '"","x"\n"1",0.25\n"2",0\n"3",0.25\n',
        "alpha;label\n0,25;a\n0;a\n0,25;b\n",
        "0\n0.25\n0.0\n0.25\n",
        "0,1,2\n0.25,0.0,0.25\n",
        "# from my solver\n0,25;0;0,25\n",
    ],
)
def test_the_command_on_alpha(tmp_path, text, capsys):
    (tmp_path / "data.csv").write_text("3,3,1\n4,3,1\n1,1,-1\n")
    (tmp_path / "alpha").write_bytes(text.encode())
    command = ["verify", str(tmp_path / "data.csv"), "--alpha", str(tmp_path / "alpha")]
    assert main(command) == 0
    assert main([*command, "--b", "-4/2", "-C", "1/2", "--class-weight", "-1=3,1=2"]) == 0
    assert main([*command, "--b", "2"]) == 1
    assert "sign of b is flipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n0.25\n0\n0.25\n", "4 numbers, but the data have 3 rows"),
        (",alpha\n0,0.25\n2,0.25\n1,0.0\n", "not in sequence"),
        ("a,b\n0.25,1\n0,1\n0.25,1\n", "Give that column the heading alpha"),
        ("0.25\nNA\n0.25\n", "Line 2, column 1: 'NA'"),
    ],
)
def test_an_unclear_alpha_file(tmp_path, text, message, capsys):
    (tmp_path / "data.csv").write_text("3,3,1\n4,3,1\n1,1,-1\n")
    (tmp_path / "alpha").write_text(text)
    assert main(["verify", str(tmp_path / "data.csv"), "--alpha", str(tmp_path / "alpha")]) == 2
    assert message in capsys.readouterr().err


def test_our_own_file_is_audited_with_words_for_labels(tmp_path):
    words = np.where(Y > 0, "well", "ill")
    cs.save_libsvm(cs.SoftMargin(X, words, class_weight={"ill": 2}).solve(), tmp_path / "model")
    model = cs.load_libsvm(tmp_path / "model")
    assert cs.audit(model, X, words, C=1, class_weight={"ill": 2}).optimal
    assert "class_weight" in cs.audit(model, X, words, C=1).notes[-1]


TWICE = np.vstack([X, X[:15]])
LABELS, TARGETS = np.resize(Y, 75), targets(TWICE)
KINDS = {
    "nu_svc": ("-s 1 -n 0.4", LABELS, {"nu": 0.4}),
    "three classes": ("-s 1 -n 0.6", np.digitize(TWICE[:, 0], [0.5, 1.5]), {"nu": 0.6}),
    "one_class": ("-s 2 -n 0.3", LABELS, {"nu": 0.3}),
    "epsilon_svr": ("-s 3 -c 2 -p 0.3", TARGETS, {"C": 2, "epsilon": 0.3}),
    "nu_svr": ("-s 4 -c 2 -n 0.3", TARGETS, {"C": 2, "nu": 0.3}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_other_types_of_model(tmp_path, kind, capsys):
    options, y, parameters = KINDS[kind]
    path = trained(tmp_path / "model", TWICE, y, f"{options} -g 0.25")
    # LIBSVM's Python interface overruns a buffer on a nu_svc with three classes.
    (tmp_path / "copy").write_text(path.read_text().replace("nu_svc", "c_svc"))
    model, (labels, values) = cs.load_libsvm(path), predicted(tmp_path / "copy", NEW)
    assert model.predict(NEW) == pytest.approx(labels)
    assert model.decision_function(NEW).ravel() == pytest.approx(values)
    assert cs.audit(path, TWICE, y, **parameters, tol=1e-4).optimal
    inferred = cs.audit(path, TWICE, y, tol=1e-4)
    assert inferred.optimal
    for name, value in parameters.items():
        assert float(
            inferred.notes[-1].split(f"{name} = ")[1].split()[0].strip(",")
        ) == pytest.approx(value, 1e-4)
        assert not cs.audit(path, TWICE, y, **parameters | {name: 0.8 * value}, tol=1e-4).optimal
    with pytest.raises(cs.InputError, match="class_weight does not apply"):
        cs.audit(path, TWICE, y, class_weight="balanced")
    np.savetxt(tmp_path / "data", np.column_stack([TWICE, y][: 1 + (kind != "one_class")]))
    assert main(["verify", str(tmp_path / "data"), "--model", str(path), "--tol", "1e-4"]) == 0


@pytest.mark.parametrize("name", FAMILY)
def test_libsvm_predicts_the_same_for_every_formulation(tmp_path, name):
    options = {"kernel": cs.RBF()} if name in QUADRATIC else {}
    solution = build(name, X, Y, **options).solve()
    cs.save_libsvm(solution, tmp_path / "model")
    labels, values = predicted(tmp_path / "model", NEW)
    assert values == pytest.approx(solution.decision_function(NEW), abs=1e-10)
    assert labels == pytest.approx(solution.predict(NEW))


@pytest.mark.parametrize(
    ("points", "nu", "kernel"),
    [
        (np.array([[0.0, 0.0], [2.0, 1.0]]), 0.25, cs.RBF(0.3)),
        (X, 0.2, cs.RBF(2)),
        (X + 5, 0.3, cs.Linear()),
        (X + 1e5, 0.3, cs.Linear()),
        (30 * X + 200, 0.3, cs.Polynomial(4)),
    ],
    ids=range(5),
)
def test_a_one_class_model_keeps_its_boundary_points(tmp_path, points, nu, kernel):
    solution = cs.OneClass(points, nu, kernel=kernel).solve()
    cs.save_libsvm(solution, tmp_path / "model")
    expected = solution.predict(points).tolist()
    assert predicted(tmp_path / "model", points)[0].tolist() == expected
    assert cs.load_libsvm(tmp_path / "model").predict(points).tolist() == expected


@pytest.mark.parametrize(
    ("options", "y", "given"),
    [
        ("-c 3", Y, {}),
        ("-t 1 -d 2 -r 1 -c 0.5 -w0 2", np.arange(60) % 3, {"class_weight": {0: 2}}),
        ("-c 0.5 -w1 2", Y, {}),
        ("-s 1 -n 0.4", Y, {}),
        ("-s 2 -n 0.3", Y, {}),
        ("-s 3 -c 2 -p 0.3", targets(X), {}),
        ("-s 4 -c 2 -n 0.3", targets(X), {}),
    ],
)
def test_a_model_in_memory_is_audited_with_its_own_parameters(options, y, given):
    model = svmutil.svm_train(y, X, f"-q -e 1e-10 {options}")
    assert cs.audit(model, X, y, tol=1e-4, **given).optimal
    model.rho[0] += 0.1
    assert not cs.audit(model, X, y, tol=1e-4, **given).optimal


def test_a_model_in_memory_that_was_loaded_or_has_a_precomputed_kernel(tmp_path):
    loaded = svmutil.svm_load_model(str(trained(tmp_path / "model", X, Y, "-c 3")))
    result = cs.audit(loaded, X, Y, tol=LIBSVM_GAP)
    assert result.optimal
    assert "taken for it: 3." in result.notes[-1]
    K = cs.RBF(0.3)(X)
    model = svmutil.svm_train(Y, numbered(K), "-q -e 1e-10 -t 4 -c 2")
    assert cs.audit(model, K, Y, tol=LIBSVM_GAP).optimal

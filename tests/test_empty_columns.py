"""Columns of a sparse X that hold nothing change no answer, and cost no memory but that of w."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.estimators import SVMClassifier, SVMRegressor
from tests.support import FAMILY, blobs

WIDTH = 2**21
PLACES = np.array([5, 70_000, 1_000_000, WIDTH - 1])


def spread(X, places=PLACES, width=WIDTH):
    stored = sparse.csr_array(X)
    return sparse.csr_array((stored.data, places[stored.indices], stored.indptr), (len(X), width))


def build(name, X, y, **options):
    kind = getattr(cs, name)
    data = [] if name == "OneClass" else [y] if issubclass(kind, cs.Classifier) else [np.cumsum(y)]
    return kind(X, *data, **FAMILY[name] | options)


@pytest.fixture
def little_memory():
    """No more than a few dense vectors, whose pages are mostly never touched."""
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 8 * WIDTH


@pytest.mark.parametrize("name", FAMILY)
def test_every_formulation_has_the_answer_without_them(name, little_memory):
    X, y = blobs(40, 4, gap=1)
    X += 3
    problem, plain = build(name, spread(X), y), build(name, X, y).solve()
    solution = problem.solve()
    assert solution.objective == pytest.approx(plain.objective, rel=1e-9)
    assert solution.w[PLACES] == pytest.approx(plain.w, abs=1e-8)
    assert (len(solution.w), np.count_nonzero(solution.w)) == (WIDTH, np.count_nonzero(plain.w))
    assert solution.support_vectors.shape == (len(solution.support), WIDTH)
    assert solution.predictor(spread(X + 1)) == pytest.approx(plain.predictor(X + 1), abs=1e-7)
    assert str(solution).startswith(repr(problem))
    assert problem.verify(**solution.unrounded, rigorous=True).optimal


KERNELS = [cs.RBF(0.3), cs.Laplacian(0.3), cs.Polynomial(2), cs.RBF(0.3) * cs.Linear() + 1]


@pytest.mark.parametrize("rows", [40, 600])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_new_points_may_use_a_column_that_was_empty(kernel, rows, little_memory):
    X, y = blobs(rows, 4)
    Z = blobs(1000, 4, seed=1)[0]
    X[:, 1] = 0
    solution = cs.SoftMargin(spread(X), y, kernel=kernel).solve()
    plain = cs.SoftMargin(X, y, kernel=kernel).solve()
    assert solution.w is None
    restored = pickle.loads(pickle.dumps(solution))
    assert restored.decision_function(spread(Z)) == pytest.approx(plain.predictor(Z), abs=1e-7)


@pytest.mark.parametrize("ridge", [0, 2])
def test_least_squares(ridge, little_memory):
    X, y = blobs(30, 4)
    wide, narrow = (cs.LeastSquares(each, np.cumsum(y), ridge=ridge) for each in (spread(X), X))
    fit, expected = wide.solve(), narrow.solve()
    assert (np.count_nonzero(fit.w), fit.w[PLACES]) == (4, pytest.approx(expected.w))
    assert fit.predict(spread(2 * X)) == pytest.approx(expected.predict(2 * X))
    w = fit.w.copy()
    w[0] = 1  # which only a ridge charges for
    assert wide.verify(w=w, b=fit.b).upper == pytest.approx(expected.objective + ridge)


@pytest.mark.parametrize("kind", [cs.LeastSquares, cs.KernelRidge])
def test_leaving_one_out(kind, little_memory):
    X, y = blobs(30, 4)
    wide, narrow = (
        cs.cross_validate(kind(each, np.cumsum(y)), ridge=[1], cv="loo") for each in (spread(X), X)
    )
    assert wide.best_score == pytest.approx(narrow.best_score)


def test_gamma_counts_every_column():
    X, y = blobs(40, 4)
    problem = cs.SoftMargin(spread(X), y, kernel=cs.RBF("auto"))
    plain = cs.SoftMargin(X, y, kernel=cs.RBF(1 / WIDTH))
    assert problem.solve().objective == pytest.approx(plain.solve().objective, rel=1e-9)


def test_more_bits_are_to_be_had(little_memory):
    X, y = np.arange(2001.0, 2007)[:, None], [0, 1, 0, 1, 0, 1]
    for kernel in (cs.Polynomial(5), cs.RBF(1e-4)):
        solution = cs.HardMargin(spread(X), y, kernel=kernel).solve()
        assert "balls" in solution.certificate.precision
        assert solution.decision_function(spread(X)) == pytest.approx([-1, 1] * 3)


def test_a_weight_on_an_empty_column_pays_its_penalty():
    X, y = blobs(40, 4)
    problem = cs.SoftMargin(spread(X), y)
    solution = problem.solve()
    w = solution.w.copy()
    w[6] = 2
    report = problem.verify(w=w, b=solution.b)
    assert (report.verdict, report.upper) == ("suboptimal", pytest.approx(solution.objective + 2))


def test_errors_notes_and_programs_have_every_column(little_memory):
    with pytest.raises(cs.NotSeparableError) as caught:
        cs.HardMargin(spread(np.array([[1.0], [2], [4]])), [0, 1, 0]).solve()
    assert (len(caught.value.point), caught.value.point[5]) == (WIDTH, pytest.approx(2))
    X, y = blobs(40, 4)
    with pytest.raises(cs.NotCertifiedError) as refusal:
        cs.L1SVM(spread(X), y).solve(tol=1e-30)
    assert f"of {WIDTH:,} weights are not 0: x6 (" in refusal.value.solution.notes[-1]


def test_a_program_is_given_its_answer():
    X, y = blobs(40, 4)
    program = cs.SoftMargin(spread(X), y).primal()
    solution = program.solve()
    assert program.cvxpy.value == pytest.approx(solution.objective)
    assert (program.variables["w"].value == solution.w).all()


@pytest.mark.parametrize("rows", [40, 100])
@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(0.3)], ids=str)
def test_studies_and_estimators(kernel, rows):
    X, y = blobs(rows, 4)
    found = []
    for data in (X, spread(X)):
        problem = cs.SoftMargin(data, y, kernel=kernel)
        found.append(
            [
                cs.cross_validate(problem, C=[0.1, 1], cv=2).best["C"],
                problem.path(C=(0.1, 0.2)).at(0.15).objective,
                cs.Lasso(data, y).path(penalty=[1, 2]).at(1.5).objective,
                *SVMClassifier(kernel=kernel).fit(data, y).decision_function(data),
                *SVMRegressor(kernel=kernel).fit(data, y).predict(data),
            ]
        )
    assert found[1] == pytest.approx(found[0], abs=1e-7)

import enum
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(10)
FRAME = pd.DataFrame(X, columns=["length", "mass"], index=range(50, 60))


def with_cell(array, index, value):
    changed = np.array(array, dtype=type(value) if isinstance(value, float) else object)
    changed[index] = value
    return changed


@pytest.mark.parametrize("kernel", [cs.Linear(), cs.Polynomial(2), cs.RBF()], ids=repr)
@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Float64"),
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.lil_matrix,
        np.vectorize(Fraction),
    ],
)
def test_every_container_gives_the_same_answer(convert, kernel):
    points = X + [0, 30]  # noqa: RUF005
    expected = cs.SoftMargin(points, Y, kernel=kernel).solve().decision_function(points)
    solution = cs.SoftMargin(convert(points), Y[:, None], kernel=kernel).solve()
    assert solution.decision_function(convert(points)) == pytest.approx(expected, abs=1e-9)
    assert solution.decision_function(points) == pytest.approx(expected, abs=1e-9)
    assert solution.predict(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
@pytest.mark.parametrize("pair", [("cat", "dog"), (0, 1), (False, True), (2.5, 4.0), (-7, -3)])
def test_labels_come_back(pair, wrap):
    low, high = pair
    solution = cs.HardMargin([3, 0, 1], wrap([high, low, low])).solve()
    predicted = solution.predict([-5, 9]).tolist()
    assert predicted == [low, high]
    assert type(predicted[0]) is type(low)
    assert solution.decision_function([9])[0] > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": with_cell(X, (3, 1), np.nan)}, "X has NaN at row 3, column 1. Drop"),
        (
            {"X": sparse.csc_array(with_cell(X, (4, 0), np.inf))},
            "X has infinity at row 4, column 0",
        ),
        ({"X": FRAME.mask(FRAME.eq(X[2, 1]))}, "X has NaN at row 2, column 'mass'"),
        ({"X": np.ma.masked_equal(X, X[6, 0])}, "row 6, column 0"),
        ({"X": with_cell(X, (5, 0), None)}, "X has None at row 5"),
        ({"X": with_cell(X, (5, 1), "?").tolist()}, "X has '.' at row 5, column 1"),
        ({"X": [[1, 2], [3, 4], [5]]}, "X is ragged: row 2"),
        ({"X": X + 1j}, "X holds complex"),
        ({"X": X[:, :, None]}, "X has shape"),
        ({"X": [], "y": []}, "X is empty"),
        ({"X": X[:, :0]}, "X is empty"),
        ({"y": Y[:9]}, "y has 9 values but X has 10 rows"),
        ({"y": np.column_stack([Y, Y])}, "y has shape"),
        ({"y": np.ones(10)}, "y has only one class"),
        ({"y": with_cell(Y, 7, 5.0)}, "y has 3 classes .* at row 7"),
        ({"y": with_cell(Y, 2, np.nan)}, "y has no usable label at row 2"),
        ({"y": with_cell(Y, 2, np.inf)}, "y has no usable label at row 2"),
        ({"y": pd.Series(["a", pd.NA] * 5, dtype="string")}, "y has no usable label at row 1"),
        ({"y": [1, "a"] * 5}, "cannot be sorted"),
        ({"C": 0}, "C must be greater than 0"),
        ({"C": -1}, "C must be greater than 0"),
        ({"C": np.nan}, "C must be a number"),
        ({"C": "1"}, "C must be a number"),
        ({"sample_weight": -Y}, "sample_weight is -1 at row 1"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2 values"),
        ({"sample_weight": Y > 0}, "every row of class -1"),
        ({"class_weight": {"1": 2}}, "class_weight names '1'"),
        ({"class_weight": "even"}, "class_weight is 'even'"),
        ({"kernel": "rbf"}, "such as RBF"),
        ({"kernel": cs.RBF}, "such as RBF"),
        ({"kernel": cs.Precomputed()}, "square"),
        ({"intercept": "no"}, "True or False"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(cs.InputError, match=message) as caught:
        cs.SoftMargin(**{"X": X, "y": Y} | changes)
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, cs.ConvexSVMError)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.solve().predict(np.ones((4, 3))), "Z has 3 column.s. but X had 2"),
        (lambda p: p.solve().predict([1, 2]), "single point"),
        (lambda p: p.solve().predict([[1, 2], [np.nan, 0]]), "Z has NaN at row 1"),
        (lambda p: p.replace(C=2).solve().predict(FRAME[["mass", "length"]]), "in that order"),
        (lambda p: p.solve("GUROBY"), "CLARABEL"),
        (lambda p: p.solve("SCIPY"), "quadratic"),
        (lambda p: p.solve(tol=0), "tol"),
        (lambda p: p.solve(time_limit=-1), "time_limit"),
        (lambda p: p.dual().solve(max_itr=3), "refused the options"),
        (lambda p: p.replace(gamma=2), "no argument 'gamma'"),
        (lambda p: p.replace(X=X * 1e200).solve(), "Rescale"),
        (lambda p: p.replace(X=np.tri(10), kernel=cs.Precomputed()).solve(), "not symmetric"),
        (lambda p: cs.LeastSquares(X, with_cell(Y, 1, np.nan)), "t has NaN at row 1"),
        (lambda p: cs.LeastSquares(X, Y[:3]), "t has 3 values"),
        (lambda p: cs.LeastSquares(X, Y, ridge=-1), "ridge must be 0 or more"),
        (lambda p: cs.LeastSquares(X, Y, basis=3), "PolynomialBasis"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(cs.InputError, match=message):
        call(cs.SoftMargin(FRAME, Y))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_a_problem_and_its_callers_arrays_are_independent(convert):
    points, y, weights, by_class = convert(X), Y.copy(), np.ones(10), {1: 2.0}
    problem = cs.SoftMargin(points, y, sample_weight=weights, class_weight=by_class)
    before = problem.solve()
    assert (points == X).all()
    assert (y == Y).all()
    assert (weights == 1).all()

    points *= 5
    y[:3], weights[:3], by_class[1] = 1, 9, 50
    assert problem.solve().objective == problem.replace().solve().objective == before.objective


def test_problems_and_solutions_are_immutable():
    problem = cs.SoftMargin(X, Y)
    with pytest.raises(AttributeError, match="replace"):
        problem.C = 2
    for array in (problem.X, problem.y, problem.solve().alpha, problem.solve().w):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    assert (problem.replace(C=10).C, problem.C) == (10, 1)


@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(), 2 * cs.RBF(0.01), cs.FourierBasis(1)])
def test_problems_and_solutions_pickle(kernel):
    problem = cs.SoftMargin(FRAME, np.where(Y > 0, "b", "a"), 0.1, kernel=kernel)
    solution = problem.dual().solve()
    for copy in (
        pickle.loads(pickle.dumps(solution)),
        pickle.loads(pickle.dumps(problem)).dual().solve(),
    ):
        assert (copy.decision_function(FRAME) == solution.decision_function(FRAME)).all()
        assert str(copy) == str(solution)


def test_headings_name_the_weights():
    assert cs.SoftMargin(FRAME, Y).solve().feature_names == ["length", "mass"]


def test_labels_that_numpy_would_change_come_back_as_they_were():
    pet = enum.Enum("Pet", {"CAT": "cat", "DOG": "dog"}, type=str)
    for pair in ([pet.CAT, pet.DOG], [-1, 2**63 + 1]):
        assert cs.SoftMargin([0, 1], pair).replace(C=9).solve().predict([0, 1]).tolist() == pair


def test_a_misspelt_argument_is_told_the_right_one():
    with pytest.raises(cs.InputError, match=r"no argument 'c'\. Did you mean 'C'"):
        cs.SoftMargin([0, 1], [0, 1], c=1)

"""New points must have the training data's columns, whatever type their headings are."""

import pickle

import numpy as np
import pandas as pd
import pytest

import convexsvm as cs
from convexsvm.estimators import BasisRegressor, SVMClassifier, SVMRegressor
from tests.support import blobs

X, Y = blobs(12, 3)
X = X.round(1)
HEADINGS = {
    "numbered": [0, 1, 2],
    "years": [2019, 2020, 2021],
    "wavelengths": [0.5, np.nan, 1.5],
    "tuples": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "dates": pd.date_range("2020-01-01", periods=3),
    "mixed": ["age", 2020, ("a", 1)],
}
FITS = {
    "linear": lambda frame: cs.SoftMargin(frame, Y).solve(),
    "replaced": lambda frame: cs.SoftMargin(frame, Y).replace(kernel=cs.RBF()).solve(),
    "exact": lambda frame: cs.SoftMargin(frame, Y).solve_exact(),
    "edited": lambda frame: cs.SoftMargin(frame, Y).primal().plus(lambda v: v["b"] ** 2).solve(),
    "pickled": lambda frame: pickle.loads(pickle.dumps(cs.LeastSquares(frame, Y).solve())),
}
ESTIMATORS = {
    kind.__name__: lambda frame, kind=kind: kind().fit(frame, Y)
    for kind in (SVMClassifier, SVMRegressor, BasisRegressor)
}


@pytest.mark.parametrize(
    ("fit", "headings"),
    [("linear", each) for each in HEADINGS]
    + [(each, "mixed") for each in FITS if each != "linear"]
    + [(each, headings) for each in ESTIMATORS for headings in ("numbered", "tuples")],
)
def test_reordered_columns_are_refused(fit, headings):
    frame = pd.DataFrame(X, columns=HEADINGS[headings])
    model = (FITS | ESTIMATORS)[fit](frame)
    assert list(model.predict(frame.copy())) == list(model.predict(X))
    with pytest.raises(cs.InputError, match="in that order"):
        model.predict(frame.iloc[:, [1, 0, 2]])


def test_other_headings_are_refused_but_a_frame_without_any_is_not():
    frame = pd.DataFrame(X, columns=HEADINGS["years"])
    solution = cs.SoftMargin(frame, Y).solve()
    assert solution.feature_names == ["x1", "x2", "x3"]
    for same in (pd.DataFrame(X), frame.rename(columns=str)):
        assert list(solution.decision_function(same)) == list(solution.decision_function(X))
    with pytest.raises(cs.InputError, match=r"had \[2019, 2020, 2021\]"):
        solution.predict(frame.rename(columns={2021: 2022}))


def test_a_kernel_between_two_frames():
    frame = pd.DataFrame(X, columns=HEADINGS["mixed"])
    assert cs.Linear()(frame.iloc[:, :1], frame.iloc[:, 1:2]) == pytest.approx(X[:, :1] * X[:, 1])
    with pytest.raises(cs.InputError, match="in that order"):
        cs.Linear()(frame, frame.iloc[:, ::-1])

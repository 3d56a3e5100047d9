"""Fitting and scoring on one fold, which is what a worker does."""

import time
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, LeaveOneOut, check_cv

from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.formulations.quantile_regression import QuantileRegression
from convexsvm.model.classifier import Classifier
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.signatures import kind_of
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.machine.silence import one_thread_at_a_time
from convexsvm.numerics.validation import require_one_per_row
from convexsvm.solvers.budget import Deadline
from convexsvm.studies.held_out import HeldOut
from convexsvm.studies.leave_one_out import held_out_predictions
from convexsvm.studies.parameters import (
    Subject,
    Values,
    on_rows,
    problem_of,
    restated,
    rows_of_X,
    values_on_rows,
)
from convexsvm.studies.scoring import Scorer, Scoring, pinball_scorer
from convexsvm.studies.series import Series

Candidates: TypeAlias = Mapping[int, Values]  # by their number in the grid
# A number of folds, "loo", a splitter, or pairs of training rows and held-out rows.
Folds: TypeAlias = int | str | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]


class Fit(NamedTuple):
    """The result of one candidate on one fold. A fit that has an `error` has no score.

    For leave-one-out in closed form, `fold` is a slice of all of them, with a score for each.
    """

    candidate: int
    fold: int | slice
    score: float | Floats
    gap: float
    seconds: float
    error: ConvexSVMError | None = None


def _failed(candidate: int, fold: int | slice, start: float, error: ConvexSVMError) -> Fit:
    """The error is kept without its history, whose frames would keep the solver's memory."""
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return Fit(candidate, fold, np.nan, np.nan, time.perf_counter() - start, error)


class Job:
    """What a worker needs to fit and score. `time_limit` is in seconds, for each fit."""

    def __init__(
        self,
        subject: Subject,
        scoring: Scorer | None,
        labels: ArrayLike | None,
        tol: float,
        time_limit: float,
    ) -> None:
        self._problem = problem = problem_of(subject)
        self._subject, self.tol, arguments = subject, tol, problem.constructor_arguments
        self.time_limit = time_limit
        if "X" not in arguments:
            raise InputError(
                "Cross-validation splits the rows of the argument X, but "
                f"{type(problem).__name__} has no such argument. In its constructor, name the "
                "points X."
            )
        kind = kind_of(type(problem))
        if (kind == "unlabelled") == (labels is None):
            raise InputError(
                "Give labels (1 for an ordinary point, −1 for an outlier) to score a one-class "
                "problem. For any other problem, leave that argument out."
            )
        if isinstance(problem, Classifier | Multiclass):
            self._truth = problem.labels.values
        else:
            self._truth = np.asarray(vars(problem)["t"] if labels is None else labels)
        require_one_per_row("labels", self._truth.shape, problem.n_samples)
        self._truth, self._classifies = self._truth.ravel(), kind != "regression"
        if labels is not None and not np.isin(self._truth, (-1, 1)).all():
            raise InputError("labels must be 1 for an ordinary point and −1 for an outlier.")
        if scoring is None and isinstance(problem, QuantileRegression):
            scoring = pinball_scorer(float(problem.quantile))
        self.scoring = Scoring(scoring, classifies=self._classifies)
        given = arguments.get("sample_weight")
        self.weights = None if given is None else np.asarray(given, float)

    @property
    def _strata(self) -> Indices | Floats:
        """The classes as whole numbers: scikit-learn takes a label such as 0.5 for a target."""
        return np.unique(self._truth, return_inverse=True)[1] if self._classifies else self._truth

    @one_thread_at_a_time()
    def splitter(self, cv: Folds) -> BaseCrossValidator:
        """The scikit-learn splitter that the argument `cv` stands for."""
        if isinstance(cv, type):
            raise InputError(f"cv is the class {cv.__name__}. Give a splitter: {cv.__name__}(...).")
        if isinstance(cv, str) and cv == "loo":
            return LeaveOneOut()
        try:
            return check_cv(cv, self._strata, classifier=self._classifies)
        except ValueError as error:
            raise InputError(f"cv is {cv!r:.60}. {error}") from None

    @one_thread_at_a_time()
    def splits(
        self, splitter: BaseCrossValidator, groups: ArrayLike | None
    ) -> list[tuple[Indices, Indices]]:
        """The training rows and the held-out rows of each fold."""
        rows = np.arange(self._problem.n_samples)
        try:
            pairs = splitter.split(self._problem.X, self._strata, groups)
            splits = [(rows[train], rows[test]) for train, test in pairs]
        except (ValueError, IndexError) as error:
            raise InputError(f"cv cannot split these rows: {error}") from None
        if not splits or not all(len(part) for split in splits for part in split):
            raise InputError("cv gives no fold, or one that has no rows to fit or none to score.")
        if self.weights is not None and not all(self.weights[test].any() for _, test in splits):
            raise InputError("sample_weight is 0 on all of a fold's held-out rows. Drop such rows.")
        return splits

    def fold(self, candidates: Candidates, fold: int, split: tuple[Indices, Indices]) -> list[Fit]:
        """Fit and score candidates that share a kernel, on one fold."""
        train, test = split
        fits, series = [], None
        X, truth = rows_of_X(self._problem, test, train), self._truth[test]
        held_out = HeldOut(X, rows_of_X(self._problem, train, train))
        weights = None if self.weights is None or len(test) == 1 else self.weights[test]
        for number, values in candidates.items():
            start = time.perf_counter()
            try:
                series = series or Series(
                    restated(self._subject, on_rows(self._problem, train)), self.tol
                )
                solution = self._fit(series, values_on_rows(values, train, self._problem.n_samples))
            except ConvexSVMError as error:
                fits.append(_failed(number, fold, start, error))
                continue
            score = self.scoring(held_out.prepared(solution), X, truth, weights)
            gap = solution.certificate.relative_gap
            fits.append(Fit(number, fold, score, gap, time.perf_counter() - start))
        return fits

    def leave_one_out(self, candidates: Candidates) -> list[Fit]:
        """Score each candidate on every held-out row, from one fit where that is accurate."""
        fits, series, rows = [], Series(self._subject, self.tol), np.arange(len(self._truth))
        for number, values in candidates.items():
            start, problem = time.perf_counter(), series.problem(values)
            try:
                solution = self._fit(series, values)
                predicted = held_out_predictions(problem, solution)  # type: ignore[arg-type]
                gaps = [solution.certificate.relative_gap]
                for row in np.flatnonzero(np.isnan(predicted)):
                    train = np.delete(rows, row)
                    refit = self._fit(Series(on_rows(problem, train), self.tol), {})
                    predicted[row] = refit.predict(rows_of_X(problem, rows[[row]], train))[0]
                    gaps.append(refit.certificate.relative_gap)
            except ConvexSVMError as error:
                fits.append(_failed(number, slice(None), start, error))
                continue
            scores = self._row_scores(predicted)
            fits.append(Fit(number, slice(None), scores, max(gaps), time.perf_counter() - start))
        return fits

    def _fit(self, series: Series, values: Values) -> Solution:
        return series.solve(values, deadline=Deadline(self.time_limit))

    def _row_scores(self, predicted: Floats) -> Floats:
        """The score of each row's held-out prediction."""
        if self.scoring.is_by_row:
            return self.scoring.by_row(predicted, self._truth)
        fits = (
            SimpleNamespace(predict=lambda _, value=value: value) for value in predicted[:, None]
        )
        return np.array(
            [
                self.scoring(fit, self._problem.X[[row]], self._truth[[row]], None)
                for row, fit in enumerate(fits)
            ]
        )

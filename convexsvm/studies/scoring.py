"""Scoring a solution on held-out rows, with scikit-learn's scorers."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from convexsvm.errors import InputError
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, Targets
from convexsvm.numerics.machine.silence import one_thread_at_a_time

Scorer: TypeAlias = str | Callable[..., float]  # a name, or a function of an estimator, X and y

# These are means over the rows. scikit-learn's checks of its input would take as long as a fit.
_BY_ROW: dict[str, Callable[[Targets, Targets], Floats]] = {
    "accuracy": lambda predicted, truth: np.where(predicted == truth, 1.0, 0.0),
    "neg_mean_squared_error": lambda predicted, truth: -((predicted - truth) ** 2),
    "neg_mean_absolute_error": lambda predicted, truth: -np.abs(predicted - truth),
}


class Predicts(Protocol):
    """A solution, or an object that knows only its predictions."""

    def predict(self, Z: MatrixLike, /) -> Targets: ...


class _Fitted(BaseEstimator):  # type: ignore[misc]
    """A solution, with as much of an estimator's interface as a scorer asks for."""

    def __init__(self, solution: Predicts) -> None:
        self.solution = solution

    def predict(self, X: MatrixLike) -> Targets:
        return self.solution.predict(X)


class _FittedRegressor(RegressorMixin, _Fitted):  # type: ignore[misc]
    pass


class _FittedClassifier(ClassifierMixin, _Fitted):  # type: ignore[misc]
    @property
    def classes_(self) -> Targets:
        return getattr(self.solution, "classes", np.array([-1, 1]))

    def decision_function(self, X: MatrixLike) -> Floats:
        """scikit-learn expects one value for two classes, even where each has its own f."""
        values = cast(KernelSolution, self.solution).decision_function(X)
        return values[:, 1] - values[:, 0] if values.shape[1:] == (2,) else values

    @property
    def predict_proba(self) -> Callable[[MatrixLike], Floats]:
        """A scorer looks for this attribute, which is missing unless the solution has it."""
        return cast(Any, self.solution).predict_proba  # type: ignore[no-any-return]


def pinball_scorer(quantile: float) -> Scorer:
    """The default for a quantile regression. The squared error would choose a fit to the mean."""

    def neg_mean_pinball_loss(
        model: Predicts, X: Matrix, t: Floats, sample_weight: Floats | None = None
    ) -> float:
        errors = t - model.predict(X)
        losses = np.maximum(quantile * errors, (quantile - 1) * errors)
        return -float(np.average(losses, weights=sample_weight))

    return neg_mean_pinball_loss


class Scoring:
    """A scorer, called with a solution, held-out points, their truth and their weights.

    Greater is better. `is_by_row` says whether the score is a mean that `by_row` computes directly.
    """

    def __init__(self, scoring: Scorer | None, *, classifies: bool) -> None:
        if scoring is None:
            scoring = "accuracy" if classifies else "neg_mean_squared_error"
        if not (isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring is {scoring!r:.60}. Give one scorer, or its name.")
        is_from_metrics = getattr(scoring, "__module__", "").startswith("sklearn.metrics._")
        if is_from_metrics and not hasattr(scoring, "_score_func"):
            raise InputError(
                "scoring is a metric function, not a scorer. Give its name, or make_scorer(metric)."
            )
        try:
            self._scorer = get_scorer(scoring)
        except ValueError as error:
            raise InputError(str(error)) from None
        self.name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
        self._kind = _FittedClassifier if classifies else _FittedRegressor
        is_usual = classifies == (scoring == "accuracy")
        self.is_by_row = isinstance(scoring, str) and scoring in _BY_ROW and is_usual

    def by_row(self, predicted: Targets, truth: Targets) -> Floats:
        return np.asarray(_BY_ROW[self.name](predicted, truth))

    def __call__(
        self, solution: Predicts, X: Matrix, truth: Targets, weights: Floats | None
    ) -> float:
        if self.is_by_row:
            return float(np.average(self.by_row(solution.predict(X), truth), weights=weights))
        weighting = {} if weights is None else {"sample_weight": weights}
        # A function of the user's own may be long, and is left to run side by side.
        is_sklearns = hasattr(self._scorer, "_score_func")
        try:
            with one_thread_at_a_time() if is_sklearns else nullcontext():
                score = float(self._scorer(self._kind(solution), X, truth, **weighting))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"The scorer {self.name!r} does not apply here: {error}") from error
        if np.isnan(score):
            raise InputError(
                f"The scorer {self.name!r} is undefined on a fold of {len(truth)} row(s)."
            )
        return score

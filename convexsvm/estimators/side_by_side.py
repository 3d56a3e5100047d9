"""All the soft margins of a classifier in one go, without a problem and a solution for each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from convexsvm.errors import FloatRangeError
from convexsvm.estimators.multiclass import Coefficients, Subproblem
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import FeaturePredictor, Predictor, SharedExpansionPredictor
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.numerics.arrays import Floats, Indices, Matrix
from convexsvm.numerics.deferred import Deferred
from convexsvm.solvers.plan import suits_side_by_side
from convexsvm.solvers.registry import read_options
from convexsvm.stored import stored


@stored
class JointFit(NamedTuple):
    """The `predictor` has each SVM's f, but for the `finished` ones, which needed a whole solve."""

    predictor: Predictor
    finished: Mapping[int, ClassifierSolution]
    solutions: Deferred[tuple[ClassifierSolution, ...]]

    @property
    def intercepts(self) -> list[Floats]:
        """The b of each SVM."""
        own = enumerate(self.predictor.intercept)
        return [np.asarray(self.finished[k].b if k in self.finished else b) for k, b in own]

    @property
    def weights(self) -> list[Floats]:
        """The w of each SVM, if the kernel is linear."""
        own = enumerate(self.predictor.weights.T)
        return [np.asarray(self.finished[k].w if k in self.finished else w) for k, w in own]

    def values(self, points: Matrix) -> Floats:
        """The f of each SVM at these points, in a row for each SVM."""
        values = self.predictor(points).T
        for number, solution in self.finished.items():
            values[number] = solution.decision_function(points)
        return values


def fit_side_by_side(
    whole: SoftMargin,
    parts: Sequence[Subproblem],
    row_classes: Indices,
    classes: NDArray[Any],
    solver: str,
    tol: float,
    time_limit: float | None,
) -> tuple[JointFit, list[Coefficients | None]] | None:
    """Solve the parts of a problem that has all the rows. None if they are better solved in turn.

    The labels of `whole` are not read. Each part's gap is checked here, and its `Solution`, with
    the figures of its certificate, is made from that α when it is asked for.
    """
    model, options = whole.lowering().model, read_options(solver, tol, time_limit)
    if not suits_side_by_side(model, options, [len(part.rows) for part in parts]):
        return None
    from convexsvm.solvers.smo.side_by_side import Margin, solve_side_by_side  # which loads Numba

    try:
        form = model.form(model.data.streamed_features())
    except FloatRangeError:  # a whole solve goes on in more digits
        return None
    if not form.space.tiles()[0].fits_float32:
        return None
    margins = [
        Margin(rows, np.where(row_classes[rows] == own, 1.0, -1.0)) for rows, _, own in parts
    ]
    answers = solve_side_by_side(form, margins, options)
    row_weights = whole.weights if whole.has_row_weights else None

    def solution(number: int, time_limit: float | None = None) -> ClassifierSolution:
        part, alpha = parts[number], np.abs(answers[number].beta)
        X, y, weights = part.data(whole.X, row_classes, classes, row_weights)
        problem = SoftMargin(
            X, y, whole.C, kernel=whole.kernel, sample_weight=weights, intercept=whole.intercept
        )
        with part.named_in_errors(classes):
            return problem.solve(
                solver, tol=tol, time_limit=time_limit, warm_start=alpha, progress=False
            )

    finished = {k: solution(k, time_limit) for k, each in enumerate(answers) if not each.is_final}
    solutions = Deferred(lambda: tuple(finished.get(k) or solution(k) for k in range(len(parts))))
    found = [
        Coefficients(part.rows[answer.beta != 0], answer.beta[answer.beta != 0])
        for part, answer in zip(parts, answers, strict=True)
    ]
    predictor = _predictor(whole, form.space.kernel, found, [each.b for each in answers])
    coefficients = [
        part.coefficients(finished[k]) if k in finished else found[k]
        for k, part in enumerate(parts)
    ]
    return JointFit(predictor, finished, solutions), coefficients


def _predictor(
    whole: SoftMargin, kernel: Kernel, parts: Sequence[Coefficients], intercepts: Sequence[float]
) -> Predictor:
    rows, values = map(np.concatenate, zip(*parts, strict=True))
    is_used = np.bincount(rows, minlength=whole.n_samples) > 0
    columns, ends = (np.cumsum(is_used) - 1)[rows], np.cumsum([0, *(len(p.rows) for p in parts)])
    weights = sparse.csr_array((values, columns, ends), shape=(len(parts), is_used.sum()))
    points = whole.X[np.flatnonzero(is_used)]
    if kernel.keeps_inputs:
        w, origin = (weights @ points).T, np.zeros(points.shape[1])
        return FeaturePredictor(whole.columns, kernel, w, np.array(intercepts), origin)
    return SharedExpansionPredictor(whole.columns, kernel, weights, np.array(intercepts), points)

"""Seeded formulations of one's own on the hard problems, and a judge of their solves."""

from collections.abc import Callable
from dataclasses import replace

import cvxpy as cp
import numpy as np

from convexsvm.errors import FloatRangeError, NotCertifiedError
from convexsvm.formulations.crammer_singer import CrammerSinger
from convexsvm.formulations.logistic import Logistic
from convexsvm.formulations.weston_watkins import WestonWatkins
from convexsvm.model.formulated.decorator import formulation
from convexsvm.model.formulated.parts import PrimalParts
from convexsvm.model.problem import AnyProblem
from convexsvm.model.program import AnyProgram
from convexsvm.model.roads.composite import CompositeRoad
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.numerics.arrays import largest
from convexsvm.solvers.barrier import Barrier
from convexsvm.solvers.options import Options
from convexsvm.solvers.run import run_plan
from convexsvm.solvers.steps import Step
from convexsvm.testing.hard_inputs import DECISION_TOL, OBJECTIVE_TOL, Outcome, hard_problem

_LARGEST_C = 1e10
_MULTICLASS: list[Callable[..., AnyProblem]] = [CrammerSinger, WestonWatkins, Logistic]
_MULTICLASS_ROWS = 30

# Each is a function of the shortfall 1 − y·f, or of the error t − f.
_LOSSES: dict[str, Callable[[cp.Expression], cp.Expression]] = {
    "hinge": cp.pos,
    "squared hinge": lambda r: cp.square(cp.pos(r)),
    "Huber's hinge": lambda r: cp.huber(cp.pos(r), 0.5),
    "pinball": lambda r: cp.maximum(r, -0.3 * r),
    "three pieces": lambda r: cp.maximum(0, r, 3 * r - 2),
    "logistic": lambda r: cp.logistic(r - 1),
    "exponential": lambda r: cp.exp(r - 1),
}
_EXTRAS = "nothing", "penalised b", "bounded mean", "further points", "close pairs"
_EXTRAS_ON_W = "nonnegative w", "sparse w"


@formulation("binary")
def hard_classifier(
    m: PrimalParts, C: float = 1.0, loss: str = "hinge", extra: str = "nothing"
) -> AnyProgram:
    """A ridge, one of the losses, and one more term or constraint."""
    shortfall = 1 - cp.multiply(m.y, m.f)
    return _with_extra(m, C * m.weighted_sum(_LOSSES[loss](shortfall)), extra)


@formulation("regression")
def hard_regressor(
    m: PrimalParts, C: float = 1.0, loss: str = "hinge", extra: str = "nothing"
) -> AnyProgram:
    """The same, with the loss on both sides of a tube."""
    error = m.t - m.f
    losses = _LOSSES[loss](error - 0.25) + _LOSSES[loss](-error - 0.25)
    return _with_extra(m, C * m.weighted_sum(losses), extra)


def _with_extra(m: PrimalParts, loss: cp.Expression, extra: str) -> AnyProgram:
    objective = cp.sum_squares(m.w) / 2 + loss
    match extra:
        case "penalised b":
            return m.minimize(objective + cp.square(m.b))
        case "bounded mean":
            return m.minimize(objective, mean=cp.abs(cp.sum(m.f[: m.n // 2])) <= 0.1)
        case "further points":
            return m.minimize(objective + cp.norm1(m.f_at((m.X[:2] + m.X[-2:]) / 2)))
        case "close pairs":
            return m.minimize(objective + cp.sum_squares(m.f[2::2] - m.f[:-2:2]))
        case "nonnegative w":
            return m.minimize(objective, nonnegative=m.w >= 0)
        case "sparse w":
            return m.minimize(objective + cp.norm1(m.w))
    return m.minimize(objective)


def hard_formulation(seed: int) -> AnyProblem:
    """A formulation that is given by its primal alone, on the data of `hard_problem(seed)`.

    It has one of seven losses, for two classes or for a regression, and most often one more term or
    constraint on f, b or w. One in seven has three classes. C is at most 1e10, so that there is
    always an optimum.

    Parameters
    ----------
    seed : int
        The same seed gives the same problem.

    Returns
    -------
    Problem

    Examples
    --------
    >>> cs.testing.hard_formulation(0).X.shape
    (57, 4)
    """
    base, random = hard_problem(seed), np.random.default_rng([seed, 2])
    C, weights, n = min(base.C, _LARGEST_C), base.weights, base.n_samples
    options = {"kernel": base.kernel, "intercept": base.intercept}
    kind = random.choice(["binary", "regression", "multiclass"], p=np.array([4, 2, 1]) / 7)
    if kind == "multiclass":
        rows = np.arange(min(n, _MULTICLASS_ROWS))
        labels = np.where(rows % 4 == 2, 0, base.y[rows])
        family = _MULTICLASS[random.integers(len(_MULTICLASS))]
        return family(base.X[rows], labels, C, **options)
    extras = [*_EXTRAS, *_EXTRAS_ON_W] if base.kernel.keeps_inputs else _EXTRAS
    drawn = {"loss": str(random.choice([*_LOSSES])), "extra": str(random.choice(extras))}
    family, targets = hard_classifier, base.y
    if kind == "regression":
        family, targets = hard_regressor, base.y + random.normal(size=n)
    problem: AnyProblem = family(base.X, targets, C, sample_weight=weights, **drawn, **options)
    return problem


def judge_formulation(problem: AnyProblem) -> Outcome:
    """Solve, and compare the answer with a solve and a certificate in high precision.

    It is right if the two pairs of bounds overlap, its objective is within 1e-7 of the precise
    bounds, and its predictor is within 1e-4 of that solve's decision values, apart from a shift of
    b.

    Parameters
    ----------
    problem : Problem
        A small problem with an optimum and the term ‖w‖², such as `hard_formulation` gives.

    Returns
    -------
    {"right", "refused", "wrong"}
        "refused" means that one of the two solves could certify no answer.

    Examples
    --------
    >>> cs.testing.judge_formulation(cs.Logistic([0, 1e-6, 3e-6], [0, 0, 1], C=1e9))
    'right'
    """
    try:
        solution = problem.solve()
    except (NotCertifiedError, FloatRangeError):
        return "refused"
    plan = CompositeRoad(ReadPrimal.of(problem.primal(), may_shift=False)).plan(Options())
    expected = run_plan(replace(plan, steps=[Step(Barrier())])).best
    if expected is None:
        return "refused"

    proof, claimed, n = expected.certificate, solution.certificate, problem.n_samples
    f, predicted = expected.assessment.f[:n], solution.predictor(problem.X).reshape(n, -1)
    sizes = np.maximum(np.abs(f), 1)
    misses = predicted - f
    misses -= misses[np.argmin(sizes.max(axis=1))]
    right = (
        claimed.lower <= proof.upper
        and proof.lower <= claimed.upper
        and abs(solution.objective - proof.upper) <= OBJECTIVE_TOL * abs(proof.upper) + 1e-300
        and largest(misses / sizes) <= DECISION_TOL
        and largest((predicted - solution.sample.values.reshape(n, -1)) / sizes) <= DECISION_TOL
    )
    return "right" if right else "wrong"

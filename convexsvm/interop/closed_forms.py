"""Answers to a problem by formula: the analytic cases, and the textbook routes to least squares."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.linalg import qr, solve_triangular

from convexsvm import analytic
from convexsvm.analytic.check import AnalyticSolution
from convexsvm.errors import InputError
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.arguments import numeric_arguments
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.problem import AnyProblem
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.numerics.arrays import Floats, Numbers

_Formula: TypeAlias = Callable[..., AnalyticSolution]


def _by_qr(matrix: Floats, target: Floats) -> Floats:
    q, r = qr(matrix, mode="economic")
    return np.asarray(solve_triangular(r, target @ q))


ROUTES: dict[str, Callable[[Floats, Floats], Numbers]] = {
    "normal equations": lambda matrix, target: np.linalg.solve(matrix.T @ matrix, target @ matrix),
    "QR": _by_qr,
    "SVD": lambda matrix, target: np.linalg.lstsq(matrix, target)[0],
}


def stacked_system(problem: AnyProblem) -> tuple[Floats, Floats]:
    """[√s Φ, √s; √λ I, 0] and [√s t; 0], as they stand: not centred and not scaled."""
    if not isinstance(problem, LeastSquares):
        raise InputError("This method solves only least squares problems.")
    (rows, width), roots = problem.features.shape, np.sqrt(problem.weights)
    matrix = roots[:, None] * np.hstack([problem.features, np.ones((rows, int(problem.intercept)))])
    if problem.ridge:
        matrix = np.vstack([matrix, np.sqrt(problem.ridge) * np.eye(width, matrix.shape[1])])
    return matrix, np.pad(roots * problem.t, (0, len(matrix) - rows))


def analytic_solution(problem: AnyProblem) -> AnalyticSolution:
    """By the first formula that applies."""
    for formula in _formulas(problem):
        with suppress(InputError):
            return formula()
    raise InputError("No closed-form solution is known for this problem.")


def _formulas(problem: AnyProblem) -> Iterator[Callable[[], AnalyticSolution]]:
    if isinstance(problem, LeastSquares):
        yield partial(analytic.least_squares, **problem.constructor_arguments)
        return
    if (
        not isinstance(problem, KernelProblem)
        or problem.has_row_weights
        or not is_ours(type(problem))
    ):
        return
    name, parameters = type(problem).__name__, numeric_arguments(problem.constructor_arguments)
    kernel = {"kernel": problem.kernel}
    arguments = problem.constructor_arguments
    data = [problem.X, *(arguments[key] for key in "yt" if key in arguments)]
    if name == "SVDD":
        yield partial(analytic.simplex_ball, *data, **kernel)
    if name in ("KernelRidge", "LSSVM"):
        formula: _Formula = analytic.kernel_ridge if name == "KernelRidge" else analytic.ls_svm
        yield partial(formula, *data, **parameters, **kernel, intercept=problem.intercept)
    if problem.intercept:
        yield from (
            partial(each, *data, **parameters, **kernel) for each in _WITH_A_KERNEL.get(name, ())
        )
    if problem.intercept and problem.kernel.keeps_inputs and name in _LINEAR:
        yield partial(_LINEAR[name], *data, **parameters)


_WITH_A_KERNEL: dict[str, tuple[_Formula, ...]] = {
    "HardMargin": (analytic.two_points,),
    "SoftMargin": (analytic.two_points, analytic.small_c_limit),
    "SquaredHinge": (analytic.two_points_squared_hinge,),
    "NuSVM": (analytic.two_points_nu,),
    "EpsilonSVR": (analytic.two_points_svr,),
    "NuSVR": (analytic.two_points_nu_svr,),
    "Logistic": (analytic.two_points_logistic, analytic.simplex_softmax),
    "CrammerSinger": (analytic.simplex_crammer_singer,),
    "WestonWatkins": (analytic.simplex_weston_watkins,),
    "HuberRegression": (analytic.two_points_huber,),
    "QuantileRegression": (analytic.two_points_quantile,),
}
_LINEAR: dict[str, _Formula] = {
    "HardMargin": analytic.midpoint_threshold,
    "L1SVM": analytic.two_points_l1,
    "Lasso": analytic.soft_threshold,
    "ElasticNet": analytic.soft_threshold,
}

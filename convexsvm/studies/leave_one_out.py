"""Leave-one-out predictions without a fit for each row, where the loss is a square."""

from typing import cast

import numpy as np
from scipy.linalg import inv

from convexsvm.features.kernels.gram import doubly_centred
from convexsvm.features.sizes import has_low_rank
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.solutions.kernel import RegressorSolution
from convexsvm.model.solutions.least_squares import LeastSquaresSolution
from convexsvm.model.subclasses.overrides import is_users_own
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.limits import GRAM_ROWS
from convexsvm.solvers.options import Options

_ACCURATE = 1e-8  # the relative error allowed in 1 − h


def has_closed_form(subject: object) -> bool:
    """Whether `held_out_predictions` applies to this problem."""
    if isinstance(subject, KernelRidge | LeastSquares) and is_users_own(subject):
        return False
    if isinstance(subject, KernelRidge):
        return subject.n_samples <= GRAM_ROWS or has_low_rank(subject.kernel, subject.X)
    return isinstance(subject, LeastSquares)


def held_out_predictions(
    problem: LeastSquares | KernelRidge, solution: LeastSquaresSolution | RegressorSolution
) -> Floats:
    """tᵢ + (f(xᵢ) − tᵢ)/(1 − hᵢ), where the leverage hᵢ is the slope of f(xᵢ) in tᵢ.

    It is NaN where hᵢ is so near 1 that the row needs a fit of its own, and on every row if the
    kernel depends on the rows, as with gamma="scale".
    """
    if (
        isinstance(problem, KernelRidge)
        and problem.kernel != problem.constructor_arguments["kernel"]
    ):
        return np.full(problem.n_samples, np.nan)
    error: Floats | float
    if isinstance(problem, KernelRidge) and not has_low_rank(problem.kernel, problem.X):
        rest, error = _by_gram(problem)
    else:
        rest, error = _by_basis(
            problem if isinstance(problem, LeastSquares) else _as_least_squares(problem)
        )
    return np.asarray(
        problem.t + solution.residuals / np.where(error < _ACCURATE * rest, rest, np.nan)
    )


def _as_least_squares(problem: KernelRidge) -> LeastSquares:
    return LeastSquares(
        problem.features,
        problem.t,
        ridge=problem.ridge,
        sample_weight=problem.weights,
        intercept=problem.intercept,
    )


def _by_basis(problem: LeastSquares) -> tuple[Floats, float]:
    """1 − hᵢ and its error. hᵢ is the squared length of row i of an orthonormal design."""
    narrowing = Narrowing.for_solving(problem.lowering(), Options())
    narrow = cast(LeastSquares, narrowing.narrow_problem()) if narrowing else problem
    design = narrow.lowering().model.design()
    rows = design.basis[: problem.n_samples]
    error = 2 * design.angle + 8 * ROUNDOFF if design.has_clear_rank else np.inf
    return 1 - np.einsum("ij,ij->i", rows, rows), error


def _by_gram(problem: KernelRidge) -> tuple[Floats, Floats]:
    """1 − hᵢ and its error: the diagonal of (√S K √S/λ + I)⁻¹, less the intercept's share."""
    gram, roots = problem.gram, np.sqrt(problem.weights)
    matrix = (doubly_centred(gram) if problem.intercept else gram) * np.outer(roots, roots)
    size = largest(gram) * problem.weights.max() * np.sqrt(len(roots)) / problem.ridge
    inverse = inv(matrix / problem.ridge + np.eye(len(roots)), check_finite=False)
    rest, along = np.diag(inverse), inverse @ roots
    error = 8 * ROUNDOFF * (1 + size) * rest
    if problem.intercept:
        rest = rest - along**2 / (along @ roots)
    return rest, error

"""The solvers of least squares: a factorisation, iterative refinement, more bits, and CVXPY's."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import cvxpy as cp
import numpy as np

from convexsvm.certificate.orthogonality import Fit, assess_fit, assess_precise_fit
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.duality.statement import PRIMAL, Statement
from convexsvm.features.design.orthonormal import Design
from convexsvm.numerics.arithmetic import HALF_THE_DIGITS, ROUNDOFF
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.limits import MOST_BITS
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.numerics.rationals import ONE, floats
from convexsvm.solvers.base import Answer, Solver
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.calls import failure, solve_statement
from convexsvm.solvers.external.in_time import call_in_time
from convexsvm.solvers.options import Options

_REFINEMENTS, _SPLIT_REFINEMENTS = 12, 2
_LONG_ROW = 400  # whose plain sum has too large an error bound for the certificate
# What takes under a second: the operations of a factorisation, and a design in more bits.
_QUICK_OPERATIONS, _QUICK_ENTRIES, _QUICK_FUNCTIONS = 2e9, 10_000, 15
_FEW_FUNCTIONS = 40  # with which no single step in more bits keeps Ctrl-C waiting long


@dataclass(frozen=True, eq=False)
class FitAnswer(Answer):
    """w, and the b of the `design`'s centred features.

    `stated` is CVXPY's (w, b) before any refinement, with b for the features as they are. A fit
    in more bits comes with its assessment, as `fit`, since that needs the numbers that found it.
    """

    design: Design
    w: Floats
    b: float
    stated: Floats | None = None
    fit: Fit | None = None


class _FitSolver(Solver[LeastSquaresModel, FitAnswer]):
    name = "analytic"
    can_be_named = False
    model_type = LeastSquaresModel

    def supports(self, model: LeastSquaresModel) -> bool:
        return True


class Factorisation(_FitSolver):
    """QR, or Cholesky's method on a large design that allows it, and then refinement."""

    def solve(
        self, model: LeastSquaresModel, start: FitAnswer | None, options: Options
    ) -> Iterator[FitAnswer]:
        # LAPACK does not look at the clock, so long work goes to a worker process.
        operations = model.entries * min(len(model.t), model.functions)
        is_quick = operations <= _QUICK_OPERATIONS or options.deadline.seconds == math.inf
        task = partial(_factorised, model)
        # The certificate uses the same threads. A worker process starts its own.
        with all_cores() if is_quick else nullcontext():
            yield call_in_time(task, options.deadline, is_quick=is_quick)

    def __str__(self) -> str:
        return "the analytic solution, by a factorisation"


@all_cores()
def _factorised(model: LeastSquaresModel, *, last_resort: bool = False) -> FitAnswer:
    design = model.design(last_resort=last_resort, for_one_fit=True)
    return FitAnswer(design, *refined_fit(design))


class Refinement(_FitSolver):
    """Iterative refinement of another solver's answer."""

    def solve(
        self, model: LeastSquaresModel, start: FitAnswer | None, options: Options
    ) -> Iterator[FitAnswer]:
        assert start is not None
        w, b = refined_fit(start.design, (start.w, start.b))
        yield replace(start, w=w, b=b)

    def __str__(self) -> str:
        return "refinement"


class PreciseFit(_FitSolver):
    """The normal equations in balls or rationals, for a design that float64 cannot resolve."""

    def supports(self, model: LeastSquaresModel) -> bool:
        return model.has_more_digits

    def solve(
        self, model: LeastSquaresModel, start: FitAnswer | None, options: Options
    ) -> Iterator[FitAnswer]:
        assert start is not None
        task = partial(_in_more_bits, model, start, options.tol)
        is_quick = is_quick_in_more_bits(model, options.deadline)
        if answer := call_in_time(task, options.deadline, is_quick=is_quick):
            yield answer

    def __str__(self) -> str:
        return "the normal equations in higher precision"


def is_quick_in_more_bits(model: LeastSquaresModel, deadline: Deadline) -> bool:
    """Many rows take time too, but in loops that Ctrl-C can stop."""
    if deadline.seconds == math.inf:
        return model.functions <= _FEW_FUNCTIONS
    return model.functions <= _QUICK_FUNCTIONS and model.entries <= _QUICK_ENTRIES


def _in_more_bits(model: LeastSquaresModel, start: FitAnswer, tol: float) -> FitAnswer | None:
    """Where no number of bits shows a full rank, the columns are taken to be dependent."""
    dependent, in_floats = None, start
    if not start.design.has_clear_rank:
        trusting = _factorised(model, last_resort=True)
        if trusting.design.has_clear_rank:
            dependent = in_floats = trusting
    for numbers in model.number_systems():
        if numbers.bits == MOST_BITS:
            fit = assess_fit(model, in_floats.design, in_floats.w, in_floats.b, tol)
            if fit.certificate.optimal:
                break  # columns that look dependent in thousands of bits are so
        try:
            precise = model.precise_design(numbers)
            (w, error), b = precise.fit()
            if (error <= np.abs(w) / 2**100 + ONE / 2**300).all():
                fit = assess_precise_fit(model, precise, w, b, tol)
                if fit.certificate.optimal and np.isfinite(floats(w)).all():
                    return replace(start, fit=fit)
                dependent, in_floats = None, start
        except ZeroDivisionError:  # these numbers cannot prove the rank
            continue
    return dependent


class StatedFit(_FitSolver):
    """The CVXPY solver `name`. Unless the solve is raw, it gets the fit in an orthonormal basis."""

    def __init__(self, name: str) -> None:
        self.name = name

    def solve(
        self, model: LeastSquaresModel, start: FitAnswer | None, options: Options
    ) -> Iterator[FitAnswer]:
        assert start is not None
        design = start.design
        if not design.rank:
            return
        program = options.program if options.raw and options.program else WhitenedFit(design)
        outcome = solve_statement(program, options)
        if not outcome.has_values:
            raise failure(options, PRIMAL, outcome)
        if isinstance(program, WhitenedFit):
            w, b = program.coefficients()
        else:
            w = np.array(program.variables["w"].value).reshape(-1)
            b = float(program.variables["b"].value) if model.intercept else 0.0
            b += float(design.offset(w))
        stated = np.append(w, b - float(design.offset(w)))
        yield FitAnswer(design, w, b, stated, statement=PRIMAL, status=outcome.status)

    def __str__(self) -> str:
        return f"{self.name} on the primal, to compare"


class WhitenedFit(Statement):
    """The fit in an orthonormal basis, since a solver squares the design's condition number."""

    def __init__(self, design: Design) -> None:
        self._design, self._size = design, largest(design.target) or 1.0
        basis = design.basis
        w = cp.Variable(basis.shape[1], name="w")
        super().__init__(cp.Minimize(cp.sum_squares(basis @ w - design.target / self._size)), {})

    def coefficients(self) -> tuple[Floats, float]:
        """The solver's answer as w, and the b of the centred features."""
        return self._design.coefficients(self._size * np.ravel(self.variables["w"].value))


def refined_fit(design: Design, start: tuple[Floats, float] | None = None) -> tuple[Floats, float]:
    """Iterative refinement: fit the residual, which is computed without cancellation, and add."""
    w, b = start or design.coefficients(design.project_target())
    if design.can_split and (len(w) > _LONG_ROW or not design.is_well_conditioned):
        for _ in range(_SPLIT_REFINEMENTS):
            step_w, step_b = design.coefficients(design.project_split(w, b))
            w, b = w - step_w, b - step_b
            if largest(step_w) <= HALF_THE_DIGITS * largest(w):
                return w, b
    step_w, step_b = design.coefficients(design.project(design.residual(w, b)[0], w))
    small_step = largest(step_w) < 1e-6 * largest(w)
    if design.is_well_conditioned and (small_step or start is None):
        return w - step_w, b - step_b

    # Projecting a large residual on a rounded basis errs by the square of the condition number.
    # Its exact product with the design does not. The iterate has twice the digits of a float.
    high, low = np.append(w, b), np.append(-step_w, -step_b)
    best, least = high, np.inf
    for _ in range(_REFINEMENTS):
        total = high + low
        high, low = total, low - (total - high)
        coordinates = design.project_exactly(high, low)
        size = float(np.linalg.norm(coordinates))
        if not size < least:
            break
        step = np.append(*design.coefficients(coordinates))
        best, least, low = high + (low - step), size, low - step
        if (np.abs(step) <= ROUNDOFF * np.abs(high)).all():
            break
    return best[:-1], float(best[-1])

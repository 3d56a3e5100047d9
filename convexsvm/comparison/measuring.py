"""What runs in a worker process: timing a solver, and judging its answer.

`load` comes first. The worker keeps that problem for the other functions, each of which sets its
own hard time limit.
"""

import ctypes
import gc
import re
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexsvm.certificate.residuals import CONSTRAINTS
from convexsvm.comparison.adapters import (
    Adapter,
    Answer,
    AnyProblem,
    Claim,
    NotApplicableError,
    Settings,
)
from convexsvm.comparison.environment import machine
from convexsvm.comparison.rows import Row
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.solutions.kernel import KernelSolution
from convexsvm.model.subclasses.solving import require_form
from convexsvm.numerics.arrays import Floats, Numbers, largest
from convexsvm.numerics.machine.cores import allowed_cores

if TYPE_CHECKING:
    from convexsvm.comparison.hard_limit import HardLimit

SETUP_SECONDS = 180.0  # for what is not timed: imports, copying the data, and Numba's compiling
_SHORT_RUN = 1.0  # seconds. An import would show in the time of a shorter run.

_problem: AnyProblem


class Optimum(NamedTuple):
    """What a certified solve found. b is still optimal after any shift within `b_shifts`."""

    objective: float
    alpha: Numbers | None
    decision_values: Floats
    b_shifts: tuple[float, float]


class Reference(NamedTuple):
    """The `optimum` that answers are held against, or a `note` on why there is none.

    `has_no_optimum` says that none exists, which is more than that none was found.
    """

    optimum: Optimum | None
    note: str = ""
    has_no_optimum: bool = False


class Run(NamedTuple):
    """One run of a solver. The times of a warm-up include imports or Numba's compiling."""

    claim: Claim
    compile_seconds: float
    solve_seconds: float
    peak_megabytes: float
    is_warm_up: bool


class Skipped(NamedTuple):
    """In place of a run, if the solver does not apply to the problem."""

    reason: str


def load(problem: AnyProblem) -> Row:
    """Keep the problem and import the solvers. Returns the columns that describe this machine."""
    global _problem
    import cvxpy
    import sklearn.svm  # noqa: F401, which is start-up and not a solver's time

    _hard_limit()
    cvxpy.installed_solvers()
    if not gc.get_freeze_count():
        gc.freeze()  # or a collection of the libraries' objects falls into a solver's time
    _problem = problem
    return {"threads": allowed_cores(), "machine": machine()}


def solve_for_reference(seconds: float) -> Reference:
    problem = _problem.replace()
    _hard_limit().restart(2 * seconds)
    try:
        solution = problem.solve(time_limit=seconds)
    except NotSeparableError as error:
        if not isinstance(problem, LeastSquares) and np.isinf(problem.costs).any():
            return Reference(None, "The problem has no optimum.", has_no_optimum=True)
        raise InputError(str(error)) from None
    except NotCertifiedError as error:
        return Reference(None, f"There is no reference. {error}")
    require_form(problem, "compare")
    if isinstance(solution, KernelSolution):
        low, high = solution.b_interval
        values, b_shifts = solution.decision_values, (low - solution.b, high - solution.b)
    else:
        assert isinstance(problem, LeastSquares)
        values, b_shifts = solution.residuals + problem.t, (0.0, 0.0)
    return Reference(Optimum(solution.objective, solution.unrounded.get("alpha"), values, b_shifts))


def run(adapter: Adapter, settings: Settings, measure_memory: bool) -> Run | Skipped:
    """Prepare the solver and call it, each under a hard limit a little above the time limit."""
    problem = _problem.replace()  # so that no run finds another's cached features
    limit, allowed = _hard_limit(), 1.25 * settings.time_limit + 0.5
    modules, compilations = len(sys.modules), limit.compilations
    megabytes_before = _reset_peak_memory() if measure_memory else np.nan

    limit.restart(allowed)
    start = time.perf_counter()
    try:
        prepared = adapter.prepare(problem, settings)
    except InputError as error:
        return Skipped(str(error))
    compile_seconds = time.perf_counter() - start

    try:
        limit.restart(allowed)
        start = time.perf_counter()
        result = prepared.solve()
        solve_seconds = time.perf_counter() - start

        peak_megabytes = _megabytes("VmHWM") - megabytes_before
        has_compiled, has_imported = limit.compilations > compilations, len(sys.modules) > modules
        limit.restart(SETUP_SECONDS)
        claim = prepared.read(result)
    except NotApplicableError as error:
        return Skipped(str(error))
    is_warm_up = has_compiled or (has_imported and solve_seconds < _SHORT_RUN)
    return Run(claim, compile_seconds, solve_seconds, peak_megabytes, is_warm_up)


def judge(answer: Answer, optimum: Optimum | None, tol: float, seconds: float) -> Row:
    """The certificate's verdict on an answer, and its errors against the optimum."""
    _hard_limit().restart(seconds)
    alpha = answer.get("alpha")
    if alpha is None and optimum is not None:
        alpha = optimum.alpha  # which spares `verify` a solve
    report = _problem.verify(alpha, answer.get("b"), answer.get("w"), tol=tol)
    row: Row = {
        "verdict": report.verdict,
        "relative_gap": report.relative_gap,
        "infeasibility": max(report.residuals.get(kind, 0.0) for kind in CONSTRAINTS),
    }
    if report.verdict == "not certified" and report.relative_gap <= tol:
        row["note"] = "The gap is small enough, but a KKT residual is over 100 times the tolerance."
    if optimum is not None:
        excess = abs(report.upper - optimum.objective)
        row["objective_error"] = excess / (abs(optimum.objective) or 1.0)
        row["decision_error"] = _decision_error(report.decision_values, optimum)
    return row


def _decision_error(values: Floats, optimum: Optimum) -> float:
    """The largest error in f over half the range of f, where any optimal b counts as right."""
    right = optimum.decision_values
    shift = np.clip(np.median(values - right), *optimum.b_shifts)
    scale = np.ptp(right) / 2 or largest(right) or 1.0
    return float(largest(values - right - shift) / scale)


@cache
def _hard_limit() -> "HardLimit":
    from convexsvm.comparison.hard_limit import HardLimit  # which loads Numba

    return HardLimit(SETUP_SECONDS)


def _reset_peak_memory() -> float:
    """The megabytes in use, once all that is free has gone back to the system. Linux only."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return np.nan
    return _megabytes("VmRSS")


def _megabytes(field: str) -> float:
    with suppress(OSError, IndexError):
        kibibytes = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        return int(kibibytes) * 1024 / 1e6
    return np.nan

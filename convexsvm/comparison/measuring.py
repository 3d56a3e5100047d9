"""What runs in a worker process: timing a solver, and judging its answer.

`load` comes first. The worker keeps that subject for the other functions, each of which sets its
own hard time limit.
"""

import ctypes
import gc
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexsvm.certificate.report import Certificate
from convexsvm.certificate.residuals import CONSTRAINTS
from convexsvm.comparison.adapters import (
    Adapter,
    Claim,
    NotApplicableError,
    Settings,
)
from convexsvm.comparison.environment import machine
from convexsvm.comparison.rows import Point, Row
from convexsvm.comparison.stopwatch import Look, Stopwatch
from convexsvm.comparison.subject import (
    Answer,
    Optimum,
    Reference,
    Subject,
    checking_seconds,
    verdict_of,
)
from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.numerics.machine.cores import allowed_cores
from convexsvm.numerics.machine.worker import send
from convexsvm.solvers.external.cvxpy_solvers import installed_solvers

if TYPE_CHECKING:
    from convexsvm.comparison.hard_limit import HardLimit

SETUP_SECONDS = 180.0  # for what is not timed: imports, copying the data, and Numba's compiling
_SHORT_RUN = 1.0  # seconds. An import would show in the time of a shorter run.

_subject: Subject


class Run(NamedTuple):
    """One run of a solver. The times of a warm-up include imports or Numba's compiling."""

    claim: Claim
    compile_seconds: float
    solve_seconds: float
    peak_megabytes: float
    is_warm_up: bool
    has_iterates: bool


class Skipped(NamedTuple):
    """In place of a run, if the solver does not apply to the problem."""

    reason: str


def load(subject: Subject) -> Row:
    """Keep the subject and import the solvers. Returns the columns that describe this machine."""
    global _subject
    _hard_limit()
    installed_solvers()
    _subject = subject
    return {"threads": allowed_cores(), "machine": machine()}


def solve_for_reference(seconds: float) -> Reference:
    _hard_limit().restart(2 * seconds)
    return _subject.fresh().reference(seconds)


def run(
    adapter: Adapter, settings: Settings, measure_memory: bool, look: Look | None
) -> Run | Skipped:
    """Prepare the solver and call it, each under a hard limit a little above the time limit."""
    adapter.load()
    _freeze_libraries(len(sys.modules))
    subject = _subject.fresh()  # so that no run finds another's cached features
    limit, allowed = _hard_limit(), _hard_seconds(settings)
    modules, compilations = len(sys.modules), limit.compilations
    megabytes_before = _reset_peak_memory() if measure_memory else np.nan

    limit.restart(allowed)
    start = time.perf_counter()
    try:
        prepared = adapter.prepare(subject, settings)
    except InputError as error:
        return Skipped(str(error))
    compile_seconds = time.perf_counter() - start

    try:
        limit.restart(allowed)
        watch = Stopwatch(settings.time_limit, look)
        result = prepared.solve(watch)
        solve_seconds = watch.seconds

        peak_megabytes = _megabytes("VmHWM") - megabytes_before
        has_compiled, has_imported = limit.compilations > compilations, len(sys.modules) > modules
        limit.restart(SETUP_SECONDS)
        claim = prepared.read(result)
    except NotApplicableError as error:
        return Skipped(str(error))
    is_warm_up = has_compiled or (has_imported and solve_seconds < _SHORT_RUN)
    counted = watch.sampler.iterations
    return Run(claim, compile_seconds, solve_seconds, peak_megabytes, is_warm_up, counted > 0)


def trace(adapter: Adapter, settings: Settings, optimum: Optimum | None, tol: float) -> None:
    """Run a solver that reports its iterates, and `send` a point for some, and for its answer."""
    checking = checking_seconds(settings.time_limit)

    def look(iterate: Callable[[], Claim | Certificate | None], count: int, seconds: float) -> None:
        _hard_limit().restart(checking)
        # An iterate that cannot be judged, as one with NaN, has no point. The solver goes on.
        with suppress(ConvexSVMError, ValueError, ArithmeticError):
            found = iterate()
            if isinstance(found, Certificate):
                send(Point.of(count, seconds, verdict_of(found, (*CONSTRAINTS, "feasibility"))))
            elif found is not None and found.answer is not None:
                verdict = judge(found.answer, optimum, tol, checking)
                send(Point.of(found.iterations or count, seconds, verdict))
        _hard_limit().restart(_hard_seconds(settings))

    if isinstance(last := run(adapter, settings, measure_memory=False, look=look), Run):
        look(lambda: last.claim, 1, last.solve_seconds)


def _hard_seconds(settings: Settings) -> float:
    return 1.25 * settings.time_limit + 0.5


def judge(answer: Answer, optimum: Optimum | None, tol: float, seconds: float) -> Row:
    _hard_limit().restart(seconds)
    return _subject.judge(answer, optimum, tol)


@cache
def _hard_limit() -> "HardLimit":
    from convexsvm.comparison.hard_limit import HardLimit  # which loads Numba

    return HardLimit(SETUP_SECONDS)


@cache
def _freeze_libraries(modules: int) -> None:
    """Once after each import, or a collection of a library's objects falls into a solver's time."""
    if gc.get_freeze_count():
        gc.collect()
    gc.freeze()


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

"""What a worker does: time a solver, and judge its answer."""

import ctypes
import gc
import re
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

from convexsvm.certificate.residuals import CONSTRAINTS
from convexsvm.comparison.contestants import Claim, Contestant, Settings, UnfitError
from convexsvm.comparison.crew import STARTING_SECONDS
from convexsvm.comparison.environment import machine
from convexsvm.comparison.rows import Reference, Run
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.numerics.arrays import largest
from convexsvm.numerics.machine.cores import allowed_cores
from convexsvm.numerics.machine.worker import allow

_SHORT = 1.0  # seconds, in which an import may show


class Trial(event.Listener):  # type: ignore[misc]
    """It listens to Numba, whose compiling does not count toward a time limit."""

    def __init__(self) -> None:
        self._seconds, self._depth, self._has_compiled = STARTING_SECONDS, 0, False
        event.register("numba:compiler_lock", self)

    def on_start(self, _: Any) -> None:
        self._depth, self._has_compiled = self._depth + 1, True
        if self._depth == 1:
            allow(max(STARTING_SECONDS, self._seconds))

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            allow(self._seconds)

    def _limit(self, seconds: float) -> None:
        self._seconds = seconds
        allow(seconds)

    def load(self, problem: Any) -> dict[str, Any]:
        import cvxpy
        import sklearn.svm  # noqa: F401, which is start-up and not a solver's time

        cvxpy.installed_solvers()
        if not gc.get_freeze_count():
            gc.freeze()  # or a collection of the libraries' objects falls into a solver's time
        self._problem = problem
        return {"threads": allowed_cores(), "machine": machine()}

    def reference(self, seconds: float) -> Reference:
        problem = self._problem.replace()
        self._limit(2 * seconds)
        try:
            found = problem.solve(time_limit=seconds)
        except NotSeparableError as error:
            if np.isinf(problem.costs).any():
                return Reference(False, "The problem has no optimum.")
            raise InputError(str(error)) from None
        except NotCertifiedError as error:
            return Reference(None, f"There is no reference. {error}")
        problem._require_form("compare")
        values = getattr(found, "decision_values", None)
        values = found.residuals + problem.t if values is None else values
        low, high = np.subtract(getattr(found, "b_interval", (found.b, found.b)), found.b)
        alpha = found.unrounded.get("alpha")
        return Reference(True, "", found.objective, alpha, values, (low, high))

    def run(self, contestant: Contestant, settings: Settings, is_first: bool) -> Run:
        problem = self._problem.replace()  # so that no run finds another's cached features
        hard_limit, modules = 1.25 * settings.time_limit + 0.5, len(sys.modules)
        self._has_compiled = False
        before = _reset_peak() if is_first else np.nan
        try:
            self._limit(hard_limit)
            start = time.perf_counter()
            try:
                attempt = contestant.prepare(problem, settings)
            except InputError as error:
                raise UnfitError(str(error)) from None
            compile_seconds = time.perf_counter() - start
            self._limit(hard_limit)
            start = time.perf_counter()
            result = attempt.solve()
            solve_seconds = time.perf_counter() - start
            peak, has_imported = _megabytes("VmHWM") - before, len(sys.modules) > modules
            warmed_up = self._has_compiled or (has_imported and solve_seconds < _SHORT)
            self._limit(STARTING_SECONDS)
            return Run(attempt.read(result), compile_seconds, solve_seconds, peak, warmed_up)
        except UnfitError as error:
            return Run(Claim(""), unfit=str(error))

    def judge(
        self, answer: dict[str, Any], reference: Reference, tol: float, seconds: float
    ) -> dict[str, Any]:
        self._limit(seconds)
        if answer.get("alpha") is None:  # which spares `verify` a solve
            answer = answer | {"alpha": reference.alpha}
        found = self._problem.verify(**answer, tol=tol)
        result = {
            "verdict": found.verdict,
            "relative_gap": found.relative_gap,
            "infeasibility": max(found.residuals.get(kind, 0.0) for kind in CONSTRAINTS),
        }
        if found.verdict == "not certified" and found.relative_gap <= tol:
            result["note"] = (
                "The gap is small enough, but a KKT residual is over 100 times the tolerance."
            )
        if reference.has_optimum:
            errors, size = found.decision_values - reference.values, abs(reference.objective)
            errors = errors - np.clip(np.median(errors), *reference.freedom)
            spread = np.ptp(reference.values) / 2 or largest(reference.values) or 1.0
            result["objective_error"] = abs(found.upper - reference.objective) / (size or 1.0)
            result["decision_error"] = largest(errors) / spread
        return result


@cache
def the_trial() -> Trial:
    """A worker keeps its problem from one call to the next."""
    return Trial()


def _reset_peak() -> float:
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

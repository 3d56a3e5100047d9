"""A solver of the user's own: a function that returns an answer, or a generator of iterates."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

from convexsvm.comparison.adapters import (
    OPTIMAL,
    TIME_LIMIT,
    Adapter,
    Claim,
    PreparedCall,
    Settings,
)
from convexsvm.comparison.fingerprints import code_fingerprint
from convexsvm.comparison.rows import NO_ANSWER
from convexsvm.comparison.stopwatch import Stopwatch
from convexsvm.comparison.subject import Subject
from convexsvm.verification.iterates import Iterates

NO_CLAIM = "no claim"
_OTHER_WORDS_FOR_OPTIMAL = ("solved", "converged", "success")


@dataclass(frozen=True)
class FunctionAdapter(Adapter):
    """It gets its `options` as keywords, and `tol` and `time_limit` if it has such parameters."""

    function: Callable[..., object]

    @property
    def takes_tolerance(self) -> bool:
        return "tol" in self._parameters and "tol" not in self.options

    @property
    def reports_iterates(self) -> bool:
        return inspect.isgeneratorfunction(self.function)

    @property
    def identity(self) -> str:
        return code_fingerprint(self.function)

    @property
    def version(self) -> str:
        return ""

    @property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        with suppress(TypeError, ValueError):  # a compiled function may have no signature
            return inspect.signature(self.function).parameters
        return {}

    def check_options(self) -> None:
        parameters = list(self._parameters.values())
        if parameters and all(each.kind != each.VAR_KEYWORD for each in parameters):
            self._require_among([each.name for each in parameters[1:]])

    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[object]:
        offered = {"tol": settings.tolerance, "time_limit": settings.time_limit}
        keywords = {
            name: value
            for name, value in offered.items()
            if name in self._parameters and value is not None
        } | dict(self.options)
        given = subject.as_given()

        def solve(watch: Stopwatch) -> object:
            result = self.function(given, **keywords)
            return _followed(result, subject, watch) if isinstance(result, Iterator) else result

        def read(result: object) -> Claim:
            if isinstance(result, Iterates):
                return _last_claim(result, subject)
            return _claim(result, subject)

        return PreparedCall(solve, read)


def _followed(source: Iterator[object], subject: Subject, watch: Stopwatch) -> Iterates:
    """Up to its end or to the time limit. Only the time inside the generator is counted."""
    iterates, before = Iterates(source), watch.seconds

    def latest() -> Claim:
        return _claim(iterates.last, subject)

    while iterates.advance():
        watch.set_to(before + iterates.seconds)
        watch.sampler.count(1, latest)
        if watch.deadline.passed:
            break
    watch.set_to(before + iterates.seconds)
    return iterates


def _claim(result: object, subject: Subject) -> Claim:
    answer = subject.read_result(result)
    status = _status(result) or (NO_CLAIM if answer else NO_ANSWER)
    return Claim(status, answer or None, _iterations(result))


def _last_claim(iterates: Iterates, subject: Subject) -> Claim:
    claim = _claim(iterates.answer, subject)
    status = (_status(iterates.returned) or claim.status) if iterates.has_ended else TIME_LIMIT
    iterations = _iterations(iterates.returned) or claim.iterations or iterates.count
    return Claim(status, claim.answer, iterations)


def _member(result: object, name: str) -> object:
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)


def _status(result: object) -> str | None:
    """None if the solver has said nothing."""
    said = result if isinstance(result, str) else _member(result, "status")
    if not said:
        return None
    status = str(said).lower()
    return OPTIMAL if status in _OTHER_WORDS_FOR_OPTIMAL else status


def _iterations(result: object) -> int | None:
    """None for anything that a column of whole numbers cannot hold."""
    given = _member(result, "iterations")
    if isinstance(given, Real) and 0 <= float(given) < 2**53:
        return int(float(given))
    return None

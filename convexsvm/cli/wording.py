"""The library's messages in the command's terms: flags for arguments, and lines for rows."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from convexsvm.advice import Argument, Message, Part, Phrase, RowNumber, Rows, numbered
from convexsvm.display import reworded_report
from convexsvm.errors import ConvexSVMError
from convexsvm.interop.reading.dataset import Dataset
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.numerics.deferred import Deferred
from convexsvm.verification.joint import JointVerification
from convexsvm.verification.report import Verification

_IN_THE_FILE = ("X", "y")
_FLAGS = {
    "C": "-C",
    "nu": "--nu",
    "mu": "--mu",
    "epsilon": "--epsilon",
    "delta": "--delta",
    "quantile": "--quantile",
    "ridge": "--ridge",
    "penalty": "--penalty",
    "class_weight": "--class-weight",
    "intercept": "--no-intercept",
    "kernel": "--kernel",
    "gamma": "--gamma",
    "degree": "--degree",
    "basis": "--degree",
    "coef0": "--coef0",
    "tol": "--tol",
    "time_limit": "--time-limit",
    "decimals": "--decimals",
    "rigorous": "--rigorous",
}


def flag(name: str) -> str:
    """The flag that gives this argument of the library."""
    return _FLAGS[name]


def reworded(text: str, data: Dataset) -> str:
    """A message about these data in the command's terms. Plain text stays as it is."""
    return "".join(_reworded_part(part, data) for part in Message(text).parts)


def _reworded_part(part: Part, data: Dataset) -> str:
    match part:
        case Phrase():
            return part.command
        case Argument(name) if name in _IN_THE_FILE:
            return "the file"
        case Argument(name, str(value)) if name in _FLAGS:
            return f"{flag(name)} {value}"
        case Argument(name) if name in _FLAGS:  # a switch says True or False by itself
            return flag(name)
        # A kernel that overflows names a row of its own matrix, which may have more than the file.
        case Rows() if max(part.indices) < len(data.lines):
            return numbered("line", data.lines[part.indices].tolist())
        case RowNumber(index):
            return f"line {data.lines[index]}"
    return str(part)


@contextmanager
def in_own_terms(data: Dataset) -> Iterator[None]:
    """Reword the errors that the library raises on these data."""
    try:
        yield
    except ConvexSVMError as error:
        error.args = (reworded(error.message, data),)
        raise


def solution_report(solution: Solution | ExactSolution, data: Dataset) -> str:
    """What `print(solution)` gives, with its notes reworded."""
    if isinstance(solution, ExactSolution):  # whose notes name no argument
        return str(solution)
    notes = (each.value if isinstance(each, Deferred) else each for each in solution.remarks)
    return str(dataclasses.replace(solution, remarks=tuple(reworded(n, data) for n in notes)))


def with_own_notes(
    result: Verification | JointVerification, data: Dataset
) -> Verification | JointVerification:
    """The same verification, with its notes and its slips reworded."""

    def reword(part: Verification) -> Verification:
        notes = tuple(reworded(note, data) for note in part.notes)
        slips = (slip._replace(message=reworded(slip.message, data)) for slip in part.slips)
        return dataclasses.replace(part, notes=notes, diagnosis=Deferred(partial(tuple, slips)))

    if isinstance(result, Verification):
        return reword(result)
    return dataclasses.replace(result, parts={k: reword(v) for k, v in result.parts.items()})


def verification_report(result: Verification | JointVerification, data: Dataset) -> str:
    """What `print(result)` gives, with lines of the file for rows."""
    return reworded_report(result, lambda value: reworded(value, data))

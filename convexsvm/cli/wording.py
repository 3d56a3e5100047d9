"""The library's messages in the command's terms: flags for arguments, and lines for rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from convexsvm.errors import ConvexSVMError
from convexsvm.interop.reading.dataset import Dataset

_PARAMETERS = "nu|mu|epsilon|ridge|penalty|gamma|degree|coef0|tol"
_PHRASES = {
    r", which is this error's \.solution,": "",
    r" \(the weights are in this error's \.weights\)": "",
    r"Use SoftMargin with a finite C": "Use --formulation soft-margin with a finite -C",
    r"Its limit is HardMargin": "Its limit is --formulation hard-margin",
    r"use (the primal of )?LeastSquares": "use --formulation least-squares",
    r", or solve a nearby problem: .*Precomputed\(\)": "",
    r"Solve on its Gram matrix, with Precomputed\(\)": "Leave out --output, or change --kernel",
    r"problem\.solve\('(\w+)'\)": r"--solver \1",
    r"problem\.solve\(\)": "--solver auto",
    r"Allow more time": "Raise --time-limit",
    r"Standardise the features first": "Give --standardize",
    r"scaled as they were then": "with the same --standardize or --scale",
    r"a sample_weight or class_weight, give that": "class weights, give --class-weight",
    r"a sample_weight, give that: it is not stored": "weights on its rows, use convexsvm.audit",
    r"\btol=": "--tol ",
    r"\bC=": "-C ",
    r"rigorous=True": "--rigorous",
    r"intercept=False": "--no-intercept",
    r"time_limit": "--time-limit",
    r"class_weight": "--class-weight",
    r"(^|(?<=give ))C\b": "-C",
    rf"(^|(?<=give )|(?<=give -C and ))({_PARAMETERS})\b": r"--\2",
    r"\b[Xy] (?=has|lacks)": "the file ",
    r"(?<=of )X\b": "the file",
}


def reworded(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    return message


def with_lines(text: str, data: Dataset) -> str:
    """The library counts the rows of X from 0, and a file has other lines than those."""

    def lines(rows: re.Match[str]) -> str:
        numbers = list(map(int, rows[2].split(",")))
        if max(numbers) >= len(data.lines):  # a label that only reads like a row
            return rows[0]
        return f"line{rows[1]} " + ", ".join(map(str, data.lines[numbers]))

    def worst(row: re.Match[str]) -> str:
        return re.sub(r"\d+(?= \(gap)", lambda k: f"line {data.lines[int(k[0])]}", row[0])

    text = re.sub(r"(?m)^  worst rows .*", worst, text)
    return re.sub(r"(?:(?<=(?:of|at|on) )|(?<=\())row(s?) (\d+(?:, \d+)*)", lines, text)


@contextmanager
def in_own_terms(data: Dataset) -> Iterator[None]:
    """Rewords the errors that the library raises on these data."""
    try:
        yield
    except ConvexSVMError as error:
        error.args = (reworded(with_lines(str(error), data)),)
        raise

"""ARFF files, read into a table by liac-arff, which comes with scikit-learn.

SciPy's reader takes no sparse rows and no strings, and trips on the spaces in published files.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from convexsvm.arrays import Floats
from convexsvm.errors import InputError
from convexsvm.interop.reading.arff_header import NUMERIC, QUOTED, STRING, Attribute, read_header
from convexsvm.interop.reading.cells import Column, value_of
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.interop.reading.tables import Table
from convexsvm.limits import require_dense_fits
from convexsvm.phrases import on_lines

_FOR_TABLES = ("header", "delimiter", "decimal")
_COMMENT = re.compile(rf"({QUOTED})|%.*")
_WEIGHT = re.compile(r",\s*\{[^,{}]*\}$")


def read_arff(text: str, options: ReadOptions) -> Table:
    options.refuse(_FOR_TABLES, "is for tables such as CSV, and this is ARFF.")
    text, skipped = options.without_skipped(text)
    lines = _content(text)
    header = read_header(lines)
    rows = dict(lines)
    if not rows:
        raise InputError("It has a header but no data.")
    require_dense_fits("The table", len(rows), len(header.attributes))

    account = Account("KEEL's ARFF" if header.outputs else "ARFF")
    if skipped:
        account.say("skipped", on_lines(skipped), skipped_lines=skipped)
    numbers, words = _decoded(header.attributes, rows)
    columns = [
        _column(position + 1, attribute, numbers[:, position], words.get(position))
        for position, attribute in enumerate(header.attributes)
    ]
    outputs = [columns[position] for position in header.outputs]
    inputs = set(header.inputs) - set(header.outputs)
    no_features = [column for position, column in enumerate(columns) if position not in inputs]
    short = np.zeros(len(rows), bool)
    return Table(columns, np.array(list(rows)), short, account, "point", outputs, no_features)


def _content(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines, without comments and empty ones."""
    for number, line in enumerate(text.split("\n"), 1):
        line = _COMMENT.sub(r"\1", line) if "%" in line else line
        if line := line.strip().strip("\x1a"):
            yield number, line


def _decoded(
    attributes: list[Attribute], rows: dict[int, str]
) -> tuple[Floats, dict[int, list[str]]]:
    """The cells, with NaN for a gap. A column of words holds places in its list of them."""
    from sklearn.externals import _arff as arff  # slow to import

    is_sparse = all(line.startswith("{") for line in rows.values())
    declarations = [f"@attribute a{k} {each.kind}" for k, each in enumerate(attributes)]
    body = [line.replace("<null>", "?") for line in rows.values()]  # KEEL's gap
    try:
        file = arff.load(
            ["@relation data", *declarations, "@data", *body],
            encode_nominal=True,
            return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN,
        )
    except arff.ArffException as error:
        raise InputError(
            f"Line {attributes[error.line - 2].line} does not list its values as ARFF does: with "
            "commas between them, and quotes round one that holds a space."
        ) from None

    strings: dict[int, dict[str, int]] = {
        k: {"0": 0} for k, each in enumerate(attributes) if each.kind == STRING
    }
    numbers = np.zeros((len(rows), len(attributes)), order="F")
    for row, (number, line) in enumerate(rows.items()):
        try:
            cells = next(file["data"])
            for k, places in strings.items():
                if (word := cells.get(k) if is_sparse else cells[k]) is not None:
                    cells[k] = places.setdefault(word, len(places))
            if is_sparse:
                numbers[row, list(cells)] = list(cells.values())
            else:
                numbers[row] = cells
            if np.isinf(numbers[row]).any():
                raise arff.BadNumericalValue
        except (arff.ArffException, ValueError) as error:
            raise InputError(
                f"Line {number} {_fault(error, line, len(attributes))}: {line[:60]!r}. Mend it, or "
                f"leave it out with --skip {number}."
            ) from None
    nominal = {k: kind for k, (_, kind) in enumerate(file["attributes"]) if isinstance(kind, list)}
    return numbers, nominal | {k: list(places) for k, places in strings.items()}


def _fault(error: Exception, line: str, width: int) -> str:
    if _WEIGHT.search(line):
        return "ends in a weight, and the command takes no weights on rows"
    return {
        "BadNominalValue": "has a value that its attribute does not declare",
        "BadNumericalValue": "has no finite number for a numeric attribute",
        "BadDataFormat": f"does not have one value for each of the {width} attributes",
    }.get(type(error).__name__, "is no ARFF row, where a value with a space is in quotes")


def _column(number: int, attribute: Attribute, held: Floats, words: list[Any] | None) -> Column:
    missing = np.isnan(held)
    if words is None:
        return Column(number, attribute.name, held, missing)
    cells = np.array([*(word or "" for word in words), "?"], dtype=object)
    values = np.array([value_of(cell) for cell in cells])
    is_nominal = attribute.kind not in (NUMERIC, STRING)
    numerals = values[~np.isnan(values)]
    if is_nominal and len(set(numerals)) < len(numerals):  # 1.1 and 1.10 are two declared values
        values[:] = np.nan
    codes = np.where(missing, -1, held).astype(np.intp)
    return Column(number, attribute.name, values[codes], missing, cells[codes], is_nominal)

"""Weka's ARFF and KEEL's variant of it. liac-arff, which comes with scikit-learn, reads the rows.

The header is read here, since liac-arff takes no dates, no tabs or comments in a declaration, and
none of KEEL's additions. `scipy.io.arff` takes no sparse rows and no strings either.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.cells import Column, Table, value_of
from convexsvm.interop.reading.dataset import Account, ReadOptions
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.limits import require_dense_fits

_NUMERIC, _STRING = "NUMERIC", "STRING"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_DECLARATION = re.compile(r"^[ \t]*@attribute\s", re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"(@[a-z]*)\s*(.*)", re.IGNORECASE)
# KEEL puts a range after a numeric type, and may leave out the space before a bracket.
_ATTRIBUTE = re.compile(
    rf"""(?P<name>{_QUOTED}|[^'"{{][^{{]*?)\s*
    (?: (?P<values>\{{.*\}})
      | (?<=[\s'"])(?P<numeric>numeric|real|integer)\s*(\[.*\])?
      | (?<=[\s'"])(string|date(\s+(\S+|{_QUOTED}))?)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_WEIGHT = re.compile(r",\s*\{[^,{}]*\}$")


class _Attribute(NamedTuple):
    line: int
    name: str
    kind: str  # NUMERIC, STRING (a date too), or a nominal attribute's values in braces


def is_arff(text: str) -> bool:
    return _DECLARATION.search(text, 0, 1_000_000) is not None


def read_arff(text: str, options: ReadOptions, account: Account) -> Table:
    """A table whose headings are the attributes."""
    options.refuse(
        ["header", "delimiter", "decimal"], "is for tables such as CSV, and this is ARFF."
    )
    lines = _numbered_lines(text)
    attributes, inputs, outputs = _read_header(lines)
    rows = dict(lines)
    if not attributes:
        raise InputError("This ARFF file has no @attribute above its @data.")
    if not rows:
        raise InputError("It has a header but no data.")
    require_dense_fits("The table", len(rows), len(attributes))
    columns = _read_rows(attributes, rows)

    # KEEL may list only one of the two. The other attributes then make up the other.
    unlisted = set(range(len(columns))) - set(inputs) - set(outputs)
    if inputs and not outputs:
        outputs = sorted(unlisted)
    features = set(inputs or unlisted) - set(outputs)
    account.form = "KEEL's ARFF" if outputs else "ARFF"
    return Table(
        columns,
        lines=np.array(list(rows)),
        short=np.zeros(len(rows), bool),
        decimal="point",
        outputs=[columns[k] for k in outputs],
        not_inputs=[column for k, column in enumerate(columns) if k not in features],
    )


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and empty lines."""
    for number, line in enumerate(text.split("\n"), 1):
        line = _QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line
        if line := line.strip().strip("\x1a"):
            yield number, line


def _read_header(lines: Iterator[tuple[int, str]]) -> tuple[list[_Attribute], list[int], list[int]]:
    """Consume the lines up to @data: the attributes, and the positions of KEEL's two lists."""
    attributes: list[_Attribute] = []
    inputs: list[int] = []
    outputs: list[int] = []
    for number, line in lines:
        found = _KEYWORD.fullmatch(line)
        keyword, rest = (found[1].lower(), found[2]) if found else ("", line)
        if keyword == "@data" and not rest:
            return attributes, inputs, outputs
        if keyword == "@attribute":
            attributes.append(_attribute(number, rest))
        elif keyword in ("@input", "@inputs"):
            inputs += _positions(number, rest, attributes)
        elif keyword in ("@output", "@outputs"):
            outputs += _positions(number, rest, attributes)
        elif attributes:  # above them stands the relation's name, which is of no use here
            raise InputError(
                f"Line {number} does not belong in an ARFF header: {line[:60]!r}. A comment starts "
                "with %, and the rows follow a line that reads @data."
            )
    raise InputError("This ARFF file has no line @data. Was it cut short?")


def _attribute(number: int, text: str) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(text)
    if not found:
        raise InputError(
            f"Line {number} declares the attribute {text[:60]!r}. It needs a name, and then "
            "numeric, real, integer, string, date, or its values in braces. A relational attribute "
            "is not read."
        )
    kind = found["values"] or (_NUMERIC if found["numeric"] else _STRING)
    return _Attribute(number, _unquoted(found["name"]), kind)


def _positions(number: int, text: str, attributes: list[_Attribute]) -> list[int]:
    """Of the attributes that this list names."""
    positions = {attribute.name: k for k, attribute in enumerate(attributes)}
    names = [_unquoted(word.strip()) for word in re.findall(rf"{_QUOTED}|[^,\s][^,]*", text)]
    if unknown := [name for name in names if name not in positions]:
        raise InputError(
            f"Line {number} names {unknown[0][:60]!r}, which is not an attribute. Mend it, or "
            f"leave it out with --skip {number}."
        )
    return [positions[name] for name in names]


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if re.fullmatch(_QUOTED, name) else name


def _read_rows(attributes: list[_Attribute], rows: dict[int, str]) -> list[Column]:
    """Give liac-arff a plain header and the rows, one at a time, so that an error has its line."""
    from sklearn.externals import _arff as arff  # slow to import

    is_sparse = all(line.startswith("{") for line in rows.values())
    declarations = [f"@attribute a{k} {each.kind}" for k, each in enumerate(attributes)]
    body = [line.replace("<null>", "?") for line in rows.values()]  # KEEL's missing value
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

    # Strings get codes, as nominal values have. One that a sparse row leaves out is "0".
    codes = {k: {"0": 0} for k, each in enumerate(attributes) if each.kind == _STRING}
    numbers = np.zeros((len(rows), len(attributes)), order="F")
    for row, (number, line) in enumerate(rows.items()):
        try:
            cells = next(file["data"])
            for k, known in codes.items():
                if (word := cells.get(k) if is_sparse else cells[k]) is not None:
                    cells[k] = known.setdefault(word, len(known))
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

    columns = []
    for k, (attribute, values) in enumerate(zip(attributes, numbers.T, strict=True)):
        if attribute.kind == _NUMERIC:
            columns.append(Column(k + 1, attribute.name, values, np.isnan(values)))
        else:
            words = list(codes[k]) if k in codes else file["attributes"][k][1]
            columns.append(_decoded(k + 1, attribute, values, words))
    return columns


def _fault(error: Exception, line: str, width: int) -> str:
    if _WEIGHT.search(line):
        return "ends in a weight, and the command takes no weights on rows"
    return {
        "BadNominalValue": "has a value that its attribute does not declare",
        "BadNumericalValue": "has no finite number for a numeric attribute",
        "BadDataFormat": f"does not have one value for each of the {width} attributes",
    }.get(type(error).__name__, "is not a valid ARFF row (a value with a space must be in quotes)")


def _decoded(
    number: int, attribute: _Attribute, codes: Floats, words: Sequence[str | None]
) -> Column:
    """A column of words, from each row's position among them, which is NaN if it is missing."""
    cells = np.array([*(word or "" for word in words), "?"], dtype=object)
    values = np.array([value_of(cell) for cell in cells])
    is_nominal, numbers = attribute.kind != _STRING, values[~np.isnan(values)]
    if is_nominal and len(set(numbers)) < len(numbers):  # 1.1 and 1.10 are two declared values
        values[:] = np.nan
    missing = np.isnan(codes)
    positions = np.where(missing, -1, codes).astype(np.intp)
    return Column(number, attribute.name, values[positions], missing, cells[positions], is_nominal)

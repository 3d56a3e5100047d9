"""The header of an ARFF file, as Weka writes it or as KEEL does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from convexsvm.errors import InputError

NUMERIC, STRING = "NUMERIC", "STRING"
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""

_DECLARATION = re.compile(r"^[ \t]*@attribute\s", re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"(@[a-z]*)\s*(.*)", re.IGNORECASE)
# KEEL puts a range after a numeric type, and may leave out the space before a bracket.
_ATTRIBUTE = re.compile(
    rf"""(?P<name>{QUOTED}|[^'"{{][^{{]*?)\s*
    (?: (?P<values>\{{.*\}})
      | (?<=[\s'"])(?P<numeric>numeric|real|integer)\s*(\[.*\])?
      | (?<=[\s'"])(string|date(\s+(\S+|{QUOTED}))?)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


class Attribute(NamedTuple):
    """`kind` is NUMERIC, STRING, or a nominal attribute's values in braces. A date is a string."""

    line: int
    name: str
    kind: str


class Header(NamedTuple):
    """`inputs` and `outputs` are KEEL's, as positions among the attributes. Weka has neither."""

    attributes: list[Attribute]
    inputs: list[int]
    outputs: list[int]


def is_arff(text: str) -> bool:
    return _DECLARATION.search(text, 0, 1_000_000) is not None


def read_header(lines: Iterator[tuple[int, str]]) -> Header:
    """Takes the numbered lines up to @data."""
    attributes: list[Attribute] = []
    roles: dict[str, list[int]] = {"@input": [], "@output": []}
    for number, line in lines:
        declared = _KEYWORD.fullmatch(line)
        keyword, rest = (declared[1].lower(), declared[2]) if declared else ("", line)
        if keyword == "@data" and not rest:
            return _with_roles(attributes, roles["@input"], roles["@output"])
        if keyword == "@attribute":
            attributes.append(_attribute(number, rest))
        elif keyword.removesuffix("s") in roles:
            roles[keyword.removesuffix("s")] += _positions(number, rest, attributes)
        elif attributes:  # above them stands the relation's name, which is of no use here
            raise InputError(
                f"Line {number} does not belong in an ARFF header: {line[:60]!r}. A comment starts "
                "with %, and the rows follow a line that reads @data."
            )
    raise InputError("This ARFF file has no line @data. Was it cut short?")


def _attribute(number: int, text: str) -> Attribute:
    found = _ATTRIBUTE.fullmatch(text)
    if not found:
        raise InputError(
            f"Line {number} declares the attribute {text[:60]!r}. It needs a name, and then "
            "numeric, real, integer, string, date, or its values in braces. A relational attribute "
            "is not read."
        )
    kind = found["values"] or (NUMERIC if found["numeric"] else STRING)
    return Attribute(number, _unquoted(found["name"]), kind)


def _positions(number: int, text: str, attributes: list[Attribute]) -> list[int]:
    places = {attribute.name: position for position, attribute in enumerate(attributes)}
    names = [_unquoted(word.strip()) for word in re.findall(rf"{QUOTED}|[^,\s][^,]*", text)]
    if unknown := [name for name in names if name not in places]:
        raise InputError(
            f"Line {number} names {unknown[0][:60]!r}, which is no attribute. Mend it, or leave it "
            f"out with --skip {number}."
        )
    return [places[name] for name in names]


def _with_roles(attributes: list[Attribute], inputs: list[int], outputs: list[int]) -> Header:
    """Where only one of the two lists is given, the other attributes make up the other."""
    if not attributes:
        raise InputError("This ARFF file has no @attribute above its @data.")
    named = {*inputs, *outputs}
    rest = [position for position in range(len(attributes)) if position not in named]
    return Header(attributes, inputs or rest, outputs or (rest if inputs else []))


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if re.fullmatch(QUOTED, name) else name

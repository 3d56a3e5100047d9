"""Formulas in rows, each with a word before it and a remark after it, wrapped to the page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from convexsvm.duality.printing.formula import Formula, Piece, as_formula, escaped, is_tall

# In characters of text. A page of LaTeX at 10 points holds fewer than a terminal.
_TEXT_WIDTH, _LATEX_WIDTH = 100, 78
_NARROWEST_FORMULA, _NARROWEST_WORD = 40, len("subject to")


class Row(NamedTuple):
    """Such as "subject to", a constraint, and "(margin)". A string is plain words."""

    word: Formula | str
    formula: Formula | str
    remark: Formula | str = ""


class _Line(NamedTuple):
    word: Formula
    formula: Formula
    remark: Formula


def headed(word: str, formulas: Iterable[Formula | Row]) -> list[Row]:
    """A row for each formula, with the word before the first."""
    rows = [each if isinstance(each, Row) else Row("", each) for each in formulas]
    return [rows[0]._replace(word=word), *rows[1:]] if rows else []


@dataclass(frozen=True)
class Block:
    """A title, and rows in three columns. It prints as text, and shows as LaTeX in a notebook."""

    title: str
    rows: Sequence[Row]

    def text(self) -> str:
        lines = self._lines(_TEXT_WIDTH)
        width = max((len(each.formula.text) for each in lines if each.remark), default=0)
        texts = [
            f"  {word.text:<{self._word_width}}  {formula.text:<{width}}   {remark.text}".rstrip()
            for word, formula, remark in lines
        ]
        return "\n".join([self.title, *texts] if self.title else texts)

    def latex(self, with_title: bool = False) -> str:
        """An array, for math mode. It needs amsmath and amssymb."""
        lines = [
            rf"{word.latex} & \displaystyle {formula.latex} & {remark.latex}"
            for word, formula, remark in self._lines(_LATEX_WIDTH)
        ]
        array = _array("lll", lines)
        return _array("l", [escaped(self.title), array]) if with_title else array

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    @property
    def _word_width(self) -> int:
        return max([_NARROWEST_WORD, *(len(as_formula(row.word).text) for row in self.rows)])

    def _lines(self, page: int) -> list[_Line]:
        rows = [_Line(*map(as_formula, row)) for row in self.rows]
        room = page - self._word_width - 4
        remarks = max((len(row.remark.text) + 3 for row in rows if row.remark), default=0)
        narrow = max(room - remarks, _NARROWEST_FORMULA)
        lines = []
        for word, formula, remark in rows:
            # In text, a row without a remark may run on under the remarks of the others.
            is_wide = page == _TEXT_WIDTH and not remark
            first, *rest = wrapped(formula, room if is_wide else narrow)
            lines.append(_Line(word, first, remark))
            lines += [_Line(Formula(), each, Formula()) for each in rest]
        return lines


def _array(columns: str, lines: list[str]) -> str:
    # The gap counts from the base line, so that it must clear the limits below a Σ.
    ends = [r" \\[14pt]" if is_tall(line) else r" \\[3pt]" for line in lines[:-1]]
    rows = [line + end for line, end in zip(lines, [*ends, ""], strict=False)]
    return "\n".join([rf"\begin{{array}}{{{columns}}}", *rows, r"\end{array}"])


def wrapped(formula: Formula, width: int) -> list[Formula]:
    """Lines of at most this width where it can break, and indented after the first."""
    lines, pieces, start = list[Formula](), formula.pieces, 0
    while start < len(pieces):
        indent = (Piece("  ", r"\quad {}"),) if lines else ()
        end = _end_of_line(pieces, start, width - 2 * len(indent))
        line = [piece for piece in pieces[start:end] if piece.text or piece.latex]
        if lines and line:
            line[0] = line[0]._replace(text=line[0].text.lstrip())
        lines.append(Formula((*indent, *line)))
        start = end
    return lines or [formula]


def _end_of_line(pieces: Sequence[Piece], start: int, width: int) -> int:
    """The last break in the fewest brackets, of those that leave the line a third full."""
    length, breaks = 0, list[tuple[bool, int, int]]()
    for position in range(start, len(pieces)):
        text, _, depth = pieces[position]
        if depth is not None and length:
            breaks.append((length < width / 3, depth, -position))
        length += len(text)
        if length > width and breaks:
            return -min(breaks)[2]
    return len(pieces)

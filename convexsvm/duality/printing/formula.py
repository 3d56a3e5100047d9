"""A line of mathematics or of words, in Unicode and in LaTeX at once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite, isnan
from typing import NamedTuple

from convexsvm.duality.printing.alphabet import BASELINE, COMMANDS, SUBSCRIPTS, SUPERSCRIPTS

_LOW, _HIGH = "".join(SUBSCRIPTS.values()), "".join(SUPERSCRIPTS.values())
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": "<", ">": ">", "|": "|"}
_SPECIAL = re.compile(rf"([\\{{}}$&#_%^~<>|]|[{''.join(COMMANDS)}{_LOW}{_HIGH}]+)")
_OPERATORS = ("exp", "tanh", "log", "max", "min")
_MOST_DIGITS = 12
_TEXT = "\\text{"


class Piece(NamedTuple):
    """A line may end before a piece that has a `depth`, which counts the brackets around it."""

    text: str
    latex: str
    depth: int | None = None


@dataclass(frozen=True)
class Formula:
    """Mathematics, as `text` and as `latex` for math mode. `+` adds a formula, or plain words."""

    pieces: tuple[Piece, ...] = ()

    @staticmethod
    def of(text: str, latex: str) -> "Formula":
        return Formula((Piece(text, latex),))

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def latex(self) -> str:
        latex = ""
        for piece in self.pieces:
            opening = latex.rfind(_TEXT)
            ends_in_text = opening >= 0 and latex.find("}", opening) == len(latex) - 1
            if ends_in_text and piece.latex.startswith(_TEXT):  # neighbouring words share one
                latex = latex[:-1] + piece.latex.removeprefix(_TEXT)
            else:
                latex += piece.latex
        return re.sub(r"(\\[a-zA-Z]+) (?=[ _^])", r"\1", latex)

    def __add__(self, other: "Formula | str") -> "Formula":
        return join([self, other])

    def __radd__(self, other: str) -> "Formula":
        return join([other, self])

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        return self.text

    def between(self, opening: "Formula", closing: "Formula") -> "Formula":
        """In these brackets, inside which a line breaks less readily."""
        inner = [
            piece if piece.depth is None else piece._replace(depth=piece.depth + 1)
            for piece in self.pieces
        ]
        return Formula((*opening.pieces, *inner, *closing.pieces))

    def bracketed(self, opening: str = "(", closing: str = ")") -> "Formula":
        # Unlike \left and \right, these sizes may stand on different lines.
        left, right = (r"\Bigl", r"\Bigr") if is_tall(self.latex) else ("", "")
        return self.between(
            Formula.of(opening, left + COMMANDS.get(opening, opening)),
            Formula.of(closing, right + COMMANDS.get(closing, closing)),
        )


BREAK = Formula((Piece("", "", 0),))
SPACE = Formula.of(" ", r"\,")
COMMA = Formula((Piece(", ", r",\ "), *BREAK.pieces))


def is_tall(latex: str) -> bool:
    return any(command in latex for command in (r"\sum", r"\prod", r"\frac", "bmatrix"))


def join(parts: Iterable[Formula | str], separator: Formula | str = "") -> Formula:
    """Formulas and plain words, one after another."""
    between, pieces = as_formula(separator).pieces, list[Piece]()
    for count, part in enumerate(parts):
        if count:
            pieces += between
        pieces += as_formula(part).pieces
    return Formula(tuple(pieces))


def as_formula(part: Formula | str) -> Formula:
    return part if isinstance(part, Formula) else words(part)


def words(text: str) -> Formula:
    """Plain words, which stay text in LaTeX whatever they hold. A line may break at any space."""
    each_word = re.findall(r" *[^ ]+ *| +", re.sub(r"[\s\x00-\x1f]", " ", text))
    return Formula(
        tuple(
            Piece(word, escaped(word), 1 if count else None) for count, word in enumerate(each_word)
        )
    )


def escaped(text: str) -> str:
    """Special characters go between the runs of text, where LaTeX, MathJax and KaTeX agree."""
    latex = []
    for count, run in enumerate(_SPECIAL.split(text)):
        if count % 2 == 0:
            latex.append(rf"\text{{{run}}}" if run else "")
        elif run.isascii():
            latex.append(_ESCAPES.get(run, "\\" + run))
        else:
            latex.append(f"{{{_latex(run)}}}")
    return "".join(latex)


def math(text: str) -> Formula:
    """Mathematics that is written in Unicode, such as "Σᵢ αᵢ ≤ C". Never pass a user's name."""
    parts = re.split(r"(?= [+−=≤≥] )", text)
    if "{" in text:  # a line cannot end inside a group of LaTeX
        parts = [text]
    return join((Formula.of(part, _latex(part)) for part in parts), BREAK)


def _latex(text: str) -> str:
    text = re.sub(r"[a-z]{2,}(?: [a-z]{2,})*", _words_in_math, text)
    text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" × 10^{\1\2}", text)
    for marks, operator in ((_LOW, "_"), (_HIGH, "^")):
        text = re.sub(f"([{marks}]+)", operator + r"{\1}", text)
    text = text.replace("ᵀ", r"\top ")
    return text.translate(str.maketrans(BASELINE)).translate(str.maketrans(COMMANDS))


def _words_in_math(match: re.Match[str]) -> str:
    found = match.group()
    return f"\\{found} " if found in _OPERATORS else rf"\text{{ {found} }}"


def matrix(rows: Iterable[Iterable[Formula]]) -> Formula:
    entries = [list(row) for row in rows]
    text = "; ".join(", ".join(each.text for each in row) for row in entries)
    latex = r" \\ ".join(" & ".join(each.latex for each in row) for row in entries)
    return Formula.of(f"[{text}]", rf"\begin{{bmatrix}} {latex} \end{{bmatrix}}")


def number(value: Fraction | float) -> Formula:
    """A fraction or a short decimal as it is, and any other number to six digits."""
    if value < 0:
        return math("−") + number(-value)
    if value == Fraction(1, 2) and isinstance(value, Fraction):
        return math("½")
    if isinstance(value, Fraction) and value.denominator > 1:
        top, bottom = value.as_integer_ratio()
        return Formula.of(f"{top}/{bottom}", rf"\tfrac{{{top}}}{{{bottom}}}")
    value = float(value)
    if not isfinite(value):
        return words("NaN") if isnan(value) else math("∞")
    for digits in range(6, _MOST_DIGITS + 1):
        if float(text := f"{value:.{digits}g}") == float(f"{value:.15g}"):
            return math(text)
    return math(f"{value:#.6g}".removesuffix("."))

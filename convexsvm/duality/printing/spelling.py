"""How a name is written: alpha_plus as α⁺, x1 as x₁, and any other as the text that it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from convexsvm.duality.printing.alphabet import GREEK, lowered, raised
from convexsvm.duality.printing.formula import Formula, escaped, math

_LETTERS = GREEK | {"eps": "ε"} | dict.fromkeys(("lam", "lamb", "lambd", "lamda", "lmbda"), "λ")
_MARKS = {"plus": "+", "minus": "−", "star": "*", "prime": "′", "inverse": "−1"}
_NAME = re.compile(
    rf"(?P<letter>{'|'.join(_LETTERS)}|[A-Za-z{''.join(GREEK.values())}])"
    rf"(?:_?(?P<number>[0-9]+))?(?:_(?P<mark>{'|'.join(_MARKS)})|(?P<sign>[⁺⁻]))?_?"
)


@dataclass(frozen=True)
class Spelling:
    """A letter or a word. A scalar may have a `number` below it, and anything a `mark` above."""

    stem: str
    number: str = ""
    mark: str = ""

    @property
    def is_word(self) -> bool:
        return not (_NAME.fullmatch(self.stem) and len(self.stem) == 1)

    def written(self, subscript: Formula | None = None) -> Formula:
        stem = (
            Formula.of(self.stem, f"{{{escaped(self.stem)}}}") if self.is_word else math(self.stem)
        )
        if self.number:
            subscript = Formula.of(lowered(self.number), self.number)
        if subscript:
            stem += Formula.of(subscript.text, f"_{{{subscript.latex}}}")
        if not self.mark:
            return stem
        above = self.mark.replace("′", r"\prime ").replace("−", "-")
        return stem + Formula.of(raised(self.mark), f"^{{{above}}}")

    def variants(self) -> Iterator["Spelling"]:
        """Itself, and then ever more ways to tell it from something that is spelled the same."""
        yield self
        plain = Spelling(self.stem, mark=f"({self.number}){self.mark}") if self.number else self
        yield plain
        yield replace(plain, mark=plain.mark + "′")
        yield from (replace(plain, mark=f"{plain.mark}({each})") for each in count(2))


def is_letter(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def spelling(name: str, is_scalar: bool) -> Spelling:
    if (match := _NAME.fullmatch(name)) is None:
        # In quotes, a name such as "x + 1" cannot be taken for mathematics.
        name = re.sub(r"[\s\x00-\x1f]", " ", name)
        return Spelling(name if name.isidentifier() and name not in ("Σ", "Π") else f"'{name}'")
    letter, number = _LETTERS.get(match["letter"], match["letter"]), match["number"] or ""
    mark = _MARKS.get(match["mark"], {"⁺": "+", "⁻": "−"}.get(match["sign"], ""))
    if number and not is_scalar:  # below the letter it would read as an entry
        return Spelling(letter, mark=f"({number}){mark}")
    return Spelling(letter, number, mark)

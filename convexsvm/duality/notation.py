"""A program as mathematics. It is written once, in Unicode, and LaTeX is derived from that."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from convexsvm.stored import stored

_SYMBOLS = str.maketrans(
    {
        "½": r"\tfrac{1}{2}",
        "‖": r"\Vert ",
        "Σ": r"\sum",
        "α": r"\alpha ",
        "γ": r"\gamma ",
        "ε": r"\varepsilon ",
        "μ": r"\mu ",
        "ν": r"\nu ",
        "ρ": r"\rho ",
        "⁺": "^+",
        "⁻": "^-",
        "λ": r"\lambda ",
        "ξ": r"\xi ",
        "φ": r"\varphi ",
        "≥": r"\ge",
        "≤": r"\le",
        "−": "-",
        "·": r"\cdot ",
        "×": r"\times",
        "∞": r"\infty",
    }
)
_SUBSCRIPTS, _SUPERSCRIPTS = "ᵢⱼ₁", "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LONGEST_LINE = 56
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": "<", ">": ">", "|": "|"}
_BASELINE = str.maketrans(_SUBSCRIPTS + _SUPERSCRIPTS, "ij1" + "0123456789")


class Symbols(NamedTuple):
    """A problem's text for the {fields} of a notation, and its lines to follow "where"."""

    fields: dict[str, str]
    definitions: list[str]


@stored
@dataclass(frozen=True)
class Notation:
    """A statement as mathematics, written in Unicode. Its LaTeX is derived from that.

    The objective and the constraints may hold fields, which `Problem.program` fills in from the
    problem's options: {point} is xᵢ or φ(xᵢ), {b} the intercept's term, {weight} is sᵢ if the rows
    have weights, and {quadratic} the dual's quadratic term.

    Parameters
    ----------
    title : str
        The first line.
    sense : str
        "minimise" or "maximise".
    objective : str
        The objective's formula.
    constraints : mapping from str to str, optional
        A formula for each constraint, under the name that it has in the program.
    where : tuple of str, optional
        Definitions to print below the constraints.
    edits : tuple of (str, str, str), optional
        The lines that edits have added, each with the word before it and its name. The library
        sets these, and they stay plain text in LaTeX.

    Examples
    --------
    >>> print(cs.Notation("Shortest w", "minimise", "½‖w‖²", {"total": "Σᵢ wᵢ = 1"}).text())
    Shortest w
      minimise    ½‖w‖²
      subject to  Σᵢ wᵢ = 1   (total)
    """

    title: str
    sense: str
    objective: str
    constraints: Mapping[str, str] = field(default_factory=dict)
    where: tuple[str, ...] = ()
    edits: tuple[tuple[str, str, str], ...] = ()

    def filled(
        self, fields: Mapping[str, str], constraints: Mapping[str, Any], where: Iterable[str]
    ) -> "Notation":
        """This notation for one program, with its fields filled in.

        Parameters
        ----------
        fields : mapping from str to str
            The text for each field.
        constraints : mapping from str to cvxpy.Constraint
            The program's constraints. Only these are shown, in CVXPY's words if they have no line.
        where : iterable of str
            More definitions.

        Returns
        -------
        Notation
        """
        ours = [name for name in constraints if name in self.constraints]
        return Notation(
            self.title,
            self.sense,
            self.objective.format_map(fields),
            {name: self.constraints[name].format_map(fields) for name in ours},
            (*self.where, *where),
            tuple(("", line(each), name) for name, each in constraints.items() if name not in ours),
        )

    def text(self) -> str:
        rows = self._rows(str, str)
        width = max((len(formula) for _, formula, name in rows if name), default=0)
        lines = [
            f"  {word:<10}  {formula:<{width}}   {name and f'({name})'}".rstrip()
            for word, formula, name in rows
        ]
        return "\n".join([self.title, *lines])

    def latex(self) -> str:
        lines = [
            rf"\text{{{word}}} & {formula} & {_as_text(name and f'({name})')}"
            for word, formula, name in self._rows(_latex, _as_text)
        ]
        return "\\begin{array}{lll}\n" + " \\\\\n".join(lines) + "\n\\end{array}"

    def _rows(
        self, ours: Callable[[str], str], theirs: Callable[[str], str]
    ) -> list[tuple[str, str, str]]:
        edits = [(word, theirs(line), name) for word, line, name in self.edits]
        constraints = [(ours(formula), name) for name, formula in self.constraints.items()]
        constraints += [(line, name) for word, line, name in edits if not word]
        return [
            (self.sense, ours(self.objective), ""),
            *(row for row in edits if row[0]),
            *(("" if k else "subject to", *row) for k, row in enumerate(constraints)),
            *(("" if k else "where", ours(line), "") for k, line in enumerate(self.where)),
        ]


def line(part: Any) -> str:
    """CVXPY's own text for a constraint or a term, cut short."""
    text = " ".join(str(part).split())
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 24]} ... {text[-19:]}"


def _as_text(text: str) -> str:
    """Special characters go between the runs of text, where LaTeX, MathJax and KaTeX agree."""
    pieces = re.split(r"([\\{}$&#_%^~<>|])", text)
    return "".join(
        _ESCAPES.get(piece, "\\" + piece) if k % 2 else rf"\text{{{piece}}}"
        for k, piece in enumerate(pieces)
    )


def _latex(formula: str) -> str:
    formula = re.sub(r"[a-z]{2,}(?: [a-z]{2,})*", _words, formula)
    formula = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" × 10^{\1\2}", formula)
    for marks, operator in ((_SUBSCRIPTS, "_"), (_SUPERSCRIPTS, "^")):
        formula = re.sub(f"([{marks}]+)", operator + r"{\1}", formula)
    return formula.translate(_BASELINE).translate(_SYMBOLS)


def _words(match: re.Match[str]) -> str:
    words = match.group()
    return f"\\{words}" if words in ("exp", "tanh") else rf"\text{{ {words} }}"

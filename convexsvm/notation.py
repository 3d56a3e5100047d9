"""A program as mathematics. It is written once, in Unicode, and LaTeX is derived from that."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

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
_BASELINE = str.maketrans(_SUBSCRIPTS + _SUPERSCRIPTS, "ij1" + "0123456789")


@dataclass(frozen=True)
class Notation:
    """The text may hold {fields}, for the parts that depend on a problem's options."""

    title: str
    sense: str
    objective: str
    constraints: Mapping[str, str] = field(default_factory=dict)
    where: tuple[str, ...] = ()

    def filled(
        self, fields: Mapping[str, str], constraints: Iterable[str], where: Iterable[str]
    ) -> "Notation":
        """With the fields filled in, and only the named constraints."""
        return Notation(
            self.title,
            self.sense,
            self.objective.format_map(fields),
            {name: self.constraints[name].format_map(fields) for name in constraints},
            tuple(where),
        )

    def text(self) -> str:
        width = max(map(len, self.constraints.values()), default=0)
        lines = [
            f"  {word:<10}  {formula:<{width}}   {name and f'({name})'}".rstrip()
            for word, formula, name in self._rows()
        ]
        return "\n".join([self.title, *lines])

    def latex(self) -> str:
        lines = [
            rf"\text{{{word}}} & {_latex(formula)} & \text{{{name and f'({name})'}}}"
            for word, formula, name in self._rows()
        ]
        return "\\begin{array}{lll}\n" + " \\\\\n".join(lines) + "\n\\end{array}"

    def _rows(self) -> list[tuple[str, str, str]]:
        rows = [(self.sense, self.objective, "")]
        for index, (name, formula) in enumerate(self.constraints.items()):
            rows.append(("" if index else "subject to", formula, name))
        return rows + [
            ("" if index else "where", line, "") for index, line in enumerate(self.where)
        ]


def _latex(formula: str) -> str:
    formula = re.sub(r"[a-z]{2,}(?: [a-z]{2,})*", _words, formula)
    formula = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" × 10^{\1\2}", formula)
    for marks, operator in ((_SUBSCRIPTS, "_"), (_SUPERSCRIPTS, "^")):
        formula = re.sub(f"([{marks}]+)", operator + r"{\1}", formula)
    return formula.translate(_BASELINE).translate(_SYMBOLS)


def _words(match: re.Match[str]) -> str:
    words = match.group()
    return f"\\{words}" if words in ("exp", "tanh") else rf"\text{{ {words} }}"

"""A user's own text for a statement. It is written in Unicode, and LaTeX is derived from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from convexsvm.duality.printing import Block, Formula, Printer, Row, headed, math
from convexsvm.stored import stored


class Symbols(NamedTuple):
    """A problem's text for the {fields} of a notation, and its lines to follow "where".

    `meanings` has such a line for each array that its statements name, or "" where none is needed.
    """

    fields: dict[str, str]
    definitions: list[str]
    meanings: dict[str, str]


@stored
@dataclass(frozen=True)
class Notation:
    """Your own text for a statement, written in Unicode. Its LaTeX is derived from that.

    A program needs none: given only a title, it prints from its CVXPY expressions.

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
            The program's constraints. Only these are shown. One that has no formula here is printed
            from its CVXPY expression.
        where : iterable of str
            More definitions.

        Returns
        -------
        Notation
        """
        ours = [name for name in constraints if name in self.constraints]
        printer, others = Printer(), [name for name in constraints if name not in ours]
        return Notation(
            self.title,
            self.sense,
            self.objective.format_map(fields),
            {name: self.constraints[name].format_map(fields) for name in ours},
            (*self.where, *where),
            tuple(("", printer.constraint(constraints[name]).text, name) for name in others),
        )

    def text(self) -> str:
        return Block(self.title, self.rows()).text()

    def latex(self) -> str:
        return Block(self.title, self.rows()).latex()

    def rows(self, added: Iterable[Row] = (), where: Iterable[Formula] = ()) -> list[Row]:
        # With further rows, of which those that have no word are constraints.
        edits = [
            *(Row(word, line, name and f"({name})") for word, line, name in self.edits),
            *added,
        ]
        constraints = [Row("", math(line), f"({name})") for name, line in self.constraints.items()]
        return [
            Row(self.sense, math(self.objective)),
            *(row for row in edits if row.word),
            *headed("subject to", constraints + [row for row in edits if not row.word]),
            *headed("where", [*map(math, self.where), *where]),
        ]

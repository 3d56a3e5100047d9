"""Reports, as text and for a notebook."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

# What a picture writes beside the rows: "row", "alpha", or the user's own texts.
RowLabels: TypeAlias = str | Iterable[object] | Mapping[int, object] | None

# Control characters, line separators, overrides of the direction of text, and lone surrogates.
_UNPRINTED = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text on one line, and with nothing that would command a terminal."""
    return _UNPRINTED.sub(" ", text)


class Table(NamedTuple):
    """A title, and under it rows of a name and a value.

    These are laid out here so that printing a solution does not have to import pandas.
    """

    title: str
    rows: list[tuple[str, str]]

    def __str__(self) -> str:
        width = max(len(name) for name, _ in self.rows)
        return "\n".join(
            [self.title, *(f"  {name:<{width}}  {value}" for name, value in self.rows)]
        )


Report: TypeAlias = list[Table | str]  # tables and paragraphs


class Reported(ABC):
    """`print` gives the report as text, and a notebook shows it as tables."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __str__(self) -> str:
        return "\n".join(map(str, self._report()))

    def _repr_html_(self) -> str:
        return as_html(self._report())


def reworded_report(result: Reported, reword: Callable[[str], str]) -> str:
    """What `print` gives, with each sentence and each value in a table put through `reword`."""
    blocks = [
        Table(block.title, [(name, reword(value)) for name, value in block.rows])
        if isinstance(block, Table)
        else reword(block)
        for block in result._report()
    ]
    return "\n".join(map(str, blocks))


def as_html(report: Report) -> str:
    """The report for a notebook, with users' words escaped."""
    return for_a_notebook("".join(map(_block, report)))


def for_a_notebook(markup: str) -> str:
    """Keep a notebook from typesetting what stands between two dollar signs in users' labels."""
    markup = markup.replace("$", "<span>$</span>")  # for those that ignore the classes
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def _block(block: Table | str) -> str:
    def text(words: str) -> str:
        return html.escape(plain(words))

    if isinstance(block, str):
        return f"<p>{text(block)}</p>"
    left = 'style="text-align: left"'
    rows = (f"<tr><th {left}>{text(k)}</th><td {left}>{text(v)}</td></tr>" for k, v in block.rows)
    return f"<p><b>{text(block.title)}</b></p><table>{''.join(rows)}</table>"

"""A comparison as a table for each problem, in the terminal, Markdown, LaTeX or HTML."""

import html
import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from convexsvm.comparison.rows import DID_NOT_RUN
from convexsvm.display import plain

FALSE = "FALSE"
_LATEX = {
    **{each: "\\" + each for each in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line's end these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "≤": r"$\le$",
    **{
        each: f"$\\{name}$"
        for each, name in zip(
            "αγελμνρ", ["alpha", "gamma", "epsilon", "lambda", "mu", "nu", "rho"], strict=True
        )
    },
}


class Table(NamedTuple):
    """The first `texts` columns hold words, and the others numbers."""

    title: str
    headings: list[str]
    texts: int
    rows: list[list[str]]
    is_false: list[bool]
    notes: list[str]


def tables(frame: Any) -> Iterator[Table]:
    for name, part in frame.groupby("problem", sort=False):
        ran = part[part["verdict"] != DID_NOT_RUN]
        is_false, claims = ran["false_claim"].tolist(), ran["claimed"]
        columns = {
            "solver": ran["solver"],
            "form": ran["form"]
            + ran["preconditioned"].map({True: ", scaled", False: ""}).astype(str),
            "tolerance": [_shown(each, ".3g") or "default" for each in ran["tolerance"]],
            "claimed": [
                f"{FALSE} " * wrong + said for wrong, said in zip(is_false, claims, strict=True)
            ],
            "verdict": ran["verdict"],
        }
        if frame["tolerance"].isna().all():
            del columns["tolerance"]
        texts = len(columns)
        columns |= {
            title: [_shown(scale * each, layout) for each in ran[column].astype(float)]
            for title, column, scale, layout in (
                ("gap", "relative_gap", 1, ".0e"),
                ("infeas.", "infeasibility", 1, ".0e"),
                ("f error", "decision_error", 1, ".0e"),
                ("compile ms", "compile_seconds", 1e3, ",.1f"),
                ("solve ms", "solve_seconds", 1e3, ",.1f"),
                ("spread", "solve_spread", 1e3, ",.1f"),
                ("iter.", "iterations", 1, ",.0f"),
                ("MB", "peak_megabytes", 1, ",.0f"),
            )
        }
        rows = [list(map(plain, row)) for row in zip(*columns.values(), strict=True)]
        yield Table(plain(name), list(columns), texts, rows, is_false, list(_notes(part)))


def _shown(number: float, layout: str) -> str:
    return "" if pd.isna(number) else "0" if number == 0 else format(number, layout)


def _notes(part: Any) -> Iterator[str]:
    for note, rows in part[part["note"] != ""].groupby("note", sort=False):
        solvers = ", ".join(rows["solver"].unique())
        did_not_run = " did not run" * bool((rows["verdict"] == DID_NOT_RUN).all())
        yield plain(note if len(rows) == len(part) > 1 else f"{solvers}{did_not_run}: {note}")


def as_terminal(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if k < table.texts else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in [table.headings, *table.rows][: (1 + len(table.rows)) * bool(table.rows)]
    ]
    marked = zip([False, *table.is_false], lines, strict=False)
    notes = (
        textwrap.fill(note, 110, initial_indent="  ", subsequent_indent="    ")
        for note in table.notes
    )
    return "\n".join(
        [
            table.title,
            *(f"{'!' if wrong else ' '} {line}".rstrip() for wrong, line in marked),
            *notes,
        ]
    )


def markdown_text(text: str) -> str:
    return re.sub(
        r"([\\`*_\[\]|#~$!]|^[-+>]|(?<=^\d)[.)](?= ))", r"\\\1", html.escape(text, quote=False)
    )


def as_markdown(table: Table) -> str:
    rule = ["---"] * table.texts + ["--:"] * (len(table.headings) - table.texts)
    rows = [
        [
            f"**{cell}**" if wrong and cell.strip() else cell
            for cell in (markdown_text(each.strip()) for each in row)
        ]
        for wrong, row in zip(table.is_false, table.rows, strict=True)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (table.headings, rule, *rows)]
    parts = [f"### {markdown_text(table.title)}", "\n".join(lines) * bool(rows)]
    return "\n\n".join(filter(None, [*parts, *map(markdown_text, table.notes)]))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(each, each) for each in text)


def as_latex(table: Table) -> str:
    """Iterations and memory are left out, so that it fits the width of a page."""
    rows = [row[: table.texts + 6] for row in (table.headings, *table.rows)]
    lines = [
        " & ".join(rf"\textbf{{{cell}}}" if wrong else cell for cell in map(latex_text, row))
        + r" \\"
        for wrong, row in zip([False, *table.is_false], rows, strict=True)
    ]
    layout = "l" * table.texts + "r" * (len(rows[0]) - table.texts)
    opening = rf"\noindent{{\tiny\setlength{{\tabcolsep}}{{2pt}}\begin{{tabular}}{{{layout}}}"
    body = [opening, lines[0] + r" \hline", *lines[1:], r"\end{tabular}}\medskip"]
    parts = [rf"\noindent\textbf{{{latex_text(table.title)}}}", "\n".join(body) * bool(table.rows)]
    return "\n\n".join(filter(None, [*parts, *map(latex_text, table.notes)]))


def as_html(table: Table) -> str:
    def line(tag: str, cells: list[str], wrong: bool) -> str:
        sides = ("left" if k < table.texts else "right" for k in range(len(cells)))
        inner = "".join(
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        style = ' style="background:#d55e0030;font-weight:bold"' * wrong
        return f"<tr{style}>{inner}</tr>"

    rows = [line("td", *pair) for pair in zip(table.rows, table.is_false, strict=True)]
    body = "\n".join(["<table>", line("th", table.headings, False), *rows, "</table>"]) * bool(rows)
    notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in table.notes)
    # The classes keep a notebook's MathJax from reading a name as mathematics.
    title = f"<h3>{html.escape(table.title)}</h3>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}\n{body}{notes}</div>'

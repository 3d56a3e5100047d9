"""The tables of a comparison, and their formats: the terminal, Markdown, LaTeX and HTML.

pandas lays the tables out. Names and notes come from users, so each format has a function that
keeps them from being read as markup.
"""

import html
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from convexsvm.comparison.rows import DID_NOT_RUN
from convexsvm.display import plain

FALSE = "FALSE"  # the mark before a false claim
LINE_WIDTH = 110  # of prose in the terminal

# For each heading: the column of the frame, a factor for its unit, and its format.
_FIGURES = {
    "gap": ("relative_gap", 1, ".0e"),
    "infeas.": ("infeasibility", 1, ".0e"),
    "f error": ("decision_error", 1, ".0e"),
    "compile ms": ("compile_seconds", 1e3, ",.1f"),
    "solve ms": ("solve_seconds", 1e3, ",.1f"),
    "spread": ("solve_spread", 1e3, ",.1f"),
    "iter.": ("iterations", 1, ",.0f"),
    "MB": ("peak_megabytes", 1, ",.0f"),
}
KEY = (
    'In the tables, "infeas." is by how much the answer breaks a constraint, and "f error" is the '
    'relative error of its decision values. "spread" is the slowest run less the fastest, in ms. '
    'The form "native" means that the solver was not called through CVXPY.'
)
_WORD_COLUMNS = ("problem", "solver", "form", "tolerance", "claimed", "verdict")

# pandas' own escaping leaves out <, >, | and the symbols of our messages.
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a line's end these two would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "≤": r"$\le$",
        "α": r"$\alpha$",
        "γ": r"$\gamma$",
        "ε": r"$\epsilon$",
        "λ": r"$\lambda$",
        "μ": r"$\mu$",
        "ν": r"$\nu$",
        "ρ": r"$\rho$",
    }
)
# The characters that mark text up anywhere, and those that start a list or a quotation.
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]|#~$!]|^[-+>]|(?<=^\d)[.)](?= )")


class Table(NamedTuple):
    """A title, `cells` of text, and notes below them. `is_false` marks rows with a false claim."""

    title: str
    cells: pd.DataFrame
    is_false: pd.Series
    notes: list[str]


def by_problem(frame: pd.DataFrame) -> Iterator[Table]:
    """A table for each problem, with a row for each run. A solver that did not run gets a note."""
    has_tolerances = frame["tolerance"].notna().any()
    for name, rows in frame.reset_index().groupby("problem", sort=False):
        ran = rows[rows["verdict"] != DID_NOT_RUN]
        cells = _cells(ran) if has_tolerances else _cells(ran).drop(columns="tolerance")
        yield Table(plain(name), cells, ran["false_claim"], list(_notes(rows)))


def _cells(ran: pd.DataFrame) -> pd.DataFrame:
    words = {
        "solver": ran["solver"],
        "form": list(map(form_name, ran["form"], ran["preconditioned"])),
        "tolerance": list(map(tolerance_name, ran["tolerance"])),
        "claimed": ran["claimed"].mask(ran["false_claim"], f"{FALSE} " + ran["claimed"]),
        "verdict": ran["verdict"],
    }
    figures = {
        heading: [_figure(factor * number, layout) for number in ran[column].astype(float)]
        for heading, (column, factor, layout) in _FIGURES.items()
    }
    return pd.DataFrame(words | figures).map(plain)


def form_name(form: str, is_preconditioned: bool) -> str:
    return f"{form}, scaled" if is_preconditioned else form


def tolerance_name(tolerance: float) -> str:
    return _figure(tolerance, ".3g") or "default"


def _figure(number: float, layout: str) -> str:
    if pd.isna(number):
        return ""
    return "0" if number == 0 else format(number, layout)


def _notes(rows: pd.DataFrame) -> Iterator[str]:
    """Each note once, after the solvers that it is about, unless it is about all the rows."""
    for note, noted in rows[rows["note"] != ""].groupby("note", sort=False):
        solvers = ", ".join(noted["solver"].unique())
        if len(noted) == len(rows) > 1:
            yield plain(note)
        elif (noted["verdict"] == DID_NOT_RUN).all():
            yield plain(f"{solvers} did not run: {note}")
        else:
            yield plain(f"{solvers}: {note}")


def _alignments(cells: pd.DataFrame) -> list[str]:
    return ["left" if heading in _WORD_COLUMNS else "right" for heading in cells.columns]


def terminal_text(text: str) -> str:
    return textwrap.fill(text, LINE_WIDTH)


def as_terminal(table: Table) -> str:
    """A row with a false claim starts with an exclamation mark."""
    lines = [table.title]
    if not table.cells.empty:
        # `to_string` cannot align words to the left. As a first row, the headings get no padding.
        rows = pd.DataFrame([table.cells.columns, *table.cells.to_numpy()])
        text = rows.to_markdown(
            tablefmt="plain",
            headers=(),
            index=False,
            colalign=_alignments(table.cells),
            disable_numparse=True,
        )
        for is_false, line in zip([False, *table.is_false], text.split("\n"), strict=True):
            lines.append(f"! {line}" if is_false else f"  {line}")
    for note in table.notes:
        lines.append(textwrap.fill(note, LINE_WIDTH, initial_indent="  ", subsequent_indent="    "))
    return "\n".join(lines)


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", html.escape(text, quote=False))


def as_markdown(table: Table) -> str:
    """A row with a false claim is bold."""
    paragraphs = [f"### {markdown_text(table.title)}"]
    if not table.cells.empty:
        cells = table.cells.map(lambda cell: markdown_text(cell.strip()))
        bold = cells.map(lambda cell: f"**{cell}**" if cell else "")
        cells.loc[table.is_false] = bold.loc[table.is_false]
        paragraphs.append(
            cells.to_markdown(index=False, colalign=_alignments(cells), disable_numparse=True)
        )
    return "\n\n".join([*paragraphs, *map(markdown_text, table.notes)])


def latex_text(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)


def as_latex(table: Table) -> str:
    """A row with a false claim is bold. Iterations and memory are left out, to fit a page."""
    paragraphs = [rf"\noindent\textbf{{{latex_text(table.title)}}}"]
    if not table.cells.empty:
        cells = table.cells.drop(columns=["iter.", "MB"], errors="ignore")
        tabular = (
            cells.style.hide(axis="index")
            .format(latex_text)
            .set_properties(subset=pd.IndexSlice[table.is_false, :], textbf="--rwrap")
            .set_table_styles([{"selector": "midrule", "props": ":hline;"}])
            .to_latex(column_format="".join(side[0] for side in _alignments(cells)), hrules=False)
        )
        paragraphs.append(rf"\noindent{{\tiny\setlength{{\tabcolsep}}{{2pt}}{tabular}}}\medskip")
    return "\n\n".join([*paragraphs, *map(latex_text, table.notes)])


def html_text(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def as_html(table: Table) -> str:
    """A row with a false claim is bold and tinted."""
    parts = [f"<h3>{html.escape(table.title)}</h3>"]
    if not table.cells.empty:
        alignments = [
            {"selector": f".col{position}", "props": f"text-align: {side}"}
            for position, side in enumerate(_alignments(table.cells))
        ]
        alarm = {"background": "#d55e0030", "font-weight": "bold"}
        parts.append(
            table.cells.style.hide(axis="index")
            .format(html.escape)
            .set_properties(subset=pd.IndexSlice[table.is_false, :], **alarm)
            .set_table_styles(alignments)
            .to_html()
        )
    parts += [f"<p><small>{html.escape(note)}</small></p>" for note in table.notes]
    # The classes keep MathJax from reading a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

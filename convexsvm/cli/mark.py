"""Mark a table of students' answers to the problem on a data file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from convexsvm.cli import data_options, outputs, problem_options
from convexsvm.cli.printing import print_reading, prints_aside
from convexsvm.cli.wording import in_own_terms, reworded
from convexsvm.display import Table, plain
from convexsvm.interop.reading.answers_file import Answers, read_answers
from convexsvm.interop.writing import as_text, write
from convexsvm.model.marking.columns import read_heading
from convexsvm.phrases import counted, listed
from convexsvm.verification.slip_texts import ROUNDED

if TYPE_CHECKING:
    import pandas as pd

_MISALIGNED = (
    "This line has more cells than the header, so its answers cannot be read. A number with a "
    "decimal comma may need quotes."
)


def configure(parser: argparse.ArgumentParser) -> None:
    data_options.configure(parser, is_first=True)
    add = parser.add_argument
    add(
        "answers",
        type=Path,
        metavar="ANSWERS",
        help="a table with a row for each student, and columns alpha1, alpha2, ..., w1, ... or b",
    )
    problem_options.configure(parser)
    add(
        "--decimals",
        type=int,
        metavar="N",
        help="the answers were rounded to N decimal places (default: six digits must be right)",
    )
    add("--output", type=Path, metavar="FILE", help="save the marks as CSV")


def run(options: argparse.Namespace) -> int:
    file = data_options.file(options)
    data = data_options.read(file, options, problem_options.target(options))
    problem = problem_options.problem(data, options)
    answers = read_answers(options.answers, options.encoding)
    if options.output:
        taken = [file, options.answers, problem_options.chosen(options).file]
        outputs.require_writable("--output", options.output, taken)
    print_reading(file, data.training)
    table = answers.table
    others = table.loc[:, [read_heading(heading) is None for heading in table.columns]]
    print(_account(options.answers, answers, list(others.columns)))
    print(f"Marking against {problem!r}", flush=True)

    with in_own_terms(data.training), prints_aside():
        marks = problem.mark(table, decimals=options.decimals)
    advice = reworded(ROUNDED.message, data.training)  # a table's text has lost its parts
    marks["diagnosis"] = marks["diagnosis"].str.replace(ROUNDED.message, advice)
    marks.loc[answers.misaligned, "diagnosis"] = _MISALIGNED
    print(_report(_names(table), marks))
    print(f"Correct: {marks['correct'].sum()} of {len(marks)}")
    if options.output:
        write({options.output: _as_csv(others, marks)})
        print(f"Saved {options.output}")
    return 0


def _account(path: Path, answers: Answers, others: list[str]) -> Table:
    """Which columns are marked. One that was meant as an answer shows up among the others."""
    marked = [heading for heading in answers.table.columns if heading not in others]
    rows = [("marked", listed(marked))]
    if others:
        rows.append(("not marked", listed(map(repr, others))))
    if answers.hint:
        rows.append(("note", answers.hint))
    return Table(f"Read {path}: {counted(len(answers.table), 'answer')}", rows)


def _names(table: "pd.DataFrame") -> "pd.DataFrame":
    """Up to two columns before the answers. If the answers come first, one after them."""
    is_other = [read_heading(heading) is None for heading in table.columns]
    before = min(is_other.index(False), 2)
    return table.iloc[:, :before] if before else table.loc[:, is_other].iloc[:, :1]


def _report(names: "pd.DataFrame", marks: "pd.DataFrame") -> Table:
    """Each student goes by the line, and by the `names`."""
    rows = []
    for (line, mark), cells in zip(marks.iterrows(), names.to_numpy(), strict=True):
        name = " ".join(plain(f"line {line}: {' '.join(cells)}").split()).rstrip(":")
        wrong = [part for part in marks.columns[1:-1] if not mark[part]]
        verdict = f"wrong {', '.join(wrong)}" if wrong else "wrong"
        rows.append((name, "correct" if mark["correct"] else f"{verdict}: {mark['diagnosis']}"))
    return Table("Marks", rows)


def _as_csv(others: "pd.DataFrame", marks: "pd.DataFrame") -> bytes:
    """The columns that are no answers, or else the line, and then the marks."""
    import pandas as pd  # slow to import

    first = others.map(as_text) if len(others.columns) else marks.index.to_series(name="line")
    frame = pd.concat([first, marks.assign(diagnosis=marks["diagnosis"].map(as_text))], axis=1)
    text: str = frame.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n")
    return text.encode()

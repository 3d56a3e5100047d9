"""Time solvers on the problems in some files, and judge each answer by the certificate."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.cli import data_options, outputs, problem_options
from convexsvm.cli.printing import described, print_json, print_reading, prints_aside
from convexsvm.numerics.limits import RUN_SECONDS
from convexsvm.testing.suite import SUITES

_PRECONDITION: dict[str, bool | list[bool]] = {"off": False, "on": True, "both": [False, True]}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    data_options.configure(parser, several=True)
    add("--suite", nargs="*", choices=SUITES, help="built-in problems: these parts, or all")
    problem_options.configure(parser)
    lists: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add(
        "--solvers",
        **lists,
        metavar="NAME",
        help="such as OSQP, or with options OSQP:rho=1:alpha=1.2, or with your own "
        "name for it loose=OSQP:rho=1 (default: all that are installed)",
    )
    add(
        "--forms",
        **lists,
        metavar="FORM",
        help="primal, gram, factored or derived (default: those that suit)",
    )
    add("--tolerances", **lists, metavar="TOL", help="numbers, or default for each solver's own")
    add("--precondition", nargs="?", const="on", default="off", choices=_PRECONDITION)
    add("--repeats", type=int, help="default: 3, or fewer once they have taken 0.5 s")
    add(
        "--time-limit",
        type=float,
        default=RUN_SECONDS,
        metavar="SECONDS",
        help="default: %(default)s",
    )
    add("--tol", type=float, help="the gap to judge at (default: a run's tolerance, or 1e-6)")
    add("--curves", action="store_true", help="also measure the gap along each solver's way")
    add("--jobs", type=int, help="runs at a time, on a thread each (default: one, on all cores)")
    add(
        "--output",
        type=Path,
        action="append",
        metavar="FILE",
        help="a .csv, .md, .tex or .html file; may be repeated. A run resumes from its .csv",
    )
    add("--json", action="store_true", help="print the rows as JSON")


def run(options: argparse.Namespace) -> int:
    problems, datasets = {}, {}
    files = data_options.files(options)
    for output in options.output or []:
        outputs.require_writable("--output", output, files)
    for file in files:
        data = data_options.read(file, options, problem_options.target(options))
        problems[str(file)] = problem_options.problem(data, options)
        datasets[file] = data.training
    if options.suite is not None:
        if not files:
            _refuse_flags_for_a_file(options)
        problems |= cs.testing.suite(*options.suite)
    if not problems:
        raise cs.InputError("Give a FILE of data, or --suite for the built-in problems.")
    if not options.json:
        for file, training in datasets.items():
            print_reading(file, training)

    tolerances = _words(options.tolerances)
    with prints_aside():
        result = cs.compare(
            problems,
            _solvers(_words(options.solvers)),
            _words(options.forms),
            None if tolerances is None else list(map(_tolerance, tolerances)),
            options.repeats,
            options.time_limit,
            precondition=_PRECONDITION[options.precondition],
            tol=options.tol,
            curves=options.curves,
            output=options.output,
            n_jobs=options.jobs,
        )
    if options.json:
        rows = result.frame.to_dict("records")
        forms = {str(file): training.account.form for file, training in datasets.items()}
        found = {str(file): described(training)["data"] for file, training in datasets.items()}
        curves = {"curves": result.curves.to_dict("records")} if options.curves else {}
        ending = {"interrupted": result.interrupted, "read": forms, "data": found}
        print_json({"rows": rows, **curves, **ending})
    else:
        print(result)
    return 130 if result.interrupted else 0


def _refuse_flags_for_a_file(options: argparse.Namespace) -> None:
    if flags := data_options.given_flags(options) + problem_options.given_flags(options):
        raise cs.InputError(f"{flags[0]} does not apply to --suite, which has its own problems.")


def _words(given: list[str] | None) -> list[str] | None:
    """The words given to a flag, which commas divide as spaces do."""
    if given is None:
        return None
    return [word.strip() for each in given for word in each.split(",") if word.strip()]


def _solvers(words: list[str] | None) -> list[str] | dict[str, Any] | None:
    """Each word is [NAME=]SOLVER[:OPTION=VALUE]…, and with no NAME it is its own name."""
    if words is None or not any(mark in word for word in words for mark in ":="):
        return words
    solvers: dict[str, Any] = {}
    for word in words:
        first, *settings = word.split(":")
        name, _, solver = first.rpartition("=")
        if (name := name or word) in solvers:
            raise cs.InputError(
                f"--solvers has {name!r} twice. Name each one, as in stiff=OSQP:rho=10."
            )
        solvers[name] = solver, dict(_option(each, word) for each in settings)
    return solvers


def _option(setting: str, word: str) -> tuple[str, object]:
    """The value is a number, true or false, or else text."""
    name, equals, value = setting.partition("=")
    if not (name and equals and value):
        raise cs.InputError(f"--solvers has {word!r}. Write each option as in OSQP:rho=1.")
    for read in (int, float):
        with suppress(ValueError):
            return name, read(value)
    return name, {"true": True, "false": False}.get(value.lower(), value)


def _tolerance(word: str) -> float | None:
    try:
        return None if word == "default" else float(word)
    except ValueError:
        raise cs.InputError(
            f"--tolerances has {word!r}. Give numbers such as 1e-6, or the word default."
        ) from None

"""Solve the problem in a LIBSVM or CSV file, and print the certified result."""

import argparse
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.cli import data_options, exact, outputs, problem_options
from convexsvm.cli.formulations import AnyProblem
from convexsvm.cli.printing import described, print_json, print_reading, prints_aside
from convexsvm.cli.scoring import predictions_file, score
from convexsvm.cli.wording import in_own_terms, solution_report
from convexsvm.interop.writing import write


def configure(parser: argparse.ArgumentParser) -> None:
    data_options.configure(parser)
    problem_options.configure(parser)
    add = parser.add_argument
    add(
        "--solver",
        default="auto",
        help="auto, fast, SMO, IPM, Newton, or a CVXPY solver such as OSQP",
    )
    add(
        "--tol",
        type=float,
        default=DEFAULT_TOL,
        help="the relative duality gap to reach (default: %(default)g)",
    )
    add("--exact", action="store_true", help="find the optimum as fractions, with no rounding")
    add("--time-limit", type=float, metavar="SECONDS", help="the most time to take (default: none)")
    add("--test", type=Path, metavar="FILE", help="score the result on this second data file")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="save a LIBSVM model, or a .pickle of the solution",
    )
    add(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="save the predictions for --test, or else for the data, as CSV",
    )
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="save a picture of the solution, as .png, .pdf or .svg",
    )
    add("--json", action="store_true", help="print the result as JSON")


def run(options: argparse.Namespace) -> int:
    if options.exact:
        exact.require_compatible(options)
    file = data_options.file(options)
    target = problem_options.target(options)
    data = data_options.read(file, options, target, options.test)
    problem = problem_options.problem(data, options)
    # Whatever can be refused is refused before the solve, which may be long.
    taken = [file, options.test, problem_options.chosen(options).file]
    if options.output:
        with in_own_terms(data.training):
            outputs.require_model_savable(problem, data, options.output, taken)
    if options.plot:
        outputs.require_picture_savable(options.plot, [*taken, options.output])
    if options.predictions:
        others = [*taken, options.output, options.plot]
        outputs.require_writable("--predictions", options.predictions, others)

    result = described(data.training)
    if not options.json:
        print_reading(file, data.training)
        if data.test:
            print_reading(options.test, data.test)
    try:
        with in_own_terms(data.training), prints_aside():
            solution = _solved(problem, options)
    except (cs.NotSeparableError, cs.NotConvexError, cs.NotCertifiedError) as error:
        if options.json:
            print_json(
                {"optimal": False, "error": type(error).__name__, "cause": str(error)} | result
            )
        raise

    def say(text: str) -> None:
        if not options.json:
            print(text)

    say(solution_report(solution, data.training))
    if data.test:
        with in_own_terms(data.test):
            line, figures = score(solution, data.test, target)
        result["test"] = figures | described(data.test)
        say(line)
    if options.output:
        with in_own_terms(data.training):
            result["output"] = outputs.save_model(solution, data, options.output)
        kind = "a pickle of the solution" if outputs.is_pickle(options.output) else "a LIBSVM model"
        say("\n  ".join([f"Saved {options.output}, {kind}", *result["output"]["notes"]]))
    if options.predictions:
        with in_own_terms(rows := data.test or data.training):
            write({options.predictions: predictions_file(solution, rows)})
        result["predictions"] = str(options.predictions)
        say(f"Saved {options.predictions}")
    if options.plot:
        outputs.save_picture(solution, data, options.plot)
        result["plot"] = str(options.plot)
        say(f"Saved {options.plot}")
    if options.json:
        print_json((exact.summary(solution) if options.exact else solution.summary()) | result)
    return 0


def _solved(problem: AnyProblem, options: argparse.Namespace) -> Any:
    if options.exact:
        return problem.solve_exact(time_limit=options.time_limit)
    return problem.solve(options.solver, tol=options.tol, time_limit=options.time_limit)

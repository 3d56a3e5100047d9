"""Solve the problem in a LIBSVM or CSV file, and print the certified result."""

import argparse
from pathlib import Path

import convexsvm as cs
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.cli import data_options, outputs, problem_options
from convexsvm.cli.printing import described, print_json, print_reading
from convexsvm.cli.scoring import score
from convexsvm.cli.wording import in_own_terms, solution_report


def configure(parser: argparse.ArgumentParser) -> None:
    data_options.configure(parser)
    problem_options.configure(parser)
    add = parser.add_argument
    add("--solver", default="auto", help="auto, fast, SMO, IPM, or a CVXPY solver such as OSQP")
    add("--tol", type=float, default=DEFAULT_TOL, help="the relative gap (default: %(default)g)")
    add("--time-limit", type=float, metavar="SECONDS", help="default: none")
    add("--test", type=Path, metavar="FILE", help="score the result on this file, read alike")
    add("--output", type=Path, metavar="FILE", help="save the result as a LIBSVM model")
    add("--plot", type=Path, metavar="FILE", help="save its picture, as .png, .pdf or .svg")
    add("--json", action="store_true", help="print the result as JSON")


def run(options: argparse.Namespace) -> int:
    file = data_options.file(options)
    data = data_options.read(
        file, options, problem_options.target(options.formulation), options.test
    )
    problem = problem_options.problem(data, options)
    # Whatever can be refused is refused before the solve, which may be long.
    if options.output:
        with in_own_terms(data.training):
            outputs.require_model_savable(problem, data, options.output, [file, options.test])
    if options.plot:
        outputs.require_picture_savable(options.plot, [file, options.test, options.output])

    result = described(data.training)
    if not options.json:
        print_reading(file, data.training)
        if data.test:
            print_reading(options.test, data.test)
    try:
        with in_own_terms(data.training):
            solution = problem.solve(options.solver, tol=options.tol, time_limit=options.time_limit)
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
            line, figures = score(solution, data.test)
        result["test"] = figures | described(data.test)
        say(line)
    if options.output:
        with in_own_terms(data.training):
            result["output"] = outputs.save_model(solution, data, options.output)
        say("\n  ".join([f"Saved {options.output}, a LIBSVM model", *result["output"]["notes"]]))
    if options.plot:
        outputs.save_picture(solution, data, options.plot)
        result["plot"] = str(options.plot)
        say(f"Saved {options.plot}")
    if options.json:
        print_json(solution.summary() | result)
    return 0

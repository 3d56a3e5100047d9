"""Solve the problem in a LIBSVM or CSV file, and print the certified result."""

import argparse
from pathlib import Path

import convexsvm as cs
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.cli import problem_options
from convexsvm.cli.printing import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    problem_options.configure(parser)
    add = parser.add_argument
    add("--solver", default="auto", help="auto, SMO, IPM, or a CVXPY solver such as OSQP")
    add("--tol", type=float, default=DEFAULT_TOL, help="the relative gap (default: %(default)g)")
    add("--time-limit", type=float, metavar="SECONDS", help="default: none")
    add("--output", type=Path, metavar="FILE", help="save the result as a LIBSVM model")
    add("--json", action="store_true", help="print the result as JSON")


def run(options: argparse.Namespace) -> int:
    data = problem_options.read_data(options, options.formulation)
    problem, read = problem_options.problem(data, options), problem_options.described(data)
    if options.output and options.output.exists() and options.output.samefile(options.file):
        raise cs.InputError("--output would overwrite the data. Name another file.")
    if options.output and not hasattr(problem, "kernel"):
        raise cs.InputError("--output needs support vectors, and least squares has none.")
    if not options.json:
        print(f"Read {options.file}: {data.reading}", flush=True)
    try:
        solution = problem.solve(options.solver, tol=options.tol, time_limit=options.time_limit)
    except (cs.NotSeparableError, cs.NotConvexError, cs.NotCertifiedError) as error:
        if options.json:
            print_json(
                {"optimal": False, "error": type(error).__name__, "cause": str(error)} | read
            )
        raise
    if options.json:
        print_json(solution.summary() | read)
    else:
        print(solution)
    if options.output:
        cs.save_libsvm(solution, options.output)
    return 0

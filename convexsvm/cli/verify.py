"""Verify a LIBSVM model file, or a file of α, against the data that it was fitted on."""

import argparse
from pathlib import Path

import convexsvm as cs
from convexsvm.cli import problem_options
from convexsvm.cli.printing import print_json
from convexsvm.interop.alpha_file import read_alpha
from convexsvm.verification.report import VERIFY_TOL

_STATED_BY_A_MODEL = ("formulation", "kernel", "gamma", "degree", "coef0", "b")
_OF_OTHER_PROBLEMS = ("mu", "ridge", "penalty")
_READ_AS = {"one_class": "one-class", "epsilon_svr": "epsilon-svr", "nu_svr": "nu-svr"}


def configure(parser: argparse.ArgumentParser) -> None:
    answer = parser.add_mutually_exclusive_group(required=True).add_argument
    answer("--model", type=Path, metavar="FILE", help="a LIBSVM model, which names its own kernel")
    answer("--alpha", type=Path, metavar="FILE", help="a number or a fraction for each row")
    add = parser.add_argument
    add(
        "--b",
        type=problem_options.real,
        metavar="B",
        help="the intercept for --alpha (default: the best)",
    )
    problem_options.configure(parser)
    add("--tol", type=float, default=VERIFY_TOL, help="the relative gap (default: %(default)g)")
    add("--rigorous", action="store_true", help="prove the bounds in ball arithmetic")
    add("--json", action="store_true", help="print the result as JSON")


def run(options: argparse.Namespace) -> int:
    model = cs.load_libsvm(options.model) if options.model else None
    data = problem_options.read_data(
        options, options.formulation if model is None else _READ_AS.get(model.kind)
    )
    how = {"tol": options.tol, "rigorous": options.rigorous}
    if options.alpha:
        problem = problem_options.problem(data, options)
        result = problem.verify(read_alpha(options.alpha, problem.n_samples), options.b, **how)
    else:
        refused = _STATED_BY_A_MODEL + _OF_OTHER_PROBLEMS
        stated = [f"--{name}" for name in refused if vars(options)[name] is not None]
        if stated := stated + ["--no-intercept"] * (not options.intercept):
            raise cs.InputError(
                f"{stated[0]} does not apply to --model, which is judged by the file's own type, "
                "kernel and intercept."
            )
        given = {name: vars(options)[name] for name in ("C", "nu", "epsilon")}
        given["class_weight"] = problem_options.class_weight(data, options)
        result = cs.audit(model, data.X, data.y, **given, **how)
    if options.json:
        print_json(result.summary() | problem_options.described(data))
    else:
        print(f"Read {options.file}: {data.reading}\n{result}")
    return 0 if result.optimal else 1

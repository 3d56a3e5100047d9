"""Check a fitted LIBSVM or LIBLINEAR model, or your own α, w and b, against the data."""

import argparse
import dataclasses
import os
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

import convexsvm as cs
from convexsvm.cli import data_options, problem_options
from convexsvm.cli.printing import described, print_json, print_reading, prints_aside
from convexsvm.cli.wording import in_own_terms, verification_report, with_own_notes
from convexsvm.interop.audit import load_model
from convexsvm.interop.liblinear_model import LiblinearModel
from convexsvm.interop.libsvm_model import LibsvmModel
from convexsvm.interop.reading.alpha_file import read_alpha, read_alpha_table, read_weights
from convexsvm.interop.reading.dataset import Dataset, Target
from convexsvm.interop.reading.loading import Data
from convexsvm.numerics.numerals import number
from convexsvm.verification.report import VERIFY_TOL

_STATED_BY_A_MODEL = ("formulation", "kernel", "gamma", "degree", "coef0", "b", "w", "decimals")
_OF_OTHER_PROBLEMS = ("mu", "delta", "quantile", "ridge", "penalty")
_TARGETS: dict[str, Target] = {"one_class": "none", "epsilon_svr": "numbers", "nu_svr": "numbers"}


def configure(parser: argparse.ArgumentParser) -> None:
    answer = parser.add_mutually_exclusive_group().add_argument
    answer("--model", type=Path, metavar="FILE", help="a LIBSVM or a LIBLINEAR model")
    answer(
        "--alpha",
        type=Path,
        metavar="FILE",
        help="a file with α for each row, or for each row and class",
    )
    add = parser.add_argument
    add("--w", metavar="W", help="the weights: a list such as 1,-1/2, or a file that holds them")
    add(
        "--b",
        type=intercept,
        metavar="B",
        help="the intercept, or one for each class as in 1,0,-1 (default: the best)",
    )
    data_options.configure(parser)
    problem_options.configure(parser)
    add("--decimals", type=int, metavar="N", help="the answer was rounded to N decimal places")
    add(
        "--tol",
        type=float,
        default=VERIFY_TOL,
        help="the relative duality gap to allow (default: %(default)g)",
    )
    add(
        "--rigorous",
        action="store_true",
        help="allow for every rounding error, so that the bounds are a proof",
    )
    add("--json", action="store_true", help="print the result as JSON")


def intercept(text: str) -> float | Fraction | list[float | Fraction]:
    """The type of --b."""
    numbers = [problem_options.real(each) for each in text.split(",")]
    return numbers if len(numbers) > 1 else numbers[0]


def run(options: argparse.Namespace) -> int:
    if not (options.model or options.alpha or options.w):
        raise cs.InputError("There is nothing to verify. Give --model, --alpha or --w.")
    model = load_model(options.model) if options.model else None
    target = _target_of(model) if model else problem_options.target(options)
    file = data_options.file(options)
    is_precomputed = isinstance(model, LibsvmModel) and isinstance(
        model.pairs.kernel, cs.Precomputed
    )
    if is_precomputed:
        options.precomputed = False  # the audit looks up the model's serial numbers itself
    data = data_options.read(file, options, target)
    training = data.training
    if model and not is_precomputed and training.has_kernel_values:
        raise problem_options.needs_features("The model's kernel")
    if isinstance(model, LibsvmModel) and not is_precomputed:
        model = _in_the_files_indices(model, training)
    if not options.json:
        print_reading(file, training)
    result = _audit(model, data, options) if model else _verify_parts(data, options)
    result = with_own_notes(result, training)
    if options.json:
        print_json(result.summary() | described(training))
    else:
        print(verification_report(result, training))
    return 0 if result.optimal else 1


def _target_of(model: LibsvmModel | LiblinearModel) -> Target:
    if isinstance(model, LibsvmModel):
        return _TARGETS.get(model.kind, "classes")
    if model.loss == "one_class":
        return "none"
    return "numbers" if model.labels is None else "classes"


def _verify_parts(data: Data, options: argparse.Namespace) -> cs.Verification:
    problem = problem_options.problem(data, options)
    outputs = np.shape(getattr(problem, "y", ()))[1:]
    alpha: Any = None
    if options.alpha and outputs:
        alpha = read_alpha_table(options.alpha, problem.n_samples, *outputs)
    elif options.alpha:
        alpha = read_alpha(options.alpha, problem.n_samples)
    w = _weights(options.w, outputs) if options.w else None
    settings = {name: vars(options)[name] for name in ("tol", "rigorous", "decimals")}
    with in_own_terms(data.training), prints_aside():
        return problem.verify(alpha, options.b, w, **settings)


def _weights(text: str, outputs: tuple[int, ...]) -> Any:
    """The value of --w. With several classes, the weights of the first feature come first."""
    try:
        numbers = [number(each) for each in text.split(",")]
    except ValueError:
        if not os.path.exists(text):
            raise cs.InputError(
                f"--w is {text.strip()!r:.60}, which is neither a file nor a list such as 1,-1/2."
            ) from None
        numbers = read_weights(Path(text), *outputs)
    if outputs and len(numbers) % outputs[0]:
        raise cs.InputError(
            f"--w has {len(numbers)} numbers. Give one for each of the {outputs[0]} classes, for "
            "each feature in turn."
        )
    return np.array(numbers).reshape(-1, *outputs)


def _audit(
    model: LibsvmModel | LiblinearModel, data: Data, options: argparse.Namespace
) -> cs.Verification | cs.JointVerification:
    names = _STATED_BY_A_MODEL + _OF_OTHER_PROBLEMS
    refused = [f"--{name}" for name in names if vars(options)[name] is not None]
    if options.set:
        refused.append("--set")
    if not options.intercept:
        refused.append("--no-intercept")
    if refused:
        raise cs.InputError(
            f"{refused[0]} does not apply to --model, which is judged by the file's own type, "
            "kernel and intercept."
        )
    class_weight = problem_options.class_weight(data, options)
    with in_own_terms(data.training):
        return cs.audit(
            model,
            data.training.X,
            data.training.y,
            C=options.C,
            nu=options.nu,
            epsilon=options.epsilon,
            class_weight=class_weight,
            tol=options.tol,
            rigorous=options.rigorous,
        )


def _in_the_files_indices(model: LibsvmModel, data: Dataset) -> LibsvmModel:
    """The model, told whether its indices count from 0 or from 1.

    A LIBSVM file shows where its indices start, which the array read from it does not.
    """
    first = int(data.model_indices[0])
    if data.indices is None:
        return model
    if first in model.first_indices(data.X.shape[1]):
        return dataclasses.replace(model, zero_based=first == 0)
    data.account.say(
        "note",
        f"the model's indices count from {1 - first} and this file's from {first}, so LIBSVM would "
        "predict from the wrong columns of it",
    )
    return model

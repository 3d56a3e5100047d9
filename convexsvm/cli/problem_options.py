"""The options that state a problem on the data."""

import argparse
import ast
import inspect
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

import convexsvm as cs
from convexsvm.cli.formulations import BUILT_IN, DEFAULT, AnyProblem, Choice
from convexsvm.cli.printing import prints_aside
from convexsvm.cli.wording import flag, in_own_terms
from convexsvm.interop.reading.cells import find_label
from convexsvm.interop.reading.dataset import Target
from convexsvm.interop.reading.loading import Data
from convexsvm.model.signatures import Kind, Signature
from convexsvm.numerics.numerals import number
from convexsvm.phrases import listed

_KERNELS: dict[str, type[cs.Kernel]] = {
    "linear": cs.Linear,
    "poly": cs.Polynomial,
    "rbf": cs.RBF,
    "laplacian": cs.Laplacian,
    "sigmoid": cs.Sigmoid,
    "precomputed": cs.Precomputed,
}
_TARGETS: dict[Kind, Target] = {
    "binary": "two classes",
    "multiclass": "several classes",
    "regression": "numbers",
    "unlabelled": "none",
}
_KERNEL_OPTIONS = ("gamma", "degree", "coef0")
_OPTIONS = (
    "C",
    "nu",
    "mu",
    "epsilon",
    "delta",
    "quantile",
    "ridge",
    "penalty",
    "class_weight",
    "kernel",
    *_KERNEL_OPTIONS,
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the problem").add_argument
    names = f"{', '.join(BUILT_IN)}, or FILE.py:NAME for your own (default: {DEFAULT.word})"
    add("--formulation", type=Choice.read, metavar="NAME", help=names)
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of your own formulation, as in tau=0.3; may be repeated",
    )
    add(
        "-C",
        type=real,
        help="the cost of each unit of slack (default: 1; inf gives the hard margin)",
    )
    add("--nu", type=real, help="the share ν in nu-svm, nu-svr, one-class and svdd (default: 0.5)")
    add("--mu", type=real, help="the largest weight of a point in nearest-hulls (default: 1)")
    add("--epsilon", type=real, help="the half width of the tube in epsilon-svr (default: 0.1)")
    add("--delta", type=real, help="where the loss of huber-regression turns linear (default: 1)")
    add("--quantile", type=real, help="the quantile that quantile-regression fits (default: 0.5)")
    add("--class-weight", metavar="WEIGHTS", help="balanced, or factors on C such as 1=3,-1=0.5")
    add("--kernel", choices=_KERNELS, help="default: linear, or precomputed for such a file")
    add("--gamma", type=_gamma, help="a number, scale or auto (default: scale, but 1 for poly)")
    add(
        "--degree",
        type=int,
        help="the degree of the poly kernel (default: 3) or of a polynomial basis (default: 1)",
    )
    add(
        "--coef0", type=real, help="the constant in the kernel (default: 1 for poly, 0 for sigmoid)"
    )
    add("--ridge", type=real, help="the penalty on ‖w‖² (default: 1, but 0 in least-squares)")
    add("--penalty", type=real, help="the penalty on ‖w‖₁ in lasso and elastic-net (default: 1)")
    add("--no-intercept", dest="intercept", action="store_false", help="fix b at 0")


def chosen(options: argparse.Namespace) -> Choice:
    return options.formulation or DEFAULT


def target(options: argparse.Namespace) -> Target:
    """What the formulation needs for the labels of a file."""
    return _TARGETS[chosen(options).signature.kind]


def problem(data: Data, options: argparse.Namespace) -> AnyProblem:
    """The problem that the flags state on these data.

    A flag that does not apply is refused, since ignoring it would answer another question.
    """
    choice, given = chosen(options), _given_arguments(options)
    signature, subject = choice.signature, f"--formulation {choice.word}"
    if "class_weight" in given:
        given["class_weight"] = class_weight(data, options)
    if data.training.has_kernel_values:
        kernel = given.setdefault("kernel", "precomputed")
        if not signature.takes("kernel"):
            raise needs_features(subject)
        if kernel != "precomputed":
            raise needs_features(f"--kernel {kernel}")

    if signature.takes("kernel"):
        kernel = given.get("kernel", "linear")
        parameters = inspect.signature(_KERNELS[kernel]).parameters
        arguments = {key: given.pop(key) for key in parameters if key in given}
        if "kernel" in given:
            with in_own_terms(data.training):
                given["kernel"] = _KERNELS[kernel](**arguments)
        subject += f" with --kernel {kernel}"
    elif "degree" in given and signature.takes("basis"):
        with in_own_terms(data.training):
            given["basis"] = cs.PolynomialBasis(given.pop("degree"))
    for key in given:
        if key in _KERNEL_OPTIONS or not signature.takes(key):
            hint = f" For its own {key}, give --set {key}=VALUE." if signature.names(key) else ""
            raise cs.InputError(f"{flag(key)} does not apply to {subject}.{hint}")

    for key, value in (_setting(word, choice) for word in options.set):
        if key in given:
            raise cs.InputError(f"{key} is given twice. Give it once.")
        given[key] = value
    if missing := [key for key in signature.required if key not in given]:
        raise cs.InputError(f"{missing[0]} has no default. Give --set {missing[0]}=VALUE.")
    targets = [] if signature.kind == "unlabelled" else [data.training.y]
    with in_own_terms(data.training), prints_aside():
        return choice.build(data.training.points, *targets, **given)


def _setting(word: str, choice: Choice) -> tuple[str, object]:
    """The name and the value in a word of --set."""
    name, _, text = (part.strip() for part in word.partition("="))
    if not (name.isidentifier() and text):
        raise cs.InputError(f"--set has {word!r}. Give NAME=VALUE, as in --set tau=0.3.")
    signature = choice.signature
    is_open = signature.is_open and name not in signature.options
    if name == "basis" or not (signature.names(name) or is_open):
        own = [each for each in (*signature.required, *signature.defaults) if each != "basis"]
        has = f"It has {listed(own)}." if own else "It has none."
        raise cs.InputError(f"{choice.word} has no parameter {name!r} for --set. {has}")
    return name, _value(name, text, signature)


def _value(name: str, text: str, signature: Signature) -> object:
    """A number, a Python literal such as True or [1, 2], or else the text itself."""
    default = signature.defaults.get(name)
    value: object = text
    with suppress(ValueError):
        value = real(text)
    with suppress(ValueError, SyntaxError, TypeError):
        is_word = text.lower() in ("true", "false", "none")
        value = ast.literal_eval(text.capitalize() if is_word else text)
    if isinstance(default, str):
        return value if isinstance(value, str | None) else text
    if isinstance(default, bool) and value not in (True, False):
        raise cs.InputError(f"--set {name} is {text!r}. Give true or false.")
    if isinstance(default, int | float) and isinstance(value, str | tuple):
        raise cs.InputError(f"--set {name} is {text!r}. Give a number, as in {name}={default}.")
    is_vector = isinstance(value, list | tuple) and not isinstance(default, list | tuple)
    return np.array(value) if is_vector else value


def needs_features(subject: str) -> cs.InputError:
    """The error for something that cannot work on precomputed kernel values."""
    return cs.InputError(
        f"{subject} needs features, and the file holds precomputed kernel values, after a serial "
        "number at index 0. If those are features after all, give --no-precomputed."
    )


def given_flags(options: argparse.Namespace) -> list[str]:
    """The flags that were given for the problem."""
    flags = [flag(name) for name in _given_arguments(options)]
    named = {"--formulation": options.formulation, "--set": options.set}
    return [word for word, value in named.items() if value] + flags


def _given_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """The values of the flags that were given, by the names of the library's arguments."""
    given = {name: vars(options)[name] for name in _OPTIONS if vars(options)[name] is not None}
    if not options.intercept:
        given["intercept"] = False
    return given


def class_weight(
    data: Data, options: argparse.Namespace
) -> dict[object, float | Fraction] | str | None:
    """The value of --class-weight, as the library takes it."""
    text: str | None = options.class_weight
    if text is None or text == "balanced":
        return text
    # A label stands for its class, which under --classes may hold several.
    labels: dict[Any, Any] = {label: label for label in np.unique(data.training.y).tolist()}
    if data.classes:
        names = data.classes.names.tolist()
        sides = {label: names[side] for label, side in data.classes.sides.items() if side >= 0}
        labels = sides | {name: name for name in names if find_label(name, list(sides)) is None}
    try:
        pairs = [entry.rsplit("=", 1) for entry in text.split(",")]
        return {labels[find_label(name, list(labels))]: real(weight) for name, weight in pairs}
    except (KeyError, ValueError):
        raise cs.InputError(
            f"--class-weight is {text!r}. Give balanced, or LABEL=WEIGHT pairs "
            f"with commas between them. The labels are {listed(labels)}."
        ) from None


def real(text: str) -> float | Fraction:
    """The type of a flag that takes a number. A fraction such as 1/3 stays exact."""
    return number(text) if "/" in text else float(text.replace("−", "-"))


def _gamma(text: str) -> float | Fraction | str:
    try:
        return real(text)
    except ValueError:
        return text  # the kernel knows which rules there are

"""The options that state a problem on the data."""

import argparse
import inspect
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

import convexsvm as cs
from convexsvm.cli.wording import flag, in_own_terms
from convexsvm.interop.reading.alpha_file import number
from convexsvm.interop.reading.cells import find_label
from convexsvm.interop.reading.dataset import Target
from convexsvm.interop.reading.loading import Data
from convexsvm.phrases import listed

AnyProblem: TypeAlias = cs.Problem[Any, Any]

_FORMULATIONS: dict[str, Callable[..., AnyProblem]] = {
    "soft-margin": cs.SoftMargin,
    "hard-margin": cs.HardMargin,
    "squared-hinge": cs.SquaredHinge,
    "nu-svm": cs.NuSVM,
    "l1-svm": cs.L1SVM,
    "ls-svm": cs.LSSVM,
    "nearest-hulls": cs.NearestHulls,
    "one-class": cs.OneClass,
    "epsilon-svr": cs.EpsilonSVR,
    "nu-svr": cs.NuSVR,
    "least-squares": cs.LeastSquares,
    "kernel-ridge": cs.KernelRidge,
    "lasso": cs.Lasso,
}
_KERNELS: dict[str, type[cs.Kernel]] = {
    "linear": cs.Linear,
    "poly": cs.Polynomial,
    "rbf": cs.RBF,
    "laplacian": cs.Laplacian,
    "sigmoid": cs.Sigmoid,
    "precomputed": cs.Precomputed,
}
_DEFAULT = "soft-margin"
_KERNEL_OPTIONS = ("gamma", "degree", "coef0")
_OPTIONS = (
    "C",
    "nu",
    "mu",
    "epsilon",
    "ridge",
    "penalty",
    "class_weight",
    "kernel",
    *_KERNEL_OPTIONS,
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the problem").add_argument
    names = f"{', '.join(_FORMULATIONS)} (default: {_DEFAULT})"
    add("--formulation", choices=_FORMULATIONS, metavar="NAME", help=names)
    add("-C", type=real, help="the price of slack (default: 1; inf is the hard margin)")
    add("--nu", type=real, help="the share ν in nu-svm, nu-svr and one-class (default: 0.5)")
    add("--mu", type=real, help="the cap on a weight in nearest-hulls (default: 1)")
    add("--epsilon", type=real, help="the half width of the tube in epsilon-svr (default: 0.1)")
    add("--class-weight", metavar="WEIGHTS", help="balanced, or factors on C such as 1=3,-1=0.5")
    add("--kernel", choices=_KERNELS, help="default: linear, or precomputed for such a file")
    add("--gamma", type=_gamma, help="a number, scale or auto (default: scale, but 1 for poly)")
    add("--degree", type=int, help="of the poly kernel (default: 3) or a polynomial basis (1)")
    add("--coef0", type=real, help="default: 1 for poly, 0 for sigmoid")
    add("--ridge", type=real, help="the penalty on ‖w‖² (default: 0, but 1 in kernel-ridge)")
    add("--penalty", type=real, help="the penalty on ‖w‖₁ in the lasso (default: 1)")
    add("--no-intercept", dest="intercept", action="store_false", help="fix b at 0")


def target(formulation: str | None) -> Target:
    """What this formulation needs for the labels of a file."""
    accepted = inspect.signature(_FORMULATIONS[formulation or _DEFAULT]).parameters
    if "t" in accepted:
        return "numbers"
    return "two classes" if "y" in accepted else "none"


def problem(data: Data, options: argparse.Namespace) -> AnyProblem:
    """The problem that the flags state on these data.

    A flag that does not apply is refused, since ignoring it would answer another question.
    """
    name = options.formulation or _DEFAULT
    formulation = _FORMULATIONS[name]
    accepted = inspect.signature(formulation).parameters
    given = _given_arguments(options)
    if "class_weight" in given:
        given["class_weight"] = class_weight(data, options)
    chosen = f"--formulation {name}"
    if data.training.has_kernel_values:
        kernel = given.setdefault("kernel", "precomputed")
        if "kernel" not in accepted:
            raise needs_features(chosen)
        if kernel != "precomputed":
            raise needs_features(f"--kernel {kernel}")

    if "kernel" in accepted:
        kernel = given.get("kernel", "linear")
        parameters = inspect.signature(_KERNELS[kernel]).parameters
        arguments = {key: given.pop(key) for key in parameters if key in given}
        with in_own_terms(data.training):
            given["kernel"] = _KERNELS[kernel](**arguments)
        chosen += f" with --kernel {kernel}"
    elif "degree" in given:
        with in_own_terms(data.training):
            given["basis"] = cs.PolynomialBasis(given.pop("degree"))
    for key in given:
        if key not in accepted:
            raise cs.InputError(f"{flag(key)} does not apply to {chosen}.")
    given |= {key: data.training.y for key in ("y", "t") if key in accepted}
    with in_own_terms(data.training):
        return formulation(data.training.points, **given)


def needs_features(subject: str) -> cs.InputError:
    """The error for something that cannot work on precomputed kernel values."""
    return cs.InputError(
        f"{subject} needs features, and the file holds precomputed kernel values, after a serial "
        "number at index 0. If those are features after all, give --no-precomputed."
    )


def given_flags(options: argparse.Namespace) -> list[str]:
    """The flags that were given for the problem."""
    flags = [flag(name) for name in _given_arguments(options)]
    return ["--formulation", *flags] if options.formulation else flags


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
    return number(text) if "/" in text else float(text)


def _gamma(text: str) -> float | Fraction | str:
    try:
        return real(text)
    except ValueError:
        return text  # the kernel knows which rules there are

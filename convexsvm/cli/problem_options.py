"""The options that state a problem on the data."""

import argparse
import dataclasses
import inspect
from fractions import Fraction
from typing import Any

import numpy as np

import convexsvm as cs
from convexsvm.cli.wording import flag, in_own_terms
from convexsvm.interop.reading.alpha_file import number
from convexsvm.interop.reading.cells import find_label
from convexsvm.interop.reading.dataset import Target
from convexsvm.interop.reading.loading import Data
from convexsvm.phrases import listed

_FORMULATIONS: dict[str, Any] = {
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
_KERNELS: dict[str, Any] = {
    "linear": cs.Linear,
    "poly": cs.Polynomial,
    "rbf": cs.RBF,
    "laplacian": cs.Laplacian,
    "sigmoid": cs.Sigmoid,
    "precomputed": cs.Precomputed,
}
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
    names = f"{', '.join(_FORMULATIONS)} (default: soft-margin)"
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
    accepted = inspect.signature(_FORMULATIONS[formulation or "soft-margin"]).parameters
    return "numbers" if "t" in accepted else "two classes" if "y" in accepted else "none"


def problem(data: Data, options: argparse.Namespace) -> Any:
    """Options that do not apply are refused, since ignoring them would answer another question."""
    name = options.formulation or "soft-margin"
    formulation = _FORMULATIONS[name]
    accepted = inspect.signature(formulation).parameters
    given = {name: vars(options)[name] for name in _OPTIONS if vars(options)[name] is not None}
    if not options.intercept:
        given["intercept"] = False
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
        name = given.get("kernel", "linear")
        fields = [field.name for field in dataclasses.fields(_KERNELS[name])]
        with in_own_terms(data.training):
            given["kernel"] = _KERNELS[name](**{k: given.pop(k) for k in fields if k in given})
        chosen += f" with --kernel {name}"
    elif "degree" in given:
        with in_own_terms(data.training):
            given["basis"] = cs.PolynomialBasis(given.pop("degree"))
    for key in given:
        if key not in accepted:
            raise cs.InputError(f"{flag(key)} does not apply to {chosen}.")
    given |= {key: data.training.y for key in "yt" if key in accepted}
    with in_own_terms(data.training):
        return formulation(data.training.points, **given)


def needs_features(subject: str) -> cs.InputError:
    return cs.InputError(
        f"{subject} needs features, and the file holds precomputed kernel values, after a serial "
        "number at index 0. If those are features after all, give --no-precomputed."
    )


def stated(options: argparse.Namespace) -> list[str]:
    """The flags that were given for the problem."""
    names = [name for name in ("formulation", *_OPTIONS) if vars(options)[name] is not None]
    return [flag(name) for name in names + ["intercept"] * (not options.intercept)]


def class_weight(data: Data, options: argparse.Namespace) -> Any:
    if options.class_weight in (None, "balanced"):
        return options.class_weight
    # A label stands for its class, which under --classes may hold several.
    labels: dict[Any, Any] = {label: label for label in np.unique(data.training.y).tolist()}
    if data.classes:
        names = data.classes.names.tolist()
        sides = {label: names[side] for label, side in data.classes.sides.items() if side >= 0}
        labels = sides | {name: name for name in names if find_label(name, list(sides)) is None}
    try:
        pairs = [entry.rsplit("=", 1) for entry in options.class_weight.split(",")]
        return {labels[find_label(name, list(labels))]: real(weight) for name, weight in pairs}
    except (KeyError, ValueError):
        raise cs.InputError(
            f"--class-weight is {options.class_weight!r}. Give balanced, or LABEL=WEIGHT pairs "
            f"with commas between them. The labels are {listed(labels)}."
        ) from None


def real(text: str) -> float | Fraction:
    return number(text) if "/" in text else float(text)


def _gamma(text: str) -> float | Fraction | str:
    try:
        return real(text)
    except ValueError:
        return text  # the kernel knows which rules there are

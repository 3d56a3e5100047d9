"""The options that name a data file and a problem on it."""

import argparse
import dataclasses
import inspect
from fractions import Fraction
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.interop.alpha_file import number
from convexsvm.interop.dataset import Dataset
from convexsvm.interop.files import read_file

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
    about = "a LIBSVM file, or a table such as CSV"
    parser.add_argument("file", type=Path, metavar="FILE", help=about)
    configure_problem(parser)


def configure_problem(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", help="a table's label column: heading, or number from 1 (default: the last)")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table starts with headings (default: if its first row has no numbers)",
    )
    names = f"{', '.join(_FORMULATIONS)} (default: soft-margin)"
    add("--formulation", choices=_FORMULATIONS, metavar="NAME", help=names)
    add("-C", type=real, help="the price of slack (default: 1; inf is the hard margin)")
    add("--nu", type=real, help="the share ν in nu-svm, nu-svr and one-class (default: 0.5)")
    add("--mu", type=real, help="the cap on a weight in nearest-hulls (default: 1)")
    add("--epsilon", type=real, help="the half width of the tube in epsilon-svr (default: 0.1)")
    add("--class-weight", metavar="WEIGHTS", help="balanced, or factors on C such as 1=3,-1=0.5")
    add("--kernel", choices=_KERNELS, help="default: linear")
    add("--gamma", type=_gamma, help="a number, scale or auto (default: scale, but 1 for poly)")
    add("--degree", type=int, help="of the poly kernel (default: 3) or a polynomial basis (1)")
    add("--coef0", type=real, help="default: 1 for poly, 0 for sigmoid")
    add("--ridge", type=real, help="the penalty on ‖w‖² (default: 0, but 1 in kernel-ridge)")
    add("--penalty", type=real, help="the penalty on ‖w‖₁ in the lasso (default: 1)")
    add("--no-intercept", dest="intercept", action="store_false", help="fix b at 0")


def read_data(options: argparse.Namespace, formulation: str | None) -> Dataset:
    accepted = inspect.signature(_FORMULATIONS[formulation or "soft-margin"]).parameters
    kinds = {"numeric": "t" in accepted, "labelled": "t" in accepted or "y" in accepted}
    return read_file(options.file, label=options.label, header=options.header, **kinds)


def described(data: Dataset) -> dict[str, Any]:
    return {"n_samples": data.X.shape[0], "n_features": data.X.shape[1], "read": data.reading}


def problem(data: Dataset, options: argparse.Namespace) -> Any:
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

    if "kernel" in accepted:
        name = given.get("kernel", "linear")
        fields = [field.name for field in dataclasses.fields(_KERNELS[name])]
        given["kernel"] = _KERNELS[name](**{key: given.pop(key) for key in fields if key in given})
        chosen += f" with --kernel {name}"
    elif "degree" in given:
        given["basis"] = cs.PolynomialBasis(given.pop("degree"))
    for key in given:
        if key not in accepted:
            raise cs.InputError(f"{_flag(key)} does not apply to {chosen}.")
    try:
        return formulation(data.X, **{key: data.y for key in "yt" if key in accepted}, **given)
    except cs.InputError as error:
        if not str(error).startswith("y "):
            raise
        raise cs.InputError(
            f"{options.file} ({data.reading}): {error} For another column give --label, and for "
            "numeric targets --formulation least-squares or epsilon-svr."
        ) from None


def stated(options: argparse.Namespace) -> list[str]:
    """The flags that were given for the problem."""
    names = [
        name for name in ("formulation", "label", *_OPTIONS) if vars(options)[name] is not None
    ]
    return [_flag(name) for name in names + ["intercept"] * (not options.intercept)]


def _flag(name: str) -> str:
    return {"C": "-C", "intercept": "--no-intercept"}.get(name, f"--{name.replace('_', '-')}")


def class_weight(data: Dataset, options: argparse.Namespace) -> Any:
    if options.class_weight in (None, "balanced"):
        return options.class_weight
    labels = {str(label): label for label in data.y.tolist()}
    try:
        pairs = [entry.strip().rsplit("=", 1) for entry in options.class_weight.split(",")]
        return {labels[name.lstrip("+")]: real(weight) for name, weight in pairs}
    except (KeyError, ValueError):
        raise cs.InputError(
            f"--class-weight is {options.class_weight!r}. Give balanced, or LABEL=WEIGHT pairs "
            f"with commas between them. The labels are {', '.join(list(labels)[:10])}."
        ) from None


def real(text: str) -> float | Fraction:
    return number(text) if "/" in text else float(text)


def _gamma(text: str) -> float | Fraction | str:
    try:
        return real(text)
    except ValueError:
        return text  # the kernel knows which rules there are

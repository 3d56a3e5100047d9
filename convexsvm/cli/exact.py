"""`solve --exact`: the flags that it excludes, and its fractions in JSON."""

import argparse
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

import convexsvm as cs
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.cli.outputs import is_pickle

_PARTS = ("objective", "w", "b", "b_interval", "alpha", "squared_norm")
_PLAIN_PARTS = ("support", "classes", "alpha_is_unique")


def require_compatible(options: argparse.Namespace) -> None:
    for flag, default in (("solver", "auto"), ("tol", DEFAULT_TOL)):
        if vars(options)[flag] != default:
            raise cs.InputError(f"--{flag} does not apply to --exact. Leave out one of them.")
    if options.output and not is_pickle(options.output):
        raise cs.InputError(
            "A LIBSVM model cannot hold the fractions of --exact. Give --output a .pickle file."
        )


def summary(solution: cs.ExactSolution) -> dict[str, Any]:
    """JSON has no fractions, so each is a text such as "22/3"."""
    result: dict[str, Any] = {"optimal": True, "verdict": "optimal", "exact": True}
    for name in (name for name in _PARTS + _PLAIN_PARTS if hasattr(solution, name)):
        value = np.asarray(getattr(solution, name), object).tolist()
        result[name] = _as_texts(value) if name in _PARTS else value
    return result


def _as_texts(value: object) -> object:
    if isinstance(value, list):
        return [_as_texts(each) for each in value]
    if not isinstance(value, Fraction | int):  # None, or an infinite end of an interval
        return value
    # Python refuses to print an int of more than 4,300 digits, but prints any Decimal.
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")

"""Small problems like a given one, on which a slip in a dual should change the optimum.

They have its formulation, kernel and columns. Their classes overlap, so that caps are reached, and
have points far from the boundary, so that some α are 0. No parameter is 1, and no class is half of
the rows, since such coincidences hide slips.
"""

from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.errors import ConvexSVMError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.numerics.arrays import Floats, dense

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem

_ROWS = 23
_PRICES = (2.3, 17.0, 0.37, 130.0, 0.043)
_TRIED = {
    "C": _PRICES,
    "ridge": _PRICES,
    "penalty": (0.37, 2.3, 0.043),
    "nu": (0.43, 0.61),
    "mu": (0.19, 0.29),
    "epsilon": (0.23,),
    "delta": (0.7, 0.13),
    "quantile": (0.3,),
}
_ATTEMPTS = 10
_DATA = ("X", "y", "t")


def trial_problems(problem: "AnyProblem") -> Iterator["AnyProblem"]:
    """The same ones every time. Some may have no optimum, as a hard margin with overlap has not."""
    for attempt in range(_ATTEMPTS):
        # A formulation of the user's own may refuse the values.
        with suppress(ConvexSVMError, ValueError):
            yield problem.replace(**_data(problem, attempt), **_parameters(problem, attempt))
    # It may also be tied to the given rows, by an array that is not among its arguments.
    for attempt in range(len(_PRICES)):
        with suppress(ConvexSVMError, ValueError):
            yield problem.replace(**_parameters(problem, attempt))


def _parameters(problem: "AnyProblem", attempt: int) -> dict[str, float]:
    """0 and infinity are kept, since they make another kind of problem."""
    changes = {}
    for name, value in problem.constructor_arguments.items():
        if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) < np.inf:
            continue
        if name in _TRIED:
            changes[name] = _TRIED[name][attempt % len(_TRIED[name])]
        elif isinstance(value, float) and value == 1 and attempt < _ATTEMPTS // 2:
            changes[name] = 0.7
    return changes


def _data(problem: "AnyProblem", attempt: int) -> dict[str, Any]:
    random, arguments = np.random.default_rng(attempt), problem.constructor_arguments
    along, across = np.sort(random.random(_ROWS)), random.random(_ROWS)
    rows = random.integers(problem.n_samples, size=_ROWS)
    changes: dict[str, Any] = {
        name: np.asarray(value)[rows]
        for name, value in arguments.items()
        if name not in _DATA and _has_an_entry_for_each_row(value, problem.n_samples)
    }
    if "sample_weight" in changes and (np.asarray(arguments["sample_weight"]) != 1).any():
        changes["sample_weight"] = random.uniform(0.5, 2, _ROWS).round(2)
    if "t" in arguments:
        changes["t"] = (4 * along + 1 + random.normal(size=_ROWS) / 2).round(3)
    if "y" in arguments:
        classes = np.asarray(getattr(problem, "classes"))  # noqa: B009
        positions = (len(classes) * (np.arange(_ROWS) / _ROWS) ** 1.3).astype(np.intp)
        along = (along + positions) / len(classes)  # which leaves a gap between the classes
        if attempt % 3 < 2:
            positions[[3, -4]] = positions[[-4, 3]]
        changes["y"] = classes[positions]
    return changes | {"X": _points(problem, along, across, random)}


def _has_an_entry_for_each_row(value: object, n_rows: int) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and np.shape(value)[:1] == (n_rows,)


def _points(
    problem: "AnyProblem", along: Floats, across: Floats, random: np.random.Generator
) -> Floats:
    """Each column keeps to its own range, in which the kernel or the basis makes sense."""
    if isinstance(problem.feature_kernel, Precomputed):
        plane = 3 * np.column_stack([along, across])
        return np.asarray((plane @ plane.T + 1) ** 2)
    low, high = (dense(end(axis=0)).ravel() for end in (problem.X.min, problem.X.max))
    shares = np.append(1, random.uniform(0, 0.6, problem.n_features - 1))
    places = np.outer(along, shares) + np.outer(across, 1 - shares)
    return np.asarray(low + places * np.where(high > low, high - low, 1))

"""`problem.path(...)`: reading its arguments, and choosing between the exact path and a grid."""

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InputError
from convexsvm.model.problem import Problem
from convexsvm.model.subclasses.overrides import acts_as_built_in
from convexsvm.numerics.arrays import dense
from convexsvm.numerics.validation import as_count, as_matrix
from convexsvm.solvers.budget import deadline_for
from convexsvm.studies.exact_path import ExactPath
from convexsvm.studies.parameters import Subject, problem_of
from convexsvm.studies.path import GridPath, Path
from convexsvm.studies.series import Series

_COUNT, _MOST = 25, 100_000
_EVENLY_SPACED = ("nu", "epsilon", "coef0", "quantile")
_WHOLE = ("degree", "order", "count")


def trace(
    subject: Subject,
    *,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    progress: bool | None = None,
    points: int | None = None,
    **parameter: ArrayLike,
) -> Path:
    """Trace the path that `Problem.path` describes."""
    if len(parameter) != 1:
        raise InputError("A path takes one parameter and its range, as in path(C=(0.01, 100)).")
    ((name, given),) = parameter.items()
    series = Series(subject, tol)
    values, deadline = dense(as_matrix(given, name)).ravel(), deadline_for(time_limit)
    if len(values) < 2 or (len(values) == 2 and not values[0] < values[1]):
        raise InputError(f"{name} is {given!r}. Give a range (low, high), or a longer list.")
    for end in (values.min(), values.max()):
        series.problem({name: float(end)})  # refuses a value that the problem cannot have
    if len(values) > 2:
        if points is not None:
            raise InputError(
                f"points is for a range, and {name} is a list. Leave out points, or give a range "
                "(low, high)."
            )
        return GridPath(series, name, np.unique(values), deadline, progress)

    low, high = values.tolist()
    is_linear = isinstance(subject, Problem) and name == subject.linear_in
    if points is None and is_linear and acts_as_built_in(problem_of(subject)):
        return ExactPath(series, name, low, high, deadline, progress)
    base = name.removeprefix("kernel_").removeprefix("basis_")
    spaced = np.linspace if low <= 0 or base in _EVENLY_SPACED + _WHOLE else np.geomspace
    # A parameter of the user's that is an int, as both ends are, may be a count.
    numbers = [problem_of(subject).constructor_arguments.get(name), *np.ravel(given).tolist()]
    is_whole = base in _WHOLE or all(type(each) is int for each in numbers)
    grid = spaced(low, high, _COUNT if points is None else as_count(points, "points", 2, _MOST))
    grid = np.unique(np.round(grid) if is_whole else grid)
    return GridPath(series, name, grid, deadline, progress)

"""Cross-validation over a grid of parameters, with every fit certified."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from joblib import delayed
from sklearn.model_selection import LeaveOneOut

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InfeasibleError, InputError
from convexsvm.model.problem import Problem
from convexsvm.numerics.arrays import Indices
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.progress import counter
from convexsvm.studies.folds import Candidates, Job
from convexsvm.studies.leave_one_out import has_closed_form
from convexsvm.studies.parameters import (
    Subject,
    changed,
    keeps_features,
    problem_of,
)
from convexsvm.studies.scores import CrossValidation, Scores
from convexsvm.studies.series import rank_in_series
from convexsvm.studies.workers import results

_MOST_FITS = 10_000_000
_LIGHT_ROWS = 4_000  # beyond which one solve keeps the cores busy, and many would fill the memory


def cross_validate(
    subject: Subject,
    grid: Any = None,
    /,
    *,
    cv: Any = 5,
    scoring: Any = None,
    groups: Any = None,
    labels: Any = None,
    n_jobs: int | None = None,
    tol: float = DEFAULT_TOL,
    progress: bool | None = None,
    **values: Any,
) -> CrossValidation:
    """Score a problem, or an edited program, for every combination of some parameters' values.

        cross_validate(SoftMargin(X, y, kernel=RBF()), C=[0.1, 1, 10], gamma=[0.01, 0.1])

    The values may also be in a dict, or in a list of dicts for several grids.
    `cv` is a number of folds, a scikit-learn splitter, which gets the `groups`, or "loo".
    `scoring` is a scikit-learn scorer or its name: by default accuracy, or the negative mean
    squared error. A one-class problem is scored against `labels` of 1 and −1. `n_jobs` and the
    backend are joblib's. If neither is set, a long search of small fits takes every core.
    """
    problem = problem_of(subject)
    grids = grid if isinstance(grid, list | tuple) and grid else [{} if grid is None else grid]
    candidates = [each for one in grids for each in _candidates(problem, one, values)]
    job = Job(subject, scoring, labels, as_tolerance(tol))
    splitter = job.splitter(cv)
    series = _in_series(problem, candidates)
    if isinstance(splitter, LeaveOneOut):
        folds, splits = problem.n_samples, _all_but_one(problem.n_samples)
    else:
        splits = iter(listed := job.splits(splitter, groups))
        folds = len(listed)
    if isinstance(splitter, LeaveOneOut) and has_closed_form(subject):
        fits, tasks = len(candidates), (delayed(job.leave_one_out)(each) for each in series)
    else:
        if (fits := len(candidates) * folds) > _MOST_FITS:
            raise InputError(f"That is {fits:,} fits, and the limit is {_MOST_FITS:,}.")
        tasks = (delayed(job.fold)(each, *fold) for fold in enumerate(splits) for each in series)

    count = fits * len(series) // len(candidates)
    scores = Scores.empty(len(candidates), folds)
    with counter("Cross-validation", fits, progress) as bar:
        for done in results(tasks, count, n_jobs, may_spread=problem.n_samples <= _LIGHT_ROWS):
            for fit in done:
                scores.record(*fit)
            bar.update(len(done))
    is_by_row = isinstance(splitter, LeaveOneOut)
    shares = job.weights if is_by_row and job.weights is not None else np.ones(folds)
    return CrossValidation(subject, candidates, job.scoring.name, scores, shares, job.tol)


def _candidates(
    problem: Problem[Any, Any], grid: Any, more: dict[str, Any]
) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping) or grid.keys() & more.keys():
        raise InputError("Give each parameter's values once, as in C=[0.1, 1, 10] or in one dict.")
    lists = {}
    for name, given in {**grid, **more}.items():
        if name in ("X", "y", "t", "sample_weight"):
            raise InputError(f"{name} is data, and cannot be varied. Use problem.replace.")
        is_list = isinstance(given, Sequence) and not isinstance(given, str)
        values = list(given) if is_list else np.ravel(given).tolist()
        lists[name] = [each.item() if isinstance(each, np.generic) else each for each in values]
        if not values:
            raise InputError(f"{name} has no values. Give at least one.")
    if np.prod([float(len(each)) for each in lists.values()]) > _MOST_FITS:
        raise InputError(f"The grid has more than {_MOST_FITS:,} combinations.")
    first = {name: values[0] for name, values in lists.items()}
    for name, values in lists.items():
        for value in values:
            with suppress(InfeasibleError):  # which depends on the fold, and is recorded there
                changed(problem, first | {name: value})  # refuses one that no problem can have
    return [dict(zip(lists, each, strict=True)) for each in product(*lists.values())]


def _in_series(problem: Problem[Any, Any], candidates: list[dict[str, Any]]) -> list[Candidates]:
    """Those that share a kernel, each lot in the order that suits warm starts."""
    lots: dict[tuple[Any, ...], dict[int, dict[str, Any]]] = {}
    for number, values in sorted(enumerate(candidates), key=lambda each: rank_in_series(each[1])):
        features = (each for each in values.items() if not keeps_features(problem, each[0]))
        key = tuple((name, id(each)) for name, each in features)
        lots.setdefault(key, {})[number] = values
    return list(lots.values())


def _all_but_one(rows: int) -> Iterator[tuple[Indices, Indices]]:
    return ((np.delete(np.arange(rows), row), np.array([row])) for row in range(rows))

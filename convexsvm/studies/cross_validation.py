"""Cross-validation over a grid of parameters, with every fit certified."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from numbers import Real

import numpy as np
from joblib import delayed
from numpy.typing import ArrayLike
from sklearn.model_selection import LeaveOneOut

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InfeasibleError, InputError
from convexsvm.model.problem import AnyProblem
from convexsvm.numerics.arrays import Indices
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.progress import counter
from convexsvm.studies.folds import Candidates, Folds, Job
from convexsvm.studies.leave_one_out import has_closed_form
from convexsvm.studies.parameters import (
    Subject,
    Values,
    keeps_features,
    problem_of,
    with_values,
)
from convexsvm.studies.scores import CrossValidation, Scores
from convexsvm.studies.scoring import Scorer
from convexsvm.studies.series import rank_in_series
from convexsvm.studies.workers import results

_MOST_FITS = 10_000_000
_LIGHT_ROWS = 4_000  # beyond which one solve keeps the cores busy, and many would fill the memory


def cross_validate(
    subject: Subject,
    grid: Values | Sequence[Values] | None = None,
    /,
    *,
    cv: Folds = 5,
    scoring: Scorer | None = None,
    groups: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    n_jobs: int | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    progress: bool | None = None,
    **values: object,
) -> CrossValidation:
    """Score every combination of some parameters' values on held-out rows. Each fit is certified.

    Parameters
    ----------
    subject : Problem or Program
        A problem, or an edited program, on all the data.
    grid : dict or list of dict, optional
        The values as one dict, or as a dict for each of several grids.
    cv : int, "loo", splitter or iterable, default=5
        A number of folds, leave-one-out, a scikit-learn splitter, or pairs of training rows and
        held-out rows.
    scoring : str or callable, optional
        A scikit-learn scorer or its name. The default is accuracy, or in a regression the negative
        mean squared error. For `QuantileRegression` it is the negative mean pinball loss.
    groups : array-like of shape (n,), optional
        The group of each row, for the splitter.
    labels : array-like of shape (n,), optional
        1 and −1, to score a one-class problem against. They are not used in the fits.
    n_jobs : int, optional
        joblib's number of workers. If this is not given and no joblib backend is set, a long search
        of small fits uses every core.
    tol : float, default=1e-9
        How close to optimal the answer must be, as a relative gap between the primal and the dual
        objective.
    time_limit : float, optional
        The seconds allowed for each fit, and for the final `solution`. A candidate whose fit runs
        out of time has no score, and is listed in the result's `errors`.
    progress : bool, optional
        Whether to show a progress bar. By default one appears for long work, in a terminal or a
        notebook.
    **values : sequence
        The values to try for a parameter of the problem, of its kernel or of its basis.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> x = np.arange(8.0)
    >>> problem = cs.LeastSquares(x, x**2 + (-1) ** x, basis=cs.PolynomialBasis(1))
    >>> cs.cross_validate(problem, degree=[1, 2, 5], cv="loo").best
    {'degree': 2}
    """
    problem = problem_of(subject)
    grids = grid if isinstance(grid, list | tuple) and grid else [{} if grid is None else grid]
    if time_limit is not None and "time_limit" in problem.constructor_arguments:
        if np.iterable(time_limit):  # which can only be values of the formulation's own parameter
            values, time_limit = values | {"time_limit": time_limit}, None
        elif not any(isinstance(one, Mapping) and "time_limit" in one for one in grids):
            raise InputError(
                f"{type(problem).__name__} has its own parameter time_limit, so it is not clear "
                "which is meant. Give that parameter's values in a dict. The keyword is then the "
                "seconds for each fit: cross_validate(problem, {'time_limit': [1]}, time_limit=60)."
            )
    candidates = [each for one in grids for each in _candidates(problem, one, values)]
    job = Job(subject, scoring, labels, as_tolerance(tol), deadline_for(time_limit).seconds)
    splitter = job.splitter(cv)
    series = _grouped_by_kernel(problem, candidates)
    if isinstance(splitter, LeaveOneOut):
        folds, splits = problem.n_samples, _all_but_one(problem.n_samples)
    else:
        listed = job.splits(splitter, groups)
        folds, splits = len(listed), iter(listed)
    if isinstance(splitter, LeaveOneOut) and has_closed_form(subject):
        fits, tasks = len(candidates), (delayed(job.leave_one_out)(each) for each in series)
    else:
        if (fits := len(candidates) * folds) > _MOST_FITS:
            raise InputError(f"That is {fits:,} fits, and the limit is {_MOST_FITS:,}.")
        tasks = (delayed(job.fold)(each, *fold) for fold in enumerate(splits) for each in series)

    task_count = fits * len(series) // len(candidates)
    scores = Scores.empty(len(candidates), folds)
    with counter("Cross-validation", fits, progress) as bar:
        for done in results(tasks, task_count, n_jobs, may_spread=problem.n_samples <= _LIGHT_ROWS):
            for fit in done:
                scores.record(*fit)
            bar.update(len(done))
    is_by_row = isinstance(splitter, LeaveOneOut)
    shares = job.weights if is_by_row and job.weights is not None else np.ones(folds)
    return CrossValidation(
        subject, candidates, job.scoring.name, scores, shares, job.tol, job.time_limit
    )


def _candidates(problem: AnyProblem, grid: object, more: Values) -> list[dict[str, object]]:
    """Every combination of the values in one grid and in `more`."""
    if not isinstance(grid, Mapping) or grid.keys() & more.keys():
        raise InputError("Give each parameter's values once, as in C=[0.1, 1, 10] or in one dict.")
    lists = {}
    for name, given in {**grid, **more}.items():
        if name in ("X", "y", "t", "sample_weight"):
            raise InputError(f"{name} is data, and cannot be varied. Use problem.replace.")
        is_list = isinstance(given, Sequence) and not isinstance(given, str)
        # The values of a parameter that is itself an array may be the rows of a larger one.
        is_array = isinstance(problem.constructor_arguments.get(name), np.ndarray)
        values = (
            list(given) if is_list or (is_array and np.ndim(given)) else np.ravel(given).tolist()
        )
        if is_array and any(isinstance(each, Real) for each in values) and not is_list:
            raise InputError(
                f"{name} is one array. Give a list of those to try, as in {name}=[a, b]."
            )
        lists[name] = [each.item() if isinstance(each, np.generic) else each for each in values]
        if not values:
            raise InputError(f"{name} has no values. Give at least one.")
    if np.prod([float(len(each)) for each in lists.values()]) > _MOST_FITS:
        raise InputError(f"The grid has more than {_MOST_FITS:,} combinations.")
    first = {name: values[0] for name, values in lists.items()}
    for name, values in lists.items():
        for value in values:
            with suppress(InfeasibleError):  # which depends on the fold, and is recorded there
                with_values(problem, first | {name: value})  # refuses one that no problem can have
    return [dict(zip(lists, each, strict=True)) for each in product(*lists.values())]


def _grouped_by_kernel(problem: AnyProblem, candidates: Sequence[Values]) -> list[Candidates]:
    """Group the candidates that share a kernel, each group in the order that suits warm starts."""
    groups: dict[tuple[tuple[str, int], ...], dict[int, Values]] = {}
    for number, values in sorted(enumerate(candidates), key=lambda each: rank_in_series(each[1])):
        features = (each for each in values.items() if not keeps_features(problem, each[0]))
        key = tuple((name, id(each)) for name, each in features)
        groups.setdefault(key, {})[number] = values
    return list(groups.values())


def _all_but_one(rows: int) -> Iterator[tuple[Indices, Indices]]:
    """The splits of leave-one-out, made one at a time."""
    return ((np.delete(np.arange(rows), row), np.array([row])) for row in range(rows))

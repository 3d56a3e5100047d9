"""A comparison by solver, over all its problems."""

import numpy as np
import pandas as pd

from convexsvm.comparison.grid import NATIVE
from convexsvm.comparison.rows import CURVE_KEY, DID_NOT_RUN, NO_OPTIMUM
from convexsvm.comparison.tables import Table, form_name, tolerance_name
from convexsvm.display import plain
from convexsvm.phrases import counted, listed

TARGET_GAPS = (1e-3, 1e-6, 1e-9)
_RANKING_GAP = 1e-6  # the target by which solvers' times are compared


def timed(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that ran, with a column `seconds` for compiling and solving together."""
    ran = frame[frame["verdict"] != DID_NOT_RUN]
    return ran.assign(seconds=ran["compile_seconds"] + ran["solve_seconds"])


def fastest(ran: pd.DataFrame, target: float) -> pd.DataFrame:
    """The least time to a verified gap: a row for each problem, and a column for each solver.

    It is infinite where no form or tolerance got there, and NaN where the solver did not run.
    Problems that have no optimum are left out.
    """
    without_optimum = ran["problem"][ran["verdict"] == NO_OPTIMUM]
    ran = ran[~ran["problem"].isin(without_optimum)]
    if ran.empty:
        return pd.DataFrame(dtype=float)
    seconds = ran["seconds"].where(_has_reached(ran, target), np.inf)
    return seconds.groupby([ran["problem"], ran["solver"]], sort=False).min().unstack()


def _has_reached(ran: pd.DataFrame, target: float) -> pd.Series:
    return (ran["relative_gap"] <= target) & (ran["infeasibility"] <= target)


def headline(frame: pd.DataFrame, curves: pd.DataFrame) -> str:
    """The one sentence that matters: which solver did best, and whose claims were false."""
    ran = timed(frame)
    claims = f"{ran['false_claim'].sum():,} of {counted(len(ran), 'run')} made a false claim"
    if len(solvers := ran["solver"][ran["false_claim"]].unique()):
        claims += f" ({listed(solvers, 4)})"
    return plain(f"{_best(_with_points(ran, curves))}, and {claims}.")


def _with_points(ran: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """A solver that goes on past a gap, as a generator does, has reached it at an earlier point."""
    return ran if curves.empty else pd.concat([ran, curves], ignore_index=True)


def _best(ran: pd.DataFrame) -> str:
    """The solver that solved the most problems. Among equals it is the quickest."""
    gap, times = f"a verified gap of {_RANKING_GAP:g}", fastest(ran, _RANKING_GAP)
    solved = np.isfinite(times).sum()
    if not solved.any():
        return f"No solver reached {gap}"
    equals = solved.index[solved == solved.max()]
    best = _time_over_best(times)[equals].idxmin()
    if len(times) == 1:
        return f"{best} was the {'quickest' if len(equals) > 1 else 'only solver'} to reach {gap}"
    return f"{best} did best, with {gap} on {solved.max()} of {len(times)} problems"


def _time_over_best(times: pd.DataFrame) -> pd.Series:
    """For each solver, the geometric mean over the problems that it solved."""
    seconds = times.replace(np.inf, np.nan)
    return np.exp(np.log(seconds.div(seconds.min(axis=1), axis=0)).mean())


def quickest(frame: pd.DataFrame, curves: pd.DataFrame) -> str | None:
    """For a single problem, a sentence that names the three quickest solvers, if any solved it."""
    ran = _with_points(timed(frame), curves)
    reached = ran[_has_reached(ran, _RANKING_GAP)]
    if frame["problem"].nunique() > 1 or reached.empty:
        return None
    runs = []
    for row in reached.sort_values("seconds").drop_duplicates("solver").head(3).itertuples():
        form = f"scaled {row.form}" if row.preconditioned else row.form
        solver = row.solver if row.form == NATIVE else f"{row.solver} on the {form}"
        runs.append(f"{plain(solver)} in {1e3 * row.seconds:,.1f} ms")
    return f"Quickest to a verified gap of {_RANKING_GAP:g}: {', then '.join(runs)}."


def by_solver(frame: pd.DataFrame) -> Table:
    """A row for each solver: its false claims, the problems that it solved, and its speed."""
    ran = timed(frame)
    solvers = ran["solver"].unique()
    claims = ran.groupby("solver", sort=False)["false_claim"]
    columns = {
        "solver": [plain(solver) for solver in solvers],
        "runs": [str(count) for count in claims.size()],
        "false claims": [str(count) for count in claims.sum()],
    }
    times = {target: fastest(ran, target).reindex(columns=solvers) for target in TARGET_GAPS}
    for target, seconds in times.items():
        solved, tried = np.isfinite(seconds).sum(), seconds.count()
        columns[f"to {target:.0e}"] = [f"{solved[name]} of {tried[name]}" for name in solvers]

    means = _time_over_best(times[_RANKING_GAP])
    columns["time / best"] = ["" if pd.isna(mean) else f"{mean:,.1f}" for mean in means]
    cells = pd.DataFrame(columns)
    note = (
        "A problem counts as solved to a gap if any run reached that gap, and broke no constraint "
        "by more. The last column is the solver's time over that of the quickest solver, as a "
        f"geometric mean over the problems that it solved to {_RANKING_GAP:.0e}."
    )
    return Table("By solver", cells, pd.Series(False, index=cells.index), [note])


def by_curve(curves: pd.DataFrame) -> Table:
    """A row for each convergence curve: when it first got to each of the target gaps."""
    rows, has_tolerances = [], curves["tolerance"].notna().any()
    for (problem, solver, *_), points in curves.groupby(CURVE_KEY, sort=False, dropna=False):
        first = points.iloc[0]
        row = {"problem": plain(problem)} if curves["problem"].nunique() > 1 else {}
        row |= {"solver": plain(solver), "form": form_name(first["form"], first["preconditioned"])}
        if has_tolerances:
            row["tolerance"] = tolerance_name(first["tolerance"])
        for target in TARGET_GAPS:
            reached = points[_has_reached(points, target)].head(1).itertuples()
            cells = (f"{1e3 * each.seconds:,.1f} ms ({each.iteration:,})" for each in reached)
            row[f"to {target:.0e}"] = next(cells, "")
        rows.append(row)
    cells = pd.DataFrame(rows)
    note = "The time, and in brackets the iteration, of the first point that reached each gap."
    return Table("Convergence", cells, pd.Series(False, index=cells.index), [note])

"""A comparison by solver, over all its problems."""

import numpy as np
import pandas as pd

from convexsvm.comparison.grid import NATIVE
from convexsvm.comparison.rows import DID_NOT_RUN, NO_OPTIMUM
from convexsvm.comparison.tables import Table
from convexsvm.display import plain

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


def quickest(frame: pd.DataFrame) -> str | None:
    """For a single problem, a sentence that names the three quickest solvers, if any solved it."""
    ran = timed(frame)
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

    seconds = times[_RANKING_GAP].replace(np.inf, np.nan)
    means = np.exp(np.log(seconds.div(seconds.min(axis=1), axis=0)).mean())
    columns["time / best"] = ["" if pd.isna(mean) else f"{mean:,.1f}" for mean in means]
    cells = pd.DataFrame(columns)
    note = (
        "A problem counts toward a gap if any form or tolerance reached it, with no larger "
        f"infeasibility. The time is a geometric mean over those solved to {_RANKING_GAP:.0e}."
    )
    return Table("By solver", cells, pd.Series(False, index=cells.index), [note])

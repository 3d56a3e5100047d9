"""A comparison by solver, over all its problems."""

from typing import Any

import numpy as np
import pandas as pd

from convexsvm.comparison.grid import NATIVE
from convexsvm.comparison.rows import DID_NOT_RUN, NO_OPTIMUM
from convexsvm.comparison.tables import Table
from convexsvm.display import plain

TARGETS = (1e-3, 1e-6, 1e-9)


def timed(frame: Any) -> Any:
    """The rows that ran, with `seconds` for compiling and solving together."""
    ran = frame[frame["verdict"] != DID_NOT_RUN]
    return ran.assign(seconds=ran["compile_seconds"] + ran["solve_seconds"])


def fastest(ran: Any, target: float) -> Any:
    """For each problem that has an optimum and each solver, its least time to a verified gap.

    That is infinite where no form or tolerance got there, and NaN where the solver did not run.
    """
    ran = ran[~ran["problem"].isin(ran["problem"][ran["verdict"] == NO_OPTIMUM])]
    seconds = ran["seconds"].where(_has_reached(ran, target), np.inf)
    times = seconds.groupby([ran["problem"], ran["solver"]], sort=False)
    return times.min().unstack() if len(ran) else pd.DataFrame(dtype=float)


def _has_reached(ran: Any, target: float) -> Any:
    return (ran["relative_gap"] <= target) & (ran["infeasibility"] <= target)


def quickest(frame: Any) -> list[str]:
    """For a single problem, a sentence on which solver to choose. Several have `by_solver`."""
    ran, target = timed(frame), TARGETS[1]
    best = ran[_has_reached(ran, target)].sort_values("seconds").drop_duplicates("solver").head(3)
    if frame["problem"].nunique() > 1 or not len(best):
        return []
    runs = (
        plain(row.solver)
        + f" on the {'scaled ' * row.preconditioned}{row.form}" * (row.form != NATIVE)
        + f" in {1e3 * row.seconds:,.1f} ms"
        for row in best.itertuples()
    )
    return [f"Quickest to a verified gap of {target:g}: {', then '.join(runs)}."]


def by_solver(frame: Any) -> Table:
    ran = timed(frame)
    times, rows = {target: fastest(ran, target) for target in TARGETS}, []
    for solver, own in ran.groupby("solver", sort=False):
        row = [plain(solver), str(len(own)), str(own["false_claim"].sum())]
        for each in times.values():
            tried = each[solver].dropna() if solver in each else np.zeros(0)
            row.append(f"{np.isfinite(tried).sum()} of {len(tried)}")
        middle = times[TARGETS[1]]
        ratios = middle[solver] / middle.min(axis=1) if solver in middle else np.zeros(0)
        ratios = ratios[np.isfinite(ratios)]
        rows.append([*row, f"{np.exp(np.log(ratios).mean()):,.1f}" if len(ratios) else ""])
    headings = [
        "solver",
        "runs",
        "false claims",
        *(f"to {each:.0e}" for each in TARGETS),
        "time / best",
    ]
    note = (
        "A problem counts toward a gap if any form or tolerance reached it, with no larger "
        f"infeasibility. The time is a geometric mean over those solved to {TARGETS[1]:.0e}."
    )
    return Table("By solver", headings, 1, rows, [False] * len(rows), [note])

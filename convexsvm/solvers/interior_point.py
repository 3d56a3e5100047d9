"""An interior-point method for explicit features, on the rows that are near the margin."""

import os
import time

import numpy as np

from convexsvm.arrays import Floats, largest
from convexsvm.duality.form import Form
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.mehrotra import Mehrotra
from convexsvm.solvers.rows import Rows
from convexsvm.solvers.screening import screen, unsettled


def P(n, v):
    return float(os.environ.get(n, v))


V = P("V", 0)


def interior_point(form: Form, start: Floats | None, budget: Budget) -> tuple[Floats, Floats]:
    """The optimal β and w, or the best found. `start` is a guess at (w, b)."""
    rows = Rows.of(form)
    with np.errstate(all="ignore"):
        t0 = time.perf_counter()
        v, r, reach, typical = screen(rows, start, budget)
        if V:
            print("  screen", time.perf_counter() - t0)
        near, beta = unsettled(rows, r, reach)
        scale = largest(rows.t) or 1.0
        while True:
            t0 = time.perf_counter()
            s0 = budget.steps_taken
            chosen = np.flatnonzero(near)
            part = rows if near.all() else rows.part(chosen, beta)
            if not _can_balance(part) and len(chosen) < np.count_nonzero(form.movable):
                reach *= 2
                near |= unsettled(rows, r, reach)[0]
                continue
            method = Mehrotra(part, v, r[chosen], scale * P("DOUBT", 0.1), typical)
            landed = method.run(budget)
            beta[chosen] = method.beta
            pull = rows.t - rows.times(method.v) - rows.d * beta
            wrong = ~near & form.movable & (np.where(beta < rows.hi, pull, -pull) > 1e-14 * scale)
            if V:
                print(
                    "  ipm",
                    len(chosen),
                    landed,
                    budget.steps_taken - s0,
                    "wrong",
                    wrong.sum(),
                    time.perf_counter() - t0,
                )
            if not wrong.any() or budget.exhausted:
                return beta, method.v[: rows.width]
            if wrong.sum() > len(chosen):
                wrong &= (
                    np.abs(pull) >= np.partition(np.abs(pull[wrong]), -len(chosen))[-len(chosen)]
                )
            reach *= 1.5
            near |= wrong | unsettled(rows, r, reach)[0]


def _can_balance(rows: Rows) -> bool:
    """Whether the boxes leave room, strictly, for each group's sum."""
    wanted = -rows.constant[rows.width :]
    return len(rows.t) > 0 and all(
        rows.lo[members > 0].sum() < total < rows.hi[members > 0].sum()
        for members, total in zip(rows.groups, wanted, strict=True)
    )

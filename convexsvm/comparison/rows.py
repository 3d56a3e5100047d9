"""What a worker reports, and the rows that are made of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from convexsvm.comparison.contestants import Claim

Row: TypeAlias = dict[str, Any]

NO_ANSWER, NO_OPTIMUM, DID_NOT_RUN = "no answer", "no optimum", "did not run"

COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("problem", "form", "solver"), str),
    "tolerance": float,
    **dict.fromkeys(("claimed", "verdict"), str),
    "false_claim": bool,
    **dict.fromkeys(("relative_gap", "infeasibility", "objective_error", "decision_error"), float),
    **dict.fromkeys(("compile_seconds", "solve_seconds", "solve_spread"), float),
    **dict.fromkeys(("repeats", "iterations"), "Int64"),
    "peak_megabytes": float,
    "note": str,
    "preconditioned": bool,
    "judged_at": float,
    "formulation": str,
    **dict.fromkeys(("n_samples", "n_features", "threads"), "Int64"),
    **dict.fromkeys(("version", "machine", "key"), str),
}


class Run(NamedTuple):
    """If it `warmed_up`, its times include imports or Numba's compiling. `unfit` is a reason."""

    claim: Claim
    compile_seconds: float = np.nan
    solve_seconds: float = np.nan
    peak_megabytes: float = np.nan
    warmed_up: bool = False
    unfit: str = ""


class Reference(NamedTuple):
    """The certified optimum. If there is none, `has_optimum` is False, or None if that is open."""

    has_optimum: bool | None
    note: str = ""
    objective: float = np.nan
    alpha: Any = None
    values: Any = None
    freedom: tuple[float, float] = (0, 0)  # how far b may move


def as_frame(rows: Iterable[Row]) -> Any:
    blanks = {name: "" if kind is str else None for name, kind in COLUMNS.items()}
    return pd.DataFrame([blanks | row for row in rows], columns=list(COLUMNS)).astype(COLUMNS)

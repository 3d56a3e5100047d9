"""The columns of a comparison, which docs/compare.md explains."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import pandas as pd

Row: TypeAlias = dict[str, Any]  # by the names of the columns

# The verdicts that are not the certificate's.
NO_ANSWER, NO_OPTIMUM, DID_NOT_RUN = "no answer", "no optimum", "did not run"

ONLY_A_KKT_CHECK = (
    "No feasible point could be made from the answer. So the verdict rests only on a KKT check "
    "(of the Karush–Kuhn–Tucker conditions), and the gap is an estimate."
)

# A CSV file is resumed only if it has these columns, in this order. An "Int64" may be missing.
COLUMNS: dict[str, type | str] = {
    "problem": str,
    "form": str,
    "solver": str,
    "tolerance": float,
    "claimed": str,
    "verdict": str,
    "false_claim": bool,
    "relative_gap": float,
    "infeasibility": float,
    "objective_error": float,
    "decision_error": float,
    "compile_seconds": float,
    "solve_seconds": float,
    "solve_spread": float,
    "repeats": "Int64",
    "iterations": "Int64",
    "peak_megabytes": float,
    "note": str,
    "preconditioned": bool,
    "judged_at": float,
    "formulation": str,
    "n_samples": "Int64",
    "n_features": "Int64",
    "threads": "Int64",
    "version": str,
    "machine": str,
    "key": str,
}


CURVE_COLUMNS: dict[str, type | str] = {
    "problem": str,
    "solver": str,
    "iteration": "int64",
    "seconds": float,
    "relative_gap": float,
    "infeasibility": float,
    "form": str,
    "tolerance": float,
    "preconditioned": bool,
}
# The points of one curve agree in these columns.
CURVE_KEY = ["problem", "solver", "form", "tolerance", "preconditioned"]


class Point(NamedTuple):
    """One point of a convergence curve."""

    iteration: int
    seconds: float
    relative_gap: float
    infeasibility: float

    @classmethod
    def of(cls, iteration: int, seconds: float, verdict: Row) -> Self:
        gap, infeasibility = float(verdict["relative_gap"]), float(verdict["infeasibility"])
        return cls(int(iteration), seconds, gap, infeasibility)


def as_frame(rows: Iterable[Row], columns: Mapping[str, type | str] = COLUMNS) -> pd.DataFrame:
    """A column that a row lacks is left empty."""
    blanks = {name: "" if kind is str else None for name, kind in columns.items()}
    return pd.DataFrame([blanks | row for row in rows], columns=list(columns)).astype(columns)


def as_curves(rows: Iterable[Row] = ()) -> pd.DataFrame:
    """A line for each point of the "curve" that each of these rows has."""
    points = (row | point._asdict() for row in rows for point in row["curve"])
    return as_frame(points, CURVE_COLUMNS)

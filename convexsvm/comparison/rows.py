"""The columns of a comparison, which docs/compare.md explains."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd

Row: TypeAlias = dict[str, Any]  # by the names of the columns

# The verdicts that are not the certificate's.
NO_ANSWER, NO_OPTIMUM, DID_NOT_RUN = "no answer", "no optimum", "did not run"

ONLY_A_KKT_CHECK = (
    "The verdict rests only on a KKT check, since no feasible point could be made. The gap is an "
    "estimate."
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


def as_frame(rows: Iterable[Row]) -> pd.DataFrame:
    """A column that a row lacks is left empty."""
    blanks = {name: "" if kind is str else None for name, kind in COLUMNS.items()}
    return pd.DataFrame([blanks | row for row in rows], columns=list(COLUMNS)).astype(COLUMNS)

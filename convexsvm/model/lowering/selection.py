"""The remark on which features the penalty ‖w‖₁ has kept."""

import textwrap
from functools import partial

import numpy as np

from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.deferred import Deferred

_SHOWN = 20


def selection_remark(kernel: Kernel, columns: Columns, w: Floats) -> Deferred[str]:
    return Deferred(partial(_selection, kernel, columns, w))


def _selection(kernel: Kernel, columns: Columns, w: Floats) -> str:
    kept = np.flatnonzero(w).tolist()
    text = f"{len(kept):,} of {len(w):,} weights are not 0"
    if kept:
        names = _names(kernel, columns, kept[:_SHOWN])
        text += ": " + ", ".join(f"{name} ({w[k]:.4g})" for k, name in names.items())
    text += ", ..." if len(kept) > _SHOWN else "."
    return textwrap.fill(text, 96, subsequent_indent="  ")


def _names(kernel: Kernel, columns: Columns, features: list[int]) -> dict[int, str]:
    """Millions of columns are not all named for the sake of a few."""
    if kernel.keeps_inputs and not columns.names and columns.width > 1:
        return {k: f"x{k + 1}" for k in features}
    names = kernel.feature_names(columns.names or columns.width)
    return {k: names[k] for k in features}

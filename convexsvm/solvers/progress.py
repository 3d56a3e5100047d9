"""A progress bar for long solves, which fills as the duality gap closes."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.validation import as_flag

_DELAY = 2.0  # seconds before a bar that nobody asked for appears
_BETWEEN_UPDATES = 0.2
_LAYOUT = "{desc} |{bar}| {elapsed}"


class Progress:
    """`wanted` is True, False, or None for a long solve in a terminal or a notebook.

    A solver keeps `objective` at about the optimum, since gaps are shown relative to it.
    """

    def __init__(self, title: str = "", tol: float = 1e-9, wanted: bool | None = False) -> None:
        self._title, self._digits = title, -math.log10(tol)
        self._bar: Any = None
        self.objective = 0.0
        self._start = time.monotonic()
        self._next = self._start + _wait(wanted)

    def show(self, gap: Callable[[], float]) -> None:
        """`gap` estimates P − D. It is called only when the bar is due to be drawn."""
        if time.monotonic() < self._next:
            return
        size = gap()
        relative = size / (abs(self.objective) + size) if 0 < size < math.inf else float(size != 0)
        text = f"{self._title}: gap {relative:.1e}"
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc=text, total=self._digits, bar_format=_LAYOUT, leave=False)
            self._bar.start_t -= time.monotonic() - self._start
        self._bar.n = min(-math.log10(max(relative, 1e-300)), self._digits)
        self._bar.set_description_str(text)
        self._next = time.monotonic() + _BETWEEN_UPDATES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def counter(title: str, total: int, wanted: bool | None, unit: str = "fit") -> Any:
    """A bar that counts solves, and appears when a `Progress` would."""
    from tqdm import tqdm

    wait = _wait(None if wanted is None else as_flag(wanted, "progress"))
    return tqdm(desc=title, total=total, unit=unit, leave=False, delay=wait, disable=wait > _DELAY)


def _wait(wanted: bool | None) -> float:
    return 0.0 if wanted else _DELAY if wanted is None and _is_watched() else math.inf


def estimated_gap(lo: Floats, hi: Floats, beta: Floats, excess: Floats) -> float:
    """Σ |pull| × the room to follow it, with an infinite box cut off at the largest β."""
    room = np.where(excess > 0, hi - beta, beta - lo)
    return float(np.abs(excess) @ np.where(np.isinf(room), largest(beta) or 1.0, room))


def _is_watched() -> bool:
    shell: Any = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or (sys.stderr is not None and sys.stderr.isatty())

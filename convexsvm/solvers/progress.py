"""What a solver reports as it goes: a gap for a progress bar, and iterates for a curve."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.numerics.machine.compiling import is_interactive
from convexsvm.numerics.validation import as_flag

if TYPE_CHECKING:
    from tqdm import tqdm

_DELAY = 2.0  # seconds before a bar that nobody asked for appears
_BETWEEN_UPDATES = 0.2  # seconds
_LAYOUT = "{desc} |{bar}| {elapsed}"
_GROWTH = 1.25  # from one sampled iteration to the next, which gives about ten to a decade


class Sampler:
    """Counts iterations, and shows some to `look`: 1, 2, …, 8, 10, 12, 15, 18, 22, 27, …"""

    def __init__(self, look: Callable[[Any], None] | None = None) -> None:
        self._look, self.iterations = look, 0
        self._next = sys.maxsize if look is None else 1

    @property
    def until_next(self) -> int:
        """The iterations that are left before the next sample."""
        return self._next - self.iterations

    def count(self, iterations: int, iterate: Callable[[], object]) -> None:
        """`look` gets the function `iterate`, so that it can leave out the time of calling that."""
        self.iterations += iterations
        if self._look is not None and self.iterations >= self._next:
            self._next = max(self.iterations + 1, int(_GROWTH * self.iterations))
            self._look(iterate)


class Listener(NamedTuple):
    """Where iterates go. `read` turns a solver's arrays into what the `sampler` is to see."""

    sampler: Sampler
    read: Callable[..., object] = lambda iterate: iterate

    def through(self, convert: Callable[..., object]) -> "Listener":
        """For an inner method. `convert` takes its arrays, and gives the outer method's iterate."""
        return Listener(self.sampler, lambda *arrays: self.read(convert(*arrays)))


class Progress:
    """A bar that is full when the relative gap has reached `tol`.

    `wanted` is True, False, or None to show it only for a long solve in a terminal or a notebook.
    A solver keeps `objective` at about the optimum, since gaps are shown relative to it.
    It also calls `report` after each iteration, which does nothing without a `listener`.
    """

    def __init__(
        self,
        title: str = "",
        tol: float = 1e-9,
        wanted: bool | None = False,
        listener: Listener | None = None,
    ) -> None:
        self._listener = listener
        self._title, self._digits = title, -math.log10(tol)
        self._bar: tqdm | None = None
        self.objective = 0.0
        self._start = time.monotonic()
        self._next_update = self._start + _delay(wanted)

    def show(self, gap: Callable[[], float]) -> None:
        """`gap` estimates P − D. It is called only when the bar is due to be drawn."""
        if time.monotonic() < self._next_update:
            return
        relative = self._relative(gap())
        text = f"{self._title}: gap {relative:.1e}"
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc=text, total=self._digits, bar_format=_LAYOUT, leave=False)
            self._bar.start_t -= time.monotonic() - self._start  # count from the solve's start
        self._bar.n = min(-math.log10(max(relative, 1e-300)), self._digits)
        self._bar.set_description_str(text)
        self._next_update = time.monotonic() + _BETWEEN_UPDATES

    def report(self, *arrays: object, iterations: int = 1) -> None:
        """So many more iterations have led to these arrays. They are read at once, or never."""
        if (listener := self._listener) is not None:
            listener.sampler.count(iterations, lambda: listener.read(*arrays))

    @property
    def until_next_report(self) -> int:
        """The most iterations that a compiled loop should take before it reports."""
        return sys.maxsize if self._listener is None else self._listener.sampler.until_next

    @contextmanager
    def reading(self, convert: Callable[..., object] | None) -> Iterator[None]:
        """In this block, reported arrays go through `convert` first. None drops them."""
        outer = self._listener
        self._listener = None if outer is None or convert is None else outer.through(convert)
        try:
            yield
        finally:
            self._listener = outer

    def _relative(self, gap: float) -> float:
        """The gap as a share of the primal objective. It is 1 if the gap is not known."""
        if gap == 0:
            return 0.0
        return gap / (abs(self.objective) + gap) if 0 < gap < math.inf else 1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def counter(title: str, total: int, wanted: bool | None, unit: str = "fit") -> "tqdm":
    """A bar that counts solves, and appears when a `Progress` would."""
    from tqdm import tqdm

    delay = _delay(None if wanted is None else as_flag(wanted, "progress"))
    is_hidden = delay == math.inf
    return tqdm(desc=title, total=total, unit=unit, leave=False, delay=delay, disable=is_hidden)


def with_part(whole: Floats, chosen: Indices | slice, part: Floats) -> Floats:
    """A copy of an iterate with new values on the chosen terms, which are a subproblem's."""
    result = whole.copy()
    result[chosen] = part
    return result


def estimated_gap(lo: Floats, hi: Floats, beta: Floats, reduced_gradient: Floats) -> float:
    """P − D ≈ Σⱼ |∇Dⱼ − b| × the distance from βⱼ to the bound that the gradient points to.

    An infinite distance is replaced by the largest |βⱼ|.
    """
    room = np.where(reduced_gradient > 0, hi - beta, beta - lo)
    return float(np.abs(reduced_gradient) @ np.where(np.isinf(room), largest(beta) or 1.0, room))


def _delay(wanted: bool | None) -> float:
    """The seconds before a bar appears."""
    if wanted is None:
        return _DELAY if is_interactive() else math.inf
    return 0.0 if wanted else math.inf

"""The time after which a worker is killed. Only a worker imports this, since it loads Numba."""

from numba.core import event

from convexsvm.numerics.machine.worker import allow


class HardLimit(event.Listener):  # type: ignore[misc]
    """While Numba compiles, the limit is at least `compile_seconds`, and afterwards it restarts."""

    def __init__(self, compile_seconds: float) -> None:
        self._compile_seconds = self._seconds = compile_seconds
        self._depth = 0  # compiling one function may compile others
        self.compilations = 0
        event.register("numba:compiler_lock", self)

    def restart(self, seconds: float) -> None:
        """Give the present call this long from now on."""
        self._seconds = seconds
        allow(seconds)

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        self.compilations += 1
        if self._depth == 1:
            allow(max(self._compile_seconds, self._seconds))

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            allow(self._seconds)

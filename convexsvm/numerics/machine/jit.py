"""Compiling a loop with Numba.

Numba is slow to import, so a module that uses this one is imported only where it is called.
"""

import gc
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, is_jitted, register_jitable

from convexsvm.numerics.machine.compiling import start_compiling, stop_compiling

_Function = TypeVar("_Function", bound=Callable[..., Any])

_FILE_ERRORS = OSError, EOFError, pickle.UnpicklingError
_INTRINSIC_FILES = Path(__file__), Path(__file__).with_name("scalars.py")
_LOOPS: set[object] = set()  # ours, as the user's program may compile others


def compiled(function: _Function) -> _Function:
    """Compile so that operations keep their order. A product and a sum may share one rounding."""
    return _compile(function, {"contract"})


def compiled_helper(function: _Function) -> _Function:
    """As `compiled`, but sooner, for a function that only the loops in its own file call."""
    register_jitable(fastmath={"contract"}, error_model="numpy")(function)
    return function


def compiled_in_any_order(function: _Function) -> _Function:
    """Compile so that sums may be regrouped, without which they do not vectorise."""
    return _compile(function, {"contract", "reassoc"})


def compiled_without_allocation(function: _Function) -> _Function:
    """As `compiled`, for a loop that makes no array and passes arrays to small functions.

    Numba would count the references to them at each call, which takes as long as a short call.
    The option that stops it is described in the docstring of Numba's `register_jitable`.
    """
    return _compile(function, {"contract"}, _nrt=False, forceinline=True)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In compiled code, `prefetch(array, i)` starts to load array.flat[i] into the cache.

    It is only a hint to the processor, so an index outside the array does no harm.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, to keep, data

    return types.void(array, index), generate


def _compile(function: _Function, fastmath_flags: set[str], **options: bool) -> _Function:
    # The wrapper that is left out is for passing the function as an argument.
    decorator = njit(
        nogil=True, fastmath=fastmath_flags, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    result: _Function = decorator(function)
    _LOOPS.add(result)
    with suppress(RuntimeError, OSError):  # there is no folder that can be written
        vars(result)["_cache"] = _OptionalCache(function)  # where cache=True puts Numba's own
    return result


class _Watcher(event.Listener):  # type: ignore[misc]
    """Notices when one of our loops is compiled. Numba's lock lets in one thread at a time.

    Python's garbage collector waits meanwhile. It would walk over all the objects of SciPy and
    CVXPY again and again, for an eighth of the time.
    """

    _outermost: object = None  # compiling a loop compiles those that it calls
    _was_collecting = False

    def on_start(self, compiling: event.Event) -> None:
        if self._outermost is None and compiling.data["dispatcher"] in _LOOPS:
            self._outermost = compiling.data["dispatcher"]
            start_compiling()
            self._was_collecting = gc.isenabled()
            gc.disable()

    def on_end(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"] is self._outermost:
            self._outermost = None
            stop_compiling()
            if self._was_collecting:
                gc.enable()


event.register("numba:compile", _Watcher())


def _files_of_loops(function: Callable[..., Any]) -> set[Path]:
    """The files of the loops that this one's module imports, of those that theirs do, and so on."""
    own = Path(function.__code__.co_filename)
    waiting, found = [function], {own}
    while waiting:
        for loop in filter(is_jitted, list(waiting.pop().__globals__.values())):
            if (file := Path(loop.py_func.__code__.co_filename)) not in found:
                found.add(file)
                waiting.append(loop.py_func)
    return found - {own}


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a damaged file must not stop a solve."""

    def _index_key(self, signature: object, codegen: object) -> object:
        """Numba notices a change in the function's own file, but not in those that it calls."""
        files = sorted({*_INTRINSIC_FILES, *_files_of_loops(self._py_func)})
        sources = b"".join(file.read_bytes() for file in files)
        return super()._index_key(signature, codegen), hashlib.sha256(sources).hexdigest()

    def load_overload(self, signature: object, context: object) -> object:
        with suppress(*_FILE_ERRORS):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, code: object) -> None:
        try:
            super().save_overload(signature, code)
        except _FILE_ERRORS:
            # The index is written first, and may now name a file of an older version's code.
            with suppress(OSError):
                self.flush()

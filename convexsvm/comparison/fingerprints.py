"""Hashes that change when a problem or a function does, so that no stale row is resumed.

One that changes needlessly only has its rows run again.
"""

import inspect
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import joblib
import numpy as np
from joblib.hashing import NumpyHasher

from convexsvm.errors import ConvexSVMError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.numerics.rationals import Rounded

_SAMPLED_ROWS = 64


def code_fingerprint(function: Callable[..., object]) -> str:
    """A hash of its source and of all that a worker gets: closures, bound arguments and state."""
    try:
        parts = [cloudpickle.dumps(function)]
    except Exception:  # its row will say that it cannot be sent
        return uuid.uuid4().hex
    inner = getattr(function, "func", function)  # that of a functools.partial
    has_source = inspect.isroutine(inner) or inspect.isclass(inner)
    with suppress(OSError, TypeError):
        parts.append(inspect.getsource(inner if has_source else type(inner)).encode())
    return str(joblib.hash(parts))


def problem_fingerprint(problem: KernelProblem[Any, Any] | LeastSquares) -> str:
    """A hash of its class, data and parameters.

    A kernel or a basis may be any function, so it counts by its values on some of the rows. Those
    are rounded, since their last digits vary between machines.
    """
    arguments = {
        name: each
        for name, each in problem.constructor_arguments.items()
        if name not in ("kernel", "basis")
    }
    parts = [type(problem).__qualname__, repr(problem), _ArgumentHasher().hash(arguments)]
    if not is_ours(type(problem)):
        parts.append(code_fingerprint(type(problem)))
    sample = problem.X[:: 1 + problem.n_samples // _SAMPLED_ROWS]
    with suppress(ConvexSVMError):  # its rows will have the same error
        features = problem.kernel if isinstance(problem, KernelProblem) else problem.basis
        if not isinstance(features, Precomputed):
            mantissas, exponents = np.frexp(features(sample))
            parts.append(joblib.hash([mantissas.round(11), exponents]))
    return str(joblib.hash(parts))


class _ArgumentHasher(NumpyHasher):  # type: ignore[misc]
    """`joblib.hash` digests a pickle. The keys in version 1 of the CSV file rest on this one."""

    def reducer_override(self, part: object) -> object:
        is_rounded = isinstance(part, Rounded)
        return object.__reduce_ex__(part, self.proto) if is_rounded else NotImplemented

    def save(self, part: object) -> None:
        if part is Rounded and id(part) not in self.memo:
            self.write(pickle.GLOBAL + b"convexsvm.rationals\nRounded\n")
            self.memoize(part)
        else:
            super().save(part)

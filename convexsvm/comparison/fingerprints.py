"""Hashes that change when a problem, a program or a function does, so that no stale row is resumed.

One that changes needlessly only has its rows run again.
"""

import inspect
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import cvxpy as cp
import joblib
import numpy as np
from joblib.hashing import NumpyHasher
from scipy import sparse

from convexsvm.duality.cvxpy_internals import given_name, settings_of
from convexsvm.errors import ConvexSVMError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.least_squares import LeastSquares
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.lowering.stated_features import Placeholder
from convexsvm.model.program import AnyProgram
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.numerics.rationals import Rounded

_SAMPLED_ROWS = 64
_DATA = ("X", "y", "t")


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


def program_fingerprint(
    problem: KernelProblem[Any, Any] | LeastSquares, program: AnyProgram
) -> str:
    """A hash of the problem, and of the program's expressions with their constants."""
    written = program.as_written
    parts = written.cvxpy.objective, *written.constraints.items()
    outline = repr(_outline(parts, {}))
    return str(joblib.hash([problem_fingerprint(problem, is_stated=True), outline]))


def expression_fingerprint(problem: cp.Problem) -> str:
    """A hash of a plain problem's expressions, with their constants."""
    return str(joblib.hash(repr(_outline(problem, {}))))


def _outline(part: Any, numbers: dict[int, int]) -> object:
    """An expression tree as plain values. Variables get `numbers` in place of CVXPY's own ids."""
    if isinstance(part, cp.Variable):
        number = numbers.setdefault(part.id, len(numbers))
        part = [number, given_name(part), part.shape, sorted(part.attributes.items())]
    elif isinstance(part, Placeholder):
        part = part.points
    elif isinstance(part, cp.Constant | cp.Parameter):
        part = part.value
    elif isinstance(part, cp.Problem):
        part = [part.objective, part.constraints]
    elif hasattr(part, "get_data"):
        part = [type(part).__name__, part.args, settings_of(part)]

    if isinstance(part, list | tuple):
        return [_outline(each, numbers) for each in part]
    if sparse.issparse(part):
        entries = part.tocoo()
        return _outline([entries.shape, entries.coords, entries.data], numbers)
    if isinstance(part, np.ndarray):
        return part.shape, joblib.hash(np.ascontiguousarray(part))
    return joblib.hash(part)


def problem_fingerprint(
    problem: KernelProblem[Any, Any] | LeastSquares, *, is_stated: bool = False
) -> str:
    """A hash of its class, data and parameters.

    A kernel or a basis may be any function, so it counts by its values on some of the rows. Those
    are rounded, since their last digits vary between machines. A formulation's code and its own
    arguments may be anything too. With `is_stated` they are left out, and count by what they state.
    """
    arguments = {
        name: each
        for name, each in problem.constructor_arguments.items()
        if name not in ("kernel", "basis") and (name in _DATA or not is_stated)
    }
    parts = [type(problem).__qualname__, repr(problem), _ArgumentHasher().hash(arguments)]
    if not (is_stated or is_ours(type(problem))):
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

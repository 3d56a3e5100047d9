"""Every way in which the library declines to answer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.advice import Message, Part


class ConvexSVMError(Exception):
    """The base of all errors that convexsvm raises."""

    @property
    def message(self) -> Message:
        """`str(error)`, with the parts that the command puts in its own terms."""
        if self.args and isinstance(self.args[0], Message):
            return self.args[0]
        return Message(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling calls the class with the message alone unless told otherwise, and so would
        # fail to bring the evidence, or the parts of the message, back from a worker process.
        if self.args and isinstance(self.args[0], Message):
            return _from_parts, (type(self), self.args[0].parts), self.__dict__
        return type(self).__new__, (type(self), *self.args), self.__dict__


def _from_parts(kind: type[ConvexSVMError], parts: tuple[Part, ...]) -> ConvexSVMError:
    return kind.__new__(kind, Message(*parts))


class InputError(ConvexSVMError, ValueError):
    """An argument or a file cannot be used. The message names it and the mend."""


class FloatRangeError(InputError):
    """The data, or a kernel's values on them, are too large or too small for float64."""


class InfeasibleError(InputError):
    """ν or μ is outside the range that these rows allow."""


class NotSeparableError(ConvexSVMError):
    """Σ_{y=+1} λᵢφ(xᵢ) = Σ_{y=−1} λᵢφ(xᵢ): the convex hulls of the two classes share a point.

    `weights` holds λ ≥ 0 for every row, and sums to 1 over each class. `point` is the shared
    point in feature space, or None if the kernel's features are not explicit. Without an
    intercept the condition is Σ λᵢyᵢφ(xᵢ) = 0, with λ summing to 1 over all rows.
    """

    def __init__(
        self, message: str, weights: NDArray[np.float64], point: NDArray[np.float64] | None
    ) -> None:
        super().__init__(message)
        self.weights = weights
        self.point = point


class NotConvexError(ConvexSVMError):
    """The Gram matrix has the negative `eigenvalue`, so it holds no inner products."""

    def __init__(self, message: str, eigenvalue: float) -> None:
        super().__init__(message)
        self.eigenvalue = eigenvalue


class NotCertifiedError(ConvexSVMError):
    """No answer met the tolerance. `solution` is the best found, or None if there is none."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution

"""The errors that the library raises."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexsvm.advice import Message, Part


class ConvexSVMError(Exception):
    """The base of all errors that convexsvm raises.

    `str(error)` names the cause and what to do about it. An error can be pickled with its
    attributes, so it arrives whole from another process.

    Examples
    --------
    >>> try:
    ...     cs.HardMargin([1, 2, 3], ["a", "b", "a"]).solve()
    ... except cs.ConvexSVMError as error:
    ...     print(type(error).__name__)
    NotSeparableError
    """

    @property
    def message(self) -> Message:
        """`str(error)` in parts, so that the command line can show an argument as its flag."""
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
    """An argument or a file cannot be used. It is also a `ValueError`.

    Examples
    --------
    >>> try:
    ...     cs.SoftMargin([1, 2], ["a", "b"], C=0)
    ... except cs.InputError as error:
    ...     print(error)
    C must be greater than 0, but is 0. Try C=1, or C=inf for a hard margin.
    """


class FloatRangeError(InputError):
    """The data, or a kernel's values on them, are too large or too small for float64."""


class InfeasibleError(InputError):
    """No point meets the constraints, or ν or μ is outside the range that these rows allow."""


class UnboundedError(InputError):
    """The objective of a statement improves without limit, so that it has no optimum."""


class UnusedWeightsError(InputError):
    """The rows have weights, and the formulation's function never reads them."""


class UnknownArgumentError(InputError, TypeError):
    """A problem is given an argument by a name that it does not have."""


class UnknownVariableError(InputError, KeyError):
    """An edit asks for a variable by a name that its program does not have."""

    def __str__(self) -> str:
        return "The program has no variable {!r}. It has {}.".format(*self.args)


class NotSeparableError(ConvexSVMError):
    """Σ_{y=+1} λᵢφ(xᵢ) = Σ_{y=−1} λᵢφ(xᵢ): the convex hulls of the two classes share a point.

    No hyperplane then separates them. Without an intercept the condition is Σ λᵢyᵢφ(xᵢ) = 0.

    Attributes
    ----------
    weights : ndarray of shape (n,)
        λ ≥ 0. It sums to 1 over each class, or without an intercept over all rows.
    point : ndarray of shape (n_features,) or None
        The shared point in feature space, or None if the kernel's features are not explicit.

    Examples
    --------
    >>> try:
    ...     cs.HardMargin([1, 2, 3], ["a", "b", "a"]).solve()
    ... except cs.NotSeparableError as error:
    ...     print(error.weights.round(6), error.point.round(6))
    [0.5 1.  0.5] [2.]
    """

    def __init__(
        self, message: str, weights: NDArray[np.float64], point: NDArray[np.float64] | None
    ) -> None:
        super().__init__(message)
        self.weights = weights
        self.point = point


class NotConvexError(ConvexSVMError):
    """The Gram matrix is not positive semidefinite, so the dual is not concave.

    Such a matrix cannot be a matrix of inner products. `nearest_psd` gives the nearest matrix that
    can.

    Attributes
    ----------
    eigenvalue : float
        The smallest eigenvalue of the matrix, which is negative.

    Examples
    --------
    >>> try:
    ...     cs.SoftMargin([[1, 2], [2, 1]], ["a", "b"], kernel=cs.Precomputed()).solve()
    ... except cs.NotConvexError as error:
    ...     print(round(error.eigenvalue, 6))
    -1.0
    """

    def __init__(self, message: str, eigenvalue: float) -> None:
        super().__init__(message)
        self.eigenvalue = eigenvalue


class NotCertifiedError(ConvexSVMError):
    """No answer could be certified to the tolerance, or none within the time limit.

    Attributes
    ----------
    solution : Solution or None
        The best answer found, whose `certificate` says how far from optimal it may be. It is
        None if there was no answer at all.

    Examples
    --------
    >>> try:
    ...     cs.SoftMargin([1, 2, 3], ["a", "b", "a"]).solve(time_limit=1e-9)
    ... except cs.NotCertifiedError as error:
    ...     print(error.solution.certificate.optimal)
    False
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        # A Solution, which this module cannot import: every other one imports this.
        self.solution = solution

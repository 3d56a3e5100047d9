"""Any part of an answer, as someone hands it in."""

from typing import Any, NamedTuple

from scipy import sparse

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Numbers, dense
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.numerics.validation import as_given, as_matrix


class Candidate(NamedTuple):
    """Each part is None, or holds floats, or fractions if it was given with more digits.

    `b` has an entry for each intercept, and belongs to the features as they are, not centred.
    """

    beta: Numbers | None
    w: Numbers | None
    b: Numbers | None

    @property
    def has_more_digits(self) -> bool:
        return any(part is not None and part.dtype == object for part in self)

    def in_floats(self) -> "Candidate":
        """b keeps its digits, which centring may need."""
        beta, w = (None if part is None else floats(part) for part in self[:2])
        return Candidate(beta, w, self.b)


def read_numbers(value: Any, name: str, length: int, wanted: str) -> Numbers | None:
    """A row, a column or a plain list, since libraries differ in which they give."""
    if value is None:
        return None
    matrix = dense(as_matrix(value, name))
    if min(matrix.shape) != 1 or matrix.size != length:
        size = f"{matrix.size} value(s)" if 1 in matrix.shape else f"shape {matrix.shape}"
        raise InputError(f"{name} has {size}, but needs {length}: {wanted}.")
    given = matrix if sparse.issparse(value) else as_given(value, matrix)
    return fractions(given).ravel() if given.dtype == object else matrix.ravel()


def read_intercept(value: Any, intercept: bool) -> Numbers | None:
    b = read_numbers(value, "b", 1, "the intercept")
    if b is not None and b.any() and not intercept:
        raise InputError(
            Message(
                f"b is {float(b[0]):g}, but the problem has ",
                Argument("intercept", False),
                ". Leave b out.",
            )
        )
    return b if intercept or b is None else b[:0]

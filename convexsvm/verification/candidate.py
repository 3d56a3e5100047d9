"""Any part of an answer, as someone hands it in."""

from typing import Any, NamedTuple, overload

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.advice import Argument, Message
from convexsvm.duality.model import Model
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import MatrixLike, Numbers, dense
from convexsvm.numerics.numerals import number
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.numerics.validation import as_array, as_given, as_matrix

_ALPHA = (
    "one for each row of X, with 0 where it is no support vector. For a fitted scikit-learn or "
    "LIBSVM model, use convexsvm.audit"
)
_PLAIN = {float, int, np.float64}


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
        """With β and w rounded to floats. b keeps its digits, which centring may need."""
        beta, w = (None if part is None else floats(part) for part in self[:2])
        return Candidate(beta, w, self.b)


def in_numbers(value: Any, name: str) -> Any:
    """The value, with a number in place of each CVXPY expression and each text such as "1/2"."""
    if isinstance(value, cp.Expression):
        if (found := value.value) is None:
            raise InputError(
                f"{name} is a CVXPY expression with no value. Solve its problem first."
            )
        return found
    if isinstance(value, str):
        try:
            return number(value)
        except ValueError:
            raise InputError(
                f"{name} has {value!r:.60}, which is not a number or a fraction such as 1/2."
            ) from None
    if isinstance(value, list | tuple):
        is_plain = set(map(type, value)) <= _PLAIN
        return value if is_plain else [in_numbers(each, name) for each in value]
    if hasattr(value, "__array__") and (array := as_array(value)).dtype.kind in "OU":
        return in_numbers(array.tolist(), name) if array.ndim or array.dtype.kind == "U" else value
    return value


def is_stacked(alpha: Any, model: Model) -> bool:
    """Whether this is a support vector regression's α⁺ and then its α⁻, in one row or in two."""
    if model.data.copies == 1:
        return False
    n = len(model.signs)
    return as_matrix(alpha, "alpha").shape in ((2 * n, 1), (1, 2 * n), (2, n))


def read_beta(alpha: Any, model: Model) -> Numbers:
    """The form's β for the user's α."""
    n = len(model.signs)
    if not is_stacked(alpha, model):
        return model.beta_of(read_numbers(alpha, "alpha", n, _ALPHA))
    entries = alpha.toarray() if sparse.issparse(alpha) else as_array(alpha)
    return np.asarray(model.sides * read_numbers(entries.ravel(), "alpha", 2 * n, _ALPHA))


@overload
def read_numbers(value: None, name: str, length: int, wanted: str) -> None: ...
@overload
def read_numbers(value: MatrixLike, name: str, length: int, wanted: str) -> Numbers: ...
def read_numbers(value: MatrixLike | None, name: str, length: int, wanted: str) -> Numbers | None:
    """A vector from a row, a column or a plain list, since libraries differ in which they give.

    `wanted` says what its entries are, for the error if there are not `length` of them.
    """
    if value is None:
        return None
    matrix = dense(as_matrix(value, name))
    if min(matrix.shape) != 1 or matrix.size != length:
        size = f"{matrix.size} value(s)" if 1 in matrix.shape else f"shape {matrix.shape}"
        raise InputError(f"{name} has {size}, but needs {length}: {wanted}.")
    given = matrix if sparse.issparse(value) else as_given(value, matrix)
    return fractions(given).ravel() if given.dtype == object else matrix.ravel()


def read_columns(value: MatrixLike, name: str, shape: tuple[int, int], wanted: str) -> Numbers:
    """A column for each output. One alone may come in any form that `read_numbers` takes."""
    if shape[1] == 1:
        return read_numbers(value, name, shape[0], wanted)[:, None]
    matrix = dense(as_matrix(value, name))
    if matrix.shape != shape:
        mend = " Transpose it." if matrix.shape == shape[::-1] else ""
        raise InputError(
            f"{name} has shape {np.shape(value)}, but needs {shape}: a column for each class, "
            f"and in that {wanted}.{mend}"
        )
    return matrix


def read_intercept(value: MatrixLike | None, intercept: bool, outputs: int = 1) -> Numbers | None:
    """The user's b, as an array that is empty if the problem has no `intercept`."""
    wanted = "the intercept" if outputs == 1 else "the intercept of each class"
    b = read_numbers(value, "b", outputs, wanted)
    if b is not None and b.any() and not intercept:
        raise InputError(
            Message(
                f"b is {float(b[b != 0][0]):g}, but the problem has ",
                Argument("intercept", False),
                ". Leave b out.",
            )
        )
    return b if intercept or b is None else b[:0]

"""Validating arguments. Each `as_` function returns a checked value, or raises `InputError`.

Arrays come back as finite, read-only copies. `name` is the argument's, for the message.
"""

import math
import re
from collections.abc import Hashable, Iterable
from decimal import Decimal
from numbers import Rational, Real
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from convexsvm.advice import Argument, Message, Part, Rows
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    MatrixLike,
    Number,
    Numbers,
    dense,
    entries,
    frozen,
    largest,
)
from convexsvm.numerics.limits import COLUMNS, PRECISE_ENTRIES
from convexsvm.numerics.machine.silence import one_thread_at_a_time
from convexsvm.numerics.rationals import floats, fractions, nearest, rounded

_FEW_ENTRIES = 20_000
_FILL_IN = "Drop that row or fill in a number."
_our_copies: "WeakValueDictionary[int, Floats]" = WeakValueDictionary()


def as_matrix(value: MatrixLike, name: str = "X", *, allow_empty: bool = False) -> Matrix:
    """A matrix with a point in each row. A 1-D input is one feature, and a number is one point."""
    if isinstance(value, np.ndarray) and is_our_copy(value):
        return value
    matrix = _sparse_copy(value, name) if sparse.issparse(value) else _dense_copy(value, name)
    if matrix.shape[1] == 0 or (matrix.shape[0] == 0 and not allow_empty):
        raise InputError(f"{name} is empty (shape {matrix.shape}). Give one row for each point.")
    if matrix.shape[1] > COLUMNS:
        raise InputError(
            Message(
                Argument(name),
                f" has {matrix.shape[1]:,} columns, and the limit is {COLUMNS:,}. "
                "Drop the columns that are all zero.",
            )
        )
    if not np.isfinite(entries(matrix)).all():
        stored = sparse.coo_array(matrix)
        first = int(np.argmin(np.isfinite(stored.data)))
        found = "NaN" if np.isnan(stored.data[first]) else "infinity"
        place = _place(value, matrix.shape[1], stored.row[first], stored.col[first])
        raise InputError(Message(Argument(name), f" has {found} at ", place, f". {_FILL_IN}"))
    if isinstance(matrix, np.ndarray) and matrix.size > _FEW_ENTRIES:
        _our_copies[id(matrix)] = matrix
    return frozen(matrix)


def is_our_copy(matrix: Matrix) -> bool:
    """Whether `as_matrix` made this large array, which is then valid and cannot have changed."""
    return id(matrix) in _our_copies and not entries(matrix).flags.writeable


def as_vector(value: MatrixLike, name: str, length: int) -> Floats:
    """One number for each row of X, from shape (n,) or (n, 1)."""
    column = as_matrix(value, name)
    require_one_per_row(name, column.shape, length)
    return frozen(dense(column)[:, 0])


def as_array(value: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray` under a lock: a data frame changes the warning filters, which threads share."""
    with one_thread_at_a_time():
        return np.asarray(value, dtype)


def as_given(value: MatrixLike | None, validated: Matrix) -> Numbers:
    """The validated floats, or if those have lost something, the numbers as they were given.

    Fractions and huge integers have more digits, and a float32 prints as another decimal.
    """
    if value is None or sparse.issparse(value) or validated.size > PRECISE_ENTRIES:
        return validated
    kind = as_array(value).dtype
    is_float_array = isinstance(value, np.ndarray) and kind.kind == "f"
    if kind.kind == "O" or (not is_float_array and largest(validated) >= 2**53):
        kind = np.dtype(object)
    elif not (kind.kind == "f" and kind.itemsize < 8):
        return validated
    return frozen(as_array(value, kind).copy().reshape(validated.shape))


def has_lost_digits(given: Matrix, validated: Matrix) -> bool:
    """Whether the floats differ from what was given. In a large array only a big loss counts."""
    if given.dtype != object:
        return False
    sizes, ranges = np.abs(validated).max(axis=0), np.ptp(validated, axis=0)
    if given.size > _FEW_ENTRIES and (sizes <= 1e3 * ranges).all():
        return False
    return bool((fractions(given) != validated).any())


def require_one_per_row(name: str, shape: tuple[int, ...], length: int) -> None:
    if shape[1:] not in ((), (1,)):
        raise InputError(f"{name} has shape {shape}. Give one value for each row: shape (n,).")
    if shape[0] != length:
        raise InputError(
            f"{name} has {shape[0]} values but X has {length} rows. Give one for each row of X."
        )


def as_weights(value: ArrayLike | None, length: int) -> Floats:
    """The argument `sample_weight`: numbers ≥ 0, not all 0. None is all ones."""
    if value is None:
        return frozen(np.ones(length))
    weights = as_vector(value, "sample_weight", length)
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"sample_weight is {weights[row]:g} at row {row}. Use 0 to leave a row out, "
            "and positive weights elsewhere."
        )
    if not weights.any():
        raise InputError("sample_weight is zero on every row. Give some rows a positive weight.")
    return weights


def as_real(value: object, name: str, *, infinite: bool = False) -> float:
    """A number that is not NaN, and is finite unless `infinite` is allowed."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Rational) and math.isinf(nearest(value)):
        raise InputError(Message(_subject(name), " is too large for a float."))
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or math.isnan(value):
        raise InputError(Message(_subject(name), f" must be a number, but is {value!r:.60}."))
    if math.isinf(value) and not infinite:
        raise InputError(Message(_subject(name), f" must be finite, but is {value!r}."))
    return rounded(value)


def as_positive(
    value: object, name: str, *, zero: bool = False, infinite: bool = False, mend: str = ""
) -> float:
    """A number > 0, or ≥ 0 if `zero` is allowed. `mend` is advice to end the message with."""
    number = as_real(value, name, infinite=infinite)
    if number < 0 or (number == 0 and not zero):
        wanted = "0 or more" if zero else "greater than 0"
        finding = Message(_subject(name), f" must be {wanted}, but is {number:g}.")
        raise InputError(Message(finding, " ", mend) if mend else finding)
    return number


def as_share(value: object, name: str) -> float:
    """A number in (0, 1]."""
    share = as_real(value, name)
    if not 0 < share <= 1:
        raise InputError(
            Message(Argument(name), f" is {share:g}, but the feasible range is 0 < {name} ≤ 1.")
        )
    return share


def as_inner_share(value: object, name: str) -> float:
    """A number in (0, 1)."""
    share = as_real(value, name)
    if not 0 < share < 1:
        raise InputError(
            Message(Argument(name), f" is {share:g}, but the feasible range is 0 < {name} < 1.")
        )
    return share


def as_tolerance(value: object) -> float:
    """The argument `tol`, a number in (0, 1)."""
    tol = float(as_positive(value, "tol"))
    if tol >= 1:
        raise InputError(
            Message(
                Argument("tol"),
                " is a relative gap between the primal and the dual objective, and must be below "
                f"1, but is {tol:g}.",
            )
        )
    return tol


def as_count(value: object, name: str, least: int, most: int) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        number: Number = value
        if least <= nearest(number) <= most and number == int(number):
            return int(number)
    raise InputError(
        Message(Argument(name), f" must be a whole number from {least} to {most:,}, not {value!r}.")
    )


def as_choice(value: object, name: str, choices: tuple[str, ...]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} is {value!r:.60}. Give one of {', '.join(map(repr, choices))}.")
    return value


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, but is {value!r}.")
    return bool(value)


def column_names(value: object) -> tuple[Hashable, ...] | None:
    """The headings of a data frame."""
    headings = tuple(getattr(value, "columns", ()))
    are_headings = all(isinstance(each, Hashable) for each in headings)  # Arrow's are its data
    return headings if headings and are_headings else None


def row_names(value: object) -> Any:
    """The index of a data frame or a series. None if it only counts the rows from 0."""
    index = getattr(value, "index", None)
    if not hasattr(index, "is_unique"):  # a list has a method of that name
        return None
    counts = tuple(getattr(index, name, None) for name in ("start", "step", "name")) == (0, 1, None)
    return None if counts else index


def _sparse_copy(value: sparse.sparray, name: str) -> Matrix:
    _require_real_dtype(value.dtype, name)
    table = value.reshape((-1, 1)) if value.ndim == 1 else value
    matrix = sparse.csr_array(table, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _dense_copy(value: ArrayLike, name: str) -> Floats:
    try:
        array = as_array(value)
    except ValueError:
        lengths = [np.size(np.array(row, dtype=object)) for row in cast(Iterable[object], value)]
        row = int(np.argmax(np.not_equal(lengths, lengths[0])))
        raise InputError(
            f"{name} is ragged: row {row} has {lengths[row]} value(s) and row 0 has {lengths[0]}. "
            "Give every row the same number of plain numbers."
        ) from None
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}. Flatten it to one row for each point.")
    shape = array.shape if array.ndim == 2 else (array.size, 1)
    if array.dtype.kind in "OUS":
        # One word in a list turns all of it into text, so look at the cells as they were given.
        array = as_array(value, object).reshape(shape)
        _require_real_cells(array, value, name)
    else:
        _require_real_dtype(array.dtype, name)
    matrix = np.array(floats(array), dtype=np.float64, order="C").reshape(shape)
    if np.ma.isMaskedArray(value):
        matrix[np.ma.getmaskarray(value).reshape(shape)] = np.nan
    return matrix


def _require_real_dtype(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"{name} holds {dtype} values. Convert them to real numbers.")


def _require_real_cells(cells: NDArray[np.object_], value: object, name: str) -> None:
    kinds = set(map(type, cells.flat))
    strange = {kind for kind in kinds if not issubclass(kind, Real | Decimal | np.bool_)}
    if strange:
        first = next(index for index, cell in enumerate(cells.flat) if type(cell) in strange)
        place = _place(value, cells.shape[1], *divmod(first, cells.shape[1]))
        cell = cells.flat[first]
        mend = "Encode it as a number or drop the column." if isinstance(cell, str) else _FILL_IN
        if isinstance(cell, str) and re.fullmatch(r"[-+]?\d+([./]\d+)?", cell):
            mend = f"Convert the text, as by fractions.Fraction({cell!r})."
        raise InputError(f"{name} has {cell!r:.60} at {place}, which is not a number. {mend}")


def _place(value: object, width: int, row: int, column: int) -> str:
    """The row and column of a bad cell, for a message."""
    if names := column_names(value):
        return Message(Rows([row]), f", column {names[column]!r}")
    return Message(Rows([row]), f", column {column}" if width > 1 else "")


def _subject(name: str) -> Part:
    """What a message is about: an argument, unless the caller has said more in a message."""
    return name if isinstance(name, Message) else Argument(name)

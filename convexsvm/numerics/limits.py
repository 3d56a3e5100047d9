"""The sizes past which a problem is refused at once."""

from convexsvm.advice import Argument, Message, Phrase
from convexsvm.errors import FloatRangeError, InputError
from convexsvm.numerics.arrays import Matrix, entries, largest

# CVXPY and Clarabel together take about 210 bytes for each entry of a program's matrix.
_BYTES_PER_ENTRY = 210
GRAM_ROWS = 7_000
TESTED_ROWS = 14_000  # whose Gram matrix is about DENSE_ENTRIES
PROGRAM_ENTRIES = GRAM_ROWS**2
DENSE_ENTRIES = 200_000_000
CACHE_BYTES = 1_200_000_000  # for all the kernel values that SMO holds at one time
INTERIOR_POINT_FEATURES = 4_000
EXTRA_VARIABLES = 600  # of a statement on the fast solvers, beside w and the slacks
MOST_PIECES = 256  # of one maximum that is written out
LONG_ROW = 32  # decision values in one row of a statement, past which SMO keeps its column of K
SMALL_ROWS = 500  # up to which a problem goes through CVXPY, and nothing is compiled
# A ball or a fraction is a Python object of some 130 bytes, and takes a microsecond to make.
PRECISE_GRAM_ROWS = 3_000
PRECISE_ENTRIES = 2_000_000
PRECISE_FUNCTIONS = 500
# For a statement of your own in balls: the entries of its rows, and the products of one step.
BARRIER_ENTRIES, BARRIER_PRODUCTS = 200_000, 50_000_000
# For the exact solve of any program: its numbers, its unknowns and constraints, its dense part.
EXACT_ENTRIES, EXACT_ROWS, EXACT_DENSE_ROWS = 250_000, 20_000, 1_000
MOST_BITS = 8_192
RUN_SECONDS = 5.0  # for each run of a comparison, by default
COLUMNS = 10_000_000
FILE_BYTES = 500_000_000
LARGEST_VALUE = 1e140  # its square, and sums of those, must not overflow
DEGREE = 150  # 150! and the multinomial coefficients below it still fit in a float


def require_gram_fits(rows: int) -> None:
    if rows > GRAM_ROWS:
        raise InputError(
            Message(
                Argument("X"),
                f" has {rows:,} rows, and this way of solving needs their whole Gram matrix, "
                f"which would take about {_gigabytes(rows**2)} in CVXPY and its solver. The "
                f"limit is {GRAM_ROWS:,} rows. ",
                Phrase("problem.solve()", "--solver auto"),
                " needs no Gram matrix for a kernel that is known to be positive semidefinite, "
                "such as RBF or Polynomial",
                Phrase(", unless plan() says that the problem goes to a general solver"),
                ". Otherwise take a subsample.",
            )
        )


def require_testable(kernel: object, rows: int) -> None:
    if rows > TESTED_ROWS:
        raise InputError(
            Message(
                Argument("X"),
                f" has {rows:,} rows, and the whole Gram matrix of {kernel!r} is needed, to test "
                f"that it is positive semidefinite. The limit is {TESTED_ROWS:,} rows. RBF, "
                "Laplacian, Polynomial and Linear need no such test, and have no such limit.",
            )
        )


def require_program_fits(nonzeros: int) -> None:
    if nonzeros > PROGRAM_ENTRIES:
        raise InputError(
            f"The features have {nonzeros:,} nonzero entries, which would take about "
            f"{_gigabytes(nonzeros)} in CVXPY and its solver. The limit is {PROGRAM_ENTRIES:,}. "
            "Use fewer rows or features."
        )


def require_moderate(matrix: Matrix, what: str) -> None:
    size = largest(entries(matrix))
    if size > LARGEST_VALUE or 0 < size < 1 / LARGEST_VALUE:
        raise FloatRangeError(
            f"The largest of the {what} is {size:.3g}, and its square would be too large or too "
            "small for floating-point numbers. Rescale the data: the limits are "
            f"{1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}."
        )


def _gigabytes(count: int) -> str:
    return f"{_BYTES_PER_ENTRY * count / 1e9:,.0f} GB"


def require_dense_fits(what: str, rows: int, columns: int) -> None:
    if rows * columns > DENSE_ENTRIES:
        raise InputError(
            f"{what} would be a dense array of {rows:,} x {columns:,} numbers, and the limit is "
            f"{DENSE_ENTRIES:,} ({8 * DENSE_ENTRIES / 1e9:.1f} GB). Use fewer rows or features."
        )


def require_exact_fits(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"As a quadratic program this has {count:,} {what}, and the limit of solve_exact() is "
            f"{limit:,}. Solve it in floats, and verify that answer."
        )

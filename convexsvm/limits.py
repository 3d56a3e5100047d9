"""The sizes past which a problem is refused before any memory is taken."""

from convexsvm.errors import InputError

GRAM_ROWS = 10_000
DENSE_ENTRIES = 200_000_000
COLUMNS = 10_000_000
FILE_BYTES = 500_000_000
DEGREE = 150  # 150! and the multinomial coefficients below it still fit in a float


def require_gram_fits(rows: int) -> None:
    if rows > GRAM_ROWS:
        raise InputError(
            f"X has {rows:,} rows, and this route needs their whole Gram matrix: "
            f"{8 * rows**2 / 1e9:,.1f} GB, of which CVXPY and its solver keep several copies. "
            f"The limit is {GRAM_ROWS:,} rows. Take a subsample, or use the linear or a low-degree "
            "polynomial kernel, whose primal and factored dual need no Gram matrix."
        )


def require_dense_fits(what: str, rows: int, columns: int) -> None:
    if rows * columns > DENSE_ENTRIES:
        raise InputError(
            f"{what} would be a dense array of {rows:,} x {columns:,} numbers, and the limit is "
            f"{DENSE_ENTRIES:,} ({8 * DENSE_ENTRIES / 1e9:.1f} GB). Use fewer rows or features."
        )

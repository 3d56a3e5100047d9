"""Finding a model's support vectors among the rows that it was fitted on."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Indices, Matrix, dense, row_blocks

_FILE_ROUNDING = 1e-7  # LIBSVM writes 8 digits


def equal_rows(left: Matrix, right: Matrix) -> bool:
    return left.shape == right.shape and not abs(sparse.csr_array(left - right)).sum()


def find_rows(vectors: Matrix, classes: Indices, X: Matrix, row_classes: Indices) -> Indices:
    """A distinct row of the same class for each vector, equal to it to 8 digits.

    Rows that are left out of the fit have the class −1.
    """
    free: defaultdict[object, list[int]] = defaultdict(list)
    for row, key in reversed(list(enumerate(_keys(X, row_classes)))):
        free[key].append(row)
    rows = np.array([free[key].pop() if free[key] else -1 for key in _keys(vectors, classes)])

    # Another program may round a last digit the other way.
    for position in np.flatnonzero(rows < 0):
        vector = dense(vectors[[position]])
        others = np.setdiff1d(np.flatnonzero(row_classes == classes[position]), rows)
        for block in row_blocks(len(others), X.shape[1], 1_000_000):
            near = np.isclose(dense(X[others[block]]), vector, _FILE_ROUNDING, 0).all(axis=1)
            if near.any():
                rows[position] = others[block][np.argmax(near)]
                break
        else:
            raise InputError(
                Message(
                    f"Support vector {position} of the model is not among the rows of its class. "
                    "Give the data that the model was fitted on, ",
                    Phrase("scaled as they were then", "with the same --standardize or --scale"),
                    ".",
                )
            )
    return rows.astype(np.intp)


def _keys(points: Matrix, classes: Indices) -> list[tuple[int, bytes, str]]:
    stored = sparse.csr_array(points)
    texts = [f"{value:.8g}" for value in stored.data.tolist()]
    columns = stored.indices.astype(np.int64)
    return [
        (int(label), columns[start:stop].tobytes(), " ".join(texts[start:stop]))
        for label, start, stop in zip(classes, stored.indptr[:-1], stored.indptr[1:], strict=True)
    ]

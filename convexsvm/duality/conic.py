"""Any convex program, in the form in which its KKT conditions are smooth.

    minimise ½ xᵀPx + q·x + constant   subject to   s = b − Ax in K

At an optimum Px + q + Aᵀz = 0, z is in the dual cone of K, and s·z = 0. The rows are equalities,
then inequalities, then any other cones.
"""

import dataclasses
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from convexsvm.numerics.arrays import Floats, Indices, Mask


class ConicPoint(NamedTuple):
    x: Floats
    s: Floats
    z: Floats


@dataclass(frozen=True, eq=False)
class Cones:
    """Cones of one kind and size, laid out as Clarabel has them. `rows` has a line for each."""

    kind: Literal["second-order", "semidefinite", "exponential", "power"]
    rows: Indices
    powers: Floats | None = None

    @property
    def unpacking(self) -> sparse.csr_array:
        """From the upper triangle, by columns and with √2 off the diagonal, to the whole matrix."""
        size = self.rows.shape[1]
        side = int((2 * size) ** 0.5)
        places = np.zeros((side, side), np.intp)
        places[np.tril_indices(side)] = np.arange(size)
        shares = np.where(np.eye(side), 1, 0.5**0.5).ravel()
        return sparse.csr_array(
            (shares, (np.arange(side**2), np.maximum(places, places.T).ravel()))
        )

    def excess(self, vector: Floats, *, dual: bool) -> Floats:
        """About how far each part of the vector is outside its cone, or its dual cone."""
        v = vector[self.rows]
        if self.kind == "second-order":
            return np.asarray(np.linalg.norm(v[:, 1:], axis=1) - v[:, 0])
        if self.kind == "semidefinite":
            side = int((2 * v.shape[1]) ** 0.5)
            return np.asarray(
                -np.linalg.eigvalsh((v @ self.unpacking.T).reshape(-1, side, side))[:, 0]
            )
        if self.kind == "exponential":  # y·exp(x/y) ≤ z
            x, y, z = (v[:, 0] - v[:, 1], -v[:, 0], v[:, 2]) if dual else v.T
            inside = np.maximum(y, 0), np.maximum(z, 0)
            with np.errstate(all="ignore"):
                miss = np.fmin(x + rel_entr(*inside), inside[0] * np.exp(x / inside[0]) - z)
            return np.asarray(np.max([miss, -y, -z], axis=0))
        powers, height = np.asarray(self.powers), np.abs(v[:, -1:])  # Π basesᵖ ≥ height
        bases = v[:, :-1] / powers if dual else v[:, :-1]
        factors = np.maximum(bases, 1e-100) ** powers
        mean = factors.prod(axis=1, keepdims=True)
        mends = np.hstack([height - mean, (height * factors / mean) ** (1 / powers) - bases])
        return np.asarray(np.maximum(mends.min(axis=1), -bases.min(axis=1)))


@dataclass(frozen=True, eq=False)
class Conic:
    P: sparse.csr_array
    q: Floats
    constant: float
    A: sparse.csr_array
    b: Floats
    equalities: int
    inequalities: int
    cones: tuple[Cones, ...]

    @property
    def linear_rows(self) -> int:
        return self.equalities + self.inequalities

    def far_rows(self, factor: float) -> Mask:
        """The inequalities whose bound is this many times the usual one, such as w ≤ 1e20."""
        places = np.arange(len(self.b))
        usual = 1e3 * least_size(np.where(np.abs(self.b) < 1e9, np.abs(self.b), 0))
        return (places >= self.equalities) & (places < self.linear_rows) & (self.b > factor * usual)

    def equilibrated(self) -> tuple["Conic", Floats, Floats]:
        """With rows and columns of about one size, and the factors on its x and on its z.

        They are powers of 2, so nothing is rounded. The rows of other cones are left as they are.
        """
        columns, rows = np.ones(len(self.q)), np.ones(len(self.b))
        P, A = abs(self.P).tocoo(), abs(self.A).tocoo()
        for _ in range(6):
            by_column, by_row = np.zeros(len(columns)), np.zeros(len(rows))
            sizes = A.data * rows[A.row] * columns[A.col]
            np.maximum.at(by_column, P.col, P.data * columns[P.row] * columns[P.col])
            np.maximum.at(by_column, A.col, sizes)
            np.maximum.at(by_row, A.row, sizes)
            by_row[self.linear_rows :] = 1
            columns, rows = columns / _root(by_column), rows / _root(by_row)
        left, right = sparse.diags_array(rows), sparse.diags_array(columns)
        matrices = {"P": right @ self.P @ right, "A": left @ self.A @ right}
        scaled = dataclasses.replace(self, **matrices, q=columns * self.q, b=rows * self.b)
        return scaled, columns, rows


class ConicModel:
    """A program that is known only as cones. Its `statement` names it in a message.

    The `given` program's x is `columns` times the `scaled` one's, and its z `rows` times.
    """

    def __init__(self, given: Conic, statement: str, *, maximising: bool) -> None:
        self.given, self.statement, self.maximising = given, statement, maximising
        self.scaled, self.columns, self.rows = given.equilibrated()


def least_size(sizes: Floats) -> float:
    """Below this a row is not measured by its own size. A few huge ones do not raise it."""
    positive = sizes[sizes > 0]
    return 1e-3 * float(np.quantile(positive, 0.75, method="lower")) if len(positive) else 1.0


def _root(sizes: Floats) -> Floats:
    return np.asarray(2.0 ** np.round(np.log2(np.where(sizes > 0, sizes, 1)) / 2))

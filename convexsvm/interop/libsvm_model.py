"""LIBSVM's model files: a header of keys and values, the line SV, and the support vectors."""

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.predictor import ExpansionPredictor
from convexsvm.interop.index_base import first_index_of_kernel_values, fitting_first_index
from convexsvm.interop.pairwise import PairwiseModel, named_kernel, votes
from convexsvm.interop.reading.dataset import whole_if_possible
from convexsvm.interop.reading.files import reading
from convexsvm.interop.single import EPSILON_SVR, NU_SVR, ONE_CLASS, SINGLE_KINDS
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import COLUMNS
from convexsvm.numerics.validation import as_flag, as_matrix
from convexsvm.stored import stored

Lines: TypeAlias = list[tuple[int, list[str]]]  # the number and the words of each

KINDS = ("c_svc", "nu_svc", ONE_CLASS, EPSILON_SVR, NU_SVR)  # in the order of svm.h
_KERNEL_KEYS = {
    "polynomial": ("gamma", "coef0", "degree"),
    "sigmoid": ("gamma", "coef0"),
    "rbf": ("gamma",),
}


@stored
@dataclasses.dataclass(frozen=True, eq=False)
class LibsvmModel:
    """A model file, whose svm_type is `kind`. `vectors` has the file's index k in column k.

    A model with one function is held as one pair of classes, 1 and −1. `zero_based` says
    whether the first column of new points is index 0 or index 1, and is None if that is not known.
    """

    kind: str
    pairs: PairwiseModel
    vectors: Matrix
    zero_based: bool | None = None

    @property
    def is_regressor(self) -> bool:
        return self.kind in (EPSILON_SVR, NU_SVR)

    def decision_function(self, Z: ArrayLike | Matrix) -> Floats:
        """The decision values, as LIBSVM gives them.

        Parameters
        ----------
        Z : array or sparse matrix of shape (m, d)
            New points. With a precomputed kernel, their values with every training point.

        Returns
        -------
        array of shape (m,), or (m, k(k − 1)/2) with k > 2 classes
            A value for each pair of classes, positive for the one that the file lists first.
        """
        points, kernel = as_matrix(Z, "Z"), self.pairs.kernel
        first = self._first_index(points)
        if isinstance(kernel, Precomputed):
            points, rows = points[:, 1 - first :], self.row_numbers()
            if points.shape[1] <= rows.max(initial=0):
                raise InputError("Z needs the kernel's value for every training point.")
            vectors = kernel.reference_points(points.T, rows)
        else:
            vectors = self.vectors_for(points.shape[1], first, "Z")
            vectors = dense(vectors) if isinstance(points, np.ndarray) else vectors
        columns, signed = Columns(points.shape[1], None), self.pairs.signed_coefficients().T
        values = np.empty((points.shape[0], len(signed)))
        for pair, (weights, rho) in enumerate(zip(signed, self.pairs.rho, strict=True)):
            used = np.flatnonzero(weights)
            f = ExpansionPredictor(columns, kernel, weights[used], -rho, vectors[used])
            values[:, pair] = f(points)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, Z: ArrayLike | Matrix) -> NDArray[Any]:
        """A regressor's value, or the class with the most votes, and of those the first listed.

        Parameters
        ----------
        Z : array or sparse matrix of shape (m, d)
            New points, as for `decision_function`.

        Returns
        -------
        array of shape (m,)
        """
        if self.is_regressor:
            return self.decision_function(Z)
        classes = self.pairs.classes
        values = self.decision_function(Z).reshape(-1, len(self.pairs.rho))
        return np.asarray(classes[votes(values, len(classes)).argmax(axis=1)])

    def first_indices(self, width: int) -> list[int]:
        """The indices that the first of so many columns may have, as far as the model tells."""
        if self.zero_based is not None:
            return [0 if self.zero_based else 1]
        last = self.vectors.shape[1] - 1
        if isinstance(self.pairs.kernel, Precomputed):
            last = max(last, self.row_numbers().max(initial=-1) + 1)
        elif dense(self.vectors[:, :1]).any():
            return [0]
        return [0, 1] if 0 < last < width else [1]

    def _first_index(self, points: Matrix) -> int:
        """The index of these points' first column, if the model and the points show it."""
        possible = self.first_indices(points.shape[1])
        if isinstance(self.pairs.kernel, Precomputed):
            first = possible[0] if len(possible) == 1 else first_index_of_kernel_values(points)
            if first is None:
                raise InputError(
                    "The first column of Z may hold serial numbers, as index 0 of a file of "
                    "precomputed kernel values does, or kernel values. Give load_libsvm "
                    "zero_based=True for the first, or zero_based=False for the second."
                )
            return first
        if self.zero_based is not None or possible == [0] or not self.vectors.size:
            return possible[0]
        # Points that are just wide enough to count from 1 may also have lost an empty last column.
        first = fitting_first_index(self.vectors, points)
        if first is None and len(possible) == 1:
            return possible[0]
        if first is None or first not in possible:
            raise InputError(
                f"The model's indices end at {self.vectors.shape[1] - 1} and none is 0, so the "
                f"first of Z's {points.shape[1]} columns may be index 0 or index 1. Give "
                "load_libsvm zero_based=True if the data file counts from 0, as scikit-learn "
                "writes it, or zero_based=False if it counts from 1."
            )
        return first

    def vectors_for(self, width: int, first: int, name: str) -> Matrix:
        """In the columns of the data, which start at the index `first`."""
        stored = sparse.csr_array(self.vectors, copy=True)[:, first:]
        needed = stored.indices.max(initial=-1) + 1
        if needed > width:
            raise InputError(
                Message(
                    f"The model uses {needed} features, but ",
                    Argument(name),
                    f" has {width}. Give the columns that it was fitted on.",
                )
            )
        stored.resize(stored.shape[0], width)
        return stored

    def row_numbers(self) -> Indices:
        """With a precomputed kernel, index 0 holds the training row's number, from 1."""
        return dense(self.vectors[:, :1])[:, 0].astype(np.intp) - 1


def load_libsvm(path: str | os.PathLike[str], *, zero_based: bool | None = None) -> LibsvmModel:
    """Read a LIBSVM model of any of its five kinds, to predict with. The file may be compressed.

    Parameters
    ----------
    path : str or path
        A model file, as `svm-train` or `save_libsvm` writes it.
    zero_based : bool, optional
        True if the first column of the points is the model's index 0, and False if it is index 1.
        With a precomputed kernel, index 0 is the serial number before the kernel values. By default
        this is inferred from the model and the points, and `predict` raises an error if it is not
        clear.

    Returns
    -------
    LibsvmModel
        It has `predict` and `decision_function`, and `audit` takes it.

    Examples
    --------
    >>> import tempfile
    >>> solution = cs.SoftMargin([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).solve()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cs.save_libsvm(solution, f"{folder}/model")
    ...     model = cs.load_libsvm(f"{folder}/model")
    >>> model.predict([[0, 1], [5, 5]]).tolist()
    [-1, 1]
    """
    zero_based = None if zero_based is None else as_flag(zero_based, "zero_based")
    with reading(Path(path)) as text:
        return parse_libsvm(text, zero_based)


def parse_libsvm(text: str, zero_based: bool | None = None) -> LibsvmModel:
    svm_type, header, rows = _split_file(text)
    classes = int(header_field(header, "nr_class", int)[0])
    if classes < 2:
        raise InputError("The model has only one class.")
    counts = header_field(header, "nr_sv", int, classes)
    if (
        not len(rows) == counts.sum() == header_field(header, "total_sv", int)[0]
        or counts.min() < 0
    ):
        raise InputError(
            f"It has {len(rows)} support vectors, which is not what total_sv and nr_sv say. "
            "Was the file cut short?"
        )
    kernel = _kernel(header)
    coefficients, vectors = _support_vectors(rows, classes - 1)
    if not isinstance(kernel, Precomputed) and (vectors.indices == 0).any():
        if zero_based is False:
            raise InputError("zero_based is False, but the model has the index 0.")
        zero_based = True
    vectors.eliminate_zeros()
    labels = whole_if_possible(header_field(header, "label", float, classes))
    rho = header_field(header, "rho", float, classes * (classes - 1) // 2)
    pairs = PairwiseModel(labels, counts, coefficients, rho, kernel)
    return LibsvmModel(svm_type, pairs, vectors, zero_based)


def split_header(text: str, last: str) -> tuple[dict[str, list[str]], Lines | None]:
    """The header's words by key, and the lines after its `last` one, or None if that is missing."""
    lines = [(number, line.split()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, words) for number, words in lines if words]
    split = next((k for k, (_, words) in enumerate(lines) if words == [last]), None)
    header = {words[0]: words[1:] for _, words in lines[:split]}
    return header, None if split is None else lines[split + 1 :]


def _split_file(text: str) -> tuple[str, dict[str, list[str]], Lines]:
    """The svm_type, the header's words by key, and each support vector's line and words."""
    header, rows = split_header(text, "SV")
    if "solver_type" in header:
        raise InputError(
            "This is a model of LIBLINEAR, not of LIBSVM. To check it, give its path to audit."
        )
    if "svm_type" not in header or rows is None:
        raise InputError(
            "This is not a LIBSVM model: it needs the lines svm_type and SV. A LIBLINEAR model "
            "has the lines solver_type and w."
        )
    svm_type = " ".join(header["svm_type"])
    if svm_type not in KINDS:
        raise InputError(f"The svm_type {svm_type!r:.40} is none of {', '.join(KINDS)}.")
    if svm_type in SINGLE_KINDS:  # one pair of classes, of which the first has all the vectors
        header |= {"label": ["1", "-1"], "nr_sv": [*header.get("total_sv", ["0"])[:1], "0"]}
    return svm_type, header, rows


def header_field(
    header: dict[str, list[str]], key: str, kind: type, count: int = 1
) -> NDArray[Any]:
    """The `count` values on this line of the header. Numbers must be finite."""
    try:
        values: NDArray[Any] = np.array([kind(word) for word in header.get(key, [])], kind)
    except (ValueError, OverflowError):
        values = np.zeros(0)
    if len(values) != count or (kind is not str and not np.isfinite(values).all()):
        raise InputError(f"The line {key} is missing, or does not hold {count} value(s).")
    return values


def _kernel(header: dict[str, list[str]]) -> Kernel:
    name = str(header_field(header, "kernel_type", str)[0])
    found = {key: float(header_field(header, key, float)[0]) for key in _KERNEL_KEYS.get(name, ())}
    return named_kernel(name, found.get("degree"), found.get("gamma"), found.get("coef0"))


def _support_vectors(rows: Lines, count: int) -> tuple[Floats, sparse.csr_array]:
    """Each line has `count` coefficients before its pairs, which scikit-learn does not read."""
    coefficients, starts = np.empty((count, len(rows))), [0]
    values: list[float] = []
    columns: list[int] = []
    for position, (number, words) in enumerate(rows):
        try:
            coefficients[:, position] = np.reshape([float(word) for word in words[:count]], count)
            pairs = [word.split(":") for word in words[count:]]
            row = {int(index): float(value) for index, value in pairs}
            numbers = [*coefficients[:, position], *row.values()]
            if not (np.isfinite(numbers).all() and all(0 <= index <= COLUMNS for index in row)):
                raise ValueError
        except ValueError:
            raise InputError(
                f"Line {number} is not a support vector: it needs {count} coefficient(s) and then "
                "index:value pairs."
            ) from None
        columns += row.keys()
        values += row.values()
        starts.append(len(values))
    shape = len(rows), max(columns, default=0) + 1
    vectors = sparse.csr_array((values, columns, starts), shape=shape, dtype=float)
    vectors.sort_indices()
    return coefficients, vectors

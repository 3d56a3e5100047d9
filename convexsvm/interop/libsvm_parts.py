"""The problems that a LIBSVM model file answers. It holds neither C nor row numbers."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from convexsvm.arrays import Floats, Indices, Matrix, dense, largest
from convexsvm.data import as_matrix, as_weights
from convexsvm.errors import InputError
from convexsvm.interop.libsvm_export import integer_labels
from convexsvm.interop.libsvm_model import LibsvmModel
from convexsvm.interop.pairwise import PairwiseModel, Part, class_positions
from convexsvm.interop.support_rows import equal_rows, find_rows
from convexsvm.kernels.supplied import Precomputed
from convexsvm.labels import Labels, class_weights

_SAMPLED_ROWS = 200


def libsvm_parts(
    file: LibsvmModel, X: Any, y: Any, sample_weight: Any, C: Any, class_weight: Any
) -> Iterator[Part]:
    X, model = as_matrix(X), file.pairs
    if sorted(model.classes) == [-1, 1]:  # which `save_libsvm` writes for labels such as words
        labels = Labels.read(y, X.shape[0]).classes
        if integer_labels(labels.tolist()) == [-1, 1]:
            model = dataclasses.replace(model, classes=labels[np.argsort(model.classes)])
    row_classes = class_positions(y, model.classes, X.shape[0])
    weights, notes = as_weights(sample_weight, X.shape[0]), []
    if isinstance(model.kernel, Precomputed):
        X, support = _numbered_rows(model, file.row_numbers(), X, row_classes)
    else:
        vectors = file.vectors_for(X.shape[1], "X")
        support = find_rows(
            vectors, model.vector_classes, X, np.where(weights > 0, row_classes, -1)
        )
        notes += _rounding_note(model, vectors, X[support])

    by_class = np.array(class_weights(class_weight, model.classes.tolist(), row_classes))
    if C is None:
        largest_alphas = np.abs(model.coefficients) / (weights * by_class[row_classes])[support]
        C, factors = _caps(
            largest_alphas, model.vector_classes, len(by_class), class_weight is None
        )
        by_class = by_class * factors
        caps = zip(model.classes.tolist(), C * factors, strict=True)
        found = ", ".join(f"{cap:.10g} for class {label}" for label, cap in caps)
        notes.append(
            "A model file does not hold C, so the largest α was taken for it: "
            f"{found if (factors != 1).any() else f'{C:.10g}'}. If that is wrong, give C."
        )
    for part in model.parts(X, row_classes, support, C, weights * by_class[row_classes]):
        yield part._replace(notes=tuple(notes))


def _numbered_rows(
    model: PairwiseModel, support: Indices, X: Matrix, row_classes: Indices
) -> tuple[Matrix, Indices]:
    """A data file for a precomputed kernel has the row numbers before the Gram matrix."""
    rows = X.shape[0]
    if X.shape[1] == rows + 1 and np.array_equal(dense(X[:, :1])[:, 0], np.arange(rows) + 1):
        X = X[:, 1:]
    Precomputed().fitted(X)
    within = ((support >= 0) & (support < rows)).all()
    if not (within and np.array_equal(row_classes[support], model.vector_classes)):
        raise InputError("The model's row numbers do not fit y. Give the data it was fitted on.")
    return X, support


def _rounding_note(model: PairwiseModel, vectors: Matrix, rows: Matrix) -> list[str]:
    if equal_rows(vectors, rows):
        return []
    sample = rows[:: 1 + rows.shape[0] // _SAMPLED_ROWS]
    change = model.kernel.matrix(sample, vectors) - model.kernel.matrix(sample, rows)
    return [
        "The file's support vectors have 8 digits, and the verdict is on the rows that they were "
        f"rounded from. The rounding moves the file's own decision values by about "
        f"{largest(change @ model.signed_coefficients()):.0e}."
    ]


def _caps(alphas: Floats, owners: Indices, classes: int, by_class: bool) -> tuple[float, Floats]:
    """C, and a factor for each class whose largest α is shared by two rows and so is a cap."""
    peaks, C = alphas.max(axis=0), largest(alphas) or 1.0
    factors = np.ones(classes)
    for label in range(classes if by_class else 0):
        own = peaks[owners == label]
        if np.count_nonzero(own == largest(own)) > 1 and own.any():
            factors[label] = largest(own) / C
    return C, factors

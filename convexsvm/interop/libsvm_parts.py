"""The problems that a LIBSVM model file answers. It holds no C, ν or ε, and no row numbers."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.interop.libsvm_export import integer_labels
from convexsvm.interop.libsvm_model import LibsvmModel
from convexsvm.interop.pairwise import PairwiseModel, Part, class_positions
from convexsvm.interop.reading.kernel_values import serial_numbers
from convexsvm.interop.single import (
    EPSILON_SVR,
    NU_SVR,
    ONE_CLASS,
    SINGLE_KINDS,
    among_equal_rows,
    read_targets,
    single_part,
)
from convexsvm.interop.support_rows import equal_rows, find_rows
from convexsvm.numerics.arrays import Floats, Indices, Matrix, largest
from convexsvm.numerics.labels import Labels, class_weights
from convexsvm.numerics.validation import as_matrix, as_positive, as_weights

_SAMPLED_ROWS = 200
_INSIDE = 0.99  # a y·f that LIBSVM's tolerance of 0.001 does not explain


PARAMETERS = {
    "c_svc": ("C", "class_weight"),
    "nu_svc": ("nu",),
    ONE_CLASS: ("nu",),
    EPSILON_SVR: ("C", "epsilon"),
    NU_SVR: ("C", "nu"),
}


def libsvm_parts(
    file: LibsvmModel,
    X: ArrayLike | Matrix,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    given: dict[str, Any],
) -> Iterator[Part]:
    """`given` holds those of the parameters that the user knows."""
    if foreign := [name for name in given if name not in PARAMETERS[file.kind]]:
        raise InputError(
            Message(Argument(foreign[0]), f" does not apply to a model of the type {file.kind}.")
        )
    X = as_matrix(X)
    weights = as_weights(sample_weight, X.shape[0])
    read = _single_parts if file.kind in SINGLE_KINDS else _classifier_parts
    return read(file, X, y, weights, given)


def _classifier_parts(
    file: LibsvmModel, X: Matrix, y: ArrayLike | None, weights: Floats, given: dict[str, Any]
) -> Iterator[Part]:
    model = file.pairs
    if sorted(model.classes) == [-1, 1]:  # which `save_libsvm` writes for labels such as words
        labels = Labels.read(y, X.shape[0]).classes
        if integer_labels(labels.tolist()) == [-1, 1]:
            model = dataclasses.replace(model, classes=labels[np.argsort(model.classes)])
    row_classes = class_positions(y, model.classes, X.shape[0])
    X, support, notes = _find_support(file, X, row_classes, weights)

    class_weight, C = given.get("class_weight"), given.get("C")
    by_class = np.array(class_weights(class_weight, model.classes.tolist(), row_classes))
    parameter = {"C": C} if file.kind == "c_svc" else given
    if file.kind == "nu_svc" and not given:
        pairs = [
            (alpha, weights[rows]) for rows, alpha, _ in model.pair_alphas(row_classes, support)
        ]
        parameter = {"nu": min(_implied_nu(*pair, _largest_alpha(*pair)) for pair in pairs)}
        notes += _inferred_note(parameter)
    elif file.kind == "c_svc" and C is None:
        alphas = model.signed_coefficients() / (weights * by_class[row_classes])[support, None]
        C = largest(alphas) or 1.0
        factors = np.ones(len(by_class))
        if class_weight is None:
            factors = np.fmin(_class_caps(model, alphas, X, support) / C, 1)
        by_class, parameter = by_class * factors, {"C": C}
        caps = zip(model.classes.tolist(), C * factors, strict=True)
        found = ", ".join(f"{cap:.10g} for class {label}" for label, cap in caps)
        notes.append(
            Message(
                "A model file does not hold C, so the largest α was taken for it: "
                f"{found if (factors != 1).any() else f'{C:.10g}'}. If that is wrong, give ",
                Argument("C"),
                ".",
            )
        )
    for part in model.parts(X, row_classes, support, weights * by_class[row_classes], **parameter):
        yield part._replace(notes=tuple(notes))


def _single_parts(
    file: LibsvmModel, X: Matrix, y: ArrayLike | None, weights: Floats, given: dict[str, Any]
) -> Iterator[Part]:
    model, kind, t = file.pairs, file.kind, read_targets(file.kind, y, X.shape[0])
    X, support, notes = _find_support(file, X, np.zeros(len(t), np.intp), weights)
    alpha = np.bincount(support, model.coefficients[0], len(t)).astype(float)
    if not isinstance(model.kernel, Precomputed):
        alpha = among_equal_rows(alpha, X, t, weights)

    cap = (
        1.0
        if kind == ONE_CLASS
        else as_positive(given.get("C", _largest_alpha(alpha, weights)), "C")
    )
    found = {"C": cap, "nu": _implied_nu(alpha, weights, cap)}
    if kind == EPSILON_SVR and "epsilon" not in given:
        found["epsilon"] = _implied_epsilon(
            alpha, cap * weights, np.abs(file.decision_function(X) - t)
        )
    found = {name: found[name] for name in PARAMETERS[kind] if name not in given}
    arguments = {**found, **given, "kernel": model.kernel, "sample_weight": weights}
    part = single_part(kind, X, t, alpha, -model.rho[0], **arguments)
    yield part._replace(notes=(*notes, *_inferred_note(found)))


def _find_support(
    file: LibsvmModel, X: Matrix, row_classes: Indices, weights: Floats
) -> tuple[Matrix, Indices, list[str]]:
    """X as the problem takes it, the row of each support vector, and any notes."""
    model = file.pairs
    if isinstance(model.kernel, Precomputed):
        return *_numbered_rows(model, file.row_numbers(), X, row_classes), []
    counted = np.where(weights > 0, row_classes, -1)
    found, errors = {}, []
    for first in file.first_indices(X.shape[1]):
        try:
            vectors = file.vectors_for(X.shape[1], first, "X")
            found[first] = vectors, find_rows(vectors, model.vector_classes, X, counted)
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[-1]
    if len(found) > 1 and file.vectors.size:
        raise InputError(
            Message(
                "The model's support vectors are rows of ",
                Argument("X"),
                " whether its indices count from 0 or from 1, so it is not clear which is meant. "
                "Give audit the model from load_libsvm(path, zero_based=True), or the same with "
                "zero_based=False.",
            )
        )
    vectors, support = found[max(found)]
    return X, support, _rounding_note(model, vectors, X[support])


def _largest_alpha(alpha: Floats, weights: Floats) -> float:
    """The largest |αᵢ|/sᵢ, which is C if any α is at its cap."""
    return largest(alpha[weights > 0] / weights[weights > 0]) or 1.0


def _implied_nu(alpha: Floats, weights: Floats, cap: float) -> float:
    """Σ|α| over the sum of its caps, which is ν."""
    return min(float(np.abs(alpha).sum() / (cap * weights.sum())), 1.0) or 1.0


def _implied_epsilon(alpha: Floats, caps: Floats, errors: Floats) -> float:
    """The error of the free support vectors, or else the largest of the rows inside the tube."""
    is_free = (alpha != 0) & (np.abs(alpha) < caps)
    inside = largest(errors[(alpha == 0) & (caps > 0)])
    return float(np.median(errors[is_free])) if is_free.any() else inside


def _inferred_note(parameters: dict[str, float]) -> list[str]:
    """That these parameters were read off the coefficients, if any were."""
    if not parameters:
        return []
    found = " and ".join(f"{name} = {value:.10g}" for name, value in parameters.items())
    first, *others = map(Argument, parameters)
    note = Message(
        f"A model file does not hold its parameters. Its coefficients suggest {found}, so those "
        "values are used to judge it. If that is wrong, give ",
        first,
        *(Message(" and ", other) for other in others),
        ".",
    )
    return [note]


def _numbered_rows(
    model: PairwiseModel, support: Indices, X: Matrix, row_classes: Indices
) -> tuple[Matrix, Indices]:
    """A data file for a precomputed kernel has serial numbers before the kernel values."""
    rows = X.shape[0]
    if X.shape[1] != rows and (serials := serial_numbers(X)) is not None:
        X, support = X[:, serials], _rows_numbered(support + 1, serials)
    Precomputed().fitted(X)
    within = ((support >= 0) & (support < rows)).all()
    if not (within and np.array_equal(row_classes[support], model.vector_classes)):
        raise InputError("The model's row numbers do not fit y. Give the data it was fitted on.")
    return X, support


def _rows_numbered(wanted: Indices, serials: Indices) -> Indices:
    """A distinct row with each of the wanted serial numbers, or −1."""
    free = defaultdict(list)
    for row, serial in enumerate(serials.tolist()):
        free[serial].append(row)
    return np.array([free[each].pop() if free[each] else -1 for each in wanted.tolist()], np.intp)


def _rounding_note(model: PairwiseModel, vectors: Matrix, rows: Matrix) -> list[str]:
    """How much it matters that the file's vectors differ from the rows in their last digits."""
    if equal_rows(vectors, rows):
        return []
    sample = rows[:: 1 + rows.shape[0] // _SAMPLED_ROWS]
    change = model.kernel.matrix(sample, vectors) - model.kernel.matrix(sample, rows)
    return [
        "The file's support vectors have 8 digits, and the verdict is on the rows that they were "
        f"rounded from. The rounding moves the file's own decision values by about "
        f"{largest(change @ model.signed_coefficients()):.0e}."
    ]


def _class_caps(model: PairwiseModel, alphas: Floats, X: Matrix, support: Indices) -> Floats:
    """Each class's largest |α| if that is a cap, and otherwise infinity.

    It is one if two rows share it, or if its row is inside the margin. `alphas` are signed, with a
    row for each support vector and a column for each pair of classes.
    """
    peaks, caps = np.abs(alphas).max(axis=1), np.full(len(model.classes), np.inf)
    for label in np.unique(model.vector_classes[peaks > 0]):
        own = np.flatnonzero(model.vector_classes == label)
        top = own[np.argmax(peaks[own])]
        pair = np.argmax(np.abs(alphas[top]))
        values = model.kernel.matrix(X[[support[top]]], model.kernel.reference_points(X, support))
        f = values[0] @ model.signed_coefficients()[:, pair] - model.rho[pair]
        if np.sum(peaks[own] == peaks[top]) > 1 or np.sign(alphas[top, pair]) * f < _INSIDE:
            caps[label] = peaks[top]
    return caps

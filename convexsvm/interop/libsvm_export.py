"""Writing a solution as a LIBSVM model file."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.arrays import Floats, Indices, Matrix, dense, largest
from convexsvm.errors import InputError
from convexsvm.interop.reading.files import write
from convexsvm.kernel_solutions import ClassifierSolution, KernelSolution, OneClassSolution
from convexsvm.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.kernels.radial import RBF
from convexsvm.kernels.supplied import Precomputed

_KERNEL_TYPES: dict[type, str] = {
    Linear: "linear",
    Polynomial: "polynomial",
    RBF: "rbf",
    Sigmoid: "sigmoid",
    Precomputed: "precomputed",
}
_FAITHFUL = 1e-6  # how closely LIBSVM's float64 sum must reproduce the decision values


def save_libsvm(solution: KernelSolution, path: str | os.PathLike[str]) -> None:
    """Write a model file that LIBSVM loads and predicts the same with.

    It is a c_svc, an epsilon_svr or a one_class, whichever predicts as this solution does. LIBSVM's
    labels are integers. Any others are written as −1 for the lesser, and 1.
    """
    if not isinstance(solution, KernelSolution):
        raise InputError(
            f"Only a solution with support vectors can be saved, not a {type(solution).__name__}."
        )
    kernel: Any = solution.kernel
    require_libsvm_kernel(kernel)
    coefficients, vectors = _expansion(solution)
    order: Indices = np.argsort(coefficients < 0, kind="stable")
    positives = int(np.sum(coefficients > 0))
    header = {
        "svm_type": "one_class" if isinstance(solution, OneClassSolution) else "epsilon_svr",
        "kernel_type": _KERNEL_TYPES[type(kernel)],
        **{name: repr(value) for name, value in dataclasses.asdict(kernel).items()},
        "nr_class": 2,
        "total_sv": len(order),
        "rho": repr(-solution.b + 0.0),
    }
    if isinstance(solution, ClassifierSolution):
        header |= {
            "svm_type": "c_svc",
            "label": "{1} {0}".format(*integer_labels(solution.classes.tolist())),
            "nr_sv": f"{positives} {len(order) - positives}",
        }
    lines = [f"{key} {value}" for key, value in header.items()] + ["SV"]
    stored = sparse.csr_array(vectors)
    for k in order:
        row = slice(stored.indptr[k], stored.indptr[k + 1])
        pairs = zip((stored.indices[row] + 1).tolist(), stored.data[row].tolist(), strict=True)
        if isinstance(kernel, Precomputed):
            pairs = zip([0], [int(solution.support[k]) + 1], strict=True)
        lines.append(" ".join([repr(float(coefficients[k])), *(f"{i}:{x!r}" for i, x in pairs)]))
    write(Path(path), "\n".join(lines) + "\n")


def require_libsvm_kernel(kernel: object) -> None:
    if type(kernel) not in _KERNEL_TYPES:
        raise InputError(
            f"LIBSVM has no kernel like {kernel!r}. Solve on its Gram matrix, with Precomputed()."
        )


def _expansion(solution: KernelSolution) -> tuple[Floats, Matrix]:
    """Coefficients and vectors whose plain float64 sum, which LIBSVM takes, gives f."""
    kernel, vectors = solution.kernel, solution.support_vectors
    tested = slice(0, 1000)
    expected = solution.decision_values[solution.support[tested]]
    unit = abs(getattr(solution, "rho", 0)) or largest(expected) or 1.0
    choices = [(solution.dual_coef, vectors)]
    if isinstance(kernel, Linear):  # w itself cancels less than its expansion does
        choices.append((np.ones(1), np.asarray(solution.w)[None, :]))
    for coefficients, points in choices:
        if isinstance(kernel, Precomputed):
            terms = dense(vectors[tested][:, solution.support])
        else:
            terms = kernel.matrix(vectors[tested], points)
        noise = 2.0**-53 * (np.abs(terms) @ np.abs(coefficients) + abs(solution.b))
        miss = np.abs(terms @ coefficients + solution.b - expected) + noise
        if largest(miss / np.maximum(np.abs(expected), unit)) <= _FAITHFUL:
            return coefficients, points
    raise InputError(
        f"LIBSVM would get this solution's decision values wrong by {largest(miss):.0e}: it sums "
        "in float64, where the terms cancel. Standardise the features or lower C, and solve again."
    )


def integer_labels(classes: list[Any]) -> list[int]:
    whole = all(isinstance(c, int | float) and abs(c) < 2**31 and c == int(c) for c in classes)
    return [int(label) for label in classes] if whole else [-1, 1]

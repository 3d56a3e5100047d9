"""Writing a solution as a LIBSVM model file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from convexsvm.advice import Message, Phrase
from convexsvm.errors import InputError
from convexsvm.features.kernels.dot_product import Linear, Polynomial, Sigmoid
from convexsvm.features.kernels.radial import RBF
from convexsvm.features.kernels.scale import scaling_advice
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.interop.writing import write
from convexsvm.model.solutions.kernel import (
    ON_BOUNDARY,
    ClassifierSolution,
    KernelSolution,
    OneClassSolution,
)
from convexsvm.numerics.arrays import Floats, Indices, Matrix, dense, largest
from convexsvm.numerics.validation import as_flag

_KERNEL_TYPES: dict[type, str] = {
    Linear: "linear",
    Polynomial: "polynomial",
    RBF: "rbf",
    Sigmoid: "sigmoid",
    Precomputed: "precomputed",
}
_DECISION_TOL = 1e-6  # how closely LIBSVM's float64 sum must reproduce the decision values
_SAFETY = 8  # since LIBSVM sums in another order, and rounds otherwise


def save_libsvm(
    solution: KernelSolution, path: str | os.PathLike[str], *, zero_based: bool = False
) -> None:
    """Write a model file with which LIBSVM makes the same predictions as this solution.

    It is a c_svc, an epsilon_svr or a one_class, whichever predicts as this solution does. LIBSVM's
    labels are integers. Any others are written as −1 for the lesser, and 1.

    Parameters
    ----------
    solution : a solution with support vectors
        Its kernel must be `Linear`, `Polynomial`, `RBF`, `Sigmoid` or `Precomputed`.
    path : str or path
        The file to write. An existing file is replaced only once the new one is complete.
    zero_based : bool
        Whether the first column of X gets the index 0, to suit a data file that counts from 0.
        By default it gets the index 1.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> solution = cs.SoftMargin([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).solve()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model")
    ...     cs.save_libsvm(solution, path)
    ...     path.read_text().splitlines()[:2]
    ['svm_type c_svc', 'kernel_type linear']
    """
    _require_support_vectors(solution)
    first = 0 if as_flag(zero_based, "zero_based") else 1
    if first == 0 and isinstance(solution.kernel, Precomputed):
        raise InputError(
            "zero_based applies only to features. With a precomputed kernel, the serial numbers "
            "of rows always count from 1."
        )
    indices = first + np.arange(solution.support_vectors.shape[1])
    write({Path(path): model_file(solution, indices)})


def model_file(solution: KernelSolution, indices: Indices) -> bytes:
    """The header, the line SV, and the vectors. `indices` has the index for each column of X."""
    require_libsvm_kernel(solution.kernel)
    coefficients, vectors, error = _expansion(solution)
    lines = [f"{key} {value}" for key, value in _header(solution, coefficients, error).items()]
    lines.append("SV")

    if isinstance(solution.kernel, Precomputed):
        used = indices[solution.support]
        rows = [{0: serial} for serial in used.tolist()]
    else:
        stored = sparse.csr_array(vectors)
        used, values = indices[stored.indices], stored.data.tolist()
        spans = map(slice, stored.indptr[:-1], stored.indptr[1:])
        rows = [dict(zip(used[span].tolist(), values[span], strict=True)) for span in spans]
    order = np.argsort(coefficients < 0, kind="stable")  # the class that is listed first leads
    # An index 0 shows a reader that the file counts from 0, and the last index that it does not.
    marker = 0 if indices[0] == 0 else int(indices.max())
    if rows and marker not in used:
        rows[order[0]][marker] = 0
    for k in order:
        pairs = (f"{index}:{value!r}" for index, value in sorted(rows[k].items()))
        lines.append(" ".join([repr(float(coefficients[k])), *pairs]))
    return "".join(f"{line}\n" for line in lines).encode("ascii")


def _header(solution: KernelSolution, coefficients: Floats, error: float) -> dict[str, object]:
    """`error` is how far LIBSVM's decision values may be from the solution's."""
    rho = -solution.b
    if isinstance(solution, OneClassSolution):
        # To LIBSVM a point at f = 0 is an outlier, so the boundary moves out past the rounding.
        rho -= max(ON_BOUNDARY * abs(rho), _SAFETY * error)
    header: dict[str, object] = {
        "svm_type": "one_class" if isinstance(solution, OneClassSolution) else "epsilon_svr",
        "kernel_type": _KERNEL_TYPES[type(solution.kernel)],
        **{name: repr(value) for name, value in vars(solution.kernel).items()},
        "nr_class": 2,
        "total_sv": len(coefficients),
        "rho": repr(float(rho) + 0.0),
    }
    if isinstance(solution, ClassifierSolution):
        lesser, greater = integer_labels(solution.classes.tolist())
        positives = int(np.sum(coefficients > 0))
        header["svm_type"] = "c_svc"
        header["label"] = f"{greater} {lesser}"
        header["nr_sv"] = f"{positives} {len(coefficients) - positives}"
    return header


def _require_support_vectors(solution: object) -> None:
    if not isinstance(solution, KernelSolution):
        raise InputError(
            "Only the solution of a two-class SVM, a kernel regression or OneClass can be saved "
            f"for LIBSVM, not a {type(solution).__name__}."
        )


def require_libsvm_kernel(kernel: object) -> None:
    if type(kernel) not in _KERNEL_TYPES:
        raise InputError(
            Message(
                f"LIBSVM has no kernel like {kernel!r}. ",
                Phrase(
                    "Solve on its Gram matrix, with Precomputed().",
                    "Leave out --output, or change --kernel.",
                ),
            )
        )


def _expansion(solution: KernelSolution) -> tuple[Floats, Matrix, float]:
    """Coefficients and vectors whose plain float64 sum, which LIBSVM takes, gives f; its error."""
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
        if largest(miss / np.maximum(np.abs(expected), unit)) <= _DECISION_TOL:
            return coefficients, points, largest(miss)
    raise InputError(
        Message(
            f"LIBSVM would get this solution's decision values wrong by {largest(miss):.0e}: it "
            "adds up in float64, where large terms cancel and digits are lost. Lower C, or the "
            "degree of a polynomial kernel, and solve again.",
            scaling_advice(vectors, kernel),
        )
    )


def integer_labels(classes: list[Any]) -> list[int]:
    """The two labels in a model file: these if they are C integers, or else −1 and 1."""
    whole = all(isinstance(c, int | float) and abs(c) < 2**31 and c == int(c) for c in classes)
    return [int(label) for label in classes] if whole else [-1, 1]

"""LIBSVM's models with one function: the two regressors and the one-class SVM."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.features.tiles.duplicates import first_equal_rows
from convexsvm.formulations.epsilon_svr import EpsilonSVR
from convexsvm.formulations.nu_svr import NuSVR
from convexsvm.formulations.one_class import OneClass
from convexsvm.interop.pairwise import Part
from convexsvm.numerics.arrays import Floats, Indices, Matrix
from convexsvm.numerics.validation import as_vector

EPSILON_SVR, NU_SVR, ONE_CLASS = SINGLE_KINDS = "epsilon_svr", "nu_svr", "one_class"


def read_targets(kind: str, y: ArrayLike | None, rows: int) -> Floats:
    """Zeros for the one-class SVM, which ignores y."""
    if kind != ONE_CLASS and y is None:
        raise InputError("y is missing. Give the targets that the model was fitted to.")
    return np.zeros(rows) if kind == ONE_CLASS else as_vector(y, "y", rows)


def single_part(kind: str, X: Matrix, t: Floats, alpha: Floats, b: float, **arguments: Any) -> Part:
    """`alpha` has LIBSVM's coefficient for each row, and `arguments` are the problem's."""
    if kind != ONE_CLASS:
        problem = (EpsilonSVR if kind == EPSILON_SVR else NuSVR)(X, t, **arguments)
        return Part(None, problem, {"alpha": alpha, "b": b})
    one_class = OneClass(X, **arguments)
    total = one_class.nu * one_class.weights.sum()  # which LIBSVM's α sum to
    return Part(None, one_class, {"alpha": alpha / total, "b": b / total})


def among_equal_rows(alpha: Floats, X: Matrix, t: Floats, weights: Floats) -> Floats:
    """Reorder α within each set of equal rows, so that it rises with the target.

    A support vector does not say which of those rows it is.
    """
    counted = np.flatnonzero(weights)
    places: Indices = first_equal_rows(X)[counted]
    result = np.zeros(len(alpha))
    by_target = np.lexsort((weights[counted], t[counted], places))
    result[counted[by_target]] = alpha[counted][np.lexsort((alpha[counted], places))]
    return result

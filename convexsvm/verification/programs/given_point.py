"""The values that someone gave a program's variables, and the constraint that they break most."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.certificate.programs.proof import Prover
from convexsvm.duality.graph.constraints import ReadProblem, source_of
from convexsvm.errors import InputError
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Mask, Numbers, largest
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.verification.programs.structure import Structure

_LAST_DIGITS = 4 * ROUNDOFF  # by which the floats nearest to a feasible point may break a row


def as_value(variable: cp.Variable, value: Any) -> Numbers:
    """An array of the variable's shape, of floats or of fractions."""
    array = np.asarray(value.toarray() if sparse.issparse(value) else value)
    if array.shape != variable.shape and not array.size == variable.size == 1:
        raise InputError(
            f"The value of {variable.name()} has the shape {array.shape}, and the variable has "
            f"{variable.shape}."
        )
    if array.dtype.kind not in "biufO" or not np.isfinite(floats(array)).all():
        raise InputError(f"The value of {variable.name()} must be real and finite.")
    numbers = fractions(array) if array.dtype == object else array.astype(float)
    return numbers.reshape(variable.shape)


def unknowns(read: ReadProblem, values: Mapping[int, Numbers]) -> tuple[Numbers, Mask]:
    """The vector x, and which of its entries are given. A symmetric matrix gives its lower half."""
    has_fractions = any(each.dtype == object for each in values.values())
    x = np.zeros(read.program.size + 1, object if has_fractions else float)
    is_given = np.zeros(len(x), bool)
    for key, array in values.items():
        places = read.program.places[key].ravel()
        x[places], is_given[places] = array.ravel(), True
    return x[:-1], is_given[:-1]


def worst_violation(
    read: ReadProblem,
    prover: Prover,
    structure: Structure,
    x: Floats,
    values: Mapping[int, Numbers],
) -> tuple[float, Any, float]:
    """Its size, from 0 to 1 relative to the terms of its row, and what the row comes from.

    The third number is the worst violation if each row counts as having terms of at least 1.
    """
    beyond_noise = 0.0
    found: list[tuple[float, Any]] = []
    h, g = prover.equalities.at(x), prover.floats.enclose(read.program.inequalities, exactly(x))
    for rows, misses, sizes in (
        (read.equalities, np.abs(h.value) - h.error, structure.equality_terms()),
        (read.inequalities, g.value - g.error, structure.inequality_terms()),
    ):
        shares = np.where(misses > 0, misses / np.maximum(sizes, misses), 0)
        beyond_noise = max(beyond_noise, largest(np.minimum(shares, np.where(shares, misses, 0))))
        if shares.size:
            found.append((float(shares.max()), source_of(rows, int(shares.argmax()))))
    as_read = read.program.values(x)
    for variable in read.variables:  # symmetry, and entries that must be 0
        if variable.id in values and (size := largest(given := floats(values[variable.id]))):
            miss = largest(given - as_read[variable.id])
            found.append((min(miss / size, 1.0), variable))
            beyond_noise = max(beyond_noise, miss / max(size, 1.0))
    found = [each for each in found if each[0] > _LAST_DIGITS]
    size, source = max(found, key=lambda each: each[0], default=(0.0, None))
    return size, source, beyond_noise

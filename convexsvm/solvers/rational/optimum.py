"""A solve in floats guesses the active constraints, and exact pivots mend the guess."""

import math
from functools import partial

import numpy as np

from convexsvm.certificate.exact_kkt import require_kkt, require_semidefinite
from convexsvm.duality.quadratic import KKTPoint, QuadraticProgram
from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.elimination import SparseVector, transposed
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time, out_of_time
from convexsvm.solvers.rational.guess import FloatOptimum, Guess, float_optimum
from convexsvm.solvers.rational.lemke import basis_from, solve_complementarity

# The entries of a program whose longest call to FLINT ends within a moment, and within seconds.
_QUICK_ENTRIES, _FEW_ENTRIES = 5_000, 50_000


class NoExactOptimumError(NotCertifiedError):
    """The program is proved to be infeasible or unbounded."""


def proved_optimum(program: QuadraticProgram, deadline: Deadline) -> KKTPoint:
    """A point at which the KKT conditions have been checked."""
    most = _FEW_ENTRIES if deadline.seconds == math.inf else _QUICK_ENTRIES
    task = partial(_proved_optimum, program, deadline)
    return call_in_time(task, deadline, is_quick=program.entries <= most)


def _proved_optimum(program: QuadraticProgram, deadline: Deadline) -> KKTPoint:
    require_semidefinite(program.P)
    start = float_optimum(program, deadline)
    if start is None:  # pivots from nothing are slow, so first see whether there is any need
        _require_optimum(program, deadline)
    if (point := _pivoted(program, start, deadline)) is None:
        _require_optimum(program, deadline)
        raise NotCertifiedError("The exact solve found no optimum, though there is one.")
    return point


def _require_optimum(program: QuadraticProgram, deadline: Deadline) -> None:
    """Each finding is the proved optimum of a linear program that always has one."""
    for linear, finding in (
        (program.least_violation, "infeasible: no point satisfies its constraints exactly"),
        (program.steepest_ray, "unbounded: its objective has no limit"),
    ):
        test = linear()
        point = _pivoted(test, float_optimum(test, deadline), deadline)
        if point is not None and test.objective(point.x) != 0:
            raise NoExactOptimumError(f"The program is {finding}.")


def _pivoted(
    program: QuadraticProgram, start: FloatOptimum | None, deadline: Deadline
) -> KKTPoint | None:
    """The KKT conditions have the unknowns (x, z), and the residuals (Px + q + Aᵀz, b − Ax)."""
    if deadline.passed:
        raise out_of_time(deadline)
    size = len(program.q)
    M: list[SparseVector] = [
        bends | {size + row: -entry for row, entry in column.items()}
        for bends, column in zip(program.P, transposed(program.A, size), strict=True)
    ]
    M += program.A
    c, free = np.append(program.q, program.b), size + program.equalities
    guess = Guess(list(range(free)), []) if start is None else start.guess()
    basis = basis_from(M, *guess)
    is_singular = len(basis) < len(guess.nonzero) and free < len(c)
    if (
        is_singular
        and start is not None
        and (vertex := start.vertex(len(basis), deadline)) is not None
    ):
        basis = basis_from(M, *vertex)
    if (u := solve_complementarity(M, c, free, basis, deadline)) is None:
        return None
    point = KKTPoint(u[:size], u[size:])
    require_kkt(program, point)
    return point

"""The range of a linear function over all the optima of a quadratic program, from one of them.

All optima have the same Px. So the optimal x are the feasible ones that have it, and that bind
wherever z > 0. Likewise the optimal z are those with the same Aᵀz, and 0 wherever x leaves slack.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from convexsvm.duality.quadratic import KKTPoint, QuadraticProgram, linear_program, times
from convexsvm.numerics.arrays import Numbers
from convexsvm.numerics.elimination import Elimination, SparseVector, negated, transposed
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.rational.optimum import NoExactOptimumError, proved_optimum

Ends = list[KKTPoint | None]  # optima at which it is least and greatest, or None for no limit


def ends_in_x(
    program: QuadraticProgram, point: KKTPoint, function: SparseVector, deadline: Deadline
) -> Ends:
    binds = (np.arange(len(point.z)) < program.equalities) | (point.z != 0)
    held = [*filter(None, program.P), *compress(program.A, binds)]
    others = list(compress(program.A, ~binds))
    ends = _ends(point.x, function, held, others, program.b[~binds], deadline)
    return [None if x is None else KKTPoint(x, point.z) for x in ends]


def ends_in_z(
    program: QuadraticProgram, point: KKTPoint, function: SparseVector, deadline: Deadline
) -> Ends:
    one, slacks = RATIONALS.number(1), program.slacks(point.x)
    held = transposed(program.A, len(point.x))
    held += [{row: one} for row, slack in enumerate(slacks) if slack]
    signs = [{row: -one} for row in range(program.equalities, len(slacks)) if not slacks[row]]
    ends = _ends(point.z, function, held, signs, RATIONALS.array(np.zeros(len(signs))), deadline)
    return [None if z is None else KKTPoint(point.x, z) for z in ends]


def _ends(
    start: Numbers,
    function: SparseVector,
    held: Sequence[SparseVector],
    rows: Sequence[SparseVector],
    bounds: Numbers,
    deadline: Deadline,
) -> list[Numbers | None]:
    """Over the v with rows @ v ≤ bounds, and with held @ v as it is at the start."""
    held = [held[k] for k in Elimination(held).independent_columns()]
    if len(Elimination([*held, function]).independent_columns()) == len(held):
        return [start, start]  # the function is a combination of what is held
    b = np.append(times(held, start), bounds)
    ends: list[Numbers | None] = []
    for q in (function, negated(function)):
        program = linear_program(q, len(start), [*held, *rows], b, len(held))
        try:
            ends.append(proved_optimum(program, deadline).x)
        except NoExactOptimumError:
            ends.append(None)
    return ends

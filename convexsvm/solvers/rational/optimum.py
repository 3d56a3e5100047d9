"""A solve in floats guesses the active constraints, and exact pivots mend the guess."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from convexsvm.certificate.exact_kkt import require_kkt, require_semidefinite
from convexsvm.duality.conic import ConicModel
from convexsvm.duality.quadratic import KKTPoint, QuadraticProgram
from convexsvm.errors import NotCertifiedError
from convexsvm.numerics.arrays import largest
from convexsvm.numerics.elimination import transposed
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import call_in_time, out_of_time
from convexsvm.solvers.options import Options
from convexsvm.solvers.plan import plan
from convexsvm.solvers.rational.lemke import solve_complementarity
from convexsvm.solvers.run import run_plan

# The entries of a program whose longest call to FLINT ends within a moment, and within seconds.
_QUICK_ENTRIES, _FEW_ENTRIES = 5_000, 50_000


def proved_optimum(program: QuadraticProgram, deadline: Deadline) -> KKTPoint | None:
    """None if the program is infeasible or unbounded."""
    most = _FEW_ENTRIES if deadline.seconds == math.inf else _QUICK_ENTRIES
    task = partial(_proved_optimum, program, deadline)
    return call_in_time(task, deadline, is_quick=program.entries <= most)


def no_optimum(program: QuadraticProgram, deadline: Deadline) -> NotCertifiedError:
    """The error for a program that has none."""
    aimless = replace(program, P=[{}] * len(program.q), q=0 * program.q)
    if proved_optimum(aimless, deadline) is None:
        finding = "infeasible: no point satisfies its constraints exactly"
    else:
        finding = "unbounded: its objective has no limit"
    return NotCertifiedError(f"The program is {finding}.")


def _proved_optimum(program: QuadraticProgram, deadline: Deadline) -> KKTPoint | None:
    """The KKT conditions have the unknowns (x, z), and the residuals (Px + q + Aᵀz, b − Ax)."""
    require_semidefinite(program.P)
    size = len(program.q)
    M = [
        bends | {size + row: -entry for row, entry in column.items()}
        for bends, column in zip(program.P, transposed(program.A, size), strict=True)
    ]
    c, free = np.append(program.q, program.b), size + program.equalities
    guess = [*range(free), *(size + row for row in _active_rows(program, deadline))]
    if deadline.passed:
        raise out_of_time(deadline)
    u = solve_complementarity([*M, *program.A], c, np.arange(len(c)) < free, guess, deadline)
    if u is None:
        return None
    point = KKTPoint(u[:size], u[size:])
    require_kkt(program, point)
    return point


@np.errstate(all="ignore")
def _active_rows(program: QuadraticProgram, deadline: Deadline) -> list[int]:
    """The inequalities that seem to bind, by falling multiplier. None do if floats fail."""
    conic = program.in_floats()
    size = max(map(largest, (conic.P.data, conic.q, conic.A.data, conic.b)))
    if not (conic.inequalities and conic.q.size and size < LARGEST_VALUE):
        return []
    model = ConicModel(conic, "program", maximising=False)
    if (best := run_plan(plan(model, Options(deadline=deadline))).best) is None:
        return []
    _, s, z = best.answer.point
    order = np.argsort(-z, kind="stable").tolist()
    return [row for row in order if row >= conic.equalities and z[row] > s[row]]

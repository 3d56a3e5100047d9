"""A bound on the optimum of any convex program, from a feasible point near a given one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.graph.constraints import read_problem
from convexsvm.numerics.arrays import Numbers, largest
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.programs.given_point import as_value, unknowns, worst_violation
from convexsvm.verification.programs.search import Search
from convexsvm.verification.programs.solves import completed

_NO_LIMIT = Deadline()


@dataclass(frozen=True, eq=False)
class FeasibleBound:
    """What a point proves about a program's optimum.

    Attributes
    ----------
    bound : float
        At least the optimum of a minimisation, or at most that of a maximisation. It is infinite
        if no feasible point was proved, and then `reason` says why.
    value, error : float
        The objective at the given values, and a bound on its rounding. An argument outside an
        atom's domain is taken at the edge of it. An atom that is read in its cone form has the
        value that a solve gives it, which is good to some ten digits only.
    values, radii : dict
        By each variable's id, the repaired point. A feasible one is within the radii of it, which
        are 0 unless there are equalities. With no bound, the given point.
    moved : float
        The largest change of an entry, relative to the size of its variable.
    violation : float
        The most by which the given values break a constraint, beyond rounding, relative to the
        terms of its row.
    violated : cvxpy.Constraint, cvxpy.Variable, cvxpy.Expression or None
        That constraint, the variable whose attribute it is, or the atom whose domain it is.
    beyond_noise : float
        As `violation`, but with the terms of each row taken to be at least 1.
    """

    bound: float
    value: float
    error: float
    values: dict[int, Numbers]
    radii: dict[int, Numbers]
    moved: float
    violation: float
    violated: Any
    beyond_noise: float
    reason: str


@np.errstate(all="ignore")
def feasible_bound(
    problem: cp.Problem,
    values: Mapping[int, ArrayLike | None],
    *,
    tol: float,
    exact: bool = False,
    deadline: Deadline = _NO_LIMIT,
) -> FeasibleBound:
    """Find a feasible point near these values, prove it, and bound the objective there.

    Parameters
    ----------
    problem : cvxpy.Problem
        A continuous, real DCP problem. It is not changed.
    values : mapping
        By each variable's id, an array of its shape. Those that are left out come from a solve.
    tol : float
        The relative gap that is hoped for. The search ends once it has lost under a quarter of it.
    exact : bool, default=False
        Check a piecewise linear-quadratic program in fractions. The values may then be fractions,
        and those of the result are.
    deadline : Deadline, optional
        Once it has passed, no further repair is tried.
    """
    read, variables = read_problem(problem), problem.variables()
    if exact:
        read.require_exact()
    program, sign = read.program, -1 if isinstance(problem.objective, cp.Maximize) else 1
    known = [each for each in variables if values.get(each.id) is not None]
    arrays = {each.id: as_value(each, values[each.id]) for each in known}
    given, is_given = unknowns(read, arrays)
    is_complete = bool(is_given.all())
    if (
        not is_complete
        and (found := completed(read, floats(given), is_given, deadline)) is not None
    ):
        given, is_complete = np.where(is_given, given, found), True
    x = floats(given)

    search = Search(read, given, deadline, exact=exact)
    (value,), (error,) = search.prover.floats.enclose(program.objective, exactly(x))
    if not (is_complete and np.isfinite(error)):
        value, error = np.inf, 0.0
    best = search.best(value + max(tol / 4 * abs(value), 8 * error) if value < np.inf else -np.inf)

    box = exactly(fractions(given) if exact else x) if best is None else best.box
    centres, radii = (program.values(each) for each in box)
    return FeasibleBound(
        sign * (np.inf if best is None else best.bound),
        sign * float(value),
        float(error),
        {each.id: centres[each.id] for each in variables},
        {each.id: radii[each.id] for each in variables},
        largest(((floats(box.value) - x) / search.structure.scales)[is_given]),
        *worst_violation(read, search.prover, search.structure, x, arrays),
        search.obstacle if best is None else "",
    )


@np.errstate(all="ignore")
def has_slater_point(problem: cp.Problem, deadline: Deadline = _NO_LIMIT) -> bool:
    """Whether a point is proved to satisfy the affine constraints, and strictly all the others.

    The others are the nonlinear constraints, the cones and the domains of the atoms. False means
    only that no such point was found.
    """
    read = read_problem(problem).without_objective()
    search = Search(read, np.zeros(read.program.size), deadline, strictly=True)
    return search.best(np.inf) is not None

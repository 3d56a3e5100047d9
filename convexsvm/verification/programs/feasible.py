"""A bound on the optimum of any convex program, from a feasible point near a given one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from convexsvm.certificate.programs.proof import Feasible, Prover
from convexsvm.duality.graph import atoms
from convexsvm.duality.graph.constraints import ReadProblem, read_problem, source_of
from convexsvm.duality.graph.nodes import Data, ordered, stacked
from convexsvm.errors import InputError
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Mask, Numbers, largest
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.limits import PRECISE_ENTRIES
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers.budget import Deadline
from convexsvm.verification.programs import solves
from convexsvm.verification.programs.repair import Repair

_NO_LIMIT = Deadline()
_MARGIN = 1e-5  # by which a solve keeps inside each inequality, relative to its terms
_NO_ROOM = 1e-3  # the share of that margin under which a row is taken to have none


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
        atom's domain is taken at the edge of it.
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
    """

    bound: float
    value: float
    error: float
    values: dict[int, Numbers]
    radii: dict[int, Numbers]
    moved: float
    violation: float
    violated: Any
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
    read = read_problem(problem)
    if exact:
        require_exact(read)
    program, sign = read.program, -1 if isinstance(problem.objective, cp.Maximize) else 1
    arrays = {each.id: _array(each, values.get(each.id)) for each in problem.variables()}
    given, is_given = _unknowns(read, arrays)
    x = floats(given)
    if not is_given.all():
        found = solves.completed(read, x, is_given, deadline)
        x = x if found is None else found
        given = np.where(is_given, given, x)

    repair = Repair(Prover(program), x, deadline, exact=exact)
    (value,), (error,) = repair.prover.floats.enclose(program.objective, exactly(x))
    if not np.isfinite(error):
        value, error = np.inf, 0.0
    good_enough = value + max(tol / 4 * abs(value), 8 * error)
    best = repair.unchanged(given) if exact else None
    attempts = _attempts(read, repair, x, deadline, exact=exact)
    while best is None or best.bound > good_enough:
        if (attempt := next(attempts, _OVER)) is _OVER:
            break
        if attempt is not None and (best is None or attempt.bound < best.bound):
            best = attempt

    box = exactly(x) if best is None else best.box
    centres, radii = (program.values(each) for each in box)
    return FeasibleBound(
        sign * (np.inf if best is None else best.bound),
        sign * float(value),
        float(error),
        {key: centres[key] for key in arrays},
        {key: radii[key] for key in arrays},
        largest(((floats(box.value) - x) / repair.structure.scales)[is_given]),
        *_worst_violation(read, repair, x, arrays),
        _reason(repair, deadline) if best is None else "",
    )


@np.errstate(all="ignore")
def has_slater_point(problem: cp.Problem, deadline: Deadline = _NO_LIMIT) -> bool:
    """Whether a point is proved to satisfy the affine constraints, and strictly all the others.

    The others are the nonlinear constraints, the cones and the domains of the atoms. False means
    only that no such point was found.
    """
    read = read_problem(problem)
    read = read.without_objective()
    x = np.zeros(read.program.size)
    repair = Repair(Prover(read.program, strictly=True), x, deadline, exact=False)
    return any(_attempts(read, repair, x, deadline, exact=False))


def require_exact(read: ReadProblem) -> None:
    """Raise unless the program is piecewise linear-quadratic, and small enough for fractions."""
    others = [
        f"the atom {atoms.name(each)}"
        for each in read.atoms
        if not atoms.is_piecewise_quadratic(each)
    ]
    others += [f"the cone {each}" for each in read.cones]
    if others:
        raise InputError(
            "Exact arithmetic needs a piecewise linear-quadratic program, and this one has "
            f"{others[0]}."
        )
    program = read.program
    nodes = ordered(stacked([program.objective, program.equalities, program.inequalities]))
    count = program.size + sum(each.size for each in nodes if isinstance(each, Data))
    if count > PRECISE_ENTRIES:
        raise InputError(
            f"The program has {count:,} numbers and unknowns, and the limit for exact arithmetic "
            f"is {PRECISE_ENTRIES:,}."
        )


_OVER: Any = object()


def _attempts(
    read: ReadProblem, repair: Repair, x: Floats, deadline: Deadline, *, exact: bool
) -> Iterator[Feasible | None]:
    """The cheap repairs, and then those that take a solve."""
    has_bound = False
    for found in repair.without_solving():
        has_bound |= found is not None
        yield found
    structure = repair.structure
    sizes = structure.inequality_sizes
    moves = (structure.low < structure.high)[structure.inequalities.matrix.columns]
    can_change = structure.is_nonlinear | (
        structure.inequalities.matrix.row_sums(moves.astype(float)) > 0
    )
    sizes = np.where(can_change, np.where(sizes > 0, sizes, 1), 0)
    if (inner := solves.inner_point(read, _MARGIN * sizes, deadline)) is not None:
        yield (found := repair.towards(inner))
        has_bound |= found is not None
    if has_bound:
        return

    # Some rows have less room than that, or none, as when two inequalities make an equality.
    wanted = 10 * _MARGIN * np.where(can_change, np.maximum(sizes, 1), 0)
    shares = solves.possible_margins(read, wanted, deadline) if wanted.size else None
    if shares is not None:
        has_room = shares > _NO_ROOM
        forced = can_change & ~has_room & ~structure.is_nonlinear
        strictly = bool(repair.prover.is_strict.any())
        repair = Repair(
            Prover(read.program, strictly=strictly, forced=forced), x, deadline, exact=exact
        )
        if forced.any():
            yield from repair.without_solving()
        margins = np.where(has_room, wanted * shares / 2, 0)
        for minimises in (True, False):
            inner = solves.inner_point(read, margins, deadline, minimises=minimises)
            if inner is not None and (found := repair.towards(inner)) is not None:
                yield found
                return
    yield repair.rounded()


def _array(variable: cp.Variable, value: Any) -> Numbers | None:
    if value is None:
        return None
    array = np.asarray(value.toarray() if sparse.issparse(value) else value)
    if array.shape != variable.shape and (array.size != variable.size or variable.size > 1):
        raise InputError(
            f"The value of {variable.name()} has the shape {array.shape}, and the variable has "
            f"{variable.shape}."
        )
    if array.dtype.kind not in "biufO" or not np.isfinite(floats(array)).all():
        raise InputError(f"The value of {variable.name()} must be real and finite.")
    return (fractions(array) if array.dtype == object else array.astype(float)).reshape(
        variable.shape
    )


def _unknowns(read: ReadProblem, arrays: Mapping[int, Numbers | None]) -> tuple[Numbers, Mask]:
    """The vector x, and which of its entries are given. A symmetric matrix gives its lower half."""
    given = {key: each for key, each in arrays.items() if each is not None}
    has_fractions = any(each.dtype == object for each in given.values())
    x = np.zeros(read.program.size + 1, object if has_fractions else float)
    is_given = np.zeros(len(x), bool)
    for key, array in given.items():
        x[read.program.places[key]], is_given[read.program.places[key]] = array[()], True
    return x[:-1], is_given[:-1]


def _worst_violation(
    read: ReadProblem, repair: Repair, x: Floats, arrays: Mapping[int, Numbers | None]
) -> tuple[float, Any]:
    prover, structure = repair.prover, repair.structure
    found: list[tuple[float, Any]] = [(0.0, None)]
    h, g = prover.equalities.at(x), prover.floats.enclose(read.program.inequalities, exactly(x))
    for rows, misses, sizes in (
        (read.equalities, np.abs(h.value) - h.error, structure.sizes(prover.equalities, x)),
        (read.inequalities, g.value - g.error, structure.inequality_sizes),
    ):
        shares = np.where(misses > 0, misses / np.maximum(sizes, misses), 0)
        shares[np.isnan(misses)] = 1
        if largest(shares) > 4 * ROUNDOFF:
            found.append((largest(shares), source_of(rows, int(shares.argmax()))))
    read_values = read.program.values(x)
    for variable in read.variables:  # symmetry, and entries that must be 0
        if (array := arrays.get(variable.id)) is not None:
            share = largest(floats(array) - read_values[variable.id]) / (
                largest(floats(array)) or 1
            )
            if share > 4 * ROUNDOFF:
                found.append((share, variable))
    return max(found, key=lambda each: each[0])


def _reason(repair: Repair, deadline: Deadline) -> str:
    if deadline.passed:
        return "The time ran out before a feasible point was found."
    if not repair.has_box:
        return (
            "No exact solution of the equalities could be proved within the bounds. They may "
            "contradict each other, if only by rounding."
        )
    return (
        "No point could be proved to satisfy the constraints with a finite objective. There may be "
        "none, or none that satisfies the nonlinear constraints strictly."
    )

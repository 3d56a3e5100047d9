"""Reading a piecewise linear-quadratic CVXPY problem as a `QuadraticProgram`, with no rounding.

Piecewise linear atoms take their cone form. Each square in the objective gets a variable u that
equals its argument, and u stands in the place of u². The problem is then linear, and its
objective's slope in u is the weight of u².
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.duality.cone_form import rewrite, simplified
from convexsvm.duality.cvxpy_internals import AffAtom, HuberAtom, Inequality, exponent, rebuilt
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.graph import atoms
from convexsvm.duality.graph.constraints import ReadProblem, read_problem
from convexsvm.duality.graph.evaluation import Evaluator
from convexsvm.duality.graph.expressions import Reader
from convexsvm.duality.graph.nodes import Data, Node, ordered, stacked
from convexsvm.duality.quadratic import QuadraticProgram
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Indices, Numbers
from convexsvm.numerics.elimination import SparseVector, as_dense
from convexsvm.numerics.limits import EXACT_ENTRIES, EXACT_ROWS, require_exact_fits
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import decimals

ReadNumbers = Callable[[ArrayLike], Numbers]

_PIECEWISE_LINEAR = (
    *(cp.abs, cp.maximum, cp.minimum, cp.max, cp.min, cp.norm1, cp.norm_inf),
    *(cp.sum_largest, cp.cummax, cp.dotsort),
)


@dataclass(frozen=True, eq=False)
class ReadQuadratic:
    """The `program` minimises `sign` times the problem's objective.

    `places` says where the entries of each variable are in x, by its id, and `rows` where those of
    each constraint are in z, by its name. Both have −1 for an entry that is always 0.
    """

    program: QuadraticProgram
    sign: int
    places: Mapping[int, Indices]
    rows: Mapping[str, Indices]

    def slopes(self, expression: cp.Expression) -> SparseVector:
        """The gradient in x of an affine scalar."""
        size = len(self.program.q)
        return _rows(Evaluator(size, decimals), Reader(self.places, size)(expression))[0][0]


def read_quadratic(
    problem: cp.Problem, constraints: Mapping[str, cp.Constraint], numbers: ReadNumbers = decimals
) -> ReadQuadratic:
    """`numbers` gives the fractions that an array of the problem's floats stands for."""
    sign = -1 if isinstance(problem.objective, cp.Maximize) else 1
    # In this form a row with an infinite bound keeps its place.
    given = [
        cp.NonNeg(-each.expr) if isinstance(each, Inequality) else each
        for each in constraints.values()
    ]
    new = rewrite(sign * problem.objective.expr, given, lambda atom, _: not _is_linear(atom))
    squares = _Squares()
    objective = squares.replaced(new.objective)
    for name, each in zip(constraints, new.constraints, strict=True):
        _require_linear(each, f"the constraint {name!r}")
    for each, source in new.added:
        where = atom_name(source) if isinstance(source, cp.Expression) else "a constraint"
        _require_linear(each, where)

    # A variable may have gone with an atom, as in x⁰, and still has its attributes.
    objective += sum(0 * cp.sum(each) for each in problem.variables())
    read = read_problem(
        cp.Problem(cp.Minimize(objective), [*new.all_constraints, *squares.definitions])
    )
    if read.cones:
        raise _not_quadratic(f"the cone {read.cones[0]}")
    program, kept = _program(read, squares, numbers)

    place_of_row, first = np.where(kept, np.cumsum(kept) - 1, -1), 0
    by_source = {}
    for each in (*read.equalities, *read.inequalities):
        by_source[id(each.source)] = place_of_row[first : first + each.node.size]
        first += each.node.size
    rows = {
        name: by_source.get(id(linear), np.full(each.size, -1)).reshape(each.shape)
        for (name, each), linear in zip(constraints.items(), new.constraints, strict=True)
    }
    return ReadQuadratic(program, sign, read.program.places, rows)


class _Squares:
    """The `variables` u, each with the matrix of its quadratic form or else None."""

    def __init__(self) -> None:
        self.variables: list[tuple[cp.Variable, cp.Expression | None]] = []
        self.definitions: list[cp.Constraint] = []

    def replaced(self, node: Any) -> cp.Expression:
        """A part of the objective, with u for each u²."""
        if node.is_constant() or not node.args:
            _require_linear(node, "the objective")
            return node
        if isinstance(node, AffAtom):
            return rebuilt(node, list(map(self.replaced, node.args)))
        node = simplified(node)
        if not _is_square(node):
            raise _not_quadratic(f"{atom_name(node)} in the objective")
        for arg in node.args:
            _require_linear(arg, atom_name(node))
        arg = node.args[0]
        if isinstance(node, HuberAtom):  # the least of u² + 2M|arg − u|
            inside, outside = cp.Variable(node.shape), cp.Variable(node.shape)
            self.definitions += [arg - inside <= outside, inside - arg <= outside]
            return self._square(inside) + 2 * node.M * outside
        if isinstance(node, cp.QuadForm):
            return cp.sum(self._variable(arg, node.args[1]))
        if isinstance(node, cp.quad_over_lin):
            self.definitions.append(node.args[1] >= 0)
            return cp.sum(self._square(arg), node.axis, node.keepdims) / node.args[1]
        return self._square(arg)

    def _square(self, arg: cp.Expression) -> cp.Expression:
        if isinstance(arg, cp.multiply):  # (√s·e)² = s·e², which is rational
            for root, rest in (arg.args, arg.args[::-1]):
                if isinstance(root, cp.Power) and root.is_constant() and exponent(root) == 0.5:
                    return cp.multiply(root.args[0], self._square(rest))
        return self._variable(arg, None)

    def _variable(self, arg: cp.Expression, matrix: cp.Expression | None) -> cp.Variable:
        u = cp.Variable(arg.shape)
        self.variables.append((u, matrix))
        self.definitions.append(u == arg)
        return u


def _is_linear(atom: Any) -> bool:
    """Whether it is piecewise linear in its arguments."""
    is_power = isinstance(atom, cp.Power) and exponent(atom) in (0, 1)
    return is_power or isinstance(atom, _PIECEWISE_LINEAR)


def _is_square(atom: Any) -> bool:
    return atoms.is_known(atom) and atoms.is_piecewise_quadratic(atom)


def _require_linear(part: Any, where: str) -> None:
    """Raise if an atom is left in it that is neither affine nor a number that can be evaluated."""
    if part is None:
        raise _not_quadratic(f"a cone in {where}")
    if isinstance(part, cp.Expression) and part.args and not isinstance(part, AffAtom):
        is_evaluated = atoms.is_known(part) or isinstance(part, cp.QuadForm)
        if not (part.is_constant() and is_evaluated):
            raise _not_quadratic(f"{atom_name(part)} inside {where}")
    for arg in part.args:
        _require_linear(arg, where)


def _not_quadratic(part: str) -> InputError:
    return InputError(
        "solve_exact() needs piecewise linear constraints, and an objective that adds up piecewise "
        f"linear terms and their squares. This program has {part}, so its optimum need not be a "
        "fraction. Solve it in floats, and verify that answer."
    )


def _program(
    read: ReadProblem, squares: _Squares, numbers: ReadNumbers
) -> tuple[QuadraticProgram, np.ndarray]:
    """With a mask of the constraints' rows that it has. The others have an infinite bound."""
    graph = read.program
    reader, evaluator = Reader(graph.places, graph.size), Evaluator(graph.size, numbers)
    matrices = {u.id: reader(matrix) for u, matrix in squares.variables if matrix is not None}
    constraints = stacked([graph.equalities, graph.inequalities])
    require_exact_fits(graph.size + constraints.size, EXACT_ROWS, "unknowns and constraints")
    nodes = ordered(stacked([graph.objective, constraints, *matrices.values()]))
    data = {id(each.values): each.size for each in nodes if isinstance(each, Data)}
    require_exact_fits(sum(data.values()), EXACT_ENTRIES, "numbers")

    (slopes,), (constant,) = _rows(evaluator, graph.objective)
    (q,) = as_dense([slopes], range(graph.size))
    P: list[SparseVector] = [{} for _ in q]
    for u, matrix in squares.variables:
        places = graph.places[u.id].ravel().tolist()
        if matrix is None:
            for place in filter(slopes.__contains__, places):
                P[place] = {place: 2 * q[place]}
        else:
            Q = _rationals(_rows(evaluator, matrices[u.id])[1]).reshape(u.size, u.size)
            for place, row in zip(places, q[places[0]] * (Q + Q.T), strict=True):
                P[place] = {at: entry for at, entry in zip(places, row, strict=True) if entry}
        q[places] = RATIONALS.number(0)

    A, offsets = _rows(evaluator, constraints)
    equalities = graph.equalities.size
    kept = (offsets != -np.inf) | (np.arange(len(A)) < equalities)
    A, b = [A[row] for row in np.flatnonzero(kept)], -_rationals(offsets[kept])
    program = QuadraticProgram(P, q, _rationals([constant])[0], A, b, equalities)
    require_exact_fits(program.entries, 2 * EXACT_ENTRIES, "coefficients")
    return program, kept


def _rows(evaluator: Evaluator, node: Node) -> tuple[list[SparseVector], Numbers]:
    """The rows of an affine node's Jacobian, and its offsets, which are still Python's numbers."""
    affine, _ = evaluator.affine(node)
    matrix, offsets = affine.matrix, affine.offset.value
    is_finite = np.abs(offsets) != np.inf
    if matrix.entries.error.any() or affine.offset.error[is_finite].any():
        raise InputError(
            "solve_exact() needs rational data, and the program has a constant such as cp.sqrt(2) "
            "or a division by 0. Give a decimal, or a ratio such as cp.Constant(7) / 5."
        )
    rows: list[SparseVector] = [{} for _ in offsets]
    entries = _rationals(matrix.entries.value)
    for row, column, entry in zip(
        matrix.rows.tolist(), matrix.columns.tolist(), entries, strict=True
    ):
        rows[row][column] = entry
    return rows, offsets


def _rationals(values: Iterable[Any]) -> Numbers:
    array = np.fromiter(values, object)
    if any(isinstance(each, float) for each in array):  # only these stay floats
        raise InputError(
            "The program has an infinity or a NaN. An infinity is allowed only as a bound that "
            "does not restrict anything."
        )
    return RATIONALS.array(array)

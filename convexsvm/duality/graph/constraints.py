"""Reading a CVXPY problem into a `GraphProgram`: each kind of constraint as rows g(x) ≤ 0."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cone_form import rewrite
from convexsvm.duality.cvxpy_internals import PSD, RSOC, SOC, Equality, Inequality
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.graph import atoms, functions
from convexsvm.duality.graph.expressions import Reader
from convexsvm.duality.graph.nodes import Add, Data, Function, Negate, Node, ordered, stacked
from convexsvm.duality.graph.program import GraphProgram
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Indices
from convexsvm.numerics.enclosures import absolute
from convexsvm.numerics.limits import PRECISE_ENTRIES

# From a vector with a margin for each row, constraints that the rows hold by those margins.
Tightening = Callable[[cp.Expression], list[cp.Constraint]]


class Rows(NamedTuple):
    """Some rows of h or g. Their `source` is a given constraint, a variable or an atom."""

    node: Node
    tightened: Tightening
    source: Any
    is_curved: bool = False


@dataclass(frozen=True, eq=False)
class ReadProblem:
    """A `program`, with the CVXPY parts that it was read from.

    Attributes
    ----------
    objective : cvxpy.Expression
        What is minimised.
    variables : list of cvxpy.Variable
        The problem's own, and those that cone forms have brought in.
    atoms : list
        The nonlinear atoms that are not constant, except for `quad_form`.
    cones : list of str
        The kinds of cones, other than the orthant.
    """

    program: GraphProgram
    objective: cp.Expression
    variables: list[cp.Variable]
    equalities: list[Rows]
    inequalities: list[Rows]
    atoms: list[Any]
    cones: list[str]

    def without_objective(self) -> "ReadProblem":
        """The domains of the objective's atoms remain."""
        program = replace(self.program, objective=Data(np.zeros(1)))
        return replace(self, program=program, objective=cp.Constant(0))

    def require_exact(self) -> None:
        """Raise unless it is piecewise linear-quadratic, and small enough for fractions."""
        curved = [each for each in self.atoms if not atoms.is_piecewise_quadratic(each)]
        if curved or self.cones:
            part = f"the atom {atom_name(curved[0])}" if curved else f"the cone {self.cones[0]}"
            raise InputError(
                "Exact arithmetic needs a program made of linear and quadratic pieces, but this "
                f"one has {part}."
            )
        program = self.program
        nodes = ordered(stacked([program.objective, program.equalities, program.inequalities]))
        count = program.size + sum(each.size for each in nodes if isinstance(each, Data))
        if count > PRECISE_ENTRIES:
            raise InputError(
                f"The program has {count:,} numbers and unknowns, and the limit for exact "
                f"arithmetic is {PRECISE_ENTRIES:,}."
            )


def read_problem(problem: cp.Problem) -> ReadProblem:
    """An atom that has no enclosure of its own is replaced by its cone form."""
    if not problem.is_dcp():
        raise InputError(
            "The problem does not follow CVXPY's rules for a convex program (DCP, disciplined "
            "convex programming)."
        )
    replaced = []

    def keeps(atom: Any, _: bool) -> bool:
        if not atoms.is_known(atom):
            replaced.append(atom)
        return atoms.is_known(atom)

    goal = problem.objective.expr
    new = rewrite(
        -goal if isinstance(problem.objective, cp.Maximize) else goal, problem.constraints, keeps
    )
    parts = [problem, new.objective, *new.all_constraints]
    variables = list({each.id: each for part in parts for each in part.variables()}.values())
    places, size = _places(variables)
    reader = _RowReader(Reader(places, size))

    objective = reader.read(new.objective)
    for given, constraint in zip(problem.constraints, new.constraints, strict=True):
        if constraint is not None:
            reader.add(constraint, given, not all(each.is_affine() for each in given.args))
    for constraint, source in new.added:
        is_opened = isinstance(source, internals.indicator | internals.PartialProblem)
        is_affine = all(each.is_affine() for each in constraint.args)
        reader.add(constraint, source, not (is_opened and is_affine))
    for variable in variables:
        for constraint in _attribute_constraints(variable):
            reader.add(constraint, variable, False)
    varying = [each for each in reader.read.atoms if not each.is_constant()]
    for atom in reader.read.atoms:
        for constraint in atoms.domain(atom):
            reader.add(constraint, atom, bool(constraint.variables()))

    equal, unequal = reader.equalities, reader.inequalities
    h, g = (stacked([each.node for each in rows]) for rows in (equal, unequal))
    flags = np.array([each.is_curved for each in unequal], bool)
    is_curved = np.repeat(flags, [each.node.size for each in unequal])
    program = GraphProgram(size, places, objective, h, g, is_curved)
    return ReadProblem(
        program, new.objective, variables, equal, unequal, replaced + varying, reader.cones
    )


def source_of(rows: Sequence[Rows], row: int) -> Any:
    """What this row of h or g comes from."""
    ends = np.cumsum([each.node.size for each in rows])
    return rows[int(np.searchsorted(ends, row, side="right"))].source


def _places(variables: Sequence[cp.Variable]) -> tuple[dict[int, Indices], int]:
    places, size = {}, 0
    for variable in variables:
        attributes = variable.attributes
        if variable.is_complex() or attributes["integer"] or attributes["boolean"]:
            raise InputError(f"The variable {variable.name()} is not real and continuous.")
        is_free = internals.free_entries(variable)
        is_free = np.ones(variable.shape, bool) if is_free is None else is_free
        is_symmetric = attributes["symmetric"] or attributes["PSD"] or attributes["NSD"]
        if is_symmetric:
            is_free = np.triu(is_free & is_free.mT)
        own, count = np.full(variable.shape, -1), int(is_free.sum())
        own[is_free] = size + np.arange(count)
        places[variable.id] = np.maximum(own, own.mT) if is_symmetric else own
        size += count
    return places, size


def _attribute_constraints(variable: cp.Variable) -> Iterator[cp.Constraint]:
    attributes = variable.attributes
    if attributes["nonneg"] or attributes["pos"]:
        yield variable >= 0
    if attributes["nonpos"] or attributes["neg"]:
        yield variable <= 0
    if attributes["PSD"] or attributes["NSD"]:
        yield PSD(variable if attributes["PSD"] else -variable)
    if attributes["bounds"] is not None:
        low, high = (each.toarray() if sparse.issparse(each) else each for each in variable.bounds)
        if (is_free := internals.free_entries(variable)) is None:
            yield from (variable >= low, variable <= high)
        else:
            yield from ((variable - low)[is_free] >= 0, (variable - high)[is_free] <= 0)


class _RowReader:
    def __init__(self, read: Reader) -> None:
        self.read = read
        self.equalities: list[Rows] = []
        self.inequalities: list[Rows] = []
        self.cones: list[str] = []

    def add(self, constraint: Any, source: Any, is_curved: bool) -> None:
        args = constraint.args
        if not (args[0] if isinstance(constraint, SOC | RSOC) else constraint).size:
            return
        if isinstance(constraint, Equality | cp.Zero):
            h = constraint.expr
            self.equalities.append(Rows(self.read(h), lambda _: [cp.Zero(h)], source))
        elif isinstance(constraint, Inequality):
            for g in _differences(constraint):
                self.inequalities.append(Rows(*self._at_most_zero(g), source, is_curved))
        elif isinstance(constraint, cp.NonNeg | cp.NonPos):
            g = -args[0] if isinstance(constraint, cp.NonNeg) else args[0]
            self.inequalities.append(Rows(*self._at_most_zero(g), source, is_curved))
        else:
            self.cones.append(type(constraint).__name__)
            for node, tightened in self._cone(constraint):
                self.inequalities.append(Rows(node, tightened, source, True))

    def _at_most_zero(self, g: cp.Expression) -> tuple[Node, Tightening]:
        return self.read(g), lambda margins: [_flat(g) + margins <= 0]

    def _cone(self, cone: Any) -> Iterator[tuple[Node, Tightening]]:
        if isinstance(cone, PSD):
            yield self._semidefinite(cone.args[0])
        elif isinstance(cone, SOC):
            t, X = _flat(cone.args[0]), _by_cone(cone.args[1], cone.axis)
            norms = atoms.on_rows(functions.norm2, X.shape, self.read(X))
            yield Add(norms, Negate(self.read(t))), lambda m: [SOC(t - m, X, axis=1)]
        elif isinstance(cone, cp.ExpCone):
            x, y, z = map(_flat, cone.args)
            entropy = Function(x.size, functions.rel_entr, *map(self.read, (y, z)), rational=False)
            yield Add(self.read(x), entropy), lambda m: [cp.ExpCone(x + m, y, z)]
            yield from map(self._at_most_zero, (-y, -z))
        elif isinstance(cone, RSOC):  # ‖X‖ ≤ √(2t·u)
            t, u = map(_flat, cone.args[:2])
            X = _by_cone(cone.args[2], cone.axis)
            if t.size == 1:
                X = cp.reshape(X, (1, X.size), order="C")
            yield from self._below_mean(X, cp.vstack([2 * t, u]).T, np.full((t.size, 2), 0.5))
        elif isinstance(cone, cp.PowCone3D):
            x, y, z = map(_flat, cone.args)
            alpha = np.ravel(cone.alpha.value)
            weights = np.column_stack([alpha, 1 - alpha])
            yield from self._below_mean(z[:, None], cp.vstack([x, y]).T, weights)
        elif isinstance(cone, cp.PowConeND):
            W, weights = (_by_cone(each, cone.axis) for each in (cone.args[0], cone.alpha))
            yield from self._below_mean(_flat(cone.args[1])[:, None], W, weights.value)
        else:
            raise InputError(f"A constraint of the kind {type(cone).__name__} is not convex.")

    def _semidefinite(self, matrices: cp.Expression) -> tuple[Node, Tightening]:
        side = matrices.shape[-1]
        shape = matrices.size // side**2, side, side

        def tightened(margins: cp.Expression) -> list[cp.Constraint]:
            shifts = cp.outer(margins, np.eye(side).ravel())
            return [PSD(matrices - cp.reshape(shifts, matrices.shape, order="C"))]

        return atoms.on_rows(functions.lambda_max, shape, Negate(self.read(matrices))), tightened

    def _below_mean(
        self, X: cp.Expression, W: cp.Expression, weights: np.ndarray
    ) -> Iterator[tuple[Node, Tightening]]:
        """In each row, ‖X‖ ≤ Π W^weights and W ≥ 0."""

        def tightened(margins: cp.Expression) -> list[cp.Constraint]:
            bound = cp.Variable(X.shape[0])
            # Solvers do best on the simplest cone that will serve.
            if (weights == 0.5).all():
                mean = RSOC(W[:, 0] / 2, W[:, 1], bound[None, :])
            elif weights.shape[1] == 2:
                mean = cp.PowCone3D(W[:, 0], W[:, 1], bound, weights[:, 0])
            else:
                mean = cp.PowConeND(W, bound, weights, axis=1)
            return [SOC(bound - margins, X, axis=1), mean]

        rule = absolute if X.shape[1] == 1 else functions.norm2
        mean = atoms.on_rows(partial(functions.geo_mean, weights=weights), W.shape, self.read(W))
        yield Add(atoms.on_rows(rule, X.shape, self.read(X)), Negate(mean)), tightened
        yield self._at_most_zero(-W)


def _differences(constraint: Inequality) -> list[cp.Expression]:
    """What must be ≤ 0. |e| ≤ r becomes ±e − r, which shows bounds on single variables."""
    left, right = constraint.args
    is_norm = isinstance(left, cp.norm_inf) and left.axis is None and right.size == 1
    if (is_norm or isinstance(left, cp.abs)) and left.args[0].is_affine():
        differences = [left.args[0] - right, -left.args[0] - right]
    else:
        differences = [constraint.expr]
    bounds = np.ones(differences[0].shape, bool)
    for side, no_bound in ((left, -np.inf), (right, np.inf)):
        if side.is_constant() and isinstance(value := side.value, np.ndarray | float):
            bounds = bounds & (value != no_bound)
    if bounds.all():
        return differences
    return [_flat(each)[bounds.ravel()] for each in differences] if bounds.any() else []


def _flat(expression: cp.Expression) -> cp.Expression:
    return expression if expression.ndim == 1 else expression.flatten(order="C")


def _by_cone(expression: cp.Expression, axis: int) -> cp.Expression:
    """With a row for each cone, if the given one has its cones along this axis."""
    if expression.ndim < 2:
        return cp.reshape(expression, (1, expression.size), order="C")
    return expression.T if axis == 0 else expression

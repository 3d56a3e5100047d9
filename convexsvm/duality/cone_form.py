"""A program rewritten with fewer kinds of atoms, in more variables and with the same optimum."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cvxpy_internals import AffAtom, Inequality, Leaf, PartialProblem, indicator
from convexsvm.errors import InputError

# Whether an atom may stay. It is also told if only affine atoms lie between it and the objective.
Keeps = Callable[[Any, bool], bool]


@dataclass
class Rewritten:
    """Parts that needed no change are the given objects, and so are all the given variables.

    Attributes
    ----------
    constraints : list
        One for each given constraint, or None if that is only in `added`, or always holds.
    added : list of (cvxpy.Constraint, object)
        Further constraints, each with the given atom or constraint that it comes from.
    originals : dict
        From the `id` of a new expression to the given one that it stands for.
    stand_ins : dict
        From the `id` of an atom that was not kept to the affine expression in its place.
    """

    objective: cp.Expression
    constraints: list[cp.Constraint | None]
    added: list[tuple[cp.Constraint, Any]]
    originals: dict[int, cp.Expression]
    stand_ins: dict[int, cp.Expression]

    @property
    def all_constraints(self) -> list[cp.Constraint]:
        given = [each for each in self.constraints if each is not None]
        return given + [each for each, _ in self.added]


def rewrite(
    objective: cp.Expression,
    constraints: Iterable[cp.Constraint],
    keeps: Keeps,
    equivalents: Mapping[int, cp.Expression] | None = None,
) -> Rewritten:
    """Put each nonlinear atom that is not kept into CVXPY's cone form of that one atom.

    Indicators and partial optimisations are opened, and rows with an infinite bound left out.
    `equivalents` has expressions to take the place of some nodes first, by the `id` of those.
    """
    rewriter = _Rewriter(keeps, equivalents or {})
    new_objective = rewriter.expression(objective, True)
    new_constraints = [rewriter.constraint(each, each) for each in constraints]
    return Rewritten(
        new_objective, new_constraints, rewriter.added, rewriter.originals, rewriter.stand_ins
    )


def simplified(atom: cp.Expression) -> cp.Expression:
    """The square of a Euclidean norm is a sum of squares, and the maximum of one entry is that."""
    if isinstance(atom, cp.Power) and internals.exponent(atom) == 2:
        norm = atom.args[0]
        if isinstance(norm, cp.Pnorm) and internals.exponent(norm) == 2:
            return cp.sum_squares(norm.args[0], norm.axis, norm.keepdims)
    if isinstance(atom, cp.max | cp.min) and atom.args[0].size == atom.size:
        return cp.reshape(atom.args[0], atom.shape, order="C")  # as in the 1-norm of a column
    return atom


def finite_rows(constraint: cp.Constraint) -> np.ndarray | None:
    """For an inequality with some infinite bounds, a mask of the entries that do bound."""
    if not isinstance(constraint, Inequality):
        return None
    for side, no_bound in zip(constraint.args, (-np.inf, np.inf), strict=True):
        if not (side.variables() or side.parameters()) and isinstance(
            value := side.value, np.ndarray | float
        ):
            bounds = np.broadcast_to(value != no_bound, constraint.shape)
            if not bounds.all():
                return bounds
    return None


class _Rewriter:
    def __init__(self, keeps: Keeps, equivalents: Mapping[int, cp.Expression]) -> None:
        self._keeps, self._equivalents = keeps, equivalents
        # The node is kept with its result, so that its id cannot pass to another object.
        self._done: dict[tuple[int, bool], tuple[cp.Expression, cp.Expression]] = {}
        self.added: list[tuple[cp.Constraint, Any]] = []
        self.originals: dict[int, cp.Expression] = {}
        self.stand_ins: dict[int, cp.Expression] = {}

    def expression(self, node: cp.Expression, in_objective: bool) -> cp.Expression:
        if isinstance(node, Leaf) or (node.is_constant() and not isinstance(node, indicator)):
            return node
        key = id(node), in_objective
        if key not in self._done:
            new = self._rewritten(node, in_objective)
            self._done[key] = node, new
            if not any(new is each for each in (node, *node.args)):
                self.originals[id(new)] = node
        return self._done[key][1]

    def _rewritten(self, node: cp.Expression, in_objective: bool) -> cp.Expression:
        equivalent = (
            self._equivalents[id(node)] if id(node) in self._equivalents else simplified(node)
        )
        if equivalent is not node:
            return self.expression(equivalent, in_objective)
        if isinstance(node, indicator):
            self._add(node.args, node)
            return cp.Constant(0.0)
        if isinstance(node, PartialProblem):
            self._add(node.args[0].constraints, node)
            return self.expression(node.args[0].objective.expr, in_objective)
        is_affine = isinstance(node, AffAtom)
        args = [self.expression(each, in_objective and is_affine) for each in node.args]
        if is_affine or self._keeps(node, in_objective):
            is_same = all(new is old for new, old in zip(args, node.args, strict=True))
            return node if is_same else internals.rebuilt(node, args)
        if not internals.has_cone_form(node):
            raise InputError(
                f"CVXPY cannot rewrite the function {type(node).__name__} as cone constraints."
            )
        value, constraints = internals.cone_form(node, [self._affine(each, node) for each in args])
        self._add(constraints, node)
        self.stand_ins[id(node)] = value
        return self.expression(value, in_objective)

    def _affine(self, arg: cp.Expression, source: cp.Expression) -> cp.Expression:
        """A bound on an argument that is not affine. The DCP rules make it tight at the optimum."""
        if arg.is_affine():
            return arg
        bound = cp.Variable(arg.shape)
        self.added.append((arg <= bound if arg.is_convex() else bound <= arg, source))
        return bound

    def _add(self, constraints: Iterable[cp.Constraint], source: object) -> None:
        for each in constraints:
            if (new := self.constraint(each, source)) is not None:
                self.added.append((new, source))

    def constraint(self, given: cp.Constraint, source: object) -> cp.Constraint | None:
        if (cones := internals.approximation(given)) is not None:
            self._add(cones, source)
            return None
        args = [self.expression(each, False) for each in given.args]
        if (rows := finite_rows(given)) is not None:
            return _on_rows(args[0], rows) <= _on_rows(args[1], rows) if rows.any() else None
        is_same = all(new is old for new, old in zip(args, given.args, strict=True))
        return given if is_same else internals.rebuilt(given, args)


def _on_rows(side: cp.Expression, rows: np.ndarray) -> cp.Expression:
    if not (side.variables() or side.parameters()):
        return cp.Constant(np.broadcast_to(side.value, rows.shape)[rows])
    return side if side.is_scalar() else cp.broadcast_to(side, rows.shape)[rows]

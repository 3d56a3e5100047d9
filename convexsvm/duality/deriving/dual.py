"""The Lagrangian dual of a CVXPY problem, with a record of how each part of it arose."""

from collections.abc import Iterable, Mapping

import cvxpy as cp

from convexsvm.duality.cone_form import rewrite
from convexsvm.duality.cvxpy_internals import Atom, Inequality, given_name
from convexsvm.duality.deriving.backward import BackwardPass
from convexsvm.duality.deriving.checks import require_derivable
from convexsvm.duality.deriving.cones import kind_of, sign_constraint
from convexsvm.duality.deriving.conjugates import rule_for
from convexsvm.duality.deriving.naming import UniqueNames, atom_name, name_multipliers
from convexsvm.duality.deriving.parts import Part
from convexsvm.duality.deriving.shared_squares import shared_squares


class LagrangianDual:
    """The dual of a `primal` whose `constraints` have these names.

    Attributes
    ----------
    cvxpy : cvxpy.Problem
        The dual. It maximises if the primal minimises, and the other way round.
    sense : int
        1 if the primal minimises, and otherwise −1. The parts are those of minimising sense·f.
    constraints : dict from str to cvxpy.Constraint
        Those of the dual, each named after the part or the variable that it comes from.
    origins : list of str or cvxpy.Variable
        For each of them, the name of that part, or that variable.
    parts, steps : list of Part, list of Stationarity
        The record.
    rewritten : Rewritten
        The primal, with the atoms that have no conjugate in their cone form.
    """

    def __init__(
        self,
        primal: cp.Problem,
        constraints: Mapping[str, cp.Constraint],
        *,
        may_round: bool = True,
    ) -> None:
        require_derivable(primal, constraints)
        self.primal, self.sense = primal, 1 if isinstance(primal.objective, cp.Minimize) else -1

        def keeps(atom: cp.Expression, in_objective: bool) -> bool:
            return rule_for(atom, in_objective, may_round=False) is not None

        squares = shared_squares([primal.objective, *constraints.values()], may_shift=may_round)
        self.rewritten = rewrite(primal.objective.expr, constraints.values(), keeps, squares)
        backward = BackwardPass(
            self.rewritten.objective,
            self._constraint_parts(constraints),
            sense=self.sense,
            may_round=may_round,
        )
        self.parts = backward.parts
        order = {each.id: k for k, each in enumerate(primal.variables())}
        self.steps = sorted(
            backward.steps.values(), key=lambda s: order.get(s.variable.id, len(order))
        )
        self._name()
        unique, listed = UniqueNames(), self._constraints_with_origins()
        self.origins = [origin for origin, _ in listed]
        self.constraints = {unique(str(origin)): each for origin, each in listed}
        objective = cp.Maximize if self.sense > 0 else cp.Minimize
        gain = (backward.gain * self.sense).expression()
        self.cvxpy = cp.Problem(objective(gain), list(self.constraints.values()))
        if self.constraints and not self.cvxpy.variables():
            # Without any variable, CVXPY gives an infeasible problem no value.
            self.constraints["unused"] = cp.Variable(name="unused") == 0
            self.cvxpy = cp.Problem(self.cvxpy.objective, list(self.constraints.values()))

    @property
    def multipliers(self) -> dict[str, cp.Variable]:
        """The dual's variables, by the name of their constraint or term."""
        unique, used = UniqueNames(), {each.id for each in self.cvxpy.variables()}
        return {
            unique(part.name): variable
            for part in self.parts
            for variable, _ in part.variables
            if variable.id in used
        }

    def _constraint_parts(self, constraints: Mapping[str, cp.Constraint]) -> list[Part]:
        """The given constraints, those of the cone forms, and the variables' attributes."""
        rewritten, names = self.rewritten, {id(each): name for name, each in constraints.items()}
        parts = [
            Part(name, new, given=given)
            for (name, given), new in zip(constraints.items(), rewritten.constraints, strict=True)
            if new is not None and new.size
        ]
        for new, source in rewritten.added:
            name = names.get(id(source)) or atom_name(source)
            parts.append(Part(name, new, cone_form_of=source if isinstance(source, Atom) else None))
        trees = [rewritten.objective, *(part.source for part in parts)]
        own = {each.id for each in self.primal.variables()}
        for variable in _unique(each for tree in trees for each in tree.variables()):
            name = f"domain of {variable.name()}" if variable.id in own else "domain"
            parts += [Part(name, each) for each in variable.domain]
        return parts

    def _name(self) -> None:
        unique = UniqueNames()
        for part in self.parts:
            original = self.rewritten.originals.get(id(part.source), part.source)
            part.name = unique(
                part.name
                or atom_name(original if isinstance(original, type(part.source)) else part.source)
            )
        primal = self.primal
        leaves = (*primal.variables(), *primal.parameters(), *primal.constants())
        symbols = {part: kind_of(part.source) for part in self.parts if part.symbol is not None}
        name_multipliers(self.parts, symbols, filter(None, map(given_name, leaves)))

    def _constraints_with_origins(self) -> list[tuple[str | cp.Variable, cp.Constraint]]:
        """First those on each multiplier, and then those from stationarity."""
        groups = [(part.name, part.constraints) for part in self.parts if not part.is_direct]
        groups += [(part.name, part.constraints) for part in self.parts if part.is_direct]
        groups += [(step.variable, step.constraints) for step in self.steps]
        listed = [(name, each) for name, constraints in groups for each in constraints]
        # The domain of a logarithm's conjugate may give again the sign that a multiplier has.
        first = {_sign_key(each): (name, each) for name, each in reversed(listed)}
        return [(name, each) for name, each in listed if first[_sign_key(each)][1] is each]


def constraint_names(problem: cp.Problem) -> dict[str, cp.Constraint]:
    """Each constraint under its label, or else its place in the list."""
    unique = UniqueNames()
    listed = enumerate(problem.constraints)
    return {unique(each.label or f"constraints[{k}]"): each for k, each in listed}


def _sign_key(constraint: cp.Constraint) -> tuple[int, int]:
    """The same for two constraints that give one variable the same sign."""
    if isinstance(constraint, Inequality) and (signed := sign_constraint(constraint)):
        return id(signed[0]), signed[1]
    return id(constraint), 0


def _unique(variables: Iterable[cp.Variable]) -> list[cp.Variable]:
    return list({each.id: each for each in variables}.values())

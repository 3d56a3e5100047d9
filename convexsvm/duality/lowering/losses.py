"""Each term of the objective as groups of rows with a loss, and what it adds to the affine part."""

from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.cvxpy_internals import DivExpression, HuberAtom, NegExpression, Promote
from convexsvm.duality.deriving.combination import is_literal_zero
from convexsvm.duality.lowering.groups import Boxes, Group, Weighted, roundoffs
from convexsvm.duality.lowering.hinges import as_hinges, distinct, exclude_each_other
from convexsvm.duality.lowering.pieces import (
    Pieces,
    is_piecewise_linear,
    is_wide,
    reduced_entries,
    sign_of,
)
from convexsvm.duality.lowering.reader import NotLowered, Symbol
from convexsvm.duality.lowering.rows import Rows, interleaved
from convexsvm.duality.lowering.slacks import is_even
from convexsvm.duality.terms.maximum import MaximumLoss
from convexsvm.duality.terms.smooth import ExponentialLoss, LogisticLoss, SoftmaxLoss
from convexsvm.numerics import enclosures
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Indices
from convexsvm.numerics.enclosures import exactly, taken


class Losses:
    """The objective, to be minimised, as the sum of the `groups`' losses and one `affine` row."""

    def __init__(self, pieces: Pieces, objective: Rows) -> None:
        self._pieces, self._reader = pieces, pieces.reader
        self.groups: list[Group] = []
        objective = pieces.substituted(objective)
        symbols = [each for each in pieces.symbols_in(objective) if not pieces.is_unknown(each)]
        columns = objective.matrix.columns  # which are sorted, as there is one row
        ranges = [
            np.searchsorted(columns, [each.places.start, each.places.stop]) for each in symbols
        ]
        is_term = np.zeros(len(columns), bool)
        for start, stop in ranges:
            is_term[start:stop] = True
        self.affine = objective.split(is_term)[1]
        for symbol, (start, stop) in zip(symbols, ranges, strict=True):
            weights = taken(objective.matrix.entries, slice(start, stop))
            self._add(symbol, columns[start:stop] - symbol.places.start, weights)

    def _add(self, symbol: Symbol, used: Indices, weights: Enclosure) -> None:
        """Add Σ weightⱼ·symbolⱼ, over the entries that are `used`."""
        atom, name = symbol.source, symbol.name
        sign = sign_of(symbol) if is_piecewise_linear(symbol) else 1
        costs = weights if sign > 0 else enclosures.negated(weights)
        is_smooth = isinstance(atom, cp.logistic | cp.exp | cp.log_sum_exp)
        is_top = isinstance(atom, cp.sum_largest) and atom.size == 1
        if isinstance(atom, cp.QuadForm):
            raise NotLowered(
                name,
                "has a matrix that cannot be factored exactly (write it with sum_squares instead)",
            )
        if not (is_piecewise_linear(symbol) or is_even(atom) or is_smooth or is_top):
            raise NotLowered(name, "is not a loss that the fast solvers support")
        if (costs.value < 0).any():
            raise NotLowered(name, "is used in a way that is not convex")

        if is_wide(symbol):
            self._pieces.bound_pieces(symbol)
            self.affine += self._reader.rows(atom, name, used).weighted_sum(weights)
        elif is_piecewise_linear(symbol):
            if not self._add_two_slopes(symbol, used, costs):
                pieces = self._pieces.of_symbol(symbol)
                self._add_maximum(name, [each.taken(used) for each in pieces], costs)
        elif is_even(atom):
            self._add_square(symbol, used, costs)
        elif is_top:
            self._add_largest(symbol, costs)
        else:
            self._add_smooth(symbol, used, costs)

    # Piecewise linear terms.

    def _add_two_slopes(self, symbol: Symbol, used: Indices, costs: Enclosure) -> bool:
        """max(a·r, b·r) with a ≤ 0 ≤ b is one box on r itself, which is then not rounded."""
        atom = symbol.source
        if isinstance(atom, cp.abs):
            multiples = [(cp.Constant(each), atom.args[0]) for each in (-1.0, 1.0)]
        elif isinstance(atom, cp.maximum | cp.minimum) and len(atom.args) == 2:
            multiples = [_as_multiple(each) for each in atom.args]
        else:
            return False
        cores = {id(core): core for _, core in multiples if core is not None}
        core = next(iter(cores.values()))
        if len(cores) > 1 or core.shape != atom.shape or not core.is_affine():
            return False
        rows = self._pieces.substituted(self._reader.rows(core, symbol.name))
        if not all(map(self._pieces.is_unknown, self._pieces.symbols_in(rows))):
            return False
        ends = []
        for factor, _ in multiples:
            entries = used if factor.size > 1 else np.zeros_like(used)
            slopes = self._reader.constant(factor, atom.shape if factor.size > 1 else factor.shape)
            ends.append(enclosures.multiply(taken(slopes, entries), costs))
        first, second = (sign_of(symbol) * each.value for each in ends)
        lo, hi = np.minimum(first, second), np.maximum(first, second)
        if not ((lo <= 0) & (hi >= 0) & np.isfinite(hi - lo)).all():
            return False
        rounding = max(map(roundoffs, ends))
        self.groups.append(Boxes(symbol.name, rows.taken(used), lo, hi, 0 * hi, rounding))
        return True

    def _add_maximum(self, name: str, pieces: list[Rows], costs: Enclosure) -> None:
        pieces = distinct(pieces)
        if (hinges := as_hinges(pieces)) is None:
            self.groups.append(Weighted(name, interleaved(pieces), costs, MaximumLoss))
            return
        base, sides = hinges
        self.affine += base.weighted_sum(costs)
        zeros = np.zeros(len(base))
        for side in sides:
            self.groups.append(Boxes(name, side, zeros, costs.value, zeros, roundoffs(costs)))

    def _add_largest(self, symbol: Symbol, cost: Enclosure) -> None:
        """The sum of the k largest rⱼ is the least of kτ + Σ max(rⱼ − τ, 0). The symbol is τ."""
        atom, name = symbol.source, symbol.name
        pieces = self._pieces.of(self._reader.rows(atom.args[0], name))
        self._pieces.keep(symbol)
        level, count = self._reader.rows(atom, name), atom.args[0].size
        k = exactly(np.array([min(float(atom.k), count)]))
        self.affine += level.scaled(enclosures.multiply(k, cost))
        everywhere = np.zeros(count, np.intp)
        above = [each - level.taken(everywhere) for each in pieces]
        floor = Rows.zeros(count, self._reader.size)
        self._add_maximum(name, [floor, *above], taken(cost, everywhere))

    # Curved terms.

    def _add_square(self, symbol: Symbol, used: Indices, costs: Enclosure) -> None:
        """c·r² has d = 1/(2c). Huber's function is that with its slope capped at 2cM."""
        atom, name = symbol.source, symbol.name
        pieces = [each.taken(used) for each in self._pieces.of_magnitude(atom.args[0], name)]
        sides = [each for each in pieces if each.has_offset or not each.is_constant]
        d, cap, rounding = 0.5 / costs.value, np.full(len(used), np.inf), roundoffs(costs)
        if isinstance(atom, HuberAtom):
            threshold = self._reader.constant(atom.M, atom.M.shape)
            cap, rounding = 2 * threshold.value[0] * costs.value, rounding + roundoffs(threshold)
        are_opposite = len(sides) == 2 and exclude_each_other(sides, exactly_opposite=True)
        if are_opposite and (
            (atom.args[0].is_affine() and len(pieces) == 2) or not sides[0].sources
        ):
            self.groups.append(Boxes(name, sides[0], -cap, cap, d, rounding))
        elif are_opposite or (len(sides) < len(pieces) and exclude_each_other(sides)):
            self.groups += [Boxes(name, each, 0 * d, cap, d, rounding) for each in sides]
        else:
            raise NotLowered(name, "is applied to a maximum of several pieces")

    def _add_smooth(self, symbol: Symbol, used: Indices, costs: Enclosure) -> None:
        atom, name = symbol.source, symbol.name
        entries = reduced_entries(atom)[used].ravel() if isinstance(atom, cp.log_sum_exp) else used
        rows, *others = self._pieces.of(self._reader.rows(atom.args[0], name).taken(entries))
        if others:
            raise NotLowered(name, "is applied to a maximum of several pieces")
        kinds = {cp.logistic: LogisticLoss, cp.exp: ExponentialLoss, cp.log_sum_exp: SoftmaxLoss}
        kind: Any = next(loss for own, loss in kinds.items() if isinstance(atom, own))
        self.groups.append(Weighted(name, rows, costs, kind))


def _as_multiple(node: Any) -> tuple[cp.Expression, cp.Expression | None]:
    """A constant factor and what it multiplies, which is None for the number 0."""
    if is_literal_zero(node):
        return cp.Constant(0.0), None
    if isinstance(node, NegExpression):
        factor, core = _as_multiple(node.args[0])
        return -factor, core
    if isinstance(node, cp.multiply | DivExpression) and not node.is_constant():
        position = 0 if node.args[0].is_constant() else 1
        number, (factor, core) = node.args[position], _as_multiple(node.args[1 - position])
        while isinstance(number, Promote):
            number = number.args[0]
        return cp.multiply(factor, number) if isinstance(
            node, cp.multiply
        ) else factor / number, core
    return cp.Constant(1.0), node

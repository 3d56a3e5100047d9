"""A derivation as a textbook sets it out, from the primal to the KKT conditions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import PSD
from convexsvm.duality.deriving import direct
from convexsvm.duality.deriving.cones import kind_of, sign_constraint
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.deriving.lagrangian import (
    inner_product,
    lagrangian,
    linearised_atom,
    pairs,
    weighted_atom,
)
from convexsvm.duality.deriving.parts import Kind, Part, Stationarity
from convexsvm.duality.deriving.weights import zeros_of
from convexsvm.duality.printing import Block, Formula, Printer, Row, headed, join, math, words

_Item = TypeVar("_Item")

_MOST_SHOWN = 12  # parts or variables in one step
_WEAK = "By weak duality, each feasible point of the dual bounds the optimum from {}."
_INDENT = Formula.of("  ", r"\quad ")
_AND, _COMMA = words(" and "), words(", ")


def steps(
    derived: LagrangianDual,
    constraints: Mapping[str, cp.Constraint],
    printer: Printer,
    strong_duality: str,
) -> list[Block]:
    """`constraints` are the primal's, and `strong_duality` says why that holds."""
    printer.reserve(derived.primal, derived.cvxpy)
    writer = _Writer(derived, printer)
    origins = [
        f"from {each if isinstance(each, str) else printer.whole(each)}" for each in derived.origins
    ]
    dual = cp.Problem(derived.cvxpy.objective, derived.cvxpy.constraints[: len(origins)])
    side = "below" if derived.sense > 0 else "above"
    titled = {
        "The primal": printer.problem("", derived.primal, constraints, where=False).rows,
        "The Lagrangian": writer.lagrangian(),
        "Stationarity": writer.stationarity(),
        "The dual": printer.problem("", dual, origins, where=False).rows,
        "The KKT conditions (Karush–Kuhn–Tucker)": writer.kkt_conditions(),
        "Strong duality": [Row("", _WEAK.format(side)), Row("", strong_duality)],
    }
    blocks = [Block(f"{k}. {title}", rows) for k, (title, rows) in enumerate(titled.items(), 1)]
    inverses = [
        printer.whole(inverse) + " = the inverse of " + printer.whole(matrix)
        for part in derived.parts
        for inverse, matrix in part.inverses
    ]
    where = headed("where", [*inverses, *printer.where()])
    return [*blocks, Block("", where)] if where else blocks


def latex_of(blocks: list[Block], *, displays: bool) -> str:
    """One under another: in one array for math mode, or each in a display of its own."""
    parts = [block.latex(with_title=bool(block.title)) for block in blocks]
    if displays:
        return "\n".join(f"\\begin{{flalign*}}&{each}&\\end{{flalign*}}" for each in parts)
    return "\\begin{array}{l}\n" + " \\\\ \\\\\n".join(parts) + "\n\\end{array}"


def _rows_of(items: Sequence[_Item], rows: Callable[[_Item], Iterable[Row]]) -> list[Row]:
    shown = [row for each in items[:_MOST_SHOWN] for row in rows(each)]
    if len(items) > _MOST_SHOWN:
        shown.append(Row("", f"… and so on for {len(items) - _MOST_SHOWN:,} more"))
    return shown


def _remark(part: Part) -> str:
    return f"({part.name})"


class _Writer:
    def __init__(self, derived: LagrangianDual, printer: Printer) -> None:
        self._derived, self._printer = derived, printer
        self._constraints = [part for part in derived.parts if not part.is_atom]
        self._priced = [part for part in self._constraints if part.passed]
        self._terms = [part for part in derived.parts if part.is_atom and not part.is_direct]
        self._best = "minimum" if derived.sense > 0 else "maximum"

    # The Lagrangian.

    def lagrangian(self) -> list[Row]:
        rows = headed("cone form", self._cone_forms())
        rows += headed("multipliers", _rows_of(self._constraints, self._multiplier))
        rows += headed("terms", _rows_of(self._terms, self._term))
        formula = self._printer.expression(lagrangian(self._derived))
        return [*rows, Row("so", math("L = ") + formula)]

    def _cone_forms(self) -> list[Row]:
        """Each atom that has given way to a variable. Its constraints have multipliers below."""
        atoms = {id(part.cone_form_of): part.cone_form_of for part in self._constraints}
        rewritten = self._derived.rewritten

        def row(atom: cp.Expression) -> list[Row]:
            sign = "≥" if atom.is_atom_convex() else "≤"
            bound = self._printer.relation(rewritten.stand_ins[id(atom)], sign, atom)
            return [Row("", bound + ", enforced by the constraints named after it")]

        return _rows_of([each for each in atoms.values() if each is not None], row)

    def _multiplier(self, part: Part) -> list[Row]:
        constraint = self._printer.constraint(part.source)
        if not part.passed:
            return [Row("", "none for " + constraint + ", which will hold anyway", _remark(part))]
        conditions = self._conditions(part) or [self._symbols(part) + " of any sign"]
        return [Row("", join(conditions, _AND) + " for " + constraint, _remark(part))]

    def _term(self, part: Part) -> list[Row]:
        """The atom as a maximum over its multiplier, of something linear in its argument."""
        atom, linear = map(self._printer.expression, (weighted_atom(part), linearised_atom(part)))
        over = "over " + self._symbols(part)
        if conditions := self._conditions(part):
            over += " with " + join(conditions, _AND)
        rest = [Row("", _INDENT + each) for each in ("is the maximum of " + linear, over)]
        return [Row("", atom, _remark(part)), *rest]

    def _symbols(self, part: Part) -> Formula:
        return join((self._printer.whole(each) for each, _ in part.variables), _COMMA)

    def _conditions(self, part: Part) -> list[Formula]:
        """Those on its multipliers, before stationarity is used."""
        if part.symbol is not None:
            sign = "⪰" if isinstance(part.source, PSD) else "≥"
            return [self._printer.relation(part.symbol, sign, 0)]
        signs = [each for variable, _ in part.variables for each in variable.domain]
        return [self._printer.constraint(each) for each in (*signs, *part.constraints)]

    # Stationarity.

    def stationarity(self) -> list[Row]:
        lead = Row(
            "",
            f"The dual objective is the {self._best} of L, where its slope is 0:",
        )
        return [lead, *_rows_of(self._derived.steps, self._in_variable)]

    def _in_variable(self, step: Stationarity) -> list[Row]:
        lines = [self._direct(part) for part in self._direct_on(step)]
        lines += [self._printer.constraint(each) for each in step.constraints]
        first, *others = lines or [words("the same" if step.direct else "L does not depend on it")]
        word = "in " + self._printer.whole(step.variable)
        return [Row(word, first), *(Row("", each) for each in others)]

    def _direct_on(self, step: Stationarity) -> list[Part]:
        """A part on several variables is shown with the first."""
        steps = self._derived.steps
        return [part for part in step.direct if next(s for s in steps if part in s.direct) is step]

    def _direct(self, part: Part) -> Formula:
        constraints = join(map(self._printer.constraint, part.constraints), _AND)
        if not part.is_atom:
            equation = self._sign_equation(part)
            return equation + ", so " + constraints if constraints else equation
        if part.argument is not None or part.gradient is not None:
            return self._optimality(part)[0] + (", with " + constraints if constraints else "")
        if not constraints:
            return self._optimality(part)[0]
        return f"the {self._best} is finite only if " + constraints

    def _sign_equation(self, part: Part) -> Formula:
        """The multiplier of z ≥ 0 equals the slope of the rest of L."""
        signed = sign_constraint(part.source)
        assert signed is not None
        slopes = {step.variable: step.slope for step in self._derived.steps}
        slope = direct.picked(signed[0], slopes.__getitem__) * signed[1]
        return self._printer.relation(part.symbol, "=", slope.expression())

    # The KKT conditions.

    def kkt_conditions(self) -> list[Row]:
        printer, derived = self._printer, self._derived
        priced = [*self._priced, *self._terms]
        slack = [part for part in self._priced if kind_of(part.source) is not Kind.EQUALITY]

        def each_of(formulas: Callable[[Part], list[Formula]]) -> Callable[[Part], list[Row]]:
            return lambda part: [Row("", each, _remark(part)) for each in formulas(part)]

        def feasible(part: Part) -> list[Formula]:
            return [printer.constraint(part.source)]

        def stationary(step: Stationarity) -> list[Row]:
            lines = [
                line
                for part in self._direct_on(step)
                for line in (
                    self._optimality(part) if part.is_atom else [self._sign_equation(part)]
                )
            ]
            lines += map(printer.constraint, step.constraints)
            return [Row("", each) for each in lines]

        return [
            *headed("primal feasible", _rows_of(self._constraints, each_of(feasible))),
            *headed("dual feasible", _rows_of(priced, each_of(self._conditions))),
            *headed("stationary", _rows_of(derived.steps, stationary)),
            *headed("complementary", _rows_of(slack, each_of(self._complementarity))),
            *headed("terms tight", _rows_of(self._terms, each_of(self._optimality))),
        ]

    def _complementarity(self, part: Part) -> list[Formula]:
        """A multiplier is 0 or its constraint is tight. For a cone they are orthogonal."""
        if kind_of(part.source) is Kind.NONNEGATIVE:
            ((arg, multiplier),) = pairs(part)
            product = cp.multiply(multiplier.up_to_sign().expression(), arg)
        else:
            product = sum(inner_product(-multiplier, arg) for arg, multiplier in pairs(part))
        return [self._printer.relation(product, "=", 0)]

    def _optimality(self, part: Part) -> list[Formula]:
        """The condition under which its multiplier attains an atom's maximum."""
        relation, atom = self._printer.relation, part.source
        if _is_solved_for(part):
            assert part.argument is not None
            return [relation(part.passed[0][0], "=", part.argument().expression())]
        if part.gradient is not None:
            return [relation(part.passed[0][1].expression(), "=", part.gradient())]
        if part.ends:
            ((z, u),) = part.passed
            return [
                relation(u.expression(), "=", end.expression()) + " where " + relation(z, side, 0)
                for end, side in zip(part.ends, "<>", strict=True)
            ]
        pieces = [arg for arg, _ in part.passed]
        is_maximum = isinstance(atom, cp.maximum | cp.minimum | cp.max | cp.min)
        if is_maximum and any(pieces[0] is each for each in atom.args):
            if len(pieces) == 2 and pieces[0].shape == atom.shape:
                return self._either_piece(part)
            # Only a piece that attains the maximum may have a share of the weight.
            return [
                relation(cp.multiply(share.up_to_sign().expression(), _along(atom) - arg), "=", 0)
                for arg, share in part.passed
            ]
        tight = [relation(weighted_atom(part), "=", linearised_atom(part))]
        return tight + (
            list(map(self._printer.constraint, part.constraints)) if part.is_direct else []
        )

    def _either_piece(self, part: Part) -> list[Formula]:
        """Of two pieces, the one that attains the maximum alone has all of the weight."""
        relation = self._printer.relation
        (first, share), (second, rest) = part.passed
        sign, loses, wins = (1, "<", ">") if part.source.is_atom_convex() else (-1, ">", "<")
        u, weight = (share * sign).expression(), ((share + rest) * sign).expression()
        return [
            relation(u, "=", value) + " where " + relation(first, comparison, second)
            for value, comparison in ((0, loses), (weight, wins))
        ]


def _is_solved_for(part: Part) -> bool:
    """Whether to give the argument in terms of its multiplier, which divides by the weight."""
    assert part.weight is not None
    may_be_zero = not part.weight.is_constant or zeros_of(part.weight) is not None
    can_mislead = may_be_zero or not part.passed[0][1].addends
    is_own = bool(part.variables) and isinstance(part.source, cp.QuadForm) and not part.inverses
    return part.argument is not None and (is_own or not (can_mislead and part.gradient))


def _along(atom: cp.Expression) -> cp.Expression:
    """A maximum along an axis, with that axis kept."""
    if getattr(atom, "axis", None) is None:
        return atom
    return type(atom)(atom.args[0], axis=atom.axis, keepdims=True)

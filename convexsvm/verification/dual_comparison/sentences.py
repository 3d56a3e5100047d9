"""What differs under a reading, in sentences with both sides as mathematics."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.printing import Printer, with_names
from convexsvm.duality.trees import nodes
from convexsvm.verification.dual_comparison.constraints import ConstraintFault
from convexsvm.verification.dual_comparison.objective import TermFault
from convexsvm.verification.dual_comparison.program import Term, total
from convexsvm.verification.dual_comparison.readings import Link, Reading
from convexsvm.verification.dual_comparison.views import SPLIT, View


class Sentences:
    """The words for one reading. Constants that equal one of the `names` are printed by it."""

    def __init__(self, reading: Reading, names: Mapping[str, Any], printer: Printer) -> None:
        self._reading, self._printer = reading, printer
        self._theirs, self._ours = reading.theirs, reading.points.view
        self._names = names
        self._same = {
            each.their.expression.id: each.our.expression
            for each in reading.links
            if _is_the_same_variable(each)
        }
        printer.reserve(*self._ours.program.layout.variables)
        printer.reserve(*names.values())

    def change_of_variables(self) -> str | None:
        """None if their variables are just ours."""
        parts, links = [], self._reading.links
        plus, minus = (_with_part(links, part) for part in (1, -1))
        for link in links:
            their, our = link.their.expression, link.our.expression
            if link is minus or (isinstance(their, cp.Variable) and their.id in self._same):
                continue
            if link is plus and minus and link.our.part:
                their = their - minus.their.expression
            elif link is plus and minus:
                our = our - minus.our.expression
            parts.append(f"{self._called(their)} is {self._text(_changed(link, our))}")
        return f"Your {', and your '.join(parts)}." if parts else None

    def differences(self, faults: Sequence[ConstraintFault]) -> list[str]:
        found = [self._term_fault(each) for each in self._reading.objective.faults]
        is_objective_right = not found
        found += dict.fromkeys(self._constraint_fault(each) for each in faults)
        if found and is_objective_right:
            found[0] = f"Your objective is right, but {found[0][0].lower()}{found[0][1:]}"
        return found

    def remarks(self) -> list[str]:
        return [
            f"Your {self._theirs_by_name(their)} is an equality where the derived dual has "
            f"{self._wanted(our)}. That does no harm here: its two sides are equal at the optimum."
            for their, our in self._reading.constraints.tightened
        ]

    def _term_fault(self, fault: TermFault) -> str:
        is_negated = self._theirs.program.sign < 0
        derived = "the negated derived dual" if is_negated else "the derived dual"
        if fault.shift is not None:
            shift = -fault.shift if is_negated else fault.shift
            size = "large" if shift > 0 else "small"
            return f"Your objective is too {size} by the constant {abs(shift):.6g}."
        their = [self._theirs.program.terms[k] for k in fault.their]
        our = [self._ours.program.terms[k] for k in fault.our]
        if not our:
            return f"Your objective has {self._sum(their)}, which {derived} does not have."
        wanted = self._with_helpers(self._ours, -total(our) if is_negated else total(our))
        if not their:
            return f"Your objective lacks a term: {derived} has {wanted}."
        if fault.is_inside and fault.factor is not None:
            return (
                f"Multiplied out, your {self._sum(their)} has {_number(fault.factor)} times the "
                f"term {wanted} of {derived}."
            )
        if fault.factor is not None:
            wanted += self._in_numbers(-total(our) if is_negated else total(our))
        sides = f"you have {self._sum(their)}, and {derived} has {wanted}."
        subject = self._subject(their)
        if fault.factor is None:
            return f"Your {subject} is not the derived one: {sides}"
        if np.isclose(fault.factor, -1):
            return f"Your {subject} has the wrong sign: {sides}"
        return f"Your {subject} is {_number(fault.factor)} times what it should be: {sides}"

    def _in_numbers(self, term: cp.Expression) -> str:
        """What a term of ours comes to with numbers for its symbols, since theirs has numbers."""
        symbols = [each for each in nodes([term]) if _is_named_number(each)]
        if not symbols:
            return ""
        numbers = {id(each): cp.Constant(each.value) for each in symbols}
        return f", which is {self._text(term.tree_copy(numbers))}"

    def _subject(self, their: list[Term]) -> str:
        """What to call these terms of theirs."""
        degrees = {each.degree for each in their}
        if len(their) == len(self._theirs.program.terms) > 1:
            return "objective"
        if len(degrees) == 1 and degrees != {"other"}:
            return f"{degrees.pop()} {'term' if len(their) == 1 else 'part'}"
        return "term" if len(their) == 1 else "sum of these terms"

    def _constraint_fault(self, fault: ConstraintFault) -> str:
        if fault.their is None:
            part = "Part of a" if fault.is_partial and fault.entry is None else "A"
            return f"{part} constraint is missing: {self._wanted(fault.our, fault.entry)}."
        # The fault may as well be in the equality that defines a variable of it.
        numbers = [fault.their, *self._definitions(self._theirs, fault.their)]
        yours = f"Your {' with your '.join(map(self._theirs_by_name, numbers))}"
        if fault.our is None:
            return f"{yours} is too strict: it rules out values that the derived dual allows."
        verb = "should be" if len(numbers) == 1 else "should together say"
        return f"{yours} {verb} {self._wanted(fault.our, fault.entry)}."

    def _theirs_by_name(self, number: int) -> str:
        if number == SPLIT:
            return "variable"
        constraint, place, variable = self._theirs.program.sources[number]
        text = self._text(constraint)
        if variable is not None:
            return f"declaration of {internals.given_name(variable) or 'a variable'}, {text},"
        name = f"constraint {constraint.label!r}" if constraint.label else f"constraints[{place}]"
        family = self._theirs.program.family
        others = (
            " and the others made in the same loop," if np.sum(family == family[number]) > 1 else ""
        )
        return f"{name}, {text},{others}"

    def _wanted(self, number: int | None, entry: int | None = None) -> str:
        """One of our constraints, or one entry of it, with the values of its named numbers."""
        if number is None or number == SPLIT:
            pair = [each.their.expression for each in self._reading.links if each.our.part]
            return " and ".join(self._text(each >= 0) for each in pair)
        constraint = self._ours.program.sources[number].constraint
        if entry is not None:
            sides = [each[entry] if each.size > 1 else each for each in constraint.args]
            constraint = internals.rebuilt(constraint, sides)
        text = self._with_helpers(self._ours, constraint)
        numbers = {
            f"{self._text(each)} = {_number(float(each.value))}": None
            for each in nodes([self._named(constraint)])
            if _is_named_number(each)
        }
        return f"{text}, with {' and '.join(numbers)}" if numbers else text

    def _sum(self, their: list[Term]) -> str:
        return self._with_helpers(self._theirs, total(their))

    def _with_helpers(self, view: View, part: Any) -> str:
        notes = [self._text(view.program.sources[k].constraint) for k in view.definitions_in(part)]
        return self._text(part) + (f" (where {' and '.join(notes)})" if notes else "")

    @staticmethod
    def _definitions(view: View, number: int) -> list[int]:
        return (
            [] if number == SPLIT else view.definitions_in(view.program.sources[number].constraint)
        )

    def _called(self, their: cp.Expression) -> str:
        """By its name in their code, and by its symbol if that might be taken for one of ours."""
        name = internals.given_name(their) if isinstance(their, cp.Variable) else None
        if name is None:
            return self._text(their)
        symbol = self._printer.whole(their).text
        return f"{name}, written {symbol} here," if "′" in symbol else name

    def _text(self, part: Any) -> str:
        part = self._named(part)
        if isinstance(part, cp.Constraint):
            return self._printer.constraint(part).text
        return self._printer.expression(part).text

    def _named(self, part: Any) -> Any:
        """With our variables in place of those of theirs that are just the same."""
        new: dict[int, Any] = {}
        for node in nodes([part]):
            args = [new[id(each)] for each in node.args]
            if isinstance(node, cp.Variable):
                new[id(node)] = self._same.get(node.id, node)
            else:
                is_same = all(a is b for a, b in zip(args, node.args, strict=True))
                new[id(node)] = node if is_same else internals.rebuilt(node, args)
        # In a term, the 2 of ½ would be called C whenever C is 2.
        is_constraint = isinstance(part, cp.Constraint)
        names = {name: each for name, each in self._names.items() if each.shape or is_constraint}
        return with_names(new[id(part)], names, strict=False)


def _is_named_number(node: Any) -> bool:
    return isinstance(node, cp.Constant) and not node.shape and bool(internals.given_name(node))


def _is_the_same_variable(link: Link) -> bool:
    """Whether theirs is ours, and has no name of its own to be printed by."""
    their, our = link.their.expression, link.our.expression
    if not (isinstance(their, cp.Variable) and isinstance(our, cp.Variable)):
        return False
    is_plain = link.factor == 1 and link.signs is None and not (link.their.part or link.our.part)
    return (
        is_plain and their.shape == our.shape and internals.given_name(their) in (None, our.name())
    )


def _with_part(links: Iterable[Link], part: int) -> Link | None:
    return next((each for each in links if part in (each.their.part, each.our.part)), None)


def _changed(link: Link, our: cp.Expression) -> cp.Expression:
    if link.signs is not None:
        signs = link.signs
        our = cp.multiply(signs if signs.shape == our.shape else signs.reshape(our.shape, "C"), our)
    size = abs(link.factor)
    if size != 1:
        is_divisor = size < 1 and len(f"{1 / size:.9g}") <= len(f"{size:.9g}")
        our = our / float(f"{1 / size:.9g}") if is_divisor else float(f"{size:.9g}") * our
    return -our if link.factor < 0 else our


def _number(value: float) -> str:
    """1/30 is easier to know again than 0.0333333."""
    text, fraction = f"{value:.6g}", Fraction(value).limit_denominator(10_000)
    is_unit_fraction = abs(fraction.numerator) == 1 and np.isclose(float(fraction), value, 1e-6, 0)
    return (str(fraction) if is_unit_fraction and len(text) > 5 else text).replace(
        "-", "−", value < 0
    )

"""What differs under a reading, in sentences with both sides as mathematics."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.printing import Printer, trees, with_names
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
            f"{self._your(their)} is an equality where the derived dual has "
            f"{self._constraint(self._ours, our)}. That does no harm here: it is tight at the optimum."
            for their, our in self._reading.constraints.tightened
        ]

    def _term_fault(self, fault: TermFault) -> str:
        is_negated = self._theirs.program.sign < 0
        derived = "the negated derived dual" if is_negated else "the derived dual"
        if fault.shift is not None:
            shift = -fault.shift if is_negated else fault.shift
            return f"Your objective is too {'large' if shift > 0 else 'small'} by the constant {abs(shift):.6g}."
        their = [self._theirs.program.terms[k] for k in fault.their]
        our = [self._ours.program.terms[k] for k in fault.our]
        if not our:
            return f"Your objective has {self._sum(their)}, which {derived} does not have."
        wanted = self._with_helpers(self._ours, -total(our) if is_negated else total(our))
        if not their:
            return f"Your objective lacks a term: {derived} has {wanted}."
        sides = f"you have {self._sum(their)}, and {derived} has {wanted}."
        subject = self._subject(our if fault.is_inside else their, our, fault.is_inside)
        if fault.factor is None:
            return f"Your {subject} is not the derived one: {sides}"
        if np.isclose(fault.factor, -1):
            return f"Your {subject} has the wrong sign: {sides}"
        return f"Your {subject} is {_number(fault.factor)} times what it should be: {sides}"

    def _subject(self, their: list[Term], our: list[Term], is_inside: bool) -> str:
        """What to call these terms of theirs."""
        degrees = {each.degree for each in their}
        if is_inside:
            degree = f"{degrees.pop()} " if degrees in ({"linear"}, {"quadratic"}) else ""
            return f"objective, multiplied out, has a {degree}term that"
        if len(their) == len(self._theirs.program.terms) > 1:
            return "objective"
        if len(degrees) == 1 and degrees != {"other"}:
            return f"{degrees.pop()} {'term' if len(their) == 1 else 'part'}"
        return "term" if len(their) == 1 else "sum of these terms"

    def _constraint_fault(self, fault: ConstraintFault) -> str:
        if fault.our is None:
            assert fault.their is not None
            return f"{self._your(fault.their)} excludes points that the derived dual allows."
        wanted = self._constraint(self._ours, fault.our)
        if fault.their is not None:
            return f"{self._your(fault.their)} should be {wanted}."
        return f"{'Part of a' if fault.is_partial else 'A'} constraint is missing: {wanted}."

    def _your(self, number: int) -> str:
        """The start of a sentence on one of their constraints."""
        text = self._constraint(self._theirs, number, with_values=False)
        if number == SPLIT:
            return f"Your {text}"
        constraint, place, variable = self._theirs.program.sources[number]
        if variable is not None:
            return f"Your declaration of {internals.given_name(variable) or 'a variable'}, {text},"
        name = f"constraint {constraint.label!r}" if constraint.label else f"constraints[{place}]"
        family = self._theirs.program.family
        others = " like others of its loop," if np.sum(family == family[number]) > 1 else ""
        return f"Your {name}, {text},{others}"

    def _constraint(self, view: View, number: int, *, with_values: bool = True) -> str:
        if number == SPLIT:
            other = self._theirs if view is self._ours else self._ours
            pair = [each for each in self._reading.links if each.their.part or each.our.part]
            blocks = [each.their if other is self._theirs else each.our for each in pair]
            return " and ".join(self._text(each.expression >= 0) for each in blocks)
        constraint = view.program.sources[number].constraint
        text = self._with_helpers(view, constraint, number)
        numbers = [
            f"{self._text(each)} = {_number(float(each.value))}"
            for each in trees.nodes([self._named(constraint)])
            if isinstance(each, cp.Constant) and not each.shape and internals.given_name(each)
        ]
        return f"{text}, with {' and '.join(dict.fromkeys(numbers))}" if numbers and with_values else text

    def _sum(self, their: list[Term]) -> str:
        return self._with_helpers(self._theirs, total(their))

    def _with_helpers(self, view: View, part: Any, source: int | None = None) -> str:
        """With the equalities that define the eliminated variables in it."""
        used, sources = {each.id for each in part.variables()}, view.program.sources
        defining = [k for variable, k in view.helpers if variable.id in used and k != source]
        whose = "your " if view is self._theirs else ""
        notes = [
            f"{self._text(sources[k].constraint)}" + (f" by {whose}constraints[{sources[k].place}]" if whose else "")
            for k in defining
        ]
        return self._text(part) + (f" (where {' and '.join(notes)})" if notes else "")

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
        for node in trees.nodes([part]):
            args = [new[id(each)] for each in node.args]
            if isinstance(node, cp.Variable):
                new[id(node)] = self._same.get(node.id, node)
            else:
                is_same = all(a is b for a, b in zip(args, node.args, strict=True))
                new[id(node)] = node if is_same else internals.rebuilt(node, args)
        return with_names(new[id(part)], self._names, strict=False)


def _is_the_same_variable(link: Link) -> bool:
    """Whether theirs is ours, and has no name of its own to be printed by."""
    their, our = link.their.expression, link.our.expression
    if not (isinstance(their, cp.Variable) and isinstance(our, cp.Variable)):
        return False
    is_plain = link.factor == 1 and link.signs is None and not (link.their.part or link.our.part)
    return is_plain and their.shape == our.shape and internals.given_name(their) in (None, our.name())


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
    return (str(fraction) if is_unit_fraction and len(text) > 5 else text).replace("-", "−", value < 0)

"""A CVXPY constraint, or what a variable's attributes say, as relations between terms."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.printing.algebra import (
    ONE,
    TWO,
    ZERO,
    add,
    call,
    is_negative,
    negative,
    norm,
    power,
    product,
    reduction,
    sum_of_squares,
)
from convexsvm.duality.printing.arrays import dense
from convexsvm.duality.printing.formula import Formula, math, words
from convexsvm.duality.printing.terms import (
    Add,
    Call,
    Dot,
    Entry,
    Norm,
    Power,
    Relation,
    Subscripts,
    Term,
    Verbatim,
)

if TYPE_CHECKING:
    from convexsvm.duality.printing.entries import Translator

Side: TypeAlias = cp.Expression | Formula
Condition: TypeAlias = cp.Constraint | tuple[Side, str, Side]

_MATRIX_SIGNS = ("⪰", "⪯", "≻", "≺")
_SIGNS = {cp.Zero: "=", cp.NonNeg: "≥", cp.NonPos: "≤"}
_EXPONENTIAL_CONE = Formula.of("K_exp", r"K_{\exp}")
_EXPONENTIAL_NOTE = (
    _EXPONENTIAL_CONE + math(" = ") + "the closure of the " + math("(x, y, z)") + " with "
) + (math("y exp(x/y) ≤ z") + " and " + math("y > 0"))
_SYMMETRIC_NOTE = Formula.of("sym", r"\operatorname{sym}") + math("(M) = (M + Mᵀ)/2")


def related(
    translator: "Translator", sides: Sequence[Side], signs: Sequence[str]
) -> list[Relation]:
    """The sides in shared indices. A short stack gives a relation for each of its parts."""
    shapes = [each.shape for each in sides if not isinstance(each, Formula)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        shape = None
    if shape is not None and 0 in shape:
        return [Relation((), (Verbatim(words("(no entries)")),), ())]
    if any(sign in _MATRIX_SIGNS for sign in signs):
        shape = None

    def terms(at: Subscripts) -> tuple[Term, ...]:
        return tuple(term(each, at) for each in sides)

    def term(side: Side, at: Subscripts) -> Term:
        if isinstance(side, Formula):
            return Verbatim(side)
        if shape is None:
            return translator.whole(side)
        return translator.argument(side, at, shape)

    pieces = translator.pieces(shape or (), terms)
    return [Relation(indices, each, tuple(signs)) for indices, each in pieces]


def all_relations(translator: "Translator", many: Sequence[cp.Constraint]) -> tuple[Term, ...]:
    shown, rest = translator.abridged(many, "constraints")
    return (*(each for one in shown for each in relations(translator, one)), *rest)


def relations(translator: "Translator", constraint: Condition) -> list[Relation]:
    """All that the constraint says."""
    if isinstance(constraint, tuple):
        return related(translator, constraint[::2], constraint[1:2])
    arguments = constraint.args
    if isinstance(constraint, internals.Inequality):
        return _inequality(translator, *arguments)
    if isinstance(constraint, internals.Equality):
        return related(translator, arguments, ["="])
    if sign := _SIGNS.get(type(constraint)):
        return related(translator, [arguments[0], cp.Constant(0)], [sign])
    if isinstance(constraint, cp.PSD):
        return [_semidefinite(translator, arguments[0])]
    if isinstance(constraint, cp.SOC | internals.RSOC | cp.PowConeND):
        return _cones_along_an_axis(translator, constraint)
    if isinstance(constraint, cp.ExpCone | cp.PowCone3D):
        return _cones_of_three(translator, constraint)
    if isinstance(constraint, cp.FiniteSet):
        choices = call("set", translator.whole(arguments[1]))
        pieces = translator.pieces(arguments[0].shape, partial(translator.entry, arguments[0]))
        return [Relation(indices, (term, choices), ("∈",)) for indices, term in pieces]
    sizes = [str(each) for each in (constraint.get_data() or [])[:-1] if isinstance(each, int)]
    name = type(constraint).__name__ + (f"({', '.join(sizes)})" if sizes else "")
    members = call("", *map(translator.whole, arguments))
    return [Relation((), (members, Verbatim(words(name))), ("∈",))]


def _inequality(
    translator: "Translator", low: cp.Expression, high: cp.Expression
) -> list[Relation]:
    """CVXPY keeps a ≥ b as b ≤ a. The side that says more about the variables goes first."""
    found = related(translator, [low, high], ["≤"])
    if 0 in (low.size, high.size):
        return found
    left, right = (sum(_weight(each.sides[side]) for each in found) for side in (0, 1))
    has_variables = [any(_has_variables(each.sides[side]) for each in found) for side in (0, 1)]
    is_turned = has_variables[1] and (not has_variables[0] or (right > left and _is_linear(found)))
    if not is_turned:
        return found
    return [Relation(each.indices, each.sides[::-1], ("≥",)) for each in found]


def _has_variables(term: Term) -> bool:
    return any(isinstance(each, Entry) and not each.symbol.is_data for each in term.walk())


def _weight(term: Term) -> int:
    return sum({Entry: 1, Dot: 2}.get(type(each), 0) for each in term.walk())


def _is_linear(found: list[Relation]) -> bool:
    """Whether the lesser side is a plain sum. ‖x‖ ≤ a·x + b stays as it is."""
    nonlinear = Norm | Power | Call
    return not any(isinstance(each, nonlinear) for one in found for each in one.sides[0].walk())


def _semidefinite(translator: "Translator", matrix: cp.Expression) -> Relation:
    term = translator.whole(matrix)
    if matrix.size > 1 and not (matrix.ndim == 2 and matrix.is_hermitian()):
        translator.symbols.notes["sym"] = _SYMMETRIC_NOTE
        return Relation((), (call("sym", term), ZERO), ("⪰",))
    if isinstance(term, Add) and len(term.terms) == 2 and is_negative(term.terms[1]):
        return Relation((), (term.terms[0], negative(term.terms[1])), ("⪰",))
    if is_negative(term):
        return Relation((), (negative(term), ZERO), ("⪯",))
    return Relation((), (term, ZERO), ("⪰",))


def _nonnegative(translator: "Translator", *parts: cp.Expression) -> list[Relation]:
    return [each for part in parts for each in related(translator, [part, cp.Constant(0)], ["≥"])]


def _cones_along_an_axis(translator: "Translator", cone: cp.Constraint) -> list[Relation]:
    """One cone for each column or row of a matrix, or for a single vector."""
    if isinstance(cone, cp.PowConeND):
        vectors, scalars = cone.args[0], cone.args[1:]
    else:
        vectors = cone.args[-1]
        scalars = cone.args[:-1]
    count = scalars[0].size
    is_batch = vectors.ndim == 2 and vectors.shape[1 - cone.axis] == count
    shape = (vectors.shape[cone.axis],) if is_batch else vectors.shape
    columns = [cp.reshape(each, (count,), order="F") for each in scalars]

    def sides(at: Subscripts) -> tuple[Term, Term]:
        def entry(array: cp.Expression, along: Subscripts) -> Term:
            if is_batch:
                along = along + at if cone.axis == 0 else at + along
            return translator.entry(array, along)

        def weighted(along: Subscripts) -> Term:
            return power(entry(vectors, along), entry(cone.alpha, along))

        ends = [translator.entry(each, at) for each in columns]
        if isinstance(cone, cp.PowConeND):
            means = (reduction("Π", *piece) for piece in translator.pieces(shape, weighted))
            return call("abs", ends[0]), product(means)
        vector = translator.vector(shape, partial(entry, vectors))
        if isinstance(cone, cp.SOC):
            return norm(*vector, Fraction(2)), ends[0]
        return sum_of_squares(*vector), product([TWO, *ends])

    found = [Relation(*piece, ("≤",)) for piece in translator.pieces((count,), sides)]
    if isinstance(cone, cp.SOC):
        return found
    return found + _nonnegative(
        translator, *([vectors] if isinstance(cone, cp.PowConeND) else scalars)
    )


def _cones_of_three(translator: "Translator", cone: cp.Constraint) -> list[Relation]:
    shape = cone.args[0].shape

    def sides(at: Subscripts) -> tuple[Term, Term]:
        x, y, z = (translator.argument(each, at, shape) for each in cone.args)
        if isinstance(cone, cp.ExpCone):
            return call("", x, y, z), Verbatim(_EXPONENTIAL_CONE)
        share = translator.argument(cone.alpha, at, shape)
        return call("abs", z), product([power(x, share), power(y, add([ONE, negative(share)]))])

    if isinstance(cone, cp.ExpCone):
        translator.symbols.notes["exponential cone"] = _EXPONENTIAL_NOTE
        return [Relation(*piece, ("∈",)) for piece in translator.pieces(shape, sides)]
    found = [Relation(*piece, ("≤",)) for piece in translator.pieces(shape, sides)]
    return found + _nonnegative(translator, *cone.args[:2])


def attributes(variable: cp.Variable) -> Iterator[Condition]:
    """What its declaration says, each as a constraint or as two sides and a sign."""
    declared, zero = variable.attributes, cp.Constant(0)
    signs = {"nonneg": "≥", "pos": "≥", "nonpos": "≤", "neg": "≤", "PSD": "⪰", "NSD": "⪯"}
    yield from ((variable, sign, zero) for name, sign in signs.items() if declared[name])
    yield from bounds(variable)
    if declared["symmetric"]:
        yield variable, "=", cp.transpose(variable)
    if declared["hermitian"]:
        yield variable, "=", cp.conj(cp.transpose(variable))
    if declared["imag"]:
        yield cp.real(variable), "=", zero
    if (free := internals.free_entries(variable)) is not None and not free.all():
        yield variable[~free], "=", zero
    sets = {"boolean": Formula.of("{0, 1}", r"\{0, 1\}"), "integer": math("ℤ")}
    for name, members in sets.items():
        if declared[name]:
            chosen = variable if declared[name] is True else variable[tuple(declared[name])]
            yield chosen, "∈", members


def bounds(variable: cp.Variable) -> list[cp.Constraint]:
    """Its attribute `bounds`, as constraints."""
    found = []
    for is_upper, bound in enumerate(variable.bounds or ()):
        if not isinstance(bound, cp.Expression):
            if np.isinf(dense(bound)).all():
                continue
            values = dense(bound)
            bound = cp.Constant(values.flat[0] if (values == values.flat[0]).all() else values)
        found.append(variable <= bound if is_upper else variable >= bound)
    return found


def has_attributes(variable: cp.Variable) -> bool:
    return any(each is not None and each is not False for each in variable.attributes.values())

"""Terms as formulas, with just the brackets that their meaning needs.

A Σ, a Π or a max over an index reaches to the next + or − that stands outside brackets.
"""

from collections.abc import Sequence
from enum import IntEnum
from fractions import Fraction
from itertools import groupby
from math import inf

from convexsvm.duality.printing.algebra import HALF, has_rows, is_negative, is_vector, negative
from convexsvm.duality.printing.alphabet import lowered, raised
from convexsvm.duality.printing.formula import (
    BREAK,
    COMMA,
    SPACE,
    Formula,
    escaped,
    join,
    math,
    matrix,
    number,
)
from convexsvm.duality.printing.scope import Scope
from convexsvm.duality.printing.terms import (
    Add,
    Call,
    Dot,
    Entry,
    Matrix,
    MatrixProduct,
    Norm,
    Number,
    Optimum,
    Power,
    Product,
    Reduction,
    Relation,
    Table,
    Term,
    Transposed,
    Verbatim,
    at_first_position,
)

_LONGEST_FRACTION = 36  # in characters. A longer one keeps its slash, so that a line can break.
_PREFIXES = {Fraction(1, 2): "½", Fraction(1, 4): "¼"}


class Binds(IntEnum):
    """How tightly a term holds together."""

    SUM = 0
    PRODUCT = 1
    POWER = 2
    ATOM = 3


def write(term: Term, scope: Scope) -> Formula:
    match term:
        case Number(value):
            return number(value)
        case Entry(symbol, subscripts):
            return scope.symbol(symbol, subscripts)
        case Add(terms):
            return join([write(terms[0], scope), *(_signed(each, scope) for each in terms[1:])])
        case Product():
            return _product(term, scope)
        case Power():
            return _power(term, scope)
        case Reduction(operator, indices, body):
            inner, bindings = scope.binding(indices, body)
            return (
                inner.operator(operator, bindings) + math(" ") + _tight(body, inner, Binds.PRODUCT)
            )
        case Dot(index, left, right):
            pair = [_tight(each, scope.hiding(index), Binds.POWER) for each in (left, right)]
            return join(pair, math("·"))
        case Norm(index, body, p):
            below = "∞" if p == inf else str(int(p))
            kind = Formula() if p == 2 else Formula.of(lowered(below), f"_{{{math(below).latex}}}")
            return write(body, scope.hiding(index)).bracketed("‖", "‖") + kind
        case Call():
            return _call(term, scope)
        case MatrixProduct(left, right):
            first = Binds.PRODUCT if isinstance(left, MatrixProduct) else Binds.POWER
            pair = [_tight(left, scope, first), _tight(right, scope, Binds.POWER)]
            # Without a gap, a function's name runs into the letter, and [ looks like a subscript.
            is_plain = isinstance(right, Entry | Transposed | Add) and pair[1].text[0] != "["
            has_words = _is_word(left, scope) or _is_word(right, scope)
            return join(pair, Formula() if is_plain and not has_words else SPACE)
        case Matrix(entries, columns):
            rows = (entries[start : start + columns] for start in range(0, len(entries), columns))
            return matrix([write(each, scope) for each in row] for row in rows)
        case Transposed(array):
            return _tight(array, scope, Binds.ATOM) + math("ᵀ")
        case Table(indices, body):
            inner, bindings = scope.binding(indices, body)
            return join([write(body, inner), *map(inner.range, bindings)]).bracketed("[", "]")
        case Relation():
            return write_relations([term], scope)
        case Optimum():
            return _optimum(term, scope)
    assert isinstance(term, Verbatim)
    return term.formula


def _binds(term: Term, scope: Scope) -> Binds:
    if isinstance(term, Add) or is_negative(term):
        return Binds.SUM
    if isinstance(term, Product | Reduction | Dot | MatrixProduct):
        return Binds.PRODUCT
    if isinstance(term, Number):
        return Binds.ATOM if number(term.value).text.replace(".", "").isdigit() else Binds.PRODUCT
    if isinstance(term, Entry) and scope.symbols.spelling(term.symbol).mark:
        return Binds.POWER
    return Binds.POWER if isinstance(term, Power | Transposed) else Binds.ATOM


def _tight(term: Term, scope: Scope, least: Binds) -> Formula:
    """In brackets, unless it binds at least this tightly."""
    formula = write(term, scope)
    return formula if _binds(term, scope) >= least else formula.bracketed()


def _signed(term: Term, scope: Scope) -> Formula:
    if is_negative(term):
        return BREAK + math(" − ") + _tight(negative(term), scope, Binds.PRODUCT)
    return BREAK + math(" + ") + write(term, scope)


def _product(term: Product, scope: Scope) -> Formula:
    if term.coefficient < 0:
        return math("−") + _tight(negative(term), scope, Binds.PRODUCT)
    top, bottom = term.coefficient, 1
    if isinstance(top, Fraction) and (term.divisors or top not in _PREFIXES):
        top, bottom = Fraction(top.numerator), top.denominator
    above = [*([Number(top)] if top != 1 or not term.factors else []), *term.factors]
    below = [*([Number(Fraction(bottom))] if bottom != 1 else []), *term.divisors]
    if not below:
        return _factors(above, scope, last_may_run_on=True)
    last = above[-1]
    is_plain_sum = _may_be_divided(last, below)
    numerator = _factors(above, scope, last_may_run_on=is_plain_sum)
    bare = write(below[0], scope) if len(below) == 1 else _factors(below, scope, True)
    is_one_piece = len(below) == 1 and _binds(below[0], scope) >= Binds.POWER
    slashed = numerator + math("/") + (bare if is_one_piece else bare.bracketed())
    if max(len(numerator.text), len(bare.text)) > _LONGEST_FRACTION:
        return slashed
    if is_plain_sum:
        front = _factors(above[:-1], scope, False).latex or "1"
        return Formula.of(
            slashed.text, rf"\frac{{{front}}}{{{bare.latex}}}{write(last, scope).latex}"
        )
    over = write(last, scope) if len(above) == 1 else numerator
    return Formula.of(slashed.text, rf"\frac{{{over.latex}}}{{{bare.latex}}}")


def _may_be_divided(term: Term, divisors: Sequence[Term]) -> bool:
    """Whether it is a Σ that needs no brackets before a slash, as in Σᵢ ξᵢ/n."""
    if not (isinstance(term, Reduction) and term.operator == "Σ"):
        return False
    has_slash = any(
        isinstance(each, Product) and (each.divisors or each.coefficient % 1)
        for each in term.walk()
    )
    # A sum in the divisor would take the same letter, and seem to lie inside this one.
    return not has_slash and not any(each.indices_used for each in divisors)


def _factors(factors: Sequence[Term], scope: Scope, last_may_run_on: bool) -> Formula:
    result = Formula()
    for place, factor in enumerate(factors):
        if isinstance(factor, Number) and place == 0:
            is_prefix = isinstance(factor.value, Fraction) and factor.value in _PREFIXES
            result += math(_PREFIXES[Fraction(factor.value)]) if is_prefix else number(factor.value)
            continue
        is_last = last_may_run_on and place == len(factors) - 1
        is_alone = all(isinstance(each, Number) for each in factors[:-1]) and is_last
        runs_on = (is_last and isinstance(factor, Reduction | MatrixProduct)) or (
            is_alone and isinstance(factor, Dot)
        )
        formula = _tight(factor, scope, Binds.PRODUCT if runs_on else Binds.POWER)
        if place:
            result += _gap(factors[place - 1], factor, formula, scope)
        result += formula
    return result


def _gap(before: Term, factor: Term, written: Formula, scope: Scope) -> Formula:
    """What keeps two factors from reading as one number, one word or a function."""
    is_long_number = isinstance(before, Number) and "e" in number(before.value).text
    if written.text[0].isdigit() or is_long_number or _is_word(before, scope):
        return math("·")
    if written.text[0] == "(":
        return Formula()
    if written.text[0] == "‖":  # which, inside a norm, could be taken for its end
        return SPACE if None in scope.bindings.values() else Formula()
    base = factor.base if isinstance(factor, Power) else factor
    is_kernel = isinstance(base, Entry) and base.symbol.is_gram_matrix
    is_open = isinstance(before, Power) and not write(before, scope).text[-1].isdigit()
    if isinstance(base, Entry) and not (is_kernel or is_open or _is_word(base, scope)):
        return Formula()
    return SPACE


def _is_word(term: Term, scope: Scope) -> bool:
    return any(
        isinstance(each, Entry) and scope.symbols.spelling(each.symbol).is_word
        for each in (term.walk() if isinstance(term, MatrixProduct | Transposed) else [term])
    )


def _power(term: Power, scope: Scope) -> Formula:
    if term.exponent == HALF and len((bare := write(term.base, scope)).text) <= _LONGEST_FRACTION:
        is_short = isinstance(term.base, Entry | Number) and _binds(term.base, scope) == Binds.ATOM
        text = bare.text if is_short else f"({bare.text})"
        return Formula.of(f"√{text}", rf"\sqrt{{{bare.latex}}}")
    base, exponent = _tight(term.base, scope, Binds.ATOM), write(term.exponent, scope)
    if isinstance(term.base, Call) and term.base.name not in ("abs", "", "max", "min"):
        base = base.bracketed()  # log(x)² could be read as log(x²)
    is_integer = exponent.text.removeprefix("−").isdecimal()
    text = raised(exponent.text) if is_integer else f"^({exponent.text})"
    is_fraction = isinstance(term.exponent, Number) and "/" in exponent.text
    above = math(exponent.text) if is_fraction else exponent
    return base + Formula.of(text, f"^{{{above.latex}}}")


def _call(term: Call, scope: Scope) -> Formula:
    arguments = join((write(each, scope) for each in term.arguments), COMMA)
    if term.name == "abs":
        return arguments.bracketed("|", "|")
    if term.name in ("exp", "log", "max", "min", ""):
        name = math(term.name)
    else:
        name = Formula.of(term.name, escaped(term.name))
    return scope.entry_of(name + arguments.bracketed(), term.subscripts, term.shape)


def _optimum(term: Optimum, scope: Scope) -> Formula:
    variables = join((write(each, scope) for each in term.variables), COMMA)
    formula = math(term.operator) + " over " + variables + " of " + write(term.objective, scope)
    if term.relations:
        formula += " subject to " + join((write(each, scope) for each in term.relations), COMMA)
    return formula.bracketed()


def write_relations(relations: Sequence[Relation], scope: Scope) -> Formula:
    """Neighbours that end alike share their end, as in ξᵢ⁺, ξᵢ⁻ ≥ 0."""
    halves = [_halves(each, scope) for each in relations]
    groups = [
        join((first for first, _ in group), COMMA) + rest
        for rest, group in groupby(halves, key=lambda pair: pair[1])
    ]
    return join(groups, Formula.of(",  ", r",\quad ") + BREAK)


def _halves(relation: Relation, scope: Scope) -> tuple[Formula, Formula]:
    """The first side, and all that follows it."""
    running = []
    for index in relation.indices:
        sides = [each for each in relation.sides if index in each.indices_used]
        is_hidden = None in scope.bindings.values()
        if (
            not is_hidden
            and has_rows(relation, index)
            and all(is_vector(each, index) for each in sides)
        ):
            scope = scope.hiding(index)
        elif index.size == 1:
            sides = [at_first_position(each, index) for each in relation.sides]
            relation = Relation(relation.indices, tuple(sides), relation.signs)
        elif sides:
            running.append(index)
    scope, bindings = scope.binding(running, relation)
    first, *others = (write(each, scope) for each in relation.sides)
    rest = [
        BREAK + math(f" {sign} ") + side for sign, side in zip(relation.signs, others, strict=True)
    ]
    ranges = [BREAK + scope.range(each) for each in bindings if not each.is_implied]
    return first, join([*rest, *ranges])

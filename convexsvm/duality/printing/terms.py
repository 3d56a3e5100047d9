"""The form between a CVXPY tree and its formula: one entry, written with indices.

X @ w is the sum over j of X[i, j]·w[j], with i left free. An index has no letter until it is
written, so that none can clash. Positions count from 0 here, and from 1 in print.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

import cvxpy as cp

from convexsvm.duality.printing.formula import Formula
from convexsvm.duality.trees import nodes
from convexsvm.numerics.arrays import Indices

Real: TypeAlias = Fraction | float
Kind: TypeAlias = Literal["variable", "parameter", "constant", "positions", "abbreviation"]


@dataclass(frozen=True, eq=False)
class Index:
    """It runs over `size` positions."""

    size: int


@dataclass(frozen=True, eq=False)
class Symbol:
    """One thing that gets a letter: a leaf of a tree, or a subtree that is written once."""

    kind: Kind
    source: cp.Expression
    name: str | None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.source.shape)

    @cached_property
    def is_data(self) -> bool:
        return not any(isinstance(each, cp.Variable) for each in nodes([self.source]))

    @property
    def is_gram_matrix(self) -> bool:
        is_square = len(self.shape) == 2 and self.shape[0] == self.shape[1]
        return self.name == "K" and self.is_data and is_square

    @property
    def vector_axis(self) -> int | None:
        """The axis whose index may be left out: data are rows xᵢ, and weights are columns wₖ."""
        if len(self.shape) not in (1, 2) or self.is_gram_matrix:
            return None
        return len(self.shape) - 1 if self.is_data else 0


@dataclass(frozen=True)
class Term:
    def parts(self) -> Iterator["Term"]:
        for field in fields(self):
            value = getattr(self, field.name)
            yield from (each for each in _as_tuple(value) if isinstance(each, Term))

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in self.parts():
            yield from part.walk()

    @cached_property
    def indices_used(self) -> frozenset[Index]:
        if isinstance(self, Step):
            return frozenset([self.index])
        return frozenset[Index]().union(*(part.indices_used for part in self.parts()))


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


@dataclass(frozen=True)
class Position(Term):
    """A fixed subscript."""

    value: int


@dataclass(frozen=True)
class Step(Term):
    """The subscript start + step·index."""

    index: Index
    start: int = 0
    step: int = 1


@dataclass(frozen=True)
class Lookup(Term):
    """The subscript that a table of positions holds at these subscripts."""

    table: Symbol
    subscripts: tuple["Subscript", ...]

    @property
    def positions(self) -> Indices:
        positions: Indices = self.table.source.value.astype(int)
        return positions


Subscript: TypeAlias = Position | Step | Lookup
Subscripts: TypeAlias = tuple[Subscript, ...]


@dataclass(frozen=True)
class Number(Term):
    value: Real


@dataclass(frozen=True)
class Entry(Term):
    """With no subscripts it is the whole array."""

    symbol: Symbol
    subscripts: Subscripts = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.symbol.shape


@dataclass(frozen=True)
class Add(Term):
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Product(Term):
    coefficient: Real
    factors: tuple[Term, ...]
    divisors: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Power(Term):
    base: Term
    exponent: Term


@dataclass(frozen=True)
class Reduction(Term):
    """The operator is Σ, Π, max or min."""

    operator: str
    indices: tuple[Index, ...]
    body: Term


@dataclass(frozen=True)
class Dot(Term):
    """The sum of left·right over an index that is not written."""

    index: Index
    left: Term
    right: Term


@dataclass(frozen=True)
class Norm(Term):
    """The p-norm over an index that is not written."""

    index: Index
    body: Term
    p: Real


@dataclass(frozen=True)
class Call(Term):
    """A function. If it gives an array, that has a `shape`, and `subscripts` pick an entry."""

    name: str
    arguments: tuple[Term, ...]
    shape: tuple[int, ...] = ()
    subscripts: Subscripts = ()


@dataclass(frozen=True)
class MatrixProduct(Term):
    left: Term
    right: Term


@dataclass(frozen=True)
class Transposed(Term):
    matrix: Term


@dataclass(frozen=True)
class Table(Term):
    """The whole array whose entries are the body."""

    indices: tuple[Index, ...]
    body: Term


@dataclass(frozen=True)
class Matrix(Term):
    """Its entries, row after row."""

    entries: tuple[Term, ...]
    columns: int


@dataclass(frozen=True)
class Verbatim(Term):
    """Something that is written already, such as the name of a cone."""

    formula: Formula


@dataclass(frozen=True)
class Relation(Term):
    """The sides, with a sign between each two, for all values of the indices."""

    indices: tuple[Index, ...]
    sides: tuple[Term, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True)
class Optimum(Term):
    """The least or the greatest value over some variables, under some relations."""

    operator: str
    variables: tuple[Term, ...]
    objective: Term
    relations: tuple[Term, ...]


def at_first_position(term: Term, index: Index) -> Term:
    """The term without an index that has only one value."""
    if index not in term.indices_used:
        return term
    if isinstance(term, Step):
        return Position(term.start)
    changes: dict[str, Any] = {}
    for field in fields(term):
        value = getattr(term, field.name)
        new = tuple(
            at_first_position(each, index) if isinstance(each, Term) else each
            for each in _as_tuple(value)
        )
        changes[field.name] = new if isinstance(value, tuple) else new[0]
    term = replace(term, **changes)
    if isinstance(term, Lookup) and not term.indices_used:
        return Position(int(term.positions[fixed(term.subscripts)]))
    return term


def fixed(subscripts: Subscripts) -> tuple[int, ...]:
    """The values of those that are fixed."""
    return tuple(each.value for each in subscripts if isinstance(each, Position))

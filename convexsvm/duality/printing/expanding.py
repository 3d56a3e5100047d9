"""A small problem with its numbers written out, as one would set it up by hand."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import cvxpy as cp
import numpy as np

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.printing import trees
from convexsvm.duality.printing.algebra import add, literal, product
from convexsvm.duality.printing.arrays import dense
from convexsvm.duality.printing.entries import Translator
from convexsvm.duality.printing.formula import Formula
from convexsvm.duality.printing.layout import Block
from convexsvm.duality.printing.polynomials import Collector
from convexsvm.duality.printing.printer import Printer
from convexsvm.duality.printing.symbols import Symbols
from convexsvm.duality.printing.terms import (
    Call,
    Entry,
    Index,
    Matrix,
    Position,
    Relation,
    Step,
    Subscripts,
    Term,
    fixed,
)
from convexsvm.duality.printing.writing import write
from convexsvm.duality.trees import nodes
from convexsvm.errors import InputError

MOST_UNKNOWNS, MOST_CONSTRAINTS, MOST_ENTRIES = 50, 200, 2500
_DEEPEST, _MOST_NODES = 60, 20_000

T = TypeVar("T")


def expanded(
    problem: cp.Problem, title: str = "", constraint_names: Iterable[str | None] = ()
) -> Block:
    """The problem with numbers for its constants, its sums multiplied out, and a line for each
    scalar constraint. An atom that is no polynomial keeps its form around its arguments.

    Examples
    --------
    >>> from convexsvm.duality.printing import expanded
    >>> x = cp.Variable(2, name="x")
    >>> print(expanded(cp.Problem(cp.Minimize(cp.square(x[0] - 2 * x[1])), [x >= [1, 3]])))
      minimise    x₁² + 4x₂² − 4x₁x₂
      subject to  x₁ ≥ 1
                  x₂ ≥ 3
    """
    _require_small(problem)
    return _ExpandingPrinter().problem(title, problem, constraint_names)


def _require_small(problem: cp.Problem) -> None:
    ordered = nodes([problem])
    arrays = [each for each in ordered if isinstance(each, cp.Expression)]
    sizes = [
        (
            sum(each.size for each in arrays if isinstance(each, cp.Variable)),
            MOST_UNKNOWNS,
            "unknowns",
        ),
        (sum(each.size for each in problem.constraints), MOST_CONSTRAINTS, "scalar constraints"),
        (max(each.size for each in arrays), MOST_ENTRIES, "entries in one array"),
        *zip(trees.extent(ordered), (_MOST_NODES, _DEEPEST), ("operations", "levels"), strict=True),
    ]
    for size, most, what in sizes:
        if size > most:
            raise InputError(
                f"This program has {size:,} {what}, but its numbers can be written out for at "
                f"most {most:,}. Use only a few of the points, or print the program without "
                "expanding it."
            )


class _ExpandingTranslator(Translator):
    """It takes every position in turn, where its base would bring in an index."""

    def __init__(self, symbols: Symbols) -> None:
        super().__init__(symbols)
        self._collector = Collector()
        self._known: dict[tuple[int, Subscripts], tuple[cp.Expression, Term]] = {}

    def entry(self, node: cp.Expression, at: Subscripts) -> Term:
        if (id(node), at) not in self._known:
            self._known[id(node), at] = node, self._collector.collected(self._entry(node, at))
        return self._known[id(node), at][1]

    def _entry(self, node: cp.Expression, at: Subscripts) -> Term:
        if not _is_number(node):
            term = self.spelled_out(node, at)
            is_left_whole = isinstance(term, Call) and isinstance(node, internals.AffAtom)
            return (is_left_whole and self._linear(node, at)) or term
        value = np.reshape(dense(node.value), node.shape)[fixed(at)]
        return (
            literal(value)
            if np.isrealobj(value)
            else Entry(self.symbols.of_leaf(cp.Constant(value))[0])
        )

    def _linear(self, node: cp.Expression, at: Subscripts) -> Term | None:
        """For an atom such as cumsum or kron, from what it does to each unit array."""
        varying = [each for each in node.args if not _is_number(each)]
        if len(varying) != 1 or not (node.is_affine() and node.is_real() and varying[0].is_real()):
            return None
        terms = []
        for position in _positions(varying[0].shape):
            unit = np.zeros(varying[0].shape)
            unit[fixed(position)] = 1
            values = [unit if each is varying[0] else dense(each.value) for each in node.args]
            slope = np.reshape(dense(node.numeric(values)), node.shape)[fixed(at)]
            terms.append(product([literal(slope), self.entry(varying[0], position)]))
        return add(terms)

    def _stacked(self, node: cp.Expression, at: Subscripts) -> Term | None:
        place = int(internals.sources(node)[fixed(at)])
        for argument in node.args:
            if place < argument.size:
                return self.entry(argument, _positions(argument.shape)[place])
            place -= argument.size
        return None

    def abridged(self, parts: Sequence[T], noun: str) -> tuple[Sequence[T], list[Term]]:
        return parts, []

    def pieces(
        self, shape: Sequence[int], build: Callable[[Subscripts], T]
    ) -> list[tuple[tuple[Index, ...], T]]:
        return [((), build(at)) for at in _positions(shape)]

    def vector(
        self, shape: Sequence[int], build: Callable[[Subscripts], Term]
    ) -> tuple[tuple[Index, ...], Term]:
        entries = tuple(map(build, _positions(shape)))
        index = Index(len(entries))
        return (index,), Call("", entries, (index.size,), (Step(index),))

    def whole(self, node: cp.Expression) -> Term:
        entries = tuple(self.entry(node, at) for at in _positions(node.shape))
        if node.size == 1:
            return entries[0]
        if node.ndim == 2:
            return Matrix(entries, node.shape[1])
        for length in node.shape[::-1]:
            starts = range(0, len(entries), length)
            entries = tuple(Call("", entries[start : start + length]) for start in starts)
        return entries[0]


class _ExpandingPrinter(Printer):
    translator_class = _ExpandingTranslator

    def _lines(self, relations: Sequence[Relation]) -> list[Formula]:
        return [write(each, self._scope) for each in relations]

    def _shown(self, many: Sequence[cp.Constraint | cp.Variable]) -> list[int]:
        return list(range(len(many)))


def _is_number(node: cp.Expression) -> bool:
    return not (node.variables() or node.parameters()) and node.value is not None


def _positions(shape: Sequence[int]) -> list[Subscripts]:
    return [tuple(map(Position, each)) for each in np.ndindex(*shape)]

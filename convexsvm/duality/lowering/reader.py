"""Reading a statement's expressions as affine rows, with a symbol for each nonlinear atom.

The unknowns are, in this order: the decision values F, the weights w, the intercept b, the other
variables, and the values of the atoms. So no entry of Φ is ever read.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cone_form import simplified
from convexsvm.duality.cvxpy_internals import AddExpression, AffAtom, Leaf, MulExpression
from convexsvm.duality.deriving.naming import atom_name
from convexsvm.duality.graph.evaluation import Evaluator
from convexsvm.duality.graph.expressions import Reader
from convexsvm.duality.graph.nodes import Add, Gather, Negate, Node
from convexsvm.duality.lowering.quadratic_forms import as_squares
from convexsvm.duality.lowering.rows import Rows
from convexsvm.duality.trees import nodes
from convexsvm.errors import InputError
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Indices, Matrix
from convexsvm.numerics.enclosures import exactly

# Φ for some points: a placeholder with no value, or the matrix itself.
FeatureBlock: TypeAlias = cp.Parameter | Matrix

_MANY = 200  # rows, from which a sum that is repeated in each gets a variable of its own


class NotLowered(Exception):
    """The statement is not a `Composite`. The `reason` is a phrase that follows the `term`."""

    def __init__(self, term: str, reason: str) -> None:
        super().__init__(term, reason)
        self.term, self.reason = term, reason

    def __str__(self) -> str:
        return f"{self.term} {self.reason}"


class Symbol(NamedTuple):
    """The unknowns at these `places` are the entries of a variable, or of an atom's value."""

    name: str
    source: Any
    places: slice


class StatementReader(Reader):
    """Reads the expressions below these `roots`.

    Attributes
    ----------
    f_places, w_places : slice
        Where F and w are among the `size` unknowns.
    symbols : list of Symbol
        All the unknowns after those, beginning with b if there is one.
    sums : dict
        From each variable that stands for a long sum, to the equality that defines it.
    """

    def __init__(
        self,
        roots: Sequence[Any],
        w: cp.Variable,
        b: cp.Variable | None,
        features: Sequence[FeatureBlock],
        level: float = 0.0,
    ) -> None:
        self._w, self._b, self._features, self._level = w, b, features, level
        self.outputs = math.prod(w.shape[1:])
        self._starts = self.outputs * np.cumsum([0, *(each.shape[0] for each in features)])
        self.f_places = slice(0, int(self._starts[-1]))
        self.w_places = slice(self.f_places.stop, self.f_places.stop + w.size)
        self.size = self.w_places.stop
        self.symbols: list[Symbol] = []
        self.sums: dict[cp.Variable, cp.Constraint] = {}
        self._equivalents: dict[int, cp.Expression] = {}
        self._kept: list[cp.Expression] = []  # since nodes are remembered by their id
        self._blocks: dict[int, int | None] = {}

        found = self._scan(roots)
        variables = [each for each, _ in found if isinstance(each, cp.Variable) and each is not w]
        for variable in {each.id: each for each in [b, *variables] if each is not None}.values():
            self._allocate(spoken_name(variable), variable)
        places = {
            each.source.id: _numbered(each.places, each.source.shape) for each in self.symbols
        }
        for atom, name in found:
            if not isinstance(atom, cp.Variable):
                self._allocate(name, atom)
        self._symbol_of = {id(each.source): each for each in self.symbols}
        super().__init__({**places, w.id: _numbered(self.w_places, w.shape)}, self.size)
        self._evaluator = Evaluator(self.size)

    def rows(self, expression: cp.Expression, name: str, order: Indices | None = None) -> Rows:
        """Its entries in C order, or these of them. `name` is that of its term or constraint."""
        try:
            node = self(expression)
            affine, _ = self._evaluator.affine(node if order is None else Gather(order, node))
        except InputError:
            raise NotLowered(name, "uses the features other than through f") from None
        return Rows(affine.matrix, affine.offset)

    def constant(self, expression: cp.Expression, shape: tuple[int, ...]) -> Enclosure:
        """Its entries, broadcast to this shape."""
        return self._evaluator.enclose(self.broadcast(expression, shape), exactly(np.zeros(0)))

    # The symbols.

    def _scan(self, roots: Iterable[Any], name: str = "") -> list[tuple[Any, str]]:
        """The variables and the nonlinear atoms, each with the name that the user knows it by."""
        found: dict[int, tuple[Any, str]] = {}
        for node in nodes(roots):
            for arg in node.args:
                if id(arg) not in self._equivalents and _is_repeated_sum(arg, node):
                    variable = self._equivalents[id(arg)] = cp.Variable(arg.shape)
                    self.sums[variable] = variable == arg.copy()
                    found[id(variable)] = variable, ""
            if isinstance(node, cp.Variable):
                found[id(node)] = node, ""
            elif isinstance(node, cp.Constraint | AffAtom) or node.is_constant():
                continue
            elif (equivalent := _by_entries(node)) is None:
                found[id(node)] = node, name or atom_name(node)
            else:
                self._equivalents[id(node)] = equivalent
                for atom, own in self._scan([equivalent], name or atom_name(node)):
                    found.setdefault(id(atom), (atom, own))
        return list(found.values())

    def _allocate(self, name: str, source: cp.Expression) -> None:
        self.symbols.append(Symbol(name, source, slice(self.size, self.size + source.size)))
        self.size += source.size

    # The nodes.

    def _read(self, node: Any) -> Node:
        if id(node) in self._equivalents:
            return self(self._equivalents[id(node)])
        if id(node) in self._symbol_of:
            return Gather(_numbered(self._symbol_of[id(node)].places), self._unknowns)
        if (places := self._places_in_f(node)) is not None:
            f = self._decision_values(places, node.shape)
            return f if self._b is None else Add(f, Negate(self._intercepts(node.shape)))
        if isinstance(node, AddExpression) and (total := self._sum_with_f(node)) is not None:
            return total
        if self._is_times_w(node) and (moved := _with_w_inside(node.args[0], self._w)) is not None:
            return self(moved)
        return super()._read(node)

    def _decision_values(self, places: Indices, shape: tuple[int, ...]) -> Node:
        f = Gather(places, self._unknowns)
        return Add(f, self._levels(shape)) if self._level else f

    def _levels(self, shape: tuple[int, ...]) -> Node:
        self._kept.append(levels := cp.Constant(np.full(shape, self._level)))
        return self(levels)

    def _is_times_w(self, node: Any) -> bool:
        return type(node) is MulExpression and node.args[1] is self._w

    def _places_in_f(self, node: Any) -> Indices | None:
        """Where the values of Φw + b are, if the node is Φw."""
        if not self._is_times_w(node):
            return None
        matrix = node.args[0]
        if id(matrix) not in self._blocks:
            numbers = (k for k, each in enumerate(self._features) if _stands_for(matrix, each))
            self._blocks[id(matrix)] = next(numbers, None)
        block = self._blocks[id(matrix)]
        return None if block is None else np.arange(*self._starts[block : block + 2])

    def _intercepts(self, shape: tuple[int, ...]) -> Node:
        assert self._b is not None
        return Gather(np.broadcast_to(np.arange(self.outputs), shape), self(self._b))

    def _sum_with_f(self, node: AddExpression) -> Node | None:
        """Taking Φw + b as one unknown keeps b out of the rows, and so keeps the origin free."""
        addends = [each for each in node.args if each.shape == node.shape]
        product = next((each for each in addends if self._places_in_f(each) is not None), None)
        intercept = next((each for each in node.args if self._is_intercept(each)), None)
        if product is None or intercept is None:
            return None
        others = list(node.args)
        for used in (product, intercept):
            del others[next(k for k, each in enumerate(others) if each is used)]
        places = self._places_in_f(product)
        assert places is not None
        f = self._decision_values(places, node.shape)
        return Add(f, *(self.broadcast(each, node.shape) for each in others)) if others else f

    def _is_intercept(self, node: Any) -> bool:
        """Whether it is b, repeated down the rows."""
        while isinstance(node, internals.Promote | internals.BroadcastTo | cp.reshape):
            if self.outputs > 1 and node.shape[-1:] != (self.outputs,):
                return False
            node = node.args[0]
        is_a_row = self.outputs == 1 or node.shape[-1:] == (self.outputs,)
        return node is self._b and is_a_row


def _is_repeated_sum(arg: Any, parent: Any) -> bool:
    """Whether it adds up many unknowns for many rows, as the mean in f − mean(f) does.

    Written out, that would be an n × n matrix.
    """
    if not (isinstance(arg, AffAtom) and parent.size >= _MANY * arg.size):
        return False
    if arg.is_constant() or not arg.is_affine():
        return False
    return any(each.size >= _MANY * arg.size and not each.is_constant() for each in nodes([arg]))


def spoken_name(variable: cp.Variable) -> str:
    """For a message, in which CVXPY's own name, such as var12, would tell the user nothing."""
    return internals.given_name(variable) or "a variable that you did not name"


def _numbered(places: slice, shape: tuple[int, ...] = (-1,)) -> Indices:
    return np.arange(places.start, places.stop).reshape(shape)


def _stands_for(matrix: cp.Expression, block: FeatureBlock) -> bool:
    if isinstance(block, cp.Parameter) or not isinstance(matrix, cp.Constant):
        return matrix is block
    value = matrix.value
    if value is block:
        return True
    if value.shape != block.shape or sparse.issparse(value) != sparse.issparse(block):
        return False
    return not (value != block).nnz if sparse.issparse(block) else np.array_equal(value, block)


def _with_w_inside(matrix: Any, w: cp.Variable) -> cp.Expression | None:
    """L(Φ) @ w as L(Φ @ w), where L only picks and combines the rows of a placeholder Φ."""
    if isinstance(matrix, Leaf):
        return matrix @ w if _has_placeholder(matrix) else None
    holders = [each for each in matrix.args if _has_placeholder(each)]
    inside: list[Any] = [_with_w_inside(each, w) for each in holders]
    if not holders or any(each is None for each in inside):
        return None
    first = inside[0]
    others = [each for each in matrix.args if not _has_placeholder(each)]
    if isinstance(matrix, AddExpression) and not others:
        return sum(inside[1:], first)
    if len(holders) > 1:
        return None
    if isinstance(matrix, internals.NegExpression):
        return -first
    if isinstance(matrix, cp.multiply | internals.DivExpression):
        factor = others[0].args[0] if isinstance(others[0], internals.Promote) else others[0]
        if factor.size > 1 or matrix.shape != holders[0].shape:
            return None
        if isinstance(matrix, cp.multiply):
            return factor * first
        return first / factor if holders[0] is matrix.args[0] else None
    if holders[0].ndim < 2:
        return None
    if isinstance(matrix, cp.Sum) and matrix.axis == 0 and not matrix.keepdims:
        return cp.sum(first, axis=0)
    if isinstance(matrix, internals.index | internals.special_index):
        key = internals.index_key(matrix)
        if isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], slice):
            key = key[0] if key[1] == slice(None) else key
        return first[key] if not isinstance(key, tuple) and np.ndim(key) < 2 else None
    if type(matrix) is MulExpression and holders[0] is matrix.args[1]:
        return others[0] @ first
    return None


def _has_placeholder(node: cp.Expression) -> bool:
    return any(each.value is None for each in node.parameters())


def _by_entries(atom: Any) -> cp.Expression | None:
    """A norm or a sum of squares, written with a function of single entries."""
    if (simpler := simplified(atom)) is not atom:
        return simpler
    if isinstance(atom, cp.norm1):
        return cp.sum(cp.abs(atom.args[0]), atom.axis, atom.keepdims)
    if isinstance(atom, cp.norm_inf):
        return cp.max(cp.abs(atom.args[0]), atom.axis, atom.keepdims)
    if isinstance(atom, cp.Pnorm) and atom.size == atom.args[0].size and atom.p > 1:
        return cp.reshape(cp.abs(atom.args[0]), atom.shape, order="C")
    if isinstance(atom, cp.quad_over_lin) and atom.args[1].is_constant():
        return cp.sum(cp.square(atom.args[0]), atom.axis, atom.keepdims) / atom.args[1]
    if isinstance(atom, cp.QuadForm) and (matrix := atom.args[1].value) is not None:
        return as_squares(atom.args[0], matrix)
    return None

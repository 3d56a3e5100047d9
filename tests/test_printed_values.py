"""A printed formula, read back from its text, has the value of the tree that it came from."""

import re

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from convexsvm.duality.printing import Printer, expanded
from tests.reading_formulas import value_of


def dense(tree):
    """CVXPY cannot evaluate a norm along an axis of a sparse value."""
    return tree + 1 if sparse.issparse(tree.value) else tree


class RandomTrees:
    """Expressions of any shape on a few leaves with small integer values. They need not be DCP."""

    def __init__(self, seed):
        self.random, self.leaves, self.arrays = np.random.default_rng(seed), {}, {}
        self.letters = {0: list("CλμΩ"), 1: list("αβγδεζηθικνξπρστυχψω"), 2: list("ABDEFGNOQWYZ")}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def size(self):
        return self.pick(2, 3)

    def leaf(self, shape, is_variable):
        if 1 in shape:
            return cp.reshape(self.leaf(tuple(n for n in shape if n > 1), is_variable), shape, "F")
        if (shape, is_variable) not in self.leaves:
            if not self.letters[len(shape)]:
                return cp.Constant(np.full(shape, 2.0))
            name, value = self.letters[len(shape)].pop(0), self.random.integers(-3, 4, shape) * 1.0
            self.arrays[name] = value
            if len(shape) == 2:
                self.arrays[name.lower()] = value.T if is_variable else value
                value = sparse.csr_array(value) if name == "D" and not is_variable else value
            kind = cp.Variable if is_variable else None
            leaf = kind(shape, name=name, value=value) if kind else cp.Constant(value, name=name)
            self.leaves[shape, is_variable] = leaf
        return self.leaves[shape, is_variable]

    def tree(self, shape, depth):
        if depth == 0:
            return self.leaf(shape, self.pick(True, True, False))

        def of(*other):
            return self.tree(other, depth - 1)

        ways = self.entrywise(shape, of) + [self.scalars, self.vectors, self.matrices][len(shape)](
            of, *shape
        )
        return self.pick(*ways)()

    def entrywise(self, shape, of):
        def same():
            return of(*shape)

        def smaller():
            return of(*self.pick((), shape, shape[1:], (*shape[:1], 1)[: len(shape)]))

        number = self.pick(2, -1, 0.5, -0.25, 3, 1 / 3, -1.5)
        return [
            lambda: same() + smaller(),
            lambda: smaller() - same(),
            lambda: -same(),
            lambda: number * same(),
            lambda: same() / number,
            lambda: number - same(),
            lambda: cp.multiply(same(), smaller()),
            lambda: same() / (1 + cp.abs(smaller())),
            lambda: self.pick(cp.square, cp.abs, cp.pos, cp.neg, cp.huber)(same()),
            lambda: self.pick(cp.sqrt, cp.log, cp.entr, cp.inv_pos)(1 + cp.abs(same())),
            lambda: self.pick(cp.rel_entr, cp.kl_div)(1 + cp.abs(same()), 2 + cp.pos(smaller())),
            lambda: self.pick(cp.logistic, cp.xexp)(cp.minimum(same(), smaller(), 1)),
            lambda: cp.power(cp.abs(same()), self.pick(3, 1.5)),
        ]

    def reduction(self):
        return self.pick(cp.sum, cp.sum, cp.max, cp.min, cp.sum_squares, cp.norm1, cp.norm_inf)

    def scalars(self, of):
        n, m = self.size(), self.size()
        return [
            lambda: self.reduction()(of(n)),
            lambda: self.pick(cp.sum, cp.sum_squares, cp.max)(of(n, m)),
            lambda: self.pick(cp.norm2, cp.prod, cp.log_sum_exp)(of(n)),
            lambda: cp.pnorm(of(n), self.pick(3, 1.5)),
            lambda: of(n) @ of(n),
            lambda: of(n)[self.pick(0, -1)],
            lambda: of(n, m)[1, 0],
            lambda: cp.trace(of(n, n)),
            lambda: cp.quad_over_lin(of(n), 1 + cp.abs(of())),
            lambda: cp.sum_largest(of(3), 2),
            lambda: cp.sigma_max(of(n, m)),
        ]

    def vectors(self, of, n):
        m = self.size()
        ways = [
            lambda: of(n, m) @ of(m),
            lambda: of(m) @ of(m, n),
            lambda: self.reduction()(dense(of(n, m)), axis=1),
            lambda: self.reduction()(dense(of(m, n)), axis=0),
            lambda: of(n + 1)[self.pick(slice(1, None), slice(-1))],
            lambda: of(n)[::-1],
            lambda: of(3)[self.random.integers(3, size=n)],
            lambda: of(m, n)[1],
            lambda: of(n, m)[:, 0],
            lambda: cp.cumsum(of(n)),
        ]
        if n > 1:
            ways += [lambda: cp.hstack([of(n - 1), of()]), lambda: cp.diag(of(n, n))]
        return [*ways, lambda: cp.vec(of(2, 2), "F")] if n == 4 else ways

    def matrices(self, of, n, m):
        k = self.size()
        ways = [
            lambda: of(n, k) @ of(k, m),
            lambda: of(m, n).T,
            lambda: cp.outer(of(n), of(m)),
            lambda: cp.sum(of(n, k), axis=1, keepdims=True) + of(n, m),
            lambda: cp.vstack([of(m) for _ in range(n)]),
            lambda: of(n + 1, m)[1:],
        ]
        return [*ways, lambda: cp.diag(of(n))] if n == m > 1 else ways

    def scalar(self):
        """Weights that differ from entry to entry show any that is out of place."""
        shape = self.pick((), (3,), (2, 3))
        tree = self.tree(shape, self.pick(2, 3, 3))
        weights = self.random.integers(1, 9, shape) * 1.0
        self.arrays["H"] = self.arrays["h"] = weights
        return cp.sum(cp.multiply(cp.Constant(weights, name="H"), tree))


def with_definitions(arrays, printer):
    """And the lists of positions, and the abbreviations, from the lines under "where"."""
    arrays = dict(arrays)
    for line in printer.where():
        if found := re.fullmatch(r"(\S+) = \(([\d, ]+)\)", line.text):
            arrays.setdefault(found[1], [int(each) for each in found[2].split(", ")])
    return arrays


@pytest.mark.parametrize("seeds", np.split(np.arange(600), 2), ids=range(2))
def test_a_formula_has_the_value_of_its_tree(seeds):
    for seed in seeds:
        trees, printer = RandomTrees(seed), Printer()
        tree = trees.scalar()
        text = printer.expression(tree).text
        value = value_of(text, with_definitions(trees.arrays, printer))
        assert value == pytest.approx(tree.value, rel=1e-5, abs=1e-9), (seed, text)


def test_an_expanded_formula_has_the_value_of_its_tree():
    for seed in range(100):
        trees = RandomTrees(seed)
        tree = trees.scalar()
        if sum(each.size for each in tree.variables()) <= 50:
            text = expanded(cp.Problem(cp.Minimize(tree))).rows[0].formula.text
            value = value_of(text, trees.arrays)
            assert value == pytest.approx(tree.value, rel=1e-4, abs=1e-3), (seed, text)

"""A CVXPY problem as the terms of its objective and the rows of its constraints."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from operator import add
from typing import Any, Literal, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import special

from convexsvm.duality import cvxpy_internals as internals
from convexsvm.duality.cone_form import rewrite
from convexsvm.duality.cvxpy_internals import atom_domain
from convexsvm.duality.printing import trees
from convexsvm.duality.trees import nodes
from convexsvm.numerics.arrays import Floats, Indices, Mask, largest
from convexsvm.verification.dual_comparison.layout import Affine, Layout, is_affine
from convexsvm.verification.dual_comparison.numbers import is_near, parallel_rows, random_points

Degree = Literal["constant", "linear", "quadratic", "other"]
_Wrap = Callable[[cp.Expression], cp.Expression]

_MOST_TERMS = 7  # beyond these, those of one degree count as one
_LOOP = 4  # so many constraints of one pattern are taken to come from a loop
_LINEAR = internals.NegExpression, internals.DivExpression, cp.MulExpression, cp.multiply, cp.Sum


class Term(NamedTuple):
    expression: cp.Expression
    degree: Degree


class Source(NamedTuple):
    """A constraint as it was written, with its place in the list or the variable that declares it.

    One that has neither is implicit, as the domain of a logarithm is.
    """

    constraint: cp.Constraint
    place: int | None = None
    declared_by: cp.Variable | None = None

    @property
    def is_implicit(self) -> bool:
        return self.place is None and self.declared_by is None


@dataclass(frozen=True)
class Rows:
    """Affine `excess`es that are at most 0, or equal to it. Each has the number of its source."""

    excess: Affine
    is_equality: Mask
    source: Indices

    def take(self, chosen: Mask) -> "Rows":
        rows = np.flatnonzero(chosen)
        return Rows(self.excess.take(rows), self.is_equality[rows], self.source[rows])


class Program:
    """A problem whose objective is to be multiplied by `sign`.

    Attributes
    ----------
    sense : int
        1 if that product is maximised, and otherwise −1.
    linear_terms : Affine
        A row for each affine term.
    terms : list of Term
        They add up to the objective as it was written.
    rows, curved : Rows, list of (int, cvxpy.Constraint)
        The linear constraints, and the others with the numbers of their `sources`.
    family : ndarray
        For each source, the first that came from the same loop.
    """

    def __init__(self, problem: cp.Problem, sign: int) -> None:
        self.problem, self.sign = problem, sign
        self.sense = sign if isinstance(problem.objective, cp.Maximize) else -sign
        self.sources = [Source(each, k) for k, each in enumerate(problem.constraints)]
        for variable in problem.variables():
            self.sources += [Source(each, declared_by=variable) for each in variable.domain]
            self.sources += map(Source, _structure(variable))
        self.sources += map(Source, _domains(problem.objective.expr))
        given = [each.constraint for each in self.sources]
        opened = rewrite(problem.objective.expr, given, lambda *_: True)
        self.sources += [Source(each) for each, _ in opened.added]
        constraints = [*opened.constraints, *(each for each, _ in opened.added)]
        whole = cp.Problem(cp.Minimize(opened.objective), opened.all_constraints)
        self.layout = Layout(sorted(whole.variables(), key=lambda each: each.id))
        self.terms = _terms(opened.objective)
        self._is_affine = np.array([each.degree in ("constant", "linear") for each in self.terms])
        self.linear_terms = self.layout.affine(
            t.expression for t in compress(self.terms, self._is_affine)
        )
        self.curved: list[tuple[int, cp.Constraint]] = []
        self.rows = _with_equalities_joined(self._rows(constraints))
        self.family = _families(self.sources)

    def term_values(self, points: Floats) -> Floats:
        """A row for each term, and a column for each point."""
        values = np.empty((len(self.terms), points.shape[1]))
        values[self._is_affine] = self.linear_terms.at(points)
        for k in np.flatnonzero(~self._is_affine):
            values[k] = [np.sum(self.layout.value(self.terms[k].expression, x)) for x in points.T]
        return self.sign * values

    def attains(self, x: Floats, optimum: float, tol: float) -> bool:
        """Whether the point is feasible and has this value, both to a relative `tol`."""
        excess, point = self.rows.excess(x), x[:, None]
        lengths = abs(self.rows.excess.matrix).max(axis=1).toarray().ravel() if len(excess) else 0
        misses = np.where(self.rows.is_equality, abs(excess), excess) - tol * lengths * largest(x)
        curved = [self.curved_excess(each, point) for _, each in self.curved]
        is_feasible = (misses <= 0).all() and all(miss <= tol * size for miss, size in curved)
        return bool(is_feasible) and is_near(self.term_values(point).sum(), optimum, tol)

    def curved_excess(self, constraint: cp.Constraint, points: Floats) -> tuple[Floats, Floats]:
        """By how much each point breaks a nonlinear constraint, and the size of its sides."""
        excesses, sizes = [], []
        for x in points.T:
            sides = [self.layout.value(each, x) for each in constraint.args]
            excesses.append(np.max(_excess(constraint, sides)))
            sizes.append(max(np.max(abs(each)) for each in sides))
        return np.array(excesses, dtype=float), np.array(sizes, dtype=float)

    def _rows(self, constraints: list[cp.Constraint | None]) -> Rows:
        excesses, is_equality, source = [], [], []
        for k, constraint in enumerate(constraints):
            if constraint is None:
                continue
            is_equal = isinstance(constraint, internals.Equality | cp.Zero)
            if isinstance(constraint, cp.NonNeg):
                constraint = constraint.args[0] >= 0
            is_plain = is_equal or isinstance(constraint, internals.Inequality | cp.NonPos)
            if not is_plain or (pieces := _affine_pieces(constraint.expr)) is None:
                self.curved.append((k, constraint))
                continue
            excesses += pieces
            count = sum(each.size for each in pieces)
            is_equality += [is_equal] * count
            source += [k] * count
        excess = self.layout.affine(excesses)
        return Rows(excess, np.array(is_equality, dtype=bool), np.array(source, dtype=np.intp))


def total(terms: list[Term]) -> cp.Expression:
    return reduce(add, (each.expression for each in terms))


def _excess(constraint: cp.Constraint, sides: list[Any]) -> Any:
    """Positive just where a constraint is broken. It is NaN for the rarer cones."""
    if isinstance(constraint, internals.Inequality):
        return sides[0] - sides[1]
    if isinstance(constraint, internals.PSD):
        return -np.linalg.eigvalsh(sides[0] + np.swapaxes(sides[0], -1, -2))
    if isinstance(constraint, internals.SOC):
        return np.linalg.norm(np.atleast_1d(sides[1]), axis=constraint.axis) - sides[0]
    if isinstance(constraint, cp.ExpCone):
        x, y, z = sides
        logarithm = np.where(y > 0, special.rel_entr(y, np.maximum(z, 1e-300)), 0)
        return np.maximum(x + logarithm, -np.minimum(y, z))
    if isinstance(constraint, cp.PowCone3D):
        (x, y, z), power = sides, constraint.alpha.value
        mean = np.maximum(x, 0) ** power * np.maximum(y, 0) ** (1 - power)
        return np.maximum(abs(z) - mean, -np.minimum(x, y))
    return np.nan


def _terms(objective: cp.Expression) -> list[Term]:
    parts = [wrap(core) for wrap, core in _summands(objective)]
    terms = [Term(each, _degree(each)) for each in parts]
    if len(terms) <= _MOST_TERMS:
        return terms
    degrees = dict.fromkeys(each.degree for each in terms)
    return [Term(total([t for t in terms if t.degree == degree]), degree) for degree in degrees]


def _degree(term: cp.Expression) -> Degree:
    if term.is_constant():
        return "constant"
    if is_affine(term):
        return "linear"
    return "quadratic" if _is_quadratic(term) else "other"


def _is_quadratic(node: cp.Expression) -> bool:
    """CVXPY's own test misses ‖z‖², and passes the Huber loss."""
    if isinstance(node, internals.AffAtom) or is_affine(node):
        return all(map(_is_quadratic, node.args))
    inner = node.args[0]
    if isinstance(node, cp.Power) and isinstance(inner, cp.Pnorm):
        return internals.exponent(node) == internals.exponent(inner) == 2
    return bool(node.is_quadratic()) and not isinstance(node, cp.HuberAtom)


def _summands(node: cp.Expression) -> Iterator[tuple[_Wrap, cp.Expression]]:
    """Each summand with its factors taken off, and the function that puts them back on."""
    varying = [k for k, each in enumerate(node.args) if not each.is_constant()]
    if isinstance(node, cp.AddExpression) and all(a.size == node.size for a in node.args):
        for each in node.args:
            yield from _summands(each)
    elif isinstance(node, _LINEAR) and len(varying) == 1 and _is_worth_opening(node, varying[0]):
        before, (inner, *after) = node.args[: varying[0]], node.args[varying[0] :]
        for wrap, core in _summands(inner):

            def outer(e: cp.Expression, wrap: _Wrap = wrap) -> cp.Expression:
                if (e := wrap(e)).shape != inner.shape:  # a scalar beside a 1 x 1 matrix
                    e = cp.reshape(e, inner.shape, order="C")
                return internals.rebuilt(node, [*before, e, *after])

            yield outer, core
    else:
        yield (lambda e: e), node


def _is_worth_opening(node: cp.Expression, position: int) -> bool:
    """t·(α − β) is better left as one term."""
    return node.args[position].size == 1 or not is_affine(node)


def _affine_pieces(excess: cp.Expression) -> list[cp.Expression] | None:
    """Affine expressions that are all at most 0 just where this one is, if it is that simple."""
    if is_affine(excess):
        return [excess]
    summands = list(_summands(excess))
    curved = [(wrap, core) for wrap, core in summands if not is_affine(core)]
    if len(curved) != 1:
        return None
    wrap, atom = curved[0]
    if (
        any(isinstance(each, cp.Sum) for each in _above(wrap(atom), atom))
        or atom.size != excess.size
    ):
        return None
    if isinstance(atom, cp.abs | cp.norm_inf):
        choices = [atom.args[0], -atom.args[0]]
    elif isinstance(atom, cp.maximum | cp.minimum | cp.max | cp.min):
        choices = list(atom.args)
    else:
        return None
    if not isinstance(atom, cp.abs | cp.maximum | cp.minimum) and atom.size > 1:
        return None
    factor = wrap(cp.Constant(np.ones(atom.shape)))
    rest = sum(each(core) for each, core in summands if core is not atom)
    pieces = [_affine_pieces(cp.multiply(factor.value, each) + rest) for each in choices]
    return None if any(each is None for each in pieces) else [e for p in pieces for e in p or ()]


def _above(node: cp.Expression, atom: cp.Expression) -> Iterator[cp.Expression]:
    """The nodes on the way down to the atom. A matrix product counts as the sum that it is."""
    while node is not atom:
        (inner,) = (each for each in node.args if not each.is_constant())
        is_product = type(node) is cp.MulExpression and inner.size > 1
        yield cp.sum(inner) if is_product else node
        node = inner


def _domains(objective: cp.Expression) -> list[cp.Constraint]:
    """Those of the atoms. CVXPY's `domain` has the variables' own as well."""
    atoms = [each for each in nodes([objective]) if isinstance(each, internals.Atom)]
    domains = [one for atom in atoms if not atom.is_constant() for one in atom_domain(atom)]
    return [each for each in domains if each.variables() and each.is_dcp()]


def _structure(variable: cp.Variable) -> Iterator[cp.Constraint]:
    if variable.ndim == 2 and variable.size > 1 and variable.is_symmetric():
        yield variable == variable.T
    if (free := internals.free_entries(variable)) is not None and not free.all():
        yield variable[~free] == 0


def _with_equalities_joined(rows: Rows) -> Rows:
    """Two opposite inequalities are an equality."""
    values = rows.excess.at(random_points(rows.excess.matrix.shape[1]))
    inequalities = values[~rows.is_equality]
    return replace(rows, is_equality=rows.is_equality | (parallel_rows(-values, inequalities) >= 0))


def _families(sources: list[Source]) -> Indices:
    patterns = [
        (each.is_implicit, trees.pattern(each.constraint)) if each.constraint.size == 1 else k
        for k, each in enumerate(sources)
    ]
    counts, first = (
        Counter(patterns),
        dict(zip(patterns[::-1], range(len(sources))[::-1], strict=True)),
    )
    families = [first[each] if counts[each] >= _LOOP else k for k, each in enumerate(patterns)]
    return np.array(families, dtype=np.intp)

"""A statement as a `Composite`, and the way from a point of that back to the statement's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.composite import Block, Composite, Residuals
from convexsvm.duality.cvxpy_internals import Equality, Inequality
from convexsvm.duality.lowering.folding import folded, joined_by_name, without_ridge
from convexsvm.duality.lowering.groups import Boxes, Group
from convexsvm.duality.lowering.losses import Losses
from convexsvm.duality.lowering.pieces import Constraint, Pieces
from convexsvm.duality.lowering.reader import (
    FeatureBlock,
    NotLowered,
    StatementReader,
    Symbol,
    spoken_name,
)
from convexsvm.duality.lowering.rows import Rows, stacked
from convexsvm.duality.lowering.slacks import without_slacks
from convexsvm.numerics import enclosures
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.enclosures import exactly
from convexsvm.numerics.limits import EXTRA_VARIABLES
from convexsvm.numerics.sparse_enclosures import SparseEnclosure, quick_key

_OBJECTIVE = "the objective"
_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}  # a variable's attributes that are rows
_LATER_ROUNDOFFS = 8  # in a loss's numbers, from the few products and quotients that made them
_MOST_ROUNDOFFS = 1e4


@dataclass(frozen=True, eq=False)
class Reading:
    """The `terms` of a statement. A point of them is F, w and z, and the multipliers u."""

    terms: Composite
    _w: cp.Variable
    _pieces: Pieces
    _z_places: Indices
    _rows: Rows
    _affine: Rows
    _shapes: Mapping[str, tuple[int, ...]]

    def variables(self, F: Floats, w: Floats | None, z: Floats) -> dict[str, Floats]:
        """The value of each variable, by name. `w` has its coordinates, if those are known.

        The b in z is the statement's own, which goes with the features as they were given.
        """
        reader = self._pieces.reader
        x = np.zeros(reader.size)
        x[reader.f_places], x[self._z_places] = np.ravel(F), z
        values = {}
        if w is not None:
            x[reader.w_places] = np.ravel(w)
            values[self._w.name()] = np.reshape(w, self._w.shape)
        symbols = {each.places.start: each for each in reader.symbols}
        # Slacks with one piece may be made of the others, which were found after them.
        for start, pieces in reversed(self._pieces.slacks.items()):
            x[symbols[start].places] = np.max([each.at(x) for each in pieces], axis=0)
        for _, source, places in reader.symbols:
            if isinstance(source, cp.Variable) and source not in reader.sums:
                values[source.name()] = x[places].reshape(source.shape)
        return values

    def multipliers(self, u: Floats) -> dict[str, Floats]:
        """The multiplier of each constraint, by name, with CVXPY's sign."""
        found: dict[str, Floats] = {}
        self._rows.pass_back(abs(self.terms.factor) * u, found)
        self._affine.pass_back(np.ones(1), found)
        return {
            name: found[name].reshape(shape) if name in found else np.zeros(shape)
            for name, shape in self._shapes.items()
        }


@np.errstate(all="ignore")
def read_composite(
    objective: cp.Minimize | cp.Maximize,
    constraints: Mapping[str, cp.Constraint],
    w: cp.Variable,
    b: cp.Variable | None,
    features: Sequence[FeatureBlock],
    *,
    explicit: bool = True,
    level: float = 0.0,
) -> Reading:
    """Read a statement in which f is `features` @ w + b, or raise `NotLowered`.

    Parameters
    ----------
    w, b : cvxpy.Variable
        w has shape (p,) or (p, k). b has an entry for each output, or is None.
    features : sequence
        Φ for the training rows, and then for each further set of points. Each is a parameter with
        no value that stands for Φ in the statement, or an array that equals a constant in it.
    explicit : bool, default=True
        False allows w only in f and in ‖w‖², as a kernel without explicit features does.
    level : float, default=0
        The composite's F is f less this. With a free origin that changes only b, and it keeps the
        digits of targets that are far from 0.
    """
    reader = StatementReader([objective.expr, *constraints.values()], w, b, features, level)
    pieces, sense = Pieces(reader), 1 if isinstance(objective, cp.Minimize) else -1
    variables = [each for each in reader.symbols if isinstance(each.source, cp.Variable)]
    hard = [row for name, each in constraints.items() for row in _read(pieces, name, each)]
    for variable in [w, *(each.source for each in variables)]:
        hard += _attributes(pieces, variable)
    for definition in reader.sums.values():
        hard += _without_multipliers(_read(pieces, "a sum over the rows", definition))
    hard, pieces.epigraphs = hard + pieces.epigraphs, []

    goal = reader.rows(objective.expr, _OBJECTIVE)
    goal = goal if sense > 0 else -goal
    candidates = [each for each in variables if each.source is not b and each.source.size > 1]
    candidates = [each for each in candidates if each.source not in reader.sums]
    hard = without_slacks(pieces, goal, hard, candidates)
    losses = Losses(pieces, goal)
    groups, ridge, rounding = without_ridge(losses.groups, reader.w_places)
    groups, affine = folded(joined_by_name(groups), losses.affine)
    groups += joined_by_name([each for each in map(_hard, hard + pieces.epigraphs) if each])

    parts = [*((each.name, each.rows) for each in groups), (_OBJECTIVE, affine)]
    for name, rows in parts:
        _require_usable(name, rows, None if explicit else reader.w_places)
    if not (explicit or ridge):
        raise NotLowered(_OBJECTIVE, "has no term ‖w‖²")
    if not groups:
        raise NotLowered(_OBJECTIVE, "has no loss, and there is no constraint")
    for group in groups:
        if not group.rounding < _MOST_ROUNDOFFS:
            raise NotLowered(
                group.name, "has a weight that is a difference of nearly equal numbers"
            )

    rows, divisor = stacked([each.rows for each in groups]), ridge or 1.0
    z_places = _extra_variables(pieces, [rows, affine], b)
    starts = np.cumsum([0, *(len(each.rows) for each in groups)]).tolist()
    terms = Composite(
        residuals=_residuals(rows, reader, z_places),
        blocks=tuple(
            Block(each.name, slice(start, start + len(each.rows)), each.loss(divisor))
            for each, start in zip(groups, starts, strict=False)
        ),
        affine_part=_residuals(_divided(affine, divisor), reader, z_places),
        outputs=reader.outputs,
        has_ridge=ridge > 0,
        has_intercept=b is not None,
        factor=sense * divisor,
        weight_rounding=2 * max(rounding, *(each.rounding for each in groups)) + _LATER_ROUNDOFFS,
    )
    shapes = {name: each.shape for name, each in constraints.items()}
    return Reading(terms, w, pieces, z_places, rows, affine, shapes)


# Constraints.


def _read(pieces: Pieces, name: str, constraint: cp.Constraint) -> list[Constraint]:
    if not isinstance(constraint, Inequality | Equality | cp.NonNeg | cp.NonPos | cp.Zero):
        raise NotLowered(name, f"is a cone of the kind {type(constraint).__name__}")
    if not constraint.size:
        return []
    rows = pieces.reader.rows(constraint.expr, name)
    rows = (-rows if isinstance(constraint, cp.NonNeg) else rows).of_constraint(name)
    if isinstance(constraint, Equality | cp.Zero):
        if not constraint.expr.is_affine():
            raise NotLowered(name, "is an equality that is not affine")
        return [Constraint(name, rows, is_equality=True)]
    rows = rows.taken(np.flatnonzero(rows.offset.value != -np.inf))  # an infinite bound is none
    return [Constraint(name, each) for each in pieces.of(rows)]


def _attributes(pieces: Pieces, variable: cp.Variable) -> list[Constraint]:
    """A variable's sign or bounds."""
    name = f"the domain of {spoken_name(variable)}"
    given = {key for key, value in variable.attributes.items() if value not in (None, False)}
    if given - _BOUNDS:
        raise NotLowered(spoken_name(variable), f"has the attribute {min(given - _BOUNDS)}")
    found = [row for each in variable.domain for row in _read(pieces, name, each)]
    return _without_multipliers(found)


def _without_multipliers(constraints: list[Constraint]) -> list[Constraint]:
    """For those that the user has not written."""
    return [each._replace(rows=replace(each.rows, sources=())) for each in constraints]


def _hard(constraint: Constraint) -> Group | None:
    """Without the rows that have no unknown in them, which must hold as they are."""
    name, rows, is_equality = constraint
    idle = enclosures.taken(rows.offset, rows.lengths == 0)
    if not (enclosures.is_zero(idle) if is_equality else enclosures.upper(idle) <= 0).all():
        raise NotLowered(name, "has a row that nothing can satisfy")
    rows = rows.taken(np.flatnonzero(rows.lengths))
    return Boxes.hard(name, rows, is_equality=is_equality) if len(rows) else None


# The arrays.


def _require_usable(name: str, rows: Rows, forbidden: slice | None) -> None:
    if not all(np.isfinite(each).all() for each in (*rows.matrix.entries, *rows.offset)):
        raise NotLowered(name, "has a number that is not finite")
    if forbidden is not None and rows.entries_on(forbidden).any():
        raise NotLowered(name, "uses w other than through f and ‖w‖²")


def _extra_variables(pieces: Pieces, parts: list[Rows], b: cp.Variable | None) -> Indices:
    """The places of z among the unknowns: b, and then all others that some row uses."""
    first = pieces.reader.w_places.stop
    is_used = np.zeros(pieces.reader.size - first, bool)
    is_used[: 0 if b is None else b.size] = True
    for rows in parts:
        columns = rows.matrix.columns
        is_used[columns[columns >= first] - first] = True
    if np.count_nonzero(is_used) > EXTRA_VARIABLES:
        symbols: list[Symbol] = [each for rows in parts for each in pieces.symbols_in(rows)]
        largest = max(symbols, key=lambda each: each.source.size)
        raise NotLowered(
            largest.name, f"needs more than {EXTRA_VARIABLES:,} variables in addition to w"
        )
    return np.asarray(first + np.flatnonzero(is_used))


def _divided(row: Rows, divisor: float) -> Rows:
    def over(numbers: Enclosure) -> Enclosure:
        return enclosures.divide(numbers, exactly(np.full(len(numbers.value), divisor)))

    if divisor == 1:
        return row
    return Rows(replace(row.matrix, entries=over(row.matrix.entries)), over(row.offset))


def _residuals(rows: Rows, reader: StatementReader, z_places: Indices) -> Residuals:
    matrix = rows.matrix
    on_f, on_w = rows.entries_on(reader.f_places), rows.entries_on(reader.w_places)
    in_f, in_w, in_z = map(quick_key, (on_f, on_w, ~(on_f | on_w)))
    kinds = [
        (in_f, matrix.columns[in_f], reader.f_places.stop),
        (in_w, matrix.columns[in_w] - reader.w_places.start, _length(reader.w_places)),
        (in_z, np.searchsorted(z_places, matrix.columns[in_z]), len(z_places)),
    ]
    error = None
    if matrix.entries.error.any() or rows.offset.error.any():
        A, D, B = (_csr(matrix, matrix.entries.error, *each) for each in kinds)
        error = Residuals(rows.offset.error, A, D, B)
    slopes = -matrix.entries.value
    A, D, B = (_csr(matrix, slopes, *each) for each in kinds)
    return Residuals(rows.offset.value + 0.0, A, D, B, error)


def _length(places: slice) -> int:
    return int(places.stop - places.start)


def _csr(
    matrix: SparseEnclosure, values: Floats, kept: Indices | slice, columns: Indices, width: int
) -> sparse.csr_array:
    count = matrix.shape[0]
    starts = np.zeros(count + 1, np.intp)
    if len(columns):
        np.cumsum(np.bincount(matrix.rows[kept], minlength=count), out=starts[1:])
    parts = map(np.ascontiguousarray, (values[kept], columns, starts))
    result = sparse.csr_array(tuple(parts), (count, width))
    if not result.data.all():
        result = result.copy()  # which would otherwise share its columns with another
        result.eliminate_zeros()
    return result

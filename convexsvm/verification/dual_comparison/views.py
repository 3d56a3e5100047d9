"""The coordinates z in which one program can be written, so that it may line up with another.

A variable that an equality defines may be eliminated. One that stacks two may be halved, and
scalars may be joined. A free β may be split into β⁺ − β⁻.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import Floats, Indices, Mask
from convexsvm.verification.dual_comparison.layout import Affine, selection
from convexsvm.verification.dual_comparison.program import Program, Rows

_MOST_ELIMINATIONS = 8
_MOST_BLOCKS = 6  # with more, none is halved or split
SPLIT = -1  # the source of the rows β⁺ ≥ 0 and β⁻ ≥ 0


class Block(NamedTuple):
    """The `places` in z of the entries of an expression, or of its positive or negative `part`."""

    places: Indices
    expression: cp.Expression
    part: int = 0


@dataclass(frozen=True)
class View:
    """A program in coordinates z.

    Attributes
    ----------
    lift, pick : Affine, sparse matrix
        From z to the program's x, and back.
    helpers : tuple of (cvxpy.Variable, int)
        Each eliminated variable, with the source that defines it.
    changes : int
        How many steps it is from the program as written.
    """

    program: Program
    lift: Affine
    pick: sparse.csr_array
    rows: Rows
    blocks: tuple[Block, ...]
    helpers: tuple[tuple[cp.Variable, int], ...] = ()
    changes: int = 0

    @property
    def size(self) -> int:
        return int(self.pick.shape[0])

    @property
    def is_split(self) -> bool:
        return any(each.part for each in self.blocks)

    def lower(self, x: Floats) -> Floats:
        z = np.asarray(self.pick @ x)
        for block in self.blocks:
            if block.part:  # a change of variables may have made the block negative
                sign = np.sign(self.lift.matrix[:, block.places].sum(axis=0)) * block.part
                z[block.places] = sign * np.maximum(sign * z[block.places], 0)
        return z

    def definitions_in(self, part: cp.Expression | cp.Constraint) -> list[int]:
        """The sources that define the eliminated variables in it."""
        used = {each.id for each in part.variables()}
        return [source for variable, source in self.helpers if variable.id in used]

    def term_values(self, points: Floats) -> Floats:
        return self.program.term_values(self.lift.at(points))

    def box(self) -> tuple[Floats, Floats]:
        """The bounds that rows with one entry set."""
        single, columns, factors = _single_entries(self.rows.excess.matrix)
        limits, is_equality = (
            -self.rows.excess.offset[single] / factors,
            self.rows.is_equality[single],
        )
        low, high = np.full(self.size, -np.inf), np.full(self.size, np.inf)
        is_low, is_high = (factors < 0) | is_equality, (factors > 0) | is_equality
        np.maximum.at(low, columns[is_low], limits[is_low])
        np.minimum.at(high, columns[is_high], limits[is_high])
        return low, high

    def substituted(self, change: Affine, back: sparse.csr_array, blocks: list[Block]) -> "View":
        """In coordinates z′, where z = change(z′) and z′ = back·z."""
        return replace(
            self,
            lift=self.lift.after(change),
            pick=sparse.csr_array(back @ self.pick),
            rows=replace(self.rows, excess=self.rows.excess.after(change)),
            blocks=tuple(blocks),
            changes=self.changes + 1,
        )


def views_of(program: Program) -> list[View]:
    """The plainest come first."""
    layout = program.layout
    identity = selection(np.arange(layout.size), layout.size)
    blocks = tuple(Block(layout.places[each.id], each) for each in layout.variables)
    plain = View(program, Affine(identity, np.zeros(layout.size)), identity, program.rows, blocks)
    views = list(islice(_eliminations(plain), _MOST_ELIMINATIONS))
    views += [joined for each in views if (joined := _with_scalars_joined(each))]
    few = [each for each in views if len(each.blocks) <= _MOST_BLOCKS]
    views += [new for each in few for new in (*_halved(each), *_splits(each))]
    return sorted(views, key=lambda each: each.changes)


def _eliminations(plain: View) -> Iterator[View]:
    waiting, seen = [plain], set()
    for view in waiting:
        yield view
        if not 1 < len(view.blocks) <= _MOST_BLOCKS:
            continue
        for block in reversed(view.blocks):  # helpers tend to be declared last
            gone = frozenset([block.expression.id, *(each.id for each, _ in view.helpers)])
            if gone not in seen and (smaller := _without(view, block)):
                seen.add(gone)
                waiting.append(smaller)


def _without(view: View, block: Block) -> View | None:
    """None unless some equality gives each entry of the block in terms of the other blocks."""
    rows, size = view.rows, len(block.places)
    family = view.program.family[rows.source]
    for each in np.unique(family[rows.is_equality]):
        chosen = rows.is_equality & (family == each)
        defining = rows.excess.take(np.flatnonzero(chosen))
        _, columns, factors = _single_entries(defining.matrix[:, block.places])
        if not chosen.sum() == len(np.unique(columns)) == size:
            continue
        kept = np.setdiff1d(np.arange(view.size), block.places)
        back = selection(kept, view.size)
        solve = selection(block.places[columns], view.size, -1 / factors).T
        change = Affine(back.T + solve @ defining.matrix[:, kept], solve @ defining.offset)
        others = [one for one in view.blocks if one is not block]
        blocks = [one._replace(places=np.searchsorted(kept, one.places)) for one in others]
        helpers = (*view.helpers, (block.expression, int(rows.source[chosen][0])))
        rest = replace(view, rows=rows.take(~chosen), helpers=helpers)
        return rest.substituted(change, back, blocks)
    return None


def _with_scalars_joined(view: View) -> View | None:
    scalars = [each for each in view.blocks if len(each.places) == 1]
    if len(scalars) < 2:
        return None
    places = np.concatenate([each.places for each in scalars])
    joined = Block(places, cp.hstack([cp.vec(each.expression, order="C") for each in scalars]))
    blocks = (*(each for each in view.blocks if len(each.places) > 1), joined)
    return replace(view, blocks=blocks, changes=view.changes + 1)


def _halved(view: View) -> Iterator[View]:
    for block in view.blocks:
        shape, half = block.expression.shape, len(block.places) // 2
        keys: tuple[Any, Any]
        if len(shape) == 2 and 2 in shape and 1 not in shape:
            keys = (0, 1) if shape[0] == 2 else (np.s_[:, 0], np.s_[:, 1])
        elif shape and shape[0] == len(block.places) == 2 * half:
            keys = np.s_[:half], np.s_[half:]
        else:
            continue
        places = block.places.reshape(shape)
        halves = [Block(places[key].ravel(), block.expression[key]) for key in keys]
        others = [each for each in view.blocks if each is not block]
        yield replace(view, blocks=(*others, *halves), changes=view.changes + 1)


def _splits(view: View) -> Iterator[View]:
    low, high = view.box()
    for block in view.blocks:
        if (low[block.places] < 0).any() and (high[block.places] > 0).any():
            yield _split(view, block)


def _split(view: View, block: Block) -> View:
    """β = β⁺ − β⁻, in which an upper bound on β falls on β⁺, and a lower one on β⁻."""
    size = view.size + len(block.places)
    minus = np.arange(view.size, size)
    negated = selection(block.places, view.size, -1.0)
    back = sparse.csr_array(sparse.vstack([sparse.eye_array(view.size), negated]))
    blocks = [each for each in view.blocks if each is not block]
    blocks += [block._replace(part=1), Block(minus, block.expression, -1)]
    split = view.substituted(Affine(sparse.csr_array(back.T), np.zeros(view.size)), back, blocks)

    rows, (single, columns, _) = split.rows, _single_entries(view.rows.excess.matrix)
    is_bound = np.zeros(len(single), dtype=bool)
    is_bound[single] = np.isin(columns, block.places)
    is_bound &= ~rows.is_equality & (rows.excess.offset <= 0)
    matrix = rows.excess.matrix.copy()
    matrix.data[np.repeat(is_bound, np.diff(matrix.indptr)) & (matrix.data < 0)] = 0
    matrix.eliminate_zeros()
    both = np.concatenate([block.places, minus])
    matrix = sparse.csr_array(sparse.vstack([matrix, selection(both, size, -1.0)]))
    rows = Rows(
        Affine(matrix, np.append(rows.excess.offset, np.zeros(len(both)))),
        np.append(rows.is_equality, np.zeros(len(both), dtype=bool)),
        np.append(rows.source, np.full(len(both), SPLIT)),
    )
    return replace(split, rows=rows)


def _single_entries(matrix: sparse.csr_array) -> tuple[Mask, Indices, Floats]:
    """Which rows have just one entry, and the columns and values of those entries."""
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.eliminate_zeros()
    single = np.diff(matrix.indptr) == 1
    starts = matrix.indptr[:-1][single]
    return single, matrix.indices[starts], matrix.data[starts]

"""A sparse approximate inverse of the Hessian H = K + diag(d), to precondition with.

Row j of the inverse of H's Cholesky factor holds the regression of term j on all the terms before
it. Vecchia's approximation regresses it on only the nearest few of those, which with a narrow
kernel say nearly all that the others do. Then H⁻¹ ≈ LᵀL, for a sparse triangular L.
"""

import numpy as np
from scipy import sparse

from convexsvm.features.tiles.base import Tiles
from convexsvm.numerics.arrays import Floats, Indices, Mask, row_blocks
from convexsvm.numerics.machine.cores import share
from convexsvm.solvers.smo.kernel_qp import KernelQP

_NEIGHBOURS = 23
_PILES = 96  # into which the earlier terms are cut. Only the nearest of each can be a neighbour.
_SEARCHED_AT_ONCE, _GATHERED_AT_ONCE, _SOLVED_AT_ONCE = 128, 8, 512  # terms
_RIDGE = 1e-5  # relative to the diagonal, and well above the rounding of float32
_SECONDS_TO_SOLVE = 3e-6  # for one term


class SparseInverse:
    """Call `restrict` before `times`."""

    def __init__(self, qp: KernelQP, tiles: Tiles) -> None:
        size = len(qp.t)
        self._qp, self._tiles = qp, tiles
        self._scales = (tiles.diagonal[qp.sites] + qp.d) ** -0.5
        # Row j has the neighbours of term j, and then j. If they are too few, j fills their places.
        self._patterns = np.repeat(np.arange(size), _NEIGHBOURS + 1).reshape(size, -1)
        self._blocks = np.empty((size, _NEIGHBOURS + 1, _NEIGHBOURS + 1), np.float32)
        self._order = np.random.default_rng(0).permutation(size)  # sorted rows would fill one pile
        self._is_used = np.zeros(self._patterns.shape, bool)
        self._entries = np.zeros(self._patterns.shape)
        chunks = list(row_blocks(size, 1, _SEARCHED_AT_ONCE))
        share(self._prepare, reversed(chunks), size**2 * tiles.cost)

    def restrict(self, members: Mask) -> None:
        """Approximate the inverse of H on only these terms. Rows that do not change are kept."""
        patterns, size = self._patterns, len(members)
        is_used = members[patterns] & members[:, None] & (patterns != patterns[:, -1:])
        is_used[:, -1] = members
        changed = np.flatnonzero((is_used != self._is_used).any(axis=1))
        self._is_used = is_used
        chunks = (changed[chunk] for chunk in row_blocks(len(changed), 1, _SOLVED_AT_ONCE))
        share(self._regress, chunks, len(changed) * _SECONDS_TO_SOLVE)
        starts = np.arange(size + 1) * (_NEIGHBOURS + 1)
        self._factor = sparse.csr_array((self._entries.ravel(), patterns.ravel(), starts))

    def times(self, vector: Floats) -> Floats:
        """LᵀL times the vector. It is 0 outside the members."""
        return np.asarray((self._factor @ vector) @ self._factor)

    def _prepare(self, chunk: slice) -> None:
        """Find the neighbours of these terms of the order, and the block of H on each pattern."""
        terms = self._order[chunk]
        self._patterns[terms, :-1] = self._nearest_earlier(chunk.start, terms)
        for part in row_blocks(len(terms), 1, _GATHERED_AT_ONCE):
            patterns = self._patterns[terms[part]]
            count, side = patterns.shape
            sites = self._qp.sites[patterns.ravel()]
            kernel = self._tiles.block(sites, sites)
            self._blocks[terms[part]] = np.einsum("ijik->ijk", kernel.reshape(2 * (count, side)))

    def _nearest_earlier(self, start: int, terms: Indices) -> Indices:
        """For each term, from place `start` of the order on, the earlier ones most like it."""
        count, depth = len(terms), -(-(start + len(terms)) // _PILES)
        candidates = np.resize(self._order[: start + count], _PILES * depth)
        likeness = self._tiles.block(self._qp.sites[terms], self._qp.sites[candidates])
        if np.ptp(self._scales):
            likeness *= self._scales[candidates].astype(likeness.dtype)
        likeness[:, start:][~np.tri(count, len(candidates) - start, -1, bool)] = -np.inf
        best = likeness.reshape(count, _PILES, depth).argmax(axis=2) + depth * np.arange(_PILES)
        ranks = np.argsort(np.take_along_axis(likeness, best, axis=1), axis=1)
        places = np.take_along_axis(best, ranks[:, -_NEIGHBOURS:], axis=1)
        is_earlier = places < start + np.arange(count)[:, None]
        return np.where(is_earlier, candidates[places], terms[:, None])

    def _regress(self, terms: Indices) -> None:
        """These rows of L. Each is the last column of its block's inverse, scaled."""
        patterns, identity = self._patterns[terms], np.eye(_NEIGHBOURS + 1)
        scales = np.where(self._is_used[terms], self._scales[patterns], 0)
        blocks = self._blocks[terms] * scales[:, :, None] * scales[:, None, :]
        np.einsum("ijj->ij", blocks)[:] = 1 + _RIDGE
        columns = np.linalg.solve(blocks, identity[-1])
        self._entries[terms] = scales * columns / np.sqrt(np.abs(columns[:, -1:]))

"""Many small soft margins on parts of one set of points, each solved on a core of its own."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convexsvm.certificate.side_by_side import are_optimal
from convexsvm.duality.form import Form
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.features.sizes import FEW_FEATURES
from convexsvm.features.tiles.base import Sums, Tiles
from convexsvm.features.tiles.stored import hold
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.numerics.machine.cores import share
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.smo.held_columns import HeldColumns, bytes_needed
from convexsvm.solvers.smo.kernel_qp import KernelQP
from convexsvm.solvers.smo.workspace import Workspace
from convexsvm.solvers.sparse_alpha.dependence import has_clear_pivots
from convexsvm.solvers.sparse_alpha.vertex import with_repeats_merged

_WORTH_HOLDING = 2_000  # points, up to which all of K is computed once
_SECONDS_PER_TERM = 2e-7  # in compiled code, which is all that threads can do at once


class Margin(NamedTuple):
    """One problem: its `rows` among the points, and their labels as ±1."""

    rows: Indices
    signs: Floats


class MarginAnswer(NamedTuple):
    """β = yα and the intercept. They are final if certified, with no sparser α to be sought."""

    beta: Floats
    b: float
    is_final: bool


def solve_side_by_side(
    form: Form, margins: Sequence[Margin], options: Options
) -> list[MarginAnswer]:
    """The form has all the rows. Each has the same bound on its α in every problem."""
    (tiles, row_sites), caps, intercept = form.space.tiles(), form.hi - form.lo, len(form.sums) > 0
    if tiles.size <= _WORTH_HOLDING and len(margins) > 1:
        tiles = hold(tiles, np.arange(tiles.size), np.empty((tiles.size, tiles.size)))
    # The terms of all the problems, end to end.
    rows, t = (np.concatenate(each) for each in zip(*margins, strict=True))
    counts = np.array([len(each.rows) for each in margins])
    starts, sites, bounds = np.cumsum(counts) - counts, row_sites[rows], t * caps[rows]
    loss = PiecewiseLoss(np.minimum(bounds, 0), np.maximum(bounds, 0), np.zeros(len(t)))
    beta, parts, b = np.zeros(len(t)), np.zeros((4, len(t))), np.zeros(len(margins))
    threads, is_sparse = threading.local(), np.ones(len(margins), bool)
    memory = bytes_needed(int(counts.max()))  # for each thread
    kernel, width = form.space.kernel, form.space.X.shape[1]
    may_be_dependent = kernel.keeps_inputs or (kernel.dimension(width) or np.inf) <= FEW_FEATURES

    def solve(number: int) -> None:
        if not hasattr(threads, "workspace"):
            threads.workspace = Workspace(memory)
        own = slice(starts[number], starts[number] + counts[number])
        groups = np.array([0, counts[number]] if intercept else [0])
        qp = KernelQP(t[own], loss.lo[own], loss.hi[own], loss.d[own], sites[own], groups, 1.0)
        method = HeldColumns(qp, tiles, threads.workspace)
        budget = Budget.for_terms(len(qp.t), Deadline(options.deadline.seconds))
        beta[own] = method.solve(beta[own], budget)
        parts[:, own] = method.product(beta[own]).parts
        gradient = qp.t - parts[0, own] - parts[1, own]
        b[number] = gradient[0] - qp.kkt_state(beta[own], gradient).reduced_gradient[0]
        if may_be_dependent:
            is_sparse[number] = _are_independent(tiles, qp.sites[qp.free(beta[own])], intercept)

    share(solve, np.argsort(-counts).tolist(), _SECONDS_PER_TERM * len(t), CACHE_BYTES // memory)

    largest_sum = tiles.largest * np.add.reduceat(np.abs(beta), starts).max()
    sums = Sums(parts, counts.max(), largest_sum)
    values = Enclosure(*sums.measured(tiles.rounding[sites], tiles.shared_rounding)[:2])
    verdicts = is_sparse & are_optimal(
        loss, t, beta, values, starts, b if intercept else None, tiles.largest, options.tol
    )
    if tiles.size < len(caps):  # rows that repeat share their α as in a single solve
        (terms,) = (np.bincount(row_sites)[sites] > 1).nonzero()
        problems = np.searchsorted(starts, terms, side="right")
        points = (problems * tiles.size + sites[terms]) * t[terms]
        labels = np.unique(points, return_inverse=True)[1]
        beta[terms] = with_repeats_merged(labels, beta[terms], loss.lo[terms], loss.hi[terms])
    return list(map(MarginAnswer, np.split(beta, starts[1:]), b.tolist(), verdicts.tolist()))


def _are_independent(tiles: Tiles, sites: Indices, intercept: bool) -> bool:
    """Whether these points are, but for repeats. An intercept is one more feature, a constant."""
    sites = np.unique(sites)
    gram = np.empty((len(sites), len(sites)))
    tiles.fill_square(sites, gram)
    return not len(sites) or has_clear_pivots(gram + tiles.largest if intercept else gram)

"""The change of variables under which most of two programs agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations, product
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.verification.dual_comparison.constraints import ConstraintComparison, Constraints
from convexsvm.verification.dual_comparison.layout import Affine, selection
from convexsvm.verification.dual_comparison.numbers import SAME, random_points
from convexsvm.verification.dual_comparison.objective import ObjectiveComparison, compare_objectives
from convexsvm.verification.dual_comparison.points import Points
from convexsvm.verification.dual_comparison.program import Program
from convexsvm.verification.dual_comparison.views import Block, View, views_of

_MOST_ORDERS, _MOST_SIGNS = 6, 3
_MOST_MATCHINGS, _MOST_REFINED, _MOST_READINGS = 24, 4, 100
_MOST_EQUALITY_WORK = 1e9  # rows² x columns, for projecting on the equalities
# In slips. A reading with a factor must explain more than one without, and `TIE` is no difference.
_PRICE_OF_FACTOR, TIE = 0.3, 0.05


class Link(NamedTuple):
    """Their block is `factor` times ours, and entry by entry times any `signs`."""

    their: Block
    our: Block
    factor: float = 1.0
    signs: cp.Constant | None = None


@dataclass(frozen=True)
class Reading:
    """`theirs` is their program in our coordinates, by these `links`."""

    links: tuple[Link, ...]
    theirs: View
    points: Points
    objective: ObjectiveComparison
    constraints: ConstraintComparison

    @property
    def slips(self) -> float:
        return self.objective.count + self.constraints.count

    @property
    def cost(self) -> float:
        """The slips. Among readings with as many, the plainest costs least."""
        has_factor = any(abs(each.factor) != 1 for each in self.links)
        twists = sum((each.factor < 0) + (each.signs is not None) for each in self.links)
        sizes = sum(abs(np.log(abs(each.factor or 1))) for each in self.objective.faults)
        oddity = twists + self.theirs.changes + self.points.view.changes + sizes
        if has_factor:  # 1.0206 is likelier a way to hide a slip than somebody's choice
            oddity += 3 * self.constraints.count + 3 * sum(
                _is_odd(each.factor) for each in self.links
            )
        return self.slips + (_PRICE_OF_FACTOR if has_factor else 0) + TIE * oddity / (oddity + 10)

    @property
    def is_credible(self) -> bool:
        return self.slips < self.objective.agreed + self.constraints.agreed + 0.5


def find_readings(
    theirs: Program, ours: Program, solution: Floats | None, constants: Sequence[cp.Constant]
) -> list[Reading]:
    """The credible readings, best first. Sign vectors are looked for in `constants` first."""
    readings = []
    for reading in islice(_readings(theirs, ours, solution, constants), _MOST_READINGS):
        readings.append(reading)
        if not reading.slips:
            break
    return sorted((each for each in readings if each.is_credible), key=lambda each: each.cost)


def _readings(
    theirs: Program, ours: Program, solution: Floats | None, constants: Sequence[cp.Constant]
) -> Iterator[Reading]:
    """Each matching of the blocks as it stands, and then the best few with factors and signs."""
    plain = []
    for points, view, links in islice(_matchings(theirs, ours, solution), _MOST_MATCHINGS):
        search = _Search(view, points, constants)
        plain.append((search.reading(links), search))
        yield plain[-1][0]
    for reading, search in sorted(plain, key=lambda each: each[0].cost)[:_MOST_REFINED]:
        yield from search.refined(reading)


def _matchings(
    theirs: Program, ours: Program, solution: Floats | None
) -> Iterator[tuple[Points, View, tuple[Link, ...]]]:
    for each in (theirs, ours):
        if float(each.rows.is_equality.sum()) ** 2 * each.layout.size > _MOST_EQUALITY_WORK:
            return
    their_views, matched = views_of(theirs), list[tuple[View, View]]()
    for our_view in views_of(ours):
        points = None
        for their_view in their_views:
            if _sizes(their_view) == _sizes(our_view) and not _is_needless(
                their_view, our_view, matched
            ):
                matched.append((their_view, our_view))
                points = points or Points(our_view, solution)
                for links in islice(_orders(their_view, our_view), _MOST_ORDERS):
                    yield points, their_view, links


def _is_odd(factor: float) -> bool:
    return not any(np.isclose(each, float(f"{each:.3g}"), 1e-7, 0) for each in (factor, 1 / factor))


def _sizes(view: View) -> list[int]:
    return sorted(len(each.places) for each in view.blocks)


def _is_needless(theirs: View, ours: View, matched: list[tuple[View, View]]) -> bool:
    """Whether both were changed, though two plainer views line up already."""
    return any(a.changes < theirs.changes and b.changes < ours.changes for a, b in matched)


def _orders(theirs: View, ours: View) -> Iterator[tuple[Link, ...]]:
    """The ways to give each of their blocks one of ours of its size."""
    choices = []
    for size in sorted(set(_sizes(ours))):
        their, our = ([b for b in view.blocks if len(b.places) == size] for view in (theirs, ours))
        if sorted(map(_name, their)) == sorted(map(_name, our)):  # the likeliest order comes first
            their, our = sorted(their, key=_name), sorted(our, key=_name)
        orders = islice(permutations(our), _MOST_ORDERS)
        choices.append([list(map(Link, their, order)) for order in orders])
    for chosen in product(*choices):
        yield tuple(link for group in chosen for link in group)


def _name(block: Block) -> str:
    return block.expression.name() if isinstance(block.expression, cp.Variable) else ""


class _Search:
    """Factors and signs for the links between one view of theirs and one of ours."""

    def __init__(self, theirs: View, points: Points, constants: Sequence[cp.Constant]) -> None:
        self._theirs, self._points, self._constants = theirs, points, constants
        self._ours = Constraints(points.view, points)

    def reading(self, links: tuple[Link, ...]) -> Reading:
        view, points = _in_ours(self._theirs, links), self._points
        constraints = ConstraintComparison(Constraints(view, points), self._ours, points)
        return Reading(links, view, points, compare_objectives(view, points, SAME), constraints)

    def refined(self, plain: Reading) -> Iterator[Reading]:
        """First the same change in all blocks, and then one block at a time."""
        links, tried = plain.links, {_key(plain.links): plain}

        def untried(choices: Iterator[tuple[Link, ...]]) -> Iterator[Reading]:
            for choice in choices:
                if (key := _key(choice)) not in tried:
                    tried[key] = self.reading(choice)
                    yield tried[key]

        if links:
            yield from untried(self._changed(links, range(len(links))))
        is_pair = len(links) == 2 and self._points.pair is not None
        if len(links) == 1 or is_pair or self._theirs.is_split or self._points.view.is_split:
            return
        flips = product(*([each, each._replace(factor=-1.0)] for each in links))
        yield from untried(islice(flips, 8))
        for k in range(len(links)):
            best = min(tried.values(), key=lambda each: each.cost)
            yield from untried(self._changed(best.links, [k]))

    def _changed(
        self, links: tuple[Link, ...], chosen: Sequence[int]
    ) -> Iterator[tuple[Link, ...]]:
        def with_change(factor: float, signs: cp.Constant | None) -> tuple[Link, ...]:
            return tuple(
                each._replace(factor=factor, signs=signs) if k in chosen else each
                for k, each in enumerate(links)
            )

        yield with_change(1.0, None)
        places = np.concatenate([links[k].our.places for k in chosen])
        vectors = self._sign_vectors(links[chosen[0]]) if len(chosen) == 1 else []
        for signs in (None, *vectors):
            for factor in (
                1.0,
                *self._factors(_in_ours(self._theirs, with_change(1.0, signs)), places),
            ):
                yield with_change(factor, signs)
                yield with_change(-factor, signs)

    def _sign_vectors(self, link: Link) -> list[cp.Constant]:
        """Vectors of ±1: among the constants, or else in a row, a slope or the side of a box."""
        size = len(link.our.places)
        candidates = [each for each in self._constants if each.size == size]
        for view, block in ((self._points.view, link.our), (self._theirs, link.their)):
            low, high = (each[block.places] for each in view.box())
            slopes = view.program.linear_terms.after(view.lift).matrix
            matrix = sparse.vstack([view.rows.excess.matrix, slopes])
            matrix = sparse.csr_array(matrix)[:, block.places]
            full = matrix[np.flatnonzero(np.diff(matrix.indptr) == size)[-10:]].toarray()
            rows = [*(each / abs(each[0]) for each in full), (low >= 0) * 1.0 - (high <= 0)]
            candidates += map(cp.Constant, rows)
        found: dict[bytes, cp.Constant] = {}
        for each in candidates:
            values = np.zeros(1) if sparse.issparse(each.value) else np.ravel(each.value)
            if (abs(values) == 1).all() and np.ptp(values):
                found.setdefault((values == values[0]).tobytes(), each)
        return list(found.values())[:_MOST_SIGNS]

    def _factors(self, theirs: View, places: Indices) -> list[float]:
        """Those that would make some term or bound of theirs as large as one of ours."""
        probes = np.zeros((theirs.size, 2))
        probes[places] = random_points(len(places), 2) * self._points.scale
        ratios = (_gauges(self._points.view, probes)[:, None] / _gauges(theirs, probes)).reshape(
            -1, 2
        )
        first, second = ratios[np.isfinite(ratios).all(axis=1) & (ratios > 0).all(axis=1)].T
        steady = first[(abs(first - second) <= SAME * first) & (abs(first - 1) > SAME)]
        return list({f"{each:.6g}": float(each) for each in steady}.values())


def _key(links: tuple[Link, ...]) -> tuple[tuple[str, bytes], ...]:
    return tuple(
        (f"{each.factor:.9g}", b"" if each.signs is None else each.signs.value.tobytes())
        for each in links
    )


def _in_ours(theirs: View, links: tuple[Link, ...]) -> View:
    columns, factors, blocks = np.zeros(theirs.size, dtype=np.intp), np.ones(theirs.size), []
    for their, our, factor, signs in links:
        places = our.places
        if their.expression.shape == our.expression.shape[::-1] != our.expression.shape:
            places = places.reshape(our.expression.shape).T.ravel()
        columns[their.places] = places
        factors[their.places] = factor * (1 if signs is None else np.ravel(signs.value))
        blocks.append(their._replace(places=places))
    change = Affine(selection(columns, theirs.size, factors), np.zeros(theirs.size))
    return theirs.substituted(change, selection(columns, theirs.size, 1 / factors).T, blocks)


def _gauges(view: View, probes: Floats) -> Floats:
    """Sizes of the terms and of the constraints along each probe, which grow as the probe does."""
    count = probes.shape[1]
    points = np.c_[probes, -probes, np.zeros(len(probes))]
    is_polynomial = [each.degree != "other" for each in view.program.terms]
    terms = view.term_values(points)[is_polynomial]
    terms = np.vstack([terms, terms.sum(axis=0)])
    forth, back, centre = terms[:, :count], terms[:, count:-1], terms[:, -1:]
    gauges = [*abs(forth - back), *np.sqrt(abs(forth + back - 2 * centre))]
    matrix, offset = view.rows.excess
    shares = abs(matrix @ probes / offset[:, None])
    family = np.where(offset != 0, np.append(view.program.family, -1)[view.rows.source], -1)
    gauges += [shares[family == each].max(axis=0) for each in np.unique(family[family >= 0])]
    for _, constraint in view.program.curved:
        excess = view.program.curved_excess(constraint, view.lift.at(points))[0]
        gauges.append(abs(excess[:count] / excess[-1] - 1))
    return np.array(gauges)

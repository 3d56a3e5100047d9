"""What the printer must know of a tree's shape: how deep it is, and what repeats in it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import cvxpy as cp

from convexsvm.duality.cvxpy_internals import Leaf, PartialProblem, Wrap
from convexsvm.duality.trees import children, nodes

_DEEPEST, _LARGEST_REPEAT = 24, 60


def inner_variables(node: PartialProblem) -> list[cp.Variable]:
    """Those that it optimises over. They are copies of the user's, which CVXPY has made."""
    outer = {each.id for each in node.dont_opt_vars}
    return [each for each in node.args[0].variables() if each.id not in outer]


def outer_variables(roots: Iterable[Any]) -> list[cp.Variable]:
    ordered = nodes(roots)
    partial = [each for each in ordered if isinstance(each, PartialProblem)]
    inner = {each.id for node in partial for each in inner_variables(node)}
    return [each for each in ordered if isinstance(each, cp.Variable) and each.id not in inner]


def unwieldy(ordered: list[Any]) -> list[cp.Expression]:
    """The subtrees to write once, under a letter: large ones that repeat, and very deep ones."""
    uses = Counter(id(child) for node in ordered for child in children(node))
    sizes, depths, found = dict[int, int](), dict[int, int](), []
    for node in ordered:
        size, depth = _measure(node, sizes, depths)
        is_large = depth > _DEEPEST or (size > _LARGEST_REPEAT and uses[id(node)] > 1)
        if is_large and uses[id(node)] and isinstance(node, cp.Expression):
            found.append(node)
            size = depth = 1
        sizes[id(node)], depths[id(node)] = size, depth
    return found


def extent(ordered: list[Any]) -> tuple[int, int]:
    """For the last node, how many it has with the repeats counted, and how deep they go."""
    sizes, depths = dict[int, int](), dict[int, int]()
    for node in ordered:
        sizes[id(node)], depths[id(node)] = _measure(node, sizes, depths)
    return sizes[id(ordered[-1])], depths[id(ordered[-1])]


def _measure(node: Any, sizes: dict[int, int], depths: dict[int, int]) -> tuple[int, int]:
    below = [id(child) for child in children(node)]
    return 1 + sum(sizes[each] for each in below), 1 + max(
        (depths[each] for each in below), default=0
    )


def pattern(node: Any, depth: int = 4) -> tuple[Any, ...]:
    """What the constraints of one loop have in common: the kinds of their upper nodes."""
    if isinstance(node, Wrap):
        return pattern(node.args[0], depth)
    if depth == 0 or isinstance(node, Leaf):
        return (type(node),)
    return (type(node), *(pattern(child, depth - 1) for child in children(node)[:4]))

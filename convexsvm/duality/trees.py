"""A walk over CVXPY's trees that takes each node once, and needs no recursion."""

from collections.abc import Iterable
from typing import Any


def nodes(roots: Iterable[Any], *, mirrored: bool = False) -> list[Any]:
    """Each node once, from left to right unless `mirrored`, and after all of its arguments."""
    found, seen, step = [], set[int](), 1 if mirrored else -1
    stack = [(root, False) for root in list(roots)[::step]]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            found.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            stack += [(child, False) for child in children(node)[::step]]
    return found


def children(part: Any) -> list[Any]:
    """The arguments of a node in a CVXPY expression tree."""
    return part if isinstance(part, list) else list(getattr(part, "args", ()))

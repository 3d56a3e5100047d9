"""What a class from outside the package has overridden, and what its constructor was given."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from scipy import sparse

from convexsvm.numerics.validation import as_array

# Methods that no statement calls.
_ENTRY_POINTS = {"solve", "solve_exact", "verify", "check_dual", "path", "replace", "_repr_html_"}
_DATA = ("X", "y", "t", "sample_weight")


def is_ours(part: Any) -> bool:
    """Whether this class or function is the package's."""
    return str(part.__module__).startswith("convexsvm.")


def overridden(kind: type) -> set[str]:
    """The names of ours that it defines anew."""
    if is_ours(kind):
        return set()
    ours = {name for each in kind.__mro__ if is_ours(each) for name in vars(each)}
    return {name for each in kind.__mro__[:-1] if not is_ours(each) for name in vars(each)} & ours


def changes_the_statement(kind: type) -> bool:
    """Whether it overrides anything that a statement or a form may rest on."""
    return any(not name.startswith(("__", "_abc_")) for name in overridden(kind) - _ENTRY_POINTS)


def form_was_written_for(kind: type) -> bool:
    """Whether the user wrote a form with this primal or after it, and so says that they agree."""
    first = next(each for each in kind.__mro__ if {"form", "primal"} & vars(each).keys())
    return "form" in vars(first) and not is_ours(first)


def recording(constructor: Callable[..., None]) -> Callable[..., None]:
    """A user's `__init__`, which also keeps its arguments for `replace` and for pickling.

    Ours sees only those that are passed on to it, and those may have been changed on the way.
    """

    @wraps(constructor)
    def construct(problem: Any, /, *positional: Any, **keywords: Any) -> None:
        state = vars(problem)
        is_outermost = not state.get("_is_being_built")
        state["_is_being_built"] = True
        constructor(problem, *positional, **keywords)
        if is_outermost:
            del state["_is_being_built"]
            given = _by_name(constructor, problem, positional, keywords)
            state["_arguments"] = state["_arguments"] | given

    return construct


def _by_name(
    constructor: Callable[..., None], problem: Any, positional: Any, keywords: dict[str, Any]
) -> dict[str, Any]:
    signature = inspect.signature(constructor)
    bound = signature.bind(problem, *positional, **keywords)
    bound.apply_defaults()
    given: dict[str, Any] = {}
    for name, value in list(bound.arguments.items())[1:]:
        kind = signature.parameters[name].kind
        if kind == inspect.Parameter.VAR_KEYWORD:
            given |= value
        elif kind != inspect.Parameter.VAR_POSITIONAL:
            given[name] = value
    for name in given.keys() & _DATA:  # as arrays, from which a fold takes its rows
        if sparse.issparse(given[name]):
            given[name] = sparse.csr_array(given[name], copy=True)
        elif given[name] is not None:
            given[name] = as_array(given[name]).copy()
    return given

"""A problem's arguments, from which it is built again: changed, unpickled or in fractions."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache, wraps
from types import MappingProxyType, MemberDescriptorType
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from convexsvm.errors import UnknownArgumentError
from convexsvm.features.kernels.base import Kernel
from convexsvm.numerics.arrays import dense
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.rationals import decimal, decimals
from convexsvm.numerics.validation import as_array

_Problem = TypeVar("_Problem")

_DATA = ("X", "y", "t", "sample_weight")


def rebuild(
    kind: type[_Problem],
    arguments: Mapping[str, object],
    columns: Columns | None,
    row_names: Any = None,
) -> _Problem:
    """A problem of this kind. `columns` and `row_names` have a data frame's, which X has lost."""
    problem = kind(**arguments)
    if columns is not None:
        object.__setattr__(problem, "columns", columns)
    if row_names is not None:
        object.__setattr__(problem, "row_names", row_names)
    return problem


def shallow_copy(problem: _Problem, **changes: object) -> _Problem:
    """A problem that shares all but these attributes. `copy.copy` would build one anew."""
    copy = object.__new__(type(problem))
    vars(copy).update(vars(problem), **changes)
    for kind in type(problem).__mro__:
        for slot in vars(kind).values():
            if isinstance(slot, MemberDescriptorType) and hasattr(problem, slot.__name__):
                slot.__set__(copy, slot.__get__(problem))
    return copy


def numeric_arguments(arguments: Mapping[str, object]) -> dict[str, float]:
    """The parameters among them, such as C."""
    numbers = {name: each for name, each in arguments.items() if isinstance(each, int | float)}
    return {name: each for name, each in numbers.items() if not isinstance(each, bool)}


def in_decimals(value: Any) -> Any:
    """An argument, or a mapping of them, with every float read as the decimal that it prints as."""
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        return decimals(dense(value))
    if isinstance(value, Mapping):
        return {key: in_decimals(each) for key, each in value.items()}
    if isinstance(value, Kernel) and dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **in_decimals(fields))
    return decimal(value) if isinstance(value, float) else value


def in_fractions(problem: _Problem) -> _Problem:
    """The same problem, with all its numbers `in_decimals`. The labels stay as they are."""
    given: Any = problem
    numbers = {name: each for name, each in given.constructor_arguments.items() if name != "y"}
    arguments = given.constructor_arguments | in_decimals(numbers)
    return rebuild(type(problem), arguments, given.columns, given.row_names)


@cache
def constructor_parameters(kind: type) -> frozenset[str]:
    """Their names, or none if the constructor takes any keyword."""
    parameters = inspect.signature(kind).parameters
    is_open = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return frozenset(() if is_open else parameters)


def checking_names(constructor: Callable[..., None]) -> Callable[..., None]:
    """Our own `__init__`, which answers a misspelt argument with those that there are."""
    names = list(inspect.signature(constructor).parameters)[1:]

    @wraps(constructor)
    def construct(problem: Any, /, *positional: object, **keywords: object) -> None:
        require_known(type(problem), keywords, names)
        constructor(problem, *positional, **keywords)

    return construct


def require_known(kind: type, given: Iterable[str], names: Collection[str]) -> None:
    """Raise if this class of problems is given an argument that is not among its `names`."""
    for name in (each for each in given if each not in names):
        by_lower_case = {each.lower(): each for each in names}
        close = get_close_matches(name.lower(), by_lower_case, 1)
        guess = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
        raise UnknownArgumentError(
            f"{kind.__name__} has no argument {name!r}.{guess} It has {', '.join(names)}."
        )


def recording(constructor: Callable[..., None]) -> Callable[..., None]:
    """A user's `__init__`, which also keeps its arguments as the problem's.

    Ours sees only those that are passed on to it, and those may have been changed on the way.
    """

    @wraps(constructor)
    def construct(problem: Any, /, *positional: object, **keywords: object) -> None:
        is_outermost = not problem.is_being_built
        object.__setattr__(problem, "is_being_built", True)
        constructor(problem, *positional, **keywords)
        if is_outermost:
            object.__delattr__(problem, "is_being_built")
            given = _by_name(constructor, (problem, *positional), keywords)
            ours = dict(problem.constructor_arguments)
            if not inspect.getfullargspec(constructor).varargs:  # so it has its own names for these
                ours = {name: each for name, each in ours.items() if name not in ("X", "y", "t")}
            object.__setattr__(problem, "constructor_arguments", MappingProxyType(ours | given))

    return construct


def _by_name(
    constructor: Callable[..., None], positional: tuple[object, ...], keywords: dict[str, object]
) -> dict[str, object]:
    signature = inspect.signature(constructor)
    bound = signature.bind(*positional, **keywords)
    bound.apply_defaults()
    given: dict[str, object] = {}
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

"""Operations on single numbers, for compiled code only.

Numba compiles `max`, `min` and `view` as functions of their own, once for each type, and that takes
as long as a short loop does. These give the same results, and are written straight into the caller.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def larger(typing: Any, a: Any, b: Any) -> Any:
    """`larger(a, b)` is max(a, b)."""
    return _second_if(operator.gt, typing.unify_types(a, b))


@intrinsic  # type: ignore[untyped-decorator]
def smaller(typing: Any, a: Any, b: Any) -> Any:
    """`smaller(a, b)` is min(a, b)."""
    return _second_if(operator.lt, typing.unify_types(a, b))


@intrinsic  # type: ignore[untyped-decorator]
def to_bits(_: Any, number: Any) -> Any:
    """`to_bits(x)` is the integer that has the bits of the float x."""
    return {types.float32: types.int32, types.float64: types.int64}[number](number), _same_bits


@intrinsic  # type: ignore[untyped-decorator]
def from_bits(_: Any, bits: Any) -> Any:
    """`from_bits(i)` is the float that has the bits of the int32 or int64 i."""
    return {types.int32: types.float32, types.int64: types.float64}[bits](bits), _same_bits


def _second_if(relation: Callable[[Any, Any], Any], kind: Any) -> Any:
    """The signature and the code of `b if relation(b, a) else a`, with no branch."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        a, b = arguments
        holds = context.get_function(relation, types.boolean(kind, kind))
        return builder.select(holds(builder, (b, a)), b, a)

    return kind(kind, kind), generate


def _same_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

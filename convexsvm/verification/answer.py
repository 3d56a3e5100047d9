"""Reading α, b and w from what a solver of the user's own returns.

`verify` fills in a missing part with the best that there is. So a part that went unread, because
it has another name, would let a wrong answer pass. Whatever may be such a part is refused.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Matrix

PARTS = ("alpha", "b", "w")

# Each of these patterns is sought among the words of a name.
_OTHER_NAMES = {
    "alpha": r"al(ph|f)as?|α|^a$|^duals$|dual coefs?|lambdas|multipliers?",
    "b": r"b0?|bias|intercepts?|offset",
    "w": r"w|(?<!dual )coef(f|ficient)?s?|(?<!sample )(?<!class )weights?",
}
# About the run or its settings, as in alpha_history, and so no part whatever else it says.
_ABOUT_THE_RUN = (
    r"^n|num|count|n?iters?|iterations?|n?its?|nfev|steps?|epochs?|pass(es)?|updates|status|history"
    r"|trace|old|prev(ious)?|init(ial)?|time|seconds|elapsed|runtime|obj|objective|fun|loss(es)?"
    r"|gaps?|norm|tol|tolerance|seed|random|verbose|rate|lr"
)
# Data and by-products, whose shape may be that of a part.
_OTHER_QUANTITIES = (
    r"y|labels|classes|targets|(sample|class) weights?|costs?|eps|epsilon|gamma|degree|coef0|nu"
    r"|support|sv|indices|idx|slacks?|xi|margins?|residuals?|errors?|grad|gradient|decision"
    r"|predictions?"
)


class _Problem(Protocol):
    """What is needed of a problem to know the shapes of its parts. It may also have a `kernel`."""

    @property
    def intercept(self) -> bool: ...

    @property
    def n_samples(self) -> int: ...

    @property
    def n_features(self) -> int: ...

    @property
    def features(self) -> Matrix: ...


def answer_parts(answer: object, problem: _Problem) -> dict[str, Any]:
    """The arguments for `problem.verify`, from α, (α, b), or a dict or an object."""
    if isinstance(answer, Mapping):
        parts = {name: answer.get(name) for name in PARTS}
    elif any(hasattr(answer, name) for name in PARTS):
        parts = {name: getattr(answer, name, None) for name in PARTS}
    elif isinstance(answer, tuple | list) and len(answer) == 2 and hasattr(answer[0], "__len__"):
        return dict(zip(PARTS, answer, strict=False))
    elif hasattr(answer, "__dict__") and not hasattr(answer, "__len__"):
        raise InputError(f"The answer is a {type(answer).__name__} with no alpha, b or w.")
    else:
        return {"alpha": answer}
    if not type(answer).__module__.startswith("convexsvm."):  # our own solutions hide no part
        data = {id(each) for each in vars(problem).values() if isinstance(each, np.ndarray)}
        for name, value in _members(answer):
            if name in PARTS or id(value) in data:
                continue
            if (numbers := _numbers(value)) is not None:
                _refuse_if_a_part(name, numbers, parts, problem)
    if parts["alpha"] is None and parts["w"] is None and parts["b"] is not None:
        raise InputError("The answer has b, but neither alpha nor w. Return one of those too.")
    return parts


def _members(answer: Any, depth: int = 2) -> Iterator[tuple[str, object]]:
    """Keys or public attributes, and those of the records among them."""
    members = {}
    if hasattr(answer, "keys"):
        members = dict(answer)
    else:
        for name in (each for each in dir(answer) if not each.startswith("_")):
            with suppress(Exception):  # a property may raise, as coef_ does with a kernel
                members[name] = getattr(answer, name)
    for name, value in members.items():
        yield str(name), value
        is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
        if depth and (is_named_tuple or isinstance(value, Mapping | SimpleNamespace)):
            yield from ((f"{name}.{key}", each) for key, each in _members(value, depth - 1))


def _numbers(value: Any) -> Floats | None:
    """The value as an array. None for flags, and for what is no number and no array of them."""
    with suppress(Exception):  # it may be anything at all
        value = getattr(value, "value", value)  # as of a CVXPY variable
        is_sparse_vector = sparse.issparse(value) and 1 in value.shape
        array = np.asarray(value.toarray() if is_sparse_vector else value)
        if value is not None and array.dtype.kind in "iufO" and array.size:
            return array.astype(float) if array.dtype == object else array
    return None


def _refuse_if_a_part(
    name: str, numbers: Floats, parts: Mapping[str, object], problem: _Problem
) -> None:
    """Raise if a member with another name may be a part that is missing, or contradicts one."""
    if _says(name, _ABOUT_THE_RUN) or name in ("C", "X"):
        return
    is_answer = any(each is not None for each in parts.values())
    is_objective = numbers.size == 1 and _says(name, "primal|dual|value")
    are_positions = parts["alpha"] is not None and numbers.ndim and numbers.dtype.kind in "iu"
    is_unknown = not (is_objective or are_positions or _says(name, _OTHER_QUANTITIES))
    words = _words(name.rpartition(".")[2])
    for part, given in parts.items():
        if given is None:
            is_named = _says(words, _OTHER_NAMES[part])
            if is_named or (is_answer and is_unknown and _has_shape_of(part, numbers, problem)):
                raise InputError(
                    f"The answer has no {part}, but has {name!r}, which is not read. If that is "
                    f"{part}, give it that name. If not, leave it out."
                )
        elif re.fullmatch(_OTHER_NAMES[part], words) and _differ(numbers, _numbers(given)):
            raise InputError(f"The answer has both {part} and {name!r}, which differ. Keep one.")


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def _says(name: str, pattern: str) -> bool:
    return re.search(rf"\b({pattern})\b", _words(name)) is not None


def _differ(numbers: Floats, given: Floats | None) -> bool:
    """A copy with other signs, or with the support vectors only, is the same part."""
    if given is None or numbers.size != given.size:
        return False
    sizes, others = np.abs(numbers).ravel(), np.abs(given).ravel()
    return not np.allclose(sizes, others, atol=1e-6 * np.nan_to_num(others).max())


def _has_shape_of(part: str, numbers: Floats, problem: _Problem) -> bool:
    if part == "b":
        return bool(problem.intercept and numbers.size == 1)
    if numbers.size not in numbers.shape:  # it is no row and no column
        return False
    kernel = getattr(problem, "kernel", None)
    if kernel is None:  # least squares, which has no α
        return part == "w" and numbers.size == problem.features.shape[1]
    size = problem.n_samples if part == "alpha" else kernel.dimension(problem.n_features)
    return bool(numbers.size == size)

"""What a class from outside the package has overridden, and so whether its primal must be read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from convexsvm.errors import InputError

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem

# Methods that no statement calls. A `form` from outside the package is never read.
_NOT_IN_A_STATEMENT = {
    *("solve", "plan", "solve_exact", "verify", "check_dual", "path", "replace", "_repr_html_"),
    *("mark", "form"),
}


def is_ours(part: object) -> bool:
    """Whether this class or function is the package's."""
    return str(part.__module__).startswith("convexsvm.")


def is_users_own(problem: "AnyProblem") -> bool:
    """Whether a class from outside overrides anything that a statement may rest on."""
    names = overridden(type(problem)) - _NOT_IN_A_STATEMENT
    return any(not name.startswith(("__", "_abc_")) for name in names)


def built_in_form(kind: type) -> Callable[..., Any] | None:
    """The `form` that the library has written by hand for this class, or for one of its bases."""
    forms = [vars(each)["form"] for each in kind.__mro__ if is_ours(each) and "form" in vars(each)]
    return forms[0] if len(forms) > 1 else None  # the last is the default of `KernelProblem`


def has_built_in_form(problem: "AnyProblem") -> bool:
    """Whether the library has written its arrays by hand, so that its primal need not be read."""
    is_least_squares = not hasattr(problem, "form")
    is_written = is_least_squares or built_in_form(type(problem)) is not None
    return is_written and not is_users_own(problem)


def writes_f_itself(problem: "AnyProblem") -> bool:
    """Whether a user's class may have put w and b together wrongly. A function gets f from us."""
    return is_users_own(problem) and not hasattr(problem, "function")


def require_form(problem: "AnyProblem", what: str) -> None:
    """Raise if `what`, which reads the form, would not be about this problem's primal."""
    if not problem.form_holds:
        raise InputError(
            f"{what} needs a dual like that of the built-in SVMs, with simple bounds on each "
            f"row's α. The primal of {type(problem).__name__} does not lead to such a dual. Use "
            "solve()."
        )


def acts_as_built_in(problem: "AnyProblem") -> bool:
    """Whether its arguments mean what ours do, so that it may be rescaled or share work."""
    return is_ours(type(problem).__init__) and not is_users_own(problem)


def overridden(kind: type) -> set[str]:
    """The names of ours that it defines anew."""
    if is_ours(kind):
        return set()
    ours = {name for each in kind.__mro__ if is_ours(each) for name in vars(each)}
    return {name for each in kind.__mro__[:-1] if not is_ours(each) for name in vars(each)} & ours


def has_outdated_dual(kind: type) -> bool:
    """Whether its `dual` was written for an earlier primal than the one that it has."""
    first = next(each for each in kind.__mro__ if {"dual", "primal"} & vars(each).keys())
    return "dual" not in vars(first)

"""Constraints and terms that a user adds to a program, kept so that they can be added again."""

import copy
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cvxpy as cp

from convexsvm.duality.statement import named, require_continuous
from convexsvm.errors import ConvexSVMError, InputError, UnknownVariableError
from convexsvm.model.lowering.stated_features import Placeholder
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arrays import MatrixLike
from convexsvm.stored import stored

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem


class Variables(Mapping[str, cp.Expression]):
    """What an edit is given: the program's variables by name, and the `problem` that it states.

    In a primal, `v["f"]` is the decision values w·φ(xᵢ) + b, and `v.f_at(Z)` those at other points.
    """

    def __init__(self, variables: Mapping[str, cp.Variable], problem: "AnyProblem") -> None:
        self.variables, self.problem = dict(variables), problem

    def __getitem__(self, name: str) -> cp.Expression:
        if name in self.variables:
            return self.variables[name]
        if name == "f" and "w" in self.variables:
            return self._f
        names = [*self.variables, "f"] if "w" in self.variables else self.variables
        raise UnknownVariableError(name, ", ".join(names))

    def f_at(self, Z: MatrixLike) -> cp.Expression:
        """The decision values at other points, one in each row of Z."""
        if "w" not in self.variables:
            raise InputError("A dual has no decision values. Edit the primal.")
        return self._values(NamedData(self.problem).features_at(Z))

    @cached_property
    def _f(self) -> cp.Expression:
        return self._values(NamedData(self.problem).features)

    def _values(self, features: cp.Expression) -> cp.Expression:
        products, b = features @ self.variables["w"], self.problem.intercept_in(self.variables)
        return products + b if b.variables() else products

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)


@stored
@dataclass(frozen=True, eq=False)
class Edit:
    """`given` is a function of the `Variables`, or what such a function would return."""

    given: Any
    is_term: bool

    @classmethod
    def of(cls, given: object, *, is_term: bool) -> "Edit":
        """A copy of CVXPY objects, so that a parameter keeps the value that it has now."""
        parts = list(given) if isinstance(given, list | tuple) else [given]
        for part in given.values() if isinstance(given, Mapping) else parts:
            for each in part.variables() if isinstance(part, cp.Expression | cp.Constraint) else ():
                _origin(each)
        return cls(given if callable(given) else copy.deepcopy(given), is_term)

    def constraints(
        self, variables: Variables, taken: Mapping[str, cp.Constraint]
    ) -> dict[str, cp.Constraint]:
        """Those without a name are numbered."""
        built = self._built(variables)
        if not isinstance(built, Mapping):
            listed = built if isinstance(built, list | tuple) else [built]
            names = (f"edit{k}" for k in range(1, len(taken) + len(listed) + 1))
            built = dict(zip((name for name in names if name not in taken), listed, strict=False))
        result = {}
        for name, each in built.items():
            if not isinstance(name, str) or name in taken:
                raise InputError(
                    f"A constraint cannot be named {name!r}. Choose a string that is not in use "
                    "yet."
                )
            each = self._built(variables, each)
            if not isinstance(each, cp.Constraint):
                raise InputError(
                    f"The edit {name!r} is a {type(each).__name__}, not a CVXPY constraint. "
                    'Write it as in lambda v: {"positive": v["w"] >= 0}.'
                )
            result[name] = _rebound(each, variables)
            if not result[name].is_dcp():
                raise InputError(
                    f"CVXPY cannot tell that the constraint {name!r} is convex. It must have the "
                    "shape convex ≤ concave, or be an equality between affine expressions."
                )
            variables = Variables({**variables.variables, **named(result[name])}, variables.problem)
        return result

    def term(self, variables: Variables, *, minimising: bool) -> cp.Expression:
        term = self._built(variables)
        if not (isinstance(term, cp.Expression) and term.is_scalar()):
            shape = f" of shape {term.shape}" if hasattr(term, "shape") else ""
            raise InputError(
                "plus takes a scalar CVXPY expression, but this is a "
                f'{type(term).__name__}{shape}. Write it as in lambda v: cp.norm1(v["w"]).'
            )
        if not (term.is_convex() if minimising else term.is_concave()):
            wanted = (
                "convex"
                if minimising
                else ("concave. This program maximises, so a penalty needs a minus sign")
            )
            raise InputError(f"CVXPY cannot tell that the term is {wanted}.")
        return _rebound(term, variables)

    def _built(self, variables: Variables, part: Any = None) -> Any:
        given = self.given if part is None else part
        try:
            return given(variables) if callable(given) else given
        except ConvexSVMError:
            raise
        except Exception as error:
            raise InputError(
                f"The edit raised {type(error).__name__}: {str(error).rstrip('.')}. An edit gets "
                'the variables by name, as in v["w"]. CVXPY takes NumPy arrays and positions, not '
                "pandas objects or headings. The problem's own data are in v.problem."
            ) from error


def _origin(variable: cp.Variable) -> str:
    """A mark that its copies keep, as they do not keep CVXPY's id."""
    return str(vars(variable).setdefault("_origin", uuid.uuid4().hex))


def adopt(variables: Mapping[str, cp.Variable]) -> None:
    """Mark them as a program's, so that in an edit each stands for any program's of its name."""
    for each in variables.values():
        vars(each)["_is_stated"] = True


def _rebound(
    part: cp.Expression | cp.Constraint, variables: Variables
) -> cp.Expression | cp.Constraint:
    """A copy in which each variable that has the name of one of these is that one."""
    if unset := [each.name() for each in part.parameters() if _is_unset(each)]:
        raise InputError(f"The edit's parameter {unset[0]} has no value. Give it one.")
    require_continuous(part)
    known, names = {}, dict[str, str]()
    for each in part.variables():
        origin, ours = _origin(each), variables.variables.get(each.name())
        if names.setdefault(each.name(), origin) != origin and ours is None:
            raise InputError(f"The edit has two variables named {each.name()!r}. Rename one.")
        if ours is not None:
            if "_is_stated" not in vars(each) and origin != _origin(ours):
                raise InputError(
                    f"The edit makes a new variable named {each.name()!r}, and the program has "
                    f"one. Rename it, or use v[{each.name()!r}]."
                )
            known[id(each)] = ours
            if ours.shape != each.shape:
                raise InputError(
                    f"The edit was written for a {each.name()} of shape {each.shape}, and here it "
                    f"has shape {ours.shape}. Give the edit as a function of the variables."
                )
    return copy.deepcopy(part, known)


def _is_unset(parameter: cp.Parameter) -> bool:
    return parameter.value is None and not isinstance(parameter, Placeholder)

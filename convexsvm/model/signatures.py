"""What a class of problems takes, for an estimator or a command that makes its problems."""

import inspect
from functools import lru_cache
from inspect import Parameter
from typing import Literal, NamedTuple, TypeAlias

from convexsvm.errors import InputError
from convexsvm.model.classifier import Classifier
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.problem import Problem
from convexsvm.model.regressor import Regressor

Kind: TypeAlias = Literal["binary", "multiclass", "regression", "unlabelled"]

_OPTIONS = frozenset({"kernel", "sample_weight", "class_weight", "intercept"})


class Signature(NamedTuple):
    """The arguments of a formulation's constructor, after X and any y or t.

    Attributes
    ----------
    defaults : dict
        The default of each of its own parameters, such as C, that has one.
    required : list of str
        Those that have none.
    options : frozenset of str
        Those that it takes of kernel, sample_weight, class_weight and intercept.
    is_open : bool
        Whether it takes any other keyword too, as a subclass with no constructor does.
    """

    kind: Kind
    defaults: dict[str, object]
    required: list[str]
    options: frozenset[str]
    is_open: bool

    def names(self, name: str) -> bool:
        """Whether this is one of the parameters that it lists as its own."""
        return name in self.defaults or name in self.required

    def takes(self, name: str) -> bool:
        return name in self.options if name in _OPTIONS else self.is_open or self.names(name)


def is_formulation(given: object) -> bool:
    """Whether this is a class whose instances are problems."""
    return isinstance(given, type) and issubclass(given, Problem) and not inspect.isabstract(given)


def signature_of(formulation: type) -> Signature:
    if not is_formulation(formulation):
        raise InputError(
            f"The formulation is {formulation!r:.60}. Give a function under @cs.formulation, or a "
            "class such as SoftMargin. Pass it as it is, without calling it."
        )
    return _read(formulation)


@lru_cache  # an estimator asks for each of its parameters
def _read(formulation: type) -> Signature:
    kind = kind_of(formulation)
    data = 1 if kind == "unlabelled" else 2
    listed = list(inspect.signature(formulation).parameters.values())
    is_open = any(each.kind == Parameter.VAR_KEYWORD for each in listed)
    by_name = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    given = {each.name: each.default for each in listed[data:] if each.kind in by_name}
    own = {name: default for name, default in given.items() if name not in _OPTIONS}
    options = _OPTIONS if is_open else _OPTIONS.intersection(given)
    return Signature(
        kind,
        {name: default for name, default in own.items() if default is not Parameter.empty},
        [name for name, default in own.items() if default is Parameter.empty],
        options if kind in ("binary", "multiclass") else options - {"class_weight"},
        is_open,
    )


def kind_of(formulation: type) -> Kind:
    if issubclass(formulation, Classifier):
        return "binary"
    if issubclass(formulation, Multiclass):
        return "multiclass"
    if issubclass(formulation, Regressor) or not issubclass(formulation, KernelProblem):
        return "regression"
    return "unlabelled"

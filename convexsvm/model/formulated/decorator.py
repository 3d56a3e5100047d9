"""`formulation`, which makes a class of problems from the function that states their primal."""

import copyreg
import inspect
import sys
from abc import ABCMeta
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from inspect import Parameter
from operator import attrgetter
from types import MappingProxyType
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.function_basis import as_basis
from convexsvm.model.classifier import Classifier
from convexsvm.model.formulated.calling import primal_of
from convexsvm.model.multiclass import Multiclass
from convexsvm.model.program import AnyProgram
from convexsvm.model.regressor import Regressor
from convexsvm.model.unlabelled import Unlabelled
from convexsvm.numerics.arrays import frozen
from convexsvm.numerics.validation import as_real
from convexsvm.stored import reduced_to

_BASES: dict[str, Any] = {
    "binary": Classifier,
    "multiclass": Multiclass,
    "regression": Regressor,
    "unlabelled": Unlabelled,
}
_TAKEN = {"X", "y", "t", "kernel", "basis", "sample_weight", "class_weight", "intercept"}


def formulation(kind: str) -> Callable[[Callable[..., object]], "Formulation"]:
    """Turn a function that states a primal into a class of problems.

    The function takes `m`, which is a `PrimalParts`, and then its own parameters. It returns
    `m.minimize(...)` or `m.maximize(...)`. A parameter whose default is a float arrives as a CVXPY
    constant of that name, and any other as it was given.

    The class takes X, then y or t, and then those parameters. By keyword it also takes `kernel` or
    `basis`, `sample_weight`, `intercept`, and with labels `class_weight`.

    Parameters
    ----------
    kind : {"binary", "multiclass", "regression", "unlabelled"}
        Its base is then `Classifier`, `Multiclass`, `Regressor` or `Unlabelled`.

    Returns
    -------
    callable
        The decorator.

    Examples
    --------
    >>> @cs.formulation("binary")
    ... def pinball(m, C=1.0, tau=0.5):
    ...     r = 1 - cp.multiply(m.y, m.f)
    ...     return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum(cp.maximum(r, -tau * r)))
    >>> problem = pinball([0, 1, 3, 5], ["a", "a", "b", "b"], C=10, kernel=cs.RBF(0.1))
    >>> problem
    pinball: 4 points, 1 feature, RBF(gamma=0.1), C = 10, tau = 0.5
    >>> problem.solve().predict([0.5, 4]).tolist()
    ['a', 'b']
    """
    if not (isinstance(kind, str) and kind in _BASES):
        given = "is missing" if callable(kind) else f"is {kind!r:.40}"
        raise InputError(
            f'The kind of the formulation {given}. Write @cs.formulation("binary"), or '
            '"multiclass", "regression" or "unlabelled".'
        )
    return partial(Formulation.__restore__, kind)


class Formulation(ABCMeta):
    """The type of a class that `formulation` has made. Calling such a class gives a problem."""

    kind: str
    function: Callable[..., object]
    signature: inspect.Signature

    @staticmethod
    def __restore__(kind: str, function: Callable[..., object]) -> "Formulation":
        """The one class of this kind for this function."""
        if isinstance(function, type) or not callable(function):
            raise InputError(f"formulation takes a function of m, not {function!r:.60}.")
        if (found := _CLASSES.get((kind, id(function)))) is None:
            found = _CLASSES[kind, id(function)] = _new_class(kind, function)
        return found


_CLASSES = WeakValueDictionary[tuple[str, int], Formulation]()  # each keeps its function alive


def _reduced(made: Formulation) -> Any:
    """A pickle names the class. Or it names the function, if that has kept the name."""
    with suppress(KeyError, AttributeError):
        if attrgetter(made.__qualname__)(sys.modules[made.__module__]) is made:
            return made.__qualname__
    if "function" not in vars(made):  # a subclass, which has no other way
        return made.__qualname__
    return reduced_to(Formulation, made.kind, made.function)


copyreg.pickle(Formulation, _reduced)


def _new_class(kind: str, function: Callable[..., object]) -> Formulation:
    name = getattr(function, "__name__", "formulation")
    signature = _signature(_BASES[kind], _own_parameters(function, name))

    # These two only pass their work on, since cloudpickle copies their code into a pickle.
    def __init__(self: Any, /, *positional: object, **keywords: object) -> None:
        construct(self, positional, keywords)

    def primal(self: Any) -> AnyProgram:
        """The primal that the function states, as a CVXPY program."""
        return state(self)

    itself = Parameter("self", Parameter.POSITIONAL_ONLY)
    vars(__init__)["__signature__"] = inspect.Signature([itself, *signature.parameters.values()])
    members = {
        "__module__": getattr(function, "__module__", None) or "__main__",
        "__qualname__": getattr(function, "__qualname__", name),
        "__doc__": function.__doc__,
        "__init__": __init__,
        "primal": primal,
        "kind": kind,
        "function": staticmethod(function),
        "signature": signature,
    }
    return Formulation(name, (_BASES[kind],), members)


def _own_parameters(function: Callable[..., object], name: str) -> list[Parameter]:
    """Those after m."""
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or parameters[0].kind > Parameter.POSITIONAL_OR_KEYWORD:
        raise InputError(f"{name} must take m first, as in def {name}(m, C=1.0).")
    for each in parameters[1:]:
        if each.kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
            raise InputError(
                f"{name} takes {each}, which a formulation cannot have. Give each parameter a "
                "name, as in C=1.0."
            )
        if each.name in _TAKEN or each.name == "self":
            raise InputError(
                f"{name} has a parameter {each.name!r}, which every formulation takes already. "
                "Rename it. The data are in m."
            )
    return parameters[1:]


def _signature(base: type, own: list[Parameter]) -> inspect.Signature:
    """The base's data, the function's parameters, and the base's options."""
    inherited = inspect.signature(base).parameters.values()
    inherited_plain = [each.replace(annotation=Parameter.empty) for each in inherited]
    data = [each for each in inherited_plain if each.kind == Parameter.POSITIONAL_OR_KEYWORD]
    kernel, *options = [each for each in inherited_plain if each.kind == Parameter.KEYWORD_ONLY]
    return inspect.Signature([*data, *own, kernel, kernel.replace(name="basis"), *options])


def construct(problem: Any, positional: tuple[object, ...], keywords: Mapping[str, object]) -> None:
    """The constructor of a formulation."""
    made = cast(Formulation, type(problem))
    name, base, signature = made.__name__, _BASES[made.kind], made.signature
    try:
        bound = signature.bind(*positional, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}() {error}. It takes {signature}.") from None
    bound.apply_defaults()
    shared = {key: each for key, each in bound.arguments.items() if key in _TAKEN}
    own = {
        key: _kept(each, signature.parameters[key])
        for key, each in bound.arguments.items()
        if key not in _TAKEN
    }
    if (basis := shared.pop("basis")) is not None:
        basis = as_basis(basis)
        if shared["kernel"] is not None:
            raise InputError(f"{name} got a kernel and a basis. Give one, and None for the other.")
    base.__init__(problem, **(shared if basis is None else shared | {"kernel": basis}))
    features = {"basis": None} if basis is None else {"basis": basis, "kernel": None}
    arguments = {**problem.constructor_arguments, **own, **features}
    # A parameter is an attribute too, unless some problem has another of that name.
    taken = {*dir(problem), "classes", "labels"}
    vars(problem).update({key: each for key, each in own.items() if key not in taken})
    vars(problem)["constructor_arguments"] = MappingProxyType(arguments)
    vars(problem)["function_arguments"] = MappingProxyType(own)


def _kept(value: object, parameter: Parameter) -> object:
    """A checked number, or a copy of an array, so that the problem never changes."""
    if isinstance(parameter.default, float) and value is not None and not np.ndim(value):  # type: ignore[arg-type]
        return as_real(value, parameter.name, infinite=True)
    return frozen(value.copy()) if isinstance(value, np.ndarray) else value


def state(problem: Any) -> AnyProgram:
    """The primal of a formulation."""
    made = cast(Formulation, type(problem))
    arguments, parameters = problem.function_arguments, made.signature.parameters
    numbers = [
        name
        for name, each in arguments.items()
        if isinstance(parameters[name].default, float) and isinstance(each, float)
    ]
    return primal_of(made.function, problem, arguments, numbers)

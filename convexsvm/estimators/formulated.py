"""What the estimators around any formulation share: parameters that depend on the formulation."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InputError, UnusedWeightsError
from convexsvm.estimators.kernel_machine import KERNEL_PARAMETERS, KernelMachine
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.model.problem import AnyProblem
from convexsvm.model.signatures import Kind, Signature, signature_of
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats, Matrix
from convexsvm.phrases import listed
from convexsvm.studies.parameters import values_on_rows

OPTIONS: dict[str, object] = {
    "kernel": "linear",
    "degree": 3,
    "gamma": "scale",
    "coef0": 0.0,
    "fit_intercept": True,
    "subject_to": None,
    "plus": None,
    "solver": "fast",
    "tol": DEFAULT_TOL,
    "time_limit": None,
}
_MOST_REPEATS = 20  # of a row, on average


class FormulationEstimator(KernelMachine):
    """An estimator whose parameters are those of its `formulation`, and some options.

    scikit-learn reads parameters off a constructor's signature, which cannot list these. So they
    are kept in a dict, and are read and set as if they were attributes.
    """

    _kinds: ClassVar[tuple[Kind, ...]]
    _options: ClassVar[Mapping[str, object]] = OPTIONS
    _unlisted_options: ClassVar[tuple[str, ...]] = ()  # which may be set, even if not applicable

    def __init__(self, formulation: type[AnyProblem], **parameters: Any) -> None:
        self.formulation = formulation
        self._given = parameters

    # The parameters. As scikit-learn asks, nothing is wrong with a value until `fit`.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"formulation": self.formulation, **self._defaults(), **self._given}

    def set_params(self, **parameters: Any) -> Self:
        if "formulation" in parameters:  # which has defaults of its own
            self._given = self._changed()
            self.formulation = parameters.pop("formulation")
        self._require_known(parameters)
        self._given = self._given | parameters
        return self

    def __getattr__(self, name: str) -> Any:
        if "_given" in vars(self) and not name.startswith("_") and not name.endswith("_"):
            values = {**self._options, **self.get_params()}
            if name in values:
                return values[name]
        return object.__getattribute__(self, name)  # which raises a property's own error

    def __setattr__(self, name: str, value: object) -> None:
        if (
            "_given" in vars(self)
            and name != "formulation"
            and name in {*self.get_params(), *self._unlisted_options}
        ):
            self._given = self._given | {name: value}
        else:
            super().__setattr__(name, value)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        shown = [getattr(self.formulation, "__name__", repr(self.formulation))]
        shown += [f"{name}={value!r:.60}" for name, value in sorted(self._changed().items())]
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def _signature(self) -> Signature | None:
        with suppress(InputError):
            return signature_of(self.formulation)
        return None

    def _defaults(self) -> dict[str, object]:
        if (signature := self._signature) is None:
            return {}
        options = self._applicable_options(signature).items()
        return {self._name_of(name): each for name, each in options} | signature.defaults

    def _applicable_options(self, signature: Signature) -> dict[str, object]:
        left_out: list[str] = []
        if not signature.takes("kernel"):
            left_out += ["kernel", *KERNEL_PARAMETERS]
        if not signature.takes("intercept"):
            left_out.append("fit_intercept")
        return {name: each for name, each in self._options.items() if name not in left_out}

    def _name_of(self, option: str) -> str:
        """A formulation may have a gamma of its own, and the kernel's is then kernel_gamma."""
        is_taken = (signature := self._signature) is not None and signature.names(option)
        return f"kernel_{option}" if is_taken and option in KERNEL_PARAMETERS else option

    def _changed(self) -> dict[str, Any]:
        """The parameters that do not have their defaults."""
        defaults = self._defaults()
        return {
            name: value
            for name, value in self._given.items()
            if name not in defaults or not _is_same(value, defaults[name])
        }

    def _require_known(self, parameters: Mapping[str, object]) -> None:
        if (signature := self._signature) is None:
            return
        known = [*self._defaults(), *signature.required, *self._unlisted_options]
        for name in parameters:
            if name in ("intercept", "sample_weight"):
                raise InputError(
                    f"{name} is not a parameter of an estimator. Give fit_intercept to the "
                    "estimator, and sample_weight to its fit."
                )
            if name not in known and not signature.is_open:
                raise InputError(
                    f"{self!r} has no parameter {name!r}. It has {', '.join(sorted(set(known)))}."
                )

    # The fit.

    def _own_arguments(self, given_to_fit: Mapping[str, object]) -> dict[str, object]:
        """Start a fit: check the parameters, and give those that are the formulation's own."""
        self._has_repeated_rows = False
        signature, name = signature_of(self.formulation), self.formulation.__name__
        if signature.kind not in self._kinds:
            raise InputError(
                f"{name} is of the kind {signature.kind!r}, which {type(self).__name__} does not "
                f"take. Use {name}.estimator()."
            )
        options = {self._name_of(each) for each in self._applicable_options(signature)}
        options.update(self._unlisted_options)
        if taken := sorted(filter(signature.names, options)):
            raise InputError(
                f"{name} and the estimator both have a parameter {taken[0]!r}. Rename the one in "
                "your formulation."
            )
        if misplaced := sorted(options & given_to_fit.keys()):
            raise InputError(f"{misplaced[0]} is a parameter of the estimator, and not of its fit.")
        own = {key: each for key, each in self._changed().items() if key not in options}
        own |= given_to_fit
        self._require_known(own)
        if missing := [each for each in signature.required if each not in own]:
            raise InputError(
                f"{name} needs {listed(missing)}. Give that to the estimator or to fit."
            )
        return own

    def _fitted_kernel(self, X: Matrix, weights: Floats | None) -> Kernel:
        if not signature_of(self.formulation).takes("kernel"):
            return Linear()
        return super()._fitted_kernel(X, weights)

    def _solution(
        self,
        X: Matrix,
        targets: ArrayLike | None,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> Solution:
        """To scikit-learn a weight of 2 is a row that comes twice, which suits any function."""
        try:
            return self._solve(self._problem(X, targets, weights, arguments))
        except UnusedWeightsError:
            assert weights is not None
            are_counts = not (weights % 1).any() and weights.sum() <= _MOST_REPEATS * len(weights)
            if not are_counts or self._is_precomputed:
                raise
        self._has_repeated_rows = True
        rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
        repeated = None if targets is None else np.asarray(targets)[rows]
        arguments = values_on_rows(arguments, rows, len(weights))
        return self._solve(self._problem(X[rows], repeated, None, arguments))

    def _problem(
        self,
        X: Matrix,
        targets: ArrayLike | None,
        weights: Floats | None,
        arguments: Mapping[str, object],
    ) -> AnyProblem:
        """An option is passed on only if it is needed, since a constructor may lack it."""
        keywords, signature = dict(arguments), signature_of(self.formulation)
        is_listed = signature.takes("kernel") and not signature.is_open
        if (is_listed and "basis" not in keywords) or not isinstance(self.kernel_, Linear):
            keywords["kernel"] = self.kernel_
        if self.fit_intercept is not True:
            keywords["intercept"] = self.fit_intercept
        if weights is not None:
            if not signature.takes("sample_weight"):
                raise InputError(f"{self.formulation.__name__} takes no weights.")
            keywords["sample_weight"] = weights
        data: list[Any] = [X] if targets is None else [X, targets]
        formulation: Any = self.formulation
        problem: AnyProblem = formulation(*data, **keywords)
        return problem


def _is_same(value: object, default: object) -> bool:
    is_comparable = type(value) is type(default) and np.isscalar(value)
    return value is default or (is_comparable and value == default)

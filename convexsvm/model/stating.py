"""A formulation's arguments, and the pieces that its statements, form and text are made of."""

from difflib import get_close_matches
from typing import Any, Self

import cvxpy as cp
import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL
from convexsvm.errors import InputError
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.model.problem import ExactT, SolutionT
from convexsvm.model.solving import Solving
from convexsvm.numerics.arithmetic import FLOAT64, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Numbers, folded
from convexsvm.numerics.validation import as_given, as_positive, as_weights
from convexsvm.solvers.external.scaling import StandIn

_OPTIONS = ("kernel", "sample_weight", "class_weight", "intercept")
_SYMBOLS = {"nu": "ν", "mu": "μ", "epsilon": "ε", "ridge": "λ", "penalty": "λ"}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def reciprocal(values: Numbers) -> Numbers:
    """1/values, and 1 on the rows of weight 0, where it has no effect."""
    return np.asarray(1 / (values + (values == 0)))


class Stating(Solving[SolutionT, ExactT]):
    """A row's coefficient in f is `signs`·α. `weights` holds sᵢ."""

    C: float
    signs: Floats
    w_follows_from_alpha = True
    # The coefficients, as a printed dual has them: alone, and in a product of two.
    _coefficient, _coefficients = "αᵢ", "αᵢαⱼ"

    def __init__(self, X: Any, kernel: Any, sample_weight: Any, intercept: bool) -> None:
        super().__init__(X, kernel, intercept)
        self.weights = as_weights(sample_weight, self.n_samples)
        self._given_weights = as_given(sample_weight, self.weights)
        self._is_given_weights = sample_weight is not None

    def _finish(self, parameters: dict[str, Any], **data: Any) -> None:
        """End the constructor, with the formulation's own `parameters` as attributes."""
        for name in parameters.keys() - _SYMBOLS.keys() - {"C"}:
            if meant := get_close_matches(name, _OPTIONS, 1, 0.8):
                raise InputError(f"There is no option {name!r}. Did you mean {meant[0]!r}?")
        if "C" in parameters:
            parameters = parameters | {"C": as_positive(parameters["C"], "C", infinite=True)}
        vars(self).update(parameters)
        weights = self._given_weights if self._is_given_weights else None
        self._freeze(**parameters, kernel=self._given_kernel, sample_weight=weights, **data)

    # For the statements.

    @property
    def costs(self) -> Floats:
        """The price of slack on each row."""
        return self._costs(FLOAT64)

    def quadratic(self, alpha: cp.Expression, statement: str) -> cp.Expression:
        """ΣΣ cᵢcⱼk(xᵢ, xⱼ), which factors as ‖Σ cᵢφ(xᵢ)‖², for the coefficients c = signs·α."""
        if statement == FACTORED_DUAL:
            return cp.sum_squares(self.features.T @ cp.multiply(self.signs, alpha))
        # `gram` is tested already. CVXPY's own test is absolute, and refuses sound matrices.
        return cp.quad_form(alpha, self.gram * np.outer(self.signs, self.signs), assume_PSD=True)

    def left_out(self, alpha: cp.Expression) -> cp.Constraint | None:
        """α = 0 on the rows of weight 0, if there are any, for a dual that has no cap."""
        rows = np.flatnonzero(self.weights == 0)
        return alpha[rows] == 0 if len(rows) else None

    # For the form.

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.read(self._given_weights)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        if "C" not in vars(self):
            raise InputError(f"{type(self).__name__} has costs only if it is given a C.")
        weights = self._weights(arithmetic)
        return np.asarray(np.where(weights > 0, arithmetic.read(self.C), 0) * weights)

    def _box(self, arithmetic: Arithmetic, lo: Any, hi: Any) -> tuple[Numbers, Numbers]:
        """The bounds on β for these on α. A row of weight 0 is held at 0."""
        zero, ends = arithmetic.read(0), [arithmetic.read(bound) for bound in (lo, hi)]
        if not self.weights.all():
            ends = [np.where(self.weights > 0, bound, zero) for bound in ends]
        if np.any(ends[0] > ends[1]):
            raise InputError("A form needs lo ≤ 0 ≤ hi on every row.")
        first, second = (self.signs.astype(int) * bound + zero for bound in ends)
        return np.minimum(first, second), np.maximum(first, second)

    def _damping(self, d: Any) -> Any:
        """A row of weight 0 may have been given 1/0, and any number will do there."""
        return np.where(self.weights > 0, d, 1) if np.ndim(d) else d

    def _is_signed(self, form: Form) -> bool:
        """Whether α may be negative."""
        if form.is_margin:
            return False
        return self.copies > 1 or bool(np.where(self.signs > 0, form.lo < 0, form.hi > 0).any())

    @property
    def _bare_form(self) -> Form:
        """The terms, without their points."""
        return self.form(ExplicitFeatures(np.zeros((1, 1)), 0, centre=False))

    @property
    def _target_size(self) -> float:
        return self._bare_form.target_size

    def _terms(self, alpha: Numbers) -> Numbers:
        """β for this α."""
        return np.asarray(self.signs.astype(int) * alpha)

    def _alpha(self, beta: Numbers) -> Numbers:
        return np.asarray(self.signs.astype(int) * folded(beta, self.copies))

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any] | None:
        """The data and the parameters that go with a stand-in, if they are known."""
        return None

    def _restated(self, stand_in: StandIn, rows: Indices) -> Self | None:
        if not self._acts_as_built_in or (changes := self._rescaled(stand_in, rows)) is None:
            return None
        others = {"sample_weight": self.weights[rows], "class_weight": None}
        changes |= {name: value for name, value in others.items() if name in self._arguments}
        return self.replace(X=stand_in.X, kernel=stand_in.kernel, **changes)

    # Text.

    @property
    def _weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def _parameters(self) -> dict[str, float]:
        return {name: each for name, each in self._arguments.items() if _is_number(each)}

    def _settings(self) -> list[str]:
        parameters = [f"{name} = {value:g}" for name, value in self._parameters.items()]
        return [repr(self.kernel), *parameters, *["weighted"] * self._weighted]

    def _fields(self, statement: str) -> dict[str, str]:
        point = "xᵢ" if self.kernel.keeps_inputs else "φ(xᵢ)"
        gram, factored = f" Σᵢⱼ {self._coefficients} k(xᵢ, xⱼ)", f"‖Σᵢ {self._coefficient}{point}‖²"
        return {
            "point": point,
            "quadratic": gram if statement == GRAM_DUAL else factored,
            "weight": "sᵢ" * self._weighted,
            "over_weight": "/sᵢ" * self._weighted,
            "one": "sᵢ" if self._weighted else "1",
        }

    def _definitions(self, statement: str) -> list[str]:
        lines = [
            f"{_SYMBOLS.get(name, name)} = {value:g}"
            for name, value in self._parameters.items()
            if np.isfinite(value)
        ]
        lines += ["sᵢ = weight of row i"] * self._weighted
        if "nu" in self._parameters:
            lines.append(f"n = {'Σᵢ sᵢ = ' * self._weighted}{self.weights.sum():g}")
        if statement == GRAM_DUAL:
            return [*lines, f"k(x, z) = {self.kernel.formula}"]
        return lines + [f"φ(x)·φ(z) = {self.kernel.formula}"] * (not self.kernel.keeps_inputs)

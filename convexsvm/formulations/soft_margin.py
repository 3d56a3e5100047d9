"""The support vector classifier, which buys a wider margin with slack."""

import dataclasses
from typing import Any, Self

import cvxpy as cp
import numpy as np

from convexsvm.arrays import Floats, Indices, Matrix, frozen
from convexsvm.data import as_positive, as_weights
from convexsvm.errors import InputError
from convexsvm.formulations.classifier import Classifier, ClassifierProgram
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.kernels.base import Kernel
from convexsvm.labels import ClassWeight
from convexsvm.limits import LARGEST_VALUE
from convexsvm.notation import Notation

_PRIMAL = Notation(
    "Soft-margin SVM, primal",
    "minimise",
    "½‖w‖² + C Σᵢ {weight}ξᵢ",
    {"margin": "yᵢ(w·{point}{b}) ≥ 1 − ξᵢ", "slack": "ξᵢ ≥ 0"},
)
_DUAL = Notation(
    "Soft-margin SVM, dual",
    "maximise",
    "Σᵢ αᵢ − ½{quadratic}",
    {"nonnegative": "αᵢ ≥ 0", "cap": "αᵢ ≤ {weight}C", "balance": "Σᵢ αᵢyᵢ = 0"},
)


class SoftMargin(Classifier):
    """Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0.

    `y` holds any two labels, the greater of which is +1. `kernel` is linear by default. sᵢ is
    `sample_weight` times `class_weight`, which is a dict from label to weight or "balanced".
    `C=inf` is the hard margin. With `intercept=False`, b is 0.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        *,
        kernel: Any = None,
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
        intercept: bool = True,
    ) -> None:
        super().__init__(X, y, kernel, intercept)
        self.C = as_positive(C, "C", infinite=True, mend="Try C=1, or C=inf for a hard margin.")
        given = as_weights(sample_weight, self.n_samples)
        self.weights = frozen(given * self.labels.weights(class_weight))
        if np.isfinite(self.C) and self.C * float(self.weights.max()) > LARGEST_VALUE:
            raise InputError(
                f"C times a weight exceeds {LARGEST_VALUE:g}. Use a smaller C, or inf."
            )
        for label, sign in zip(self.classes.tolist(), (-1, 1), strict=True):
            if not self.weights[self.y == sign].any():
                raise InputError(
                    f"sample_weight is 0 on every row of class {label!r}. "
                    "Give some of them a positive weight."
                )
        self._freeze(
            y=self.labels.values,
            C=self.C,
            kernel=self._given_kernel,
            sample_weight=None if sample_weight is None else given,
            class_weight=class_weight if isinstance(class_weight, str | None) else {**class_weight},
        )

    def primal(self) -> ClassifierProgram:
        """Minimise ½‖w‖² + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
        if np.isinf(self.C):
            return self._adopted(self._hard_margin().primal())
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.sum_squares(w) / 2 + self.costs @ xi),
            margin=cp.multiply(self.y, self.features @ w + b) >= 1 - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to 0 ≤ αᵢ ≤ sᵢC and Σ αᵢyᵢ = 0."""
        if np.isinf(self.C):
            return self._adopted(self._hard_margin().dual(factored))
        statement = self._dual_statement(factored)
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(cp.sum(alpha) - self.quadratic(alpha, statement) / 2),
            statement,
            nonnegative=alpha >= 0,
            cap=alpha <= self.costs,
            balance=self.y @ alpha == 0 if self.intercept else None,
        )

    @property
    def costs(self) -> Floats:
        return np.where(self.weights > 0, self.C, 0) * self.weights

    def _hard_margin(self) -> HardMargin:
        return HardMargin(self.X, self.y, kernel=self.kernel, intercept=self.intercept)

    def _adopted(self, hard: ClassifierProgram) -> ClassifierProgram:
        """A hard-margin program as this problem's own, with the rows of weight 0 set free."""
        constraints, lines = dict(hard.constraints), dict(hard.notation.constraints)
        counted = (self.weights > 0).astype(float)
        if not counted.all() and "margin" in constraints:
            constraints["margin"] = cp.multiply(counted, constraints["margin"].expr) <= 1 - counted
            lines["margin"] += " where sᵢ > 0"
        elif not counted.all():
            constraints["cap"] = cp.multiply(1 - counted, hard.variables["alpha"]) <= counted
            lines["cap"] = "αᵢ ≤ 0 where sᵢ = 0"
        notation = dataclasses.replace(hard.notation, constraints=lines)
        return self.program(notation, hard.cvxpy.objective, hard.statement, **constraints)

    def _restated(self, X: Matrix, kernel: Kernel, rows: Indices, scale: float) -> Self:
        return self.replace(
            X=X,
            y=self.y[rows],
            C=self.C * scale,
            kernel=kernel,
            sample_weight=self.weights[rows],
            class_weight=None,
        )

    @property
    def _weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def _settings(self) -> list[str]:
        return [*super()._settings(), f"C = {self.C:g}", *["weighted"] * self._weighted]

    def _fields(self, statement: str) -> dict[str, str]:
        return super()._fields(statement) | {"weight": "sᵢ" * self._weighted}

    def _definitions(self, statement: str) -> list[str]:
        cost = [f"C = {self.C:g}"] if np.isfinite(self.C) else []
        return [*cost, *["sᵢ = weight of row i"] * self._weighted, *super()._definitions(statement)]

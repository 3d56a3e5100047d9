"""What the classifiers that put a price on slack share: C, and the weights on it."""

from typing import Any

import numpy as np

from convexsvm.advice import Argument, Message
from convexsvm.errors import InputError
from convexsvm.model.classifier import Classifier
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.labels import ClassWeight
from convexsvm.numerics.limits import LARGEST_VALUE
from convexsvm.numerics.validation import as_positive
from convexsvm.solvers.external.scaling import StandIn

_TRY_ONE = Message("Try ", Argument("C", "1"), ".")
_TRY_ONE_OR_INFINITY = Message(
    "Try ", Argument("C", "1"), ", or ", Argument("C", "inf"), " for a hard margin."
)


def require_moderate_costs(C: float, weights: Floats) -> None:
    if np.isfinite(C) and C * float(weights.max()) > LARGEST_VALUE:
        raise InputError(
            Message(Argument("C"), f" times a weight exceeds {LARGEST_VALUE:g}. Use a smaller C.")
        )


class PricedClassifier(Classifier):
    """`weights` holds sᵢ, which is the sample weight times the class weight."""

    # What to say of C = inf, unless it is allowed.
    _infinite_c: str | None = None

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
        mend = _TRY_ONE if self._infinite_c else _TRY_ONE_OR_INFINITY
        C = as_positive(C, "C", infinite=True, mend=mend)
        if np.isinf(C) and self._infinite_c:
            raise InputError(Message(Argument("C"), " must be finite for ", self._infinite_c))
        weights = {"sample_weight": sample_weight, "class_weight": class_weight}
        super().__init__(X, y, C=C, kernel=kernel, intercept=intercept, **weights)
        require_moderate_costs(C, self.weights)

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any] | None:
        return {"y": self.y[rows], "C": self.C * stand_in.scale}

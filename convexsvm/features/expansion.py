"""What the features that are known only by their inner products, in floats, have in common."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from convexsvm.features.base import Features
from convexsvm.features.gram_factor import expansion
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gram import checked_gram
from convexsvm.features.predictor import ExpansionPredictor
from convexsvm.features.tiles.base import shared_rounding
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Floats, Matrix, Number, folded
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.limits import require_moderate


class Adjustment(NamedTuple):
    """How the products that are worked with differ from the user's kernel.

    They are k − `lowered_by`, which keeps the digits of a kernel that is near 1 everywhere. Where
    Σβ = 0 a constant in K changes nothing. `dropped` holds the eigenvectors whose eigenvalues
    rounding had made negative, and `notes` tells the user so.
    """

    lowered_by: int = 0
    dropped: Floats | None = None
    notes: tuple[str, ...] = ()


def tested_gram(kernel: Kernel, X: Matrix) -> tuple[Floats, float, Adjustment]:
    """The whole Gram matrix, found to be positive semidefinite, and its largest entry's size."""
    matrix, most, dropped, notes = checked_gram(kernel, X)
    require_moderate(np.array([most]), "kernel values")
    return matrix, most, Adjustment(0, dropped, notes)


def gram_roundings(kernel: Kernel, X: Matrix) -> tuple[float, float]:
    """The roundoffs in an entry of K, and how many of them many entries may share."""
    return kernel.gram_rounding(X), shared_rounding(kernel, X)


class ExpansionFeatures(Features):
    """A vector is the coefficients c of Σ cⱼφⱼ. `kernel` is the lowered one, if it was lowered."""

    def __init__(self, kernel: Kernel, X: Matrix, copies: int, adjustment: Adjustment) -> None:
        super().__init__(kernel, X, copies)
        self.adjustment, self.notes = adjustment, adjustment.notes

    def squared_norm(self, w: Enclosure, values: Enclosure) -> tuple[Number, Number]:
        value, error = super().squared_norm(w, values)
        return value + self._lowered_total(w.value) ** 2, error

    @property
    def largest_squared_length(self) -> float:
        return self.largest_product + self.adjustment.lowered_by

    def predictor(self, columns: Columns, w: Floats, b: float) -> ExpansionPredictor:
        w, dropped = folded(w, self.copies), self.adjustment.dropped
        if dropped is not None:  # so that the user's matrix gives the certified values
            w = w - dropped @ (w @ dropped)
        rows = np.flatnonzero(w)
        points = self.kernel.reference_points(self.X, rows)
        return ExpansionPredictor(columns, self.kernel, w[rows], float(b), points)

    def from_stated(self, stated_features: Matrix, w: Floats) -> Floats:
        coefficients = expansion(stated_features, w)
        return np.pad(coefficients, (0, (self.copies - 1) * len(coefficients)))

    def offset(self, w: Floats) -> Fraction:
        total = self._lowered_total(w)
        return Fraction(total if np.isfinite(total) else 0)

    def _lowered_total(self, w: Floats) -> Number:
        """Σ cⱼ, which is what each value of a lowered kernel lacks."""
        return self.arithmetic.total(w)[0] if self.adjustment.lowered_by else 0

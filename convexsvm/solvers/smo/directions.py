"""The recurrence of preconditioned conjugate gradients, as Fletcher and Reeves wrote it.

With the residual r and the preconditioner M, the next direction is M⁻¹r + (δ/δ′)p. Here p is the
last direction, δ = r·M⁻¹r is the decrement, and δ′ is the last decrement.
"""

from convexsvm.numerics.arrays import Floats


class ConjugateDirections:
    """`last` is None at the start, and after a `restart`, which a `decrement` of 0 calls for."""

    def __init__(self) -> None:
        self.last: Floats | None = None
        self.decrement = 0.0

    def restart(self) -> None:
        self.last = None

    def next(self, residual: Floats, preconditioned: Floats) -> Floats:
        """The next direction, which takes the memory of `preconditioned`."""
        decrement = float(preconditioned @ residual)
        if self.last is not None:
            preconditioned += decrement / self.decrement * self.last
        self.last, self.decrement = preconditioned, decrement
        return preconditioned

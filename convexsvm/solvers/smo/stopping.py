"""When the decomposition has done all that it can."""

import numpy as np

from convexsvm.certificate.report import DEFAULT_TOL, FORGIVEN_MISS, RESIDUAL_TO_GAP
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.merged_terms import Standing, Terms


class Watch:
    """Follows the passes over the kernel. A loose `tol` does not make α less exact.

    `best` is the last β, unless that has diverged, and then the last that had not.
    """

    best: Floats

    def __init__(self, tol: float) -> None:
        self._small_gap = min(tol, DEFAULT_TOL) / 100
        self._most_noise = RESIDUAL_TO_GAP * max(tol, DEFAULT_TOL)
        self._least, self._highest, self._idle = np.inf, -np.inf, 0

    def is_over(
        self, terms: Terms, beta: Floats, standing: Standing, noise: Floats, objective: float
    ) -> bool:
        """Whether β is optimal, or has stopped improving, or is too large ever to be certified."""
        urge, excess, violation = standing
        scale = terms.target_size or largest(excess)
        gap = estimated_gap(terms.lo, terms.hi, beta, excess)
        is_negligible = violation <= FORGIVEN_MISS * scale and gap <= self._small_gap * abs(
            objective
        )
        is_hopeless = self._least < np.inf and not noise.max() < self._most_noise * scale

        if self._least == np.inf or objective - noise @ np.abs(beta) >= min(self._highest, 0):
            self.best = beta
        gains = violation < self._least / 2 or objective > self._highest + DEFAULT_TOL * abs(
            objective
        )
        self._idle = 0 if gains else self._idle + 1
        self._least, self._highest = min(self._least, violation), max(self._highest, objective)
        is_stuck = self._idle >= (1 if violation < 100 * noise.max() else 3)
        return bool(is_negligible or is_hopeless or is_stuck or not (urge > noise).any())

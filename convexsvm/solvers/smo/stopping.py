"""When the decomposition has done all that it can."""

import numpy as np

from convexsvm.certificate.report import DEFAULT_TOL, FORGIVEN_MISS, RESIDUAL_TO_GAP
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.solvers.progress import estimated_gap
from convexsvm.solvers.smo.kernel_qp import KernelQP, KKTState

_PATIENCE = 3  # passes without progress
_NEAR_THE_NOISE = 100  # times the noise: a violation at which one such pass is enough


class StoppingRule:
    """Judges β after each pass over K. A loose `tol` does not make α less exact.

    `best` is the last β that had not diverged.
    """

    best: Floats

    def __init__(self, tol: float) -> None:
        self._gap_goal = min(tol, DEFAULT_TOL) / 100
        self._max_noise = RESIDUAL_TO_GAP * max(tol, DEFAULT_TOL)
        self._best_violation, self._best_objective = np.inf, -np.inf
        self._stalled_passes = 0

    def should_stop(
        self, qp: KernelQP, beta: Floats, state: KKTState, noise: Floats, objective: float
    ) -> bool:
        """Whether β is optimal, or has stopped improving, or is too large ever to be certified.

        `noise` is the rounding in each entry of the gradient.
        """
        is_first_pass = self._best_violation == np.inf
        if is_first_pass or objective - noise @ np.abs(beta) >= min(self._best_objective, 0):
            self.best = beta
        self._record_progress(state.max_violation, objective)

        scale = qp.target_size or largest(state.reduced_gradient)
        gap = estimated_gap(qp.lo, qp.hi, beta, state.reduced_gradient)
        has_small_gap = gap <= self._gap_goal * abs(objective)
        is_optimal = has_small_gap and state.max_violation <= FORGIVEN_MISS * scale
        at_rounding_floor = not (state.violations > noise).any()
        is_too_noisy = not is_first_pass and not noise.max() < self._max_noise * scale
        patience = 1 if state.max_violation < _NEAR_THE_NOISE * noise.max() else _PATIENCE
        has_stalled = self._stalled_passes >= patience
        return bool(is_optimal or at_rounding_floor or is_too_noisy or has_stalled)

    def harmless_violation(self, qp: KernelQP, objective: float) -> float:
        """A violation that each of these terms may have, with β still counting as optimal."""
        within_gap = self._gap_goal * abs(objective) / np.sum(qp.hi - qp.lo)
        return min(float(within_gap), FORGIVEN_MISS * qp.target_size / 3)

    def _record_progress(self, violation: float, objective: float) -> None:
        """A pass makes progress if it halves the violation or raises the objective."""
        has_risen = objective > self._best_objective + DEFAULT_TOL * abs(objective)
        if has_risen or violation < self._best_violation / 2:
            self._stalled_passes = 0
        else:
            self._stalled_passes += 1
        self._best_violation = min(self._best_violation, violation)
        self._best_objective = max(self._best_objective, objective)

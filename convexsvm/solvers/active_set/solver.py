"""The active-set methods as solvers of the plan."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model, carried_over
from convexsvm.features.precise import PreciseFeatures
from convexsvm.features.training_set import FeatureChoice
from convexsvm.numerics.arrays import infinite, largest
from convexsvm.numerics.limits import LARGEST_VALUE, MOST_BITS, require_moderate
from convexsvm.numerics.number_systems import MORE_BITS, Balls, rising_precision
from convexsvm.solvers.active_set.method import ActiveSet
from convexsvm.solvers.active_set.pivoting import Pivoting
from convexsvm.solvers.active_set.rays import proved_ray
from convexsvm.solvers.active_set.start import filled
from convexsvm.solvers.base import DualAnswer, GaveUp, Solver
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.options import Options

# Each is some minutes at the most.
_FLOAT_OPERATIONS, _PRECISE_OPERATIONS = 2e12, 2e9


class ActiveSetSolver(Solver[Model, DualAnswer]):
    """In float64. From a good start it takes a step or two, and it needs Φ or K in memory."""

    name = "active set"
    can_be_named = False

    def __init__(self, features: FeatureChoice = lambda data: data.held_features) -> None:
        self._features = features

    def supports(self, model: Model) -> bool:
        return model.data.can_be_held and not model.bare_form.l1

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        form = model.form(self._features(model.data))
        beta = model.zeros() if start is None else start.scaled_beta
        if not largest(beta) <= LARGEST_VALUE:  # on a hard margin a solver may have diverged
            beta = model.zeros()
        operations = min(options.max_operations, _FLOAT_OPERATIONS)
        progress = options.progress_of(self.name)
        budget = Budget.for_terms(len(beta), options.deadline, progress, operations)
        method = ActiveSet(form, filled(form, beta), budget)
        with progress.reading(partial(DualAnswer, form)):
            converged = method.run()
        yield DualAnswer(
            form,
            method.beta,
            method.w,
            ray=method.ray,
            steps=budget.steps_taken,
            converged=converged,
        )


class RaySearch(ActiveSetSolver):
    """Only looks for the proof that a hard margin does not exist, and gives no other answer."""

    def supports(self, model: Model) -> bool:
        return super().supports(model) and model.bare_form.may_be_unbounded

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        for answer in super().solve(model, start, options):
            if answer.ray is not None:
                yield replace(answer, only_if_certified=True)

    def __str__(self) -> str:
        return "a search for a point in both hulls"


class PivotingSolver(Solver[Model, DualAnswer]):
    """In ball arithmetic, with twice the bits each time that its answer is not certified."""

    name = "active set"
    can_be_named = False

    def supports(self, model: Model) -> bool:
        return model.data.has_more_digits and not model.bare_form.l1

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        if start is None:  # the kernel may leave the range of floats, but the inputs may not
            require_moderate(model.data.X, "features")
        beta = np.nan_to_num(model.zeros() if start is None else start.beta, posinf=0, neginf=0)
        budget = Budget(10**9, _PRECISE_OPERATIONS, options.deadline)
        first = _bits_needed(*model.precise_form(Balls(64)), largest(beta), options.tol)
        for numbers in rising_precision(first):
            form, space = model.precise_form(numbers)
            method = Pivoting(form, space, carried_over(beta, form), budget)
            converged = method.run()
            beta, steps = method.beta, budget.steps_taken
            answer = DualAnswer(form, beta, steps=steps, notes=(MORE_BITS,), only_if_certified=True)
            if method.ray is not None:
                if (ray := proved_ray(model, method.ray, options.deadline)) is not None:
                    yield replace(answer, ray=ray)
                    break
            elif converged and method.noise <= options.tol / 2**20 * (form.target_size or 1):
                if method.has_vanishing_w():
                    yield replace(answer, w=0 * space.combine(beta).value)
                yield answer
            if budget.exhausted and numbers.bits != MOST_BITS:
                raise GaveUp(
                    f"The solve in higher precision ({numbers.bits} bits) ran out of steps. Lower "
                    "C, or take fewer rows."
                )
        if model.bare_form.may_be_unbounded:
            raise GaveUp(
                "The classes come so close in feature space that even a precision of "
                f"{MOST_BITS:,} bits cannot measure the margin, if there is one. Use a finite C, "
                "or a narrower kernel (for RBF, a larger gamma)."
            )
        raise GaveUp(
            f"Even a precision of {MOST_BITS:,} bits is too low for this problem. Lower C, or the "
            "degree if you use a polynomial."
        )

    def __str__(self) -> str:
        return "active set in higher precision"


def _bits_needed(form: Form, space: PreciseFeatures, largest_beta: float, tol: float) -> int:
    """A third of the bits must span from the largest sum of terms down to the tolerance."""
    widths = form.hi - form.lo
    cap = max([1, largest_beta, *widths[~infinite(widths)], *(1 / form.d[form.d > 0])])
    span = math.log2(len(widths) * math.ceil(cap) * math.ceil(space.size or 1)) - math.log2(tol)
    return 64 * math.ceil(3 * (span + 24) / 64)

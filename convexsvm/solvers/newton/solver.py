"""Newton's method as a solver of the plan."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convexsvm.duality.composite import CompositeModel, CompositePoint
from convexsvm.features.expansion import ExpansionFeatures
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.base import CompositeAnswer, Solver
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.newton.explicit_steps import ExplicitSteps
from convexsvm.solvers.newton.kernel_steps import KernelSteps
from convexsvm.solvers.newton.method import MultiplierMethod
from convexsvm.solvers.newton.no_optimum import NoOptimum
from convexsvm.solvers.newton.scales import scales_of
from convexsvm.solvers.newton.steps import Steps
from convexsvm.solvers.newton.unknowns import ExplicitUnknowns, KernelUnknowns, Unknowns
from convexsvm.solvers.options import Options

_MOST_STEPS = 1_000
_ROUGH_TOL = 1e-3  # at which the errors of products in float32 are taken out


class Newton(Solver[CompositeModel, CompositeAnswer]):
    """Newton steps on the primal, with a method of multipliers for its kinks and constraints."""

    name = "Newton"
    model_type = CompositeModel

    def supports(self, model: CompositeModel) -> bool:
        return True

    def solve(
        self, model: CompositeModel, start: CompositeAnswer | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        with all_cores(), options.progress_of(self.name) as progress:
            space, deadline = model.data.features(), options.deadline
            steps: Steps
            if isinstance(space, ExpansionFeatures):
                steps = KernelSteps(KernelUnknowns(model.terms, space), deadline)
            else:
                steps = ExplicitSteps(ExplicitUnknowns(model.terms, space), deadline)
            unknowns = steps.unknowns
            scales, first = scales_of(unknowns), None if start is None else _start(unknowns, start)
            method = MultiplierMethod(steps, scales, first)
            # A proof on the floats would be one for other data.
            no_optimum = (
                None if model.data.input_exceeds_float64 else NoOptimum(unknowns, scales, deadline)
            )
            budget = Budget(_MOST_STEPS, options.max_operations, deadline, progress)

            def answer() -> CompositeAnswer:
                return CompositeAnswer(space, _point(unknowns, method.point(), method.u))

            def converge(tol: float) -> bool:
                with progress.reading(answer):
                    return method.converge(tol, budget, no_optimum)

            if isinstance(unknowns, KernelUnknowns) and unknowns.gram.rough is not None:
                converge(_ROUGH_TOL)
                if unknowns.gram.was_rough and not budget.exhausted:
                    method.refresh(model.terms.residuals.t - unknowns.move(method.x).rows)
            # Its own estimate of the gap is seldom too hopeful. If it is, the method goes on.
            # On a small problem the last digits cost next to nothing.
            for tol in (options.tol / (1e4 if model.data.is_small else 1), options.tol / 1e4, 0.0):
                converged = converge(tol)
                yield replace(answer(), steps=budget.steps_taken, converged=converged)
                if not converged:
                    break
                method.refresh(unknowns.residuals(method.x))
            if no_optimum is not None and not deadline.passed:
                no_optimum.check(method.x, method.u)


def _point(unknowns: Unknowns, x: Floats, u: Floats) -> CompositePoint:
    w, z = unknowns.parts(x.copy())
    if unknowns.terms.has_intercept:
        z[: unknowns.outputs] += [unknowns.offset(column) for column in w.T]
    return CompositePoint(u.copy(), w, z)


def _start(unknowns: Unknowns, start: CompositeAnswer) -> tuple[Floats, Floats] | None:
    """x and u, or None if the start is for other unknowns. Its origin may have been another."""
    u, w, z = (np.array(floats(each), float) for each in start.point)
    x, space = np.append(w, z), unknowns.space
    fits = start.space.is_explicit == space.is_explicit and w.size == unknowns.split
    if not (fits and len(x) == unknowns.size and np.isfinite(x).all()):
        return None
    if unknowns.terms.has_intercept:
        for output, column in enumerate(unknowns.parts(x)[0].T):
            moved = float(space.offset(column) - start.space.offset(column))
            x[unknowns.split + output] += moved - unknowns.offset(column)
    count = len(unknowns.terms.residuals.t)
    return x, np.nan_to_num(u) if len(u) == count else np.zeros(count)

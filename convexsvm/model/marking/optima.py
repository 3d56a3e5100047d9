"""The optimal answers of a problem or an edited program, by the way that it is solved."""

from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.model import pipeline
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.marking.conic import ConicOptima
from convexsvm.model.roads.choice import road_by_statement
from convexsvm.model.roads.composite import CompositeRoad
from convexsvm.model.roads.plain import PlainRoad
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.model.subclasses.overrides import has_built_in_form
from convexsvm.model.subclasses.primal import checked_primal
from convexsvm.numerics.arrays import Floats, Matrix
from convexsvm.solvers.options import Options
from convexsvm.verification.optima.models import composite_optima, fit_optima, form_optima
from convexsvm.verification.optima.polytope import STACKED, Optima, Parts

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


def optima_of(problem: "AnyProblem", edited: "AnyProgram | None" = None) -> Optima:
    """Solve the problem, or the `edited` program of it. Raises what a solve would."""
    if edited is None and problem.form_holds:
        return _built_in_optima(problem)
    program = checked_primal(problem) if edited is None else edited
    road = road_by_statement(program)
    if not isinstance(road, PlainRoad | CompositeRoad):
        return ConicOptima(program)
    primal = ReadPrimal.of(program, may_shift=False) if road.primal.level else road.primal
    composite = CompositeRoad(primal)
    if not composite.has_b_as_intercept:
        return ConicOptima(program)
    lowering = problem.lowering()

    def from_multipliers(u: Floats) -> Parts:
        assert isinstance(lowering, KernelLowering)
        named = primal.reading.multipliers(u)
        if not named.keys() & {"margin", "fit", "above"}:
            return {}
        parts = {"alpha": lowering.task.alpha_among(named)}
        if lowering.model.data.copies > 1:
            parts[STACKED] = np.append(named["above"], named["below"])
        return parts

    # In a built-in primal α is the multiplier of a constraint, whatever the edits add to w.
    alphas = None
    if has_built_in_form(problem):
        alphas = from_multipliers if lowering.has_alpha else lambda _: {}
    return composite_optima(composite.model(is_whole=True), primal.signs, primal.stated_w, alphas)


def _built_in_optima(problem: "AnyProblem") -> Optima:
    lowering = problem.lowering()
    solution: Any = pipeline.solve(problem, Options())
    if isinstance(lowering, KernelLowering):
        return form_optima(lowering.model, solution.unrounded, lambda: problem.features)

    def design() -> Matrix:
        return problem.features[problem.weights > 0]

    is_unique = solution.rank == solution.n_parameters or getattr(problem, "ridge", 0) > 0
    return fit_optima(solution.unrounded, None if is_unique else design, problem.intercept)

"""The interior-point method as a solver of the plan."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.certificate.repair import corrected
from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.features.training_set import FeatureChoice, TrainingSet
from convexsvm.numerics.arrays import Floats, folded, largest
from convexsvm.numerics.limits import INTERIOR_POINT_FEATURES
from convexsvm.solvers.base import CompositeAnswer, DualAnswer, Solver
from convexsvm.solvers.box_dual import BoxDual, has_box_dual, has_room_for_points
from convexsvm.solvers.interior_point.explicit_qp import ExplicitQP
from convexsvm.solvers.options import Options
from convexsvm.solvers.plain_squares import by_normal_equations

_CANCELLING = 100  # how many times α its two parts may be


class InteriorPoint(Solver[Model, DualAnswer]):
    """Newton steps on the normal equations, which have a row for each feature."""

    name = "IPM"

    def __init__(self, features: FeatureChoice = TrainingSet.large_features) -> None:
        self._features = features

    def supports(self, model: Model) -> bool:
        data = model.data
        is_narrow = (data.dimension or 0) <= INTERIOR_POINT_FEATURES
        return data.has_explicit_features and is_narrow and not model.bare_form.l1

    def why_not(self, model: Model) -> str:
        if model.bare_form.l1:
            return super().why_not(model)
        return _needs_few_features(model.data)

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        from convexsvm.solvers.interior_point.method import interior_point  # on first use

        form = model.form(self._features(model.data))
        with options.budget(self.name, len(form.t)) as budget:
            if point := by_normal_equations(form):
                yield DualAnswer(form, *point, only_if_certified=True)
            # w changes little with C, though β grows with it. So this β is not scaled to the box.
            guess = None if start is None else _primal_point(form, start.beta)
            with budget.progress.reading(partial(_dual_answer, form)):
                found = interior_point(ExplicitQP.of(form), guess, budget)
            answer = _dual_answer(form, found)
            yield replace(answer, steps=budget.steps_taken, converged=not budget.exhausted)


class CompositeInteriorPoint(Solver[CompositeModel, CompositeAnswer]):
    """The same method on the rows of a composite, whose z joins w in the normal equations."""

    name = "IPM"
    model_type = CompositeModel

    def supports(self, model: CompositeModel) -> bool:
        data = model.data
        is_narrow = (data.dimension or 0) * model.terms.outputs <= INTERIOR_POINT_FEATURES
        fits = data.has_explicit_features and is_narrow and has_room_for_points(model)
        return fits and has_box_dual(model)

    def why_not(self, model: CompositeModel) -> str:
        return _needs_few_features(model.data) if has_box_dual(model) else super().why_not(model)

    def solve(
        self, model: CompositeModel, start: CompositeAnswer | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        from convexsvm.solvers.interior_point.method import interior_point  # on first use

        dual = BoxDual.of(model.terms, model.data.features())
        with options.budget(self.name, len(dual.t)) as budget:
            qp, guess = ExplicitQP.of_box_dual(dual), None
            if (first := dual.start(start)) is not None and first.w.size == qp.n_features:
                guess = np.append(first.w.T, first.z)
            with budget.progress.reading(partial(_composite_answer, dual, qp)):
                found = interior_point(qp, guess, budget)
            answer = _composite_answer(dual, qp, found)
            yield replace(answer, steps=budget.steps_taken, converged=not budget.exhausted)


def _dual_answer(form: Form, found: tuple[Floats, Floats]) -> DualAnswer:
    beta, v = found
    w = v[: form.space.matrix.shape[1]]
    return DualAnswer(form, _without_cancelling(form, beta, w), w)


def _composite_answer(
    dual: BoxDual, qp: ExplicitQP, found: tuple[Floats, Floats]
) -> CompositeAnswer:
    u, v = found
    w, z = dual.by_feature(v[: qp.n_features]), v[qp.n_features :]
    return CompositeAnswer(dual.space, dual.point(u, w, z))


def _needs_few_features(data: TrainingSet) -> str:
    return (
        f"solver='IPM' (the interior-point method) needs at most {INTERIOR_POINT_FEATURES:,} "
        f"explicit features, which {data.kernel!r} does not give on these data. Use 'SMO' or "
        "'auto'."
    )


def _primal_point(form: Form, beta: Floats) -> Floats:
    """(w, b) for this β."""
    w = beta @ form.space.matrix
    return np.append(w, middles(intercept_intervals(form, form.space.matrix @ w)))


def _without_cancelling(form: Form, beta: Floats, w: Floats) -> Floats:
    """In a tube of width 0, α⁺ and α⁻ may both end near C/2, which leaves α few digits."""
    alpha = folded(beta, form.space.copies)
    if len(form.sums) > 1 or not largest(beta) > _CANCELLING * largest(alpha):
        return beta
    from convexsvm.solvers.smo.merged_terms import Merger

    merger = Merger(form, form.space.sites)
    beta = merger.split(merger.terms.cancelled(merger.merged(beta)))
    return corrected(form, beta, w)

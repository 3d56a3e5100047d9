"""SMO as a solver of the plan."""

from collections.abc import Iterator
from functools import partial

from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.features.base import Features
from convexsvm.features.training_set import FeatureChoice, TrainingSet
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.limits import CACHE_BYTES
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.numerics.number_systems import Exactness
from convexsvm.solvers.active_set.start import filled
from convexsvm.solvers.base import CompositeAnswer, DualAnswer, Solver
from convexsvm.solvers.box_dual import has_box_dual, has_room_for_points, long_rows
from convexsvm.solvers.options import Options

_LONG_ROW_ENTRIES = CACHE_BYTES // 100  # each of which takes some 50 bytes, with its errors


class SMO(Solver[Model, DualAnswer]):
    """Maximises the dual a few terms at a time, and never holds more of K than fits the cache."""

    name = "SMO"

    def __init__(self, features: FeatureChoice = TrainingSet.large_features) -> None:
        self._features = features

    def supports(self, model: Model) -> bool:
        return not model.bare_form.l1

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        form = model.form(self._features(model.data))
        with all_cores():
            beta = filled(form, model.zeros() if start is None else start.scaled_beta)
            yield _decomposed(form, form.space, beta, options)


class DoubleDoubleSMO(Solver[Model, DualAnswer]):
    """Goes on from an answer of SMO, with the gradient measured in twice the digits."""

    name = "SMO"
    can_be_named = False

    def supports(self, model: Model) -> bool:
        data = model.data
        is_streamed = data.kernel.outruns_features or not data.has_explicit_features
        return is_streamed and data.kernel.exactness > Exactness.FLOATS

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        assert start is not None
        in_floats = start.form.space
        if (finer := in_floats.in_double_double()) is not None:
            with all_cores():
                yield _decomposed(model.form(finer), in_floats, start.beta, options)

    def __str__(self) -> str:
        return "SMO in double-double precision"


class CompositeSMO(Solver[CompositeModel, CompositeAnswer]):
    """The same method on the rows of a composite, each of which is a point in feature space."""

    name = "SMO"
    model_type = CompositeModel

    def supports(self, model: CompositeModel) -> bool:
        if not (model.terms.has_ridge and has_box_dual(model)):
            return False
        if model.data.has_explicit_features:
            return has_room_for_points(model)
        entries = long_rows(model) * int(sum(model.terms.residuals.A.shape))
        return entries <= _LONG_ROW_ENTRIES

    def solve(
        self, model: CompositeModel, start: CompositeAnswer | None, options: Options
    ) -> Iterator[CompositeAnswer]:
        from convexsvm.solvers.smo.composite import decompose_composite  # which loads Numba

        with options.budget(self.name, len(model.terms.residuals.t)) as budget:
            yield from decompose_composite(model, start, options.tol, budget)


def _decomposed(form: Form, in_floats: Features, start: Floats, options: Options) -> DualAnswer:
    from convexsvm.solvers.smo.decomposition import decompose  # which loads Numba

    with (
        options.budget("SMO", len(start)) as budget,
        budget.progress.reading(partial(DualAnswer, form)),
    ):
        beta = decompose(form, *in_floats.tiles(), start, options.tol, budget)
    return DualAnswer(form, beta, steps=budget.steps_taken, converged=not budget.exhausted)

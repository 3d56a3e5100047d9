"""The answer where all the targets are one number: w = 0.

Its objective is 0, which no gap can be relative to, so that only α = 0 exactly can certify it.
"""

from collections.abc import Iterator

from convexsvm.duality.model import Model
from convexsvm.solvers.base import DualAnswer, Solver
from convexsvm.solvers.options import Options


class ConstantFit(Solver[Model, DualAnswer]):
    name = "analytic"
    can_be_named = False

    def supports(self, model: Model) -> bool:
        return model.fits_a_constant

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        yield DualAnswer(model.form(model.data.features()), model.zeros(), only_if_certified=True)

    def __str__(self) -> str:
        return "the constant that fits every target"

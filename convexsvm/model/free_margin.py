"""What the classifiers whose margin ρ is a variable share: α has a given sum on each class."""

from abc import abstractmethod
from typing import Any

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.form import Form
from convexsvm.errors import NotSeparableError
from convexsvm.features.base import Features
from convexsvm.model.classifier import Classifier
from convexsvm.numerics.arithmetic import Arithmetic
from convexsvm.numerics.arrays import Indices, Number
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.scaling import StandIn
from convexsvm.solvers.separability.overlap import find_overlap

# A parameter may be this much beyond its range, relatively, as 2/3 is once it has been rounded.
ROUNDED_LIMIT = 1e-14


class FreeMarginClassifier(Classifier):
    @abstractmethod
    def _class_sum(self, arithmetic: Arithmetic) -> Number:
        """Σα over either class."""

    @abstractmethod
    def _overlap_message(self, reach: float) -> str:
        """`reach` is the largest factor on the sums at which the hulls still meet."""

    @property
    def _smaller_class(self) -> float:
        """Its total weight."""
        return float(min(self.weights[self.y == sign].sum() for sign in (-1, 1)))

    def form(self, space: Features) -> Form:
        """t = 0, with a group for each class, whose intercepts are b − ρ and b + ρ."""
        costs = self._costs(space.arithmetic)
        most = [space.arithmetic.total(costs[self.y == sign])[0] for sign in (-1, 1)]
        total = min(self._class_sum(space.arithmetic), *most)
        box = self._box(space.arithmetic, 0, costs)
        return Form.of(space, 0, *box, sums=[total, -total], first=self.y > 0)

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> dict[str, Any]:
        return {"y": self.y[rows]}

    def _raise_if_trivial(self, form: Form, assessment: Assessment, deadline: Deadline) -> None:
        if overlap := find_overlap(self._instance, form, assessment, deadline):
            raise NotSeparableError(self._overlap_message(overlap.reach), *overlap[1:])

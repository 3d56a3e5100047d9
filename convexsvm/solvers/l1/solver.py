"""The methods for the penalty λ‖w‖₁ as solvers of the plan."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.solvers.base import DualAnswer, Solver
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.l1.columns import by_columns
from convexsvm.solvers.l1.simplex import by_simplex
from convexsvm.solvers.options import Options
from convexsvm.solvers.progress import Progress

_Points = Iterator[tuple[Floats, Floats]]  # β and w


class _L1Solver(Solver[Model, DualAnswer]):
    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        form = model.form(model.data.features())
        first = np.zeros(form.space.matrix.shape[1])
        if start is not None and start.w is not None:
            first = start.w
        progress = Progress(listener=options.listener)  # with no bar
        budget = Budget.for_terms(100 * len(first), options.deadline, progress)
        with progress.reading(partial(DualAnswer, form)):
            for beta, w in self._points(form, first, budget, options):
                yield DualAnswer(form, beta, w, converged=not budget.exhausted)

    @abstractmethod
    def _points(self, form: Form, start: Floats, budget: Budget, options: Options) -> _Points: ...


class Simplex(_L1Solver):
    """For piecewise linear losses, with which the problem is a linear program."""

    name = "simplex"
    can_be_named = False

    def supports(self, model: Model) -> bool:
        return bool(model.bare_form.l1) and not model.bare_form.d.any()

    def _points(self, form: Form, start: Floats, budget: Budget, options: Options) -> _Points:
        return by_simplex(form, start, budget, options.deadline)


class ColumnActiveSet(_L1Solver):
    """For squared losses. It compiles nothing, and never forms the Gram matrix of the columns."""

    name = "active set"
    can_be_named = False

    def supports(self, model: Model) -> bool:
        return bool(model.bare_form.l1 and model.bare_form.d.any())

    def _points(self, form: Form, start: Floats, budget: Budget, options: Options) -> _Points:
        return by_columns(form, start, budget, compiled=False)

    def __str__(self) -> str:
        return "active set on the columns"


class ColumnSMO(_L1Solver):
    """For squared losses: coordinate descent, and SMO on the Gram matrix where that is slow."""

    name = "SMO"

    def supports(self, model: Model) -> bool:
        return ColumnActiveSet().supports(model)

    def _points(self, form: Form, start: Floats, budget: Budget, options: Options) -> _Points:
        with all_cores():
            yield from by_columns(form, start, budget, compiled=True)

    def __str__(self) -> str:
        return "SMO on the columns"

"""One of CVXPY's solvers on a problem's own statement, as a solver of the plan."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from convexsvm.certificate.intercept import with_best_width
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.statement import GRAM_DUAL, Statement
from convexsvm.numerics.arrays import Floats, Matrix, largest
from convexsvm.solvers.active_set.method import rounded_to_bounds
from convexsvm.solvers.base import DualAnswer, Solver
from convexsvm.solvers.external.calls import failure, solve_statement
from convexsvm.solvers.external.scaling import Scaling, scaling_for, with_smaller_features
from convexsvm.solvers.options import Options

_NEGLIGIBLE = 1e-7  # a weight under ‖w‖₁ that moves f this little, relatively, is taken for 0


class StatedPoint(NamedTuple):
    """What a solver left in a statement. Most duals have no w. `b` is the predictor's."""

    beta: Floats
    w: Floats | None
    b: Floats


class Reader(Protocol):
    """A statement of a `model`, and the way to read a solver's answer from it."""

    @property
    def program(self) -> Statement: ...

    @property
    def model(self) -> Model: ...

    @property
    def features(self) -> Matrix:
        """The rows φ(xᵢ) that the statement has, and in which its w is given."""

    def point(self) -> StatedPoint: ...

    def values(self, point: StatedPoint) -> Floats:
        """w·φ(xᵢ) for each row."""


class Statements(Protocol):
    """A problem's statements. Only a problem that `can_scale` knows its scaled equivalents."""

    @property
    def can_scale(self) -> bool: ...

    def as_stated(self, name: str) -> Reader: ...

    def scaled(self, name: str, scaling: Scaling) -> Reader: ...


class StatementSolver(Solver[Model, DualAnswer]):
    """The solver `name` on a `statement`. Unless the solve is raw, it gets a better scaled copy.

    One that `shrinks` gets an easier neighbour, and has no answer where the features are moderate.
    """

    can_be_named = False

    def __init__(
        self, name: str, statements: Statements, statement: str, *, shrinks: bool = False
    ) -> None:
        self.name, self._statements, self._statement = name, statements, statement
        self._shrinks = shrinks

    def supports(self, model: Model) -> bool:
        return model.data.can_be_held

    def solve(
        self, model: Model, start: DualAnswer | None, options: Options
    ) -> Iterator[DualAnswer]:
        is_start_for_l1 = bool(model.bare_form.l1) and not options.raw
        form = model.form(model.data.features()) if is_start_for_l1 else model.held_form()
        scaling = None
        if self._statements.can_scale and not options.raw:
            scaling = scaling_for(form, options.deadline, gram=self._statement == GRAM_DUAL)
            if self._shrinks and (scaling := with_smaller_features(form, scaling)) is None:
                return
        if scaling is None:
            reader = self._statements.as_stated(self._statement)
        else:
            reader = self._statements.scaled(self._statement, scaling)

        is_bounded = options.raw or not form.may_be_unbounded
        outcome = solve_statement(reader.program, options, is_bounded=is_bounded)
        if outcome.has_values:
            beta, w, b = reader.point()
            claimed = None
            if options.raw:
                w = None if w is None else form.space.from_stated(reader.features, w)
                claimed = float(reader.program.cvxpy.value)
            elif is_start_for_l1:
                w = _without_negligible_weights(form, np.asarray(w))
            else:
                beta, w = _start_for_refinement(form, reader, scaling), None
            said = {"statement": self._statement, "status": outcome.status}
            notes = scaling.notes if scaling else ()
            yield DualAnswer(form, beta, w, b, claimed, notes=notes, **said)  # type: ignore[arg-type]
        raise failure(options, self._statement, outcome)

    def __str__(self) -> str:
        words = f"{self.name} on the {self._statement}"
        return f"{words} with any huge features shrunk" if self._shrinks else words


def _start_for_refinement(form: Form, reader: Reader, scaling: Scaling | None) -> Floats:
    """The solver's β, on the bounds where it belongs, and in the scale of the `form`."""
    point, terms = reader.point(), reader.model.bare_form
    values = np.tile(reader.values(point), form.space.copies)
    f = values + with_best_width(terms, values, point.b - terms.level) @ terms.groups
    stated = rounded_to_bounds(terms, point.beta, f)
    if scaling is None:
        return stated
    beta = np.zeros(len(form.t))
    beta[form.movable] = stated / scaling.factor
    return beta


def _without_negligible_weights(form: Form, w: Floats) -> Floats:
    effects = np.abs(w) * (form.movable @ form.space.magnitudes)
    return np.where(effects > _NEGLIGIBLE * largest(effects), w, 0)

"""A problem's statements as a CVXPY solver gets them, and the reading of what it leaves there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.duality.model import Model
from convexsvm.duality.statement import GRAM_DUAL
from convexsvm.model.arguments import numeric_arguments
from convexsvm.model.subclasses.overrides import acts_as_built_in
from convexsvm.numerics.arrays import Floats, Matrix, folded
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.scaling import Scaling, scaling_for
from convexsvm.solvers.external.solver import StatedPoint

if TYPE_CHECKING:
    from convexsvm.model.lowering.kernel import KernelLowering
    from convexsvm.model.program import AnyProgram

# What becomes of each parameter when the kernel is divided by `scale`, and the targets by `unit`.
# A built-in formulation with any other parameter goes to CVXPY as it is.
_SCALED_PARAMETER: dict[str, Callable[[float, Scaling], float]] = {
    "C": lambda C, scaling: C * scaling.scale / scaling.unit,
    "epsilon": lambda epsilon, scaling: epsilon / scaling.unit,
    "ridge": lambda ridge, scaling: ridge / scaling.scale,
    "nu": lambda nu, scaling: nu,
    "mu": lambda mu, scaling: mu,
}


@dataclass(frozen=True)
class ProgramReader:
    """A `program` of the lowering's problem, once a solver has been at it."""

    lowering: "KernelLowering"
    program: "AnyProgram"

    @property
    def model(self) -> Model:
        return self.lowering.model

    @property
    def features(self) -> Matrix:
        return self.lowering.problem.features

    def point(self) -> StatedPoint:
        point = self.lowering.task.read(self.program)
        if point.w is not None or not self.lowering.has_l1_penalty:
            return point
        upper, lower = (self.program.constraints[name].dual_value for name in ("upper", "lower"))
        return point._replace(w=upper - lower)

    def values(self, point: StatedPoint) -> Floats:
        """w·φ(xᵢ) for each row, in the statement's own Φ or K."""
        coefficients = folded(point.beta, self.model.data.copies)
        return _values(self.lowering, self.program.statement, coefficients, point.w)

    def untouched_answer(self) -> dict[str, Any]:
        """The arguments for the problem's `verify`."""
        beta, w, b = self.point()
        return {"alpha": self.model.alpha_of(beta), "w": w, "b": b.sum()}


@dataclass(frozen=True)
class ProblemStatements:
    """Those of the lowering's problem. `program` is one that the user holds, if there is any."""

    lowering: "KernelLowering"
    program: "AnyProgram | None"

    @cached_property
    def can_scale(self) -> bool:
        problem = self.lowering.problem
        is_known = (
            numeric_arguments(problem.constructor_arguments).keys() <= _SCALED_PARAMETER.keys()
        )
        return is_known and acts_as_built_in(problem) and not self.lowering.has_l1_penalty

    def as_stated(self, name: str) -> ProgramReader:
        return ProgramReader(self.lowering, self.program or self.lowering.problem.state(name))

    def scaled(self, name: str, scaling: Scaling) -> ProgramReader:
        """The same statement of the equivalent problem on the scaled data."""
        problem, rows = self.lowering.problem, scaling.rows
        parameters = numeric_arguments(problem.constructor_arguments).items()
        changes: dict[str, object] = {
            name: _SCALED_PARAMETER[name](value, scaling) for name, value in parameters
        }
        changes |= {"sample_weight": problem.weights[rows], "class_weight": None}
        if (targets := self.lowering.targets) is not None:
            level = self.lowering.model.bare_form.level
            changes |= {"y": targets[rows], "t": (targets[rows] - level) / scaling.unit}
        changes = {
            name: value for name, value in changes.items() if name in problem.constructor_arguments
        }
        scaled_problem = problem.replace(X=scaling.X, kernel=scaling.kernel, **changes)
        return ProgramReader(scaled_problem.lowering(), scaled_problem.state(name))

    def scaled_with_answer(self, name: str) -> tuple["AnyProgram", Callable[[], dict[str, Any]]]:
        """The scaled statement, and what its untouched answer comes to in the problem's terms."""
        form = self.lowering.model.held_form()
        scaling = scaling_for(form, Deadline(), gram=name == GRAM_DUAL)
        reader = self.scaled(name, scaling)
        return reader.program, lambda: self._unscaled(reader, scaling)

    def _unscaled(self, reader: ProgramReader, scaling: Scaling) -> dict[str, Any]:
        problem, model, rows = self.lowering.problem, self.lowering.model, scaling.rows
        point, stretch = reader.point(), scaling.scale / scaling.factor
        coefficients = np.zeros(problem.n_samples)
        coefficients[rows] = folded(point.beta, model.data.copies) / scaling.factor
        f, w = stretch * (reader.values(point) + point.b.sum()), point.w
        if w is not None:
            w = w * stretch / np.sqrt(scaling.scale)
            if not model.data.has_explicit_features:  # the scaled problem has a factor of its own
                unscaled_factor = reader.features * np.sqrt(scaling.scale)
                expansion = model.data.held_features.from_stated(unscaled_factor, w)[: len(rows)]
                if model.data.centre:
                    expansion = expansion - expansion.mean()
                w = expansion @ problem.features[rows]
        # The scaled problem has its own origin, so b is whatever gives its decision values.
        values = _values(self.lowering, reader.program.statement, coefficients, w)[rows]
        b = (f + model.bare_form.level - values).mean() if problem.intercept else 0.0
        return {"alpha": model.signs * coefficients, "w": w, "b": b}


def _values(
    lowering: "KernelLowering", statement: str, coefficients: Floats, w: Floats | None
) -> Floats:
    problem = lowering.problem
    if statement == GRAM_DUAL:
        return np.asarray(problem.gram @ coefficients)
    return np.asarray(problem.features @ (coefficients @ problem.features if w is None else w))

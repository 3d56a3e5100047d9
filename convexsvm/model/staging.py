"""A statement for a solver that is on trial, and the reading of its untouched answer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from convexsvm.duality.statement import GRAM_DUAL
from convexsvm.features.design.orthonormal import Design
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.program import Program
from convexsvm.numerics.arrays import Floats, folded
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.scaling import stand_ins


class Staged(NamedTuple):
    """Once the `program` is solved, `answer` gives the arguments for the problem's `verify`."""

    program: Program[Any]
    answer: Callable[[], dict[str, Any]]


def stage_as_stated(problem: KernelProblem[Any, Any], statement: str, signs: Floats) -> Staged:
    program = problem.state(statement)

    def answer() -> dict[str, Any]:
        beta, w, b = problem._read(program)
        return {"alpha": signs * folded(beta, problem.copies), "w": w, "b": b.sum()}

    return Staged(program, answer)


def stage_preconditioned(
    problem: KernelProblem[Any, Any], statement: str, signs: Floats
) -> Staged | None:
    """The stand-in that `solve` would try first, if the formulation has one."""
    embedding = problem._instance.data.held_features
    form = problem.form(embedding)
    rows = np.flatnonzero(form.movable[: problem.n_samples])
    stand_in = next(stand_ins(embedding, form, rows, Deadline(), gram=statement == GRAM_DUAL))
    if (twin := problem._restated(stand_in, rows)) is None:
        return None
    program, stretch = twin.state(statement), stand_in.scale / stand_in.factor

    def answer() -> dict[str, Any]:
        beta, w, b = twin._read(program)
        coefficients = np.zeros(problem.n_samples)
        coefficients[rows] = folded(beta, problem.copies) / stand_in.factor
        f = stretch * (twin._values(statement, folded(beta, problem.copies), w) + b.sum())
        if w is not None:
            w = w * stretch / np.sqrt(stand_in.scale)
            if (
                embedding.explicit_weights(problem._zeros) is None
            ):  # the twin has a factor of its own
                within = embedding.from_stated(twin.features * np.sqrt(stand_in.scale), w)
                within = within[: len(rows)]
                is_centred = problem._instance.data.centre
                w = (within - is_centred * within.mean()) @ problem.features[rows]
        # The twin has its own origin, so b is what gives its decision values.
        shifts = f + form.level - problem._values(statement, coefficients, w)[rows]
        return {"alpha": signs * coefficients, "w": w, "b": shifts.mean() * problem.intercept}

    return Staged(program, answer)


def stage_fit(program: Program[Any], design: Design | None = None, size: float = 1.0) -> Staged:
    """A primal of least squares, in the orthonormal basis of any `design`, with t over `size`."""

    def answer() -> dict[str, Any]:
        w, b = program.variables["w"].value, getattr(program.variables.get("b"), "value", 0.0)
        if design is not None:
            w, b = design.coefficients(size * w)
            b -= float(design.offset(w))
        return {"w": w, "b": b}

    return Staged(program, answer)

"""Running a structured solver, which reads the form and needs no CVXPY statement."""

from typing import NamedTuple

import numpy as np

from convexsvm.arrays import Floats
from convexsvm.certificate.intercept import intercept_intervals, middles
from convexsvm.duality.embedding import Embedding
from convexsvm.duality.form import Form
from convexsvm.solvers.auto import IPM
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.finish import Finish, assess_answer
from convexsvm.solvers.interior_point import interior_point


class WarmStart(NamedTuple):
    """An earlier answer, and the factor that brings it to the scale of this problem's box."""

    beta: Floats
    factor: float = 1.0

    @property
    def scaled(self) -> Floats:
        return self.factor * self.beta


def solve_structured(
    solver: str,
    form: Form,
    embedding: Embedding,
    start: WarmStart | None,
    tol: float,
    budget: Budget,
) -> Finish:
    with np.errstate(all="ignore"):
        if solver == IPM:
            beta, w = interior_point(form, start and _primal_point(form, start.beta), budget)
        else:
            from convexsvm.solvers.decomposition import decompose  # which loads Numba

            first = np.zeros(len(form.t)) if start is None else start.scaled
            beta = decompose(form, *embedding.tiles(), first, tol, budget)
            w = form.space.combine(beta).value
        return Finish(
            assess_answer(form, beta, w, tol), None, not budget.exhausted, budget.steps_taken
        )


def _primal_point(form: Form, beta: Floats) -> Floats:
    w = beta @ form.space.matrix
    return np.append(w, middles(intercept_intervals(form, form.space.matrix @ w)))

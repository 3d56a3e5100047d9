"""A problem with a kernel: its statements, its structured form, and the way between them."""

import dataclasses
from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Indices, Matrix, Numbers, folded, frozen, largest
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.embedding import (
    Embedding,
    HeldEmbedding,
    has_explicit_features,
    has_low_rank,
)
from convexsvm.duality.form import Form
from convexsvm.duality.instance import Instance
from convexsvm.duality.precise_space import PreciseSpace
from convexsvm.duality.space import Space
from convexsvm.edited.solve import EditedModel
from convexsvm.errors import NotCertifiedError
from convexsvm.kernels.base import Kernel
from convexsvm.kernels.gram import checked_gram, gram_factor
from convexsvm.kernels.supplied import as_kernel
from convexsvm.limits import require_gram_fits
from convexsvm.problem import FACTORED_DUAL, GRAM_DUAL, PRIMAL, ExactT, Problem, SolutionT
from convexsvm.program import Program
from convexsvm.rationals import floats
from convexsvm.solution import Provenance
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.precondition import StandIn
from convexsvm.solvers.structured import WarmStart


class Answer(NamedTuple):
    """What a solver left in a program. A dual has no w, and `b` is the predictor's."""

    beta: Floats
    w: Floats | None
    b: Floats


class Result(NamedTuple):
    """All that a formulation needs to write its solution. `claimed` is a raw answer's objective."""

    form: Form
    embedding: Embedding | PreciseSpace
    assessment: Assessment
    provenance: Provenance
    notes: tuple[str, ...]
    claimed: float | None = None


class KernelProblem(Problem[SolutionT, ExactT]):
    copies: ClassVar[int] = 1  # the terms of the form for each row
    _shared: dict[Any, Any] | None = None

    def __init__(self, X: Any, kernel: Any, intercept: bool) -> None:
        super().__init__(X, intercept)
        self._given_kernel = as_kernel(kernel)
        self.kernel: Kernel = self._given_kernel.fitted(self.X)

    @cached_property
    def features(self) -> Matrix:
        """The rows φ(xᵢ): the kernel's explicit features, or else a factor of the Gram matrix."""
        if has_explicit_features(self.kernel, self.X):
            return frozen(self.kernel.checked_features(self.X))
        return frozen(gram_factor(self.gram))

    @property
    def gram(self) -> Floats:
        """Kᵢⱼ = k(xᵢ, xⱼ), computed anew on each use."""
        require_gram_fits(self.n_samples)
        return checked_gram(self.kernel, self.X).matrix

    @abstractmethod
    def dual(self, factored: bool | None = None) -> Program[SolutionT]:
        """The dual, on the Gram matrix or `factored` through the features.

        The default is factored where the kernel has low rank, as the linear one has.
        """

    @abstractmethod
    def form(self, space: Space) -> Form:
        """This problem as the arrays that the certificate and the refinement read."""

    # For the formulations.

    @abstractmethod
    def _restated(self, stand_in: StandIn, rows: Indices) -> Self | None:
        """The equivalent problem on these rows, if the formulation knows how it scales."""

    @abstractmethod
    def _read(self, program: Program[SolutionT]) -> Answer: ...

    @abstractmethod
    def _warm_start(self, given: Any) -> WarmStart: ...

    @abstractmethod
    def _solution(self, result: Result) -> SolutionT: ...

    @abstractmethod
    def _named_values(self, solution: SolutionT) -> dict[str, Any]:
        """Each variable but w, and each constraint's multiplier, of any statement."""

    def _raise_if_unbounded(self, form: Form, ray: Numbers | None, deadline: Deadline) -> None:
        """Raise the formulation's own error if the data, or this ray, prove that D is unbounded.

        A ray of fractions has been proved already.
        """

    def _raise_if_trivial(self, form: Form, assessment: Assessment, deadline: Deadline) -> None:
        """Raise the formulation's own error if its optimum is a w = 0 that is of no use."""

    def _has_route(self, structured: str) -> bool:
        """Whether this structured solver serves the formulation."""
        return True

    def dual_statement(self, factored: bool | None) -> str:
        """The name of the statement that `dual(factored)` is to give."""
        if factored is None:
            factored = has_low_rank(self.kernel, self.X)
        return FACTORED_DUAL if factored else GRAM_DUAL

    @property
    def _instance(self) -> Instance:
        data = self.kernel, self.X, self._given_X, self.intercept
        return Instance(*data, self.form, self.copies, self._shared)

    @property
    def _zeros(self) -> Floats:
        return np.zeros(self.copies * self.n_samples)

    def _statements(self) -> list[str]:
        """The statements that an automatic solve tries, in order."""
        if not has_low_rank(self.kernel, self.X):
            return [GRAM_DUAL]
        wide = self.kernel.keeps_inputs and self.n_features >= self.n_samples
        return [FACTORED_DUAL, PRIMAL] if wide else [PRIMAL, FACTORED_DUAL]

    def state(self, statement: str) -> Program[SolutionT]:
        return self.primal() if statement == PRIMAL else self.dual(statement == FACTORED_DUAL)

    def _values(self, statement: str, coefficients: Floats, w: Floats | None) -> Floats:
        """w·φ(xᵢ) for a statement's answer."""
        if statement == GRAM_DUAL:
            return np.asarray(self.gram @ coefficients)
        return np.asarray(self.features @ (coefficients @ self.features if w is None else w))

    def _edited_model(self, program: Program[SolutionT]) -> EditedModel:
        embedding = dataclasses.replace(self._instance, intercept=False, shared=None).embed()
        (beta, stated_w, b), space = self._read(program), embedding.space
        w = self._vector(embedding, beta, stated_w)
        terms = space.sizes(space.combined_size(beta) if stated_w is None else np.abs(w))
        size = max(largest(space.values(w).value + b.sum()), self.form(space).target_size)
        rounding = ROUNDOFF * largest(terms) / (size or 1.0)
        predictor, explicit = embedding.predictor(self.columns, w, b.sum()), embedding.explicit(w)
        remark = (
            "This kernel has no explicit features, so the variable w is in the coordinates of "
            "problem.features, and its single entries have no meaning."
        )
        remarks = (remark,) * (explicit is None and program.statement == PRIMAL)
        return EditedModel(predictor, explicit, float(b.sum()), remarks=remarks, rounding=rounding)

    def _vector(self, embedding: HeldEmbedding, beta: Floats, stated_w: Floats | None) -> Floats:
        """The w of a statement's answer, in the embedding's space."""
        if stated_w is None:
            return embedding.space.combine(beta).value
        return embedding.from_coordinates(self.features, stated_w)

    def _raise_if_impossible(self, deadline: Deadline) -> None:
        with suppress(NotCertifiedError):
            self.solve(time_limit=max(deadline.remaining, 1e-9))

    def _delivered(self, result: Result, program: Program[SolutionT] | None) -> SolutionT:
        """The solution, which is also left in the program."""
        solution = self._solution(result)
        if program is not None:
            values = self._named_values(solution) | {"w": solution.w}
            if program.statement == PRIMAL and solution.w is None:
                values["w"] = folded(floats(result.assessment.point.w), self.copies) @ self.features
            program.assign(values)
        return solution

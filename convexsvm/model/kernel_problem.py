"""A problem with a kernel: its statements, its structured form, and the way between them."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import NotCertifiedError
from convexsvm.features.base import Features
from convexsvm.features.gram_factor import GramFactor
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gram import checked_gram
from convexsvm.features.kernels.supplied import as_kernel
from convexsvm.features.precise import PreciseFeatures
from convexsvm.features.sizes import has_explicit_features, has_low_rank
from convexsvm.features.training_set import TrainingSet
from convexsvm.model.edits.admissible import require_kernel_meaning
from convexsvm.model.edits.expansion import RowsInW, expand
from convexsvm.model.edits.solve import EditedModel
from convexsvm.model.problem import ExactT, Problem, SolutionT
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Provenance
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Indices, Matrix, Numbers, folded, frozen, largest
from convexsvm.numerics.limits import require_gram_fits
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.in_time import factor_in_time
from convexsvm.solvers.external.scaling import StandIn
from convexsvm.solvers.structured import WarmStart


class Answer(NamedTuple):
    """What a solver left in a program. A dual has no w, and `b` is the predictor's."""

    beta: Floats
    w: Floats | None
    b: Floats


class Result(NamedTuple):
    """All that a formulation needs to write its solution. `claimed` is a raw answer's objective."""

    form: Form
    embedding: Features | PreciseFeatures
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
        return frozen(self._gram_features.matrix)

    @property
    def _gram_features(self) -> GramFactor:
        self._form_features(Deadline())
        return cast(GramFactor, vars(self)["_factor"])

    def _form_features(self, deadline: Deadline) -> None:
        if "_factor" not in vars(self) and not has_explicit_features(self.kernel, self.X):
            vars(self)["_factor"] = factor_in_time(GramFactor.of, self.gram, deadline)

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
    def form(self, space: Features) -> Form:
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
    def _instance(self) -> Model:
        data = TrainingSet(
            self.kernel, self.X, self._given_X, self.intercept, self.copies, self._shared
        )
        return Model(data, self.form, np.ones(self.n_samples))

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

    def _require_meaning(self, program: Program[SolutionT]) -> None:
        super()._require_meaning(program)
        if "_factor" not in vars(self):  # then the program has no factor of K in it
            return
        parts = dict(program._added)
        if self._is_users_own:
            parts = {f"The constraint {name!r}": each for name, each in program.constraints.items()}
            parts["The objective"] = program.cvxpy.objective.expr
        w = program.variables["w"] if program.is_primal else None
        require_kernel_meaning(parts, w, self._gram_features, self.kernel)

    @property
    def _multiplier_factor(self) -> float:
        """The multipliers of the statements over α and b."""
        return 1.0

    @abstractmethod
    def _edited_intercept(self, dual: Program[SolutionT], form: Form) -> float:
        """The b of a solved, edited dual."""

    def _edited_model(self, program: Program[SolutionT], rows: RowsInW) -> EditedModel:
        """Its values are held against the program's, which may rest on a mere factor of K."""
        embedding = self._instance.with_data(centre=False, shared=None).data.held_features
        space, n, unknown = embedding, self.n_samples, 0.0
        form = self.form(space)
        if program.is_primal:
            w = stated_w = program.variables["w"].value
            b, slopes = float(np.sum(self._intercept_in(program).value)), np.zeros(n)
            if not has_explicit_features(self.kernel, self.X):
                coefficients, slopes, unknown = expand(self.features, stated_w, rows)
                w = np.pad(coefficients, (0, (self.copies - 1) * n))
            stated_values, terms = self.features @ stated_w, space.sizes(np.abs(w))
        else:
            beta, given_w, _ = self._read(program)
            w, b = self._vector(embedding, beta, given_w), self._edited_intercept(program, form)
            stated_values = self._values(program.statement, folded(beta, self.copies), given_w)
            slopes = self._multiplier_factor * folded(beta, self.copies)
            terms = space.sizes(space.combined_size(beta) if given_w is None else np.abs(w))
            if (np.abs(space.values(w).value) <= 8 * ROUNDOFF * terms).all():
                w = np.zeros_like(w)  # it is only the last bits of α

        values, errors = (each[:n] for each in space.values(w))
        misses = np.abs(values - stated_values) + errors
        sizes = np.abs(values + b)
        sizes = np.maximum(sizes, form.target_size or max(float(np.median(sizes)), abs(b)) or 1.0)
        return EditedModel(
            embedding.predictor(self.columns, w, b),
            embedding.explicit_weights(w),
            b,
            value_error=largest(np.maximum(misses, ROUNDOFF * terms[:n]) / sizes),
            objective_error=float(np.abs(slopes) @ misses) + unknown,
        )

    def _vector(self, embedding: Features, beta: Floats, stated_w: Floats | None) -> Floats:
        """The w of a statement's answer, in the embedding's space."""
        if stated_w is None:
            return embedding.combine(beta).value
        return embedding.from_stated(self.features, stated_w)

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

"""Solving a problem that has a structured form: precondition, call CVXPY, refine, certify."""

import dataclasses
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from convexsvm.arithmetic import ROUNDOFF
from convexsvm.arrays import Floats, Indices, Matrix, Numbers, folded, frozen, largest
from convexsvm.certificate.duality_gap import Assessment, assess
from convexsvm.certificate.intercept import with_best_width
from convexsvm.duality.embedding import (
    Embedding,
    HeldEmbedding,
    has_explicit_features,
    has_low_rank,
    is_small,
)
from convexsvm.duality.form import Form
from convexsvm.duality.instance import Instance
from convexsvm.duality.precise_space import PRECISE_LIMITS, PreciseSpace
from convexsvm.duality.space import Space
from convexsvm.edited.solve import EditedModel
from convexsvm.errors import FloatRangeError, NotCertifiedError
from convexsvm.kernels.base import Kernel
from convexsvm.kernels.gram import checked_gram, gram_factor
from convexsvm.kernels.supplied import as_kernel
from convexsvm.limits import LARGEST_VALUE, require_gram_fits
from convexsvm.number_systems import Balls, Exactness
from convexsvm.problem import FACTORED_DUAL, GRAM_DUAL, PRIMAL, ExactT, Problem, SolutionT
from convexsvm.program import Program
from convexsvm.rationals import floats
from convexsvm.solution import MORE_BITS, Provenance
from convexsvm.solvers.active_set import rounded_to_bounds
from convexsvm.solvers.auto import AUTO, quickest_solver, structured_solver
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.finish import Finish, finish, misses_the_margin
from convexsvm.solvers.precise import finish_precisely
from convexsvm.solvers.precondition import StandIn, stand_ins
from convexsvm.solvers.progress import Progress
from convexsvm.solvers.request import Request
from convexsvm.solvers.structured import WarmStart, solve_structured

_TINY_ROWS = 60


class Answer(NamedTuple):
    """What a solver left in a program. A dual has no w, and `b` is the predictor's."""

    beta: Floats
    w: Floats | None
    b: Floats


class Start(NamedTuple):
    """A β for the refinement, and where it came from."""

    beta: Floats
    provenance: Provenance
    notes: tuple[str, ...] = ()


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

    def _raise_if_unbounded(self, form: Form, ray: Numbers | None) -> None:
        """Raise the formulation's own error if the data, or this ray, prove that D is unbounded.

        A ray of fractions has been proved already.
        """

    def _raise_if_trivial(self, assessment: Assessment) -> None:
        """Raise the formulation's own error if its optimum is a w = 0 that is of no use."""

    def _has_route(self, structured: str) -> bool:
        """Whether this structured solver serves the formulation."""
        return True

    def _solve_in_series(
        self, shared: dict[Any, Any], previous: Any, tol: float, time_limit: float | None
    ) -> SolutionT:
        """Many solves repay compiling, so here even small problems go to a structured solver."""
        vars(self)["_shared"] = shared
        solver = AUTO if self.n_samples <= _TINY_ROWS else self._series_solver
        return self.solve(
            solver, tol=tol, time_limit=time_limit, warm_start=previous, progress=False
        )

    @property
    def _series_solver(self) -> str:
        return quickest_solver(self.kernel, self.X)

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

    # The solve.

    def _solve(self, request: Request, program: Program[SolutionT] | None) -> SolutionT:
        warm = None if request.warm_start is None else self._warm_start(request.warm_start)
        solver = None if program else structured_solver(request.named, self.kernel, self.X)
        given = None if warm is None else Start(warm.scaled, Provenance("active set"))
        try:
            if solver is not None:
                result, is_final = self._solve_structured(solver, request, warm)
                if is_final:
                    return self._solution(result)
                beta = result.assessment.feasible
                is_usable = largest(beta) <= LARGEST_VALUE  # on a hard margin it may have diverged
                provenance = dataclasses.replace(result.provenance, status="unfinished")
                given = Start(beta if is_usable else np.zeros(len(beta)), provenance)
            embedding = self._instance.embed()
        except FloatRangeError:
            if program is not None or not self._instance.float_range_is_no_limit():
                raise
            self._raise_if_unbounded(self._instance.precise(Balls(64))[0], None)
            return self._solution(self._solve_in_more_bits(request, None, ""))
        form = self.form(embedding.space)
        self._raise_if_unbounded(form, None)
        if request.raw and program is not None:
            return self._solve_raw(request, program, embedding, form)

        unscaled: list[tuple[Program[SolutionT], float]] = []
        starts = (
            self._starts(request, program, embedding, form, unscaled)
            if given is None
            else [given, given._replace(beta=self._zeros)]
        )
        result, done = self._solve_in_floats(request, embedding, form, starts)
        self._raise_if_trivial(result.assessment)
        if not result.assessment.certificate.optimal or self._instance.floats_are_not_the_data:
            result = self._solve_in_more_bits(request, result, done.cause(form))
        elif self._pays_for_bits(form, result):
            with suppress(NotCertifiedError):  # its α and its objective are certified as they are
                result = self._solve_in_more_bits(request, result, "")
        solution = self._delivered(result, program)
        if unscaled:
            stated, claimed = unscaled[0]
            stated.require_optimum(self._delivered(result, stated).objective, claimed)
        return solution

    def _solve_structured(
        self, solver: str, request: Request, warm: WarmStart | None
    ) -> tuple[Result, bool]:
        """The result, and whether it is final. If not, it is a start for the refinement."""
        instance = self._instance
        with Progress(solver, request.tol, request.progress) as progress:
            embedding = instance.embed_large()
            form = self.form(embedding.space)
            self._raise_if_unbounded(form, None)
            budget = Budget.for_terms(len(form.t), request.deadline, progress)
            done = solve_structured(solver, form, embedding, warm, request.tol, budget)
        assessment, provenance = done.assessment, Provenance(solver, steps=done.steps)
        result = Result(form, embedding, assessment, provenance, embedding.notes)
        if not request.deadline.passed:
            self._raise_if_trivial(assessment)
        can_go_on = instance.can_be_held and not request.deadline.passed
        if not assessment.certificate.optimal:
            if not can_go_on:
                raise request.refusal(self._solution(result), done.cause(form))
            return result, False
        # The refinement keeps w apart from β, and so gets past the noise of β's last bits.
        is_noisy = assessment.certificate.largest_residual > request.tol / 100
        is_worth_refining = (is_noisy and is_small(self.kernel, self.X)) or self._pays_for_bits(
            form, result
        )
        return result, not (instance.floats_are_not_the_data or is_worth_refining)

    def _pays_for_bits(self, form: Form, result: Result) -> bool:
        """More bits spare a predictor its stretch. On a large problem that would take minutes."""
        return is_small(self.kernel, self.X) and misses_the_margin(form, result.assessment)

    def _solve_in_floats(
        self, request: Request, embedding: Embedding, form: Form, starts: Iterable[Start]
    ) -> tuple[Result, Finish]:
        attempts = []
        for start, provenance, notes in starts:
            done = finish(form, start, request.tol, request.deadline)
            if done.ray is not None:
                self._raise_if_unbounded(form, done.ray)
            assessment = done.assessment
            provenance = dataclasses.replace(provenance, steps=provenance.steps + done.steps)
            notes = embedding.notes + notes
            result = Result(form, embedding, assessment, provenance, notes)
            if assessment.certificate.optimal:
                return result, done
            attempts.append((result, done))
            if done.converged or request.deadline.passed:  # another start would end the same
                break
        return min(attempts, key=lambda each: each[0].assessment.certificate.relative_gap)

    def _solve_in_more_bits(self, request: Request, rough: Result | None, cause: str) -> Result:
        """A certified result, or the refusal. `rough` is what float64 gave, if anything."""
        instance = self._instance
        if instance.has_more_digits:
            start = rough.assessment.feasible if rough else self._zeros
            space, assessment, ray, steps, cause = finish_precisely(
                instance, start, request.tol, request.deadline
            )
            if ray is not None:
                self._raise_if_unbounded(self.form(space), ray)
            if assessment is not None and assessment.certificate.optimal:
                provenance = rough.provenance if rough else Provenance("active set")
                provenance = dataclasses.replace(provenance, steps=provenance.steps + steps)
                notes = (*(rough.notes if rough else ()), MORE_BITS)
                return Result(self.form(space), space, assessment, provenance, notes)
        elif self.kernel.exactness == Exactness.FLOATS:
            cause += f" {self.kernel!r} gives its values in float64 only."
        else:
            cause += f" Higher precision is limited to {PRECISE_LIMITS}."
        raise request.refusal(self._solution(rough) if rough else None, cause)

    def _starts(
        self,
        request: Request,
        program: Program[SolutionT] | None,
        embedding: HeldEmbedding,
        form: Form,
        unscaled: list[tuple[Program[SolutionT], float]],
    ) -> Iterator[Start]:
        """Starting points for the refinement, each computed only if those before it failed.

        A statement that was solved as it stands is added to `unscaled`, with its value.
        """
        failures: tuple[str, ...] = ()
        rows = np.flatnonzero(form.movable[: self.n_samples])
        for statement in [program.statement] if program else self._statements():
            for stand_in in stand_ins(embedding, form, rows, gram=statement == GRAM_DUAL):
                twin = self._restated(stand_in, rows)
                stated = program if twin is None and program else (twin or self).state(statement)
                outcome = request.run(stated, bounded=not form.may_be_unbounded)
                if outcome.has_values:
                    beta = (twin or self)._rounded(stated, form.space)
                    if twin is not None:
                        beta, terms = self._zeros, beta / stand_in.factor
                        beta[form.movable] = terms
                    elif outcome.status == "optimal":
                        unscaled.append((stated, float(stated.cvxpy.value)))
                    provenance = Provenance(request.solver, statement, outcome.status)
                    notes = failures + stand_in.notes
                    yield Start(beta, provenance, notes)
                failures += (request.failure(statement, outcome),)
                if twin is None:
                    break
            if outcome.claims_no_optimum and form.may_be_unbounded:
                break  # it may well be right, and the active-set method will find the proof
        yield Start(self._zeros, Provenance("active set"), failures)

    def _statements(self) -> list[str]:
        """The statements that an automatic solve tries, in order."""
        if not has_low_rank(self.kernel, self.X):
            return [GRAM_DUAL]
        wide = self.kernel.keeps_inputs and self.n_features >= self.n_samples
        return [FACTORED_DUAL, PRIMAL] if wide else [PRIMAL, FACTORED_DUAL]

    def state(self, statement: str) -> Program[SolutionT]:
        return self.primal() if statement == PRIMAL else self.dual(statement == FACTORED_DUAL)

    def _rounded(self, solved: Program[SolutionT], space: Space) -> Floats:
        """A solver's β, on the bounds where it belongs. Any space of floats will do."""
        form, (beta, w, b) = self.form(space), self._read(solved)
        values = np.tile(self._values(solved.statement, folded(beta, self.copies), w), self.copies)
        f = values + with_best_width(form, values, b - form.level) @ form.groups
        return rounded_to_bounds(form, beta, f)

    def _values(self, statement: str, coefficients: Floats, w: Floats | None) -> Floats:
        """w·φ(xᵢ) for a statement's answer."""
        if statement == GRAM_DUAL:
            return np.asarray(self.gram @ coefficients)
        return np.asarray(self.features @ (coefficients @ self.features if w is None else w))

    def _solve_raw(
        self, request: Request, program: Program[SolutionT], embedding: HeldEmbedding, form: Form
    ) -> SolutionT:
        outcome = request.run(program)
        if not outcome.has_values:
            if form.may_be_unbounded:
                ray = finish(form, self._zeros, request.tol, request.deadline).ray
                self._raise_if_unbounded(form, ray)
            said = request.failure(program.statement, outcome)
            raise request.refusal(None, f"{said} Try without raw=True, or another solver.")

        beta, w, b = self._read(program)
        w = self._vector(embedding, beta, w)
        claimed = float(program.cvxpy.value)
        assessment = assess(form, beta, w, b + float(form.offset(w)), request.tol, claimed=claimed)
        provenance = Provenance(request.solver, program.statement, outcome.status, raw=True)
        return self._solution(
            Result(form, embedding, assessment, provenance, embedding.notes, claimed)
        )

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

    def _raise_if_impossible(self) -> None:
        with suppress(NotCertifiedError):
            self.solve()

    def _delivered(self, result: Result, program: Program[SolutionT] | None) -> SolutionT:
        """The solution, which is also left in the program."""
        solution = self._solution(result)
        if program is not None:
            values = self._named_values(solution) | {"w": solution.w}
            if program.statement == PRIMAL and solution.w is None:
                values["w"] = folded(floats(result.assessment.point.w), self.copies) @ self.features
            program.assign(values)
        return solution

"""Solving a problem that has a structured form: precondition, call a solver, refine, certify."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from convexsvm.certificate.duality_gap import assess
from convexsvm.certificate.intercept import with_best_width
from convexsvm.duality.form import Form
from convexsvm.duality.statement import GRAM_DUAL
from convexsvm.errors import FloatRangeError, NotCertifiedError
from convexsvm.features.base import Features
from convexsvm.features.sizes import PRECISE_LIMITS, has_explicit_features, is_small
from convexsvm.model.kernel_problem import KernelProblem, Result
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.problem import ExactT, SolutionT
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import MORE_BITS, Provenance
from convexsvm.numerics.arrays import Floats, folded, largest
from convexsvm.numerics.limits import LARGEST_VALUE, require_moderate
from convexsvm.numerics.number_systems import Balls, Exactness
from convexsvm.solvers.active_set.method import rounded_to_bounds
from convexsvm.solvers.active_set.precise import finish_precisely
from convexsvm.solvers.auto import AUTO, FAST, SMO, structured_solvers
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.external.scaling import stand_ins
from convexsvm.solvers.finish import Finish, finish, misses_the_margin, with_more_digits
from convexsvm.solvers.progress import Progress
from convexsvm.solvers.request import Request
from convexsvm.solvers.structured import WarmStart, solve_structured
from convexsvm.solvers.zero_weights import without_noise

_TINY_ROWS = 60
_MOST_FREE = 1_300  # whose factor in balls is more than the budget of steps


class Start(NamedTuple):
    """A β for the refinement, and where it came from."""

    beta: Floats
    provenance: Provenance
    notes: tuple[str, ...] = ()


class Solving(KernelProblem[SolutionT, ExactT]):
    def _solve(self, request: Request, program: Program[SolutionT] | None) -> SolutionT:
        if narrowing := Narrowing.for_solving(self, request, program):
            return narrowing.solve(request, program)
        warm = None if request.warm_start is None else self._warm_start(request.warm_start)
        solvers = [] if program else structured_solvers(request.named, self.kernel, self.X)
        given = None if warm is None else Start(warm.scaled, Provenance("active set"))
        try:
            for solver in solvers:
                result, is_final = self._solve_structured(solver, request, warm)
                if is_final:
                    return self._solution(result)
                beta = result.assessment.feasible
                is_usable = largest(beta) <= LARGEST_VALUE  # on a hard margin it may have diverged
                provenance = dataclasses.replace(result.provenance, status="unfinished")
                given = Start(beta if is_usable else np.zeros(len(beta)), provenance)
                if result.assessment.certificate.optimal:
                    break
            embedding = self._instance.data.held_features
        except FloatRangeError:
            if program is None:
                require_moderate(self.X, "features")
            if program is not None or not self._instance.data.has_more_digits:
                raise
            self._raise_if_unbounded(
                self._instance.precise_form(Balls(64))[0], None, request.deadline
            )
            return self._solution(self._solve_in_more_bits(request, None, ""))
        form = self.form(embedding)
        self._raise_if_unbounded(form, None, request.deadline)
        if request.raw and program is not None:
            return self._solve_raw(request, program, embedding, form)

        starts = (
            self._starts(request, program, embedding, form)
            if given is None
            else [given, given._replace(beta=self._zeros)]
        )
        result, done = self._solve_in_floats(request, embedding, form, starts)
        self._raise_if_trivial(form, result.assessment, request.deadline)
        if not result.assessment.certificate.optimal or self._instance.data.input_exceeds_float64:
            result = self._solve_in_more_bits(request, result, done.cause(form))
        elif self._pays_for_bits(form, result):
            with suppress(NotCertifiedError):  # its α and its objective are certified as they are
                result = self._solve_in_more_bits(request, result, "")
        return self._delivered(result, program)

    def _solve_structured(
        self, solver: str, request: Request, warm: WarmStart | None
    ) -> tuple[Result, bool]:
        """The result, and whether it is final. If not, it is a start for the refinement."""
        instance = self._instance
        with Progress(solver, request.tol, request.progress) as progress:
            needs_no_w = request.named == FAST and solver == SMO
            streams = needs_no_w and self.kernel.outruns_features and self._shared is None
            embedding = (
                instance.data.streamed_features() if streams else instance.data.large_features()
            )
            form = self.form(embedding)
            self._raise_if_unbounded(form, None, request.deadline)
            budget = Budget.for_terms(len(form.t), request.deadline, progress)
            done = solve_structured(solver, form, embedding, warm, request.tol, budget)
        assessment = without_noise(form, self.kernel, done.assessment)
        provenance = Provenance(solver, steps=done.steps)
        result = Result(form, embedding, assessment, provenance, embedding.notes)
        self._raise_if_trivial(form, assessment, request.deadline)
        can_go_on = instance.data.can_be_held and not request.deadline.passed
        if not assessment.certificate.optimal:
            if not can_go_on:
                raise request.refusal(self._solution(result), done.cause(form))
            return result, False
        # The refinement keeps w apart from β, and so gets past the noise of β's last bits.
        is_noisy = assessment.certificate.largest_residual > request.tol / 100
        can_gain = is_small(self.kernel, self.X) and has_explicit_features(self.kernel, self.X)
        is_worth_refining = (is_noisy and can_gain) or self._pays_for_bits(form, result)
        return result, not (instance.data.input_exceeds_float64 or is_worth_refining)

    def _pays_for_bits(self, form: Form, result: Result) -> bool:
        """More bits spare a predictor its stretch. On a large problem that would take minutes."""
        return is_small(self.kernel, self.X) and misses_the_margin(form, result.assessment)

    def _solve_in_floats(
        self, request: Request, embedding: Features, form: Form, starts: Iterable[Start]
    ) -> tuple[Result, Finish]:
        attempts = []
        for start, provenance, notes in starts:
            done = finish(form, start, request.tol, request.deadline)
            if done.ray is not None:
                self._raise_if_unbounded(form, done.ray, request.deadline)
            assessment = with_more_digits(form, embedding, done.assessment)
            assessment = without_noise(form, self.kernel, assessment)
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
        if request.deadline.passed:
            raise request.refusal(self._solution(rough) if rough else None, cause)
        if rough and _has_too_many_free(rough):
            cause += f" Higher precision is limited to {_MOST_FREE:,} free support vectors."
        elif instance.data.has_more_digits:
            start = rough.assessment.feasible if rough else self._zeros
            space, assessment, ray, steps, cause = finish_precisely(
                instance, start, request.tol, request.deadline
            )
            if ray is not None:
                self._raise_if_unbounded(self.form(space), ray, request.deadline)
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
        embedding: Features,
        form: Form,
    ) -> Iterator[Start]:
        """Starting points for the refinement, each computed only if those before it failed."""
        failures: tuple[str, ...] = ()
        rows = np.flatnonzero(form.movable[: self.n_samples])
        for statement in [program.statement] if program else self._statements():
            is_gram = statement == GRAM_DUAL
            for stand_in in stand_ins(embedding, form, rows, request.deadline, gram=is_gram):
                twin = self._restated(stand_in, rows)
                stated = program if twin is None and program else (twin or self).state(statement)
                outcome = request.run(stated, bounded=not form.may_be_unbounded)
                if outcome.has_values:
                    beta = (twin or self)._rounded(stated, form.space)
                    if twin is not None:
                        beta, terms = self._zeros, beta / stand_in.factor
                        beta[form.movable] = terms
                    provenance = Provenance(request.solver, statement, outcome.status)
                    notes = failures + stand_in.notes
                    yield Start(beta, provenance, notes)
                failures += (request.failure(statement, outcome),)
                if twin is None:
                    break
            if outcome.claims_no_optimum and form.may_be_unbounded:
                break  # it may well be right, and the active-set method will find the proof
        yield Start(self._zeros, Provenance("active set"), failures)

    def _rounded(self, solved: Program[SolutionT], space: Features) -> Floats:
        """A solver's β, on the bounds where it belongs. Any space of floats will do."""
        form, (beta, w, b) = self.form(space), self._read(solved)
        values = np.tile(self._values(solved.statement, folded(beta, self.copies), w), self.copies)
        f = values + with_best_width(form, values, b - form.level) @ form.groups
        return rounded_to_bounds(form, beta, f)

    def _solve_raw(
        self, request: Request, program: Program[SolutionT], embedding: Features, form: Form
    ) -> SolutionT:
        outcome = request.run(program)
        if not outcome.has_values:
            if form.may_be_unbounded:
                ray = finish(form, self._zeros, request.tol, request.deadline).ray
                self._raise_if_unbounded(form, ray, request.deadline)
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

    def _solve_in_series(
        self, shared: dict[Any, Any], previous: Any, tol: float, time_limit: float | None
    ) -> SolutionT:
        """Many solves repay compiling, so here even small problems go to a structured solver."""
        if not self._acts_as_built_in:
            return super()._solve_in_series(shared, previous, tol, time_limit)
        vars(self)["_shared"] = shared
        solver = AUTO if self.n_samples <= _TINY_ROWS else FAST
        return self.solve(
            solver, tol=tol, time_limit=time_limit, warm_start=previous, progress=False
        )


def _has_too_many_free(rough: Result) -> bool:
    """In an answer that is near enough to the optimum to tell."""
    free = np.count_nonzero(rough.form.room(rough.assessment.feasible) > 0)
    is_near = rough.assessment.certificate.relative_gap < 1e-4
    return bool(
        not (rough.form.space.is_explicit or rough.form.space.is_precise)
        and is_near
        and free > _MOST_FREE
    )

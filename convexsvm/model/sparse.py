"""What the formulations with the penalty ‖w‖₁ share. It needs explicit features."""

import dataclasses
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.statement import FACTORED_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.sizes import has_explicit_features, is_small
from convexsvm.model.formulation import ExactKernelT, Formulation, KernelSolutionT
from convexsvm.model.kernel_problem import Answer, Result
from convexsvm.model.narrowing import Narrowing
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Provenance
from convexsvm.numerics.arrays import Floats, Indices, largest
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.solvers.auto import FAST, IPM, SMO
from convexsvm.solvers.budget import Budget
from convexsvm.solvers.external.scaling import StandIn
from convexsvm.solvers.finish import assess_answer
from convexsvm.solvers.l1.columns import by_columns
from convexsvm.solvers.l1.simplex import by_simplex
from convexsvm.solvers.request import Request
from convexsvm.solvers.zero_weights import without_noise
from convexsvm.verification.candidate import read_numbers

_NEGLIGIBLE = 1e-7  # a solver's weight that moves f this little, relatively, is taken for 0
_SHOWN = 20
_FEW_ENTRIES = 20_000_000  # up to which the active-set method may have the columns


class Sparse(Formulation[KernelSolutionT, ExactKernelT]):
    """The dual names its two bounds on Φᵀβ "upper" and "lower". Their multipliers differ by w."""

    w_follows_from_alpha = False
    own_solver: str

    def _finish(self, parameters: dict[str, Any], **data: Any) -> None:
        if not has_explicit_features(self.kernel, self.X):
            raise InputError(
                f"The penalty ‖w‖₁ is on explicit features, and {self.kernel!r} has none, or too "
                "many, on these data. Compute features, such as kernel(X), and pass them as X."
            )
        super()._finish(parameters, **data)

    def correlations(self, alpha: cp.Variable) -> cp.Expression:
        """Σ cᵢφ(xᵢ), for the coefficients c = signs·α."""
        return self.features.T @ cp.multiply(self.signs, alpha)

    def dual_statement(self, factored: bool | None) -> str:
        if factored is not None and not factored:
            raise InputError("With the penalty ‖w‖₁ the dual has no Gram matrix. Use dual().")
        return FACTORED_DUAL

    def _has_route(self, structured: str) -> bool:
        return structured == self.own_solver

    def _statements(self) -> list[str]:
        return [PRIMAL, FACTORED_DUAL]

    def _require_rational(self) -> None:
        raise InputError(
            "solve_exact() needs the penalty ‖w‖². Use solve(), and verify(..., rigorous=True) "
            "for a proof."
        )

    def _rescaled(self, stand_in: StandIn, rows: Indices) -> None:
        return None

    def _read(self, program: Program[KernelSolutionT]) -> Answer:
        answer, constraints = super()._read(program), program.constraints  # type: ignore[safe-super]
        if answer.w is not None:
            return answer
        return answer._replace(w=constraints["upper"].dual_value - constraints["lower"].dual_value)

    def _named_values(self, solution: KernelSolutionT) -> dict[str, Any]:
        w = np.asarray(solution.w)
        bounds = {"upper": np.maximum(w, 0), "lower": np.maximum(-w, 0)}
        return super()._named_values(solution) | bounds  # type: ignore[safe-super]

    def _solution_fields(self, result: Result) -> dict[str, Any]:
        fields = super()._solution_fields(result)
        if not result.provenance.raw:
            fields["remarks"] += (Deferred(partial(self._selection, fields["w"])),)
        return fields

    def _reselected(self, remarks: tuple[Any, ...], w: Floats) -> tuple[Any, ...]:
        return *remarks[:-1], Deferred(partial(self._selection, w))

    def _selection(self, w: Floats) -> str:
        kept = np.flatnonzero(w)
        shown = [f"{name} ({w[k]:.4g})" for k, name in self._names(kept[:_SHOWN]).items()]
        shown += ["..."] * (len(kept) > _SHOWN)
        text = (
            f"{len(kept):,} of {len(w):,} weights are not 0{': ' * bool(shown)}{', '.join(shown)}"
        )
        return textwrap.fill(text + "." * (len(kept) <= _SHOWN), 96, subsequent_indent="  ")

    def _names(self, features: Indices) -> dict[int, str]:
        """Millions of columns are not all named for the sake of a few."""
        if self.kernel.keeps_inputs and not self.columns.names and self.n_features > 1:
            return {k: f"x{k + 1}" for k in features.tolist()}
        names = self.kernel.feature_names(self.columns.names or self.n_features)
        return {k: names[k] for k in features.tolist()}

    def _solve(self, request: Request, program: Program[KernelSolutionT] | None) -> KernelSolutionT:
        if narrowing := Narrowing.for_solving(self, request, program):
            return dataclasses.replace(narrowing, remarks=self._reselected).solve(request, program)
        instance, small = self._instance, is_small(self.kernel, self.X)
        if request.raw and program is not None:
            held = instance.data.held_features
            return self._solve_raw(request, program, held, self.form(held))
        embedding = instance.data.features()
        form = self.form(embedding)
        own = self.own_solver
        if request.named in (SMO, IPM) and not self._has_route(request.named):
            raise InputError(f"{request.named} does not solve this formulation. Use solve().")

        start, provenance, notes = self._first_w(request, program, form, own)
        budget, best = Budget.for_terms(100 * len(start), request.deadline), None
        for beta, w in self._attempts(form, start, request, budget, provenance.solver == SMO):
            assessment = assess_answer(form, beta, w, request.tol)
            if assessment.certificate.verdict == "not certified" and not small:
                embedding, small = instance.data.held_features, True  # whose bounds are tighter
                form = self.form(embedding)
                assessment = assess_answer(form, beta, w, request.tol)
            assessment = without_noise(form, self.kernel, assessment)
            gap = assessment.certificate.relative_gap
            if assessment.certificate.optimal or not best or gap < best[2].certificate.relative_gap:
                best = Result(form, embedding, assessment, provenance, notes)
            if assessment.certificate.optimal:
                break
        assert best is not None
        if not best.assessment.certificate.optimal:
            cause = "Put more weight on the penalty, or loosen tol."
            raise request.refusal(self._solution(best), cause)
        return self._delivered(best, program)

    def _first_w(
        self, request: Request, program: Program[KernelSolutionT] | None, form: Form, own: str
    ) -> tuple[Floats, Provenance, tuple[str, ...]]:
        width, small = form.space.matrix.shape[1], is_small(self.kernel, self.X)
        own = "active set" if own == SMO and small and request.named != SMO else own
        if (given := request.warm_start) is not None:
            w = read_numbers(
                getattr(given, "w", given), "warm_start", width, "a solution, or its w"
            )
            return np.zeros(width) if w is None else w.astype(float), Provenance(own), ()
        if program is None and (request.named in (SMO, FAST) or (request.automatic and not small)):
            return np.zeros(width), Provenance(own), ()

        stated = program or self.state(PRIMAL)
        outcome = request.run(stated)
        if not outcome.has_values:
            return np.zeros(width), Provenance(own), (request.failure(stated.statement, outcome),)
        w = np.asarray(self._read(stated).w)
        effects = np.abs(w) * (form.movable @ form.space.magnitudes)
        w = np.where(effects > _NEGLIGIBLE * largest(effects), w, 0)
        return w, Provenance(request.solver, stated.statement, outcome.status), ()

    def _attempts(
        self, form: Form, start: Floats, request: Request, budget: Budget, compiled: bool
    ) -> Iterator[tuple[Floats, Floats]]:
        if not form.d.any():
            yield from by_simplex(form, start, budget, request.deadline)
            return
        if compiled or not is_small(self.kernel, self.X):
            with all_cores():
                yield from by_columns(form, start, budget, compiled=True)
        if np.prod(form.space.matrix.shape) <= _FEW_ENTRIES or is_small(self.kernel, self.X):
            yield from by_columns(form, start, budget, compiled=False)

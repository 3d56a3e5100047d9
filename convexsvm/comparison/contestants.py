"""The solvers on trial. Each is made ready, which is its compile time, and then run."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import cvxpy as cp
import numpy as np

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.comparison.environment import version_of
from convexsvm.comparison.fingerprints import of_code
from convexsvm.errors import InputError, NotCertifiedError, NotSeparableError
from convexsvm.interop.closed_forms import ROUTES, analytic_solution, stacked_system
from convexsvm.interop.peers import liblinear_peer, libsvm_peer
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.numerics.limits import INTERIOR_POINT_FEATURES
from convexsvm.solvers.auto import AUTO, structured_solvers
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.cvxpy_solvers import outcome_of, own_options, require_fits
from convexsvm.solvers.request import Request
from convexsvm.verification.answer import answer_parts

OPTIMAL = "optimal"
_SOLVED = ("solved", "converged", "success")


class Settings(NamedTuple):
    """A `tolerance` of None is the solver's default."""

    form: str
    tolerance: float | None
    preconditioned: bool
    time_limit: float


class Claim(NamedTuple):
    """What a solver said, and its `answer` as the arguments for `verify`, if it gave one."""

    status: str
    answer: dict[str, Any] | None = None
    iterations: int | None = None


class Attempt(NamedTuple):
    """Only `solve` is timed. `read` takes what it returns."""

    solve: Callable[[], Any]
    read: Callable[[Any], Claim]


class UnfitError(InputError):
    """The solver does not solve this problem."""


@dataclass(frozen=True)
class Contestant(ABC):
    """`name` is what the table calls it, and `method` what it is."""

    name: str
    method: Any
    takes_statements: ClassVar[bool] = False

    @property
    def takes_tolerance(self) -> bool:
        return True

    @property
    def identity(self) -> str:
        """If this changes, its rows are run again."""
        return str(self.method)

    @property
    def version(self) -> str:
        return version_of("convexsvm")

    @abstractmethod
    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        """An `InputError` from here is the reason why the solver does not fit."""


class CvxpySolver(Contestant):
    takes_statements = True

    @property
    def version(self) -> str:
        return version_of(self.method)

    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        solver = self.method
        if solver not in cp.installed_solvers():
            raise InputError(
                f'{solver} is not installed. pip install "convexsvm[solvers]" adds five.'
            )
        if settings.tolerance is not None and not own_options(solver, settings.tolerance):
            raise InputError(f"The tolerance options of {solver} are not known. Use its default.")
        options = own_options(solver, settings.tolerance, settings.time_limit)
        program, answer = problem._staged(settings.form, settings.preconditioned)
        require_fits(program)
        try:
            data, chain, inverse = program.cvxpy.get_problem_data(solver, solver_opts=options)
        except cp.SolverError:
            raise InputError(f"{solver} does not take this kind of program.") from None

        def read(result: Any) -> Claim:
            program.cvxpy.unpack_results(result, chain, inverse)
            status, has_values, _ = outcome_of(program)
            if solver == "GUROBI" and status == cp.INFEASIBLE_INACCURATE:
                status = cp.USER_LIMIT  # which CVXPY renames where there is no point yet
            if status == OPTIMAL and any(
                c.dual_value is None for c in program.constraints.values()
            ):
                raise UnfitError(f"{solver} gives no multipliers.")
            found = answer() if has_values else None
            return Claim(status, found, program.cvxpy.solver_stats.num_iters)

        return Attempt(
            lambda: chain.solve_via_data(program.cvxpy, data, False, False, options), read
        )


class ScikitLearn(Contestant):
    @property
    def version(self) -> str:
        return version_of("scikit-learn")

    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        make = libsvm_peer if self.method == "libsvm" else liblinear_peer
        peer = make(problem, **({} if settings.tolerance is None else {"tol": settings.tolerance}))

        def read(_: None) -> Claim:
            status = OPTIMAL if peer.has_converged else "user_limit"
            return Claim(status, peer.answer(), int(np.max(peer.model.n_iter_)))

        return Attempt(peer.fit, read)


class Ours(Contestant):
    """SMO or IPM alone, with no second method behind it, or "auto": the whole of `solve`.

    Their time includes their own certificate, which the judge does not look at.
    """

    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        tol, is_whole = settings.tolerance or DEFAULT_TOL, self.method == AUTO
        if not is_whole:
            if not (isinstance(problem, KernelProblem) and problem._has_route(self.method)):
                raise InputError(f"{self.method} does not solve this formulation.")
            try:
                structured_solvers(self.method, problem.kernel, problem.X)
            except InputError:
                raise InputError(
                    f"IPM needs explicit features, and at most {INTERIOR_POINT_FEATURES:,}."
                ) from None

        def solve() -> Any:
            try:
                if is_whole or not problem.w_follows_from_alpha:
                    return problem.solve(self.method, tol=tol, time_limit=settings.time_limit)
                request = Request(self.method, tol, Deadline(settings.time_limit), progress=False)
                return problem._solution(problem._solve_structured(self.method, request, None)[0])
            except (NotCertifiedError, NotSeparableError) as error:
                return error

        def read(result: Any) -> Claim:
            if isinstance(result, NotSeparableError):
                return Claim("infeasible")
            found = result.solution if isinstance(result, NotCertifiedError) else result
            if found is None:
                return Claim("not certified")
            status = OPTIMAL if found.certificate.optimal else "not certified"
            return Claim(status, dict(found.unrounded), found.provenance.steps or None)

        return Attempt(solve, read)


class Formula(Contestant):
    @property
    def takes_tolerance(self) -> bool:
        return False

    @property
    def version(self) -> str:
        return version_of("convexsvm" if self.method == "analytic" else "numpy")

    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        if self.method == "analytic":

            def solve() -> Any:
                try:
                    return analytic_solution(problem)
                except InputError as error:
                    raise UnfitError(str(error)) from None

            return Attempt(solve, lambda found: Claim(OPTIMAL, answer_parts(found, problem)))
        (matrix, target), width = stacked_system(problem), problem.features.shape[1]
        if self.method != "SVD" and len(matrix) < matrix.shape[1]:
            raise InputError("There are more coefficients than rows. Only the SVD applies.")
        return Attempt(
            lambda: ROUTES[self.method](matrix, target),
            lambda x: Claim(OPTIMAL, {"w": x[:width], "b": x[width:].sum()}),
        )


class Function(Contestant):
    """The user's own. It gets the keywords `tol` and `time_limit` if it has them."""

    @property
    def takes_tolerance(self) -> bool:
        return "tol" in self._parameters

    @property
    def identity(self) -> str:
        return of_code(self.method)

    @property
    def version(self) -> str:
        return ""

    @property
    def _parameters(self) -> list[str]:
        with suppress(TypeError, ValueError):
            return list(inspect.signature(self.method).parameters)
        return []

    def prepare(self, problem: Any, settings: Settings) -> Attempt:
        given = {"tol": settings.tolerance, "time_limit": settings.time_limit}
        options = {
            k: each for k, each in given.items() if k in self._parameters and each is not None
        }

        def read(found: Any) -> Claim:
            said = found if isinstance(found, Mapping) else {}
            parts = answer_parts(found, problem).items()
            answer = {name: np.asarray(part) for name, part in parts if part is not None}
            status = str(said.get("status") or (OPTIMAL if answer else "no answer")).lower()
            status, steps = OPTIMAL if status in _SOLVED else status, said.get("iterations")
            is_count = isinstance(steps, Real) and 0 <= float(steps) < 2**53
            return Claim(status, answer or None, int(float(steps)) if is_count else None)  # type: ignore[arg-type]

        return Attempt(lambda: self.method(problem, **options), read)

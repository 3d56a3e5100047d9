"""One interface to every kind of solver that can be compared.

An adapter first prepares a solver for a problem, which counts as compile time. Only the call that
it has prepared counts as solve time.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import cvxpy as cp
import numpy as np

from convexsvm.analytic import AnalyticSolution
from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.comparison.environment import version_of
from convexsvm.comparison.stopwatch import Stopwatch
from convexsvm.comparison.subject import Answer, AnyProblem, Subject
from convexsvm.errors import (
    InfeasibleError,
    InputError,
    NotCertifiedError,
    NotSeparableError,
    UnboundedError,
)
from convexsvm.interop.closed_forms import ROUTES, analytic_solution, stacked_system
from convexsvm.interop.peers import liblinear_peer, libsvm_peer
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.machine.silence import silenced
from convexsvm.numerics.validation import as_tolerance
from convexsvm.solvers.external.cvxpy_solvers import (
    installed_solvers,
    iteration_limit,
    merged,
    outcome_of,
    own_options,
    require_fits,
)
from convexsvm.solvers.external.option_check import require_options
from convexsvm.solvers.options import AUTO, Options
from convexsvm.solvers.progress import Listener, Sampler

_Result = TypeVar("_Result")

OPTIMAL, TIME_LIMIT = "optimal", "time limit"

# The parameters of scikit-learn's that leave the problem as it is.
_PEER_OPTIONS = {
    "libsvm": ("tol", "max_iter", "shrinking", "cache_size"),
    "liblinear": ("tol", "max_iter", "dual", "random_state"),
}


class Settings(NamedTuple):
    """How a solver is run. A `tolerance` of None is its default.

    The keys in users' CSV files are hashes of how this prints, so its names must stay.
    """

    form: str
    tolerance: float | None
    preconditioned: bool
    time_limit: float


class Claim(NamedTuple):
    """What a solver said, and its `answer`, if it gave one."""

    status: str
    answer: Answer | None = None
    iterations: int | None = None


class PreparedCall(NamedTuple, Generic[_Result]):
    """`solve` is timed. `read` is not, and takes what `solve` has returned."""

    solve: Callable[[Stopwatch], _Result]
    read: Callable[[_Result], Claim]


class NotApplicableError(InputError):
    """Only once it has been called does it turn out that a solver does not apply."""


@dataclass(frozen=True)
class Adapter(ABC):
    """`name` is what the tables call the solver, and `options` are the user's settings for it."""

    name: str
    options: Mapping[str, object] = field(default_factory=dict, kw_only=True)
    takes_statements: ClassVar[bool] = False

    @property
    def takes_tolerance(self) -> bool:
        return "tol" not in self.options

    @property
    def reports_iterates(self) -> bool:
        """Whether it is known, before a run, to count its iterates on the stopwatch."""
        return False

    def with_iteration_limit(self, limit: int) -> Self | None:
        """The same solver, made to stop after so many iterations. None if it cannot be."""
        return None

    def load(self) -> None:  # noqa: B027
        """Import what it needs. That is start-up, and not the solver's time."""

    def check_options(self) -> None:
        """Raise an `InputError` if the solver would refuse its `options`, or ignore one."""
        self._require_among(())

    def _require_among(self, known: Sequence[str]) -> None:
        if unknown := [name for name in self.options if name not in known]:
            choice = f"Its options are {', '.join(known)}." if known else "It takes none."
            raise InputError(f"{self.name} has no option {unknown[0]!r}. {choice}")

    @property
    @abstractmethod
    def identity(self) -> str:
        """What the solver is, whatever its `name`. If this changes, its rows are run again."""

    @property
    @abstractmethod
    def version(self) -> str:
        """The package that has the solver, and its version."""

    @abstractmethod
    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[Any]:
        """An `InputError` from here is the reason why the solver does not apply."""


@dataclass(frozen=True)
class _NamedAdapter(Adapter):
    """For a solver that is chosen by its own name, which is `solver`."""

    solver: str

    @property
    def identity(self) -> str:
        return self.solver


class CvxpyAdapter(_NamedAdapter):
    """One of CVXPY's solvers. CVXPY's reduction of the program counts as compile time."""

    takes_statements = True

    @property
    def version(self) -> str:
        return version_of(self.solver)

    def with_iteration_limit(self, limit: int) -> Self | None:
        option = iteration_limit(self.solver, limit)
        return replace(self, options={**self.options, **option}) if option else None

    def check_options(self) -> None:
        if self.solver in installed_solvers():  # or its rows say that it is missing
            require_options(self.solver, self.options)

    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[object]:
        solver = self.solver
        if solver not in installed_solvers():
            raise InputError(
                f'{solver} is not installed. pip install "convexsvm[solvers]" adds five.'
            )
        if settings.tolerance is not None and not own_options(solver, settings.tolerance):
            raise InputError(f"The tolerance options of {solver} are not known. Use its default.")
        options = merged(own_options(solver, settings.tolerance, settings.time_limit), self.options)
        program, read_answer = subject.staged(settings.form, is_scaled=settings.preconditioned)
        require_fits(program)
        try:
            data, chain, inverse = program.cvxpy.get_problem_data(solver, solver_opts=options)
        except cp.SolverError:
            raise InputError(
                "This solver does not take this kind of program. It lacks a cone that is needed."
            ) from None

        def solve(_: Stopwatch) -> object:
            return chain.solve_via_data(program.cvxpy, data, solver_opts=options)

        def read(result: object) -> Claim:
            program.cvxpy.unpack_results(result, chain, inverse)
            status, has_values, _ = outcome_of(program)
            if solver == "GUROBI" and status == cp.INFEASIBLE_INACCURATE:
                status = cp.USER_LIMIT  # which CVXPY renames where there is no point yet
            constraints = program.constraints.values()
            if status == OPTIMAL and any(each.dual_value is None for each in constraints):
                raise NotApplicableError(f"{solver} gives no multipliers.")
            answer = read_answer() if has_values else None
            return Claim(status, answer, program.cvxpy.solver_stats.num_iters)

        return PreparedCall(solve, read)


class ScikitLearnAdapter(_NamedAdapter):
    """LIBSVM or LIBLINEAR, through scikit-learn."""

    @property
    def version(self) -> str:
        return version_of("scikit-learn")

    def load(self) -> None:
        import_module("sklearn.svm")

    def with_iteration_limit(self, limit: int) -> Self:
        return replace(self, options={**self.options, "max_iter": limit})

    def check_options(self) -> None:
        self._require_among(_PEER_OPTIONS[self.solver])
        from sklearn import svm  # slow to import

        model = svm.SVC() if self.solver == "libsvm" else svm.LinearSVC(loss="squared_hinge")
        try:  # scikit-learn looks at the values only when it fits
            with silenced():
                model.set_params(**self.options).fit([[0], [1]], [0, 1])
        except ValueError as error:
            raise InputError(f"{self.name} refused its options: {error}") from None

    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[None]:
        make_peer = libsvm_peer if self.solver == "libsvm" else liblinear_peer
        options = {} if settings.tolerance is None else {"tol": settings.tolerance}
        peer = make_peer(subject.standard_problem())
        peer.model.set_params(**{**options, **self.options})

        def read(_: None) -> Claim:
            status = OPTIMAL if peer.has_converged else "user_limit"
            return Claim(
                status, subject.read_result(peer.answer()), int(np.max(peer.model.n_iter_))
            )

        return PreparedCall(lambda _: peer.fit(), read)


class BuiltInAdapter(_NamedAdapter):
    """One of ours alone, with no second method behind it, or "auto": the whole of `solve`.

    Their time includes their own certificate, though their answer is judged like any other.
    """

    @property
    def version(self) -> str:
        return version_of("convexsvm")

    @property
    def reports_iterates(self) -> bool:
        return True

    def check_options(self) -> None:
        self._require_among(("tol",))
        as_tolerance(self.options["tol"])

    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[Solution | Claim]:
        run, sampler = subject.own_solver(self.solver), Sampler()

        def solve(watch: Stopwatch) -> Solution | Claim:
            nonlocal sampler
            sampler = watch.sampler
            try:
                return run(self._solve_options(settings, watch))
            except (NotSeparableError, InfeasibleError):
                return Claim("infeasible")
            except UnboundedError:
                return Claim("unbounded")
            except NotCertifiedError as error:
                return Claim("not certified") if error.solution is None else error.solution

        def read(result: Solution | Claim) -> Claim:
            if isinstance(result, Claim):
                return result
            status = OPTIMAL if result.certificate.optimal else "not certified"
            iterations = sampler.iterations or result.provenance.steps or None
            return Claim(status, subject.read_solution(result), iterations)

        return PreparedCall(solve, read)

    def _solve_options(self, settings: Settings, watch: Stopwatch) -> Options:
        return Options(
            self.solver,
            as_tolerance(self.options.get("tol", settings.tolerance or DEFAULT_TOL)),
            watch.deadline,
            progress=False,
            falls_back=self.solver == AUTO,
            listener=Listener(watch.sampler),
        )


class ClosedFormAdapter(_NamedAdapter):
    """An analytic solution, or least squares by the normal equations, QR or the SVD."""

    @property
    def takes_tolerance(self) -> bool:
        return False

    @property
    def version(self) -> str:
        return version_of("convexsvm" if self.solver == "analytic" else "numpy")

    def prepare(self, subject: Subject, settings: Settings) -> PreparedCall[Any]:
        problem = subject.standard_problem()
        return self._analytic(subject) if self.solver == "analytic" else self._factored(problem)

    def _analytic(self, subject: Subject) -> PreparedCall[AnalyticSolution]:
        def solve(_: Stopwatch) -> AnalyticSolution:
            try:
                return analytic_solution(subject.problem)
            except InputError as error:
                raise NotApplicableError(str(error)) from None

        return PreparedCall(solve, lambda solution: Claim(OPTIMAL, subject.read_result(solution)))

    def _factored(self, problem: AnyProblem) -> PreparedCall[Floats]:
        matrix, target = stacked_system(problem)
        if self.solver != "SVD" and len(matrix) < matrix.shape[1]:
            raise InputError("There are more coefficients than rows. Only the SVD applies.")

        def read(coefficients: Floats) -> Claim:
            if problem.intercept:
                return Claim(OPTIMAL, {"w": coefficients[:-1], "b": coefficients[-1]})
            return Claim(OPTIMAL, {"w": coefficients, "b": 0.0})

        return PreparedCall(lambda _: ROUTES[self.solver](matrix, target), read)

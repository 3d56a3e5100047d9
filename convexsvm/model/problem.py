"""What all formulations share: they are immutable, state programs, and solve or raise."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import cvxpy as cp

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.display import as_html
from convexsvm.duality.notation import Notation
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.kernels.scale import scaling_advice
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.model.decimals import in_decimals
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.solve import EditedModel, solve_edited
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import EditedSolution, Sample, Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.subclasses.overrides import changes_the_statement, is_ours, recording
from convexsvm.model.subclasses.primal import require_predictor
from convexsvm.model.subclasses.solving import form_holds, no_form_error, solve_subclass
from convexsvm.model.subclasses.verifying import verify_subclass
from convexsvm.model.text import as_line, as_table
from convexsvm.numerics.arrays import Floats, Matrix, Numbers, dense
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import (
    Columns,
    as_flag,
    as_given,
    as_matrix,
    as_tolerance,
    column_names,
)
from convexsvm.solvers.auto import AUTO, WITHOUT_CVXPY, solver_name
from convexsvm.solvers.budget import Deadline, deadline_for
from convexsvm.solvers.request import Request
from convexsvm.stored import stored
from convexsvm.verification.candidate import read_intercept
from convexsvm.verification.dual_check import DualCheck, check_dual
from convexsvm.verification.report import VERIFY_TOL, Verification

SolutionT = TypeVar("SolutionT", bound=Solution)
ExactT = TypeVar("ExactT", bound=ExactSolution)


@stored
class Problem(ABC, Generic[SolutionT, ExactT]):
    """Data and parameters, which never change. `X` has `n_samples` rows of `n_features`."""

    # The parameter that scales the form's box and nothing else. α is piecewise linear in it.
    linear_in: ClassVar[str | None] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_ours(cls.__init__):
            cls.__init__ = recording(cls.__init__)  # type: ignore[method-assign]

    def __init__(self, X: Any, intercept: bool) -> None:
        self.X: Matrix = as_matrix(X)
        self._given_X = as_given(X, self.X)
        self.columns = Columns(self.X.shape[1], column_names(X))
        self.intercept = as_flag(intercept, "intercept")

    @property
    def n_samples(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_features(self) -> int:
        return self.columns.width

    @property
    @abstractmethod
    def features(self) -> Matrix:
        """The rows φ(xᵢ), on which the primal is stated."""

    @abstractmethod
    def primal(self) -> Program[SolutionT]:
        """The primal, as a CVXPY program with named parts."""

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        warm_start: Any = None,
        progress: bool | None = None,
    ) -> SolutionT:
        """An answer certified to the relative gap `tol`, or an error that says why there is none.

        `solver` is "auto", "SMO", "IPM" or one of CVXPY's. "fast" is "auto" without CVXPY for the
        small problems. `time_limit` is in seconds.
        `warm_start` is a solution on the same rows, or its α. `progress` shows a bar, by
        default on a long solve in a terminal or a notebook.
        """
        name = solver_name(solver, WITHOUT_CVXPY)
        if warm_start is not None and name not in (AUTO, *WITHOUT_CVXPY):
            raise InputError(f"{name} takes no warm_start. Leave out either that or the solver.")
        shown = None if progress is None else as_flag(progress, "progress")
        request = Request(
            name,
            as_tolerance(tol),
            deadline_for(time_limit),
            warm_start=warm_start,
            progress=shown,
            advice=self._scaling_advice,
        )
        return cast(SolutionT, self._dispatch(request, None))

    def solve_exact(self, *, time_limit: float | None = None) -> ExactT:
        """The optimum as fractions, with a duality gap of exactly 0.

        It needs a linear or polynomial kernel or basis. Floats are read as the decimals that they
        print as, so that 0.1 is 1/10. `time_limit` is in seconds.
        """
        deadline = deadline_for(time_limit)
        self._require_rational()
        self._require_form("solve_exact()")
        arguments = {name: value for name, value in self._arguments.items() if name != "y"}
        read = rebuild(type(self), self._arguments | in_decimals(arguments), self.columns)
        return read._solve_exactly(deadline)

    def verify(
        self,
        alpha: Any = None,
        b: Any = None,
        w: Any = None,
        *,
        tol: float = VERIFY_TOL,
        rigorous: bool = False,
    ) -> Verification:
        """Bounds on the optimum from any part of an answer, and a verdict on it as it was given.

        A missing w is Σ αᵢyᵢφ(xᵢ), a missing b the best for w, and a missing α the optimal one.
        With `rigorous`, the data are evaluated in ball arithmetic and the bounds are a proof.
        """
        if alpha is None and b is None and w is None:
            raise InputError("There is nothing to verify. Give alpha, or w and b, or all three.")
        has_length = (
            [hasattr(part, "__len__") for part in alpha] if isinstance(alpha, tuple) else []
        )
        if has_length == [True, False]:
            raise InputError("alpha is a pair. If that is α and b, unpack it: verify(*answer).")
        b = read_intercept(b, self.intercept)
        tol, rigorous = as_tolerance(tol), as_flag(rigorous, "rigorous")
        if self._is_users_own:
            return verify_subclass(self, alpha, b, w, tol, rigorous)
        return self._verify(alpha, b, w, tol, rigorous)

    def check_dual(self, dual: Any, *, tol: float = VERIFY_TOL) -> DualCheck:
        """Whether a `cvxpy.Problem` that you derived has this problem's optimum.

        The result is true if so, and prints why or why not. `dual` is left unchanged.
        """
        solution = self.solve()
        verify = None if isinstance(solution, EditedSolution) else self._alpha_verifier()
        return check_dual(
            dual, solution.objective, getattr(solution, "alpha", None), verify, as_tolerance(tol)
        )

    def path(self, **parameter: Any) -> Any:
        """The solutions over a range of one parameter, as in `path(C=(0.01, 100))`.

        For the soft margin in C that is exact, with its `breakpoints`. Otherwise it is a grid of
        25 `points`, or of those in a longer list. `at(value)` gives a certified solution
        anywhere in the range. It also takes `tol`, `time_limit` and `progress`.
        """
        return higher("studies.trace").trace(self, **parameter)

    def replace(self, **changes: Any) -> Self:
        """A new problem, with these of the constructor's arguments changed."""
        if unknown := sorted(changes.keys() - self._arguments.keys()):
            raise InputError(
                f"{type(self).__name__} has no argument {unknown[0]!r}. "
                f"It has {', '.join(self._arguments)}."
            )
        columns = None if "X" in changes else self.columns
        return rebuild(type(self), self._arguments | changes, columns)

    def __repr__(self) -> str:
        return as_line(self)

    def _repr_html_(self) -> str:
        return as_html([as_table(self)])

    def __setattr__(self, name: str, value: Any) -> None:
        is_new = "_is_being_built" in vars(self) and name not in vars(self)
        if "_arguments" in vars(self) and not is_new:
            raise AttributeError(f"Problems are immutable. Use problem.replace({name}=...).")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError("Problems are immutable.")

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": self._arguments, "columns": self.columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(rebuild(type(self), **state)))

    # For the statements.

    def bias(self) -> cp.Variable | float:
        """The variable b, or 0 without an intercept."""
        return cp.Variable(name="b") if self.intercept else 0.0

    def program(
        self,
        notation: Notation,
        objective: cp.Minimize | cp.Maximize,
        statement: str = PRIMAL,
        /,
        **constraints: cp.Constraint | None,
    ) -> Program[SolutionT]:
        """A statement of this problem. A constraint given as None is left out."""
        present = {name: each for name, each in constraints.items() if each is not None}
        for name, each in present.items():
            if not isinstance(each, cp.Constraint):
                raise InputError(f"{name} is a {type(each).__name__}, not one CVXPY constraint.")
        fields = {"b": " + b" if self.intercept else "", **self._fields(statement)}
        notation = notation.filled(fields, present, self._definitions(statement))
        return Program(self, statement, objective, present, notation)

    def state(self, statement: str) -> Program[SolutionT]:
        """The program whose `statement` this is."""
        return self.primal()

    # For the formulations.

    @property
    def _is_users_own(self) -> bool:
        """Whether a class from outside the package has a hand in the statement."""
        return changes_the_statement(type(self))

    @property
    def _acts_as_built_in(self) -> bool:
        """Whether its arguments mean what ours do, so that it may be rescaled or share work."""
        return is_ours(type(self).__init__) and not self._is_users_own

    @cached_property
    def _form_holds(self) -> bool:
        """Whether what the certificate reads has the answer of `primal`."""
        return not self._is_users_own or form_holds(self)

    def _scaling_advice(self) -> str:
        return scaling_advice(self.X, vars(self).get("kernel"))

    def _require_form(self, what: str) -> None:
        if not self._form_holds:
            raise no_form_error(self, what)

    def _freeze(self, **arguments: Any) -> None:
        """Every constructor ends here. `replace` and pickling call it again with those of these
        arguments that it takes.
        """
        arguments = dict(X=self._given_X, **arguments, intercept=self.intercept)
        taken = _parameter_names(type(self)) or arguments
        self._arguments = {name: value for name, value in arguments.items() if name in taken}

    def _sample(self, values: Floats, edge: float | None = None) -> Sample:
        """`values` is f on the rows."""
        has_points = self.n_features <= 2 and not isinstance(vars(self).get("kernel"), Precomputed)
        targets = vars(self).get("y", vars(self).get("t"))
        return Sample(dense(self.X) if has_points else None, targets, values, edge)

    def _converted(self, kind: "type[_ProblemT]", **arguments: Any) -> "_ProblemT":
        """Another problem on the same columns."""
        return rebuild(kind, arguments, self.columns)

    @abstractmethod
    def _solve(self, request: Request, program: Program[SolutionT] | None) -> SolutionT:
        """Solve through this program, or through the one that suits best."""

    def _solve_in_series(
        self, shared: dict[Any, Any], previous: Any, tol: float, time_limit: float | None
    ) -> SolutionT:
        """As one of many on the same points and kernel, whose common work is `shared`."""
        return self.solve(tol=tol, time_limit=time_limit)

    @abstractmethod
    def _require_rational(self) -> None:
        """Raise unless the problem can be solved exactly."""

    @abstractmethod
    def _solve_exactly(self, deadline: Deadline) -> ExactT:
        """Every number in this problem's arguments is a fraction."""

    @abstractmethod
    def _verify(
        self, alpha: Any, b: Numbers | None, w: Any, tol: float, rigorous: bool
    ) -> Verification: ...

    def _alpha_verifier(self) -> Callable[..., Verification] | None:
        """`verify`, if the problem has an α."""
        return None

    @abstractmethod
    def _settings(self) -> list[str]:
        """The parameters, for the title of a report."""

    @abstractmethod
    def _fields(self, statement: str) -> dict[str, str]:
        """The text for the {fields} of a notation."""

    @abstractmethod
    def _definitions(self, statement: str) -> list[str]:
        """The lines that follow "where" in a printed program."""

    def _solve_program(
        self,
        program: Program[SolutionT],
        solver: str,
        tol: float,
        time_limit: float | None,
        raw: bool,
        options: Mapping[str, Any],
    ) -> Any:
        tol, deadline = as_tolerance(tol), deadline_for(time_limit)
        request = Request(
            solver_name(solver),
            tol,
            deadline,
            as_flag(raw, "raw"),
            options,
            advice=self._scaling_advice,
        )
        return self._dispatch(request, program)

    def _dispatch(self, request: Request, program: Program[SolutionT] | None) -> Solution:
        """To the route for an edit, for a user's class or for a built-in formulation."""
        if program is not None and (program.edits or (request.raw and not self._form_holds)):
            self._require_meaning(program)
            if self._is_users_own and not (program.is_primal or request.raw):
                solve_subclass(self, request, self.state(program.statement))  # is it the dual?
            explain = partial(self._raise_if_impossible, request.deadline)
            return solve_edited(request, program, explain)
        if self._is_users_own and not request.raw:
            return solve_subclass(self, request, program)
        return self._solve(request, program)

    def _form_features(self, deadline: Deadline) -> None:
        """Compute `features` by this deadline, if that is slow."""

    @property
    def _target_size(self) -> float:
        """What decision values are measured by, or 0 if by their own size."""
        return 0.0

    def _intercept_in(self, primal: Program[SolutionT]) -> cp.Expression:
        """The b of f = w·φ(x) + b."""
        if self.intercept or "b" in primal.variables:
            return primal.variables["b"]
        return cp.Constant(0.0)

    def _require_meaning(self, program: Program[SolutionT]) -> None:
        """Raise unless a user's own statement or edits give a predictor, and always the same."""
        if self._is_users_own and program.is_primal:
            require_predictor(self, program)

    @abstractmethod
    def _edited_model(self, program: Program[SolutionT], rows: RowsInW) -> EditedModel:
        """The predictor that is in a solved program's own variables."""

    def _raise_if_impossible(self, deadline: Deadline) -> None:
        """Raise if the problem has no optimum even without edits."""


@cache
def _parameter_names(kind: type) -> frozenset[str]:
    """Those of a constructor, or none if it takes any."""
    parameters = inspect.signature(kind).parameters
    is_open = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return frozenset(() if is_open else parameters)


_ProblemT = TypeVar("_ProblemT", bound=Problem[Any, Any])


def rebuild(kind: type[_ProblemT], arguments: dict[str, Any], columns: Columns | None) -> _ProblemT:
    problem = kind(**arguments)
    if columns is not None:  # the stored X has lost a data frame's headings
        vars(problem)["columns"] = columns
    return problem

"""A problem is a frozen value: data and parameters. It states itself, and hands all work on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.display import Table, as_html
from convexsvm.duality.notation import Notation, Symbols
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.training_set import SharedFeatures
from convexsvm.model import solving
from convexsvm.model.arguments import constructor_parameters, rebuild, recording
from convexsvm.model.lowering.base import Lowering
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.subclasses.overrides import is_ours, is_users_own
from convexsvm.model.subclasses.solving import form_holds
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import (
    Columns,
    as_flag,
    as_given,
    as_matrix,
    as_tolerance,
    column_names,
)
from convexsvm.phrases import counted
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.options import Options
from convexsvm.solvers.registry import read_options
from convexsvm.solvers.steps import Plan
from convexsvm.stored import stored
from convexsvm.verification.candidate import read_intercept
from convexsvm.verification.dual_check import DualCheck
from convexsvm.verification.report import VERIFY_TOL, Verification

SolutionT = TypeVar("SolutionT", bound=Solution)
ExactT = TypeVar("ExactT", bound=ExactSolution)

_NAMES_SHOWN = 10


@stored
class Problem(ABC, Generic[SolutionT, ExactT]):
    """Data and parameters, which never change. `X` has `n_samples` rows of `n_features`."""

    # The parameter that scales the form's box and nothing else. α is piecewise linear in it.
    linear_in: ClassVar[str | None] = None

    weights: Floats
    arguments: dict[str, Any]  # of the constructor, for `replace` and for pickling
    _is_frozen = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_ours(cls.__init__):
            cls.__init__ = recording(cls.__init__)  # type: ignore[method-assign]

    def __init__(self, X: MatrixLike, intercept: bool) -> None:
        self.X: Matrix = as_matrix(X)
        self._given_X = as_given(X, self.X)
        self.columns = Columns(self.X.shape[1], column_names(X))
        self.intercept = as_flag(intercept, "intercept")

    def _freeze(self, **arguments: object) -> None:
        """Every constructor ends here, with the checked values of its arguments."""
        arguments = dict(X=self._given_X, **arguments, intercept=self.intercept)
        taken = constructor_parameters(type(self)) or arguments
        self.arguments = {name: value for name, value in arguments.items() if name in taken}
        self._is_frozen = True

    @property
    def n_samples(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_features(self) -> int:
        return self.columns.width

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    # What a formulation states.

    @property
    @abstractmethod
    def features(self) -> Matrix:
        """The rows φ(xᵢ), on which the primal is stated."""

    @abstractmethod
    def primal(self) -> Program[SolutionT]:
        """The primal, as a CVXPY program with named parts."""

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
        fields, definitions = self._symbols(statement)
        fields = {"b": " + b" if self.intercept else "", **fields}
        notation = notation.filled(fields, present, definitions)
        return Program(self, statement, objective, present, notation)

    def state(self, statement: str) -> Program[SolutionT]:
        """The program whose `statement` this is."""
        return self.primal()

    # What users call.

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        warm_start: Solution | ArrayLike | None = None,
        progress: bool | None = None,
    ) -> SolutionT:
        """An answer certified to the relative gap `tol`, or an error that says why there is none.

        `solver` is "auto", "SMO", "IPM" or one of CVXPY's. "fast" is "auto" without CVXPY for the
        small problems. `time_limit` is in seconds.
        `warm_start` is a solution on the same rows, or its α. `progress` shows a bar, by
        default on a long solve in a terminal or a notebook.
        """
        options = _with_start(read_options(solver, tol, time_limit), warm_start)
        shown = None if progress is None else as_flag(progress, "progress")
        return cast(SolutionT, solving.solve(self, replace(options, progress=shown)))

    def plan(self, solver: str = "auto", *, warm_start: Solution | ArrayLike | None = None) -> Plan:
        """The solvers that `solve` would try with these arguments, in order. Nothing is solved."""
        options = _with_start(read_options(solver, DEFAULT_TOL, None), warm_start)
        return solving.plan_of(self, options)

    def solve_exact(self, *, time_limit: float | None = None) -> ExactT:
        """The optimum as fractions, with a duality gap of exactly 0.

        It needs a linear or polynomial kernel or basis. Floats are read as the decimals that they
        print as, so that 0.1 is 1/10. `time_limit` is in seconds.
        """
        return cast(ExactT, solving.solve_exact(self, deadline_for(time_limit)))

    def verify(
        self,
        alpha: ArrayLike | Sequence[float | Fraction] | None = None,
        b: ArrayLike | None = None,
        w: ArrayLike | None = None,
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
        if isinstance(alpha, tuple) and [hasattr(each, "__len__") for each in alpha] == [
            True,
            False,
        ]:
            raise InputError("alpha is a pair. If that is α and b, unpack it: verify(*answer).")
        intercept = read_intercept(b, self.intercept)
        tol, rigorous = as_tolerance(tol), as_flag(rigorous, "rigorous")
        return solving.verify(self, alpha, intercept, w, tol, rigorous)

    def check_dual(self, dual: cp.Problem | Program[Any], *, tol: float = VERIFY_TOL) -> DualCheck:
        """Whether a `cvxpy.Problem` that you derived has this problem's optimum.

        The result is true if so, and prints why or why not. `dual` is left unchanged.
        """
        return solving.check_dual(self, dual, as_tolerance(tol))

    def path(self, **parameter: Any) -> Any:
        """The solutions over a range of one parameter, as in `path(C=(0.01, 100))`.

        For the soft margin in C that is exact, with its `breakpoints`. Otherwise it is a grid of
        25 `points`, or of those in a longer list. `at(value)` gives a certified solution
        anywhere in the range. It also takes `tol`, `time_limit` and `progress`.
        """
        return higher("studies.trace").trace(self, **parameter)

    def replace(self, **changes: object) -> Self:
        """A new problem, with these of the constructor's arguments changed."""
        if unknown := sorted(changes.keys() - self.arguments.keys()):
            raise InputError(
                f"{type(self).__name__} has no argument {unknown[0]!r}. "
                f"It has {', '.join(self.arguments)}."
            )
        columns = None if "X" in changes else self.columns
        return rebuild(type(self), {**self.arguments, **changes}, columns)

    # For the rest of the library.

    @abstractmethod
    def lowering(self, shared: SharedFeatures | None = None) -> Lowering:
        # This problem's model, and the way from a solver's result back to a solution.
        ...

    @cached_property
    def form_holds(self) -> bool:
        # Whether the model has the answer of `primal`. For a user's class, only solving tells.
        return not is_users_own(self) or form_holds(self)

    # Text.

    @abstractmethod
    def _settings(self) -> list[str]:
        """The parameters, for the title of a report."""

    @abstractmethod
    def _symbols(self, statement: str) -> Symbols:
        """What fills in a `Notation` of this statement."""

    def _class_rows(self) -> list[tuple[str, str]]:
        """The lines of a notebook's table that say which label is which."""
        return []

    def _all_settings(self) -> list[str]:
        return self._settings() if self.intercept else [*self._settings(), "no intercept"]

    def __repr__(self) -> str:
        sizes = [counted(self.n_samples, "point"), counted(self.n_features, "feature")]
        return f"{type(self).__name__}: {', '.join(sizes + self._all_settings())}"

    def _repr_html_(self) -> str:
        features = f"{self.n_features:,}"
        if names := self.columns.names:
            features += ": " + ", ".join(names[:_NAMES_SHOWN])
            if len(names) > _NAMES_SHOWN:
                features += ", ..."
        rows = [("points", f"{self.n_samples:,}"), ("features", features), *self._class_rows()]
        if settings := ", ".join(self._all_settings()):
            rows.append(("settings", settings))
        return as_html([Table(type(self).__name__, rows)])

    # A frozen value.

    def __setattr__(self, name: str, value: object) -> None:
        # A user's constructor may go on to add attributes of its own, after ours has ended.
        may_add = self.is_being_built and name not in vars(self)
        if self._is_frozen and not may_add:
            raise AttributeError(f"Problems are immutable. Use problem.replace({name}=...).")
        super().__setattr__(name, value)

    is_being_built = False

    def __delattr__(self, name: str) -> None:
        raise AttributeError("Problems are immutable.")

    def __getstate__(self) -> dict[str, object]:
        return {"arguments": self.arguments, "columns": self.columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(rebuild(type(self), **state)))


AnyProblem = Problem[Any, Any]


def _with_start(options: Options, warm_start: object) -> Options:
    if warm_start is not None and options.names_cvxpy_solver:
        raise InputError(
            f"{options.solver} takes no warm_start. Leave out either that or the solver."
        )
    return replace(options, warm_start=warm_start)

"""A problem is a frozen value: data and parameters. It states itself, and hands all work on."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

import cvxpy as cp
from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.display import Table, as_html
from convexsvm.duality.notation import Notation, Symbols
from convexsvm.duality.statement import PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.predictor import Predictor
from convexsvm.features.training_set import SharedFeatures, TrainingSet
from convexsvm.model import checking_duals, solving
from convexsvm.model.arguments import (
    checking_names,
    constructor_parameters,
    rebuild,
    recording,
    require_known,
)
from convexsvm.model.derived.derivation import Derivation
from convexsvm.model.lowering.base import Lowering
from convexsvm.model.marking.optima import optima_of
from convexsvm.model.marking.table import mark_table
from convexsvm.model.marking.verifying import verify_rounded
from convexsvm.model.program import Program
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.model.subclasses.overrides import has_built_in_form, is_ours
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, stacked
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import (
    as_flag,
    as_given,
    as_matrix,
    as_tolerance,
    column_names,
    row_names,
)
from convexsvm.phrases import counted
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.registry import read_options
from convexsvm.solvers.steps import Plan
from convexsvm.stored import reduced_to
from convexsvm.verification.candidate import in_numbers
from convexsvm.verification.dual_report import DualCheck
from convexsvm.verification.optima.rounding import as_decimals
from convexsvm.verification.report import VERIFY_TOL, Verification

if TYPE_CHECKING:
    import pandas as pd

SolutionT = TypeVar("SolutionT", bound=Solution)
ExactT = TypeVar("ExactT", bound=ExactSolution)

_NAMES_SHOWN = 10


class Problem(ABC, Generic[SolutionT, ExactT]):
    """The base of all formulations: data and parameters, which never change.

    A problem states itself in CVXPY, solves itself with a certificate, and verifies the answers of
    others. `replace` gives a changed copy.

    Attributes
    ----------
    X : ndarray or csr_array of shape (n, d)
        A read-only copy of the points.
    n_samples, n_features : int
        n and d.
    weights : ndarray of shape (n,)
        The weights sᵢ of the rows.
    intercept : bool
        Whether f has an intercept b.

    Examples
    --------
    >>> problem = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1], C=10)
    >>> problem
    SoftMargin: 4 points, 1 feature, Linear(), C = 10
    >>> isinstance(problem, cs.Problem)
    True
    """

    # The parameter that scales the form's box and nothing else. α is piecewise linear in it.
    linear_in: ClassVar[str | None] = None

    weights: Floats
    constructor_arguments: MappingProxyType[str, Any]  # for `replace` and for pickling
    is_being_built = False  # while a user's constructor runs
    _is_frozen = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not is_ours(cls.__init__):
            cls.__init__ = recording(cls.__init__)  # type: ignore[method-assign]
        elif "__init__" in vars(cls) and not inspect.getfullargspec(cls.__init__).varkw:
            cls.__init__ = checking_names(cls.__init__)  # type: ignore[method-assign]

    def __init__(self, X: MatrixLike, intercept: bool) -> None:
        self.X: Matrix = as_matrix(X)
        self._given_X = as_given(X, self.X)
        self.columns = Columns(self.X.shape[1], column_names(X))
        self.row_names = row_names(X)
        self.intercept = as_flag(intercept, "intercept")

    def _freeze(self, **arguments: object) -> None:
        """Every constructor ends here, with the checked values of its arguments."""
        arguments = dict(X=self._given_X, **arguments, intercept=self.intercept)
        taken = constructor_parameters(type(self)) or arguments
        kept = {name: value for name, value in arguments.items() if name in taken}
        self.constructor_arguments = MappingProxyType(kept)
        self._is_frozen = True

    @property
    def n_samples(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_features(self) -> int:
        return self.columns.width

    @property
    def has_row_weights(self) -> bool:
        return bool((self.weights != 1).any())

    # What a formulation states.

    @property
    @abstractmethod
    def features(self) -> Matrix:
        """The rows φ(xᵢ), on which the primal is stated."""

    @abstractmethod
    def primal(self) -> Program[SolutionT]:
        """The primal, as a CVXPY program with named variables and constraints.

        Returns
        -------
        Program

        Examples
        --------
        >>> print(cs.HardMargin([0, 2], [-1, 1]).primal())
        Hard-margin SVM, primal
          minimise    ½‖w‖²
          subject to  yᵢ(w·xᵢ + b) ≥ 1   (margin)
        """

    def bias(self) -> cp.Variable | float:
        """A new CVXPY variable b for a statement, or 0 if the problem has no intercept."""
        return cp.Variable(name="b") if self.intercept else 0.0

    def program(
        self,
        notation: Notation | str,
        objective: cp.Minimize | cp.Maximize,
        statement: str = PRIMAL,
        /,
        **constraints: cp.Constraint | None,
    ) -> Program[SolutionT]:
        """Make a statement of this problem. A formulation's `primal` and `dual` end with this.

        Parameters
        ----------
        notation : str or Notation
            A title, under which the program prints from its own expressions. A `Notation` has
            your own text for them.
        objective : cvxpy.Minimize or cvxpy.Maximize
            The objective, in named variables.
        statement : str, default="primal"
            For a dual, what `dual_statement` gave.
        **constraints : cvxpy.Constraint or None
            The constraints by name. One that is None is left out.

        Returns
        -------
        Program
        """
        if not isinstance(notation, Notation | str):
            raise InputError(
                f"A program begins with its title or a Notation, not a {type(notation).__name__}."
            )
        present = {name: each for name, each in constraints.items() if each is not None}
        for name, each in present.items():
            if not isinstance(each, cp.Constraint):
                raise InputError(f"{name} is a {type(each).__name__}, not one CVXPY constraint.")
        return Program(self, statement, objective, present, notation)

    def state(self, statement: str) -> Program[SolutionT]:
        """The primal or a dual, by its name.

        Parameters
        ----------
        statement : {"primal", "Gram dual", "factored dual"}
            The name of the statement.

        Returns
        -------
        Program
        """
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
        """Find the optimum and certify it, or raise an error that says why that was not possible.

        Parameters
        ----------
        solver : str, default="auto"
            "auto", "SMO" (sequential minimal optimisation), "IPM" (an interior-point method),
            "Newton", or one of CVXPY's solvers, such as "CLARABEL". "auto" gives small problems to
            CVXPY, and "fast" is the same as "auto" except that it does not. `plan` shows what will
            be tried.
        tol : float, default=1e-9
            How close to optimal the answer must be, as a relative gap between the primal and the
            dual objective.
        time_limit : float, optional
            The time limit, in seconds.
        warm_start : Solution or array-like of shape (n,), optional
            A solution on the same rows, or its α, to start from.
        progress : bool, optional
            Whether to show a progress bar. By default one appears for long work, in a terminal or a
            notebook.

        Returns
        -------
        Solution
            Of the subclass that suits the formulation.

        Raises
        ------
        NotSeparableError
            If the problem has no optimum, as with a hard margin between classes that overlap.
        NotCertifiedError
            If no answer could be certified to `tol` in time. The best answer found is in the
            error's `solution`.

        Examples
        --------
        >>> solution = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1], C=10).solve()
        >>> solution.w.round(6), round(solution.b, 6), solution.certificate.optimal
        (array([1.]), -2.0, True)
        """
        options = read_options(solver, tol, time_limit, warm_start=warm_start, progress=progress)
        return cast(SolutionT, solving.solve(self, options))

    def plan(self, solver: str = "auto", *, warm_start: Solution | ArrayLike | None = None) -> Plan:
        """The solvers that `solve` would try with these arguments, in order. Nothing is solved.

        Parameters
        ----------
        solver : str, default="auto"
            As in `solve`.
        warm_start : Solution or array-like of shape (n,), optional
            As in `solve`.

        Returns
        -------
        Plan
            Print it to see the steps.
        """
        return solving.plan_of(self, read_options(solver, warm_start=warm_start))

    def solve_exact(self, *, time_limit: float | None = None) -> ExactT:
        """Find the optimum as fractions, with a duality gap of exactly 0.

        It needs a linear or polynomial kernel or basis. Floats are read as the decimals that they
        print as, so that 0.1 is 1/10.

        Parameters
        ----------
        time_limit : float, optional
            The time limit, in seconds.

        Returns
        -------
        ExactSolution

        Examples
        --------
        >>> cs.HardMargin([0, 3], [-1, 1]).solve_exact().objective
        Fraction(2, 9)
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
        decimals: int | None = None,
    ) -> Verification:
        """Judge an answer from anywhere, as it was given, and bound the optimum from it.

        Any part of the answer is enough. A number may be a text such as "1/2", and a CVXPY
        expression stands for its value.

        Parameters
        ----------
        alpha : array-like of shape (n,), optional
            The multipliers. The default is the optimal ones. A support vector regression takes
            α⁺ − α⁻, or α⁺ followed by α⁻.
        b : float, optional
            The intercept. The default is the best one for w.
        w : array-like of shape (n_features,), optional
            The weights. The default is Σ αᵢyᵢφ(xᵢ).
        tol : float, default=1e-6
            The relative gap and residuals up to which an answer counts as optimal.
        rigorous : bool, default=False
            Whether to evaluate the data in ball arithmetic, which makes the bounds a proof.
        decimals : int, optional
            The answer passes if it is an optimal one rounded to so many decimal places, and only
            then. `tol` has no say in that verdict.

        Returns
        -------
        Verification

        Examples
        --------
        >>> problem = cs.HardMargin([0, 2], [-1, 1])
        >>> problem.verify(alpha=[0.5, 0.5]).optimal, problem.verify(w=[2], b=-2).optimal
        (True, False)
        >>> cs.HardMargin([0, 3], [-1, 1]).verify(w=[0.667], b=-1, decimals=3).optimal
        True
        """
        if alpha is None and b is None and w is None:
            raise InputError("There is nothing to verify. Give alpha, or w and b, or all three.")
        is_tuple = isinstance(alpha, tuple)
        alpha, b, w = map(in_numbers, (alpha, b, w), ("alpha", "b", "w"))
        if is_tuple and [hasattr(each, "__len__") for each in cast(Any, alpha)] == [True, False]:
            raise InputError("alpha is a pair. If that is α and b, unpack it: verify(*answer).")
        tol, rigorous = as_tolerance(tol), as_flag(rigorous, "rigorous")
        if (places := as_decimals(decimals)) is None:
            return solving.verify(self, alpha, b, w, tol, rigorous)
        parts = {"alpha": alpha, "w": w, "b": b}
        given = {name: each for name, each in parts.items() if each is not None}
        verify = partial(self.verify, tol=tol, rigorous=rigorous)
        return verify_rounded(verify, partial(optima_of, self), given, places)

    def mark(self, table: "pd.DataFrame", *, decimals: int | None = None) -> "pd.DataFrame":
        """Mark a table of answers, with a row for each student. The problem is solved once.

        Parameters
        ----------
        table : DataFrame
            It has any of the parts α, w and b, in the columns `alpha1`, `alpha2`, …, `w1`, `w2`, …
            and `b`. Other columns are passed over. A cell may hold a text such as "1/2". One that
            is blank or holds no number makes its part wrong.
        decimals : int, optional
            As in `verify`. Without it, an answer must be right to about six digits.

        Returns
        -------
        DataFrame
            On the same index. `correct` says whether the whole answer is right, and `alpha`, `w`
            and `b` whether each part that the table has is. `diagnosis` says what is wrong.

        Examples
        --------
        >>> import pandas as pd
        >>> answers = pd.DataFrame({"w1": [0.667, "2/3", 0.666], "b": [-1, 1, -1]})
        >>> cs.HardMargin([0, 3], [-1, 1]).mark(answers, decimals=3)[["correct", "w", "b"]]
           correct      w      b
        0     True   True   True
        1    False   True  False
        2    False  False   True
        """
        return mark_table(self.verify, partial(optima_of, self), table, decimals)

    def check_dual(
        self, dual: cp.Problem | Program[Any] | Callable[[Self], object], *, tol: float = VERIFY_TOL
    ) -> DualCheck:
        """Test whether a dual that you derived has this problem's optimum.

        Parameters
        ----------
        dual : cvxpy.Problem, Program or callable
            Your dual, which is left unchanged. Or a function that takes a problem and returns its
            dual. That is also tried on other data, chosen so that every constraint matters.
        tol : float, default=1e-6
            The relative difference up to which the optima count as equal.

        Returns
        -------
        DualCheck
            It is true if the dual is right, and prints why or why not.

        Examples
        --------
        >>> a = cp.Variable(2, nonneg=True)
        >>> dual = cp.Problem(cp.Maximize(cp.sum(a) - cp.square(2 * a[1]) / 2), [a[0] == a[1]])
        >>> bool(cs.HardMargin([0, 2], [-1, 1]).check_dual(dual))
        True
        """
        return checking_duals.check_dual(self.primal(), dual, as_tolerance(tol))

    def derive(self) -> Derivation:
        """Derive the dual from the primal, step by step. This is `primal().derive()`.

        Returns
        -------
        Derivation
        """
        return self.primal().derive()

    def path(self, **parameter: Any) -> Any:
        """Follow the solution over a range of one parameter.

        For the soft margin in C the path is exact. Otherwise it is solved on a grid.

        Parameters
        ----------
        **parameter
            One parameter of the problem, its kernel or its basis, with a range `(low, high)` or a
            list of three or more values. `points=` asks for a grid with that many values over a
            range. By default a grid has 25. `tol`, `time_limit` and `progress` are as in `solve`.

        Returns
        -------
        Path

        Examples
        --------
        >>> path = cs.SoftMargin([0, 1, 3, 5], [0, 0, 1, 1]).path(C=(0.01, 10))
        >>> path.breakpoints.round(4)
        array([0.0571, 0.2   , 0.5   ])
        """
        return higher("studies.trace").trace(self, **parameter)

    @classmethod
    def estimator(cls, **parameters: Any) -> Any:
        """This formulation as a scikit-learn classifier, regressor or outlier detector.

        Parameters
        ----------
        **parameters
            The formulation's own parameters, and options such as `kernel="rbf"` and `gamma`. See
            `estimators.FormulationClassifier`.

        Returns
        -------
        estimator
            It is not fitted yet.

        Examples
        --------
        >>> cs.NuSVM.estimator(nu=0.3, kernel="rbf")
        FormulationClassifier(NuSVM, kernel='rbf', nu=0.3)
        """
        return higher("estimators.choice").estimator_for(cls, parameters)

    def replace(self, **changes: object) -> Self:
        """A new problem, with some of the constructor's arguments changed.

        Parameters
        ----------
        **changes
            The new arguments, by name.

        Returns
        -------
        Problem

        Examples
        --------
        >>> cs.SoftMargin([0, 2], [-1, 1]).replace(C=5, kernel=cs.RBF(1))
        SoftMargin: 2 points, 1 feature, RBF(gamma=1.0), C = 5
        """
        require_known(type(self), changes, self.constructor_arguments)
        names = (None, None) if "X" in changes else (self.columns, self.row_names)
        return rebuild(type(self), {**self.constructor_arguments, **changes}, *names)

    # For the rest of the library.

    @abstractmethod
    def lowering(self, shared: SharedFeatures | None = None) -> Lowering:
        # This problem's model, and the way from a solver's result back to a solution.
        ...

    @property
    def form_holds(self) -> bool:
        # Whether the model of its `lowering` is that of its primal.
        return has_built_in_form(self)

    @property
    def has_explicit_features(self) -> bool:
        # Whether `features` are the kernel's own, and not a factor of K.
        return True

    def features_at(self, Z: MatrixLike) -> Matrix:
        # The rows φ(z) for further points.
        return self.feature_kernel.checked_features(self.columns.read(Z))

    def training_set(
        self,
        further_points: Sequence[Matrix] = (),
        *,
        centre: bool,
        copies: int = 1,
        shared: SharedFeatures | None = None,
    ) -> TrainingSet:
        # X, and below it any further points.
        X = reduce(stacked, further_points, self.X)
        given = X if self._given_X is self.X else reduce(stacked, further_points, self._given_X)
        return TrainingSet(self.feature_kernel, X, given, centre, copies, shared)

    @property
    def feature_kernel(self) -> Kernel:
        # The kernel of which φ is the feature map.
        return self.lowering().kernel

    def intercept_in(self, variables: Mapping[str, cp.Variable]) -> cp.Expression:
        # The b of f = w·φ(x) + b.
        if self.intercept or "b" in variables:
            return variables["b"]
        return cp.Constant(0.0)

    def finished(self, solution: StatedSolution) -> StatedSolution:
        # A formulation with a class of solution of its own makes it here, from the plain one.
        return solution

    def finished_function(self, f: Predictor, values: Floats) -> tuple[Predictor, Floats]:
        # The decision function of `finished`, and its values on the rows, from w·φ(x) + b.
        return f, values

    # Text.

    @abstractmethod
    def _settings(self) -> list[str]:
        """The parameters, for the title of a report."""

    @abstractmethod
    def notation_symbols(self, statement: str) -> Symbols:
        # What fills in a `Notation` of this statement, and what its symbols mean.
        ...

    @property
    @abstractmethod
    def features_symbol(self) -> str:
        # X if the features are the points themselves, and else Phi.
        ...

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
        if self._is_frozen and not (self.is_being_built and name not in vars(self)):
            raise AttributeError(
                f"Problems are immutable: they cannot be changed. Use problem.replace({name}=...) "
                "to get a changed copy."
            )
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError("Problems are immutable.")

    def __reduce__(self) -> tuple[object, ...]:
        return reduced_to(
            type(self), dict(self.constructor_arguments), self.columns, self.row_names
        )

    @classmethod
    def __restore__(cls, arguments: dict[str, object], columns: Columns, rows: Any = None) -> Self:
        return rebuild(cls, arguments, columns, rows)


AnyProblem = Problem[Any, Any]

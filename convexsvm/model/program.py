"""A CVXPY problem with named variables and constraints, tied to the problem that it states."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, cast

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.report import DEFAULT_TOL, Certificate
from convexsvm.duality.cvxpy_internals import Solution
from convexsvm.duality.notation import Notation
from convexsvm.duality.printing import Block, expanded, with_names
from convexsvm.duality.statement import PRIMAL, Statement
from convexsvm.errors import InputError
from convexsvm.model import checking_duals, program_text, solving
from convexsvm.model.derived.derivation import Derivation
from convexsvm.model.derived.dual_program import DerivedDual
from convexsvm.model.edits.edit import Edit, Variables, adopt
from convexsvm.model.lowering.stated_features import UnknownPointsError
from convexsvm.model.marking.conic import ConicOptima
from convexsvm.model.marking.optima import optima_of
from convexsvm.model.marking.table import mark_table
from convexsvm.model.marking.verifying import verify_rounded
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.stated import EditedSolution
from convexsvm.model.subclasses.overrides import has_built_in_form, is_users_own
from convexsvm.model.subclasses.primal import require_meaning
from convexsvm.numerics.arrays import Floats
from convexsvm.numerics.deferred import higher
from convexsvm.numerics.validation import as_flag, as_tolerance
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.options import Options
from convexsvm.solvers.registry import read_options
from convexsvm.solvers.steps import Plan
from convexsvm.stored import reduced_to
from convexsvm.verification.candidate import in_numbers
from convexsvm.verification.dual_report import DualCheck
from convexsvm.verification.optima.polytope import Optima
from convexsvm.verification.optima.rounding import as_decimals
from convexsvm.verification.report import VERIFY_TOL

if TYPE_CHECKING:
    import pandas as pd

    from convexsvm.model.problem import AnyProblem

SolutionT = TypeVar("SolutionT")

_MOST_SETS_OF_POINTS = 8  # past which an edit is taken to draw new ones each time


class Program(Statement, Generic[SolutionT]):
    """One statement of a problem in CVXPY, as `problem.primal()` and `problem.dual()` give it.

    `print` shows it as mathematics, and a notebook as LaTeX. A copy or a pickle has its edits, but
    no solver's values.

    Attributes
    ----------
    problem : Problem
        The problem that it states.
    statement : {"primal", "Gram dual", "factored dual"}
        Which statement it is.
    cvxpy : cvxpy.Problem
        The program itself.
    variables : mapping from str to cvxpy.Variable
        Its variables by name.
    constraints : mapping from str to cvxpy.Constraint
        Its constraints by name.
    edits : tuple
        What `subject_to` and `plus` have added.

    Examples
    --------
    >>> program = cs.SoftMargin([0, 2], [-1, 1]).dual()
    >>> program.statement, list(program.variables), list(program.constraints)
    ('factored dual', ['alpha'], ['nonnegative', 'cap', 'balance'])
    """

    def __init__(
        self,
        problem: "AnyProblem",
        statement: str,
        objective: cp.Minimize | cp.Maximize,
        constraints: Mapping[str, cp.Constraint],
        notation: Notation | str,
        edits: tuple[Edit, ...] = (),
        added: Mapping[str, cp.Expression | cp.Constraint] | None = None,
    ) -> None:
        super().__init__(objective, constraints)
        adopt(self.variables)
        self.problem, self.statement, self.notation = problem, statement, notation
        self.edits = edits
        self.added = dict(added or {})  # what the edits gave, under the words for it in a message

    @property
    def is_primal(self) -> bool:
        return self.statement == PRIMAL

    @property
    def as_written(self) -> "AnyProgram":
        # This program, or the sketch on placeholders that it stands for.
        return self

    def solve(
        self,
        solver: str = "auto",
        *,
        tol: float = DEFAULT_TOL,
        time_limit: float | None = None,
        raw: bool = False,
        **options: object,
    ) -> SolutionT:
        """Solve this statement, certify the answer to `tol`, and leave it in `cvxpy`.

        For a built-in formulation, a CVXPY solver gets an equivalent copy that is better scaled. An
        edited primal, or one of your own, goes to the fast solvers if they can take it.

        Parameters
        ----------
        solver : str, default="auto"
            "auto", or one of CVXPY's, such as "CLARABEL". For an edited primal or one of your own,
            any that `Problem.solve` takes.
        tol : float, default=1e-9
            How close to optimal the answer must be, as a relative gap between the primal and the
            dual objective.
        time_limit : float, optional
            The time limit, in seconds.
        raw : bool, default=False
            If True, the solver gets `cvxpy` itself, at CVXPY's default tolerances. Its answer comes
            back untouched, right or wrong, and `solution.certificate` says whether it is right.
        **options
            Settings to pass on to the solver.

        Returns
        -------
        Solution
            An `EditedSolution` if the program has edits.

        Examples
        --------
        >>> primal = cs.HardMargin([0, 2], [-1, 1]).primal()
        >>> round(primal.solve().objective, 6), primal.constraints["margin"].dual_value.round(6)
        (0.5, array([0.5, 0.5]))
        """
        read = self._options(solver, tol, time_limit, raw, options)
        return cast(SolutionT, solving.solve(self.problem, read, self))

    def plan(self, solver: str = "auto", *, raw: bool = False) -> Plan:
        """The solvers that `solve` would try with these arguments, in order. Nothing is solved.

        Parameters
        ----------
        solver : str, default="auto"
            As in `solve`.
        raw : bool, default=False
            As in `solve`.

        Returns
        -------
        Plan
            Print it to see the steps.
        """
        options = self._options(solver, DEFAULT_TOL, None, raw, {})
        return solving.plan_of(self.problem, options, self)

    def _options(
        self,
        solver: str,
        tol: float,
        time_limit: float | None,
        raw: bool,
        settings: Mapping[str, object],
    ) -> Options:
        is_read = self.is_primal and bool(self.edits or not has_built_in_form(self.problem))
        is_for_cvxpy = bool(raw or settings) or not is_read
        options = read_options(solver, tol, time_limit, for_a_program=is_for_cvxpy)
        return dataclasses.replace(options, raw=as_flag(raw, "raw"), cvxpy_settings=settings)

    def derive(self, names: Mapping[str, object] | None = None) -> Derivation:
        """Derive this program's Lagrangian dual, step by step. Print the result to see the steps.

        Parameters
        ----------
        names : dict, optional
            What to call the arrays and numbers that edits have brought in, as in `derive`.

        Returns
        -------
        Derivation

        Examples
        --------
        >>> list(cs.SoftMargin([0, 2], [-1, 1]).primal().derive().multipliers)
        ['margin']
        """
        names = {} if names is None else names
        named = with_names(self.named().cvxpy, names)
        return Derivation(self.cvxpy, self.constraints, named, lambda: self.named(names).printer)

    def dual(self) -> DerivedDual:
        """The dual that is derived from this program, with its edits.

        Returns
        -------
        DerivedDual

        Examples
        --------
        >>> primal = cs.HardMargin([[0, 1], [2, 0]], [0, 1]).primal()
        >>> print(primal.subject_to(lambda v: {"positive": v["w"] >= 0}).dual())
        Hard-margin SVM, edited, derived dual
          maximise    Σᵢ αᵢ − ½‖Σᵢ αᵢyᵢxᵢ + μ‖²
          subject to  αᵢ ≥ 0        (margin)
                      μᵢ ≥ 0        (positive)
                      Σᵢ αᵢyᵢ = 0   (b)
        """
        return DerivedDual(self)

    def verify(
        self,
        alpha: ArrayLike | None = None,
        b: ArrayLike | None = None,
        w: ArrayLike | None = None,
        *,
        tol: float = VERIFY_TOL,
        rigorous: bool = False,
        decimals: int | None = None,
        **variables: ArrayLike,
    ) -> Certificate:
        """Judge an answer to this program, with its edits, and bound the optimum from it.

        Any part of an answer is enough: the rest is the best that goes with it. With no argument,
        the answer is the one that a solver left in `cvxpy`.

        Parameters
        ----------
        alpha, b, w : array-like, optional
            As in `Problem.verify`. A dual takes only α.
        tol : float, default=1e-6
            The relative gap, and the breach of a constraint, up to which an answer is optimal.
        rigorous : bool, default=False
            Whether to check in fractions. An edited program must then be piecewise
            linear-quadratic, and have the linear kernel.
        decimals : int, optional
            As in `Problem.verify`.
        **variables : array-like
            The values of other variables, by name.

        Returns
        -------
        Certificate
            A `ProgramCertificate`, or a `KKTCheck` if no feasible point can be made. Without
            edits, α, b and w get the problem's own `Verification`.

        Examples
        --------
        >>> primal = cs.HardMargin([[0, 1], [2, 0]], [0, 1]).primal()
        >>> positive = primal.subject_to(lambda v: v["w"] >= 0)
        >>> positive.verify(w=[1, 0], b=-1).verdict, positive.verify(w=[0.8, -0.4], b=-0.6).verdict
        ('optimal', 'infeasible')
        """
        parts = {"alpha": alpha, "b": b, "w": w, **variables}
        given = {name: in_numbers(each, name) for name, each in parts.items() if each is not None}
        if given and not (self.later_edits or variables):
            return self.problem.verify(alpha, b, w, tol=tol, rigorous=rigorous, decimals=decimals)
        require_meaning(self)
        if (places := as_decimals(decimals)) is not None:
            if not given:
                raise InputError("decimals needs an answer to judge. Give alpha, or w and b.")
            verify = partial(self.verify, tol=tol, rigorous=rigorous)
            solve = partial(ConicOptima, self) if variables else self._optima
            return verify_rounded(verify, solve, given, places)
        return solving.verify_edited(self, given, as_tolerance(tol), as_flag(rigorous, "rigorous"))

    def mark(self, table: "pd.DataFrame", *, decimals: int | None = None) -> "pd.DataFrame":
        """Mark a table of answers to this program, with its edits.

        Parameters
        ----------
        table, decimals
            As in `Problem.mark`.

        Returns
        -------
        DataFrame
            As in `Problem.mark`.
        """
        return mark_table(self.verify, self._optima, table, decimals)

    def _optima(self) -> Optima:
        return optima_of(self.problem, self if self.later_edits else None)

    def check_dual(
        self,
        dual: cp.Problem | Statement | Callable[["AnyProblem"], object],
        *,
        tol: float = VERIFY_TOL,
    ) -> DualCheck:
        """Compare a dual that you derived with the one that is derived from this program.

        Parameters
        ----------
        dual, tol
            As in `Problem.check_dual`. A function is given the problem, without the edits.

        Returns
        -------
        DualCheck
        """
        return checking_duals.check_dual(self, dual, as_tolerance(tol))

    def solve_exact(self, *, time_limit: float | None = None) -> ExactSolution:
        """Find the optimum as fractions. Any edits must be made of linear and quadratic pieces.

        Parameters
        ----------
        time_limit : float, optional
            The time limit, in seconds.

        Returns
        -------
        ExactSolution
            An `ExactEditedSolution` if the program has edits.

        Examples
        --------
        >>> primal = cs.LeastSquares([0, 1, 2], [1, 3, 5]).primal()
        >>> primal.plus(lambda v: cp.norm1(v["w"])).solve_exact().objective
        Fraction(15, 8)
        """
        return solving.solve_program_exactly(self, deadline_for(time_limit))

    def subject_to(self, *edits: object, **by_name: object) -> "Program[EditedSolution]":
        """A new program with more constraints.

        Parameters
        ----------
        *edits : callable, cvxpy.Constraint, list or dict
            A function of the variables `v`, in which `v["w"]` is a variable and `v.problem` the
            problem. In a primal `v["f"]` is the decision values, and `v.f_at(Z)` those at other
            points. It returns a constraint, a list of them or a dict from their names. Any of
            those may also be given directly, written on `program.variables`.
        **by_name : cvxpy.Constraint
            Constraints under these names.

        Returns
        -------
        Program

        Examples
        --------
        >>> primal = cs.LeastSquares([0, 1, 2], [1, 3, 5]).primal()
        >>> primal.subject_to(lambda v: {"gentle": v["w"] <= 1}).solve().w.round(6)
        array([1.])
        """
        given = [*edits, by_name] if by_name else list(edits)
        if not given:
            raise InputError("subject_to needs a constraint, or a function that gives one.")
        return self._copy()._with(*(Edit.of(each, is_term=False) for each in given))

    def plus(self, term: object) -> "Program[EditedSolution]":
        """A new program with a term added to its objective.

        Parameters
        ----------
        term : callable or cvxpy.Expression
            A scalar expression, or a function of the variables that gives one, as in `subject_to`.
            It must be convex where the program minimises, and concave where it maximises.

        Returns
        -------
        Program

        Examples
        --------
        >>> primal = cs.LeastSquares([0, 1, 2], [1, 3, 5]).primal()
        >>> primal.plus(lambda v: 2 * cp.norm1(v["w"])).solve().w.round(6)
        array([1.5])
        """
        return self._copy()._with(Edit.of(term, is_term=True))

    def replace(self, **changes: object) -> "Program[SolutionT]":
        """The same statement, with the same edits, of `problem.replace(**changes)`.

        Parameters
        ----------
        **changes
            The problem's new arguments, by name.

        Returns
        -------
        Program

        Examples
        --------
        >>> cs.SoftMargin([0, 2], [-1, 1]).dual().replace(C=5).problem.C
        5.0
        """
        return self.on(self.problem.replace(**changes))

    def path(self, **parameter: Any) -> Any:
        """Solve this program, with its edits, on a grid of one parameter's values.

        Parameters
        ----------
        **parameter
            As in `Problem.path`.

        Returns
        -------
        Path
        """
        return higher("studies.trace").trace(self, **parameter)

    def on(self, problem: "AnyProblem") -> "AnyProgram":
        """The same statement, with the same edits, of another problem.

        Parameters
        ----------
        problem : Problem
            The other problem, such as the same formulation on other data.

        Returns
        -------
        Program
        """
        return restate(problem, self.statement, self.later_edits)

    @property
    def later_edits(self) -> tuple[Edit, ...]:
        # Without those that a subclass makes in its own statement, and so will make again.
        if not (self.edits and is_users_own(self.problem)):
            return self.edits
        return self.edits[len(self.problem.state(self.statement).edits) :]

    def _copy(self) -> "AnyProgram":
        """With variables of its own, which have no values. The data are shared."""
        shared = {id(each): each for each in self.cvxpy.constants()}
        parts = self.cvxpy.objective, dict(self.constraints), self.added
        objective, constraints, added = copy.deepcopy(parts, shared)
        program: AnyProgram = Program(
            self.problem, self.statement, objective, constraints, self.notation, self.edits, added
        )
        multipliers = [each for part in constraints.values() for each in part.dual_variables]
        for each in (*program.variables.values(), *multipliers):
            each.save_value(None)
        return program

    def _with(self, *edits: Edit) -> "AnyProgram":
        """The result shares this program's variables."""
        return reduce(lambda program, edit: program._with_one(edit), edits, self)

    def _with_one(self, edit: Edit) -> "AnyProgram":
        program = self
        for _ in range(_MOST_SETS_OF_POINTS):
            try:
                return program._edited(edit)
            except UnknownPointsError as error:  # the factor of K needs rows for the edit's points
                program = program.on(cast(Any, program.problem).with_points([error.points]))
        return program._edited(edit)

    def _edited(self, edit: Edit) -> "AnyProgram":
        objective, variables = self.cvxpy.objective, Variables(self.variables, self.problem)
        added = {} if edit.is_term else edit.constraints(variables, self.constraints)
        parts = self.added | {f"The constraint {name!r}": each for name, each in added.items()}
        if edit.is_term:
            term = edit.term(variables, minimising=isinstance(objective, cp.Minimize))
            objective = type(objective)(objective.expr + term)
            parts[f"The term of edit {len(self.edits) + 1}"] = term
        constraints, edits = {**self.constraints, **added}, (*self.edits, edit)
        return Program(
            self.problem, self.statement, objective, constraints, self.notation, edits, parts
        )

    def adopted_by(self, problem: "AnyProblem") -> "AnyProgram":
        # A statement of that problem, on the same variables, in which nothing counts as an edit.
        objective = self.cvxpy.objective
        return Program(problem, self.statement, objective, self.constraints, self.notation)

    def assign(self, values: Mapping[str, Any]) -> None:
        """Leave a certified answer in `cvxpy`, as if a solver had found it.

        Parameters
        ----------
        values : mapping from str to array-like
            The variables, and the constraints' multipliers, by name. Any that are not given keep
            what a solver left in them.
        """
        self.assign_when_needed(lambda: values, values)

    def assign_when_needed(
        self, variables: Callable[[], Mapping[str, Any]], multipliers: Mapping[str, Any]
    ) -> None:
        # As `assign`. A program that has no factor of K yet leaves this until it has one.
        primal = {each.id: each.value for each in self.variables.values()}
        primal |= _by_id(self.variables, variables())
        dual = _by_id(self.constraints, multipliers)
        # CVXPY evaluates the objective itself, from rounded variables, in which exp may overflow.
        with np.errstate(all="ignore"):
            self.cvxpy.unpack(Solution(cp.OPTIMAL, None, primal, dual, {}))

    def named(self, names: Mapping[str, object] | None = None) -> program_text.NamedProgram:
        # Its trees with the problem's data under their symbols, and a printer that knows those.
        return program_text.named(self, names)

    def expanded(self) -> Block:
        """This program with its numbers written out, and a line for each scalar constraint.

        Sums and squares are multiplied out. Any other function keeps its form. A coefficient is a
        fraction or a short decimal where it is one, and is otherwise rounded to six digits.

        Returns
        -------
        Block
            It prints as text, has `latex()`, and shows as LaTeX in a notebook.

        Raises
        ------
        InputError
            If there are more than 50 unknowns, 200 scalar constraints or 2,500 entries in one
            array.

        Examples
        --------
        >>> print(cs.HardMargin([1, 3], [-1, 1]).dual().expanded())
        Hard-margin SVM, dual
          maximise    α₁ + α₂ − ½α₁² − 4.5α₂² + 3α₁α₂
          subject to  α₁ ≥ 0         (nonnegative)
                      α₂ ≥ 0
                      −α₁ + α₂ = 0   (balance)
        """
        return expanded(self.cvxpy, program_text.title_of(self), self.constraints)

    def latex(self) -> str:
        """The printed mathematics, as a string of LaTeX."""
        return program_text.block(self).latex()

    def __repr__(self) -> str:
        return program_text.block(self).text()

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def __reduce__(self) -> tuple[object, ...]:
        return reduced_to(Program, self.problem, self.statement, self.later_edits)

    @staticmethod
    def __restore__(problem: "AnyProblem", statement: str, edits: tuple[Edit, ...]) -> "AnyProgram":
        return restate(problem, statement, edits)


AnyProgram: TypeAlias = Program[Any]


def restate(problem: "AnyProblem", statement: str, edits: tuple[Edit, ...]) -> AnyProgram:
    program: AnyProgram = problem.state(statement)
    return program._with(*edits)


def _by_id(
    parts: Mapping[str, cp.Variable | cp.Constraint], values: Mapping[str, Any]
) -> dict[int, Floats]:
    known = {name: part for name, part in parts.items() if name in values}
    return {part.id: np.reshape(values[name], part.shape) for name, part in known.items()}

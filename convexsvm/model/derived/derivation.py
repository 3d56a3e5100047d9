"""The dual of any convex CVXPY problem, with the steps that lead to it."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import cast

import cvxpy as cp

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.duality.cvxpy_internals import value_of
from convexsvm.duality.deriving.dual import LagrangianDual, constraint_names
from convexsvm.duality.deriving.steps import latex_of, steps
from convexsvm.duality.printing import Block, Printer, expanded, with_names
from convexsvm.errors import InputError
from convexsvm.model.derived.as_given import at_present_values
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.derived.exact import solve_exact
from convexsvm.model.derived.strong_duality import strong_duality
from convexsvm.model.solutions.exact_program import ExactProgramSolution
from convexsvm.numerics.validation import as_flag, as_tolerance
from convexsvm.solvers.budget import deadline_for
from convexsvm.solvers.options import Options
from convexsvm.verification.dual_check import check_dual
from convexsvm.verification.dual_report import DualCheck
from convexsvm.verification.report import VERIFY_TOL


class Derivation:
    """The Lagrangian dual of a convex problem, and how it follows from the primal.

    `print` shows the steps, and a notebook shows them as LaTeX: the primal, the Lagrangian,
    stationarity, the dual, the KKT (Karush–Kuhn–Tucker) conditions for an optimum, and whether
    strong duality holds.

    Attributes
    ----------
    primal : cvxpy.Problem
        The problem that was given.
    dual : cvxpy.Problem
        It has variables of its own, and the primal's parameters. It maximises if the primal
        minimises, and the other way round.
    multipliers : mapping from str to cvxpy.Variable
        The dual's variables, by the name of the constraint or the term that each belongs to. A
        constraint's name is its label, or else its position in the list of constraints. A term's
        name is that of its function in CVXPY.

    Examples
    --------
    >>> x = cp.Variable(2, name="x")
    >>> total = (cp.sum(x) == 2).set_label("total")
    >>> derivation = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [total]))
    >>> round(float(derivation.dual.solve("CLARABEL")), 6)
    2.0
    >>> derivation.multipliers["total"].value.round(6).item()
    -2.0
    """

    def __init__(
        self,
        primal: cp.Problem,
        constraints: Mapping[str, cp.Constraint],
        named: cp.Problem,
        new_printer: Callable[[], Printer],
    ) -> None:
        # `named` is the primal with names on its constants, and its constraints in the same order.
        self._named = dict(zip(constraints, named.constraints, strict=True))
        self._constraints, self._new_printer = constraints, new_printer
        self.derived = LagrangianDual(named, self._named)
        self.primal, self.dual = primal, self.derived.cvxpy
        self.multipliers = MappingProxyType(self.derived.multipliers)

    def verify(
        self, *, tol: float = VERIFY_TOL, rigorous: bool = False, time_limit: float | None = None
    ) -> ProgramCertificate | KKTCheck:
        """Judge the values that are now in the primal's variables, and bound the optimum.

        The multipliers are those that a solver left in the constraints. Any that are missing, or
        that leave a gap, come from a solve of the dual.

        Parameters
        ----------
        tol : float, default=1e-6
            The relative gap, and the breach of a constraint, up to which the values are optimal.
        rigorous : bool, default=False
            Whether to check both points in fractions. The program must be piecewise
            linear-quadratic.
        time_limit : float, optional
            The most seconds to spend on solves and repairs.

        Returns
        -------
        ProgramCertificate
            Or a `KKTCheck`, which says so, if one of the two points cannot be made feasible.

        Examples
        --------
        >>> x = cp.Variable(2)
        >>> problem = cp.Problem(cp.Minimize(cp.norm1(x)), [x[0] + 2 * x[1] >= 2])
        >>> _ = problem.solve()
        >>> certificate = cs.derive(problem).verify()
        >>> certificate.optimal, certificate.lower <= 1 <= certificate.upper
        (True, True)
        """
        options = Options(tol=as_tolerance(tol), deadline=deadline_for(time_limit))
        values = {each.id: value_of(each) for each in self.primal.variables()}
        if unset := [each.name() for each in self.primal.variables() if values[each.id] is None]:
            status = self.primal.status
            why = (
                f"The solver said {status!r}."
                if status
                else ("Solve the problem first, or set the variable's value.")
            )
            raise InputError(f"The variable {unset[0]} has no value to verify. {why}")
        multipliers = {name: each.dual_value for name, each in self._constraints.items()}
        certifier = Certifier(self.primal, self._constraints)
        return certifier.certify(
            values, multipliers, options, rigorous=as_flag(rigorous, "rigorous")
        )

    def solve_exact(self, *, time_limit: float | None = None) -> ExactProgramSolution:
        """Find the primal's optimum and its multipliers as fractions, with a gap of exactly 0.

        The constraints must be piecewise linear, and the objective may also have squares. Floats
        are read as the decimals that they print as, so that 0.1 is 1/10.

        Parameters
        ----------
        time_limit : float, optional
            The time limit, in seconds.

        Returns
        -------
        ExactProgramSolution

        Examples
        --------
        >>> x = cp.Variable(2, name="x")
        >>> problem = cp.Problem(cp.Minimize(cp.norm1(x)), [x[0] + 3 * x[1] >= 2])
        >>> cs.derive(problem).solve_exact().objective
        Fraction(2, 3)
        """
        return solve_exact(self.primal, self._constraints, deadline_for(time_limit))

    def check_dual(self, dual: cp.Problem, *, tol: float = VERIFY_TOL) -> DualCheck:
        """Compare a dual that you derived with this one, and name the part that differs.

        Parameters
        ----------
        dual : cvxpy.Problem
            Your dual. It is left unchanged.
        tol : float, default=1e-6
            The relative difference up to which the optima count as equal.

        Returns
        -------
        DualCheck
            It is true if your dual has the right optimum, and prints why or why not.

        Examples
        --------
        >>> x, nu = cp.Variable(2), cp.Variable()
        >>> derivation = cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 2]))
        >>> bool(derivation.check_dual(cp.Problem(cp.Maximize(2 * nu - cp.square(nu) / 2))))
        True
        """
        derived = self.derived
        if self.primal.parameters():
            derived = LagrangianDual(*at_present_values(derived.primal, self._named))
        return check_dual(dual, derived, as_tolerance(tol), printer=self._new_printer())

    def expanded(self) -> Block:
        """The dual with its numbers written out, as `Program.expanded` does."""
        return expanded(self.dual, "The dual", self.derived.constraints)

    def latex(self, *, displays: bool = False) -> str:
        """The steps as a string of LaTeX, which needs amsmath and amssymb.

        Parameters
        ----------
        displays : bool, default=False
            False gives one array, for math mode. True gives a display for each step, to put in
            the text of a document, where a page may end between them.

        Returns
        -------
        str
        """
        return latex_of(self._steps(), displays=as_flag(displays, "displays"))

    def dual_block(self, title: str) -> Block:
        # The dual alone. Beside each constraint stands the part of the primal that it comes from.
        origins = map(str, self.derived.origins)
        return self._new_printer().problem(title, self.dual, origins)

    def _steps(self) -> list[Block]:
        return steps(self.derived, self._named, self._new_printer(), strong_duality(self.derived))

    def __repr__(self) -> str:
        return "\n\n".join(block.text() for block in self._steps())

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


class SketchedDerivation(Derivation):
    """It prints from the derivation of a `sketch`, and is `filled` when it is asked for more."""

    def __init__(self, sketch: Derivation, filled: Callable[[], Derivation]) -> None:
        self._sketch, self._filled = sketch, filled

    def __getattr__(self, name: str) -> object:
        if name not in vars(vars(self).get("_sketch", self)):
            raise AttributeError(name)
        vars(self).update(vars(self._filled()))
        return vars(self)[name]

    def dual_block(self, title: str) -> Block:
        return self._sketch.dual_block(title)

    def _steps(self) -> list[Block]:
        return self._sketch._steps()


def derive(problem: cp.Problem, names: Mapping[str, object] | None = None) -> Derivation:
    """Derive the Lagrangian dual of a convex problem.

    Parameters
    ----------
    problem : cvxpy.Problem, Program or Problem
        It must be continuous, real and convex by CVXPY's rules of disciplined convex programming
        (DCP). It is left unchanged.
    names : dict, optional
        What to call the arrays and the numbers in it when it is printed, as in
        {"X": X, "y": y, "C": 10}. Other arrays get a letter, and a line under "where".

    Returns
    -------
    Derivation

    Examples
    --------
    >>> A, b, x = np.array([[1.0, 2, 3]]), np.array([7.0]), cp.Variable(3, name="x")
    >>> least_norm = cp.Problem(cp.Minimize(cp.sum_squares(x)), [A @ x == b])
    >>> round(float(cs.derive(least_norm, names={"A": A}).dual.solve("CLARABEL")), 6)
    3.5
    """
    names = {} if names is None else names
    if hasattr(problem, "primal"):  # a problem of ours
        problem = problem.primal()
    if hasattr(problem, "derive"):  # a program of ours
        return cast(Derivation, problem.derive(names))
    if not isinstance(problem, cp.Problem):
        raise InputError(f"derive takes a cvxpy.Problem, not a {type(problem).__name__}.")
    return Derivation(
        problem, constraint_names(problem), with_names(problem, names), lambda: Printer(names)
    )

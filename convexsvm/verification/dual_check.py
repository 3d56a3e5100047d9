"""Whether a dual that someone derived has the right optimum."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.display import Table
from convexsvm.duality.statement import require_continuous
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.external.cvxpy_solvers import solve_tightly
from convexsvm.stored import stored
from convexsvm.verification.report import Verification


@stored
@dataclass(frozen=True, eq=False, repr=False)
class DualCheck:
    """Whether a dual that someone derived has the problem's optimum. It is true if it has.

    Attributes
    ----------
    correct : bool
        Whether `value` is within `tol` of `optimum`, relatively.
    value : float
        The dual's optimal value, negated if the dual is stated as a minimisation.
    optimum : float
        The problem's certified optimum.
    tol : float
        The tolerance of the comparison.
    findings : tuple of str
        What seems to be wrong with the dual, or what the check could not test.
    verification : Verification or None
        The report on its solution as α, if it has one variable with an entry for each row.

    Examples
    --------
    This dual lacks the ½ on its quadratic term.

    >>> x, y = np.array([0, 1, 3, 4]), np.array([-1, -1, 1, 1])
    >>> alpha = cp.Variable(4, nonneg=True)
    >>> gain = cp.sum(alpha) - cp.square((x * y) @ alpha)
    >>> check = cs.HardMargin(x, y).check_dual(cp.Problem(cp.Maximize(gain), [y @ alpha == 0]))
    >>> check.correct, round(check.value, 6), round(check.optimum, 6)
    (False, 0.25, 0.5)
    """

    correct: bool
    value: float
    optimum: float
    tol: float
    findings: tuple[str, ...]
    verification: Verification | None

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        title = f"This dual has the {'right' if self else 'WRONG'} optimum"
        rows = [("its value", f"{self.value:.10g}"), ("true optimum", f"{self.optimum:.10g}")]
        return "\n".join([str(Table(title, rows)), *self.findings])


def check_dual(
    dual: object,
    optimum: float,
    alpha: Floats | None,
    verify: Callable[..., Verification] | None,
    tol: float,
) -> DualCheck:
    """Hold the `dual` against the true `optimum` and, where the problem has one, its `alpha`."""
    with silenced():  # about the user's own statement, which is judged here
        return _check(_private_copy(dual), optimum, alpha, verify, tol)


def _check(
    problem: cp.Problem,
    optimum: float,
    alpha: Floats | None,
    verify: Callable[..., Verification] | None,
    tol: float,
) -> DualCheck:
    if verify is None or alpha is None:
        alpha = np.zeros(0)
    sign = _sign(problem)
    variables = [each for each in problem.variables() if each.size == len(alpha)]
    outcome = solve_tightly(problem)
    value = np.nan if problem.value is None else sign * float(problem.value)
    findings, verification = [], None
    if verify and len(variables) == 1 and outcome.has_values:
        verification = verify(alpha=np.ravel(variables[0].value), tol=tol)

    is_decided = not np.isnan(value)
    if len(problem.variables()) == len(variables) == 1 and not _near(value, optimum, tol):
        finding, value, is_decided = _test_at_optimal_alpha(problem, alpha, value, optimum, tol)
        findings.append(finding)
    if not is_decided:
        raise NotCertifiedError(
            f"Clarabel could not solve this dual: it said {outcome.status!r}. Try the derivation "
            "on a few rows, with a moderate C."
        )

    correct = _near(value, optimum, tol)
    if correct:
        findings.append("That is for these data: a constraint that is slack here is not tested.")
    elif sign < 0 and _near(-value, optimum, tol):
        findings = ["It minimises to the optimum itself, as a primal does. A dual maximises to it."]
    elif outcome.claims_no_optimum:
        findings.insert(0, f"Clarabel finds it {outcome.status.split('_')[0]}.")
    elif verification is not None:
        slips = [slip.message for slip in verification.slips if slip.kind != "stopped early"]
        findings += slips
        if verification.optimal and not slips:
            findings.append("Its solution is the optimal α.")
    return DualCheck(correct, value, optimum, tol, tuple(findings), verification)


def _sign(problem: cp.Problem) -> int:
    """The factor that makes its objective one to maximise."""
    return 1 if isinstance(problem.objective, cp.Maximize) else -1


def _test_at_optimal_alpha(
    problem: cp.Problem, alpha: Floats, value: float, optimum: float, tol: float
) -> tuple[str, float, bool]:
    """The solver's `value` is not believed, but tested at the α that is known to be right.

    Gives a finding, the dual's value, and whether it is now known if the dual is right.
    """
    (variable,), sign = problem.variables(), _sign(problem)
    broken, objective = _evaluate(problem, variable, alpha, tol)
    if broken is not None:
        return f"{broken} excludes the optimal α.", value, True
    if not _near(sign * objective, optimum, tol):
        return f"At the optimal α its objective is {sign * objective:.10g}.", value, True
    if _tangent_gain(problem, variable, sign) <= tol * abs(optimum):
        finding = f"Clarabel alone gets {value:.10g}, but the optimal α solves it."
        return finding, sign * objective, True
    return "The optimal α attains the optimum in it, but it allows more.", value, value > optimum


def _private_copy(dual: object) -> cp.Problem:
    """A copy that can be solved without touching the user's variables, once it is checked."""
    dual = getattr(dual, "cvxpy", dual)
    if not isinstance(dual, cp.Problem):
        raise InputError(f"check_dual takes a cvxpy.Problem, not a {type(dual).__name__}.")
    if unset := [each.name() for each in dual.parameters() if each.value is None]:
        raise InputError(f"The dual's parameter {unset[0]} has no value. Give it one.")
    require_continuous(dual)
    problem = copy.deepcopy(cp.Problem(dual.objective, dual.constraints))
    try:
        convex = problem.is_dcp()
    except RuntimeError:  # CVXPY's eigenvalue test may fail to converge
        convex = False
    if not convex:
        raise InputError(
            "CVXPY does not accept this dual as convex. Check the sign of its quadratic term, and "
            "write that as cp.quad_form(alpha, cp.psd_wrap(Q)): CVXPY's own test of Q refuses "
            "sound matrices."
        )
    return problem


def _evaluate(
    problem: cp.Problem, variable: cp.Variable, alpha: Floats, tol: float
) -> tuple[str | None, float]:
    """Set the variable to α. Gives the first constraint that it breaks, and the objective."""
    alpha = np.reshape(alpha, variable.shape)
    variable.value = variable.project(alpha)
    misses = {"The variable's own sign or bounds": variable.value - alpha}
    misses |= {f"Its constraints[{k}]": c.violation() for k, c in enumerate(problem.constraints)}
    broken = (name for name, miss in misses.items() if largest(miss) > tol * largest(alpha))
    return next(broken, None), float(np.ravel(problem.objective.value)[0])


def _tangent_gain(problem: cp.Problem, variable: cp.Variable, sign: int) -> float:
    """A bound on what the objective gains near the variable's value: it lies below its tangent.

    This linear program has no kernel in it, and so is well scaled where the dual is not.
    """
    point = np.array(variable.value)
    slope = problem.objective.expr.grad.get(variable)
    if slope is None:
        return np.inf
    slope = sign * np.ravel(slope.toarray() if sparse.issparse(slope) else slope)
    step = cp.vec(variable - point, order="F") / largest(point)
    tangent = cp.Problem(cp.Maximize(slope @ step), [*problem.constraints, cp.abs(step) <= 1])
    return float(tangent.value) * largest(point) if solve_tightly(tangent).has_values else np.inf


def _near(value: float, optimum: float, tol: float) -> bool:
    return bool(abs(value - optimum) <= tol * abs(optimum))

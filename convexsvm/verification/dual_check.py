"""Whether a dual that someone derived has the right optimum, and if not, why not."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.cvxpy_internals import value_of
from convexsvm.duality.deriving.dual import LagrangianDual
from convexsvm.duality.printing import Printer
from convexsvm.duality.statement import require_continuous
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.external.cvxpy_solvers import solve_tightly
from convexsvm.verification.dual_comparison.comparison import (
    Comparison,
    Explanation,
    named_constants,
)
from convexsvm.verification.dual_comparison.numbers import NOTHING, is_near
from convexsvm.verification.dual_comparison.program import Program
from convexsvm.verification.dual_comparison.untested import private_copy, tested_constraints
from convexsvm.verification.dual_report import NO_CHANGE, DualCheck
from convexsvm.verification.report import Verification
from convexsvm.verification.slip_texts import EXTRA_HALF, NO_HALF

# The slips of `verify` that say which problem a dual with such a fault belongs to.
_TERM_SLIPS = ("factor in gamma",)
_CONSTRAINT_SLIPS = ("no equality constraint", "no cap", "factor in C")


class KnownAlpha(NamedTuple):
    """A formulation's certified α, and its `verify`."""

    alpha: Floats
    verify: Callable[..., Verification]


def check_dual(
    dual: object,
    derived: LagrangianDual,
    tol: float,
    optimum: float | None = None,
    *,
    names: Mapping[str, Any] | None = None,
    printer: Printer | None = None,
    known: KnownAlpha | None = None,
) -> DualCheck:
    """Hold someone's `dual` against the `derived` one. Neither is changed.

    Parameters
    ----------
    optimum : float, optional
        The certified optimum. The default is from a solve of the derived dual.
    names : mapping from str, optional
        Arrays and numbers to print by name, beside the primal's named constants.
    printer : Printer, optional
        One that has not written anything yet.
    """
    given = _checked(getattr(dual, "cvxpy", dual))
    _require_values(derived.primal, "primal")
    # Both duals are solved and evaluated anywhere, and are judged here.
    with silenced(), np.errstate(all="ignore"):
        sign = 1 if type(given.objective) is type(derived.cvxpy.objective) else -1
        theirs, ours = Program(given, sign), Program(derived.cvxpy, 1)
        optimum, our_solution = _optimum(ours, derived.primal, optimum, known, tol)
        solved = _Solved(theirs)
        verification = _verification(solved, known, tol)
        comparison = Comparison(
            (theirs, ours), (solved.x, our_solution), derived.primal, names or {}
        )
        value, notes = _value(solved, comparison, optimum, known, tol)
        correct = is_near(value, optimum, tol)
        if not correct and sign < 0 and is_near(-value, optimum, tol) and not comparison.reading:
            own, other = ("minimises", "maximises")[:: derived.sense]
            findings = [
                f"This looks like the primal, not its dual: it {own}, and reaches the optimum. "
                f"The dual {other}, and reaches the same value."
            ]
        else:
            explained = comparison.explain(value, optimum, printer, correct=correct)
            findings = [*_findings(explained, verification, value, optimum, correct), *notes]
            findings += explained.legend if explained else []
    left = Deferred(partial(untested, derived, optimum, tol, names or {})) if correct else None
    return DualCheck(
        correct, value, optimum, tol, tuple(findings), verification, untested_constraints=left
    )


def untested(
    derived: LagrangianDual, optimum: float, tol: float, names: Mapping[str, Any]
) -> tuple[str, ...]:
    """The constraints without which the optimum is the same, as text."""
    tested = tested_constraints(derived.cvxpy, optimum, tol, named_constants(derived.primal, names))
    return tuple(text for text, is_tested in tested.items() if not is_tested)


class _Solved:
    """A private `copy` of a program after a solve, with its signed `value` and its solution `x`."""

    def __init__(self, program: Program) -> None:
        self.program, self.copy = program, private_copy(program.problem)
        self.outcome = solve_tightly(self.copy)
        value = self.copy.value
        if self.outcome.has_values and not np.isfinite(value):  # an entropy, a hair out of bounds
            value = self.copy.solution.opt_val
        self.value = np.nan if value is None else program.sign * float(value)
        pairs = zip(program.problem.variables(), self.copy.variables(), strict=True)
        self.copies = {given.id: private for given, private in pairs}
        self.x: Floats | None = None
        if self.outcome.has_values and set(self.copies) == set(program.layout.places):
            values = [value_of(self.copies[each.id]) for each in program.layout.variables]
            self.x = np.concatenate([np.zeros(0), *map(_flat, values)])


def _optimum(
    ours: Program, primal: cp.Problem, optimum: float | None, known: KnownAlpha | None, tol: float
) -> tuple[float, Floats | None]:
    """The optimum, and a solution of the derived dual."""
    if known is not None and optimum is not None:
        plus, minus = np.maximum(known.alpha, 0), np.maximum(-known.alpha, 0)
        for x in (known.alpha, -known.alpha, np.append(plus, minus), np.append(minus, plus)):
            if len(x) == ours.layout.size and ours.attains(x, optimum, tol):
                return optimum, x
    solved = _Solved(ours)
    if optimum is not None:
        return optimum, solved.x
    # Either solve may fall short. By weak duality, two that agree have not.
    outcome = solve_tightly(primal := private_copy(primal))
    if outcome.claims_no_optimum:
        raise InputError(
            f"The solver Clarabel finds the primal {_without_optimum(outcome.status)}. So there "
            "is no optimum to compare a dual with."
        )
    value = np.nan if primal.value is None else float(primal.value)
    if is_near(solved.value, value, tol):
        return solved.value, solved.x
    if abs(value) <= NOTHING and abs(solved.value) <= NOTHING:
        return 0.0, solved.x
    raise NotCertifiedError(
        f"Clarabel could not find the optimum to tol={tol:g}: it gets {value:.10g} for the primal, "
        f"and {solved.value:.10g} for the derived dual. Try the derivation on a few rows of "
        "moderate numbers, or loosen tol."
    )


def _value(
    solved: _Solved, comparison: Comparison, optimum: float, known: KnownAlpha | None, tol: float
) -> tuple[float, list[str]]:
    """Their optimal value. The solver is not believed, but tested at a solution that is known."""
    theirs, value = solved.program, solved.value
    if is_near(value, optimum, tol):
        return value, []
    mapped = comparison.optimum_in_their_variables()
    points = [] if mapped is None else [mapped]
    if known is not None and len(known.alpha) == theirs.layout.size:
        points.append(known.alpha)
    is_the_same = comparison.reading is not None and not comparison.reading.slips
    is_decided = not (np.isnan(value) or is_the_same) or comparison.shows_a_difference(optimum, tol)
    for x in points:
        if not theirs.attains(x, optimum, tol):
            continue
        if (is_the_same and x is mapped) or _tangent_gain(solved, x) <= tol * abs(optimum):
            note = (
                f"The solver Clarabel gets {value:.10g} for your dual. That is the solver's error: "
                "the known optimal answer solves your dual too."
            )
            return float(theirs.term_values(x[:, None]).sum()), [note]
        is_decided = theirs.sense * (value - optimum) > 0
    if not is_decided:
        raise NotCertifiedError(
            f"Clarabel could not solve this dual: it said {solved.outcome.status!r}. Try the "
            "derivation on a few rows, with a moderate C."
        )
    if not solved.outcome.claims_no_optimum:
        return value, []
    return value, [
        f"The solver Clarabel finds your dual {_without_optimum(solved.outcome.status)}."
    ]


def _without_optimum(status: str) -> str:
    """A solver's status, and what it means."""
    if status.startswith("unbounded"):
        return "unbounded: its objective improves without limit"
    return "infeasible: no values meet all of its constraints"


def _verification(solved: _Solved, known: KnownAlpha | None, tol: float) -> Verification | None:
    if known is None or not solved.outcome.has_values:
        return None
    variables = [each for each in solved.copy.variables() if each.size == len(known.alpha)]
    return (
        known.verify(alpha=np.ravel(variables[0].value), tol=tol) if len(variables) == 1 else None
    )


def _findings(
    explained: Explanation | None,
    verification: Verification | None,
    value: float,
    optimum: float,
    correct: bool,
) -> Iterator[str]:
    if explained is None:
        yield (
            "Your variables could not be matched with those of the derived dual, so only the "
            f"optimal values are compared: {value:.10g} and {optimum:.10g}."
        )
        return
    yield from explained.differences
    if explained.differences and correct:
        yield NO_CHANGE
    elif explained.is_the_same and correct:
        yield "Its objective and its constraints are those of the derived dual."
    elif not explained.differences:
        yield "No term or constraint was found to differ from the derived dual's."
    yield from explained.remarks
    if verification is not None and not correct:
        kinds = _TERM_SLIPS if explained.has_wrong_term else _CONSTRAINT_SLIPS
        if explained.differences and explained.is_in_alpha:
            slips = (each for each in verification.slips if each not in (NO_HALF, EXTRA_HALF))
            yield from (each.message for each in slips if each.kind in kinds)


def _checked(dual: object) -> cp.Problem:
    if not isinstance(dual, cp.Problem):
        raise InputError(
            f"check_dual takes a cvxpy.Problem, not a {type(dual).__name__}. The check_dual of a "
            "problem or a program also takes a function that returns one."
        )
    _require_values(dual, "dual")
    require_continuous(dual)
    try:
        with silenced():
            convex = dual.is_dcp()
    except RuntimeError:  # CVXPY's eigenvalue test may fail to converge
        convex = False
    if not convex:
        raise InputError(
            "CVXPY does not accept this dual as convex. Check the sign of its quadratic term, and "
            "write that as cp.quad_form(alpha, cp.psd_wrap(Q)): CVXPY's own test of Q refuses "
            "sound matrices."
        )
    return dual


def _require_values(problem: cp.Problem, whose: str) -> None:
    if unset := [each.name() for each in problem.parameters() if each.value is None]:
        raise InputError(f"The {whose}'s parameter {unset[0]} has no value. Give it one.")


def _tangent_gain(solved: _Solved, x: Floats) -> float:
    """A bound on what the objective gains near the point: it lies below its tangent.

    This linear program has no kernel in it, and so is well scaled where the dual is not.
    """
    problem, places, size = solved.copy, solved.program.layout.places, largest(x) or 1.0
    for key, variable in solved.copies.items():
        variable.value = variable.project(x[places[key]].reshape(variable.shape))
    slopes = problem.objective.expr.grad
    if any(each is None for each in slopes.values()):
        return np.inf
    steps = {each: cp.vec(each - each.value, order="F") / size for each in problem.variables()}
    rise = sum(_flat(slope) @ steps[each] for each, slope in slopes.items())
    gain = rise if isinstance(problem.objective, cp.Maximize) else -rise
    near = [cp.abs(step) <= 1 for step in steps.values()]
    tangent = cp.Problem(cp.Maximize(gain), [*problem.constraints, *near])
    return float(tangent.value) * size if solve_tightly(tangent).has_values else np.inf


def _flat(value: Any) -> Floats:
    return np.ravel(value.toarray() if sparse.issparse(value) else value)

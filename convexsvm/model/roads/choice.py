"""Which road a program takes, and which it falls back on. Nothing else decides that."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from convexsvm.duality.lowering import NotLowered
from convexsvm.errors import InfeasibleError, InputError, NotCertifiedError, UnboundedError
from convexsvm.model.edits.general import prepare
from convexsvm.model.edits.spectral import SPECTRAL, spectral_side
from convexsvm.model.roads.base import Road
from convexsvm.model.roads.composite import CompositeRoad
from convexsvm.model.roads.conic import ConicRoad, raise_if_impossible
from convexsvm.model.roads.plain import PlainRoad, usable_form
from convexsvm.model.roads.reading import ReadPrimal
from convexsvm.model.roads.verifying import verify_primal
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import entries
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import AUTO, Options
from convexsvm.solvers.registry import named_solver
from convexsvm.solvers.steps import Plan
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram

# The entries of Φ, or of a factor of K, up to which a conic solver is worth a second try.
_FALLBACK_ENTRIES = 2_000_000


def road_by_statement(program: "AnyProgram") -> Road:
    """The first road that the statement itself allows."""
    if not program.is_primal:
        return ConicRoad(program, "the program is a dual")
    try:
        primal = ReadPrimal.of(program)
    except NotLowered as obstacle:
        return ConicRoad(program, SPECTRAL if spectral_side(program) else str(obstacle))
    if (form := usable_form(primal)) is not None:
        return PlainRoad(primal, form)
    road, terms = CompositeRoad(primal), primal.terms
    if terms.needs_coordinates and not road.model(is_whole=True).data.has_explicit_features:
        return ConicRoad(
            program, "it uses w directly, and there are too many features to keep in memory"
        )
    return road


def road_for(program: "AnyProgram", options: Options) -> Road:
    """The road for this program, with the solver that the user has asked for."""
    asked_for = ConicRoad(program, f"{options.cvxpy_solver} was asked for")
    if options.raw:
        return asked_for
    is_for_cvxpy = options.names_cvxpy_solver or bool(options.cvxpy_settings)
    road = asked_for if is_for_cvxpy and program.edits else road_by_statement(program)
    if isinstance(road, PlainRoad):
        return _with_plain_form(road, options, asked_for if is_for_cvxpy else None)
    if isinstance(road, ConicRoad) and options.names_own_solver:
        raise InputError(
            f"{options.solver} cannot solve this, since {road.obstacle}. Leave out the solver."
        )
    return asked_for if is_for_cvxpy and not isinstance(road, ConicRoad) else road


def _with_plain_form(road: PlainRoad, options: Options, conic: ConicRoad | None) -> Road:
    """A small built-in problem starts from CVXPY's answer, and this one from the composite's."""
    primal, model = road.primal, road.problem.lowering().model
    if conic is not None:
        is_refined = road.gives_kernel_solution and not road.form.has_l1_penalty
        return PlainRoad(primal, road.form, conic) if is_refined else conic
    if options.names_own_solver:
        try:
            named_solver(options.solver, model)
        except InputError:
            return CompositeRoad(primal, f"{options.solver} was asked for")
    needs_a_start = options.solver == AUTO and options.warm_start is None and model.data.is_small
    if needs_a_start and not (road.form.has_l1_penalty or model.fits_a_constant):
        return PlainRoad(primal, road.form, CompositeRoad(primal))
    return road


def solve(program: "AnyProgram", options: Options) -> Solution:
    """The solution from the first road that certifies one."""
    road, failure = road_for(program, options), None
    for each in chain([road], _fallbacks(road, options)):
        try:
            return each.solve(options)
        except (InfeasibleError, UnboundedError) as error:
            if not program.later_edits:
                raise
            raise_if_impossible(program, options)
            raise NotCertifiedError(error.message) from error
        except NotCertifiedError as error:
            failure = error if failure is None else _more_telling(failure, error)
        if options.deadline.passed:
            break
    assert failure is not None
    raise failure


def plan(program: "AnyProgram", options: Options) -> Plan:
    """The plan that `solve` begins with."""
    road = road_for(program, options)
    found, remarks = road.plan(options), [f"This problem goes to {road.words}."]
    if any(isinstance(each, ConicRoad) for each in _fallbacks(road, options)):
        remarks.append(
            f"If no answer is certified, {options.cvxpy_solver} is tried on the whole program."
        )
    return replace(found, remarks=(*found.remarks, *remarks))


def verify(
    primal: "AnyProgram", alpha: object, b: ArrayLike | None, w: object, tol: float, rigorous: bool
) -> Verification:
    """For a primal that has no plain form. Only its own statement can give a proof."""
    road = road_by_statement(primal)
    if isinstance(road, CompositeRoad) and road.has_b_as_intercept and not rigorous:
        found = road.verify(alpha, b, w, tol)
        is_decided = found.verdict != "not certified" or alpha is not None
        if is_decided or not _suits_a_conic_solver(primal.problem):
            return found
    if isinstance(road, ConicRoad):
        prepare(primal, road.obstacle, Deadline())
    return verify_primal(primal, alpha, b, w, tol, rigorous)


def verify_rows(
    primal: "AnyProgram", alpha: object, b: ArrayLike | None, w: object, tol: float
) -> Verification:
    """For an edited primal, as a composite if it is one, since that can tell which rows fail."""
    road = road_by_statement(primal)
    if isinstance(road, PlainRoad):
        road = CompositeRoad(road.primal)
    if isinstance(road, CompositeRoad) and road.has_b_as_intercept:
        return road.verify(alpha, b, w, tol)
    return verify_primal(primal, alpha, b, w, tol, rigorous=False)


def _fallbacks(road: Road, options: Options) -> Iterator[Road]:
    """A plain form has had higher precision. Other roads can only show that it is infeasible."""
    may_fall_back = options.is_automatic and options.falls_back
    if not (may_fall_back and isinstance(road, PlainRoad | CompositeRoad)):
        return
    if isinstance(road, PlainRoad):
        if not road.form.loss.has_hard_constraints:
            return
        yield CompositeRoad(road.primal, "the built-in solvers gave no certified answer")
    if _suits_a_conic_solver(road.primal.problem):
        yield ConicRoad(road.primal.program, "the structured solvers gave no certified answer")


def _suits_a_conic_solver(problem: "AnyProblem") -> bool:
    size = entries(problem.features).size if problem.has_explicit_features else problem.n_samples**2
    return bool(size <= _FALLBACK_ENTRIES)


def _more_telling(first: NotCertifiedError, second: NotCertifiedError) -> NotCertifiedError:
    """One whose answer is nearly right. Otherwise the later one, which may know why."""
    if first.solution is None:
        return second
    gap = abs(first.solution.certificate.relative_gap)
    if second.solution is None:
        return first if gap < 1e-3 else second
    return first if gap <= abs(second.solution.certificate.relative_gap) else second

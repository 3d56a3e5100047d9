"""Which solvers a model gets, and in what order. Nothing else chooses a solver or falls back.

A plan is a list of steps. The first usually ends with a certified answer. Each later one has a
condition, from `conditions.py`, and is slower, surer or more precise than those before it.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from convexsvm.duality.composite import CompositeModel
from convexsvm.duality.conic import ConicModel
from convexsvm.duality.form import Form
from convexsvm.duality.least_squares import LeastSquaresModel
from convexsvm.duality.model import Model
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.sizes import FEW_FEATURES
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, squared_row_norms
from convexsvm.numerics.limits import INTERIOR_POINT_FEATURES, SMALL_ROWS
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers import conditions as when
from convexsvm.solvers.active_set import ActiveSetSolver, PivotingSolver, RaySearch
from convexsvm.solvers.barrier import Barrier
from convexsvm.solvers.base import AnyModel, AnySolver, DualAnswer
from convexsvm.solvers.box_dual import long_rows
from convexsvm.solvers.conic import ConicSolver, Polish
from convexsvm.solvers.constant import ConstantFit
from convexsvm.solvers.external.solver import Statements, StatementSolver
from convexsvm.solvers.interior_point import CompositeInteriorPoint, InteriorPoint
from convexsvm.solvers.l1 import ColumnActiveSet, ColumnSMO, Simplex
from convexsvm.solvers.least_squares import Factorisation, PreciseFit, Refinement, StatedFit
from convexsvm.solvers.newton import Newton
from convexsvm.solvers.options import AUTO, FAST, Options
from convexsvm.solvers.registry import named_solver
from convexsvm.solvers.smo import SMO, CompositeSMO, DoubleDoubleSMO
from convexsvm.solvers.sparse_weights import SparseWeights
from convexsvm.solvers.steps import Plan, Relaxation, Start, Step

# Where the features outnumber the rows, SMO is quicker, but only the IPM ignores their scales.
_NARROW = 1_000
# On few rows the whole Gram matrix costs less than the normal equations of all but a few features.
_FEWEST_FEATURES = 40
_TEXT_ROWS, _TEXT_C = 20, 4.5  # the most rows for each column, and the most that C‖x‖² may be
_FEW_LONG_ROWS = 40  # each of which costs SMO a pass over K
_FEW_STEPS = 30  # terms, each of which may cost the active-set method a step
_TINY_ROWS = 60  # up to which not even a series of solves repays compiling
_ROWS_WITH_FEW_FEATURES = 500
_ROWS_SIDE_BY_SIDE, _ROWS_ALONE = 5_000, 1_000  # of a classifier's SVM, among others or not
_ROWS_IN_CACHE, _ROWS_PER_COLUMN = 2_000, 60  # a wider X makes K better worth holding
_LARGE_C = 20  # for a ν-SVR's Cν, in units of the targets
_LASSO_ENTRIES = 20_000_000  # up to which the active-set method may have the lasso's columns
_STATED_FIT_ENTRIES = 100_000  # up to which least squares is solved in CVXPY too


def plan(
    model: AnyModel,
    options: Options,
    statements: Statements | None = None,
    start: DualAnswer | None = None,
) -> Plan:
    """The steps for this model. Without `statements`, none of them uses a problem's own."""
    if isinstance(model, LeastSquaresModel):
        return Plan(model, options, _least_squares_steps(model, options))
    if isinstance(model, ConicModel):
        return Plan(model, options, _conic_steps(model, options))
    if isinstance(model, CompositeModel):
        return _with_more_bits(Plan(model, options, _composite_steps(model, options), start))
    if options.raw:
        steps = _raw_steps(model, options, statements)
    elif model.bare_form.l1:
        steps = _l1_steps(model, options, statements, start)
    else:
        steps = _quadratic_steps(model, options, statements, start)
    has_more_bits = any(isinstance(step.solver, PivotingSolver) for step in steps)
    return Plan(model, options, steps, start, has_more_bits and options.program is None)


def _with_more_bits(in_floats: Plan) -> Plan:
    """The plan of a composite ends in ball arithmetic, if it is small enough for that."""
    assert isinstance(in_floats.model, CompositeModel)
    if not (in_floats.options.falls_back and Barrier().supports(in_floats.model)):
        return in_floats
    last = Step(Barrier(), when=when.composite_needs_more_bits, start=Start.ZERO)
    return replace(in_floats, steps=[*in_floats.steps, last], can_leave_floats=True)


def solver_for_a_series(rows: int) -> str:
    """Many solves repay compiling, so there even small problems do without CVXPY."""
    return AUTO if rows <= _TINY_ROWS else FAST


def suits_side_by_side(model: Model, options: Options, sizes: list[int]) -> bool:
    """Whether soft margins on so many of the model's rows each get a core, in place of a plan.

    They are small enough that SMO gains by holding their columns of K. With few features they must
    be so small that it is done before the interior-point method would have started.
    """
    kernel, features = model.data.kernel, model.data.dimension
    has_many_features = features is None or (kernel.outruns_features and features > FEW_FEATURES)
    is_for_smo = options.solver == FAST and kernel.is_psd
    if has_many_features:
        worth_holding = _ROWS_IN_CACHE + _ROWS_PER_COLUMN * model.data.X.shape[1]
        most_rows = _ROWS_ALONE if len(sizes) == 1 else min(worth_holding, _ROWS_SIDE_BY_SIDE)
    else:
        most_rows = _ROWS_WITH_FEW_FEATURES if isinstance(model.data.X, np.ndarray) else 0
    return is_for_smo and max(sizes) <= most_rows and not model.bare_form.may_be_unbounded


def usual_statements(model: Model) -> list[str]:
    """The statements that suit CVXPY's solvers, the best first."""
    data = model.data
    if model.bare_form.l1:
        return [PRIMAL, FACTORED_DUAL]
    if not data.has_low_rank:
        return [GRAM_DUAL]
    is_wide = data.kernel.keeps_inputs and data.X.shape[1] >= data.X.shape[0]
    return [FACTORED_DUAL, PRIMAL] if is_wide else [PRIMAL, FACTORED_DUAL]


def _is_for_cvxpy(model: Model, options: Options) -> bool:
    """Whether that was asked for, or the problem is so small that nothing should be compiled."""
    is_asked_for = options.names_cvxpy_solver or options.program is not None
    return is_asked_for or (options.solver == AUTO and model.data.is_small)


# The penalty ½‖w‖².


def _quadratic_steps(
    model: Model, options: Options, statements: Statements | None, start: DualAnswer | None
) -> list[Step]:
    steps = [Step(ConstantFit())] if options.falls_back and ConstantFit().supports(model) else []
    if solvers := _structured_solvers(model, options):
        for solver in solvers:
            steps += _structured_steps(model, solver, start)
        if not (options.falls_back and model.data.can_be_held):
            return steps
        steps.append(Step(ActiveSetSolver(), when=when.worth_refining, start=Start.BEST))
    elif start is not None:
        steps.append(Step(ActiveSetSolver(), when=when.not_converged))
    elif statements is not None:
        steps += _statement_steps(model, options, statements)
    steps.append(Step(ActiveSetSolver(), when=when.not_converged, start=Start.ZERO))
    return steps + _precise_steps(model)


def _structured_solvers(model: Model, options: Options) -> list[AnySolver]:
    """The one that is named, or those to try in turn, or none if the model is for CVXPY."""
    data = model.data
    if options.names_own_solver:
        return [named_solver(options.solver, model)]
    if _is_for_cvxpy(model, options):
        return []
    rows, features, smo = data.X.shape[0], data.dimension or 0, SMO()
    if options.solver == FAST and data.kernel.outruns_features and data.shared is None:
        smo = SMO(TrainingSet.streamed_features)  # which gives up w, for speed
    if data.kernel.keeps_inputs:
        return [InteriorPoint() if _suits_ipm(rows, features) and not _is_like_text(model) else smo]
    if not (data.has_low_rank and features <= FEW_FEATURES):
        return [smo]
    if rows <= SMALL_ROWS and features > _FEWEST_FEATURES:
        return [smo, InteriorPoint()]  # which takes over if the features are badly scaled
    return [InteriorPoint()]


def _suits_ipm(rows: int, features: int) -> bool:
    return features <= min(max(_NARROW, rows / 3), INTERIOR_POINT_FEATURES)


def _is_like_text(model: Model) -> bool:
    """Whether the rows are sparse and wide, and so short for this C that coordinate ascent wins."""
    X, form = model.data.X, model.bare_form
    if isinstance(X, np.ndarray) or X.shape[1] <= max(_NARROW, X.shape[0] / _TEXT_ROWS):
        return False
    with np.errstate(divide="ignore"):
        C = np.minimum(form.hi - form.lo, 1 / form.d).max()
    return bool(float(C) * float(squared_row_norms(X).max()) <= _TEXT_C * form.target_size)


def _structured_steps(model: Model, solver: AnySolver, start: DualAnswer | None) -> list[Step]:
    """The solver, after a try on a ν-SVR's tube of width 0 where that is likely to be right."""

    def steps_on(relaxation: Relaxation | None, first: Start) -> list[Step]:
        steps = [Step(solver, None, when.nothing_optimal, first, relaxation)]
        if isinstance(solver, SMO) and (finer := DoubleDoubleSMO()).supports(model):
            steps.append(Step(finer, None, when.rounding_is_in_the_way, Start.BEST, relaxation))
        return steps

    if not _expects_zero_width(model, start):
        return steps_on(None, Start.GIVEN)
    # A warm start has α⁺ and α⁻ that cancel, which the tube of width 0 is there to avoid.
    first = Start.GIVEN if start is None else Start.ZERO
    return steps_on(_zero_width(model), first) + steps_on(None, Start.BEST)


def _zero_width(model: Model) -> Relaxation | None:
    if model.zero_width_tube is None:
        return None
    return Relaxation("with ε = 0", model.zero_width_tube, model.tube_may_have_no_width)


def _expects_zero_width(model: Model, start: DualAnswer | None) -> bool:
    """Where ε is 0, a solver would spend its time and its digits on α⁺ and α⁻ that cancel."""
    if model.zero_width_tube is None or model.fits_a_constant:
        return False
    if start is not None and not model.tube_may_have_no_width(start.beta):
        return False
    terms, rows = model.bare_form, len(model.signs)
    can_interpolate = (model.data.dimension or math.inf) >= rows
    c_times_nu = 2 * terms.sums[0] / rows  # with the mean weight in C
    return bool(can_interpolate and c_times_nu > _LARGE_C * terms.t[:rows].std())


def _statement_steps(model: Model, options: Options, statements: Statements) -> list[Step]:
    """CVXPY's solver on each statement, and again with smaller features should it fail."""
    steps = []
    for name in [options.program.statement] if options.program else usual_statements(model):
        can_shrink = (
            statements.can_scale and name != GRAM_DUAL and not model.bare_form.may_be_unbounded
        )
        for shrinks in [False, True] if can_shrink else [False]:
            solver = StatementSolver(options.cvxpy_solver, statements, name, shrinks=shrinks)
            steps.append(Step(solver, ActiveSetSolver(), when.worth_another_statement))
    return steps


def _precise_steps(model: Model) -> list[Step]:
    steps, tube = [], _zero_width(model)
    if tube is not None:
        steps.append(
            Step(ActiveSetSolver(), None, when.zero_width_needs_more_bits, Start.BEST, tube)
        )
    if not PivotingSolver().supports(model):
        return steps
    if tube is not None:
        condition = when.zero_width_can_have_more_bits
        steps.append(Step(PivotingSolver(), None, condition, Start.BEST, tube))
    return [*steps, Step(PivotingSolver(), when=when.needs_more_bits, start=Start.BEST)]


def _raw_steps(model: Model, options: Options, statements: Statements | None) -> list[Step]:
    assert statements is not None
    assert options.program is not None
    steps = [Step(StatementSolver(options.cvxpy_solver, statements, options.program.statement))]
    if RaySearch().supports(model):
        steps.append(Step(RaySearch(), when=when.no_answer))
    return steps


def plan_to_continue(form: Form, beta: Floats, options: Options) -> Plan:
    """For a form that no problem states, as a diagnosis makes them, from this β."""
    space = form.space
    data = TrainingSet(space.kernel, space.X, space.X, centre=False, copies=space.copies)
    model = Model(data, lambda _: form, np.ones(space.X.shape[0]))
    steps = [Step(ActiveSetSolver(lambda _: space), when=when.nothing_optimal)]
    if space.is_large and not space.is_explicit:
        steps = [Step(SMO(lambda _: space))]
    elif space.is_explicit and _suits_ipm(*space.matrix.shape) and len(beta) > _FEW_STEPS:
        steps.insert(0, Step(InteriorPoint(lambda _: space)))
    return Plan(model, options, steps, DualAnswer(form, beta))


# The penalty λ‖w‖₁.


def _l1_steps(
    model: Model, options: Options, statements: Statements | None, start: DualAnswer | None
) -> list[Step]:
    """Its solvers start from a w. On a small problem CVXPY's solver supplies one."""
    data, solver = model.data, _l1_solver(model, options)
    steps = [Step(solver)]
    if statements is not None and start is None and _is_for_cvxpy(model, options):
        name = options.program.statement if options.program else PRIMAL
        stated = StatementSolver(options.cvxpy_solver, statements, name)
        steps = [Step(stated, solver), Step(solver, when=when.no_answer, start=Start.ZERO)]
    fits = data.is_small or data.X.shape[0] * (data.dimension or 0) <= _LASSO_ENTRIES
    if fits and ColumnActiveSet().supports(model) and not isinstance(solver, ColumnActiveSet):
        steps.append(Step(ColumnActiveSet(), when=when.nothing_optimal))
    if model.needs_given_digits and data.centre and data.kernel.keeps_inputs:
        steps.append(Step(solver, None, when.nothing_optimal, Start.ZERO, _shifted(model)))
    return steps


def _shifted(model: Model) -> Relaxation:
    """Moving the origin changes only b. Done exactly, it keeps the digits that an offset takes."""
    given = fractions(model.data.given)
    shifted = model.with_data(X=floats(given - given[0]), shared=None)
    return Relaxation("with the first row as the origin", shifted, lambda beta: True)


def _l1_solver(model: Model, options: Options) -> AnySolver:
    if options.names_own_solver:
        return named_solver(options.solver, model)
    if Simplex().supports(model):
        return Simplex()
    return ColumnActiveSet() if model.data.is_small else ColumnSMO()


# Any composite.


def _composite_steps(model: CompositeModel, options: Options) -> list[Step]:
    """Newton's method solves them all. It goes on from any solver that is quicker."""
    if options.names_own_solver:
        first = named_solver(options.solver, model)
    elif _is_wide(model) and (by_features := SparseWeights(_composite_solver)).supports(model):
        first = by_features
    else:
        first = _composite_solver(model)
    if isinstance(first, Newton) or not options.falls_back:
        return [Step(first)]
    return [
        Step(first),
        Step(Newton(), when=when.fell_short, start=Start.BEST),
        Step(Newton(), when=when.went_astray, start=Start.ZERO),
    ]


def _is_wide(model: CompositeModel) -> bool:
    features = (model.data.dimension or 0) * model.terms.outputs
    return features > min(max(FEW_FEATURES, model.terms.n_points), _NARROW)


def _composite_solver(model: CompositeModel) -> AnySolver:
    data, terms = model.data, model.terms
    features = (data.dimension or 0) * terms.outputs
    rows_on_f = int(np.count_nonzero(np.diff(terms.residuals.A.indptr)))
    is_narrow = data.has_low_rank and _suits_ipm(rows_on_f, features)
    if is_narrow and CompositeInteriorPoint().supports(model):
        return CompositeInteriorPoint()
    most_long_rows = _FEW_LONG_ROWS if terms.outputs == 1 else 0
    suits_smo = data.has_explicit_features or long_rows(model) <= most_long_rows
    if suits_smo and not data.is_small and CompositeSMO().supports(model):
        return CompositeSMO()
    return Newton()


# Least squares.


def _least_squares_steps(model: LeastSquaresModel, options: Options) -> list[Step]:
    """The factorisation gives the answer. CVXPY's, where that is quick, is held against it."""
    refused = InputError(
        "Least squares is solved directly, in one factorisation, so the iterative solvers SMO and "
        "IPM, and warm_start, do not apply. Use solve()."
    )
    if options.warm_start is not None:
        raise refused
    try:
        first = named_solver(options.solver, model) if options.names_own_solver else Factorisation()
    except InputError:
        raise refused from None
    steps = [Step(first)]
    if PreciseFit().supports(model):
        steps.append(Step(PreciseFit(), when=when.fit_needs_more_bits, start=Start.BEST))
    is_quick = options.solver == AUTO and model.entries <= _STATED_FIT_ENTRIES
    if is_quick or options.names_cvxpy_solver or options.program is not None:
        finisher = None if options.raw else Refinement()
        steps.append(Step(StatedFit(options.cvxpy_solver), finisher, start=Start.BEST))
    return steps


# Any convex program.


def _conic_steps(model: ConicModel, options: Options) -> list[Step]:
    name, given = options.cvxpy_solver, model.given
    # Solvers do badly with a huge bound, which seldom binds. The check has every row.
    far, infinite = given.far_rows(1e8), given.far_rows(1e150)
    if options.raw:
        return [Step(ConicSolver(name, infinite, equilibrates=False, is_tight=False))]
    omissions = [infinite] if (far == infinite).all() else [far, infinite]
    tightness = [True, False] if given.cones else [False]  # cones need a close start to be polished
    solvers = [
        ConicSolver(name, omitted, equilibrates=equilibrates, is_tight=is_tight)
        for omitted, is_tight, equilibrates in product(omissions, tightness, [True, False])
    ]
    later = [Step(solver, Polish(), when.nothing_optimal_in_time) for solver in solvers[1:]]
    return [Step(solvers[0], Polish()), *later]

"""The exact optimum of one of our programs from its statement alone, with its predictor."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from convexsvm.certificate.exact_kkt import exact_certificate
from convexsvm.duality.quadratic import KKTPoint
from convexsvm.duality.quadratic_reading import ReadQuadratic, read_quadratic
from convexsvm.duality.statement import GRAM_DUAL
from convexsvm.errors import InputError, NotCertifiedError
from convexsvm.model.arguments import in_fractions
from convexsvm.model.derived.exact import by_name
from convexsvm.model.derived.exact_data import ExactData
from convexsvm.model.derived.exact_kernel import KernelStatement
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.lowering.base import Lowering
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.solutions.exact_program import ExactEditedSolution, ExactProgramSolution
from convexsvm.model.subclasses.overrides import is_users_own
from convexsvm.model.subclasses.primal import require_meaning
from convexsvm.model.tasks.classification import HullDistance
from convexsvm.model.tasks.outliers import OutlierDetection
from convexsvm.numerics.arrays import Numbers, Targets
from convexsvm.numerics.elimination import SparseVector, dot
from convexsvm.numerics.number_systems import RATIONALS
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.rational.optimum import NoExactOptimumError, proved_optimum
from convexsvm.solvers.rational.ranges import ends_in_x, ends_in_z

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram


def solve_exact_edited(program: "AnyProgram", deadline: Deadline) -> ExactEditedSolution:
    """For a primal or a dual, with or without edits. The program is left as it is."""
    problem, lowering = program.problem, program.problem.lowering()
    lowering.require_rational()
    if lowering.targets is not None and lowering.targets.ndim > 1:
        raise InputError(
            f"solve_exact() gives a predictor with one output, and {type(problem).__name__} has "
            "one for each class. derive().solve_exact() gives its w and b as fractions."
        )
    require_meaning(program)
    data, expansion = ExactData(problem), None
    if program.statement == GRAM_DUAL:
        assert isinstance(lowering, KernelLowering)
        data.note(lowering.problem.gram, data.gram, is_computed=True)
    elif data.features is None:
        expansion = KernelStatement(program, data)
    statement = data.restated(expansion or program)
    read = read_quadratic(statement.cvxpy, statement.constraints, data.read)
    try:
        point = proved_optimum(read.program, deadline)
    except NoExactOptimumError:
        if lowering.has_alpha and not (lowering.has_l1_penalty or is_users_own(problem)):
            with suppress(NotCertifiedError):  # it may have its own error, even without the edits
                problem.solve_exact(time_limit=deadline.as_time_limit())
        raise

    factor = _factor(lowering)
    try:
        point, b, b_interval = _centred(lowering, program, read, point, factor, deadline)
        found = by_name(statement.cvxpy, read, point)
        alpha = _alpha(lowering, program, found, factor)
        w, coefficients = _weights(lowering, program, found, alpha, expansion)
    except KeyError as error:
        raise InputError(
            f"The {program.statement} of {type(problem).__name__} has no variable or constraint "
            f"named {error}, from which the predictor is read."
        ) from None
    w, predictor, values = data.fit(w, coefficients, b)
    variables = dict(found.variables)
    if expansion is not None and program.is_primal:
        variables = {
            name: each for name, each in (variables | {"w": w}).items() if each is not None
        }
    if program.edits and not program.is_primal:
        _require_unshifted(lowering, program, found, b)
    return ExactEditedSolution(
        title=f"{problem!r}, edited" if program.edits else repr(problem),
        objective=found.objective,
        variables=variables,
        multipliers=found.multipliers,
        w=w,
        b=b,
        b_interval=b_interval,
        alpha=alpha,
        classes=_classes(lowering),
        decision_values=values,
        predictor=predictor,
        certificate=exact_certificate(found.objective),
        sample=lowering.sample(floats(values), _half_width(lowering, variables)),
    )


def _factor(lowering: Lowering) -> Fraction:
    """What the statements' objective and multipliers are times the form's, as 2λ in a ridge."""
    if not isinstance(lowering, KernelLowering) or lowering.model.bare_form.factor == 1:
        return Fraction(1)
    exact: Any = in_fractions(lowering.problem).lowering()
    return Fraction(exact.model.precise_form(RATIONALS)[0].factor)


def _centred(
    lowering: Lowering,
    program: "AnyProgram",
    read: ReadQuadratic,
    point: KKTPoint,
    factor: Fraction,
    deadline: Deadline,
) -> tuple[KKTPoint, Fraction, Any]:
    """The optimum whose b is in the middle of its range, with that b and that range."""
    if program.is_primal:
        function, ends_in = read.slopes(lowering.intercept_in(program)), ends_in_x
    else:
        function, ends_in = _intercept_of_dual(lowering, read, factor), ends_in_z

    def intercept(at: KKTPoint) -> Any:
        b = dot(function, at.x if program.is_primal else at.z)
        return RATIONALS.nearest(np.array([b]))[0]

    low, high = ends_in(read.program, point, function, deadline)
    if low is not None and high is not None:  # the optima are a convex set
        point = KKTPoint((low.x + high.x) / 2, (low.z + high.z) / 2)
    least = -np.inf if low is None else intercept(low)
    return point, intercept(point), (least, np.inf if high is None else intercept(high))


def _intercept_of_dual(lowering: Lowering, read: ReadQuadratic, factor: Fraction) -> SparseVector:
    """b, as a linear function of the multipliers."""
    assert isinstance(lowering, KernelLowering)
    shares = {"balance": 1 / factor} if lowering.problem.intercept else {}
    if isinstance(lowering.task, HullDistance):
        shares = {"positive": Fraction(1, 2), "negative": Fraction(-1, 2)}
    elif isinstance(lowering.task, OutlierDetection):
        shares = {"total": Fraction(1)}
    return {read.rows[name].item(): RATIONALS.number(share) for name, share in shares.items()}


def _alpha(
    lowering: Lowering, program: "AnyProgram", found: ExactProgramSolution, factor: Fraction
) -> Any:
    """None where a primal has no constraint with a multiplier for each row."""
    if not program.is_primal:
        variables = found.variables
        if "alpha_plus" in variables:
            return variables["alpha_plus"] - variables["alpha_minus"]
        return variables["alpha"]
    shape = (program.problem.n_samples,)
    by_row = {name: each for name, each in found.multipliers.items() if np.shape(each) == shape}
    if not lowering.has_alpha:
        return None
    if {"above", "below"} <= by_row.keys() and lowering.targets is not None:
        return by_row["above"] - by_row["below"]
    return by_row["fit"] / factor if "fit" in by_row else by_row.get("margin")


def _weights(
    lowering: Lowering,
    program: "AnyProgram",
    found: ExactProgramSolution,
    alpha: Numbers,
    expansion: KernelStatement | None,
) -> tuple[Numbers | None, Numbers | None]:
    """Either w, or the c of w = Σ cᵢφ(xᵢ)."""
    if program.is_primal and expansion is None:
        return found.variables["w"], None
    if program.is_primal and expansion is not None:
        coefficients = fractions(np.zeros(program.problem.n_samples))
        coefficients[expansion.points] = found.variables["w"]
        return None, coefficients
    assert isinstance(lowering, KernelLowering)
    if lowering.has_l1_penalty:
        return found.multipliers["upper"] - found.multipliers["lower"], None
    return None, fractions(lowering.problem.signs) * alpha


def _require_unshifted(
    lowering: Lowering, dual: "AnyProgram", found: ExactProgramSolution, b: Fraction
) -> None:
    """An edit can add a constant to the multiplier that stands for b, as `solve` would find."""
    copy, values = dual.subject_to([]), {**found.multipliers, **found.variables}
    copy.assign({name: floats(np.array(each, object)) for name, each in values.items()})
    in_floats = lowering.edited_predictor(copy, RowsInW(sparse.csr_array((0, 0)), np.zeros(0))).b
    scalars = [abs(each) for each in found.multipliers.values() if not np.ndim(each)]
    if abs(float(in_floats) - b) > 1e-14 * max([abs(b), *scalars]):
        raise InputError(
            "An edit of this dual is constant wherever the dual's equalities hold, so b cannot be "
            "read from their multipliers. Leave that edit out, or edit the primal."
        )


def _classes(lowering: Lowering) -> Targets | None:
    if isinstance(lowering, KernelLowering) and isinstance(lowering.task, OutlierDetection):
        return np.array([-1, 1])
    return getattr(lowering.problem, "classes", None)


def _half_width(lowering: Lowering, variables: Mapping[str, Any]) -> float | None:
    """Of the margin or the tube, for a picture."""
    if not isinstance(lowering, KernelLowering):
        return None
    if len(lowering.model.bare_form.sums) < 2:  # the problem fixes it
        return lowering.task.half_width(np.zeros(0))
    width = variables.get("rho", variables.get("epsilon"))
    return None if width is None else float(width)

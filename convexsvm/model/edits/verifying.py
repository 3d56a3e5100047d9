"""`verify` for a program that has no form: an edited one, or the primal of a user's class."""

import copy
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.duality.cvxpy_internals import value_of
from convexsvm.errors import (
    InfeasibleError,
    InputError,
    NotCertifiedError,
    UnboundedError,
    UnknownVariableError,
)
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.edits.bounds import has_exact_features, widened
from convexsvm.model.edits.solve import solve_edited
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.rationals import floats
from convexsvm.solvers.options import Options
from convexsvm.verification.candidate import read_beta, read_intercept, read_numbers

if TYPE_CHECKING:
    from convexsvm.model.program import AnyProgram


def verify_program(
    program: "AnyProgram", given: Mapping[str, ArrayLike], tol: float, rigorous: bool
) -> ProgramCertificate | KKTCheck:
    """`given` has "alpha", "b" and the variables by name. Or they have their values."""
    options = Options(tol=tol)
    if given:
        variables, multipliers = read_parts(program, given)
    else:
        variables, multipliers = _left_by_a_solver(program)
    are_judged = bool(given and multipliers)
    is_rounded = not has_exact_features(program)
    if is_rounded and rigorous:
        raise InputError(
            "rigorous=True needs the linear kernel here, since the program has any other's "
            "values only as floats. Compute features, and pass them as X."
        )
    certifier, allowance, optimum = Certifier(program.cvxpy, program.constraints), 0.0, None
    # Only a solve shows what a kernel's rounding is worth. With cones it is also the quickest way
    # to good multipliers.
    if is_rounded or not (rigorous or are_judged or program.cvxpy.is_qp()):
        solution, z = _own_solve(program, options, is_needed=is_rounded)
        if solution is not None:
            assert isinstance(solution.certificate, KKTCheck)
            allowance = solution.certificate.kernel_allowance
        if solution is not None and not are_judged:
            multipliers = {**certifier.term_multipliers(z), **solution.multipliers, **multipliers}
            optimum = solution.objective if solution.certificate.optimal else None
    values = {program.variables[name].id: value for name, value in variables.items()}
    found = certifier.certify(
        values,
        multipliers,
        options,
        rigorous=rigorous,
        judges_multipliers=are_judged,
        optimum=optimum,
    )
    return widened(found, program, allowance) if isinstance(found, ProgramCertificate) else found


def _own_solve(
    program: "AnyProgram", options: Options, *, is_needed: bool
) -> tuple[StatedSolution | None, Floats]:
    """The best solution, and any multipliers of its conic form."""
    try:
        return solve_edited(copy.copy(program), options, lambda: None)
    except (NotCertifiedError, InfeasibleError, UnboundedError) as error:
        best = getattr(error, "solution", None)
        if best is None and is_needed:
            raise
        return best, np.zeros(0)


def _left_by_a_solver(program: "AnyProgram") -> tuple[dict[str, Numbers], dict[str, object]]:
    variables = {name: value_of(each) for name, each in program.variables.items()}
    if any(each is None for each in variables.values()):
        raise InputError(
            "There is nothing to verify. Give alpha, or w and b, or solve program.cvxpy first."
        )
    multipliers = {name: each.dual_value for name, each in program.constraints.items()}
    return variables, {name: each for name, each in multipliers.items() if each is not None}


def read_parts(
    program: "AnyProgram", given: Mapping[str, ArrayLike]
) -> tuple[dict[str, Numbers], dict[str, object]]:
    """The values of the program's variables, and the multipliers of its constraints, by name."""
    named = {name: value for name, value in given.items() if name not in ("alpha", "b")}
    multipliers: dict[str, object] = {}
    if "alpha" in given and _has_alpha_only_in_w(program):
        named.setdefault("w", _combined(program, given["alpha"]))
    elif "alpha" in given:
        for name, value in _from_alpha(program, given["alpha"]).items():
            if name in program.variables:
                named[name] = value
            elif name in program.constraints:
                multipliers[name] = value
        if not multipliers and program.is_primal:
            raise InputError("No constraint of this program has α as its multiplier. Give w and b.")
    if "b" in given and program.is_primal:
        named |= _from_b(program, given["b"])
    if not program.is_primal:  # its w and b follow from α, and are not among its variables
        named.pop("w", None)
        if not named:
            raise InputError("The answer to a dual is its alpha. Give that.")
    return {name: _in_its_shape(program, name, value) for name, value in named.items()}, multipliers


def _has_alpha_only_in_w(program: "AnyProgram") -> bool:
    """Whether no constraint has α as its multiplier, and yet w is sure to be Σ αᵢyᵢφ(xᵢ)."""
    problem = program.problem
    if not program.is_primal or program.constraints.keys() & {"margin", "fit", "above"}:
        return False
    lowering = problem.lowering()
    if not isinstance(lowering, KernelLowering):
        return False
    return not (problem.has_explicit_features or lowering.problem.stated_features.further_points)


def _combined(primal: "AnyProgram", alpha: ArrayLike) -> Floats:
    """Σ αᵢyᵢφ(xᵢ), with a column for each output."""
    problem: Any = primal.problem
    shape = problem.n_samples, *primal.variables["w"].shape[1:]
    by_row = floats(_read_array(alpha, "alpha", shape, "one for each row of X"))
    return np.asarray(problem.features.T @ (problem.signs * by_row.T).T)


def _from_alpha(program: "AnyProgram", value: ArrayLike) -> dict[str, Numbers]:
    """α under each name that a statement may have for it, as a variable or as a multiplier."""
    lowering = program.problem.lowering()
    if not isinstance(lowering, KernelLowering):
        raise InputError("Least squares has no alpha. Give w and b.")
    if program.is_primal and program.variables["w"].ndim > 1:
        return {}
    model = lowering.model
    alpha = model.sides * read_beta(value, model)
    if model.data.copies == 1:
        multiplier = alpha * model.bare_form.factor
        return {"alpha": alpha, "margin": multiplier, "fit": multiplier}
    plus, minus = alpha.reshape(2, -1)
    return {"alpha_plus": plus, "alpha_minus": minus, "above": plus, "below": minus}


def _from_b(program: "AnyProgram", value: ArrayLike) -> dict[str, Numbers]:
    """The intercept is a variable, or for the one-class SVM its negative."""
    intercept = program.problem.lowering().intercept_in(program)
    if not (variables := intercept.variables()):
        for each in np.ravel(value):
            read_intercept(each, intercept=False)
        return {}
    b = _read_array(value, "b", variables[0].shape, "the intercept")
    return {variables[0].name(): b if intercept is variables[0] else -b}


def _in_its_shape(program: "AnyProgram", name: str, value: ArrayLike) -> Numbers:
    if name not in program.variables:
        raise UnknownVariableError(name, ", ".join(program.variables))
    variable = program.variables[name]
    wanted = "one for each column of problem.features" if name == "w" else "one for each entry"
    return _read_array(value, name, variable.shape, wanted)


def _read_array(value: ArrayLike, name: str, shape: tuple[int, ...], wanted: str) -> Numbers:
    if len(shape) > 1 and np.ndim(value) == len(shape):
        if np.shape(value) != shape:
            raise InputError(f"{name} has shape {np.shape(value)}, but needs {shape}.")
        value = np.ravel(value)
    return read_numbers(value, name, math.prod(shape), wanted).reshape(shape)

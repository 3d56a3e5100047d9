"""`verify` for a program that has no form: an edited one, or the primal of a user's class."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.conic_kkt import KKTCheck
from convexsvm.certificate.program_report import ProgramCertificate
from convexsvm.duality.cvxpy_internals import value_of
from convexsvm.errors import InputError, NotCertifiedError, UnknownVariableError
from convexsvm.model.derived.certify import Certifier
from convexsvm.model.edits.bounds import has_exact_features, widened
from convexsvm.model.edits.solve import solve_edited
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.numerics.arrays import Numbers
from convexsvm.solvers.options import Options
from convexsvm.verification.candidate import read_intercept, read_numbers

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
    allowance = 0.0
    if not has_exact_features(program):
        if rigorous:
            raise InputError(
                "rigorous=True needs the linear kernel here, since the program has any other's "
                "values only as floats. Compute features, and pass them as X."
            )
        allowance, solved = _own_solve(program, options)
        multipliers = {**solved, **multipliers} if not are_judged else multipliers
    values = {program.variables[name].id: value for name, value in variables.items()}
    found = Certifier(program.cvxpy, program.constraints).certify(
        values, multipliers, options, rigorous=rigorous, judges_multipliers=are_judged
    )
    return widened(found, program, allowance) if isinstance(found, ProgramCertificate) else found


def _own_solve(program: "AnyProgram", options: Options) -> tuple[float, Mapping[str, object]]:
    """Only a solve shows what a kernel's rounding is worth. Its multipliers are of use too."""
    try:
        solution = solve_edited(copy.copy(program), options, lambda: None)
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        solution = error.solution
    assert isinstance(solution.certificate, KKTCheck)
    return solution.certificate.kernel_allowance, solution.multipliers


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
    if "alpha" in given:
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


def _from_alpha(program: "AnyProgram", value: ArrayLike) -> dict[str, Numbers]:
    """α under each name that a statement may have for it, as a variable or as a multiplier."""
    lowering = program.problem.lowering()
    if not isinstance(lowering, KernelLowering):
        raise InputError("Least squares has no alpha. Give w and b.")
    alpha = read_numbers(value, "alpha", program.problem.n_samples, "one for each row of X")
    if lowering.model.data.copies == 1:
        multiplier = alpha * lowering.model.bare_form.factor
        return {"alpha": alpha, "margin": multiplier, "fit": multiplier}
    plus, minus = np.abs(lowering.model.beta_of(alpha)).reshape(2, -1)
    return {"alpha_plus": plus, "alpha_minus": minus, "above": plus, "below": minus}


def _from_b(program: "AnyProgram", value: ArrayLike) -> dict[str, Numbers]:
    """The intercept is a variable, or for the one-class SVM its negative."""
    intercept = program.problem.lowering().intercept_in(program)
    b = read_numbers(value, "b", 1, "the intercept")
    if not (variables := intercept.variables()):
        read_intercept(value, intercept=False)
        return {}
    return {variables[0].name(): b if intercept is variables[0] else -b}


def _in_its_shape(program: "AnyProgram", name: str, value: ArrayLike) -> Numbers:
    if name not in program.variables:
        raise UnknownVariableError(name, ", ".join(program.variables))
    variable = program.variables[name]
    wanted = "one for each column of problem.features" if name == "w" else "one for each entry"
    flat = np.ravel(value) if variable.ndim > 1 and np.shape(value) == variable.shape else value
    return read_numbers(flat, name, variable.size, wanted).reshape(variable.shape)

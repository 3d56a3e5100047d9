"""The primal of a class from outside the package, from which a predictor must be read."""

from typing import TYPE_CHECKING

from convexsvm.duality.statement import Statement, require_continuous
from convexsvm.errors import InputError
from convexsvm.model.subclasses.overrides import is_users_own, overridden
from convexsvm.solvers.budget import Deadline

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


def checked_primal(
    problem: "AnyProblem", deadline: Deadline, program: "AnyProgram | None"
) -> "AnyProgram":
    """This program if it is a primal, and otherwise the problem's."""
    problem.lowering().prepare_features(deadline)
    primal = program if program and program.is_primal else problem.primal()
    if not isinstance(primal, Statement):
        raise InputError(
            f"The primal of {type(problem).__name__} is a {type(primal).__name__}. Return "
            "self.program(...), or an edit of super().primal()."
        )
    if primal.problem is not problem:  # which has the labels that the user gave
        primal = primal.with_constraints(problem)
    require_meaning(primal)
    return primal


def require_meaning(program: "AnyProgram") -> None:
    """Raise unless a user's own statement or edits give a predictor, and always the same one."""
    problem, parts = program.problem, dict(program.added)
    if is_users_own(problem):
        if program.is_primal:
            _require_predictor(problem, program)
        parts = {f"The constraint {name!r}": each for name, each in program.constraints.items()}
        parts["The objective"] = program.cvxpy.objective.expr
    w = program.variables["w"] if program.is_primal else None
    problem.lowering().require_kernel_meaning(parts, w)


def _require_predictor(problem: "AnyProblem", primal: "AnyProgram") -> None:
    """Raise unless this primal is convex, and has the w and b of f = w·φ(x) + b."""
    require_continuous(primal.cvxpy)
    name, w, width = type(problem).__name__, primal.variables.get("w"), problem.features.shape[1]
    if "features" in overridden(type(problem)):
        raise InputError(
            f"{name} has features of its own, which new points would not get. Give them as a "
            "kernel or a basis, or pass them as X."
        )
    if w is None or w.shape != (width,):
        raise InputError(
            f'The primal of {name} needs the variable cp.Variable({width}, name="w"), with an '
            "entry for each column of self.features."
        )
    if not primal.cvxpy.is_dcp():
        raise InputError(f"CVXPY cannot tell that the primal of {name} is convex.")
    try:
        size = problem.lowering().intercept_in(primal).size
    except KeyError as error:
        raise InputError(
            f"The primal of {name} has no variable {error}. Give its intercept that name. If it "
            "has none, give intercept=False."
        ) from None
    if size != 1:
        raise InputError(f"The intercept of {name} has {size} entries, and must be one number.")

"""Which solver `solver="auto"` means."""

from typing import Any

from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.sizes import FEW_FEATURES, has_explicit_features, has_low_rank, is_small
from convexsvm.numerics.arrays import Matrix
from convexsvm.numerics.limits import INTERIOR_POINT_FEATURES, SMALL_ROWS
from convexsvm.solvers.external.cvxpy_solvers import DEFAULT_SOLVER, quadratic_solvers

AUTO, FAST = "AUTO", "FAST"  # the second is the first without CVXPY for the small problems
SMO, IPM = STRUCTURED_SOLVERS = "SMO", "IPM"
WITHOUT_CVXPY = FAST, *STRUCTURED_SOLVERS

# Where the features outnumber the rows, SMO is quicker, but only the IPM ignores their scales.
_NARROW = 1_000
# On few rows the whole Gram matrix costs less than the normal equations of all but a few features.
# So SMO goes first there, and the IPM takes over if they are badly scaled.
_FEWEST_FEATURES = 40


def solver_name(solver: Any, structured: tuple[str, ...] = ()) -> str:
    """The name, in capitals, that a `solver=` argument gives: AUTO, one of these, or CVXPY's."""
    name = solver.upper() if isinstance(solver, str) else ""
    if name in (AUTO, DEFAULT_SOLVER, *structured) or name in quadratic_solvers():
        return name
    if name in WITHOUT_CVXPY:
        raise InputError(
            f"{name} reads a problem's own arrays, and no CVXPY statement. "
            f"Use problem.solve({name!r})."
        )
    raise InputError(
        f"solver is {solver!r}, which is no installed solver for quadratic programs. "
        f"Use 'auto' or one of {', '.join(structured + quadratic_solvers())}."
    )


def structured_solvers(name: str, kernel: Kernel, X: Matrix) -> list[str]:
    """The one that is named, or those to try in turn, or none if the problem is for CVXPY."""
    features = kernel.dimension(X.shape[1]) or 0
    has_normal_equations = has_explicit_features(kernel, X) and features <= INTERIOR_POINT_FEATURES
    if name == IPM and not has_normal_equations:
        raise InputError(
            f"solver='IPM' needs at most {INTERIOR_POINT_FEATURES:,} explicit features, which "
            f"{kernel!r} does not give on these data. Use 'SMO' or 'auto'."
        )
    if name in STRUCTURED_SOLVERS:
        return [name]
    is_ours = name == FAST or (name == AUTO and not is_small(kernel, X))
    if not is_ours:
        return []
    if kernel.keeps_inputs:
        return [IPM if suits_ipm(X.shape[0], features) else SMO]
    if not (has_low_rank(kernel, X) and features <= FEW_FEATURES):
        return [SMO]
    return [SMO] * (X.shape[0] <= SMALL_ROWS and features > _FEWEST_FEATURES) + [IPM]


def suits_ipm(rows: int, features: int) -> bool:
    return features <= min(max(_NARROW, rows / 3), INTERIOR_POINT_FEATURES)

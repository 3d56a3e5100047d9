"""One call of `cvxpy.Problem.solve`, which keeps to a deadline and hears Ctrl-C."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.duality.cvxpy_internals import ID_COUNTER, Solution, SolverStats
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.external.native import call_native, in_own_thread

_ERRORS = (cp.SolverError, ValueError, TypeError, ArithmeticError, AttributeError)
_INTERRUPTED = "interrupted"
_ECOS_INTERRUPTED, _GUROBI_INTERRUPTED = -4, 11
_ENTRIES_PER_VARIABLE = 100  # which take a solver about as long


class Failure(NamedTuple):
    """What a solver raised, as text, since not every library's errors can be pickled."""

    message: str
    is_type_error: bool


class _Answer(NamedTuple):
    """`solution` and `statistics` are CVXPY's, without the solver's own objects."""

    solution: Solution
    statistics: SolverStats


def solve_in_time(
    problem: cp.Problem,
    solver: str,
    settings: Callable[[float], dict[str, object]],
    deadline: Deadline,
    *,
    is_small: bool,
    verbose: bool = False,
) -> Failure | None:
    """Leave the answer in `problem`, or else say why there is none, or raise a `CallError`.

    `settings` gives the solver's options for the seconds that are left when it starts.
    """
    task = _Task(problem, solver, settings)
    found = call_native(
        task, deadline, is_small=is_small, is_finished=_is_finished, verbose=verbose
    )
    if isinstance(found, Failure):
        return found
    if problem.solution is None or problem.solution.primal_vars is not found.solution.primal_vars:
        problem.unpack(found.solution)  # it was a copy that was solved
        problem._solver_stats = found.statistics
    return None


def portable(problem: cp.Problem) -> Callable[[], cp.Problem]:
    """A function that gives this problem without its solver, here or in another process."""
    return partial(_rebuilt, problem.objective, problem.constraints, ID_COUNTER.count)


def _rebuilt(
    objective: cp.Minimize | cp.Maximize, constraints: list[cp.Constraint], next_id: int
) -> cp.Problem:
    if ID_COUNTER.count < next_id:  # CVXPY tells parts apart by ids, which a worker counts from 1
        ID_COUNTER.count = next_id
    return cp.Problem(objective, constraints)


def size_of(problem: cp.Problem) -> int:
    """About how many entries a solver's matrices and their factors have."""
    size = _ENTRIES_PER_VARIABLE * sum(each.size for each in problem.variables())
    size += sum(each.size**2 for each in problem.constraints if isinstance(each, cp.PSD))
    for matrix in (each.value for each in problem.constants() if each.ndim == 2):
        if sparse.issparse(matrix):
            # Rows and columns with one entry, such as those of slacks, cause no fill.
            rows = sparse.csr_array(matrix)
            rows = rows[np.diff(rows.indptr) > 1]
            columns = np.count_nonzero(np.unique_counts(rows.indices).counts > 1)
            size += matrix.nnz + min(rows.shape[0], columns) ** 2
        else:
            size += matrix.size + min(matrix.shape) ** 2
    return int(size)


@dataclasses.dataclass
class _Task:
    problem: cp.Problem
    solver: str
    settings: Callable[[float], dict[str, object]]

    def __call__(self, deadline: Deadline) -> _Answer | Failure:
        problem, earlier = self.problem, self.problem.solver_stats
        solve = partial(problem.solve, solver=self.solver, **self.settings(deadline.remaining))
        failure = None
        try:
            # The certificate, and not the solver's opinion of itself, judges accuracy.
            with silenced():
                if self.solver == "HIGHS":
                    in_own_thread(solve)
                else:
                    solve()
        except BaseException as error:
            # Clarabel's Rust may panic, as at the tip of a power cone, and that is no `Exception`.
            is_panic = type(error).__name__ == "PanicException"
            is_solvers_own = is_panic or type(error).__module__.startswith(self.solver.lower())
            if not (isinstance(error, _ERRORS) or is_solvers_own):
                raise
            failure = error
        said = "" if problem.solver_stats is earlier else _own_status(problem.solver_stats)
        if said == _INTERRUPTED:  # the solver took Ctrl-C for itself, and Python never heard of it
            raise KeyboardInterrupt
        if failure is not None:
            return Failure(_words(failure, self.solver, said), isinstance(failure, TypeError))
        found = problem.solution
        return _Answer(
            Solution(found.status, found.opt_val, found.primal_vars, found.dual_vars, {}),
            dataclasses.replace(problem.solver_stats, extra_stats=None),
        )

    def __getstate__(self) -> dict[str, object]:
        """A problem that has been solved holds its solver, which cannot be pickled."""
        return vars(self) | {"problem": portable(self.problem)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, problem=state["problem"]())


def _is_finished(found: _Answer | Failure) -> bool:
    final = cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED
    return isinstance(found, _Answer) and found.solution.status in final


def _words(error: BaseException, solver: str, own_status: str) -> str:
    text = " ".join(str(error).split()) or type(error).__name__
    if text == f"The solver {solver} cannot solve this problem.":
        return f"{text} It lacks a cone that the program needs. CLARABEL has them all."
    if text.startswith(f"Solver '{solver}' failed. Try another"):  # which gives no cause
        return f"Its own status was {own_status!r}." if own_status else ""
    return text if text.endswith(".") else f"{text}."


def _own_status(statistics: SolverStats) -> str:
    """In the solver's words, as far as CVXPY keeps them."""
    own = statistics.extra_stats
    if own is None:
        return ""
    match statistics.solver_name:
        case "OSQP":
            return str(own.info.status)
        case "SCS":
            return str(own["info"]["status"])
        case "ECOS":
            info = own["info"]
            return _INTERRUPTED if info["exitFlag"] == _ECOS_INTERRUPTED else info["infostring"]
        case "GUROBI" if own.Status == _GUROBI_INTERRUPTED:
            return _INTERRUPTED
    return ""

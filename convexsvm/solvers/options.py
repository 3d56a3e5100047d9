"""What the user asked of one solve."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.duality.statement import Statement
from convexsvm.features.training_set import SharedFeatures
from convexsvm.numerics.machine.cores import all_cores
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.cvxpy_solvers import DEFAULT_SOLVER
from convexsvm.solvers.progress import Listener, Progress

AUTO, FAST = "AUTO", "FAST"  # the second is the first without CVXPY for the small problems


@dataclass(frozen=True)
class Options:
    """The arguments of one solve.

    Attributes
    ----------
    solver : str
        The name that was given, in capitals: `AUTO`, `FAST`, one of our solvers or one of CVXPY's.
    cvxpy_solver : str
        The one that any CVXPY statement goes to, with these `cvxpy_settings`.
    program : Statement, optional
        The statement that the user called `solve` on.
    raw : bool
        Whether that gets solved as it is, and the answer comes back untouched.
    warm_start : optional
        An earlier answer, as the user gave it.
    shared : dict, optional
        The features that a series of solves has in common.
    leaves_values : bool
        Whether to leave the answer in the CVXPY program. Nobody sees one that the solve has stated.
    falls_back : bool
        Whether others may go on from where a named solver stops.
    max_operations : float
        A limit on the arithmetic, which unlike a deadline is repeatable.
    listener : Listener, optional
        What gets the iterates, for a convergence curve.
    """

    solver: str = AUTO
    tol: float = DEFAULT_TOL
    deadline: Deadline = field(default_factory=Deadline)
    cvxpy_solver: str = DEFAULT_SOLVER
    cvxpy_settings: Mapping[str, object] = field(default_factory=dict)
    program: Statement | None = None
    raw: bool = False
    warm_start: object = None
    progress: bool | None = None
    shared: SharedFeatures | None = None
    leaves_values: bool = True
    falls_back: bool = True
    max_operations: float = math.inf
    listener: Listener | None = None

    @property
    def is_automatic(self) -> bool:
        return self.solver in (AUTO, FAST)

    @property
    def names_cvxpy_solver(self) -> bool:
        return self.solver == self.cvxpy_solver

    @property
    def names_own_solver(self) -> bool:
        return not (self.is_automatic or self.names_cvxpy_solver)

    def progress_of(self, solver: str) -> Progress:
        """What this solver reports to."""
        return Progress(solver, self.tol, self.progress, self.listener)

    @contextmanager
    def budget(self, solver: str, terms: int) -> Iterator[Budget]:
        """What a structured solve of so many terms may spend, with its cores and progress bar."""
        with all_cores(), self.progress_of(solver) as progress:
            yield Budget.for_terms(terms, self.deadline, progress, self.max_operations)

"""What a plan is made of: steps, each with its solvers and the condition on which it is taken."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from convexsvm.display import Report, Reported, Table
from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Numbers
from convexsvm.solvers.base import Answer, AnyModel, AnySolver
from convexsvm.solvers.options import Options
from convexsvm.solvers.results import Run


class Condition(NamedTuple):
    """When a step is taken, in words and as a test of the run so far."""

    words: str
    holds: Callable[[Run], bool]


ALWAYS = Condition("", lambda run: True)


class Start(Enum):
    GIVEN = auto()  # the user's warm start, if there is one
    BEST = auto()  # the best result so far, and without one the same as GIVEN
    ZERO = auto()


class Relaxation(NamedTuple):
    """An easier `model`, whose answer counts for the plan's own if its β passes `holds`."""

    words: str
    model: Model
    holds: Callable[[Numbers], bool]


@dataclass(frozen=True)
class Step:
    """The `solver`, and then any `finisher` on each of its answers.

    With a `relaxation`, they solve that in place of the plan's model.
    """

    solver: AnySolver
    finisher: AnySolver | None = None
    when: Condition = ALWAYS
    start: Start = Start.GIVEN
    relaxation: Relaxation | None = None

    def __str__(self) -> str:
        words = str(self.solver)
        if self.relaxation is not None:
            words += f" {self.relaxation.words}"
        if self.start is Start.ZERO:
            words += " starting from 0"
        if self.finisher is not None:
            words += f", then {self.finisher}"
        return words


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Reported):
    """The solvers that a solve would try, in order. `print` shows them.

    Attributes
    ----------
    steps : list
        Each step runs a solver, and may run a second one to refine the answer. A later step is
        taken only if its condition holds, so most solves end after the first. In their names, SMO
        is sequential minimal optimisation and IPM is an interior-point method.
    solver : str
        The name of the first solver, which is usually that of `solution.solver`.

    Examples
    --------
    >>> cs.SoftMargin([0, 1, 2, 3], [0, 0, 1, 1]).plan().solver
    'CLARABEL'
    """

    model: AnyModel
    options: Options
    steps: list[Step]
    start: Answer | None = None
    can_leave_floats: bool = False  # whether to go on when a kernel overflows float64
    title: str = "Plan"
    remarks: tuple[str, ...] = ()

    @property
    def solver(self) -> str:
        """The name of the first solver."""
        return self.steps[0].solver.name

    def _report(self) -> Report:
        first, *later = self.steps
        lines = [
            str(first),
            *(f"{step}, if {step.when.words}" if step.when.words else str(step) for step in later),
        ]
        rows = [(f"{number}.", line) for number, line in enumerate(lines, 1)]
        return [Table(self.title, rows), *self.remarks]

    def __repr__(self) -> str:
        return str(self)

"""What `check_dual` returns, and how it prints."""

from dataclasses import dataclass
from typing import Any

from convexsvm.display import Table
from convexsvm.numerics.deferred import Deferred
from convexsvm.phrases import counted
from convexsvm.stored import stored
from convexsvm.verification.report import Verification

NO_CHANGE = "On these data that does not change the optimum."


@stored
@dataclass(frozen=True, eq=False, repr=False)
class DualCheck:
    """Whether a dual that someone derived has the problem's optimum. It is true if it has.

    Attributes
    ----------
    correct : bool
        Whether `value` is within `tol` of `optimum`, relatively, or within 1e-9 of an optimum of 0.
    value : float
        The dual's optimal value, negated if it has the primal's sense, as when both minimise.
    optimum : float
        The problem's certified optimum.
    tol : float
        The tolerance of the comparison.
    findings : tuple of str
        The terms and constraints that differ from the derived dual's, and how its variables were
        read.
    verification : Verification or None
        The report on its solution as α, if it has one variable with an entry for each row.
    counterexample : Problem or None
        If a function's dual is right on your data and wrong on other data, the problem with those
        data. `value`, `optimum` and `findings` are then about that problem.
    trials : int
        The number of problems besides yours on which a function's dual was found right.

    Examples
    --------
    This dual lacks the ½ on its quadratic term.

    >>> x, y = np.array([0, 1, 3, 4]), np.array([-1, -1, 1, 1])
    >>> alpha = cp.Variable(4, nonneg=True)
    >>> gain = cp.sum(alpha) - cp.square((x * y) @ alpha)
    >>> check = cs.HardMargin(x, y).check_dual(cp.Problem(cp.Maximize(gain), [y @ alpha == 0]))
    >>> check.correct, round(check.value, 6), round(check.optimum, 6)
    (False, 0.25, 0.5)
    >>> check.findings[0].partition(":")[0]
    'Your quadratic term is 2 times what it should be'
    """

    correct: bool
    value: float
    optimum: float
    tol: float
    findings: tuple[str, ...]
    verification: Verification | None
    counterexample: Any = None
    trials: int = 0
    untested_constraints: Deferred[tuple[str, ...]] | None = None

    @property
    def untested(self) -> tuple[str, ...]:
        """The constraints that could be left out with no change in the optimum.

        It takes a solve for each constraint, when it is first read. It is empty for a wrong dual.
        """
        return () if self.untested_constraints is None else self.untested_constraints.value

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        rows = [("its value", f"{self.value:.10g}"), ("true optimum", f"{self.optimum:.10g}")]
        if self.counterexample is not None:
            rows.append(("other data", repr(self.counterexample)))
        return "\n".join([str(Table(self._headline, rows)), *self.findings, *self._advice()])

    @property
    def _headline(self) -> str:
        if self.counterexample is not None:
            return "This dual is right on your data, but has the WRONG optimum on other data."
        if not self.correct:
            return "This dual has the WRONG optimum."
        where = "these data"
        if self.trials:
            where = f"your data and on {counted(self.trials, 'other problem')}"
        opening = f"This dual has the right optimum on {where}"
        if NO_CHANGE in self.findings:
            return f"{opening}, but it differs from the derived dual."
        if self.untested:
            return f"{opening}, but they do not test every constraint."
        return f"{opening}, and they test every constraint."

    def _advice(self) -> list[str]:
        if not self.untested:
            return []
        lines = [
            f"Not tested: {each}. The optimum is the same without this constraint."
            for each in self.untested
        ]
        if not self.trials:
            lines.append(
                "To try other data, give check_dual a function from a problem to its dual."
            )
        return lines

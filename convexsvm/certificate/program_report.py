"""What the certificate of any convex program says."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from convexsvm.certificate.report import Certificate
from convexsvm.display import Report, Table, plain
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_SHARES = 6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProgramReport(Certificate):
    """What a `ProgramCertificate` and a `KKTCheck` have in common.

    The `verify` of an edited primal adds `by_row`, which judges the same answer row by row.
    """

    checks: str
    kernel_allowance: float = 0.0
    by_row: Callable[[], Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"by_row": None}  # which holds the program

    @property
    def frame(self) -> "pd.DataFrame":
        """The KKT table of an answer to an edited primal, as that of a `Verification`."""
        return self._verification().frame

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw an answer to an edited primal beside its optimum. See `plots.verification`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        **options
            Those of `plots.verification`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return cast("Axes", self._verification().plot(ax, **options))

    def _verification(self) -> Any:
        if self.by_row is None:
            raise InputError(
                "This certificate knows no rows of data. A table or a picture comes from a "
                "solution, or from verify on a problem or a primal. A dual has none, nor a pickle."
            )
        return self.by_row()

    def _figures(self) -> Report:
        return [*super()._figures(), textwrap.fill(self.checks, 96)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProgramCertificate(ProgramReport):
    """lower ≤ optimum ≤ upper, from a feasible point of a program and one of its derived dual.

    It has the attributes of a `Certificate`, of which these differ or are new.

    Attributes
    ----------
    gaps : mapping from str to float
        The share of upper − lower that each constraint and each nonlinear term holds, by name. A
        share is 0 where that part meets its KKT condition.
    residuals : mapping from str to float
        "feasibility" is the most by which the answer breaks a constraint, relative to the terms of
        that row. A solve adds those of a `KKTCheck`.
    repair : float
        How far the answer was moved to make it feasible, relative to its size.
    point : mapping from str to ndarray
        The answer as it was made feasible, by the name of each variable.
    checks : str
        What the bounds rest on, and for an infeasible answer the constraint that it breaks.
    kernel_allowance : float
        By how much each bound was moved for the rounding of a problem's features or kernel.

    Examples
    --------
    >>> x = cp.Variable(name="x")
    >>> problem = cp.Problem(cp.Minimize(cp.square(x)), [(x >= 1).set_label("floor")])
    >>> x.value = 1.5
    >>> certificate = cs.derive(problem).verify()
    >>> certificate.verdict, round(certificate.lower, 6), round(certificate.upper, 6)
    ('suboptimal', 1.0, 2.25)
    >>> {name: round(gap, 6) for name, gap in certificate.gaps.items()}
    {'floor': 1.0, 'square': 0.25}
    """

    gaps: Mapping[str, float]
    point: Mapping[str, Floats]

    @property
    def scale(self) -> float:
        # What `relative_gap` is relative to.
        if self.relative_gap:
            return (self.upper - self.lower) / self.relative_gap
        return abs(self.upper) or 1.0

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"gaps": dict(self.gaps)}

    def _figures(self) -> Report:
        *figures, checks = super()._figures()
        if self.verdict == "suboptimal":
            shares = sorted(self.gaps.items(), key=lambda each: -each[1])[:_MOST_SHARES]
            rows = [
                (plain(name), f"{gap:.3g}") for name, gap in shares if gap > 1e-6 * shares[0][1]
            ]
            figures += [Table("Where the gap is", rows)] if rows else []
        return [*figures, checks]

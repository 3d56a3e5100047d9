"""What `verify` and `audit` say."""

import copy
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from convexsvm.advice import Message, RowNumber
from convexsvm.certificate.failures import NO_ROWS, SHOWN_ROWS, Failure, apart, worst_first
from convexsvm.certificate.report import Certificate
from convexsvm.certificate.table import Sample, kkt_table
from convexsvm.display import Report
from convexsvm.errors import InputError
from convexsvm.features.predictor import Predictor
from convexsvm.numerics.arrays import Floats, Indices, MatrixLike, Targets, largest
from convexsvm.numerics.deferred import Deferred, higher
from convexsvm.stored import stored

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

VERIFY_TOL = 1e-6
NO_SLIP = "No known slip explains this answer."
_ABOUT_ALPHA = ("box", "balance", "multipliers", "stationarity", "complementarity")


@stored
class Slip(NamedTuple):
    """A mistake that explains a candidate: its `kind`, and a sentence on it."""

    kind: str
    message: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verification(Certificate):
    """The certificate of a candidate, with what it implies. `print` gives a report.

    It has the attributes of a `Certificate`, and these.

    Attributes
    ----------
    title : str
        The name and the settings of the problem.
    problem : Problem or None
        The problem that the candidate was held against. A pickle leaves it out.
    given : tuple of str
        Which of "alpha", "w" and "b" the candidate had. The others were filled in.
    alpha : array of shape (n,) or (n, k), or None
        The multipliers that were judged: the candidate's own, or else the optimal ones.
    w : array of shape (n_features,) or (n_features, k), or None
        The weights that were judged. None if the kernel has too many features to list.
    b : float, or array of shape (k,) with k outputs
        The intercept that was judged: the candidate's own, or else the best for its w.
    decision_values : array of shape (n,) or (n, k)
        The candidate's f on each row of X.
    edge : float or None
        Half the width of the candidate's margin or tube, in f, if the formulation has one.
    sample_gaps : array of shape (n,)
        The part of the gap that each row holds. It is 0 where a row meets its KKT condition.
    weight_gap : float
        The rest of the gap, which for an SVM is ½‖w − Σ αᵢyᵢφ(xᵢ)‖².
    w_distance : float
        An optimal w is within this distance of the candidate's.
    decision_distance : float
        On every row of X, an optimal decision value is within this of the candidate's.
    rigorous : bool
        Whether the bounds are a proof.
    notes : tuple of str
        What was assumed, and any advice.
    rows : int array of shape (n,), or None
        For one pair of classes in a larger model, the rows of X that the arrays are for.
    diagnosis : Deferred
        The search for the `slips`, which runs when they are first read.

    Examples
    --------
    >>> problem = cs.SoftMargin([0, 1, 3, 4], [0, 0, 1, 1], C=10)
    >>> problem.verify(alpha=[0, 0.5, 0.5, 0], b=-2).optimal
    True
    >>> report = problem.verify(alpha=[0, 0.5, 0.5, 0], b=2)
    >>> report.verdict, [slip.kind for slip in report.slips]
    ('suboptimal', ['sign of b'])
    """

    title: str
    b: float | Floats
    decision_values: Floats
    sample_gaps: Floats
    weight_gap: float
    w_distance: float
    decision_distance: float
    rigorous: bool
    notes: tuple[str, ...] = ()
    rows: Indices | None = None
    diagnosis: Deferred[tuple[Slip, ...]]
    problem: Any = None
    given: tuple[str, ...] = ()
    alpha: Floats | None = None
    w: Floats | None = None
    edge: float | None = None
    slack: Floats | None = None
    predictor: Predictor | None = None
    program: Any = None  # where the candidate was for an edited primal
    sample: Sample | None = None
    classes: Targets | None = None
    is_maximised: bool = False

    def __getstate__(self) -> dict[str, Any]:
        # These hold the data, and perhaps a function of the user's that cannot be pickled.
        left_out = "problem", "program", "predictor", "optimum"
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def decision_function(self, Z: MatrixLike) -> Floats:
        """Evaluate the candidate's f at new points.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The new points, one in each row.

        Returns
        -------
        ndarray of shape (m,), or (m, k) with an output for each of k classes
        """
        return self._known_predictor()(Z)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the candidate beside the optimum. See `plots.verification`.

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
        self._known_predictor()
        return cast("Axes", higher("plots").verification(self, ax=ax, **options))

    def _require_problem(self) -> None:
        if self.problem is None:
            raise InputError(
                "A verification that was pickled or copied has lost its problem. Call verify again."
            )

    def _known_predictor(self) -> Predictor:
        self._require_problem()
        if self.predictor is None:
            raise InputError("No function f could be made of this answer. Give w and b.")
        return self.predictor

    @cached_property
    def optimum(self) -> Any:
        """The solution of the problem, or of the edited program, that the candidate was for."""
        self._require_problem()
        return (self.problem if self.program is None else copy.copy(self.program)).solve()

    @property
    def frame(self) -> "pd.DataFrame":
        """The KKT table, with a row for each point: y, f, alpha, slack, role, and what fails."""
        if self.sample is None:
            raise InputError("This verification was stored without its rows. Call verify again.")
        return kkt_table(self, self, self.decision_values, self.edge)

    @property
    def failing_rows(self) -> Indices:
        """The rows that fail a KKT condition, by their places in `decision_values`."""
        return np.unique(self._rows_of(self.failures))

    @property
    def worst_rows(self) -> Indices:
        """Up to five rows: those that break a constraint, and then those that hold the most gap."""
        return self._worst if self.rows is None else self.rows[self._worst]

    @property
    def _worst(self) -> Indices:
        if self.optimal:
            return NO_ROWS
        broken = self._rows_of(each for each in self.failures if each.is_constraint)
        by_gap = worst_first(np.flatnonzero(self.sample_gaps > self._least_gap), self.sample_gaps)
        ranked = np.append(broken, by_gap)
        if not len(ranked):  # the bounds are those of a stretched w, which has hidden the gap
            ranked = self._rows_of(self.failures)
        _, firsts = np.unique(ranked, return_index=True)
        return ranked[np.sort(firsts)[:SHOWN_ROWS]]

    @property
    def _least_gap(self) -> float:
        """If no row held more of the gap than this, their sum would be within the tolerance."""
        gaps = self.sample_gaps
        sizes = [abs(bound) for bound in (self.lower, self.upper) if abs(bound) < np.inf]
        within_tol = self.tol * max(sizes, default=0.0) / len(gaps)
        return float(max(within_tol, 1e-6 * largest(gaps[gaps < np.inf])))

    @staticmethod
    def _rows_of(failures: Iterable[Failure]) -> Indices:
        return np.concatenate([NO_ROWS, *(each.rows for each in failures if each.rows is not None)])

    @property
    def slips(self) -> tuple[Slip, ...]:
        """The known mistakes whose mending closes the gap. They are sought on first use."""
        return self.diagnosis.value

    def summary(self) -> dict[str, Any]:
        names = ("w_distance", "decision_distance", "rigorous")
        return (
            super().summary()
            | {"b": np.asarray(self.b).tolist()}
            | {name: getattr(self, name) for name in names}
            | {"worst_rows": self.worst_rows.tolist(), "notes": list(map(str, self.notes))}
            | {"slips": [slip._asdict() for slip in self.slips]}
        )

    def _reasons(self) -> list[str]:
        """Without an α of the candidate's own, it is the objective that shows what is wrong."""
        is_sharp = self.rounding <= self.relative_gap / 1000 < np.inf
        if self.verdict != "suboptimal" or "alpha" in self.given or not is_sharp:
            return super()._reasons()
        ends = (self.lower, self.upper) if self.is_maximised else (self.upper, self.lower)
        return ["its objective is {}, and the optimum is {}".format(*apart(*ends))]

    @property
    def _blames_alpha(self) -> bool:
        return super()._blames_alpha and "alpha" in self.given

    def _clause(self, failure: Failure) -> str:
        return failure.clause(self.rows)

    def _remarks(self) -> Report:
        return remarks(self, [slip.message for slip in self.slips], self.notes)

    def _figures(self) -> Report:
        return [self.title, *super()._figures()]

    @property
    def _has_our_alpha(self) -> bool:
        return bool(self.given) and "alpha" not in self.given and self.alpha is not None

    def _shown_residuals(self) -> list[str]:
        """Without α, only what w and b miss by themselves, unless the verdict rests on more."""
        if self._has_our_alpha and self.verdict != "not certified":
            missed = [kind for kind, size in self.residuals.items() if size > self.tol]
            return [kind for kind in missed if kind not in _ABOUT_ALPHA]
        return super()._shown_residuals()

    def _rows(self) -> list[tuple[str, str]]:
        distances = {"w": self.w_distance, "f": self.decision_distance}
        rows = super()._rows() + [
            (f"error in {name}", f"at most {bound:.1e}")
            for name, bound in distances.items()
            if bound < np.inf
        ]
        if self.given and not self.optimal:
            if self._has_our_alpha:
                rows.append(("α", "not given, so the bounds use an optimal one"))
            if self.stretch > 1 + self.tol:
                rows.append(("w and b", f"multiplied by {self.stretch:.6g} for the upper bound"))
        gaps, least = self.sample_gaps[self._worst], self._least_gap
        shares = [f" (gap {gap:.2g})" if least < gap < np.inf else "" for gap in gaps]
        if worst := list(map(Message, map(RowNumber, self.worst_rows), shares)):
            rows.append(("worst rows", Message(worst[0], *(Message(", ", r) for r in worst[1:]))))
        return rows


def no_slips(decimals: int | None = None) -> tuple[Slip, ...]:
    """The diagnosis where there is nothing to seek."""
    return ()


def remarks(result: Certificate, slips: list[str], notes: tuple[str, ...]) -> Report:
    """The paragraphs on the slips, or on there being none, and then the notes."""
    if not (slips or result.optimal):
        slips = [NO_SLIP]
    return [textwrap.fill(text, 96, subsequent_indent="  ") for text in (*slips, *notes)]

"""What `verify` and `audit` say."""

import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from convexsvm.advice import Message, RowNumber
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate, Verdict
from convexsvm.display import Report, Table
from convexsvm.errors import InputError
from convexsvm.features.predictor import Predictor
from convexsvm.numerics.arrays import Floats, Indices, MatrixLike
from convexsvm.numerics.deferred import Deferred, higher
from convexsvm.stored import stored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERIFY_TOL = 1e-6

_WORST_ROWS = 5
_WORST_PARTS = 3
_BROKEN = {
    "box": "Some α is outside its bounds.",
    "balance": "α misses an equality constraint of the dual, such as Σ αᵢyᵢ = 0.",
    "margin": "The classifier misses the hard margin.",
    "feasibility": "w and b break a constraint of the primal.",
}
_VERDICTS_FROM_WORST: tuple[Verdict, ...] = ("infeasible", "suboptimal", "not certified", "optimal")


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
    predictor: Predictor | None = None

    def __getstate__(self) -> dict[str, Any]:
        # These hold the data, and perhaps a function of the user's that cannot be pickled.
        return vars(self) | {"problem": None, "predictor": None}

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

    def _known_predictor(self) -> Predictor:
        if self.problem is None:
            raise InputError(
                "A verification that was pickled or copied has lost its problem. Call verify again."
            )
        if self.predictor is None:
            raise InputError("No function f could be made of this answer. Give w and b.")
        return self.predictor

    @property
    def worst_rows(self) -> Indices:
        """The rows that hold the most of the gap, the worst first."""
        return self._worst if self.rows is None else self.rows[self._worst]

    @property
    def _worst(self) -> Indices:
        rows = np.argsort(-self.sample_gaps, kind="stable")[:_WORST_ROWS]
        return rows[self.sample_gaps[rows] > 1e-6 * min(self.sample_gaps[rows[0]], 1e300)]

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

    def _report(self) -> Report:
        lines = [slip.message for slip in self.slips]
        if not self.optimal and not lines:
            lines = ["None of the usual slips was found."]
        if self.verdict == "infeasible" and not self.slips:
            broken = (kind for kind in _BROKEN if self.residuals.get(kind, 0) > self.tol)
            lines[:0] = [_BROKEN[kind] for kind in broken]
        if self.verdict == "not certified" and self.relative_gap <= self.tol:
            limit = RESIDUAL_TO_GAP * self.tol
            lines.insert(0, f"The gap is small enough, but a KKT residual is above {limit:g}.")
        return [self.title, *super()._report(), *map(_wrapped, [*lines, *self.notes])]

    def _rows(self) -> list[tuple[str, str]]:
        rows = [
            *super()._rows(),
            ("error in w", _at_most(self.w_distance)),
            ("error in f", _at_most(self.decision_distance)),
        ]
        if not self.optimal and len(self.worst_rows):
            shares = zip(self.worst_rows, self.sample_gaps[self._worst], strict=True)
            first, *others = (Message(RowNumber(row), f" (gap {gap:.2g})") for row, gap in shares)
            rows.append(("worst rows", Message(first, *(Message(", ", each) for each in others))))
        return rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointVerification(Certificate):
    """A model that is several problems: one for each pair of classes, or class, or target.

    It has the attributes of a `Certificate`, of which these differ or are new.

    Attributes
    ----------
    parts : mapping to Verification
        The report on each problem, by its pair of classes, its class or its target.
    lower, upper : float
        The sums of the parts' bounds.
    verdict, relative_gap, residuals
        The worst among the parts.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> X, y = [[0], [1], [3], [4], [6], [7]], [0, 0, 1, 1, 2, 2]
    >>> report = cs.audit(SVC(kernel="linear", tol=1e-9).fit(X, y), X, y)
    >>> report.verdict, list(report.parts)
    ('optimal', [(0, 1), (0, 2), (1, 2)])
    """

    parts: Mapping[Hashable, Verification]

    @classmethod
    def of(cls, parts: Mapping[Hashable, Verification]) -> "JointVerification":
        """The report on a model, from those on its parts.

        Parameters
        ----------
        parts : mapping to Verification
            The report on each part, by its name.
        """
        each = list(parts.values())
        worst = max(each, key=lambda part: part.relative_gap)
        kinds = dict.fromkeys(key for part in each for key in part.residuals)
        slack = 2.0**-52 * len(each)
        lowers, uppers = np.array([(part.lower, part.upper) for part in each]).T
        return cls(
            lower=float(lowers.sum() - slack * np.abs(lowers).sum()),
            upper=float(uppers.sum() + slack * np.abs(uppers).sum()),
            relative_gap=worst.relative_gap,
            residuals={key: max(part.residuals.get(key, 0.0) for part in each) for key in kinds},
            tol=worst.tol,
            verdict=min((part.verdict for part in each), key=_VERDICTS_FROM_WORST.index),
            rounding=worst.rounding,
            repair=max(part.repair for part in each),
            precision=worst.precision,
            parts=parts,
        )

    @property
    def slips(self) -> tuple[Slip, ...]:
        """The first slip of each kind among the parts."""
        found = [slip for part in self.parts.values() for slip in part.slips]
        return tuple({slip.kind: slip for slip in reversed(found)}.values())[::-1]

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes of all the parts, each once."""
        return tuple(dict.fromkeys(note for part in self.parts.values() for note in part.notes))

    def summary(self) -> dict[str, Any]:
        parts = [{"part": key, **part.summary()} for key, part in self.parts.items()]
        return super().summary() | {"notes": list(map(str, self.notes)), "parts": parts}

    def _report(self) -> Report:
        ranked = sorted(
            self.parts.items(),
            key=lambda item: (_VERDICTS_FROM_WORST.index(item[1].verdict), -item[1].relative_gap),
        )
        verdicts = Counter(part.verdict for _, part in ranked)
        title = f"{len(ranked)} parts: " + ", ".join(f"{n} {name}" for name, n in verdicts.items())
        rows = [
            (f"part {key!r}", f"{part.verdict}, relative gap {part.relative_gap:.1e}")
            for key, part in ranked[:_WORST_PARTS]
        ]
        if len(ranked) > len(rows):
            rows.append((f"{len(ranked) - len(rows)} more", "none of them worse"))
        # A slip's figures are those of one part, so it is told of the worst that has it.
        slips: dict[str, str] = {}
        for key, part in ranked[:_WORST_PARTS]:
            for slip in part.slips:
                slips.setdefault(slip.kind, f"Part {key!r}: {slip.message}")
        remarks = map(_wrapped, [*slips.values(), *self.notes])
        return [Table(title, rows), *super()._report(), *remarks]

    def _rows(self) -> list[tuple[str, str]]:
        kinds = {"lower bound": ", summed", "upper bound": ", summed", "relative gap": ", worst"}
        return [(name + kinds.get(name, ""), text) for name, text in super()._rows()]


def reworded_report(result: Verification, reword: Callable[[str], str]) -> str:
    """What `print` gives, with each value in its table put through `reword`."""
    blocks = [
        Table(block.title, [(name, reword(value)) for name, value in block.rows])
        if isinstance(block, Table)
        else block
        for block in result._report()
    ]
    return "\n".join(map(str, blocks))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 96, subsequent_indent="  ")


def _at_most(bound: float) -> str:
    return f"at most {bound:.1e}" if bound < np.inf else "no bound"

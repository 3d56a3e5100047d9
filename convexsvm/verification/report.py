"""What `verify` and `audit` say."""

import textwrap
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from convexsvm.advice import Message, RowNumber
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate, Verdict
from convexsvm.display import Report, Table
from convexsvm.numerics.arrays import Floats, Indices
from convexsvm.numerics.deferred import Deferred
from convexsvm.stored import stored

VERIFY_TOL = 1e-6

_WORST_ROWS = 5
_WORST_PARTS = 3
_BROKEN = {
    "box": "Some α is outside its bounds.",
    "balance": "α misses an equality constraint of the dual, such as Σ αᵢyᵢ = 0.",
    "margin": "The classifier misses the hard margin.",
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

    `sample_gaps` splits the gap by row, and `weight_gap` is the rest of it: ½‖w − Σ αᵢyᵢφ(xᵢ)‖².
    An optimal w is within `w_distance` of the candidate's, and on every row of X an optimal
    decision value is within `decision_distance` of the candidate's. `b` and `decision_values` are
    those that were judged. If `rigorous`, the bounds are a proof. For one pair of classes in a
    larger model, `rows` says which rows of X the arrays are for.
    """

    title: str
    b: float
    decision_values: Floats
    sample_gaps: Floats
    weight_gap: float
    w_distance: float
    decision_distance: float
    rigorous: bool
    notes: tuple[str, ...] = ()
    rows: Indices | None = None
    diagnosis: Deferred[tuple[Slip, ...]]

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
        names = ("b", "w_distance", "decision_distance", "rigorous")
        return (
            super().summary()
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

    `lower` and `upper` are the sums over the `parts`. All else is the worst of them.
    """

    parts: Mapping[Any, Verification]

    @classmethod
    def of(cls, parts: Mapping[Any, Verification]) -> "JointVerification":
        each = list(parts.values())
        worst = max(each, key=lambda part: part.relative_gap)
        slack = 2.0**-52 * len(each)
        lowers, uppers = np.array([(part.lower, part.upper) for part in each]).T
        return cls(
            lower=float(lowers.sum() - slack * np.abs(lowers).sum()),
            upper=float(uppers.sum() + slack * np.abs(uppers).sum()),
            relative_gap=worst.relative_gap,
            residuals={key: max(part.residuals[key] for part in each) for key in worst.residuals},
            tol=worst.tol,
            verdict=min((part.verdict for part in each), key=_VERDICTS_FROM_WORST.index),
            rounding=worst.rounding,
            repair=max(part.repair for part in each),
            precision=worst.precision,
            parts=parts,
        )

    @property
    def slips(self) -> tuple[Slip, ...]:
        """The first of each kind among the parts."""
        found = [slip for part in self.parts.values() for slip in part.slips]
        return tuple({slip.kind: slip for slip in reversed(found)}.values())[::-1]

    @property
    def notes(self) -> tuple[str, ...]:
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

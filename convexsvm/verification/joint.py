"""What `audit` says of a model that is several problems."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from convexsvm.advice import Message
from convexsvm.certificate.report import Certificate, Verdict, main_reason
from convexsvm.display import Report, Table
from convexsvm.verification.report import Slip, Verification, remarks

if TYPE_CHECKING:
    import pandas as pd

_WORST_PARTS = 3
_VERDICTS_FROM_WORST: tuple[Verdict, ...] = ("infeasible", "suboptimal", "not certified", "optimal")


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

    @property
    def frame(self) -> "pd.DataFrame":
        """The KKT tables of all the parts, one below the other. The column `part` says which."""
        import pandas as pd  # which only this needs, and which is slow to load

        tables = [part.frame for part in self.parts.values()]
        return pd.concat(
            table.assign(part=[key] * len(table))
            for key, table in zip(self.parts, tables, strict=True)
        )

    @property
    def headline(self) -> str:
        """How many of the parts are optimal, and what is wrong with the worst."""
        count, (key, worst) = len(self.parts), self._ranked()[0]
        if self.optimal:
            return f"The model is optimal: so is each of its {count} parts."
        passed = sum(part.optimal for part in self.parts.values())
        share = "any" if not passed else count - passed
        verdict = "could not be certified" if self.verdict == "not certified" else "is not optimal"
        start = f"The model {verdict} in {share} of its {count} parts, such as {key!r}: "
        return Message(start, main_reason(worst), ".")

    def _ranked(self) -> list[tuple[Hashable, Verification]]:
        """The worst part first."""
        return sorted(
            self.parts.items(),
            key=lambda item: (_VERDICTS_FROM_WORST.index(item[1].verdict), -item[1].relative_gap),
        )

    def _remarks(self) -> Report:
        # A slip's figures are those of one part, so it is told of the worst that has it.
        slips: dict[str, str] = {}
        for key, part in self._ranked()[:_WORST_PARTS]:
            for slip in part.slips:
                slips.setdefault(slip.kind, f"Part {key!r}: {slip.message}")
        return remarks(self, list(slips.values()), self.notes)

    def _figures(self) -> Report:
        ranked = self._ranked()
        verdicts = Counter(part.verdict for _, part in ranked)
        title = f"{len(ranked)} parts: " + ", ".join(f"{n} {name}" for name, n in verdicts.items())
        rows = [
            (f"part {key!r}", f"{part.verdict}, relative gap {part.relative_gap:.1e}")
            for key, part in ranked[:_WORST_PARTS]
        ]
        if len(ranked) > len(rows):
            rows.append((f"{len(ranked) - len(rows)} more", "none of them worse"))
        return [Table(title, rows), *super()._figures()]

    def _rows(self) -> list[tuple[str, str]]:
        kinds = {"lower bound": ", summed", "upper bound": ", summed", "relative gap": ", worst"}
        return [(name + kinds.get(name, ""), text) for name, text in super()._rows()]

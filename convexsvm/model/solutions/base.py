"""What a solve returns: arrays, a predictor and a certificate. No CVXPY object, so it pickles."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.report import Certificate
from convexsvm.display import Report, Reported, Table
from convexsvm.features.predictor import Predictor
from convexsvm.numerics.arrays import Floats, frozen
from convexsvm.numerics.deferred import Deferred, higher
from convexsvm.solvers.results import Provenance
from convexsvm.stored import stored

_SHOWN_WEIGHTS = 10


@stored
class Sample(NamedTuple):
    """The training rows, as far as a picture needs them.

    Only `points` of one or two features are kept. `targets` is y = ±1 or t, and `values` is f.
    `edge` is half the width of the margin or the tube, in f, if there is one.
    """

    points: Floats | None
    targets: Floats | None
    values: Floats
    edge: float | None


class Predicting:
    """What a solution has, in floats or in fractions."""

    w: Any
    predictor: Predictor
    sample: Sample

    @property
    def feature_names(self) -> list[str] | None:
        """A name for each entry of `w`."""
        columns = self.predictor.columns
        if self.w is None:
            return None
        return self.predictor.kernel.feature_names(columns.names or columns.width)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the picture that suits the problem, on new axes or these, and return the axes."""
        return higher("plots").solution(self, ax=ax)


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Predicting, Reported):
    """f(x) = w·φ(x) + b, with its objective and certificate. `print` gives a short report.

    `unrounded` holds the answer with every digit that the predictor uses, as fractions where
    floats would lose some, in the form that `problem.verify(**solution.unrounded)` takes.
    """

    title: str
    objective: float
    w: Floats | None
    b: float
    certificate: Certificate
    provenance: Provenance
    predictor: Predictor
    sample: Sample
    unrounded: Mapping[str, Any]
    remarks: tuple[str | Deferred[str], ...] = ()

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    @abstractmethod
    def predict(self, Z: Any) -> NDArray[Any]:
        """For each row of Z its class, or in a regression f."""

    @property
    def solver(self) -> str:
        """The name of the one that ran. `provenance` says more."""
        return self.provenance.solver

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of this result should know."""
        return tuple(map(str, self.remarks))

    def summary(self) -> dict[str, Any]:
        """The main figures as plain numbers, lists and text."""
        return {
            "objective": self.objective,
            **self.certificate.summary(),
            "solver": self.solver,
            "w": None if self.w is None else self.w.tolist(),
            "b": self.b,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: objective {self.objective:.13g}, {self._verdict}>"

    def _report(self) -> Report:
        certificate = self.certificate
        rows = [
            ("objective", f"{self.objective:.13g}, {self._verdict}"),
            *self._bound_rows(),
            ("relative gap", f"{certificate.relative_gap:.1e}"),
            ("KKT residual", f"{certificate.largest_residual:.1e}"),
            *self._report_rows(),
            *[("precision", certificate.precision)] * (certificate.precision != "float64"),
            ("solver", str(self.provenance)),
        ]
        return [Table(self.title, rows), *self.notes]

    @property
    def _verdict(self) -> str:
        return "certified optimal" if self.certificate.optimal else self.certificate.verdict.upper()

    def _bound_rows(self) -> list[tuple[str, str]]:
        return [
            ("bounds", f"{self.certificate.lower:.16g} ≤ optimum ≤ {self.certificate.upper:.16g}")
        ]

    @abstractmethod
    def _report_rows(self) -> list[tuple[str, str]]: ...

    def _weight_rows(self) -> list[tuple[str, str]]:
        if self.w is None:
            return []
        shown = [f"{weight:.6g}" for weight in self.w[:_SHOWN_WEIGHTS] + 0.0]
        if len(self.w) > _SHOWN_WEIGHTS:
            shown.append(f"... {len(self.w):,} in all")
        return [("w", f"({', '.join(shown)})")]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeastSquaresSolution(Solution):
    """f(x) = w·φ(x) + b, with `residuals` f(xᵢ) − tᵢ and their weighted root mean square `rmse`.

    `rank` and `condition_number` are those of the centred design with its ridge and with columns
    of unit size; the rank counts the intercept. `analytic` is the solution by QR or SVD, and
    `difference` is how far CVXPY's (w, b) lay from it before any refinement, relative to the
    largest coefficient. Both are None if this is the analytic solution.
    """

    w: Floats
    residuals: Floats
    rmse: float
    rank: int
    n_parameters: int
    condition_number: float
    analytic: "LeastSquaresSolution | None" = None
    difference: float | None = None

    def predict(self, Z: Any) -> Floats:
        return self.predictor(Z)

    def summary(self) -> dict[str, Any]:
        names = ("rmse", "rank", "condition_number", "difference")
        return super().summary() | {name: getattr(self, name) for name in names}

    def _report_rows(self) -> list[tuple[str, str]]:
        rows = [
            ("RMSE", f"{self.rmse:.6g}"),
            *self._weight_rows(),
            ("b", f"{self.b + 0.0:.10g}"),
            ("rank", f"{self.rank} of {self.n_parameters}"),
            ("condition number", f"{self.condition_number:.3g}"),
        ]
        if self.analytic is not None:
            versus = f"RMSE {self.analytic.rmse:.6g}; difference from CVXPY {self.difference:.1e}"
            rows.append(("analytic solution", versus))
        return rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EditedSolution(Solution):
    """The answer to an edited program, whose own `variables` give the predictor.

    `multipliers` has one for each constraint, by name. `alpha` is the dual's variable or the
    multiplier that stands for it, and need not give w. With `classes`, the second is predicted
    where f is above the `threshold`.
    """

    variables: Mapping[str, Any]
    multipliers: Mapping[str, Any]
    alpha: Floats | None
    classes: NDArray[Any] | None
    threshold: float

    def decision_function(self, Z: Any) -> Floats:
        """f for each row of Z."""
        return self.predictor(Z)

    def predict(self, Z: Any) -> NDArray[Any]:
        values = self.predictor(Z)
        return values if self.classes is None else self.classes.take(values > self.threshold)

    @property
    def _verdict(self) -> str:
        return "KKT conditions met" if self.certificate.optimal else super()._verdict

    def _bound_rows(self) -> list[tuple[str, str]]:
        return []

    def _report_rows(self) -> list[tuple[str, str]]:
        return [*self._weight_rows(), ("b", f"{self.b + 0.0:.10g}")]

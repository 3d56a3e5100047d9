"""What a solve returns: arrays, a predictor and a certificate. No CVXPY object, so it pickles."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.certificate.report import Certificate
from convexsvm.certificate.table import Sample, kkt_table
from convexsvm.display import Report, Reported, RowLabels, Table
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.predictor import Predictor
from convexsvm.model.solutions.function_text import function_rows, has_few_features
from convexsvm.model.solutions.remarks import many_alphas_remark, zero_weights_remark
from convexsvm.model.solutions.score import accuracy, r_squared
from convexsvm.numerics.arrays import (
    Floats,
    Matrix,
    MatrixLike,
    Numbers,
    Targets,
    dense,
    frozen,
    largest,
)
from convexsvm.numerics.deferred import Deferred, higher
from convexsvm.numerics.rationals import floats
from convexsvm.numerics.validation import as_weights
from convexsvm.solvers.results import Provenance
from convexsvm.solvers.sparse_alpha.choice import AlphaChoice
from convexsvm.stored import stored

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHOWN_WEIGHTS = 10


def listed(vector: Floats) -> str:
    """Its first entries, for a report."""
    shown = [f"{entry:.6g}" for entry in vector[:_SHOWN_WEIGHTS] + 0.0]
    if len(vector) > _SHOWN_WEIGHTS:
        shown.append(f"... {len(vector):,} in all")
    return f"({', '.join(shown)})"


def sample_of(problem: Any, values: Floats, edge: float | None = None) -> Sample:
    """What a picture or a table needs of this problem, whose f on the rows is `values`."""
    is_gram = isinstance(getattr(problem, "kernel", None), Precomputed)
    points = dense(problem.X) if problem.n_features <= 2 and not is_gram else None
    targets = getattr(problem, "y", getattr(problem, "t", None))
    given = problem.constructor_arguments.get("t")
    has_more_digits = isinstance(given, np.ndarray) and given.dtype == object
    digits = given.ravel() if has_more_digits and given.size == len(values) else None
    return Sample(points, targets, values, edge, problem.row_names, digits)


class Predicting:
    """What solutions in floats and in fractions have in common."""

    w: Numbers | None
    predictor: Predictor
    sample: Sample

    @abstractmethod
    def predict(self, Z: MatrixLike) -> Targets: ...

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the labels that are predicted rightly, or in a regression R².

        R² is 1 − Σ(yᵢ − f(xᵢ))² / Σ(yᵢ − ȳ)². Both scores are those of scikit-learn's `score`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            The points, one in each row.
        y : array-like of shape (m,)
            Their labels or targets. For an outlier detector, 1 is inside and −1 is an outlier.
        sample_weight : array-like of shape (m,), optional
            A weight ≥ 0 for each point. The default is 1.

        Returns
        -------
        float

        Examples
        --------
        >>> cs.HardMargin([0, 2], ["a", "b"]).solve().score([0, 0.5, 1.5, 3], ["a", "b", "b", "b"])
        0.75
        """
        predicted = self.predict(X)
        weights = as_weights(sample_weight, len(predicted))
        if self._labels is None:
            return r_squared(floats(predicted), y, weights)
        return accuracy(predicted, y, self._labels, weights)

    @property
    def _labels(self) -> Targets | None:
        """What `predict` chooses among, or None in a regression."""
        return getattr(self, "classes", None)

    @property
    def feature_names(self) -> list[str] | None:
        """A name for each entry of `w`, or None if there is no `w`."""
        columns = self.predictor.columns
        if self.w is None:
            return None
        if not len(self.w):
            return []
        return self.predictor.kernel.feature_names(columns.names or columns.width)

    def plot(
        self, *, ax: "Axes | None" = None, legend: bool = True, labels: RowLabels = None
    ) -> "Axes":
        """Draw the picture that suits the problem. See `plots.solution`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to draw a legend.
        labels : {"row", "alpha"}, sequence or dict, optional
            What to write beside the points: each row's number, each α that is not 0, or your own
            texts. Give one text for each row, or a dict from a row's number to its text.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return cast("Axes", higher("plots").solution(self, ax=ax, legend=legend, labels=labels))


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Predicting, Reported):
    """What `solve` returns: the function f(x) = w·φ(x) + b, with its certificate.

    `print` gives a short report. It holds no CVXPY object, and can be pickled.

    Attributes
    ----------
    objective : float
        The optimal value.
    w : ndarray of shape (n_features,) or None
        The weights of the explicit features. None if those are infinite or too many.
    b : float
        The intercept.
    certificate : Certificate
        The bounds on the optimum, and the verdict.
    provenance : Provenance
        Which solver ran, and how.
    unrounded : mapping
        The answer with every digit that the predictor uses, as fractions where floats would lose
        some. `problem.verify(**solution.unrounded)` takes it.
    road : str or None
        For a formulation that has only a primal, or for an edit: how it was solved, and why.
    leave_one_out_bound : float or None
        The share of the rows that are support vectors. If each row is left out in turn, and is
        predicted from the others with the same kernel and the same C for each, at most this share
        is misclassified. It is None unless that holds, as it does for two classes with the penalty
        ½‖w‖² and the margin y·f = 1.

    Examples
    --------
    >>> solution = cs.HardMargin([0, 2], ["a", "b"]).solve()
    >>> solution
    <ClassifierSolution: objective 0.5, certified optimal>
    >>> solution.predict([0.5, 3]).tolist()
    ['a', 'b']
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
    road: str | None = None
    leave_one_out_bound: float | None = None
    alpha_choice: AlphaChoice | None = None
    w_is_zero: bool = False  # though a solver may have left rounding errors in it

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def predict(self, Z: MatrixLike) -> Targets:
        """Predict the class of new points, or in a regression the value of f.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The new points, one in each row.

        Returns
        -------
        ndarray of shape (m,)
        """
        return self._predictions(self.predictor(Z))

    def _predictions(self, values: Floats) -> Targets:
        """What is predicted where f has these values."""
        return values

    @property
    def alpha_is_unique(self) -> bool | None:
        """Whether no other α is optimal. None if there is no α, or if this is not known.

        It is worked out when it is first read.
        """
        return None if self.alpha_choice is None else self.alpha_choice.is_unique.value

    @property
    def frame(self) -> "pd.DataFrame":
        """The KKT table, with a row for each point: y, f, alpha, slack, role, and what fails."""
        return kkt_table(self, self.certificate, self.sample.values, self.sample.edge)

    @property
    def solver(self) -> str:
        """The name of the solver that ran. `provenance` says more."""
        return self.provenance.solver

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what a reader of this result should know."""
        return (*self._notes_on_w(), *self._other_notes())

    def _notes_on_w(self) -> list[str]:
        if not (self.w_is_zero and self.certificate.optimal):
            return []
        is_exact = not (self.predictor.weights if self.w is None else self.w).any()
        predicted, are_classes = self._predictions(self.sample.values), self._labels is not None
        return [zero_weights_remark(predicted, are_classes=are_classes, is_exact=is_exact)]

    def _other_notes(self) -> list[str]:
        notes = [str(each) for each in self.remarks]
        if self.alpha_choice is not None and self.alpha_is_unique is False:
            notes.append(many_alphas_remark(is_vertex=self.alpha_choice.is_vertex))
        return notes

    def summary(self) -> dict[str, Any]:
        """The main figures, in a dict of plain numbers, lists and text."""
        return {
            "objective": self.objective,
            **self.certificate.summary(),
            "solver": self.solver,
            "w": None if self.w is None else self.w.tolist(),
            "b": np.asarray(self.b).tolist(),
            "notes": list(self.notes),
            **({"road": self.road} if self.road else {}),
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
        ]
        if certificate.precision != "float64":
            rows.append(("precision", certificate.precision))
        if self.road:
            rows.append(("method", self.road))
        rows.append(("solver", str(self.provenance)))
        opening = self._notes_on_w() if certificate.optimal else [certificate.headline]
        return [*opening, Table(self.title, rows), *self._other_notes()]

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
        return [] if self.w is None else [("w", listed(self.w))]

    def _function_rows(self) -> list[tuple[str, str]]:
        if self.w is None or self.w.ndim > 1 or not has_few_features(self.predictor):
            return []
        size = largest(self.sample.values)
        return function_rows(self.predictor, self.w, self.b, self._known_points, size)

    @property
    def _known_points(self) -> Matrix | None:
        """Any training points that the solution has kept."""
        return self.sample.points

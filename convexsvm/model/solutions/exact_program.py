"""What `solve_exact` returns for a program that is known only by its statement."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from convexsvm.display import Report, Reported, Table, plain
from convexsvm.model.solutions.exact import ExactSolution, exact_headline, listed, shown
from convexsvm.model.solutions.kernel import classes_row
from convexsvm.numerics.arrays import MatrixLike, Numbers, Targets
from convexsvm.stored import stored


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactProgramSolution(Reported):
    """The optimum of a piecewise linear-quadratic program, with every number a `Fraction`.

    It meets the KKT conditions exactly, so the duality gap is 0. Where there are several optima or
    several sets of multipliers, it has one of them.

    Attributes
    ----------
    objective : Fraction
        The optimal value.
    variables : mapping from str to ndarray of Fraction
        The value of each variable, by name and in its shape. A scalar is a plain `Fraction`.
    multipliers : mapping from str to ndarray of Fraction
        Likewise the multiplier of each constraint, with the sign of CVXPY's `dual_value`.

    Examples
    --------
    >>> x = cp.Variable(2, name="x")
    >>> floor = (x[0] + 2 * x[1] >= 1).set_label("floor")
    >>> print(cs.derive(cp.Problem(cp.Minimize(cp.sum_squares(x)), [floor])).solve_exact())
    The optimal objective is exactly 1/5.
    Exact optimum
      objective  1/5, exactly optimal
      x          (1/5, 2/5)
    Multipliers
      floor  2/5
    """

    objective: Fraction
    variables: Mapping[str, Any]
    multipliers: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: objective {shown(self.objective)}>"

    def _report(self) -> Report:
        rows = [("objective", f"{shown(self.objective)}, exactly optimal"), *_rows(self.variables)]
        return [
            exact_headline(self.objective),
            Table("Exact optimum", rows),
            *self._multiplier_report(),
        ]

    def _multiplier_report(self) -> Report:
        return [Table("Multipliers", _rows(self.multipliers))] if self.multipliers else []


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactEditedSolution(ExactSolution, ExactProgramSolution):
    """The exact solution of an edited program, the L1 SVM, the lasso, or a primal of your own.

    It is an `ExactSolution` and an `ExactProgramSolution`. `b_interval` is the range of b over all
    optima, in which w may vary too. If that has an infinite end, `b` is any optimal one. An
    irrational w is None, and is left out of the `variables`.

    Attributes
    ----------
    alpha : ndarray of Fraction, of shape (n,), or None
        The dual's variable, or the multiplier that stands for it. It need not give w.
    classes : ndarray of shape (2,) or None
        The labels to predict. None in a regression.

    Examples
    --------
    >>> exact = cs.L1SVM([0, 3], ["no", "yes"], C=10).solve_exact()
    >>> exact.w.tolist(), exact.b, exact.predict([2]).tolist()
    ([Fraction(2, 3)], Fraction(-1, 1), ['yes'])
    """

    alpha: Numbers | None
    classes: Targets | None
    _other_intercepts: ClassVar[str] = "other optima have b from {} to {}"

    def decision_function(self, Z: MatrixLike) -> Numbers:
        """Evaluate f at new points, exactly.

        Parameters
        ----------
        Z : array-like of shape (m, d)
            The new points. Floats are read as the decimals that they print as.

        Returns
        -------
        ndarray of Fraction, of shape (m,)
        """
        return self.predictor.exactly(Z)

    def _predictions(self, values: Numbers) -> Targets:
        if self.classes is None:
            return values
        finds_outliers = self.sample.targets is None  # and a point on the boundary is none
        return self.classes.take(values >= 0 if finds_outliers else values > 0)

    @property
    def _edge(self) -> float | Fraction | None:
        """Where the margin ρ or the tube's ε is a variable, that has all of its digits."""
        edge = self.sample.edge
        exact = self.variables.get("rho", self.variables.get("epsilon"))
        return exact if isinstance(exact, Fraction) and float(exact) == edge else edge

    def _rows(self) -> list[tuple[str, str]]:
        others = {name: each for name, each in self.variables.items() if name not in ("w", "b")}
        rows = [*super()._rows(), *_rows(others)]
        is_classifier = self.classes is not None and self.sample.targets is not None
        return [*rows, classes_row(np.asarray(self.classes))] if is_classifier else rows

    def _report(self) -> Report:
        return [*super()._report(), *self._multiplier_report()]


def _rows(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (plain(name), listed(each.ravel()) if np.ndim(each) else shown(each))
        for name, each in values.items()
    ]

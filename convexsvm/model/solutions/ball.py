"""The solution of `SVDD`: a ball in feature space."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from convexsvm.certificate.report import DEFAULT_TOL
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.predictor import Predictor
from convexsvm.model.solutions.base import listed
from convexsvm.model.solutions.kernel import ON_BOUNDARY
from convexsvm.model.solutions.stated import EditedSolution, StatedSolution
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import (
    Floats,
    Indices,
    Mask,
    Matrix,
    MatrixLike,
    centred,
    largest,
    widened,
)
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.rationals import floats


def squared_lengths(kernel: Kernel, X: Matrix, origin: Floats | None = None) -> Floats:
    """k(x, x) for each row. With the linear kernel, it may be measured from another `origin`."""
    if isinstance(kernel, Precomputed):
        return np.array(X.diagonal())
    return kernel.diagonal(X if origin is None else centred(X, origin))


@dataclass(frozen=True, eq=False)
class BallPredictor(Predictor):
    """R² − ‖φ(z) − centre‖², as 2f(z) − k(z, z) + intercept for the `affine` function f.

    Lengths are measured from the `origin`, if there is one. A row of a precomputed kernel does not
    hold k(z, z), so that is taken to be the `diagonal` that all the training points share.
    """

    affine: Predictor
    origin: Floats | None
    diagonal: float | None

    @classmethod
    def of(cls, f: Predictor, lengths: Floats, origin: Floats | None, growth: float = 0.0) -> Self:
        """The ball of the affine f, with R² larger by `growth`. `lengths` are the k(xᵢ, xᵢ)."""
        is_constant = np.ptp(lengths) <= ON_BOUNDARY * largest(lengths)
        diagonal = float(lengths.mean()) if is_constant else None
        return cls(f.columns, f.kernel, f.weights, growth, f, origin, diagonal)

    def __call__(self, Z: MatrixLike) -> Floats:
        return self._values(self.columns.read(Z))

    def _values(self, points: Matrix) -> Floats:
        return 2 * self.affine(points) - self._squared_lengths(points) + float(self.intercept)

    def _squared_lengths(self, points: Matrix) -> Floats | float:
        if not isinstance(self.kernel, Precomputed):
            return squared_lengths(self.kernel, points, self.origin)
        if self.diagonal is None:
            raise InputError(
                "The distance of a new point z from the centre needs k(z, z), which a precomputed "
                "kernel gives only if its diagonal is constant. Give the kernel as a function."
            )
        return self.diagonal

    def widened(self, columns: Columns, kept: Indices) -> Self:
        origin = None if self.origin is None else widened(self.origin, kept, columns.width)
        affine = self.affine.widened(columns, kept)
        return replace(self, columns=columns, affine=affine, origin=origin)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BallSolution(StatedSolution):
    """The solution of `SVDD`. Its decision values are R² − ‖φ(x) − center‖², negative outside.

    Attributes
    ----------
    radius : float
        R. At ν = 1 the center is the mean, and R is the distance to the nearest point.
    alpha : ndarray of shape (n,)
        The weight of each row in the center Σ αᵢφ(xᵢ). They sum to 1.

    Examples
    --------
    >>> solution = cs.SVDD([0, 1, 2, 3, 10], nu=0.5).solve()
    >>> solution.center.round(6), round(solution.radius, 6), solution.outliers
    (array([4.2]), 3.2, array([0, 4]))
    """

    predictor: BallPredictor
    radius: float

    @classmethod
    def of(cls, plain: StatedSolution, X: Matrix, is_counted: Mask, origin: Floats | None) -> Self:
        # From the solution of the statement in w and b, in which these rows have a weight.
        f, is_edited = plain.predictor, isinstance(plain, EditedSolution)
        lengths = squared_lengths(f.kernel, X, origin)
        _require_enough_digits(plain, lengths[is_counted])
        values = 2 * plain.decision_values - lengths
        # At ν = 1 any smaller ball is as good as the one that touches the nearest point.
        growth = 0.0 if is_edited else max(0.0, -float(values[is_counted].max()))
        level = plain.b if origin is None else float(f([origin])[0])
        squared_radius = _squared_norm(plain) + 2 * level + growth
        if squared_radius <= 100 * ROUNDOFF * largest(lengths[is_counted]):  # the points coincide
            squared_radius = 0.0
        changes: dict[str, Any] = {
            "predictor": BallPredictor.of(f, lengths, origin, growth),
            "sample": plain.sample._replace(values=values + growth),
            "threshold": -ON_BOUNDARY * largest(lengths) or -1e-300,
        }
        return cls(**vars(plain) | changes, radius=squared_radius**0.5)

    @property
    def center(self) -> Floats | None:
        """The center in explicit features, or None where `w` is."""
        origin = self.predictor.origin
        return self.w if self.w is None or origin is None else self.w + origin

    @property
    def outliers(self) -> Indices:
        """The rows of X that lie outside the ball."""
        return np.flatnonzero(self._positions(self.decision_values) == 0)

    def summary(self) -> dict[str, Any]:
        center = None if self.center is None else self.center.tolist()
        ball = {"radius": self.radius, "center": center, "outliers": self.outliers.tolist()}
        return super().summary() | ball

    def _notes_on_w(self) -> list[str]:
        return []  # w = 0 is only a center at the origin

    def _coefficient_rows(self) -> list[tuple[str, str]]:
        center = [] if self.center is None else [("center", listed(self.center))]
        return [*center, ("radius", f"{self.radius:.10g}")]


def _squared_norm(plain: StatedSolution) -> float:
    """‖w‖², which for w = Σ cⱼφ(xⱼ) is Σ cⱼ(f(xⱼ) − b)."""
    f = plain.predictor
    if plain.w is not None:
        return float(plain.w @ plain.w)
    points = getattr(f, "points", None)
    may_have_further_points = isinstance(plain, EditedSolution) and points is not None
    if may_have_further_points and not isinstance(f.kernel, Precomputed):
        return float(floats(f.weights) @ (f(points) - plain.b))
    return float(np.asarray(plain.alpha) @ (plain.decision_values - plain.b))


def _require_enough_digits(plain: StatedSolution, lengths: Floats) -> None:
    """The certificate is of the statement, in which each k(xᵢ, xᵢ) has been rounded."""
    is_lost = ROUNDOFF * largest(lengths) > DEFAULT_TOL * abs(plain.objective)
    if is_lost and np.ptp(lengths) and plain.certificate.optimal:
        raise InputError(
            f"k(x, x) reaches {largest(lengths):.3g}, and its rounding would change the ball, "
            f"whose objective is about {plain.objective:.3g}. Centre the columns of X, or use the "
            "linear or the RBF kernel."
        )

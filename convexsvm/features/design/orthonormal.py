"""The least-squares problem in an orthonormal basis.

    minimise Σ sᵢ(w·φᵢ + b − tᵢ)² + λ‖w‖²

is the distance from a vector to the range of the stacked matrix [√s(Φ − φ̄), √s; √λ I, 0], where
φ̄ is the weighted mean of the rows. `Design` holds an orthonormal basis of that range and the map
from its coordinates to (w, b).
"""

from fractions import Fraction

import numpy as np

from convexsvm.features.design.dependence import Dependence
from convexsvm.features.design.factorisation import DesignColumns, column_lengths
from convexsvm.features.design.rounding import fit_rounding
from convexsvm.features.design.split_products import Residual, split_residual
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.numerics.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, exact_product
from convexsvm.numerics.arrays import Floats, dense, length
from convexsvm.numerics.limits import require_moderate
from convexsvm.numerics.machine.cores import cores_for_blas
from convexsvm.numerics.tall import combination, times

_PLAIN_ENOUGH = 1e-12  # the relative error in a residual that calls for no compensated one


class Design:
    """An orthonormal basis of the stacked matrix's range, and the map from it to (w, b).

    Here b is the intercept of the centred features, `space.matrix`.
    `rank` and `condition_number` are those of the stacked matrix with unit columns, so they do
    not depend on the features' units. The rank counts the intercept. Without
    `has_clear_rank`, rounding may have hidden a part of the range.
    """

    def __init__(
        self,
        features: Floats,
        t: Floats,
        weights: Floats,
        ridge: float,
        *,
        intercept: bool,
        remainders: Floats | None,
        rounding: float,
        trusts_drop: bool,
        for_one_fit: bool = False,
    ) -> None:
        """The true features are `features` + `remainders`, to within `rounding` roundoffs.

        Unless it `trusts_drop` in the singular values, only an exact dependence is accepted. A
        design that is only `for_one_fit` is quicker, and its `basis` may be less accurate.
        """
        require_moderate(features, "features")
        require_moderate(t, "targets t")
        self.space = ExplicitFeatures(features, rounding, centre=intercept)
        self._remainders = remainders
        self.t, self.weights, self.ridge, self.intercept = t, weights, ridge, intercept
        self.parameters = features.shape[1] + 1 if intercept else features.shape[1]
        self._roots = np.sqrt(weights)

        shifted = dense(self.space.matrix)
        self._mean = (
            combination(weights, shifted) / weights.sum() if intercept else self.space.origin
        )
        are_rounded = remainders is not None or rounding > 0
        arrays = features, shifted, self.space.origin, self._mean, weights
        found = DesignColumns(*arrays, ridge, intercept, are_rounded).factorise(
            for_one_fit=for_one_fit
        )
        self._basis, self._to_w, self._span = found.basis, found.to_w, found.span
        self._lengths = None if are_rounded else found.lengths
        self.rank = self.parameters - found.missing
        self.condition_number = found.condition_number
        self.is_well_conditioned = found.is_well_conditioned
        self.angle, self.distortion = float(found.angle), float(found.distortion)
        self._known = Residual(np.zeros(features.shape[1]), 0.0, -t, 0.0)
        self.has_clear_rank = found.has_known_rank or self._confirms_rank(
            features, are_rounded, may_be_rounding=trusts_drop and found.look_dependent
        )

    @cores_for_blas()
    def _confirms_rank(self, features: Floats, are_rounded: bool, *, may_be_rounding: bool) -> bool:
        """Whether the columns that were found dependent are so."""
        rows = slice(None) if self.weights.all() else self.weights > 0
        remainders = None if self._remainders is None else self._remainders[rows]
        arrays = features[rows], dense(self.space.matrix)[rows], remainders, self.weights[rows]
        dependence = Dependence(*arrays, self.intercept, are_rounded, self.rank)
        if dependence.is_exact():
            return True
        if not may_be_rounding:
            return False
        w, b = self.coefficients(self.project_target())
        with np.errstate(over="ignore", invalid="ignore"):
            rounding = fit_rounding(features[rows], self.t[rows], w, self.intercept)
            return dependence.is_rounding(self.residual(w, b)[0][rows], rounding)

    @property
    def basis(self) -> Floats:
        """Orthonormal columns that span the range. With an intercept, the last is √s."""
        basis = self._basis
        if basis is None:
            basis = self._roots[:, None] * (self.space.matrix - self._mean) @ self._to_w
            basis = np.vstack([basis, np.sqrt(self.ridge) * self._to_w]) if self.ridge else basis
        if not self.intercept:
            return basis
        return np.column_stack([basis, self._padded(self._unit_constant)])

    @property
    def target(self) -> Floats:
        """The vector whose distance from the range is sought."""
        return self._padded(self._roots * self.t)

    @property
    def sensitivity(self) -> float:
        """At most how far w is from an optimal one, for each unit of ‖Qᵀr‖."""
        outside = 0.0 if self._span is None else self.ridge**-0.5
        return length(self._to_w) * (1 + self.angle + self.distortion) + outside

    def offset(self, w: Floats) -> Fraction:
        """The b of the centred features less that of the features as they are."""
        return self.space.offset(w)

    def best_intercept(self, w: Floats) -> float:
        """The b that is best for this w, or 0 if there is no intercept."""
        if not self.intercept:
            return 0.0
        return -float(np.average(self.residual(w, 0.0)[0], weights=self.weights))

    def residual(self, w: Floats, b: float) -> tuple[Floats, float]:
        """w·φᵢ + b − tᵢ, and a bound on the weighted length of its error."""
        if self._lengths is not None:
            value, bound = self._residual_from_known(w, b)
            if bound > _PLAIN_ENOUGH * self._length(value):
                self.project_split(w, b)
                _, _, value, bound = self._known
            if bound <= _PLAIN_ENOUGH * self._length(value):
                return value, bound
        value, error = self._compensated_residual(w, b)
        if self.space.rounding:
            error += self.space.rounding * ROUNDOFF * (self.space.magnitudes @ np.abs(w))
        return value, self._length(error)

    def _residual_from_known(self, w: Floats, b: float) -> tuple[Floats, float]:
        """In plain floats, as a change to the last split residual, or else to that of w = 0."""
        assert self._lengths is not None
        known = self._known
        step_w, step_b = w - known.w, b - known.b
        value = times(self.space.matrix, step_w) + step_b + known.value
        terms = self._lengths @ np.abs(step_w) + abs(step_b) * np.sqrt(self.weights.sum())
        rounding = (len(w) + 3) * terms + 2 * self._length(known.value)
        return value, float(known.error + ROUNDOFF * rounding)

    @property
    def can_split(self) -> bool:
        """Whether there is `project_split`, which needs a Cholesky factor of unrounded features."""
        return self._lengths is not None

    def project_split(self, w: Floats, b: float) -> Floats:
        """`project` for (w, b), from a residual and a gradient with several more digits."""
        assert self._lengths is not None
        matrix, least = dense(self.space.matrix), self.weights.min()
        is_even = least == self.weights.max()
        lengths = self._lengths / np.sqrt(least) if is_even else column_lengths(matrix)
        self._known, gradient = split_residual(matrix, lengths, self.t, self.weights, w, b)
        total = COMPENSATED.total(self.weights * self._known.value)[0]
        return self._from_gradient(gradient + self.ridge * w, total)

    def _compensated_residual(self, w: Floats, b: float, *extra: Floats) -> Enclosure:
        """With the `extra` terms, as one sum, so that nothing cancels outside the arithmetic."""
        if self._remainders is not None:
            extra = (*extra, self._remainders @ w)
        terms = np.column_stack([self.space.matrix, np.ones(len(self.t)), self.t, *extra])
        return COMPENSATED.times(terms, np.concatenate([w, [b, -1.0], np.ones(len(extra))]))

    def _length(self, vector: Floats) -> float:
        return float(np.linalg.norm(self._roots * vector))

    def project_target(self) -> Floats:
        """The coordinates in `basis` of the `target`, whose `coefficients` are the best fit."""
        return -self.project(-self.t, np.zeros(len(self._to_w)))

    def project_exactly(self, high: Floats, low: Floats) -> Floats:
        """`project` for (w, b) = high + low, from a gradient in which nothing is rounded away."""
        w, matrix = high[:-1], dense(self.space.matrix)
        rest = matrix @ low[:-1] + low[-1]
        head = self._compensated_residual(w, high[-1], rest).value
        tail = self._compensated_residual(w, high[-1], rest, -head).value
        head, lost = exact_product(self.weights, head)
        tail = self.weights * tail + lost

        penalty, penalty_lost = exact_product(np.full(len(w), self.ridge), w)
        small = tail @ matrix + penalty_lost + self.ridge * low[:-1]
        if self._remainders is not None:
            small += head @ self._remainders
        terms = np.column_stack([matrix.T, penalty, small])
        gradient = COMPENSATED.times(terms, np.append(head, [1.0, 1.0])).value
        total = COMPENSATED.inner(head, np.ones(len(head)))[0] + tail.sum()
        return self._from_gradient(gradient, total)

    def _from_gradient(self, gradient: Floats, total: float) -> Floats:
        """The coordinates of a residual r, from ΦᵀSr + λw and Σ sᵢrᵢ."""
        if not self.intercept:
            return np.asarray(gradient @ self._to_w)
        constant = total / np.sqrt(self.weights.sum())
        return np.append((gradient - total * self._mean) @ self._to_w, constant)

    def fitted(self, coordinates: Floats) -> Floats:
        """The values w·φᵢ + b of these `coefficients`."""
        w, b = self.coefficients(coordinates)
        return np.asarray(self.space.matrix @ w + b)

    def project(self, residual: Floats, w: Floats) -> Floats:
        """The coordinates in `basis` of the stacked residual. They are 0 at the optimum."""
        if self._basis is None:
            weighted = self.weights * residual
            return self._from_gradient(
                combination(weighted, self.space.matrix) + self.ridge * w, weighted.sum()
            )
        stacked = weighted = self._roots * residual
        if self.ridge:
            within = w if self._span is None else w @ self._span
            stacked = np.concatenate([weighted, np.sqrt(self.ridge) * within])
        if not self.intercept:
            return np.asarray(stacked @ self._basis)
        constant = self._unit_constant @ weighted
        stacked = stacked - constant * self._padded(self._unit_constant)
        return np.append(stacked @ self._basis, constant)

    def outside_span(self, w: Floats) -> float:
        """√λ times the part of w outside the rows' span, which adds to the excess objective."""
        if self._span is None:
            return 0.0
        return float(np.sqrt(self.ridge) * np.linalg.norm(w - self._span @ (w @ self._span)))

    def coefficients(self, coordinates: Floats) -> tuple[Floats, float]:
        """The (w, b), with the shortest w, that the stacked matrix maps to basis @ coordinates."""
        w = self._to_w @ coordinates[: self._to_w.shape[1]]
        if not self.intercept:
            return w, 0.0
        return w, float(coordinates[-1] / np.sqrt(self.weights.sum()) - self._mean @ w)

    @property
    def _unit_constant(self) -> Floats:
        return np.asarray(self._roots / np.sqrt(self.weights.sum()))

    def _padded(self, vector: Floats) -> Floats:
        """The vector with zeros added for the rows of the ridge."""
        return np.pad(vector, (0, self._to_w.shape[1] if self.ridge else 0))

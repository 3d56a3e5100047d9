"""The least-squares problem in an orthonormal basis.

    minimise Σ sᵢ(w·φᵢ + b − tᵢ)² + λ‖w‖²

is the distance from a vector to the range of the stacked matrix [√s(Φ − φ̄), √s; √λ I, 0], where
φ̄ is the weighted mean of the rows. `Design` holds an orthonormal basis of that range and the map
from its coordinates to (w, b). It never forms ΦᵀΦ, which would square the condition number.
"""

from fractions import Fraction

import numpy as np
from scipy.linalg import qr, solve_triangular, svd, svdvals

from convexsvm.arithmetic import COMPENSATED, ROUNDOFF, Enclosure, exact_product
from convexsvm.arrays import Floats, Mask, dense, graded_qr
from convexsvm.duality.exact_rank import exact_rank
from convexsvm.duality.space import FeatureSpace
from convexsvm.limits import LARGEST_VALUE, require_moderate

_CLEAR_OF_ROUNDING = 1e-11


class Design:
    """Here b is the intercept of the centred features, `space.matrix`.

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
    ) -> None:
        """The true features are `features` + `remainders`, to within `rounding` roundoffs."""
        require_moderate(features, "features")
        require_moderate(t, "targets t")
        self.space = FeatureSpace(features, rounding, centre=intercept)
        self._remainders = remainders
        self.t, self.weights, self.ridge, self.intercept = t, weights, ridge, intercept
        self.parameters = features.shape[1] + intercept
        self._roots = np.sqrt(weights)

        shifted = dense(self.space.matrix)
        self._mean = np.average(shifted, 0, weights) if intercept else self.space.origin
        matrix = self._roots[:, None] * (shifted - self._mean)

        # A ridge solution lies in the span of the rows, so a wide design needs no p x p array.
        self._span = None
        lengths = np.linalg.norm(matrix, axis=0)
        if ridge and matrix.shape[1] > 2 * matrix.shape[0]:
            self._span = graded_qr(matrix.T)[0]
            matrix = matrix @ self._span
            lengths = np.full(matrix.shape[1], np.linalg.norm(lengths))  # each column mixes all
        if ridge:
            matrix = np.vstack([matrix, np.sqrt(ridge) * np.eye(matrix.shape[1])])
        # Rank is judged against the size at which the features were rounded: the uncentred one.
        scales = np.linalg.norm(matrix if ridge else self._roots[:, None] * features, axis=0)
        # The weight of a vanishing column would overflow. It is left out, and counts as lost.
        vanishing = (scales < 1 / LARGEST_VALUE) & (not ridge)
        matrix[:, vanishing], scales[vanishing] = 0, 1

        if remainders is not None or rounding:  # the matrix errs by that much
            rounded_at = np.linalg.norm(self._roots[:, None] * features, axis=0)
            lengths = rounded_at if self._span is None else lengths + np.linalg.norm(rounded_at)
        singular = self._factor(matrix, scales, np.hypot(lengths, np.sqrt(ridge)))
        self.has_clear_rank = self.rank == self.parameters or self._confirms_rank(
            features[weights > 0], singular, vanishing
        )

    def _confirms_rank(self, features: Floats, singular: Floats, vanishing: Mask) -> bool:
        """Whether the columns that were found dependent are so.

        Columns that are dependent up to rounding, as x and 3x are, leave a clear drop in the
        singular values. Powers of a narrow range fade gradually, and are not dependent at all.
        Without a clear drop, only exact arithmetic can tell.
        """
        if self.rank == len(features):
            return True
        # The drop is clear if one more step, as steep as the steepest so far, would still show.
        steepest = np.min(singular / np.append(1.0, singular[:-1]), initial=1.0)
        clear_drop = len(singular) and singular[-1] * steepest > _CLEAR_OF_ROUNDING
        if clear_drop and not features[:, vanishing].any():
            return True
        if self._remainders is not None or self.space.rounding:
            return False  # the rank of rounded features says nothing of the true ones
        constant = np.ones((len(features), int(self.intercept)))
        return self.rank == exact_rank(np.hstack([features, constant]))

    def _factor(self, matrix: Floats, scales: Floats, lengths: Floats) -> Floats:
        """Sets the basis and the map to w, and gives the singular values that were kept.

        Rounding errors in each column of the matrix are in proportion to its entry in `lengths`.
        """
        columns = matrix.shape[1]
        basis, triangle = qr(
            np.divide(matrix, scales, order="F"), mode="economic", overwrite_a=True
        )
        singular = svdvals(triangle)
        noise = 4 * ROUNDOFF * np.sqrt(columns) * (2 + len(matrix) ** 0.25)
        independent_rows = int(np.count_nonzero(self.weights)) - self.intercept
        rank = columns if self.ridge else min(int(np.sum(singular > noise)), independent_rows)

        if rank == columns:
            to_w = solve_triangular(triangle, np.eye(columns)) / scales[:, None]
        else:
            left, _, right = svd(triangle, full_matrices=False)
            basis, kept = basis @ left[:, :rank], right[:rank].T
            # Of all w with the same fit, the shortest lies in the span of the unscaled rows.
            rows = graded_qr(kept * scales[:, None])[0]
            to_w = rows @ (rows.T @ (kept / singular[:rank] / scales[:, None]))

        self._basis: Floats = basis
        self._to_w: Floats = to_w if self._span is None else self._span @ to_w
        self.rank: int = self.parameters - (columns - rank)
        self.condition_number = float(singular[0] / singular[rank - 1]) if rank else 1.0
        # Rounding turns the computed range away from the true one by about this angle.
        self.angle = float(noise * np.linalg.norm(lengths[:, None] * to_w))
        return np.asarray(singular[:rank])

    @property
    def basis(self) -> Floats:
        """Orthonormal columns that span the range. With an intercept, the last is √s."""
        if not self.intercept:
            return self._basis
        return np.column_stack([self._basis, self._padded(self._unit_constant)])

    @property
    def target(self) -> Floats:
        """The vector whose distance from the range is sought."""
        return self._padded(self._roots * self.t)

    @property
    def sensitivity(self) -> float:
        """At most how far w is from an optimal one, for each unit of ‖Qᵀr‖."""
        outside = 0.0 if self._span is None else self.ridge**-0.5
        return float(np.linalg.norm(self._to_w)) * (1 + self.angle) + outside

    def offset(self, w: Floats) -> Fraction:
        return self.space.offset(w)

    def best_intercept(self, w: Floats) -> float:
        """0 if there is no intercept."""
        mean = np.average(self.residual(w, 0.0).value, weights=self.weights)
        return -float(mean) if self.intercept else 0.0

    def residual(self, w: Floats, b: float, *extra: Floats) -> Enclosure:
        """w·φᵢ + b − tᵢ + extraᵢ, as one sum, so that nothing cancels outside the arithmetic."""
        if self._remainders is not None:
            extra = (*extra, self._remainders @ w)
        terms = np.column_stack([self.space.matrix, np.ones(len(self.t)), self.t, *extra])
        value, error = COMPENSATED.times(terms, np.concatenate([w, [b, -1.0], np.ones(len(extra))]))
        if self.space.rounding:
            error += self.space.rounding * ROUNDOFF * (self.space.magnitudes @ np.abs(w))
        return Enclosure(value, error)

    def project_target(self) -> Floats:
        return -self.project(-self.t, np.zeros(len(self._to_w)))

    def project_exactly(self, high: Floats, low: Floats) -> Floats:
        """`project` for (w, b) = high + low, from a gradient in which nothing is rounded away."""
        w, matrix = high[:-1], dense(self.space.matrix)
        rest = matrix @ low[:-1] + low[-1]
        head = self.residual(w, high[-1], rest).value
        tail = self.residual(w, high[-1], rest, -head).value
        head, lost = exact_product(self.weights, head)
        tail = self.weights * tail + lost

        penalty, penalty_lost = exact_product(np.full(len(w), self.ridge), w)
        small = tail @ matrix + penalty_lost + self.ridge * low[:-1]
        if self._remainders is not None:
            small += head @ self._remainders
        terms = np.column_stack([matrix.T, penalty, small])
        gradient = COMPENSATED.times(terms, np.append(head, [1.0, 1.0])).value
        if not self.intercept:
            return np.asarray(gradient @ self._to_w)
        total = COMPENSATED.inner(head, np.ones(len(head)))[0] + tail.sum()
        constant = total / np.sqrt(self.weights.sum())
        return np.append((gradient - total * self._mean) @ self._to_w, constant)

    def fitted(self, coordinates: Floats) -> Floats:
        """The values w·φᵢ + b of these `coefficients`."""
        w, b = self.coefficients(coordinates)
        return np.asarray(self.space.matrix @ w + b)

    def project(self, residual: Floats, w: Floats) -> Floats:
        """The coordinates in `basis` of the stacked residual. They are 0 at the optimum."""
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
        """√λ times the part of w that no row reaches: the rest of the distance to the optimum."""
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
        return np.pad(vector, (0, len(self._basis) - len(vector)))

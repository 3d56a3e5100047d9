"""Whether a kernel separates two classes, and what to tell the user about it."""

import dataclasses

import numpy as np

from convexsvm.advice import SEE_WEIGHTS, Argument, Message, Phrase, Rows
from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.hulls import conflicting_rows, is_unbounded_ray
from convexsvm.certificate.shared_point import Points, balanced_weights
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.errors import FloatRangeError, NotSeparableError
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.sizes import has_explicit_features
from convexsvm.numerics.arrays import Floats, Indices, Mask, Numbers
from convexsvm.numerics.number_systems import Exactness
from convexsvm.numerics.rationals import floats, fractions
from convexsvm.solvers.active_set.method import ActiveSet
from convexsvm.solvers.active_set.rays import proved_ray
from convexsvm.solvers.budget import Budget, Deadline
from convexsvm.solvers.external.in_time import out_of_time
from convexsvm.solvers.separability.gram_rounding import (
    clear_factor,
    is_rounded_gram,
    is_rounding,
    margin_within_rounding,
    whole_gram_points,
)

_EXACT_ROWS, _GRAM_ROWS = 300, 3_000
_STEPS, _OPERATIONS = 2000, 2e10  # about a second: it is spent on a note


class Separability:
    """The question for those of a classifier's rows whose weight is not 0."""

    def __init__(self, model: Model) -> None:
        self._model, self._data, self._y = model, model.data, model.signs

    @property
    def _counted(self) -> Mask:
        return self._model.bare_form.movable

    def raise_if_disproved(self, form: Form, ray: Numbers | None, deadline: Deadline) -> None:
        """Without a ray to check, look for the plainest one: a point with both labels."""
        if ray is None:
            ray = self._conflict()
        elif ray.dtype != object:
            ray = self._checked(form, ray, deadline)
        if ray is not None:
            raise self.error(ray)

    def raise_if_rounding(self, form: Form, assessment: Assessment, deadline: Deadline) -> None:
        """A hard margin must be more than the rounding of a supplied Gram matrix."""
        beta = floats(assessment.feasible)
        if not is_rounding(self._data, form.space, beta, assessment.squared_norm):
            return
        if (ray := self._ray_without_rounding(deadline)) is not None:
            raise self.error(ray)
        raise out_of_time(deadline) if deadline.passed else margin_within_rounding("a finite C")

    def _checked(self, form: Form, ray: Floats, deadline: Deadline) -> Numbers | None:
        """Inputs that may have been rounded need meet only to within that. Features formed from
        them must do so exactly, where rationals can tell: their rounding may have hidden a margin.
        """
        data, kernel = self._data, self._data.kernel
        if kernel.separates_distinct_points or not is_unbounded_ray(form, ray):
            return None
        if is_rounded_gram(data, form.space):
            return self._ray_without_rounding(deadline)
        if not (form.space.is_explicit or form.space.is_precise) and (
            whole := whole_gram_points(data)
        ):
            return balanced_weights(whole, ray)
        rows = int(np.count_nonzero(ray))
        can_prove = kernel.exactness == Exactness.RATIONALS and rows <= _EXACT_ROWS
        if kernel.keeps_inputs and not (can_prove and data.input_exceeds_float64):
            points = Points.of_inputs(data.X, data.given, data.centre)
            return balanced_weights(points, ray)
        if not can_prove:
            return ray
        hard = dataclasses.replace(self._model, build_form=self._hard_form)
        return proved_ray(hard, fractions(ray), deadline)

    def _ray_without_rounding(self, deadline: Deadline) -> Floats | None:
        """An overlap in the directions of a Gram matrix that are more than its rounding."""
        if deadline.passed or len(self._y) > _GRAM_ROWS:
            return None
        if (factor := clear_factor(self._data)) is None:
            return None
        form = self._hard_form(ExplicitFeatures(factor, 0, centre=False))
        ray = self._short_search(form, deadline).ray
        return ray if ray is not None and is_unbounded_ray(form, ray) else None

    def _short_search(self, form: Form, deadline: Deadline) -> ActiveSet:
        method = ActiveSet(form, np.zeros(len(self._y)), Budget(_STEPS, _OPERATIONS, deadline))
        method.run()
        return method

    def _hard_form(self, space: Features) -> Form:
        caps = np.where(self._counted, self._y * np.inf, 0)
        box = np.minimum(caps, 0), np.maximum(caps, 0)
        return Form.of(space, self._y, *box, sums=[0] if self._data.centre else [])

    def explain(self, misclassified: Indices) -> str:
        """Why these rows are misclassified at the optimum."""
        count = len(misclassified)
        points, verb = (f"{count} points", "are") if count > 1 else ("1 point", "is")
        rows = Rows(misclassified)
        separable = self._is_separable()
        if separable:
            return Message(
                f"C is what keeps {points} misclassified (",
                rows,
                "): α is capped at C. This kernel can separate the classes: a large enough C "
                "would fit every point, outliers too.",
            )
        opening = Message(f"{points} {verb} misclassified (", rows, "), with α capped at C.")
        if separable is None:
            return Message(opening, " A larger C puts a higher price on such errors.")
        return Message(
            opening, " No C gets every point right: with this kernel the classes overlap."
        )

    def _is_separable(self) -> bool | None:
        """None if a short search does not settle it."""
        if self._conflict() is not None:
            return False
        if self._data.kernel.separates_distinct_points:
            return True
        if len(self._y) > _GRAM_ROWS and not has_explicit_features(self._data.kernel, self._data.X):
            return None
        try:
            form = self._hard_form(self._data.held_features)
        except FloatRangeError:
            return None
        space, endless = form.space, Deadline()
        is_rounded = is_rounded_gram(self._data, space)
        if is_rounded and self._ray_without_rounding(endless) is not None:
            return False
        method = self._short_search(form, endless)
        if method.ray is not None:
            return None if self._checked(form, method.ray, endless) is None else False
        values, error = space.values(method.w)
        if is_rounding(self._data, space, method.beta, float(method.beta @ values)):
            return None
        margins = self._y * values - error
        least = [margins[self._counted & (self._y == sign)].min() for sign in (-1, 1)]
        return True if (sum(least) if self._data.centre else min(least)) > 0 else None

    def _conflict(self) -> Floats | None:
        pair = conflicting_rows(self._data.given, self._y, np.flatnonzero(self._counted))
        return None if pair is None else self._y * np.isin(np.arange(len(self._y)), pair)

    def error(self, ray: Numbers) -> NotSeparableError:
        weights, point = floats(np.abs(ray) / np.abs(ray).max()), None
        for side in (self._y > 0, self._y < 0) if self._data.centre else (self._counted,):
            weights[side] /= weights[side].sum()
        if not self._data.centre:
            finding = Message(
                "Without an intercept the boundary passes through the origin, and no such "
                "boundary separates the classes: there are weights λᵢ > 0 with Σ λᵢyᵢφ(xᵢ) = 0 on ",
                Rows(np.flatnonzero(ray)),
            )
        else:
            finding = Message(
                "The convex hulls of the classes meet: an average of ",
                Rows(np.flatnonzero(ray < 0)),
                " is also an average of ",
                Rows(np.flatnonzero(ray > 0)),
            )
            if has_explicit_features(self._data.kernel, self._data.X):
                rows = np.flatnonzero(ray > 0)
                with np.errstate(over="ignore", invalid="ignore"):
                    point = weights[rows] @ self._data.kernel.feature_matrix(self._data.X[rows])
        mend = Message(
            "Use ",
            Phrase("SoftMargin", "--formulation soft-margin"),
            " with a finite ",
            Argument("C"),
            ", or a more flexible kernel." if np.count_nonzero(ray) > 2 else ".",
        )
        return NotSeparableError(
            Message(
                f"No hard margin exists with {self._data.kernel!r}. ",
                finding,
                ", to within rounding",
                SEE_WEIGHTS,
                ". ",
                mend,
            ),
            weights,
            point,
        )

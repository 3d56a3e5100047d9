"""A problem as arrays: all that a solver or the certificate may know of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.features.base import Features
from convexsvm.features.explicit import ExplicitFeatures
from convexsvm.features.precise import PreciseFeatures
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arithmetic import COMPENSATED, EXACT, Arithmetic
from convexsvm.numerics.arrays import Floats, Indices, Numbers, folded
from convexsvm.numerics.number_systems import NumberSystem
from convexsvm.numerics.rationals import floats, fractions


@dataclass(frozen=True, eq=False)
class Model:
    """Training points, and the terms that make a dual `Form` of them in any features.

    Attributes
    ----------
    data : TrainingSet
        The n rows and the kernel.
    build_form : callable
        Gives the form on some features, with its terms in their arithmetic.
    signs : array of shape (n,)
        A row's coefficient in f is its sign times α: yᵢ for a classifier, and otherwise 1.
    is_classifier : bool
        Whether the signs are labels, so that an unbounded dual means overlapping classes.
    fits_a_constant : bool
        Whether all the targets of a regression are one number.
    overlap_message : callable, optional
        For a problem that is of no use if its optimum is w = 0. It gives what to tell the user
        then, from the largest factor on the form's sums at which the hulls still meet.
    zero_width_tube : Model, optional
        For a ν-SVR, the ε-SVR with ε = 0. See `tube_may_have_no_width`.
    """

    data: TrainingSet
    build_form: Callable[[Features], Form]
    signs: Floats
    is_classifier: bool = False
    fits_a_constant: bool = False
    overlap_message: Callable[[float], str] | None = None
    zero_width_tube: "Model | None" = None

    # The form.

    @cached_property
    def bare_form(self) -> Form:
        """The form in floats, without its points."""
        return self._bare_form_in(COMPENSATED)

    def form(self, features: Features) -> Form:
        """The form on these features."""
        if features.is_precise:
            return self.build_form(features)
        return replace(self.bare_form, space=features)

    def held_form(self) -> Form:
        """The form with Φ or K in memory, as `form.space.matrix`."""
        return self.form(self.data.held_features)

    def precise_form(
        self, numbers: NumberSystem, *, explicit: bool = False
    ) -> tuple[Form, PreciseFeatures]:
        """The form in balls or rationals, and its features."""
        features = self.data.precise_features(numbers, explicit=explicit)
        return self.form(features), features

    def _bare_form_in(self, arithmetic: Arithmetic) -> Form:
        no_points = ExplicitFeatures(np.zeros((1, 1)), 0, centre=False)
        no_points.arithmetic = arithmetic
        return self.build_form(no_points)

    @property
    def needs_given_digits(self) -> bool:
        """Whether a certificate must be on the inputs' own digits. A constant fit uses none."""
        return self.data.input_exceeds_float64 and not self.fits_a_constant

    # Between the form's β and the formulation's α.

    @property
    def sides(self) -> Indices:
        """The sign of each term's β, where it has one. A tube has α⁺ for each row, then −α⁻."""
        if self.data.copies == 1:
            return self.signs.astype(np.intp)
        return np.repeat([1, -1], len(self.signs))

    def alpha_of(self, beta: Numbers) -> Numbers:
        return np.asarray(self.signs.astype(int) * folded(beta, self.data.copies))

    def beta_of(self, alpha: Numbers) -> Numbers:
        if self.data.copies == 1:
            return np.asarray(self.signs.astype(int) * alpha)
        beta = np.concatenate([np.maximum(alpha, 0 * alpha), np.minimum(alpha, 0 * alpha)])
        if len(self.bare_form.sums) < 2:
            return beta
        terms = self._bare_form_in(EXACT) if alpha.dtype == object else self.bare_form
        return np.asarray(beta + _cancelling_parts(terms, alpha))

    def alpha_may_be_negative(self, form: Form) -> bool:
        """In this form of the model, which may be that of its `zero_width_tube`."""
        if form.is_margin:
            return False
        goes_below_0 = np.where(self.sides > 0, form.lo < 0, form.hi > 0)
        return self.data.copies > 1 or bool(goes_below_0.any())

    def slack_of(self, form: Form, residuals: Numbers) -> Numbers:
        """How far each term is on the side of its target that has a loss, given its t − f."""
        slack = self.sides * residuals
        has_sign = self.data.copies == 1 and self.alpha_may_be_negative(form)
        return np.asarray(slack if has_sign else np.maximum(slack, 0 * residuals))

    def zeros(self) -> Floats:
        """β = 0."""
        return np.zeros(self.data.copies * len(self.signs))

    def tube_may_have_no_width(self, beta: Numbers) -> bool:
        """Whether Σ|α| is below a ν-SVR's Cνn, as it can be at the optimum only if ε is 0.

        The bounds of the `zero_width_tube` at such a β are then this model's too.
        """
        if self.zero_width_tube is None:
            return False
        total = np.abs(floats(self.alpha_of(beta))).sum()
        return bool(total < 2 * self.bare_form.sums[0] * (1 - 1e-9))

    # Other models.

    def with_data(self, **changes: Any) -> Self:
        """With these fields of the `data` changed, and none of its features kept."""
        data, tube = replace(self.data, **changes), self.zero_width_tube
        return replace(self, data=data, zero_width_tube=tube and replace(tube, data=data))

    def on_rows(self, rows: Indices) -> "Model":
        """The same problem with β fixed at 0 on all other rows, which are left out."""

        def build_form(features: Features) -> Form:
            return self.build_form(features).on_terms(rows)

        return Model(self.data.on_rows(rows), build_form, self.signs[rows])


def _cancelling_parts(terms: Form, alpha: Numbers) -> Numbers:
    """Equal amounts on α⁺ and α⁻ of some rows, which make up what each of their sums lacks."""
    total, both = terms.sums[0], 0 * alpha
    room = np.maximum(terms.hi[: len(alpha)] - np.abs(alpha), both)
    for rows in (alpha != 0, alpha == 0):  # the first are on their targets
        lack = total - np.abs(alpha).sum() / 2 - both.sum()
        if lack > 64 * terms.arithmetic.roundoff * total and room[rows].any():
            both[rows] = room[rows] * min(lack / room[rows].sum(), 1)
    return np.concatenate([both, -both])


def carried_over(beta: Numbers, form: Form) -> Numbers:
    """Floats as fractions for a precise form. What was on a rounded bound is on the exact one."""
    result = fractions(beta)
    for bound in (form.lo, form.hi):
        result = np.where(np.isclose(floats(beta), floats(bound), 1e-15, 0), bound, result)
    return result

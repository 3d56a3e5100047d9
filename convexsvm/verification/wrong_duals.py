"""Duals of a classifier in which the labels are misplaced. They belong to no primal that is meant.

The right dual has Q = yyᵀ∘K and Σ αᵢyᵢ = 0. A mistaken one has Q = ssᵀ∘K and Σ αᵢeᵢ = 0 for other
s and e. With β = eα and the points sᵢeᵢφᵢ, that is a `Form` again.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.features.kernels.dot_product import Linear
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.features.training_set import TrainingSet
from convexsvm.numerics.arrays import Floats, dense
from convexsvm.verification.exercise import Answer, Worked
from convexsvm.verification.form_exercise import FormExercise


class Labelling(NamedTuple):
    """The labels as they were used: `in_q` for s, `in_sum` for e, and `in_w` in w = Σ αᵢyᵢφᵢ."""

    in_q: Floats
    in_sum: Floats
    in_w: Floats

    @property
    def signs(self) -> Floats:
        """Those in β = signs·α. A label of 0 in the sum leaves its term out of any group."""
        return np.where(self.in_sum == 0, 1.0, self.in_sum)

    def terms(self, form: Form, y: Floats) -> Form:
        """The right `form` with this β for its own. Its space is still the right one."""
        flips = self.signs * y
        lo, hi = np.where(flips > 0, form.lo, -form.hi), np.where(flips > 0, form.hi, -form.lo)
        form = replace(form, t=flips * form.t, lo=lo, hi=hi)
        if self.in_sum.all():
            return form
        # The α of one class sum to 0, and so add nothing to Σα. Each is then best at 0.
        lo, hi = (np.where(self.in_sum == 0, end, 0) for end in (lo, hi))
        return replace(form, lo=lo, hi=hi, groups=form.groups[:0], sums=form.sums[:0])

    def values(self, form: Form, alpha: Floats) -> Floats:
        """Kβ on the mistaken points, from the right `form`, which is not centred."""
        space = form.space
        products = space.values(space.combine(self.in_q * alpha).value).value
        return np.asarray(self.signs * self.in_q * products)


class WrongDual(FormExercise):
    """The `terms` of a `labelling`. They still have the right points, which are not centred."""

    def __init__(self, model: Model, terms: Form, labelling: Labelling) -> None:
        self._space, self._labelling, self._y = terms.space, labelling, model.signs
        factors = labelling.signs * labelling.in_q
        if self._space.is_explicit:
            points = sparse.diags_array(factors) @ self._space.matrix
            data = TrainingSet(Linear(), points, points, centre=False)
        else:
            gram = self._space.block(np.arange(len(factors)))[0] * np.outer(factors, factors)
            data = TrainingSet(Precomputed(), gram, gram, centre=False)
        form = replace(terms, space=data.held_features)
        super().__init__(Model(data, lambda _: form, labelling.signs), form)

    def worked(self, lead: Answer) -> Worked:
        """Such a dual has no b of its own, so any that a row or the multiplier gives will do."""
        w, labelling = lead.w, self._labelling
        if w is None:
            w = self._space.combine(labelling.in_w * lead.lead).value
        values = self._space.values(w).value
        furthest = max(np.abs(values).max() + 1, self._multiplier)
        if not (labelling.in_q.all() and labelling.in_sum.all()):
            furthest = np.inf
        return Worked(lead.alpha, w, values, np.full(1, -furthest), np.full(1, furthest), 1.0)

    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        if lead is None or lead.w is None or error is None:
            found = super().optimum_near(lead, error)
            return None if found is None else self.worked(Answer(found.alpha))
        if self._solved is None:
            return None
        images = self._labelling.in_w[:, None] * dense(self._space.matrix)
        return self.worked(Answer(self.model.alpha_of(self.nearest_beta(lead.w, error, images))))

    def accepts(self, answer: Answer, tol: float) -> bool:
        """The certificate knows only α, since w and b are those of the right points."""
        return answer.w is None and answer.b is None and super().accepts(answer, tol)

    def average_b(self, alpha: Floats) -> float:
        return np.nan

    @cached_property
    def _multiplier(self) -> float:
        return 0.0 if self._solved is None else float(np.abs(self._solved.point.b).sum())

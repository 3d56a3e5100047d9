"""The mistaken problems that may have been solved in place of a `Form`.

Each has other labels or another kernel, lacks a constraint, or has a factor somewhere. There are
some hundred, counting pairs of slips. So each is first put to a test that needs no solve.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.numerics.arrays import Floats, largest
from convexsvm.numerics.rationals import floats
from convexsvm.verification import slip_texts as texts
from convexsvm.verification.appraisal import float_form
from convexsvm.verification.candidate import Candidate
from convexsvm.verification.exercise import Answer, Mistake, Worked
from convexsvm.verification.explanation import explain
from convexsvm.verification.form_exercise import FormExercise, misfit, values_of, with_form
from convexsvm.verification.form_scalings import Scaling, scale_misfit, scalings, with_cost
from convexsvm.verification.matching import NEAR
from convexsvm.verification.report import Slip
from convexsvm.verification.wrong_duals import Labelling, WrongDual

_HAND_WRITTEN_ROWS = 2_000  # up to which a dual may have been written out with a dense Q
_BLIND_ROWS = 300  # up to which such duals are solved with no test first, as a w alone needs
_NOISE = 1e-5  # of the size that is to be expected, what a solver leaves of a 0


def diagnose(
    model: Model,
    candidate: Candidate,
    optimal_beta: Floats | None,
    tol: float,
    decimals: int | None = None,
) -> tuple[Slip, ...]:
    """The slips that explain a candidate. If it has no β, the `optimal_beta` spares a solve."""
    beta, w, b = (None if part is None else floats(part) for part in candidate)
    given = Answer(None if beta is None else model.alpha_of(beta), w, b)
    return explain(partial(_RightProblem, model, optimal_beta), given, decimals, tol)


class _Statement(NamedTuple):
    """A mistaken problem, before any factor. With a `labelling`, its form has the right points."""

    model: Model
    form: Form
    slips: tuple[Slip, ...]
    labelling: Labelling | None = None

    def exercise(self, form: Form) -> FormExercise:
        """This statement with the terms of that form."""
        if self.labelling is not None:
            return WrongDual(self.model, form, self.labelling)
        return FormExercise(self.model, form, has_own_b=texts.NO_EQUALITY not in self.slips)


class _RightProblem(FormExercise):
    def __init__(self, model: Model, optimal_beta: Floats | None) -> None:
        super().__init__(model, float_form(model), optimal_beta)
        self._stated = model

    def mistakes(self, lead: Answer, error: Floats, b: Floats | None) -> Iterator[Mistake]:
        if self.alpha_gives_w and self.is_zero(lead):
            if self.has_labels and self._has_one_equality:
                slip = texts.ZERO_W if lead.alpha is None else texts.ZERO_ALPHA
                yield Mistake(_ZeroAnswer(self), (slip,))
            return
        # Each pair of slips comes after all the single ones.
        pairs: list[tuple[_Statement, Scaling, Form]] = []
        for statement in self._statements(lead, b):
            for scaling, form in self._plausible(statement, lead, error):
                if len(statement.slips) + len(scaling.slips) > 1:
                    pairs.append((statement, scaling, form))
                else:
                    yield self._mistake(statement, scaling, form)
        yield from (self._mistake(*each) for each in pairs)

    def _mistake(self, statement: _Statement, scaling: Scaling, form: Form) -> Mistake:
        is_right_problem = not statement.slips and scaling.cost == 1
        exercise = self if is_right_problem else statement.exercise(form)
        slips = (*statement.slips, *scaling.slips)
        return Mistake(exercise, slips, scaling.factor, scaling.is_fitted)

    def _plausible(
        self, statement: _Statement, lead: Answer, error: Floats
    ) -> Iterator[tuple[Scaling, Form]]:
        """The factors under which the lead passes a quick test, each with its form."""
        model, form, slips, labelling = statement
        is_alone = len(slips) > 1 or (bool(slips) and len(self.signs) > _HAND_WRITTEN_ROWS)
        if labelling is not None and texts.LABELS_0_1 in slips:
            # Labels of 0 in Q alone leave so many optima that a factor too would fit by chance.
            is_alone = is_alone or not np.array_equal(labelling.in_q, labelling.in_sum)
        if lead.alpha is None:
            w = lead.lead
            values = form.space.values(w).value
            optimum = None if slips else self.optimum_near(None)
            found = scalings(model, form, lead, values, error, optimum)
        else:
            beta, error = model.beta_of(lead.alpha), np.tile(error, model.data.copies)
            if labelling is None:
                values = values_of(form, beta)
            else:
                beta, values = labelling.signs * lead.alpha, labelling.values(form, lead.alpha)
            found = scalings(model, form, Answer(beta), values, error, None)
        for scaling in found:
            if (is_alone and scaling.slips) or not (slips or scaling.slips):
                continue
            other, k = with_cost(model, form, scaling.cost), scaling.factor
            if lead.alpha is not None:
                if model.data.copies > 1:  # a ν-SVR's α⁺ and α⁻ depend on the sums that it has
                    beta = with_form(model, other).beta_of(lead.alpha / k) * k
                passes = misfit(other, beta / k, values / k, error / k) <= NEAR
            elif labelling is not None:
                is_worth_a_pair = texts.K_FOR_Q in slips and len(self.signs) <= _BLIND_ROWS / 3
                passes = not scaling.slips or (is_worth_a_pair and not scaling.is_fitted)
            else:
                passes = scale_misfit(other, w / k, values / k, error / k) <= NEAR
            if passes:
                yield scaling, other

    def _statements(self, lead: Answer, b: Floats | None) -> Iterator[_Statement]:
        """The problem itself, then with one slip in its statement, then with two."""
        singles = [_Statement(self._stated, self.form, ())]
        yield singles[0]
        if self._has_one_equality and (lead.alpha is not None or self._is_zero_b(b)):
            singles.append(_without_equality(_Statement(*self._uncentred, ())))
            yield singles[-1]
        if not self.alpha_gives_w:
            return
        if self.alpha_is_nonnegative:
            yield _without_floor(singles[0])
        if lead.alpha is not None:
            yield from self._other_kernels()
        has_labels = self.has_labels and (lead.alpha is not None or self.has_coordinates)
        most_rows = _BLIND_ROWS if lead.alpha is None else _HAND_WRITTEN_ROWS
        if has_labels and len(self.signs) <= most_rows:
            y, ones = self.signs, np.ones(len(self.signs))
            singles.append(self._labelled(Labelling(ones, y, y), texts.K_FOR_Q))
            yield singles[-1]
            if self._has_one_equality:
                yield _without_equality(singles[-1])
                # With α ≥ 0 this leaves only α = 0, so it is tried in that pair alone.
                singles.append(self._labelled(Labelling(y, ones, y), texts.SUM_OF_ALPHA))
            elif len(self.form.sums) == 2:
                yield self._with_total_only()
            yield from self._with_labels_0_and_1(lead)
        if self.alpha_is_nonnegative:
            yield from map(_without_floor, singles[1:])

    def _with_total_only(self) -> _Statement:
        """A ν-SVM without Σ αᵢyᵢ = 0. Of its sum on each class, only Σα = ν is left."""
        y, ones = self.signs, np.ones(len(self.signs))
        statement = self._labelled(Labelling(y, ones, y), texts.NO_EQUALITY)
        total = np.abs(self.form.sums).sum(keepdims=True)
        return statement._replace(form=replace(statement.form, groups=ones[None], sums=total))

    def _other_kernels(self) -> Iterator[_Statement]:
        kernel = self._stated.data.kernel
        if dataclasses.is_dataclass(kernel) and hasattr(kernel, "gamma"):
            for factor in (2, 0.5):
                model = self._stated.with_data(kernel=replace(kernel, gamma=kernel.gamma * factor))
                yield _Statement(model, float_form(model), (texts.factor_in_gamma(factor),))

    def _with_labels_0_and_1(self, lead: Answer) -> Iterator[_Statement]:
        """Everywhere, or only in Q, or only in the sum. w may have been made with either labels."""
        y, zero_one = self.signs, np.maximum(self.signs, 0)
        if self.form.sums.any():
            return
        places = [(zero_one, zero_one)]
        # Too many problems share a corner of the box for that to show one of the rarer slips.
        is_corner = lead.alpha is not None and len(np.unique(lead.alpha)) <= 2
        if self._has_one_equality and not is_corner:
            places += [(zero_one, y), (y, zero_one)]
        for in_q, in_sum in places:
            in_sum = in_sum if self._has_one_equality else y
            if in_sum.all() or self.alpha_is_nonnegative or not in_q.all():
                for in_w in (zero_one, y):
                    yield self._labelled(Labelling(in_q, in_sum, in_w), texts.LABELS_0_1)

    def _labelled(self, labelling: Labelling, *slips: Slip) -> _Statement:
        model, form = self._uncentred
        return _Statement(model, labelling.terms(form, self.signs), slips, labelling)

    @cached_property
    def _uncentred(self) -> tuple[Model, Form]:
        """Without Σ αᵢyᵢ = 0, or with other labels, the origin matters."""
        model = self._stated.with_data(centre=False)
        return model, float_form(model)

    @property
    def _has_one_equality(self) -> bool:
        return len(self.form.sums) == 1 and self.form.has_free_origin

    def _is_zero_b(self, b: Floats | None) -> bool:
        return b is None or largest(b) <= NEAR * self.form.target_size

    def is_zero(self, lead: Answer) -> bool:
        """Whether it is nothing beside an α or a w that would move the decision values."""
        form = self.form
        least = min(1 / (form.space.largest_product or 1.0), largest(form.hi - form.lo))
        if lead.alpha is None:
            least *= np.sqrt(form.space.largest_product)
        return bool(largest(lead.lead) <= _NOISE * least * (form.target_size or 1.0))


class _ZeroAnswer(FormExercise):
    """A problem whose constraints leave only α = 0 and w = 0. It says nothing of b."""

    def __init__(self, right: FormExercise) -> None:
        form = right.form
        super().__init__(right.model, replace(form, lo=0 * form.t, hi=0 * form.t), has_own_b=False)

    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        return self.worked(Answer(np.zeros(len(self.signs))))

    def worked(self, lead: Answer) -> Worked:
        w = self.form.space.combine(0 * self.signs).value if lead.w is None else lead.w
        return Worked(lead.alpha, w, 0 * self.signs, np.full(1, -np.inf), np.full(1, np.inf), 1.0)

    def accepts(self, answer: Answer, tol: float) -> bool:
        return answer.alpha is None or answer.w is None


def _without_equality(statement: _Statement) -> _Statement:
    """The statement without Σ αᵢyᵢ = 0. Its points must not be centred."""
    form = statement.form
    free = replace(form, groups=form.groups[:0], sums=form.sums[:0])
    slip = texts.NO_EQUALITY if statement.model.is_classifier else texts.NO_ZERO_SUM
    return statement._replace(form=free, slips=(*statement.slips, slip))


def _without_floor(statement: _Statement) -> _Statement:
    """The statement without α ≥ 0."""
    form, labelling = statement.form, statement.labelling
    is_up = (statement.model.signs if labelling is None else labelling.signs) > 0
    lo = np.where(is_up & form.movable, -np.inf, form.lo)
    hi = np.where(~is_up & form.movable, np.inf, form.hi)
    slips = (*statement.slips, texts.NO_FLOOR)
    return statement._replace(form=replace(form, lo=lo, hi=hi), slips=slips)

"""Which KKT conditions a point of the structured form fails, and on which rows.

A row fails by the same measure as the certificate's residuals, which are the worst over the rows.
The words are those of the formulation: α in place of β, and y·f for a classifier.
"""

from dataclasses import dataclass, replace

import numpy as np

from convexsvm.certificate.duality_gap import Assessment
from convexsvm.certificate.failures import Failure, apart, at_rows, missed_sum, number
from convexsvm.certificate.intercept import mean_intercept
from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.certificate.residuals import row_residuals
from convexsvm.duality.form import Form
from convexsvm.duality.model import Model
from convexsvm.duality.terms.piecewise import PiecewiseLoss
from convexsvm.numerics.arrays import Floats, Mask, Numbers, folded, largest
from convexsvm.numerics.deferred import Deferred
from convexsvm.numerics.rationals import floats

_OPPOSITE = {"<": "≥", ">": "≤"}
_SHOWN_WEIGHTS = 6
_OWN_TARGET = "its target"


def with_failures(
    certificate: Certificate, model: Model, form: Form, assessment: Assessment, *, has_targets: bool
) -> Certificate:
    """The certificate of this assessment, which finds its failures when they are first read."""
    if certificate.optimal:
        return certificate
    beta, _, b = assessment.point
    with np.errstate(all="ignore"):
        width = (mean_intercept(b) - b) @ form.groups if len(b) > 1 else 0  # which is ±ρ or ±ε
        terms = _Terms(
            certificate=certificate,
            loss=PiecewiseLoss(floats(form.lo), floats(form.hi), floats(form.d)),
            sums=floats(form.sums),
            signs=model.signs,
            beta=floats(beta),
            targets=floats(form.t + width) + form.level,
            residuals=floats(form.t - assessment.f.value),
            errors=floats(assessment.f.error),
            values=floats(assessment.predictions(form, model.data.copies)),
            unit=form.unit(b),
            largest_product=form.space.largest_product,
            is_classifier=model.is_classifier,
            has_targets=has_targets,
            l1=float(form.l1),
            steepest=largest(floats(form.space.combine(beta).value)) if form.l1 else 0.0,
            w_of_alpha=_shown_w(form, beta),
        )
    return replace(certificate, findings=Deferred(terms.failures))


def _shown_w(form: Form, beta: Numbers) -> str:
    """Σ βⱼφⱼ as the end of an equation, if it has few enough entries to write out."""
    space = form.space
    if not space.is_explicit or space.is_precise or space.matrix.shape[1] > _SHOWN_WEIGHTS:
        return ""
    w = floats(space.uncentred(space.combine(beta).value, beta.sum()))
    w[np.abs(w) < 1e-12 * largest(w)] = 0
    return f" = ({', '.join(map(number, w))})"


@dataclass(frozen=True, eq=False)
class _Terms:
    """What is needed of a form and a point, in floats. It keeps no features alive.

    `signs` and the decision `values` have an entry for each row. The other arrays have one for each
    term, of which a tube has two for each row. `residuals` are the `targets` less f, to
    within `errors`.
    """

    certificate: Certificate
    loss: PiecewiseLoss
    sums: Floats
    signs: Floats
    beta: Floats
    targets: Floats
    residuals: Floats
    errors: Floats
    values: Floats
    unit: float
    largest_product: float
    is_classifier: bool
    has_targets: bool
    l1: float
    steepest: float  # ‖Σ βⱼφⱼ‖∞, if there is a penalty `l1` on ‖w‖₁
    w_of_alpha: str

    @np.errstate(all="ignore")
    def failures(self) -> tuple[Failure, ...]:
        """The constraints first, and the others after them."""
        tol, n = self.certificate.tol, len(self.signs)
        gradient = self.residuals - self.loss.d * self.beta
        misses = row_residuals(
            self.loss, self.beta, gradient, self.errors, self.unit, self.largest_product
        )
        is_hard = misses["margin"] > tol
        is_off = (misses["complementarity"] > RESIDUAL_TO_GAP * tol) & ~is_hard
        is_off &= np.abs(gradient) > self.errors
        is_smooth = self.loss.d > 0
        found = self._equalities() + self._stationarity()
        for start in range(0, len(self.beta), n):
            part = slice(start, start + n)
            found = self._bounds(part, misses["box"][part] > tol) + found
            found += self._targets(part, is_hard[part], is_constraint=True)
            found += self._targets(part, (is_off & ~is_smooth)[part], is_constraint=False)
        found += self._slopes(np.asarray((is_off & is_smooth).reshape(-1, n).any(axis=0)))
        return tuple(sorted(found, key=lambda each: not each.is_constraint))

    @property
    def _copies(self) -> int:
        return len(self.beta) // len(self.signs)

    @property
    def _alpha(self) -> Floats:
        return np.asarray(self.signs * folded(self.beta, self._copies))

    @property
    def _coefficient(self) -> str:
        return "αᵢyᵢ" if self.is_classifier else "αᵢ"

    def _limits(self, part: slice) -> tuple[Floats, Floats]:
        """The least and the greatest α that these terms allow."""
        ends = self.signs * self.loss.lo[part], self.signs * self.loss.hi[part]
        return np.minimum(*ends), np.maximum(*ends)

    def _bounds(self, part: slice, failing: Mask) -> list[Failure]:
        alpha, (low, high) = self.signs * self.beta[part], self._limits(part)

        def beyond(is_beyond: Mask, bound: Floats, sign: str, words: str) -> list[Failure]:
            rows = failing & is_beyond
            name = "its bound" if len(np.unique(bound[rows])) != 1 else number(bound[rows][0])
            return at_rows(
                rows,
                np.abs(alpha - bound),
                lambda row: f" {sign} ".join(_equation("α", alpha[row], bound[row])),
                finding=f"α {sign} {name}",
                condition=f"α is {words}: α {_OPPOSITE[sign]} {name} must hold",
                is_constraint=True,
            )

        below = beyond(alpha < low, low, "<", "below its lower bound")
        return below + beyond(alpha > high, high, ">", "above its upper bound")

    def _equalities(self) -> list[Failure]:
        """Two groups are told as the books have them: by their sum and by their difference."""
        least = self.certificate.tol * largest(self.beta)
        if not self.certificate.residuals["balance"] > self.certificate.tol:
            return []
        found, total, wanted = [], self.beta.sum(), self.sums.sum()
        if len(self.sums) == 1 or abs(total - wanted) > least:
            found.append(missed_sum(f"Σ {self._coefficient}", total, wanted))
        if len(self.sums) == 2:
            is_tube, wanted = self._copies > 1, np.abs(self.sums).sum()
            total = (np.abs(self.beta) if is_tube else self._alpha).sum()
            if abs(total - wanted) > least:
                limit = "at most " if is_tube and total > wanted else ""
                found.append(missed_sum("Σ |αᵢ|" if is_tube else "Σ αᵢ", total, wanted, limit))
        return found

    def _stationarity(self) -> list[Failure]:
        if not self.certificate.residuals["stationarity"] > RESIDUAL_TO_GAP * self.certificate.tol:
            return []
        combined = f"Σ {self._coefficient}φ(xᵢ)"
        if self.steepest > self.l1 * (1 + RESIDUAL_TO_GAP * self.certificate.tol):
            found, limit = apart(self.steepest, self.l1)
            excess = f"an entry of {combined} has the size {found}, and must be at most {limit}"
            return [Failure(excess, is_constraint=True)]
        if self.l1:
            return [Failure(f"{combined} is not a slope of the penalty on ‖w‖₁ at w", False)]
        return [Failure(f"w is not {combined}{self.w_of_alpha}", False)]

    def _targets(self, part: slice, failing: Mask, *, is_constraint: bool) -> list[Failure]:
        """The rows whose f is on a side of its target that their α does not allow."""
        alpha, (low, _) = self.signs * self.beta[part], self._limits(part)
        name = "α" if self._copies == 1 else "α⁻" if part.start else "α⁺"
        values, shortfalls = self.signs * self.values, self.signs * self.residuals[part]
        targets = self.signs * self.targets[part]
        value, target = "y·f" if self.is_classifier else "f", self._target_name(part, targets)

        def on_side(rows: Mask, sign: str, state: str) -> list[Failure]:
            def describe(row: int) -> str:
                found, wanted = _equation(value, values[row], targets[row])
                named = wanted if target[0].isdigit() else f"{target} = {wanted}"
                if target == _OWN_TARGET:  # and then f may be shown otherwise, as a ball's is
                    found, named = value, target
                start = "" if is_constraint else f"{name} = {number(alpha[row])} but "
                return f"{start}{found} {sign} {named}"

            needed, finding = f"{value} {_OPPOSITE[sign]} {target}", f"{value} {sign} {target}"
            condition = f"complementary slackness: {state}, so {needed} must hold"
            if is_constraint:
                condition = f"the hard {self._hard_name} is missed: {needed} must hold"
            else:
                finding = f"{state.replace(' is ', ' ')} but {finding}"
            return at_rows(
                failing & rows,
                np.abs(shortfalls),
                describe,
                finding=finding,
                condition=condition,
                is_constraint=is_constraint,
            )

        may_rise = f"{name} is below its upper bound"
        may_fall = "α is above its lower bound" if name == "α" and low.any() else f"{name} > 0"
        if name == "α⁻":  # which is −β
            alpha, may_rise, may_fall = -alpha, may_fall, may_rise
        return on_side(shortfalls > 0, "<", may_rise) + on_side(shortfalls < 0, ">", may_fall)

    @property
    def _hard_name(self) -> str:
        return "margin" if self.is_classifier else "constraint"

    def _target_name(self, part: slice, targets: Floats) -> str:
        if self.is_classifier:
            return "ρ" if len(self.sums) == 2 else "1"
        if not self.has_targets:
            return _OWN_TARGET if targets.any() else "0"
        if self._copies == 1:
            return "t"
        return "t + ε" if part.start else "t − ε"

    def _slopes(self, failing: Mask) -> list[Failure]:
        """A loss with curvature has one slope at each f, and α must be that."""
        alpha = self._alpha
        slopes = self.signs * folded(self.loss.slopes(self.residuals), self._copies)
        return at_rows(
            failing,
            np.abs(alpha - slopes),
            lambda row: "α = {} where f calls for α = {}".format(*apart(alpha[row], slopes[row])),
            finding="an α that does not match f",
            condition="α does not match f: it must be the slope of the loss, α = ℓ′(slack)",
        )


def _equation(name: str, value: float, limit: float) -> tuple[str, str]:
    """As in "y·f = 0.5" and "1"."""
    found, wanted = apart(value, limit)
    return f"{name} = {found}", wanted

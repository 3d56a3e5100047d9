"""What is said of each slip in an answer."""

import numpy as np

from convexsvm.advice import Message, Phrase
from convexsvm.numerics.arrays import Floats
from convexsvm.verification.report import Slip
from convexsvm.verification.scalings import Factor

# Signs.

SIGNED = Slip("signed alpha", "These are the signed coefficients y·α, not α ≥ 0.")
SIGNED_FLIPPED = Slip(
    "signed alpha", "These are the signed coefficients y·α with the labels flipped, not α ≥ 0."
)
NEGATED = Slip("negated alpha", "These are −α: every multiplier has the opposite sign.")
FLIPPED = Slip(
    "flipped labels",
    "The labels are flipped, so w and b have the wrong sign. The greater label is +1.",
)
SIGN_OF_W = Slip("sign of w", "The sign of w is flipped.")

# A mistake in the dual.

K_FOR_Q = Slip(
    "K for Q",
    "The dual was solved with K in place of Q: the labels are missing from its quadratic term. "
    "Qᵢⱼ is yᵢyⱼKᵢⱼ.",
)
LABELS_0_1 = Slip(
    "labels 0 and 1", "The dual was solved with the labels 0 and 1. It needs the labels −1 and +1."
)
SUM_OF_ALPHA = Slip(
    "sum of alpha",
    "The dual was solved with Σα = 0 in place of Σ αᵢyᵢ = 0: the labels are missing.",
)
ZERO_ALPHA = Slip(
    "sum of alpha",
    "Every α is 0. That is the solution if the constraint Σ αᵢyᵢ = 0 is written as Σα = 0, "
    "without the labels. A solver that never took a step gives it too, and so does rounding a "
    "very small α.",
)
ZERO_W = Slip(
    "zero w",
    "w is 0, so every point gets the same class. Two slips give this: writing Σα = 0 in place of "
    "Σ αᵢyᵢ = 0, and using the labels 0 and 1 in place of −1 and +1.",
)
NO_EQUALITY = Slip(
    "no equality constraint",
    "The equality constraint Σ αᵢyᵢ = 0 was left out: this solves the problem with b fixed at 0.",
)
NO_ZERO_SUM = NO_EQUALITY._replace(message=NO_EQUALITY.message.replace("αᵢyᵢ", "αᵢ"))
NO_INTERCEPT = Slip("no intercept", "The intercept was left out: this is the fit with b = 0.")
NO_FLOOR = Slip(
    "no lower bound", "The constraint α ≥ 0 was left out: this solves the dual without it."
)
NO_CAP = Slip(
    "no cap", "This solves the hard margin, with no slack: α ≤ C was left out, or C was larger."
)

# Factors.


def _factor(kind: str, factor: Factor, name: str, symbol: str, remark: str = "") -> Slip:
    cause = "a mean of the losses in place of their sum, or the reverse"
    if factor.name == "2":
        cause = "a ½ that was left out or added"
    found = f"There is a factor of {factor.name} in {name}, as from {cause}"
    if factor.is_fitted:
        found = f"The value taken for {name} is {factor.value:.4g} times the right one"
    solves = f"this solves the problem with {factor.on(symbol)} in place of {symbol}"
    return Slip(kind, f"{found}: {solves}.{remark}")


def factor_in_c(factor: Factor) -> Slip:
    return _factor("factor in C", factor, "C", "C")


def factor_in_cap(factor: Factor) -> Slip:
    return _factor("factor in C", factor, "the upper bound C on α", "C")


def factor_in_ridge(factor: Factor) -> Slip:
    return _factor("factor in ridge", factor, "the ridge λ", "λ")


def factor_in_penalty(factor: Factor) -> Slip:
    is_scikit_learn = factor.name == "2n" and factor.value > 1
    remark = " scikit-learn divides the squares by 2n, and we do not." if is_scikit_learn else ""
    return _factor("factor in penalty", factor, "the penalty λ", "λ", remark)


def factor_in_term(factor: Factor, term: str) -> Slip:
    return _factor("factor in penalty", factor, f"the weight λ of the term {term}", "λ")


def factor_in_quadratic(factor: Factor) -> Slip:
    """The multipliers of the primal with `factor` times its ½‖w‖²."""
    origin = f"the primal has {factor.on('½‖w‖²')} in place of ½‖w‖²"
    if factor.name == "2":
        origin = "the primal's ‖w‖²" if factor.value > 1 else "the dual's quadratic term"
        origin += " lacks its ½"
    return Slip(
        "factor in C",
        f"There is a factor of {factor.name}, as when {origin}: this is {factor.on('α')}, where α "
        f"solves the problem with {factor.inverse.on('C')} in place of C.",
    )


NO_HALF, EXTRA_HALF = (factor_in_quadratic(Factor(each, "2")) for each in (1 / 2, 2))
NO_RIDGE = Slip("factor in ridge", "The ridge was left out: this is the fit with λ = 0.")


def factor_in_gamma(factor: float) -> Slip:
    changed = "2γ" if factor > 1 else "γ/2"
    return Slip("factor in gamma", f"This solves the problem with {changed} in place of γ.")


def scaled(factor: Factor, part: str) -> Slip:
    return Slip(
        "scaled", f"There is a stray factor: this is {factor.on(part)}, where {part} is optimal."
    )


def also_scaled(slip: Slip, parts: list[str]) -> Slip:
    return slip._replace(message=f"{slip.message} The same factor is in {' and '.join(parts)}.")


def only_scaled(slip: Slip, factor: float) -> Slip:
    """For a classifier whose w and b are both `factor` times the optimal ones."""
    return slip._replace(
        message=f"{slip.message} So your boundary f = 0 is right, and only its scale is wrong. "
        f"Multiply w and b by {1 / factor:.4g}, so that y·f = 1 on the margin."
    )


def scaled_sums(factor: float) -> Slip:
    return Slip(
        "scaled",
        f"α sums to {factor:.6g} times what the dual requires. LIBSVM scales its coefficients in "
        "this way, and an audit of its model allows for that.",
    )


# One part.

WRONG_W = Slip("wrong w", "w is wrong: it is not Σ αᵢyᵢφ(xᵢ) for this α.")
WRONG_ALPHA = Slip("wrong alpha", "α is wrong: these are not the multipliers that go with this w.")


def _listed(b: Floats) -> str:
    """Noise in the last digits, such as 1e-17 for 0, is left out."""
    return ", ".join(f"{round(each, 12) + 0.0:.10g}" for each in b).replace("-", "−")


def sign_of_b(right: Floats, *, has_labels: bool) -> Slip:
    labels = ", and the greater label is +1" if has_labels else ""
    return Slip(
        "sign of b",
        f"The sign of b is flipped: it should be {_listed(right)}. Here f = w·φ(x) + b{labels}. "
        "LIBSVM's rho is −b, and so is the b of f = w·φ(x) − b.",
    )


def wrong_b(least: Floats, greatest: Floats, where: str, *, averaged: bool) -> Slip:
    """Any b from the `least` to the `greatest` would be right."""
    right = _listed(least)
    if not np.allclose(least, greatest, rtol=1e-7, atol=1e-9):
        right = f"anything from {right} to {_listed(greatest)}"
    message = f"b is wrong: {where} it is {right}."
    if averaged:
        message += (
            " Yours is the average over all support vectors. Use only those with 0 < α < C, "
            "since the others need not lie on the margin."
        )
    return Slip("wrong b", message)


# Accuracy.

ROUNDED = Slip(
    "rounded",
    Message(
        "The numbers were rounded. Give more digits or fractions, or say with ",
        Phrase("decimals=", "--decimals"),
        " how many decimals were kept.",
    ),
)
TOO_FEW_DECIMALS = Slip(
    "rounded", "The numbers were rounded to fewer decimals than were asked for."
)


def stopped_early(part: str) -> Slip:
    return Slip(
        "stopped early",
        f"{part} is close to optimal but not close enough, as when a solver has stopped early. "
        "Give the solver a smaller tolerance or more steps.",
    )


OUT_OF_STEPS = Slip(
    "stopped early",
    "The model's solver stopped early: it reached its limit on iterations. Raise max_iter.",
)

"""Well-known duals as they print. Each expected text was derived by hand, as its comment says."""

import cvxpy as cp
import numpy as np
import pytest

import convexsvm as cs
from tests.support import blobs

_RANDOM = np.random.default_rng(0)
A, c = _RANDOM.normal(size=(14, 16)), _RANDOM.normal(size=16)
b, P = A @ np.ones(16), A.T @ A + np.eye(16)
X, Y = blobs(14)
x, w, bias = cp.Variable(16, name="x"), cp.Variable(2, name="w"), cp.Variable(name="b")
xi, S = cp.Variable(14, name="xi"), cp.Variable((16, 16), name="S", PSD=True)
C, PRICE = cp.Parameter(pos=True, name="C"), cp.Parameter(pos=True, name="lambda")
MARGINS, HALF_NORM = cp.multiply(Y, X @ w + bias), cp.sum_squares(w) / 2
BALANCE, GAIN = "Σᵢ αᵢyᵢ = 0", "maximise Σᵢ αᵢ − ½‖Σᵢ αᵢyᵢxᵢ‖²"


def derived(objective, *constraints, names):
    known = {"A": A, "b": b, "c": c, "P": P, "X": X, "y": Y}
    problem = cp.Problem(objective, list(constraints))
    return cs.derive(problem, names={name: known[name] for name in names})


def step(derivation, title):
    """Its lines, without their headings and remarks."""
    block = next(each for each in str(derivation).split("\n\n") if title in each.splitlines()[0])
    lines = [line.split("   (")[0].replace("subject to", "") for line in block.splitlines()[1:]]
    return [" ".join(line.split()) for line in lines]


KNOWN = {
    # L = c·x + ν·(Ax − b) − α·x is bounded only if α = c + Aᵀν.
    "LP in standard form": (
        lambda: derived(cp.Minimize(c @ x), A @ x == b, x >= 0, names="Abc"),
        ["maximise −Σᵢ bᵢνᵢ", "Σᵢ νᵢaᵢ ≥ −c"],
    ),
    # L = c·x − α·(Ax − b) is bounded only if Aᵀα = c.
    "LP that maximises": (
        lambda: derived(cp.Maximize(c @ x), A @ x <= b, names="Abc"),
        ["minimise Σᵢ bᵢαᵢ", "αᵢ ≥ 0", "Σᵢ αᵢaᵢ = c"],
    ),
    # ‖x‖² + ν·(Ax − b) is least at x = −Aᵀν/2.
    "least norm": (
        lambda: derived(cp.Minimize(cp.sum_squares(x)), A @ x == b, names="Ab"),
        ["maximise −Σᵢ bᵢνᵢ − ¼‖Σᵢ νᵢaᵢ‖²"],
    ),
    # ‖x‖₁ + (Aᵀν)·x is bounded only if no entry of Aᵀν exceeds 1.
    "basis pursuit": (
        lambda: derived(cp.Minimize(cp.norm1(x)), A @ x == b, names="Ab"),
        ["maximise −Σᵢ bᵢνᵢ", "‖Σᵢ νᵢaᵢ‖∞ ≤ 1"],
    ),
    # ½‖r‖² is the maximum of u·r − ½‖u‖².
    "lasso": (
        lambda: derived(
            cp.Minimize(cp.sum_squares(A @ x - b) / 2 + PRICE * cp.norm1(x)), names="Ab"
        ),
        ["maximise −Σᵢ bᵢuᵢ − ½‖u‖²", "‖Σᵢ uᵢaᵢ‖∞ ≤ λ"],
    ),
    # ‖r‖∞ is the maximum of u·r over ‖u‖₁ ≤ 1.
    "Chebyshev fit": (
        lambda: derived(cp.Minimize(cp.norm_inf(A @ x - b)), names="Ab"),
        ["maximise −Σᵢ bᵢuᵢ", "‖u‖₁ ≤ 1", "Σᵢ uᵢaᵢ = 0"],
    ),
    # −x log x − gx is greatest at x = exp(−g − 1), where it is that x too.
    "maximum entropy": (
        lambda: derived(cp.Maximize(cp.sum(cp.entr(x))), A @ x <= b, cp.sum(x) == 1, names="Ab"),
        ["minimise ν + Σᵢ bᵢαᵢ + Σᵢ exp(−Σⱼ αⱼAⱼᵢ − ν − 1)", "αᵢ ≥ 0"],
    ),
    # −log x + gx is least at x = 1/g, where it is 1 + log g.
    "analytic centre": (
        lambda: derived(cp.Minimize(-cp.sum(cp.log(x))), A @ x == b, names="Ab"),
        ["maximise Σᵢ log(Σⱼ νⱼAⱼᵢ) + 16 − Σᵢ bᵢνᵢ", "Σᵢ νᵢaᵢ ≥ 0"],
    ),
    # (P + diag ν)·S is bounded below on S ⪰ 0 only if P + diag ν ⪰ 0.
    "SDP relaxation of a cut": (
        lambda: derived(cp.Minimize(cp.trace(P @ S)), cp.diag(S) == 1, names="P"),
        ["maximise −Σᵢ νᵢ", "P + diag(ν) ⪰ 0"],
    ),
    # w = Σ αᵢyᵢxᵢ, and the slope in b is −Σ αᵢyᵢ.
    "hard margin": (
        lambda: derived(cp.Minimize(HALF_NORM), MARGINS >= 1, names="Xy"),
        [GAIN, "αᵢ ≥ 0", BALANCE],
    ),
    # The slope in ξ is C − α − μ, with μ ≥ 0.
    "soft margin": (
        lambda: derived(
            cp.Minimize(HALF_NORM + C * cp.sum(xi)), 1 - xi <= MARGINS, xi >= 0, names="Xy"
        ),
        [GAIN, "αᵢ ≥ 0", "αᵢ ≤ C", BALANCE],
    ),
    # C·max(0, z) is the maximum of αz over 0 ≤ α ≤ C.
    "hinge": (
        lambda: derived(cp.Minimize(HALF_NORM + C * cp.sum(cp.pos(1 - MARGINS))), names="Xy"),
        [GAIN, "αᵢ ≥ 0", "αᵢ ≤ C", BALANCE],
    ),
    # C·max(z, −z/2) is the maximum of αz over −C/2 ≤ α ≤ C.
    "pinball": (
        lambda: derived(
            cp.Minimize(HALF_NORM + C * cp.sum(cp.maximum(r := 1 - MARGINS, -0.5 * r))), names="Xy"
        ),
        [GAIN, "αᵢ ≥ −½C", "αᵢ ≤ C", BALANCE],
    ),
    # ½Cξ² − αξ is least at ξ = α/C, which is ≥ 0 without being told.
    "squared slack": (
        lambda: derived(
            cp.Minimize(HALF_NORM + C / 2 * cp.sum_squares(xi)),
            1 - xi <= MARGINS,
            xi >= 0,
            names="Xy",
        ),
        [f"{GAIN} − ‖α‖²/(2C)", "αᵢ ≥ 0", BALANCE],
    ),
    # log(1 + exp z) is the maximum of αz plus the entropy of (α, 1 − α).
    "logistic": (
        lambda: derived(cp.Minimize(HALF_NORM + cp.sum(cp.logistic(-MARGINS))), names="Xy"),
        [
            "maximise −Σᵢ αᵢ log(αᵢ) − Σᵢ (1 − αᵢ) log(1 − αᵢ) − ½‖Σᵢ αᵢyᵢxᵢ‖²",
            *("αᵢ ≤ 1", BALANCE, "αᵢ ≥ 0"),
        ],
    ),
    # The slope in ρ is Σ αᵢ − ν, less the multiplier of ρ ≥ 0.
    "ν-SVM": (
        lambda: cs.NuSVM(X, Y, 0.5).derive(),
        ["maximise −½‖Σᵢ αᵢyᵢxᵢ‖²", "αᵢ ≥ 0", "αᵢ ≤ 1/n", "Σᵢ αᵢ ≥ ν", BALANCE],
    ),
    # w = Σ (αᵢ⁺ − αᵢ⁻)φ(xᵢ), and each side of the tube is a soft margin.
    "ε-SVR": (
        lambda: cs.EpsilonSVR(X, b, kernel=cs.RBF(1)).derive(),
        [
            "maximise Σᵢ tᵢ(αᵢ⁺ − αᵢ⁻) − ε Σᵢ (αᵢ⁺ + αᵢ⁻) − ½ Σᵢⱼ (αᵢ⁺ − αᵢ⁻)(αⱼ⁺ − αⱼ⁻) k(xᵢ, xⱼ)",
            *("αᵢ⁺ ≥ 0", "αᵢ⁻ ≥ 0", "αᵢ⁺ ≤ C", "αᵢ⁻ ≤ C", "Σᵢ αᵢ⁺ − Σᵢ αᵢ⁻ = 0"),
        ],
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_well_known_dual(name):
    make, expected = KNOWN[name]
    assert step(make(), "The dual") == expected


def test_the_steps_for_the_soft_margin():
    derivation = cs.SoftMargin(X, Y, C=10, kernel=cs.RBF(1)).derive()
    assert step(derivation, "Lagrangian")[-1] == (
        "so L = ½‖w‖² + C Σᵢ ξᵢ + Σᵢ αᵢ(1 − ξᵢ − yᵢ(w·φ(xᵢ) + b)) − Σᵢ μᵢξᵢ"
    )
    assert step(derivation, "Stationarity")[1:] == [
        "in w w = Σᵢ αᵢyᵢφ(xᵢ)",
        "in ξ μᵢ = C − αᵢ, so αᵢ ≤ C",
        f"in b {BALANCE}",
    ]
    assert step(derivation, "KKT")[-2:] == [
        "complementary αᵢ(1 − ξᵢ − yᵢ(w·φ(xᵢ) + b)) = 0",
        "μᵢξᵢ = 0",
    ]


def test_the_kkt_conditions_of_a_hinge():
    assert step(KNOWN["hinge"][0](), "KKT")[-2:] == [
        "terms tight αᵢ = 0 where 1 − yᵢ(w·xᵢ + b) < 0",
        "αᵢ = C where 1 − yᵢ(w·xᵢ + b) > 0",
    ]


def test_a_definite_quadratic_form_is_inverted():
    text = str(derived(cp.Minimize(cp.quad_form(x, P) / 2), A @ x <= b, names="AbP"))
    assert "P⁻¹ = the inverse of P" in text


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ([], "There are no constraints"),
        ([w >= 1], "is affine, so Slater's condition asks only for a feasible point. There is one"),
        ([w >= 1, w <= 0], "We found none, and so could not tell"),
        ([cp.norm(w - 1) <= 1], "strictly inside every nonlinear constraint and domain. There is"),
        # The two discs touch in one point, at which no multipliers exist.
        ([cp.sum_squares(w - [each, 0]) <= 1 for each in (1, -1)], "could not tell"),
        ([cp.norm(w) <= C], "C has no value"),
    ],
)
def test_why_strong_duality_holds(constraints, words):
    derivation = cs.derive(cp.Problem(cp.Minimize(cp.abs(w[1] - 3)), constraints))
    assert words in " ".join(step(derivation, "Strong duality"))


def test_names_in_latex_stay_text():
    odd = cp.Variable(name="a_b%c")
    latex = cs.derive(cp.Problem(cp.Minimize(odd), [(odd >= 1).set_label(r"\x{$")])).latex()
    assert "%" not in latex.replace(r"\%", "")
    assert r"\x" not in latex


def test_no_kkt_condition_divides_by_a_multiplier_that_may_be_0():
    slack = cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [cp.sum_squares(A @ x) <= 1e6])
    assert "terms tight uᵢ = 2α(aᵢ·x)" in step(cs.derive(slack, names={"A": A}), "KKT")


def test_a_half_is_not_named_after_a_number_that_happens_to_be_2():
    objective = cp.Minimize(HALF_NORM + 2 * cp.sum_squares(xi) / 2)
    derivation = cs.derive(cp.Problem(objective, [1 - xi <= MARGINS]), names={"C": 2})
    assert step(derivation, "primal")[0] == "minimise ½‖w‖² + ½C‖ξ‖²"


def test_three_points_by_hand():
    u, v = cp.Variable(name="w1"), cp.Variable(name="w2")
    rows = [3 * u + 3 * v + bias >= 1, 4 * u + 3 * v + bias >= 1, -(u + v + bias) >= 1]
    derivation = cs.derive(cp.Problem(cp.Minimize((u**2 + v**2) / 2), rows))
    expected = "α₁ + α₂ + α₃ − 9α₁² − 12.5α₂² − α₃² − 21α₁α₂ + 6α₁α₃ + 7α₂α₃"
    assert expected in str(derivation.expanded())


def test_the_lead_of_the_stationarity_step_is_one_line_of_latex():
    latex = cs.SquaredHinge([0, 2], [0, 1]).derive().latex()
    assert r"\text{The dual objective is the minimum of L, where its slope is 0:}" in latex

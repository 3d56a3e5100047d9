"""Trees, programs and edits as mathematics. `test_printed_values.py` checks their values."""

import re

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize
from scipy import sparse

import convexsvm as cs
from convexsvm.duality.printing import Block, Printer, Row, expanded, math, with_names, words
from tests import convex_programs

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(20, 3))
Y, T, S = np.sign(X[:, 0]), X @ [1.0, 2, 3], RANDOM.uniform(1, 2, 20)
K, A = X @ X.T, RANDOM.normal(size=(3, 3))
NAMES = {"X": X, "y": Y, "s": S, "K": K, "A": A, "C": 10}
FOUR_POINTS = cs.HardMargin([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])

w, b, C = cp.Variable(3, name="w"), cp.Variable(name="b"), cp.Constant(10, name="C")
xi, alpha = cp.Variable(20, name="xi"), cp.Variable(20, name="alpha")
W, M = cp.Variable((3, 4), name="W"), cp.Variable((3, 3), name="M", symmetric=True)
plus = cp.Variable(20, name="alpha_plus")
combined = X.T @ cp.multiply(Y, alpha)


def printed(part, names=NAMES):
    part, printer = with_names(part, names, strict=False), Printer()
    write = printer.constraint if isinstance(part, cp.Constraint) else printer.expression
    return write(part).text


def lines(block):
    return [" ".join(line.split()) for line in str(block).splitlines()]


BY_HAND = {
    "½‖w‖² + C Σᵢ ξᵢ": cp.sum_squares(w) / 2 + 10 * cp.sum(xi),
    "yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ": cp.multiply(Y, X @ w + b) >= 1 - xi,
    "yᵢ(w·xᵢ) + byᵢ ≥ 1": (Y[:, None] * X) @ w + Y * b >= 1,
    "y₄(w·x₄ + b) ≥ 1 − ξ₄": Y[3] * (X[3] @ w + b) >= 1 - xi[3],
    "w = Σᵢ αᵢyᵢxᵢ": w == combined,
    "‖Σᵢ αᵢyᵢxᵢ‖∞ ≤ 1": cp.norm(combined, "inf") <= 1,
    "Σᵢ αᵢyᵢ = 0": Y @ alpha == 0,
    "Σᵢ αᵢyᵢ ≥ 0": cp.NonNeg(cp.sum(cp.multiply(Y, alpha))),
    "αᵢ ≤ C": alpha <= 10,
    "Σᵢ wᵢ²": w @ w,
    "(no entries)": w[3:] >= 0,
    "√(Σᵢ |zᵢ − 1|²)": cp.norm(cp.Variable(2, complex=True, name="z") - 1),
    "Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)": cp.quad_form(alpha, np.outer(Y, Y) * K),
    "Σᵢ max(0, 1 − ξᵢ)": cp.sum(cp.pos(1 - xi)),
    "Σᵢ αᵢ²/(4Csᵢ)": cp.sum(cp.square(alpha) / cp.multiply(4 * C, S)),
    "αᵢ log(αᵢ/C)": cp.rel_entr(alpha, C),
    "b + w₁ − 2w₂": -(0 - b) - (-1 * w[0]) + w[1] * -2,
    "(αᵢ⁺)² − 1": cp.square(plus) - np.ones(20),
    "Σᵢ log(Σⱼ exp(wⱼ·xᵢ))": cp.sum(cp.log_sum_exp(X @ W, axis=1)),
    "ξᵢ ≤ ξᵢ₊₁ for i = 1, …, 19": xi[:-1] <= xi[1:],
    "Σᵢ₌₃⁷ ξᵢ": cp.sum(xi[2:7]),
    "Σ[i: yᵢ = 1] αᵢ + Σᵢ αᵢyᵢ": cp.sum(alpha[Y > 0]) + Y @ alpha,
    "ξᵢ = 0 for i ∈ I": xi[[1, 7, 2]] == 0,
    "αᵢ, ξᵢ ≥ 0": cp.vstack([alpha, xi]) >= 0,
    "‖(w, b)‖ ≤ 2": cp.norm(cp.hstack([w, b])) <= 2,
    "‖w‖ ≤ b": cp.SOC(b, w),
    "‖w‖² ≤ 2bξ₁,  b, ξ₁ ≥ 0": cp.RSOC(b, xi[0], w),
    "M ⪰ I": M >> np.eye(3),
    "sym(AM) ⪰ 0": A @ M >> 0,
    "(wᵢ, 1, wᵢ + b) ∈ K_exp": cp.ExpCone(w, np.ones(3), w + b),
    "|b| ≤ w₁^(0.3) w₂^(0.7),  w₁, w₂ ≥ 0": cp.PowCone3D(w[0], w[1], b, 0.3),
    "log_det(AᵀMA) + Σᵢ Mᵢᵢ": cp.log_det(A.T @ M @ A) + cp.trace(M),
    "(min over x of (x − b)² subject to x ≥ 0)": partial_optimize(
        cp.Problem(cp.Minimize(cp.square((inner := cp.Variable(nonneg=True)) - b))), [inner]
    ),
}


@pytest.mark.parametrize("text", BY_HAND, ids=range(len(BY_HAND)))
def test_a_tree_prints_as_in_the_books(text):
    assert printed(BY_HAND[text]) == text


def test_features_have_rows_of_their_own():
    assert printed(w == combined, {"Phi": X, "y": Y}) == "w = Σᵢ αᵢyᵢφ(xᵢ)"


def test_a_relation_keeps_its_sides_and_need_not_be_convex():
    printer = Printer()
    assert printer.relation(cp.multiply(alpha, 1 - xi), "=", 0).text == "αᵢ(1 − ξᵢ) = 0"
    assert printer.relation(0, "<", alpha, "<", C).text == "0 < αᵢ < C"


def test_two_things_never_share_a_symbol():
    x, again, first = cp.Variable(3, name="x"), cp.Variable(3, name="x"), cp.Variable(name="x1")
    assert printed(x[0] + again[0] + first) == "x₁ + x₁′ + x⁽¹⁾"
    assert printed(X @ x) == "x·Xᵢ"
    assert printed(cp.Variable(name="i") + cp.sum(x)) == "i + Σⱼ xⱼ"
    assert printed(cp.Constant(1, name="C") * b + C * b) == "Cb + C′b"


def test_where_defines_all_that_was_printed_once():
    printer, x, price = Printer(), cp.Variable(3), cp.Parameter(name="lambda", value=2)
    printer.expression(price * cp.sum(X @ x) + np.array([1, 0.5, 3]) @ x)
    assert printer.expression(X.T @ alpha).text == "Σᵢ αᵢaᵢ"
    printer.expression(cp.sum(sparse.csr_array(K * (K > 1)) @ alpha))
    assert [line.text for line in printer.where()] == [
        "x = a variable of length 3",
        "λ = a parameter, now 2",
        "b = (1, 0.5, 3)",
        "A = a 20 × 3 matrix, with rows aᵢ",
        "D = a 20 × 20 sparse matrix, with rows dᵢ",
    ]


def test_attributes_are_constraints():
    x = cp.Variable(3, bounds=[0, 7])
    names = {"beta": x, "U": 7}
    problem = with_names(cp.Problem(cp.Maximize(cp.sum(x)), [M >> 0]), names)
    assert lines(Printer(names).problem("Box", problem, ["cone"])) == [
        *("Box", "maximise Σᵢ βᵢ", "subject to M ⪰ 0 (cone)"),
        *("βᵢ ≥ 0", "βᵢ ≤ U", "Mᵢⱼ = Mⱼᵢ", "where U = 7"),
    ]


def test_a_loop_of_constraints_is_cut_with_a_count():
    many = [each for i in range(500) for each in (X[i % 20] @ w <= i, xi[i % 20] >= -i - 1)]
    block = Printer().problem("", cp.Problem(cp.Minimize(b), many), where=False)
    assert len(block.rows) == 8
    assert lines(block)[-1] == "… and 994 more constraints"


def test_a_tree_that_doubles_at_each_level_is_written_in_steps():
    tree, printer = b, Printer()
    for _ in range(40):
        tree = cp.maximum(tree, 2 * tree)
    texts = [each.text for each in (printer.expression(tree), *printer.where())]
    assert 3 < len(texts) < 20
    assert sum(map(len, texts)) < 10_000


def test_long_formulas_wrap_and_lose_nothing():
    formula = Printer().expression(sum(cp.abs(k * b - xi[k]) for k in range(2, 20)))
    block = Block("", [Row("minimise", formula, "(all)")])
    assert max(map(len, block.text().splitlines())) <= 100
    assert " ".join(lines(block)).replace(" (all)", "") == f"minimise {formula}"
    assert block.latex().count(r"\quad") >= 2


def test_users_names_stay_text():
    formula = Printer().expression(cp.Variable(2, name=r"a_b%c\input{x}") + cp.Variable(name="x+1"))
    assert formula.text == r"'a_b%c\input{x}'ᵢ + 'x+1'"
    assert formula.latex.startswith(r"{\text{'a}\_\text{b}\%\text{c}\backslash \text{input}\{")
    assert (math("αᵢ ≥ 0") + words(" for 5% of i")).latex.endswith(r"\text{ for 5}\%\text{ of i}")


@pytest.mark.parametrize("kinds", ["NONLINEAR", "AFFINE", "CONES"])
def test_every_atom_and_cone_prints(kinds):
    for name, function in getattr(convex_programs, kinds).items():
        if kinds == "CONES":
            problem = convex_programs.with_cone(function)
        else:
            problem = convex_programs.with_atom(function, "objective")
        for block in (Printer().problem("", problem), expanded(problem)):
            assert not re.search(r"Promote|var\d|\+ −|−\(−|\[\[", block.text()), name
            assert block.latex().isascii(), name


def test_naming_leaves_the_problem_and_its_sharing_as_they_are():
    f = X @ w + b
    problem = cp.Problem(cp.Minimize(S[2] * cp.square(X[2] @ w) + 10 * cp.norm1(f - T)), [f <= 9])
    before, named = str(problem), with_names(problem, {"X": X, "s": S, "C": 10})
    assert str(problem) == before
    assert [id(each) for each in named.variables()] == [id(each) for each in problem.variables()]
    assert (
        named.constraints[0].args[0].args[0] is named.objective.expr.args[1].args[1].args[0].args[0]
    )
    assert named.solve("CLARABEL") == pytest.approx(problem.solve("CLARABEL"))


def test_a_number_is_named_only_where_it_is_likely_to_be_meant():
    objective = cp.sum_squares(w) / 2 + 2 * cp.sum(cp.square(xi))
    assert printed(objective, {"C": 2}) == "½‖w‖² + C Σᵢ ξᵢ²"
    parts = with_names([1.0 * cp.sum(xi) + cp.sum_squares(w), xi >= 1, xi <= 1 - b], {"C": 1})
    assert [printed(each, {}) for each in parts] == ["C Σᵢ ξᵢ + ‖w‖²", "ξᵢ ≥ 1", "ξᵢ ≤ 1 − b"]


@pytest.mark.parametrize("value", [2 * X, 3, xi, "X", None])
def test_a_name_for_nothing_in_the_problem_is_refused(value):
    with pytest.raises(cs.InputError, match="'Z'"):
        with_names(X @ w, {"Z": value})


def test_an_edit_prints_in_the_problems_symbols():
    primal = cs.SoftMargin(X, Y, kernel=cs.RBF(0.5), sample_weight=S).primal()
    edited = primal.plus(lambda v: cp.square(v["b"]) / 2).subject_to(
        lambda v: {
            "fair": v.problem.y @ (v.problem.features @ v["w"]) <= v.problem.weights @ v["xi"]
        }
    )
    assert lines(edited) == [
        *("Soft-margin SVM, primal, edited", "minimise ½‖w‖² + C Σᵢ sᵢξᵢ + ½b²"),
        *("subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ (margin)", "ξᵢ ≥ 0 (slack)"),
        *("Σᵢ yᵢ(w·φ(xᵢ)) ≤ Σᵢ sᵢξᵢ (fair)", "where C = 1", "sᵢ = weight of row i"),
        "φ(x)·φ(z) = exp(−0.5 ‖x − z‖²)",
    ]


def test_weights_of_zero_are_left_out_of_a_quotient():
    dual = cs.LSSVM(X, Y, sample_weight=np.arange(20) % 3).dual()
    assert lines(dual)[1].endswith("− Σ[i: sᵢ > 0] αᵢ²/(2Csᵢ)")
    assert lines(dual)[2] == "subject to αᵢ = 0 where sᵢ = 0 (left_out)"
    assert not dual.cvxpy.get_problem_data("CLARABEL")[0]["dims"].soc


@pytest.mark.parametrize("is_worded", [False, True])
def test_a_users_class_has_a_title_or_its_own_text(is_worded):
    own = cs.Notation("Mine", "minimise", "size of w", {"margin": "yᵢ(w·{point}{b}) is 1 or more"})

    class Mine(cs.HardMargin):
        def primal(self):
            margin = cp.multiply(self.y, self.features @ w + b) >= 1
            objective = cp.Minimize(cp.norm1(w))
            return self.program(own if is_worded else "Mine", objective, margin=margin, low=b >= -C)

    first = ["minimise ‖w‖₁ + |b|", "subject to yᵢ(w·xᵢ + b) ≥ 1 (margin)"]
    if is_worded:
        first = ["minimise size of w", "plus |b|", "subject to yᵢ(w·xᵢ + b) is 1 or more (margin)"]
    edited = Mine(X, Y).primal().plus(lambda v: cp.abs(v["b"]))
    assert lines(edited) == ["Mine, edited", *first, "b ≥ −C (low)", "where C = 10"]


def test_the_costs_of_a_subclass_are_those_of_its_statements():
    class Dearer(cs.SoftMargin):
        costs = S

    assert "Σᵢ cᵢξᵢ" in str(Dearer(X, -Y * np.sign(T)).primal())
    expected = cs.SoftMargin(X, -Y * np.sign(T), sample_weight=S).solve().objective
    assert Dearer(X, -Y * np.sign(T)).solve().objective == pytest.approx(expected)


@pytest.mark.parametrize("factored", [False, True])
def test_four_points_are_written_out_as_in_the_exercise(factored):
    assert lines(FOUR_POINTS.dual(factored).expanded())[1:] == [
        "maximise α₁ + α₂ + α₃ + α₄ − 4α₂² − 2α₃² − 4.5α₄² + 4α₂α₃ + 6α₂α₄ − 6α₃α₄",
        *("subject to α₁ ≥ 0 (nonnegative)", "α₂ ≥ 0", "α₃ ≥ 0", "α₄ ≥ 0"),
        "−α₁ − α₂ + α₃ + α₄ = 0 (balance)",
    ]


def test_an_edited_primal_is_written_out():
    edited = FOUR_POINTS.primal().plus(lambda v: cp.pos(2 * (v["b"] - v["w"][0] / 3)))
    assert lines(edited.expanded())[1:] == [
        *("minimise ½w₁² + ½w₂² + max(0, −2w₁/3 + 2b)", "subject to −b ≥ 1 (margin)"),
        *("−2w₁ − 2w₂ − b ≥ 1", "2w₁ + b ≥ 1", "3w₁ + b ≥ 1"),
    ]


def test_the_roots_in_a_kernels_features_cancel():
    xor = cs.HardMargin(
        [[1, 1], [1, -1], [-1, 1], [-1, -1]], [0, 1, 1, 0], kernel=cs.Polynomial(2, 1, 1)
    )
    factored, gram = (lines(xor.dual(each).expanded())[1] for each in (True, False))
    assert factored == gram
    assert "− 4.5α₁² − 4.5α₂² − 4.5α₃² − 4.5α₄² + α₁α₂ + α₁α₃ − α₁α₄" in gram


def test_many_points_are_not_written_out():
    with pytest.raises(cs.InputError, match=r"60 unknowns.* at most 50"):
        cs.SoftMargin(np.arange(60), np.arange(60) % 2).dual().expanded()

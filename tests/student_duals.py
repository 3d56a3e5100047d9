"""Duals as students derive them: in many spellings, and with one planted fault.

`python -m tests.student_duals` checks them all, and counts how often the fault is named.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import cvxpy as cp
import numpy as np

import convexsvm as cs


@dataclass
class Draft:
    """A dual, as its terms and constraints by name."""

    terms: dict
    constraints: dict
    # Other ways to write a part, all of them wrong, by the part's name.
    wrong: dict = field(default_factory=dict)

    def problem(self, minimise=False):
        gain = sum(list(self.terms.values())[1:], next(iter(self.terms.values())))
        objective = cp.Minimize(-gain) if minimise else cp.Maximize(gain)
        return cp.Problem(objective, list(self.constraints.values()))


class Data:
    def __init__(self, seed, rows=24, rbf=False):
        random = np.random.default_rng(seed)
        self.n, self.y = rows, np.where(random.permutation(rows) % 3, 1.0, -1.0)
        self.X = random.standard_normal((rows, 3)) + 0.6 * self.y[:, None] + 0.5
        self.t = self.X @ [1, -2, 0.1] + random.standard_normal(rows)
        self.C, self.penalty = random.choice([0.3, 2.0, 7.0]), random.choice([0.7, 3.0])
        self.kernel = cs.RBF(0.4) if rbf else None
        self.random = random

    def square(self, beta, spelling):
        """‖Σ βᵢφ(xᵢ)‖², and the constraints that it needs."""
        K = cs.SoftMargin(self.X, self.y, kernel=self.kernel).gram
        if self.kernel or spelling == "gram":
            return cp.quad_form(beta, cp.psd_wrap(K)), {}
        if spelling == "helper":
            w = cp.Variable(3, name="w")
            return cp.sum_squares(w), {"definition": w == self.X.T @ beta}
        return (
            cp.norm(self.X.T @ beta) ** 2 if spelling == "norm" else cp.sum_squares(self.X.T @ beta)
        ), {}


def multiplier(data, spelling):
    """The textbook's α, in terms of the student's variable."""
    n = data.n
    if spelling == "beta":
        return cp.multiply(data.y, cp.Variable(n, name="beta"))
    if spelling == "column":
        return cp.Variable((n, 1), name="a")[:, 0]
    factor = {"negated": -1, "scaled": 5}.get(spelling)
    variable = cp.Variable(n, name="a" if factor else "alpha", nonneg=spelling == "declared")
    return factor * variable if factor else variable


def classifier(kind, data, spelling):
    y, C, n, nu = data.y, data.C, data.n, 0.62
    X = data.X + {"hard": 3, "nu": 0.5}.get(kind, 0) * y[:, None]
    data.X, alpha = X, multiplier(data, spelling)
    square, defining = data.square(cp.multiply(y, alpha), spelling)
    terms = {"linear": cp.sum(alpha), "quadratic": -square / 2}
    constraints = {} if spelling == "declared" else {"sign": alpha >= 0}
    constraints |= {"balance": y @ alpha == 0, **defining}
    wrong = {"balance": [cp.sum(alpha) == 0, y @ alpha == 0.01]}
    if not defining:
        wrong["quadratic"] = [-data.square(alpha, spelling)[0] / 2]
    cap = {"soft": C, "logistic": C, "nu": 1 / n}.get(kind)
    if cap and spelling == "kept":
        mu = cp.Variable(n, name="mu")
        constraints |= {"cap": mu >= 0, "definition": alpha + mu == cap}
    elif cap:
        constraints["cap"] = alpha / cap <= 1 if spelling == "norm" else alpha <= cap
        wrong["cap"] = [alpha <= cap / 2, alpha <= 2 * cap, alpha <= cap / n]
    if spelling == "redundant":
        constraints["redundant"] = cp.sum(alpha) >= -1
    if kind == "squared":
        terms["diagonal"] = -cp.sum_squares(alpha) / (4 * C)
        problem = cs.SquaredHinge(X, y, C, kernel=data.kernel)
    elif kind == "nu":
        del terms["linear"]
        constraints["total"] = cp.sum(alpha) >= nu
        wrong["total"] = [cp.sum(alpha) >= nu / 2]
        problem = cs.NuSVM(X, y, nu, kernel=data.kernel)
    elif kind == "logistic":
        entropy = C * cp.sum(cp.entr(alpha / C) + cp.entr(1 - alpha / C))
        terms = {"entropy": entropy, "quadratic": terms["quadratic"]}
        # The entropy's domain has the bounds.
        constraints = {
            f"redundant {k}" if k in ("sign", "cap") else k: c for k, c in constraints.items()
        }
        wrong.pop("cap", None)
        features = cs.SoftMargin(X, y, kernel=data.kernel).features
        w, b = cp.Variable(features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.logistic(-cp.multiply(y, features @ w + b)))
        problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss))
    elif kind == "soft":
        problem = cs.SoftMargin(X, y, C, kernel=data.kernel)
    else:
        problem = cs.HardMargin(X, y, kernel=data.kernel)
    return problem, Draft(terms, constraints, wrong)


def svr(kind, data, spelling):
    n, C, epsilon = data.n, data.C, 0.3
    if spelling == "beta":
        beta = cp.Variable(n, name="beta")
        size, constraints = cp.norm1(beta), {"cap": cp.abs(beta) <= C}
        wrong = {"cap": [cp.abs(beta) <= C / 2, cp.norm_inf(beta) <= 2 * C]}
        wrong["tube"] = [-epsilon * cp.norm2(beta)]
    else:
        if spelling in ("stacked", "rows"):
            both = cp.Variable(2 * n if spelling == "stacked" else (2, n), name="a")
            plus, minus = (both[:n], both[n:]) if spelling == "stacked" else (both[0], both[1])
        else:
            plus, minus = cp.Variable(n, name="p"), cp.Variable(n, name="m")
        if spelling == "swapped":
            plus, minus = minus, plus
        beta, size = plus - minus, cp.sum(plus + minus)
        constraints = {
            "sign": plus >= 0,
            "sign 2": minus >= 0,
            "cap": plus <= C,
            "cap 2": minus <= C,
        }
        wrong = {"cap": [plus <= C / 2, plus <= 2 * C]}
    square, defining = data.square(beta, spelling)
    if not defining and spelling != "beta":
        wrong["quadratic"] = [-data.square(plus + minus, spelling)[0] / 2]
    terms = {"linear": data.t @ beta, "tube": -epsilon * size, "quadratic": -square / 2}
    constraints |= {"balance": cp.sum(beta) == 0, **defining}
    wrong["balance"] = [cp.sum(beta) == 1]
    problem = cs.EpsilonSVR(data.X, data.t, C=C, epsilon=epsilon, kernel=data.kernel)
    if kind == "svr by abs":
        w, b = cp.Variable(problem.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.pos(cp.abs(problem.features @ w + b - data.t) - epsilon))
        problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss))
    return problem, Draft(terms, constraints, wrong)


def regression(kind, data, spelling):
    penalty, nu = data.penalty, multiplier(data, spelling)
    if spelling == "textbook":
        nu = 2 * penalty * nu
    terms = {"linear": data.t @ nu, "diagonal": -cp.sum_squares(nu) / 4}
    constraints, wrong = {"balance": cp.sum(nu) == 0}, {"balance": [cp.sum(nu) == 1]}
    if kind == "ridge":
        square, defining = data.square(nu, spelling)
        terms["quadratic"] = -square / (4 * penalty)
        problem = cs.KernelRidge(data.X, data.t, penalty, kernel=data.kernel)
        return problem, Draft(terms, constraints | defining, wrong)
    slope = data.X.T @ nu
    constraints["cap"] = (cp.abs(slope) if spelling == "norm" else cp.norm_inf(slope)) <= penalty
    wrong["cap"] = [cp.norm_inf(slope) <= penalty / 2, cp.abs(slope) <= 2 * penalty]
    wrong["cap"] += [cp.norm2(slope) <= penalty, cp.norm1(slope) <= penalty]
    return cs.Lasso(data.X, data.t, penalty), Draft(terms, constraints, wrong)


def one_class(kind, data, spelling):
    data.X = data.X + 3
    alpha, cap = multiplier(data, spelling), 1 / (0.3 * data.n)
    square, defining = data.square(alpha, spelling)
    constraints = {"sign": alpha >= 0, "cap": alpha <= cap, "total": cp.sum(alpha) == 1}
    if spelling == "declared":
        del constraints["sign"]
    wrong = {"cap": [alpha <= cap / 2, alpha <= 0.5], "total": [cp.sum(alpha) == 2]}
    problem = cs.OneClass(data.X, 0.3, kernel=data.kernel)
    return problem, Draft({"quadratic": -square / 2}, constraints | defining, wrong)


def plain_program(kind, data, spelling):
    random, rows = data.random, data.n
    A, x = random.standard_normal((rows, 2 * rows)), cp.Variable(2 * rows, name="x")
    b, nu = A @ random.random(2 * rows), multiplier(data, spelling)
    if kind == "least norm":
        terms = {"linear": -b @ nu, "quadratic": -cp.sum_squares(A.T @ nu) / 4}
        problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [A @ x == b])
        return problem, Draft(terms, {}, {"quadratic": [-cp.sum_squares(nu) / 4]})
    # Minimise c·x subject to Ax ≤ b and x ≥ 0.
    c = random.random(2 * rows) - A.T @ random.random(rows)
    constraints = {} if spelling == "declared" else {"sign": nu >= 0}
    wrong = {"row": [A.T @ nu + c <= 0, A.T @ nu - c >= 0]}
    if spelling == "kept":
        s, wrong = cp.Variable(2 * rows, name="s"), {}
        constraints |= {"row": s >= 0, "definition": A.T @ nu + c == s}
    else:
        constraints["row"] = A.T @ nu + c >= 0
    problem = cp.Problem(cp.Minimize(c @ x), [A @ x <= b, x >= 0])
    return problem, Draft({"linear": -b @ nu}, constraints, wrong)


ANY = ["plain", "negated", "scaled", "column"]
KERNEL = [*ANY, "gram", "helper", "norm"]
MARGIN = [*KERNEL, "beta", "declared", "redundant"]
PAIRS = ["plain", "swapped", "stacked", "rows", "beta", "helper", "gram"]
KINDS = {
    "soft": (classifier, [*MARGIN, "kept"]),
    "hard": (classifier, MARGIN),
    "squared": (classifier, MARGIN),
    "nu": (classifier, [*MARGIN, "kept"]),
    "logistic": (classifier, MARGIN),
    "svr": (svr, PAIRS),
    "svr by abs": (svr, PAIRS),
    "ridge": (regression, [*KERNEL, "textbook"]),
    "lasso": (regression, [*ANY, "norm", "textbook"]),
    "one-class": (one_class, [*KERNEL, "declared"]),
    "lp": (plain_program, [*ANY, "declared", "kept"]),
    "least norm": (plain_program, ANY),
}


def drafted(kind, spelling, seed, rows=24):
    return KINDS[kind][0](kind, Data(seed, rows, rbf=seed % 3 == 2), spelling)


def faults(draft, rows=24):
    """Each part's name with something wrong in its place, or None for nothing."""
    for (name, term), factor in product(draft.terms.items(), (2, 1 / rows, -1, None)):
        if (factor != -1 or term.is_affine()) and (factor or len(draft.terms) > 1):
            yield name, factor and factor * term
    for name in draft.constraints:
        if not name.startswith(("definition", "redundant")):
            yield name, None
    for name, others in draft.wrong.items():
        yield from ((name, each) for each in others)


def spoiled(draft, name, part):
    def changed(parts):
        new = {key: part if key == name else each for key, each in parts.items()}
        return {key: each for key, each in new.items() if each is not None}

    return Draft(changed(draft.terms), changed(draft.constraints))


def check(problem, dual):
    if isinstance(problem, cp.Problem):
        return cs.derive(problem).check_dual(dual)
    return problem.check_dual(dual)


def blamed(findings):
    """What the findings hold against a dual: a place in its constraints, or words on a term."""
    found = []
    for each in findings:
        each = each.removeprefix("Your objective is right, but ")
        if place := re.match(r"[Yy]our constraints\[(\d+)\].*(should|excludes)", each):
            found.append(int(place[1]))
        elif re.match("[Yy]our declaration", each):
            found.append("declaration")
        elif "constraint is missing" in each and not each.startswith("Another"):
            found.append("missing constraint")
        elif re.match("Your objective lacks", each):
            found.append("missing term")
        elif each.startswith("Multiplied out"):
            found.append("multiplied out")
        elif term := re.match(r"Your (linear|quadratic|term|sum of|objective)", each):
            found.append(term[1])
    return found


def fair_blame(draft, name, part):
    """What may be said of this fault."""
    if name in draft.constraints:
        return {"missing constraint" if part is None else list(draft.constraints).index(name)}
    if part is None:
        return {"missing term"}
    if part.is_affine():
        return {"linear"}
    return {"quadratic"} if name in ("quadratic", "diagonal") else {"term", "sum of"}


def outcome(result, fair):
    """A wrong sign is "harmless" if it only negates a free variable."""
    found = set(blamed(result.findings))
    if not found:
        return "harmless" if result and result.findings[0].startswith("Its objective") else "missed"
    if found <= fair:
        return "named"
    others = [each.split(". ", 2)[2] for each in result.findings if each.startswith("Another")]
    return "ambiguous" if set(blamed(others)) & fair else "blamed"


if __name__ == "__main__":
    counts = Counter()
    for kind, (_, spellings) in KINDS.items():
        for seed, spelling in enumerate(spellings):
            problem, draft = drafted(kind, spelling, seed)
            right = check(problem, draft.problem(minimise=seed % 2))
            counts["right" if right and not blamed(right.findings) else "right, but blamed"] += 1
            for k, (name, part) in enumerate(faults(draft)):
                result = check(problem, spoiled(draft, name, part).problem(minimise=k % 5 == 0))
                counts[verdict := outcome(result, fair_blame(draft, name, part))] += 1
                if verdict in ("missed", "blamed"):
                    print(verdict, kind, spelling, name, result, sep="\n")
    print(dict(counts))

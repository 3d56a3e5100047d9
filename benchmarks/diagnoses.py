"""How often does `verify` name the right slip, and how often a false one?

A slip is planted by solving the mistaken problem in plain CVXPY, or by stopping a real solver. The
answer is handed in whole or in part, and half the time rounded to 2, 3 or 4 decimals. Other answers
are wrong in a way that no known slip explains, and should get no diagnosis.

    python benchmarks/diagnoses.py [--quick] [--seed N] [--show]
"""

import argparse
import time
import warnings
from collections import Counter, defaultdict
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from sklearn import linear_model, svm

import convexsvm as cs

KERNELS = [cs.Linear(), cs.Linear(), cs.Polynomial(2, gamma=0.5), cs.RBF(0.5)]


class Case(NamedTuple):
    """Each of the `slips` is a set of kinds, of which any one is a true name for it."""

    group: str
    problem: object
    answer: dict
    slips: list


def solved(objective, constraints=()):
    program = cp.Problem(objective, list(constraints))
    try:
        program.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    except cp.SolverError:
        return False
    return program.status == cp.OPTIMAL


def data(random, *, gap=0.8):
    n, d = random.choice([6, 10, 20, 40, 80]), random.choice([2, 2, 3, 5])
    y = np.append([1, -1, 1, -1], random.choice([-1, 1], n - 4))
    X = random.normal(size=(n, d)) + gap * y[:, None] + random.normal(size=d)
    X = X.round(random.choice([0, 1, 8]))  # whole numbers give ties, and so many optimal α
    return X, y, X @ random.normal(size=d) + 1 + 0.5 * random.normal(size=n)


def pick(random, options):
    return options[random.integers(len(options))]


def factor(random, n):
    return pick(random, [2, 1 / 2, n, 1 / n, 2 * n])


# Slips in the dual of a classifier.


def classifier(random):
    name = pick(random, ["soft", "soft", "soft", "hard", "squared", "LS"])
    X, y, _ = data(random, gap=2.5 if name == "hard" else 0.8)
    C, kernel = pick(random, [0.5, 1, 2, 10]), pick(random, KERNELS)
    if name == "hard":
        return cs.HardMargin(X, y, kernel=kernel), name
    kind = {"soft": cs.SoftMargin, "squared": cs.SquaredHinge, "LS": cs.LSSVM}[name]
    return kind(X, y, C, kernel=kernel), name


def dual_answer(problem, name, slips=(), cost=1.0, gram=None, y=None):
    """α, w and b as a student gets them from the dual with these slips. None if it has none."""
    X, y = problem.X, problem.y if y is None else y
    K = problem.kernel(X, X) if gram is None else gram
    if "labels 0 and 1" in slips:
        y = np.maximum(y, 0)
    Q = K if "K for Q" in slips else np.outer(y, y) * K
    C = np.inf if name == "hard" or "no cap" in slips else problem.C * cost
    d = {"squared": 1 / (2 * C), "LS": 1 / C}.get(name, 0)
    a = cp.Variable(len(y))
    constraints = [cp.sum(a) == 0 if "sum of alpha" in slips else y @ a == 0]
    if "no equality constraint" in slips:
        constraints = []
    if name != "LS" and "no lower bound" not in slips:
        constraints.append(a >= 0)
    if name == "soft" and np.inf > C:
        constraints.append(a <= C)
    objective = cp.sum(a) - cp.quad_form(a, cp.psd_wrap(Q + d * np.eye(len(y)))) / 2
    if not solved(cp.Maximize(objective), constraints) or np.abs(a.value).max() > 1e4:
        return None
    alpha, values = a.value, K @ (y * a.value)
    b = 0.0 if "no equality constraint" in slips else float(constraints[0].dual_value)
    if {"K for Q", "labels 0 and 1", "sum of alpha"} & set(slips):  # from a support vector
        row = np.argmax(np.minimum(np.abs(alpha), C - alpha if name == "soft" else np.inf))
        b = y[row] - values[row]
    answer = {"alpha": alpha, "b": b}
    return answer | ({"w": X.T @ (y * alpha)} if problem.kernel == cs.Linear() else {})


def slip_in_a_dual(random):
    problem, name = classifier(random)
    options = ["K for Q", "labels 0 and 1", "sum of alpha", "no equality constraint"]
    options += [] if name == "LS" else ["no lower bound"]
    options += [] if name == "hard" else ["factor in C"]
    options += ["no cap"] if name == "soft" else []
    slips = [pick(random, options)]
    if random.random() < 0.25:
        pairs = [("K for Q", "no equality constraint"), ("K for Q", "factor in C")]
        pairs += [("no equality constraint", "factor in C"), ("no lower bound", "factor in C")]
        pairs += [("no equality constraint", "no lower bound"), ("K for Q", "no lower bound")]
        slips = list(pick(random, [each for each in pairs if set(each) <= set(options)]))
    cost = factor(random, len(problem.y)) if "factor in C" in slips else 1
    if (answer := dual_answer(problem, name, slips, cost)) is None:
        return None
    for slip in slips if len(slips) > 1 else []:
        # A slip that changes nothing in the answer has left no trace to find.
        other = [each for each in slips if each != slip]
        without = dual_answer(problem, name, other, cost if "factor in C" in other else 1)
        if without and np.allclose(without["alpha"], answer["alpha"], atol=1e-4):
            return None
    kinds = [{slip} for slip in slips]
    for names in kinds:
        is_cap = "factor in C" in names and name == "soft"
        if is_cap and answer["alpha"].max() < 0.999 * cost * problem.C:
            names.add("no cap")  # the same problem, since no α is at the cap
        if np.abs(answer.get("w", 1)).max() < 1e-4 and names & {"labels 0 and 1", "sum of alpha"}:
            names.add("zero w")
    return Case(
        " + ".join(slips) if len(slips) == 1 else "two slips in a dual", problem, answer, kinds
    )


def slip_in_a_part(random):
    """The right dual, and then a sign, a factor or b goes wrong."""
    problem, name = classifier(random)
    if (answer := dual_answer(problem, name)) is None:
        return None
    slips = []
    if random.random() < 0.6:
        slip, k = pick(random, [("signed alpha", problem.y), ("negated alpha", -1), ("scaled", 3)])
        answer, slips = {"alpha": k * answer["alpha"], "b": answer["b"]}, [{slip}]
    if not slips or random.random() < 0.5:
        low, high = problem.solve().b_interval
        slip, b = pick(
            random, [("sign of b", -answer["b"]), ("wrong b", high + random.uniform(0.3, 3))]
        )
        if low - 0.1 < b < high + 0.1:
            return None
        answer["b"], slips = b, [*slips, {slip}]
    return Case("signs, scales and b", problem, answer | {"whole": True}, slips)


# Factors in a primal.


@cs.formulation("binary")
def smoothed_svm(m, C=1.0):
    shortfall = cp.pos(1 - cp.multiply(m.y, m.f))
    return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum(cp.huber(shortfall, 0.5)))


@cs.formulation("binary")
def sparse_logistic(m, penalty=1.0):
    return m.minimize(cp.sum(cp.logistic(-cp.multiply(m.y, m.f))) + penalty * cp.norm1(m.w))


def primals(X, y, t, w, f):
    """Each problem, its objective with a factor k on one parameter, and the kind of that slip."""
    half, squares, l1 = cp.sum_squares(w) / 2, cp.sum_squares(t - f), cp.norm1(w)
    hinge, logistic = cp.pos(1 - cp.multiply(y, f)), cp.sum(cp.logistic(-cp.multiply(y, f)))
    tube, pinball = cp.pos(cp.abs(t - f) - 0.1), cp.maximum(0.3 * (t - f), 0.7 * (f - t))
    return [
        (cs.Lasso(X, t, 0.3), lambda k: squares + 0.3 * k * l1, "penalty"),
        (cs.LeastSquares(X, t, ridge=1), lambda k: squares + 2 * k * half, "ridge"),
        (cs.KernelRidge(X, t, 1), lambda k: squares + 2 * k * half, "ridge"),
        (cs.ElasticNet(X, t, 0.5, 1), lambda k: squares + 0.5 * k * l1 + 2 * half, "penalty"),
        (cs.ElasticNet(X, t, 0.5, 1), lambda k: squares + 0.5 * l1 + 2 * k * half, "ridge"),
        (cs.Logistic(X, y, 1), lambda k: half + k * logistic, "C"),
        (cs.L1SVM(X, y, 1), lambda k: l1 + k * cp.sum(hinge), "C"),
        (cs.EpsilonSVR(X, t, 0.5), lambda k: half + 0.5 * k * cp.sum(tube), "C"),
        (cs.HuberRegression(X, t, 1), lambda k: half + k * cp.sum(cp.huber(t - f)), "C"),
        (cs.QuantileRegression(X, t, 1, 0.3), lambda k: half + k * cp.sum(pinball), "C"),
        (smoothed_svm(X, y), lambda k: half + k * cp.sum(cp.huber(hinge, 0.5)), "C"),
        (sparse_logistic(X, y, 0.2), lambda k: logistic + 0.2 * k * l1, "penalty"),
    ]


def primal(random):
    X, y, t = data(random)
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return *pick(random, primals(X, y, t, w, X @ w + b)), w, b


def factor_in_a_primal(random):
    problem, objective, name, w, b = primal(random)
    if not solved(cp.Minimize(objective(factor(random, problem.n_samples)))):
        return None
    answer, slips = {"w": w.value, "b": float(b.value)}, [{f"factor in {name}"}]
    if isinstance(problem, cs.EpsilonSVR):
        errors = problem.t - problem.X @ w.value - b.value
        slips[0] |= {"no cap"} if np.abs(errors).max() < 0.1 + 1e-6 else set()
    return Case("a factor in a penalty", problem, answer, slips)


def negated_svr(random):
    X, _, t = data(random)
    problem = cs.EpsilonSVR(X, t, pick(random, [1, 10]), kernel=pick(random, KERNELS))
    a, K = cp.Variable(len(t)), cp.psd_wrap(problem.kernel(X, X))
    objective = -t @ a - 0.1 * cp.norm1(a) - cp.quad_form(a, K) / 2  # in α⁻ − α⁺
    if not solved(cp.Maximize(objective), [cp.sum(a) == 0, cp.abs(a) <= problem.C]):
        return None
    return Case("an SVR's −α", problem, {"alpha": a.value}, [{"negated alpha"}])


# Solvers that stop early.


def early_stop(random):
    """At a loose tolerance, or in the last third of the steps that the solver would take."""
    X, y, t = data(random)
    tol, share = 10 ** random.uniform(-3, -1), random.uniform(2 / 3, 1)
    kernel = pick(random, KERNELS)
    gram = kernel(X, X)
    problem, alpha = cs.SoftMargin(X, y, pick(random, [1, 10]), kernel=kernel), np.zeros(len(y))
    match random.integers(5):
        case 0:
            model = svm.SVC(C=problem.C, kernel="precomputed", tol=tol).fit(gram, y)
            alpha[model.support_] = np.abs(model.dual_coef_[0])
            answer = {"alpha": alpha, "b": model.intercept_[0]}
        case 1:
            problem = cs.EpsilonSVR(X, t, kernel=kernel)
            model = svm.SVR(kernel="precomputed", tol=tol).fit(gram, t)
            alpha[model.support_] = model.dual_coef_[0]
            answer = {"alpha": alpha, "b": model.intercept_[0]}
        case 2:
            a, Q = cp.Variable(len(y)), cp.psd_wrap(np.outer(y, y) * gram)
            objective = cp.Maximize(cp.sum(a) - cp.quad_form(a, Q) / 2)
            program = cp.Problem(objective, [a >= 0, a <= problem.C, y @ a == 0])
            program.solve(cp.CLARABEL)
            program.solve(cp.CLARABEL, max_iter=int(share * program.solver_stats.num_iters))
            answer = {"alpha": a.value}
        case 3:
            problem = cs.Lasso(X, t, 0.3)
            model = linear_model.Lasso(0.3 / (2 * len(t)), tol=tol / 10).fit(X, t)
            answer = {"w": model.coef_, "b": model.intercept_}
        case _:
            problem, whole = cs.Logistic(X, y), linear_model.LogisticRegression().fit(X, y)
            model = linear_model.LogisticRegression(max_iter=int(share * whole.n_iter_[0])).fit(
                X, y
            )
            answer = {"w": model.coef_[0], "b": model.intercept_[0]}
    return Case("stopped early", problem, answer | {"unrounded": True}, [{"stopped early"}])


# Answers that no known slip explains.


def unexplained(random):
    if random.random() < 0.4:
        problem, objective, _, w, b = primal(random)
        solved(cp.Minimize(objective(1)))
        size = np.abs(w.value).max() or 1
        noise = size * random.normal(size=w.shape)
        guess = pick(random, [noise, w.value + noise])
        return Case("random w", problem, {"w": guess, "b": b.value + random.normal()}, [])
    problem, name = classifier(random)
    if (right := dual_answer(problem, name)) is None:
        return None
    y, alpha = problem.y, random.uniform(0, right["alpha"].max(), len(problem.y))
    match random.integers(4):
        case 0:
            return Case("random α", problem, {"alpha": alpha, "b": random.normal()}, [])
        case 1 | 2:
            alpha *= pick(random, [1, random.random(len(y)) < 0.5]) * pick(random, [1, 0.1])
            sums = [alpha[y == label].sum() for label in (-1, 1)]
            if not min(sums):
                return None
            alpha *= min(sums) / np.where(y > 0, sums[1], sums[0])
            return Case("random feasible α", problem, {"alpha": alpha}, [])
    other = problem.X + random.normal(size=problem.X.shape)
    answer = dual_answer(problem, name, gram=problem.kernel(other, other))
    return answer and Case("the α of other data", problem, {"alpha": answer["alpha"]}, [])


# The measurement.

MAKERS = [slip_in_a_dual] * 6 + [factor_in_a_primal] * 4 + [slip_in_a_part] * 2
MAKERS += [negated_svr, early_stop, early_stop] + [unexplained] * 7


def handed_in(answer, random):
    """Some of the parts, and the decimals that they were rounded to or None."""
    parts = {name: answer[name] for name in ("alpha", "w", "b") if name in answer}
    if "whole" not in answer:
        choices = [["alpha"], ["alpha", "b"], ["w", "b"], ["alpha", "w", "b"]]
        names = pick(random, [each for each in choices if set(each) <= set(parts)])
        parts = {name: parts[name] for name in names}
    if "unrounded" in answer or random.random() < 0.5:
        return parts, None
    decimals = int(random.integers(2, 5))
    return {name: np.round(part, decimals) for name, part in parts.items()}, decimals


def leaves_no_trace(problem, parts, decimals):
    """Whether these parts are also those of the optimum, to the digits that they have."""
    solution, room = problem.solve(), 1e-5 if decimals is None else 10.0**-decimals
    return all(np.abs(getattr(solution, name) - part).max() <= room for name, part in parts.items())


def outcomes(seed, count):
    """Each case, with whether all its slips were named, and the false ones that were."""
    for number in range(count):
        random = np.random.default_rng([seed, number])
        case = pick(random, MAKERS)(random)
        if case is None:
            continue
        parts, decimals = handed_in(case.answer, random)
        report = case.problem.verify(**parts)
        if report.optimal or (decimals and leaves_no_trace(case.problem, parts, decimals)):
            continue
        start = time.process_time()
        named = {slip.kind for slip in report.slips}
        seconds = time.process_time() - start
        true = set().union(*case.slips, ["rounded"] if decimals else [])
        is_right = all(named & kinds for kinds in case.slips)
        about = f"{number}: {case.problem!r}, {list(parts)}, {decimals}: {case.slips} as {named}"
        yield case, is_right, named - true, seconds, about


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="60 cases, not 700")
    parser.add_argument(
        "--seed", type=int, default=2, help="0 and 1 were used to choose the thresholds"
    )
    parser.add_argument("--cases", type=int, default=700)
    parser.add_argument("--show", action="store_true", help="print each wrong diagnosis")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of solvers that were stopped early

    groups, times = defaultdict(Counter), []
    count = 60 if arguments.quick else arguments.cases
    for case, is_right, false, seconds, about in outcomes(arguments.seed, count):
        for group in (case.group, "all planted" if case.slips else "all unexplained", "all"):
            groups[group].update(cases=1, planted=bool(case.slips), false=bool(false))
            groups[group].update(right=bool(case.slips) and is_right)
        times.append(seconds)
        if arguments.show and (false or not is_right):
            print("false" if false else "missed", about, flush=True)

    print(f"{'':28}{'cases':>6}{'right':>8}{'false':>8}")
    for group, counts in sorted(groups.items(), key=lambda item: (item[0].startswith("all"), item)):
        right = f"{counts['right'] / counts['planted']:.1%}" if counts["planted"] else ""
        print(f"{group:28}{counts['cases']:6}{right:>8}{counts['false'] / counts['cases']:8.1%}")
    print(f"CPU time of a diagnosis: median {np.median(times):.3f} s, most {max(times):.2f} s")
    if not arguments.quick:
        total = groups["all"]
        assert total["right"] >= 0.95 * total["planted"]
        assert total["false"] <= 0.01 * total["cases"]


if __name__ == "__main__":
    main()

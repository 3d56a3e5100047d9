"""Thousands of corruptions of right answers, each judged again by the textbook formulas."""

import numpy as np
import pytest

import convexsvm as cs

TOL = 1e-6
KERNELS = [cs.Linear(), cs.Polynomial(2, gamma=0.5), cs.RBF(0.3)]


def seeded_problem(random):
    n = int(random.integers(6, 40))
    y = np.append([1, -1], random.choice([-1, 1], n - 2))
    hard = random.random() < 0.2
    X = random.normal(size=(n, 2)) + (4 if hard else 0.7) * y[:, None] + random.normal()
    X = np.round(X) if random.random() < 0.3 and not hard else X
    weights = np.append([1, 1], random.choice([0, 0.5, 1, 1, 3], n - 2))
    C = np.inf if hard else 10 ** random.uniform(-3, 3)
    return cs.SoftMargin(X, y, C, kernel=KERNELS[random.integers(3)], sample_weight=weights)


def corrupted(problem, solution, random):
    alpha, b, y = solution.alpha.copy(), solution.b, problem.y
    w = None if solution.w is None else solution.w.copy()
    size = 10 ** random.uniform(-12, 1) * random.choice([-1, 1])
    i, j = random.choice(len(y), 2, replace=False)
    match random.integers(9):
        case 0:
            alpha[i] += size * alpha.max()
        case 1:  # keeps the balance
            alpha[[i, j]] += size * alpha.max() * y[[i, j]] * [1, -1]
        case 2:
            alpha *= 1 + size
        case 3:
            alpha += size * alpha.max() * random.normal(size=len(y))
        case 4:
            alpha[[i, j]] = alpha[[j, i]]
        case 5:
            alpha = np.round(alpha, random.integers(10))
        case 6:
            b += size
        case 7 if w is not None:
            w += size * random.normal(size=len(w))
        case _:
            alpha, b = alpha * random.choice([y, y * 0 + 1]), b * random.choice([-1, 1])
    forms = [{"alpha": alpha}, {"alpha": alpha, "b": b}, {"alpha": alpha, "b": b, "w": w}]
    return forms[random.integers(3)] if w is None or random.random() < 0.9 else {"w": w, "b": b}


def textbook_errors(problem, optimum, alpha=None, b=None, w=None):
    """How far the answer is from feasible and from optimal, in relative terms, and its f."""
    y, costs, K, errors = problem.y, problem.costs, problem.gram, []
    if alpha is not None:
        beta, size = y * alpha, np.abs(alpha).max() or 1
        errors += [-alpha.min() / size, (alpha - costs).max() / size, abs(beta.sum()) / size]
        # An α that is infeasible within the tolerance can gain or lose that much of the objective.
        if max(errors) < 1e-14:
            errors.append(1 - (alpha.sum() - beta @ K @ beta / 2) / optimum)
    if b is None:
        return max(errors), None
    f, norm = (K @ beta, beta @ K @ beta) if w is None else (problem.features @ w, w @ w)
    slack = np.maximum(1 - y * (f + b), 0)[costs > 0]
    if np.isinf(problem.C):
        errors += [slack.max(), norm / 2 / optimum - 1]
    else:
        errors.append((norm / 2 + costs[costs > 0] @ slack) / optimum - 1)
    return max(errors), f + b


@pytest.mark.parametrize("seed", range(60))
def test_corruptions_never_fool_the_verifier(seed):
    random = np.random.default_rng(seed)
    problem = seeded_problem(random)
    solution = problem.solve()
    low, high = np.array(solution.b_interval) - solution.b
    verdicts = []
    for trial in range(80):
        answer = corrupted(problem, solution, random)
        result = problem.verify(**answer, tol=TOL, rigorous=trial % 20 == 0)
        error, f = textbook_errors(problem, solution.objective, **answer)
        assert result.lower <= solution.certificate.upper
        assert result.upper >= solution.certificate.lower
        if result.optimal:
            assert error <= TOL * (1 + 1e-3)
        if answer.get("w") is not None:
            assert np.linalg.norm(answer["w"] - solution.w) <= result.w_distance + 1e-12
        if f is not None:
            assert result.decision_values == pytest.approx(f, rel=1e-8, abs=1e-8)
        misses = result.decision_values - solution.decision_values
        shift = np.clip((misses.max() + misses.min()) / 2, low, high)
        assert np.abs(misses - shift).max() <= result.decision_distance + 1e-12
        verdicts.append(result.optimal)
    assert 5 < sum(verdicts) < 75  # the corruptions fall on both sides of the tolerance

"""A paper says that the pinball loss steadies an SVM from one sample to the next. Does it?

The claim is in the abstract of Huang, Shi and Suykens, "Support Vector Machine Classifier With
Pinball Loss", IEEE TPAMI 36(5), 2014. State the primal, check it where the answer is known, check a
dual that you derive by hand, and only then run the experiment. Each solve in it is certified.
"""

import cvxpy as cp
import numpy as np
from course import check, panels, show

import convexsvm as cs


@cs.formulation("binary")
def pinball(m, C=1.0, tau=0.5):
    """A row beyond the margin pays too, at τ times the rate of one that falls short."""
    r = 1 - cp.multiply(m.y, m.f)
    return m.minimize(cp.sum_squares(m.w) / 2 + C * cp.sum(cp.maximum(r, -tau * r)))


def sample(seed):
    """Two normal classes, for which the best boundary is x₁ = 0."""
    y = np.resize([1, -1], 100)
    return np.random.default_rng(seed).normal(size=(100, 2)) + np.outer(y, [2.5, 0]), y


X, y = sample(0)
problem = pinball(X, y, C=10, tau=0.5)
check(
    "at τ = 0, the soft margin", problem.replace(tau=0).solve().w, cs.SoftMargin(X, y, 10).solve().w
)

alpha = cp.Variable(100)
gain = cp.Maximize(cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2)
for floor in (0, -0.5 * 10):  # α ≥ 0, as for the hinge loss, is an easy mistake
    verdict = problem.check_dual(cp.Problem(gain, [floor <= alpha, alpha <= 10, y @ alpha == 0]))
    print(f"\nWith α ≥ {floor:g}:\n{verdict}")
check("the dual with α ≥ −τC is right", verdict.correct, True)

spreads = {}
for tau, ax in zip((0, 0.5), panels(2), strict=True):
    fits = [pinball(*sample(seed), C=10, tau=tau).solve() for seed in range(30)]
    spreads[tau] = np.std([np.degrees(np.arctan(each.w[1] / each.w[0])) for each in fits])
    print(f"At τ = {tau} the boundary's angle varies by {spreads[tau]:.1f}° between samples.")
    heights = np.array([-4, 4])
    for each in fits:
        ax.plot(-(each.b + each.w[1] * heights) / each.w[0], heights, color="gray", linewidth=0.7)
    ax.scatter(*X.T, c=y, cmap="coolwarm", s=12)
    ax.set(title=f"τ = {tau}: the boundaries of 30 samples", xlim=(-6, 6), ylim=(-4, 4))
check("the pinball loss is steadier", spreads[0.5] < spreads[0], True)
show(ax)

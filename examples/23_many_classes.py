"""How do three classes share the plane? Each gets a function, and the largest wins.

A row has a loss when another class's function comes close to that of its own class. Crammer and
Singer count only the highest rival, Weston and Watkins count every rival, and logistic regression
uses the smooth softmax loss.
"""

import numpy as np
from course import check, panels, show

import convexsvm as cs

FORMULATIONS = {
    cs.CrammerSinger: cs.analytic.simplex_crammer_singer,
    cs.WestonWatkins: cs.analytic.simplex_weston_watkins,
    cs.Logistic: cs.analytic.simplex_softmax,
}
angles = np.radians([90, 210, 330])
corners, names = np.column_stack([np.cos(angles), np.sin(angles)]), ["ash", "birch", "cedar"]

# With one point of each class at the corners of a triangle, each w points to its own corner.
for formulation, closed_form in FORMULATIONS.items():
    w = formulation(corners, names, C=0.2).solve().w
    check(f"w of {formulation.__name__}", w.ravel(), closed_form(corners, names, C=0.2).w.ravel())

# Where no row needs slack, paying for one rival or for all of them is the same.
hard = [each(corners, names, C=100).solve() for each in (cs.CrammerSinger, cs.WestonWatkins)]
check("both hard margins", [each.objective for each in hard], [2 / 3, 2 / 3])

which = np.arange(90) % 3
X = 1.5 * corners[which] + np.random.default_rng(0).normal(size=(90, 2))
y = np.take(names, which)
print("", cs.CrammerSinger(X, y).dual(), sep="\n", end="\n\n")
for formulation, ax in zip(FORMULATIONS, panels(3), strict=True):
    solution = formulation(X, y, kernel=cs.RBF(0.3)).solve()
    print(f"{formulation.__name__} has α ≠ 0 on {len(solution.support)} of the 90 rows.")
    solution.plot(ax=ax)
show(ax)

"""The processor time that `mark` takes on 500 made-up answers, of which a share are wrong."""

import time

import numpy as np
import pandas as pd

import convexsvm as cs

STUDENTS = 500
X, y = [[0, 0], [2, 2], [2, 0], [3, 0], [1, 1], [3, 1]], [-1, -1, 1, 1, -1, 1]


def answers(problem, parts, wrong):
    """The rounded optimum. Each of the first `wrong` rows has its own error in one number."""
    solution, random = problem.solve(), np.random.default_rng(0)
    right = {}
    for part in parts:
        values = np.ravel(getattr(solution, part))
        right |= {f"{part}{k}": value for k, value in enumerate(values, 1)}
    cells = np.tile(list(right.values()), (STUDENTS, 1))
    cells[range(wrong), random.integers(len(right), size=wrong)] += random.uniform(0.01, 1, wrong)
    return pd.DataFrame(cells.round(3), columns=list(right))


for problem in (cs.SoftMargin(X, y, C=10), cs.Logistic(X, y)):
    for parts in (("alpha", "w", "b"), ("w", "b")):
        for wrong in (0, 250):
            table, start = answers(problem, parts, wrong), time.process_time()
            correct = problem.mark(table, decimals=3)["correct"].sum()
            seconds = time.process_time() - start
            print(f"{type(problem).__name__}, {parts}: {correct} correct, {seconds:.2f} s")

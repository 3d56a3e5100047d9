"""What it costs to choose a sparse α, and how many support vectors that saves.

Run `python benchmarks/sparse_alpha.py`. It needs CONVEXSVM_REFERENCE_DATA for the LIBSVM sets. Each
time is the least CPU time of five runs, and the reduction's is part of the solve's.
"""

import os
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.datasets import load_svmlight_file

import convexsvm as cs
from convexsvm.model.lowering import kernel_solution
from convexsvm.solvers.sparse_alpha.choice import sparse_dual


def problems():
    random = np.random.default_rng(0)
    yield "w = 0", cs.SoftMargin(random.random((10_000, 2)), np.arange(10_000) % 15 == 0), "IPM"
    for name in ("mushrooms", "phishing", "a9a", "w8a"):
        path = Path(os.environ["CONVEXSVM_REFERENCE_DATA"], "libsvm", name)
        yield name, cs.SoftMargin(*load_svmlight_file(str(path))), "IPM"
    for rows, kernel in ((50, None), (20_000, None), (3000, cs.RBF()), (3000, cs.Polynomial(5))):
        X = random.normal(size=(rows, 20)) / 4
        y = X[:, 0] + random.normal(size=rows) / 8 > 0
        yield f"unique, {rows} rows, {kernel}", cs.SoftMargin(X, y, kernel=kernel), "auto"


def measure(problem, solver):
    spent, before, totals = [], [], []

    def timed(model, result, deadline):
        before.append(np.count_nonzero(result.assessment.point.beta))
        start = time.process_time()
        found = sparse_dual(model, result, deadline)
        spent.append(time.process_time() - start)
        return found

    with patch.object(kernel_solution, "sparse_dual", timed):
        for _ in range(5):
            start = time.process_time()
            solution = problem.solve(solver)
            totals.append(time.process_time() - start)
    return before[0], len(solution.support), 1e3 * min(totals), 1e3 * min(spent)


if __name__ == "__main__":
    for name, problem, solver in problems():
        line = "{}: {} -> {} support vectors; solve {:.1f} ms, of which the reduction {:.2f} ms"
        print(line.format(name, *measure(problem, solver)), flush=True)

"""Every public call and command, on a small and a large input that no constant was chosen on."""

import contextlib
import io
import pickle
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.svm import SVC
from timing import heading, row

import convexsvm as cs
from convexsvm.cli import main
from convexsvm.estimators import BasisRegressor, SVMClassifier, SVMRegressor

SMALL, LARGE = 200, 10_000
MEDIUM = 1_000  # for calls that work in fractions or balls, or on the whole Gram matrix
STUDENTS = 30


def rings(n, d=6):
    """Two noisy shells, one inside the other and off its centre, and a smooth target."""
    random = np.random.default_rng(n)
    X, y = random.normal(size=(n, d)), random.choice([-1.0, 1.0], n)
    X *= (1.5 + 0.5 * y + 0.4 * random.normal(size=n))[:, None] / np.linalg.norm(X, axis=1)[:, None]
    X[:, 0] += 0.5 * y
    return X.round(4), y, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * random.normal(size=n)


def drawn(call):
    call()
    plt.gcf().canvas.draw()
    plt.close("all")


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(list(map(str, words))) in (0, 1)


def solve(name, *arguments, **options):
    return getattr(cs, name)(*arguments, **options).solve()


def formulations(X, y, t, folder):
    kernel = cs.RBF()
    for name in "SoftMargin", "SquaredHinge", "NuSVM", "LSSVM", "Logistic":
        yield f"`{name}`, RBF", partial(solve, name, X, y, kernel=kernel)
    yield "`NearestHulls`, RBF", lambda: cs.NearestHulls(X, y, 4 / len(y), kernel=kernel).solve()
    for name in "EpsilonSVR", "NuSVR", "KernelRidge", "HuberRegression", "QuantileRegression":
        yield f"`{name}`, RBF", partial(solve, name, X, t, kernel=kernel)
    for name in "OneClass", "SVDD":
        yield f"`{name}`, RBF", partial(solve, name, X, kernel=kernel)
    yield "`HardMargin`, linear", lambda: cs.HardMargin(X + 3 * y[:, None], y).solve()
    for name in "SoftMargin", "L1SVM":
        yield f"`{name}`, linear", partial(solve, name, X, y)
    for name in "LeastSquares", "Lasso", "ElasticNet":
        yield f"`{name}`, linear", partial(solve, name, X, t)
    classes = np.digitize(t, [-0.5, 0.5])
    for name in "CrammerSinger", "WestonWatkins":
        yield f"`{name}`, linear", partial(solve, name, X, classes)


def on_a_solution(X, y, t, folder):
    problem = cs.SoftMargin(X, y, kernel=cs.RBF())
    solution = problem.solve()
    alpha, b = solution.alpha, solution.b
    yield "`print(solution)`", partial(str, solution)
    yield "`solution.frame`", lambda: solution.frame
    yield "`solution.score`", partial(solution.score, X, y)
    yield "`solution.plot`", partial(drawn, solution.plot)
    yield "`plots.slackness`", partial(drawn, partial(cs.plots.slackness, problem, solution))
    yield "Pickling a solution", lambda: pickle.loads(pickle.dumps(solution))
    yield "`save_libsvm`", partial(cs.save_libsvm, solution, folder / "model")
    yield "`load_libsvm`", partial(cs.load_libsvm, folder / "model")
    yield "`verify`, right", lambda: str(problem.verify(alpha, b=b))
    yield "`verify`, rounded", lambda: str(problem.verify(alpha.round(3), decimals=3))
    yield "`verify`, with a slip", lambda: str(problem.verify(alpha * y, b=-b))
    noise = np.random.default_rng(0).random(len(y))
    yield "`verify`, nonsense", lambda: str(problem.verify(noise))
    yield "`verification.plot`", partial(drawn, problem.verify(alpha, b=b + 0.3).plot)
    model = SVC().fit(X, y)
    yield "`audit`", lambda: str(cs.audit(model, X, y))
    yield "An edit", lambda: problem.primal().subject_to(lambda v: v["b"] >= b + 0.1).solve()
    yield "`path`, ten values", partial(problem.path, C=np.logspace(-2, 1, 10))
    yield "`cross_validate`, 3 x 5 fits", partial(cs.cross_validate, problem, C=[0.1, 1, 10])


def class_answers(problem):
    """Half of the students have the rounded optimum, and the others an error of their own."""
    solution = problem.solve()
    cells = np.tile([*solution.w, solution.b], (STUDENTS, 1))
    cells[::2] += np.random.default_rng(0).normal(size=cells[::2].shape) / 10
    return pd.DataFrame(
        cells.round(3), columns=[*(f"w{k + 1}" for k in range(len(solution.w))), "b"]
    )


def on_data(X, y, t, folder):
    yield "`SVMClassifier.fit`", partial(SVMClassifier().fit, X, y)
    yield "`SVMRegressor.fit`", partial(SVMRegressor().fit, X, t)
    yield "`BasisRegressor.fit`", partial(BasisRegressor().fit, X, t)
    problem, data, answers = cs.SoftMargin(X, y), folder / "data.csv", folder / "answers.csv"
    table = class_answers(problem)
    yield f"`mark`, {STUDENTS} students", partial(problem.mark, table, decimals=3)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(data, index=False)
    table.to_csv(answers, index=False)
    model = folder / "saved"
    yield "`convexsvm solve`", partial(command, "solve", data, "--kernel", "rbf", "--output", model)
    yield "`convexsvm verify`", partial(command, "verify", data, "--model", model)
    yield "`convexsvm mark`", partial(command, "mark", data, answers, "--decimals", 3)


def costly(X, y, t, folder):
    linear, radial = cs.SoftMargin(X, y), cs.SoftMargin(X, y, kernel=cs.RBF())
    yield "`solve_exact`, linear", linear.solve_exact
    yield "`verify(rigorous=True)`", partial(radial.verify, radial.solve().alpha, rigorous=True)
    yield "`print(problem.dual())`", lambda: str(radial.dual())
    yield "`problem.derive`", lambda: radial.derive().latex()
    yield "`check_dual`", lambda: linear.check_dual(linear.dual().cvxpy)
    yield "`cs.derive`, with `verify`", partial(derived, linear.primal().cvxpy)
    yield "The exact `path`", partial(radial.path, C=(0.01, 10))
    yield (
        "`plots.hulls`",
        partial(drawn, partial(cs.plots.hulls, cs.NearestHulls(X[:, :2], y, 2.5 / len(y)))),
    )
    solvers = ["SMO", "libsvm"]
    yield "`compare`, two solvers", partial(cs.compare, radial, solvers)
    yield "The same, with curves", partial(cs.compare, radial, solvers, curves=True)


def derived(problem):
    problem.solve("CLARABEL")
    return cs.derive(problem).verify()


def timed(group, rows):
    """Each call is made once, since some keep what they have computed."""
    with tempfile.TemporaryDirectory() as folder:
        for name, call in group(*rings(rows), Path(folder)):
            start = time.perf_counter()
            call()
            yield name, time.perf_counter() - start


def calls(quick):
    for groups, large in ((formulations, on_a_solution, on_data), LARGE), ((costly,), MEDIUM):
        sizes = [40] if quick else [SMALL, large]
        yield heading("Seconds", *(f"{rows:,} rows" for rows in sizes))
        for group in groups:
            if not quick:  # to import and compile what it needs
                list(timed(group, 600))
            for cells in zip(*(list(timed(group, rows)) for rows in sizes), strict=True):
                yield row(cells[0][0], *(seconds for _, seconds in cells))
        if large == LARGE:
            yield ""

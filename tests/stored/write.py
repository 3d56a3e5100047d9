"""Write objects.tar.xz and rows.csv. Only release 0.1.0 may do so.

Copy this folder into the tests of a checkout of that release, and run there
`python -m tests.stored.write`. Each case in the archive has NAME.json, with what the release showed
of the object, and the object as NAME.pickle. It is there again as NAME.read.pickle if reading its
attributes changed what is pickled, and for some as NAME.joblib.
"""

import io
import json
import pickle
import tarfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
from scipy import sparse

import convexsvm as cs
from convexsvm.estimators import BasisRegressor, SVMClassifier, SVMRegressor
from tests.stored import own
from tests.stored.describing import predictions, printed, read

HERE = Path(__file__).parent

# Attributes that the manual does not promise, and two matrices that follow from X and the kernel.
NOT_RECORDED = {
    *("columns", "copies", "labels", "linear_in", "signs", "w_follows_from_alpha"),
    *("predictor", "remarks", "sample", "optimal_set", "cvxpy", "edits", "notation"),
    *("variables", "constraints", "features", "gram"),
}
# Of a kernel or a basis, the arguments that it was made with.
ARGUMENTS = ("gamma", "degree", "coef0", "order", "period", "centers", "width", "knots", "basis")

FORMULATIONS = {
    "HardMargin": {},
    "SoftMargin": {"C": 2},
    "SquaredHinge": {"C": 2},
    "LSSVM": {"C": 2},
    "NuSVM": {"nu": 0.6},
    "NearestHulls": {"mu": 0.18},
    "OneClass": {"nu": 0.35},
    "EpsilonSVR": {"C": 2, "epsilon": 0.25},
    "NuSVR": {"C": 2, "nu": 0.45},
    "KernelRidge": {"ridge": 0.5},
    "L1SVM": {"C": 0.3},
    "Lasso": {"penalty": 2},
    "LeastSquares": {},
}
WITH_BASIS = ("Lasso", "LeastSquares")
WITH_L1_NORM = ("L1SVM", "Lasso")


def data(n=16, d=2, gap=0.5, seed=0):
    """Points, labels and targets, with few digits so that they compress."""
    y = np.where(np.arange(n) % 2, 1, -1)
    X = (np.random.default_rng(seed).normal(size=(n, d)) + gap * y[:, None] + 1).round(2)
    return X, y, (X @ np.resize([1, -2], d) + np.sin(np.arange(n))).round(2)


def build(name, n=16, d=2, given_as=np.asarray, **options):
    X, y, t = data(n, d, gap=3 if name == "HardMargin" else 0.5)
    kind, options = getattr(cs, name), FORMULATIONS[name] | options
    if name == "OneClass":
        return kind(given_as(X), **options)
    return kind(given_as(X), y if issubclass(kind, cs.Classifier) else t, **options)


def frame(X):
    return pd.DataFrame(X, columns=["age", "dose"])


def points(d=2, rows=None, columns=None, is_sparse=False):
    rows = data(5, d, seed=1)[0] if rows is None else np.asarray(rows, dtype=float)
    return {"rows": rows.tolist(), "columns": columns, "sparse": is_sparse}


def solved(name, problem, where=None, **options):
    yield f"{name}-problem", problem, None
    yield f"{name}-solution", problem.solve(**options), where or points()


def formulations():
    weights = np.resize([1, 2, 0.5, 1, 0], 16)
    for name in FORMULATIONS:
        yield from solved(name, build(name))
        problem = build(name, given_as=sparse.csr_array)
        yield from solved(f"{name}-sparse", problem, points(is_sparse=True))
        options = {} if name == "HardMargin" else {"sample_weight": weights}
        if name in WITH_BASIS:
            options["basis"] = cs.PolynomialBasis(2)
        else:
            options["kernel"] = cs.Polynomial(2) if name == "L1SVM" else cs.RBF(0.5)
        problem = build(name, given_as=frame, **options)
        yield from solved(f"{name}-frame", problem, points(columns=["age", "dose"]))
        if name not in WITH_L1_NORM:
            yield f"{name}-exact", build(name, n=12).solve_exact(), points()


def inputs():
    X, y, t = data()
    labels = np.where(y > 0, "yes", "no")
    yield from solved("balanced", cs.SoftMargin(X[1:], labels[1:], class_weight="balanced"))
    yield from solved("class-weight", cs.SoftMargin(X, list(labels), class_weight={"yes": 3}))
    yield from solved("no-intercept", cs.SoftMargin(X, y > 0, intercept=False))
    yield from solved("infinite-C", cs.SoftMargin(X, y, np.inf, kernel=cs.RBF(2)))
    yield from solved("series", cs.KernelRidge(frame(X), pd.Series(t), intercept=False))
    mixed = pd.DataFrame(X, columns=["age", 2])
    yield from solved("mixed-headings", cs.SoftMargin(mixed, y), points(columns=["age", 2]))
    thirds = [[Fraction(round(100 * value), 300) for value in row] for row in X]
    yield from solved("fractions", cs.SoftMargin(thirds, y, C=Fraction(1, 3)))
    yield from solved("decimal", cs.EpsilonSVR(X, t, C=Decimal("0.7"), epsilon=Fraction(1, 7)))
    yield from solved("dependent", cs.LeastSquares(np.c_[X, 2 * X[:, 0]], t), points(3))
    yield from solved("ridge", cs.LeastSquares(X, t, ridge=0.5, intercept=False))
    yield from solved("own-class", own.Quantile(X, t, C=3.0, q=0.8, kernel=cs.RBF(0.5)))
    wide = sparse.csr_array((X.ravel(), np.tile([3, 190], 16), np.arange(0, 33, 2)), (16, 200))
    where = points(rows=wide[:3].toarray() / 2, is_sparse=True)
    yield from solved("empty-columns", cs.SoftMargin(wide, y, kernel=cs.RBF()), where)


def kernels():
    bases = {
        "polynomial": cs.PolynomialBasis(3),
        "gaussian": cs.GaussianBasis.evenly_spaced([-1, -1], [3, 3], 2),
        "sigmoid": cs.SigmoidBasis.evenly_spaced(-1, 3, 3),
        "fourier": cs.FourierBasis(2, period=9),
        "spline": cs.SplineBasis.evenly_spaced(-1, 3, 3),
    }
    for name, basis in bases.items():
        yield from solved(f"basis-{name}", build("LeastSquares", basis=basis))
    choices = {
        "polynomial": cs.Polynomial(3, gamma="scale", coef0=0.5),
        "rbf-scale": cs.RBF(),
        "rbf-wide": cs.RBF(0.001),
        "laplacian": cs.Laplacian("auto"),
        "laplacian-wide": cs.Laplacian(0.01),
        "taylor": cs.RBF(0.1).taylor(4),
        "sum": 2 * cs.RBF(1) + cs.Linear() + 1,
        "product": cs.Laplacian(0.3) * cs.Polynomial(2) ** 2,
        "explicit-algebra": Fraction(1, 3) * cs.Linear() ** 2 + cs.Linear(),
        "function": own.quadratic_kernel,
        "pairwise": cs.FunctionKernel(own.cauchy_kernel, pairwise=True),
        "basis": cs.BasisKernel(bases["gaussian"]),
    }
    for name, kernel in choices.items():
        yield from solved(f"kernel-{name}", build("SoftMargin", kernel=kernel))
    problem = cs.SoftMargin(3 * np.eye(4), [0, 1, 0, 1], kernel=cs.Sigmoid(0.1, 0.1))
    yield from solved("kernel-sigmoid", problem, points(4))
    X, y, _ = data()
    where = points(rows=cs.RBF(0.5)(data(3, seed=1)[0], X))
    for name, number in (("precomputed", np.float64), ("float32", np.float32)):
        K = cs.RBF(0.5)(X).astype(number)
        yield from solved(f"kernel-{name}", cs.SoftMargin(K, y, kernel=cs.Precomputed()), where)


def routes():
    linear, radial = build("SoftMargin"), build("SoftMargin", kernel=cs.RBF(0.5))
    yield "SMO", radial.solve("SMO"), points()
    yield "IPM", linear.solve("IPM"), points()
    yield "OSQP", linear.solve("OSQP"), points()
    yield "raw", radial.dual().solve("SCS", raw=True), points()
    yield "raw-fit", build("LeastSquares").primal().solve("SCS", raw=True), points()
    yield "warm", radial.replace(C=3).solve(warm_start=radial.solve()), points()
    yield "on-path", linear.path(C=(0.1, 10)).at(3), points()
    yield "analytic-fit", build("LeastSquares").solve().analytic, points()
    for name in WITH_L1_NORM:
        yield f"{name}-fast", build(name).solve("fast"), points()
    yield "large-linear", build("SoftMargin", 520).solve(), points()
    yield "large-lasso", build("Lasso", 520).solve(), points()
    yield "large-sparse", build("SoftMargin", 520, 2, sparse.csr_array).solve("SMO"), points()
    yield "large-tube", build("NuSVR", 520, kernel=cs.Laplacian(0.5)).solve(), points()
    yield "large-wide-rbf", build("SoftMargin", 520, kernel=cs.RBF(0.001)).solve(), points()
    yield "large-rbf", build("SoftMargin", 1100, kernel=cs.RBF(0.5)).solve(), points()


def precision():
    years, labels = np.arange(2001, 2007), [0, 1, 0, 1, 0, 1]
    where = points(rows=[[2001], [2003.5], [2010]])
    yield from solved("bits-kernel", cs.HardMargin(years, labels, kernel=cs.Polynomial(5)), where)
    fit = cs.LeastSquares(years, [1, 3, 2, 5, 4, 9], basis=cs.PolynomialBasis(4))
    yield from solved("bits-fit", fit, where)
    stamps = 17 * 10**17 + np.arange(6) * 3
    problem = cs.SoftMargin(stamps, [0, 0, 1, 0, 1, 1])
    yield from solved("bits-stamps", problem, points(rows=[[1.7e18]]))
    yield "bits-linear", build("SoftMargin").solve(tol=1e-20), points()
    yield "bits-rbf", build("SoftMargin", kernel=cs.RBF(0.5)).solve(tol=1e-20), points()
    yield (
        "bits-gaussian",
        build("LeastSquares", basis=cs.FourierBasis(1)).solve(tol=1e-25),
        points(),
    )
    square = cs.HardMargin([[1, 1], [-1, 1], [-1, -1], [1, -1]], [1, 1, -1, -1])
    yield "exact-many-alphas", square.solve_exact(), points()
    problem = build("SoftMargin", 8, kernel=cs.Polynomial(2, gamma="scale") + cs.Linear())
    yield "exact-polynomial", problem.solve_exact(), points()
    yield "exact-basis", fit.solve_exact(), where


def programs():
    linear, radial = build("SoftMargin"), build("SoftMargin", kernel=cs.RBF(0.5))
    primal, spare = linear.primal(), cp.Variable(name="spare")
    w = primal.variables["w"]
    stated = {
        "primal": primal,
        "gram-dual": radial.dual(factored=False),
        "factored-dual": linear.dual(factored=True),
        "fit": build("LeastSquares").primal(),
        "edited": primal.subject_to(own.positive_weights).plus(own.l1_penalty),
        "edited-directly": primal.subject_to(bounded=w <= spare).plus(spare),
        "edited-cone": primal.subject_to([cp.norm(w) <= 0.5]),
        "edited-dual": radial.dual().subject_to(own.small_alpha),
        "edited-kernel": build("SoftMargin", kernel=cs.Laplacian(1))
        .primal()
        .plus(own.intercept_cost),
        "edited-fit": build("LeastSquares").primal().subject_to(own.positive_weights),
        "edited-one-class": build("OneClass").primal().subject_to(own.positive_weights),
    }
    for name, program in stated.items():
        yield from solved(f"program-{name}", program)


def errors():
    X, y, _ = data()
    spline = cs.SplineBasis.evenly_spaced(-1, 3, 3)
    edited = build("SoftMargin").primal().subject_to(own.positive_weights)
    calls = {
        "not-separable": lambda: cs.HardMargin(X, y).solve(),
        "not-convex": lambda: cs.SoftMargin(X, y, kernel=cs.Sigmoid(1, -1)).solve(),
        "infeasible": lambda: cs.NuSVM(X[1:], y[1:], nu=1).solve(),
        "too-large": lambda: cs.SoftMargin(1e200 * X, y, kernel=cs.Polynomial(3)).solve(),
        "unknown-variable": lambda: edited.subject_to(own.small_alpha),
        "input": lambda: cs.SoftMargin(X, y, C=-1),
        "uncertified": lambda: cs.SoftMargin(X, y, kernel=own.quadratic_kernel).solve(tol=1e-20),
        "uncertified-fit": lambda: build("LeastSquares", basis=spline).solve(tol=1e-40),
        "uncertified-edit": lambda: edited.solve(tol=1e-25),
        "out-of-time": lambda: build("SoftMargin", 520, kernel=cs.RBF(1)).solve(time_limit=1e-6),
    }
    for name, call in calls.items():
        try:
            call()
        except cs.ConvexSVMError as error:
            yield f"error-{name}", error, points()
        else:
            raise AssertionError(f"{name} raised nothing")


def estimators():
    X, y, t = data(18)
    three, gram = np.resize(["a", "b", "c"], 18), cs.RBF(0.5)(X)
    fits = {
        "binary": SVMClassifier(class_weight="balanced").fit(X, y),
        "pairs": SVMClassifier(kernel="linear").fit(X, three),
        "rest": SVMClassifier(kernel="poly", degree=2, multiclass="ovr").fit(X, three),
        "sparse": SVMClassifier(kernel="laplacian").fit(sparse.csr_array(X), three, 1 + (y > 0)),
        "own-kernel": SVMClassifier(kernel=cs.RBF() + cs.Linear(), fit_intercept=False).fit(X, y),
        "edited": SVMClassifier(kernel="linear", subject_to=own.positive_weights).fit(X, three),
        "regressor": SVMRegressor().fit(X, t),
        "edited-regressor": SVMRegressor(kernel="linear", plus=own.l1_penalty).fit(X, t),
        "line": BasisRegressor().fit(X, t),
        "gaussian": BasisRegressor("gaussian", count=2, ridge=0.1).fit(X, t),
        "spline": BasisRegressor("spline", count=3).fit(X, t),
        "edited-line": BasisRegressor(subject_to=own.positive_weights).fit(X, t),
    }
    for name, model in fits.items():
        yield f"estimator-{name}", model, points()
    model = SVMClassifier().fit(frame(X), pd.Series(three))
    yield "estimator-frame", model, points(columns=["age", "dose"])
    model = SVMClassifier(kernel="precomputed").fit(gram, three)
    yield "estimator-precomputed", model, points(rows=gram[:4])


def attributes(kind, value):
    if isinstance(value, cs.Kernel | cs.Basis):
        return [name for name in ARGUMENTS if hasattr(value, name)]
    names = (name for name in dir(value) if not name.startswith("_"))
    skipped = NOT_RECORDED - {"variables"} if kind == "EditedSolution" else NOT_RECORDED
    return [
        name
        for name in names
        if name not in skipped
        and not (isinstance(value, Exception) and name == "args")
        and not callable(getattr(type(value), name, None))
        and not name.startswith("set_")
        and hasattr(value, name)
    ]


def files(name, value, where):
    """The object is pickled before anything is read of it, and again afterwards."""
    untouched = pickle.dumps(value)
    yield f"{name}.pickle", untouched
    if name.startswith(("estimator", "SoftMargin", "LeastSquares", "bits", "program-edited-dual")):
        dump = io.BytesIO()
        joblib.dump(value, dump)
        yield f"{name}.joblib", dump.getvalue()
    record = {"attributes": read(value, attributes), "printed": printed(value)}
    if where:
        record |= {"points": where, "predictions": predictions(value, where)}
    else:
        record["objective"] = value.solve().objective
    yield f"{name}.json", json.dumps(record, ensure_ascii=False).encode()
    if (touched := pickle.dumps(value)) != untouched:
        yield f"{name}.read.pickle", touched


def main():
    groups = formulations, inputs, kernels, routes, precision, programs, errors, estimators
    with tarfile.open(HERE / "objects.tar.xz", "w:xz") as archive:
        for case in (case for group in groups for case in group()):
            for name, content in files(*case):
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    (HERE / "rows.csv").unlink(missing_ok=True)
    own.comparison(output=HERE / "rows.csv")


if __name__ == "__main__":
    main()

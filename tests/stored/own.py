"""A user's own code. The stored files refer to it by name and by source, so do not change it."""

import cvxpy as cp
import numpy as np

import convexsvm as cs


class Quantile(cs.Regressor):
    def primal(self):
        w, b = cp.Variable(self.features.shape[1], name="w"), self.bias()
        e = cp.Variable(self.n_samples, name="e")
        loss = self.costs @ cp.maximum(self.q * e, (self.q - 1) * e)
        text = cs.Notation("Quantile primal", "minimise", "½‖w‖² + C Σᵢ max(qeᵢ, (q − 1)eᵢ)")
        fit = self.t - (self.features @ w + b) == e
        return self.program(text, cp.Minimize(cp.sum_squares(w) / 2 + loss), fit=fit)

    def dual(self, factored=None):
        statement, alpha = self.dual_statement(factored), cp.Variable(self.n_samples, name="alpha")
        gain = self.t @ alpha - self.quadratic(alpha, statement) / 2
        text = cs.Notation("Quantile dual", "maximise", "Σᵢ tᵢαᵢ − ½{quadratic}")
        box = {"floor": alpha >= (self.q - 1) * self.costs, "cap": alpha <= self.q * self.costs}
        return self.program(text, cp.Maximize(gain), statement, **box, balance=cp.sum(alpha) == 0)

    def form(self, space):
        return self.terms(space, lo=(self.q - 1) * self.costs, hi=self.q * self.costs)


def quadratic_kernel(X, Z):
    return (1 + X @ Z.T) ** 2


def cauchy_kernel(x, z):
    return 1 / (1 + np.sum((x - z) ** 2))


def positive_weights(v):
    return {"positive": v["w"] >= 0}


def small_alpha(v):
    return {"small": v["alpha"] <= 0.4}


def l1_penalty(v):
    return cp.norm1(v["w"]) / 4


def intercept_cost(v):
    return cp.square(v["b"])


def zero_solver(problem):
    return {"w": np.zeros(problem.n_features), "b": 0.0}


def comparison(**options):
    """The run that wrote rows.csv. The data are whole numbers, and so the same on any machine."""
    X = np.array([[0, 0], [0, 2], [2, 0], [1, 1], [3, 2], [1, 2], [2, 4], [4, 2], [4, 4], [3, 3]])
    y, t = list("aaaaabbbbb"), X @ [1, -2] + np.arange(10) % 3
    problems = {
        '=soft, "linear"': cs.SoftMargin(X, y, C=2, class_weight="balanced"),
        "ν-SVM": cs.NuSVM(X, y, nu=0.7, kernel=cs.RBF(0.5), sample_weight=1 + np.arange(10) % 2),
        "hard": cs.HardMargin(X, y),
        "tube": cs.EpsilonSVR(X, t, kernel=cs.Polynomial(2), intercept=False),
        "lasso": cs.Lasso(X, t, penalty=3),
        "fit": cs.LeastSquares(X, t, basis=cs.PolynomialBasis(2), ridge=0.5),
    }
    solvers = ["CLARABEL", "libsvm", "IPM", "auto", "QR", zero_solver]
    return cs.compare(
        problems, solvers, tolerances=[None, 1e-4], precondition=[False, True], repeats=1, **options
    )

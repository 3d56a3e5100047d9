"""The support vector classifier with the penalty ‖w‖₁, which selects features."""

import cvxpy as cp

from convexsvm.duality.form import Form
from convexsvm.duality.notation import Notation
from convexsvm.features.base import Features
from convexsvm.model.classifier import ClassifierProgram
from convexsvm.model.priced import PricedClassifier
from convexsvm.model.solutions.exact import ExactClassifierSolution
from convexsvm.model.solutions.kernel import ClassifierSolution
from convexsvm.model.sparse import Sparse

_PRIMAL = Notation(
    "L1 SVM, primal",
    "minimise",
    "‖w‖₁ + C Σᵢ {weight}ξᵢ",
    {"margin": "yᵢ(w·{point}{b}) ≥ 1 − ξᵢ", "slack": "ξᵢ ≥ 0"},
)
_DUAL = Notation(
    "L1 SVM, dual",
    "maximise",
    "Σᵢ αᵢ",
    {
        "upper": "Σᵢ αᵢyᵢ{point} ≤ 1",
        "lower": "Σᵢ αᵢyᵢ{point} ≥ −1",
        "nonnegative": "αᵢ ≥ 0",
        "cap": "αᵢ ≤ {weight}C",
        "balance": "Σᵢ αᵢyᵢ = 0",
    },
)


class L1SVM(Sparse[ClassifierSolution, ExactClassifierSolution], PricedClassifier):
    """Minimise ‖w‖₁ + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0: a linear program.

    The arguments are those of `SoftMargin`, with a finite C and a kernel that has explicit
    features. w is not Σ αᵢyᵢφ(xᵢ) here, and need not be unique.
    """

    own_solver = "simplex"
    _infinite_c = "the L1 SVM. On separable data, a large C gives its hard margin."

    def primal(self) -> ClassifierProgram:
        """Minimise ‖w‖₁ + C Σ sᵢξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
        w = cp.Variable(self.features.shape[1], name="w")
        b = self.bias()
        xi = cp.Variable(self.n_samples, name="xi")
        return self.program(
            _PRIMAL,
            cp.Minimize(cp.norm1(w) + self.costs @ xi),
            margin=cp.multiply(self.y, self.features @ w + b) >= 1 - xi,
            slack=xi >= 0,
        )

    def dual(self, factored: bool | None = None) -> ClassifierProgram:
        """Maximise Σ αᵢ subject to ‖Σ αᵢyᵢφ(xᵢ)‖∞ ≤ 1, 0 ≤ αᵢ ≤ sᵢC and Σ αᵢyᵢ = 0."""
        alpha = cp.Variable(self.n_samples, name="alpha")
        return self.program(
            _DUAL,
            cp.Maximize(cp.sum(alpha)),
            self.dual_statement(factored),
            upper=self.correlations(alpha) <= 1,
            lower=self.correlations(alpha) >= -1,
            nonnegative=alpha >= 0,
            cap=alpha <= self.costs,
            balance=self.y @ alpha == 0 if self.intercept else None,
        )

    def form(self, space: Features) -> Form:
        """The soft margin's terms."""
        return self.terms(space, 0, self._costs(space.arithmetic), l1=space.arithmetic.read(1)[()])

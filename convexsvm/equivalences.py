"""Formulations that are the same problem in other terms, as conversions that can be run.

    same = equivalences.nu_to_soft_margin(cs.NuSVM(X, y, nu=0.3))
    same.problem.C      # the C that gives the same classifier
    same.check()        # solves that, and verifies its α on the ν-SVM

Here n is Σ sᵢ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.formulations.ls_svm import LSSVM
from convexsvm.formulations.nearest_hulls import NearestHulls
from convexsvm.formulations.nu_svm import NuSVM
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.model.arguments import rebuild
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.subclasses.overrides import is_users_own
from convexsvm.model.subclasses.solving import require_form
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.rationals import fraction
from convexsvm.verification.report import VERIFY_TOL, Verification

__all__ = [
    "Equivalence",
    "hard_margin_to_hulls",
    "hulls_to_hard_margin",
    "hulls_to_nu",
    "ls_svm_to_ridge",
    "nu_to_hulls",
    "nu_to_soft_margin",
    "on_explicit_features",
    "soft_margin_to_nu",
    "squared_hinge_to_hard_margin",
]

_Kind = TypeVar("_Kind", bound=KernelProblem[Any, Any])


@dataclass(frozen=True, eq=False, repr=False)
class Equivalence:
    """`problem` is the `source` in other terms. The source's w is its w times `scale(solution)`.

    So is its α, unless `rearranged` says how that differs further.
    """

    source: Any
    problem: Any
    relation: str
    scale: Callable[[Any], float] = lambda _: 1.0
    rearranged: Callable[[Numbers], Numbers] = np.asarray

    def alpha(self, solution: Any) -> Floats:
        """The source's α, from a solution of `problem`."""
        return self.scale(solution) * self.rearranged(solution.alpha)

    def check(self, tol: float = VERIFY_TOL) -> Verification:
        """Solve `problem`, and verify its answer, with every digit, on the `source`."""
        try:
            found = self.problem.solve()
        except ConvexSVMError as error:
            error.add_note(f"That was in solving the converted problem, {self.problem!r}.")
            raise
        answer = {"alpha": self.rearranged(found.unrounded["alpha"]), "w": found.unrounded["w"]}
        for name, part in answer.items():
            if part is not None:
                is_exact = part.dtype == object
                answer[name] = part * (fraction if is_exact else float)(self.scale(found))
        result: Verification = self.source.verify(**answer, tol=tol)
        return result

    def __repr__(self) -> str:
        return f"{self.source!r}\nis {self.problem!r}\nwith {self.relation}"


def nu_to_soft_margin(problem: NuSVM) -> Equivalence:
    """C = 1/(nρ). With ρ fixed at its optimum, the primal over ρ² is the soft margin's in w/ρ.

    ρ takes a solve.
    """
    rho = _given(problem, NuSVM).solve().rho
    other = _restated(problem, SoftMargin, C=1 / (problem.weights.sum() * rho))
    return _scaled(problem, other, rho)


def soft_margin_to_nu(problem: SoftMargin) -> Equivalence:
    """ν = Σα/(Cn). Once Σα is fixed, the two duals differ only in scale. Σα takes a solve."""
    _given(problem, SoftMargin, intercept=True)
    if np.isinf(problem.C):
        raise InputError("C is infinite, so there is no ν. Use hard_margin_to_hulls on HardMargin.")
    total = problem.costs.sum()
    other = _restated(problem, NuSVM, nu=problem.solve().alpha.sum() / total)
    return _scaled(problem, other, total)


def nu_to_hulls(problem: NuSVM) -> Equivalence:
    """μ = 2/(νn). Times 2/ν, α sums to 1 on each class."""
    mu = 2 / (_given(problem, NuSVM).nu * problem.weights.sum())
    return _scaled(problem, _restated(problem, NearestHulls, mu=mu), problem.nu / 2)


def hulls_to_nu(problem: NearestHulls) -> Equivalence:
    """ν = 2/(μn)."""
    nu = 2 / (_given(problem, NearestHulls).mu * problem.weights.sum())
    return _scaled(problem, _restated(problem, NuSVM, nu=nu), 2 / nu)


def hard_margin_to_hulls(problem: HardMargin) -> Equivalence:
    """Along α = kλ, with λ on the simplex of each class, the dual is 2k − ½k²D², where D is the
    distance between the two points. So k = 2/D², and the best λ has the least D.
    """
    other = _restated(_given(problem, HardMargin, intercept=True), NearestHulls, mu=1)
    return Equivalence(problem, other, "α = 2λ/distance²", lambda found: 2 / found.distance**2)


def hulls_to_hard_margin(problem: NearestHulls) -> Equivalence:
    """The nearest points of the whole hulls have the weights 2α/Σα."""
    if _given(problem, NearestHulls).is_reduced:
        raise InputError(
            "These hulls are reduced: mu times some weight is below 1. Use hulls_to_nu."
        )
    other = _restated(problem, HardMargin)
    return Equivalence(problem, other, "λ = 2α/Σα", lambda found: 2 / found.alpha.sum())


def squared_hinge_to_hard_margin(problem: SquaredHinge) -> Equivalence:
    """The dual's Σ αᵢ²/(4sᵢC) is ½αᵀDα for D = diag(1/(2sᵢC)), so the kernel becomes K + D.

    Each row has gained a feature of its own, which a new point lacks: predict from its kernel
    values as they are. Rows of weight 0 are left out.
    """
    rows = np.flatnonzero(_given(problem, SquaredHinge).weights)
    gram = problem.gram[np.ix_(rows, rows)] + np.diag(1 / (2 * problem.costs[rows]))
    labels = problem.labels.values[rows]
    other = HardMargin(gram, labels, kernel=Precomputed(), intercept=problem.intercept)

    def padded(alpha: Numbers) -> Numbers:
        result = np.zeros(problem.n_samples, alpha.dtype)
        result[rows] = alpha
        return result

    return Equivalence(problem, other, "the same α", rearranged=padded)


def ls_svm_to_ridge(problem: LSSVM) -> Equivalence:
    """(1 − yf)² = (y − f)², so this is ridge regression on the labels ±1, with λ = 1/C."""
    other = _restated(_given(problem, LSSVM), KernelRidge, t=problem.y, ridge=1 / problem.C)
    return Equivalence(problem, other, "α = y·α′", rearranged=problem.lowering().model.beta_of)


def on_explicit_features(problem: KernelProblem[Any, Any]) -> Equivalence:
    """k(x, z) = φ(x)·φ(z), so the kernel's dual is that of the linear problem on the rows φ(xᵢ).

    Those are `problem.features`: a factor of the Gram matrix, if the kernel has no finite map.
    """
    holder = "basis" if "basis" in _given(problem, KernelProblem).arguments else "kernel"  # type: ignore[type-abstract]
    require_form(problem, "This conversion")
    return _scaled(problem, problem.replace(X=problem.features, **{holder: None}), 1)


def _given(problem: _Kind, kind: type[_Kind], *, intercept: bool = False) -> _Kind:
    if not isinstance(problem, kind) or (kind is not KernelProblem and is_users_own(problem)):
        wanted = "problem with a kernel" if kind is KernelProblem else kind.__name__
        raise InputError(f"This conversion takes a {wanted}, not a {type(problem).__name__}.")
    if intercept and not problem.intercept:
        raise InputError("This conversion needs an intercept, and the problem has none.")
    return problem


def _restated(problem: KernelProblem[Any, Any], kind: type[_Kind], **parameters: Any) -> _Kind:
    """On the same data, with any class weights as part of the sample weights."""
    arguments = {"X": problem.arguments["X"], "kernel": problem.arguments["kernel"]}
    arguments |= {} if "t" in parameters else {"y": problem.arguments["y"]}
    arguments |= (
        {"sample_weight": problem.weights} if problem.is_weighted and kind is not HardMargin else {}
    )
    arguments |= {} if problem.intercept else {"intercept": False}
    return rebuild(kind, arguments | parameters, problem.columns)


def _scaled(source: Any, problem: Any, factor: float) -> Equivalence:
    relation = "the same α and w" if factor == 1 else f"α and w times {factor:.10g}"
    return Equivalence(source, problem, relation, lambda _: factor)

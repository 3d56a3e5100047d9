"""Formulations that are the same problem in other terms, as conversions that can be run.

    same = equivalences.nu_to_soft_margin(cs.NuSVM(X, y, nu=0.3))
    same.problem.C      # the C that gives the same classifier
    same.check()        # solves that, and verifies its α on the ν-SVM

Here n is Σ sᵢ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from convexsvm.errors import ConvexSVMError, InputError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.formulations.crammer_singer import CrammerSinger
from convexsvm.formulations.elastic_net import ElasticNet
from convexsvm.formulations.hard_margin import HardMargin
from convexsvm.formulations.kernel_ridge import KernelRidge
from convexsvm.formulations.lasso import Lasso
from convexsvm.formulations.ls_svm import LSSVM
from convexsvm.formulations.nearest_hulls import NearestHulls
from convexsvm.formulations.nu_svm import NuSVM
from convexsvm.formulations.one_class import OneClass
from convexsvm.formulations.soft_margin import SoftMargin
from convexsvm.formulations.squared_hinge import SquaredHinge
from convexsvm.formulations.svdd import SVDD
from convexsvm.formulations.weston_watkins import WestonWatkins
from convexsvm.model.arguments import rebuild
from convexsvm.model.kernel_problem import KernelProblem
from convexsvm.model.solutions.ball import squared_lengths
from convexsvm.model.solutions.kernel import HullsSolution, KernelSolution
from convexsvm.model.subclasses.overrides import is_users_own, require_form
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.numerics.rationals import fraction
from convexsvm.verification.report import VERIFY_TOL, Verification

__all__ = [
    "Equivalence",
    "elastic_net_to_lasso",
    "elastic_net_to_ridge",
    "hard_margin_to_hulls",
    "hulls_to_hard_margin",
    "hulls_to_nu",
    "ls_svm_to_ridge",
    "multiclass_to_soft_margin",
    "nu_to_hulls",
    "nu_to_soft_margin",
    "on_explicit_features",
    "soft_margin_to_nu",
    "squared_hinge_to_hard_margin",
    "svdd_to_one_class",
]

AnyKernelProblem: TypeAlias = KernelProblem[Any, Any]
_Kind = TypeVar("_Kind", bound=AnyKernelProblem)


@dataclass(frozen=True, eq=False, repr=False)
class Equivalence:
    """A problem, and another formulation that is the same problem in other terms.

    Attributes
    ----------
    source : Problem
        The problem that was converted.
    problem : Problem
        What it was converted to.
    relation : str
        In words, how the source's answer follows from that of `problem`.
    scale : callable
        From a solution of `problem`, the factor that turns its α and w into the source's.
    rearranged, rearranged_w : callable
        Any further change to α, such as its signs, and to w.

    Examples
    --------
    >>> same = cs.equivalences.hard_margin_to_hulls(cs.HardMargin([0, 2], [-1, 1]))
    >>> same.relation, same.alpha(same.problem.solve()).round(6)
    ('α = 2λ/distance²', array([0.5, 0.5]))
    """

    source: AnyKernelProblem
    problem: AnyKernelProblem
    relation: str
    scale: Callable[[KernelSolution], float] = lambda _: 1.0
    rearranged: Callable[[Numbers], Numbers] = np.asarray
    rearranged_w: Callable[[Numbers], Numbers] = np.asarray

    def alpha(self, solution: KernelSolution) -> Floats:
        """Convert the multipliers of `problem` to those of the `source`.

        Parameters
        ----------
        solution : KernelSolution
            A solution of `problem`.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for a source with k outputs
        """
        return self.scale(solution) * self.rearranged(solution.alpha)

    def check(self, tol: float = VERIFY_TOL) -> Verification:
        """Solve `problem`, convert its answer without rounding, and verify that on the `source`.

        Parameters
        ----------
        tol : float, default=1e-6
            The relative gap and residuals up to which the answer counts as optimal.

        Returns
        -------
        Verification
        """
        try:
            found = self.problem.solve()
        except ConvexSVMError as error:
            error.add_note(f"This happened while solving the converted problem, {self.problem!r}.")
            raise
        alpha, w = found.unrounded.get("alpha", found.alpha), found.unrounded["w"]
        answer = {"alpha": self.rearranged(alpha), "w": None if w is None else self.rearranged_w(w)}
        for name, part in answer.items():
            if part is not None:
                is_exact = part.dtype == object
                answer[name] = part * (fraction if is_exact else float)(self.scale(found))
        return self.source.verify(alpha=answer["alpha"], w=answer["w"], tol=tol)

    def __repr__(self) -> str:
        return f"{self.source!r}\nis {self.problem!r}\nwith {self.relation}"


def nu_to_soft_margin(problem: NuSVM) -> Equivalence:
    """The soft margin that has a ν-SVM's classifier: C = 1/(nρ).

    Fix ρ at its optimum and divide the primal by ρ². That gives the soft margin's primal in the
    variable w/ρ.

    Parameters
    ----------
    problem : NuSVM
        It is solved, to find ρ.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.nu_to_soft_margin(cs.NuSVM([0, 2], [-1, 1], nu=0.5))
    >>> round(same.problem.C, 6), same.check().optimal
    (1.0, True)
    """
    rho = _require(problem, NuSVM).solve().rho
    other = _restated(problem, SoftMargin, C=1 / (problem.weights.sum() * rho))
    return _scaled(problem, other, rho)


def soft_margin_to_nu(problem: SoftMargin) -> Equivalence:
    """The ν-SVM that has a soft margin's classifier: ν = Σα/(Cn).

    Once Σα is fixed, the two duals differ only in scale.

    Parameters
    ----------
    problem : SoftMargin
        A problem with an intercept and a finite C. It is solved, to find Σα.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.soft_margin_to_nu(cs.SoftMargin([0, 2], [-1, 1], C=1))
    >>> round(same.problem.nu, 6), same.check().optimal
    (0.5, True)
    """
    _require(problem, SoftMargin, intercept=True)
    if np.isinf(problem.C):
        raise InputError(
            "C is infinite, so there is no matching ν. For a hard margin, call "
            "hard_margin_to_hulls on a HardMargin."
        )
    total = problem.costs.sum()
    other = _restated(problem, NuSVM, nu=problem.solve().alpha.sum() / total)
    return _scaled(problem, other, total)


def nu_to_hulls(problem: NuSVM) -> Equivalence:
    """The reduced hulls of a ν-SVM: μ = 2/(νn). Times 2/ν, its α sums to 1 on each class.

    Parameters
    ----------
    problem : NuSVM
        The problem to convert.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.nu_to_hulls(cs.NuSVM([0, 1, 3, 5], [0, 0, 1, 1], nu=0.8))
    >>> round(same.problem.mu, 6), same.check().optimal
    (0.625, True)
    """
    mu = 2 / (_require(problem, NuSVM).nu * problem.weights.sum())
    return _scaled(problem, _restated(problem, NearestHulls, mu=mu), problem.nu / 2)


def hulls_to_nu(problem: NearestHulls) -> Equivalence:
    """The ν-SVM of a pair of reduced hulls: ν = 2/(μn).

    Parameters
    ----------
    problem : NearestHulls
        The problem to convert.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.hulls_to_nu(cs.NearestHulls([0, 1, 3, 5], [0, 0, 1, 1], mu=0.625))
    >>> round(same.problem.nu, 6), same.check().optimal
    (0.8, True)
    """
    nu = 2 / (_require(problem, NearestHulls).mu * problem.weights.sum())
    return _scaled(problem, _restated(problem, NuSVM, nu=nu), 2 / nu)


def hard_margin_to_hulls(problem: HardMargin) -> Equivalence:
    """The hard margin as the nearest points of the two convex hulls.

    Along α = kλ, where λ ≥ 0 sums to 1 on each class, the dual is 2k − ½k²D². D is the distance
    between the two points that λ picks. So k = 2/D², and the best λ has the least D.

    Parameters
    ----------
    problem : HardMargin
        A problem with an intercept.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.hard_margin_to_hulls(cs.HardMargin([0, 1, 3, 5], [0, 0, 1, 1]))
    >>> round(same.problem.solve().distance, 6), same.check().optimal
    (2.0, True)
    """
    other = _restated(_require(problem, HardMargin, intercept=True), NearestHulls, mu=1)
    return Equivalence(
        problem,
        other,
        "α = 2λ/distance²",
        lambda found: 2 / cast(HullsSolution, found).distance ** 2,
    )


def hulls_to_hard_margin(problem: NearestHulls) -> Equivalence:
    """The hard margin of two convex hulls, whose nearest points have the weights 2α/Σα.

    Parameters
    ----------
    problem : NearestHulls
        A problem whose hulls are not reduced.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.hulls_to_hard_margin(cs.NearestHulls([0, 1, 3, 5], [0, 0, 1, 1]))
    >>> round(same.problem.solve().margin, 6), same.check().optimal
    (1.0, True)
    """
    if _require(problem, NearestHulls).is_reduced:
        raise InputError(
            "This conversion needs the whole convex hulls, but these are reduced: mu times some "
            "weight is below 1. Use hulls_to_nu."
        )
    other = _restated(problem, HardMargin)
    return Equivalence(problem, other, "λ = 2α/Σα", lambda found: 2 / found.alpha.sum())


def squared_hinge_to_hard_margin(problem: SquaredHinge) -> Equivalence:
    """The squared hinge as a hard margin on the Gram matrix K + D, with D = diag(1/(2sᵢC)).

    The dual's term Σ αᵢ²/(4sᵢC) is ½αᵀDα. It is as if each training row had one more feature of its
    own. A new point has no such feature, so predict from its kernel values without adding anything.

    Parameters
    ----------
    problem : SquaredHinge
        Its rows of weight 0 are left out.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.squared_hinge_to_hard_margin(cs.SquaredHinge([0, 2], [-1, 1], C=1))
    >>> same.problem.X.tolist(), same.check().optimal
    ([[0.5, 0.0], [0.0, 4.5]], True)
    """
    rows = np.flatnonzero(_require(problem, SquaredHinge).weights)
    gram = problem.gram[np.ix_(rows, rows)] + np.diag(1 / (2 * problem.costs[rows]))
    labels = problem.labels.values[rows]
    other = HardMargin(gram, labels, kernel=Precomputed(), intercept=problem.intercept)

    def padded(alpha: Numbers) -> Numbers:
        result = np.zeros(problem.n_samples, alpha.dtype)
        result[rows] = alpha
        return result

    return Equivalence(problem, other, "the same α", rearranged=padded)


def ls_svm_to_ridge(problem: LSSVM) -> Equivalence:
    """The least-squares SVM as ridge regression on the labels ±1, with λ = 1/C.

    That holds because (1 − yf)² = (y − f)².

    Parameters
    ----------
    problem : LSSVM
        The problem to convert.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.ls_svm_to_ridge(cs.LSSVM([0, 2], [-1, 1], C=4))
    >>> same.problem.ridge, same.check().optimal
    (0.25, True)
    """
    other = _restated(_require(problem, LSSVM), KernelRidge, t=problem.y, ridge=1 / problem.C)
    return Equivalence(problem, other, "α = y·α′", rearranged=problem.lowering().model.beta_of)


def multiclass_to_soft_margin(problem: CrammerSinger | WestonWatkins) -> Equivalence:
    """A multiclass SVM on two classes as the soft margin with twice its C.

    Only v = w₁ − w₀ is in the loss, so the least ½‖w‖² has w₁ = −w₀ = v/2, and is ¼‖v‖².

    Parameters
    ----------
    problem : CrammerSinger or WestonWatkins
        A problem with two classes.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.multiclass_to_soft_margin(cs.CrammerSinger([0, 2], [0, 1], C=0.1))
    >>> same.problem.C, same.check().optimal
    (0.2, True)
    """
    _require(problem, WestonWatkins if isinstance(problem, WestonWatkins) else CrammerSinger)
    if len(problem.classes) != 2:
        raise InputError(f"This conversion needs two classes, and y has {len(problem.classes)}.")
    other = _restated(problem, SoftMargin, C=2 * problem.C)

    def for_both(vector: Numbers) -> Numbers:
        return np.column_stack([-vector, vector])

    return Equivalence(
        problem,
        other,
        "the columns ∓½yα and ∓½w",
        scale=lambda _: 0.5,
        rearranged=lambda alpha: for_both(alpha * other.y.astype(int)),
        rearranged_w=for_both,
    )


def svdd_to_one_class(problem: SVDD) -> Equivalence:
    """SVDD as the one-class SVM with the same ν, where k(x, x) is constant, as it is for RBF.

    The points then lie on a sphere, and a ball cuts off the same part of a sphere as a plane does.
    In the dual, Σ αᵢk(xᵢ, xᵢ) − αᵀKα, the first term is constant since Σα = 1.

    Parameters
    ----------
    problem : SVDD
        A problem whose points all have the same k(x, x).

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.svdd_to_one_class(cs.SVDD([0, 1, 3], nu=0.5, kernel=cs.RBF(1)))
    >>> same.problem.nu, same.check().optimal
    (0.5, True)
    """
    lengths = squared_lengths(_require(problem, SVDD).kernel, problem.X)[problem.weights > 0]
    if np.ptp(lengths) > 1e-14 * lengths.max():
        raise InputError(
            f"k(x, x) ranges from {lengths.min():.6g} to {lengths.max():.6g}, and this conversion "
            "needs it to be constant. Use an RBF kernel, or scale each row to length 1."
        )
    return _scaled(problem, _restated(problem, OneClass, nu=problem.nu), 1)


def elastic_net_to_lasso(problem: ElasticNet) -> Equivalence:
    """The elastic net with no ridge as the lasso.

    Parameters
    ----------
    problem : ElasticNet
        A problem whose `ridge` is 0.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.elastic_net_to_lasso(cs.ElasticNet([0, 2], [0, 3], 2, ridge=0))
    >>> same.problem.penalty, same.check().optimal
    (2.0, True)
    """
    if _require(problem, ElasticNet).ridge:
        raise InputError(f"ridge is {problem.ridge:g}, and this conversion needs it to be 0.")
    arguments = dict(problem.constructor_arguments)
    del arguments["ridge"]
    return _scaled(problem, rebuild(Lasso, arguments, problem.columns), 1)


def elastic_net_to_ridge(problem: ElasticNet) -> Equivalence:
    """The elastic net with no penalty on ‖w‖₁ as ridge regression, with its basis as the kernel.

    Parameters
    ----------
    problem : ElasticNet
        A problem whose `penalty` is 0.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> same = cs.equivalences.elastic_net_to_ridge(cs.ElasticNet([0, 2], [0, 3], 0, ridge=2))
    >>> same.problem.ridge, same.check().optimal
    (2.0, True)
    """
    if _require(problem, ElasticNet).penalty:
        raise InputError(f"penalty is {problem.penalty:g}, and this conversion needs it to be 0.")
    arguments = dict(problem.constructor_arguments)
    del arguments["penalty"]
    arguments["kernel"] = arguments.pop("basis")
    return _scaled(problem, rebuild(KernelRidge, arguments, problem.columns), 1)


def on_explicit_features(problem: AnyKernelProblem) -> Equivalence:
    """A kernel problem as the linear problem on the rows φ(xᵢ).

    k(x, z) = φ(x)·φ(z), so the two have the same dual. The rows are `problem.features`, which is a
    factor of the Gram matrix if the kernel has no finite map.

    Parameters
    ----------
    problem : Problem
        Any formulation but `LeastSquares`.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> problem = cs.HardMargin([1, 2, 3], [0, 1, 0], kernel=cs.Polynomial(2))
    >>> same = cs.equivalences.on_explicit_features(problem)
    >>> same.problem, same.check().optimal
    (HardMargin: 3 points, 3 features, Linear(), True)
    """
    _require(problem, KernelProblem)  # type: ignore[type-abstract]
    holder = "basis" if "basis" in problem.constructor_arguments else "kernel"
    if is_users_own(problem):  # whose primal may also read X itself
        require_form(problem, "This conversion")
    return _scaled(problem, problem.replace(X=problem.features, **{holder: None}), 1)


def _require(problem: _Kind, kind: type[_Kind], *, intercept: bool = False) -> _Kind:
    """Give the problem back, or raise an error unless it is of this kind."""
    if not isinstance(problem, kind) or (kind is not KernelProblem and is_users_own(problem)):
        wanted = "problem with a kernel" if kind is KernelProblem else kind.__name__
        raise InputError(f"This conversion takes a {wanted}, not a {type(problem).__name__}.")
    if intercept and not problem.intercept:
        raise InputError("This conversion needs an intercept, and the problem has none.")
    return problem


def _restated(problem: AnyKernelProblem, kind: type[_Kind], **parameters: object) -> _Kind:
    """A problem of this kind on the same data, with any class weights in its sample weights."""
    arguments = {
        "X": problem.constructor_arguments["X"],
        "kernel": problem.constructor_arguments["kernel"],
    }
    if "t" not in parameters and "y" in problem.constructor_arguments:
        arguments["y"] = problem.constructor_arguments["y"]
    if problem.has_row_weights and kind is not HardMargin:
        arguments["sample_weight"] = problem.weights
    if not problem.intercept:
        arguments["intercept"] = False
    return rebuild(kind, arguments | parameters, problem.columns)


def _scaled(source: AnyKernelProblem, problem: AnyKernelProblem, factor: float) -> Equivalence:
    relation = "the same α and w" if factor == 1 else f"α and w times {factor:.10g}"
    return Equivalence(source, problem, relation, lambda _: factor)

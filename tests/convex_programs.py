"""Convex programs for the tests of deriving: one for each atom of CVXPY, and random ones."""

import inspect
import warnings

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine import wraps
from cvxpy.constraints.second_order import RSOC
from cvxpy.tests import solver_test_helpers
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize
from scipy import sparse

from tests.cases import formulations

_RANDOM = np.random.default_rng(0)
A, SQUARE, ROW = _RANDOM.normal(size=(4, 3)), _RANDOM.normal(size=(3, 3)), np.array([0.5, 1, 2])
DEFINITE, SINGULAR = SQUARE @ SQUARE.T + np.eye(3), np.outer(ROW, ROW)


def _perspective(x, s):
    scale = cp.Variable(nonneg=True)
    return cp.perspective(cp.sum_squares(x) + 1, scale) + cp.square(scale - s)


def _support(x, constraints):
    point = cp.Variable(3)
    return cp.suppfunc(point, constraints(point))(x)


def _partial(x):
    inner = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(inner - x) + cp.norm1(inner)), [inner <= 0.5])
    return partial_optimize(problem, opt_vars=[inner], solver=cp.CLARABEL)


# Functions of a vector x of 3, a 3 x 3 matrix M, a symmetric one S and a number s, all positive.
NONLINEAR = {
    "abs": lambda x, M, S, s: cp.abs(M - 1),
    "cummax": lambda x, M, S, s: cp.cummax(M, axis=1),
    "cvar": lambda x, M, S, s: cp.cvar(x, 0.5),
    "dotsort": lambda x, M, S, s: cp.dotsort(x, np.array([2.0, -1])),
    "entr": lambda x, M, S, s: cp.entr(x),
    "exp": lambda x, M, S, s: cp.exp(x),
    "geo_mean": lambda x, M, S, s: cp.geo_mean(x, [1, 2, 3]),
    "geo_mean exact": lambda x, M, S, s: cp.geo_mean(x, [1, 2, 3], approx=False),
    "harmonic_mean": lambda x, M, S, s: cp.harmonic_mean(x),
    "huber": lambda x, M, S, s: cp.huber(x - 1, 0.3),
    "huber perspective": lambda x, M, S, s: cp.huber(x, 0.3, t=s),
    "huber of pos": lambda x, M, S, s: cp.huber(cp.pos(x - 1), 0.3),
    "indicator": lambda x, M, S, s: indicator([cp.norm(x) <= 1.5]) + s,
    "inv_pos": lambda x, M, S, s: cp.inv_pos(x),
    "inv_prod": lambda x, M, S, s: cp.inv_prod(x),
    "kl_div": lambda x, M, S, s: cp.kl_div(x, M[0]),
    "lambda_max": lambda x, M, S, s: cp.lambda_max(S),
    "lambda_max of any": lambda x, M, S, s: cp.lambda_max(M),
    "lambda_min": lambda x, M, S, s: cp.lambda_min(S),
    "lambda_sum_largest": lambda x, M, S, s: cp.lambda_sum_largest(S, 2),
    "log": lambda x, M, S, s: cp.log(x),
    "log1p": lambda x, M, S, s: cp.log1p(x),
    "log_det": lambda x, M, S, s: cp.log_det(S),
    "log_det of any": lambda x, M, S, s: cp.log_det(M + np.eye(3)),
    "log_normcdf": lambda x, M, S, s: cp.log_normcdf(x),
    "log_sum_exp": lambda x, M, S, s: cp.log_sum_exp(M, axis=0),
    "loggamma": lambda x, M, S, s: cp.loggamma(s),
    "logistic": lambda x, M, S, s: cp.logistic(x),
    "matrix_frac": lambda x, M, S, s: cp.matrix_frac(x, S),
    "max": lambda x, M, S, s: cp.max(M, axis=1, keepdims=True),
    "maximum": lambda x, M, S, s: cp.maximum(M, x, s, 1, ROW),
    "min": lambda x, M, S, s: cp.min(M),
    "minimum": lambda x, M, S, s: cp.minimum(x, 1, s),
    "mixed_norm": lambda x, M, S, s: cp.mixed_norm(M, 2, 1),
    "neg squared": lambda x, M, S, s: cp.square(cp.neg(x - 1)),
    "norm1": lambda x, M, S, s: cp.norm1(M - 1, axis=0),
    "norm_inf": lambda x, M, S, s: cp.norm_inf(M, axis=1),
    "norm of pos": lambda x, M, S, s: cp.norm(cp.pos(x - 1)),
    "norm squared": lambda x, M, S, s: cp.norm(M, axis=0) ** 2,
    "normNuc": lambda x, M, S, s: cp.normNuc(M),
    "partial_optimize": lambda x, M, S, s: _partial(x),
    "perspective": lambda x, M, S, s: _perspective(x, s),
    "pnorm": lambda x, M, S, s: cp.pnorm(M, 3),
    "pnorm exact": lambda x, M, S, s: cp.pnorm(x, 1.7, approx=False),
    "pnorm concave": lambda x, M, S, s: cp.pnorm(x, 0.5),
    "power": lambda x, M, S, s: cp.power(x, 3),
    "power exact": lambda x, M, S, s: cp.power(x, 1.3, approx=False),
    "power of 1": lambda x, M, S, s: cp.power(x, 1),
    "ptp": lambda x, M, S, s: cp.ptp(x),
    "quad_form": lambda x, M, S, s: cp.quad_form(x, DEFINITE),
    "quad_form singular": lambda x, M, S, s: cp.quad_form(x - 1, SINGULAR, assume_PSD=True),
    "quad_form concave": lambda x, M, S, s: cp.quad_form(M[:, :1], -SINGULAR),
    "quad_over_lin": lambda x, M, S, s: cp.quad_over_lin(x, s),
    "quad_over_lin constant": lambda x, M, S, s: cp.quad_over_lin(M, 3.1, axis=1),
    "quantum_rel_entr": lambda x, M, S, s: cp.quantum_rel_entr(
        cp.symmetric_wrap(S[:2, :2]), np.eye(2), quad_approx=(1, 1)
    ),
    "rel_entr": lambda x, M, S, s: cp.rel_entr(x, s),
    "rel_entr constant": lambda x, M, S, s: cp.rel_entr(x, ROW),
    "sigma_max": lambda x, M, S, s: cp.sigma_max(M),
    "sqrt": lambda x, M, S, s: cp.sqrt(x),
    "square": lambda x, M, S, s: cp.square(M),
    "square of a tube": lambda x, M, S, s: cp.square(cp.pos(cp.abs(x - 1) - 0.1)),
    "std": lambda x, M, S, s: cp.std(x),
    "sum_largest": lambda x, M, S, s: cp.sum_largest(M, 1.5, axis=0),
    "sum_largest of all": lambda x, M, S, s: cp.sum_largest(x, 3),
    "sum_smallest": lambda x, M, S, s: cp.sum_smallest(M, 4),
    "sum_squares": lambda x, M, S, s: cp.sum_squares(cp.hstack([x, s])),
    "suppfunc": lambda x, M, S, s: _support(x, lambda z: [cp.norm(z) <= 1, cp.exp(z) <= 1.5]),
    "suppfunc of a matrix cone": lambda x, M, S, s: _support(
        x, lambda z: [cp.diag(z) << DEFINITE, z >= -1]
    ),
    "tr_inv": lambda x, M, S, s: cp.tr_inv(S),
    "tube": lambda x, M, S, s: cp.pos(cp.abs(x - 1) - 0.1 * ROW),
    "tv": lambda x, M, S, s: cp.tv(M),
    "von_neumann_entr": lambda x, M, S, s: cp.von_neumann_entr(S),
    "xexp": lambda x, M, S, s: cp.xexp(cp.pos(x)),
}

AFFINE = {
    "bmat": lambda x, M, S, s: cp.bmat([[M, S], [S, np.eye(3)]]),
    "broadcast": lambda x, M, S, s: M + x + M[:, :1] + s,
    "concatenate": lambda x, M, S, s: cp.concatenate([M, A, S], axis=0),
    "concatenate flat": lambda x, M, S, s: cp.concatenate([M, ROW], axis=None),
    "conj": lambda x, M, S, s: cp.conj(x),
    "conv": lambda x, M, S, s: _quietly(cp.conv, ROW, x),
    "convolve": lambda x, M, S, s: cp.convolve(ROW, x),
    "cumsum": lambda x, M, S, s: cp.cumsum(M, axis=1) + cp.cumsum(x),
    "diag": lambda x, M, S, s: cp.diag(cp.diag(M, 1), -1) + cp.diag(x + cp.diag(S)),
    "diff": lambda x, M, S, s: cp.diff(M, axis=1) + cp.diff(x),
    "divide": lambda x, M, S, s: M / ROW + x / 0.3 - s / 4,
    "einsum": lambda x, M, S, s: cp.einsum("ij,kj->ki", A, M),
    "hstack": lambda x, M, S, s: cp.hstack([cp.hstack([s, x, 1]), cp.hstack([M, S])[0]]),
    "index": lambda x, M, S, s: M[::-1, 1] + x[[0, 0, 2]] + S[ROW > 0, 0] + x[1],
    "kron": lambda x, M, S, s: cp.kron(A, M) + cp.kron(S, A),
    "matmul": lambda x, M, S, s: A @ M @ ROW + x @ A.T + ROW @ M @ A.T + ROW @ x,
    "matmul in batches": lambda x, M, S, s: np.stack([A, A**2]) @ M,
    "multiply": lambda x, M, S, s: cp.multiply(SQUARE, x) + cp.multiply(sparse.eye_array(3), M),
    "outer": lambda x, M, S, s: cp.outer(ROW, x),
    "partial_trace": lambda x, M, S, s: cp.partial_trace(cp.kron(DEFINITE, M), (3, 3), 0),
    "reshape": lambda x, M, S, s: cp.vec(M, order="F") + cp.reshape(S, 9, order="C"),
    "sparse": lambda x, M, S, s: sparse.csr_array(A) @ x,
    "stack": lambda x, M, S, s: cp.sum(cp.transpose(cp.stack([M, S]), (1, 2, 0)), axis=(0, 2)),
    "sum": lambda x, M, S, s: cp.sum(M, axis=-1) + cp.sum(S, axis=0, keepdims=True) + cp.mean(x),
    "trace": lambda x, M, S, s: cp.trace(M) + cp.trace(SQUARE @ S),
    "transpose": lambda x, M, S, s: M.T,
    "upper_tri": lambda x, M, S, s: cp.vec(cp.upper_tri(M), order="F"),
    "vstack": lambda x, M, S, s: cp.vstack([x, M, ROW]),
    "wraps": lambda x, M, S, s: cp.psd_wrap(S) + cp.symmetric_wrap(S) + cp.hermitian_wrap(S),
    "other wraps": lambda x, M, S, s: (
        wraps.nsd_wrap(-S) + wraps.skew_symmetric_wrap(M - M.T) + wraps.nonpos_wrap(-x)
    ),
}

CONES = {
    "Zero": lambda x, M, S, s: cp.Zero(x - s),
    "NonNeg": lambda x, M, S, s: cp.NonNeg(cp.sqrt(x) - 1.2),
    "NonPos": lambda x, M, S, s: _quietly(cp.NonPos, x - 0.7),
    "SOC": lambda x, M, S, s: cp.SOC(x, M, axis=1),
    "RSOC": lambda x, M, S, s: RSOC(s, x[0], M[0]),
    "PSD": lambda x, M, S, s: M >> DEFINITE / 4,
    "ExpCone": lambda x, M, S, s: cp.ExpCone(M, M.T, S + 1),
    "PowCone3D": lambda x, M, S, s: cp.PowCone3D(x[0], x[1], 2 * s, 0.3),
    "PowCone3DApprox": lambda x, M, S, s: cp.PowCone3DApprox(x[0], x[1], 2 * s, 0.25),
    "PowConeND": lambda x, M, S, s: cp.PowConeND(x, 2 * s, ROW / ROW.sum()),
    "RelEntrConeQuad": lambda x, M, S, s: cp.RelEntrConeQuad(x, M[0], -M[1] / 9, 2, 2),
    "infinite bound": lambda x, M, S, s: x <= np.array([0.5, np.inf, 0.2]),
}

ATTRIBUTES = [
    *(
        {name: True}
        for name in ("nonneg", "nonpos", "pos", "neg", "symmetric", "diag", "PSD", "NSD")
    ),
    {"sparsity": ([0, 1, 2], [1, 1, 0])},
    {"bounds": [-0.2, np.where(SQUARE > 0, np.inf, 0.1)]},
]


def _quietly(function, *args):
    with warnings.catch_warnings():  # CVXPY means to drop it
        warnings.simplefilter("ignore")
        return function(*args)


def _variables_and_distance():
    """Variables, and a term that pulls them to a point inside every atom's domain."""
    x, M = cp.Variable(3, name="x"), cp.Variable((3, 3), name="M")
    S, s = cp.Variable((3, 3), name="S", symmetric=True), cp.Variable(name="s")
    targets = ROW, np.abs(SQUARE) + np.eye(3), DEFINITE, 1.3
    pairs = zip((x, M, S, s), targets, strict=True)
    return (x, M, S, s), sum(cp.sum_squares(2 * each - 2 * target) for each, target in pairs)


def with_atom(function, place):
    """The atom in the objective, or in a constraint that binds, where its weight is a variable."""
    variables, distance = _variables_and_distance()
    atom = function(*variables)
    weights = np.arange(1.0, atom.size + 1).reshape(atom.shape) / atom.size
    if atom.size > 2 and not atom.is_affine():
        weights.flat[1] = 0
    convex = cp.multiply(weights, atom if atom.is_convex() else -atom)
    if place == "objective":
        return cp.Problem(cp.Minimize(distance + cp.sum(convex)))
    bound = cp.Variable(atom.shape, name="t")
    return cp.Problem(cp.Maximize(-distance - cp.sum_squares(bound + 3) / 9), [convex <= bound])


def with_cone(function):
    variables, distance = _variables_and_distance()
    return cp.Problem(cp.Minimize(distance), [function(*variables)])


def with_attribute(attribute):
    M = cp.Variable((3, 3), name="M", **attribute)
    return cp.Problem(cp.Minimize(cp.sum_squares(M - SQUARE) + cp.norm1(A @ M @ ROW - 1)))


def of_the_literature():
    """Every case with the linear kernel, and with an RBF kernel where that has a meaning."""
    for function, (kind, takes_a_kernel) in formulations.CASES.items():
        for gamma in (None, 0.3) if takes_a_kernel else (None,):
            data = formulations.sample(kind, 24)
            name = f"{function.__name__} {'RBF' if gamma else 'linear'}"
            yield name, lambda a=(function, kind, *data, gamma): formulations.plain(*a)[0]


def of_cvxpy():
    """The continuous problems with which CVXPY tests its solvers."""
    choices = {"axis": (0, 1), "objective_sense": ("min", "max")}
    for name, make in vars(solver_test_helpers).items():
        if inspect.isfunction(make) and make.__module__ == solver_test_helpers.__name__:
            needed = [each for each in inspect.signature(make).parameters if each in choices]
            for args in [(each,) for each in choices[needed[0]]] if needed else [()]:
                if not name.startswith(("mi_", "_")):
                    yield f"{name}{args}", lambda make=make, args=args: make(*args).prob


def random_program(seed):
    """A DCP program of nested atoms. It is strictly feasible at a known point, and bounded."""
    return _RandomProgram(np.random.default_rng(seed)).problem()


class _RandomProgram:
    def __init__(self, random):
        self.random, self.n = random, int(random.integers(2, 5))
        self.variables = [
            cp.Variable(self.n, name="x"),
            cp.Variable(self.n, name="z", nonneg=self.chance(0.5)),
            cp.Variable((self.n, 2), name="W"),
            cp.Variable(name="b"),
        ]
        for each in self.variables:
            each.value = random.uniform(0.2, 1, each.shape)
        self.made = []

    def chance(self, share):
        return bool(self.random.random() < share)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def numbers(self, *shape):
        return self.random.normal(size=shape).round(self.pick(0, 1, 8))

    def affine(self):
        """A vector of n entries. Some are used twice, as decision values are."""
        x, z, W, b = self.variables
        n, v = self.n, self.pick(x, z)
        new = self.pick(
            lambda: v,
            lambda: v - self.numbers(n),
            lambda: W[:, 0],
            lambda: self.numbers(n, n) @ v + b,
            lambda: 1 - cp.multiply(self.numbers(n), W @ self.numbers(2) + b),
            lambda: v[self.random.integers(n, size=n)] / 3 - x,
            lambda: cp.hstack([cp.diff(v), b]),
            lambda: cp.sum(W, axis=1) - v[::-1],
            lambda: self.pick(*self.made, x),
        )()
        self.made.append(new)
        return new

    def positive(self):
        vector = self.affine()
        return vector + np.abs(vector.value).round(1) + 0.5

    def convex(self, depth):
        """A convex vector of n entries."""
        if not depth:
            return self.affine()
        inner, affine = (lambda: self.convex(depth - 1)), self.affine
        return self.pick(
            lambda: cp.pos(inner()),
            lambda: cp.abs(affine()),
            lambda: cp.maximum(inner(), affine(), self.pick(0, 0.3)),
            lambda: cp.square(self.pick(affine, lambda: cp.pos(inner()))() / 2),
            lambda: cp.huber(self.pick(affine, lambda: cp.pos(inner()))(), 0.5),
            lambda: cp.pos(cp.abs(affine()) - 0.2),
            lambda: cp.logistic(inner()),
            lambda: cp.exp(inner() / 4),
            lambda: -self.pick(cp.log, cp.sqrt, cp.entr)(self.positive()),
            lambda: cp.inv_pos(self.positive()),
            lambda: -cp.minimum(affine(), -inner()),
            lambda: np.abs(self.numbers(self.n, self.n)) @ inner(),
            lambda: affine() + self.scalar(depth - 1) / 2,
            lambda: cp.norm(cp.vstack([affine(), affine()]), self.pick(1, 2, "inf"), axis=0),
        )()

    def scalar(self, depth):
        inner, affine = (lambda: self.convex(depth)), self.affine
        return self.pick(
            lambda: cp.sum(inner()),
            lambda: np.abs(self.numbers(self.n)) @ inner(),
            lambda: cp.max(inner()),
            lambda: cp.sum_largest(inner(), 2),
            lambda: cp.log_sum_exp(inner()),
            lambda: cp.norm(
                self.pick(affine, lambda: cp.pos(inner()))(), self.pick(1, 2, 3, "inf")
            ),
            lambda: cp.sum_squares(affine()),
            lambda: cp.norm(affine()) ** 2,
            lambda: cp.quad_form(self.variables[0] - 1, np.eye(self.n) + 0.5),
            lambda: -cp.geo_mean(self.positive()),
        )()

    def constraint(self):
        if self.chance(0.25):
            row = self.numbers(self.n) @ self.affine()
            return row == row.value
        if self.chance(0.15):
            return self.pick(*self.variables) >= 0
        if self.chance(0.15):
            vector, b = self.affine(), self.variables[3]
            return cp.SOC(b + np.linalg.norm(vector.value), vector)
        side = self.pick(self.convex, self.scalar)(self.pick(0, 1, 2))
        return side <= side.value + 0.1

    def problem(self):
        terms = [self.pick(1, 2, 0.3) * self.scalar(self.pick(0, 1, 2)) for _ in range(2)]
        constraints = [self.constraint() for _ in range(self.random.integers(4))]
        for each in self.variables:
            if self.chance(0.6):
                terms.append(cp.sum_squares(each) / 2)
            else:
                constraints += self.pick([each <= 2, each >= -2], [cp.abs(each) <= 2])
        for each in self.variables:
            each.value = None
        objective = cp.Minimize(sum(terms)) if self.chance(0.7) else cp.Maximize(-sum(terms))
        return cp.Problem(objective, constraints)

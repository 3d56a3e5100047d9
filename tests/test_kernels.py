import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

import convexsvm as cs
from tests.support import blobs

X, Y = blobs(12, 3)
Z = blobs(5, 3, seed=1)[0]

FINITE = [
    cs.Linear(),
    cs.Polynomial(1),
    cs.Polynomial(4, 0.3, 2),
    cs.Polynomial(3, 0.7, 0),
    cs.RBF(0.3).taylor(5),
    cs.BasisKernel(cs.FourierBasis(2)),
    cs.Linear() + cs.Polynomial(2),
    cs.Polynomial(2) * cs.Linear() * 0.5 + 3,
]
ALL = [*FINITE, cs.RBF(0.4), cs.Laplacian(0.4), cs.RBF(1) * cs.Linear() + cs.Laplacian(2)]


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (cs.Linear(), X @ Z.T),
        (cs.Polynomial(3, 0.2, -1), pairwise.polynomial_kernel(X, Z, 3, 0.2, -1)),
        (cs.RBF(0.4), pairwise.rbf_kernel(X, Z, 0.4)),
        (cs.Laplacian(0.4), pairwise.laplacian_kernel(X, Z, 0.4)),
        (cs.Sigmoid(0.4, 2), pairwise.sigmoid_kernel(X, Z, 0.4, 2)),
        (np.float64(2) * cs.RBF(1) + cs.Linear(), 2 * pairwise.rbf_kernel(X, Z, 1) + X @ Z.T),
        (1 + cs.RBF(1) * cs.Linear(), 1 + pairwise.rbf_kernel(X, Z, 1) * (X @ Z.T)),
        (cs.FunctionKernel(pairwise.cosine_similarity), pairwise.cosine_similarity(X, Z)),
        (sum([cs.Linear() ** 2, cs.Linear() / 4]), (X @ Z.T) ** 2 + X @ Z.T / 4),
        (cs.FunctionKernel(np.dot, pairwise=True), X @ Z.T),
    ],
)
def test_values(kernel, expected):
    assert kernel(X, Z) == pytest.approx(expected)
    assert kernel(sparse.coo_matrix(X), sparse.csc_array(Z)) == pytest.approx(expected)


@pytest.mark.parametrize("kernel", FINITE, ids=repr)
def test_features_give_the_kernel_and_have_names(kernel):
    assert kernel.features(X) @ kernel.features(Z).T == pytest.approx(kernel(X, Z))
    assert len(kernel.feature_names(3)) == kernel.features(X).shape[1]


def test_feature_names_match_their_columns():
    names = cs.Polynomial(2).feature_names(["a", "b"])
    assert names == ["√2·a", "√2·b", "a²", "√2·a·b", "b²", "1"]
    root = 2**0.5
    assert cs.Polynomial(2).features([[3, 5]])[0] == pytest.approx(
        [root * 3, root * 5, 9, root * 15, 25, 1]
    )
    assert cs.RBF(0.5).feature_names(order=2) == [
        "exp(−0.5 x²)",
        "x·exp(−0.5 x²)",
        "√0.5·x²·exp(−0.5 x²)",
    ]


@pytest.mark.parametrize("kernel", ALL, ids=repr)
def test_distance_in_feature_space(kernel):
    squared = np.diag(kernel(X))[:, None] + np.diag(kernel(Z)) - 2 * kernel(X, Z)
    assert kernel.distance(X, Z) == pytest.approx(np.sqrt(squared))
    assert cs.Precomputed().distance(kernel(X)) == pytest.approx(kernel.distance(X), abs=1e-6)


def test_small_differences_survive():
    assert cs.RBF(1)(1.7e9, 1.7e9 + 1) == pytest.approx(np.exp(-1), rel=1e-15)
    assert cs.RBF(1).distance(0, 1e-10) == pytest.approx(2**0.5 * 1e-10, rel=1e-15, abs=0)
    assert cs.Linear().distance(1e9, 1e9 + 1) == 1


@pytest.mark.parametrize("order", [0, 1, 4, 9])
def test_the_taylor_error_bound_holds_and_is_attained(order):
    kernel = cs.RBF(0.3)
    error = np.abs(kernel(X, Z) - kernel.taylor(order)(X, Z))
    bound = kernel.taylor(order).error_bound(X, Z)
    assert (error <= bound + 1e-15).all()
    assert error[X @ Z.T > 0] == pytest.approx(bound[X @ Z.T > 0], abs=1e-14)


def test_gamma_scale():
    holes = np.where(X > 0, X, 0)
    problem = cs.SoftMargin(sparse.csr_array(holes), Y, kernel=cs.RBF("scale") + cs.Linear())
    assert problem.kernel.left.gamma == pytest.approx(1 / (3 * holes.var()))
    assert problem.replace(X=2 * holes).kernel.left.gamma == pytest.approx(1 / (12 * holes.var()))
    assert cs.SoftMargin(np.ones(12), Y, kernel=cs.RBF()).kernel.gamma == 1
    with pytest.raises(cs.InputError, match="depends on the training data"):
        cs.RBF()(X, Z)


def test_precomputed_predicts_from_kernel_rows():
    kernel = cs.RBF(0.4)
    expected = cs.SoftMargin(X, Y, 9, kernel=kernel).solve().decision_function(Z)
    solution = cs.SoftMargin(kernel(X), Y, 9, kernel=cs.Precomputed()).primal().solve()
    assert solution.decision_function(kernel(Z, X)) == pytest.approx(expected)


def test_a_basis_as_a_kernel_is_the_linear_kernel_on_its_features():
    basis = cs.PolynomialBasis(2)
    solution = cs.SoftMargin(X, Y, kernel=basis).solve()
    assert solution.w == pytest.approx(cs.SoftMargin(basis(X), Y).solve().w)
    assert solution.feature_names[:5] == ["x1", "x2", "x3", "x1²", "x1·x2"]


@pytest.mark.parametrize("basis", [cs.PolynomialBasis(0), cs.SplineBasis([0, 3], degree=0)])
def test_a_basis_with_no_function_leaves_the_intercept(basis):
    x, t, y = [0, 1, 2], [1, 2, 6], [1, 1, -1]
    for problem, constant in (
        (cs.Lasso(x, t, basis=basis), 3),  # the mean
        (cs.KernelRidge(x, t, kernel=basis), 3),
        (cs.LeastSquares(x, t, basis=basis), 3),
        (cs.EpsilonSVR(x, t, epsilon=0, kernel=basis), 2),  # the median
        (cs.L1SVM(x, y, kernel=basis), 1),  # the larger class
        (cs.SoftMargin(x, y, kernel=basis), 1),
    ):
        solution = problem.solve()
        assert solution.certificate.optimal
        assert solution.predict([-5, 9]) == pytest.approx([constant, constant])
        assert len(solution.feature_names) == len(solution.w)


def test_a_basis_with_no_function_separates_nothing():
    with pytest.raises(cs.NotSeparableError):
        cs.HardMargin([0, 1], [-1, 1], kernel=cs.PolynomialBasis(0)).solve()


def test_bases():
    assert cs.PolynomialBasis(4)(X) == pytest.approx(PolynomialFeatures(4).fit_transform(X)[:, 1:])
    assert cs.GaussianBasis([0, 3], 2)([1])[0] == pytest.approx(np.exp([-1 / 8, -4 / 8]))
    assert cs.GaussianBasis([[0, 0]], [1, 2])([[1, 4]])[0] == pytest.approx(np.exp(-2.5))
    assert cs.SigmoidBasis([1], 2)([[1, 3]])[0] == pytest.approx([0.5, 1 / (1 + np.exp(-1))])
    assert cs.FourierBasis(2, period=4)([4e9 + 1]).tolist() == [[0, 1, -1, 0]]
    knots, x = np.array([-3.0, -1, 0.5, 3]), np.linspace(-4, 4, 30)[:, None]
    ours = np.column_stack([cs.SplineBasis(knots)(x), np.ones(30)])
    peer = SplineTransformer(knots=knots[:, None], extrapolation="continue").fit_transform(x)
    assert ours.shape == peer.shape
    assert ours @ np.linalg.lstsq(ours, peer)[0] == pytest.approx(peer, abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.RBF(0), "gamma"),
        (lambda: cs.RBF("wide"), "'scale' or 'auto'"),
        (lambda: cs.Polynomial(2.5), "degree must be a whole number"),
        (lambda: -1 * cs.Linear(), "greater than 0"),
        (lambda: cs.Linear() + cs.Precomputed(), "does not combine"),
        (lambda: cs.Linear() + cs.PolynomialBasis(2), "BasisKernel"),
        (lambda: cs.RBF(1).features(X), "order="),
        (lambda: cs.Polynomial(100).features(np.ones((2, 50))), "the limit is"),
        (lambda: cs.Polynomial(100)([1, 1e9]), "overflows"),
        (lambda: cs.Linear()(X, Z[:, :2]), "2 column"),
        (lambda: cs.Sigmoid(1).distance([1, 9]), "not an inner product"),
        (lambda: cs.FunctionKernel(lambda x, z: np.sum(x * z))(X), "pairwise=True"),
        (lambda: cs.FunctionKernel(np.dot)(X), "pairwise=True"),
        (lambda: cs.GaussianBasis([0, 1], 1)(X), "one coordinate for each column"),
        (lambda: cs.GaussianBasis([0, 1], 0), "width"),
        (lambda: cs.GaussianBasis.evenly_spaced(3, 1, 4), "low must be below high"),
        (lambda: cs.SplineBasis([0, 2, 1]), "increasing"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


def test_a_width_sigma_is_told_its_gamma():
    with pytest.raises(cs.InputError, match=r"γ = 1/\(2σ²\)"):
        cs.RBF(sigma=1)
    with pytest.raises(TypeError, match="γ = 1/σ"):
        cs.Laplacian(sigma=1)

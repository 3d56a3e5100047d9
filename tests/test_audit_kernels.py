"""`audit` on each of the kernels that scikit-learn names."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import chi2_kernel

import convexsvm as cs

X = np.random.default_rng(0).random((20, 3))
T = np.sin(5 * X[:, 0])


@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": name} for name in ("cosine", "laplacian", "linear", "poly", "rbf")),
        *({"kernel": name, "gamma": 0.4} for name in ("chi2", "laplacian", "polynomial", "rbf")),
        {"kernel": "rbf", "gamma": 0},
        {"kernel": "poly", "degree": 0},
        {"kernel": lambda x, z: chi2_kernel(x[None], z[None]).item()},
    ],
)
def test_kernel_ridge(options):
    model = KernelRidge(alpha=0.3, **options).fit(X, T)
    result = cs.audit(model, X, T)
    assert result.optimal
    assert result.decision_values == pytest.approx(model.predict(X))
    assert not cs.audit(model.set_params(alpha=0.6), X, T).optimal


def test_where_chi2_has_no_certificate():
    with pytest.raises(cs.NotConvexError):
        cs.audit(KernelRidge(100, kernel="additive_chi2").fit(X, T), X, T)
    with pytest.raises(cs.InputError, match="negative"):
        cs.audit(KernelRidge(kernel="chi2", gamma=1).fit(X, T), -X, T)

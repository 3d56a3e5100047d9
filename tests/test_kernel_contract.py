"""Every exported kernel keeps the promises that it makes. A new one needs no line here."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import sparse

import convexsvm as cs
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.number_systems import Balls, Exactness
from convexsvm.numerics.rationals import floats
from tests.support import blobs

X, Y = blobs(30, 3)
Z = blobs(5, 3, seed=1)[0]


def has_defaults(kind):
    return all(
        each.default is not each.empty for each in inspect.signature(kind).parameters.values()
    )


EXPORTED = [each for each in (getattr(cs, name) for name in cs.__all__) if inspect.isclass(each)]
KINDS = [kind for kind in EXPORTED if issubclass(kind, cs.Kernel) and not inspect.isabstract(kind)]
# A precomputed kernel is no function of points.
KERNELS = [kind().fitted(X) for kind in KINDS if has_defaults(kind) and kind is not cs.Precomputed]
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)


@each_kernel
def test_it_is_symmetric_and_takes_sparse_points(kernel):
    values = kernel(X, Z)
    assert values.shape == (30, 5)
    assert kernel(Z, X) == pytest.approx(values.T)
    for left, right in [(sparse.csr_array(X), Z), (X, sparse.csr_array(Z))]:
        assert kernel(left, right) == pytest.approx(values)
    assert isinstance(kernel.formula, str)


@each_kernel
def test_it_keeps_its_promises(kernel):
    gram = kernel(X)
    least = np.linalg.eigvalsh(gram)[0] / np.abs(gram).max()
    assert least > -1e-12 or not kernel.is_psd
    assert least > 1e-12 or not kernel.separates_distinct_points
    if (dimension := kernel.dimension(3)) is not None:
        features = kernel.features(X)
        assert features.shape == (30, dimension) == (30, len(kernel.feature_names(3)))
        assert features @ features.T == pytest.approx(gram)
    if kernel.exactness > Exactness.FLOATS and not kernel.keeps_inputs:  # whose K is never formed
        numbers = Balls(200)
        with numbers.active():
            truth = floats(numbers.nearest(kernel.matrix(numbers.array(X), numbers.array(X))))
        allowed = (kernel.gram_rounding(X) + 1) * ROUNDOFF * np.abs(truth).max()
        assert np.abs(gram - truth).max() <= allowed


@pytest.mark.parametrize("kernel", [each for each in KERNELS if each.is_psd], ids=repr)
def test_each_route_certifies_the_optimum_of_plain_cvxpy(kernel):
    problem = cs.SoftMargin(X, Y, kernel=kernel)
    expected = problem.dual().cvxpy.solve("CLARABEL")
    for solver in ("auto", "SMO"):
        assert problem.solve(solver).objective == pytest.approx(expected, 1e-6)


@each_kernel
def test_it_is_stored_under_a_name_that_lasts(kernel):
    data = pickle.dumps(kernel)
    assert b"convexsvm.features" not in data, "Give it a row in convexsvm/stored.py."
    assert np.array_equal(pickle.loads(data)(X, Z), kernel(X, Z))

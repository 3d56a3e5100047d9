"""Whether standardising the features could help a solve that has failed."""

from scipy import sparse

from convexsvm.advice import Message, Phrase
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.numerics.arrays import Matrix, column_maxima, dense, on_columns, used_columns

# Standardised columns, and those scaled to [0, 1] or [−1, 1], are well within these.
_LARGEST_MEAN, _LEAST_RANGE = 5.0, 1e-2


def scaling_advice(X: Matrix, kernel: object = None) -> str:
    """A sentence to end a message with, or "" if the columns of X have a moderate size already."""
    if isinstance(kernel, Precomputed) or not X.shape[0]:
        return ""
    if sparse.issparse(X):
        X = on_columns(X, used_columns(X))
    means = dense(abs(X).mean(axis=0))
    ranges = column_maxima(X) + column_maxima(-X)
    if (means > _LARGEST_MEAN).any() or ((ranges > 0) & (ranges < _LEAST_RANGE)).any():
        return Message(
            " ",
            Phrase("Standardise the features first", "Give --standardize"),
            ": they are not on a common, moderate scale.",
        )
    return ""

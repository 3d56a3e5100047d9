"""Coordinates for a kernel that has no explicit features: Φ with ΦΦᵀ = K.

Any rotation of Φ serves as well, so only the products Φw and the length ‖w‖ have a meaning. To tell
when a program uses more than those, Φ has one column more than its rank, and is turned so that one
direction, which lies along no axis, is orthogonal to all its rows. An array is then a combination
of the rows of Φ exactly if it is orthogonal to that direction too.
"""

import zlib
from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq

from convexsvm.features.kernels.gram import gram_factor
from convexsvm.numerics.arrays import Floats, squared_row_norms

# Between the weakest direction that a factor keeps, 2e-8 of the strongest, and mere rounding.
_RANK_CUTOFF = 1e-11


class GramFactor(NamedTuple):
    """`matrix` is Φ, and `normal` a unit vector with Φ·normal = 0."""

    matrix: Floats
    normal: Floats

    @classmethod
    def of(cls, gram: Floats) -> "GramFactor":
        # With rows of one length, each keeps its own digits beside a far larger one.
        lengths = _lengths(np.diag(gram))
        cosines = gram / lengths / lengths[:, None]
        factor = np.pad(lengths[:, None] * gram_factor(cosines), ((0, 0), (0, 1)))

        # Each matrix has a normal of its own, so that another problem's features do not pass.
        seed = zlib.crc32(np.round(cosines[:8], 3).tobytes())
        normal = np.random.default_rng(seed).uniform(1, 2, factor.shape[1])
        normal /= np.linalg.norm(normal)
        mirror = normal.copy()  # Householder's, which takes the last axis to −normal
        mirror[-1] += 1
        return cls(reflected(factor, mirror / np.linalg.norm(mirror)), normal)


def reflected(vectors: Floats, normal: Floats) -> Floats:
    """v − 2(v·n)n, for a vector or for each row, where n is the unit `normal`."""
    return np.asarray(vectors - 2 * np.multiply.outer(vectors @ normal, normal))


def expansion(features: Floats, w: Floats) -> Floats:
    """The c with the least terms cᵢφᵢ for which Σ cᵢφᵢ is w, or its part in their span."""
    lengths = _lengths(squared_row_norms(features))
    scaled = lstsq(features.T / lengths, w, _RANK_CUTOFF, lapack_driver="gelsy")[0]
    return np.asarray(scaled / lengths)


def _lengths(squares: Floats) -> Floats:
    return np.sqrt(np.where(squares > 0, squares, 1))

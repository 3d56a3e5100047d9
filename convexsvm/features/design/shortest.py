"""Of all w with the same fit, the shortest: the one in the span of the design's rows.

Rounding gives every column a tiny share in every dependence. Where the columns' units differ by
a factor r, that moves w by r² roundoffs. So each group of columns that depend on each other is
treated on its own, and the other columns are left alone.
"""

import numpy as np
from scipy.linalg import svd

from convexsvm.numerics.arrays import Floats, Indices, graded_qr


def shortest_map(
    triangle: Floats, right: Floats, singular: Floats, scales: Floats, noise: float
) -> Floats:
    """The map from coordinates in the range to the shortest w, of shape (p, rank).

    `triangle` is the R of the design with its columns divided by `scales`. `singular` has its
    singular values above the `noise`, and the columns of `right` are their right vectors.
    """
    right = np.where(triangle.any(axis=0, keepdims=True).T, right, 0.0)
    to_w = right / singular / scales[:, None]
    groups = _groups(triangle, right, singular, noise) or [(np.arange(len(right)), right)]
    for columns, span in groups:
        rows = graded_qr(span * scales[columns, None])[0]
        to_w[columns] = rows @ (rows.T @ to_w[columns])
    return np.asarray(to_w)


def _groups(
    triangle: Floats, right: Floats, singular: Floats, noise: float
) -> list[tuple[Indices, Floats]] | None:
    """Each group's columns, and a basis for the span of its rows. None if they are not clear."""
    from scipy.sparse.csgraph import connected_components  # which few fits need

    columns, rank = right.shape
    if not rank or len(triangle) < columns:  # in a wide design all columns depend on each other
        return None
    # The projector on the null space has a block for each group, whose trace is the lost rank.
    projector = np.eye(columns) - right @ right.T
    count, labels = connected_components(np.abs(projector) > noise / singular[-1], directed=False)
    losses = np.rint(np.bincount(labels, np.diag(projector))).astype(int)
    if count == 1 or losses.sum() != columns - rank:
        return None
    groups = []
    for label in np.flatnonzero(losses):
        members = np.flatnonzero(labels == label)
        _, values, vectors = svd(triangle[:, members], full_matrices=False)
        own_rank = len(members) - losses[label]
        if values[own_rank] > noise:
            return None
        groups.append((members, vectors[:own_rank].T))
    return groups

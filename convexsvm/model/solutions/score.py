"""How well predictions match the truth: the accuracy, or R²."""

import numpy as np
from numpy.typing import ArrayLike

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Targets
from convexsvm.numerics.labels import read_labels
from convexsvm.numerics.validation import as_vector

_SHOWN_CLASSES = 10


def accuracy(predicted: Targets, y: ArrayLike, classes: Targets, weights: Floats) -> float:
    """The weighted share of the labels y that were predicted.

    A label outside the `classes` is a miss. But where one of those is absent too, the labels are
    most likely in another code, such as 0 and 1 for −1 and 1.
    """
    labels = read_labels(y, len(predicted)).astype(object)
    matches = np.array([labels == classes[k : k + 1].astype(object) for k in range(len(classes))])
    is_known = matches.any(axis=0)
    if not (is_known.all() or matches.any(axis=1).all()):
        row = int(np.argmin(is_known))
        shown = ", ".join(map(repr, classes[:_SHOWN_CLASSES].tolist()))
        raise InputError(
            f"y has the label {labels[row]!r} at row {row}, but this solution predicts {shown}"
            f"{', ...' if len(classes) > _SHOWN_CLASSES else ''}. Give y in the same labels."
        )
    return float(np.average(labels == predicted.astype(object), weights=weights))


def r_squared(predicted: Floats, y: ArrayLike, weights: Floats) -> float:
    """1 − Σ sᵢ(yᵢ − fᵢ)² / Σ sᵢ(yᵢ − ȳ)², from scikit-learn."""
    from sklearn.metrics import r2_score  # slow to import

    targets = as_vector(y, "y", len(predicted))
    if len(targets) < 2:
        raise InputError("R² needs at least two points, since it compares f with their mean.")
    return float(r2_score(targets, predicted, sample_weight=weights))

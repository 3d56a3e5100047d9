"""A fitted scikit-learn classifier of this library, which may consist of several SVMs."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from convexsvm.display import RowLabels
from convexsvm.errors import InputError
from convexsvm.features.kernels.base import input_names
from convexsvm.numerics.arrays import Floats, Indices, MatrixLike
from convexsvm.plots.decisions import name_classes, on_the_plane
from convexsvm.plots.labels import row_texts
from convexsvm.plots.marks import (
    dot_size,
    mark_misclassified,
    mark_several_classes,
    ring,
    sample_of_rows,
)
from convexsvm.plots.picture import Picture, padded_range
from convexsvm.plots.regions import shade_intervals, shade_regions
from convexsvm.plots.view import SolutionView

_RESOLUTION = 400  # finer than for a smooth f, since votes jump from one grid point to the next


@runtime_checkable
class Classifier(Protocol):
    """What a picture reads of an estimator. To import its class would load scikit-learn."""

    def predict(self, X: MatrixLike) -> NDArray[Any]: ...

    def solved_parts(self) -> list[tuple[Any, Indices, Indices]]: ...


def feature_names(model: Any) -> list[str]:
    return input_names(tuple(getattr(model, "feature_names_in_", ())) or model.n_features_in_)


def several_svms(model: Any, ax: Axes | None, legend: bool, labels: RowLabels) -> Axes:
    """Draw the regions in which the SVMs together predict each class."""
    parts = [(SolutionView(each), rows, own) for each, rows, own in model.solved_parts()]
    if parts[0][0].points is None:
        raise InputError(
            "The regions of several SVMs can be drawn for one or two features, and not for a "
            "precomputed kernel. Draw one of the SVMs with model.solutions_[0].plot()."
        )
    count, width = 1 + max(rows[-1] for _, rows, _ in parts), model.n_features_in_
    points, own, alpha = np.zeros((count, width)), np.full(count, -1), np.zeros(count)
    is_support = np.zeros(count, bool)
    for view, rows, row_classes in parts:
        points[rows], own[rows] = view.points, row_classes
        is_support[rows] |= view.is_support
        if view.alpha is not None:  # a row has an α in each of its SVMs, and shows the greatest
            alpha[rows] = np.maximum(alpha[rows], np.where(view.has_alpha, view.alpha, 0))
    picture = Picture(ax, legend, row_texts(labels, count, alpha))
    drawn, title = sample_of_rows(count, f"{model!r}: {len(parts)} SVMs")
    drawn, classes, names = drawn[own[drawn] >= 0], model.classes_.tolist(), feature_names(model)

    def predicted(places: Floats) -> Floats:
        """A column for each class, which is 1 where that class is predicted."""
        given: Any = places
        if hasattr(model, "feature_names_in_"):
            import pandas as pd  # which the fit has loaded already

            given = pd.DataFrame(places, columns=names)
        return np.asarray(model.predict(given)[:, None] == model.classes_, float)

    if width == 1:
        places = np.column_stack([points, own])
        grid = np.linspace(*picture.limits("x", padded_range(points[drawn])), 2_000)
        shade_intervals(picture, grid, predicted(grid[:, None]))
        name_classes(picture, classes)
    else:
        places = points
        surface = on_the_plane(predicted, picture.plane(points[drawn]), _RESOLUTION)
        smooth = gaussian_filter(surface.f, (1, 1, 0))  # which takes the steps off the boundaries
        shade_regions(picture, surface._replace(f=smooth), classes)
    picture.place_rows(places, drawn)
    mark_several_classes(picture, places[drawn], own[drawn], classes)
    size, is_wrong = dot_size(len(drawn)), predicted(points[drawn]).argmax(axis=1) != own[drawn]
    ring(picture, "support vector", places[drawn[is_support[drawn]]], size)
    mark_misclassified(picture, places[drawn[is_wrong]], size)
    return picture.finish(title, names[0], names[1] if width > 1 else "")

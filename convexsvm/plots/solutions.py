"""`solution.plot()`: the picture that suits a problem and its number of features."""

from matplotlib.axes import Axes

from convexsvm.display import RowLabels
from convexsvm.model.solutions.kernel import HullsSolution
from convexsvm.plots import classifiers, decisions, regions, regressions
from convexsvm.plots.geometry import draw_hulls
from convexsvm.plots.picture import Picture
from convexsvm.plots.view import Plottable, SolutionView


def solution(
    subject: Plottable | classifiers.Classifier,
    *,
    ax: Axes | None = None,
    legend: bool = True,
    labels: RowLabels = None,
) -> Axes:
    """Draw the picture that suits a solution. It is what `solution.plot()` calls.

    A classifier shows its thresholds and margins on one feature; its boundary, margins, support
    vectors and slacks on two; and its decision values by class on more. With an output for each
    class, it shows the region of each. A regression shows its curve on one feature, with its tube
    or its weighted basis functions, and otherwise its targets against its predictions.

    Parameters
    ----------
    subject : Solution, ExactSolution, Problem, Program or fitted classifier
        A problem or a program is solved first. A classifier of `cs.estimators`, or of a
        formulation's `estimator()`, shows the regions in which it predicts each class.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    legend : bool, default=True
        Whether to draw a legend.
    labels : {"row", "alpha"}, sequence or dict, optional
        What to write beside the points: each row's number, each α that is not 0, or your own
        texts. Give one text for each row, or a dict from a row's number to its text.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cs.plots.solution(cs.HardMargin([1, 2, 4, 5], ["a", "a", "b", "b"]))
    >>> ax.get_ylabel()
    'f(x)'
    """
    if isinstance(subject, classifiers.Classifier):
        if len(parts := subject.solved_parts()) > 1:
            return classifiers.several_svms(subject, ax, legend, labels)
        view = SolutionView(parts[0][0])
        view.axis_names = classifiers.feature_names(subject)
    else:
        view = SolutionView(subject)
    picture = Picture(ax, legend, view.texts(labels))
    n_features = None if view.points is None else view.points.shape[1]  # None is more than two
    if view.targets is not None and not view.is_classifier:
        if n_features == 1:
            return regressions.curve(picture, view)
        return regressions.targets(picture, view)
    if n_features is None:
        return decisions.by_class(picture, view)
    if view.has_several_outputs:
        return (regions.on_a_line if n_features == 1 else regions.in_a_plane)(picture, view)
    if n_features == 1:
        return decisions.thresholds(picture, view)
    if isinstance(view.solution, HullsSolution) and view.solution.kernel.keeps_inputs:
        return draw_hulls(picture, view, view.solution.caps)
    return decisions.boundary(picture, view)

"""`solution.plot()`: the picture that suits a problem and its number of features."""

from typing import Any

from convexsvm.kernel_solutions import HullsSolution
from convexsvm.plots import decisions, regressions
from convexsvm.plots.fitted import Fitted
from convexsvm.plots.geometry import draw_hulls
from convexsvm.plots.style import Picture


def solution(subject: Any, *, ax: Any = None) -> Any:
    """A solution, or that of a problem. It is what `solution.plot()` calls.

    A classifier shows its thresholds and margins on one feature; its boundary, margins, support
    vectors and slacks on two; and its decision values by class on more. A regression shows its
    curve on one feature, with its tube or its weighted basis functions, and otherwise its targets
    against its predictions.
    """
    fit, picture = Fitted(subject), Picture(ax)
    width = 0 if fit.points is None else fit.points.shape[1]
    if fit.targets is not None and not fit.is_classifier:
        return (regressions.curve if width == 1 else regressions.targets)(picture, fit)
    if width == 2 and isinstance(fit.solution, HullsSolution) and fit.solution.kernel.keeps_inputs:
        return draw_hulls(picture, fit, fit.solution.caps)
    return (decisions.by_class, decisions.thresholds, decisions.boundary)[width](picture, fit)

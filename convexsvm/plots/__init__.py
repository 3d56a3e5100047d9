"""Pictures. Each takes `ax=` and `legend=` and returns the axes, and none calls `show`.

They follow Matplotlib's active style, and keep any limits that were set on the axes.
Marker shapes and line styles carry every distinction, so that colour is never needed.
"""

from convexsvm.plots.answers import verification
from convexsvm.plots.features import basis, lift, taylor_error
from convexsvm.plots.geometry import hulls
from convexsvm.plots.optimality import slackness
from convexsvm.plots.paths import path
from convexsvm.plots.scores import cross_validation
from convexsvm.plots.solutions import solution

__all__ = [
    "basis",
    "cross_validation",
    "hulls",
    "lift",
    "path",
    "slackness",
    "solution",
    "taylor_error",
    "verification",
]

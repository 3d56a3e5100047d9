"""Pictures. Each takes `ax=` and returns the axes, and none calls `show`.

Marker shapes and line styles carry every distinction, so that colour is never needed.
"""

from convexsvm.plots.features import basis, lift, taylor_error
from convexsvm.plots.geometry import hulls
from convexsvm.plots.optimality import slackness
from convexsvm.plots.solutions import solution
from convexsvm.plots.studies import cross_validation, path

__all__ = [
    "basis",
    "cross_validation",
    "hulls",
    "lift",
    "path",
    "slackness",
    "solution",
    "taylor_error",
]

"""What the public interface shows of an object, as plain data that JSON can hold."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy import sparse

import convexsvm as cs

PREDICTIONS = ("predict", "decision_function")


def read(value, names):
    """`names(kind, value)` gives the attributes to read of an object of the library."""
    if isinstance(value, np.generic):
        return read(value.item(), names)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Fraction | Decimal):
        return str(value)
    if sparse.issparse(value):
        return {"sparse": value.toarray().tolist()}
    if isinstance(value, np.ndarray):
        return read(value.tolist(), names)
    if isinstance(value, Mapping):
        return {str(key): read(each, names) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [read(each, names) for each in value]
    if kind := public_class(value):
        found = {name: read(getattr(value, name, "absent"), names) for name in names(kind, value)}
        return {"class": kind, **found}
    return getattr(value, "__name__", None) or str(value)


def public_class(value):
    """The name of the nearest class of the value that the library exports, or None."""
    for kind in type(value).__mro__:
        if any(getattr(module, kind.__name__, None) is kind for module in (cs, cs.estimators)):
            return kind.__name__
    return None


def printed(value):
    """An estimator prints as scikit-learn sees fit, and an error as its message."""
    if isinstance(value, Exception):
        return [str(value)]
    if hasattr(value, "get_params"):
        return [str(solution) for solution in value.solutions_]
    return [str(value), repr(value)]


def predictions(value, points):
    """`points` has the rows, and says how to hand them over."""
    Z = np.array(points["rows"])
    if points["columns"]:
        Z = pd.DataFrame(Z, columns=points["columns"])
    elif points["sparse"]:
        Z = sparse.csr_array(Z)
    model = getattr(value, "solution", value)
    return {
        name: read(getattr(model, name)(Z), None) for name in PREDICTIONS if hasattr(model, name)
    }

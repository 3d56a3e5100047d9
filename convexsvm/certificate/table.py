"""The KKT table: a row for each training point, with its f, its α and any condition it fails."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convexsvm.certificate.report import RESIDUAL_TO_GAP, Certificate
from convexsvm.certificate.roles import (
    BOUNDARY_ROLES,
    FIT_ROLES,
    ROLES,
    TUBE_ROLES,
    roles_by_side,
)
from convexsvm.duality.form import typical_target
from convexsvm.numerics.arithmetic import ROUNDOFF
from convexsvm.numerics.arrays import Floats, Numbers, Targets, largest
from convexsvm.numerics.rationals import decimal, decimals, floats
from convexsvm.stored import stored

if TYPE_CHECKING:
    import pandas as pd

NOT_CHECKED = "not checked row by row"
_LAST_DIGITS = 1e-11
_WIDEST = 1e-2  # of a unit of f: no tolerance puts a point that is further off on an edge


@stored
class Sample(NamedTuple):
    """The training rows, as far as a picture or a table needs them.

    Only `points` of one or two features are kept. `targets` is y = ±1 or t, and `values` is f.
    `edge` is half the width of the margin or the tube, in f, if there is one. `row_names` is the
    index of the user's data frame. `given_targets` is t, if it had more digits than floats have.
    """

    points: Floats | None
    targets: Floats | None
    values: Floats
    edge: float | None
    row_names: Any = None
    given_targets: Numbers | None = None


class _Geometry(NamedTuple):
    """How far each row is `beyond` an edge, on the side that has a loss, and what that is called.

    `unit` is what f is measured by. `is_wrong` marks the rows that are given another class.
    """

    beyond: Numbers
    names: tuple[str, ...]
    unit: float
    is_wrong: NDArray[np.bool_] | None = None


def kkt_table(
    answer: Any, certificate: Certificate, values: Numbers, edge: float | Fraction | None
) -> "pd.DataFrame":
    """The table of a solution or a verification, whose f on the rows is `values`.

    The `answer` has a `sample` and a `b`. It may have `alpha`, `slack` and `classes`.
    """
    import pandas as pd  # which only this needs, and which is slow to load

    sample, classes = answer.sample, getattr(answer, "classes", None)
    alpha, slack = getattr(answer, "alpha", None), getattr(answer, "slack", None)
    if alpha is None:
        alpha = np.full(values.shape, np.nan)
    y, f, own_alpha = _y(sample, classes, values), values, alpha
    by_class: dict[str, Numbers] = {}
    if values.ndim > 1:
        own = np.arange(len(values)), sample.targets.argmax(axis=1)
        f, own_alpha = values[own], alpha[own]
        for name, table in (("f", values), ("alpha", alpha)):
            pairs = zip(np.asarray(classes).tolist(), table.T, strict=True)
            by_class |= {f"{name}_{label}": column for label, column in pairs}

    size = max(largest(floats(values)), largest(np.asarray(answer.b, float)))
    with np.errstate(invalid="ignore"):
        geometry = _geometry(sample, y, values, edge, size, has_classes=classes is not None)
        if slack is None:
            slack = _slack(geometry, size)
        roles = certificate.roles
        if roles is None:
            roles = _roles(geometry, certificate.tol, size)
        if certificate.optimal and slack.dtype != object:  # which leaves only rounding there
            slack = np.where(np.abs(slack) <= _LAST_DIGITS * geometry.unit, 0.0, slack)
    columns = {"y": y, "f": f, "alpha": own_alpha, "slack": slack, "role": roles}
    columns["fails"] = _fails(certificate, len(values))
    return pd.DataFrame(columns | by_class, index=sample.row_names)


def _y(sample: Sample, classes: Targets | None, values: Numbers) -> Targets:
    """±1 for two classes, 1 for one, the label for more, and in a regression the target."""
    if sample.targets is None:
        return np.ones(len(values), int)
    if classes is not None:
        targets = sample.targets
        return classes[targets.argmax(axis=1)] if values.ndim > 1 else targets.astype(int)
    if values.dtype != object:
        return sample.targets
    return decimals(sample.targets if sample.given_targets is None else sample.given_targets)


def _geometry(
    sample: Sample,
    y: Targets,
    values: Numbers,
    edge: float | Fraction | None,
    size: float,
    *,
    has_classes: bool,
) -> _Geometry:
    if sample.targets is None:
        return _Geometry(-values, BOUNDARY_ROLES, size)
    if isinstance(edge, float) and values.dtype == object:
        edge = decimal(edge)
    if not has_classes:
        unit = typical_target(sample.targets, centred=True)
        if edge is None:
            return _Geometry(y - values, FIT_ROLES, unit)
        return _Geometry(np.abs(y - values) - edge, TUBE_ROLES, unit)
    level = 1 if edge is None else edge
    if values.ndim == 1:
        is_wrong = (values > 0) != (y > 0)
        return _Geometry(level - y * values, ROLES, abs(float(level)), is_wrong)
    own = sample.targets.argmax(axis=1)
    is_own = own[:, None] == np.arange(values.shape[1])
    leads = values[is_own] - np.where(is_own, -np.inf, values).max(axis=1)
    return _Geometry(level - leads, ROLES, 1.0, values.argmax(axis=1) != own)


def _slack(geometry: _Geometry, size: float) -> Numbers:
    """Without a margin, a tube or a boundary, it is the residual t − f with its sign."""
    beyond = geometry.beyond
    if geometry.names == FIT_ROLES:
        return beyond
    if beyond.dtype == object:
        return np.asarray(np.maximum(beyond, 0 * beyond))
    return np.where(beyond <= _rounding(size), 0.0, beyond)


def _roles(geometry: _Geometry, tol: float, size: float) -> NDArray[np.str_]:
    beyond = floats(geometry.beyond)
    width = min(RESIDUAL_TO_GAP * tol, _WIDEST) * geometry.unit + _rounding(size)
    roles = roles_by_side(geometry.names, beyond, width, geometry.is_wrong)
    return np.where(np.isnan(beyond), "", roles)


def _rounding(size: float) -> float:
    """That of a decision value, if it and b are of this size."""
    return 16 * ROUNDOFF * size


def _fails(certificate: Certificate, n: int) -> NDArray[np.object_]:
    if not certificate.is_checked_by_row:
        return np.full(n, NOT_CHECKED, object)
    texts = np.full(n, "", object)
    for failure in certificate.failures:
        earlier = texts[failure.rows]
        texts[failure.rows] = np.where(earlier == "", "", earlier + "; ") + failure.condition
    if certificate.failures and not texts.any():  # or the table would look like an optimum's
        texts[:] = f"all rows together: {certificate.failures[0].finding}"
    return texts

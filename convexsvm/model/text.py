"""How a problem describes itself: on one line, and as a table for a notebook."""

from typing import Any

from convexsvm.display import Table
from convexsvm.phrases import counted

_NAMES_SHOWN = 10


def as_line(problem: Any) -> str:
    sizes = [counted(problem.n_samples, "point"), counted(problem.n_features, "feature")]
    return f"{type(problem).__name__}: {', '.join(sizes + _settings(problem))}"


def as_table(problem: Any) -> Table:
    features = f"{problem.n_features:,}"
    if names := problem.columns.names:
        features += ": " + ", ".join(names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            features += ", ..."
    rows = [("points", f"{problem.n_samples:,}"), ("features", features)]
    if (classes := vars(problem).get("classes")) is not None:
        for label, sign in zip(classes.tolist(), (-1, 1), strict=True):
            rows.append((f"y = {sign:+}", f"{label!r}, on {(problem.y == sign).sum():,} rows"))
    if settings := ", ".join(_settings(problem)):
        rows.append(("settings", settings))
    return Table(type(problem).__name__, rows)


def _settings(problem: Any) -> list[str]:
    settings: list[str] = problem._settings()
    return settings if problem.intercept else [*settings, "no intercept"]

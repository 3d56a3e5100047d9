"""A comparison as one HTML page that needs no other file, and has no script."""

import base64
import io
from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from convexsvm.comparison.charts import Charts
from convexsvm.comparison.summary import by_solver
from convexsvm.comparison.tables import as_html, by_problem, html_text
from convexsvm.numerics.machine.silence import silenced

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 1100px; margin: 2em auto; padding: 0 1em; }
div { overflow-x: auto; }
img { width: 100%; }
h2 { margin-top: 1.8em; }
h3, p { overflow-wrap: anywhere; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 9px; white-space: nowrap; border-bottom: 1px solid #e5e5e5; }
small { color: #555; }
"""


def page(
    frame: pd.DataFrame, curves: pd.DataFrame, findings: list[str], environment: list[str]
) -> str:
    """The findings and the table by solver, the pictures, every run, and where it ran."""
    charts = Charts(frame, curves)
    pictures: list[tuple[str, str, Callable[[], Figure]]] = [
        (
            "Accuracy against time",
            "Each point is one answer, as the solver gave it: lower and further left is better. "
            "The time is that of compiling and solving. The first 36 problems are shown.",
            charts.accuracy_against_time,
        ),
        (
            "Time against size",
            "A solver's quickest run that reached the gap, as a median over problems of one size. "
            "There is no point where it failed on half of them.",
            charts.time_against_size,
        ),
        (
            "Performance profiles",
            "Higher is better. A solver that did not run on a problem has not solved it.",
            charts.performance_profiles,
        ),
    ]
    if len(curves):
        pictures[:0] = [
            (
                "Convergence against time",
                "The true gap of each solver's iterates. The time to judge them is left out.",
                partial(charts.curves, "seconds"),
            ),
            (
                "Convergence against iterations",
                "The same points. Each solver counts iterations in its own way, and one iteration "
                "may cost far more than another.",
                partial(charts.curves, "iteration"),
            ),
        ]
    parts = ["<h1>Comparison of solvers</h1>", *map(html_text, findings), as_html(by_solver(frame))]
    for title, caption, draw in pictures:
        parts += [f"<h2>{title}</h2>", html_text(caption), _image(draw, title)]
    parts += ["<h2>Every run</h2>", *map(as_html, by_problem(frame)), "<h2>Where it ran</h2>"]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Comparison of solvers</title><style>{_STYLE}</style>"
    )
    body = "\n".join([*parts, *map(html_text, environment)])
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _image(draw: Callable[[], Figure], title: str) -> str:
    buffer = io.BytesIO()
    # As text, a name in any script is drawn by the browser's own fonts.
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), silenced(UserWarning):
        draw().savefig(buffer, format="svg", metadata={"Date": None})
    source = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{source}">'

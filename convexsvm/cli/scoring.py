"""What a solution predicts for the rows of a file, and how well."""

import csv
import dataclasses
import io
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import norm

from convexsvm.features.kernels.radial import Laplacian
from convexsvm.interop.reading.dataset import Dataset, Target
from convexsvm.model.solutions.base import Solution
from convexsvm.numerics.arrays import Matrix
from convexsvm.numerics.columns import Columns
from convexsvm.numerics.rationals import floats


def score(solution: Solution, test: Dataset, target: Target) -> tuple[str, dict[str, object]]:
    """The accuracy, the outliers or the RMSE: as a line to print, and as fields for JSON."""
    fitted, points = _for_rows_of(solution, test)
    predicted, total = fitted.predict(points), len(test.y)
    if target == "none":
        outliers = test.lines[predicted < 0].tolist()
        line = f"Test outliers: {len(outliers)}/{total}"
        return line, {"n_outliers": len(outliers), "outlier_lines": outliers, "total": total}
    if target == "numbers":
        rmse = float(np.hypot.reduce(floats(predicted) - test.y, initial=0) / np.sqrt(total))
        return f"Test RMSE: {rmse:.6g}", {"rmse": rmse, "total": total}
    correct = int(np.sum(predicted == test.y))
    line = f"Test accuracy: {correct}/{total} ({100 * correct / total:.6g}%)"
    return line, {"accuracy": correct / total, "correct": correct, "total": total}


def predictions_file(solution: Solution, rows: Dataset) -> bytes:
    """A CSV file with each row's line, its prediction, and any probabilities of the classes."""
    fitted, points = _for_rows_of(solution, rows)
    columns = {"line": rows.lines, "prediction": fitted.predict(points)}
    if hasattr(fitted, "predict_proba"):
        names = (f"probability of {label}" for label in fitted.classes.tolist())
        columns |= zip(names, fitted.predict_proba(points).T, strict=True)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(each.tolist() for each in columns.values()), strict=True))
    return text.getvalue().encode()


def _for_rows_of(solution: Solution, test: Dataset) -> tuple[Any, Matrix]:
    """The solution and the points, with any features that the training file never mentions.

    Those add nothing to a dot product with a training row, but they do add to a distance. So one
    more column, with their length, stands for them all.
    """
    if test.beyond is None:
        return solution, test.X
    order = 1 if isinstance(solution.predictor.kernel, Laplacian) else 2
    lengths = norm(sparse.csr_array(test.beyond), order, axis=1)[:, None]
    if isinstance(test.X, np.ndarray):
        points: Matrix = np.hstack([test.X, lengths])
    else:
        points = sparse.hstack([test.X, sparse.csr_array(lengths)], format="csr")
    known = np.arange(test.X.shape[1])
    predictor = solution.predictor.widened(Columns(points.shape[1], None), known)
    return dataclasses.replace(solution, predictor=predictor), points

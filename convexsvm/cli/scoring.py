"""How a solution does on a test file."""

from typing import Any

import numpy as np

import convexsvm as cs
from convexsvm.interop.reading.dataset import Dataset
from convexsvm.kernel_solutions import ClassifierSolution, OneClassSolution


def score(solution: Any, test: Dataset) -> tuple[str, dict[str, Any]]:
    """A line to print, and the same for JSON."""
    total = len(test.y)
    fields: dict[str, Any]
    is_labelling = isinstance(solution, ClassifierSolution | OneClassSolution)
    values = solution.decision_function(test.X) if is_labelling else solution.predict(test.X)
    kernel = getattr(solution, "kernel", None)
    if test.beyond is not None and isinstance(kernel, cs.RBF | cs.Laplacian):
        # A feature that is 0 in every support vector adds the same to each distance, and
        # nothing to a dot product.
        factors = kernel.matrix(test.beyond, np.zeros((1, test.beyond.shape[1])))[:, 0]
        values = np.where(factors < 1, factors * (values - solution.b) + solution.b, values)

    if isinstance(solution, ClassifierSolution):
        correct = int(np.sum(solution.classes.take(values > 0) == test.y))
        fields = {"accuracy": correct / total, "correct": correct, "total": total}
        return f"Test accuracy: {correct}/{total} ({100 * correct / total:.6g}%)", fields
    if isinstance(solution, OneClassSolution):
        lines = test.lines[solution._is_outside(values)].tolist()
        fields = {"n_outliers": len(lines), "outlier_lines": lines, "total": total}
        return f"Test outliers: {len(lines)}/{total}", fields
    rmse = float(np.hypot.reduce(values - test.y, initial=0) / np.sqrt(total))
    return f"Test RMSE: {rmse:.6g}", {"rmse": rmse, "total": total}

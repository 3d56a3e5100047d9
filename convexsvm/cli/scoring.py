"""How a solution does on a test file."""

import numpy as np

from convexsvm.features.kernels.radial import RBF, Laplacian
from convexsvm.interop.reading.dataset import Dataset
from convexsvm.model.solutions.base import Solution
from convexsvm.model.solutions.kernel import ClassifierSolution, KernelSolution, OneClassSolution
from convexsvm.numerics.arrays import Floats


def score(solution: Solution, test: Dataset) -> tuple[str, dict[str, object]]:
    """The accuracy, the outliers or the RMSE: as a line to print, and as fields for JSON."""
    values, total = _decision_values(solution, test), len(test.y)
    if isinstance(solution, ClassifierSolution):
        correct = int(np.sum(solution.classes.take(values > 0) == test.y))
        line = f"Test accuracy: {correct}/{total} ({100 * correct / total:.6g}%)"
        return line, {"accuracy": correct / total, "correct": correct, "total": total}
    if isinstance(solution, OneClassSolution):
        outliers = test.lines[solution.is_outside(values)].tolist()
        line = f"Test outliers: {len(outliers)}/{total}"
        return line, {"n_outliers": len(outliers), "outlier_lines": outliers, "total": total}
    rmse = float(np.hypot.reduce(values - test.y, initial=0) / np.sqrt(total))
    return f"Test RMSE: {rmse:.6g}", {"rmse": rmse, "total": total}


def _decision_values(solution: Solution, test: Dataset) -> Floats:
    """f at the test rows, which may have features that the training file never mentions."""
    if not isinstance(solution, KernelSolution):
        return solution.predict(test.X)
    values, kernel = solution.decision_function(test.X), solution.kernel
    if test.beyond is None or not isinstance(kernel, RBF | Laplacian):
        return values
    # A feature that is 0 in every support vector adds nothing to a dot product. It adds the same
    # to each distance, and so multiplies each of these kernels' values by the same factor.
    factors = kernel.matrix(test.beyond, np.zeros((1, test.beyond.shape[1])))[:, 0]
    return np.where(factors < 1, factors * (values - solution.b) + solution.b, values)

"""Putting features on one scale, as scikit-learn's StandardScaler or LIBSVM's svm-scale does."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from convexsvm.errors import InputError
from convexsvm.interop.reading.dataset import Dataset
from convexsvm.numerics.arrays import Floats, Indices, dense
from convexsvm.numerics.limits import DENSE_ENTRIES, require_moderate

STANDARDIZE, SCALE = "standardize", "scale"
_MEANING = {STANDARDIZE: "mean 0 and variance 1", SCALE: "from −1 to 1"}
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps `centre` ± `radius` to ±1. An infinite radius sends a feature to 0."""

    kind: str
    centre: Floats
    radius: Floats

    @classmethod
    def fit(cls, kind: str, data: Dataset) -> "Scaling":
        X = _dense_features(kind, data)
        if kind == STANDARDIZE:
            from sklearn.preprocessing import StandardScaler  # slow to import

            require_moderate(X, "features")
            scaler = StandardScaler().fit(X)
            return cls(kind, scaler.mean_, scaler.scale_)
        # Halves, since the range itself may overflow. MinMaxScaler sends a constant to −1, not 0.
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        is_constant = high - low <= _ROUNDING * np.abs(high)
        return cls(kind, low + high, np.where(is_constant, np.inf, high - low))

    def apply(self, data: Dataset) -> Dataset:
        text = f"each feature {_MEANING[self.kind]} on the training rows"
        data.account.say("scaled", text, scaling=self.kind)
        with np.errstate(over="ignore"):
            X = (_dense_features(self.kind, data) - self.centre) / self.radius + 0.0  # no −0
        # A feature that training never saw is constant there, and svm-scale leaves those out.
        return dataclasses.replace(data, X=X, beyond=None if self.kind == SCALE else data.beyond)

    def range_file(self, indices: Indices) -> bytes:
        """What `svm-scale -s` writes and `svm-scale -r` reads, for features with these indices."""
        ends = np.column_stack([self.centre - self.radius, self.centre + self.radius]).tolist()
        ranges = zip(indices.tolist(), ends, strict=True)
        rows = [f"{index} {low!r} {high!r}\n" for index, (low, high) in ranges if high < np.inf]
        return "".join(["x\n-1 1\n", *rows]).encode("ascii")


def _dense_features(kind: str, data: Dataset) -> Floats:
    rows, columns = data.X.shape
    if rows * columns > DENSE_ENTRIES:
        raise InputError(
            f"--{kind} shifts the zeros too, so these {rows:,} x {columns:,} numbers would all be "
            f"stored, and the limit is {DENSE_ENTRIES:,}. Leave it out, or keep the zeros by "
            "scaling the file first with svm-scale -l 0."
        )
    return dense(data.X)

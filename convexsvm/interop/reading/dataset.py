"""How to read a data file, and what it held."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from convexsvm.arrays import Floats, Indices, Matrix

Target = Literal["two classes", "classes", "numbers", "none"]


@dataclass(frozen=True)
class ReadOptions:
    """The command's flags of the same names, and what the problem needs for a `target`."""

    target: Target = "two classes"
    label: str | None = None
    encoding: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: Sequence[range] = ()
    drop: Sequence[str] = ()
    encode: Sequence[str] = ()
    drop_missing: bool = False
    classes: Sequence[str] = ()
    scaling: str | None = None


@dataclass(eq=False)
class Account:
    """All that was found and done in reading a file: `rows` to print, and `fields` for JSON."""

    form: str
    rows: list[tuple[str, str]] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)

    def say(self, topic: str, text: str, **fields: Any) -> None:
        self.rows.append((topic, text))
        self.fields |= fields


@dataclass(frozen=True, eq=False)
class Dataset:
    """`lines` holds each row's line in the file, and `names` the features' headings.

    `beyond` holds those features of a LIBSVM test file that the training file never mentions.
    """

    X: Matrix
    y: NDArray[Any]
    lines: Indices
    account: Account
    names: list[str] | None = None
    beyond: Matrix | None = None

    @property
    def points(self) -> Any:
        """X as a problem takes it: with headings, as a data frame."""
        if self.names is None:
            return self.X
        import pandas as pd  # slow to import

        return pd.DataFrame(self.X, columns=self.names, copy=False)


def whole_if_possible(labels: Floats) -> NDArray[Any]:
    """So that the classes read −1 and 1, as in the file, and not −1.0 and 1.0."""
    whole = (np.abs(labels) < 2**53).all() and (labels == np.round(labels)).all()
    return labels.astype(np.int64) if whole else labels

"""Holding new points to the columns of the training data."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Matrix, MatrixLike
from convexsvm.numerics.validation import as_matrix, column_names
from convexsvm.stored import stored


@stored
@dataclass(frozen=True)
class Columns:
    """The columns of the training data, which new points must have too.

    `headings` are those of a data frame, of whatever type.
    """

    width: int
    headings: tuple[Hashable, ...] | None = None

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The headings, if they are all text."""
        texts = tuple(each for each in self.headings or () if isinstance(each, str))
        return texts if len(texts) == self.width else None

    def read(self, value: MatrixLike, name: str = "Z", source: str = "X") -> Matrix:
        """Validate new points, which must have the columns of the `source`."""
        points = as_matrix(value, name, allow_empty=True)
        if points.shape[1] != self.width:
            mend = "Give the same columns in the same order."
            if points.shape == (self.width, 1):
                mend = "A 1-D input is read as one feature: write a single point as [[...]]."
            raise InputError(
                f"{name} has {points.shape[1]} column(s) but {source} had {self.width}. {mend}"
            )
        self.require_headings(value, name, source)
        return points

    def require_headings(
        self, value: object, name: str = "Z", source: str = "X", *, only_order: bool = False
    ) -> None:
        """Raise if a data frame of this width has other headings, or has them in another order."""
        ours, theirs = self.names or self.headings, column_names(value)
        if not ours or not theirs:
            return
        expected, found = _as_text(ours), _as_text(theirs)
        if expected == found:
            return
        shared = set(expected) & set(found)
        is_moved = any(a != b and b in shared for a, b in zip(expected, found, strict=True))
        # pandas numbers the columns of a frame that was given no headings.
        is_unheaded = _as_text(tuple(range(self.width))) in (expected, found)
        if is_moved or not (only_order or is_unheaded):
            raise InputError(
                f"{name} has the columns {list(theirs)} but {source} had {list(ours)}. Select "
                f"those, in that order, or give {name}.to_numpy() to match them by position."
            )


def _as_text(heading: Hashable) -> Sequence[object]:
    """A heading in a form for comparing, in which NaN equals itself and 2020 equals "2020"."""
    return tuple(map(_as_text, heading)) if isinstance(heading, tuple) else str(heading)

"""Reading the labels, of any type, and the weights of the classes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convexsvm.advice import Argument, Message, Rows
from convexsvm.errors import InputError
from convexsvm.numerics.arrays import Floats, Indices, Targets, frozen
from convexsvm.numerics.limits import require_dense_fits
from convexsvm.numerics.rationals import rounded
from convexsvm.numerics.validation import as_positive, require_one_per_row

ClassWeight = Mapping[Any, float] | str | None

_MANY_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Labels:
    """The sorted `classes`, and the `positions` of the rows' labels among them."""

    classes: Targets
    positions: Indices

    @classmethod
    def read(
        cls, value: ArrayLike | None, length: int | None = None, *, many: bool = False
    ) -> "Labels":
        """Validate the argument y, which must have this `length` if one is given.

        It must have two classes, or with `many` at least two.
        """
        cells = read_labels(value, length)
        try:
            classes = np.unique(cells)
        except (TypeError, ValueError):
            row = next((i for i, cell in enumerate(cells) if type(cell) is not type(cells[0])), 0)
            raise InputError(
                f"y has labels that cannot be sorted: {cells[0]!r} at row 0 and {cells[row]!r} at "
                f"row {row}. Use all numbers or all text."
            ) from None
        if len(classes) < 2 or (len(classes) > 2 and not many):
            _require_two(*(each.tolist() for each in np.unique(cells, return_index=True)))
        if len(classes) > max(_MANY_CLASSES, len(cells) / 2) and _are_fractional(classes):
            raise InputError(
                f"y has {len(classes):,} different numbers in {len(cells):,} rows, so they look "
                "like the targets of a regression and not like class labels. Use a regression, or "
                "round them to classes."
            )
        if len(classes) == 2:  # which is quicker than a search
            positions = (cells == classes[1:]).astype(np.intp)
        else:
            positions = np.searchsorted(classes, cells)
        if not _has_own_dtype(value):
            classes = _in_native_dtype(classes)
        return cls(frozen(classes), frozen(positions))

    @cached_property
    def signs(self) -> Floats:
        """For two classes, yᵢ = ±1, where the greater class is +1."""
        return frozen(2.0 * self.positions - 1)

    @cached_property
    def indicators(self) -> Floats:
        """The n × k array that has 1 in the column of each row's class, and else 0."""
        shape = len(self.positions), len(self.classes)
        require_dense_fits("The labels, with a column for each class,", *shape)
        indicators = np.zeros(shape)
        indicators[np.arange(len(indicators)), self.positions] = 1
        return frozen(indicators)

    @property
    def values(self) -> Targets:
        """The labels as they were given."""
        return self.classes.take(self.positions)

    def weights(self, class_weight: ClassWeight) -> list[float]:
        """The weights of the classes."""
        return class_weights(class_weight, self.classes.tolist(), self.positions)

    def require_weight_in_each_class(self, weights: Floats) -> None:
        totals = np.bincount(self.positions, weights)
        if not totals.all():
            label = self.classes.tolist()[np.argmin(totals)]
            raise InputError(
                f"sample_weight is 0 on every row of class {label!r}. "
                "Give some of them a positive weight."
            )


def read_labels(value: ArrayLike | None, length: int | None) -> Targets:
    """The argument y as a vector, with a label in every row."""
    cells = np.atleast_1d(np.array(value, dtype=None if _has_own_dtype(value) else object))
    require_one_per_row("y", cells.shape, len(cells) if length is None else length)
    cells = cells.ravel()
    missing = _missing(cells) | np.ravel(np.ma.getmask(value) if np.ma.isMA(value) else False)
    if missing.any():
        raise InputError(
            Message(
                Argument("y"),
                " has no usable label at ",
                Rows([np.argmax(missing)]),
                ": it is missing or infinite. Drop that row or label it.",
            )
        )
    return cells


def _are_fractional(classes: Targets) -> bool:
    return any(isinstance(each, float) and not each.is_integer() for each in classes.tolist())


def class_weights(
    class_weight: ClassWeight, classes: list[Hashable], positions: Indices
) -> list[float]:
    """A weight for each class, given each row's position among the `classes`.

    "balanced" is n / (number of classes · class size), as in scikit-learn.
    """
    if class_weight is None:
        return [1.0] * len(classes)
    if isinstance(class_weight, Mapping):
        if unknown := [label for label in class_weight if label not in classes]:
            raise InputError(
                Message(
                    Argument("class_weight"),
                    f" names {unknown[0]!r}, which is not in y. Use the keys {classes}.",
                )
            )
        return [
            as_positive(class_weight.get(c, 1), Message(Argument("class_weight"), f"[{c!r}]"))
            for c in classes
        ]
    if isinstance(class_weight, str) and class_weight == "balanced":
        sizes = np.bincount(positions).tolist()
        return [rounded(Fraction(len(positions), len(classes) * size)) for size in sizes]
    raise InputError(
        f"class_weight is {class_weight!r}. Give 'balanced' or a dict from label to weight."
    )


def _has_own_dtype(value: object) -> bool:
    """Whether it is an array. Anything else is read as objects, lest [1, "a"] become text."""
    return hasattr(value, "__array__")


def _in_native_dtype(classes: Targets) -> Targets:
    """The labels in NumPy's own type for them, unless that would change them, as it does enums."""
    if all(type(c) in (bool, int, float, str) or isinstance(c, np.generic) for c in classes):
        narrow = np.array(classes.tolist())
        if narrow.tolist() == classes.tolist():
            return narrow
    return classes


def _missing(cells: Targets) -> NDArray[np.bool_]:
    if cells.dtype.kind == "f":
        return np.asarray(~np.isfinite(cells))
    if cells.dtype.kind == "O":
        return np.array([_is_missing(cell) for cell in cells], dtype=bool)
    return np.asarray(cells != cells)


def _is_missing(cell: object) -> bool:
    try:
        return cell is None or bool(cell != cell) or cell in (np.inf, -np.inf)
    except (TypeError, ValueError):  # pandas' NA is neither equal nor unequal to itself
        return True


def _require_two(classes: list[Hashable], first_rows: list[int]) -> None:
    if not classes:
        raise InputError("y is empty. Give one label for each point.")
    if len(classes) == 1:
        raise InputError(
            Message(
                Argument("y"),
                f" has only one class, {classes[0]!r}. A classifier needs rows from two classes.",
            )
        )
    if len(classes) > 2:
        third_row, third = sorted(zip(first_rows, classes, strict=True))[2]
        shown = ", ".join(map(repr, classes[:5])) + (", ..." if len(classes) > 5 else "")
        raise InputError(
            Message(
                Argument("y"),
                f" has {len(classes)} classes ({shown}); the third to appear is {third!r} at ",
                Rows([third_row]),
                ". This formulation takes two. Keep the rows of two classes, set one class "
                "against the rest, or use a multiclass formulation.",
            )
        )

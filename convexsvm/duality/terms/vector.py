"""The argument of a penalty."""

from functools import cached_property
from typing import Self

import numpy as np

from convexsvm.features.base import Features
from convexsvm.numerics.arithmetic import Enclosure
from convexsvm.numerics.arrays import Numbers


class Vector:
    """A vector w of a feature `space`, which is known to within an error.

    `entries` are its coordinates or, without explicit features, the coefficients of its expansion.
    What takes a pass over the data is computed on first use, and then kept.
    """

    def __init__(self, space: Features, entries: Enclosure) -> None:
        self.space, self.entries = space, entries

    @classmethod
    def exactly(cls, space: Features, w: Numbers) -> Self:
        return cls(space, Enclosure(w, np.zeros_like(w)))

    @cached_property
    def values(self) -> Enclosure:
        """The products w·φⱼ."""
        return self.space.enclosed_values(self.entries)

    @cached_property
    def squared_norm(self) -> Enclosure:
        """‖w‖², as a single number and its error."""
        if self.space.is_explicit:  # which needs no pass over the data
            return Enclosure(*self.space.squared_length(self.entries))
        return Enclosure(*self.space.squared_norm(self.entries, self.values))

"""What the search for slips asks of a problem, be it the right one or a mistaken one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexsvm.numerics.arrays import Floats
from convexsvm.verification.report import Slip


class Answer(NamedTuple):
    """Any of α, w and b, in floats.

    A *lead* is an answer with α alone or w alone. The other parts follow from it.
    """

    alpha: Floats | None = None
    w: Floats | None = None
    b: Floats | None = None

    @property
    def lead(self) -> Floats:
        """α if there is one, and else w."""
        return np.asarray(self.w if self.alpha is None else self.alpha)

    def with_lead(self, numbers: Floats) -> "Answer":
        """These numbers alone, in the place of this answer's lead."""
        return Answer(w=numbers) if self.alpha is None else Answer(alpha=numbers)


class Worked(NamedTuple):
    """A lead with all that follows from it.

    The `values` are w·φ(xᵢ), about any origin. Each b from `least_b` to `greatest_b` is as good
    as can be for this w. Decision values are measured by the `unit`.
    """

    alpha: Floats | None
    w: Floats
    values: Floats
    least_b: Floats
    greatest_b: Floats
    unit: float

    def part_like(self, lead: Answer) -> Floats:
        """Its own α or w, whichever the lead is."""
        return np.asarray(self.w if lead.alpha is None else self.alpha)


class Mistake(NamedTuple):
    """The `slips` by which an answer would be `factor` times the optimum of the `exercise`.

    It `is_fitted` if a number in it was read off the answer, which makes a match more likely.
    """

    exercise: "Exercise"
    slips: tuple[Slip, ...] = ()
    factor: float = 1.0
    is_fitted: bool = False


class Exercise(ABC):
    """A problem that an answer can be held against.

    Attributes
    ----------
    signs : array
        The yᵢ in w = Σ αᵢyᵢφ(xᵢ), or ones.
    alpha_gives_w, alpha_is_nonnegative : bool
        Whether that sum is w, and whether the dual requires α ≥ 0.
    has_coordinates : bool
        Whether w is its coordinates. Otherwise it is an expansion, and only its values count.
    """

    signs: Floats = np.ones(1)
    alpha_gives_w = False
    alpha_is_nonnegative = False
    has_coordinates = True

    @property
    def has_labels(self) -> bool:
        return bool((self.signs < 0).any())

    @abstractmethod
    def worked(self, lead: Answer) -> Worked:
        """The lead as it is, with what follows from it."""

    @abstractmethod
    def optimum_near(self, lead: Answer | None, error: Floats | None = None) -> Worked | None:
        """An optimum, or None if none is soon found. Of several, one within `error` of the lead."""

    @abstractmethod
    def accepts(self, answer: Answer, tol: float) -> bool:
        """Whether the certificate passes this answer."""

    @abstractmethod
    def mistakes(self, lead: Answer, error: Floats, b: Floats | None) -> Iterator[Mistake]:
        """Those that may have led to this lead, the simplest first. It may be `error` off."""

    def may_be_near(self, lead: Answer, error: Floats) -> bool:
        """A quick test, which spares a long solve for an answer that is far from optimal."""
        return True

    def is_zero(self, lead: Answer) -> bool:
        """Whether it is 0, but for a solver's noise."""
        return not lead.lead.any()

    def stopping_error(self, alpha: Floats) -> float:
        """The least tolerance at which a solver may stop at this α."""
        return np.inf

    def average_b(self, alpha: Floats) -> float:
        """The mean of yᵢ − w·φ(xᵢ) over all the support vectors, if that has a meaning."""
        return np.nan

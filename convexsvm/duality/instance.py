"""A problem's data, from which its structured form can be built in any numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from convexsvm.arrays import Indices, Matrix, Numbers
from convexsvm.data import has_lost_digits
from convexsvm.duality.embedding import (
    Embedding,
    HeldEmbedding,
    StreamedEmbedding,
    embed,
    embed_large,
    has_explicit_features,
    is_small,
)
from convexsvm.duality.form import Form
from convexsvm.duality.precise_space import PreciseSpace, fits_precisely, precise_space
from convexsvm.duality.space import Space
from convexsvm.kernels.base import Kernel
from convexsvm.limits import GRAM_ROWS, require_moderate
from convexsvm.number_systems import Exactness, NumberSystem
from convexsvm.rationals import floats, fractions

_EmbeddingT = TypeVar("_EmbeddingT", bound=Embedding)


@dataclass(frozen=True, eq=False)
class Instance:
    """`given` is X with any digits that its floats have lost. A row has `copies` terms.

    `intercept` says that the origin is free to move. Problems on the same points and kernel may
    have their embeddings `shared`.
    """

    kernel: Kernel
    X: Matrix
    given: Matrix
    intercept: bool
    form: Callable[[Space], Form]
    copies: int = 1
    shared: dict[Any, Any] | None = None

    def embed(self) -> HeldEmbedding:
        return self._embedding(embed)

    def embed_large(self) -> Embedding:
        return self._embedding(embed_large)

    def embed_without_features(self) -> Embedding:
        """Unless they cost no more than the kernel's formula, or are shared with other solves."""
        if self.kernel.outruns_features and self.shared is None:
            return self._embedding(StreamedEmbedding)
        return self.embed_large()

    def embed_quickly(self) -> Embedding:
        return self.embed() if is_small(self.kernel, self.X) else self.embed_large()

    def _embedding(self, make: Callable[..., _EmbeddingT]) -> _EmbeddingT:
        key = make, self.X.shape  # the same points may come with and without their empty columns
        if self.shared is None or key not in self.shared:
            made = make(self.kernel, self.X, intercept=self.intercept, copies=self.copies)
            if self.shared is None:
                return made
            self.shared[key] = made.keep_values()
        return cast(_EmbeddingT, self.shared[key])

    @property
    def can_be_held(self) -> bool:
        """Whether `embed` is within the limits."""
        terms = self.copies * self.X.shape[0]
        return terms <= GRAM_ROWS or has_explicit_features(self.kernel, self.X)

    @property
    def has_more_digits(self) -> bool:
        """Whether the kernel can be evaluated beyond float64, at this size."""
        return self.kernel.exactness > Exactness.FLOATS and fits_precisely(self.kernel, self.X)

    @cached_property
    def floats_are_not_the_data(self) -> bool:
        """Whether a float64 certificate would be for other data, and a true one can be had."""
        return self.has_more_digits and has_lost_digits(self.given, self.X)

    def float_range_is_no_limit(self) -> bool:
        """Whether to go on without floats, given that the kernel's values have left their range."""
        require_moderate(self.X, "features")
        return self.has_more_digits

    def restricted(self, rows: Indices) -> "Instance":
        """The same problem with β fixed at 0 on all other rows, which are left out."""

        def form(space: Space) -> Form:
            return self.form(space).on_terms(rows)

        return Instance(self.kernel, self.X[rows], self.given[rows], self.intercept, form)

    def precise(
        self, numbers: NumberSystem, *, explicit: bool = False
    ) -> tuple[Form, PreciseSpace]:
        space = precise_space(
            self.kernel, self.given, numbers, explicit=explicit, copies=self.copies
        )
        return self.form(space), space


def carried_over(beta: Numbers, form: Form) -> Numbers:
    """Floats as fractions for a precise form. What was on a rounded bound is on the exact one."""
    result = fractions(beta)
    for bound in (form.lo, form.hi):
        result = np.where(np.isclose(floats(beta), floats(bound), 1e-15, 0), bound, result)
    return result

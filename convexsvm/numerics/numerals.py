"""Numbers as people write them: 0.5, 0,5, 1/2, and −0.5 with a real minus sign."""

import re
from fractions import Fraction

# Stricter than `float`, which also takes inf, nan and 1_0, and with either decimal mark.
_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+−]?\d+)?")
_FRACTION = re.compile(r"([-+]?\d{1,4000}) */ *(0*[1-9]\d{0,4000})")
# Word processors turn a minus into a dash.
_PLAIN_SIGNS = str.maketrans("−–⁄", "--/")


def is_number(text: str) -> bool:
    """Whether it is a decimal."""
    return _NUMBER.fullmatch(text) is not None


def number(text: str) -> float | Fraction:
    """A decimal or a fraction. Raises ValueError otherwise."""
    text = re.sub(r"^([-+]) +", r"\1", text.strip().translate(_PLAIN_SIGNS))
    if parts := _FRACTION.fullmatch(text):
        return Fraction(int(parts[1]), int(parts[2]))
    if not is_number(text):
        raise ValueError(text)
    return float(text.replace(",", "."))

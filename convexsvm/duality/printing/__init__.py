"""CVXPY's expression trees as mathematics, with sums and indices, in Unicode and in LaTeX.

A tree becomes a formula in two steps. `entries.py` and `constraints.py` translate it into the
terms of `terms.py`, which say what one entry of it is. `writing.py` then writes those terms out,
in both scripts at once. `Printer` runs the two, and keeps the symbols.
"""

from convexsvm.duality.printing.expanding import expanded
from convexsvm.duality.printing.formula import Formula, join, math, words
from convexsvm.duality.printing.layout import Block, Row, headed
from convexsvm.duality.printing.naming import with_names
from convexsvm.duality.printing.printer import Printer

__all__ = [
    "Block",
    "Formula",
    "Printer",
    "Row",
    "expanded",
    "headed",
    "join",
    "math",
    "with_names",
    "words",
]

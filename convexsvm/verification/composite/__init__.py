"""`verify` for a problem that is a `Composite`.

verdict.py      reads the answer, and writes the report
completion.py   fills in what the answer lacks, and assesses the whole
slips.py        the mistaken problems that may have been solved in its place
"""

from convexsvm.verification.composite.verdict import verify_composite

__all__ = ["verify_composite"]

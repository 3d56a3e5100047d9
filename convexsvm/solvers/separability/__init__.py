"""Proving that a problem has no optimum of use, because its classes overlap."""

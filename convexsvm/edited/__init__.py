"""Solving an edited program, which has no structured form."""

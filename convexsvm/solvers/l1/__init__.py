"""The solvers for the penalty λ‖w‖₁. They start from a w, and need explicit features."""

from convexsvm.solvers.l1.solver import ColumnActiveSet, ColumnSMO, Simplex

__all__ = ["ColumnActiveSet", "ColumnSMO", "Simplex"]

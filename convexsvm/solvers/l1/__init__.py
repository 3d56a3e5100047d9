"""The solvers for the penalty ‖w‖₁."""

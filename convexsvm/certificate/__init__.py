"""Bounds on the optimum and KKT residuals, recomputed from the data. No solver is trusted."""

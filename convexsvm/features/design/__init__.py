"""The design matrix of least squares: its orthonormal basis, its rank and its rounding."""

"""Sequential minimal optimisation (SMO), for kernels whose matrix is too large to factor."""

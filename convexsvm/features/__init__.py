"""The training points in feature space: kernels, bases, and Φ or K behind one interface."""

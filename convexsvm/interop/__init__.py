"""Data files, and the models of scikit-learn and LIBSVM."""

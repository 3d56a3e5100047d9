"""Data files, and the models of scikit-learn and LIBSVM.

`audit` turns a fitted model into the problems that it answers, each a `pairwise.Part`, by way of
`sklearn_parts` or `libsvm_parts`, and verifies them. `libsvm_model` reads a model file and
`libsvm_export` writes one. `peers` and `closed_forms` give `compare` other ways to solve a problem.
`reading` holds the command's data files, and `writing` is the one way to write a file.
"""

"""All the optimal answers of a problem, for judging one that was rounded.

polytope.py   a set of optima, and its point that is nearest to an answer
kkt.py        those sets, from the KKT conditions at one optimum
models.py     the KKT conditions of a form, of a composite and of least squares
rounding.py   whether an answer is an optimum to so many decimals
"""

"""Write studies.pickle. Only release 0.1.0 may do so, in the way that write.py describes."""

import pickle
from pathlib import Path

import convexsvm as cs

X = [[0, 0], [0, 2], [2, 0], [1, 1], [3, 2], [1, 2], [2, 4], [4, 2], [4, 4], [3, 3]]
PROBLEM = cs.SoftMargin(X, list("aaaaabbbbb"))


def studies():
    search = cs.cross_validate(PROBLEM, C=[0.1, 1], cv=2, n_jobs=1)
    return PROBLEM.path(C=(0.1, 10)), PROBLEM.path(C=[0.1, 1, 10]), search


if __name__ == "__main__":
    Path(__file__).with_name("studies.pickle").write_bytes(pickle.dumps(studies()))

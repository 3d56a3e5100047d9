"""Time convexsvm beside its peers, and write the tables into the docs."""

import argparse
import re
import warnings
from pathlib import Path

import calls
import comparisons
import estimators
import family
import many_features
import other_kernels
import own
import processes
import squares
import suite
from sklearn.exceptions import ConvergenceWarning

import convexsvm as cs

DOCS = Path(__file__).parent.parent / "docs"
TABLES = {
    "radial": comparisons.radial,
    "other_kernels": other_kernels.other_kernels,
    "mostly_free": comparisons.mostly_free,
    "linear": comparisons.linear,
    "family": family.family,
    "many_features": many_features.many_features,
    "ridge": squares.ridge,
    "own": own.against_cvxpy,
    "restated": own.restated,
    "constrained": own.constrained,
    "rehline": own.against_rehline,
    "multiclass": own.against_sklearn,
    "studies": family.studies,
    "estimators": estimators.estimators,
    "many_classes": estimators.many_classes,
    "using": comparisons.using,
    "others": comparisons.others,
    "calls": calls.calls,
    "growth": processes.growth,
    "starting": processes.starting,
    "suite": suite.suite,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="these tables")
parser.add_argument("--quick", action="store_true", help="tiny sizes, and write nothing")
options = parser.parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)  # the peer's gap says as much
cs.SoftMargin([0, 1], [0, 1]).solve()  # as users do first. It loads CVXPY, and its solvers' BLAS.

for name in options.only:
    lines = []
    for line in TABLES[name](options.quick):
        print(line, flush=True)
        lines.append(line)
    print()
    if not options.quick:
        page = DOCS / ("solvers.md" if name == "suite" else "performance.md")
        opening, closing = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
        before, _, after = re.split(f"{opening}(.*){closing}", page.read_text("utf-8"), flags=re.S)
        page.write_text(before + opening + "\n".join(lines) + closing + after, "utf-8")

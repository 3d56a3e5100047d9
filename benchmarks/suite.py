"""The built-in suite's results, for docs/solvers.md."""

from timing import heading, row

import convexsvm as cs
from convexsvm.comparison.summary import by_solver, fastest, timed

FORMS = ("primal", "Gram dual", "factored dual")


def solved(runs):
    """The share of the runs that were verified to 1e-6, on problems that have an optimum."""
    runs = runs[runs["verdict"] != "no optimum"]
    reached = (runs["relative_gap"] <= 1e-6) & (runs["infeasibility"] <= 1e-6)
    return f"{reached.sum()} of {len(runs)}"


def suite(quick):
    problems = dict(list(cs.testing.suite().items())[: 1 if quick else None])
    result = cs.compare(problems, repeats=1 if quick else None, precondition=[False, True])
    runs = timed(result.frame)
    plain, scaled = runs[~runs["preconditioned"]], runs[runs["preconditioned"]]
    table, helped = by_solver(plain), fastest(scaled, 1e-6)
    yield heading(
        "Solver",
        "Runs",
        "False claims",
        "To 1e-3",
        "To 1e-6",
        "To 1e-9",
        "Time / best",
        "Preconditioned, to 1e-6",
    )
    for cells in table.cells.itertuples(index=False):
        times = helped[cells[0]].dropna() if cells[0] in helped else []
        if int(cells[1]) > 2:  # the others ran on one problem
            yield row(
                *cells, f"{(times < float('inf')).sum()} of {len(times)}" if len(times) else ""
            )

    yield "\n" + heading("CVXPY's solvers, to 1e-6", *FORMS)
    complete = runs[runs.groupby("problem")["form"].transform(lambda forms: {*FORMS} <= {*forms})]
    for kind in ("Linear", "RBF"):
        for title, is_scaled in ((kind, False), (f"{kind}, preconditioned", True)):
            part = complete[complete["formulation"].str.endswith(kind)]
            part = part[part["preconditioned"] == is_scaled]
            yield row(title, *(solved(part[part["form"] == form]) for form in FORMS))
    yield "\n" + " ".join(result.environment)

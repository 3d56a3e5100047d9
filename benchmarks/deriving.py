"""Time deriving a dual and certifying by it, beside the solve that they go with."""

import argparse
import sys
from functools import partial
from pathlib import Path

from timing import figure, geometric_mean, heading, race, row

import convexsvm as cs

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.cases import formulations


def stated(function, rows):
    kind, _ = formulations.CASES[function]
    return formulations.plain(function, kind, *formulations.sample(kind, rows, 10))[0]


def fresh(call, function, rows, rounds):
    """The call on a new problem each time, since CVXPY remembers what it has found out."""
    problems = [stated(function, rows) for _ in range(rounds + 1)]
    return lambda: call(problems.pop() if problems else stated(function, rows))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="small sizes, once")
quick = parser.parse_args().quick
rounds = 1 if quick else 3

print(heading("Rows", "`derive`, ms", "Slowest, ms", "÷ Clarabel's solve", "`verify` ÷ that solve"))
for rows in (30,) if quick else (100, 1_000, 10_000, 100_000):
    deriving, to_solve, verifying = [], [], []
    for function in formulations.CASES:
        if function is formulations.universum and rows > 10_000:
            continue  # stating it takes the distances between all pairs of points
        (derived,) = race(fresh(cs.derive, function, rows, rounds), rounds=rounds)
        deriving.append(1000 * derived.seconds)
        if rows <= 1_000:
            problem = stated(function, rows)
            solve = partial(problem.solve, "CLARABEL", warm_start=False)
            (solved,) = race(
                fresh(lambda each: each.solve("CLARABEL"), function, rows, 1), rounds=1
            )
            solve()
            (verified,) = race(cs.derive(problem).verify, rounds=1)
            to_solve.append(derived.seconds / solved.seconds)
            verifying.append(verified.seconds / solved.seconds)
    ratios = [figure(geometric_mean(each)) if each else "" for each in (to_solve, verifying)]
    print(
        row(f"{rows:,}", figure(geometric_mean(deriving)), figure(max(deriving)), *ratios),
        flush=True,
    )

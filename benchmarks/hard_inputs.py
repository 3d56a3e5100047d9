"""Solve seeded badly scaled problems, and judge each answer in ball arithmetic."""

import argparse
import time
from collections import Counter

from convexsvm.testing import hard_problem, judge_solve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--draws", type=int, default=2000)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--solver", default="auto", help="auto or SMO")
options = parser.parse_args()

counts = Counter()
start = time.perf_counter()
for seed in range(options.first, options.first + options.draws):
    problem = hard_problem(seed)
    outcome = judge_solve(problem, options.solver)
    counts[outcome] += 1
    if outcome != "right":
        print(f"seed {seed} is {outcome}: {problem}", flush=True)

tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in ("right", "refused", "wrong"))
print(f"{options.draws:,} draws in {time.perf_counter() - start:.0f} s: {tally}")
raise SystemExit(counts["wrong"] > 0 or counts["refused"] > options.draws / 100)

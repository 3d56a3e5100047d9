"""Solve seeded badly scaled problems, and judge each answer in ball arithmetic."""

import argparse
import time
from collections import Counter

from convexsvm.testing import hard_edit, hard_problem, judge_edit, judge_solve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--draws", type=int, default=2000)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--solver", default="auto", help="auto or SMO")
parser.add_argument("--edits", action="store_true", help="add an edit that changes nothing")
options = parser.parse_args()

counts = Counter()
start = time.perf_counter()
for seed in range(options.first, options.first + options.draws):
    if options.edits:
        program = hard_edit(seed)
        problem, outcome = program.problem, judge_edit(program)
    else:
        problem = hard_problem(seed)
        outcome = judge_solve(problem, options.solver)
    counts[outcome] += 1
    if outcome != "right":
        print(f"seed {seed} is {outcome}: {problem}", flush=True)

tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in ("right", "refused", "wrong"))
print(f"{options.draws:,} draws in {time.perf_counter() - start:.0f} s: {tally}")
# An edited program is solved in float64 and as it stands, so the hardest are beyond it.
most_refused = options.draws / 2 if options.edits else options.draws / 100
raise SystemExit(counts["wrong"] > 0 or counts["refused"] > most_refused)

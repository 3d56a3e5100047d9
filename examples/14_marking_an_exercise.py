"""Which answers to a textbook exercise are right, and what went wrong in the others?

The exercise asks for α and b to three decimals. The answers in the file are made up.
"""

from pathlib import Path

import pandas as pd
from course import check, show

import convexsvm as cs

folder = Path(__file__).parent
data = pd.read_csv(folder / "exercise.csv")
problem = cs.SoftMargin(data["x"], data["y"], C=100, kernel=cs.Polynomial(2))
exact = problem.solve_exact()
print(exact, end="\n\n")
check("α and b", [*exact.alpha, exact.b], [0, 5 / 2, 0, 22 / 3, 29 / 6, 9])

# Read as text, an id such as 007 keeps its zeros.
answers = pd.read_csv(folder / "exercise_answers.csv", dtype=str).set_index("id")
marks = problem.mark(answers, decimals=3)
print(marks.drop(columns="diagnosis"), end="\n\n")
for student, diagnosis in marks.loc[~marks["correct"], "diagnosis"].items():
    print(f"{student}: {diagnosis}")
check("the marks, 1 or 0", marks["correct"], [1, 1, 0, 0, 0, 0, 0], tol=0)
show(exact.plot())

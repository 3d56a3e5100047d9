"""Problems, their programs and their solutions, and the way from a statement to a solver.

problem.py        Problem; kernel_problem.py, classifier.py and regressor.py extend it
program.py        one statement of a problem, in CVXPY
solving.py        which statement is solved: a built-in one, an edited one or a user's own
pipeline.py       a built-in one: model, plan, run, solution
lowering/         from a problem to its model, and from a result back to a solution
tasks/            what differs there between classifying, regression and finding outliers
solutions/        what a solve returns
edits/            a user's constraints and terms
subclasses/       a user's own formulation
"""

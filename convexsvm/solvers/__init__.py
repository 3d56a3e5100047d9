"""From a model to a certified answer.

base.py       what a solver is, and what it gives
plan.py       which solvers are tried, in what order: the only place that chooses
steps.py      what a plan is made of
run.py        carries out a plan
certify.py    holds each answer against the model
refusal.py    what to say if none was certified
registry.py   finds the solvers, which are the folders and the other files here
"""

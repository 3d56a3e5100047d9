"""Judging answers that were rounded, one at a time or a table of them.

optima.py      the optimal answers of a problem or an edited program
conic.py       the same, for a program that only a general solver takes
verifying.py   `verify(..., decimals=)`
columns.py     which column of a table holds which number
table.py       `mark`
"""

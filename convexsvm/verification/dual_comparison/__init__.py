"""Where a dual that someone derived differs from the derived one.

Each of the two becomes terms and rows of numbers (`program.py`), which can be written in several
sets of coordinates (`views.py`). `readings.py` tries changes of variables between those. It judges
each at random points (`points.py`), by the `objective.py` and the `constraints.py`. `sentences.py`
says what differs under the best one.
"""

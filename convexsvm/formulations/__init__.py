"""One file for each formulation: its primal, its dual and its structured form."""

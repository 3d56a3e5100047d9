"""From a problem down to the arrays of its model, and from a result back up to a solution."""

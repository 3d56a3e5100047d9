"""Using the processor well: compiled loops, and every core."""

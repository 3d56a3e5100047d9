"""Arrays, arithmetics with error bounds, validation, limits, and the use of the machine."""

"""The exact optimum of any linear or quadratic program, in rationals."""

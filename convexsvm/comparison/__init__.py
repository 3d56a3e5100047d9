"""Comparing solvers: each runs in a worker process, and one certificate judges them all."""

"""Classes from outside the package, which are solved and judged by their own `primal`."""

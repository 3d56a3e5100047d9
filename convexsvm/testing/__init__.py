"""Problems to try a solver on, and the checks that go with them."""

from convexsvm.testing.cases import Case, cases
from convexsvm.testing.hard_inputs import hard_problem, judge_solve
from convexsvm.testing.solver_check import SolverReport, check_solver
from convexsvm.testing.suite import suite

__all__ = ["Case", "SolverReport", "cases", "check_solver", "hard_problem", "judge_solve", "suite"]

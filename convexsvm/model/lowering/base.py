"""What the rest of the library may ask of any problem, beyond its public methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import cvxpy as cp

from convexsvm.certificate.table import Sample
from convexsvm.duality.statement import Statement
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.scale import scaling_advice
from convexsvm.model.edits.expansion import RowsInW
from convexsvm.model.edits.predictor import EditedPredictor
from convexsvm.model.solutions.base import Solution, sample_of
from convexsvm.model.solutions.exact import ExactSolution
from convexsvm.model.solutions.stated import StatedSolution
from convexsvm.numerics.arrays import Floats, Numbers
from convexsvm.solvers.budget import Deadline
from convexsvm.solvers.options import Options
from convexsvm.solvers.results import AnyResult, Run
from convexsvm.solvers.steps import Plan
from convexsvm.verification.report import Verification

if TYPE_CHECKING:
    from convexsvm.model.problem import AnyProblem
    from convexsvm.model.program import AnyProgram


class Staged(NamedTuple):
    """Once a solver on trial has solved the `program`, `answer` gives the arguments of `verify`."""

    program: Statement
    answer: Callable[[], dict[str, Any]]


class Lowering(ABC):
    """A `problem` with its model. There is one kind for kernels, and one for least squares.

    It is made for one solve, and holds that solve's features, which the problem itself does not.
    """

    problem: "AnyProblem"
    kernel: Kernel  # of which φ is the feature map
    targets: Floats | None  # y as ±1, or t
    has_alpha: bool
    has_l1_penalty = False

    # Solving and verifying.

    @abstractmethod
    def plan(self, options: Options, program: "AnyProgram | None") -> Plan:
        """The plan for the model, through this program if there is one."""

    @abstractmethod
    def solution(self, run: Run) -> Solution | None:
        """What the run came to, certified or not."""

    @abstractmethod
    def values_by_name(
        self, solution: Solution, program: "AnyProgram", result: AnyResult | None
    ) -> Mapping[str, object]:
        """The value of each variable of the program, and each constraint's multiplier."""

    @abstractmethod
    def verify(
        self, alpha: object, b: Numbers | None, w: object, tol: float, rigorous: bool
    ) -> Verification: ...

    @abstractmethod
    def require_rational(self) -> None:
        """Raise unless the problem can be solved exactly."""

    @abstractmethod
    def rational_inputs(self) -> tuple[Numbers, Kernel]:
        """X and the kernel, with their floats read as decimals."""

    @abstractmethod
    def solve_exact(self, deadline: Deadline) -> ExactSolution:
        """Every number in the problem's arguments must be a fraction."""

    # For comparing solvers.

    @abstractmethod
    def usual_statements(self) -> list[str]:
        """Those that an automatic solve would try."""

    @abstractmethod
    def staged(self, statement: str, *, is_scaled: bool) -> Staged:
        """The statement as it is, or the better scaled one that a solve would give to CVXPY."""

    # For a program that is solved without the model.

    @property
    def target_size(self) -> float:
        """What decision values are measured by, or 0 if by their own size."""
        return 0.0

    def prepare_features(self, deadline: Deadline) -> None:  # noqa: B027
        """Compute `problem.features` by this deadline, if that is slow."""

    def require_kernel_meaning(  # noqa: B027
        self, parts: Mapping[str, object], w: cp.Variable | None
    ) -> None:
        """Raise if these constraints and terms depend on the coordinates chosen for a kernel."""

    def intercept_in(self, primal: Statement) -> cp.Expression:
        """The b of f = w·φ(x) + b."""
        return self.problem.intercept_in(primal.variables)

    @abstractmethod
    def edited_predictor(self, program: "AnyProgram", rows: RowsInW) -> EditedPredictor:
        """The predictor that is in a solved program's own variables."""

    def with_own_parts(self, solution: StatedSolution) -> StatedSolution:
        """The solution of an edited primal, with α and any margin as the built-in one has them."""
        return solution

    # For any solution.

    def sample(self, values: Floats, half_width: float | None = None) -> Sample:
        """What a picture needs. `values` is f on the rows."""
        return sample_of(self.problem, values, half_width)

    def scaling_advice(self) -> str:
        return scaling_advice(self.problem.X, self.kernel)

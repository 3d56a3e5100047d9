"""A problem with a kernel, and the pieces that its statements and its form are made of."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any, ClassVar, Self, cast

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from convexsvm.advice import SEE_WEIGHTS, Argument, Message
from convexsvm.duality.form import Form
from convexsvm.duality.lowering import PlainForm
from convexsvm.duality.model import Model
from convexsvm.duality.notation import Symbols
from convexsvm.duality.statement import FACTORED_DUAL, GRAM_DUAL, PRIMAL
from convexsvm.errors import InputError
from convexsvm.features.base import Features
from convexsvm.features.kernels.base import Kernel
from convexsvm.features.kernels.gram import checked_gram
from convexsvm.features.kernels.supplied import KernelLike, Precomputed, as_kernel
from convexsvm.features.sizes import has_explicit_features, has_low_rank
from convexsvm.features.training_set import SharedFeatures, TrainingSet
from convexsvm.model import solving
from convexsvm.model.arguments import numeric_arguments, shallow_copy
from convexsvm.model.lowering.kernel import KernelLowering
from convexsvm.model.lowering.stated_features import Placeholders, StatedFeatures
from convexsvm.model.named_data import NamedData
from convexsvm.model.problem import ExactT, Problem, SolutionT
from convexsvm.model.program import Program
from convexsvm.model.sketches import sketched_first
from convexsvm.model.subclasses.overrides import (
    built_in_form,
    has_built_in_form,
    has_outdated_dual,
    require_form,
)
from convexsvm.model.tasks.base import Task
from convexsvm.numerics.arithmetic import FLOAT64, Arithmetic
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, Numbers
from convexsvm.numerics.limits import LARGEST_VALUE, require_gram_fits
from convexsvm.numerics.validation import as_given, as_positive, as_weights

_OPTIONS = ("kernel", "sample_weight", "class_weight", "intercept")
_SYMBOLS = {"nu": "ν", "mu": "μ", "epsilon": "ε", "ridge": "λ", "penalty": "λ"}


class KernelProblem(Problem[SolutionT, ExactT]):
    """The base of the problems that have a kernel, and a dual variable α for each row.

    A row's coefficient in f is `signs`·α, and `weights` holds sᵢ.
    """

    # What it predicts, which decides how its statements are read and which solution it has.
    learning_task: ClassVar[type[Task]]
    # False with the penalty ‖w‖₁, which needs explicit features and has no Gram matrix in its dual.
    w_follows_from_alpha: ClassVar[bool] = True
    # What keeps its statement from being solved in fractions, if anything does.
    why_not_exact: ClassVar[str | None] = None

    C: float
    signs: Floats
    placeholders: Placeholders | None = None  # only in a sketch
    # Whether a primal with a plain form gets the solution of its task, and not a `StatedSolution`.
    keeps_kernel_solution: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not (cls.primal is Problem.primal or hasattr(cls.primal, "is_sketched_first")):
            if has_outdated_dual(cls) and cls.dual is not KernelProblem.dual:
                cls.dual = KernelProblem.dual  # type: ignore[method-assign]
            cls.primal = sketched_first(cls.primal)  # type: ignore[method-assign,assignment]

    def __init__(
        self, X: MatrixLike, kernel: KernelLike, sample_weight: ArrayLike | None, intercept: bool
    ) -> None:
        super().__init__(X, intercept)
        self._given_kernel = as_kernel(kernel)
        self.kernel: Kernel = self._given_kernel.fitted(self.X)
        self.weights = as_weights(sample_weight, self.n_samples)
        self._given_weights = as_given(sample_weight, self.weights)
        self._has_sample_weight = sample_weight is not None

    def _freeze_with(self, parameters: Mapping[str, object], **data: object) -> None:
        """End the constructor, with the formulation's own `parameters` as attributes."""
        if not (self.w_follows_from_alpha or has_explicit_features(self.kernel, self.X)):
            raise InputError(
                f"The penalty ‖w‖₁ needs explicit features, and {self.kernel!r} has none, or too "
                "many, on these data. Compute features, such as kernel(X), and pass them as X."
            )
        for name in parameters.keys() - _SYMBOLS.keys() - {"C"}:
            if meant := get_close_matches(name, _OPTIONS, 1, 0.8):
                raise InputError(f"There is no option {name!r}. Did you mean {meant[0]!r}?")
        if "C" in parameters:
            C = as_positive(parameters["C"], "C", infinite=True)
            if np.isfinite(C) and C * float(self.weights.max()) > LARGEST_VALUE:
                words = f" times a weight exceeds {LARGEST_VALUE:g}. Use a smaller C."
                raise InputError(Message(Argument("C"), words))
            parameters = {**parameters, "C": C}
        vars(self).update(parameters)
        weights = self._given_weights if self._has_sample_weight else None
        self._freeze(**parameters, kernel=self._given_kernel, sample_weight=weights, **data)

    # What a formulation states, beside its primal.

    def dual(self, factored: bool | None = None) -> Program[SolutionT]:
        """The dual, as a CVXPY program with named variables and constraints.

        A class that writes no dual of its own gets the one that is derived from its primal.

        Parameters
        ----------
        factored : bool, optional
            True writes the quadratic term through the features, and False through the Gram matrix.
            The default is True where the kernel has low rank, as the linear one has.

        Returns
        -------
        Program
        """
        return cast(Program[SolutionT], self.primal().dual())

    def form(self, space: Features) -> Form:
        """This problem's dual as arrays, which a built-in formulation may write by hand.

        The library never calls this method on a class of your own. It reads the primal instead.

        Parameters
        ----------
        space : Features
            The points in feature space, as the library passes them.

        Returns
        -------
        Form
        """
        require_form(self, "form()")
        return self.lowering().model.form(space)

    def state(self, statement: str) -> Program[SolutionT]:
        return self.primal() if statement == PRIMAL else self.dual(statement == FACTORED_DUAL)

    # For the statements.

    @property
    def features(self) -> Matrix:
        """The rows φ(xᵢ): the kernel's explicit features, or else a factor of the Gram matrix."""
        if self.placeholders is not None:
            return self.placeholders.blocks[0]
        return self.stated_features.matrix()

    def features_at(self, Z: MatrixLike) -> Matrix:
        """The rows φ(z) for further points, in the same coordinates as `features`.

        A kernel without explicit features has them only for the points that a statement uses.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The points, one in each row.

        Returns
        -------
        array of shape (m, p)

        Examples
        --------
        >>> cs.KernelRidge([0, 1], [1, 3], kernel=cs.PolynomialBasis(2)).features_at([3])
        array([[3., 9.]])
        """
        points = self.columns.read(Z)
        if not points.shape[0]:
            raise InputError("Z has no rows. Give at least one point.")
        if isinstance(self.kernel, Precomputed):
            raise InputError(
                "Precomputed() has no kernel values for points outside the training data. Use a "
                "kernel such as RBF, or add those points as rows of weight 0."
            )
        return (self.placeholders or self.stated_features).at(points)

    @property
    def gram(self) -> Floats:
        """The (n, n) Gram matrix Kᵢⱼ = k(xᵢ, xⱼ), computed anew on each use."""
        require_gram_fits(self.n_samples)
        return checked_gram(self.kernel, self.X).matrix

    @property
    def costs(self) -> Floats:
        """The price of slack on each row, such as sᵢC, with shape (n,)."""
        return self._costs(FLOAT64)

    def dual_statement(self, factored: bool | None) -> str:
        """The name of the statement that `dual(factored)` is to give.

        Parameters
        ----------
        factored : bool or None
            As in `dual`.

        Returns
        -------
        {"Gram dual", "factored dual"}
        """
        if factored is None:
            factored = has_low_rank(self.kernel, self.X) or not self.w_follows_from_alpha
        if not (factored or self.w_follows_from_alpha):
            raise InputError("With the penalty ‖w‖₁ the dual has no Gram matrix. Use dual().")
        return FACTORED_DUAL if factored else GRAM_DUAL

    def _combined_features(self, alpha: cp.Expression) -> cp.Expression:
        """The vector Σ cᵢφ(xᵢ), for the coefficients c = signs·α."""
        signs = self._named_signs()
        return (alpha if signs is None else cp.multiply(signs, alpha)) @ NamedData(self).features

    def _named_signs(self) -> cp.Constant | None:
        """y, or None where every sign is +1."""
        return cp.Constant(self.signs, name="y") if (self.signs != 1).any() else None

    def quadratic(self, alpha: cp.Expression, statement: str) -> cp.Expression:
        """The term ΣΣ cᵢcⱼk(xᵢ, xⱼ) = ‖Σ cᵢφ(xᵢ)‖² of a dual, for the coefficients c = signs·α.

        Parameters
        ----------
        alpha : cvxpy.Expression of shape (n,)
            The dual's variable.
        statement : str
            What `dual_statement` gave, which decides how the term is written.

        Returns
        -------
        cvxpy.Expression
        """
        if statement == FACTORED_DUAL:
            return cp.sum_squares(self._combined_features(alpha))
        matrix, signs = cp.Constant(self.gram, name="K"), self._named_signs()
        if signs is not None:
            matrix = cp.multiply(cp.outer(signs, signs), matrix)
        # `gram` is tested already. CVXPY's own test is absolute, and refuses sound matrices.
        return cp.quad_form(alpha, matrix, assume_PSD=True)

    def left_out(self, alpha: cp.Expression) -> cp.Constraint | None:
        """The constraint α = 0 on the rows of weight 0, for a dual with no upper bound on α.

        Parameters
        ----------
        alpha : cvxpy.Expression of shape (n,)
            The dual's variable.

        Returns
        -------
        cvxpy.Constraint or None
            None if no row has weight 0.
        """
        rows = np.flatnonzero(self.weights == 0)
        return alpha[rows] == 0 if len(rows) else None

    # For the form, in the numbers of any arithmetic.

    def _weights(self, arithmetic: Arithmetic) -> Numbers:
        return arithmetic.read(self._given_weights)

    def _costs(self, arithmetic: Arithmetic) -> Numbers:
        """sᵢC. A formulation that has no C says what its `costs` are."""
        if not hasattr(self, "C"):
            raise InputError(f"{type(self).__name__} has costs only if it is given a C.")
        weights = self._weights(arithmetic)
        return np.asarray(np.where(weights > 0, arithmetic.read(self.C), 0) * weights)

    def _box(self, arithmetic: Arithmetic, lo: ArrayLike, hi: ArrayLike) -> tuple[Numbers, Numbers]:
        """The bounds on β for these on α. A row of weight 0 is held at 0."""
        zero, ends = arithmetic.read(0), [arithmetic.read(bound) for bound in (lo, hi)]
        if not self.weights.all():
            ends = [np.where(self.weights > 0, bound, zero) for bound in ends]
        if np.any(ends[0] > ends[1]):
            raise InputError("The bounds on α must satisfy lo ≤ 0 ≤ hi on every row.")
        first, second = (self.signs.astype(int) * bound + zero for bound in ends)
        return np.minimum(first, second), np.maximum(first, second)

    def _damping(self, d: ArrayLike) -> ArrayLike:
        """A row of weight 0 may have been given 1/0, and any number will do there."""
        return np.where(self.weights > 0, d, 1) if np.ndim(d) else d

    def _intercept_sums(self) -> list[int]:
        """Σβ = 0 is there only for the sake of an intercept."""
        return [0] if self.intercept else []

    # For the rest of the library.

    def sketch(self) -> Self:
        # A copy whose features are placeholders. Its statements compute no features and copy no X.
        placeholders = Placeholders(self.kernel, self.X, self.features_symbol)
        return shallow_copy(self, placeholders=placeholders)

    @cached_property
    def stated_features(self) -> StatedFeatures:
        # One factor of K must serve all the points that the primal uses, so a sketch finds them.
        stated = vars(self)["stated_features"] = StatedFeatures(self.kernel, self.X)
        if stated.is_explicit or has_built_in_form(self):
            return stated
        sketch = self.sketch()
        with suppress(Exception):  # the primal says what is wrong when it is really stated
            sketch.primal()
        assert sketch.placeholders is not None
        return stated.including(sketch.placeholders.further_points)

    def with_points(self, sets: Sequence[Matrix]) -> Self:
        # This problem, or a copy of it, whose features have rows for these sets of points too.
        if not sets or (stated := self.stated_features.including(sets)) is self.stated_features:
            return self
        return shallow_copy(self, stated_features=stated)

    @cached_property
    def has_explicit_features(self) -> bool:
        return has_explicit_features(self.kernel, self.X)

    @property
    def feature_kernel(self) -> Kernel:
        return self.kernel

    def intercept_in(self, variables: Mapping[str, cp.Variable]) -> cp.Expression:
        own = self.learning_task.intercept_in(variables)
        return super().intercept_in(variables) if own is None else own

    @cached_property
    def plain_form(self) -> PlainForm | None:
        # The form that is read from the primal, if that has one and the library has written none.
        return None if has_built_in_form(self) else solving.plain_form_of(self)

    @property
    def form_holds(self) -> bool:
        return self.plain_form is not None or has_built_in_form(self)

    def _blank_form(self, space: Features) -> Form:
        """For a problem that has no form. It says only what the targets and the intercept are."""
        free = np.full(self.learning_task.copies * self.n_samples, np.inf)
        return Form.of(space, 0, -free, free, sums=self._intercept_sums())

    @property
    def _form_builder(self) -> Callable[[Features], Form]:
        form = built_in_form(type(self))
        return self._blank_form if form is None else partial(form, self)

    def _dual_model(self, data: TrainingSet) -> Model:
        """A formulation adds here what the solvers should know of it, beyond its form."""
        return Model(data, self._form_builder, self.signs)

    def _read_model(self, data: TrainingSet, form: PlainForm) -> Model:
        """The model of a form that was read from the primal."""
        is_classifier = bool((self.signs != 1).any())
        model = Model(data, form.form, self.signs, is_classifier=is_classifier)
        if is_classifier or not form.is_nearest_to_origin:
            return model
        return replace(model, overlap_message=self._origin_message)

    def _origin_message(self, reach: float, other_advice: str = "") -> str:
        """For a one-class problem whose optimum is w = 0."""
        return Message(
            f"With {self.kernel!r} the origin is an average of the points, to within rounding",
            SEE_WEIGHTS,
            f", so that the optimum is w = 0. Use an RBF kernel{other_advice}.",
        )

    def _task_for(self, form: PlainForm) -> type[Task]:
        return self.learning_task

    def lowering(self, shared: SharedFeatures | None = None) -> KernelLowering:
        if (form := self.plain_form) is None:
            task = self.learning_task
            centre = self.intercept and task.may_move_origin
            model = self._dual_model(
                self.training_set(centre=centre, copies=task.copies, shared=shared)
            )
        else:
            task, centre = self._task_for(form), len(form.sums) > 0 and not form.sums.any()
            data = self.training_set(centre=centre, copies=form.copies, shared=shared)
            model = self._read_model(data, form)
        return KernelLowering(self, model, task(self, model), self._given_kernel)

    # Text.

    def _settings(self) -> list[str]:
        parameters = numeric_arguments(self.constructor_arguments).items()
        settings = [repr(self.kernel), *(f"{name} = {value:g}" for name, value in parameters)]
        own = getattr(self, "function_arguments", {}).items()
        settings += [f"{name} = {each!r:.40}" for name, each in own if isinstance(each, str | bool)]
        return [*settings, "weighted"] if self.has_row_weights else settings

    def notation_symbols(self, statement: str) -> Symbols:
        point = "xᵢ" if self.kernel.keeps_inputs else "φ(xᵢ)"
        coefficient, product = self.learning_task.printed_coefficients
        gram, factored = f" Σᵢⱼ {product} k(xᵢ, xⱼ)", f"‖Σᵢ {coefficient}{point}‖²"
        fields = {"point": point, "quadratic": gram if statement == GRAM_DUAL else factored}
        fields |= {"weight": "", "over_weight": "", "one": "1"}
        parameters = numeric_arguments(self.constructor_arguments)
        finite = {name: value for name, value in parameters.items() if np.isfinite(value)}
        lines = [f"{_SYMBOLS.get(name, name)} = {value:g}" for name, value in finite.items()]
        meanings = dict.fromkeys(vars(self).keys() & {"X", "y", "t"}, "")
        if self.has_row_weights:
            fields |= {"weight": "sᵢ", "over_weight": "/sᵢ", "one": "sᵢ"}
            meanings["s"] = "sᵢ = weight of row i"
            lines.append(meanings["s"])
        if not self.weights.all():
            meanings["u"] = "uᵢ = 1 on the rows of weight 0, and else 0"
        if "nu" in parameters:
            total = f"{self.weights.sum():g}"
            lines.append(f"n = Σᵢ sᵢ = {total}" if self.has_row_weights else f"n = {total}")
            if self.has_row_weights:
                meanings["n"] = lines[-1]
        meanings["K"] = f"k(x, z) = {self.kernel.formula}"
        if not self.kernel.keeps_inputs:
            meanings["Phi"] = f"φ(x)·φ(z) = {self.kernel.formula}"
            meanings["Psi"] = "ψᵢ = φ(zᵢ), at the further points zᵢ"
        if line := meanings.get("K" if statement == GRAM_DUAL else "Phi"):
            lines.append(line)
        return Symbols(fields, lines, meanings)

    @property
    def features_symbol(self) -> str:
        return "X" if self.kernel.keeps_inputs else "Phi"


def reciprocal(values: Numbers) -> Numbers:
    """1/values, and 1 on the rows of weight 0, where it has no effect."""
    return np.asarray(1 / np.where(values == 0, values + 1, values))

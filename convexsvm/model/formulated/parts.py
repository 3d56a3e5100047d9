"""The `m` with which a primal is stated: its variables, its data, and the way to finish it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.features.kernels.supplied import Precomputed
from convexsvm.model.formulated.checks import require_convex, require_statement
from convexsvm.model.named_data import NamedData
from convexsvm.numerics.arrays import Floats, Matrix, MatrixLike, dense, frozen

if TYPE_CHECKING:
    from convexsvm.model.kernel_problem import KernelProblem
    from convexsvm.model.program import AnyProgram

_LARGEST_DENSE_COPY = 20_000_000  # entries of a sparse X


class PrimalParts:
    """The `m` that a formulation's function gets. A subclass makes one in its `primal`.

    Parameters
    ----------
    problem : Problem
        The problem to state.
    title : str, optional
        The first line of the printed primal. The default has the name of the problem's class.

    Attributes
    ----------
    w, b : cvxpy.Variable
        The weights and the intercept, of shapes (p,) and (). With k classes they are (p, k) and
        (k,). Without an intercept, b is the constant 0.
    f : cvxpy.Expression of shape (n,) or (n, k)
        The decision values w·φ(xᵢ) + b.
    y : ndarray of shape (n,) or (n, k)
        The labels as ±1. With k classes, 1 in the column of each row's class, and else 0.
    t : ndarray of shape (n,)
        The targets of a regression.
    X : ndarray of shape (n, d)
        The points. A sparse X stays sparse only if it has over 20 million entries, zeros included.
    weights : ndarray of shape (n,)
        The weights sᵢ of the rows, with those of their classes. A function that never reads
        them takes no `sample_weight` or `class_weight`.
    squared_lengths : ndarray of shape (n,)
        k(xᵢ, xᵢ) = ‖φ(xᵢ)‖².
    n : int
        The number of rows.

    Examples
    --------
    >>> m = cs.PrimalParts(cs.SoftMargin([0, 2], [-1, 1]), "Hinge loss")
    >>> losses = cp.pos(1 - cp.multiply(m.y, m.f))
    >>> print(m.minimize(cp.sum_squares(m.w) / 2 + m.parameter("C") * m.weighted_sum(losses)))
    Hinge loss
      minimise    ½‖w‖² + C Σᵢ max(0, 1 − yᵢ(w·xᵢ + b))
      where       C = 1
    """

    def __init__(self, problem: "KernelProblem[Any, Any]", title: str | None = None) -> None:
        self._problem, self._named = problem, NamedData(problem)
        self._title = f"{type(problem).__name__}, primal" if title is None else title
        self.has_read_weights = False
        outputs = np.shape(getattr(problem, "y", ()))[1:]
        self.n = problem.n_samples
        self.w = cp.Variable((problem.features.shape[1], *outputs), name="w")
        if problem.intercept:
            self.b = cp.Variable(outputs, name="b")
        else:
            self.b = cp.Constant(np.zeros(outputs))
        self.f = self._values(self._named.features)

    def f_at(self, Z: MatrixLike) -> cp.Expression:
        """The decision values at other points, such as a grid or unlabelled rows.

        Parameters
        ----------
        Z : array-like or sparse matrix of shape (m, d)
            The points, one in each row.

        Returns
        -------
        cvxpy.Expression of shape (m,) or (m, k)
        """
        return self._values(self._named.features_at(Z))

    def _values(self, features: cp.Expression) -> cp.Expression:
        products = features @ self.w
        return products + self.b if self._problem.intercept else products

    @property
    def y(self) -> Floats:
        return self._data(
            "y", "labels", 'The formulation\'s kind must be "binary" or "multiclass" for that.'
        )

    @property
    def t(self) -> Floats:
        return self._data("t", "targets", 'The formulation\'s kind must be "regression" for that.')

    def _data(self, name: str, words: str, advice: str) -> Floats:
        if not isinstance(found := getattr(self._problem, name, None), np.ndarray):
            raise InputError(f"{type(self._problem).__name__} has no {words} m.{name}. {advice}")
        return found

    @cached_property
    def X(self) -> Matrix:
        X = self._problem.X
        if sparse.issparse(X) and X.shape[0] * X.shape[1] <= _LARGEST_DENSE_COPY:
            return frozen(dense(X))
        return X

    @property
    def weights(self) -> Floats:
        self.has_read_weights = True
        return self._problem.weights

    @cached_property
    def squared_lengths(self) -> Floats:
        kernel, X = self._problem.kernel, self._problem.X
        return frozen(
            X.diagonal().copy() if isinstance(kernel, Precomputed) else kernel.diagonal(X)
        )

    def parameter(self, name: str) -> cp.Constant:
        """The problem's attribute of this name, such as C, as a constant that prints by name.

        Parameters
        ----------
        name : str
            The attribute.

        Returns
        -------
        cvxpy.Constant
        """
        return self._named.parameter(name)

    def weighted_sum(self, losses: cp.Expression) -> cp.Expression:
        """Σ sᵢ·lossᵢ. If the rows have no weights, it prints without them.

        Parameters
        ----------
        losses : cvxpy.Expression of shape (n,)
            A loss for each row.

        Returns
        -------
        cvxpy.Expression
        """
        self.has_read_weights = True
        return self._named.weighted_sum(losses)

    def minimize(
        self, objective: cp.Expression, /, *unnamed: Any, **constraints: Any
    ) -> "AnyProgram":
        """The statement: minimise a convex objective subject to these constraints.

        Parameters
        ----------
        objective : cvxpy.Expression
            One number.
        *unnamed, **constraints : cvxpy.Constraint, list of them, or None
            The constraints, best by name. Those of a list are numbered, and None is left out.

        Returns
        -------
        Program
        """
        return self._statement(cp.Minimize, objective, unnamed, constraints)

    def maximize(
        self, objective: cp.Expression, /, *unnamed: Any, **constraints: Any
    ) -> "AnyProgram":
        """The statement: maximise a concave objective subject to these constraints.

        Parameters
        ----------
        objective, *unnamed, **constraints
            As in `minimize`.

        Returns
        -------
        Program
        """
        return self._statement(cp.Maximize, objective, unnamed, constraints)

    def _statement(
        self, sense: type, objective: Any, unnamed: tuple[Any, ...], named: dict[str, Any]
    ) -> "AnyProgram":
        problem, constraints = self._problem, _one_by_one(unnamed, named)
        if isinstance(objective, int | float):
            objective = cp.Constant(objective)
        require_statement(type(problem).__name__, objective, constraints, self.w, self.b)
        if not objective.is_real():
            raise InputError(f"The objective of {type(problem).__name__} is complex.")
        program = problem.program(self._title, sense(objective), **constraints)
        require_convex(program)
        return program


def _one_by_one(unnamed: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """Each constraint under a name of its own."""
    listed = [one for each in unnamed for one in (each if isinstance(each, list) else [each])]
    found: dict[str, Any] = {}
    for name, given in [*named.items(), ("constraint", listed)]:
        if not isinstance(given, list | tuple):
            found[name] = given
            continue
        taken = {*found, *named}
        numbered = (f"{name}{k}" for k in range(1, len(taken) + len(given) + 1))
        found |= zip((each for each in numbered if each not in taken), given, strict=False)
    return {name: each for name, each in found.items() if each is not None}

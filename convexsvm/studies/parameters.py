"""Copies of a problem on other rows, or with other values of its parameters."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias, cast

from scipy import sparse

from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.gram import inherit_test
from convexsvm.features.kernels.supplied import BasisKernel, Precomputed
from convexsvm.model.arguments import rebuild
from convexsvm.model.problem import AnyProblem, Problem
from convexsvm.model.program import AnyProgram, Program
from convexsvm.numerics.arrays import Indices, Matrix

Subject: TypeAlias = AnyProblem | AnyProgram  # what a study is about
Values: TypeAlias = Mapping[str, object]  # of some parameters, by name


def problem_of(subject: object) -> AnyProblem:
    """The problem itself, or the one that a program states."""
    problem = subject.problem if isinstance(subject, Program) else subject
    if not isinstance(problem, Problem):
        raise InputError(
            "A study takes a problem such as SoftMargin(X, y), or an edited program, and this is "
            f"a {type(subject).__name__}."
        )
    return problem


def restated(subject: Subject, problem: AnyProblem) -> Subject:
    """The `problem` in the subject's form: as its statement with its edits, if it is a program."""
    return subject.on(problem) if isinstance(subject, Program) else problem


def keeps_features(problem: AnyProblem, name: str) -> bool:
    """Whether problems that differ only in this parameter have the same points and kernel."""
    return name in problem.constructor_arguments and name not in (
        "X",
        "kernel",
        "basis",
        "intercept",
    )


def with_values(problem: AnyProblem, values: Values) -> AnyProblem:
    """The problem with these values of its own parameters, or of its kernel's or its basis's."""
    present = problem.constructor_arguments
    own = {name: _like(present[name], each) for name, each in values.items() if name in present}
    problem = problem.replace(**own)
    if not (others := {name: value for name, value in values.items() if name not in own}):
        return problem
    holder = "kernel" if problem.constructor_arguments.get("basis") is None else "basis"
    part: Any = problem.constructor_arguments.get(holder)  # a kernel or a basis, of any class
    part = part.basis if isinstance(part, BasisKernel) else part
    # A formulation may have a gamma of its own, and the kernel's is then kernel_gamma.
    names = {
        f"{holder}_{name}" if name in present else name: name for name in _parameter_names(part)
    }
    if unknown := [name for name in others if name not in names]:
        ours = [name for name in present if name not in ("X", "y", "t")]
        raise InputError(
            f"{problem!r} has no parameter {unknown[0]!r}. It has {', '.join([*ours, *names])}."
        )
    others = {names[name]: value for name, value in others.items()}
    if "count" in others:
        part = part.resized(others.pop("count"))
    return problem.replace(**{holder: dataclasses.replace(part, **others)})


def _like(present: object, value: object) -> object:
    """A path has floats, and a function may count or index with a parameter that is an int."""
    is_whole = type(present) is int and isinstance(value, float) and value.is_integer()
    return int(cast(float, value)) if is_whole else value


def _parameter_names(part: object) -> list[str]:
    """The parameters of a kernel or a basis that a study may vary."""
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    names = [each.name for each in fields if each.name not in ("left", "right", "function")]
    if isinstance(part, Basis) and hasattr(part, "resized"):
        names.append("count")
    return names


def rows_of_X(problem: AnyProblem, rows: Indices, training: Indices) -> Matrix:
    """These rows of X. Of a Gram matrix, only the columns of the `training` rows are kept."""
    X = problem.constructor_arguments["X"]
    return X[rows][:, training] if is_gram(problem) else X[rows]


def is_gram(problem: AnyProblem) -> bool:
    return isinstance(problem.constructor_arguments.get("kernel"), Precomputed)


def _on_rows(value: Any, rows: Indices, n: int) -> object:
    """These rows of an argument that has an entry for each of n rows. Any other stays as it is.

    An n × n array, such as the Laplacian of a graph, loses the other columns too.
    """
    if type(value) is dict:
        return {key: _on_rows(each, rows, n) for key, each in value.items()}
    if type(value) in (list, tuple):
        if len(value) != n:  # it may hold several such arrays
            return type(value)(_on_rows(each, rows, n) for each in value)
        chosen = [value[row] for row in rows]
        if all(isinstance(each, list | tuple) and len(each) == n for each in value):
            return [[each[row] for row in rows] for each in chosen]
        return type(value)(chosen)
    shape = getattr(value, "shape", ())
    if shape[:1] != (n,):
        return value
    if hasattr(value, "iloc"):  # pandas, whose square brackets take labels
        return value.iloc[rows, rows] if shape == (n, n) else value.iloc[rows]
    indexable = value.tocsr() if sparse.issparse(value) else value
    return indexable[rows][:, rows] if shape == (n, n) else indexable[rows]


def values_on_rows(values: Values, rows: Indices, n: int) -> dict[str, Any]:
    return {name: _on_rows(each, rows, n) for name, each in values.items()}


def on_rows(problem: AnyProblem, rows: Indices) -> AnyProblem:
    """The same problem on only these rows of its data."""
    others = {name: each for name, each in problem.constructor_arguments.items() if name != "X"}
    arguments = values_on_rows(others, rows, problem.n_samples)
    if isinstance(by_class := arguments.get("class_weight"), Mapping):  # a rare one may be missing
        present = set(cast(Any, problem).labels.values[rows].tolist())
        arguments["class_weight"] = {key: each for key, each in by_class.items() if key in present}
    arguments["X"] = rows_of_X(problem, rows, rows)
    kind = type(problem)
    if not is_gram(problem):
        return rebuild(kind, arguments, problem.columns)
    part = kind(**arguments)
    inherit_test(problem.X, part.X)
    return part

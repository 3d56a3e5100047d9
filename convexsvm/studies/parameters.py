"""Copies of a problem on other rows, or with other values of its parameters."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.supplied import BasisKernel, Precomputed
from convexsvm.model.arguments import rebuild
from convexsvm.model.problem import AnyProblem, Problem
from convexsvm.model.program import AnyProgram, Program
from convexsvm.numerics.arrays import Indices, Matrix

Subject: TypeAlias = AnyProblem | AnyProgram  # what a study is about
Values: TypeAlias = Mapping[str, object]  # of some parameters, by name

_BY_ROW = ("y", "t", "sample_weight")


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
    own = {name: value for name, value in values.items() if name in problem.constructor_arguments}
    problem = problem.replace(**own)
    if not (others := {name: value for name, value in values.items() if name not in own}):
        return problem
    holder = "basis" if "basis" in problem.constructor_arguments else "kernel"
    part: Any = problem.constructor_arguments.get(holder)  # a kernel or a basis, of any class
    part = part.basis if isinstance(part, BasisKernel) else part
    names = _parameter_names(part)
    if unknown := [name for name in others if name not in names]:
        ours = [name for name in problem.constructor_arguments if name not in ("X", "y", "t")]
        raise InputError(
            f"{problem!r} has no parameter {unknown[0]!r}. It has {', '.join(ours + names)}."
        )
    if "count" in others:
        part = part.resized(others.pop("count"))
    return problem.replace(**{holder: dataclasses.replace(part, **others)})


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


def on_rows(problem: AnyProblem, rows: Indices) -> AnyProblem:
    """The same problem on only these rows of its data."""
    given = {name: problem.constructor_arguments.get(name) for name in _BY_ROW}
    changes = {name: np.asarray(each)[rows] for name, each in given.items() if each is not None}
    arguments: dict[str, Any] = (
        problem.constructor_arguments | changes | {"X": rows_of_X(problem, rows, rows)}
    )
    kind = type(problem)
    return kind(**arguments) if is_gram(problem) else rebuild(kind, arguments, problem.columns)

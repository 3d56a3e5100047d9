"""Changing a problem's rows, and by name its own parameters, its kernel's or its basis's."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from convexsvm.errors import InputError
from convexsvm.features.kernels.bases import Basis
from convexsvm.features.kernels.supplied import BasisKernel, Precomputed
from convexsvm.model.arguments import rebuild
from convexsvm.model.problem import Problem
from convexsvm.model.program import Program

Subject: TypeAlias = Problem[Any, Any] | Program[Any]

_BY_ROW = ("y", "t", "sample_weight")


def problem_of(subject: Any) -> Problem[Any, Any]:
    problem = subject.problem if isinstance(subject, Program) else subject
    if not isinstance(problem, Problem):
        raise InputError(
            "A study takes a problem such as SoftMargin(X, y), or an edited program, and this is "
            f"a {type(subject).__name__}."
        )
    return problem


def like(subject: Subject, problem: Problem[Any, Any]) -> Subject:
    """The problem, with the subject's statement and edits if it has any."""
    return subject.on(problem) if isinstance(subject, Program) else problem


def keeps_features(problem: Problem[Any, Any], name: str) -> bool:
    """Whether problems that differ only in this parameter have the same points and kernel."""
    return name in problem.arguments and name not in ("X", "kernel", "basis", "intercept")


def changed(problem: Problem[Any, Any], values: Mapping[str, Any]) -> Problem[Any, Any]:
    own = {name: value for name, value in values.items() if name in problem.arguments}
    problem = problem.replace(**own)
    if not (others := {name: value for name, value in values.items() if name not in own}):
        return problem
    holder = "basis" if "basis" in problem.arguments else "kernel"
    part: Any = problem.arguments.get(holder)
    part = part.basis if isinstance(part, BasisKernel) else part
    names = _parameter_names(part)
    if unknown := [name for name in others if name not in names]:
        ours = [name for name in problem.arguments if name not in ("X", "y", "t")]
        raise InputError(
            f"{problem!r} has no parameter {unknown[0]!r}. It has {', '.join(ours + names)}."
        )
    if "count" in others:
        part = part.resized(others.pop("count"))
    return problem.replace(**{holder: dataclasses.replace(part, **others)})


def _parameter_names(part: Any) -> list[str]:
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    names = [each.name for each in fields if each.name not in ("left", "right", "function")]
    return names + ["count"] * (isinstance(part, Basis) and hasattr(part, "resized"))


def points(problem: Problem[Any, Any], rows: Any, training: Any) -> Any:
    """These rows of X, as a problem on the `training` rows takes them."""
    X = problem.arguments["X"]
    return X[rows][:, training] if is_gram(problem) else X[rows]


def is_gram(problem: Problem[Any, Any]) -> bool:
    return isinstance(problem.arguments.get("kernel"), Precomputed)


def on_rows(problem: Problem[Any, Any], rows: Any) -> Problem[Any, Any]:
    given = {name: problem.arguments.get(name) for name in _BY_ROW}
    changes = {name: np.asarray(each)[rows] for name, each in given.items() if each is not None}
    arguments = problem.arguments | changes | {"X": points(problem, rows, rows)}
    kind = type(problem)
    return kind(**arguments) if is_gram(problem) else rebuild(kind, arguments, problem.columns)

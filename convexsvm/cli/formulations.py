"""What --formulation names: one of ours, or one in a user's Python file."""

import argparse
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import cloudpickle

import convexsvm as cs
from convexsvm.cli.printing import prints_aside
from convexsvm.model.signatures import Signature, is_formulation, signature_of
from convexsvm.model.subclasses.overrides import is_ours
from convexsvm.phrases import listed

AnyProblem: TypeAlias = cs.Problem[Any, Any]

BUILT_IN: dict[str, type] = {
    "soft-margin": cs.SoftMargin,
    "hard-margin": cs.HardMargin,
    "squared-hinge": cs.SquaredHinge,
    "nu-svm": cs.NuSVM,
    "l1-svm": cs.L1SVM,
    "ls-svm": cs.LSSVM,
    "nearest-hulls": cs.NearestHulls,
    "logistic": cs.Logistic,
    "crammer-singer": cs.CrammerSinger,
    "weston-watkins": cs.WestonWatkins,
    "one-class": cs.OneClass,
    "svdd": cs.SVDD,
    "epsilon-svr": cs.EpsilonSVR,
    "nu-svr": cs.NuSVR,
    "huber-regression": cs.HuberRegression,
    "quantile-regression": cs.QuantileRegression,
    "least-squares": cs.LeastSquares,
    "kernel-ridge": cs.KernelRidge,
    "lasso": cs.Lasso,
    "elastic-net": cs.ElasticNet,
}


@dataclass(frozen=True)
class Choice:
    """The word after --formulation. With a `file`, it is the `name` in there, or its only one."""

    word: str
    file: Path | None = None
    name: str = ""

    @classmethod
    def read(cls, word: str) -> "Choice":
        """The type of the flag. The file is not run until its formulation is needed."""
        if word in BUILT_IN:
            return cls(word)
        if word.lower().endswith(".py"):
            return cls(word, Path(word).expanduser())
        file, _, name = word.rpartition(":")  # a path on Windows has a colon too
        if not file:
            raise argparse.ArgumentTypeError(
                f"invalid choice: {word!r}. Give FILE.py:NAME, or one of {', '.join(BUILT_IN)}."
            )
        return cls(word, Path(file).expanduser(), name)

    @cached_property
    def _class(self) -> type:
        return BUILT_IN[self.word] if self.file is None else _find(self.file, self.name)

    @property
    def build(self) -> Callable[..., AnyProblem]:
        return self._class

    @property
    def signature(self) -> Signature:
        return signature_of(self._class)


DEFAULT = Choice("soft-margin")


@contextmanager
def naming_lines_of(file: Path | None) -> Iterator[None]:
    """Turn an error that came through the user's file into bad input, and say on which line."""
    try:
        yield
    except (BrokenPipeError, MemoryError):
        raise
    except Exception as error:
        line = None if file is None else _last_line_in(file, error)
        if line is None:
            raise
        if isinstance(error, cs.ConvexSVMError):
            error.args = (f"{file}, line {line}: {error}",)
            raise
        text = error.msg if isinstance(error, SyntaxError) else str(error).strip()
        raise cs.InputError(f"{file}, line {line}: {type(error).__name__}: {text}") from error


def _last_line_in(file: Path, error: BaseException) -> int | None:
    """The innermost, which is in the error's cause if the library has passed that on."""
    if error.__cause__ is not None and (line := _last_line_in(file, error.__cause__)):
        return line
    path = str(file.absolute())
    if isinstance(error, SyntaxError) and error.filename == path:
        return error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    return next((each.lineno for each in reversed(frames) if each.filename == path), None)


def _find(file: Path, name: str) -> type:
    members = vars(_run(file))
    found = [key for key, each in members.items() if is_formulation(each) and not is_ours(each)]
    if not name and len(found) == 1:
        name = found[0]
    if is_formulation(chosen := members.get(name)):
        assert isinstance(chosen, type)
        return chosen
    has = f"It has {listed(found)}." if found else "It has none."
    if not name:
        raise cs.InputError(f"Name the formulation, as in --formulation {file}:NAME. {has}")
    if name not in members:
        raise cs.InputError(f"{file} has no formulation named {name!r}. {has}")
    raise cs.InputError(
        f'{name} in {file} is not a formulation. Put @cs.formulation("binary"), or its own kind, '
        "above a function of m, or give a subclass of Classifier or Regressor that has a primal."
    )


def _run(file: Path) -> ModuleType:
    """As an import would, so not its `if __name__ == "__main__"`. It may import its neighbours."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise cs.InputError(f"--formulation cannot read {file}: {error.strerror}.") from None
    if file.suffix.lower() == ".ipynb" or b"\0" in source:
        raise cs.InputError(f"--formulation takes a .py file in UTF-8, and {file} is not one.")
    module = ModuleType("__formulation__")  # its own name might hide a module, as random.py would
    module.__file__ = str(file.absolute())
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # for the worker of compare, which has no such one
    sys.path.append(str(file.absolute().parent))
    try:
        with prints_aside():
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except SystemExit:
        raise cs.InputError(
            f'{file} exits when it is loaded. Put that code under if __name__ == "__main__".'
        ) from None
    return module

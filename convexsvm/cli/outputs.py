"""The files that a command writes."""

import io
import os
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.cli.formulations import AnyProblem
from convexsvm.interop import writing
from convexsvm.interop.libsvm_export import integer_labels, model_file, require_libsvm_kernel
from convexsvm.interop.reading.loading import Data
from convexsvm.model.subclasses.overrides import has_built_in_form

_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def require_writable(flag: str, path: Path, taken: Iterable[Path | None]) -> None:
    """Raise unless `path` can be written, and is none of the other files of this command."""
    for other in filter(None, taken):
        is_linked = os.path.exists(path) and os.path.exists(other) and path.samefile(other)
        if is_linked or os.path.realpath(path) == os.path.realpath(other):
            raise cs.InputError(f"{flag} would overwrite {other}. Name another file.")
    try:
        writing.require_writable(path)
    except writing.UnwritableError as error:
        raise cs.InputError(f"{flag} cannot write {path}: {error.reason}") from error


def require_model_savable(
    problem: AnyProblem, data: Data, path: Path, taken: list[Path | None]
) -> None:
    """Raise unless --output can save a solution of this problem, with any file of its scaling."""
    if not is_pickle(path):
        _require_libsvm_model(problem)
    require_writable("--output", path, taken)
    if data.scaling:
        if writing.is_stream(path):
            raise cs.InputError(
                f"With --{data.scaling.kind}, --output writes a second file beside the model, and "
                f"{path} is a pipe, a device or the command's own output. Name a file."
            )
        require_writable("--output", _range_path(path), taken)


def is_pickle(path: Path) -> bool:
    return path.suffix.lower() in (".pickle", ".pkl")


def _require_libsvm_model(problem: AnyProblem) -> None:
    instead = "Name a .pickle file, which keeps any solution for Python."
    if not hasattr(problem, "kernel"):
        raise cs.InputError(
            f"--output needs support vectors, and least squares has none. {instead}"
        )
    if not has_built_in_form(problem):
        raise cs.InputError(f"--output has no LIBSVM model for {type(problem).__name__}. {instead}")
    require_libsvm_kernel(problem.kernel)


def save_model(solution: cs.Solution, data: Data, path: Path) -> dict[str, Any]:
    """Write a LIBSVM model or a pickle, and beside it the ranges of any scaling.

    The result names the files, and has `notes` on what the model must be given to predict the same.
    """
    indices = data.training.model_indices
    saved: dict[str, Any] = {"model": str(path)}
    ranges = _range_path(path)
    if is_pickle(path):
        contents = {path: pickle.dumps(solution)}
        notes = ["It takes the features that were read, in their order."]
    else:
        assert isinstance(solution, cs.KernelSolution)
        contents, notes = {path: model_file(solution, indices)}, _libsvm_notes(data)
        if data.classes:
            names = data.classes.names.tolist()
            saved["labels"] = dict(zip(map(str, names), integer_labels(names), strict=True))
    if data.scaling:
        contents[ranges] = data.scaling.range_file(indices)
        saved["range"] = str(ranges)
        notes.append(f"It takes scaled features. Scale new data with: svm-scale -r {ranges}")
        if indices[0] == 0:
            notes.append("svm-scale passes over an index 0 that is left out, so write 0:0 there.")
    elif os.path.exists(ranges):
        notes.append(f"It takes unscaled features, so {ranges} does not belong to it.")
    writing.write(contents)
    return saved | {"notes": notes}


def _libsvm_notes(data: Data) -> list[str]:
    """Where a model's labels and indices are not what the file would lead one to expect."""
    notes, account = [], data.training.account
    if data.classes and integer_labels(names := data.classes.names.tolist()) != names:
        notes.append("Its label -1 is {!r}, and 1 is {!r}.".format(*names))
    if "features" in account.fields:
        notes.append("Its indices count the features that were read, from 1.")
    elif "dropped_columns" in account.fields:
        notes.append("Its indices are not the file's: they count the features kept, from 1.")
    elif data.training.model_indices[0] == 0:
        notes.append("Its indices count from 0, as the file's do.")
    return notes


def require_picture_savable(path: Path, taken: list[Path | None]) -> None:
    """Raise unless --plot can write this file."""
    if path.suffix.lower() not in _PICTURES:
        raise cs.InputError(f"--plot {path}: the name must end in one of {', '.join(_PICTURES)}.")
    require_writable("--plot", path, taken)


def save_picture(solution: cs.Solution, data: Data, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    from convexsvm.plots.picture import SIZE

    figure = Figure(SIZE, layout="compressed")
    solution.plot(ax=figure.add_subplot())
    if data.scaling and solution.sample.points is not None:
        figure.supxlabel(f"The features are as --{data.scaling.kind} left them.", size=9)
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    writing.write({path: picture.getvalue()})


def _range_path(model: Path) -> Path:
    """Where the scaling of a model is saved, in the format of svm-scale."""
    return Path(f"{model}.range")

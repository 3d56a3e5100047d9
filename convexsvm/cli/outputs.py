"""The files that a command writes."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.cli.problem_options import AnyProblem
from convexsvm.interop import writing
from convexsvm.interop.libsvm_export import integer_labels, model_file, require_libsvm_kernel
from convexsvm.interop.reading.loading import Data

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
    if not hasattr(problem, "kernel"):
        raise cs.InputError("--output needs support vectors, and least squares has none.")
    require_libsvm_kernel(problem.kernel)
    require_writable("--output", path, taken)
    if data.scaling:
        if writing.is_stream(path):
            raise cs.InputError(
                f"With --{data.scaling.kind}, --output writes a second file beside the model, and "
                f"{path} is a pipe, a device or the command's own output. Name a file."
            )
        require_writable("--output", _range_path(path), taken)


def save_model(solution: cs.KernelSolution, data: Data, path: Path) -> dict[str, Any]:
    """Write a LIBSVM model, and beside it the ranges of any scaling.

    The result names the files, and has `notes` on what LIBSVM must be given to predict the same.
    """
    indices = data.training.model_indices
    contents = {path: model_file(solution, indices)}
    saved: dict[str, Any] = {"model": str(path)}
    notes, account, ranges = [], data.training.account, _range_path(path)
    if data.classes:
        names = data.classes.names.tolist()
        saved["labels"] = dict(zip(map(str, names), integer_labels(names), strict=True))
        if integer_labels(names) != names:
            notes.append("Its label -1 is {!r}, and 1 is {!r}.".format(*names))
    if "features" in account.fields:
        notes.append("Its indices count the features that were read, from 1.")
    elif "dropped_columns" in account.fields:
        notes.append("Its indices are not the file's: they count the features kept, from 1.")
    elif indices[0] == 0:
        notes.append("Its indices count from 0, as the file's do.")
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


def require_picture_savable(path: Path, taken: list[Path | None]) -> None:
    """Raise unless --plot can write this file."""
    if path.suffix.lower() not in _PICTURES:
        raise cs.InputError(f"--plot {path}: the name must end in one of {', '.join(_PICTURES)}.")
    require_writable("--plot", path, taken)


def save_picture(solution: cs.Solution, data: Data, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    from convexsvm.plots.style import SIZE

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

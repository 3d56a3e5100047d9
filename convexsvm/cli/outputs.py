"""The files that a command writes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import convexsvm as cs
from convexsvm.interop.libsvm_export import integer_labels, require_libsvm_kernel
from convexsvm.interop.reading.files import write
from convexsvm.interop.reading.loading import Data

_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def require_writable(flag: str, path: Path, taken: Iterable[Path | None]) -> None:
    """Raise unless `path` can be written, and is none of the other files of this command."""
    try:
        for other in filter(None, taken):
            is_linked = path.exists() and other.exists() and path.samefile(other)
            if is_linked or os.path.realpath(path) == os.path.realpath(other):
                raise cs.InputError(f"{flag} would overwrite {other}. Name another file.")
        if not os.path.lexists(path):
            path.touch()
            path.unlink()
        elif not path.is_fifo():  # whose reader would take this for the end
            path.open("a").close()
    except OSError as error:
        raise cs.InputError(f"{flag} cannot write {path}: {error.strerror}.") from error


def require_model_savable(problem: Any, data: Data, path: Path, taken: list[Path | None]) -> None:
    if not hasattr(problem, "kernel"):
        raise cs.InputError("--output needs support vectors, and least squares has none.")
    require_libsvm_kernel(problem.kernel)
    require_writable("--output", path, taken)
    if data.scaling:
        require_writable("--output", _range_path(path), taken)


def save_model(solution: Any, data: Data, path: Path) -> dict[str, Any]:
    """Gives the files, and `notes` on what LIBSVM must be given to predict the same."""
    cs.save_libsvm(solution, path)
    saved: dict[str, Any] = {"model": str(path)}
    notes, account, ranges = [], data.training.account, _range_path(path)
    if data.classes:
        names = data.classes.names.tolist()
        saved["labels"] = dict(zip(map(str, names), integer_labels(names), strict=True))
        if integer_labels(names) != names:
            notes.append("Its label -1 is {!r}, and 1 is {!r}.".format(*names))
    if "features" in account.fields:
        notes.append("Its indices count the features that were read, from 1.")
    elif "dropped_columns" in account.fields or "from 0" in account.form:
        notes.append("Its indices are not the file's: they count the features kept, from 1.")
    if data.scaling:
        write(ranges, data.scaling.range_file())
        saved["range"] = str(ranges)
        notes.append(f"It takes scaled features. Scale new data with: svm-scale -r {ranges}")
    elif os.path.exists(ranges):
        notes.append(f"It takes unscaled features, so {ranges} does not belong to it.")
    return saved | {"notes": notes}


def require_picture_savable(path: Path, taken: list[Path | None]) -> None:
    if path.suffix.lower() not in _PICTURES:
        raise cs.InputError(f"--plot {path}: the name must end in one of {', '.join(_PICTURES)}.")
    require_writable("--plot", path, taken)


def save_picture(solution: Any, data: Data, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    from convexsvm.plots.style import SIZE

    figure = Figure(SIZE, layout="compressed")
    solution.plot(ax=figure.add_subplot())
    if data.scaling and solution.sample.points is not None:
        figure.supxlabel(f"The features are as --{data.scaling.kind} left them.", size=9)
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise cs.InputError(f"--plot cannot write {path}: {error.strerror}.") from error


def _range_path(model: Path) -> Path:
    return Path(f"{model}.range")

"""The options that name data files and say how to read them."""

import argparse
import dataclasses
import os
import re
from pathlib import Path
from typing import Any

from convexsvm.errors import InputError
from convexsvm.interop.reading.dataset import ReadOptions, Target
from convexsvm.interop.reading.layout import DELIMITERS
from convexsvm.interop.reading.loading import Data, load
from convexsvm.interop.reading.scaling import SCALE, STANDARDIZE

_READ_OPTIONS = [field.name for field in dataclasses.fields(ReadOptions) if field.name != "target"]
_LIST_OPTIONS = ("drop", "encode", "classes", "skip")
_DECIMALS = {"point": ".", "comma": ","}


def configure(
    parser: argparse.ArgumentParser, *, several: bool = False, is_first: bool = False
) -> None:
    """With `is_first`, another file follows, so the data file cannot be taken back from a flag."""
    about = "a LIBSVM or ARFF file, or a table such as CSV; it may be compressed"
    if is_first:
        parser.add_argument("files", metavar="DATA", help=about)
    else:
        parser.add_argument("files", nargs="*" if several else "?", metavar="FILE", help=about)
    group = parser.add_argument_group(
        "reading the data", "A COLUMN is a heading, or a number from 1."
    )
    add = group.add_argument
    lists: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--label", metavar="COLUMN", help="the labels (default: the last column not dropped)")
    add("--classes", **lists, metavar="SIDE", help="the classes: each a label, a list a,b or rest")
    add("--drop", **lists, metavar="COLUMN", help="leave these columns out")
    add("--encode", **lists, metavar="COLUMN", help="make a 0/1 feature of each value in these")
    add("--drop-missing", action="store_true", help="leave out the rows with a missing cell")
    add("--skip", **lists, metavar="LINE", help="leave out these lines, such as 2 or 1-60")
    scale = group.add_mutually_exclusive_group().add_argument
    scaling: dict[str, Any] = {"dest": "scaling", "action": "store_const"}
    scale(
        "--standardize",
        **scaling,
        const=STANDARDIZE,
        help="give each feature mean 0 and variance 1",
    )
    scale(
        "--scale", **scaling, const=SCALE, help="scale each feature to [-1, 1], as svm-scale does"
    )
    add(
        "--no-precomputed",
        dest="precomputed",
        action="store_false",
        default=None,
        help="index 0 of a LIBSVM file is a feature, not a serial number before kernel values",
    )
    add(
        "--encoding",
        type=encoding,
        metavar="NAME",
        help="how the text is encoded, such as cp1252 (default: utf-8)",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table starts with headings (default: if its first row has no numbers)",
    )
    for flag, marks in (("--delimiter", DELIMITERS), ("--decimal", _DECIMALS)):
        names = {mark: name for name, mark in marks.items()} | {r"\t": "tab"}
        add(
            flag,
            type=lambda word, names=names: names.get(word, word),  # type: ignore[misc]
            choices=marks,
            help="default: found from the content",
        )


def encoding(name: str) -> str:
    """The type of --encoding. argparse turns its ValueError into a message with this name."""
    try:
        "text".encode(name)
    except LookupError:
        raise ValueError(name) from None
    return name


def files(options: argparse.Namespace) -> list[Path]:
    """The FILE arguments.

    In `--drop id data.csv`, argparse gives the file to --drop. It is taken back here.
    """
    given = options.files
    if not given:
        given = [
            word
            for name in _LIST_OPTIONS
            for word in vars(options)[name][1:]
            if os.path.isfile(word)
        ]
        for name in _LIST_OPTIONS:
            vars(options)[name] = [word for word in vars(options)[name] if word not in given]
        options.files = given
    return [Path(word) for word in ([given] if isinstance(given, str) else given)]


def file(options: argparse.Namespace) -> Path:
    """The one FILE of a command that takes no more."""
    found = files(options)
    if len(found) == 1:
        return found[0]
    lists = [
        f"--{name} {' '.join(vars(options)[name])}" for name in _LIST_OPTIONS if vars(options)[name]
    ]
    if lists and not found:
        raise InputError(f"Give one FILE of data. No word in {' '.join(lists)} is a file.")
    raise InputError("Give one FILE of data.")


def read(path: Path, options: argparse.Namespace, target: Target, test: Path | None = None) -> Data:
    """Read a training file and any test file as the flags say."""
    how = _read_options(options, target)
    if options.kernel == "precomputed" and how.precomputed is None:
        how = dataclasses.replace(how, precomputed=True)
    return load(path, how, test)


def given_flags(options: argparse.Namespace) -> list[str]:
    """The flags that were given for the data."""
    return _read_options(options, "none").flags(_READ_OPTIONS)


def _read_options(options: argparse.Namespace, target: Target) -> ReadOptions:
    given = {name: vars(options)[name] for name in _READ_OPTIONS}
    given["skip"] = _spans(options.skip)
    return ReadOptions(target, **given)


def _spans(words: list[str]) -> list[range]:
    """The lines that the words of --skip name, such as 2 or 1-60."""
    spans = []
    for word in filter(None, ",".join(words).replace(" ", "").split(",")):
        span = re.fullmatch(r"([1-9]\d{0,9})(?:-(\d{1,10}))?", word)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise InputError(
                f"--skip has {word!r}. Give line numbers, counted from 1, such as 2 or 1-60."
            )
        spans.append(range(int(span[1]), int(span[2] or span[1]) + 1))
    return spans

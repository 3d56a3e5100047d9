"""A training file and its test file, read alike and scaled by the training rows."""

from pathlib import Path
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.arff_header import is_arff
from convexsvm.interop.reading.classes import Classes
from convexsvm.interop.reading.dataset import Dataset, ReadOptions
from convexsvm.interop.reading.files import garbled, reading
from convexsvm.interop.reading.libsvm_format import is_libsvm
from convexsvm.interop.reading.libsvm_reader import LibsvmReader
from convexsvm.interop.reading.scaling import Scaling
from convexsvm.interop.reading.table_reader import TableReader


class Data(NamedTuple):
    training: Dataset
    test: Dataset | None
    classes: Classes | None
    scaling: Scaling | None


def load(path: Path, options: ReadOptions, test_path: Path | None = None) -> Data:
    with reading(path, options.encoding) as text:
        if options.precomputed:
            options.refuse(["scaling", "encode"], "is for features, not precomputed kernel values.")
        is_sparse = _is_sparse(text, options)
        reader = LibsvmReader(text, options) if is_sparse else TableReader(text, options)
        training, test = reader.training, None
        for note in garbled(text, options.encoding):
            training.account.say("note", note)
        scaling = Scaling.fit(options.scaling, training) if options.scaling else None
    if test_path is not None:
        with reading(test_path, options.encoding) as text:
            if is_sparse != _is_sparse(text, options):
                raise InputError(
                    f"The training file is {'LIBSVM format' if is_sparse else 'a table'}, and "
                    "this is not. Give --test a file of the same kind."
                )
            test = reader.test(text)
            test = scaling.apply(test) if scaling else test
    training = scaling.apply(training) if scaling else training
    return Data(training, test, reader.targets.classes, scaling)


def _is_sparse(text: str, options: ReadOptions) -> bool:
    # A table with spaces and a column of times, such as 12:30, can pass for LIBSVM format.
    return options.delimiter is None and not is_arff(text) and is_libsvm(text)

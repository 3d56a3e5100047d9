"""A training file and its test file, read alike and scaled by the training rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from convexsvm.errors import InputError
from convexsvm.interop.reading.arff_format import is_arff
from convexsvm.interop.reading.dataset import Account, Dataset, ReadOptions
from convexsvm.interop.reading.files import encoding_hint, reading
from convexsvm.interop.reading.labels import Classes
from convexsvm.interop.reading.libsvm_format import LibsvmReader, is_libsvm
from convexsvm.interop.reading.scaling import Scaling
from convexsvm.interop.reading.table_reader import TableReader
from convexsvm.phrases import on_lines


class Data(NamedTuple):
    training: Dataset
    test: Dataset | None
    classes: Classes | None
    scaling: Scaling | None


def load(path: Path, options: ReadOptions, test_path: Path | None = None) -> Data:
    """Read a table, an ARFF file or a LIBSVM file, and perhaps a test file of the same kind."""
    with reading(path, options.encoding) as whole_text:
        if options.precomputed:
            options.refuse(["scaling", "encode"], "is for features, not precomputed kernel values.")
        text, account = _skip_lines(whole_text, options.skip)
        reader = _reader_for(text, options)(text, options, account)
        if hint := encoding_hint(whole_text, options.encoding):
            account.say("note", hint)
        scaling = Scaling.fit(options.scaling, reader.training) if options.scaling else None

    training = scaling.apply(reader.training) if scaling else reader.training
    test = _load_test(test_path, options, reader, scaling) if test_path else None
    return Data(training, test, reader.targets.classes, scaling)


def _load_test(
    path: Path, options: ReadOptions, reader: LibsvmReader | TableReader, scaling: Scaling | None
) -> Dataset:
    # The same lines of another file are other points, so only those above the data are skipped.
    preamble = [range(span.start, min(span.stop, reader.first_line)) for span in options.skip]
    with reading(path, options.encoding) as whole_text:
        text, account = _skip_lines(whole_text, preamble)
        if _reader_for(text, options) is not type(reader):
            kind = "a table" if isinstance(reader, TableReader) else "LIBSVM format"
            raise InputError(
                f"The training file is {kind}, and this is not. Give --test a file of the same "
                "kind."
            )
        test = reader.read_test(text, account)
        return scaling.apply(test) if scaling else test


def _reader_for(text: str, options: ReadOptions) -> type[LibsvmReader] | type[TableReader]:
    # A table with spaces and a column of times, such as 12:30, can pass for LIBSVM format.
    if options.delimiter is None and not is_arff(text) and is_libsvm(text):
        return LibsvmReader
    return TableReader


def _skip_lines(text: str, spans: Sequence[range]) -> tuple[str, Account]:
    """Empty these lines, so that the others keep their numbers, and start the file's account."""
    account = Account()
    if not spans:
        return text, account
    lines = text.split("\n")
    named = {k for span in spans for k in range(span.start, min(span.stop, len(lines) + 1))}
    skipped = sorted(number for number in named if lines[number - 1].strip())
    for number in skipped:
        lines[number - 1] = ""
    if skipped:
        account.say("skipped", on_lines(skipped), skipped_lines=skipped)
    return "\n".join(lines), account

"""What is written replaces a file only when it is complete, and no failure has the status 1."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import convexsvm as cs
from convexsvm.cli import main
from convexsvm.comparison.result import Comparison

resource = pytest.importorskip("resource")

DATA = "1,a\n3,a\n2,b\n4,b\n"
SOLUTION = cs.SoftMargin([1, 3, 2, 4], [0, 0, 1, 1]).solve()
needs_a_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # or Python may keep half a .pyc
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def folder():
    return {path.name: path.read_text() for path in Path().iterdir() if path.is_file()}


def shell(line, **options):
    command = [sys.executable, "-m", "convexsvm", *line.split()]
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": paths}
    return subprocess.run(command, env=environment, timeout=120, **options)


@pytest.mark.parametrize("flags", ["--output old", "--output old --scale", "--plot old.svg"])
def test_a_failed_write_keeps_the_old_files(run, flags):
    files = {"data": DATA, "old": "kept", "old.range": "kept", "old.svg": "kept"}
    run("solve data --plot old.svg", data=DATA)  # which lets matplotlib write its caches
    for name, text in files.items():
        Path(name).write_text(text)
    with files_limited_to(60):
        assert "File too large" in run(f"solve data --json {flags}", 2)
    assert folder() == files


@needs_a_full_device
def test_a_model_is_not_replaced_without_its_range_file(run):
    Path("old.range").symlink_to("/dev/full")
    assert "No space left" in run(
        "solve data --json --scale --output old", 2, data=DATA, old="kept"
    )
    assert folder() == {"data": DATA, "old": "kept"}


def test_the_librarys_own_writers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("kept")
    for save in (Comparison(pd.DataFrame()).save, lambda path: cs.save_libsvm(SOLUTION, path)):
        for name in ("old.csv", "new.csv"):
            with files_limited_to(20), pytest.raises(cs.InputError, match="cannot be written"):
                save(name)
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        cs.save_libsvm(SOLUTION, "old.csv")
    assert folder() == {"old.csv": "kept"}


def test_links_permissions_and_pipes_stay_what_they_are(tmp_path):
    target, link, pipe, plain = (tmp_path / name for name in ("target", "link", "pipe", "plain"))
    link.symlink_to("target")
    plain.touch()
    cs.save_libsvm(SOLUTION, link)
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    cs.save_libsvm(SOLUTION, link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        cs.save_libsvm(SOLUTION, pipe)
        assert reader.read() == target.read_bytes()


def test_a_model_on_an_output_that_is_redirected_in_cp1252(tmp_path):
    (tmp_path / "data").write_text(DATA)
    with open(tmp_path / "log", "wb") as log:
        assert not shell("solve data --output /dev/stdout", stdout=log, cwd=tmp_path).returncode
    printed = (tmp_path / "log").read_text("utf-8")
    assert 0 < printed.index("f ≤ 0") < printed.index("svm_type c_svc") < printed.index("Saved")


@needs_a_full_device
def test_a_full_standard_output(tmp_path):
    (tmp_path / "data").write_text(DATA)
    with open("/dev/full", "wb") as full:
        done = shell("solve data", stdout=full, stderr=subprocess.PIPE, cwd=tmp_path)
        assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
        assert b"No space left" in done.stderr
        assert (
            shell("solve data -C inf --json", stdout=full, stderr=full, cwd=tmp_path).returncode
            == 2
        )


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ZeroDivisionError("oops"), 3, "ZeroDivisionError: oops"),
        (BaseException("a panic"), 3, "a panic"),
        (MemoryError(), 3, "not enough memory"),
        (OSError(errno.EROFS, "Read-only file system", "cache"), 2, "cache: Read-only"),
    ],
)
def test_an_unexpected_failure_is_no_verdict(monkeypatch, capsys, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(cs.LeastSquares, "solve", fail)
    assert main(["demo"]) == status
    assert message in capsys.readouterr().err

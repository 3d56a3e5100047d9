import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from convexsvm.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the tests that press it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_workers(monkeypatch):
    """A comparison that wants a worker ends there, as at Ctrl-C, with the rows that it resumed."""

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", interrupt)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Saves the files, runs a command line, and gives its JSON, its text, or its error."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0, **files):
        for name, content in files.items():
            content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found, (out, errors) = main(shlex.split(line)), capsys.readouterr()
        assert found == status, errors
        if status == 2 and line.startswith("solve"):
            assert "objective" not in out
        return errors if status else json.loads(out) if "--json" in line else out

    return command

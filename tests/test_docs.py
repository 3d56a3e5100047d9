"""The code in the README and the docs runs, and prints what they say it does."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from convexsvm.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(block, names)
    session = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), names, page.name, str(page), 0
    )
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("convexsvm "):
            assert main(shlex.split(line, comments=True)[1:]) == 0
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists()

"""The code in the README, the docs and the docstrings runs, and prints what they say it does."""

import doctest
import inspect
import re
import shlex
from importlib import import_module
from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest

import convexsvm as cs
from convexsvm.cli import main
from docs import write_api

ROOT = Path(__file__).parent.parent
# The examples of the API reference are run as the docstrings that they come from.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {write_api.PAGE})]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("convexsvm/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]
PUBLIC = {
    f"{title}: {name}": thing
    for title, things in write_api.contents().items()
    for name, thing in things.items()
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    plt.switch_backend("agg")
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
    plt.close("all")


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_in_the_docstrings(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    failed, attempted = doctest.testmod(
        import_module(name),
        globs={"cs": cs, "np": np, "cp": cp},
        verbose=False,
        optionflags=doctest.ELLIPSIS,
    )
    plt.close("all")
    assert attempted
    assert not failed


@pytest.mark.parametrize("thing", PUBLIC.values(), ids=PUBLIC)
def test_a_public_name_has_an_example(thing):
    assert ">>> " in write_api.sections(thing).get("Examples", "")


def listed_parameters(thing):
    entries = write_api.entries(write_api.sections(thing).get("Parameters", ""))
    return {name for names, _, _ in entries for name in re.findall(r"\w+", names)}


def parameter_names(thing):
    return {each.name for each in write_api.parameters(thing)}


@pytest.mark.parametrize("thing", PUBLIC.values(), ids=PUBLIC)
def test_a_public_name_lists_its_parameters(thing):
    if write_api.is_called_by_users(thing):
        assert listed_parameters(thing) == parameter_names(thing)
    methods = write_api.members(thing) if inspect.isclass(thing) else {}
    for name, method in methods.items():
        if inspect.isfunction(method):
            # A method that replaces one of its base may leave the list to that.
            versions = [getattr(base, name) for base in thing.__mro__ if hasattr(base, name)]
            listed = next(filter(None, map(listed_parameters, versions)), set())
            assert listed == parameter_names(method), name


def test_the_api_reference_is_that_of_the_docstrings():
    assert write_api.PAGE.read_text("utf-8") == write_api.page(), "Run python docs/write_api.py"


def test_every_page_and_lesson_is_listed():
    for index, pattern in (("README.md", "docs/*.md"), ("examples/README.md", "examples/[0-9]*")):
        listed = (ROOT / index).read_text("utf-8")
        assert [each.name for each in ROOT.glob(pattern) if f"{each.name})" not in listed] == []

"""Write docs/api.md from the docstrings. A test fails if that page is out of date."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import convexsvm as cs

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

`python docs/write_api.py` writes this page from the docstrings. A class lists the methods that it
adds, and has those of its base too. Names are under `convexsvm` unless a heading says otherwise.
"""
# The first base that an object has decides its section.
KINDS = {
    "Problems": (cs.Problem, cs.Program),
    "Results": (cs.Solution, cs.ExactSolution, cs.Path, cs.CrossValidation, cs.Comparison),
    "Certificates": (cs.Certificate, cs.DualCheck),
    "Kernels and bases": (cs.Kernel, cs.Basis),
    "Errors": (cs.ConvexSVMError,),
}
FUNCTIONS, PARTS = "Functions", "Parts of a new formulation"


def own_text(thing):
    """Not a base's docstring, nor the signature that a dataclass has in place of one."""
    text = inspect.cleandoc(getattr(thing, "__doc__", None) or "")
    return "" if text.startswith(f"{getattr(thing, '__name__', '')}(") else text


def markdown(text):
    """Outside code, characters that Markdown would read as marks are escaped."""
    parts = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.M)
    parts[::2] = [re.sub(r"([*_|])|(<)(?=\w)", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def call(name, function):
    """The signature without its types."""
    kept = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(kept)}"


def members(kind, listed):
    """Those with a docstring that the class, or a base that is not listed, brings."""
    inherited = {base for each in kind.__mro__[1:] if each in listed for base in each.__mro__}
    found = {}
    for owner in kind.__mro__:
        if owner not in inherited and owner.__module__.startswith("convexsvm"):
            for name, member in vars(owner).items():
                member = getattr(member, "__func__", member)
                is_attribute = isinstance(member, property | cached_property)
                is_shown = is_attribute or (inspect.isfunction(member) and name == member.__name__)
                if is_shown and not name.startswith("_") and own_text(member):
                    shown = name if is_attribute else call(name, member)
                    found.setdefault(name, (shown, own_text(member)))
    return found.values()


def entry(name, thing, listed):
    lines = [f"### {name}"]
    if not inspect.isclass(thing):
        return [*lines, f"`{call(name, thing)}`", markdown(own_text(thing))]
    is_made = issubclass(thing, cs.Problem | cs.Kernel | cs.Basis | cs.Notation) or hasattr(
        thing, "fit"
    )
    heads = [f"`{call(name, thing)}`"] if is_made and not inspect.isabstract(thing) else []
    bases = [each.__name__ for each in thing.__mro__[1:] if each in listed][:1]
    heads += [f"Extends [{base}](#{base.lower()})." for base in bases]
    methods = [
        f"- `{shown}`: " + " ".join(markdown(text).split())
        for shown, text in members(thing, listed)
    ]
    return [*lines, *heads, markdown(own_text(thing)), "\n".join(methods)]


def section(thing):
    if not inspect.isclass(thing):
        return FUNCTIONS
    return next((title for title, kinds in KINDS.items() if issubclass(thing, kinds)), PARTS)


def public(module):
    names = getattr(module, "__all__", None) or [
        name
        for name, each in vars(module).items()
        if getattr(each, "__module__", "") == module.__name__ and not name.startswith("_")
    ]
    return {name: getattr(module, name) for name in sorted(names)}


def page():
    sections = {title: {} for title in (*KINDS, FUNCTIONS, PARTS)}
    for name, thing in public(cs).items():
        if inspect.ismodule(thing):
            sections[f"convexsvm.{name}"] = public(thing)
        else:
            sections[section(thing)][name] = thing
    listed = {each for things in sections.values() for each in things.values()}
    anchors = {title: re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in sections}
    blocks = [INTRODUCTION, "\n".join(f"- [{title}](#{anchors[title]})" for title in sections)]
    for title, things in sections.items():
        blocks.append(f"## {title}")
        # Bases come before what extends them.
        for name in sorted(
            things, key=lambda n: len({*getattr(things[n], "__mro__", ())} & listed)
        ):
            blocks += entry(name, things[name], listed)
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")

"""Write docs/api.md from the docstrings. A test fails if that page is out of date.

The docstrings are in NumPy's style. A member that has none is not public, and is left out.
"""

import inspect
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import convexsvm as cs

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

`python docs/write_api.py` writes this page from the docstrings. Names are under `convexsvm` unless
a heading says otherwise. A class lists the members that it adds, and has those of its base too. A
method that replaces one of its base takes the same parameters.

In shapes, n is the number of training points, d that of their columns, and m usually that of new
points. The examples assume `import convexsvm as cs`, `import numpy as np` and
`import cvxpy as cp`. `help()` shows further examples for the main methods.
"""
# The first base that an object has decides its section.
KINDS = {
    "Problems": (cs.Problem, cs.Program, cs.Derivation, cs.DerivedDual),
    "Results": (
        cs.Solution,
        cs.ExactSolution,
        cs.ExactProgramSolution,
        cs.Path,
        cs.CrossValidation,
        cs.Comparison,
    ),
    "Certificates": (cs.Certificate, cs.DualCheck),
    "Kernels and bases": (cs.Kernel, cs.Basis),
    "Errors": (cs.ConvexSVMError,),
}
FUNCTIONS, PARTS = "Functions", "Parts of a new formulation"
# The sections of a docstring that are lists: of names, and of the types that a call gives.
NAMES, RESULTS = ("Parameters", "Attributes"), ("Returns", "Raises")


# What is public.


def public(module):
    """The module's public objects by name."""
    names = getattr(module, "__all__", None) or [
        name
        for name, each in vars(module).items()
        if getattr(each, "__module__", "") == module.__name__ and not name.startswith("_")
    ]
    return {name: getattr(module, name) for name in sorted(names)}


def contents():
    """The public classes and functions by name, under the title of their section of the page."""
    found = {title: {} for title in (*KINDS, FUNCTIONS, PARTS)}
    for name, thing in public(cs).items():
        if inspect.ismodule(thing):
            found[f"convexsvm.{name}"] = public(thing)
        elif inspect.isclass(thing):
            titles = (title for title, kinds in KINDS.items() if issubclass(thing, kinds))
            found[next(titles, PARTS)][name] = thing
        else:
            found[FUNCTIONS][name] = thing
    return found


def members(kind, listed=()):
    """The public methods and properties of a class by name, less those of a base that is listed."""
    inherited = {base for each in kind.__mro__[1:] if each in listed for base in each.__mro__}
    found = {}
    for owner in kind.__mro__:
        if owner in inherited or not owner.__module__.startswith("convexsvm"):
            continue
        for name, member in vars(owner).items():
            member = getattr(member, "__func__", member)
            is_method = inspect.isfunction(member) and name == member.__name__  # not an alias
            is_property = isinstance(member, property | cached_property)
            if (is_method or is_property) and not name.startswith("_") and own_text(member):
                found.setdefault(name, member)
    return found


def is_called_by_users(thing):
    """Functions are, and so are some classes. The library makes the others, such as results."""
    if not inspect.isclass(thing):
        return True
    is_input = issubclass(thing, cs.Problem | cs.Kernel | cs.Basis | cs.Notation)
    return (is_input or hasattr(thing, "fit")) and not inspect.isabstract(thing)


def parameters(function):
    return [
        each
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]


# Reading a docstring.


def own_text(thing):
    """Its docstring, but not a base's, nor the signature that a dataclass has in place of one."""
    text = inspect.cleandoc(getattr(thing, "__doc__", None) or "")
    return "" if text.startswith(f"{getattr(thing, '__name__', '')}(") else text


def sections(thing):
    """The docstring's sections by title. The opening text has the title ""."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", own_text(thing), flags=re.M)
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(section):
    """Each line `subject : type`, where the type is optional, with the indented lines below it."""
    for head, description in re.findall(r"^(\S.*)((?:\n+ +.*)*)", section, re.M):
        subject, _, kind = head.partition(" : ")
        yield subject, kind, description


# Writing Markdown.


def markdown(text):
    """Outside code, characters that Markdown would read as marks are escaped."""
    parts = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.M)
    parts[::2] = [re.sub(r"([*_|])|(<)(?=\w)", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts).strip()


def one_line(text):
    return markdown(" ".join(text.split()))


def call(name, function):
    """The signature without its types, as code."""
    untyped = [each.replace(annotation=each.empty) for each in parameters(function)]
    return f"`{name}{inspect.Signature(untyped)}`"


def entry_lines(title, section):
    for subject, kind, description in entries(section):
        head = f"{title} {one_line(subject)}" if title in RESULTS else f"`{subject}`"
        if kind:
            head += f" ({one_line(kind)})"
        yield f"{head}: {one_line(description)}" if description else head


def member_item(name, member):
    """A list item, with the parameters and the result nested in it."""
    found = sections(member)
    head = call(name, member) if inspect.isfunction(member) else f"`{name}`"
    titles = [title for title in found if title in NAMES + RESULTS]
    lines = [line for title in titles for line in entry_lines(title, found[title])]
    return "\n  - ".join([f"- {head}: {one_line(found[''])}", *lines])


def member_items(name, kind, listed, described_in):
    """A member that several classes share is described once. `described_in` records where."""
    shared = defaultdict(list)
    for member_name, member in members(kind, listed).items():
        if described_in.setdefault(member, name) == name:
            yield member_item(member_name, member)
        else:
            shared[described_in[member]].append(f"`{member_name}`")
    for other, names in shared.items():
        yield f"- {', '.join(names)}: As in {link(other)}."


def link(name):
    return f"[{name}](#{name.lower()})"


def blocks(name, thing, listed, described_in):
    """The paragraphs on one class or function."""
    yield f"### {name}"
    if is_called_by_users(thing):
        yield call(name, thing)
    if bases := [each.__name__ for each in getattr(thing, "__mro__", ())[1:] if each in listed]:
        yield f"Extends {link(bases[0])}."
    for title, section in sections(thing).items():
        if title in NAMES:
            yield f"**{title}**"
            yield "\n".join(f"- {line}" for line in entry_lines(title, section))
        elif title in RESULTS:
            yield from entry_lines(title, section)
        elif title == "Examples":
            for part in section.strip().split("\n\n"):
                yield f"```pycon\n{part}\n```" if part.startswith(">>>") else markdown(part)
        else:
            yield markdown(section)
    if inspect.isclass(thing) and members(thing, listed):
        yield "**Members**"
        yield "\n".join(member_items(name, thing, listed, described_in))


def page():
    by_title = contents()
    listed = {each for things in by_title.values() for each in things.values()}
    anchors = {title: re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in by_title}
    parts = [INTRODUCTION, "\n".join(f"- [{title}](#{anchors[title]})" for title in by_title)]
    described_in = {}
    for title, things in by_title.items():
        parts.append(f"## {title}")
        # Bases come before what extends them.
        depth = {
            name: len({*getattr(each, "__mro__", ())} & listed) for name, each in things.items()
        }
        for name in sorted(things, key=depth.get):
            parts += blocks(name, things[name], listed, described_in)
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")

"""The shape of the package, which docs/contributing.md describes."""

import ast
from pathlib import Path

import convexsvm as cs

PACKAGE = Path(cs.__file__).parent
PROBLEMS = [
    each
    for each in (getattr(cs, name) for name in cs.__all__)
    if isinstance(each, type) and issubclass(each, cs.Problem)
]


def test_a_problem_is_at_most_four_classes_deep_with_one_parent_each():
    for kind in PROBLEMS:
        ours = [base for base in kind.__mro__ if base.__module__.startswith("convexsvm")]
        assert len(ours) <= 4, kind
        assert all(len(base.__bases__) == 1 for base in ours if base is not cs.Problem), kind


def test_the_formulations_folder_has_a_formulation_in_each_file_and_nothing_else():
    files = {path.stem for path in (PACKAGE / "formulations").glob("[a-z]*.py")}
    concrete = [kind for kind in PROBLEMS if not kind.__abstractmethods__]
    assert sorted(kind.__module__.rpartition(".")[2] for kind in concrete) == sorted(files)


def test_no_module_reaches_into_the_private_members_of_another():
    # Those of named tuples, of the standard library and of CVXPY.
    foreign = {"_replace", "_make", "_asdict", "_fields", "_exit", "_solver_stats"}
    found = []
    for path in PACKAGE.rglob("*.py"):
        if path.name == "cvxpy_internals.py":  # whose job is to reach into CVXPY
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
        for node in attributes:
            is_private = node.attr.startswith("_") and not node.attr.endswith("__")
            is_on_itself = ast.unparse(node.value) in ("self", "cls", "super()")
            if is_private and not is_on_itself and node.attr not in own | foreign:
                found.append(f"{path.relative_to(PACKAGE)}:{node.lineno} {node.attr}")
    assert not found

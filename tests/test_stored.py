"""Pickles, joblib dumps and a CSV file of `compare`, as release 0.1.0 wrote them.

tests/stored/write.py made them, and recorded what that release showed of each object.
"""

import io
import json
import pickle
import re
import shutil
import tarfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import convexsvm as cs
from tests.stored import own, write_studies
from tests.stored.describing import predictions, printed, public_class, read

# scikit-learn warns of any estimator that was pickled under another version of it.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

STORED = Path(__file__).parent / "stored"
with tarfile.open(STORED / "objects.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}
OBJECTS = [name for name in FILES if not name.endswith(".json")]


def load(name):
    reader = joblib.load if name.endswith(".joblib") else pickle.load
    return reader(io.BytesIO(FILES[name])), json.loads(FILES[name.split(".")[0] + ".json"])


def assert_attributes(value, recorded, path):
    """A later version may have more attributes than those that were recorded."""
    if isinstance(recorded, dict) and "class" in recorded:
        assert public_class(value) == recorded["class"], path
        for name in recorded.keys() - {"class", "own_solver"}:  # no manual had this constant
            assert_attributes(getattr(value, name), recorded[name], f"{path}.{name}")
    elif isinstance(value, list | tuple):
        for k, pair in enumerate(zip(value, recorded, strict=True)):
            assert_attributes(*pair, f"{path}[{k}]")
    else:
        # As text, in which NaN equals NaN.
        found = json.dumps(read(value, None), sort_keys=True)
        assert found == json.dumps(recorded, sort_keys=True), path


def outline(program):
    """The title, the names of the constraints, and the definitions."""
    names = re.findall(r"   \((.+)\)$", program, re.MULTILINE)
    return program.splitlines()[0], names, program.partition("  where  ")[2]


def figures(report):
    """The first word and the numbers of each line."""
    return [(line.split()[0], re.findall(r"-?\d[\d./]*", line)) for line in report.splitlines()]


def without_later_rows(report, names=r"f\(x\)"):
    """A report less the rows that 0.1.0 did not print."""
    return re.sub(rf"\n  ({names})  .*", "", report)


def assert_as_recorded(value, record):
    assert_attributes(value, record["attributes"], type(value).__name__)
    shown = list(map(without_later_rows, printed(value)))
    if isinstance(value, cs.Program) and value.edits:  # which 0.1.0 printed in CVXPY's words
        assert outline(str(value)) == outline(record["printed"][0])
    elif isinstance(value, cs.ExactSolution):  # whose report 0.1.0 began with its title
        report = without_later_rows(str(value), r"f\(x\)|margin|width")
        assert figures(report.partition("\n")[2]) == figures(record["printed"][0])
    elif isinstance(value, cs.Solution) and not value.certificate.optimal:
        report, summary = record["printed"]
        assert shown == [f"{value.certificate.headline}\n{report}", summary]
    else:
        assert shown == record["printed"]
    if "points" in record:
        found = predictions(value, record["points"])
        for method, expected in record["predictions"].items():
            if np.array(expected).dtype.kind == "f":
                np.testing.assert_allclose(found[method], expected, rtol=1e-11, atol=1e-11)
            else:
                assert found[method] == expected


@pytest.mark.parametrize("name", OBJECTS)
def test_a_stored_object_is_as_it_was_and_can_be_stored_again(name):
    value, record = load(name)
    again = pickle.loads(pickle.dumps(value))
    assert_as_recorded(value, record)
    assert_as_recorded(again, record)


@pytest.mark.parametrize("name", [name for name in OBJECTS if name.endswith("-problem.pickle")])
def test_a_stored_problem_or_program_solves_again(name):
    problem, record = load(name)
    solution = problem.solve()
    assert solution.certificate.optimal
    assert solution.objective == pytest.approx(record["objective"], rel=1e-8, abs=1e-12)


def test_compare_resumes_a_stored_file(tmp_path):
    path = Path(shutil.copy(STORED / "rows.csv", tmp_path))
    before, stored = path.read_bytes(), pd.read_csv(path, keep_default_na=False)
    result = own.comparison(output=path).frame
    assert len(result) == len(stored)
    # A row is rightly run again if another version of its solver is installed.
    kept = (result["version"] == stored["version"]).to_numpy()
    assert kept[result["solver"] == "zero_solver"].all()
    assert result["key"][kept].tolist() == stored["key"][kept].tolist()
    times = pd.to_numeric(stored["solve_seconds"])
    np.testing.assert_allclose(result["solve_seconds"][kept], times[kept], rtol=1e-9)
    assert path.read_bytes().startswith(before)
    assert len(pd.read_csv(path)) == len(stored) + np.count_nonzero(~kept)


class _Names(pickle.Unpickler):
    """Notes the names of ours that a pickle asks for."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.found = set()

    def find_class(self, module, name):
        if module.startswith("convexsvm"):
            self.found.add(f"{module}.{name}")
        return super().find_class(module, name)


@pytest.mark.parametrize("name", OBJECTS)
def test_what_is_stored_now_names_no_private_module(name):
    reader = _Names(pickle.dumps(load(name)[0]))
    reader.load()
    ours = {each for each in reader.found if not each.startswith("convexsvm.errors.")}
    assert ours <= {"convexsvm.restore"}


def test_a_later_version_of_the_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("convexsvm.stored.VERSION", 99)
        data = pickle.dumps(cs.RBF(0.5))
    with pytest.raises(cs.InputError, match=r"version 99 of the format.*Upgrade"):
        pickle.loads(data)


def test_stored_paths_and_searches_load_and_can_be_stored_again():
    loaded = pickle.loads((STORED / "studies.pickle").read_bytes())
    reader = _Names(pickle.dumps(loaded))
    for exact, grid, search in (loaded, reader.load()):
        expected = write_studies.PROBLEM.replace(C=3).solve()
        assert write_studies.PROBLEM.replace(C=3).verify(exact.alpha(3)).optimal
        assert [exact.at(3).b, grid.at(3).b] == pytest.approx([expected.b] * 2)
        assert search.solution.certificate.optimal
        assert search.best == write_studies.studies()[2].best
    assert reader.found == {"convexsvm.restore"}

"""ARFF, compressed files, single quotes, and files that are no text."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import convexsvm as cs

OPTIMUM = pytest.approx(26 / 9)  # of the points 1, 3 against 2, 4
HEAD = "@relation line\n@attribute x numeric\n@attribute side {a,b}\n@data\n"
ARFF = HEAD + "1,a\n3,a\n2,b\n4,b\n"
LIBSVM = "-1 1:1\n-1 1:3\n1 1:2\n1 1:4\n"
CSV = "x,side\n1,a\n3,a\n2,b\n4,b\n"
KEEL = """@relation line
@attribute Side{a, b}
@attribute x integer[1,4]
@attribute id real [1.0, 4.0]
@inputs x
@outputs Side
@data
a, 1, 1
a, 3, 2
b, 2, 3
b, 4, 4
"""
WEKA = r"""% 1. Title: four points, at 100% 12:30
@RELATION 'a line'

@ATTRIBUTE	'length, in cm'	REAL  % as measured
@Attribute "the 'side'" { 'left, 5%' , 'it\'s right'}
@DATA
% it's sorted
1,'left, 5%'
3.0 , "left, 5%" % a remark

2E0,'it\'s right'
4,"it's right"
"""


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("% four points\n" + ARFF, ""),
        ("\ufeff" + ARFF.replace("\n", "\r\n"), ""),
        (WEKA, ""),
        (KEEL, ""),
        (KEEL.replace("@outputs Side", "@output Side, id"), "--label Side"),
        (KEEL + "b, <null>, 5\n?, 7, 6\n", "--drop-missing"),
        (HEAD + "{0 1}\n{0 3}\n{0 2, 1 b}\n{0 4,1 b}\n", ""),
        (HEAD + "{0 1}\n3,a\n2,b\n{0 4,1 b}\n", ""),
        (HEAD.replace("{a,b}", "string") + "{0 1,1 a}\n{0 3,1 a}\n{0 2,1 b}\n{0 4,1 b}\n", ""),
        (HEAD.replace("numeric", "integer") + "1.5,a\n3.5,a\n2.5,b\n4.5,b\n", ""),
        (ARFF.replace(",a", ",NA").replace("{a", "{NA").replace(",b", ",é"), ""),
        (ARFF.replace(",a", ",1.1").replace("{a", "{1.1").replace(",b", ",1.10"), ""),
        (
            HEAD.replace("@data", "@attribute day date 'yyyy-MM-dd HH'\n@data")
            + "1,a,'2020-01-01 10'\n3,a,?\n2,b,?\n4,b,?\n",
            "--drop day",
        ),
        (ARFF + "x,c\n", "--skip 9"),
        (ARFF, "--skip 1-4"),
        ("1,'-1'\n3,'-1'\n2,'1'\n4,'1'\n", "--classes -1 1"),
        ("'x, cm', 'y'\n'1', 'a, b'\n'3', 'a, b'\n'2', 'it''s'\n'4', it's\n", "--label y"),
        ("1 'class one'\n3 'class one'\n2 'class two'\n4 'class two'\n", ""),
        ("1,\"a,'b',c\"\n3,\"a,'b',c\"\n2,'90s\n4,'90s\n", ""),
        ("'-1' 1:1\n'-1' 1:3\n'1' 1:2\n'1' 1:4\n", ""),
    ],
    ids=range(20),
)
def test_files_as_they_are_published(run, content, flags):
    result = run(f"solve data --json {flags}", data=content)
    assert (result["objective"], result["n_features"]) == (OPTIMUM, 1)


def test_what_quotes_hold(run):
    result = run("solve data --json", data=WEKA)
    assert result["classes"] == ["it's right", "left, 5%"]
    assert (result["data"]["features"], result["data"]["label"]) == (
        ["length, in cm"],
        "the 'side'",
    )
    assert result["lines"] == [8, 9, 11, 12]
    assert run("solve data --json", data="1,'9'\n3,'9'\n2,'10'\n4,'10'\n")["classes"] == [9, 10]


def test_nominal_features_are_encoded(run):
    head = "@relation r\n@attribute code {1,2,3}\n@attribute x real\n@attribute y {no,yes}\n@data\n"
    files = {
        "data": head + "1,0.5,no\n2,1,yes\n3,0,no\n2,3,yes\n1,2,yes\n",
        "new": "y,x,code\nyes,1,2\nno,0,3\n",
    }
    X = np.c_[np.eye(3)[[0, 1, 2, 1, 0]], [0.5, 1, 0, 3, 2]]
    result = run("solve data --test new --json", **files)
    assert result["w"] == pytest.approx(cs.SoftMargin(X, [0, 1, 0, 1, 1]).solve().w, abs=1e-8)
    assert result["test"]["correct"] == 2
    assert run("solve data --formulation one-class --json")["n_features"] == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "5,c\n", "Line 9 has a value that its attribute does not declare"),
        (ARFF + "five,a\n", "Line 9 has no finite number"),
        (ARFF + "inf,a\n", "Line 9 has no finite number"),
        (ARFF + "5\n", "each of the 2 attributes"),
        (ARFF + "{7 1}\n", "each of the 2 attributes"),
        (ARFF + "5,a,{3}\n", "ends in a weight"),
        (HEAD + "{0 1}, {3}\n", "ends in a weight"),
        (ARFF + "5,'a\n", "Line 9 is not a valid ARFF row"),
        (ARFF + "?,a\n", "add: --drop-missing"),
        (ARFF.replace("numeric", "relational"), "Line 2 declares"),
        (ARFF.replace("{a,b}", "{a c,b}"), "Line 3 does not list"),
        (HEAD.removesuffix("@data\n"), "cut short"),
        (HEAD, "no data"),
        (KEEL.replace("@inputs x", "@inputs z"), "'z', which is not an attribute"),
        (KEEL.replace("@outputs Side\n", ""), "Choose one with --label"),
    ],
    ids=range(15),
)
def test_a_faulty_arff_file(run, content, message):
    assert message in run("solve data", 2, data=content)


@pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=lambda module: module.__name__)
def test_compressed_files(run, module):
    for text in (ARFF, CSV, LIBSVM):
        packed = module.compress(text.encode())
        result = run("solve data --test data --output model --json", data=packed)
        assert (result["objective"], result["test"]["total"]) == (OPTIMUM, 4)
    files = {
        "model": module.compress(Path("model").read_bytes()),
        "alpha": module.compress(str(result["alpha"]).encode()),
    }
    run("verify data --model model", **files)
    run("verify data --alpha alpha")
    assert cs.load_libsvm("model").decision_function([4]) == pytest.approx([1])
    for damaged in (packed[:-3], packed[:20], packed[:16] + bytes(9) + packed[25:]):
        assert "cut short or damaged" in run("solve data", 2, data=damaged)


def test_the_limit_on_size_holds_for_what_is_unpacked(run, monkeypatch):
    monkeypatch.setattr("convexsvm.interop.reading.files.FILE_BYTES", 1000)
    assert "The limit on a file" in run("solve data", 2, data=gzip.compress(1000 * CSV.encode()))


def test_other_kinds_of_file_are_named(run):
    for version in "45":
        savemat(f"matlab{version}", {"X": np.eye(3)}, appendmat=False, format=version)
        assert "a MATLAB file" in run(f"solve matlab{version} --encoding utf-16", 2)
    for member, kind in (("xl/workbook.xml", "Excel workbook"), ("data.csv", "zip archive")):
        with zipfile.ZipFile("data", "w") as archive:
            archive.writestr(member, CSV)
        assert kind in run("solve data", 2)
    with tarfile.open("data", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("data.csv"), io.BytesIO())
    assert "tar archive" in run("solve data", 2)
    old = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500)
    assert "Excel workbook (.xls)" in run("verify data --alpha old", 2, data=CSV, old=old)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-16-le", "idna", "cp037"])
def test_a_wrong_encoding_is_bad_input(run, encoding):
    assert "--encoding" in run(f"solve data --encoding {encoding}", 2, data=CSV)

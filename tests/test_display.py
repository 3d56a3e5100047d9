"""What a notebook shows."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import convexsvm as cs

LABEL = "<script>$1 & $2</script>"
FRAME = pd.DataFrame({"<i>x</i>": [0, 1, 3, 4]})
PROBLEM = cs.SoftMargin(FRAME, [LABEL, LABEL, "b", "b"])
X, THREE = np.arange(6.0)[:, None], [LABEL, LABEL, "b", "b", "c", "c"]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: PROBLEM, ["<i>x</i>", f"{LABEL!r}, on 2 rows", "C = 1"]),
        (lambda: cs.LeastSquares([0, 1], [0, 1]), ["LeastSquares"]),
        (PROBLEM.solve, [LABEL, "0.5, certified optimal"]),
        (lambda: cs.cross_validate(PROBLEM, cv=2, class_weight=[{LABEL: 2}]), ["mean_score", "$1"]),
        (PROBLEM.solve_exact, ["1/2, exactly optimal"]),
        (lambda: PROBLEM.solve().certificate, ["Certificate: optimal", "equalities on α"]),
        (lambda: PROBLEM.verify([0, -0.5, 0.5, 0]), ["infeasible", "signed coefficients"]),
        (lambda: cs.audit(SVC().fit(X, THREE), X, THREE), ["3 parts", LABEL]),
        (
            lambda: PROBLEM.primal().plus(lambda v: v["b"] / 9).solve("CLARABEL").certificate,
            ["derived dual"],
        ),
    ],
)
def test_a_report_is_a_table_in_which_users_words_stay_text(make, expected):
    root = ElementTree.fromstring(f"<body>{make()._repr_html_()}</body>")
    tags, text = {each.tag for each in root.iter()}, "".join(root.itertext())
    assert "table" in tags
    assert not tags & {"script", "i"}
    assert all(words in text for words in expected)
    assert all(piece.count("$") < 2 for piece in root.itertext())

"""Do both programs reach answers that are known exactly, even on badly scaled problems?"""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np

import convexsvm as cs

CASES = Path(__file__).parent.parent / "tests" / "cases"
KERNELS = {"linear": cs.Linear, "rbf": cs.RBF, "poly": cs.Polynomial, "sigmoid": cs.Sigmoid}


def outcome(state, answer):
    """The relative error of the objective, or the reason why there is none."""
    try:
        objective = state().solve().objective
    except (cs.NotSeparableError, cs.NotConvexError) as error:
        assert "objective" not in answer
        return type(error).__name__
    error = abs(objective / Fraction(answer["objective"]) - 1)
    assert error < 1e-9
    return f"{error:.0e}"


print(f"{'':28}{'primal':20}dual")
for name in ("textbook.json", "hard.json"):
    for case in json.loads((CASES / name).read_text(encoding="utf-8"))["cases"]:
        if case.get("loss", "hinge") != "hinge":
            continue
        kind = KERNELS[case["kernel"].pop("name")]
        problem = cs.SoftMargin(
            case["X"],
            case["y"],
            np.inf if case["C"] is None else Fraction(case["C"]),
            kernel=kind(**{key: float(Fraction(value)) for key, value in case["kernel"].items()}),
            sample_weight=case.get("sample_weight"),
        )
        answer = case.get("exact") or case["answer"]
        print(f"{case['id']:28}{outcome(problem.primal, answer):20}{outcome(problem.dual, answer)}")

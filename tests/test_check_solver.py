"""Solvers with known faults, on the built-in cases."""

import numpy as np
import pytest
from sklearn.svm import SVC

import convexsvm as cs
from convexsvm.testing import cases, check_solver


def test_a_right_solver_passes_in_every_form_of_answer():
    assert check_solver(lambda problem: problem.solve())
    assert check_solver(lambda problem: problem.solve().alpha)
    report = check_solver(lambda problem: (problem.solve().alpha, problem.solve().b))
    assert f"{len(cases())} of {len(cases())} cases pass" in str(report)


def test_b_from_the_first_free_support_vector():
    def solver(problem):
        alpha = problem.solve().alpha
        row = np.flatnonzero((alpha > 0) & (alpha < problem.costs))[0]
        return {"alpha": alpha, "b": problem.y[row] - problem.gram[row] @ (problem.y * alpha)}

    report = check_solver(solver)
    assert not report
    assert {"no free support vector", "w = 0"} <= set(report.failed_kinds)
    assert not {"hard margin", "kernels", "not separable"} & set(report.failed_kinds)
    assert "raised IndexError" in str(report)


def test_a_solver_that_ignores_weights():
    def solver(problem):
        return problem.replace(sample_weight=None, class_weight=None).solve()

    assert check_solver(solver).failed_kinds == ("weights",)


def test_slips_and_false_answers_are_named():
    def solver(problem):
        model = SVC(kernel="precomputed", C=min(problem.C, 1e3)).fit(problem.gram, problem.y)
        return np.bincount(model.support_, model.dual_coef_[0], problem.n_samples)

    report = check_solver(solver, kinds=["soft margin", "not separable"], tol=1e-2)
    assert [result.passed for result in report.results] == [False] * 5
    assert "(signed alpha)" in str(report)
    assert "gave an answer where there is none" in str(report)


def test_a_solver_with_the_wrong_signature_passes_nothing():
    report = check_solver(lambda X, y, C: None)
    assert len(report.failures) == len(report.results)
    with pytest.raises(cs.InputError, match="Choose from"):
        check_solver(print, kinds=["easy"])

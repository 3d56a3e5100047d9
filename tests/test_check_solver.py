"""Solvers with known faults, on the built-in cases."""

from collections import namedtuple
from functools import partial
from types import SimpleNamespace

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


def as_named_tuple(**members):
    return namedtuple("Answer", members)(**members)


def with_properties(**members):
    return type("Model", (), {k: property(lambda _, v=v: v) for k, v in members.items()})()


each_record = pytest.mark.parametrize(
    "record", [dict, SimpleNamespace, as_named_tuple, with_properties]
)


def check_with(record, parts, **extras):
    """The right `parts`, beside extras that are functions of the problem."""

    def solver(problem):
        best = problem.solve()
        right = {name: getattr(best, name) for name in parts.split()}
        return record(**right, **{name: make(problem) for name, make in extras.items()})

    return check_solver(solver, kinds="soft margin")


def on_rows(problem):
    return np.full(problem.n_samples, -7.0)


def on_features(problem):
    return np.full(problem.n_features, -7.0)


@each_record
@pytest.mark.parametrize(
    ("parts", "name", "wrong"),
    [
        ("b", "alphas", on_rows),
        ("w b", "lam", on_rows),
        ("w b", "supportAlphas", lambda _: [-7]),
        ("w b", "info", lambda problem: {"alpha": on_rows(problem)}),
        ("alpha b", "coef_", lambda problem: on_features(problem)[None]),
        ("alpha b", "theta", on_features),
        ("alpha b w", "weights", on_features),
        ("alpha w", "intercept_", lambda _: np.array([-7])),
        ("alpha", "shift", lambda _: -7),
    ],
)
def test_a_part_under_another_name_is_not_passed_over(record, parts, name, wrong):
    results = check_with(record, parts, **{name: wrong}).results
    assert not any(result.passed for result in results)
    assert all(f"'{name}" in result.finding for result in results)


def test_b_alone_is_no_answer():
    assert "neither alpha nor w" in str(check_with(dict, "b"))
    assert "SVC with no alpha" in str(check_solver(lambda _: SVC(), kinds="soft margin"))


@each_record
def test_harmless_extras_are_let_through(record):
    report = {
        "n_iter_": lambda _: 12,
        "converged": lambda _: True,
        "message": lambda _: "done",
        "dual_objective": lambda _: 0.5,
        "alpha_history": on_rows,
        "slack": on_rows,
        "y": lambda problem: problem.y,
        "problem": lambda problem: problem,
        "weights": lambda problem: problem.weights,
        "C": lambda problem: problem.C,
        "support_": lambda problem: np.arange(problem.n_features),
    }
    for parts in ("alpha", "w b"):
        assert check_with(record, parts, **report)
    anything = {"rho": lambda _: 1.5, "b_up": lambda _: 9.0, "cache": on_rows}
    assert check_with(record, "alpha b", **report, **anything)
    assert check_with(record, "alpha b w", coef_=lambda problem: problem.solve().w[None])


def coordinate_ascent(problem, accelerated=False):
    """Hsieh et al.'s method, for ever. It may follow each sweep with a step on the free αᵢ."""
    Q, C = problem.gram * np.outer(problem.y, problem.y), problem.costs
    alpha, random = np.zeros(len(Q)), np.random.default_rng(0)
    while True:
        for i in random.permutation(len(Q)):
            best = alpha[i] + (1 - Q[i] @ alpha) / Q[i, i] if Q[i, i] else np.inf
            alpha[i] = min(max(best, 0), C[i])
        while accelerated and step_meets_a_bound(Q, C, alpha):
            pass
        yield alpha


def step_meets_a_bound(Q, C, alpha):
    (free,) = np.nonzero((alpha > 0) & (alpha < C))
    block = Q[np.ix_(free, free)]
    step = np.linalg.solve(block + 1e-13 * np.diag(block.diagonal()), 1 - Q[free] @ alpha)
    ends = np.where(step > 0, C[free], 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        lengths = np.abs((ends - alpha[free]) / step)
    length = lengths.min(initial=1)
    alpha[free] = np.where(lengths == length, ends, alpha[free] + length * step)
    return length < 1


SOLVABLE = {case.kind for case in cases()} - {"not separable"}
ILL_CONDITIONED = {"extreme C", "thin margin", "badly scaled"}


def test_dual_coordinate_ascent_passes_without_an_intercept():
    check = partial(check_solver, intercept=False, time_limit=30)
    assert not any(case.problem.intercept for case in cases(intercept=False))
    assert check(coordinate_ascent, kinds=SOLVABLE - ILL_CONDITIONED)
    report = check(partial(coordinate_ascent, accelerated=True), kinds=ILL_CONDITIONED)
    assert str(report).startswith("Your solver is right on every case: 7 of 7")


def test_an_endless_generator_is_stopped():
    kinds = ["thin margin", "not separable"]
    report = check_solver(coordinate_ascent, kinds=kinds, intercept=False, time_limit=0.02)
    assert str(report).startswith('Your solver runs out of time on "thin margin": 2 of 3')
    assert "when it was stopped" in report.failures[0].finding


def test_a_generator_that_ends_is_judged_by_its_last_iterate():
    def solver(problem, scales):
        best, alpha = problem.solve().alpha, np.zeros(problem.n_samples)
        for scale in scales:
            alpha[:] = scale * best
            yield alpha
        alpha[:] = np.nan

    assert check_solver(partial(solver, scales=[0, 1]), kinds="thin margin")
    assert not check_solver(partial(solver, scales=[1, 0]), kinds="thin margin")
    assert "gave no answer" in str(check_solver(partial(solver, scales=[]), kinds="thin margin"))

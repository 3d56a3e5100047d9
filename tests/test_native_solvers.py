"""Native solvers keep to the time limit, hear Ctrl-C, allow a fork, and say what went wrong."""

import _thread
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cvxpy as cp
import psutil
import pytest
from scipy.optimize import linprog

import convexsvm as cs
from convexsvm.numerics.machine.silence import silenced
from convexsvm.solvers.external import native
from convexsvm.solvers.external.cvxpy_solvers import own_options
from tests.support import blobs

posix_only = pytest.mark.skipif(os.name != "posix", reason="it forks or sends signals")

SMALL = cs.SoftMargin(*blobs(40, 3), kernel=cs.RBF())
LARGE = cs.SoftMargin(*blobs(820, 8), kernel=cs.RBF())  # whose Gram dual goes to a worker
NEVER_DONE = {"max_iter": 10**9, "eps_abs": 1e-300, "eps_rel": 1e-300}  # for OSQP


def workers():
    alive = [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE]
    return [
        each for each in alive if "convexsvm.numerics.machine.worker" in " ".join(each.cmdline())
    ]


@contextmanager
def once_a_worker_runs(action):
    """`action` gets the worker, which must be gone at the end."""
    others, is_over = workers(), threading.Event()

    def watch():
        while not is_over.wait(0.05):
            for worker in set(workers()) - set(others):
                if sum(worker.cpu_times()[:2]) > 0.2:  # past its start, on a busy machine too
                    return action(worker)
        return None

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    assert set(workers()) <= set(others)


@pytest.fixture(autouse=True)
def no_spare_worker(monkeypatch):
    vars(native._spare).clear()  # a worker ends when it is dropped
    monkeypatch.setattr("convexsvm.solvers.external.native._PATIENCE", 0.2)


def test_a_large_program_gets_the_same_answer_from_one_worker():
    program, expected = LARGE.dual(), LARGE.solve()
    assert SMALL.solve().solver == "CLARABEL"
    assert not workers()
    assert program.solve().objective == pytest.approx(expected.objective, rel=1e-9)
    (worker,) = workers()
    raw = program.solve(raw=True)  # a program that has been solved can be sent too
    assert program.variables["alpha"].value == pytest.approx(expected.alpha, abs=1e-2)
    assert program.constraints["balance"].dual_value == pytest.approx(expected.b, abs=1e-3)
    assert (raw.solver, program.cvxpy.solver_stats.solver_name) == ("CLARABEL", "CLARABEL")
    with pytest.raises(cs.InputError, match="unrecognized solver setting 'speed'"):
        program.solve(speed=3)
    assert workers() == [worker]


def test_a_solver_that_would_never_stop_is_killed_at_the_time_limit():
    program = SMALL.dual()
    with pytest.raises(cs.NotCertifiedError, match=r"time limit of 1 s"):
        program.solve("SCS", raw=True, time_limit=1, time_limit_secs=0, max_iters=10**9, eps=0.0)
    assert not workers()
    assert program.cvxpy.status is None
    assert program.solve().objective == pytest.approx(SMALL.solve().objective)


def wide_l1_svm():
    return cs.L1SVM(*blobs(1500, 1500, gap=0.01)).solve()


@pytest.mark.parametrize(
    "solve",
    [lambda: LARGE.solve("HIGHS"), lambda: SMALL.dual().solve("OSQP", **NEVER_DONE), wide_l1_svm],
    ids=["large", "small but long", "linear program"],
)
def test_ctrl_c_ends_the_worker(solve):
    threads = threading.active_count()
    with once_a_worker_runs(lambda _: _thread.interrupt_main()), pytest.raises(KeyboardInterrupt):
        solve()
    assert threading.active_count() == threads


def test_a_solver_that_crashes_takes_only_its_worker_along():
    with (
        once_a_worker_runs(lambda worker: worker.kill()),
        pytest.raises(cs.NotCertifiedError, match=r"killed|worker ended"),
    ):
        LARGE.dual().solve(raw=True)


def test_where_no_process_can_be_started_the_solve_goes_on(monkeypatch):
    monkeypatch.setattr("sys.executable", "/no/such/python")
    assert LARGE.dual().solve().solver == "CLARABEL"


@posix_only
@pytest.mark.parametrize(
    ("solver", "options"), [("OSQP", NEVER_DONE), ("SCS", {"max_iters": 10**9, "eps": 0.0})]
)
def test_ctrl_c_that_a_solver_catches_is_passed_on(solver, options, monkeypatch):
    monkeypatch.setattr("convexsvm.solvers.external.native._PATIENCE", 20)
    program, usual = SMALL.dual(), signal.signal(signal.SIGINT, signal.default_int_handler)
    program.solve(solver)
    try:
        with (
            subprocess.Popen(["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"]),
            pytest.raises(KeyboardInterrupt),
        ):
            program.solve(solver, time_limit=20, **options)
    finally:
        signal.signal(signal.SIGINT, usual)


def solve_in_every_way():
    problem = cs.SoftMargin(*blobs(300, 8), kernel=cs.RBF())
    assert problem.check_dual(problem.dual())
    assert problem.dual().subject_to(lambda v: v["alpha"] <= 2).solve().certificate.optimal
    assert SMALL.solve("HIGHS").solver == "HIGHS"
    assert cs.L1SVM(*blobs(600, 5)).solve().solver == "simplex"
    assert LARGE.dual().solve().objective == pytest.approx(LARGE.solve("SMO").objective)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_may_fork_after_a_solve():
    solve_in_every_way()
    ours, child = workers(), multiprocessing.get_context("fork").Process(target=solve_in_every_way)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0
    assert all(each.status() != psutil.STATUS_ZOMBIE for each in ours)


@pytest.mark.filterwarnings("ignore:Unrecognized options")
def test_highs_leaves_no_pool_of_threads_for_a_fork_to_crash_on(monkeypatch):
    def on_many_cores(*arguments, options):
        return linprog(*arguments, options=options | {"threads": 40})

    monkeypatch.setattr("scipy.optimize.linprog", on_many_cores)
    before = psutil.Process().num_threads()
    assert cs.L1SVM(*blobs(600, 5)).solve().solver == "simplex"
    assert SMALL.dual().solve("HIGHS", threads=40).solver == "HIGHS"
    for _ in range(100):  # a thread is gone a moment after it is joined
        if psutil.Process().num_threads() >= before + 39:
            time.sleep(0.05)
    assert psutil.Process().num_threads() < before + 39


def test_solves_in_threads_leave_no_warning_filter_behind():
    def solve(_):
        return SMALL.dual().solve("SCS", raw=True, max_iters=25).provenance.status

    solve(None)  # importing a library may add its own
    before = list(warnings.filters)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(solve, range(36))) == {"optimal_inaccurate"}
    assert warnings.filters == before


def test_one_threads_silence_is_not_anothers():
    with silenced(UserWarning), ThreadPoolExecutor(1) as pool:
        warnings.warn("ours", stacklevel=1)
        with pytest.raises(UserWarning, match="theirs"):
            pool.submit(warnings.warn, "theirs").result()
        with pytest.raises(RuntimeWarning):
            warnings.warn("of another kind", RuntimeWarning, stacklevel=1)


def test_a_cone_that_a_solver_lacks_is_named():
    program = SMALL.primal().subject_to(lambda v: cp.norm(v["w"]) <= 1)
    with pytest.raises(cs.NotCertifiedError, match=r"OSQP cannot solve this problem.*a cone"):
        program.solve("OSQP")


def test_a_solvers_own_error_reaches_the_user(monkeypatch):
    class LicenceError(Exception):
        __module__ = "osqp.licence"

    def refuse(*_, **__):
        raise LicenceError("Model too large for this licence")

    monkeypatch.setattr("osqp.OSQP.setup", refuse)
    assert "too large for this licence" in str(SMALL.solve("OSQP"))
    with pytest.raises(cs.NotCertifiedError, match="too large for this licence"):
        SMALL.dual().solve("OSQP", raw=True)


def test_options_go_under_the_names_and_within_the_ranges_of_each_solver():
    assert own_options("ECOS", 1e-7, 5) == {"abstol": 1e-7, "reltol": 1e-7, "feastol": 1e-7}
    gurobi = own_options("GUROBI", 1e-12, 5)
    assert (gurobi["FeasibilityTol"], gurobi["TimeLimit"]) == (1e-9, 5)
    assert own_options("GUROBI", 0.5)["OptimalityTol"] == 1e-2
    cplex = own_options("CPLEX", 1e-7, 5)["cplex_params"]
    assert (cplex["barrier.convergetol"], cplex["timelimit"]) == (1e-7, 5)
    mosek = own_options("MOSEK", 1e-7, 5)["mosek_params"]
    assert mosek["MSK_DPAR_INTPNT_CO_TOL_REL_GAP"] == 1e-7
    assert mosek["MSK_DPAR_OPTIMIZER_MAX_TIME"] == 5


@pytest.mark.parametrize("solver", ["HIGHS", "ECOS"])
def test_a_solver_accepts_our_options(solver):
    if solver not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")
    for program in (SMALL.primal(), SMALL.dual(), SMALL.replace(kernel=cs.Linear()).dual()):
        assert program.solve(solver, time_limit=60).solver == solver


@posix_only
@pytest.mark.parametrize("trouble", ["no Python", "a greeting"])
def test_trouble_in_starting_a_worker_stops_no_solve(trouble, monkeypatch, tmp_path):
    if trouble == "no Python":
        monkeypatch.setattr(sys, "executable", shutil.which("false"))
    else:
        (tmp_path / "sitecustomize.py").write_text("print('Hello', end='')")
        monkeypatch.syspath_prepend(tmp_path)
    assert LARGE.dual().solve().objective == pytest.approx(LARGE.solve().objective, rel=1e-9)
    assert bool(workers()) == (trouble == "a greeting")

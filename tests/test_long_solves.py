"""Warm starts, time limits, Ctrl-C, the progress bar, threads, memory, and what gets compiled."""

import _thread
import os
import pickle
import shutil
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import convexsvm as cs
from convexsvm.numerics.machine import cores
from tests.support import blobs, sparse_blobs

X, Y = blobs(3000, 8, gap=0.4)
RADIAL, LINEAR = cs.SoftMargin(X, Y, 10, kernel=cs.RBF()), cs.SoftMargin(X, Y)
each_problem = pytest.mark.parametrize("problem", [RADIAL, LINEAR], ids=["SMO", "IPM"])


def run_python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@each_problem
def test_a_warm_start_saves_steps_and_changes_no_answer(problem):
    cold = problem.solve()
    for start in (cold, cold.alpha, problem.replace(C=0.9 * problem.C).solve()):
        warm = problem.solve(warm_start=start)
        assert warm.provenance.steps < cold.provenance.steps
        assert warm.decision_values == pytest.approx(cold.decision_values, abs=1e-9)


@each_problem
@pytest.mark.parametrize("size", [0, 1, 1e9, 1e300])
def test_a_bad_warm_start_does_no_harm(problem, size):
    warm = problem.solve(warm_start=size * np.random.default_rng(0).random(len(Y)))
    assert warm.objective == pytest.approx(problem.solve().objective, rel=1e-11)


def test_a_small_problem_goes_on_from_its_warm_start():
    problem = cs.SoftMargin(X[:80], Y[:80], kernel=cs.RBF())
    warm = problem.replace(C=2).solve(warm_start=problem.solve())
    assert warm.solver == "active set"
    assert warm.alpha == pytest.approx(problem.replace(C=2).solve().alpha, abs=1e-9)


@each_problem
def test_out_of_time_the_best_answer_has_true_bounds(problem):
    with pytest.raises(cs.NotCertifiedError, match="time limit") as caught:
        problem.solve(time_limit=1e-6)
    bounds = caught.value.solution.certificate
    assert bounds.lower <= problem.solve().objective <= bounds.upper


def test_ctrl_c_stops_a_solve_and_leaves_nothing_behind():
    RADIAL.solve()
    problem = cs.SoftMargin(*blobs(60_000, 16, gap=0.1), 1000, kernel=cs.RBF())  # many minutes
    before, timer = (
        (threading.active_count(), threadpool_info()),
        threading.Timer(0.5, _thread.interrupt_main),
    )
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        problem.solve(time_limit=60)
    timer.join()
    assert (threading.active_count(), threadpool_info()) == before


@each_problem
def test_the_progress_bar(problem, capsys, monkeypatch):
    monkeypatch.setattr("convexsvm.solvers.progress._DELAY", 0)
    monkeypatch.setattr("convexsvm.solvers.progress._BETWEEN_UPDATES", 0)
    problem.solve()
    assert capsys.readouterr() == ("", "")  # this is no terminal

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    problem.solve(progress=False)
    assert capsys.readouterr() == ("", "")
    solver = problem.solve().solver
    gaps = [float(part.split()[0]) for part in capsys.readouterr().err.split(f"{solver}: gap")[1:]]
    assert gaps[0] > 0.1
    assert gaps[-1] < 1e-3


@each_problem
def test_the_answer_does_not_depend_on_threads(problem):
    before, expected = threadpool_info(), problem.solve().alpha
    with threadpool_limits(1):
        assert np.array_equal(problem.solve().alpha, expected)
    with ThreadPoolExecutor(4) as pool:
        for solution in pool.map(lambda _: problem.solve(), range(8)):
            assert solution.alpha == pytest.approx(expected, abs=1e-8)
    assert threadpool_info() == before


class Blas:
    """A library as threadpoolctl shows it, with a limit for each thread as MKL has."""

    user_api, prefix = "blas", "libblas"

    def __init__(self, internal_api, threading_layer, threads):
        self.internal_api, self.threading_layer = internal_api, threading_layer
        self.filepath, self._default, self._limit = threading_layer, threads, threading.local()

    @property
    def num_threads(self):
        return getattr(self._limit, "threads", self._default)

    def set_num_threads(self, threads):
        self._limit.threads = threads

    def info(self, **_):
        names = "user_api internal_api threading_layer prefix filepath num_threads"
        return {name: getattr(self, name) for name in names.split()}


@pytest.fixture
def use_blas(monkeypatch):
    def use(*libraries):
        found = ThreadpoolController._from_controllers(list(libraries))
        monkeypatch.setattr(cores, "_blas", lambda: found)
        monkeypatch.setattr(
            cores, "_blas_limited_by_thread", cores._blas_limited_by_thread.__wrapped__
        )

    return use


def test_a_blas_without_threads_takes_no_cores_away(use_blas):
    use_blas(Blas("openblas", "pthreads", 3), Blas("openblas", "disabled", 1))
    with cores.all_cores() as crew:
        assert crew.cores == cores.allowed_cores() == 3


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_where_no_blas_is_seen_the_environment_limits_the_cores(use_blas, monkeypatch, variable):
    use_blas()
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr(os, "environ", {})
    assert cores.allowed_cores() == 8
    os.environ[variable] = "3"
    assert cores.allowed_cores() == 3


def test_mkl_is_held_in_every_thread(use_blas):
    mkl, together, seen = Blas("mkl", "intel", 3), threading.Barrier(3), []
    use_blas(mkl)

    def look(_):
        seen.append(mkl.num_threads)

    with cores.all_cores(), ThreadPoolExecutor(1) as other_solve:
        cores.share(lambda _: look(together.wait(30)), range(3), 1.0)
        other_solve.submit(cores.share, look, [0], 1.0).result()
    assert (seen, mkl.num_threads) == ([1, 1, 1, 1], 3)


def test_a_large_solution_prints_and_pickles_small():
    X, y = blobs(8000, 4, gap=1)
    solution = cs.SoftMargin(
        X, y, kernel=cs.Polynomial(2) * cs.RBF(0.1) + cs.Linear() * cs.RBF(1)
    ).solve()
    assert "misclassified" in solution.notes[0]
    stored = pickle.dumps(solution)
    assert len(stored) < 10 * X.nbytes
    assert np.array_equal(pickle.loads(stored).predict(X), solution.predict(X))


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", [cs.SoftMargin, cs.SquaredHinge])
def test_a_linear_solve_takes_less_than_three_times_x(kind):
    X, y = blobs(60_000, 50, gap=0.1)
    assert peak_bytes(lambda: kind(X, y).solve()) < 3 * X.nbytes


@pytest.mark.parametrize("kernel", [cs.Linear(), cs.RBF(0.5), cs.RBF(1e-5)], ids=str)
def test_sparse_rows_stay_sparse_and_the_cache_within_its_budget(kernel, monkeypatch):
    problem = cs.SoftMargin(*sparse_blobs(6000, 100_000, 10), 0.3, kernel=kernel)
    problem.solve()  # so that compiling is not counted
    monkeypatch.setattr("convexsvm.solvers.smo.decomposition.CACHE_BYTES", 50_000_000)
    assert peak_bytes(lambda: problem.solve().predict(problem.X)) < 80_000_000


def test_a_small_problem_needs_no_numba():
    code = """if True:
        import sys, numpy as np, convexsvm as cs
        X = np.random.default_rng(0).normal(size=(500, 3))
        for kernel in (cs.Linear(), cs.RBF()):
            problem = cs.SoftMargin(X, X[:, 0] > X[:, 1] ** 2, kernel=kernel)
            solution = problem.solve()
            solution.predict(X)
            print(problem.verify(solution.alpha).optimal)
        print("numba" in sys.modules)
    """
    assert run_python(code) == ["True", "True", "False"]


SPARSE_SOLVE = """if True:
    import numpy as np, scipy.sparse, convexsvm as cs
    X = scipy.sparse.random_array((600, 5), density=0.5, rng=0)
    print(cs.SoftMargin(X, np.arange(600) % 3 == 0).solve().certificate.optimal)
    from convexsvm.numerics.machine.sparse_loops import add_rows
    print(add_rows.stats.cache_hits.total())
"""


def test_compiled_code_is_cached(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(SPARSE_SOLVE, env=env) == ["True", "0"]
    assert run_python(SPARSE_SOLVE, env=env) == ["True", "1"]


def test_compiling_is_announced_once_and_is_outside_the_time_limit(tmp_path):
    """The clock stands still, but for 100 s in each compilation."""
    (tmp_path / "loops.py").write_text(
        "from convexsvm.numerics.machine.jit import compiled\n@compiled\ndef same(x): return x"
    )
    code = """if True:
        import io, pickle, sys, time, numba, loops
        from convexsvm.solvers.budget import Deadline
        now, lower = [0], numba.core.compiler.compile_extra
        def slowly(*arguments, **options):
            now[0] += 100
            return lower(*arguments, **options)
        time.monotonic, numba.core.compiler.compile_extra = lambda: now[0], slowly
        sys.stderr = terminal = io.StringIO()
        terminal.isatty = lambda: True
        deadline = Deadline(150)
        numba.njit(lambda: 1)()  # the user's own
        print(terminal.getvalue().count("compiling"), deadline.remaining)
        loops.same(1), loops.same(1.0)
        print(terminal.getvalue().count("compiling"), deadline.remaining, now[0])
        print(pickle.loads(pickle.dumps(deadline)).remaining)
    """
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(code, env=env, cwd=tmp_path) == ["0", "50.0", "1", "50.0", "300", "50.0"]


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
def test_a_cache_that_cannot_be_written_or_read_stops_nothing(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    (tmp_path / "loops.py").write_text(
        "from convexsvm.numerics.machine.jit import compiled\n@compiled\ndef answer(): return 1"
    )
    use = "import loops; print(loops.answer())"
    assert run_python(use, env=env, cwd=tmp_path) == ["1"]

    # There is room for the new index, but not for the new code, and the old code is still there.
    (tmp_path / "loops.py").write_text((tmp_path / "loops.py").read_text() + "00")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); "
    assert run_python(limit + use, env=env, cwd=tmp_path) == ["100"]
    assert run_python(use, env=env, cwd=tmp_path) == ["100"]

    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert run_python(use, env=env, cwd=tmp_path) == ["100"]


def test_an_update_to_any_code_in_a_loop_compiles_it_again(tmp_path):
    package = tmp_path / "convexsvm"
    shutil.copytree(Path(cs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, imported, result in [
        ("inner", "convexsvm.numerics.machine.scalars import larger", "larger(1, 2)"),
        ("middle", "inner import inner", "inner()"),
        ("outer", "middle import middle", "middle()"),
    ]:
        (tmp_path / f"{name}.py").write_text(
            f"from convexsvm.numerics.machine.jit import compiled\nfrom {imported}\n"
            f"@compiled\ndef {name}(): return {result}"
        )
    use = "from outer import outer; print(outer())"
    assert run_python(use, cwd=tmp_path) == ["2"]
    for file, old, new, expected in [
        (tmp_path / "inner.py", "(1, 2)", "(1, 20)", "20"),
        (package / "numerics" / "machine" / "scalars.py", "operator.gt", "operator.lt ", "1"),
    ]:
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
        assert run_python(use, cwd=tmp_path) == [expected]


def test_an_install_where_nothing_can_be_written(tmp_path):
    """Files stand where the folders would have to be made, which stops even a superuser."""
    package = tmp_path / "convexsvm"
    shutil.copytree(Path(cs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (package / "numerics" / "machine" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    assert run_python(SPARSE_SOLVE, env=os.environ | homes, cwd=tmp_path) == ["True", "0"]
    assert not list(tmp_path.rglob("*.nbi"))

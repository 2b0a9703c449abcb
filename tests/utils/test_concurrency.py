import json
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from support import ESTIMATORS, needs_loky, output, quick, run_python
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import ordinal_dml as od
from ordinal_dml._utils.blas import NativeLimit, single_threaded_blas
from ordinal_dml._utils.blocks import check_cancelled
from ordinal_dml._utils.threads import spread, thread_count, thread_team

# Left alone, each of these runs far longer than the second that it is given.
ENDLESS = {
    "CMOML(max_iter=10**8).fit(X, y)": (2000, 8),
    "CMOML(solver='de', max_iter=10**8, n_jobs=2).fit(X, y)": (2000, 8),
    "KCMOML(max_iter=10**8, n_jobs=2).fit(X, y)": (500, 8),
    "MCVSVOR(1e5, constraints='implicit').fit(X, np.arange(len(X)) % 300)": (
        30_000,
        200,
    ),
    "KMCVSVOR(1e4, n_landmarks=None, cache_size=20).fit(X, y)": (40_000, 8),
    "LODML(max_iter=10**8, tol=0).fit(X, y)": (2000, 8),
    "KODML(max_iter=10**8, tol=0).fit(X, y)": (500, 8),
    "OrdinalKNN().fit(X, y).predict()": (100_000, 40),
    "OrdinalMetricEnsemble(4, CMOML(max_iter=10**8), n_jobs=2).fit(X, y)": (500, 8),
    "OrdinalCaseClassifier(n_jobs=2).fit(X, y)": (60_000, 20),
    "count_chains(X, y, n_jobs=2)": (150_000, 100),
}


@pytest.fixture(scope="module")
def interruptions():
    printed = run_python(f"""
        import json, signal, threading
        import numpy as np
        from ordinal_dml import *
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threads_left = dict()
        for code, shape in {ENDLESS!r}.items():
            X, y = datasets.make_ordinal(*shape, random_state=0)
            work = eval("lambda: " + code)
            timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
            try:
                timer.start()
                work()
            except KeyboardInterrupt:
                timer.join()
                threads_left[code] = threading.active_count() - 1
        print(json.dumps(threads_left))
    """)
    return json.loads(printed)


@pytest.mark.parametrize("code", ENDLESS)
def test_ctrl_c_ends_the_work_and_its_threads(code, interruptions):
    assert interruptions[code] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs the POSIX signal SIGALRM")
def test_ctrl_c_at_any_moment_leaves_no_thread_waiting():
    run_python("""
        import faulthandler, gc, signal, threading, time
        from ordinal_dml._utils.threads import spread, thread_team
        faulthandler.dump_traceback_later(60, exit=True)
        gc.disable()  # Python drops a Ctrl-C that lands in the collector's callbacks
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for i in range(500):
            try:
                with thread_team(3):
                    spread(time.sleep, [1e-4] * 3)
                    signal.setitimer(signal.ITIMER_REAL, 1e-5 * (1 + i))
                    while True:
                        spread(lambda _: spread(time.sleep, [0, 0, 0]), range(3))
            except KeyboardInterrupt:
                assert threading.active_count() == 1
    """)


def native_threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def test_fits_in_several_threads_equal_fits_in_one(data):
    def fitted_output(cls):
        return output(quick(cls).fit(*data), data[0])

    before = native_threads()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fitted_output, ESTIMATORS * 2))
    assert native_threads().items() >= before.items()
    for cls, values in zip(ESTIMATORS * 2, found, strict=True):
        assert_array_equal(values, fitted_output(cls))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_fits_in_forked_workers_after_fits_in_the_parent():
    run_python(
        """
        import multiprocessing
        from support import ESTIMATORS, od, output, quick
        X, y = od.datasets.make_ordinal(300, 20, random_state=0)

        def fitted_output(cls):
            threads = {"n_jobs": 2} if "n_jobs" in cls().get_params() else {}
            return output(quick(cls, **threads).fit(X, y), X).tolist()

        expected = list(map(fitted_output, ESTIMATORS))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(fitted_output, ESTIMATORS) == expected
        """,
        OMP_NUM_THREADS="2",
    )


@needs_loky
def test_nested_in_a_parallel_search(data):
    model = od.OrdinalKNN(7, quick(od.CMOML, n_jobs=-1), n_jobs=-1)
    serial, parallel = (
        GridSearchCV(model, {"n_neighbors": [3, 9]}, cv=3, n_jobs=n)
        .fit(*data)
        .cv_results_
        for n in (1, 2)
    )
    assert_array_equal(serial["mean_test_score"], parallel["mean_test_score"])


@pytest.mark.parametrize(
    "backend", [pytest.param("loky", marks=needs_loky), "threading"]
)
def test_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(2, backend=backend)(
        joblib.delayed(thread_count)(n) for n in (-1, 64)
    )
    assert sum(counts) <= max(joblib.cpu_count(), 2)
    assert thread_count(-1) == joblib.cpu_count()


def test_a_teams_threads_see_scikit_learns_settings():
    both_at_work = threading.Barrier(2, timeout=30)

    def setting(_):
        both_at_work.wait()
        return sklearn.get_config()["transform_output"]

    with sklearn.config_context(transform_output="pandas"), thread_team(2):
        assert spread(setting, range(2)) == ["pandas"] * 2


@pytest.mark.parametrize("busy", [0, 1])
def test_an_idle_thread_helps_with_a_map_inside_an_item(busy):
    both_at_work = threading.Barrier(2, timeout=30)

    def meet(_):
        both_at_work.wait()
        return threading.get_ident()

    def outer(item):
        meet(item)
        with thread_team(8):
            return set(spread(meet, range(4))) if item == busy else None

    before = threading.active_count()
    with thread_team(2):
        assert len(spread(outer, range(2))[busy]) == 2
        assert threading.active_count() == before + 1
    assert threading.active_count() == before


def test_a_team_keeps_nothing_of_a_finished_map():
    both_at_work, is_freed = threading.Barrier(2, timeout=30), threading.Event()

    def meet(_):
        both_at_work.wait()

    weakref.finalize(meet, is_freed.set)
    with thread_team(2):
        spread(meet, range(2))
        del meet
        assert is_freed.wait(30)


def test_nested_maps_keep_their_order():
    def tree(depth):
        return spread(lambda i: (i, tree(depth - 1)), range(4)) if depth else None

    def plain(depth):
        return [(i, plain(depth - 1)) for i in range(4)] if depth else None

    with thread_team(5):
        assert tree(5) == plain(5)


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_one_item_ends_the_others(failing):
    both_at_work = threading.Barrier(2, timeout=30)

    def work(item):
        both_at_work.wait()
        while item != failing:
            check_cancelled()
        raise ValueError("this one")

    with thread_team(2):
        with pytest.raises(ValueError, match="this one"):
            spread(work, range(2))
        assert spread(abs, [-1, -2, -3]) == [1, 2, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a per-thread OpenMP limit")
def test_a_per_thread_limit_is_set_and_restored_by_each_thread():
    # OpenMP's limit is per thread, as MKL's is.
    pools, limit = (
        ThreadpoolController().select(user_api="openmp"),
        NativeLimit("openmp"),
    )
    entered, first_left = threading.Event(), threading.Event()

    def n_threads():
        return {pool["num_threads"] for pool in pools.info()}

    def overlap():
        with pools.limit(limits=4):
            with limit.hold():
                entered.set()
                first_left.wait(30)
                inside = n_threads()
            return inside, n_threads()

    with pools.limit(limits=3), ThreadPoolExecutor(1) as executor:
        with limit.hold():
            other = executor.submit(overlap)
            entered.wait(30)
            assert n_threads() == {1}
        first_left.set()
        assert other.result() == ({1}, {4}) and n_threads() == {3}


def test_the_limit_holds_in_a_new_thread_inside_a_users_own():
    def blas_threads():
        return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}

    def inside():
        with single_threaded_blas():
            return blas_threads()

    inside()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as executor:
        before = blas_threads()
        assert executor.submit(inside).result() == {1}
        assert blas_threads() == before

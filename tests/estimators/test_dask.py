import os

import joblib
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import UNDER_WINE, quick

import ordinal_dml as od

pytestmark = pytest.mark.skipif(
    UNDER_WINE, reason="Dask can wait for ever on Wine's clock"
)
X, y = od.datasets.make_ordinal(400, 5, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def finished_tasks(client, prefix):
    def count(dask_scheduler):
        log = dask_scheduler.transition_log
        return sum(str(t.key).startswith(prefix) and t.finish == "memory" for t in log)

    return client.run_on_scheduler(count)


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (od.CMOML, {"solver": "es", "max_anchors": 100}),
        (od.CMOML, {"solver": "de"}),
        (od.KCMOML, {"solver": "es"}),
    ],
)
def test_the_cluster_scores_the_generations_from_one_copy(client, cls, params):
    before = [finished_tasks(client, prefix) for prefix in ("chain-counter", "_score")]
    with joblib.parallel_config(backend="dask"):
        remote = quick(cls, **params).fit(X, y)
    assert_array_equal(remote.L_, quick(cls, **params).fit(X, y).L_)
    assert finished_tasks(client, "chain-counter") == before[0] + 1
    assert finished_tasks(client, "_score") >= before[1] + 2 * 4


def test_a_search_over_a_pydml_learner_runs_on_the_cluster(client, dml):
    grid = {"dml_algorithm__num_dims": [1, 2]}
    search = GridSearchCV(od.OrdinalKNN(5, dml.LDA()), grid, cv=2, error_score="raise")
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    before = finished_tasks(client, "batch_of")
    with joblib.parallel_config(backend="dask"):
        search.set_params(n_jobs=2).fit(X, y)
    assert_array_equal(search.cv_results_["mean_test_score"], expected)
    assert finished_tasks(client, "batch_of") > before


def test_killing_the_worker_that_holds_the_data_changes_nothing(client):
    killed = []

    def kill_a_holder(record):
        if record.generation == 2:
            holders = client.who_has()
            key = next(key for key in holders if str(key).startswith("chain-counter"))
            killed.append(client.run(os.getpid)[holders[key][0]])
            psutil.Process(killed[0]).kill()

    with joblib.parallel_config(backend="dask"):
        remote = quick(od.CMOML, solver="es", max_iter=8, callback=kill_a_holder).fit(
            X, y
        )
    assert killed[0] not in client.run(os.getpid).values()
    assert_array_equal(remote.L_, quick(od.CMOML, solver="es", max_iter=8).fit(X, y).L_)


@pytest.mark.parametrize(
    "model",
    [
        od.OrdinalKNN(7, quick(od.CMOML, solver="es")),
        quick(
            od.OrdinalMetricEnsemble,
            dml_algorithm=quick(od.CMOML, solver="es"),
            n_jobs=-1,
        ),
    ],
)
def test_fits_that_are_tasks_stay_on_their_workers(client, model):
    client.wait_for_workers(2)
    before = finished_tasks(client, "chain-counter")
    with joblib.parallel_config(backend="dask"):
        # A deadlock would end in this time-out, and not hang the tests.
        parallel = joblib.Parallel(-1, timeout=60)
        fits = parallel(joblib.delayed(model.fit)(X, y) for _ in range(4))
        scores = cross_val_score(model, X, y, n_jobs=-1)
    assert_array_equal(fits[0].predict_proba(X), model.fit(X, y).predict_proba(X))
    assert_array_equal(scores, cross_val_score(model, X, y))
    assert finished_tasks(client, "chain-counter") == before


def test_the_backends_submit_options_are_followed(client):
    def executed(dask_worker):
        return dask_worker.state.executed_count

    client.wait_for_workers(2)
    before = client.run(executed)
    chosen, other = before
    with joblib.parallel_config(backend="dask", workers=[chosen]):
        quick(od.CMOML, solver="es").fit(X, y)
    after = client.run(executed)
    assert after[other] == before[other] and after[chosen] > before[chosen]

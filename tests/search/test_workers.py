import logging
import os
import warnings

import joblib
import numpy as np
import pytest
import threadpoolctl
from joblib.externals.loky import get_reusable_executor

from fsreg import FSRegClassifier, FsregError, FsregWarning, compare
from fsreg.api.arguments import inputs
from fsreg.evaluation.run import train
from fsreg.search import workers
from fsreg.search.monitor import Monitor
from fsreg.search.workers import has_workers, spread

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(40, 30)), RANDOM.normal(size=(30, 4))
Y = X @ Z[:, 0] > 0
TWO = Monitor(n_jobs=2)
LINEAR = {"model": "linear", "search.folds": 2}


@pytest.fixture(autouse=True, scope="module")
def _one_thread_here_as_on_the_workers():
    with threadpoolctl.threadpool_limits(1), joblib.parallel_config("loky", inner_max_num_threads=1):
        yield
    get_reusable_executor().shutdown()


def untimed(result):
    if isinstance(result, dict):
        return {key: untimed(value) for key, value in result.items() if key not in ("seconds", "timings")}
    return result


def test_pieces_run_elsewhere_in_order_and_spread_no_further():
    def work(shared, piece, monitor):
        shared[0] = piece
        return piece, os.getpid(), has_workers(monitor) or has_workers(TWO)

    pieces, processes, nested = zip(*spread(work, np.zeros(500_000), range(5), TWO), strict=True)
    assert pieces == tuple(range(5))
    assert os.getpid() not in processes
    assert not any(nested)


def test_joblibs_configuration_is_followed_except_onto_threads():
    assert not has_workers(Monitor())
    with joblib.parallel_config(n_jobs=2):
        assert has_workers(Monitor())
        assert not has_workers(Monitor(n_jobs=1))
    with joblib.parallel_config("threading"):
        assert not has_workers(TWO)
    assert joblib.Parallel(2)(joblib.delayed(has_workers)(TWO) for _ in range(2)) == [False, False]


def test_notes_warnings_and_errors_come_back(caplog):
    def work(_, piece, monitor):
        logging.getLogger("fsreg.test").info("%d%% done", piece)
        warnings.warn("the same doubt", FsregWarning, stacklevel=1)
        return 1 / (piece - 1)

    caplog.set_level(logging.INFO, "fsreg")
    with pytest.warns(FsregWarning) as caught, pytest.raises(ZeroDivisionError, match="in work"):
        spread(work, None, [0, 1], TWO)
    assert [str(warning.message) for warning in caught] == ["the same doubt"]
    assert caplog.messages == ["0% done", "1% done"]


def test_workers_that_lack_a_plugin_are_refused(monkeypatch):
    choices = workers._choices() | {"reg=mine"}
    monkeypatch.setattr(workers, "_choices", lambda: choices)
    with pytest.raises(FsregError, match="reg=mine is not known both here and on the workers"):
        spread(lambda *_: None, None, [0, 1], TWO)


@pytest.mark.parametrize(
    "options",
    [
        LINEAR,
        {"model": "ldkl", "model.depth": 1, "reg": "none", "search.folds": 3, "preprocess.scale": "none"},
    ],
    ids=["candidates", "folds"],
)
def test_a_search_finds_what_it_finds_alone(options):
    alone, shared = (FSRegClassifier(side=Z, options=options, n_jobs=n).fit(X, Y) for n in (None, 2))
    assert shared.trials_ == alone.trials_
    assert shared.coverage_ == alone.coverage_
    np.testing.assert_array_equal(shared.predict_proba(X), alone.predict_proba(X))


def test_outer_folds_give_the_same_estimate(tmp_path):
    data, settings, _ = inputs(X, Y, None, LINEAR | {"side": "correlation", "evaluation.folds": 2})
    alone, shared = (train(data, settings, Monitor(folder=tmp_path / str(n), n_jobs=n)) for n in (1, 2))
    np.testing.assert_equal(shared.held_out.pooled(), alone.held_out.pooled())
    np.testing.assert_equal(shared.outcome.model.weights, alone.outcome.model.weights)
    assert any(trial is shared.outcome.best for trial in shared.outcome.trials)


def test_a_comparison_is_the_same():
    options = LINEAR | {"evaluation.folds": 2, "evaluation.repeats": 1, "compare.baselines": "linear_svm"}
    alone, shared = (compare(X, Y, Z, reg="diffusion", options=options, n_jobs=n) for n in (None, 2))
    assert untimed(shared) == untimed(alone)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "two", True])
def test_a_wrong_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(FsregError, match="number of processes"):
        FSRegClassifier(options={"n_jobs": n_jobs}).fit(X, Y)

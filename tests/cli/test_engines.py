import csv
import json
import socket
from pathlib import Path

import dask
import joblib
import pytest
import threadpoolctl
from distributed import Client, LocalCluster

from fsreg import FSRegClassifier, FsregError, compare

MLP = ["model=mlp", "reg.strength=1", "trainer.max_steps=4", "search.folds=1"]


@pytest.fixture
def lightning(quick):
    return [*(word for word in quick if not word.startswith(("model", "search"))), *MLP]


def test_loggers_write_each_fit_into_the_runs_folder(fsreg, lightning):
    assert fsreg(*lightning, "logger=csv", "out=run").code == 0
    assert {path.name for path in Path().glob("[!.]*")} == {"rows.csv", "run"}
    history = json.loads(Path("run/result.json").read_bytes())["history"]
    curves = {
        path.parent.name: [
            {key: float(value) for key, value in row.items()}
            for row in csv.DictReader(path.read_text().splitlines())
        ]
        for path in Path("run/lightning_logs").glob("*/metrics.csv")
    }
    assert history in curves.values()
    assert sum(name.startswith("final-fit") for name in curves) == 1

    assert fsreg(*lightning, "logger=tensorboard", "out=run", "overwrite=true").code == 0
    assert len(list(Path("run/lightning_logs").glob("*/events.out.*"))) == len(curves)
    assert not list(Path("run").rglob("metrics.csv"))
    assert fsreg("explain", "run=run", "refits=2", "out=explained").code == 0
    assert not list(Path().glob("lightning_logs"))


def test_a_logger_in_python_needs_a_folder(frame, tmp_path):
    options = {"trainer.logger": "csv", "trainer.max_steps": 2, "reg.strength": 1, "search.folds": 1}
    with pytest.raises(FsregError, match="default_root_dir"):
        FSRegClassifier("linear", "l2", options=options).fit(frame.iloc[:, :-1], frame.label)
    options["trainer.default_root_dir"] = str(tmp_path)
    FSRegClassifier("linear", "l2", options=options).fit(frame.iloc[:, :-1], frame.label)
    assert list(tmp_path.glob("final-fit*/metrics.csv"))


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("n_jobs=0", "number of processes"),
        ("trainer.logger=wandb", "Known: csv, tensorboard"),
        ("trainer.strategy=fsdp", "Use ddp"),
        ("trainer.num_nodes=2", "one machine"),
        ("trainer.callbacks=[timer]", "only Python"),
        ("trainer=tpu", "Known: ddp, gpu"),
    ],
)
def test_mistakes_get_one_message(fsreg, lightning, word, message):
    assert message in fsreg(*lightning, word).error


def test_a_scheduler_that_does_not_answer_is_named(fsreg, quick):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        closed.bind(("127.0.0.1", 0))
        assert (
            "No Dask scheduler answers"
            in fsreg(*quick, f"scheduler=tcp://127.0.0.1:{closed.getsockname()[1]}").error
        )


def test_compare_gives_the_same_on_a_dask_cluster(fsreg, quick, frame, monkeypatch):
    def verdict(result):
        arms = {arm: (its["losses"], its["metrics"], its["chosen"]) for arm, its in result["arms"].items()}
        return json.loads(json.dumps([result["verdict"], result["gains"], result["searches"], arms]))

    monkeypatch.setattr("fsreg.reports.html.comparison_page", lambda result: "")
    options = {"side": "correlation", "search.folds": 2, "evaluation.folds": 2, "evaluation.repeats": 1}
    options |= {"compare.baselines": "linear_svm", "reg": "diffusion"}
    words = ["compare", *quick[:2], *(f"{key}={value}" for key, value in options.items())]
    X, y = frame.iloc[:, :-1], frame.label
    # Dask's workers have one thread each.
    with threadpoolctl.threadpool_limits(1):
        alone, wanted = fsreg(*words, "out=alone"), verdict(compare(X, y, options=options))
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        said = fsreg(*words, f"scheduler={cluster.scheduler_address}", "out=shared")
        with joblib.parallel_config("dask"):
            assert verdict(compare(X, y, options=options)) == wanted
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 4
    assert (said.code, said.err) == (0, alone.err)
    first, second = (
        verdict(json.loads(Path(out, "result.json").read_bytes())) for out in ("alone", "shared")
    )
    assert first == second

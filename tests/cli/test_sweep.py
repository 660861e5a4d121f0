import csv
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from fsreg.cli import job, main, receipts, train
from fsreg.cli.folders import job_name
from fsreg.search import kept_fits
from fsreg.settings import Settings


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def _no_plot(monkeypatch):
    """tests/reports draws them."""
    monkeypatch.setattr("fsreg.reports.sweep._plot", lambda path, *_: path.touch())


@pytest.fixture
def scores(monkeypatch):
    """What the jobs have returned to Hydra."""
    returned, run = [], job.run
    monkeypatch.setattr(job, "run", lambda *args: returned.append(run(*args)) or returned[-1])
    return returned


@pytest.fixture
def fits(monkeypatch):
    made, fit = [], kept_fits.fit
    monkeypatch.setattr(kept_fits, "fit", lambda *args: made.append(args) or fit(*args))
    return made


def test_the_table_has_the_mean_and_spread_over_seeds(fsreg, quick, scores):
    # Without the feature that gives the label away, and its warning.
    said = fsreg(
        "-m",
        *quick[:-1],
        "data.ignore=g0",
        "evaluation.folds=1",
        "reg.strength=1,10",
        "seed=0,1",
        "out=sweep",
    )
    assert (said.code, said.err) == (0, "")
    runs, table = rows("sweep/sweep-runs.csv"), rows("sweep/sweep.csv")
    results = [json.loads(Path("sweep", run["folder"], "result.json").read_bytes()) for run in runs]
    assert [(run["reg.strength"], int(run["seed"])) for run in runs] == [
        (strength, result["seed"]) for strength, result in zip(("1", "1", "10", "10"), results, strict=True)
    ]
    assert scores == [result["metrics"]["validation"]["loss"] for result in results]
    for row, pair in zip(table, (results[:2], results[2:]), strict=True):
        losses = [result["metrics"]["test"]["log_loss"] for result in pair]
        assert float(row["test_log_loss_mean"]) == pytest.approx(statistics.mean(losses))
        assert float(row["test_log_loss_std"]) == pytest.approx(statistics.stdev(losses))
    assert f"{statistics.mean(scores[:2]):.4g} ±" in said.out.partition("== The sweep ==")[2]
    assert Path("sweep/sweep.png").exists()
    assert not list(Path("sweep").glob(".*"))
    assert runs[1]["folder"] == "reg.strength=1,seed=1"


def test_a_changed_member_of_a_zip_changes_the_fingerprint(tmp_path):
    def fingerprint(content):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("rows.csv", content)
        return receipts.fingerprint("train", {"data": {"path": str(tmp_path / "a.zip/rows.csv")}})

    assert fingerprint("old") != fingerprint("newer")


def test_the_spread_over_folds_is_the_sample_standard_deviation_too(fsreg, quick, monkeypatch):
    runs = []
    monkeypatch.setattr(train, "train", lambda *args, old=train.train: runs.append(old(*args)) or runs[-1])
    assert fsreg(*quick[:-1], "evaluation.folds=3", "out=run").code == 0
    spread = json.loads(Path("run/result.json").read_bytes())["metrics"]["test_spread"]["log_loss"]
    assert spread == pytest.approx(statistics.stdev(fold["log_loss"] for fold in runs[0].held_out.metrics))


def test_a_run_that_finished_before_fsreg_gained_a_key_is_skipped(fsreg, quick, monkeypatch, fits):
    def without_solver(values):
        return {key: value for key, value in values.items() if key != "solver"}

    with monkeypatch.context() as patch:
        patch.setattr("fsreg.cli.arguments.fixed_keys", lambda words: set())
        patch.setattr(job, "job_name", lambda keys, longest=150: job_name(keys, longest))
        patch.setattr(main, "_values", lambda config, old=main._values: without_solver(old(config)))
        patch.setattr(Settings, "to_dict", lambda self, old=Settings.to_dict: without_solver(old(self)))
        assert fsreg("-m", *quick, "seed=0", "out=sweep").code == 0
    fits.clear()
    assert fsreg("-m", *quick, "seed=0,1", "out=sweep").code == 0
    assert len(fits) == 1


def test_a_folder_named_after_every_key_is_still_used(fsreg, quick):
    assert fsreg(*quick, "out=run").code == 0
    old = job_name({"format": "c", "prefix": "a", "run": str(Path("run").absolute())}, longest=150)
    Path("c", old, ".unfinished-model").mkdir(parents=True)
    assert fsreg("export", "-m", "run=run", "format=c", "prefix=a,b", "out=c").code == 0
    assert [run["folder"] for run in rows("c/sweep-runs.csv")] == [old, "prefix=b"]


def test_failed_runs_tell_their_own_errors_and_cost_no_other(fsreg, quick, monkeypatch, scores):
    def faulty(data, settings, *args, train=train.train):
        return {}["a bug"] if settings.seed == 1 else train(data, settings, *args)

    monkeypatch.setattr(train, "train", faulty)
    said = fsreg("-m", *quick, "seed=x,1,2", "out=sweep")
    assert said.code == 1
    assert scores[:2] == [math.inf] * 2
    assert "seed=x has the wrong type" in said.err
    assert "in faulty" in said.err
    assert said.err.endswith("Error: 2 of 3 runs failed.\n")
    assert "Error executing job" not in said.err + said.out
    assert "3 (2 failed)" in said.out
    assert [run["failure"][:8] for run in rows("sweep/sweep-runs.csv")] == ["seed=x h", "KeyError", ""]


def test_only_runs_with_the_same_settings_and_inputs_are_skipped(fsreg, quick, frame, fits, scores):
    def sweep_again(*words):
        fits.clear()
        said = fsreg("-m", *quick, "out=sweep", *words)
        assert said.code == 0
        return len(fits), said

    assert sweep_again("seed=0")[0] == 1
    (first,) = Path("sweep").glob("*/result.json")
    before = first.read_bytes()
    os.utime("rows.csv")
    assert sweep_again("seed=0,1", "n_jobs=1")[0] == 1
    assert scores[0] == scores[1] != scores[2]

    frame[::-1].to_csv("rows.csv", index=False)
    count, said = sweep_again("seed=0")
    assert count == 1
    assert "holds results of other settings or inputs" in said.err
    assert first.read_bytes() == before
    assert sweep_again("seed=0")[0] == 0
    assert sweep_again("seed=0", "overwrite=true")[0] == 1
    assert first.read_bytes() != before

    for folder in Path("sweep").glob("*/model"):
        shutil.rmtree(folder.parent) if folder.parent != first.parent else shutil.rmtree(folder)
    assert sweep_again("seed=0")[0] == 1


def test_an_interrupted_sweep_finds_its_folder_again(fsreg, quick, monkeypatch, fits):
    def run(*args, run=job.run):
        if fits:
            raise KeyboardInterrupt
        return run(*args)

    with monkeypatch.context() as patch:
        patch.setattr(job, "run", run)
        said = fsreg("-m", *quick, "seed=0,1")
    (out,) = Path("outputs").iterdir()
    assert (said.code, said.err.splitlines()[-1]) == (
        130,
        f"Interrupted. Give the same command again to resume {out.absolute()}",
    )
    assert fsreg("-m", *quick, "seed=0,1").code == 0
    assert len(fits) == len(rows(out / "sweep-runs.csv")) == 2
    assert not list(out.glob(".*"))


def test_other_verbs_have_their_own_figures(fsreg, quick, frame):
    assert fsreg(*quick, "out=run").code == 0
    frame[:10].to_csv("=1+1.csv", index=False)
    words = ["predict", "-m", "run=run", "data.path=rows.csv,=1+1.csv", "out=scored"]
    assert fsreg(*words).code == 0
    assert [(row["rows_mean"], row["error_mean"]) for row in rows("scored/sweep.csv")] == [
        ("30.0", "0.0"),
        ("10.0", "0.0"),
    ]
    assert "finished already" in fsreg(*words).out
    assert fsreg(*quick, "seed=1", "out=run", "overwrite=true").code == 0
    assert "finished already" not in fsreg(*words).out

    assert fsreg("export", "-m", "run=run", "prefix=a,b", "out=c").code == 0
    assert [row["prefix"] for row in rows("c/sweep.csv")] == ["a", "b"]
    assert not Path("c/sweep.png").exists()


def test_optuna_minimises_the_validation_loss_past_failures(fsreg, quick, fits):
    words = [
        *quick,
        "sweeper=optuna",
        "hydra.sweeper.n_trials=4",
        "reg.strength=interval(-15.0,10.0)",
        "out=tuned",
    ]
    assert "runs failed" in fsreg(*words).err
    runs, best = (
        rows("tuned/sweep-runs.csv"),
        yaml.safe_load(Path("tuned/optimization_results.yaml").read_bytes()),
    )
    assert len(runs) == 4
    assert best["best_value"] == min(float(run["validation_loss"]) for run in runs if not run["failure"])
    fits.clear()
    fsreg(*words)
    assert not fits


def test_optuna_is_never_given_a_test_figure(fsreg, quick):
    said = fsreg("compare", *quick, "hydra/sweeper=optuna", "seed=0,1", "out=tuned")
    assert said.error.startswith("Error: compare has no validation score")


PLUGIN = {
    "mine.py": """
from fsreg.plugins import RegConfig, register

@register("mine", "mine_penalty:Mine")
class MineConfig(RegConfig):
    strengths = (0.1, 1.0)
    is_deterministic = True
""",
    "mine_penalty.py": """
import warnings
from fsreg import FsregWarning
from fsreg.plugins import Regulariser

class Mine(Regulariser):
    def penalty(self, model, x, a):
        warnings.warn("a doubt of mine", FsregWarning)
        return self.strength * a.square().mean()
""",
    "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
    "mine-1.dist-info/entry_points.txt": "[fsreg.plugins]\nmine = mine\n",
}


def test_a_plugins_sweep_is_the_same_under_every_launcher(fsreg, quick, tmp_path, monkeypatch, own_registry):
    for name, text in PLUGIN.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    own_registry()
    words = ["-m", *quick, "data.ignore=g0", "reg=mine", "optimiser.name=lbfgs", "reg.strength=0.5,???"]
    words.remove("reg=l2")
    # Side by side, since each spends most of its time on one import of PyTorch.
    launched = {
        name: subprocess.Popen(
            [sys.executable, "-m", "fsreg", *words, f"launcher={name}", f"out={name}", *more],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for name, more in {"joblib": ["hydra.launcher.n_jobs=2"], "local": []}.items()
    }
    serial = fsreg(*words, "out=serial")
    for name in ("mine", "mine_penalty"):
        sys.modules.pop(name, None)
    assert serial.err.startswith("Warning: a doubt of mine\nFailed: ")
    assert serial.err.endswith(
        "needs reg.strength=... Add --help to see its keys.\nError: 1 of 2 runs failed.\n"
    )
    for name, process in launched.items():
        assert (process.communicate()[1], process.returncode) == (serial.err, 1)
        assert rows(f"{name}/sweep-runs.csv") == rows("serial/sweep-runs.csv")


def test_a_run_whose_process_is_killed_is_listed(fsreg, monkeypatch):
    from joblib.externals.loky import get_reusable_executor

    def task(config, token, words):
        return job.run(
            lambda *_: os.kill(os.getpid(), signal.SIGKILL), lambda: {"out": "sweep"}, token, set()
        )

    monkeypatch.setattr("fsreg.cli.main.task", task)
    said = fsreg("export", "run=x", "launcher=joblib", "hydra.launcher.n_jobs=2", "out=sweep")
    get_reusable_executor().shutdown()
    assert said.code == 1
    assert [run["failure"] for run in rows("sweep/sweep-runs.csv")] == [job.KILLED]

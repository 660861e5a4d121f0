import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fsreg import FSRegClassifier, FsregError, load
from fsreg.cli.folders import claimed, default_folder, job_name, settings_in
from fsreg.inference import storage
from fsreg.reports.files import write_text
from fsreg.search import kept_fits

PRODUCTS = ("model", "extra.txt", "result.json")


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


def test_results_are_replaced_only_when_asked(fsreg, quick):
    assert fsreg(*quick, "out=run").code == 0
    before = contents("run")
    assert not any(name.startswith(".") for name in before)
    assert "overwrite=true" in fsreg(*quick, "seed=1", "out=run").error
    assert contents("run") == before
    assert fsreg(*quick, "seed=1", "out=run", "overwrite=true").code == 0
    assert contents("run").keys() == before.keys()
    assert load("run").settings["seed"] == 1


def test_a_users_own_folder_called_model_is_never_replaced(fsreg, quick):
    Path("model").mkdir()
    Path("model/notes.txt").write_text("mine")
    assert "already holds model" in fsreg(*quick, "out=.").error
    assert "more than a saved model" in fsreg(*quick, "out=.", "overwrite=true").error
    assert contents("model") == {"notes.txt": b"mine"}


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claimed(tmp_path, PRODUCTS, overwrite=False) as work:
        with pytest.raises(FsregError, match="Another run"), claimed(tmp_path, PRODUCTS, overwrite=True):
            pass
        assert work.exists()


def test_an_interrupted_run_is_found_without_its_lock_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = default_folder(["train"])

    def interrupt():
        with claimed(out, PRODUCTS, overwrite=False):
            assert default_folder(["train"]) != out
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt()
    for lock in out.glob("*/lock"):
        lock.unlink()  # As filelock does on Windows.
    assert default_folder(["train"]) == out


def test_jobs_that_differ_have_different_folders():
    values = ["'/a/x.csv'", "'/b/x.csv'", "'a b'", "a_b", "'a\\'b'", "ab", "x" * 300, "x" * 301, "'..'", "1."]
    names = {job_name(settings_in([f"++data.path={value}"])) for value in values}
    assert len(names) == len(values)
    assert all("/" not in name and len(name) < 70 and name[-1] != "." for name in names)


@pytest.mark.parametrize("successes", range(4))
def test_a_full_disk_keeps_the_old_results(fsreg, quick, monkeypatch, successes):
    assert fsreg(*quick, "out=run").code == 0
    before, left = contents("run"), iter(range(successes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "The disk is full" in fsreg(*quick, "seed=1", "out=run", "overwrite=true").error
    assert {name: content for name, content in contents("run").items() if name[0] != "."} == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kill_at_any_step_leaves_a_whole_model_or_none(tmp_path, frame, monkeypatch, overwrite):
    """A copy of the folder before each change to it is what a kill at that moment would leave."""
    old, new = (
        FSRegClassifier("linear", "l2", options={"search.folds": 2}, random_state=seed)
        .fit(frame.iloc[:, :-1], frame.label)
        .model_
        for seed in (0, 1)
    )

    def run(out, model, overwrite):
        with claimed(out, PRODUCTS, overwrite):
            storage.save(model, out, overwrite=True)
            for name in PRODUCTS[1:]:
                write_text(out / name, str(model.settings["seed"]))

    def copying(change):
        def copy_then_change(*args, **kwargs):
            moments.append(shutil.copytree(tmp_path / "run", tmp_path / f"moment {len(moments)}"))
            return change(*args, **kwargs)

        return copy_then_change

    moments = []
    run(tmp_path / "wanted", new, False)
    if overwrite:
        run(tmp_path / "run", old, False)
    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir", "fsync"):
            patch.setattr(os, name, copying(getattr(os, name)))
        run(tmp_path / "run", new, overwrite)
    assert len(moments) > 8
    for folder in moments:
        if overwrite or (folder / "model").exists():
            assert load(folder).settings["seed"] in (0, 1)
        run(folder, new, overwrite or (folder / "result.json").exists())
        assert contents(folder) == contents(tmp_path / "wanted")


STOPPED_AT_THIRD_FIT = """
import itertools, os, signal, sys
from fsreg.cli.main import main
from fsreg.search import kept_fits

def fit(*args, fit=kept_fits.fit, count=itertools.count(1), stop=int(sys.argv[1])):
    if next(count) == 3:
        os.kill(os.getpid(), stop)
    return fit(*args)

signal.signal(signal.SIGINT, signal.default_int_handler)
kept_fits.fit = fit
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_the_same_command_resumes_after_a_signal(fsreg, quick, monkeypatch, stop):
    words = [*quick, "evaluation.folds=3"]
    command = [sys.executable, "-c", STOPPED_AT_THIRD_FIT, str(int(stop)), *words]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert stopped.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert stop == signal.SIGKILL or "Interrupted. Give the same command again" in stopped.stderr
    (run,) = Path("outputs").iterdir()
    assert not (run / "model").exists()
    # A slip on the way back must not cost the work that was done.
    assert "does not exist" in fsreg(*words, "data.path=slip.csv", f"out={run}").error

    fits, fit = [], kept_fits.fit
    monkeypatch.setattr(kept_fits, "fit", lambda *args: fits.append(args) or fit(*args))
    assert fsreg(*words).code == 0
    after_resuming = len(fits)
    fits.clear()
    assert fsreg(*words, "out=wanted").code == 0
    assert after_resuming == len(fits) - 2
    assert contents(run / "model") == contents("wanted/model")
    resumed, wanted = (json.loads(Path(out, "result.json").read_bytes()) for out in (run, "wanted"))
    assert resumed["metrics"] == wanted["metrics"]

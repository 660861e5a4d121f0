import os
import signal

import numpy as np
import pytest
from scipy import sparse

from fsreg.api.arguments import inputs
from fsreg.search.monitor import Monitor
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.training.module import FSRegModule
from fsreg.training.solvers import lightning

STEPS = 12


def workspace(options, is_sparse=False, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, 12))
    rows = sparse.csr_array(X.clip(0)) if is_sparse else X
    quick = {"trainer.max_steps": STEPS, "batch_size": 16, "search.folds": 1, "preprocess.scale": "none"}
    fixed = {"model": "mlp", "reg.strength": 0.1, "preprocess.log": False, "preprocess.tfidf": False}
    return Workspace(*inputs(rows, X[:, 0] > 0, random.normal(size=(12, 5)), quick | fixed | options))


@pytest.fixture
def steps(monkeypatch):
    """Counts training steps, and calls `stop` in place of the one numbered `at`."""

    class Steps:
        taken, at = 0, None

        @staticmethod
        def stop():
            raise KeyboardInterrupt

    def loss_at(*args, step=FSRegModule.loss_at):
        Steps.taken += 1
        if Steps.taken == Steps.at:
            Steps.stop()
        return step(*args)

    monkeypatch.setattr(lightning, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(FSRegModule, "loss_at", loss_at)
    return Steps


def assert_same(outcome, wanted):
    for name, weights in wanted.model.weights.items():
        np.testing.assert_array_equal(outcome.model.weights[name], weights)
    assert [(t.loss, t.history) for t in outcome.trials] == [(t.loss, t.history) for t in wanted.trials]
    assert outcome.fitted.history == wanted.fitted.history


@pytest.mark.parametrize(
    ("options", "is_sparse"),
    [
        ({"reg": "stochastic"}, False),
        ({"reg": "stochastic", "trainer.gradient_clip_val": 1}, True),
        ({"reg": "swap"}, True),
        ({"reg": "dropout"}, True),
        ({"reg": "diffusion"}, False),
        ({"reg": "group_lasso"}, False),
        ({"reg": "analytical", "model": "ldkl", "model.depth": 1}, False),
    ],
    ids=str,
)
def test_a_fit_goes_on_from_its_checkpoint_to_the_same_weights(tmp_path, steps, options, is_sparse):
    wanted = search(workspace(options, is_sparse))
    whole = steps.taken
    # Twice in the fourth step, which leaves an epoch of two steps done each time.
    for _ in range(2):
        steps.taken, steps.at = 0, 4
        with pytest.raises(KeyboardInterrupt):
            search(workspace(options, is_sparse), Monitor(folder=tmp_path))
    steps.taken, steps.at = 0, None
    assert_same(search(workspace(options, is_sparse), Monitor(folder=tmp_path)), wanted)
    assert steps.taken == whole - 4


def test_finished_fits_are_not_made_again_unless_damaged_or_stale(tmp_path, steps):
    options, monitor = {"reg": "dropout"}, Monitor(folder=tmp_path)
    wanted = search(workspace(options), monitor)
    whole, steps.taken = steps.taken, 0
    assert_same(search(workspace(options), monitor), wanted)
    assert steps.taken == 0
    for file in list(tmp_path.iterdir()):
        file.write_bytes(file.read_bytes()[:50])
        file.with_suffix(".ckpt").write_bytes(b"PK")
    assert_same(search(workspace(options), monitor), wanted)
    assert steps.taken == whole
    assert_same(search(workspace(options, seed=1), monitor), search(workspace(options, seed=1)))


def test_a_sigterm_that_the_caller_lets_pass_does_not_end_the_fit(steps):
    """As submitit does, which then waits for Slurm's signal to requeue the job."""
    wanted, received = search(workspace({"reg": "dropout"})), []
    steps.taken, steps.at, steps.stop = 0, 3, lambda: os.kill(os.getpid(), signal.SIGTERM)
    before = signal.signal(signal.SIGTERM, lambda *_: received.append(True))
    try:
        assert_same(search(workspace({"reg": "dropout"})), wanted)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received


def test_sigterm_in_lightning_is_no_success_and_handlers_are_put_back(steps):
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    steps.at, steps.stop = 3, lambda: os.kill(os.getpid(), signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"):
        search(workspace({"reg": "dropout"}))
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before

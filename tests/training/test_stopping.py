import numpy as np
import pytest

from fsreg.inference.model import predictor_of
from fsreg.training.fit import fit
from fsreg.training.objective import Objective
from tests import problems

MLP = {"model": "mlp", "model.hidden": [4], "reg": "none", "trainer.max_steps": 12, "validation.interval": 1}


@pytest.mark.parametrize(("stop", "last"), [("stall", 4), ("rise", 9)])
def test_training_stops_at_a_stall_or_after_a_run_of_rises(monkeypatch, stop, last):
    losses = iter([5, 1, 2, 3, 3, 2, 3, 4, 5, 6, 7, 8])
    monkeypatch.setattr(Objective, "held_out_losses", lambda self, rows: (0, next(losses)))
    spec = problems.spec(MLP | {"validation.stop": stop, "validation.patience": 2})
    fitted = fit(spec, problems.problem(held=10))
    assert (fitted.history[-1]["step"], fitted.stopped_at) == (last, 2 / 12)


@pytest.mark.parametrize("task", ["binary", "classes"])
def test_watching_the_error_keeps_the_weights_with_the_fewest_mistakes(task):
    problem, spec = problems.problem(task, held=50), problems.spec(MLP | {"validation.watch": "error"})
    fitted = fit(spec, problem)
    outputs = predictor_of(spec.model, fitted.weights, 12, problem.n_outputs)(problem.validation.X)
    predicted = outputs[:, 0] > 0 if task == "binary" else outputs.argmax(axis=1)
    least = min(point["stopping_loss"] for point in fitted.history)
    assert np.mean(predicted != problem.validation.y) == pytest.approx(least)

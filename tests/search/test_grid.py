import pytest

from fsreg import FsregError
from fsreg.search.search import search
from fsreg.settings import Settings
from tests.problems import clustered, workspace

GRID = [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.5, 30]
RIDGE = {"model": "linear", "reg": "l2", "reg.focus": 0, "search.strengths": GRID}


def test_every_strength_of_a_grid_is_tried_and_no_other():
    trials = search(workspace(*clustered(), RIDGE)).trials
    assert [trial.strength for trial in trials] == GRID[::-1]
    assert [
        trial.strength for trial in search(workspace(*clustered(), RIDGE | {"reg.strength": 2})).trials
    ] == [2]


def test_without_a_refit_the_final_fit_has_a_validation_split_of_its_own():
    options = {
        "model": "mlp",
        "reg": "dropout",
        "search.strengths": [0.1, 0.2, 0.3, 0.4],
        "trainer.max_steps": 2,
    }
    space = workspace(*clustered(), options | {"search.folds": 2, "search.refit": False})
    outcome = search(space)
    assert [trial.folds for trial in outcome.trials] == [2] * 4
    assert len(space.splits.validation.held) == 16
    assert outcome.fitted.history != list(outcome.best.history)
    assert "stopping_loss" in outcome.fitted.history[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search.strengths": [1]}, "while reg=auto"),
        ({"reg": "l2", "search.strengths": []}, "a list of numbers"),
        ({"reg": "l2", "search.strengths": [-1]}, "a list of numbers"),
        ({"reg": "l2", "search.strengths": 3}, r"write a list, as in \[3\]"),
        ({"reg": "dropout", "search.strengths": [0.1, 2]}, "from 0 to 0.99"),
    ],
)
def test_a_grid_that_cannot_work_is_refused(options, message):
    with pytest.raises(FsregError, match=message):
        Settings.from_options(options)

import numpy as np
import pytest

from fsreg import FsregError
from fsreg.models.configs import MLPConfig
from fsreg.settings import Settings


def test_settings_survive_their_plain_form():
    options = {
        "model": MLPConfig(hidden=[3]),
        "model.activation": "relu",
        "reg": "swap",
        "reg.strength": np.float64(0.5),
    }
    settings = Settings.from_options(
        options | {"reg.also": "l2", "reg.also.strength": 2, "trainer.max_steps": 5}
    )
    assert settings.model == MLPConfig([3], "relu")
    assert [(part.name, part.strength) for part in settings.reg.parts()] == [("swap", 0.5), ("l2", 2)]
    assert Settings.from_dict(settings.to_dict()) == settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sead": 1}, "Unknown key sead. Did you mean 'seed'"),
        ({"data": "table", "target": "fat"}, r"Did you mean data.target\?"),
        ({"model": "mpl"}, "Unknown model=mpl. Did you mean 'mlp'"),
        ({"model.depth": 2}, "Add model=ldkl"),
        ({"reg.strength": 2}, "while reg=auto"),
        ({"model": "mlp", "model.hidden": [0]}, r"model.hidden=\[0\] must be"),
        ({"model": "mlp", "model.hidden": 5}, "model.hidden=5"),
        ({"reg": "l2", "reg.strength": -1}, "reg.strength=-1 must be"),
        ({"reg": "l2", "reg.strength": "strong"}, "reg.strength=strong must be"),
        ({"seed": "x"}, "seed=x has the wrong type"),
        ({"search": 3}, "search takes keys"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(options, message):
    with pytest.raises(FsregError, match=message):
        Settings.from_options(options)


def test_a_record_is_fitted_again_on_this_machines_devices():
    keys = {"accelerator": "gpu", "devices": 4, "strategy": "ddp", "logger": "csv", "max_steps": 9}
    keys["callbacks"] = ["<Timer object>"]
    assert Settings.from_record({"trainer": keys}).trainer == {"accelerator": "auto", "max_steps": 9}
    assert Settings.from_record({}).leaves_solver_open

import dataclasses
import subprocess
import sys

import pytest

from fsreg.errors import FsregError
from fsreg.registry import create, registered


@pytest.mark.parametrize("name", registered("side"))
def test_every_source_survives_plain_values_and_names_real_options(name):
    config = registered("side")[name]()
    assert create("side", config.to_dict()) == config
    assert set(config.paths) <= set(config.literal) <= {field.name for field in dataclasses.fields(config)}


@pytest.mark.parametrize(
    ("kind", "name", "option", "value"),
    [
        ("side", "own", "weight", -1),
        ("side", "own", "weight", "much"),
        ("side", "vectors", "metric", "manhattan"),
        ("side", "sets", "mapping_to", "symbol"),
        ("side", "grid", "shape", [0, 2]),
        ("similarity", "knn", "k", 0),
        ("similarity", "heat", "share", 20),
    ],
)
def test_refused_values(kind, name, option, value):
    with pytest.raises(FsregError, match=rf"{kind}\.{option}="):
        create(kind, {"name": name, option: value})


def test_the_options_import_no_numpy():
    code = "import sys, fsreg.side.configs, fsreg.priors.similarities.configs; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"

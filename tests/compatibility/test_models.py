"""The models that a release saved still load and predict."""

import json

import numpy as np
import pandas as pd
import pytest

from fsreg import load
from fsreg.inference.storage import FORMAT_VERSION
from tests.compatibility.records import RELEASES

SAVED = [run for release in RELEASES for run in sorted((release / "models").iterdir())]


@pytest.mark.parametrize("run", SAVED, ids=lambda run: f"{run.parents[1].name}-{run.name}")
def test_a_saved_model_predicts_what_it_did(run):
    model, rows, expected = load(run), pd.read_csv(run / "rows.csv"), pd.read_csv(run / "expected.csv")
    np.testing.assert_allclose(model.scores(rows), expected.drop(columns="prediction"), rtol=1e-4, atol=1e-4)
    pd.testing.assert_series_equal(
        pd.Series(model.predict(rows), name="prediction"), expected.prediction, rtol=1e-4
    )


def test_every_earlier_format_has_a_model_of_each_kind():
    """The current format may be newer than the last release."""
    found = {
        (json.loads((run / "model/model.json").read_bytes())["format_version"], run.name) for run in SAVED
    }
    assert found >= {
        (version, f"{model}-{data}")
        for version in {1, *range(1, FORMAT_VERSION)}
        for model in ("linear", "mlp", "ldkl")
        for data in ("table", "text", "regression")
    }

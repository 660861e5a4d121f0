"""The models in saved/ were written by keep_models.py, and are never written again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import load
from fsreg.inference.storage import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("run", sorted(SAVED.glob("*/*-*")), ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_kept_model_predicts_what_it_did(run):
    model, rows, expected = load(run), pd.read_csv(run / "rows.csv"), pd.read_csv(run / "expected.csv")
    np.testing.assert_allclose(model.scores(rows), expected.drop(columns="prediction"), rtol=1e-4, atol=1e-4)
    pd.testing.assert_series_equal(
        pd.Series(model.predict(rows), name="prediction"), expected.prediction, rtol=1e-4
    )


def test_every_format_has_a_model_of_each_kind():
    kinds = {
        f"{model}-{data}" for model in ("linear", "mlp", "ldkl") for data in ("table", "text", "regression")
    }
    for version in range(1, FORMAT_VERSION + 1):
        assert {run.name for run in (SAVED / f"format-{version}").iterdir()} >= kinds

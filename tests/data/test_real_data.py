import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg.data.configs import PreprocessConfig, TableConfig, TextConfig
from fsreg.data.preprocessing.variants import variants

ROOT = Path(os.environ.get("FSREG_DATA", ""))
pytestmark = pytest.mark.skipif("FSREG_DATA" not in os.environ, reason="FSREG_DATA is not set")


@pytest.mark.parametrize(
    ("name", "ignore", "guess"),
    [
        ("wide/cirrhosis", [], "log, standard scale"),
        ("wide/tecator", ["fat", "water", "protein"], "snv, standard scale"),
        ("kernel/magic04", ["split"], "standard scale"),
        ("kernel/usps", ["split"], "shared scale"),
    ],
)
def test_tables_equal_pandas_and_get_their_usual_preprocessing(name, ignore, guess):
    path = str(ROOT / f"{name}.csv.gz")
    data, frame = TableConfig(path=path, ignore=ignore).build(0), pd.read_csv(path)
    assert data.y.tolist() == frame["label"].tolist()
    np.testing.assert_allclose(data.X, frame.drop(columns=["label", *ignore]), rtol=1e-15)
    assert variants(PreprocessConfig(), data.X.to_numpy(), False)[0].describe() == guess


def test_r8_has_its_standard_split():
    data = TextConfig(path=str(ROOT / "text/r8.tsv.gz"), split="split").build(0)
    assert (np.bincount(data.is_test).tolist(), len(set(data.y))) == ([5485, 2189], 8)

"""Rows from several batches, and test files from other cohorts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsreg import load

GENES = [f"g{i}" for i in range(30)]


def cohort(seed, site="a", shift=0.0):
    rng, y = np.random.default_rng(seed), np.arange(40) % 2
    X = rng.normal(size=(40, 30)) + np.outer(y, np.arange(30) < 10) * 1.5
    X = X * (1 + shift) + rng.normal(3 * shift, 2 * shift, 30)
    return pd.DataFrame(X.round(3), columns=GENES).assign(y=y, site=site)


def error_of(run):
    return json.loads(Path(run, "result.json").read_text())["metrics"]["test"]["error"]


@pytest.fixture
def pooled(quick):
    pd.concat([cohort(0), cohort(1, "b", 3)]).to_csv("rows.csv", index=False)
    return [*quick, "data.batch=site"]


def test_a_file_without_the_column_is_one_new_batch(fsreg, pooled):
    assert fsreg(*pooled, "evaluation.folds=2", "out=run").code == 0
    model, new = load("run"), cohort(2, "c", 6)
    assert error_of("run") < 0.1
    assert model.featuriser.names == tuple(GENES)
    new.drop(columns="site").to_csv("new.csv", index=False)
    assert fsreg("predict", "run=run", "data.path=new.csv", "out=p").err == ""
    written = pd.read_csv("p/predictions.csv")
    assert np.mean(written["prediction"] != new["y"]) < 0.1
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], written["p_1"], atol=1e-6)
    known = cohort(1, "b", 3)
    np.testing.assert_allclose(
        model.scores(known[:1].rename(columns={"site": "Site"})), model.scores(known)[:1]
    )
    assert fsreg("explain", "run=run", "refits=2", "out=why").code == 0
    assert set(pd.read_csv("why/features.csv")["feature"][:5]) <= set(GENES[:10])
    assert "cannot be exported" in fsreg("export", "run=run", "out=c").error


def test_test_rows_do_not_change_the_alignment_of_the_training_rows(fsreg, pooled):
    cohort(2, "b", 6).to_csv("test.csv", index=False)
    fsreg(*pooled, "out=alone")
    fsreg(*pooled, "data.test_path=test.csv", "out=tested")
    np.testing.assert_array_equal(load("alone").scores(cohort(3, "b")), load("tested").scores(cohort(3, "b")))


def test_batches_that_cannot_be_aligned_are_named(fsreg, pooled):
    rows = cohort(0)
    rows.assign(site=["a", None] * 20).to_csv("rows.csv", index=False)
    assert "line 3, column 'site' is empty" in fsreg(*pooled).error
    rows.assign(site=range(40)).to_csv("rows.csv", index=False)
    assert "40 batches in 40 rows" in fsreg(*pooled).error
    rows.assign(site=rows["y"]).to_csv("rows.csv", index=False)
    assert "hold very different classes" in fsreg(*pooled).err


@pytest.fixture
def external(quick):
    cohort(0).to_csv("rows.csv", index=False)
    return [*quick, "data.ignore=site", "data.test_path=test.csv"]


def test_a_test_file_may_lack_features_and_training_may_leave_them_out(fsreg, external):
    cohort(1).drop(columns=GENES[::3]).to_csv("test.csv", index=False)
    assert "lacks 10 of the 30 training columns" in fsreg(*external, "out=all").err
    assert "Warning" not in fsreg(*external, "data.shared_features=true", "out=shared").err
    assert [len(load(run).featuriser.names) for run in ("all", "shared")] == [30, 20]
    assert max(error_of("all"), error_of("shared")) < 0.15
    assert fsreg("predict", "run=shared", "data.path=test.csv", "out=p").code == 0


def test_a_test_file_on_another_scale_gets_advice_that_works(fsreg, external):
    cohort(1, shift=3).to_csv("test.csv", index=False)
    assert "add data.restandardise=true" in fsreg(*external, "out=raw").err
    assert "Warning" not in fsreg(*external, "data.restandardise=true", "out=fixed").err
    assert error_of("fixed") < 0.1 < 0.3 < error_of("raw")


def test_a_few_drifted_features_get_no_advice_to_restandardise(fsreg, external):
    cohort(1).assign(g20=50.0).to_csv("test.csv", index=False)
    fsreg(*external, "out=run")
    err = fsreg("predict", "run=run", "data.path=test.csv", "out=p").err
    assert "1 of 30 features are on another scale" in err
    assert "restandardise" not in err

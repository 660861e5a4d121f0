import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fsreg as package

DATA = ["data=table", "data.path=cohort.csv", "data.time=months", "data.event=status"]
QUICK = [*DATA, "model=linear", "search.folds=2"]


@pytest.fixture
def cohort(tmp_path):
    rng, n = np.random.default_rng(0), 180
    frame = pd.DataFrame(rng.standard_normal((n, 5)).round(3), columns=[f"g{i}" for i in range(5)])
    frame = frame.assign(age=rng.integers(40, 80, n), site=rng.choice(["north", "<b>south"], n))
    risk = 1.2 * frame["g0"] + 0.05 * (frame["age"] - 60) + 1.5 * (frame["site"] == "north")
    time, end = 40 * rng.exponential(np.exp(-risk)), rng.uniform(0, 100, n)
    frame = frame.assign(
        months=np.minimum(time, end).round(), status=np.where(time < end, "1:DECEASED", "0:LIVING")
    )
    frame.to_csv(tmp_path / "cohort.csv", index=False)
    return frame


def read_json(path):
    return json.loads(Path(path).read_text(), parse_constant=pytest.fail)


def test_train_reports_and_predict_gives_survival(fsreg, cohort):
    keys = ["data.covariates=age", "data.strata=site", "evaluation.horizon=24", "evaluation.folds=3"]
    said = fsreg(*QUICK, *keys, "evaluation.repeats=2", "out=run")
    events = (cohort["status"] == "1:DECEASED").sum()
    assert f"{events} events and {180 - events} censored rows" in said.out + said.err
    result = read_json("run/result.json")
    assert set(result["metrics"]["test"]) == {"c_index", "uno_c", "time_auc", "integrated_brier"}
    assert result["intervals"]["c_index"]["low"] > 0.65
    low, _, high = groups = result["risk_groups"]["groups"]
    assert sum(group["at_risk"][0] for group in groups) == 180
    assert low["at_horizon"][0] > high["at_horizon"][0] + 0.3
    assert result["covariate_ratios"][0]["in_model"] == pytest.approx(np.exp(0.05), abs=0.02)
    page = Path("run/report.html").read_text()
    assert all(words in page for words in ("Number at risk", "Calibration at months 24", "hazard ratio"))
    assert "<b>south" not in page
    assert read_json("run/model/model.json")["format_version"] == 2

    new = cohort.drop(columns=["months", "status"])
    new.assign(site=["west", *new["site"][1:]]).to_csv("new.csv", index=False)
    assert (
        "never saw the strata 'west'"
        in fsreg("predict", "run=run", "data.path=new.csv", "times=[12,60]", "out=p").err
    )
    table = pd.read_csv("p/predictions.csv")
    assert list(table) == ["prediction", "median_survival", "survival_12", "survival_60"]
    assert table.iloc[0].isna().tolist() == [False, True, True, True]
    wanted = package.load("run").predict_survival(new, [12, 60], new["site"])
    np.testing.assert_allclose(table.iloc[1:, 2:], wanted[1:], atol=1e-6)
    assert ((table["median_survival"] <= 12) == (table["survival_12"] <= 0.5)).all()

    new.drop(columns="site").to_csv("new.csv", index=False)
    assert "stratum" in fsreg("predict", "run=run", "data.path=new.csv", "times=12", "out=q").error
    assert fsreg("predict", "run=run", "data.path=new.csv", "out=q").code == 0


def test_the_test_concordance_is_the_mean_over_folds_and_never_pooled(fsreg, cohort):
    concordance = pytest.importorskip("sksurv.metrics").concordance_index_censored
    fsreg(*QUICK, "evaluation.folds=3", "out=run")
    folds = [fold for _, fold in pd.read_csv("run/held_out.csv").groupby("fold")]
    by_fold = [concordance(f["observed_event"] == 1, f["observed_time"], f["prediction"])[0] for f in folds]
    assert read_json("run/result.json")["metrics"]["test"]["c_index"] == pytest.approx(np.mean(by_fold))
    assert np.ptp([fold["observed_event"].sum() for fold in folds]) <= 1


def test_the_other_verbs_take_a_survival_model(fsreg, cohort):
    onnxruntime = pytest.importorskip("onnxruntime")
    fsreg(*QUICK, "data.ignore=site", "evaluation.folds=0", "out=run")
    assert fsreg("explain", "run=run", "refits=2", "out=why").code == 0
    assert pd.read_csv("why/features.csv")["feature"][0] == "g0"
    assert fsreg("export", "run=run", "format=onnx", "out=exported").code == 0
    session, X = onnxruntime.InferenceSession("exported/model.onnx"), cohort.iloc[:, :6]
    (scores,) = session.run(None, {session.get_inputs()[0].name: X.to_numpy(np.float32)})
    np.testing.assert_allclose(scores[:, 0], package.load("run").predict(X), atol=1e-4)
    code = (
        "import sys; from fsreg.cli.main import main;"
        "main(['predict', 'run=run', 'data.path=cohort.csv', 'times=[12]', 'out=p', 'report=false']);"
        "sys.exit(bool({'torch', 'sksurv', 'lifelines'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert read_json("p/scores.json")["metrics"]["c_index"] > 0.7


def test_a_tree_is_distilled_and_pruned(fsreg, cohort):
    keys = [
        *DATA,
        "model.depth=2",
        "search.folds=1",
        "validation.share=0.4",
        "evaluation.folds=0",
        "trainer.max_steps=300",
    ]
    assert fsreg("distil", *keys, "points=500", "out=tree").code == 0
    # On these held-out rows the true risk scores have a C of 0.71.
    assert read_json("tree/result.json")["held_out"]["distilled"]["error"] > 0.65
    assert fsreg("train", *keys, "model=ldkl", "reg=none", "out=run").code == 0
    assert fsreg("prune", "run=run", "tolerance=0.05", "out=small").code == 0
    result = read_json("small/result.json")
    assert result["nodes"] < result["before"]["nodes"]
    for run in ("tree", "small"):
        fsreg("predict", f"run={run}", "data.path=cohort.csv", "report=false", f"out={run}-p")
        figures = read_json(f"{run}-p/scores.json")["metrics"]
        assert figures["c_index"] > 0.7
        assert figures["integrated_brier"] < 0.17


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["task=survival", "data.target=[months,status]"], "data.time=COLUMN data.event=COLUMN, in place of"),
        (["data.time=months"], "both data.time=COLUMN and data.event=COLUMN"),
        (["data.target=[months,status]"], "data.time and data.event"),
        ([*DATA[2:], "task=regression"], "data.time is for task=survival"),
        (["data.target=site", "evaluation.horizon=3"], "evaluation.horizon is for task=survival"),
    ],
)
def test_a_mistake_names_the_keys(fsreg, cohort, words, message):
    assert message in fsreg(*DATA[:2], *words).err.splitlines()[-1]


def test_a_time_and_an_event_as_two_regressions_get_a_warning(fsreg, cohort):
    cohort.assign(status=cohort["status"].str[0]).to_csv("cohort.csv", index=False)
    said = fsreg(*DATA[:2], "data.target=[status,months]", "model=linear", "evaluation.folds=0", "out=run")
    assert "task=survival data.time=months data.event=status" in said.err
    assert (
        "times is for a survival"
        in fsreg("predict", "run=run", "data.path=cohort.csv", "times=1", "out=p").error
    )


def test_rows_without_an_event_are_predicted_but_not_measured(fsreg, cohort):
    cohort.assign(status="alive").to_csv("alive.csv", index=False)
    said = fsreg(*QUICK, "data.test_path=alive.csv", "out=run")
    assert "C-index cannot be measured" in said.out
    assert "c_index" not in read_json("run/result.json")["metrics"]["test"]
    assert fsreg("predict", "run=run", "data.path=alive.csv", "out=p").code == 0
    assert "no event" in fsreg("recalibrate", "run=run", "data.path=alive.csv", "out=new").error


def test_recalibrating_takes_the_new_setting_s_baseline_hazard(fsreg, cohort):
    fsreg(*QUICK, "evaluation.folds=0", "out=run")
    cohort.assign(months=4 * cohort["months"]).to_csv("slower.csv", index=False)
    assert fsreg("recalibrate", "run=run", "data.path=slower.csv", "out=new").code == 0
    result = read_json("new/result.json")
    assert result["after"]["c_index"] == pytest.approx(result["before"]["c_index"])
    assert result["after"]["integrated_brier"] < 0.8 * result["before"]["integrated_brier"]
    before, after = (
        package.load("run").predict_survival(cohort, [10]),
        package.load("new").predict_survival(cohort, [40]),
    )
    np.testing.assert_allclose(after, before, atol=0.05)

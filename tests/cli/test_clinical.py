"""From a cohort to what a paper reports: references, thresholds, held-out cohorts, validation and recalibration."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special
from sklearn.metrics import brier_score_loss, roc_auc_score

from fsreg import load
from fsreg.reports.terminal import cohort_rows

QUICK = ["model=linear", "reg=l2", "reg.focus=0", "search.folds=3"]


def cohort(n, seed=0, effect=1.5, shift=0.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 8)).round(3)).add_prefix("g")
    table = table.assign(age=random.normal(60, 10, n).round(), stage=random.choice(["I", "II", "III"], n))
    logits = effect * (table["g0"] - table["g1"]) + (table["age"] - 60) / 10 + shift
    label = np.where(random.random(n) < special.expit(logits), "yes", "no")
    return table.assign(id=[f"p{i}" for i in range(n)], label=label, site=np.resize(["A", "B", "<C>"], n))


@pytest.fixture
def trained(fsreg, tmp_path):
    def train(table, *words, verb="train"):
        table.to_csv(tmp_path / "rows.csv", index=False)
        ignored = [] if any("evaluation.by" in word for word in words) else ["data.ignore=site"]
        data = ["data=table", f"data.path={tmp_path / 'rows.csv'}", "data.covariates=[age,stage]", *ignored]
        said = fsreg(verb, *data, *words, f"out={tmp_path / 'run'}")
        assert said.code == 0, said.err
        return said, json.loads((tmp_path / "run/result.json").read_text())

    return train


def test_a_run_reports_references_ratios_and_every_held_out_row(trained, tmp_path):
    table = cohort(200)
    table.loc[3, "label"], table.loc[5, "g2"] = None, np.nan
    said, result = trained(table, *QUICK, "threshold=0.3")
    assert "It beats a model that knows nothing" in said.out
    assert "It beats the covariates alone" in said.out
    assert result["references"]["covariates"]["differences"]["auc"]["low"] > 0

    rows = pd.read_csv(tmp_path / "run/held_out.csv")
    assert sorted(rows["row"]) == [i for i in range(200) if i != 3]
    assert (table.loc[rows["row"], ["id", "label"]].to_numpy() == rows[["id", "observed"]].to_numpy()).all()
    assert ((rows["p_yes"] > 0.3) == (rows["prediction"] == "yes")).all()
    briers = [brier_score_loss(its["observed"] == "yes", its["p_yes"]) for _, its in rows.groupby("fold")]
    assert result["intervals"]["brier"]["value"] == pytest.approx(2 * np.mean(briers))
    found = (rows["prediction"] == "yes")[rows["observed"] == "yes"].mean()
    assert result["clinical"]["at_threshold"]["sensitivity"]["value"] == pytest.approx(found)

    fit = smf.logit("y ~ age + stage", table.drop(3).assign(y=lambda t: 1 * (t["label"] == "yes"))).fit(
        disp=0
    )
    ratios = {its["name"]: list(its["alone"].values()) for its in result["covariate_ratios"]}
    for ours, theirs in (("age", "age"), ("stage=II", "stage[T.II]"), ("stage=III", "stage[T.III]")):
        assert ratios[ours] == pytest.approx(
            np.exp([fit.params[theirs], *fit.conf_int().loc[theirs]]), rel=1e-4
        )

    page = html.unescape((tmp_path / "run/report.html").read_text())
    for words in (
        "rows.csv",
        "age, stage",
        "1 in 1 training rows",
        "ridge",
        "nested cross-validation with 5",
        "Decision curve",
    ):
        assert words in page
    model = load(tmp_path / "run")
    assert ((model.predict_proba(table)[:, 1] > 0.3) == (model.predict(table) == "yes")).all()
    assert json.loads((tmp_path / "run/model/model.json").read_text())["format_version"] == 2


def test_a_category_with_one_outcome_has_no_ratio_and_spoils_no_other(trained):
    table = cohort(100)
    table.loc[table["stage"] == "III", "label"] = "yes"
    ratios = {
        its["name"]: its["alone"]
        for its in trained(table, *QUICK, "evaluation.folds=0")[1]["covariate_ratios"]
    }
    assert ratios["stage=III"] is None
    assert 1 < ratios["age"]["value"] < 1.3


def test_a_signature_is_explained_row_by_row_and_predicts_from_its_own_columns(trained, fsreg, tmp_path):
    table = cohort(150)
    _, result = trained(table, *QUICK, "max_features=2", "evaluation.folds=0")
    assert {its["name"]: its["stability"] for its in result["signature"]["features"]} == {"g0": 1, "g1": 1}
    table[["id", "g0", "g1", "age", "stage"]].to_csv("short.csv", index=False)
    assert fsreg("predict", "run=run", "data.path=short.csv", "out=new").code == 0
    (tmp_path / "sets.gmt").write_text("both\t\tg0\tg1\none\t\tg0\nother\t\tg4\tg5\n")
    said = fsreg("explain", "run=run", "refits=4", "side=sets", "side.path=sets.gmt", "out=why")
    assert "in which a feature was selected" in said.out
    assert pd.read_csv("why/sets.csv")["set"].tolist() == ["both", "one", "other"]
    rows = pd.read_csv("why/contributions.csv").groupby("row", sort=False)
    logits = special.logit(pd.read_csv("new/predictions.csv")["p_yes"]).tolist()
    assert (rows["contribution"].sum() + rows["baseline"].first()).tolist() == pytest.approx(logits, abs=1e-3)


def test_the_advice_on_a_leak_works(trained, fsreg):
    table = cohort(80).assign(discharge=lambda t: t["label"].map({"yes": "to hospice", "no": "home"}))
    said, _ = trained(table, *QUICK, "evaluation.folds=0")
    advice = shlex.split(re.search(r"gives the target away: 'discharge'.* add (.*)\.", said.err)[1])
    words = ["data=table", "data.path=rows.csv", *advice, *QUICK, "evaluation.folds=0", "out=again"]
    assert "Warning" not in fsreg(*words).err
    assert not {"site", "discharge"} & set(load("again").featuriser.columns)


def test_it_says_when_the_model_beats_neither_reference(trained):
    table = cohort(90, effect=0).assign(label=np.where(np.arange(90) % 5, "yes", "no"))
    said, result = trained(table, *QUICK)
    assert "It beats neither a model that knows nothing" in said.out
    assert "no better than 20% for always giving one answer" in said.out
    assert result["references"]["no_features"]["intervals"]["brier"]["value"] == pytest.approx(
        0.32, abs=0.005
    )


def page_of(folder):
    return html.unescape((folder / "report.html").read_text())


def test_a_threshold_and_weights_do_not_weaken_the_references(trained, fsreg, tmp_path):
    table = cohort(90, effect=0).assign(label=np.where(np.arange(90) % 5, "no", "yes"))
    said, result = trained(table, *QUICK, "class_weight=balanced", "threshold=0.1", "evaluation.folds=3")
    assert result["references"]["no_features"]["intervals"]["brier"]["value"] == pytest.approx(
        0.32, abs=0.005
    )
    assert "no better than 20% for always giving one answer" in said.out
    assert "Training used class weights" in page_of(tmp_path / "run")
    said = fsreg("predict", "run=run", "data.path=rows.csv", "out=new")
    assert "no better than 20% for always giving one answer" in said.out


def test_the_methods_tell_the_ranking_model_from_the_signature(trained, tmp_path):
    table = cohort(60)
    table.loc[2, "stage"] = None
    words = ["model=linear", "reg=evidence", "reg.stack={ridge:0.5,focus:0.5}", "max_features=1"]
    said, result = trained(
        table, *words, "data.batch=site", "evaluation.folds=0", "signature.ranking=forward"
    )
    assert result["study"]["missing"] == {"cells": 1, "rows": 1}
    assert result["study"]["inner_repeats"] == 3
    page = page_of(tmp_path / "run")
    for words in (
        "we first fitted an average of linear models (ridge + focused ridge)",
        "the final model was a linear model with a ridge penalty, fitted with the logistic loss",
        "The batches in “site” were aligned",
        "Platt scaling",
    ):
        assert words in page
    assert "stack=" not in said.out + page


def test_a_cohort_of_one_row_is_shown_and_does_not_change_the_headline(trained):
    table = cohort(90)
    table.loc[0, "site"] = "1"
    said, result = trained(table, *QUICK, "evaluation.by=site", "metric=auc")
    assert (result["headline"], result["study"]["criterion"]) == ("auc", "1 - AUC")
    assert "Merge the smallest cohorts" in said.out
    assert cohort_rows(result, "site")[1][2] in ("0%", "100%")


def test_each_cohort_is_held_out_in_turn(trained, tmp_path):
    _, result = trained(cohort(150), *QUICK, "evaluation.by=site")
    rows = pd.read_csv(tmp_path / "run/held_out.csv")
    wanted = {name: roc_auc_score(its["observed"], its["p_yes"]) for name, its in rows.groupby("fold")}
    assert {its["name"]: its["metrics"]["auc"] for its in result["cohorts"]} == pytest.approx(wanted)
    assert wanted.keys() == {"A", "B", "<C>"}
    assert not any("site" in name for name in load(tmp_path / "run").featuriser.names)
    assert "<C>" not in (tmp_path / "run/report.html").read_text()


def test_compare_shows_the_references_and_never_claims_a_gain_of_nothing(trained):
    words = [
        "side=correlation",
        "compare.baselines=none",
        "evaluation.repeats=1",
        "evaluation.folds=3",
        "search.folds=2",
    ]
    said, result = trained(cohort(60, effect=30), *words, "reg=diffusion", "reg.strength=0.1", verb="compare")
    assert "knows nothing" in said.out
    assert "covariates alone" in said.out
    gain = result["gains"][result["smallest_gain"]["over"]]["loss"]
    assert result["smallest_gain"]["loss"] > 1.2 * (gain["high"] - gain["mean"])
    assert result["smallest_gain"]["error"] > 7 / 60


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["evaluation.by=nowhere"], "evaluation.by"),
        (["evaluation.by=id", "data.ignore=site"], "use data.group"),
        (["evaluation.by=label", "data.ignore=site"], "one class only"),
        (["threshold=1.5"], "between 0 and 1"),
        (["threshold=0.3", "data.target=stage", "data.ignore=site"], "two classes, not for 3 classes"),
    ],
)
def test_mistakes_are_refused(words, message, fsreg, tmp_path):
    cohort(120).to_csv(tmp_path / "rows.csv", index=False)
    said = fsreg(
        "data=table", f"data.path={tmp_path / 'rows.csv'}", *QUICK, *words, f"out={tmp_path / 'run'}"
    )
    assert said.code
    assert message in said.err


def test_a_model_is_validated_elsewhere_and_recalibrated_there(trained, fsreg, tmp_path):
    trained(cohort(300), *QUICK, "evaluation.folds=0")
    cohort(40, seed=1, shift=-2.5).to_csv(tmp_path / "local.csv", index=False)
    cohort(1500, seed=2, shift=-2.5).to_csv(tmp_path / "later.csv", index=False)
    said = fsreg(
        "recalibrate",
        f"run={tmp_path / 'run'}",
        f"data.path={tmp_path / 'local.csv'}",
        f"out={tmp_path / 'new'}",
    )
    assert said.code == 0, said.err
    assert "did not lower" not in said.out
    assert (
        "did not lower the Brier score"
        in fsreg("recalibrate", "run=new", "data.path=local.csv", "out=again").out
    )
    scores = {}
    for run in ("run", "new"):
        out = tmp_path / f"{run}-checked"
        assert (
            fsreg(
                "predict", f"run={tmp_path / run}", f"data.path={tmp_path / 'later.csv'}", f"out={out}"
            ).code
            == 0
        )
        assert "Decision curve" in (out / "report.html").read_text()
        scores[run] = json.loads((out / "scores.json").read_text())
    before, after = (its["clinical"]["calibration"]["intercept"]["value"] for its in scores.values())
    assert before < -2
    # From 40 rows the intercept has a standard error of about 0.55.
    assert abs(after) < 1.1
    assert scores["new"]["metrics"]["auc"] == pytest.approx(scores["run"]["metrics"]["auc"])

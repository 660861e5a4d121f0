"""Each kind of file from training to prediction. The readers' own tests have every way of saving one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def predicted(fsreg):
    def predicted(*words):
        assert fsreg("predict", "run=run", "out=to", "overwrite=true", *words).code == 0
        return pd.read_csv("to/predictions.csv", dtype=str)

    return predicted


def test_a_spreadsheets_export_is_read_by_a_model_of_a_plain_file(fsreg, quick, frame, predicted):
    frame.to_csv("export.csv", sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n")
    assert fsreg(*quick, "out=run").code == 0
    assert predicted("data.path=export.csv").drop(columns="id").equals(predicted("data.path=rows.csv"))


def test_features_in_rows_and_then_in_columns(fsreg, quick, frame, predicted):
    named = frame.rename(index="s{}".format)
    named.drop(columns="label").T.to_csv("turned.csv")
    named.label[::-1].to_csv("labels.csv", index_label="id")
    words = ["data.path=turned.csv", "data.features_in_rows=true", "data.labels_path=labels.csv"]
    assert fsreg(*quick, *words, "out=run").code == 0
    assert predicted("data.path=turned.csv").set_index("id").prediction.to_dict() == named.label.to_dict()
    assert "data.features_in_rows=false" in fsreg("predict", "run=run", "data.path=rows.csv").error
    plain = predicted("data=table", "data.path=rows.csv", "data.features_in_rows=false")
    assert plain.prediction.tolist() == frame.label.tolist()


def test_libsvm_keeps_its_base_and_width(fsreg, quick, predicted):
    Path("train").write_text("+1 2:1 30:1\n-1 3:1 1:1\n" * 6)
    Path("narrow").write_text("-1 1:1 3:1\n+1 2:2\n")
    assert fsreg(*quick, "data=libsvm", "data.path=train", "out=run").code == 0
    assert predicted("data.path=narrow").prediction.tolist() == ["-1", "+1"]


def test_anndata_keeps_its_layer_and_its_names(fsreg, quick, frame, predicted):
    anndata = pytest.importorskip("anndata")
    X = frame.iloc[:, :-1].to_numpy(copy=True)
    # The only gap, which some fold must predict without having trained on one.
    X[0, 5] = np.nan
    obs = pd.DataFrame({"label": frame.label.tolist()}, index=[f"cell {i}" for i in range(30)])
    var = pd.DataFrame({"symbol": frame.columns[:-1].tolist()}, index=[f"ENSG{i}" for i in range(16)])
    anndata.AnnData(np.ones_like(X), obs, var, layers={"scaled": X}).write_h5ad("cells.h5ad")
    words = [
        "data=anndata",
        "data.path=cells.h5ad",
        "data.layer=scaled",
        "data.names=symbol",
        "evaluation.folds=2",
    ]
    assert fsreg(*quick, *words, "out=run").code == 0
    for words in (["data.path=cells.h5ad"], ["data=table", "data.path=rows.csv"]):
        assert predicted(*words).prediction.tolist() == frame.label.tolist()


def test_every_document_gets_a_prediction(fsreg, quick, predicted):
    for i, (label, text) in enumerate([("good", "отличный фильм"), ("bad", "dull film")] * 6):
        Path("texts", label).mkdir(parents=True, exist_ok=True)
        Path("texts", label, f"{i}.txt").write_text(text, encoding="utf-8")
    Path("new.csv").write_text("text\nотличный\n\nunheard\ndull\n", encoding="utf-8")
    assert fsreg(*quick, "data=text", "data.path=texts", "out=run").code == 0
    assert predicted("data.path=new.csv").prediction.tolist()[::3] == ["good", "bad"]


def test_two_sources_report_their_coverage(fsreg, quick):
    Path("sets.gmt").write_text(
        "first set\tna\tg0\tg1\tg2\tg3\t\n\nsecond\tna\t" + "\t".join(f"g{i}" for i in range(4, 16))
    )
    Path("links.txt").write_text(
        "protein1 protein2 combined_score\n" + "".join(f"9606.g{i} 9606.g{i + 1} 900\n" for i in range(11))
    )
    sides = ["side=sets", "side.path=sets.gmt", "+side@side.also=graph", "side.also.path=links.txt"]
    said = fsreg(*quick, "reg=diffusion", "reg.strength=1", *sides)
    assert said.code == 0
    assert "16 of 16 features" in said.out
    assert "12 of 16 features" in said.out


def test_a_rare_amount_is_no_rare_class(fsreg, quick, frame):
    frame.assign(label=[9, *np.arange(29) % 3]).to_csv("rows.csv", index=False)
    assert "one training row" in fsreg(*quick).err
    assert not fsreg(*quick, "task=regression").err


def test_several_targets_have_figures_in_their_own_units(fsreg, frame):
    frame.drop(columns="label").assign(small=frame.g1, **{"<big>": 1000 * frame.g1}).to_csv(
        "a.csv", index=False
    )
    said = fsreg(
        "data=table",
        "data.path=a.csv",
        "data.target=[small,'<big>']",
        "model=linear",
        "reg=l2",
        "evaluation.folds=1",
        "out=run",
    )
    figures = json.loads(Path("run/result.json").read_bytes())["metrics"]
    small, big = (figures["test_by_target"][name]["rmse"] for name in ("small", "<big>"))
    assert big == pytest.approx(1000 * small, rel=0.01)
    assert figures["test"]["rmse"] == pytest.approx(np.sqrt((small**2 + big**2) / 2))
    assert f"{big:.4g}" in said.out
    assert f"<dt>&lt;big&gt;</dt>\n  <dd>RMSE {big:.3g}" in Path("run/report.html").read_text()


def test_covariates_of_a_second_file_reach_the_model_and_its_predictions(fsreg, quick, frame, predicted):
    frame.drop(columns=["g0", "label"]).to_csv("genes.csv", index_label="id")
    frame[["g0", "label"]][::-1].to_csv("clinic.csv", index_label="id")
    frame[["g0"]].to_csv("unlabelled.csv", index_label="id")
    assert (
        fsreg(
            *quick, "data.path=genes.csv", "data.labels_path=clinic.csv", "data.covariates=g0", "out=run"
        ).code
        == 0
    )
    assert (
        predicted("data.path=genes.csv", "data.labels_path=unlabelled.csv").prediction.tolist()
        == frame.label.tolist()
    )
    assert predicted("data.path=rows.csv").prediction.tolist() == frame.label.tolist()
    assert "'g0'" in fsreg("predict", "run=run", "data.path=genes.csv").error

import importlib.metadata
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

from fsreg import load
from fsreg.testing import check_component
from fsreg_counts.configs import NewtonConfig, PoissonConfig, SignedConfig, SignsConfig

main = importlib.metadata.entry_points(group="console_scripts")["fsreg"].load()
RANDOM = np.random.default_rng(0)
NAMES = [f"f{i}" for i in range(40)]
SIGNS = np.resize([1, -1], 40)
X = pd.DataFrame(RANDOM.normal(size=(400, 40)), columns=NAMES)
Y = RANDOM.poisson(np.exp(0.5 + X.to_numpy() @ (0.13 * SIGNS)))
TRAIN = 50
DATA = ["data=table", "data.path=rows.csv", "data.target=count", "data.test_path=new.csv", "task=poisson"]
SIDE = ["side=signs", "side.path=signs.csv"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(count=Y)[:TRAIN].to_csv("rows.csv", index=False)
    X.assign(count=Y)[TRAIN:].to_csv("new.csv", index=False)
    pd.DataFrame({"feature": NAMES, "sign": np.where(SIGNS > 0, "+", "-")}).to_csv("signs.csv", index=False)


def run(*words):
    assert main([*words, "out=run", "overwrite=true"]) == 0
    return json.loads(Path("run/result.json").read_text())


def test_the_contracts():
    side, names = SignsConfig(path="signs.csv"), [*NAMES[:6], "absent"]
    check_component(PoissonConfig(), y=Y[:60])
    check_component(NewtonConfig(), y=Y[:60], task="poisson")
    check_component(side, names=names)
    check_component(SignedConfig(), names=names, side=side)


@pytest.mark.parametrize("solver", ["auto", "conjugate_gradients"])
def test_the_linear_model_is_scikit_learns(solver):
    fixed = ["reg=l2", "reg.strength=0.2", "reg.relative=false", "preprocess.scale=none", f"solver={solver}"]
    result = run(*DATA, "model=linear", *fixed)
    assert result["chosen"]["solver"] == {"auto": "newton"}.get(solver, "conjugate gradients")
    wanted = PoissonRegressor(alpha=0.4, tol=1e-8).fit(X[:TRAIN], Y[:TRAIN]).predict(X[TRAIN:])
    assert np.abs(np.log(load("run").predict(X[TRAIN:]) / wanted)).mean() < (
        1e-3 if solver == "auto" else 0.05
    )


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["model=linear", "reg=group_lasso"],
        ["model=mlp", "reg=l2"],
        ["model=ldkl", "reg=none", "search.folds=1"],
    ],
)
def test_it_tunes_saves_and_predicts(words):
    result = run(*DATA, *words)
    assert main(["predict", "run=run", "data.path=new.csv", "out=new"]) == 0
    predicted = pd.read_csv("new/predictions.csv")["prediction"]
    deviance = mean_poisson_deviance(Y[TRAIN:], predicted)
    assert result["metrics"]["test"]["deviance"] == pytest.approx(deviance, rel=1e-4)
    assert json.loads(Path("new/scores.json").read_text())["metrics"]["deviance"] == pytest.approx(deviance)
    assert deviance < 1.3 * mean_poisson_deviance(Y[TRAIN:], np.full(len(predicted), Y[:TRAIN].mean()))
    assert "observed count" in Path("run/report.html").read_text()
    assert main(["explain", "run=run", "refits=2", "out=why"]) == 0


def test_compare_shuffles_the_signs():
    result = run("compare", *DATA, *SIDE, "reg=signed", "search.folds=3", "compare.shuffles=2")
    losses = {name: arm["loss"]["mean"] for name, arm in result["arms"].items()}
    assert losses["real_prior"] < losses["no_prior"] < 0.9 * losses["shuffled_prior"]
    assert losses["glm"] == pytest.approx(losses["no_prior"], rel=0.1)


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("signs.csv", "feature,sign\nf0,up\n", "line 2"),
        ("signs.csv", "f0,+\n", "no header"),
        ("rows.csv", X.assign(count=-Y)[:TRAIN].to_csv(index=False), "whole numbers from 0 up"),
    ],
    ids=["sign", "header", "count"],
)
def test_bad_files_are_refused(file, text, said, capsys):
    Path(file).write_text(text)
    assert main([*DATA, *SIDE, "model=linear", "reg=signed", "out=run"]) != 0
    assert said in capsys.readouterr().err

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fsreg.cli.main import CONF

RECIPES = sorted(path.stem for path in (CONF / "experiment").glob("*.yaml"))
TOPICS = {"pets": ["cat", "dog", "hamster", "parrot"], "food": ["rice", "bread", "soup", "cheese"]}
SHORT = ["trainer.max_steps=10", "search.strengths=[0.1]", "evaluation.folds=0"]


@pytest.fixture
def texts(fsreg):
    """The words that name a small corpus, its vectors and its stop words."""
    rng = np.random.default_rng(0)
    rows = [
        (label, "the " + " ".join(rng.choice(words, 3)), "train" if i < 12 else "test")
        for i in range(15)
        for label, words in TOPICS.items()
    ]
    pd.DataFrame(rows, columns=["label", "text", "split"]).to_csv("texts.csv", index=False)
    vectors = rng.normal(size=(8, 40)) + 3 * rng.normal(size=(2, 40)).repeat(4, axis=0)
    pd.DataFrame(vectors, index=np.ravel(list(TOPICS.values()))).to_csv("vectors.txt", sep=" ", header=False)
    Path("stop.txt").write_text("the\n")
    return ["data.path=texts.csv", "side.path=vectors.txt", "preprocess.stop_words=stop.txt"]


@pytest.fixture(autouse=True)
def _blank_report(monkeypatch):
    monkeypatch.setattr("fsreg.reports.html.training_page", lambda result: "")


def keys_of(fsreg, *words):
    return yaml.safe_load(fsreg(*words, "--cfg", "job").out)


def result_of(fsreg, *words):
    said = fsreg(*words, "out=run")
    assert said.code == 0, said.err
    return json.loads(Path("run/result.json").read_text())


def test_help_lists_the_recipes(fsreg):
    assert f"experiment: {', '.join(RECIPES)}\n" in fsreg("--help").out
    assert "Did you mean 'table1'?" in fsreg("experiment=tabel1").error


@pytest.mark.parametrize(
    ("words", "batch", "cap", "grid"),
    [
        ("experiment=table1", 20, 10_000, [1e-3, 0.01, 0.1, 1, 10, 100, 1000]),
        ("experiment=figure2 reg=dropout", 20, 10_000, [0.1, 0.2, 0.3, 0.4, 0.5]),
        ("experiment=table3 reg=analytical", 5, 5000, [1e-3, 0.01, 0.1, 1, 10]),
        ("experiment=table4 reg=l2", 20, 20_000, [1e-3, 0.01, 0.1, 1, 10]),
        ("compare experiment=table4 reg=analytical batch_size=7", 7, 5000, [1e-3, 0.01, 0.1, 1, 10]),
    ],
)
def test_each_regulariser_gets_its_own_protocol(fsreg, words, batch, cap, grid):
    keys = keys_of(fsreg, *words.split())
    assert (keys["batch_size"], keys["trainer"]["max_steps"], keys["search"]["strengths"]) == (
        batch,
        cap,
        grid,
    )
    assert not keys["reg"].get("relative")


def test_each_corpus_has_its_frequency_cut(fsreg):
    cuts = {
        path.stem: keys_of(fsreg, "experiment=table3", f"corpus={path.stem}")["preprocess"]["min_count"]
        for path in (CONF / "corpus").glob("*.yaml")
    }
    assert cuts == {
        "bbcsport": 1,
        "twitter": 1,
        "amazon": 1,
        "classic": 2,
        "ohsumed": 2,
        "r8": 3,
        "20news": 4,
    }


@pytest.mark.parametrize(
    ("recipe", "reg"),
    [("table1", "l2"), ("figure2", "dropout"), ("table3", "stochastic"), ("table4", "analytical")],
)
def test_the_networks_recipes_run(fsreg, texts, recipe, reg):
    data = texts if recipe in ("table3", "table4") else ["data.n_rows=100", "data.n_features=16"]
    result = result_of(fsreg, f"experiment={recipe}", f"reg={reg}", *data, *SHORT)
    assert (result["chosen"]["reg"]["name"], result["chosen"]["reg"]["strength"]) == (reg, 0.1)
    assert result["chosen"]["model"]["hidden"] == ([500, 100] if recipe == "table4" else [100])
    assert result["features"] == (8 if data is texts else 16)
    assert [point["step"] for point in result["history"]] == [5, 10]


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name.startswith("ldkl")])
def test_the_trees_recipes_run(fsreg, recipe):
    labels = list("ABCDEFGHIJKLMN") if recipe == "ldkl_letter" else list(range(6))
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(84, 2)), columns=["a", "b"])
    rows = rows.assign(label=np.resize(labels, 84), split=["train"] * 70 + ["test"] * 14)
    rows.to_csv("rows.csv", index=False)
    short = "model.steps=5", "model.noise=0", "search.folds=1"
    result = result_of(fsreg, f"experiment={recipe}", "data.path=rows.csv", *short)
    is_grouped = recipe in ("ldkl_usps", "ldkl_mnist", "ldkl_letter", "ldkl_covertype")
    assert result["labels"] == (["negative", "positive"] if is_grouped else labels)
    assert (result["chosen"]["model"]["name"], result["estimate"]) == ("ldkl", "test set")


def test_compare_runs_a_recipe_beside_the_word_movers_distance(fsreg, texts, monkeypatch):
    pytest.importorskip("ot")
    monkeypatch.setattr("fsreg.cli.compare.show_comparison", lambda result: None)
    words = "experiment=table3", "corpus=r8", "search.folds=1", "compare.baselines=wmd", "compare.shuffles=2"
    result = result_of(fsreg, "compare", *words, *texts, *SHORT)
    assert result["arms"]["wmd"]["metrics"]["error"] == 0

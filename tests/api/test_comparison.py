import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse, stats
from sklearn.neighbors import KNeighborsClassifier

import fsreg
from fsreg.api.arguments import inputs
from fsreg.api.comparison import DEFAULTS
from fsreg.evaluation.arms import Arms, workspace_without_prior
from fsreg.evaluation.baselines import FOR_AMOUNTS
from fsreg.evaluation.configs import CompareOptions
from fsreg.side.pretrained import Pretrained

QUICK = {"search.folds": 2, "compare.baselines": []}
TEST = np.arange(60, 360)


def clustered(n=360, size=10):
    """The target depends on sums over clusters of features, which the graph links."""
    rng = np.random.default_rng(0)
    X, cluster = rng.standard_normal((n, 80)), np.arange(80) // size
    return X, X @ rng.standard_normal(80)[cluster], sparse.csr_array(1.0 * (cluster[:, None] == cluster))


def test_a_true_prior_helps_on_a_test_set(tmp_path):
    X, signal, graph = clustered()
    options = QUICK | {"compare.baselines": "linear_svm"}
    result = fsreg.compare(
        X, signal > 0, graph, test=TEST, options=options, estimators={"knn": KNeighborsClassifier()}
    )
    assert result.verdict == "helps"
    assert str(result).startswith("The side-information helps")
    assert list(result["arms"]) == ["real_prior", "shuffled_prior", "no_prior", "linear_svm", "knn"]
    assert len(set(result["arms"]["shuffled_prior"]["losses"])) == 3
    test, gain = (result["gains"]["no_prior"][key] for key in ("mcnemar", "error"))
    assert (test["won"] - test["lost"]) / 300 == pytest.approx(gain["mean"])
    assert test["p"] < 0.01
    assert np.trace(result["confusion"]["counts"]) / 300 == pytest.approx(
        1 - result["arms"]["real_prior"]["metrics"]["error"]
    )
    result.save(tmp_path)
    assert json.loads((tmp_path / "result.json").read_text()) == result
    with pytest.raises(fsreg.FsregError, match="overwrite"):
        result.save(tmp_path)


def test_a_true_prior_helps_on_grouped_folds():
    X, signal, graph = clustered(70)
    result = fsreg.compare(
        X, signal, graph, groups=np.arange(70) // 2, options=QUICK | {"evaluation.repeats": 2}
    )
    assert (result.verdict, result["loss"], result["units"]) == (
        "helps",
        "squared_error",
        {"kind": "folds", "count": 10},
    )
    assert result["shuffles"] == 10
    assert "mcnemar" not in result["gains"]["no_prior"]


def test_a_false_prior_hurts_and_a_winning_baseline_is_named():
    X, _, graph = clustered()
    options = QUICK | {"compare.baselines": "elastic_net", "reg.focus": 0}
    result = fsreg.compare(X, X[:, 0] - X[:, 1], graph, reg="diffusion", test=TEST, options=options)
    assert result.verdict == "hurts"
    # The arm without a prior is not the named regulariser switched off.
    assert "lasso" in next(iter(result["arms"]["no_prior"]["chosen"]))
    assert ("A baseline wins: elastic net" in str(result)) == result["best_baseline"]["wins"]


def test_a_non_linear_baseline_wins_where_it_should():
    X = np.random.default_rng(0).standard_normal((360, 2))
    options = QUICK | {"compare.baselines": "kernel_ridge"}
    result = fsreg.compare(X, X[:, 0] * X[:, 1], np.array([0.0, 1.0]), test=TEST, options=options)
    assert "A baseline wins: kernel ridge" in str(result)
    assert "That is more than chance." in str(result)


def test_noise_gives_no_evidence_and_the_smallest_gain():
    X, _, graph = clustered(90)
    # A gap that only the test rows have.
    X[-1, 0] = np.nan
    result = fsreg.compare(X, np.arange(90) % 2, graph, test=np.arange(90) >= 60, options=QUICK)
    gain = result["gains"]["no_prior"]["loss"]
    assert result.verdict == "no evidence"
    level, power = stats.t(29).ppf([0.975, 0.8])
    standard_error = (gain["high"] - gain["mean"]) / level
    assert result["smallest_gain"]["loss"] == pytest.approx(standard_error * (level + power))
    assert "smallest gain" in str(result)


def documents():
    rng = np.random.default_rng(0)
    words = np.array([[f"{topic}{i}" for i in range(40)] for topic in ("cat", "dog")])
    y = np.arange(100) % 2
    vectors = rng.standard_normal((80, 6)) + 3 * (np.arange(80) < 40)[:, None]
    return [" ".join(rng.choice(words[k], 2)) for k in y], y, pd.DataFrame(vectors, index=words.ravel())


def test_text_gets_its_own_baselines():
    texts, y, vectors = documents()
    result = fsreg.compare(texts, y, vectors, test=np.arange(30, 100), options={"search.folds": 2})
    assert list(result["arms"])[3:] == ["linear_svm", "averaged_vectors"]
    assert all(example["feature"][:3] == example["neighbours"][0][:3] for example in result["neighbours"])


def test_the_encoder_reads_each_document_once_and_can_be_skipped(monkeypatch):
    embedded = []

    def embed(self, texts):
        embedded.extend(texts)
        return np.array([[t.count("cat"), t.count("dog"), len(t) % 3, 1] for t in texts], np.float32)

    monkeypatch.setattr(Pretrained, "__init__", lambda self, model: None)
    monkeypatch.setattr(Pretrained, "words", lambda self: [])
    monkeypatch.setattr(Pretrained, "embed", embed)
    monkeypatch.setattr(Pretrained, "embed_documents", embed)
    texts, y, _ = documents()
    options = {"search.folds": 2, "evaluation.folds": 2, "evaluation.repeats": 1}
    result = fsreg.compare(texts, y, "encoder", options=options | {"compare.skip": "encoder"})
    assert "encoder" not in result["arms"]
    assert texts[0] not in embedded
    result = fsreg.compare(texts, y, "encoder", options=options | {"compare.baselines": "encoder"})
    assert result["arms"]["encoder"]["metrics"]["error"] == 0
    assert embedded.count(texts[0]) == 1


def test_a_split_is_a_pure_unit_of_work_that_ignores_its_test_labels():
    X, signal, graph = clustered(60)
    split = np.arange(40), np.arange(40, 60)
    results = []
    for y in (signal, np.r_[signal[:40], -signal[40:]]):
        arms = Arms(*inputs(X, y, graph, {"model": "linear", "search.folds": 2}), 1, (FOR_AMOUNTS[0],))
        results.append(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(arms)).run(split, 1))))
    assert [fit.scores.tolist() for fit in results[0]] == [fit.scores.tolist() for fit in results[1]]


def test_no_prior_has_the_training_words_alone(tmp_path):
    texts, y, vectors = documents()
    vectors.to_csv(tmp_path / "words.vec", sep=" ", header=False)
    data, settings, _ = inputs(texts[:10], y[:10], tmp_path / "words.vec")
    assert set(workspace_without_prior(data, settings).featuriser.names) == set(" ".join(texts[:10]).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"side": None}, "no side-information"),
        ({"reg": "l2"}, "reg=l2 does not use"),
        ({"test": [500]}, "mask over the 40 rows"),
        ({"test": [0] * 30 + [1] * 10}, "not 1 and 0"),
        ({"test": [3]}, "One test row"),
        ({"options": {"evaluation.folds": 0}}, "needs rows to test on"),
        ({"options": {"compare.shuffles": 1}}, "from 2 to"),
        ({"options": {"compare.shufles": 3}}, "Did you mean 'shuffles'"),
        ({"options": {"compare.skip": "forest"}}, "Unknown baseline 'forest'"),
        ({"options": {"compare.baselines": "ridge"}}, "needs task=regression"),
        ({"options": {"compare.baselines": "encoder"}}, "side=encoder"),
        ({"estimators": {"pls": KNeighborsClassifier()}}, "'pls' is taken"),
        ({"estimators": {"knn": KNeighborsClassifier}}, "an instance"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    X, signal, graph = clustered(40)
    with pytest.raises(fsreg.FsregError, match=message):
        fsreg.compare(X, signal > 0, **{"side": graph} | arguments)


def test_both_doors_have_the_same_defaults():
    config = yaml.safe_load((Path(__file__).parents[2] / "conf" / "compare.yaml").read_text())
    assert config["compare"] == CompareOptions().to_dict()
    assert {"model": DEFAULTS["model"]} in config["defaults"]
    assert config["evaluation"] == {"repeats": DEFAULTS["evaluation.repeats"]}

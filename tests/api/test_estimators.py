import itertools
import logging
import os
import pickle
import random
import signal
import warnings

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsreg import FSRegClassifier, FsregError, FSRegRegressor, load
from fsreg.errors import FsregWarning
from fsreg.models.configs import MLPConfig
from fsreg.side.configs import GraphConfig
from tests.api.problems import QUICK, grouped

RIDGE = {
    "model": "linear",
    "reg": "l2",
    "options": QUICK | {"preprocess.log": False, "preprocess.tfidf": False},
}
WITH_PRIOR = {"model": "linear", "reg": "diffusion", "options": QUICK | {"reg.strength": 1.0}}
HELD_OUT = "Rows are held out at random, and a repeated row is not held out as one."


@parametrize_with_checks(
    [FSRegClassifier(**RIDGE), FSRegRegressor(**RIDGE)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": HELD_OUT for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_side_information_helps_and_the_attributes_say_so():
    (X, y, side), (X_new, y_new, _) = grouped(), grouped(1, 300)
    informed, blind = (
        FSRegRegressor("linear", side=given, options=QUICK).fit(X, y) for given in (side, None)
    )
    assert informed.score(X_new, y_new) > 0.9 > blind.score(X_new, y_new)
    assert (informed.chosen_["uses_prior"], blind.chosen_["uses_prior"]) == (True, False)
    assert informed.coverage_[0]["described"] == 48
    assert pd.DataFrame(informed.trials_).reg.nunique() > 1


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_columns_and_of_side_rows_changes_no_prediction(seed):
    (X, y, side), rng = grouped(seed), np.random.default_rng(seed)
    side = side.iloc[seed:].round(seed % 2)
    wanted = FSRegRegressor(**WITH_PRIOR, side=side).fit(X, y).predict(X)
    fitted = FSRegRegressor(**WITH_PRIOR, side=side.sample(frac=1, random_state=rng))
    fitted.fit(X.sample(frac=1, axis=1, random_state=rng), y)
    np.testing.assert_allclose(fitted.predict(X.assign(extra=1)), wanted, atol=1e-3)


def test_words_that_the_vector_file_lends_do_not_count_as_covered(tmp_path):
    words = ["".join(letters) for letters in itertools.product("abcdefg", repeat=3)]
    lent, own = words[:300], words[299:]
    pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), lent).to_csv(
        tmp_path / "v.txt", sep=" ", header=False
    )
    texts = [" ".join(own[i::11]) for i in range(11)]
    with pytest.warns(FsregWarning, match="only side-information for 1 of 44 training words"):
        fitted = FSRegRegressor(**WITH_PRIOR, side=tmp_path / "v.txt").fit(texts, np.arange(11.0))
    assert len(fitted.model_.featuriser.names) == len(words)
    assert fitted.coverage_ == [{"name": "vectors", "described": 1, "features": 44}]


def test_vectors_in_any_form_give_one_model(tmp_path):
    X, y, side = grouped()
    side[::-1].add_prefix("v").to_csv(tmp_path / "v.csv")
    wanted, rows = FSRegRegressor(**WITH_PRIOR, side=side).fit(X, y).predict(X), X.to_numpy()
    for given in (side.to_numpy(), side.reset_index(drop=True)):
        np.testing.assert_allclose(
            FSRegRegressor(**WITH_PRIOR, side=given).fit(rows, y).predict(rows), wanted, atol=1e-3
        )
    options = WITH_PRIOR["options"] | {"side": "vectors"}
    from_file = FSRegRegressor(**WITH_PRIOR | {"options": options}, side=tmp_path / "v.csv")
    np.testing.assert_allclose(
        from_file.fit(rows, y, feature_names=X.columns).predict(rows), wanted, atol=1e-3
    )


def test_a_graph_in_any_form_gives_one_model(tmp_path):
    X, y, _ = grouped()
    file = tmp_path / "genes.edges"
    file.write_text("".join(f"gene {i}\tgene {i + 4}\n" for i in range(44)))
    wanted, *others = (
        FSRegRegressor(**WITH_PRIOR, side=side).fit(X, y).predict(X)
        for side in (sparse.eye(48, k=4), file, GraphConfig(path=str(file)))
    )
    np.testing.assert_allclose(others, [wanted, wanted], atol=1e-4)


def test_a_pipeline_in_a_grid_search_can_be_pickled():
    X, y, side = grouped()
    pipeline = make_pipeline(
        StandardScaler().set_output(transform="pandas"), FSRegClassifier(**RIDGE, side=side)
    )
    grid = GridSearchCV(
        pipeline, {"fsregclassifier__reg": np.array(["l2", "diffusion"])}, cv=2, error_score="raise"
    )
    wanted = grid.fit(X, y > 0).predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(grid)).predict_proba(X), wanted)
    np.testing.assert_array_equal(clone(grid.best_estimator_).fit(X, y > 0).predict_proba(X), wanted)


def test_texts_give_what_their_counts_give():
    texts, y = (
        ["good film", "bad film", "good plot", "", "bad plot twist", "so good"] * 3,
        [1, 0, 1, 0, 0, 1] * 3,
    )
    estimator = FSRegClassifier(
        "linear", "l2", options={"search.folds": 2, "preprocess.tfidf": True, "preprocess.log": False}
    )
    wanted = (
        make_pipeline(CountVectorizer(), clone(estimator)).fit(texts, y).predict_proba(["good", "new plot"])
    )
    for rows in (texts, pd.Series(texts).replace("", None), np.array(texts)):
        np.testing.assert_allclose(
            estimator.fit(rows, y).predict_proba(["good", "new plot"]), wanted, atol=1e-5
        )


def test_rows_of_one_group_are_held_out_together():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(20, 60)), 6, axis=0), np.repeat(np.arange(20) % 2, 6)
    leaky, honest = (
        min(trial["error"] for trial in FSRegClassifier(**RIDGE).fit(X, y, groups=groups).trials_)
        for groups in (None, np.repeat([f"patient {i}" for i in range(20)], 6))
    )
    assert leaky < 0.1 < 0.2 < honest


@pytest.mark.parametrize(("kind", "text"), [(float, "1.0"), (bool, "True"), (int, "1")])
def test_class_weights_name_classes_as_python_does_and_survive_saving(kind, text, tmp_path):
    X, y, _ = grouped()
    options = {"class_weight": {1: 3}, "search.folds": 1}
    model = FSRegClassifier("linear", "none", options=options).fit(X, (y > 0).astype(kind))
    assert load(model.save(tmp_path)).settings["class_weight"] == {text: 3}


def test_a_group_of_none_is_refused():
    X, y, _ = grouped()
    with pytest.raises(FsregError, match="groups holds None"):
        FSRegRegressor().fit(X, y, groups=[None, *["a"] * (len(y) - 1)])


def test_rows_without_weight_teach_nothing():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = np.where(np.arange(60) < 20, -X[:, 0], X[:, 0])
    assert FSRegRegressor(**RIDGE).fit(X, y, sample_weight=np.arange(60) >= 20).score(X, X[:, 0]) > 0.999


@pytest.mark.parametrize(
    "parameters",
    [
        WITH_PRIOR,
        {"model": "ldkl", "reg": "none", "options": {"search.folds": 1, "model.steps": 20}},
        {
            "model": MLPConfig(hidden=[3]),
            "reg": "stochastic",
            "options": {"trainer.max_steps": 2, "reg.strength": 1},
        },
    ],
    ids=["exact", "compiled", "lightning"],
)
def test_a_fit_leaves_no_trace(parameters, tmp_path, monkeypatch, capfd):
    def state():
        loggers = [logging.getLogger(name) for name in (None, "fsreg", "pytorch_lightning")]
        return (
            pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())),  # noqa: NPY002
            [(logger.level, logger.propagate, list(logger.handlers)) for logger in loggers],
            [torch.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())],
            [torch.get_default_dtype(), torch.are_deterministic_algorithms_enabled(), np.geterr()],
            [signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), dict(os.environ)],
            np.float32(1e-39) * np.float32(1) > 0,
        )

    import pytorch_lightning  # noqa: F401 (its import sets up its own logger)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FSREG_CACHE", str(tmp_path / "cache"))
    (X, y, side), before = grouped(), state()
    with warnings.catch_warnings(action="error"):
        first, second = (
            FSRegClassifier(**parameters, side=side).fit(X, y > 0).predict_proba(X) for _ in "12"
        )
    np.testing.assert_array_equal(first, second)
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"model": "mpl"}, "Did you mean 'mlp'"),
        ({"options": {"model.depth": 2}}, "Add model=ldkl"),
        ({"options": {"data.path": "rows.csv"}}, "given as X and y"),
        ({"options": ["seed=1"]}, "must be a dict"),
        ({"options": {0: 1}}, "must be a dict"),
        ({"options": {"class_weight": {True: np.inf}}}, "label: weight"),
        ({"model": "mlp", "options": {"model": "linear"}}, "Give only one"),
        ({"random_state": 1, "options": {"seed": 2}}, "Give only one"),
        ({"options": {"class_weight": {True: 0}}}, "Only one class"),
        ({"side": np.ones((47, 5))}, "47 rows"),
    ],
)
def test_mistakes_are_refused_and_leave_it_unfitted(parameters, said):
    X, y, _ = grouped()
    estimator = FSRegClassifier(**parameters)
    with pytest.raises(FsregError, match=said):
        estimator.fit(X, y > 0)
    assert not [name for name in vars(estimator) if name.endswith("_")]

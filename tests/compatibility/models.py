"""A small saved model of each kind, with some rows and its predictions for them."""

import dataclasses

import numpy as np
import pandas as pd

from fsreg import FSRegClassifier, FSRegRegressor

MODELS = {
    "linear": {"reg": "l2", "reg.strength": 0.1},
    "mlp": {"reg": "none", "model.hidden": [4, 3], "trainer.max_steps": 100},
    "ldkl": {"reg": "none", "model.depth": 2, "model.steps": 100},
}


def table(rng):
    X = pd.DataFrame(rng.normal(size=(90, 3)) * [1, 10, 1] + [0, 50, 1e6], columns=["a", "é b", "007"]).round(
        2
    )
    y = np.array(["low", "middle", "high"])[np.digitize(X.a + (X["é b"] - 50) / 10, [-0.6, 0.6])]
    X = X.assign(a=X.a.mask(X.index % 7 == 3), site=rng.choice(["north", "south"], 90))
    return FSRegClassifier, X, y, {"preprocess.scale": "standard"}


def text(rng):
    X = pd.Series(
        [" ".join(rng.choice(["Good", "bad", "très", "film", "plot"], 4)) for _ in range(90)], name="text"
    )
    y = np.where(X.str.count("Good") > X.str.count("bad"), 1, -1)
    return FSRegClassifier, X, y, {"preprocess.log": True, "preprocess.tfidf": True}


def regression(rng):
    X = (
        pd.DataFrame(rng.normal(size=(90, 7)).cumsum(axis=1), columns=range(900, 914, 2))
        .round(2)
        .rename(columns=str)
    )
    steps = {"scatter": "snv", "derivative": 1, "window": 3, "scale": "shared"}
    y = 20 + 5 * np.tanh(X["906"] - X["902"])
    return FSRegRegressor, X, y, {f"preprocess.{step}": value for step, value in steps.items()}


def write(folder):
    for kind in (table, text, regression):
        estimator, X, y, steps = kind(np.random.default_rng(0))
        for name, options in MODELS.items():
            fitted = estimator(name, options=options | steps | {"search.folds": 1}).fit(X, y)
            fitted.model_ = dataclasses.replace(fitted.model_, settings={})
            run, rows = fitted.save(folder / f"{name}-{kind.__name__}"), X[:10]
            rows.to_csv(run / "rows.csv", index=False)
            scores = pd.DataFrame(fitted.model_.scores(rows)).add_prefix("score_")
            scores.assign(prediction=fitted.predict(rows)).round(6).to_csv(run / "expected.csv", index=False)

import numpy as np

import fsreg


def test_compare_says_which_source_helped():
    rng, group = np.random.default_rng(0), np.arange(120) % 6
    X = rng.normal(size=(240, 120))
    y = X @ rng.normal(size=6)[group] + rng.normal(size=240)
    true = np.eye(6)[group] + rng.normal(0, 0.05, (120, 6))
    options = {"compare.baselines": "none"}
    useless, useful = fsreg.compare(
        X, y, [rng.normal(size=(120, 6)), true], test=np.arange(240) >= 40, options=options
    )["sources"]
    assert (useless["verdict"], useful["verdict"]) == ("no evidence", "helps")
    assert useful["share"] > 0.7 > 0.1 > useless["share"]

import numpy as np
import pandas as pd

QUICK = {"search.folds": 2, "loss": "squared", "preprocess.scale": "standard"}
FIXED = QUICK | {"reg.strength": 1.0}


def grouped(seed=0, n=40):
    """Features in groups that share a weight, and vectors that tell the groups."""
    rng = np.random.default_rng(seed)
    group, names = np.arange(48) % 4, [f"gene {i}" for i in range(48)]
    X = pd.DataFrame(rng.normal(size=(n, 48)), columns=names)
    side = pd.DataFrame(np.eye(4)[group] + rng.normal(0, 0.05, (48, 4)), index=names)
    return X, X @ np.array([1.0, -1, 0.5, 0])[group], side

"""The survival cohorts under $FSREG_DATA, their folds, and the Cox models that fsreg is measured against.

Every peer gets standardised features with gaps filled, and leaves the covariates unpenalised, as fsreg does.
"""

import warnings

import numpy as np
import pandas as pd
from corpora import data_file
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

TCGA = [f"tcga_{name}" for name in ("blca", "brca", "gbmlgg", "hnsc", "kirc", "luad")]
LYMPHOMA = ["dlbcl_chop", "dlbcl_rchop"]
BREAST = ["gse1992", "gse3143", "gse4335"]
COVARIATES = ["age", "is_female"]


def cohort(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The features, and scikit-survival's target."""
    table = pd.read_csv(data_file(f"survival/{name}.csv.gz"), index_col="id", low_memory=False)
    y = Surv.from_arrays(table.pop("event"), table.pop("time"))
    return table, y


def folds(y: np.ndarray, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(StratifiedKFold(5, shuffle=True, random_state=seed).split(y, y["event"]))


def concordance(y: np.ndarray, scores: np.ndarray) -> float:
    return concordance_index_censored(y["event"], y["time"], scores)[0]


def standardised(table: pd.DataFrame, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows on the training rows' scale, and a mask of the covariates."""
    table = pd.get_dummies(table, dtype=float)
    table = table.loc[:, table.iloc[train].std() > 0]
    table = (table - table.iloc[train].mean()) / table.iloc[train].std()
    return table.fillna(0).to_numpy(), table.columns.isin(COVARIATES)


def covariates_alone(
    X: np.ndarray, free: np.ndarray, y: np.ndarray, new: np.ndarray
) -> dict[str, np.ndarray]:
    if not free.any():
        return {"covariates": np.zeros(len(new))}
    return {"covariates": CoxPHSurvivalAnalysis(1e-3, ties="efron").fit(X[:, free], y).predict(new[:, free])}


def lasso(X: np.ndarray, free: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, np.ndarray]:
    """Coxnet on its own path of 100 strengths."""
    return _tuned("lasso", {"l1_ratio": 1.0, "penalty_factor": 1.0 * ~free}, X, y, new)


def ridge(X: np.ndarray, free: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, np.ndarray]:
    """Ridge is the same in the basis of the training rows, where it has no more columns than rows."""
    basis = np.linalg.svd(X[:, ~free], full_matrices=False)[2][:-1].T
    factors = np.r_[np.zeros(free.sum()), np.ones(basis.shape[1])]
    alphas = np.logspace(3, -0.5, 22) * (~free).sum() / len(X) / 10
    X, new = (np.hstack([rows[:, free], rows[:, ~free] @ basis]) for rows in (X, new))
    return _tuned("ridge", {"l1_ratio": 1e-9, "penalty_factor": factors, "alphas": alphas}, X, y, new)


def _tuned(name: str, options: dict, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, np.ndarray]:
    """Scores at the strength that five inner folds choose: by C, and by glmnet's partial-likelihood deviance."""
    alphas, coefficients = _path(options, X, y)
    by_c, by_likelihood = np.zeros((2, len(alphas)))
    for train, held in folds(y, seed=1):
        scores = X @ _path(options | {"alphas": alphas}, X[train], y[train])[1]
        # A path that ends early keeps its last fit at the weaker strengths.
        scores = np.pad(scores, [(0, 0), (0, len(alphas) - scores.shape[1])], mode="edge")
        by_c += [concordance(y[held], column) for column in scores[held].T]
        by_likelihood += _log_likelihood(y, scores) - _log_likelihood(y[train], scores[train])
    return {
        f"{name}, by C": new @ coefficients[:, by_c.argmax()],
        f"{name}, by deviance": new @ coefficients[:, by_likelihood.argmax()],
    }


def _path(options: dict, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the weakest strengths overflow, the path is cut back until it can be fitted."""
    model = CoxnetSurvivalAnalysis(**options)
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return model.fit(X, y).alphas_, model.coef_
        except ArithmeticError:
            if model.alphas is not None:
                model.set_params(alphas=model.alphas[: len(model.alphas) * 4 // 5])
            else:
                last = 0.01 if model.alpha_min_ratio == "auto" else model.alpha_min_ratio
                model.set_params(alpha_min_ratio=2.5 * last)


def _log_likelihood(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Breslow's, for each column of scores."""
    order = np.argsort(y["time"])
    time, event, scores = y["time"][order], y["event"][order], scores[order]
    at_risk = np.logaddexp.accumulate(scores[::-1])[::-1][np.searchsorted(time, time)]
    return (scores - at_risk)[event].sum(axis=0)


PEERS = {"covariates": covariates_alone, "ridge": ridge, "lasso": lasso}

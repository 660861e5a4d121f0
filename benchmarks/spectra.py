"""fsreg's defaults on nine near-infrared calibrations, beside PLS with its preprocessing and components tuned.

    python benchmarks/spectra.py

nirsoil has a test set of its own. The other figures are the RMSE over five folds.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from corpora import data_file
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold

from fsreg import FSRegRegressor

TARGETS = {
    "spectra/gasoline": ["octane"],
    "spectra/corn": ["moisture", "oil", "protein", "starch"],
    "spectra/nirsoil": ["Nt", "Ciso", "CEC"],
    "wide/tecator": ["fat"],
}
MOST_COMPONENTS = 25


def calibrations(seed: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, list]]:
    for file, targets in TARGETS.items():
        table = pd.read_csv(data_file(f"{file}.csv.gz"))
        wavelengths = table.filter(regex=r"^(nm)?\d").columns
        for target in targets:
            rows = table.dropna(subset=target).drop_duplicates(wavelengths)
            folds = list(KFold(5, shuffle=True, random_state=seed).split(rows))
            if "split" in rows:
                folds = [(np.flatnonzero(rows["split"] == "train"), np.flatnonzero(rows["split"] != "train"))]
            yield (
                f"{file.split('/')[1]}, {target}",
                rows[wavelengths].to_numpy(),
                rows[target].to_numpy(),
                folds,
            )


def treatments(X: np.ndarray) -> list[np.ndarray]:
    """Raw or scatter-corrected spectra, each as they are or as their first or second derivative."""
    corrected = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    window = min(X.shape[1] // 10, 25) | 1
    return [
        savgol_filter(spectra, window, 2, deriv=order) if order else spectra
        for spectra in (X, corrected)
        for order in (0, 1, 2)
    ]


def pls_path(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The predictions with each number of components."""
    model = PLSRegression(MOST_COMPONENTS, scale=False).fit(X, y)
    return y.mean() + np.cumsum(model.transform(new) * model.y_loadings_, axis=1)


def tuned_pls(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    folds, treated = list(KFold(5, shuffle=True, random_state=0).split(X)), treatments(X)
    errors = [
        sum(np.square(pls_path(Z[a], y[a], Z[b]) - y[b, None]).sum(axis=0) for a, b in folds) for Z in treated
    ]
    best, components = np.unravel_index(np.argmin(errors), np.shape(errors))
    return pls_path(treated[best], y, treatments(new)[best])[:, components]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--side", default="axis", choices=["axis", "none"])
    arguments = parser.parse_args()

    def defaults(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
        return FSRegRegressor(options={"side": arguments.side}, random_state=0).fit(X, y).predict(new)

    ratios = []
    for name, X, y, folds in calibrations(arguments.seed):
        pls, own = (
            np.sqrt(np.mean(np.concatenate([predict(X[a], y[a], X[b]) - y[b] for a, b in folds]) ** 2))
            for predict in (tuned_pls, defaults)
        )
        ratios.append(own / pls)
        print(f"{name}: PLS {pls:.3g}, fsreg {own:.3g}, ratio {ratios[-1]:.2f}", flush=True)
    print(f"Geometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.3f}")


if __name__ == "__main__":
    main()

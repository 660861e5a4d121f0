"""What a user would otherwise pick, tuned as the search tunes: on the same inner folds, features and loss."""

import functools
import importlib.util
import math
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid

from fsreg.data.configs import PreprocessConfig
from fsreg.data.preprocessing.variants import variants
from fsreg.data.target import Target
from fsreg.errors import FsregError, first_line
from fsreg.evaluation import learners
from fsreg.evaluation.word_movers import word_movers
from fsreg.search.calibration import calibrate
from fsreg.search.selection import metric_for, selection_loss
from fsreg.search.workspace import Workspace

COSTS = (1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1e6)
# Beyond this many values, a second setting of the forest would take longer than all the other arms.
LARGE = 2_000_000


@dataclass(frozen=True)
class Family:
    """One learner along one grid."""

    learner: learners.Learner
    grid: Sequence[Any]
    #: A format for the chosen setting.
    label: str
    #: The way along the grid ends after this many settings in a row that are no better than the best.
    patience: float = math.inf


@dataclass(frozen=True)
class Baseline:
    name: str
    title: str
    families: Callable[[Workspace], list[Family]]
    #: Whether it is among those that a user would try on these data.
    suits: Callable[[Workspace], bool]
    #: Beside the features it reads their `vectors`, or in their place the `documents` as an encoder embeds them.
    needs: Literal["vectors", "documents"] | None = None
    #: The one task that it can do, if not both.
    task: str | None = None
    #: It sees only the order of each column's values, which logarithms and scaling leave alone.
    is_ordinal: bool = False
    #: What else it needs and a run does not have, if anything.
    lack: Callable[[Workspace], str | None] | None = None


@dataclass(frozen=True)
class Tuned:
    #: For the new rows, as the learner gave them.
    outputs: np.ndarray
    #: Calibrated on the inner folds.
    target: Target
    chosen: str

    @property
    def scores(self) -> np.ndarray:
        return self.outputs * self.target.scale + self.target.offset


def tuned(baseline: Baseline, space: Workspace, rows: Any) -> Tuned:
    """Choose the preprocessing and the setting on the inner folds, fit on all the training rows, and score `rows`."""
    mix = space.knowledge.mixes()[0] if baseline.needs == "vectors" else None
    ways = variants(space.settings.preprocess, space.X, space.data.is_text, space.free)
    if baseline.is_ordinal:
        ways = list({(way.tfidf, way.scatter, way.derivative): way for way in reversed(ways)}.values())
    with warnings.catch_warnings():
        # The ends of a grid are meant to be too weak or too strong.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings(
            "ignore", "y residual is constant|.*ll-conditioned matrix|The number of unique classes"
        )
        found = [
            (*trial, way, family)
            for way in ways
            for family in baseline.families(space)
            for trial in _trials(family, space, way, mix)
        ]
        _, target, setting, way, family = min(found, key=lambda trial: trial[0])
        X = space.prepared(way, space.everything)[0].transform(space.featuriser.transform(rows))
        outputs = next(family.learner(space.problem(way, mix, space.everything), X, [setting]))
    return Tuned(outputs, target, f"{family.label.format(setting)}; {way.describe()}")


def _trials(
    family: Family, space: Workspace, way: PreprocessConfig, mix: tuple[float, ...] | None
) -> Iterator[tuple[float, Target, Any]]:
    """The held-out loss, the calibration and the setting, along the family's grid."""
    held = np.concatenate([fold.held for fold in space.folds])
    y, weights = space.y[held], space.weights[held] if space.weights[held].any() else np.ones(len(held))
    metric = metric_for(space.settings.metric, space.target.task)
    paths = [
        family.learner(space.problem(way, mix, fold), space.prepared(way, fold)[2].X, family.grid)
        for fold in space.folds
    ]
    best, idle = math.inf, 0
    for setting, *parts in zip(family.grid, *paths, strict=True):
        outputs = scores = np.concatenate(parts)
        target = space.target
        if target.labels is not None:
            target = target.calibrated(*calibrate(outputs, y, weights))
            scores = outputs * target.scale + target.offset
        loss = selection_loss(metric, scores, y, weights)
        yield loss, target, setting
        # While the penalty swamps the data, the loss only wavers.
        is_swamped = outputs.std(axis=0).max() < 0.02
        best, idle = min(best, loss), 0 if loss < best or is_swamped else idle + 1
        if idle >= family.patience:
            return


def _linear_svm(space: Workspace) -> list[Family]:
    return [Family(functools.partial(learners.linear_svm, seed=space.settings.seed), COSTS, "C={:g}", 2)]


def _ridge(space: Workspace) -> list[Family]:
    return [Family(learners.ridge, COSTS, "C={:g}", 3)]


def _averaged_vectors(space: Workspace) -> list[Family]:
    return [Family(learners.averaged_vectors, COSTS[3:], "C={:g}", 2)]


def _encoder(space: Workspace) -> list[Family]:
    return [Family(learners.logistic_or_ridge, COSTS[3:], "C={:g}", 2)]


def _elastic_net(space: Workspace) -> list[Family]:
    shares = [0.7 * 0.6**step for step in range(18)]
    return [
        Family(functools.partial(learners.elastic_net, l1_ratio=r), shares, f"l1_ratio={r}, {{:.2g}} of the most", 3)
        for r in (0.9, 0.2)
    ]  # fmt: skip


def _random_forest(space: Workspace) -> list[Family]:
    """scikit-learn's default for classes and, unless the data are large, three times that."""
    n, d = space.X.shape
    grid = sorted({min(round(times * d**0.5), d) for times in ((1, 3) if n * d <= LARGE else (1,))})
    return [
        Family(functools.partial(learners.random_forest, seed=space.settings.seed), grid, "max_features={}")
    ]


def _kernel_ridge(space: Workspace) -> list[Family]:
    learner, alphas = (
        functools.partial(learners.kernel_ridge, seed=space.settings.seed),
        np.logspace(2, -8, 11).tolist(),
    )
    return [
        Family(functools.partial(learner, gamma=gamma), alphas, f"gamma={gamma}, alpha={{:g}}")
        for gamma in (0.03, 0.3, 1.5, 8)
    ]


def _pls(space: Workspace) -> list[Family]:
    return [Family(learners.pls, range(1, 31), "{} components")]


def _word_movers(space: Workspace) -> list[Family]:
    """On the vectors as their source gives them, since the prior's are centred and whitened."""
    learner = functools.partial(word_movers, vectors=np.hstack(given_vectors(space)))
    return [Family(learner, range(1, 20, 2), "k={}")]


def _lack_for_word_movers(space: Workspace) -> str | None:
    if not space.data.is_text:
        return "data=text"
    return None if importlib.util.find_spec("ot") else "the package POT (pip install 'fsreg[wmd]')"


def given_vectors(space: Workspace) -> list[np.ndarray]:
    """Each source's embeddings, zero for the features that it does not know. No graph is built for this."""
    sources = zip(space.knowledge.sources, space.knowledge.mixes()[0], strict=True)
    infos = [source.describe(space.featuriser.names, space.X) for source, weight in sources if weight]
    return [
        info.vectors * info.known[:, None]
        for info in infos
        if info.vectors is not None and info.metric == "cosine" and info.known.any()
    ]


def _on_request(space: Workspace) -> bool:
    return False


def _always(space: Workspace) -> bool:
    return True


def _is_sparse(space: Workspace) -> bool:
    return not _is_dense(space)


def _is_dense(space: Workspace) -> bool:
    return isinstance(space.X, np.ndarray)


def _is_table(space: Workspace) -> bool:
    return not space.data.is_text


def _suits_pls(space: Workspace) -> bool:
    """Where it is the custom: regression, spectra and wide assays."""
    if not _is_dense(space):
        return False
    is_spectra = variants(space.settings.preprocess, space.X, False, space.free)[0].scatter != "none"
    return space.target.labels is None or is_spectra or space.X.shape[1] > space.X.shape[0]


BASELINES = {
    baseline.name: baseline
    for baseline in (
        Baseline("linear_svm", "linear SVM", _linear_svm, _always, task="classification"),
        Baseline("ridge", "ridge regression", _ridge, _always, task="regression"),
        Baseline("elastic_net", "elastic net", _elastic_net, _is_table),
        Baseline("random_forest", "random forest", _random_forest, _is_dense, is_ordinal=True),
        Baseline("kernel_ridge", "kernel ridge", _kernel_ridge, _is_dense),
        Baseline("pls", "PLS", _pls, _suits_pls),
        Baseline("averaged_vectors", "averaged vectors", _averaged_vectors, _is_sparse, "vectors"),
        Baseline("encoder", "document encoder", _encoder, _always, "documents"),
        Baseline("wmd", "Word Mover's Distance", _word_movers, _on_request, "vectors", "classification",
                 lack=_lack_for_word_movers),
    )
}  # fmt: skip


def from_estimator(name: str, estimator: Any, grid: dict[str, list[Any]] | None = None) -> Baseline:
    """Any scikit-learn classifier or regressor, tuned over `grid`. It gets the preprocessed features."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise FsregError(f"The baseline {name!r} must be an instance of a scikit-learn estimator.")
    task = "classification" if is_classifier(estimator) else "regression" if is_regressor(estimator) else None
    if task is None:
        raise FsregError(f"The baseline {name!r} is neither a classifier nor a regressor.")
    families = functools.partial(_estimator_families, name, estimator, grid or {})
    return Baseline(name, name, families, _always, task=task)


def from_description(name: str, description: Any) -> Baseline:
    """From `{"class": "module.Class", parameter: value}`, where a list holds the values to choose from."""
    key = f"compare.estimators.{name}"
    if not isinstance(description, dict) or "class" not in description:
        raise FsregError(f"Name the estimator, as in {key}.class=sklearn.neighbors.KNeighborsClassifier.")
    grid = {k: v if isinstance(v, list) else [v] for k, v in description.items() if k != "class"}
    try:
        kind = pkgutil.resolve_name(str(description["class"]))
        if not (isinstance(kind, type) and hasattr(kind, "fit")):
            raise TypeError("it is not an estimator's class")
        estimator = kind(**ParameterGrid(grid)[0])
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise FsregError(f"{key}.class={description['class']} cannot be built: {error}.") from None
    return from_estimator(name, estimator, grid)


def _estimator_families(name: str, estimator: Any, grid: dict[str, Any], space: Workspace) -> list[Family]:
    def learner(*arguments: Any) -> learners.Outputs:
        try:
            yield from learners.any_estimator(*arguments, estimator=estimator)  # type: ignore[misc]
        except (TypeError, ValueError) as error:
            reason = first_line(error)
            raise FsregError(f"The baseline {name!r} failed on these data: {reason}") from error

    # Seeded, so that a comparison can be repeated.
    unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
    settings = ParameterGrid({key: [space.settings.seed] for key in unseeded} | grid)
    label = ", ".join(f"{key}={{0[{key}]}}" for key in grid) or "as given"
    return [Family(learner, list(settings), label)]

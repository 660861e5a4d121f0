"""One set of training rows, with all that its candidates share: features, folds, preprocessed rows and priors."""

import copy
import functools
import math
from dataclasses import dataclass

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.target import Target
from fsreg.data.targets import splits
from fsreg.errors import FsregError, suggest
from fsreg.priors.prior import Prior, mixture
from fsreg.registry import AUTO
from fsreg.search.knowledge import Knowledge, Mix
from fsreg.settings import Settings
from fsreg.training.problem import Examples, Problem

# Preprocessed folds are kept while they hold at most this many values together.
KEPT_VALUES = 100_000_000
# Inner folds are repeated until about this many predictions have been made, which steadies a choice on few rows.
WANTED_PREDICTIONS, MOST_REPEATS = 150, 3


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    held: np.ndarray


class Workspace:
    """`data` holds labelled training rows alone, and `settings.task` is not `auto`."""

    def __init__(self, data: Dataset, settings: Settings, knowledge: Knowledge) -> None:
        assert data.y is not None
        self.data, self.settings, self.knowledge = data, settings, knowledge
        widens = data.is_text and (
            settings.reg is None
            or settings.model_needs_prior
            or any(part.uses_prior for part in settings.reg.parts())
        )
        extra_words = knowledge.words(settings.preprocess.max_words) if widens else []
        self.featuriser = fit_featuriser(data, settings.preprocess, extra_words)
        self.X, self.free = self.featuriser.transform(data.X), self.featuriser.mask(data.covariates)
        self.target = Target.fit(data.y, settings.task, data.target_names)
        self.y = self.target.encode(data.y)
        self.weights = row_weights(data, self.target, settings.class_weight)
        self.everything = Fold(np.arange(len(data)), np.arange(0))
        self._shuffle: int | None = None
        self._prepared: dict[tuple[str, Fold], tuple[Preprocessing, Examples, Examples]] = {}
        self._priors: dict[Fold, list[Prior]] = {}
        self._mixtures: dict[tuple[Fold, Mix], Prior] = {}

    def shuffled(self, seed: int) -> "Workspace":
        """The same rows and folds, with the side-information attached to the wrong features."""
        self.folds  # noqa: B018 (made now, so that the twin shares them)
        twin = copy.copy(self)
        twin._shuffle, twin._mixtures = seed, {}
        return twin

    @functools.cached_property
    def folds(self) -> list[Fold]:
        n, settings = len(self.y), self.settings
        count, repeats = settings.search.folds, 1
        if isinstance(count, str):
            count, repeats = (
                (5 if n <= 1000 else 3 if n <= 2500 else 1),
                min(math.ceil(WANTED_PREDICTIONS / n), MOST_REPEATS),
            )
        if count == 1:
            return [self.validation_split]
        rows = self.y, self._groups, self.target.labels is None
        return [Fold(*split) for split in splits.folds(*rows, count, repeats, settings.seed)]

    @functools.cached_property
    def _groups(self) -> np.ndarray | None:
        """Among many features a row that comes twice is a copy, which is not held out while its twin is trained on."""
        n, d = self.X.shape
        if self.data.groups is not None or d <= n or self.settings.search.folds != AUTO:
            return self.data.groups
        copies = splits.first_copies(self.X)
        return copies if n / 2 < len(np.unique(copies)) < n else None

    @functools.cached_property
    def validation_split(self) -> Fold:
        rows = self.y, self._groups, self.target.labels is None
        return Fold(*splits.holdout(*rows, self.settings.validation.share, self.settings.seed))

    @property
    def grid(self) -> list[float]:
        """The strengths that the user listed, strongest first; none where the search chooses its own."""
        settings = self.settings
        applies = settings.reg is not None and settings.reg.strength == AUTO and settings.reg.is_active
        return sorted(set(settings.search.strengths or ()), reverse=True) if applies else []

    def thinned(self, fold: Fold, n_rows: int) -> Fold:
        """The fold with about so many of its training rows, every class among them."""
        share = 1 - n_rows / len(fold.train)
        kept, _ = splits.holdout(
            self.y[fold.train], None, self.target.labels is None, share, self.settings.seed
        )
        return Fold(fold.train[kept], fold.held)

    def prepared(self, config: PreprocessConfig, fold: Fold) -> tuple[Preprocessing, Examples, Examples]:
        """Preprocessing fitted on the fold's training rows, then those rows and the held-out ones through it."""
        key = repr(config), fold
        if key not in self._prepared:
            if (len(self._prepared) + 1) * self.X.size > KEPT_VALUES:
                self._prepared.clear()
            X = self.X if fold is self.everything else self.X[fold.train]
            steps = Preprocessing.fit(X, config, self.free, impute=self.featuriser.imputes)
            train, held = (
                Examples(steps.transform(part), self.y[rows], _with_mean_one(self.weights[rows]))
                for part, rows in ((X, fold.train), (self.X[fold.held], fold.held))
            )
            self._prepared[key] = steps, train, held
        return self._prepared[key]

    def source_priors(self, fold: Fold) -> list[Prior]:
        """What each source knows, by the fold's training rows under the likeliest preprocessing."""
        if fold not in self._priors:
            rows = self.problem(self.settings.preprocess, None, fold)
            own = self.X.sum(axis=0) > 0 if self.data.is_text else np.ones_like(self.free)
            self._priors[fold] = self.knowledge.priors(
                self.featuriser.names, rows.train.X, rows.residuals, self.free, own
            )
        return self._priors[fold]

    def prior(self, mix: Mix | None, fold: Fold) -> Prior:
        if mix is None:
            return self._no_prior
        fold = fold if self.knowledge.depends_on_rows else self.everything
        if (fold, mix) not in self._mixtures:
            prior = mixture(self.source_priors(fold), mix)
            shuffle = self._shuffle
            self._mixtures[fold, mix] = (
                prior if shuffle is None else prior.shuffled(np.random.default_rng(shuffle))
            )
        return self._mixtures[fold, mix]

    @functools.cached_property
    def _no_prior(self) -> Prior:
        return Prior(self.free)

    def problem(self, preprocess: PreprocessConfig, mix: Mix | None, fold: Fold) -> Problem:
        _, train, held = self.prepared(preprocess, fold)
        return Problem(train, held if len(held) else None, self.target.n_outputs, self.prior(mix, fold))


def _with_mean_one(weights: np.ndarray) -> np.ndarray:
    return weights / weights.mean() if weights.any() else np.ones_like(weights)


def row_weights(data: Dataset, target: Target, class_weight: str | dict[object, float] | None) -> np.ndarray:
    """Each row's own weight times that of its class."""
    assert data.y is not None
    weights = np.ones(len(data)) if data.weights is None else data.weights.astype(np.float64)
    if class_weight is not None:
        if target.labels is None:
            raise FsregError(
                "class_weight is for classification. For regression, weigh rows with data.weight."
            )
        classes = target.encode(data.y)
        if isinstance(class_weight, str):
            factors = 1 / np.bincount(classes, weights).clip(1e-300)
        else:
            # By their text, since the command line cannot tell the label 1 from the label "1".
            labels, given = (
                list(map(str, target.labels.tolist())),
                {str(k): v for k, v in class_weight.items()},
            )
            for label in given.keys() - labels:
                raise FsregError(f"class_weight names the class {label!r}. {suggest(label, labels)}")
            factors = np.array([given.get(label, 1.0) for label in labels])
        weights = weights * factors[classes]
    if not weights.any():
        raise FsregError("Every training row has a weight of zero. Check the row weights and class_weight.")
    if target.labels is not None and len(np.unique(data.y[weights > 0])) < 2:
        raise FsregError("Only one class has any weight. Check the row weights and class_weight.")
    return weights

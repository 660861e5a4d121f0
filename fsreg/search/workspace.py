"""One set of training rows, from which every candidate gets its `Problem` on each fold."""

import copy
import dataclasses
import functools
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.featurisers import Featuriser, MixedFeaturiser, fit_featuriser
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.data.preprocessing.variants import variants, warn_of_lost_logarithm
from fsreg.priors.blocks import Blocks
from fsreg.priors.prior import Prior
from fsreg.priors.similarities.configs import KnnConfig
from fsreg.search.fold_priors import FoldPriors
from fsreg.search.folds import Fold, InnerSplits
from fsreg.search.knowledge import Knowledge, Mix
from fsreg.search.large_rows import taken, transformed
from fsreg.search.unlabelled import UnlabelledRows, sampled
from fsreg.settings import Settings
from fsreg.tasks.base import task_named
from fsreg.training.problem import Examples, Problem

# Preprocessed folds are kept while they hold at most this many values together.
KEPT_VALUES = 100_000_000


class Workspace:
    """`data` holds labelled training rows alone, and `settings.task` is not `auto`."""

    def __init__(self, data: Dataset, settings: Settings, knowledge: Knowledge) -> None:
        data = sampled(data, settings)
        assert data.y is not None
        self.data, self.settings, self.knowledge = data, settings, knowledge
        widens = data.has_documents and (
            settings.reg is None
            or settings.model_needs_prior
            or any(part.uses_prior for part in settings.reg.parts())
        )
        extra_words = knowledge.words(settings.preprocess.max_words) if widens else []
        self.featuriser = fit_featuriser(data, settings.preprocess, extra_words)
        self.X, self.free = self.featuriser.transform(data.X), self.featuriser.mask(data.covariates)
        self.blocks, self.batches = (
            self.featuriser.block_positions(self.free),
            self.featuriser.batches(data.X),
        )
        self.unlabelled = UnlabelledRows.of(data, self.featuriser, settings)
        self.task = (
            task_named(settings.task)
            .fit(data.y, data.target_names)
            .with_threshold(settings.threshold)
            .with_horizon(settings.evaluation.horizon)
        )
        self.y = self.task.encode(data.y)
        self.weights = self.task.row_weights(data.y, data.weights, settings.class_weight)
        self.everything = Fold(np.arange(len(data)), np.arange(0))
        self.splits = InnerSplits(self.X, self.task.strata(self.y), data.groups, settings)
        forms = {"blocks": Blocks.of(self.blocks, len(self.free))} if self.blocks else {}
        self._priors = FoldPriors(Prior.of(self.free, forms), names=knowledge.names)
        self._prepared: dict[tuple[str, Fold], tuple[Preprocessing, Examples, Examples]] = {}
        #: What `reg=evidence` has learned on all the rows, for each preprocessing and mix.
        self.members: dict[tuple[str, Mix | None], Any] = {}

    @property
    def folds(self) -> list[Fold]:
        return self.splits.folds

    @property
    def table(self) -> tuple[Featuriser, np.ndarray] | None:
        """The dense features, without any words, and their featuriser. None if there are none."""
        if isinstance(self.featuriser, MixedFeaturiser) and self.featuriser.table.columns:
            X: Any = self.X[:, len(self.featuriser.text.names) :]
            return self.featuriser.table, X.toarray()
        return (self.featuriser, self.X) if isinstance(self.X, np.ndarray) else None

    @functools.cached_property
    def preprocessings(self) -> list[PreprocessConfig]:
        """The ways of preprocessing that are worth trying, the best guess first."""
        config = self.settings.preprocess
        if not self.blocks:
            warn_of_lost_logarithm(config, self.X, self.featuriser.names, self.free)
        return variants(config, self.X, self.data.is_text, self.free, self.blocks)

    def preprocessed(self, config: PreprocessConfig, rows: Any) -> Matrix:
        """New raw rows through the preprocessing of all the training rows."""
        steps = self.prepared(config, self.everything)[0]
        return steps.transform(self.featuriser.transform(rows), self.featuriser.batches(rows))

    def shuffled(self, seed: int) -> "Workspace":
        """The same rows and folds, with the side-information attached to the wrong features."""
        twin = copy.copy(self)
        twin._priors, twin.members = self._priors.shuffled(seed), {}
        return twin

    def with_shuffled_unlabelled(self, seed: int) -> "Workspace":
        """The same rows and folds, with unlabelled rows in which no features go together."""
        twin = self.shuffled(seed)
        twin.unlabelled = self.unlabelled and self.unlabelled.shuffled(seed)
        twin._priors = FoldPriors(
            dataclasses.replace(self._priors.plain, _derived={}), seed, self.knowledge.names
        )
        return twin

    def with_knowledge(self, settings: Settings, knowledge: Knowledge) -> "Workspace":
        """The same features, folds and preprocessed rows, for some or none of the same sources."""
        twin = copy.copy(self)
        twin.settings, twin.knowledge, twin.members = settings, knowledge, {}
        if knowledge.sources is not self.knowledge.sources:
            twin._priors = FoldPriors(self._priors.plain, names=knowledge.names)
        return twin

    def restricted(self, kept: np.ndarray) -> "Workspace":
        """The same rows and folds with only some columns or words, numbered as in `Featuriser.owners`, and no prior."""
        at, twin = np.flatnonzero(np.isin(self.featuriser.owners(), kept)), copy.copy(self)
        twin.featuriser, twin.X, twin.free = self.featuriser.restricted(kept), self.X[:, at], self.free[at]
        twin.blocks = twin.featuriser.block_positions(twin.free)
        twin.unlabelled = None
        twin._priors, twin._prepared, twin.members = FoldPriors(Prior(twin.free)), {}, {}
        return twin

    def keep_only(self, config: PreprocessConfig) -> None:
        """Free the memory of what was learned under any other preprocessing."""
        self.members = {key: members for key, members in self.members.items() if key[0] == repr(config)}

    def prepared(self, config: PreprocessConfig, fold: Fold) -> tuple[Preprocessing, Examples, Examples]:
        """Preprocessing fitted on the fold's training rows, then those rows and the held-out ones through it."""
        key = repr(config), fold
        if key not in self._prepared:
            if (len(self._prepared) + 1) * self.X.size > KEPT_VALUES:
                self._prepared.clear()
            X = self.X if fold is self.everything else taken(self.X, fold.train)
            batches = self._batches(fold.train)
            # How rare a word is shows far better among the unlabelled documents.
            more = self.unlabelled if self.data.has_documents else None
            seen = sparse.vstack([X, more.X], format="csr") if more else X
            steps = Preprocessing.fit(seen, config, self.free, self.featuriser.imputes, self.blocks, batches)
            train, held = (
                Examples(
                    transformed(steps, part, self._batches(rows)),
                    self.y[rows],
                    _with_mean_one(self.weights[rows]),
                )
                for part, rows in ((X, fold.train), (taken(self.X, fold.held), fold.held))
            )
            self._prepared[key] = steps, train, held
        return self._prepared[key]

    def _batches(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.batches is None else self.batches[rows]

    def source_priors(self, fold: Fold) -> list[Prior]:
        """Ask each source, giving it the fold's training rows under the likeliest preprocessing."""
        config = self.preprocessings[0] if fold is self.everything else self.settings.preprocess
        rows = Problem(self.prepared(config, fold)[1], None, self.task, self.prior(None, fold))
        names, is_word = self.featuriser.names, self.featuriser.is_word
        own = np.ones_like(self.free)
        if vocabulary := self.featuriser.vocabulary:
            own = (self.X.sum(axis=0) > 0) & (np.arange(len(names)) < len(vocabulary.words))
        return self.knowledge.priors(
            names, rows.train.X, rows.residuals, self.free, own, is_word, self._leaves_to_student
        )

    @property
    def _leaves_to_student(self) -> bool:
        """Whether the search has unlabelled documents, and no key that asks for more than the learned prior."""
        settings = self.settings
        is_open = settings.reg is None and settings.model is None and settings.similarity == KnnConfig()
        has_student = settings.unlabelled.weight and settings.unlabelled.share and not settings.max_features
        return bool(
            self.unlabelled and self.data.has_documents and is_open and has_student and len(self.y) <= 1000
        )

    def prior(self, mix: Mix | None, fold: Fold) -> Prior:
        fold = fold if self.knowledge.depends_on_rows else self.everything
        return self._priors.get(mix, fold, self.source_priors)

    def problem(self, preprocess: PreprocessConfig, mix: Mix | None, fold: Fold) -> Problem:
        _, train, held = self.prepared(preprocess, fold)
        prior = self.prior(mix, fold)
        if self.unlabelled:
            prior = self.unlabelled.added_to(
                prior, repr(preprocess), self.prepared(preprocess, self.everything)[0]
            )
        return Problem(train, held if len(held) else None, self.task, prior)

    def with_unlabelled(self, config: PreprocessConfig) -> Matrix:
        """All the preprocessed training rows, followed by the unlabelled ones."""
        steps, train, _ = self.prepared(config, self.everything)
        if not self.unlabelled:
            return train.X
        both = [train.X, self.unlabelled.preprocessed(repr(config), steps)]
        return sparse.vstack(both, format="csr") if sparse.issparse(train.X) else np.vstack(both)

    @property
    def is_shuffled(self) -> bool:
        return self._priors.shuffle_seed is not None


def _with_mean_one(weights: np.ndarray) -> np.ndarray:
    return weights / weights.mean() if weights.any() else np.ones_like(weights)

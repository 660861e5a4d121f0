"""From the sources of side-information to the priors of one set of features."""

import dataclasses
import functools
import itertools
import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.reading.files import existing
from fsreg.errors import FsregError
from fsreg.priors.forms import Form, Graph
from fsreg.priors.prior import Prior
from fsreg.priors.rarity import LISTED, rarity
from fsreg.priors.similarities.configs import SimilarityConfig
from fsreg.priors.similarities.graph import feature_graph, serves, similarities_for
from fsreg.priors.vectors import unit_rows, whitened
from fsreg.search.word_priors import is_shareable, shared_prior
from fsreg.settings import Settings
from fsreg.side.configs import SideConfig
from fsreg.side.coverage import Coverage
from fsreg.side.embeddings import Embeddings
from fsreg.side.encoder import EncoderSource
from fsreg.side.given import NoSource
from fsreg.side.info import SideInfo, Source

logger = logging.getLogger(__name__)

#: A weight for each source.
Mix = tuple[float, ...]


@dataclass(frozen=True)
class Knowledge:
    configs: list[SideConfig]
    sources: list[Source]
    similarity: SimilarityConfig
    #: Whether vectors and graphs may be kept on disk for later runs.
    cache: bool = True
    are_words: bool = False
    #: For each set of features: how many of them count for coverage, and how many of those each source described.
    _described: dict[tuple[str, ...], tuple[int, list[int]]] = field(default_factory=dict, repr=False)
    #: What the outer folds can share: the last priors of a table, and for each source the last prior of its words.
    _tables: dict[tuple[str, ...], list[Prior]] = field(default_factory=dict, repr=False)
    _words: dict[int, dict[tuple[str, ...], Prior]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        settings: Settings,
        data: Dataset,
        cache: bool = True,
        given: Source | dict[int, Source] | None = None,
    ) -> "Knowledge":
        """The sources that the settings name. A `given` one stands in for the first, or several by their places."""
        configs = settings.side.parts()
        # Check the paths now, since a source is read only when a regulariser needs it.
        for path in (getattr(config, option) for config in configs for option in config.paths):
            if path:
                existing(path)
        ready = given if isinstance(given, dict) else {0: given}
        sources = [ready.get(i) or config.build(data.side) for i, config in enumerate(configs)]
        for source in sources:
            source.use_cache = source.use_cache and cache
            source.attach(data)
        return cls(configs, sources, settings.similarity, cache, data.has_documents)

    @property
    def is_empty(self) -> bool:
        return all(isinstance(source, NoSource) for source in self.sources)

    @property
    def depends_on_rows(self) -> bool:
        return bool(self.similarity.learner) or any(config.from_rows for config in self.configs)

    @property
    def names(self) -> tuple[str, ...]:
        """The sources' names. One that occurs twice gets a number."""
        names = [config.name for config in self.configs]
        return tuple(
            f"{name} {names[: i + 1].count(name)}" if names.count(name) > 1 else name
            for i, name in enumerate(names)
        )

    def words(self, limit: int) -> list[str]:
        if not self.similarity.widens_vocabulary:
            return []
        ranked = itertools.zip_longest(*(source.words(limit) for source in self.sources))
        return [word for words in ranked for word in words if word is not None]

    def mixes(self) -> list[Mix]:
        """Each combination of the sources with `weight=auto`, those with most sources first."""
        choices = [
            (1.0, 0.0) if isinstance(config.weight, str) else (config.weight,) for config in self.configs
        ]
        mixes = [mix for mix in itertools.product(*choices) if any(mix)]
        if not mixes:
            raise FsregError("Every side.weight is 0. Give one source a weight, or set side=none.")
        return sorted(mixes, key=lambda mix: mix.count(0))

    def priors(
        self,
        names: tuple[str, ...],
        X: Matrix,
        residuals: np.ndarray,
        free: np.ndarray,
        own: np.ndarray,
        is_word: np.ndarray | None = None,
        encoder_teaches: bool = False,
    ) -> list[Prior]:
        """One for each source, from these training rows alone. `own` is false for the words that widen a text."""
        # A plugin may look at the rows without saying so.
        is_fixed = not (
            self.depends_on_rows or any(its.is_plugin() for its in (*self.configs, self.similarity))
        )
        if names in self._tables and (self._tables[names][0].free == free).all():
            return self._tables[names]
        for source in self.sources if self.are_words else ():
            if isinstance(coverage := getattr(source, "coverage", None), Coverage):
                coverage.own_words = own
        infos = [_without(source.describe(names, X), free) for source in self.sources]
        if self.are_words and is_word is not None:
            # A column or an n-gram is not the word that it is spelt like.
            infos = [info if info.vectors is None else _without(info, ~is_word) for info in infos]
        self._described[names] = int(own.sum()), [int(info.known[own].sum()) for info in infos]
        priors: list[Prior] = []
        similarities = similarities_for(self.similarity, infos)
        for config, source, info, similarity in zip(
            self.configs, self.sources, infos, similarities, strict=True
        ):
            if similarity is not self.similarity:
                logger.info("side=%s is compared by similarity=%s.", config.name, similarity.name)
            info = similarity.adapted(info, X, residuals)
            if encoder_teaches and isinstance(source, EncoderSource):
                # A graph of its words would take half of the search's time, and the student has no use for one.
                prior = Prior(free, None, self._embeddings(info))
            elif is_fixed and self.are_words and is_shareable(info) and not similarity.is_plugin():
                build = functools.partial(self._prior, similarity, free=np.zeros(info.known.sum(), bool))
                prior = shared_prior(info, free, build, self._words.setdefault(len(priors), {}))
            else:
                prior = self._prior(similarity, info, free)
            if self.are_words and prior.knows:
                prior = dataclasses.replace(prior, rarity=rarity(names, source.words(LISTED), X))
            priors.append(prior)
        if is_fixed and not self.are_words:
            self._tables.clear()
            self._tables[names] = priors
        return priors

    def encoders(self, mix: Mix | None = None) -> list[Embeddings]:
        """Those of the sources, or of the sources that have a weight in `mix`."""
        used = zip(self.sources, mix or itertools.repeat(1.0), strict=False)
        return [source.embeddings for source, weight in used if weight and isinstance(source, EncoderSource)]

    def without(self, source: int) -> "Knowledge":
        """The same sources, of which one has a weight of zero."""
        configs = [
            dataclasses.replace(its, weight=0) if i == source else its for i, its in enumerate(self.configs)
        ]
        return dataclasses.replace(self, configs=configs)

    def coverage(self, names: tuple[str, ...]) -> list[dict[str, Any]]:
        """How many of these features each source described, where the search asked."""
        own, counts = self._described.get(names, (0, []))
        return [
            {"name": config.name, "described": count, "features": own}
            for config, count in zip(self.configs, counts, strict=False)
            if any(counts)
        ]

    def _prior(self, similarity: SimilarityConfig, info: SideInfo, free: np.ndarray) -> Prior:
        if not info.known.any():
            return Prior(free)
        other = {name: form for name, form in info.other.items() if isinstance(form, Form)}
        if other and info.graph is None and info.forms == other.keys() and not serves(similarity, info):
            # Such knowledge goes straight to a regulariser, and needs no graph.
            return Prior(free, other=other)
        graph = feature_graph(similarity, info, cache=self.cache and not self.depends_on_rows)
        return Prior(
            free, graph if graph.nnz else None, self._embeddings(info), info.sets, info.set_names, other=other
        )

    def _embeddings(self, info: SideInfo) -> np.ndarray | None:
        if info.vectors is None or info.metric != "cosine":
            return None
        vectors = unit_rows(info.vectors, info.known, info.centre)
        # Whitening needs many words for each dimension. With few words, the dominant directions carry the meaning.
        many = self.are_words and info.known.sum() >= 20 * vectors.shape[1]
        return whitened(vectors) if many and not self.similarity.learner else vectors


def _without(info: SideInfo, free: np.ndarray) -> SideInfo:
    """Remove what the source knows about these features, such as the covariates."""
    if not free.any():
        return info

    def restricted(kind: type[Form], values: Any) -> Any:
        return None if values is None else kind(values).restricted(~free).values

    return dataclasses.replace(
        info,
        known=info.known & ~free,
        vectors=restricted(Form, info.vectors),
        graph=restricted(Graph, info.graph),
        sets=restricted(Form, info.sets),
        other={
            name: its.restricted(~free) if isinstance(its, Form) else its for name, its in info.other.items()
        },
    )

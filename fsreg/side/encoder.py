"""`side=encoder`: a language model embeds each feature's name or description."""

import functools

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.data.preprocessing.featurisers.vocabulary import is_ngram
from fsreg.side.configs import EncoderConfig
from fsreg.side.embeddings import Embeddings
from fsreg.side.feature_table import TableSource
from fsreg.side.info import SideInfo
from fsreg.side.matching import matched
from fsreg.side.vectors import vector_info


class EncoderSource(TableSource[EncoderConfig]):
    _are_words = False

    def attach(self, data: Dataset) -> None:
        super().attach(data)
        self._are_words = data.has_documents

    @functools.cached_property
    def embeddings(self) -> Embeddings:
        return Embeddings(self.config.model, self.use_cache)

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        if self.config.path:
            table = self.table(names)
            texts = table.columns[table.one_column(self.config.column, table.text_columns, "descriptions")]
            labels, links = table.labels, self.links(names)
        else:
            labels = sorted({alias for aliases in self.matcher.aliases(names) for alias in aliases})
            texts = np.array([label.replace("_", " ").strip() for label in labels], dtype=object)
            links = self.matcher.links(names, labels, exact_first=True)
        needed = [
            row
            for row in np.unique(links.indices)
            if texts[row] and not (self._are_words and is_ngram(labels[row]))
        ]
        links = links[:, needed]
        self.coverage.report(names, matched(links), labels)
        if not self.config.path and sum(map(str.isdigit, texts)) > len(texts) / 2:
            self.coverage.warn(
                "most names are numbers, which mean nothing to an encoder. Describe them in side.path."
            )
        return vector_info(links, self.embeddings.of(texts[needed].tolist()), "cosine")

    def words(self, limit: int) -> list[str]:
        return [] if self.config.path or self.config.mapping else self.embeddings.words[:limit]

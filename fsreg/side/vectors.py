"""`side=vectors`: a vector for each feature, from a file."""

import functools

import numpy as np
from scipy import sparse

from fsreg.side.configs import VectorsConfig
from fsreg.side.info import SideInfo
from fsreg.side.matching import matched, mean_rows
from fsreg.side.named import NamedSource
from fsreg.side.vector_file import VectorFile


def vector_info(links: sparse.csr_array, vectors: np.ndarray, metric: str = "auto") -> SideInfo:
    """Give each feature the mean of the vectors that it matches. Vectors with NaN are ignored."""
    # Up to three numbers are nearly always a position, for which distance means more than angle.
    by_distance = metric == "euclidean" or (metric == "auto" and vectors.shape[1] <= 3)
    usable = ~np.isnan(vectors).any(axis=1)
    if not by_distance:
        usable &= vectors.any(axis=1)
    if not usable.all():
        links, vectors = links[:, usable], vectors[usable]
    return SideInfo(matched(links), mean_rows(links, vectors), "euclidean" if by_distance else "cosine")


class VectorSource(NamedSource[VectorsConfig]):
    @functools.cached_property
    def file(self) -> VectorFile:
        return VectorFile(self.config.file, self.matcher.key, self.config.id)

    def look_up(self, names: tuple[str, ...]) -> SideInfo:
        labels, vectors = self.file.fetch(self.matcher.keys(names))
        info = vector_info(self.matcher.links(names, labels, exact_first=True), vectors, self.config.metric)
        if self.file.bad_tokens:
            self.coverage.note(f"{self.file.bad_tokens:,} tokens are empty or not UTF-8, and were skipped.")
        self.coverage.report(names, info.known, self.file.head)
        return info

    def words(self, limit: int) -> list[str]:
        # With a mapping, the file's names are not the data's words.
        return [] if self.config.mapping else self.file.words(limit)

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from fsreg.plugins import SideInfo, Source, open_text


class Spelling(Source):
    def describe(self, names: tuple[str, ...], X: object) -> SideInfo:
        """Each run of letters is a set, whose members are the features that have it in their names."""
        runs = CountVectorizer(analyzer="char_wb", ngram_range=(self.config.letters,) * 2, binary=True)
        members = sparse.csr_array(runs.fit_transform(names), dtype=np.float32)
        known = members.sum(axis=1) > 0
        return SideInfo(known, sets=members, set_names=tuple(runs.get_feature_names_out()), names=names)

    def words(self, limit: int) -> list[str]:
        if not self.config.dictionary:
            return []
        with open_text(self.config.dictionary) as file:
            return file.read().split()[:limit]

"""The unlabelled rows of a workspace: which of them are used, and what they add to the prior."""

import dataclasses
import logging
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Dataset, Matrix
from fsreg.data.preprocessing.featurisers import Featuriser
from fsreg.data.preprocessing.pipeline import Preprocessing
from fsreg.priors.names import UNLABELLED
from fsreg.priors.prior import Prior
from fsreg.priors.unlabelled import LeadingDirections
from fsreg.settings import Settings

logger = logging.getLogger(__name__)

# Fewer unlabelled rows than this, or than this share of the labelled ones, would tell next to nothing new.
FEWEST_ROWS, LEAST_SHARE = 40, 0.25


def sampled(data: Dataset, settings: Settings) -> Dataset:
    """The data with at most `unlabelled.max_rows` unlabelled rows, in random order if there are that many."""
    if data.n_unlabelled <= settings.unlabelled.max_rows:
        return data
    rows = np.random.default_rng(settings.seed).permutation(data.n_unlabelled)[: settings.unlabelled.max_rows]
    logger.info(
        "%s of the %s unlabelled rows are used: see unlabelled.max_rows.",
        f"{len(rows):,}",
        f"{data.n_unlabelled:,}",
    )
    kept = tuple(data.unlabelled[i] for i in rows) if data.is_text else Dataset(data.unlabelled).take(rows).X
    return dataclasses.replace(data, unlabelled=kept)


@dataclass(frozen=True, eq=False)
class UnlabelledRows:
    """They have been through the featuriser. What is made of them is kept for one preprocessing at a time."""

    X: Matrix
    batches: np.ndarray | None
    #: Their documents, if they have any.
    documents: tuple[str, ...]
    most_directions: int
    _rows: dict[str, Matrix] = field(default_factory=dict, repr=False)
    _directions: dict[str, LeadingDirections | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, data: Dataset, featuriser: Featuriser, settings: Settings) -> "UnlabelledRows | None":
        if data.n_unlabelled < max(FEWEST_ROWS, LEAST_SHARE * len(data)):
            if data.n_unlabelled:
                use = "only widen the vocabulary" if data.has_documents else "are left out"
                logger.info(
                    "The %s unlabelled rows are too few to learn from, and %s.", f"{data.n_unlabelled:,}", use
                )
            return None
        X, batches = featuriser.transform(data.unlabelled), featuriser.batches(data.unlabelled)
        return cls(X, batches, data.unlabelled_documents, settings.unlabelled.directions)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def shuffled(self, seed: int) -> "UnlabelledRows":
        """Each feature keeps its values, but in random rows, so that no features go together."""
        random = np.random.default_rng(seed)
        if isinstance(self.X, np.ndarray):
            X = random.permuted(self.X, axis=0)
        else:
            cells = self.X.tocoo()
            # A shift for each feature moves its cells to other rows, and never two to one.
            rows = (
                random.permutation(len(self))[cells.row]
                + random.integers(len(self), size=cells.shape[1])[cells.col]
            )
            X = sparse.csr_array((cells.data, (rows % len(self), cells.col)), cells.shape)
        return UnlabelledRows(X, self.batches, (), self.most_directions)

    def preprocessed(self, key: str, steps: Preprocessing) -> Matrix:
        if key not in self._rows:
            self._rows.clear()
            self._rows[key] = steps.transform(self.X, self.batches)
        return self._rows[key]

    def added_to(self, prior: Prior, key: str, steps: Preprocessing) -> Prior:
        """The prior with their leading directions under the preprocessing `steps`, whose name is `key`."""
        if not self.most_directions:
            return prior
        if key not in self._directions:
            rows = self.preprocessed(key, steps)
            self._directions[key] = LeadingDirections.of(rows, prior.free, self.most_directions)
        if (directions := self._directions[key]) is None:
            return prior
        other = {**prior.other, UNLABELLED: directions}
        return prior.derive((UNLABELLED, key), lambda: dataclasses.replace(prior, other=other, _derived={}))

"""The prior of each fold and each mix of the sources, made once for all candidates."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fsreg.priors.prior import Prior, mixture
from fsreg.search.folds import Fold
from fsreg.search.knowledge import Mix


@dataclass(frozen=True)
class FoldPriors:
    #: The prior without side-information. Its forms, such as the blocks, are part of every prior.
    plain: Prior
    #: If given, the knowledge is shuffled with this seed.
    shuffle_seed: int | None = None
    _by_source: dict[Fold, list[Prior]] = field(default_factory=dict)
    _mixed: dict[tuple[Fold, Mix], Prior] = field(default_factory=dict)

    def get(self, mix: Mix | None, fold: Fold, ask_sources: Callable[[Fold], list[Prior]]) -> Prior:
        if mix is None:
            return self.plain
        if fold not in self._by_source:
            self._by_source[fold] = ask_sources(fold)
        if (fold, mix) not in self._mixed:
            prior, seed = mixture(self._by_source[fold], mix), self.shuffle_seed
            if self.plain.other:
                prior = dataclasses.replace(prior, other={**prior.other, **self.plain.other}, _derived={})
            self._mixed[fold, mix] = prior if seed is None else prior.shuffled(np.random.default_rng(seed))
        return self._mixed[fold, mix]

    def shuffled(self, seed: int) -> "FoldPriors":
        """It shares the sources' answers with this one."""
        return dataclasses.replace(self, shuffle_seed=seed, _mixed={})

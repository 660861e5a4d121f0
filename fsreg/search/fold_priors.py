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
    #: The sources' names.
    names: tuple[str, ...] = ()
    _by_source: dict[Fold, list[Prior]] = field(default_factory=dict)
    _mixed: dict[tuple[Fold, Mix], Prior] = field(default_factory=dict)

    def get(self, mix: Mix | None, fold: Fold, ask_sources: Callable[[Fold], list[Prior]]) -> Prior:
        if mix is None:
            return self.plain
        if fold not in self._by_source:
            self._by_source[fold] = ask_sources(fold)
        if (fold, mix) not in self._mixed:
            prior, seed = mixture(self._by_source[fold], mix), self.shuffle_seed
            other, sources = {**prior.other, **self.plain.other}, self._sources(mix, fold, prior)
            prior = dataclasses.replace(prior, other=other, sources=sources)
            self._mixed[fold, mix] = prior if seed is None else prior.shuffled(np.random.default_rng(seed))
        return self._mixed[fold, mix]

    def _sources(self, mix: Mix, fold: Fold, mixed: Prior) -> dict[str, Prior]:
        """Sources to which the user gave different weights count as one, so that those weights hold."""
        rows = zip(self.names, self._by_source[fold], mix, strict=True)
        used = {name: prior for name, prior, weight in rows if weight and prior.knows}
        return used if len(set(mix) - {0}) == 1 or not used else {" + ".join(used): mixed}

    def shuffled(self, seed: int) -> "FoldPriors":
        """It shares the sources' answers with this one."""
        return dataclasses.replace(self, shuffle_seed=seed, _mixed={})

"""`max_features`: the best model that reads only a few columns or words.

The search's own choice, with its prior, ranks the features. A model of the same kind is then fitted to the first
few. The ranking is made again inside each inner fold, so that the size, strength and calibration are honest.
"""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.inference.model import predictor_of
from fsreg.models.configs import LinearConfig
from fsreg.registry import AUTO
from fsreg.regularisers.configs import L2Config
from fsreg.search.candidates import Candidate
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut, kept_fit
from fsreg.search.monitor import Monitor
from fsreg.search.rankings import RANKINGS
from fsreg.search.trials import Trial
from fsreg.search.tuning import Patience, scores_along
from fsreg.search.workspace import Workspace
from fsreg.training.fit import cheapest_solver
from fsreg.training.problem import Spec

SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
STRENGTHS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01, 1e-3, 1e-4, 1e-5)


@dataclass(frozen=True)
class SmallModel:
    size: int
    ranking: str
    #: Its best trial.
    trial: Trial

    def to_dict(self) -> dict[str, Any]:
        figures = {key: self.trial.to_dict()[key] for key in ("strength", "loss", "error")}
        return {"size": self.size, "ranking": self.ranking, **figures}


@dataclass(frozen=True)
class Selector:
    """Selects features by one full model, which is fitted once on each fold."""

    space: Workspace
    full: Candidate
    spec: Spec
    monitor: Monitor
    _orders: dict[Fold, dict[str, np.ndarray]] = dataclasses.field(default_factory=dict)

    @property
    def small(self) -> Candidate:
        """The small model: the full one's kind and loss, with plain weight decay."""
        training, strength = self.spec.training, self.space.settings.signature.strength
        spec = Spec(self.spec.model, L2Config(focus=0.0), dataclasses.replace(training, solver=AUTO))
        if spec.model.needs:
            spec = dataclasses.replace(spec, model=LinearConfig())
        strengths = STRENGTHS[:: 1 if spec.is_cheap else 2] if isinstance(strength, str) else (strength,)
        return Candidate(_without_neighbours(self.full.preprocess), None, spec, strengths)

    def workspace(self, fold: Fold, ranking: str, size: int) -> Workspace:
        """With the covariates, and the first `size` other columns by the fold's training rows."""
        if fold not in self._orders:
            self._orders[fold] = self._ranked(fold)
        covariates = self.space.featuriser.owners()[self.space.free]
        return self.space.restricted(np.union1d(covariates, self._orders[fold][ranking][:size]))

    def _ranked(self, fold: Fold) -> dict[str, np.ndarray]:
        space, owners = self.space, self.space.featuriser.owners()
        problem = space.problem(self.full.preprocess, self.full.mix, fold)
        weights = kept_fit(
            self.spec, dataclasses.replace(problem, validation=None), "ranking", self.monitor
        ).weights
        outputs = predictor_of(self.spec.model, weights, len(owners), problem.n_outputs)(problem.train.X)
        X = space.prepared(self.small.preprocess, fold)[1].X
        # A categorical column has several features, and joins with the first of them.
        count = (space.settings.max_features or 0) + len(owners) - len(np.unique(owners))
        ranked = {
            name: owners[rank(X, outputs, weights.get("input.weight"), space.free, count)]
            for name, rank in RANKINGS.items()
            if space.settings.signature.ranking in (AUTO, name)
        }
        return {name: np.array(list(dict.fromkeys(order.tolist())), int) for name, order in ranked.items()}


def needs_selection(space: Workspace) -> bool:
    most = space.settings.max_features
    return most is not None and len(np.unique(space.featuriser.owners()[~space.free])) > most


def small_models(selector: Selector, folds: list[Fold]) -> list[SmallModel]:
    """One for each size and ranking. Models that are slow to fit are tried at the largest sizes only."""
    space, small, most = selector.space, selector.small, selector.space.settings.max_features or 1
    sizes = [*(size for size in SIZES if size < most), most][0 if small.spec.is_cheap else -2 :]
    rankings = [name for name in RANKINGS if space.settings.signature.ranking in (AUTO, name)]
    # All strengths are tried. The first few leave the features next to no weight, so their losses barely differ.
    patience = Patience(math.inf)
    found = []
    for i, (size, ranking) in enumerate(itertools.product(sizes, rankings)):
        selector.monitor.report(f"a signature of {size}", i / len(sizes) / len(rankings))
        problems = [
            selector.workspace(fold, ranking, size).problem(small.preprocess, None, fold) for fold in folds
        ]
        spec = small.spec.at(small.strengths[0])
        solver = cheapest_solver(spec, problems[0]).build()
        paths = zip(*(solver.path(spec, small.strengths, problem) for problem in problems), strict=True)
        to_score, to_keep = itertools.tee(
            list(map(HeldOut.of, itertools.repeat(spec), problems, fits)) for fits in paths
        )
        scores = scores_along(space, folds, ([fit.outputs for fit in fits] for fits in to_score), patience)
        trials = (
            Trial.of(small, strength, score, folds, fits)
            for strength, score, fits in zip(small.strengths, scores, to_keep, strict=False)
        )
        found.append(SmallModel(size, ranking, min(trials, key=lambda trial: trial.loss)))
    return found


def _without_neighbours(config: PreprocessConfig) -> PreprocessConfig:
    """Scatter correction and derivatives need the whole spectrum, which a signature does not read."""
    off: dict[str, Any] = {"scatter": "none", "derivative": 0}
    return dataclasses.replace(config, blocks={name: own | off for name, own in config.blocks.items()}, **off)

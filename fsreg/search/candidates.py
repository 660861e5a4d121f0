"""What each `auto` stands for, by what the registered components declare."""

import dataclasses
import itertools
import logging
from dataclasses import dataclass

from fsreg.data.configs import PreprocessConfig
from fsreg.errors import FsregError
from fsreg.models.configs import ModelConfig
from fsreg.registry import AUTO
from fsreg.regularisers.configs import EvidenceConfig
from fsreg.search.knowledge import Mix
from fsreg.search.limits import affordable
from fsreg.search.offers import offered, unnamed_plugins
from fsreg.search.pairings import PriorUse, few_rows_loss, pairings
from fsreg.search.workspace import Workspace
from fsreg.training.devices import check_device
from fsreg.training.fit import accepting_solvers
from fsreg.training.problem import Spec

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    preprocess: PreprocessConfig
    #: The sources' weights; None where no side-information is used.
    mix: Mix | None
    spec: Spec
    #: Strongest first.
    strengths: tuple[float, ...]
    #: Whether it is `reg=evidence` in its n x n form, which has a search of its own.
    is_stacked: bool = False
    #: Whether its rivals differ from it only in preprocessing and in the model's options. See `Spec.is_rough`.
    is_rough: bool = False


def candidates(space: Workspace, prior_use: PriorUse = "optional") -> list[Candidate]:
    """The simplest come first, so that a short time budget still leaves a sound model."""
    settings, (n, d) = space.settings, space.X.shape
    models: list[ModelConfig] = (
        offered("model", lambda config: config.candidates(n, d))
        if settings.model is None
        else settings.model.variants(n, d, space.task.n_outputs)
    )
    models = affordable(models, n, d, space.task.n_outputs)
    found = []
    for model in models:
        pairs, exact_loss = list(pairings(model, space, prior_use)), few_rows_loss(model, space)
        for preprocess, (mix, reg) in itertools.product(space.preprocessings, pairs):
            is_own = isinstance(reg, EvidenceConfig) and reg.is_active and reg.also is None and reg.relative
            loss = exact_loss if is_own else None
            spec = Spec(model, reg, dataclasses.replace(settings, loss=loss or _loss(model, space)))
            check_device(spec)
            strengths = (
                settings.listed_strengths or spec.strengths if reg.strength == AUTO else [float(reg.strength)]
            )
            is_rough = settings.model is not None and model.regularises_itself and len(pairs) == 1
            is_rough = is_rough and len(strengths) <= 1
            found.append(Candidate(preprocess, mix, spec, tuple(strengths or [0.0]), bool(loss), is_rough))
    if not found:
        raise FsregError(
            f"No regulariser fits these settings with the prior {prior_use}. Check `side` and `reg`."
        )
    if settings.solver != AUTO:
        # If it accepts none of them, the first fit says so.
        found = [candidate for candidate in found if _has_solver(candidate, space)] or found
    for config in dict.fromkeys(config for each in found for config in unnamed_plugins(each.spec, settings)):
        logger.info("%s=auto also tries %s, from the plugin %s.", config.key, config.name, config.origin())
    return found


def _has_solver(candidate: Candidate, space: Workspace) -> bool:
    problem = space.problem(candidate.preprocess, candidate.mix, space.folds[0])
    return bool(accepting_solvers(candidate.spec.at(candidate.strengths[0]), problem))


def _loss(model: ModelConfig, space: Workspace) -> str:
    settings, (n, d) = space.settings, space.X.shape
    if settings.loss != AUTO:
        return settings.loss
    is_wide_linear = model.is_linear and settings.leaves_solver_open and 2 * d >= n
    return space.task.default_loss(model.preferred_loss, n if is_wide_linear else None)

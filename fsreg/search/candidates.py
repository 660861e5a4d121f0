"""What each `auto` stands for, by what the registered components declare."""

import dataclasses
import itertools
import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from scipy import sparse

from fsreg.data.configs import PreprocessConfig
from fsreg.data.variants import variants
from fsreg.errors import FsregError, FsregWarning
from fsreg.models.configs import ModelConfig
from fsreg.registry import AUTO, Component, registered
from fsreg.regularisers.configs import RegConfig, Situation
from fsreg.search.knowledge import Mix
from fsreg.search.limits import affordable
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.training.fit import strengths_of, suits_full_batch
from fsreg.training.problem import Spec

logger = logging.getLogger(__name__)

#: `optional` lets the prior compete; `forced` and `barred` make the two sides of a comparison.
PriorUse = Literal["optional", "forced", "barred"]

# Up to this many rows, a wide linear model is quickest in closed form, and there it loses nothing by the squared loss.
FEW_ROWS = 1000


@dataclass(frozen=True)
class Candidate:
    preprocess: PreprocessConfig
    #: The sources' weights; None where no side-information is used.
    mix: Mix | None
    spec: Spec
    #: Strongest first.
    strengths: tuple[float, ...]


def candidates(space: Workspace, prior_use: PriorUse = "optional") -> list[Candidate]:
    """The simplest come first, so that a short time budget still leaves a sound model."""
    settings, (n, d) = space.settings, space.X.shape
    models: list[ModelConfig] = (
        _offered("model", lambda config: config.candidates(n, d))
        if settings.model is None
        else settings.model.variants(n, d, space.target.n_outputs)
    )
    models = affordable(models, n, d, space.target.n_outputs)
    found = []
    for model, preprocess in itertools.product(
        models, variants(settings.preprocess, space.X, space.data.is_text, space.free)
    ):
        training = dataclasses.replace(settings, loss=_loss(model, space))
        for mix, reg in _pairings(model, space, prior_use):
            spec = Spec(model, reg, training)
            strengths = space.grid or strengths_of(spec) if reg.strength == AUTO else [float(reg.strength)]
            found.append(Candidate(preprocess, mix, spec, tuple(strengths or [0.0])))
    if not found:
        raise FsregError(
            f"No regulariser fits these settings with the prior {prior_use}. Check `side` and `reg`."
        )
    for config in dict.fromkeys(config for each in found for config in volunteers(each.spec, settings)):
        logger.info("%s=auto also tries %s, from the plugin %s.", config.key, config.name, config.origin())
    return found


def _offered(kind: str, ask: Callable[[Any], list[Any]]) -> list[Any]:
    """What the components of one kind put forward for `auto`. A plugin's fault here stops nothing."""
    found = []
    for config in registered(kind).values():
        try:
            offer = list(ask(config))
            if offer and config.is_plugin():
                config.resolve(config.implementation)
            found += offer
        except Exception as error:
            if not config.is_plugin():
                raise
            warn_left_out(config, error.__cause__ or error)
    return found


def warn_left_out(config: type[Component], cause: BaseException) -> None:
    message = (
        f"{config.key}=auto leaves out {config.name}, since the plugin {config.origin()} fails ({cause!r})."
    )
    warnings.warn(message, FsregWarning, stacklevel=1)


def volunteers(spec: Spec, settings: Settings) -> list[type[Component]]:
    """The plugins' components that `auto` put into this candidate."""
    parts: list[Component] = [spec.model, spec.reg]
    return [type(part) for part in parts if part.is_plugin() and getattr(settings, part.key) is None]


def _pairings(
    model: ModelConfig, space: Workspace, prior_use: PriorUse
) -> Iterator[tuple[Mix | None, RegConfig]]:
    """A model that needs a prior gets one under every regulariser."""
    if model.needs is None:
        yield from _regularisers(model, space, prior_use)
    elif prior_use != "barred":
        mixes = [
            mix for mix in space.knowledge.mixes() if model.needs in space.prior(mix, space.folds[0]).knows
        ]
        if not mixes and space.settings.model is not None:
            raise FsregError(
                f"model={model.name} needs side-information ({model.needs}), which `side` does not give. "
                "Name a source, as in side=vectors side.path=FILE."
            )
        for needed, reg in _regularisers(model, space, "optional") if mixes else ():
            # It would replace the input layer, and with it the model's use of the prior.
            rival = next((part.name for part in reg.parts() if part.needs_seam), None)
            if rival and space.settings.model is not None and space.settings.reg is not None:
                raise FsregError(
                    f"reg={rival} and model={model.name} both shape the input layer. Choose reg=l2 or reg=auto."
                )
            yield from ((mix, reg) for mix in mixes if needed in (None, mix) and not rival)


def _loss(model: ModelConfig, space: Workspace) -> str:
    settings, (n, d) = space.settings, space.X.shape
    if space.target.labels is None:
        if settings.loss not in (AUTO, "squared"):
            raise FsregError(f"loss={settings.loss} is for classification. Regression uses loss=squared.")
        return "squared"
    if settings.loss != AUTO:
        return settings.loss
    if model.is_linear and settings.leaves_solver_open and 2 * d >= n:
        return "squared" if n <= FEW_ROWS else "squared_hinge"
    return model.preferred_loss


def _regularisers(
    model: ModelConfig, space: Workspace, prior_use: PriorUse
) -> Iterator[tuple[Mix | None, RegConfig]]:
    settings, (n, d) = space.settings, space.X.shape
    blind = Situation(
        is_linear=model.is_linear,
        is_sparse=sparse.issparse(space.X),
        is_wide=d > n,
        is_small=model.is_smooth and suits_full_batch(n, d) and settings.leaves_solver_open,
        model_is_named=settings.model is not None,
    )
    named: RegConfig | None = settings.reg
    plain = [reg for reg in _variants(named, blind) if not _uses_prior(reg)]
    if named is None and model.regularises_itself and not (blind.is_wide or settings.trainer):
        plain = [reg for reg in plain if not reg.is_active]
    if prior_use != "forced":
        yield from ((None, reg) for reg in plain)
        if named is not None and named.strength == AUTO and named.strengths and not space.grid:
            # Zero, which takes the regulariser away and leaves any second one.
            yield from ((None, off) for off in _variants(named.at(0), blind) if not _uses_prior(off))
    if prior_use == "barred" or (named is not None and not _may_use_prior(named, blind)):
        if named is not None and model.needs is None and getattr(settings.side, "path", None):
            logger.info("reg=%s makes no use of side=%s.", named.name, settings.side.name)
        return
    for mix in space.knowledge.mixes():
        knows = space.prior(mix, space.folds[0]).knows
        for reg in _variants(named, dataclasses.replace(blind, knows=knows)):
            needed = {part.requirement for part in reg.parts() if part.is_active and part.uses_prior}
            if needed and needed <= knows:
                yield mix, reg
            elif named is not None and 0 not in mix:
                for part in reg.parts():
                    part.require_knowledge(knows)


def _uses_prior(reg: RegConfig) -> bool:
    return any(part.is_active and part.uses_prior for part in reg.parts())


def _may_use_prior(reg: RegConfig, situation: Situation) -> bool:
    informed = dataclasses.replace(situation, knows=frozenset({"graph", "vectors", "sets"}))
    return any(map(_uses_prior, _variants(reg, informed)))


def _variants(named: RegConfig | None, situation: Situation) -> list[RegConfig]:
    if named is None:
        return _offered("reg", lambda config: config().variants(situation) if config.joins(situation) else [])
    firsts = named.variants(situation)[: None if named.is_active else 1]
    if named.also is None:
        return firsts
    # The first regulariser's strength is searched finely, and a second one's at three points and zero.
    seconds: list[Any] = []
    for second in _variants(named.also, situation)[:2]:
        grid = second.strengths[len(second.strengths) // 4 :: max(len(second.strengths) // 4, 1)][:3]
        seconds += [second.at(strength) for strength in (*grid, 0)] if second.strength == AUTO else [second]
    return [dataclasses.replace(first, also=second) for first in firsts for second in seconds]

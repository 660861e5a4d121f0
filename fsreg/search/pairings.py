"""The regularisers to try with a model, each with the sources that it would use."""

import dataclasses
import logging
from collections.abc import Iterator
from typing import Any, Literal

from scipy import sparse

from fsreg.errors import FsregError
from fsreg.evidence.terms import gives_terms
from fsreg.models.configs import ModelConfig
from fsreg.priors.names import UNLABELLED
from fsreg.registry import AUTO
from fsreg.regularisers.configs import COVARIANCES, FORMS, EvidenceConfig, RegConfig, Situation
from fsreg.search.knowledge import Mix
from fsreg.search.offers import offered
from fsreg.search.workspace import Workspace
from fsreg.training.solvers.configs import suits_evidence, suits_full_batch

logger = logging.getLogger(__name__)

#: `optional` tries candidates with the prior and without. `compare` uses `forced` and `barred` for its two arms.
PriorUse = Literal["optional", "forced", "barred"]
Pairing = tuple[Mix | None, RegConfig]


def few_rows_loss(model: ModelConfig, space: Workspace) -> str | None:
    """The loss with which `reg=evidence` can work in its n x n form here, if there is one."""
    settings, task, (n, d) = space.settings, space.task, space.X.shape
    is_open = model.is_linear and settings.leaves_solver_open and settings.solver in (AUTO, "evidence")
    # A learned similarity has seen the labels of all the rows that the folds would share.
    if not is_open or settings.similarity.learner or model.needs:
        return None
    loss = settings.loss
    if loss == AUTO:
        # Several classes, or documents, are quickest by least squares, and lose nothing by it if the data are wide.
        by_squares = 2 * d >= n and (task.n_outputs > 1 or sparse.issparse(space.X))
        loss = task.default_loss(model.preferred_loss, n if by_squares else None)
    return loss if suits_evidence(n, d, task.n_outputs, task.loss_class(loss)) else None


def pairings(model: ModelConfig, space: Workspace, prior_use: PriorUse) -> Iterator[Pairing]:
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


def _regularisers(model: ModelConfig, space: Workspace, prior_use: PriorUse) -> Iterator[Pairing]:
    settings, (n, d) = space.settings, space.X.shape
    situation = Situation(
        is_linear=model.is_linear,
        is_sparse=sparse.issparse(space.X),
        is_wide=d > n,
        is_small=model.is_smooth and suits_full_batch(n, d) and settings.leaves_solver_open,
        model_is_named=settings.model is not None,
        has_few_rows=few_rows_loss(model, space) is not None,
        knows=space.prior(None, space.everything).knows | _from_unlabelled(space),
    )
    if prior_use != "forced":
        yield from ((None, reg) for reg in _without_prior(model, space, situation))
    named = settings.reg
    if prior_use != "barred" and (named is None or may_use_prior(named, situation)):
        yield from _with_prior(space, situation)
    elif named is not None and model.needs is None and getattr(settings.side, "path", None):
        logger.info("reg=%s makes no use of side=%s.", named.name, settings.side.name)


def _without_prior(model: ModelConfig, space: Workspace, situation: Situation) -> list[RegConfig]:
    named = space.settings.reg
    found = _variants(named, situation)
    if named is None and model.regularises_itself and not (situation.is_wide or space.settings.trainer):
        found = [reg for reg in found if not reg.is_active]
    if (
        named is not None
        and named.strength == AUTO
        and named.strengths
        and not isinstance(named, EvidenceConfig)
        and not space.settings.listed_strengths
    ):
        # A strength of zero switches this regulariser off, but keeps a second one.
        found = found + _variants(named.at(0), situation)
    return [reg for reg in found if not uses_prior(reg)]


def _with_prior(space: Workspace, situation: Situation) -> Iterator[Pairing]:
    named = space.settings.reg
    for i, mix in enumerate(space.knowledge.mixes()):
        prior = space.prior(mix, space.folds[0])
        knows = prior.knows | _from_unlabelled(space) | ({COVARIANCES} if gives_terms(prior) else set())
        for reg in _variants(named, dataclasses.replace(situation, knows=knows)):
            if i and isinstance(reg, EvidenceConfig):
                # It learns the sources' weights, so it needs only the mix that has them all.
                continue
            needed = {part.requirement for part in reg.parts() if part.is_active and part.uses_prior}
            if needed and needed <= knows:
                yield mix, reg
            elif named is not None and 0 not in mix:
                for part in reg.parts():
                    part.require_knowledge(prior.knows)


def _from_unlabelled(space: Workspace) -> set[str]:
    return {UNLABELLED} if space.unlabelled and space.settings.unlabelled.directions else set()


def uses_prior(reg: RegConfig) -> bool:
    return any(part.is_active and part.uses_prior for part in reg.parts())


def may_use_prior(reg: RegConfig, situation: Situation) -> bool:
    informed = dataclasses.replace(
        situation, knows=FORMS | {COVARIANCES} | {part.needs for part in reg.parts() if part.needs}
    )
    return any(map(uses_prior, _variants(reg, informed)))


def _variants(named: RegConfig | None, situation: Situation) -> list[RegConfig]:
    if named is None:
        found = offered("reg", lambda config: config().variants(situation) if config.joins(situation) else [])
        return [
            reg
            for reg in found
            if not situation.has_few_rows or reg.is_plugin() or isinstance(reg, EvidenceConfig)
        ]
    firsts = named.variants(situation)[: None if named.is_active else 1]
    if named.also is None:
        return firsts
    # The first regulariser's strength is searched finely, and a second one's at three points and zero.
    seconds: list[Any] = []
    for second in _variants(named.also, situation)[:2]:
        grid = second.strengths[len(second.strengths) // 4 :: max(len(second.strengths) // 4, 1)][:3]
        seconds += [second.at(strength) for strength in (*grid, 0)] if second.strength == AUTO else [second]
    return [dataclasses.replace(first, also=second) for first in firsts for second in seconds]

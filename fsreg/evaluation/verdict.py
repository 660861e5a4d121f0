"""From the arms' scores to the verdict: what `result.json` says of a comparison."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from fsreg.data.targets.splits import Split
from fsreg.evaluation.appraisal import appraisal
from fsreg.evaluation.arms import Arms, Scored, left_out
from fsreg.evaluation.configs import LABELLED_ONLY, NONE, REAL, SHUFFLED, TITLES, WITHOUT
from fsreg.evaluation.held_out import Tested
from fsreg.evaluation.provenance import versions
from fsreg.evaluation.references import against_references
from fsreg.evaluation.run import held_out_rows
from fsreg.evaluation.significance import Units
from fsreg.evaluation.summary import FORMAT_VERSION, over_parts
from fsreg.tasks.base import task_named

HELPS, NO_EVIDENCE, HURTS = "helps", "no evidence", "hurts"
# McNemar's test needs six rows won and none lost, and a mean of 7.9 gives that 80% of the time. So errors that
# happen to tie are no sign that a tiny gain would have been seen.
FEWEST_ROWS_WON = 7.9


def verdict(over_none: dict[str, float], over_shuffled: dict[str, float]) -> str:
    """From the intervals of the real prior's gains.

    >>> gain, unclear, loss = ({"low": low, "high": low + 2} for low in (1, -1, -3))
    >>> verdict(gain, gain), verdict(gain, unclear), verdict(unclear, gain), verdict(loss, gain)
    ('helps', 'no evidence', 'no evidence', 'hurts')
    """
    if over_none["high"] < 0:
        return HURTS
    return HELPS if over_none["low"] > 0 and over_shuffled["low"] > 0 else NO_EVIDENCE


class _Tally:
    """Each arm's loss on every tested row, of shape (fits, rows): one fit, or one for each shuffle."""

    def __init__(self, arms: Arms, parts: list[Split], scored: list[list[Scored]]) -> None:
        data, settings = arms.data, arms.settings
        assert data.y is not None
        # Every split trains on the same classes, so one task decodes them all.
        self.task = task_named(settings.task).fit(data.y[parts[0][0]], data.target_names)
        self.task = self.task.with_horizon(settings.evaluation.horizon)
        self.rows = np.concatenate([held for _, held in parts])
        self.y, self.ends = data.y[self.rows], np.cumsum([len(held) for _, held in parts])[:-1]
        self.fits: dict[str, list[list[Scored]]] = {}
        for fits in zip(*scored, strict=True):
            self.fits.setdefault(fits[0].arm, []).append(list(fits))
        self.scores = {
            arm: [np.concatenate([fit.scores for fit in fits]) for fits in runs]
            for arm, runs in self.fits.items()
        }
        self.losses = {arm: np.array(list(map(self._losses, runs))) for arm, runs in self.scores.items()}
        # Probabilities are calibrated to the weighted rows, so the score is proper only under those weights.
        weights = self.task.fit(data.y).row_weights(data.y, data.weights, settings.class_weight)
        self.weighted, self.plain = Units(parts, data.groups, weights), Units(parts, data.groups)

    def _by_part(self, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return zip(np.split(scores, self.ends), np.split(self.y, self.ends), strict=True)

    def _losses(self, scores: np.ndarray) -> np.ndarray:
        return np.concatenate([self.task.row_losses(*part) for part in self._by_part(scores)])

    def _wrong(self, arm: str) -> np.ndarray | None:
        wrong = [self.task.mistakes(scores, self.y) for scores in self.scores[arm]]
        return None if wrong[0] is None else np.array(wrong)

    def gain(self, arm: str, over: str) -> dict[str, Any]:
        """How much lower the arm's loss and error are than the other's."""

        def interval(units: Units, gains: np.ndarray) -> dict[str, float]:
            return (
                units.interval(gains[0]) if len(gains) == 1 else units.interval_over_shuffles(gains)
            ).to_dict()

        gain: dict[str, Any] = {"loss": interval(self.weighted, self.losses[over] - self.losses[arm])}
        wrong, other = self._wrong(arm), self._wrong(over)
        if wrong is not None and other is not None:
            gain["error"] = interval(self.plain, other.astype(float) - wrong)
            if self.plain.kind != "folds" and len(other) == 1:
                gain["mcnemar"] = self.plain.mcnemar(wrong[0], other[0])
        return gain

    def figures(self, arm: str) -> dict[str, Any]:
        by_part = [self.task.metrics(*part) for scores in self.scores[arm] for part in self._by_part(scores)]
        means = over_parts(by_part, np.mean)
        if (wrong := self._wrong(arm)) is not None:
            means["error"] = float(wrong.mean())
        fits = [fit for run in self.fits[arm] for fit in run]
        return {
            "loss": self.weighted.interval(self.losses[arm].mean(axis=0)).to_dict(),
            "losses": [self.weighted.mean(losses) for losses in self.losses[arm]],
            "metrics": means,
            "chosen": dict(Counter(fit.chosen for fit in fits).most_common()),
            "seconds": sum(fit.seconds for fit in fits),
        }


def summary(
    arms: Arms,
    estimate: str,
    parts: list[Split],
    scored: list[list[Scored]],
    references: dict[str, list[Tested]],
    seconds: float,
) -> dict[str, Any]:
    tally, settings = _Tally(arms, parts, scored), arms.settings
    task, titles = tally.task, TITLES | {baseline.name: baseline.title for baseline in arms.baselines}
    figures = {arm: {"title": title, **tally.figures(arm)} for arm, title in titles.items()}
    gains = {arm: tally.gain(REAL, arm) for arm in titles if arm != REAL}
    real, plain = (tally.fits[arm][0][0].details or {} for arm in (REAL, NONE))
    tested = [
        Tested(held, fit.scores, task) for (_, held), fit in zip(parts, tally.fits[REAL][0], strict=True)
    ]
    held_out = held_out_rows(arms.data, estimate, parts, tested)
    measured = appraisal(held_out, task, task.selection_metric(settings.metric))
    return {
        "format_version": FORMAT_VERSION,
        "verb": "compare",
        "verdict": verdict(gains[NONE]["loss"], gains[SHUFFLED]["loss"]),
        "task": task.name,
        "labels": task.classes or None,
        "rows": {"all": len(arms.data), "test": len(np.unique(tally.rows))},
        "estimate": estimate,
        "units": {"kind": tally.weighted.kind, "count": tally.weighted.count},
        "shuffles": arms.shuffles if arms.shuffles > 1 else len(parts),
        "loss": task.config.comparison_loss,
        "smallest_gain": _smallest_gain(tally, gains),
        "best_baseline": _best_baseline(tally, figures),
        "arms": figures,
        "gains": gains,
        "selection_metric": task.selection_metric(settings.metric),
        "side": real["side"],
        "learned": tally.fits[REAL][0][0].learned,
        "sources": _sources(arms, tally, gains),
        "unlabelled": _unlabelled(arms, tally, gains),
        "neighbours": real["neighbours"],
        "searches": {
            arm: {key: details[key] for key in ("trials", "history", "learning_curve")}
            for arm, details in ((REAL, real), (NONE, plain))
        },
        **measured,
        "references": against_references(held_out, references, measured["headline"]),
        "timings": {"total": seconds},
        "seed": settings.seed,
        "versions": versions(),
    }


def _sources(arms: Arms, tally: _Tally, gains: dict[str, Any]) -> list[dict[str, Any]]:
    """Each source's mean share of the learned prior, and its gain over all the other sources together."""
    knowledge, several = arms.knowledge, left_out(arms.knowledge)
    names = [name for name, weight in zip(knowledge.names, knowledge.mixes()[0], strict=True) if weight]
    shares = [
        {source["name"]: source["share"] for source in fit.learned["sources"]}
        for fit in tally.fits[REAL][0]
        if fit.learned
    ]
    found = []
    for name in [] if knowledge.is_empty else names:
        gain = tally.gain(REAL, WITHOUT.format(name)) if several else gains[NONE]
        own = [each[name] for each in shares if name in each]
        found.append(
            {
                "name": name,
                "share": float(np.mean(own)) if own else None,
                "verdict": verdict(gain["loss"], gains[SHUFFLED]["loss"]),
                "gain": gain,
            }
        )
    return found


def _unlabelled(arms: Arms, tally: _Tally, gains: dict[str, Any]) -> dict[str, Any] | None:
    """What the unlabelled rows gain. Without side-information, the verdict is about them."""
    if not arms.has_unlabelled:
        return None
    gain = gains[NONE] if arms.knowledge.is_empty else tally.gain(REAL, LABELLED_ONLY)
    return {"rows": arms.data.n_unlabelled, "is_the_prior": arms.knowledge.is_empty, "gain": gain}


def _smallest_gain(tally: _Tally, gains: dict[str, Any]) -> dict[str, Any]:
    """The gain that would be detected with 80% power: over no prior or, if only that is beaten, over the shuffles."""
    over = SHUFFLED if gains[NONE]["loss"]["low"] > 0 >= gains[SHUFFLED]["loss"]["low"] else NONE
    smallest = {"over": over, "loss": tally.weighted.detectable(gains[over]["loss"])}
    if "error" in gains[over]:
        floor = FEWEST_ROWS_WON / len(np.unique(tally.rows))
        smallest["error"] = max(tally.plain.detectable(gains[over]["error"]), floor)
    return smallest


def _best_baseline(tally: _Tally, figures: dict[str, Any]) -> dict[str, Any] | None:
    """The baseline with the lowest loss, and its gain over the better of the real prior and no prior."""
    ranked = sorted(figures, key=lambda arm: figures[arm]["loss"]["mean"])
    best = next((arm for arm in ranked if arm not in TITLES), None)
    if best is None:
        return None
    rival = next(arm for arm in ranked if arm in (REAL, NONE))
    gain = tally.gain(best, rival)
    return {"name": best, "against": rival, "wins": gain["loss"]["mean"] > 0, "gain": gain}

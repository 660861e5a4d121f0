"""What a fitted covariance says about the side-information, as plain values for `result.json`."""

from collections import Counter
from typing import Any

import numpy as np

from fsreg.evidence.covariance import FittedCovariance
from fsreg.evidence.terms import places, relevance_columns
from fsreg.priors.covariances import Directions
from fsreg.priors.relevance import Column
from fsreg.priors.unlabelled import TITLE

#: The name of the part that needs no side-information.
NO_SOURCE = "none"
# The ends of the bins, as quantiles of a score. They are finest in the tails, where the terms differ most.
BINS = (0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98)
MOST_SETS, LEAST_SET_SHARE = 20, 0.005


def learned(covariance: FittedCovariance, stack: dict[str, float]) -> dict[str, Any]:
    """Shares are of the prior variance of the outputs. `stack` has the share of each model in the average."""
    sets = _set_shares(covariance, stack.get("sets", 0.0))
    shares, variances = covariance.shares * (1 - sets.sum()), covariance.variances * (1 - sets.sum())
    by_source = dict.fromkeys([NO_SOURCE, *covariance.prior.by_source()], 0.0)
    for term, share in zip(covariance.terms, shares.tolist(), strict=True):
        name = TITLE if term.is_from_unlabelled else term.source or NO_SOURCE
        by_source[name] = by_source.get(name, 0.0) + share
    named: Counter[str] = Counter()
    if sets.any() and (terms := covariance.set_terms):
        variances = variances + covariance.set_variances(np.concatenate([[0.0], sets]))
        for source, name, share in zip(terms.sources, terms.names, sets.tolist(), strict=True):
            by_source[source] += share
            named[name] += share
    return {
        "criterion": covariance.criterion,
        "stack": stack,
        "sources": [{"name": name, "share": share} for name, share in by_source.items()],
        "blocks": _blocks(covariance, variances),
        "columns": [
            _column(covariance, shares, variances, source, column)
            for source, prior in covariance.prior.by_source().items()
            for column in relevance_columns(prior)
        ],
        "sets": [
            {"name": name, "share": share}
            for name, share in named.most_common(MOST_SETS)
            if share >= LEAST_SET_SHARE
        ],
    }


def _set_shares(covariance: FittedCovariance, in_stack: float) -> np.ndarray:
    if not (in_stack and covariance.sets):
        return np.zeros(0)
    weights = covariance.all_set_weights
    return in_stack * weights[1:] / weights.sum()


def _blocks(covariance: FittedCovariance, variances: np.ndarray) -> list[dict[str, Any]]:
    blocks: Any = covariance.prior.other.get("blocks")
    signal = variances * covariance.data_variances
    return [
        {
            "name": name,
            "share": float(signal[blocks.index == i].sum() / (signal.sum() or 1.0)),
            "features": int((blocks.index == i).sum()),
        }
        for i, name in enumerate(blocks.names if blocks else ())
    ]


def _column(
    covariance: FittedCovariance, shares: np.ndarray, variances: np.ndarray, source: str, column: Column
) -> dict[str, Any]:
    is_own = np.array([(term.source, term.column) == (source, column.name) for term in covariance.terms])
    is_direction = np.array([isinstance(term.covariance, Directions) for term in covariance.terms])
    relative, known = variances / (variances[~covariance.prior.free].mean() or 1.0), ~np.isnan(column.values)
    values = column.values[known]
    bins = values.astype(int) if column.kind == "class" else np.digitize(places(values), BINS)
    return {
        "source": source,
        "name": column.name,
        "kind": column.kind,
        "share": float(shares[is_own].sum()),
        "direction_share": float(shares[is_own & is_direction].sum()),
        "variances": [
            {
                "value": column.levels[i] if column.kind == "class" else float(np.median(values[bins == i])),
                "variance": float(relative[known][bins == i].mean()),
                "features": int((bins == i).sum()),
            }
            for i in np.unique(bins)
        ],
    }
